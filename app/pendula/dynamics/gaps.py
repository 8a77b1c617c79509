"""How near to zero a contact's gap and its rate must be, to count as zero."""

from pendula.algebra.graph import ROUNDING, TINY, Node, dependents, substituted, walk
from pendula.algebra.magnitude import TIME_TO_SURFACE, is_typical, magnitude, typical
from pendula.dynamics.kinematics import Kinematics

# Fractions of the size of a gap's terms. That size grows with any offset of the coordinates, so
# only allowances for rounding may depend on it.
SKIN = 16 * ROUNDING  # a gap must be this far below zero to strike, so that hovering does not
TOUCHING = 1e-13 + 2 * SKIN
# How far from zero a gap can be found without having jumped.
MAX_ROUNDING_GAP = 1e-9 + 1e3 * ROUNDING
MAX_DRIFTED_GAP = 1e-3

RATE_ROUNDING = 4 * SKIN  # of the size of a rate's terms

# Times, so that only relative motion counts.
AT_ONCE = 1e-9 * TIME_TO_SURFACE  # contacts that strike within this of each other strike together
RATTLE = 1e-6 * TIME_TO_SURFACE  # between the impacts of a body that has next to no room

_JUMPING_OPERATIONS = ("less", "equal", "sign", "floor")


def gap_size(gap: Node, kinematics: Kinematics) -> Node:
    """Give the size of a `gap`'s terms, even once these `kinematics` have taken it far."""
    unitless = kinematics.system.unitless_coordinates
    lengths = [q for q in kinematics.q if q.name not in unitless]
    reached = {typical(q.name): typical(q.name) + abs(q) for q in lengths}
    return substituted(magnitude(gap), reached) + TINY


def is_touching(gap: Node, rate: Node, size: Node) -> Node:
    """Give the condition that a `gap` of this `size` is at zero, or all but so at its `rate`."""
    return gap < TOUCHING * size + AT_ONCE * abs(rate)


def leap_threshold(gap: Node) -> Node:
    """Give the distance from zero beyond which a `gap` must have jumped, as at a table's edge.

    It is far wider for a formula that cannot jump, since only a crude method's error moves that.
    """
    # Typical sizes are inputs too, but constant ones, so a condition on them alone cannot jump.
    inputs = [part for part in walk([gap]) if part.op == "input" and not is_typical(part)]
    if any(part.op in _JUMPING_OPERATIONS for part in dependents([gap], inputs)):
        return MAX_ROUNDING_GAP * magnitude(gap)
    return MAX_DRIFTED_GAP * magnitude(gap)
