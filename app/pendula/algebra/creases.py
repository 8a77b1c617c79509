"""Creases in a position, a surface or a constraint, rounded off.

A sharp one would turn a body without the force that keeps its energy. So |u| becomes √(u² + w²), and min and max
follow from that. The width w is a share of how far u itself goes, which neither an offset nor a common speed changes.
"""

from collections.abc import Callable, Iterable
from functools import reduce

from pendula.algebra.graph import ROUNDING, Node, dot, is_sum_of_squares, largest, walk, where
from pendula.algebra.magnitude import AHEAD, AT_START, BLUNTNESS, IS_ROUNDED, magnitude, placed

WIDTH = 1e-6  # of how far u goes
ON_THE_CREASE = 1e-12  # of the size of u's terms. If u goes no further, it tells nothing, and their size stands in.


def _widened(squares: Node) -> Node:
    """u² + w². Far from the origin w is wider, or rounding in u would shake the slope across the crease."""
    terms = magnitude(squares) ** 0.5
    reach = largest([placed(squares, AHEAD), placed(squares, AT_START)]) ** 0.5
    reach = where(reach > ON_THE_CREASE * terms, reach, terms)
    width = BLUNTNESS * (WIDTH * reach + (ROUNDING * terms * reach) ** 0.5)
    return squares + where(IS_ROUNDED, width * width, 0)


def _hypot(*sides: Node) -> Node:
    return _widened(dot(sides, sides)) ** 0.5


def _power(base: Node, exponent: Node) -> Node:
    """sqrt(x^2 + y^2) is how most people write hypot."""
    is_root = exponent.value % 1 and is_sum_of_squares(base)
    return (_widened(base) if is_root else base) ** exponent


ROUNDED: dict[str, Callable[..., Node]] = {
    "Pow": _power,
    "Abs": _hypot,
    "hypot": _hypot,
    "Max": lambda *values: reduce(lambda a, b: 0.5 * (a + b + _hypot(a - b)), values),
    "Min": lambda *values: reduce(lambda a, b: 0.5 * (a + b - _hypot(a - b)), values),
}


def distances_to_creases(formulas: Iterable[Node]) -> list[Node]:
    """|u|, for each that is rounded in these."""
    found = []
    for each in walk(formulas):
        if each.op == "add" and any(IS_ROUNDED in arg.args for arg in each.args):
            found += [arg**0.5 for arg in each.args if IS_ROUNDED not in arg.args]
    return found
