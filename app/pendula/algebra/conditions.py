"""Conditions on the graph: finding when one becomes true, and when one has no answer.

An event search needs a number that crosses zero, which `margin` makes from a condition.

A comparison with NaN is false, so min(sqrt(x), 1) would quietly be 1 for a negative x. To prevent
that, a user's choice is paired with a witness: a formula that is NaN exactly when something that
the choice compares is NaN. `nan_guard` then makes the result NaN too.
"""

import math
from collections.abc import Iterable

from pendula.algebra.calculus import differential
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    apply,
    is_sum_of_squares,
    largest,
    total,
    variable,
    walk,
    where,
)
from pendula.errors import InputError

JUST_TRUE = 1e-30  # the margin of an equality that holds. An f32 holds this too.
LIMITED_DOMAIN = ("sqrt", "pow", "log", "asin", "acos", "acosh", "atanh")  # these can give NaN
_LOGIC = ("and", "or", "not")


def logic_of(condition: Node, through: Iterable[str] = _LOGIC) -> list[Node]:
    """List a `condition` and those that it joins by the operations `through`, each after its parts.

    A part is listed once, however often named conditions use each other.
    """
    ends = {part for part in walk([condition]) if part.op not in through}
    return walk([condition], stop=ends)


def without_negation(condition: Node) -> Node:
    """Take each `not` in a `condition` into the comparisons, by De Morgan's laws."""
    holds: dict[Node, Node] = {}
    fails: dict[Node, Node] = {}
    for part in logic_of(condition):
        holds[part] = part
        fails[part] = ~part
        match part.op, part.args:
            case "not", (inside,):
                holds[part] = fails[inside]
                fails[part] = holds[inside]
            case "less", (a, b):
                fails[part] = (a > b) | apply("equal", a, b)
            case "equal", (a, b):
                fails[part] = (a < b) | (a > b)
            case "and", (left, right):
                holds[part] = holds[left] & holds[right]
                fails[part] = fails[left] | fails[right]
            case "or", (left, _) if is_at_most(part):
                fails[part] = left.args[0] > left.args[1]
            case "or", (left, right):
                holds[part] = holds[left] | holds[right]
                fails[part] = fails[left] & fails[right]
    return holds[condition]


def is_at_most(condition: Node) -> bool:
    """Say whether a `condition` is a ≤ b, which the graph has as a < b or a = b."""
    if condition.op != "or":
        return False
    less, equal = condition.args
    return less.op == "less" and equal.op == "equal" and set(less.args) == set(equal.args)


def alternatives(condition: Node) -> list[Node]:
    """Split `condition` at each `or`. The parts are smoother to watch than the whole."""
    parts = logic_of(without_negation(condition), through=["or"])
    return [part for part in parts if part.op != "or"]


def margin(condition: Node) -> Node:
    """Make a number that is above zero just where `condition` holds, and is small near a change.

    An event search can then look for its zero. A condition with no such measure gives 1 or -1.
    """
    condition = without_negation(condition)
    margins: dict[Node, Node] = {}
    for part in logic_of(condition):
        match part.op, part.args:
            case "less", (a, b):
                margins[part] = b - a
            case "equal", (a, b):
                margins[part] = where(part, JUST_TRUE, -abs(b - a))
            case "or", sides:
                margins[part] = largest(margins[side] for side in sides)
            case "and", sides:
                margins[part] = -largest(-margins[side] for side in sides)
            case _:
                margins[part] = where(part, 1, -1)
    return margins[condition]


def check_can_be_awaited(condition: Node, moving: Iterable[Node]) -> None:
    """Refuse a `condition` that waits for a == b, if a - b changes smoothly with those `moving`.

    That holds only for an instant, which no step would land on.
    """
    condition = without_negation(condition)
    logic = logic_of(condition)
    ends = {part for part in logic if part.op not in _LOGIC or is_at_most(part)}
    equalities = [part for part in walk([condition], stop=ends) if part.op == "equal"]
    differences = [part.args[0] - part.args[1] for part in equalities]
    changes = {x: variable(f"#change of {x.name}") for x in moving}
    if any(change is not ZERO for change in differential(differences, changes)):
        raise InputError(
            "'==' would hold only for an instant, which a run would miss. Say which side to wait "
            "for, as in z <= 0 or t >= 2."
        )


def condition_in(formula: Node) -> Node | None:
    """Give the condition for which `formula` is 1 or 0, or None if it is any other number."""
    if is_nan_guard(formula):
        formula = formula.args[1]
    if formula.op == "where" and formula.args[1:] == (ONE, ZERO):
        return formula.args[0]
    return None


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
    witnesses: dict[Node, Node] = {}
    for part in logic_of(condition):
        if part.op == "not":
            witnesses[part] = witnesses[part.args[0]]
        elif part.op in _LOGIC:
            is_decided = ZERO
            for side in part.args:
                decides = side if part.op == "or" else ~side
                is_decided |= decides & is_number(witnesses[side])
            witnesses[part] = where(is_decided, 0, total(witnesses[side] for side in part.args))
        else:
            witnesses[part] = nan_witness(part.args)
    return witnesses[condition]


def nan_guard(value: Node, witness: Node) -> Node:
    """Make a formula that is `value`, but NaN where `witness` is NaN."""
    return where(is_number(witness), value, witness)


def intact(formula: Node) -> Node:
    """Wrap a `formula` so that arithmetic leaves it whole, and it can be replaced later.

    Otherwise 2·(-a) becomes -(2·a), in which -a is not to be found.
    """
    return where(is_number(formula), formula, math.nan)


def is_nan_guard(formula: Node) -> bool:
    """Say whether `formula` is a choice that `nan_guard` made."""
    return formula.op == "where" and formula.args[0].op == "is_number"
