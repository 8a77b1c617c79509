"""Formulas that have no value outside a domain, and choices that must not hide that.

A comparison with NaN is false, so min(sqrt(x), 1) would quietly be 1 for a negative x.
"""

from collections.abc import Iterable

from pendula.algebra.graph import ZERO, Node, apply, is_sum_of_squares, total, walk, where

LIMITED_DOMAIN = ("sqrt", "pow", "log", "asin", "acos", "acosh", "atanh")


def can_be_nan(formula: Node) -> bool:
    limited = [each for each in walk([formula]) if each.op in LIMITED_DOMAIN]
    return any(each.op != "sqrt" or not is_sum_of_squares(each.args[0]) for each in limited)


def is_number(formula: Node) -> Node:
    """The condition that it is not NaN."""
    return apply("is_number", formula)


def witness_of(operands: Iterable[Node]) -> Node:
    """A formula that is NaN where any of these is."""
    return total(each * each for each in operands if can_be_nan(each))


def undecided(condition: Node) -> Node:
    """A formula that is NaN where the condition has no answer. A false side decides `and`, and a true one `or`."""
    if condition.op == "not":
        return undecided(condition.args[0])
    if condition.op not in ("and", "or"):
        return witness_of(condition.args)
    is_decided = ZERO
    witnesses = [undecided(side) for side in condition.args]
    for side, witness in zip(condition.args, witnesses, strict=True):
        decides = side if condition.op == "or" else ~side
        is_decided |= decides & is_number(witness)
    return where(is_decided, 0, total(witnesses))


def strict(value: Node, witness: Node) -> Node:
    """The value, or NaN where the witness is."""
    return where(is_number(witness), value, witness)


def is_strict(formula: Node) -> bool:
    """Whether `strict` made it."""
    return formula.op == "where" and formula.args[0].op == "is_number"
