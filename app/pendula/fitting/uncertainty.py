"""How well the data fix the free values, with residuals that may be correlated in time and between channels."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pendula.fitting.model import UNFELT, Model, Path, Samples
from pendula.fitting.profiles import valleys
from pendula.fitting.stretches import Stretches, Terms, solution
from pendula.simulation.run import Array

FLOOR = 1e-4  # deviations for a change of its own size: all that is known of a value which the data cannot fix
BINS, FEWEST_BINS = 4, 400  # in the pace of the motion, and in all
DRAWS = 100_000
LONGEST_MEMORY = 48  # bins
BLOCK = 100  # bins that share a variance. Each one's own would be too small just where it steers the fit.


class Uncertainty(NamedTuple):
    root: Array  # the covariance of the free values is this times its transpose, which would lose its small parts
    yardsticks: Array  # an uncertainty larger than this says nothing about a value

    def deviations(self, values: Array, lows: Array, highs: Array) -> Array:
        """inf where the data say nothing. Frictions near 0 cannot offset each other, so their limits narrow them."""
        found = np.linalg.norm(self.root, axis=1)
        is_fixed = found < self.yardsticks
        if (
            is_near := is_fixed & (np.minimum(values - lows, highs - values) < 2 * found)
        ).sum() > 1:
            errors = np.random.default_rng(0).normal(size=(DRAWS, len(values))) @ self.root.T
            is_possible = ((lows <= values + errors) & (values + errors <= highs))[:, is_fixed].all(
                axis=1
            )
            if is_possible.sum() > 50:
                found = np.sqrt(np.mean(errors[is_possible] ** 2, axis=0))
            else:  # the limits leave next to no room, so each is as sure as if the others were known
                found[is_near] = 1 / np.linalg.norm(np.linalg.pinv(self.root[is_near]), axis=0)
        return np.where(is_fixed, found, np.inf)


def uncertainty_of(
    model: Model, samples: Samples, path: Path, terms: Terms, pace: float
) -> Uncertainty:
    """A sandwich: each point's influence on the values, against the residuals' own innovations."""
    if not len(values := path.values):
        return Uncertainty(np.zeros((0, 0)), values)
    yardsticks = _yardsticks(model, samples, path, terms, pace)
    problem = Stretches(model, samples, path, terms := terms._replace(scales=yardsticks))
    found, first = problem.course, problem.knot_count
    slopes = problem.system(damping=FLOOR)[0]
    following = solution(
        slopes[:, :first], slopes[:, first:]
    )  # how the knots make up for a change in each value
    _, strengths, axes = np.linalg.svd(
        slopes[:, first:] - slopes[:, :first] @ following, full_matrices=False
    )
    moves = (
        np.vstack([-following, np.eye(len(values))]) @ axes.T
    )  # of all the unknowns, along each axis

    effects = np.concatenate([
        (found.slopes[early:late] * problem.sizes) @ moves[problem.columns(index)]
        for index, (early, late) in enumerate(pairwise(found.edges))
    ])  # fmt: skip
    influences = effects * terms.weights[:, None] ** 2 / strengths**2
    fitted = len(values) + (model.size if terms.joins else first)
    scores = _scores(samples, found.residuals, influences, pace, fitted)
    unknown = np.diag(FLOOR * problem.unit / strengths**2)
    root = terms.scales[:, None] * (
        axes.T @ np.transpose(np.linalg.qr(np.vstack([scores, unknown]), mode="r"))
    )
    if len(path.knots) == 1:  # chaos leaves nothing as small as the noise
        root = np.column_stack([root, *valleys(problem, np.linalg.norm(root, axis=1))])
    # A measurement's scale shows through the square of the amplitude, so a wide range for it would be very lopsided.
    is_scale = model.is_own & (np.abs(terms.motion.slopes(values) * values) > 0.5)
    return Uncertainty(root, np.where(is_scale, np.abs(values) / 8, yardsticks))


def _yardsticks(model: Model, samples: Samples, path: Path, terms: Terms, pace: float) -> Array:
    """Each value itself. But a friction or an offset may well be near 0, and is set against one that alters a swing."""
    model.set(path.values)
    times = np.linspace(0, min(samples.times[0] + 4 * pace, samples.times[-1]), 32)
    felt = model.effects(model.shoot(path.knots[0], times))[:, model.size :].max(axis=0)
    telling = np.divide(
        1, felt, np.zeros_like(felt), where=model.may_vanish & (felt * terms.scales > UNFELT)
    )
    sizes = np.maximum(np.abs(path.values), telling)
    return np.asarray(
        np.where(telling > 0, sizes, np.maximum(sizes, terms.scales * model.may_vanish))
    )


def _scores(
    samples: Samples, residuals: Array, influences: Array, pace: float, fitted: int
) -> Array:
    """Rows of independent errors in the values, whose sum is their whole error.

    Influences are as smooth as the motion, so points are first taken together in bins. Each channel's residuals are
    then an autoregression, and an innovation acts through all the later residuals that it becomes part of.
    """
    from scipy.signal import lfilter

    times, is_known = samples.times, np.isfinite(samples.values)
    width = max(1, min(int(pace / BINS / np.median(np.diff(times))), len(times) // FEWEST_BINS))
    edges = np.arange(0, len(times), width)
    counts, sums, weights = (
        np.add.reduceat(each, edges) for each in (is_known.astype(float), residuals, influences)
    )
    innovations, reaches = np.zeros(counts.shape), np.zeros_like(weights)
    for channel, is_filled in enumerate(counts.T > 0):
        means = sums[is_filled, channel] / counts[is_filled, channel]
        whitening = _autoregression(means)
        innovations[is_filled, channel] = lfilter(whitening, [1], means)
        reaches[is_filled, channel] = lfilter(
            [1], whitening, weights[is_filled, channel][::-1], axis=0
        )[::-1]
    scores = []
    for rows in np.array_split(np.arange(len(edges)), max(1, len(edges) // BLOCK)):
        shares = np.sqrt(np.maximum((counts[rows] > 0).sum(axis=0), 1))
        root = np.linalg.qr(
            innovations[rows] / shares, mode="r"
        )  # of the channels' covariance about then
        scores.append((root @ reaches[rows]).reshape(-1, influences.shape[-1]))
    filled = int(np.count_nonzero(counts))
    return np.asarray(np.vstack(scores) * math.sqrt(filled / max(filled - fitted, 1)))


def _autoregression(values: Array) -> Array:
    """The filter that whitens them, by Burg's method, of the order that Akaike's criterion likes best."""
    count, forward, backward, whitening = len(values), values, values, np.ones(1)
    best, least, gain = whitening, 0.0, 0.0
    for _ in range(min(LONGEST_MEMORY, count // 8)):
        forward, backward = forward[1:], backward[:-1]
        reflection = np.clip(
            -2 * forward @ backward / (forward @ forward + backward @ backward + 1e-300),
            -0.9999,
            0.9999,
        )
        forward, backward = forward + reflection * backward, backward + reflection * forward
        whitening = np.append(whitening, 0) + reflection * np.append(0, whitening[::-1])
        gain += count * math.log(1 - reflection**2) + 3
        if gain < least:
            best, least = whitening, gain
    return best
