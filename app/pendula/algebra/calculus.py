"""Exact derivatives and linear solves on the graph."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from pendula.algebra.graph import (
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

Matrix = list[list[Node]]

# The slope of y = f(x), given x and y.
_SLOPES: dict[str, Callable[[Node, Node], Node]] = {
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
    "sqrt": lambda x, y: where(_rests_at_zero(x), 0, 0.5 * (1 / y)),
    "abs": lambda x, y: apply("sign", x),
}
_FLAT = CONDITIONS | {"floor", "round", "sign", "uniform"}


def _rests_at_zero(x: Node) -> Node:
    """For a speed at rest, or max(x, 0): where x is zero and so is its slope, which a root would make 0 · ∞."""
    can_rest = is_sum_of_squares(x) or any(each.op in ("where", "abs") for each in walk([x]))
    return apply("equal", x, 0) if can_rest else ZERO


def _chain_rule(y: Node, changes: list[Node]) -> Node:
    match y.op, y.args, changes:
        case "add" | "neg", _, _:
            return apply(y.op, *changes)
        case "mul", (a, b), (da, db):
            return 2 * (a * da) if a is b else da * b + a * db
        case "div", (_, b), (da, db):
            return (da - y * db) * (1 / b)
        case "pow", (a, b), (da, db):
            slope = where(apply("equal", b, 0) | (_rests_at_zero(a) & (b < 1)), 0, b * a ** (b - 1))
            return slope * da + y * apply("log", a) * db
        case "atan2", (a, b), (da, db):
            return (b * da - a * db) / (a * a + b * b)
        case "where", (condition, _, _), (_, yes, no):
            return where(condition, yes, no)
    return _SLOPES[y.op](y.args[0], y) * changes[0]


def differential(outputs: Iterable[Node], direction: Mapping[Node, Node]) -> list[Node]:
    """How the outputs change when each input in `direction` changes at the rate given."""
    outputs = list(outputs)
    change = dict(direction)
    for each in walk(outputs):
        if each.op not in _FLAT and any(arg in change for arg in each.args):
            change[each] = _chain_rule(each, [change.get(arg, ZERO) for arg in each.args])
    return [change.get(output, ZERO) for output in outputs]


def jacobian(outputs: Sequence[Node], inputs: Sequence[Node]) -> Matrix:
    return transposed([differential(outputs, {each: ONE}) for each in inputs]) or [
        [] for _ in outputs
    ]


def gradient(output: Node, inputs: Sequence[Node]) -> list[Node]:
    return jacobian([output], inputs)[0]


def gradient_backwards(output: Node, inputs: Sequence[Node]) -> list[Node]:
    """The same in reverse mode, whose size does not grow with the number of inputs.

    Only sums and products are gone through backwards. In a choice, the side not taken might give 0 · ∞.
    """
    varying, weights = dependents([output], inputs), {output: ONE}
    leaves = {each for each in varying if each.op not in ("add", "mul", "neg")}
    for each in reversed(walk([output], stop=leaves)):
        if each in varying and each not in leaves:
            weight, first, last = weights.pop(each), each.args[0], each.args[-1]
            shares = {first: -weight} if each.op == "neg" else {first: weight, last: weight}
            if each.op == "mul":
                shares = {first: weight * last, last: weight * first}
            for arg, share in shares.items():
                weights[arg] = weights.get(arg, ZERO) + (
                    2 * share if each.args == (arg, arg) else share
                )
    met = [each for each in weights if each in leaves]
    return [dot(map(weights.__getitem__, met), differential(met, {each: ONE})) for each in inputs]


def transposed(matrix: Sequence[Sequence[Node]]) -> Matrix:
    return [list(column) for column in zip(*matrix, strict=True)]


def times(matrix: Sequence[Sequence[Node]], vector: Sequence[Node]) -> list[Node]:
    return [dot(row, vector) for row in matrix]


def cross(a: Sequence[Node], b: Sequence[Node]) -> list[Node]:
    return [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]


def solve(matrix: Matrix, right: Sequence[Node]) -> list[Node]:
    """x in matrix · x = right, for a positive definite matrix of which only the lower half is read."""
    return factored(matrix)(right)


def decomposed(matrix: Matrix, acting: Sequence[Node] | None = None) -> tuple[Matrix, list[Node]]:
    """L below its diagonal, and one over each of D, in matrix = L D Lᵀ."""
    lower: Matrix = []
    inverse_pivots: list[Node] = []
    for i, row in enumerate(matrix):
        scaled: list[Node] = []
        for j in range(i):
            scaled.append(row[j] - dot(scaled, lower[j]))
        lower.append(
            [entry * inverse for entry, inverse in zip(scaled, inverse_pivots, strict=True)]
        )
        inverse_pivots.append(
            where(acting[i] if acting else ONE, 1 / (row[i] - dot(scaled, lower[i])), 0)
        )
    return lower, inverse_pivots


def factored(
    matrix: Matrix, acting: Sequence[Node] | None = None
) -> Callable[[Sequence[Node]], list[Node]]:
    """`solve` for any right side. Rows and columns for which `acting` is false are left out, and their x is 0."""
    if (
        len(matrix) == 2 and matrix[1][0] is not ZERO and acting is None
    ):  # Cramer's rule needs a single division
        a, b, d = matrix[0][0], *matrix[1]
        scale = 1 / (a * d - b * b)
        return lambda right: [
            (d * right[0] - b * right[1]) * scale,
            (a * right[1] - b * right[0]) * scale,
        ]
    lower, inverse_pivots = decomposed(matrix, acting)

    def solver(right: Sequence[Node]) -> list[Node]:
        x: list[Node] = []
        for row, wanted in zip(lower, right, strict=True):
            x.append(wanted - dot(row, x))
        for i in reversed(range(len(x))):
            x[i] = x[i] * inverse_pivots[i] - dot((row[i] for row in lower[i + 1 :]), x[i + 1 :])
        return x

    return solver


def eliminate(matrix: Matrix, right: Sequence[Node]) -> list[Node]:
    """x in matrix · x = right, by Gauss's elimination without pivoting. The matrix need not be symmetric."""
    if not matrix:
        return []
    (pivot, *first), *others = matrix
    shares = [row[0] / pivot for row in others]
    rest = eliminate(
        [
            [a - share * b for a, b in zip(row[1:], first, strict=True)]
            for row, share in zip(others, shares, strict=True)
        ],
        [each - share * right[0] for each, share in zip(right[1:], shares, strict=True)],
    )
    return [(right[0] - dot(first, rest)) / pivot, *rest]
