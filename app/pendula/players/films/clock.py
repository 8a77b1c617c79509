"""The simulated time at each moment of a film."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from pendula.experiment.keyframes import Keyframe
from pendula.players.films.tracks import Track

# The points of two-point Gauss quadrature on 0 to 1. It is exact for a cubic, as a track is.
_GAUSS_POINTS = (0.5 - math.sqrt(3) / 6, 0.5 + math.sqrt(3) / 6)


class Restart(NamedTuple):
    """The start changes from `begin` to `end`, in seconds of film. For a jump, they are equal."""

    begin: float
    end: float


class _Reading(NamedTuple):
    """The `clock` is known at a `time` in the film. If `is_reset`, it jumps to that."""

    time: float
    is_reset: bool
    clock: float


class FilmClock:
    """Runs at the film's speed, scaled to meet each keyframe's `clock`, and from 0 at a restart.

    Args:
        start: The simulated time at which the film begins, in s.
        speed: Simulated seconds for each second of film.
        keyframes: All the film's.
        restarts: When the motion is held at its start, in order and with no overlap.
    """

    def __init__(
        self, start: float, speed: Track, keyframes: Sequence[Keyframe], restarts: Sequence[Restart]
    ) -> None:
        self._speed = speed
        gains = (self._gain(begin, end) for begin, end in pairwise(speed.times))
        self._gain_at_keys = list(accumulate(gains, initial=0.0))
        self._restarts = restarts

        readings = [_Reading(0.0, False, start)]
        for keyframe in keyframes:
            if keyframe.clock is not None:
                readings.append(_Reading(keyframe.time, False, keyframe.clock))
        for restart in restarts:
            readings += [_Reading(time, True, 0.0) for time in restart]
        # A keyframe's clock is that of the motion which a restart at the same time ends.
        self._readings = sorted(readings, key=lambda reading: (reading.time, reading.is_reset))

    def at(self, time: float) -> float:
        """Give the simulated time at a `time` in the film. Both are in s."""
        if self.is_posing(time):
            return 0.0
        passed = bisect_right(self._readings, time, key=lambda reading: reading.time)
        last = self._readings[max(passed - 1, 0)]
        gain = self._gain_until(time) - self._gain_until(last.time)
        if passed == len(self._readings) or self._readings[passed].is_reset:
            return last.clock + gain
        coming = self._readings[passed]
        whole_gain = self._gain_until(coming.time) - self._gain_until(last.time)
        if whole_gain > 0:
            fraction = gain / whole_gain
        else:
            fraction = (time - last.time) / (coming.time - last.time)
        return last.clock + fraction * (coming.clock - last.clock)

    def is_posing(self, time: float) -> bool:
        """Say whether the start is on the move at a `time` in the film, so that nothing runs."""
        begun = bisect_right(self._restarts, time, key=lambda restart: restart.begin)
        return begun > 0 and time < self._restarts[begun - 1].end

    def _gain_until(self, time: float) -> float:
        """Integrate the speed from its first key to a `time` in the film."""
        key = max(bisect_right(self._speed.times, time) - 1, 0)
        return self._gain_at_keys[key] + self._gain(self._speed.times[key], time)

    def _gain(self, begin: float, end: float) -> float:
        """Integrate the speed between two times that have no key between them."""
        duration = end - begin
        speeds = [self._speed.at(begin + point * duration)[0] for point in _GAUSS_POINTS]
        return duration * float(sum(speeds)) / len(speeds)
