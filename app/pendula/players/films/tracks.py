"""Curves through keyframes.

A `Track` is a monotone cubic. Between two keys it is the Hermite cubic with a slope at each. A
key's slope is the harmonic mean of the mean slopes on its two sides, or 0 where they differ in
sign. That is at most twice the smaller, so the curve never overshoots, and it rests only at its
ends and where it turns back.

A `ZoomTrack` moves a view that has a centre c and a width w. The logarithm of w is a `Track`, so
magnification is even. A point stays put in the picture if c is linear in w, so in a zoom c is a
curve in w, and not in time. That curve bends only so that the speed is the same on both sides of a
key.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.experiment.keyframes import EVEN, JUMP
from pendula.views.drawing.geometry import Array

STRONG_ZOOM = 2  # a change of width beyond which a move is a zoom, wherever its steady point is


class Key(NamedTuple):
    """A `value`, of one number or several, at a `time` in s, and the `ease` that leads to it."""

    time: float
    value: ArrayLike
    ease: str


class Track:
    """A curve through some keys. It holds still before the first, and after the last.

    Args:
        keys: At least one, with times that rise.
        is_closed: Whether the last key leads on to the first, as in a loop.

    Attributes:
        times: The keys' times, in s.
        values: Their values, of shape (keys, numbers).
        slopes: The rate of change at each key, likewise.
    """

    def __init__(self, keys: Sequence[Key], is_closed: bool = False) -> None:
        self.times = [key.time for key in keys]
        self.values = np.array([key.value for key in keys], float).reshape(len(keys), -1)
        self._eases = [key.ease for key in keys[1:]]  # one for each move between two keys
        self._is_closed = is_closed
        mean_slopes = self._mean_slopes()
        self.slopes = self._key_slopes(mean_slopes, mean_slopes)
        self._set_easing(mean_slopes, mean_slopes)

    def _mean_slopes(self) -> Array:
        """Give each move's change over its duration. A jump stands still, so it has none."""
        slopes = np.diff(self.values, axis=0) / np.diff(self.times)[:, None]
        slopes[[ease == JUMP for ease in self._eases]] = 0
        return slopes

    def _key_slopes(self, leaving: Array, arriving: Array) -> Array:
        """Give each key a slope, from those with which the moves, uneased, leave and arrive."""
        rest = np.zeros((1, self.values.shape[1]))
        is_closed = self._is_closed and len(leaving) > 0
        before = np.vstack([arriving[-1:] if is_closed else rest, arriving])
        after = np.vstack([leaving, leaving[:1] if is_closed else rest])
        with np.errstate(all="ignore"):
            harmonic_means = 2 / (1 / before + 1 / after)
        return np.where(np.sign(before) * np.sign(after) > 0, harmonic_means, 0)

    def _set_easing(self, leaving: Array, arriving: Array) -> None:
        """Find each move's slopes at its two ends, as multiples of those that it has uneased."""
        self._first_slopes = _ratios(self.slopes[:-1], leaving)
        self._last_slopes = _ratios(self.slopes[1:], arriving)
        is_even = [ease == EVEN for ease in self._eases]
        self._first_slopes[is_even] = 1
        self._last_slopes[is_even] = 1

    def at(self, time: float) -> Array:
        """Give the numbers at a `time`, in s. At a key they are exactly that key's."""
        move = bisect_right(self.times, time) - 1
        if move < 0:
            return np.array(self.values[0])
        first = np.array(self.values[move])
        if move == len(self._eases) or time == self.times[move] or self._eases[move] == JUMP:
            return first
        last = self.values[move + 1]
        fraction = self._fraction(move, time)
        eased = _hermite(fraction, self._first_slopes[move], self._last_slopes[move])
        # Rounding must not take a value past a key, which may be at its limit.
        between = first + eased * (last - first)
        return np.asarray(np.clip(between, np.minimum(first, last), np.maximum(first, last)))

    def _fraction(self, move: int, time: float) -> float:
        """Say how much of a `move`, which is counted from 0, is done at a `time` if uneased."""
        return (time - self.times[move]) / (self.times[move + 1] - self.times[move])


class ZoomTrack(Track):
    """The centre of a view whose width changes too.

    Args:
        keys: The centres. At least one, with times that rise.
        log_width: The natural logarithm of the width, in the centres' units.
        is_closed: Whether the last key leads on to the first, as in a loop.
    """

    def __init__(self, keys: Sequence[Key], log_width: Track, is_closed: bool = False) -> None:
        super().__init__(keys, is_closed)
        self._log_width = log_width
        self._widths = [self.width_at(time) for time in self.times]
        self._zooms: set[int] = set()
        leaving = self._mean_slopes()
        arriving = leaving.copy()
        for move in range(len(self._eases)):
            width_key = bisect_right(log_width.times, self.times[move]) - 1
            is_shared = log_width.times[width_key : width_key + 2] == self.times[move : move + 2]
            if is_shared and self._is_zoom(move):
                self._zooms.add(move)
                first, last = self._widths[move : move + 2]
                shift_per_width = (self.values[move + 1] - self.values[move]) / (last - first)
                leaving[move] = shift_per_width * first * log_width.slopes[width_key]
                arriving[move] = shift_per_width * last * log_width.slopes[width_key + 1]
        self.slopes = self._key_slopes(leaving, arriving)
        self._set_easing(leaving, arriving)

    def width_at(self, time: float) -> float:
        """Give the view's width at a `time`, in s."""
        return math.exp(self._log_width.at(time)[0])

    def _is_zoom(self, move: int) -> bool:
        """Say whether a `move` is a zoom, and not a pan in which the width changes a little."""
        if self._eases[move] == JUMP:
            return False
        narrow, wide = sorted(self._widths[move : move + 2])
        shift = float(np.abs(self.values[move + 1] - self.values[move]).max())
        is_steady_point_near = shift < wide - narrow
        return is_steady_point_near or wide >= STRONG_ZOOM * narrow

    def _fraction(self, move: int, time: float) -> float:
        if move not in self._zooms:
            return super()._fraction(move, time)
        first, last = self._widths[move : move + 2]
        return (self.width_at(time) - first) / (last - first)


def _ratios(slopes: Array, uneased: Array) -> Array:
    """Divide `slopes` by the `uneased` ones. Where those are 0, a move needs no easing."""
    return np.asarray(np.divide(slopes, uneased, out=np.ones_like(slopes), where=uneased != 0))


def _hermite(fraction: float, first_slope: Array, last_slope: Array) -> Array:
    """Evaluate the cubic that goes from 0 to 1 with `fraction`, with these slopes at its ends."""
    left = 1 - fraction
    return fraction + fraction * left * ((first_slope - 1) * left - (last_slope - 1) * fraction)
