"""A scene as a .glb model: one moment, or its film as an animation.

Lettering, axes and the floor are left out. `sampling/` finds the pieces and their keys, and `gltf/`
puts them in glTF's terms.
"""

from contextlib import closing
from pathlib import Path

from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.pacing import paced
from pendula.export.gltf.camera import CameraTracker
from pendula.export.gltf.marks import MarkTracker
from pendula.export.gltf.nodes import ModelScene
from pendula.export.gltf.trails import MAX_TUBES, TrailTracker
from pendula.export.sampling.pieces import MovingPiece, PieceTracker
from pendula.export.sampling.refinement import FIRST_RATE, MAX_POSES, Refiner, first_times
from pendula.export.shots import held_at
from pendula.files.output import MODEL, check_output
from pendula.players.films.player import FilmPlayer
from pendula.players.films.script import shows_map
from pendula.players.films.storyboard import Storyboard
from pendula.progress import Progress, progress_bar
from pendula.render.painter import Picture
from pendula.threads import one_blas_thread
from pendula.views.drawing.drawables import Sheet
from pendula.views.drawing.geometry import Array

MAX_LENGTH = 600  # s of film
WIDE = 16 / 9  # the shape of the camera's picture, unless the film has a size
VISIBLE_SHAPE_ERROR = 5e-3  # of the scene's size

_FRAMES_SHARE = 0.15  # of the work


def save_model(path: Path, picture: Picture, experiment: Experiment) -> None:
    """Save a `picture` of `experiment` at `path`, as a model that stands still."""
    frames = _Frames(experiment, picture.framing.size, count=1)
    frames.add(0, picture)
    scene = frames.scene_with(_solids_of(picture))
    for drawable in picture.drawables:
        if isinstance(drawable, Sheet):
            scene.add_sheet(drawable)
    scene.save(path, experiment)


class AnimatedModel:
    """A model that is ready to be made. Making this only checks it, and raises InputError.

    Args:
        experiment: What to play, by its table [film] and its keyframes, from any snapshot.
        path: The .glb to write.

    Attributes:
        notices: Where the model differs from what was asked for. `save` may add more.
    """

    def __init__(self, experiment: Experiment, path: Path) -> None:
        if shows_map(experiment):
            raise InputError(
                "A .glb model cannot animate a map's colours. "
                "Make a still model of the map, or a film of it."
            )
        # A trail is made of the whole path at the end, so the players need not draw theirs.
        self._without_trails = experiment.changed(view={"trail": 0})
        self._storyboard = Storyboard(self._without_trails)
        length = self._storyboard.length
        if not 1 / FIRST_RATE <= length <= MAX_LENGTH:
            raise InputError(
                f"time: a model lasts from 1/{FIRST_RATE} s to {MAX_LENGTH} s, not {length:g} s."
            )
        check_output(path, [MODEL], experiment)
        self.notices = list(self._storyboard.notices)
        if experiment.view.slide_plots or experiment.view.caption:
            self.notices.append("A .glb model has no plots or caption, so they are left out.")
        self._experiment = experiment
        self._path = path

    @one_blas_thread()
    def save(self, progress: Progress) -> None:
        """Play the film and write the file, telling `progress` how far it is. It draws nothing."""
        times = first_times(self._storyboard.length)
        frames = self._play_frames(times, progress)
        trails = TrailTracker()
        # The copies of a fan are only dots, and would be run again in every pass.
        storyboard = Storyboard(self._without_trails.changed(view={"fan": 0}))
        with closing(FilmPlayer(storyboard)) as film:
            refiner = Refiner(film, frames.size, trails.add)
            pieces = refiner.pieces(
                times, lambda done: progress(_FRAMES_SHARE + (1 - _FRAMES_SHARE) * done)
            )
        _check_shapes(pieces, frames.size)
        scene = frames.scene_with(pieces)
        scene.add_group("trails", self._trail_tubes(trails, frames.size))
        progress(1.0)
        scene.save(self._path, self._experiment)

    def save_offscreen(self) -> None:
        """Make the model in a program that has no window, with a progress bar and its notices."""
        with progress_bar("Modelling") as progress:
            self.save(progress)
        notice(*self.notices)

    def _play_frames(self, times: Array, progress: Progress) -> "_Frames":
        """Play the film once, for its camera, its lines and its dots."""
        with closing(FilmPlayer(self._storyboard)) as film:
            film.player.prepare_for(max(self._storyboard.clock_at(time) for time in times))
            film.seek(0, held_at(progress, 0))
            first = film.picture()
            piece_count = len(_solids_of(first))
            if piece_count * len(times) > MAX_POSES:
                longest = MAX_POSES // (piece_count * FIRST_RATE)
                raise InputError(
                    f"time: a model of {piece_count:,} pieces lasts {longest} s at most."
                )
            frames = _Frames(self._experiment, first.framing.size, len(times))
            for time in times.tolist():
                film.seek(time, held_at(progress, _FRAMES_SHARE * time / times[-1]))
                frames.add(time, film.picture())
            self.notices += film.player.advice()
        return frames

    def _trail_tubes(self, trails: TrailTracker, size: float) -> list[MovingPiece]:
        if not self._experiment.view.trail:
            return []
        if trails.tube_count > MAX_TUBES:
            self.notices.append(
                f"The trails would take more than {MAX_TUBES:,} nodes, so they are left out. "
                "A shorter model has them."
            )
            return []
        return trails.tubes(paced(self._experiment), size)


class _Frames:
    """All that a model takes from its pictures besides the solids: camera, lines and dots.

    Args:
        experiment: What they show.
        size: The scene's longest side, in m. It is kept as an attribute.
        count: How many pictures there will be.
    """

    def __init__(self, experiment: Experiment, size: float, count: int) -> None:
        self.size = size
        extent = experiment.film.size
        self._camera = CameraTracker(extent.width / extent.height if extent else WIDE)
        self._marks = MarkTracker(size, count)

    def add(self, time: float, picture: Picture) -> None:
        """Take in the `picture` of the next `time`, in s of film."""
        self._camera.add(time, picture)
        self._marks.add(time, picture.drawables)

    def scene_with(self, solids: list[MovingPiece]) -> ModelScene:
        """Make a model's scene of these and of its `solids`."""
        scene = ModelScene()
        for piece in solids:
            # Such a copy only shows where a hidden body is, and a model cannot draw it in front.
            is_seen_through = piece.solid.depth == "front" and piece.solid.opacity < 1
            if not is_seen_through:
                scene.add_piece(piece)
        scene.add_group("lines", self._marks.lines())
        scene.add_group("fan", self._marks.dots())
        scene.add_camera(self._camera.lens(), self._camera.track())
        return scene


def _check_shapes(pieces: list[MovingPiece], size: float) -> None:
    """Refuse a piece that bends in too many ways to be shown truly, in a scene of this size."""
    for piece in pieces:
        if piece.shape_error > VISIBLE_SHAPE_ERROR * size:
            raise InputError(
                f"The shape of “{piece.name}” changes in too many ways for a model, and would be "
                f"out by up to {piece.shape_error:.2g} m. Make it shorter."
            )


def _solids_of(picture: Picture) -> list[MovingPiece]:
    tracker = PieceTracker(picture.framing.size)
    tracker.add(0, picture.drawables)
    return tracker.pieces()
