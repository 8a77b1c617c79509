"""Rounding off the creases that abs, min, max and hypot put in a position or a constraint.

A sharp crease would turn a body without the force that keeps its energy. So

    |u| becomes √(u² + w²),    max(a, b) = (a + b + |a - b|) / 2,    and min likewise.

The width w is a fraction of the range of u itself, which neither an offset nor a common speed of
its terms changes.
"""

from collections.abc import Callable, Iterable
from functools import reduce

from pendula.algebra.graph import ROUNDING, Node, dot, is_sum_of_squares, largest, walk, where
from pendula.algebra.magnitude import (
    AHEAD,
    AT_START,
    CREASE_ROUNDING,
    IS_ROUNDED,
    at_reference_state,
    magnitude,
)

RELATIVE_WIDTH = 1e-6  # of the range of u
# If the range of u is below this fraction of its terms' size, the motion starts along the crease.
# That range tells nothing, so the terms' size is used for it.
MIN_RELATIVE_RANGE = 1e-12


def _with_width(u_squared: Node) -> Node:
    """Make u² + w², whose root is |u| with its corner rounded over a small width w.

    w is a constant: a small fraction of the range of u. That range is the larger of |u| at the
    start and a little later. If both are about 0, the typical size of u's terms stands in.
    """
    term_size = magnitude(u_squared) ** 0.5
    samples = [at_reference_state(u_squared, AHEAD), at_reference_state(u_squared, AT_START)]
    u_range = largest(samples) ** 0.5
    u_range = where(u_range > MIN_RELATIVE_RANGE * term_size, u_range, term_size)
    # Far from the origin, rounding error in u would make the derivative noisy across the crease.
    noise_allowance = (ROUNDING * term_size * u_range) ** 0.5
    # CREASE_ROUNDING is a parameter: usually 1, or 0 to leave the corner sharp.
    width = CREASE_ROUNDING * (RELATIVE_WIDTH * u_range + noise_allowance)
    return u_squared + where(IS_ROUNDED, width * width, 0)


def _rounded_hypot(*sides: Node) -> Node:
    """Round the length of a vector near zero. With one side, this is abs."""
    return _with_width(dot(sides, sides)) ** 0.5


def _rounded_power(base: Node, exponent: Node) -> Node:
    """Round a fractional power of a sum of squares: most people write hypot as sqrt(x^2 + y^2)."""
    if exponent.value % 1 != 0 and is_sum_of_squares(base):
        base = _with_width(base)
    return base**exponent


def _rounded_max(*values: Node) -> Node:
    return reduce(lambda a, b: 0.5 * (a + b + _rounded_hypot(a - b)), values)


def _rounded_min(*values: Node) -> Node:
    return reduce(lambda a, b: 0.5 * (a + b - _rounded_hypot(a - b)), values)


# The rules that `translate` uses inside rounded(...), by SymPy's name for each function.
ROUNDED_RULES: dict[str, Callable[..., Node]] = {
    "Pow": _rounded_power,
    "Abs": _rounded_hypot,
    "hypot": _rounded_hypot,
    "Max": _rounded_max,
    "Min": _rounded_min,
}


def distances_to_creases(formulas: Iterable[Node]) -> list[Node]:
    """Return |u| for each crease that is rounded in `formulas`.

    A crease is the corner of an abs, min, max or hypot, at which some formula u is zero.
    """
    distances = []
    for part in walk(formulas):
        # This finds the sums that `_with_width` made, in which the term without IS_ROUNDED is u².
        if part.op == "add" and any(IS_ROUNDED in term.args for term in part.args):
            distances += [term**0.5 for term in part.args if IS_ROUNDED not in term.args]
    return distances
