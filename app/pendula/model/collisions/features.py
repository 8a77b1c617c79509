"""Choosing among a shape's corners, edges and faces, on the graph.

A choice is a few whole numbers, packed into the one that is a `Feature`'s `nearest`. A gap unpacks
them, looks up its constants by them, and only then does its arithmetic. So what remains once the
choice is stored is short, and has no condition on the state.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pendula.algebra.graph import ZERO, Node, Operand, apply, largest, node, where
from pendula.model.system import Feature

# A feature is kept until it is wrong by this fraction of the shape's size, so that a tie, as in a
# flush stack, brings no events.
HYSTERESIS = 1e-10
DIGIT_LIMIT = 64  # each number in a choice is below this. As a power of two, it divides exactly.


class Greatest(NamedTuple):
    """The greatest `value` in a list, and its `place` there."""

    value: Node
    place: Node


def greatest(values: Sequence[Node]) -> Greatest:
    """Find the greatest of some `values`. The first wins a tie."""
    best = Greatest(values[0], ZERO)
    for index, value in enumerate(values[1:], start=1):
        wins = value > best.value
        best = Greatest(where(wins, value, best.value), where(wins, index, best.place))
    return best


def least(values: Iterable[Node]) -> Node:
    """Make the minimum of one or more `values`."""
    return -largest(-value for value in values)


def looked_up(index: Node, table: Sequence[Node], first: int = 0) -> Node:
    """Make the entry of a `table` at an `index`, where its entries are counted from `first`."""
    if len(table) == 1:
        return table[0]
    half = len(table) // 2
    below = looked_up(index, table[:half], first)
    return where(index < first + half, below, looked_up(index, table[half:], first + half))


def as_digit(condition: Node) -> Node:
    """Make 1 where a `condition` holds, and 0 elsewhere."""
    return where(condition, 1, 0)


def packed(*digits: Operand) -> Node:
    """Make one number, with no derivative, of these whole `digits`."""
    code = ZERO
    for digit in reversed(digits):
        code = DIGIT_LIMIT * code + digit
    return apply("frozen", code)


def unpacked(code: Node, count: int) -> list[Node]:
    """Give the `count` digits of which `packed` made this `code`."""
    digits = []
    for _ in range(count - 1):
        rest = apply("floor", code * (1 / DIGIT_LIMIT))
        digits.append(code - DIGIT_LIMIT * rest)
        code = rest
    return [*digits, code]


def frozen(value: Operand) -> Node:
    """Make `value` without its derivative, which a choice has no use for."""
    return apply("frozen", node(value))


def feature_of(code: Node, margins: Iterable[Node]) -> Feature | None:
    """Make the feature with this `code`, which holds while all the `margins` are above zero.

    There is none if the choice never changes.
    """
    if code.op == "number":
        return None
    return Feature(code, least(margins))
