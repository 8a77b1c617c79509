"""Residuals: measured minus modelled. Which are outliers, and how much of them is not noise.

White noise is uncorrelated from one point to the next, and a model's error is smooth. So the
residuals' autocovariance at a small lag estimates the square of their *systematic* part.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pendula.fitting.measured.channels import Channel
from pendula.fitting.measured.signals import Mask
from pendula.simulation.run import Array

NOISE_FLOOR = 1e-6  # of a column's spread: smaller residuals are the computation's own
OUTLIER_DEVIATIONS = 5.0  # a point further than this from the model is left out
MAX_LAG = 8  # points

# Levels of `misfit_of`.
CLOSE_MISFIT = 0.03  # nothing else needs to be tried
POOR_MISFIT = 0.25  # there is no result

UNEXPLAINED = 0.75  # of a column's spread: residuals this large may mean that nothing was fitted
# In points' worth of variance. A model that explains more has found a motion, however noisy.
EXPLAINED_BY_CHANCE = 100


class Trace(NamedTuple):
    """A channel beside the model. Every array has an entry for each of the channel's times.

    Attributes:
        channel: What was measured.
        model: The matched formula's values. They are NaN where the model did not reach.
        residuals: Measured minus modelled.
        is_outlier: Whether each point is an outlier.
    """

    channel: Channel
    model: Array
    residuals: Array
    is_outlier: Mask

    @staticmethod
    def from_residuals(channel: Channel, residuals: Array) -> "Trace":
        """Make the trace of a `channel` from its `residuals`, which are NaN where unknown."""
        is_known = np.isfinite(residuals)
        is_outlier = np.zeros(len(residuals), bool)
        if is_known.any():
            known = residuals[is_known]
            limit = OUTLIER_DEVIATIONS * robust_deviation(known, channel.spread)
            is_outlier[is_known] = np.abs(known) > limit
        return Trace(channel, channel.values - residuals, residuals, is_outlier)

    @property
    def inliers(self) -> Array:
        """The residuals, without outliers and without points that the model did not reach."""
        return np.asarray(self.residuals[np.isfinite(self.residuals) & ~self.is_outlier])

    @property
    def rms(self) -> float:
        """The root mean square of the inliers, or NaN if there are none."""
        inliers = self.inliers
        return float(np.sqrt(np.mean(inliers**2))) if len(inliers) else math.nan

    @property
    def relative_rms(self) -> float:
        """The root mean square, as a fraction of the channel's spread."""
        return self.rms / self.channel.spread

    @property
    def relative_systematic(self) -> float:
        """The systematic part of that."""
        return systematic_rms(self.inliers) / self.channel.spread


def robust_deviation(residuals: Array, spread: float) -> float:
    """Estimate the standard deviation of `residuals`, of which a tenth may be outliers.

    It is never less than the noise floor of a column with this `spread`.
    """
    # 88% of a normal distribution lies within 1.555 standard deviations.
    deviation = float(np.quantile(np.abs(residuals), 0.88)) / 1.555
    return max(deviation, NOISE_FLOOR * spread)


def systematic_rms(residuals: Array) -> float:
    """Give the root mean square of the part of the `residuals` that is clearly not white noise.

    White noise is uncorrelated from point to point, so the largest autocovariance at a short lag
    estimates that part's square. It is 0 if chance could give as much.
    """
    count = len(residuals)
    lags = range(1, min(MAX_LAG, count - 1) + 1)
    covariances = [abs(residuals[lag:] @ residuals[:-lag]) / count for lag in lags]
    covariance = max(covariances, default=0.0)
    by_chance = min(0.6, 4 / math.sqrt(count)) * (residuals @ residuals) / count
    return math.sqrt(covariance) if covariance > by_chance else 0.0


def misfit_of(traces: Sequence[Trace]) -> float:
    """Score how badly the model follows these `traces`. It is 0 if only noise is left.

    The score is the largest systematic residual, as a fraction of its column's spread. A model
    that explains next to nothing scores its whole residual, even if that is white noise.
    """
    traces = [trace for trace in traces if len(trace.inliers)]
    systematic = max(trace.relative_systematic for trace in traces)
    least_rms = min(trace.relative_rms for trace in traces)
    explained = sum(len(trace.inliers) * max(0, 1 - trace.relative_rms**2) for trace in traces)
    if least_rms > UNEXPLAINED and explained < EXPLAINED_BY_CHANCE:
        return max(systematic, least_rms)
    return systematic
