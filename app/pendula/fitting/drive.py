"""A drive's frequency, where that is free. A search finds it only from very near, so it starts at spectral lines."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from pendula.fitting import signals
from pendula.fitting.measurement import Channel
from pendula.fitting.model import Model
from pendula.mechanics.drive import drive_period
from pendula.simulation.run import Array

LINES = 3
CLEAR = 30.0  # times the power about it, which noise hardly reaches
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
    sums = [each for each in map(sum, combinations_with_replacement(lines, 2)) if abs(math.log(each * period)) < 0.4]
    blur = 2 / max(np.ptp(each.times) for each in model.channels)
    beside = [each + side for each in lines[:1] for side in (-blur, blur) if each > 2 * blur]  # two may look like one
    groups = [sorted(np.log(np.array(each) * period), key=abs) for each in ([*lines, *sums], beside)]
    changes = list[float]()
    for change in [*groups[0], *groups[1], 0.0]:
        if all(abs(change - other) > SAME for other in changes):
            changes.append(change)
    return [model.given * np.exp(-each * powers / (powers @ powers)) for each in changes]


def _lines(channels: Sequence[Channel]) -> list[float]:
    """The frequencies that stand highest above their neighbours, in any channel."""
    from scipy.ndimage import median_filter
    from scipy.signal import find_peaks, periodogram

    found = list[tuple[float, float]]()
    for channel in channels:
        is_tame = ~signals.is_spike(channel.values)
        even, step = signals.evened(channel.times[is_tame], channel.values[is_tame])
        frequencies, power = periodogram(np.diff(even), 1 / step, "blackman", 8 * len(even))
        floor = np.maximum(median_filter(power[::8], 31, mode="mirror"), 1e-5 * power.max())  # above the side lobes
        peaks = find_peaks(power, distance=24)[0]
        found += zip((power[peaks] / floor[peaks // 8]).tolist(), frequencies[peaks].tolist(), strict=True)
    lines = list[float]()
    for height, frequency in sorted(found, reverse=True)[: LINES * len(channels)]:
        if (height > CLEAR or not lines) and all(abs(math.log(frequency / other)) > SAME for other in lines):
            lines.append(frequency)
    return lines[:LINES]
