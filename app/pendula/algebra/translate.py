"""From SymPy expressions to the graph."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy as sp

from pendula.algebra.calculus import gradient
from pendula.algebra.creases import ROUNDED
from pendula.algebra.domains import strict, undecided, witness_of
from pendula.algebra.graph import (
    ONE,
    OPERATIONS,
    Node,
    apply,
    dot,
    largest,
    node,
    product,
    total,
    unsigned,
    variable,
    where,
)
from pendula.errors import InputError

Expression = Any  # a SymPy expression, a number, or a node already

MOST_FACTORS = 40  # of a product that is searched for x / |x|


def _choice(condition: Node, yes: Node, no: Node) -> Node:
    return strict(where(condition, yes, no), undecided(condition))


def _of_operands(function: Callable[..., Node]) -> Callable[..., Node]:
    """For a function that only compares its operands, and so would hide a NaN among them."""
    return lambda *operands: strict(function(*operands), witness_of(operands))


def _piecewise(*parts: Node) -> Node:
    result = node(math.nan)
    for value, condition in reversed(list(zip(parts[::2], parts[1::2], strict=True))):
        result = _choice(condition, value, result)
    return result


def _gaussian(seed: Node, tick: Node) -> Node:
    """Box and Muller's transform. The seed goes in two halves, which f32 holds exactly."""
    high = apply("floor", seed / 65536)
    radius, turn = (apply("uniform", high, seed - 65536 * high, tick, stream) for stream in (0, 1))
    return (-2 * apply("log", radius)) ** 0.5 * apply("cos", math.tau * turn)


def _product(*factors: Node) -> Node:
    """x / |x| and |x| / x become sign(x), which has a value at zero too."""
    above: list[Node] = []
    below: list[Node] = []
    pending = [(each, above, below) for each in factors]
    while pending and len(pending) + len(above) + len(below) < MOST_FACTORS:
        each, same, other = pending.pop()
        is_negative, each = unsigned(each)
        above += [-ONE] * is_negative
        if each.op in ("mul", "div"):
            left, right = each.args
            pending += [
                (left, same, other),
                (right, same, other) if each.op == "mul" else (right, other, same),
            ]
        else:
            same.append(each)
    for sizes, values in ((below, above), (above, below)):
        for size in sizes if not pending else ():
            if size.op == "abs" and (value := unsigned(size.args[0])[1]) in values:
                sizes.remove(size)
                values.remove(value)
                return apply("sign", value) * product(above) / product(below)
    return product(factors)


_SPELLED_OUT: dict[str, Callable[..., Node]] = {
    "Add": lambda *terms: total(terms),
    "Mul": _product,
    "Pow": lambda base, exponent: base**exponent,
    "Abs": Node.__abs__,
    "hypot": lambda *sides: dot(sides, sides) ** 0.5,
    "Max": _of_operands(lambda *values: largest(values)),
    "Min": _of_operands(lambda *values: -largest(-value for value in values)),
    "sign": _of_operands(lambda x: apply("sign", x)),
    "tan": lambda x: apply("sin", x) / apply("cos", x),
    "sec": lambda x: 1 / apply("cos", x),
    "csc": lambda x: 1 / apply("sin", x),
    "cot": lambda x: apply("cos", x) / apply("sin", x),
    "sech": lambda x: 1 / apply("cosh", x),
    "csch": lambda x: 1 / apply("sinh", x),
    "coth": lambda x: 1 / apply("tanh", x),
    "StrictLessThan": lambda a, b: a < b,
    "StrictGreaterThan": lambda a, b: a > b,
    "LessThan": lambda a, b: (a < b) | apply("equal", a, b),
    "GreaterThan": lambda a, b: (a > b) | apply("equal", a, b),
    "And": lambda *conditions: reduce(Node.__and__, conditions),
    "Or": lambda *conditions: reduce(Node.__or__, conditions),
    "Not": Node.__invert__,
    "If": _choice,
    "Heaviside": _of_operands(lambda x, at_zero=0.5: where(x > 0, 1, where(x < 0, 0, at_zero))),
    "Mod": lambda x, period: x - period * apply("floor", x / period),
    "Piecewise": _piecewise,
    "gaussian": _gaussian,
    "clipped": lambda f, limit: where(
        f > limit, limit, where(f < -limit, -limit, f)
    ),  # NaN stays NaN
    "if_within": lambda f, limit, yes, no: where(abs(f) < limit, yes, no),
    "partial": lambda f, x: gradient(f, [x])[0],
}


def translate(expression: Any, **functions: Callable[..., Node]) -> Node:
    """The node for a SymPy expression, or for a plain number. `functions` spell out further ones."""
    spelled_out = _SPELLED_OUT | functions
    done: dict[int, Node] = {}

    def visit(part: Any) -> Node:
        if id(part) not in done:
            done[id(part)] = convert(part)
        return done[id(part)]

    def convert(part: Any) -> Node:
        if isinstance(part, Node):
            return part
        if isinstance(part, sp.Symbol):
            return variable(part.name)
        if part is sp.true or part is sp.false:
            return node(bool(part))
        if isinstance(part, int | float | sp.Number | sp.NumberSymbol):
            return node(float(part))
        kind = type(part).__name__
        if kind == "rounded":
            return translate(part.args[0], **functions, **ROUNDED)
        args = (
            [each for pair in part.args for each in pair.args] if kind == "Piecewise" else part.args
        )
        if kind in spelled_out:
            return spelled_out[kind](*map(visit, args))
        if kind in OPERATIONS:
            return apply(kind, *map(visit, args))
        raise InputError(f"Pendula cannot compute {kind}, in {part}.")

    return visit(expression)
