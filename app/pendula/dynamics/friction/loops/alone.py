"""A shortcut for the commonest island: one contact, whose rows are not redundant.

Its equations are at most four, and are solved in order, with no pivots and no basis. That takes
half the time of sharing.py, whose docstring has them.
"""

from typing import Any

from pendula.codegen.jit import inlined_part
from pendula.dynamics.friction.loops.islands import Geometry, Island, add_motion, add_rates
from pendula.dynamics.friction.loops.memory import new_matrix, new_vector
from pendula.dynamics.friction.records import HELD, ROWS, TURNING

LEAST_PIVOT = 1e-3  # of its row's weight


@inlined_part
def solve_alone(geometry: Geometry, island: Island, motion: Any, pool: int) -> bool:
    """Find the force of an island if it is such a contact, and say whether it is.

    Args:
        geometry: That of all the contacts.
        island: It has its starting forces, and is given the solution.
        motion: That of the speeds under the starting forces. It is given the solution too.
        pool: For its arrays.
    """
    point = island.points[0]
    if len(island.points) > 1 or point.grip == TURNING:
        return False
    first = 0 if point.presses else 1
    end = island.width if point.grip == HELD else 1
    lu = new_matrix(pool, ROWS, ROWS)
    if not _factorise(island, first, end, lu):
        return False

    change = new_vector(pool, ROWS)
    for _ in range(2):  # as for any island
        for row in range(ROWS):
            point.rate[row] = point.bias[row]
        add_rates(geometry, island.members[0], motion, point.rate)
        _substitute(lu, first, end, point.rate, change)
        for row in range(ROWS):
            change[row] += point.tilt[row] * change[0]
            point.force[row] += change[row]
        add_motion(island, 0, change, motion)
    return True


@inlined_part
def _factorise(island: Island, first: int, end: int, lu: Any) -> bool:
    """Put in `lu` the factors of an `island`'s rows from `first` to `end`, if they are sound."""
    point = island.points[0]
    for i in range(first, end):
        for k in range(island.width):
            lu[i, k] += island.coupling[i, k]
            lu[i, 0] += island.coupling[i, k] * point.tilt[k]
        for step in range(first, i):
            lu[i, step] /= lu[step, step]
            for k in range(step + 1, end):
                lu[i, k] -= lu[i, step] * lu[step, k]
        if not lu[i, i] > LEAST_PIVOT * (point.slip_weight if i else point.weight):
            return False
    return True


@inlined_part
def _substitute(lu: Any, first: int, end: int, rates: Any, amounts: Any) -> None:
    """Find the `amounts` that cancel some `rates`, by the `lu` of the rows `first` to `end`."""
    for i in range(ROWS):
        amounts[i] = 0.0
    for i in range(first, end):
        amounts[i] = -rates[i]
        for k in range(first, i):
            amounts[i] -= lu[i, k] * amounts[k]
    for i in range(end - 1, first - 1, -1):
        for k in range(i + 1, end):
            amounts[i] -= lu[i, k] * amounts[k]
        amounts[i] /= lu[i, i]
