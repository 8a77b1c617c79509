"""How large a formula typically is, given how large its inputs are."""

from collections.abc import Callable, Sequence

from pendula.algebra.domains import is_strict
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    apply,
    largest,
    substituted,
    total,
    variable,
    walk,
    where,
)

TYPICAL = "#typical "  # before an input's name
MOST_TERMS = 100  # a formula counts as no more than so many of its largest term
_LINEAR_NEAR_ZERO = ("sin", "tanh", "asin", "atan", "erf")


def typical(name: str) -> Node:
    """The parameter that holds an input's typical size. mechanics/scales.py gives its value."""
    return variable(TYPICAL + name)


def is_typical(each: Node) -> bool:
    return each.name.startswith(TYPICAL)


BRIEF = typical(
    "#time to a surface"
)  # in which a gap or a switch changes markedly; at most the system's own time
BLUNTNESS = typical(
    "#bluntness"
)  # multiplies the width of every crease. It is 1, or 0 for sharp ones.
IS_ROUNDED = BLUNTNESS > 0
AT_START, AHEAD = (
    "#at the start ",
    "#ahead ",
)  # two states: the start, and where that leads in the time BRIEF


def placed(formula: Node, state: str) -> Node:
    """A constant: what the formula comes to at AT_START or AHEAD."""
    inputs = [each for each in walk([formula]) if each.op == "input" and not is_typical(each)]
    return substituted(formula, {each: typical(state + each.name) for each in inputs})


def magnitude(formula: Node) -> Node:
    """A constant in the formula's units: about what it would come to if nothing cancelled."""
    # In frames on frames the terms double with each turn, and yet a turn makes nothing longer.
    summed, bound = _sized(formula, total), MOST_TERMS * _sized(formula, largest)
    return where(bound < summed, bound, summed)


def _sized(formula: Node, gather: Callable[[Sequence[Node]], Node]) -> Node:
    sizes: dict[Node, Node] = {}
    for each in walk([formula]):
        parts = [sizes[arg] for arg in each.args]
        match each.op:
            case "number" | "rounding":
                sizes[each] = abs(each)
            case "input":
                sizes[each] = each if is_typical(each) else typical(each.name)
            case "add" | "neg" | "abs" | "floor" | "round":
                sizes[each] = gather(parts)
            case "mul" | "div" | "sqrt" | "pow":
                sizes[each] = apply(each.op, *parts)
            case "where" if each.args[0] is IS_ROUNDED:
                sizes[each] = ZERO
            case "where" if is_strict(each):
                sizes[each] = parts[1]
            case "where":
                sizes[each] = largest(parts[1:])
            case _:
                sizes[each] = (
                    where(parts[0] < 1, parts[0], 1) if each.op in _LINEAR_NEAR_ZERO else ONE
                )
    return sizes[formula]


def size_of_terms(formula: Node) -> Node:
    """What the formula would come to at its inputs' present values, if nothing cancelled."""
    sizes: dict[Node, Node] = {}
    for each in walk([formula]):
        parts = [sizes[arg] for arg in each.args]
        match each.op:
            case "neg" | "add":
                sizes[each] = total(parts)
            case "mul":
                sizes[each] = parts[0] * parts[1]
            case "div":
                sizes[each] = parts[0] / abs(each.args[1])
            case "sin" | "cos":
                sizes[each] = ONE
            case _:
                sizes[each] = abs(each)
    return sizes[formula]
