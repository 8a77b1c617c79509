"""From SymPy expressions to the graph."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

from pendula.algebra.calculus import gradient
from pendula.algebra.conditions import nan_guard, nan_if_undecided, nan_witness
from pendula.algebra.creases import ROUNDED_RULES
from pendula.algebra.graph import (
    ONE,
    OPERATIONS,
    Node,
    apply,
    dot,
    largest,
    node,
    product,
    split_sign,
    total,
    variable,
    where,
)
from pendula.errors import InputError

Expression = Any  # a SymPy expression, a number, or a node already

MAX_FACTORS = 40  # a product with more is not searched for x / |x|
_HALF_WORD = 2**16  # a 32-bit seed is hashed as two halves, which an f32 holds exactly


def translate(expression: Any, **functions: Callable[..., Node]) -> Node:
    """Return the graph's node for an expression.

    Args:
        expression: A SymPy expression, a plain number, or a node.
        functions: Rules that add to or replace those in `_RULES`.

    Raises:
        InputError: If it has a function that Pendula cannot compute.
    """
    if isinstance(expression, Node | int | float):
        return node(expression)
    import sympy as sp  # only here, since a system from the cache is on the graph already

    rules = _RULES | functions
    done: dict[int, Node] = {}  # by id, so that a shared subexpression is converted once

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
        # rounded(f) is f with the corners of abs, min, max and hypot smoothed.
        if kind == "rounded":
            return translate(part.args[0], **functions, **ROUNDED_RULES)
        args = part.args
        if kind == "Piecewise":  # its pairs of a value and a condition, in one list
            args = [arg for pair in part.args for arg in pair.args]
        if kind in rules:
            return rules[kind](*map(visit, args))
        if kind in OPERATIONS:
            return apply(kind, *map(visit, args))
        raise InputError(f"Pendula cannot compute {kind}, in {part}.")

    return visit(expression)


def _choice(condition: Node, yes: Node, no: Node) -> Node:
    """Make a choice that is NaN where its condition has no answer, as when it compares a NaN."""
    return nan_guard(where(condition, yes, no), nan_if_undecided(condition))


def _keeping_nan(function: Callable[..., Node]) -> Callable[..., Node]:
    """Wrap a rule that only compares its operands, so that it does not hide a NaN among them."""
    return lambda *operands: nan_guard(function(*operands), nan_witness(operands))


def _piecewise(*parts: Node) -> Node:
    """From values and conditions by turns, choose the first value whose condition holds, or NaN."""
    cases = list(zip(parts[::2], parts[1::2], strict=True))
    result = node(math.nan)
    for value, condition in reversed(cases):
        result = _choice(condition, value, result)
    return result


def _heaviside(x: Node, at_zero: Node | float = 0.5) -> Node:
    return where(x > 0, 1, where(x < 0, 0, at_zero))


def _log10(x: Node) -> Node:
    if x.op == "number" and x.value > 0:
        return node(math.log10(x.value))  # which is exact at the powers of ten
    return apply("log", x) / math.log(10)


def acot(x: Node) -> Node:
    """Make atan(1/`x`), in a form that has a value and a derivative at zero too."""
    return where(x < 0, -apply("atan2", 1, -x), apply("atan2", 1, x))


def clip(value: Node, limit: Node) -> Node:
    """Hold `value` within ±`limit`. NaN stays NaN."""
    return where(value > limit, limit, where(value < -limit, -limit, value))


def _gaussian(seed: Node, tick: Node) -> Node:
    """Make a standard normal number for this seed and tick, by the Box-Muller transform.

    `seed` is a whole number below 2³². `tick` counts the samples, from 0.
    """
    # The seed is hashed as two halves of 16 bits, each of which an f32 holds exactly.
    high = apply("floor", seed / _HALF_WORD)
    low = seed - _HALF_WORD * high
    first = apply("uniform", high, low, tick, 0)
    second = apply("uniform", high, low, tick, 1)
    return (-2 * apply("log", first)) ** 0.5 * apply("cos", math.tau * second)


def _product(*factors: Node) -> Node:
    """Multiply factors. x / |x| and |x| / x become sign(x), which has a value at zero too."""
    fraction = _as_fraction(factors)
    if fraction is None:
        return product(factors)
    numerator, denominator = fraction
    for side, other_side in ((denominator, numerator), (numerator, denominator)):
        for factor in side:
            if factor.op != "abs":
                continue
            _, x = split_sign(factor.args[0])
            if x in other_side:
                side.remove(factor)
                other_side.remove(x)
                return apply("sign", x) * product(numerator) / product(denominator)
    return product(factors)


def _as_fraction(factors: tuple[Node, ...]) -> tuple[list[Node], list[Node]] | None:
    """Flatten a product into the factors above and below the line, or None if it has too many."""
    numerator: list[Node] = []
    denominator: list[Node] = []
    pending = [(factor, True) for factor in factors]  # each with whether it is above the line
    while pending:
        if len(pending) + len(numerator) + len(denominator) >= MAX_FACTORS:
            return None
        factor, is_above = pending.pop()
        is_negative, factor = split_sign(factor)
        if is_negative:
            numerator.append(-ONE)
        if factor.op == "mul":
            pending += [(factor.args[0], is_above), (factor.args[1], is_above)]
        elif factor.op == "div":
            pending += [(factor.args[0], is_above), (factor.args[1], not is_above)]
        elif is_above:
            numerator.append(factor)
        else:
            denominator.append(factor)
    return numerator, denominator


# How to write a function in the graph's operations, by the name of its SymPy class. A function
# that has the same name as an operation, such as sin, needs no rule.
_RULES: dict[str, Callable[..., Node]] = {
    "Add": lambda *terms: total(terms),
    "Mul": _product,
    "Pow": lambda base, exponent: base**exponent,
    "Abs": Node.__abs__,
    "hypot": lambda *sides: dot(sides, sides) ** 0.5,
    "Max": _keeping_nan(lambda *values: largest(values)),
    "Min": _keeping_nan(lambda *values: -largest(-value for value in values)),
    "sign": _keeping_nan(lambda x: apply("sign", x)),
    "tan": lambda x: apply("sin", x) / apply("cos", x),
    "sec": lambda x: 1 / apply("cos", x),
    "csc": lambda x: 1 / apply("sin", x),
    "cot": lambda x: apply("cos", x) / apply("sin", x),
    "sech": lambda x: 1 / apply("cosh", x),
    "csch": lambda x: 1 / apply("sinh", x),
    "coth": lambda x: 1 / apply("tanh", x),
    "acot": acot,
    "log10": _log10,
    "Equality": lambda a, b: apply("equal", a, b),
    "Unequality": lambda a, b: ~apply("equal", a, b),
    "StrictLessThan": lambda a, b: a < b,
    "StrictGreaterThan": lambda a, b: a > b,
    "LessThan": lambda a, b: (a < b) | apply("equal", a, b),
    "GreaterThan": lambda a, b: (a > b) | apply("equal", a, b),
    "And": lambda *conditions: reduce(Node.__and__, conditions),
    "Or": lambda *conditions: reduce(Node.__or__, conditions),
    "Not": Node.__invert__,
    "If": _choice,
    "Heaviside": _keeping_nan(_heaviside),
    "Mod": lambda x, period: x - period * apply("floor", x / period),
    "Piecewise": _piecewise,
    # These are for built-in scenes, and model/notation.py declares them.
    "gaussian": _gaussian,
    "clipped": clip,
    "if_within": lambda f, limit, yes, no: where(abs(f) < limit, yes, no),
    "partial": lambda f, x: gradient(f, [x])[0],
}
