"""Coefficients of contacts that change during a run, and so may become impossible.

Negative friction would drive a body, and a restitution above 1 would gain energy. Kinetic friction
above the static would stop a body as soon as it broke away, without end. So the run stops there.
"""

from collections.abc import Iterator
from typing import NamedTuple

from pendula.algebra.graph import ZERO, Node, dependents, where
from pendula.algebra.magnitude import magnitude
from pendula.algebra.translate import translate
from pendula.dynamics.equations import Equations
from pendula.dynamics.friction.points import ContactPoint, length
from pendula.dynamics.gaps import RATE_ROUNDING, leap_threshold
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.errors import quoted
from pendula.model.contact_modes import SLIDING

_ALLOWANCE = 1e-9  # of a coefficient's size, for one that rests at its limit
_RESTING_SLIP = 100  # times its rounding


class CoefficientLimit(NamedTuple):
    """One way in which a coefficient may become impossible.

    Attributes:
        reason: What to say if it does.
        excess: It is above zero if it has.
        acts: The condition that the coefficient is in use between events.
        is_struck: The condition that an impact is about to use it.
    """

    reason: str
    excess: Node
    acts: Node
    is_struck: Node

    @property
    def guard(self) -> Node:
        """What rises above zero when it is passed between events."""
        return where(self.acts, self.excess, -1)

    @property
    def is_passed(self) -> Node:
        """The condition that the run cannot go on."""
        return (self.acts | self.is_struck) & (self.excess > 0)


def coefficient_limits(equations: Equations) -> list[CoefficientLimit]:
    """List the limits that the solved contacts of some `equations` could pass during a run."""
    if not isinstance(equations, LagrangeEquations) or not equations.contact_forces:
        return []
    changing = [TIME, *equations.variables, *equations.memory]
    points = equations.contact_forces.points
    return [limit for point in points for limit in _limits_of(point, equations, changing)]


def _limits_of(
    point: ContactPoint, equations: LagrangeEquations, changing: list[Node]
) -> Iterator[CoefficientLimit]:
    """Yield the limits of a `point` of some `equations` that depend on the `changing` inputs."""
    if point.contact is None:
        return
    static, kinetic, reversal = point.friction
    restitution = translate(point.contact.restitution)
    varying = dependents([*point.friction, restitution], changing)
    if not varying:
        return
    title = f"the contact {quoted(point.contact.corner or point.name)}"
    gap = equations.kinematics.gaps[point.name]
    (rate,) = equations.kinematics.rates([gap])
    is_closing = rate < -RATE_ROUNDING * magnitude(rate)
    is_struck = ~point.is_closed & (gap < leap_threshold(gap)) & is_closing

    for coefficient in filter(varying.__contains__, dict.fromkeys([static, kinetic])):
        yield CoefficientLimit(
            f"the friction of {title} becomes negative, and would drive the motion. "
            "To keep it at or above 0, write it as max(0, ...)",
            -coefficient - _ALLOWANCE * magnitude(coefficient),
            point.is_closed,
            is_struck,
        )
    if static is not kinetic and not varying.isdisjoint([static, kinetic]):
        # Friction that rises with speed may well pass the static, so only rest counts.
        is_slow = length(point.slip) < _RESTING_SLIP * point.slip_rounding
        yield CoefficientLimit(
            f"the static friction of {title} falls below the kinetic, and cannot be less",
            kinetic - static - _ALLOWANCE * magnitude(static + kinetic),
            (point.mode > SLIDING) | (point.is_closed & is_slow),
            ZERO,
        )
    for key, fraction in {"restitution": restitution, "tangential_restitution": reversal}.items():
        if fraction in varying:
            reason = f"the {key} of {title} is not from 0 to 1 at this impact"
            yield CoefficientLimit(reason, abs(fraction - 0.5) - 0.5 - _ALLOWANCE, ZERO, is_struck)
