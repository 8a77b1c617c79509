"""Conditions on the graph: finding when one becomes true, and when one has no answer.

An event search needs a number that crosses zero, which `margin` makes from a condition.

A comparison with NaN is false, so min(sqrt(x), 1) would quietly be 1 for a negative x. To prevent
that, a user's choice is paired with a witness: a formula that is NaN exactly when something that
the choice compares is NaN. `nan_guard` then makes the result NaN too.
"""

from collections.abc import Iterable

from pendula.algebra.graph import ZERO, Node, apply, is_sum_of_squares, largest, total, walk, where

JUST_TRUE = 1e-30  # the margin of an equality that holds. An f32 holds this too.
LIMITED_DOMAIN = ("sqrt", "pow", "log", "asin", "acos", "acosh", "atanh")  # these can give NaN


def alternatives(condition: Node) -> list[Node]:
    """Split `condition` at each `or`. The parts are smoother to watch than the whole."""
    if condition.op != "or":
        return [condition]
    left, right = condition.args
    return alternatives(left) + alternatives(right)


def margin(condition: Node) -> Node:
    """Make a number that is above zero just where `condition` holds, and is small near a change.

    An event search can then look for its zero. A condition with no such measure, as `not` is, gives
    1 or -1.
    """
    match condition.op, condition.args:
        case "less", (a, b):
            return b - a
        case "equal", (a, b):
            return where(condition, JUST_TRUE, -abs(b - a))
        case "or", sides:
            return largest(margin(side) for side in sides)
        case "and", sides:
            return -largest(-margin(side) for side in sides)
    return where(condition, 1, -1)


def is_number(formula: Node) -> Node:
    """Make the condition that `formula` is not NaN."""
    return apply("is_number", formula)


def _can_be_nan(formula: Node) -> bool:
    """Say whether the formula has an operation that may leave its domain."""
    for part in walk([formula]):
        if part.op in LIMITED_DOMAIN:
            is_distance = part.op == "sqrt" and is_sum_of_squares(part.args[0])
            if not is_distance:
                return True
    return False


def nan_witness(operands: Iterable[Node]) -> Node:
    """Make a formula that is NaN where any of `operands` leaves its domain, or ZERO if none can."""
    return total(operand * operand for operand in operands if _can_be_nan(operand))


def nan_if_undecided(condition: Node) -> Node:
    """Make a formula that is NaN where `condition` has no answer.

    A comparison has none if it compares a NaN. But one false side decides `and`, and one true side
    decides `or`, even if the other has no answer.
    """
    if condition.op == "not":
        return nan_if_undecided(condition.args[0])
    if condition.op not in ("and", "or"):
        return nan_witness(condition.args)
    witnesses = [nan_if_undecided(side) for side in condition.args]
    is_decided = ZERO
    for side, witness in zip(condition.args, witnesses, strict=True):
        decides = side if condition.op == "or" else ~side
        is_decided |= decides & is_number(witness)
    return where(is_decided, 0, total(witnesses))


def nan_guard(value: Node, witness: Node) -> Node:
    """Make a formula that is `value`, but NaN where `witness` is NaN."""
    return where(is_number(witness), value, witness)


def is_nan_guard(formula: Node) -> bool:
    """Say whether `formula` is a choice that `nan_guard` made."""
    return formula.op == "where" and formula.args[0].op == "is_number"
