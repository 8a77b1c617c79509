"""A drive's frequency, where that is free. A search finds it only from very near, so it starts at spectral lines."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from pendula.dynamics.drive import drive_period
from pendula.dynamics.statics.linear import jacobians
from pendula.fitting import signals
from pendula.fitting.measurement import Channel
from pendula.fitting.model import Model, Path
from pendula.simulation.run import Array

LINES = 3
CLEAR = 30.0  # times the power about it, which noise hardly reaches
FARTHEST_SWAP = 20  # a ratio of frequencies
SAME = 0.02  # a relative difference of frequencies


def tunings(model: Model) -> list[Array]:
    """The given values, with the drive tuned to each likely frequency in turn. The nearest comes first."""
    if not (powers := model.drive_powers).any():
        return [model.given]
    experiment = model.shooting.experiment
    period = drive_period(experiment.system, experiment.parameters)
    assert period
    lines = _lines(model.channels)
    # A shaken pivot has no line of its own, but is the sum of two.
    sums = [
        each
        for each in map(sum, combinations_with_replacement(lines, 2))
        if abs(math.log(each * period)) < 0.4
    ]
    blur = 2 / max(np.ptp(each.times) for each in model.channels)
    beside = [
        each + side for each in lines[:1] for side in (-blur, blur) if each > 2 * blur
    ]  # two may look like one
    groups = [
        sorted(np.log(np.array(each) * period), key=abs) for each in ([*lines, *sums], beside)
    ]
    changes = list[float]()
    for change in [*groups[0], *groups[1], 0.0]:
        if all(abs(change - other) > SAME for other in changes):
            changes.append(change)
    return [model.given * np.exp(-each * powers / (powers @ powers)) for each in changes]


def swapped(model: Model, path: Path) -> list[Array]:
    """The values with the drive's frequency and the system's own the other way round, if both are free.

    A recording shows two lines, and a search that begins with one as the drive keeps it so.
    """
    powers, values = model.drive_powers, path.values
    places = np.flatnonzero(~model.is_own & (values > 0) & (powers == 0))
    if not (powers.any() and len(places)):
        return []
    shooting, system = model.shooting, model.shooting.experiment.system
    state = dict(zip(shooting.names, path.knots[0].state.tolist(), strict=True))

    def point_for(values: Array) -> dict[str, float]:
        return shooting.values | state | dict(zip(model.names, values.tolist(), strict=True))

    def own_frequency(values: Array) -> float:
        """Its logarithm."""
        poles = np.linalg.eigvals(np.nan_to_num(jacobians(system, point_for(values), 1)[0]))
        return math.log(np.abs(poles).max() + 1e-300)

    if not (period := drive_period(system, point_for(values))):
        return []
    gap = own_frequency(values) - math.log(math.tau / period)
    nudged = values * np.exp(SAME * np.eye(len(values))[places])
    slopes = (np.array([*map(own_frequency, nudged)]) - own_frequency(values)) / SAME
    if slopes @ slopes < 0.1 or abs(gap) > math.log(FARTHEST_SWAP):
        return []
    found = values * np.exp(-gap * powers / (powers @ powers))
    found[places] *= np.exp(-gap * slopes / (slopes @ slopes))
    return [np.clip(found, model.lows, model.highs)]


def _lines(channels: Sequence[Channel]) -> list[float]:
    """The frequencies that stand highest above their neighbours, in any channel."""
    from scipy.ndimage import median_filter
    from scipy.signal import find_peaks, periodogram

    found = list[tuple[float, float]]()
    for channel in channels:
        is_tame = ~signals.is_spike(channel.values)
        even, step = signals.evened(channel.times[is_tame], channel.values[is_tame])
        frequencies, power = periodogram(np.diff(even), 1 / step, "blackman", 8 * len(even))
        floor = np.maximum(
            median_filter(power[::8], 31, mode="mirror"), 1e-5 * power.max()
        )  # above the side lobes
        peaks = find_peaks(power, distance=24)[0]
        found += zip(
            (power[peaks] / floor[peaks // 8]).tolist(), frequencies[peaks].tolist(), strict=True
        )
    lines = list[float]()
    for height, frequency in sorted(found, reverse=True)[: LINES * len(channels)]:
        if (height > CLEAR or not lines) and all(
            abs(math.log(frequency / other)) > SAME for other in lines
        ):
            lines.append(frequency)
    return lines[:LINES]
