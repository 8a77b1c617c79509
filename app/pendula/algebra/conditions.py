"""A condition as a number, whose crossing of zero can be searched for."""

from pendula.algebra.graph import Node, largest, where

JUST_TRUE = 1e-30  # f32 holds it too


def alternatives(condition: Node) -> list[Node]:
    """It holds where any of these does. Each is smoother to watch than the whole."""
    if condition.op != "or":
        return [condition]
    return [part for side in condition.args for part in alternatives(side)]


def margin(condition: Node) -> Node:
    """Above zero exactly where the condition holds, and the nearer zero the nearer that is to changing."""
    match condition.op, condition.args:
        case "less", (a, b):
            return b - a
        case "equal", (a, b):
            return where(condition, JUST_TRUE, -abs(b - a))
        case "or", both:
            return largest(map(margin, both))
        case "and", both:
            return -largest(-margin(each) for each in both)
    return where(condition, 1, -1)
