"""Solving A x = b on the graph, for any square A that is not singular.

Elimination would need pivots, which are not known until the entries have values: cos θ is a good
one only for some θ. So the unknowns are split into groups that must be found together, by the
pattern of zeros. A pair is solved by Cramer's rule, and a larger group by modified Gram-Schmidt,
which divides only by the squared lengths of independent columns.
"""

from collections.abc import Sequence

from pendula.algebra.calculus import Matrix, transposed
from pendula.algebra.graph import ZERO, Node, dot


def coupled_groups(matrix: Matrix) -> list[list[int]]:
    """Group the indices of the unknowns that need each other, each group after those that it needs.

    Args:
        matrix: A, with no zero on its diagonal.
    """
    indices = range(len(matrix))
    needs = [{j for j in indices if row[j] is not ZERO} for row in matrix]
    for k in indices:  # Warshall's transitive closure
        for needed in needs:
            if k in needed:
                needed |= needs[k]
    groups: dict[frozenset[int], list[int]] = {}
    for index, needed in enumerate(needs):
        groups.setdefault(frozenset(needed), []).append(index)
    return [groups[needed] for needed in sorted(groups, key=len)]


def solve_any(matrix: Matrix, right: Sequence[Node]) -> list[Node]:
    """Solve `matrix` · x = `right`, where the matrix has no ZERO on its diagonal."""
    x = [ZERO] * len(matrix)
    for group in coupled_groups(matrix):
        block = [[matrix[i][j] for j in group] for i in group]
        remainder = [right[i] - dot(matrix[i], x) for i in group]
        for index, value in zip(group, _solve_group(block, remainder), strict=True):
            x[index] = value
    return x


def _solve_group(matrix: Matrix, right: Sequence[Node]) -> list[Node]:
    if len(matrix) == 1:
        return [right[0] / matrix[0][0]]
    if len(matrix) > 2:
        return _solve_by_gram_schmidt(matrix, right)
    (a, b), (c, d) = matrix
    inverse_determinant = 1 / (a * d - b * c)
    return [
        (d * right[0] - b * right[1]) * inverse_determinant,
        (a * right[1] - c * right[0]) * inverse_determinant,
    ]


def _solve_by_gram_schmidt(matrix: Matrix, right: Sequence[Node]) -> list[Node]:
    """Factorise [A b] as Q [R c], with Q's columns orthogonal, and then solve R x = c."""
    # Each equation is scaled, since one in small units would be lost in the others' rounding.
    rows = []
    for row, entry in zip(matrix, right, strict=True):
        inverse_length = dot(row, row) ** -0.5
        rows.append([inverse_length * a for a in (*row, entry)])

    columns = transposed(rows)
    upper: Matrix = []  # each row of [R c], after its diagonal of ones
    for _ in matrix:
        first, *columns = columns
        inverse_square = 1 / dot(first, first)
        shares = [dot(first, column) * inverse_square for column in columns]
        upper.append(shares)
        columns = [
            [a - share * q for a, q in zip(column, first, strict=True)]
            for share, column in zip(shares, columns, strict=True)
        ]

    x: list[Node] = []
    for *row, entry in reversed(upper):
        x.insert(0, entry - dot(row, x))
    return x
