"""The comparisons that a condition joins, and the surface on which each of them changes."""

from collections.abc import Iterable
from typing import NamedTuple

from pendula.algebra.calculus import differential
from pendula.algebra.conditions import is_at_most, logic_of
from pendula.algebra.graph import ONE, ZERO, Node, variable, walk, where


class Surface(NamedTuple):
    """Where a comparison changes.

    Attributes:
        formula: What is above zero while an inequality holds, and zero when an equality does.
        is_equality: Whether it holds only as the formula passes through zero.
        is_timed: Whether nothing but the time moves it.
    """

    formula: Node
    is_equality: bool
    is_timed: bool = False


def comparisons_in(condition: Node) -> list[Node]:
    """List the parts that `and` and `or` join in a `condition` which has no `not`."""
    ends = {
        part for part in logic_of(condition) if part.op not in ("and", "or") or is_at_most(part)
    }
    return [part for part in walk([condition], stop=ends) if part in ends]


def surface_of(comparison: Node, variables: Iterable[Node], time: Node) -> Surface:
    """Give the surface of a `comparison`, in which the `variables` and the `time` change smoothly.

    One that changes only by jumps, as n == 3 does for a counter, has the values 1 and -1.
    """
    strict = comparison.args[0] if is_at_most(comparison) else comparison
    if strict.op in ("less", "equal"):
        difference = strict.args[1] - strict.args[0]
        changes = {x: variable(f"#change of {x.name}") for x in variables}
        (by_variables,) = differential([difference], changes)
        (by_time,) = differential([difference], {time: ONE})
        if by_variables is not ZERO or by_time is not ZERO:
            return Surface(difference, strict.op == "equal", is_timed=by_variables is ZERO)
    return Surface(where(comparison, 1, -1), False)
