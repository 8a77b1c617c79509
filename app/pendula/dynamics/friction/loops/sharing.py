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
from pendula.dynamics.friction.loops.matrices import (
    add_multiple,
    add_transposed_product,
    dot,
    eliminate,
    find_range,
    substitute,
    transpose,
)
from pendula.dynamics.friction.loops.memory import new_indices, new_matrix, new_vector
from pendula.dynamics.friction.records import HELD, ROWS, TILTED, TURNING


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
        basis: Z, in its first columns.
        lu: The LU factors of Zᵀ A Z.
        order: That of their rows.
        amounts: λ, so far.
    """

    equations: Equations
    basis: Any
    lu: Any
    order: Any
    amounts: Any


@driver_part
def factorise(island: Island, softness: float, pool: int) -> Factors:
    """Prepare an `island` in its modes, with `softness` on the diagonal of W, in a `pool`."""
    equations = _equations(island, pool)
    count = len(equations.owners)
    width = island.width
    picked = new_matrix(pool, count, len(island.coupling))  # S W
    _add_rows(equations, equations.rates, width, island.coupling, picked)
    for i, owner in enumerate(equations.owners):
        add_multiple(softness, equations.rates[i], picked[i, owner * width : (owner + 1) * width])
    by_row = new_matrix(pool, len(island.coupling), count)  # W Sᵀ
    transpose(picked, by_row)

    symmetric = new_matrix(pool, count, count)  # S W Sᵀ + C
    tilted = new_matrix(pool, count, count)  # Aᵀ
    _add_rows(equations, equations.rates, width, by_row, symmetric)
    _add_rows(equations, equations.forces, width, by_row, tilted)
    for i in range(count):
        symmetric[i, i] += equations.gives[i]
        tilted[i, i] += equations.gives[i]
    basis = new_matrix(pool, count, count)
    rank = find_range(symmetric, equations.weights, basis, pool)

    half_reduced = new_matrix(pool, rank, count)  # Zᵀ Aᵀ
    add_transposed_product(basis, tilted, half_reduced)
    by_equation = new_matrix(pool, count, rank)  # A Z
    transpose(half_reduced, by_equation)
    lu = new_matrix(pool, rank, rank)
    add_transposed_product(basis, by_equation, lu)
    order = new_indices(pool, rank)
    eliminate(lu, order)
    return Factors(equations, basis, lu, order, new_vector(pool, count))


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
    right = new_vector(pool, len(factors.lu))
    for i, owner in enumerate(equations.owners):
        residual = dot(equations.rates[i], island.points[owner].rate)
        residual += equations.gives[i] * factors.amounts[i]
        add_multiple(-residual, factors.basis[i], right)
    solution = new_vector(pool, len(right))
    substitute(factors.lu, factors.order, right, solution)

    changes[:] = 0.0
    for i, owner in enumerate(equations.owners):
        amount = dot(solution, factors.basis[i])
        factors.amounts[i] += amount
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
        if point.grip == TILTED or (point.grip == TURNING and island.width == 2):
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
def _add_rows(equations: Equations, picks: Any, width: int, matrix: Any, result: Any) -> None:
    """Add S or B times a matrix to a result.

    Args:
        equations: Say which point each row of S or B is within.
        picks: Their `rates` for S, or their `forces` for B.
        width: How many rows of the matrix each point has.
        matrix: It has a row for each of an island's.
        result: It has a row for each equation.
    """
    for i, owner in enumerate(equations.owners):
        for row in range(width):
            add_multiple(picks[i, row], matrix[owner * width + row], result[i])
