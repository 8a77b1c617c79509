"""What has a width on the screen, as solids: lines become tubes, and dots become balls."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from pendula.export.sampling.pieces import MovingPiece, PieceTracker
from pendula.export.sampling.tracks import Track
from pendula.views.drawing.drawables import PICTURE_POINTS, DotCloud, Drawable, Solid, Stroke
from pendula.views.drawing.geometry import MAX_COORDINATE, Array, aiming_matrix
from pendula.views.drawing.meshes import Mesh, ball_mesh, join_meshes, tube_mesh, unit_rod
from pendula.views.theme import MATT, WHITE

MAX_DOTS = 2000  # more are thinned
MAX_DOT_KEYS = 600_000  # of all the dots together
MAX_RODS = 16  # of one line. A longer one is a tube that bends.
TUBE_SIDES = 5

_RADIUS_PER_WIDTH = 0.6  # of a line, since a shaded tube looks thinner than a flat stroke
_DOT_RADIUS_PER_WIDTH = 1.2  # since a fan has neither its rods nor its ribbons here
_LINE_TOLERANCE = 1e-4  # of the scene's size


def line_radius(width: float, scene_size: float) -> float:
    """Give the radius of a line with a `width` in points, where a picture spans `scene_size`."""
    return _RADIUS_PER_WIDTH * width * scene_size / PICTURE_POINTS


def unbroken_runs(points: Array) -> list[slice]:
    """Find the runs of at least two `points`, of (points, 3), that can all be drawn."""
    is_drawable = (np.abs(points) < MAX_COORDINATE).all(axis=1)
    edges = np.flatnonzero(np.diff(is_drawable, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2) if stop - start > 1]


class MarkTracker:
    """Is given the drawables of one moment after another, and gives their lines and dots.

    Args:
        scene_size: The longest side of the scene, in m.
        moments: How many there will be.
    """

    def __init__(self, scene_size: float, moments: int) -> None:
        self._scene_size = scene_size
        self._most_dots = min(MAX_DOTS, MAX_DOT_KEYS // moments)
        self._lines = PieceTracker(scene_size)
        self._tubes: dict[bytes, Mesh] = {}  # those of the last moment, by their points
        self._cloud: DotCloud | None = None  # the dots that are kept, as they first were
        self._dot_times: list[float] = []
        self._dot_places: list[Array] = []

    def add(self, time: float, drawables: Sequence[Drawable]) -> None:
        """Note the marks among the `drawables` of the next `time`, in s of film."""
        earlier_tubes = self._tubes
        self._tubes = {}
        solids: list[Solid] = []
        for drawable in drawables:
            if isinstance(drawable, Stroke) and not (drawable.is_axis or drawable.is_paint):
                solids += self._line_solids(drawable, earlier_tubes)
            elif isinstance(drawable, DotCloud) and not drawable.is_label:
                self._add_dots(time, drawable)
        self._lines.add(time, solids)

    def _line_solids(self, stroke: Stroke, earlier_tubes: dict[bytes, Mesh]) -> Iterator[Solid]:
        """Give a rod for each side of a short line in one colour, and else one tube."""
        points = stroke.points
        runs = unbroken_runs(points)
        radius = line_radius(stroke.width, self._scene_size)
        colours = np.asarray(stroke.colours)[..., :3]
        is_plain = colours.ndim == 1
        if is_plain and sum(run.stop - run.start - 1 for run in runs) <= MAX_RODS:
            for run in runs:
                for start, along in zip(points[run], np.diff(points[run], axis=0), strict=False):
                    matrix = aiming_matrix(start, along, (radius, radius, math.hypot(*along)))
                    yield Solid(unit_rod(), matrix, tuple(colours), name="line", finish=MATT)
        elif runs:
            key = points.tobytes() + colours.tobytes()
            colours = np.broadcast_to(colours, points.shape)
            self._tubes[key] = earlier_tubes.get(key) or join_meshes(
                *(tube_mesh(points[run], radius, colours[run], TUBE_SIDES) for run in runs)
            )
            yield Solid(self._tubes[key], name="line" if is_plain else "trail", finish=MATT)

    def _add_dots(self, time: float, cloud: DotCloud) -> None:
        """Keep an even sample of a cloud's dots. A scene has one cloud at most: its fan's."""
        stride = max(1, math.ceil(len(cloud.points) / self._most_dots))
        points = cloud.points[::stride].copy()
        if self._cloud is None:
            self._cloud = DotCloud(points, cloud.colours[::stride], cloud.width)
        if len(points) == len(self._cloud.points):
            self._dot_times.append(time)
            self._dot_places.append(points)

    def lines(self) -> list[MovingPiece]:
        """Give the rods and tubes."""
        tolerance = _LINE_TOLERANCE * self._scene_size
        return [piece.thinned(tolerance) for piece in self._lines.pieces()]

    def dots(self) -> list[MovingPiece]:
        """Give a ball for each dot."""
        if self._cloud is None:
            return []
        times = np.array(self._dot_times)
        radius = _DOT_RADIUS_PER_WIDTH * self._cloud.width * self._scene_size / PICTURE_POINTS
        paths = np.stack(self._dot_places, axis=1)
        pieces = []
        for path, colour in zip(paths, self._cloud.colours, strict=True):
            is_drawable = (np.abs(path) < MAX_COORDINATE).all(axis=1, keepdims=True)
            track = Track.unturned(times, np.where(is_drawable, path, 0), radius * is_drawable)
            ball = Solid(_small_ball(), tint=tuple(colour[:3]), name="dot")
            pieces.append(MovingPiece("dot", ball, track, []))
        return pieces


@cache
def _small_ball() -> Mesh:
    return ball_mesh((0, 0, 0), 1, WHITE, detail=1)
