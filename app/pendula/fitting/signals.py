"""What a measured column shows by itself: its spikes, its whole turns, its size, its pace and its noise."""

import math

import numpy as np

from pendula.simulation.run import Array

Mask = np.typing.NDArray[np.bool]

FINEST = (
    1e-6  # of a column's spread. Residuals below this are the computation's own, and not noise.
)
WILD = 5.0  # deviations. A point further than this from the model is left out.
LAGS = 8  # over which a residual that is not mere noise shows a likeness to itself


def _median(values: Array) -> Array:
    """Of each five in a row."""
    from scipy.ndimage import median_filter

    return np.asarray(median_filter(values, 5, mode="mirror"))


def is_spike(values: Array) -> Mask:
    """Far from its neighbours, beside both the column's range and its usual step."""
    smooth = _median(values)
    return np.asarray(
        np.abs(values - smooth) > smooth.std() / 2 + 3 * np.quantile(np.abs(np.diff(smooth)), 0.9)
    )


def is_clipped(values: Array) -> Mask:
    """On a flat top or bottom that it comes to again and again. Coarse counts would be nearly as flat below it."""
    found = np.zeros(len(values), bool)
    levels, counts = np.unique(values, return_counts=True)
    for end, inner in ((0, slice(1, 4)), (-1, slice(-4, -1))) if len(levels) > 8 else ():
        is_there = values == levels[end]
        if (
            counts[end] > max(8, 4 * counts[inner].max())
            and np.count_nonzero(np.diff(is_there)) > 2
        ):
            found |= is_there
    return (
        found
        if found.any() or len(levels) <= 8
        else _is_on_a_ceiling(values) | _is_on_a_ceiling(-values)
    )


def _is_on_a_ceiling(values: Array) -> Mask:
    """One that jitters. A swing's round top holds 2.4 times the points of a band as wide just below it."""
    low, high = np.quantile(values, [0.005, 0.995])
    depths = (high - values) / (high - low or 1)
    for width in (0.01, 0.02, 0.04):
        is_there = depths < width
        stays = np.diff(np.flatnonzero(np.diff(is_there, prepend=False, append=False)))[::2]
        below = np.count_nonzero(~is_there & (depths < 3 * width)) / 2
        is_often = np.count_nonzero(stays > 2) > 2 and stays.max() < stays.sum() / 2
        if is_often and stays.sum() > 8 * max(below, 2):
            return np.asarray(depths < 1.5 * width)
    return np.zeros(len(values), bool)


def may_be_wrapped(values: Array, turn: float) -> bool:
    return bool(np.ptp(np.quantile(values, [0.02, 0.98])) <= 1.02 * turn)


def unwrapped(values: Array, turn: float) -> Array:
    """It follows a smoothed path, so that a wild point adds no turn, and begins within half a turn of zero."""
    phases = values * (math.tau / turn)
    path = np.unwrap(np.arctan2(_median(np.sin(phases)), _median(np.cos(phases))))
    turns = np.round((path - phases) / math.tau)
    return values + turn * turns if np.ptp(turns) else values


def evened(times: Array, values: Array) -> tuple[Array, float]:
    """At even steps of time, and that step."""
    span = times[-1] - times[0]
    count = round(min(span / np.median(np.diff(times)), 8 * len(times)))
    return np.interp(np.linspace(times[0], times[-1], count + 1), times, values), float(
        span / count
    )


def pace(times: Array, values: Array, turn: float = 0.0) -> float:
    """A time in which it changes markedly: a quarter of the period, for a swing."""
    from scipy.signal import correlate

    even, step = evened(times, values)
    wave = np.exp(1j * math.tau / turn * even) if turn else even
    likeness = correlate(wave - wave.mean(), wave - wave.mean(), method="fft")[len(even) - 1 :].real
    # From the first lag, since noise is like itself only at 0. The slighter fall shows flicks in a slow motion.
    lags = [
        (0.5 + np.argmax(likeness[1:] < share * likeness[1])) / math.acos(share)
        for share in (0.5, 0.85)
    ]
    return float(math.pi / 2 * min(lags) * step)


def deviation(residuals: Array, spread: float) -> float:
    """Their standard deviation, were they normal. A tenth of them may be wild."""
    return max(float(np.quantile(np.abs(residuals), 0.88)) / 1.555, FINEST * spread)


def is_wild(residuals: Array, spread: float) -> Mask:
    return np.asarray(np.abs(residuals) > WILD * deviation(residuals, spread))


def systematic(residuals: Array) -> float:
    """The root mean square of the part of them that is clearly not white noise."""
    count = len(residuals)
    products = [
        abs(residuals[lag:] @ residuals[:-lag]) / count
        for lag in range(1, min(LAGS, count - 1) + 1)
    ]
    likeness = max(products, default=0.0)
    return (
        math.sqrt(likeness)
        if likeness > min(0.6, 4 / math.sqrt(count)) * (residuals @ residuals) / count
        else 0.0
    )


def some(length: int, most: int) -> np.typing.NDArray[np.intp]:
    """Indices that thin a column to about that many rows. Even steps would beat with the motion, and make patterns."""
    stride = math.ceil(length / most) or 1
    rows = np.arange(0, length, stride)
    rows[1:-1] += np.random.default_rng(0).integers(0, stride, len(rows[1:-1]))
    return rows
