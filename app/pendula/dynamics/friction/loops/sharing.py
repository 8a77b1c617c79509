"""The forces of an island's contacts in given modes, which is a linear problem.

Each contact has an equation for every rate that it holds, and an unknown amount λ of some force to
hold it with. With S picking those rates, B giving those forces, and C their give:

    P = offset + Bᵀ λ,    S (W P + bias) + C λ = 0

Sliding tilts B away from S, so the matrix A = S W Bᵀ + C is not symmetric.

Contacts are often redundant, as the four corners of a box are. Then λ is sought in the range of
S W Sᵀ, as λ = Z y with Zᵀ A Z y = -Zᵀ (the rest). That is how equal stiff springs would share the
load, and while nothing slides it is the least norm.
"""

from typing import Any, NamedTuple

from pendula.codegen.jit import driver_part
from pendula.dynamics.friction.loops.islands import TINY, Island, tangential_size
from pendula.dynamics.friction.loops.memory import new_indices, new_matrix, new_vector
from pendula.dynamics.friction.records import HELD, ROWS, TILTED

# An equation depends on others if they leave less than this of its contact's weight.
DEPENDENT = 1e-11


class Equations(NamedTuple):
    """The rates that an island holds. Each array has an entry for each equation.

    Attributes:
        owners: The index of its point.
        rates: Its row of S, within that point.
        forces: Its row of B, within that point.
        gives: Its entry of C.
        weights: The size against which it is judged to depend on others.
    """

    owners: Any
    rates: Any
    forces: Any
    gives: Any
    weights: Any


class Factors(NamedTuple):
    """An island's equations, ready to be solved.

    Attributes:
        equations: S, B and C.
        basis: Z.
        lu: The LU factors of Zᵀ A Z.
        swaps: The row that each step of that elimination took as its pivot.
        amounts: λ, so far.
    """

    equations: Equations
    basis: Any
    lu: Any
    swaps: Any
    amounts: Any


@driver_part
def factorise(island: Island, softness: float, pool: int) -> Factors:
    """Prepare an `island` in its modes, with `softness` on the diagonal of W, in a `pool`."""
    equations = _equations(island, pool)
    count = len(equations.owners)
    matrix = new_matrix(pool, count, count)
    _fill_matrix(island, equations, equations.rates, softness, matrix, pool)
    made_of = new_matrix(pool, count, count)
    rank = _find_range(matrix, equations.weights, made_of, pool)
    basis = made_of[:, :rank]

    _fill_matrix(island, equations, equations.forces, softness, matrix, pool)
    half_reduced = new_matrix(pool, count, rank)
    _add_transposed_product(matrix, basis, half_reduced)
    lu = new_matrix(pool, rank, rank)
    _add_transposed_product(half_reduced, basis, lu)
    swaps = new_indices(pool, rank)
    _eliminate(lu, swaps)
    return Factors(equations, basis, lu, swaps, new_vector(pool, count))


@driver_part
def start_forces(island: Island) -> None:
    """Give an `island` the forces that it has while every λ is zero."""
    for i in range(len(island.points)):
        point = island.points[i]
        for row in range(ROWS):
            point.force[row] = point.offset[row] + point.tilt[row] * point.offset[0]


@driver_part
def correct_forces(island: Island, factors: Factors, changes: Any, pool: int) -> None:
    """Change the forces of an `island` so as to cancel the rates that it holds.

    Args:
        island: Its points have their present forces and rates. The rates are left as they are.
        factors: Those of its modes.
        changes: Is given a row for each point, with the change of its force.
        pool: For its arrays.
    """
    equations = factors.equations
    count, rank = factors.basis.shape
    right = new_vector(pool, rank)
    for i in range(count):
        rates = island.points[equations.owners[i]].rate
        residual = equations.gives[i] * factors.amounts[i]
        for row in range(ROWS):
            residual += equations.rates[i, row] * rates[row]
        for k in range(rank):
            right[k] -= factors.basis[i, k] * residual
    _substitute(factors.lu, factors.swaps, right)

    changes[:] = 0.0
    for i in range(count):
        amount = 0.0
        for k in range(rank):
            amount += factors.basis[i, k] * right[k]
        factors.amounts[i] += amount
        owner = equations.owners[i]
        for row in range(ROWS):
            changes[owner, row] += amount * equations.forces[i, row]
            island.points[owner].force[row] += amount * equations.forces[i, row]


@driver_part
def _equations(island: Island, pool: int) -> Equations:
    """List the equations of an island's points, in their modes."""
    most = len(island.points) * island.width
    owners = new_indices(pool, most)
    rates = new_matrix(pool, most, ROWS)
    forces = new_matrix(pool, most, ROWS)
    gives = new_vector(pool, most)
    weights = new_vector(pool, most)
    count = 0
    for i in range(len(island.points)):
        point = island.points[i]
        if point.presses:
            owners[count] = i
            rates[count, 0] = 1.0
            for row in range(1, ROWS):
                forces[count, row] = point.tilt[row]
            forces[count, 0] = 1.0
            weights[count] = point.weight
            count += 1
        if point.grip == TILTED:
            continue
        # While it turns, only the part of the slip that is across the tilt has equations.
        along = 0.0 if point.grip == HELD else 1 / (tangential_size(point.tilt) ** 2 + TINY)
        for axis in range(1, island.width):
            owners[count] = i
            for row in range(1, ROWS):
                rates[count, row] = (row == axis) - along * point.tilt[axis] * point.tilt[row]
                forces[count, row] = rates[count, row]
            gives[count] = 0.0 if point.grip == HELD else point.give
            weights[count] = point.slip_weight
            count += 1
    return Equations(owners[:count], rates, forces, gives, weights)


@driver_part
def _fill_matrix(
    island: Island, equations: Equations, forces: Any, softness: float, matrix: Any, pool: int
) -> None:
    """Make a `matrix` S (W + `softness`) Bᵀ + C, where `forces` has the rows of B."""
    count = len(equations.owners)
    width = island.width
    matrix[:] = 0.0
    rates = new_vector(pool, len(island.coupling))  # under one of the forces
    for j in range(count):
        rates[:] = 0.0
        for row in range(width):
            pushed = equations.owners[j] * width + row
            if forces[j, row] != 0:
                for k in range(len(rates)):
                    rates[k] += forces[j, row] * island.coupling[pushed, k]
                rates[pushed] += softness * forces[j, row]
        for i in range(count):
            for row in range(width):
                matrix[i, j] += equations.rates[i, row] * rates[equations.owners[i] * width + row]
        matrix[j, j] += equations.gives[j]


@driver_part
def _find_range(matrix: Any, weights: Any, made_of: Any, pool: int) -> int:
    """Find a basis Z of the range of a symmetric matrix by elimination, and give its rank.

    Args:
        matrix: It is used up.
        weights: For each row, the size against which it is judged.
        made_of: Zeros, whose first columns become Z. It has a column for each independent row, and
            its row i says how row i is made of those.
        pool: For its arrays.
    """
    count = len(matrix)
    is_chosen = new_indices(pool, count)
    rank = 0
    while True:
        pivot = _most_independent(matrix, weights, is_chosen)
        if pivot < 0:
            break
        is_chosen[pivot] = 1
        for i in range(count):
            if is_chosen[i] or matrix[i, pivot] == 0:
                continue
            share = matrix[i, pivot] / matrix[pivot, pivot]
            for k in range(count):
                matrix[i, k] -= share * matrix[pivot, k]
            for k in range(rank):
                made_of[i, k] -= share * made_of[pivot, k]
            made_of[i, rank] = share
        made_of[pivot, :rank] = 0.0
        made_of[pivot, rank] = 1.0
        rank += 1
    return rank


@driver_part
def _most_independent(matrix: Any, weights: Any, is_chosen: Any) -> int:
    """Give the row not yet chosen with most left of its weight, or -1 if all are dependent."""
    best = -1
    most = DEPENDENT
    for i in range(len(matrix)):
        if not is_chosen[i] and matrix[i, i] > most * weights[i]:
            best = i
            most = matrix[i, i] / weights[i]
    return best


@driver_part
def _add_transposed_product(matrix: Any, basis: Any, result: Any) -> None:
    """Add `matrix`ᵀ · `basis` to a `result`. Most of a basis is zeros."""
    for i in range(len(basis)):
        for k in range(basis.shape[1]):
            if basis[i, k] != 0:
                for j in range(matrix.shape[1]):
                    result[j, k] += basis[i, k] * matrix[i, j]


@driver_part
def _eliminate(matrix: Any, swaps: Any) -> None:
    """Turn a square `matrix` into its LU factors, and fill in the `swaps` of its rows."""
    size = len(matrix)
    for step in range(size):
        pivot = step
        for i in range(step + 1, size):
            if abs(matrix[i, step]) > abs(matrix[pivot, step]):
                pivot = i
        swaps[step] = pivot
        for k in range(step, size):
            entry = matrix[step, k]
            matrix[step, k] = matrix[pivot, k]
            matrix[pivot, k] = entry
        for i in range(step + 1, size):
            factor = matrix[i, step] / matrix[step, step]
            matrix[i, step] = factor
            if factor != 0:
                for k in range(step + 1, size):
                    matrix[i, k] -= factor * matrix[step, k]


@driver_part
def _substitute(lu: Any, swaps: Any, right: Any) -> None:
    """Turn a `right` side into the solution, by the `lu` and `swaps` of `_eliminate`."""
    size = len(lu)
    for step in range(size):
        entry = right[swaps[step]]
        right[swaps[step]] = right[step]
        right[step] = entry
        for i in range(step + 1, size):
            right[i] -= lu[i, step] * entry
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            right[i] -= lu[i, k] * right[k]
        right[i] /= lu[i, i]
