"""Whether an uncertainty holds beyond the nearest values, by the profile of the sum of squares.

A free start can fit a transient to the noise. The slopes along that transient then seem to fix values, such as a
damping, that the recording knows nothing of. Far off, those values fit almost as well.
"""

import math
from collections.abc import Iterator

import numpy as np

from pendula.fitting.stretches import Stretches, solution
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

PROBES = (10, 30, 100)  # deviations from the best value
EXCLUDED = 5.0  # deviations. Fitting noise gains less than that.
FAR = 3.0  # times a value's yardstick
HELD = 1e-12  # a scale on which a value cannot move
STEPS = 15


def valleys(problem: Stretches, deviations: Array) -> Iterator[Array]:
    """Errors in the values that their deviations leave out. The problem's scales are the values' yardsticks."""
    for index in np.flatnonzero(deviations < problem.terms.scales).tolist():
        profile = _Profile(problem, index, deviations[index])
        for side in (1, -1):
            if profile.is_parabola(side):
                break
            if (error := profile.valley(side)) is not None:
                yield error
                break


class _Profile:
    """One value is moved and held, and the others and the start make up for it."""

    def __init__(self, problem: Stretches, index: int, deviation: float) -> None:
        self._problem, self._index, self._deviation = problem, index, deviation
        slopes, misses = problem.system(np.zeros(problem.count))
        is_other = np.arange(problem.count) != problem.knot_count + index
        step = np.ones(problem.count)
        step[is_other] = -solution(slopes[:, is_other], slopes[:, problem.knot_count + index])
        self._step = (
            step * deviation / problem.terms.scales[index]
        )  # of every unknown, for one deviation
        self._least, self._rise = (
            misses @ misses,
            np.sum((slopes[: -problem.count] @ self._step) ** 2),
        )

    def _is_excluded(self, squares: float) -> bool:
        return not squares - self._least < min(EXCLUDED**2 * self._rise, self._least / 2)

    def _is_possible(self, distance: float) -> bool:
        problem, index = self._problem, self._index
        value = problem.path.values[index] + distance * self._deviation
        return bool(problem.model.lows[index] < value < problem.model.highs[index])

    def is_parabola(self, side: int) -> bool:
        """As the slopes foretell it, which takes no search."""
        if not self._is_possible(distance := side * PROBES[0]):
            return False
        misses = self._problem.system(distance * self._step)[1]
        return bool(0.7 < (misses @ misses - self._least) / (distance**2 * self._rise) < 1.5)

    def valley(self, side: int) -> Array | None:
        """One deviation along it, if the nearest probe is not excluded."""
        problem, index, yardsticks = self._problem, self._index, self._problem.terms.scales
        terms = problem.terms._replace(
            scales=np.where(np.arange(len(yardsticks)) == index, HELD, 1) * yardsticks
        )
        change, reached, error = PROBES[0] * side * self._step, 0, None
        for distance in PROBES:
            if not self._is_possible(side * distance):
                break
            try:
                begun = problem.moved(change * distance / (reached or distance))
                begun = begun._replace(
                    values=np.clip(begun.values, problem.lows, problem.model.highs)
                )
                held = Stretches(problem.model, problem.samples, begun, terms)
                path = held.solved(0.2 * self._rise / self._least, STEPS)
                squares = float(np.sum(held.system()[1] ** 2))
            except Diverged:
                squares = math.inf
            if self._is_excluded(squares):
                return None if error is None else error / EXCLUDED
            change, reached, error = (
                problem.change_to(path),
                distance,
                path.values - problem.path.values,
            )
            if distance * self._deviation > yardsticks[index]:
                break
        return None if error is None else error * FAR * yardsticks[index] / abs(error[index])
