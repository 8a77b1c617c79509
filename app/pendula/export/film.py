"""A film as a video or a GIF: frames at even times, however long each takes to draw."""

from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Extent
from pendula.export.frames import FrameDrawer, FramePlan, SourceOpener
from pendula.export.shots import SlideContents, held_at, scene_size
from pendula.files.output import FILM, check_output
from pendula.files.video import save_film
from pendula.players.base import Player
from pendula.players.films.laps import after_first_laps
from pendula.players.films.player import FilmPlayer
from pendula.players.films.storyboard import FRAME_RATE, Storyboard
from pendula.players.start import offscreen_player
from pendula.progress import Progress, progress_bar
from pendula.render.offscreen import OffscreenRenderer, offscreen_renderer

if TYPE_CHECKING:
    from pendula.players.films.steady_map import SteadyMap
    from pendula.views.maps.layout import CameraPath

VIDEO_SIZE = Extent(1920, 1080)
GIF_SIZE = Extent(640, 360)
GIF_RATE = 25  # frames a second
MAX_GIF_RATE = 50  # browsers slow a faster one down to ten
MAX_GIF_PIXELS = 250_000_000  # in all frames, which wait on disk until the palette is known
MAX_RATE_DENOMINATOR = 1001  # television's rates are fractions such as 30000/1001


class Film:
    """A film that is ready to be made. Making this only checks it, and raises InputError.

    Args:
        experiment: What to film, as its table [film] and its keyframes say, from any snapshot.
        path: Ends in .mp4 or .gif.
        open_source: Makes what the frames are taken from, in place of the experiment's own player.
            It is given the function that makes players for this film, and may be called again.
        camera_path: How that source's camera moves, which decides how a map is framed.

    Attributes:
        size: The width and height, in pixels.
        notices: Where the film will differ from what was asked for.
    """

    def __init__(
        self,
        experiment: Experiment,
        path: Path,
        open_source: SourceOpener | None = None,
        camera_path: "CameraPath | None" = None,
    ) -> None:
        check_output(path, [FILM], experiment)
        self.notices: list[str] = []
        self._experiment = experiment
        self._path = path
        self._is_gif = path.suffix.lower() == ".gif"
        self._rate = self._choose_rate(experiment.film.fps)
        self._storyboard = Storyboard(experiment, float(self._rate))
        self._frame_count = round(self._storyboard.length * self._rate)
        if not self._frame_count:
            raise InputError("that is too short for a single frame.", key="time")
        self.size = self._choose_size(experiment.film.size)
        self.notices += self._storyboard.notices
        self.notices += _camera_notices(self._storyboard)
        self.notices += SlideContents.of(self._storyboard.experiment, self.size).notices
        self._open_source = open_source
        self._camera_path = camera_path or self._storyboard.camera_path

    def _choose_rate(self, fps: float | None) -> Fraction:
        """Give the frames a second, and lower them with a notice if a GIF cannot show so many."""
        default = GIF_RATE if self._is_gif else FRAME_RATE
        rate = Fraction(fps or default).limit_denominator(MAX_RATE_DENOMINATOR)
        if self._is_gif and rate > MAX_GIF_RATE:
            self.notices.append(
                f"A GIF shows {MAX_GIF_RATE} frames a second at most, "
                f"so this one has {MAX_GIF_RATE}."
            )
            return Fraction(MAX_GIF_RATE)
        return rate

    def _choose_size(self, size: Extent | None) -> Extent:
        """Give the size. A GIF's is limited, and a video's is made even, with a notice."""
        asked = size or (GIF_SIZE if self._is_gif else VIDEO_SIZE)
        if self._is_gif:
            if self._frame_count * asked.width * asked.height > MAX_GIF_PIXELS:
                raise InputError(
                    "That is past a GIF's limit of 250 million pixels in all. "
                    "Make it smaller, or an MP4."
                )
            return asked
        even = Extent(*(side + side % 2 for side in asked))
        if even != asked:
            self.notices.append(f"H.264 needs even sides, so the video is {even}, not {asked}.")
        return even

    def save(self, renderer: OffscreenRenderer, progress: Progress) -> None:
        """Draw the frames with `renderer` and write the file, telling `progress` how far it is."""
        if self._open_source:
            open_source = self._open_source
            dissolves = _needs_dissolve(self._storyboard)
            end = 0.0  # such a source keeps a time of its own
        else:
            storyboard, dissolves = self._settled_storyboard()
            open_source = partial(FilmPlayer, storyboard, steady_map=self._survey_map(progress))
            end = storyboard.latest_clock(float((self._frame_count - 1) / self._rate))
        blur = self._experiment.film.blur
        is_own = self._open_source is None
        plan = FramePlan(self._frame_count, self._rate, self.size, blur, dissolves, end, is_own)

        drawer = FrameDrawer(plan, open_source, self._open_player, renderer, progress)
        with closing(drawer), renderer.series():
            save_film(self._path, drawer.frames(), self._rate, self._stored(drawer.source.player))

    def _settled_storyboard(self) -> tuple[Storyboard, bool]:
        """Give the storyboard to draw, and whether its end dissolves into its beginning.

        A motion that repeats needs no dissolve. It begins some laps later, so its trail loops too.
        """
        if not _needs_dissolve(self._storyboard):
            return self._storyboard, False
        settled = after_first_laps(self._storyboard)
        if not settled:
            return self._storyboard, True
        settled = replace(settled, keyframes=self._experiment.keyframes)
        return Storyboard(settled, float(self._rate)), False

    def save_offscreen(self) -> None:
        """Make the film in a program that has no window, with its notices and a progress bar."""
        notice(*self.notices)
        with progress_bar("Filming") as progress:
            self.save(offscreen_renderer(), progress)

    def _survey_map(self, progress: Progress) -> "SteadyMap | None":
        """Find the colours and accuracy of a map's frames, if they are different maps."""
        experiment = self._storyboard.experiment
        if experiment.view.show != "map":
            return None
        from pendula.players.films.steady_map import SteadyMap, needs_survey

        if not needs_survey(self._storyboard):
            return None
        return SteadyMap(self._storyboard, scene_size(experiment, self.size), held_at(progress, 0))

    def _open_player(self, experiment: Experiment) -> Player:
        """Make a player of an `experiment`. A map's computes it for the frames' pixels."""
        size = scene_size(experiment, self.size) if experiment.view.show == "map" else None
        return offscreen_player(experiment, size, self._camera_path)

    def _stored(self, player: Player) -> Experiment:
        """Give the experiment that the file holds, with the camera that a `player` settled on."""
        stored = self._storyboard.experiment.changed(view=player.saved().table("view"))
        return replace(stored, keyframes=self._experiment.keyframes)


def _needs_dissolve(storyboard: Storyboard) -> bool:
    """Say whether a `storyboard` loops, though its motion has gone on from where it began."""
    moves_on = storyboard.clock_at(storyboard.length) != storyboard.clock_at(0)
    return storyboard.loops and (moves_on or bool(storyboard.restarts))


def _camera_notices(storyboard: Storyboard) -> list[str]:
    """Say if a `storyboard` moves a camera that its map would ignore."""
    view = storyboard.experiment.view
    if view.show == "map" and view.clean and not view.relief and storyboard.camera_path != "fixed":
        return ["A clean map is seen from above, so the camera does not move. With relief it does."]
    return []
