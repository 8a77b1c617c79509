"""Knots from the data: an iterated Kalman filter follows the recording, and fills in what was not measured."""

import math

import numpy as np

from pendula.analysis.shooting import Knot, Shot
from pendula.fitting.model import Model, Samples
from pendula.fitting.stretches import Terms, softened
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

MOST_STEPS, MOST_HALVINGS = 12, 6
ENOUGH = 1e-3  # the fall in the sum of squares that is not worth a step. A stretch that misses wholly has about 1.


def tracked(model: Model, samples: Samples, first: Knot, ends: Array, terms: Terms, doubt: float) -> list[Knot]:
    """A knot for each stretch, from the first to the last of `ends`. Raises Diverged.

    The first is known within `doubt`, and each later one follows from the one before as closely as `terms` joins them.
    """
    knots, knot, size = [], first, model.size
    covariance = doubt**2 * np.diag(np.where(model.is_fixed(first), 1e-20, 1.0))
    for end in ends:
        points = samples.between(knot.time, end)
        knot, shot, knowledge = _updated(model, knot, np.linalg.inv(covariance), points, end, terms)
        knots.append(knot)
        knot, transition = shot.end, model.transition(shot)
        covariance = transition @ np.linalg.solve(knowledge, transition.T) + np.eye(size) / terms.joins**2
    return knots


def _updated(
    model: Model, guess: Knot, prior: Array, points: Samples, end: float, terms: Terms
) -> tuple[Knot, Shot, Array]:
    """The likeliest knot, its stretch, and the inverse of its covariance."""
    times = np.append(points.times, end)

    def trial(change: Array) -> tuple[float, Array, Array, Shot]:
        shot = model.shoot(model.moved(guess, change), times)
        squares, slope, knowledge = change @ prior @ change, prior @ change, prior
        if len(points.times):
            residuals, slopes = model.misfit(shot.at(slice(-1)), points.values)
            misses, shares = softened(residuals, terms.reaches)
            rows = slopes[..., : model.size] * model.shooting.sizes * (shares * terms.weights)[..., None]
            rows, misses = rows.reshape(-1, model.size), (misses * terms.weights).ravel()
            squares, slope, knowledge = squares + misses @ misses, slope + misses @ rows, prior + rows.T @ rows
        return float(squares), slope, knowledge, shot

    change = np.zeros(model.size)
    squares, slope, knowledge, shot = trial(change)
    for _ in range(MOST_STEPS):
        step = -np.linalg.solve(knowledge, slope)
        if -step @ slope < ENOUGH * 1e-2:
            break
        step /= max(1.0, np.abs(step).max())
        for _ in range(MOST_HALVINGS):
            try:
                found = trial(change + step)
            except Diverged:
                found = (math.inf, slope, knowledge, shot)
            if found[0] < squares:
                break
            step /= 2
        else:
            break
        change, (squares, slope, knowledge, shot) = change + step, found
        if -np.linalg.solve(knowledge, slope) @ -slope < ENOUGH:
            break
    return model.moved(guess, change), shot, knowledge
