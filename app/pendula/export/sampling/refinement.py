"""Choosing the moments at which to sample a film, so that its tracks are right between them too.

The film is played once at about 60 moments a second. They are uneven, so that no steady spin can
seem to stand still. `gap_errors` then finds the gaps that hide too much, and the film is played
again with those divided. This closes in on an impact or a jump by a factor of 8 each time.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pendula.errors import InputError
from pendula.export.sampling.pieces import MovingPiece, PieceTracker
from pendula.export.sampling.tracks import MAX_TURN, gap_errors, turns_between
from pendula.export.shots import held_at
from pendula.players.films.player import FilmPlayer
from pendula.players.trajectory.player import MotionPlayer
from pendula.progress import Progress
from pendula.views.drawing.geometry import Array

FIRST_RATE = 60  # moments a second
MAX_PARTS = 8  # into which a gap is divided at once
SHORTEST_GAP = 1e-5  # s of film, unless an f32 cannot tell such times apart
MAX_PASSES = 12
MAX_MOMENTS = 200_000
MAX_POSES = 2_000_000  # moments times pieces
MAX_VIEWS = 20  # A film whose values change more often is slow to play, and has only two passes.

# As fractions of the scene's size. Together they keep every vertex within 1e-4 of its place.
SAMPLING_TOLERANCE = 6e-5
THINNING_TOLERANCE = 2.5e-5
SHAPE_TOLERANCE = 1e-5

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_UNEVENNESS = 0.3  # of a gap, by which moments may be out of step with each other


class Refiner:
    """Samples the solids of a motion's film until they are right between their keys.

    Args:
        film: Plays it.
        size: The scene's longest side, in m.
        watch: Is given the time and the player of each moment that is sampled.
    """

    def __init__(
        self, film: FilmPlayer, size: float, watch: Callable[[float, MotionPlayer], None]
    ) -> None:
        self._film = film
        self._size = size
        self._watch = watch
        self._tracker = PieceTracker(size, SHAPE_TOLERANCE)

    def pieces(self, times: Array, progress: Progress) -> list[MovingPiece]:
        """Give the pieces with the keys that they need, starting from the first `times`.

        `progress` is told how far it is. The first two passes are nearly all the work.
        """
        framing = self._player.view.framing
        views = self._play(times, progress, 0, 0.15)
        if views == 1 and self._player.view.framing is not framing:
            # The motion outgrew its framing, and with that its stand and its arrows' scale.
            self._tracker = PieceTracker(self._size, SHAPE_TOLERANCE)
            self._play(times, progress, 0.15, 0.15)

        pieces = self._tracker.pieces()
        done = 0.15
        for _ in range(MAX_PASSES - 1 if views <= MAX_VIEWS else 1):
            further = further_times(times, pieces, SAMPLING_TOLERANCE * self._size)
            if not len(further):
                break
            if len(times) + len(further) > min(MAX_MOMENTS, MAX_POSES // max(1, len(pieces))):
                raise InputError(
                    "The motion needs more keys than a model may have. Make it shorter."
                )
            next_done = done + (1 - done) * len(further) / (len(times) + len(further))
            self._play(further, progress, done, next_done)
            done = next_done
            times = np.union1d(times, further)
            pieces = self._tracker.pieces()
        return [piece.thinned(THINNING_TOLERANCE * self._size) for piece in pieces]

    @property
    def _player(self) -> MotionPlayer:
        assert isinstance(self._film.player, MotionPlayer)
        return self._film.player

    def _play(self, times: Array, progress: Progress, begin: float, end: float) -> int:
        """Sample at some times, while the progress goes from `begin` to `end`. Count the views."""
        views = 0
        last_view = None
        for time, done in zip(times.tolist(), np.linspace(begin, end, len(times)), strict=True):
            self._film.seek(time, held_at(progress, done))
            player = self._player
            self._tracker.add(time, player.picture().drawables)
            self._watch(time, player)
            views += player.view is not last_view
            last_view = player.view
        return views


def first_times(length: float) -> Array:
    """Give the moments at which a film of this `length`, in s, is first sampled."""
    count = max(3, math.ceil(length * FIRST_RATE))
    return _as_stored(length * np.array([0, *_uneven_fractions(count), 1]))


def further_times(times: Array, pieces: Sequence[MovingPiece], tolerance: float) -> Array:
    """Give the moments that are still wanted.

    Args:
        times: Those that have been sampled, ascending.
        pieces: With a key at each of those.
        tolerance: How far a vertex may be from its place between two keys, in m.
    """
    parts = np.ones(len(times) - 1)
    for piece in pieces:
        track = piece.track
        # An arrow jumps at each of a controller's samples, which would take thousands of keys.
        if track.is_still or piece.solid.is_arrow:
            continue
        # The error in a smooth motion falls as the square of the gap.
        for_errors = np.sqrt(gap_errors(track, piece.reach) / tolerance)
        turns = turns_between(track.keys(slice(None, -1)), track.keys(slice(1, None)))
        parts = np.maximum.reduce([parts, for_errors, turns / MAX_TURN])

    gaps = np.diff(times)
    shortest = np.maximum(SHORTEST_GAP, 2 * np.spacing(times[1:].astype(np.float32)))
    # An uneven part may be longer than its share, and would then have to be divided once more.
    parts = np.where(parts > 1, np.ceil((1 + _UNEVENNESS / 2) * parts), 1)
    parts = np.minimum(parts, np.minimum(MAX_PARTS, gaps // shortest)).astype(int)
    wanted = [
        times[gap] + gaps[gap] * _uneven_fractions(parts[gap]) for gap in np.flatnonzero(parts > 1)
    ]
    return np.setdiff1d(_as_stored(np.concatenate([times[:1], *wanted])), times)


def _uneven_fractions(parts: int) -> Array:
    """Give the places, between 0 and 1, that divide a gap into so many slightly uneven parts."""
    steps = np.arange(1, parts)
    return np.asarray((steps + _UNEVENNESS * (steps * _GOLDEN_RATIO % 1 - 0.5)) / parts)


def _as_stored(times: Array) -> Array:
    """Round times to the f32 in which a model stores them, so that its keys are exact."""
    return np.unique(times.astype(np.float32)).astype(np.float64)
