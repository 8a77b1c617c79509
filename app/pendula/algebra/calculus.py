"""Exact derivatives and linear solves, done on the graph: formulas go in and formulas come out.

Derivatives are by forward-mode automatic differentiation, dy = Σ ∂f/∂xᵢ dxᵢ at each node
y = f(x). One gradient is also offered in reverse mode. A x = b is solved by the LDLᵀ factorisation
if A is symmetric, and otherwise by Gaussian elimination. Neither pivots, since the entries' values
are not known yet.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from pendula.algebra.arrays import array_differential
from pendula.algebra.graph import (
    ARRAY_OPERATIONS,
    CONDITIONS,
    ONE,
    ZERO,
    Node,
    apply,
    dependents,
    dot,
    is_sum_of_squares,
    walk,
    where,
)

Matrix = list[list[Node]]  # a list of rows
Solver = Callable[[Sequence[Node]], list[Node]]  # gives x for the b in A x = b

# dy/dx for y = f(x), given x and y.
_DERIVATIVES: dict[str, Callable[[Node, Node], Node]] = {
    "sin": lambda x, y: apply("cos", x),
    "cos": lambda x, y: -apply("sin", x),
    "asin": lambda x, y: (1 - x * x) ** -0.5,
    "acos": lambda x, y: -((1 - x * x) ** -0.5),
    "atan": lambda x, y: 1 / (1 + x * x),
    "sinh": lambda x, y: apply("cosh", x),
    "cosh": lambda x, y: apply("sinh", x),
    "tanh": lambda x, y: 1 - y * y,
    "asinh": lambda x, y: (x * x + 1) ** -0.5,
    "acosh": lambda x, y: (x * x - 1) ** -0.5,
    "atanh": lambda x, y: 1 / (1 - x * x),
    "erf": lambda x, y: 2 / math.sqrt(math.pi) * apply("exp", -(x * x)),
    "exp": lambda x, y: y,
    "log": lambda x, y: 1 / x,
    "sqrt": lambda x, y: where(_is_flat_zero(x), 0, 0.5 * (1 / y)),
    "abs": lambda x, y: apply("sign", x),
}
_PIECEWISE_CONSTANT = CONDITIONS | {"floor", "round", "frozen", "sign", "uniform"}


def _is_flat_zero(x: Node) -> Node:
    """Make the condition that x is zero, if its form lets its derivative be zero there too.

    A squared speed at rest and max(u, 0) are such. Their root's derivative would be 0 · ∞, and
    callers use 0 in its place. For any other x the condition is never true.
    """
    if is_sum_of_squares(x) or any(part.op in ("where", "abs") for part in walk([x])):
        return apply("equal", x, 0)
    return ZERO


def _chain_rule(y: Node, changes: list[Node]) -> Node:
    """Return the differential of the operation y, given the differentials of its operands.

    `changes` has those differentials, in the order of `y.args`.
    """
    if y.op in ARRAY_OPERATIONS:
        return array_differential(y, changes)
    match y.op, y.args, changes:
        case "add" | "neg", _, _:
            return apply(y.op, *changes)
        case "mul", (a, b), (da, db):
            if a is b:
                return 2 * (a * da)
            return da * b + a * db
        case "div", (_, b), (da, db):
            return (da - y * db) * (1 / b)
        case "pow", (a, b), (da, db):
            # In these cases b·a^(b - 1) would give 0 · ∞, so 0 is used in its place.
            is_flat = apply("equal", b, 0) | (_is_flat_zero(a) & (b < 1))
            dy_da = where(is_flat, 0, b * a ** (b - 1))
            return dy_da * da + y * apply("log", a) * db
        case "atan2", (a, b), (da, db):
            return (b * da - a * db) / (a * a + b * b)
        case "where", (condition, _, _), (_, yes, no):
            return where(condition, yes, no)
    return _DERIVATIVES[y.op](y.args[0], y) * changes[0]


def differential(outputs: Iterable[Node], direction: Mapping[Node, Node]) -> list[Node]:
    """Return the directional derivative of each output.

    Args:
        outputs: The formulas to differentiate.
        direction: The rate at which each input changes. Those that are left out are constant. With
            {q: q_dot, t: ONE}, the result is the time derivative.
    """
    outputs = list(outputs)
    change = dict(direction)
    changing = change.keys()
    for part in walk(outputs):
        if part.op not in _PIECEWISE_CONSTANT and not changing.isdisjoint(part.args):
            change[part] = _chain_rule(part, [change.get(arg, ZERO) for arg in part.args])
    return [change.get(output, ZERO) for output in outputs]


def jacobian(outputs: Sequence[Node], inputs: Sequence[Node]) -> Matrix:
    """Return derivatives, with a row for each of `outputs` and a column for each of `inputs`."""
    if not inputs:
        return [[] for _ in outputs]
    return transposed([differential(outputs, {x: ONE}) for x in inputs])


def gradient(output: Node, inputs: Sequence[Node]) -> list[Node]:
    """Return the derivative of `output` by each of `inputs`."""
    return jacobian([output], inputs)[0]


def reverse_mode_gradient(output: Node, inputs: Sequence[Node]) -> list[Node]:
    """Differentiate `output` by `inputs`, in a form whose size does not grow with their number.

    Only sums and products are passed through in reverse. Every other operation is a leaf, and is
    differentiated forwards, since in a choice the side that is not taken might give 0 · ∞.
    """
    varying = dependents([output], inputs)
    leaves = {part for part in varying if part.op not in ("add", "mul", "neg")}
    adjoints = {output: ONE}  # the derivative of the output by each node
    for part in reversed(walk([output], stop=leaves)):
        if part in varying and part not in leaves:
            for arg, contribution in _operand_adjoints(part, adjoints.pop(part)).items():
                adjoints[arg] = adjoints.get(arg, ZERO) + contribution
    reached = [part for part in adjoints if part in leaves]
    weights = [adjoints[leaf] for leaf in reached]
    return [dot(weights, differential(reached, {x: ONE})) for x in inputs]


def _operand_adjoints(part: Node, adjoint: Node) -> dict[Node, Node]:
    """Pass the adjoint of a negation, a sum or a product back to its operands.

    An adjoint is the derivative of the final output by a node, and `adjoint` is that of `part`. The
    result has what `part` adds to the adjoint of each operand.
    """
    if part.op == "neg":
        return {part.args[0]: -adjoint}
    a, b = part.args
    if part.op == "add":
        to_a = to_b = adjoint
    else:
        to_a = adjoint * b
        to_b = adjoint * a
    if a is b:
        return {a: 2 * to_a}
    return {a: to_a, b: to_b}


def transposed(matrix: Sequence[Sequence[Node]]) -> Matrix:
    """Return the transpose of `matrix`."""
    return [list(column) for column in zip(*matrix, strict=True)]


def matrix_times_vector(matrix: Sequence[Sequence[Node]], vector: Sequence[Node]) -> list[Node]:
    """Return `matrix` · `vector`."""
    return [dot(row, vector) for row in matrix]


def cross(a: Sequence[Node], b: Sequence[Node]) -> list[Node]:
    """Return the cross product of the 3-vectors `a` and `b`."""
    return [
        a[1] * b[2] - a[2] * b[1],
        a[2] * b[0] - a[0] * b[2],
        a[0] * b[1] - a[1] * b[0],
    ]


def solve(matrix: Matrix, right: Sequence[Node]) -> list[Node]:
    """Solve `matrix` · x = `right`, reading only the lower half of a positive definite matrix."""
    return symmetric_solver(matrix)(right)


def ldl_factors(matrix: Matrix, acting: Sequence[Node] | None = None) -> tuple[Matrix, list[Node]]:
    """Factorise a symmetric matrix as L D Lᵀ.

    Args:
        matrix: Only its lower half is read.
        acting: A condition for each row. Where one is false, that row and column are left out.

    Returns:
        The rows of L, up to but without its diagonal of ones, and 1/D for each row. That is 0 for a
        row that is left out.
    """
    lower: Matrix = []
    inverse_pivots: list[Node] = []
    for i, row in enumerate(matrix):
        scaled_row: list[Node] = []  # row i of L D
        for j in range(i):
            scaled_row.append(row[j] - dot(scaled_row, lower[j]))
        pairs = zip(scaled_row, inverse_pivots, strict=True)
        lower.append([entry * inverse_pivot for entry, inverse_pivot in pairs])
        inverse_pivot = 1 / (row[i] - dot(scaled_row, lower[i]))
        if acting:
            inverse_pivot = where(acting[i], inverse_pivot, 0)
        inverse_pivots.append(inverse_pivot)
    return lower, inverse_pivots


def symmetric_solver(matrix: Matrix, acting: Sequence[Node] | None = None) -> Solver:
    """Factorise a matrix once, and return a function that solves matrix · x = b for any b.

    Args:
        matrix: Symmetric and positive definite. Only its lower half is read.
        acting: A condition for each row. Where one is false, that row and column are left out, and
            its x is 0.
    """
    # These are not closures, since the cache must be able to pickle equations that hold one.
    if len(matrix) == 2 and matrix[1][0] is not ZERO and acting is None:
        return partial(_solve_by_cramer, matrix)
    return partial(_solve_by_factors, *ldl_factors(matrix, acting))


def _solve_by_factors(
    lower: Matrix, inverse_pivots: Sequence[Node], right: Sequence[Node]
) -> list[Node]:
    """Solve L D Lᵀ x = `right`, where `lower` and `inverse_pivots` are from `ldl_factors`."""
    x: list[Node] = []
    for row, entry in zip(lower, right, strict=True):  # forward substitution
        x.append(entry - dot(row, x))
    for i in reversed(range(len(x))):  # back substitution
        column = [row[i] for row in lower[i + 1 :]]
        x[i] = x[i] * inverse_pivots[i] - dot(column, x[i + 1 :])
    return x


def _solve_by_cramer(matrix: Matrix, right: Sequence[Node]) -> list[Node]:
    """Solve a symmetric 2 by 2 system by Cramer's rule, which needs only one division."""
    a = matrix[0][0]
    b, d = matrix[1]
    inverse_determinant = 1 / (a * d - b * b)
    return [
        (d * right[0] - b * right[1]) * inverse_determinant,
        (a * right[1] - b * right[0]) * inverse_determinant,
    ]


def solve_unsymmetric(matrix: Matrix, right: Sequence[Node]) -> list[Node]:
    """Solve any square `matrix` · x = `right`, by Gaussian elimination without pivoting."""
    if not matrix:
        return []
    pivot, *pivot_row = matrix[0]
    smaller_matrix = []
    smaller_right = []
    for row, entry in zip(matrix[1:], right[1:], strict=True):
        factor = row[0] / pivot
        smaller_matrix.append([a - factor * b for a, b in zip(row[1:], pivot_row, strict=True)])
        smaller_right.append(entry - factor * right[0])
    rest = solve_unsymmetric(smaller_matrix, smaller_right)
    first = (right[0] - dot(pivot_row, rest)) / pivot
    return [first, *rest]
