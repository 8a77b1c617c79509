"""A trail that grows, as short tubes that appear in turn.

glTF cannot draw part of a mesh. So each tube is a node, which swells from its first point while the
body passes along it, and shrinks away when it is as old as the trail is long.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pendula.experiment.experiment import Experiment
from pendula.export.gltf.marks import TUBE_SIDES, line_radius, unbroken_runs
from pendula.export.sampling.pieces import MovingPiece
from pendula.export.sampling.tracks import Reach, Track, thinned
from pendula.players.trajectory.player import MotionPlayer
from pendula.players.trajectory.trails import TrailPainter
from pendula.views.drawing.drawables import Solid
from pendula.views.drawing.geometry import Array
from pendula.views.drawing.meshes import tube_mesh
from pendula.views.theme import MATT
from pendula.views.view import Trail

TUBE_DURATION = 1 / 20  # s of film
MAX_TUBES = 3000  # of all the trails together

_TOLERANCE = 3e-4  # of the scene's size, by which a tube's corners may cut the path
_POINT = Reach(np.array([[0.0, 0.0, 0.0, 1.0]]))


class TrailTracker:
    """Is shown a player at one moment after another, in any order, and gives its trails."""

    def __init__(self) -> None:
        self._trails: list[Trail] = []  # as they first were
        self._names: list[str] = []  # of the run's columns
        self._rows: dict[float, Array] = {}  # by the time in the film
        self._tips: dict[float, Array] = {}

    def add(self, time: float, player: MotionPlayer) -> None:
        """Note where the trails of a `player` end at a `time`, in s of film."""
        now = player.playback.now
        trails = player.view.trails(player.playback.past(1))
        if not self._rows:
            self._trails = trails
            self._names = list(now)
        self._rows[time] = np.array([now.get(name, np.nan) for name in self._names])
        self._tips[time] = np.array([trail.points[-1] for trail in trails]).reshape(-1, 3)

    @property
    def tube_count(self) -> int:
        """About how many tubes the trails take."""
        return round(len(self._trails) * max(self._rows) / TUBE_DURATION)

    def tubes(self, experiment: Experiment, size: float) -> list[MovingPiece]:
        """Give all the tubes, as the `experiment` styles them in a scene of this `size`, in m."""
        times = np.sort(list(self._rows))
        columns = np.column_stack([self._rows[time] for time in times])
        rows = dict(zip(self._names, columns, strict=True))
        paths = np.stack([self._tips[time] for time in times], axis=1)
        clocks = rows["t"]
        is_rewound = np.diff(clocks, prepend=clocks[0]) < 0
        paths[:, is_rewound] = np.nan
        trails = [
            trail._replace(points=path) for trail, path in zip(self._trails, paths, strict=True)
        ]
        colours_by_trail, _ = TrailPainter(experiment).colours(trails, rows)
        settings = experiment.view
        lifetime = settings.trail * settings.trail_every
        pieces = []
        for trail, given_colours in zip(trails, colours_by_trail, strict=True):
            path = trail.points
            colours = np.broadcast_to(given_colours, path.shape)
            radius = line_radius(settings.trail_width * trail.width, size)
            for keys in _tube_keys(times, path, _TOLERANCE * size):
                start = path[keys[0]]
                mesh = tube_mesh(path[keys] - start, radius, colours[keys], TUBE_SIDES)
                track = _growth(times, clocks, keys, lifetime, start)
                pieces.append(MovingPiece("", Solid(mesh, name="trail", finish=MATT), track, []))
        return pieces


def _tube_keys(times: Array, path: Array, tolerance: float) -> Iterator[NDArray[np.intp]]:
    """Cut a path into tubes, and give the indices of the points that each needs."""
    for run in unbroken_runs(path):
        corners = thinned(Track.unturned(times[run], path[run], 1.0), _POINT, tolerance).times
        corner_keys = np.searchsorted(times, corners)
        cuts = np.searchsorted(times, np.arange(corners[0], corners[-1], TUBE_DURATION))
        for first, last in pairwise(np.union1d(cuts, corner_keys[-1:])):
            inner = corner_keys[(first < corner_keys) & (corner_keys < last)]
            keys = np.array([first, *inner, last])
            if np.ptp(path[keys], axis=0).any():
                yield keys


def _growth(
    times: Array, clocks: Array, keys: NDArray[np.intp], lifetime: float, start: Array
) -> Track:
    """Make a tube's track.

    Args:
        times: Of all the samples, in s of film.
        clocks: The simulated time at each.
        keys: The indices of the samples that are the tube's points.
        lifetime: How long a point stays in the trail, in simulated seconds.
        start: The tube's first point.
    """
    first = keys[0]
    last = keys[-1]
    ages = clocks[last:] - clocks[last]
    is_gone = (ages > lifetime) | (ages < 0)
    scale_by_key = {first: 0.0, last: 1.0}
    if is_gone.any():
        gone = last + is_gone.argmax()
        scale_by_key |= {gone - 1: 1.0, gone: 0.0}
    scales = np.array(list(scale_by_key.values()))[:, None]
    return Track.unturned(times[list(scale_by_key)], np.tile(start, (len(scales), 1)), scales)
