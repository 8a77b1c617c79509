"""Guesses at a drive's frequency, when that is free.

Least squares finds a frequency only from very near it. So the guesses are the spectral lines of the
recording: the peaks of its periodogram.

The drive's period goes as the product of p_i^k_i over the free values, where k is
`FitModel.drive_powers`. The least change of log p that adds d to its logarithm is d k / |k|².
"""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from pendula.dynamics.drive import drive_period
from pendula.dynamics.statics.linear import jacobians
from pendula.fitting.measured import signals
from pendula.fitting.measured.channels import Channel
from pendula.fitting.optimisation.model import Estimate, FitModel
from pendula.simulation.run import Array

MAX_LINES = 3
CLEAR_PEAK = 30.0  # times the power around it, which noise hardly reaches
PADDING = 8  # the periodogram has so many bins for each one that is independent
SAME_FREQUENCY = 0.02  # a relative difference
MAX_SWAP_RATIO = 20  # of the drive's frequency and the system's own


def tuned_values(model: FitModel) -> list[Array]:
    """Give the user's guesses for a `model`, with the drive tuned to each likely frequency.

    Spectral lines come first, the nearest foremost. The user's own frequency comes last.
    """
    # The drive's period goes as each free value to this power.
    powers = model.drive_powers
    if not powers.any():
        return [model.given]
    experiment = model.shooting.experiment
    period = drive_period(experiment.system, experiment.parameters)
    assert period
    lines = _spectral_lines(model.channels)

    # A shaken pivot has no line of its own, but its frequency is the sum of two.
    sums = [one + other for one, other in combinations_with_replacement(lines, 2)]
    near_sums = [frequency for frequency in sums if abs(math.log(frequency * period)) < 0.4]
    # Two lines that are closer than the resolution look like one.
    resolution = 2 / max(np.ptp(channel.times) for channel in model.channels)
    hidden = []
    if lines and lines[0] > 2 * resolution:
        hidden = [lines[0] - resolution, lines[0] + resolution]

    log_ratios = []  # of each frequency to the user's
    for frequencies in (lines + near_sums, hidden):
        log_ratios += sorted(np.log(np.array(frequencies) * period), key=abs)
    distinct: list[float] = []
    for log_ratio in [*log_ratios, 0.0]:
        if all(abs(log_ratio - other) > SAME_FREQUENCY for other in distinct):
            distinct.append(log_ratio)
    return [model.given * _scaling(powers, -log_ratio) for log_ratio in distinct]


def with_frequencies_swapped(model: FitModel, estimate: Estimate) -> Array | None:
    """Give the values of an `estimate` with the drive's frequency and the natural one exchanged.

    A recording shows both lines, and a search that takes one for the drive keeps it so. It gives
    None unless the `model` has both frequencies free.
    """
    drive_powers = model.drive_powers
    values = estimate.values
    # The positive parameters that do not set the drive's period, and so may set the natural one.
    others = np.flatnonzero(~model.is_own & (values > 0) & (drive_powers == 0))
    if not (drive_powers.any() and len(others)):
        return None
    shooting = model.shooting
    system = shooting.experiment.system
    state = shooting.named(estimate.nodes[0].state)

    def start_with(values: Array) -> dict[str, float]:
        return shooting.values | shooting.experiment.carried(model.named(values)) | state

    def log_natural_frequency(values: Array) -> float:
        matrix = jacobians(system, start_with(values), 1)[0]
        poles = np.linalg.eigvals(np.nan_to_num(matrix))
        return math.log(np.abs(poles).max() + 1e-300)

    period = drive_period(system, start_with(values))
    if not period:
        return None
    log_natural = log_natural_frequency(values)
    log_ratio = log_natural - math.log(math.tau / period)
    # Find the power of each of those with which the natural frequency goes, by a small change.
    nudged = values * np.exp(SAME_FREQUENCY * np.eye(len(values))[others])
    log_nudged = np.array([log_natural_frequency(row) for row in nudged])
    natural_powers = (log_nudged - log_natural) / SAME_FREQUENCY
    if natural_powers @ natural_powers < 0.1 or abs(log_ratio) > math.log(MAX_SWAP_RATIO):
        return None
    swapped = values * _scaling(drive_powers, -log_ratio)
    swapped[others] *= _scaling(natural_powers, -log_ratio)
    return np.clip(swapped, model.lows, model.highs)


def _scaling(powers: Array, log_change: float) -> Array:
    """Give the least factors on some values that add `log_change` to the log of their product.

    Each value is in that product to its own power.
    """
    return np.asarray(np.exp(log_change * powers / (powers @ powers)))


def _spectral_lines(channels: Sequence[Channel]) -> list[float]:
    """List the frequencies in Hz that stand highest above their neighbours, in any channel."""
    peaks = [peak for channel in channels for peak in _peaks(channel)]
    highest = sorted(peaks, reverse=True)[: MAX_LINES * len(channels)]
    lines: list[float] = []
    for prominence, frequency in highest:
        is_new = all(abs(math.log(frequency / line)) > SAME_FREQUENCY for line in lines)
        if is_new and (prominence > CLEAR_PEAK or not lines):
            lines.append(frequency)
    return lines[:MAX_LINES]


def _peaks(channel: Channel) -> list[tuple[float, float]]:
    """Give each peak of a channel's spectrum: its power over the background, and its frequency.

    The frequencies are in Hz. The spectrum is that of the column's differences, without spikes.
    """
    from scipy.ndimage import median_filter
    from scipy.signal import find_peaks, periodogram

    is_kept = ~signals.is_spike(channel.values)
    even, step = signals.resample_evenly(channel.times[is_kept], channel.values[is_kept])
    frequencies, power = periodogram(np.diff(even), 1 / step, "blackman", PADDING * len(even))
    # A floor on the background keeps the window's side lobes from passing for lines.
    side_lobes = 1e-5 * power.max()
    background = np.maximum(median_filter(power[::PADDING], 31, mode="mirror"), side_lobes)
    peaks, _ = find_peaks(power, distance=3 * PADDING)
    prominences = power[peaks] / background[peaks // PADDING]
    return list(zip(prominences.tolist(), frequencies[peaks].tolist(), strict=True))
