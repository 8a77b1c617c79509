"""Small dense matrices. Every inner loop runs along a row, so that it is done in vectors."""

import math
from typing import Any

from pendula.codegen.jit import driver_part, inlined_part
from pendula.dynamics.friction.loops.memory import new_indices

# A row depends on others if they leave less than this of its weight.
DEPENDENT = 1e-11


@inlined_part
def add_multiple(factor: float, source: Any, destination: Any) -> None:
    """Add `factor` times the row `source` to the row `destination`."""
    if factor != 0:
        for k in range(len(destination)):
            destination[k] += factor * source[k]


@driver_part
def transpose(matrix: Any, result: Any) -> None:
    """Put the transpose of a `matrix` in `result`."""
    for i in range(result.shape[0]):
        for j in range(result.shape[1]):
            result[i, j] = matrix[j, i]


@driver_part
def add_transposed_product(left: Any, right: Any, result: Any) -> None:
    """Add `left`ᵀ · `right` to a `result`, for as many columns of `left` as that has rows."""
    for i in range(len(right)):
        for k in range(len(result)):
            add_multiple(left[i, k], right[i], result[k])


@driver_part
def find_range(matrix: Any, weights: Any, basis: Any, pool: int) -> int:
    """Find a basis of the range of a symmetric matrix by elimination, and give its rank.

    Args:
        matrix: It is used up.
        weights: For each row, the size against which it is judged.
        basis: Zeros, whose first columns are filled: one for each independent row. Its row i then
            says how row i is made of those.
        pool: For its arrays.
    """
    is_chosen = new_indices(pool, len(matrix))
    for rank in range(len(matrix)):
        pivot = _most_independent(matrix, weights, is_chosen)
        if pivot < 0:
            return rank
        is_chosen[pivot] = 1
        inverse = 1 / matrix[pivot, pivot]
        for i in range(len(matrix)):
            share = matrix[pivot, i] * inverse
            if share != 0 and not is_chosen[i]:
                add_multiple(-share, matrix[pivot], matrix[i])
                add_multiple(-share, basis[pivot], basis[i, :rank])
                basis[i, rank] = share
        basis[pivot, :rank] = 0.0
        basis[pivot, rank] = 1.0
    return len(matrix)


@inlined_part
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
def eliminate(matrix: Any, order: Any) -> None:
    """Turn a square `matrix` into its LU factors, and put in `order` where each row came from."""
    size = len(matrix)
    for i in range(size):
        order[i] = i
    for step in range(size):
        pivot = step
        for i in range(step + 1, size):
            if abs(matrix[i, step]) > abs(matrix[pivot, step]):
                pivot = i
        if pivot != step:
            _swap(order, step, pivot)
            for k in range(size):
                _swap(matrix[:, k], step, pivot)
        if matrix[step, step] == 0:  # it is singular, and this unknown is left at zero
            matrix[step, step] = math.inf
        for i in range(step + 1, size):
            if matrix[i, step] != 0:
                matrix[i, step] /= matrix[step, step]
                add_multiple(-matrix[i, step], matrix[step, step + 1 :], matrix[i, step + 1 :])


@inlined_part
def _swap(values: Any, i: int, j: int) -> None:
    spare = values[i]
    values[i] = values[j]
    values[j] = spare


@driver_part
def substitute(lu: Any, order: Any, right: Any, solution: Any) -> None:
    """Put in `solution` that for a `right` side, by the `lu` and the `order` of `eliminate`."""
    size = len(lu)
    for i in range(size):
        solution[i] = right[order[i]] - dot(lu[i, :i], solution)
    for i in range(size - 1, -1, -1):
        solution[i] = (solution[i] - dot(lu[i, i + 1 :], solution[i + 1 :])) / lu[i, i]


@inlined_part
def dot(left: Any, right: Any) -> float:
    """Give the dot product of the row `left` with as much of the row `right`."""
    result = 0.0
    for k in range(len(left)):
        result += left[k] * right[k]
    return result
