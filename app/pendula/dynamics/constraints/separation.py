"""Which contacts a start must be moved onto, so that none of them overlaps.

A tilted box that is too low has both its lower corners in the floor, but only the deeper one should
end on it. The shortest move x that opens all the gaps, to first order, solves

    minimise |x|    such that    gaps + G x ≥ 0.

That is a least-distance problem. It is solved through its dual, a least-squares problem in unknowns
that cannot be negative, by an active-set method.

Deep inside another shape a gap's gradient may point anywhere. So a height that is `dependent` is
first raised by a search, until its body is nearly clear of those below it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import Node, stacked, variable
from pendula.dynamics.points import Array, Mask, Point, finite_or_zero, with_zero_defaults
from pendula.model.formulas import names_of
from pendula.model.system import System

_TOLERANCE = 1e-9  # of the deepest overlap
_SHALLOW = 1e-4  # of the deepest overlap. The search leaves a smaller one alone.
_RISES = np.geomspace(0.5, 1e4, 256)  # that the search tries, in deepest overlaps
_REFINEMENTS = np.linspace(0, 1, 64)


def touching_after_move(rows: Array, is_equality: Mask) -> Mask | None:
    """Find the formulas that are zero after the move that leaves no gap below zero.

    They all are, if one move can make them so. Otherwise the move is the shortest.

    Args:
        rows: Each formula's [residual | gradient].
        is_equality: For each, whether it is a constraint, and not a gap.

    Returns:
        Whether each is zero then, or None if there is no such move.
    """
    rows = finite_or_zero(rows)
    residuals = rows[:, 0] / (np.abs(rows[:, 0]).max() or 1)
    gradients = rows[:, 1:]
    move = np.linalg.lstsq(gradients, -residuals, rcond=_TOLERANCE)[0]
    if np.abs(residuals + gradients @ move).max() <= _TOLERANCE:
        return np.ones(len(rows), bool)

    bounds = np.column_stack([gradients, -residuals])
    dual = np.vstack([bounds, -bounds[is_equality]]).T
    target = np.eye(len(dual))[-1]
    *direction, shortfall = dual @ _non_negative_solution(dual, target) - target
    if shortfall > -_TOLERANCE:
        return None
    move = -np.array(direction) / shortfall
    return np.asarray(is_equality | (residuals + gradients @ move <= _TOLERANCE))


def _non_negative_solution(matrix: Array, target: Array) -> Array:
    """Minimise |`matrix` u - `target`| over u ≥ 0. SciPy would take longer to import."""
    count = matrix.shape[1]
    solution = np.zeros(count)
    for _ in range(10 * count):
        descent = np.where(solution > 0, 0, matrix.T @ (target - matrix @ solution))
        if descent.max() <= 1e-3 * _TOLERANCE:
            break
        is_free = solution > 0
        is_free[descent.argmax()] = True
        while True:
            trial = np.zeros(count)
            trial[is_free] = np.linalg.lstsq(matrix[:, is_free], target)[0]
            (blocked,) = np.nonzero(trial < 0)
            if len(blocked) == 0:
                break
            # Go as far towards it as the first unknown to reach zero allows, and hold that one.
            fractions = solution[blocked] / (solution[blocked] - trial[blocked])
            solution = np.maximum(solution + fractions.min() * (trial - solution), 0)
            is_free[blocked[fractions.argmin()]] = False
        solution = trial
    return solution


def upward_signs(system: System, names: Sequence[str], point: Point) -> dict[str, float]:
    """Find the coordinates that only raise or lower bodies, from the lowest body to the highest.

    Args:
        system: A system of bodies.
        names: The variables to choose from. Those of bodies at one height keep this order.
        point: Its state and parameters.

    Returns:
        By name, 1 if it raises its body, and -1 if it lowers it.
    """
    signs = {}
    heights = {}
    values = with_zero_defaults(point)
    coordinates = {coordinate.name for coordinate in system.coordinates}
    for name in coordinates.intersection(names).difference(system.unitless_coordinates):
        for body in system.bodies:
            height = body.position[2]
            rise, level = stacked([*gradient(height, [variable(name)]), height], values)
            if rise and name not in signs:
                signs[name] = float(np.sign(rise))
                heights[name] = level
    ordered = sorted(signs, key=lambda name: (heights[name], names.index(name)))
    return {name: signs[name] for name in ordered}


def nearly_clear(
    gaps: Sequence[Node], signs: Mapping[str, float], point: Point
) -> dict[str, float]:
    """Raise each body in turn, until it only just overlaps what does not come after it.

    Args:
        gaps: Those of the contacts between shapes, which are distances.
        signs: The heights that may change, as `upward_signs` gives them.
        point: The state and parameters.

    Returns:
        The point with those heights raised. One stays as it was if no height is clear.
    """
    raised = dict(point)
    names_by_gap = {gap: names_of([gap]) for gap in gaps}
    later = set(signs)
    for name, sign in signs.items():
        later.remove(name)
        own = [gap for gap, used in names_by_gap.items() if name in used and not used & later]
        raised[name] += sign * _last_overlapping_rise(own, raised, name, sign)
    return raised


def _last_overlapping_rise(gaps: Sequence[Node], point: Point, name: str, sign: float) -> float:
    """Find how far the height `name` can rise, with this `sign`, before all these `gaps` open."""
    depth = -float(stacked(gaps, with_zero_defaults(point)).min(initial=0))
    if not depth > 0:
        return 0.0
    rises = np.append(0, depth * _RISES)
    for _ in range(2):
        trials = with_zero_defaults({**point, name: point[name] + sign * rises})
        is_clear = (stacked(gaps, trials, rises.shape) > -_SHALLOW * depth).all(axis=1)
        if not is_clear.any():
            return 0.0
        first = int(is_clear.argmax())
        rises = rises[first - 1] + _REFINEMENTS * (rises[first] - rises[first - 1])
    return float(rises[0])
