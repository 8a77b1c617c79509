"""Whether an uncertainty holds far from the best values, by the profile likelihood.

The profile of a value v is the least sum of squares S with v held and everything else fitted. The
covariance assumes a parabola, in which S - S_min grows as ((v - v_best) / deviation)².

That can fail badly. A free start can fit a transient to the noise. The derivatives along that
transient then seem to determine values, such as a damping, of which the recording knows nothing.
Far away, other values fit almost as well.
"""

from collections.abc import Iterator

import numpy as np

from pendula.fitting.optimisation.least_squares import ShootingLeastSquares, solve_by_qr
from pendula.fitting.optimisation.model import Estimate
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

# These are in standard deviations.
PROBE_DISTANCES = (10, 30, 100)
EXCLUDED = 5.0  # a value that fits this much worse is ruled out; fitting noise gains less

UNBOUNDED = 3.0  # times its reference size: the error of a value that no probe rules out
HELD = 1e-12  # a factor on a value's size, with which it cannot move
MAX_EVALUATIONS = 15


def flat_directions(problem: ShootingLeastSquares, deviations: Array) -> Iterator[Array]:
    """Yield errors in the values that the covariance leaves out, as further columns of its root.

    Each value that seems determined is held many deviations away, while the rest are fitted again.
    If that fits almost as well, the covariance was too hopeful in that direction.

    Args:
        problem: At the minimum. Its value sizes are the values' reference sizes.
        deviations: Each value's standard deviation, from the covariance.
    """
    seems_determined = deviations < problem.weighting.value_sizes
    for index in np.flatnonzero(seems_determined).tolist():
        profile = _Profile(problem, index, deviations[index])
        for side in (1, -1):
            if profile.is_parabolic(side):
                break
            error = profile.error_towards(side)
            if error is not None:
                yield error
                break


class _Profile:
    """The profile of the free value with this `index`. Distances count its `deviation`.

    The profile is the least sum of squares with that value held, and everything else fitted. A
    probe is one point of it. The `problem` is at its minimum.
    """

    def __init__(self, problem: ShootingLeastSquares, index: int, deviation: float) -> None:
        self._problem = problem
        self._index = index
        self._deviation = deviation
        self._reference_size = problem.weighting.value_sizes[index]

        jacobian, residuals = problem.linearise(np.zeros(problem.count))
        column = problem.first_value + index
        is_other = np.arange(problem.count) != column
        # As this value moves, the other unknowns make up for it as well as they can.
        direction = np.ones(problem.count)
        direction[is_other] = -solve_by_qr(jacobian[:, is_other], jacobian[:, column])
        # The change of every unknown that goes with one deviation, and what it adds to the sum.
        self._unit_change = direction * deviation / self._reference_size
        # The last rows are only the solver's damping.
        undamped = jacobian[: -problem.count]
        self._unit_rise = np.sum((undamped @ self._unit_change) ** 2)
        self._least_sum = residuals @ residuals

    def _is_within_limits(self, distance: float) -> bool:
        model = self._problem.model
        value = self._problem.estimate.values[self._index] + distance * self._deviation
        return bool(model.lows[self._index] < value < model.highs[self._index])

    def is_parabolic(self, side: int) -> bool:
        """Say whether the nearest probe on this `side` is as the derivatives foretell.

        That takes one evaluation, and no search.
        """
        distance = side * PROBE_DISTANCES[0]
        if not self._is_within_limits(distance):
            return False
        _, residuals = self._problem.linearise(distance * self._unit_change)
        rise = residuals @ residuals - self._least_sum
        return bool(0.7 < rise / (distance**2 * self._unit_rise) < 1.5)

    def error_towards(self, side: int) -> Array | None:
        """Probe ever further on one `side`, 1 or -1, until a probe is ruled out.

        A probe holds the value some deviations away, and fits the rest. It is ruled out if that
        fits much worse. If none is, the error is made so large that the value counts as
        undetermined.

        Returns:
            One standard deviation of all the values along the profile, or None if even the nearest
            probe is ruled out.
        """
        problem = self._problem
        last_distance = PROBE_DISTANCES[0]
        last_change = last_distance * side * self._unit_change
        offset = None  # of the values, at the furthest probe that still fits
        for distance in PROBE_DISTANCES:
            if not self._is_within_limits(side * distance):
                break
            estimate = self._fit_with_value_held(last_change * distance / last_distance)
            if estimate is None:
                # The last probe that fitted is taken to lie `EXCLUDED` true deviations away.
                return None if offset is None else offset / EXCLUDED
            last_distance = distance
            last_change = problem.change_to(estimate)
            offset = estimate.values - problem.estimate.values
            if distance * self._deviation > self._reference_size:
                break
        if offset is None:
            return None
        return np.asarray(offset * UNBOUNDED * self._reference_size / abs(offset[self._index]))

    def _fit_with_value_held(self, change: Array) -> Estimate | None:
        """Fit everything else from this change. Give None if the result is ruled out.

        `change` moves every unknown from the minimum, in fractions of its size. A result is ruled
        out if its sum of squares has risen too far.
        """
        problem = self._problem
        sizes = problem.weighting.value_sizes.copy()
        # The solver steps in fractions of the sizes, so a tiny size holds the value still.
        sizes[self._index] *= HELD
        weighting = problem.weighting._replace(value_sizes=sizes)
        start = problem.changed_estimate(change)
        start = start._replace(values=np.clip(start.values, problem.lows, problem.model.highs))
        try:
            held = ShootingLeastSquares(problem.model, problem.samples, start, weighting)
            estimate = held.solve(0.2 * self._unit_rise / self._least_sum, MAX_EVALUATIONS)
        except Diverged:
            return None
        _, residuals = held.linearise()
        rise = np.sum(residuals**2) - self._least_sum
        # `_unit_rise` is what a move of one deviation adds to the sum.
        allowed = min(EXCLUDED**2 * self._unit_rise, self._least_sum / 2)
        return estimate if rise < allowed else None
