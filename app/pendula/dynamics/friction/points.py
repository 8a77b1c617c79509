"""One contact as the solver sees it: its rates, its coefficients, and what it remembers."""

from collections.abc import Sequence
from typing import NamedTuple

from pendula.algebra.calculus import matrix_times_vector
from pendula.algebra.formula_lists import substituted_list
from pendula.algebra.graph import TINY, ZERO, Node, apply, dot, variable, where
from pendula.algebra.magnitude import magnitude
from pendula.algebra.translate import translate
from pendula.dynamics.friction.records import HELD, TILTED, TURNING
from pendula.dynamics.friction.timing import ACCELERATION, BRIEF_SLIP
from pendula.dynamics.gaps import RATE_ROUNDING
from pendula.dynamics.kinematics import Kinematics
from pendula.model.contact_modes import STRAINED, STUCK
from pendula.model.system import Contact, Friction, contact_mode, kept_feature

# A slip in a plane has no direction at zero. Below this fraction of the least slip that is
# followed, its friction keeps the direction that it had at the last event.
KEEPS_DIRECTION = 0.3

_NO_FRICTION = Friction(ZERO, ZERO)


class Rub(NamedTuple):
    """Dry friction that was written as a force, and so has no gap.

    Attributes:
        name: One that no contact has.
        slip: One to three components, each linear in the speeds.
        load: The size of the force while it slides.
        static: The most that it bears while it is stuck.
    """

    name: str
    slip: Sequence[Node]
    load: Node
    static: Node


class ContactPoint(NamedTuple):
    """A contact, or a `Rub`, which is like one whose normal force is always 1.

    Attributes:
        name: Its name.
        contact: As the system has it. None for a rub.
        gap: Its gap, at the feature in its memory.
        rates: That gap's rate, and then each component of the slip, if it has friction.
        friction: Its coefficients.
        features: The variable that remembers its feature, if it has any, with the nearest.
        margin: Falls through zero when that feature is no longer the right one.
    """

    name: str
    contact: Contact | None
    gap: Node
    rates: Sequence[Node]
    friction: Friction
    features: dict[Node, Node]
    margin: Node = ZERO

    @property
    def mode(self) -> Node:
        """Its variable in the state, which is 0 while it is open."""
        return contact_mode(self.name)

    @property
    def is_closed(self) -> Node:
        """The condition that it acts."""
        return self.mode > 0.5

    @property
    def is_stuck(self) -> Node:
        """The condition that its slip is held at zero."""
        return apply("equal", self.mode, STUCK) if self.slip else ZERO

    @property
    def is_strained(self) -> Node:
        """The condition that its static friction is at its limit, while others hold it still."""
        return apply("equal", self.mode, STRAINED) if self.slip else ZERO

    @property
    def slip(self) -> Sequence[Node]:
        """The velocity at which it slides."""
        return self.rates[1:]

    @property
    def slip_rounding(self) -> Node:
        """A slip so slow that it may be rounding."""
        return RATE_ROUNDING * sum(map(magnitude, self.slip), ZERO)

    @property
    def last_direction(self) -> list[Node]:
        """The memory of its slip's direction at the last event. It is zero unless it slides."""
        return [variable(f"#direction {index} {self.name}") for index in range(len(self.slip))]

    @property
    def last_force(self) -> list[Node]:
        """The memory of its force at the last event, but for any friction that was at its limit.

        Redundant contacts share what the load has changed by since.
        """
        return [variable(f"#force {index} {self.name}") for index in range(len(self.rates))]

    @property
    def grip(self) -> Node:
        """How its friction is found. If strained, it still holds any slip across its direction."""
        return where(self.is_stuck, HELD, where(self.is_strained, TURNING, TILTED))

    @property
    def direction(self) -> list[Node]:
        """The direction of its slip, which goes on smoothly even a little past a stop."""
        last = self.last_direction
        if len(last) <= 1:
            return last
        slow = KEEPS_DIRECTION * (BRIEF_SLIP * ACCELERATION + self.slip_rounding)
        weights = [dot(self.slip, last) ** 3, slow**4]
        return unit(matrix_times_vector(list(zip(self.slip, last, strict=True)), weights))

    @property
    def tilt(self) -> list[Node]:
        """Its friction for each unit of normal force, unless it is stuck."""
        mu = where(self.is_strained, self.friction.static, self.friction.kinetic)
        return [-mu * component for component in self.direction]


def length(vector: Sequence[Node]) -> Node:
    """Give the length of a `vector`."""
    return dot(vector, vector) ** 0.5


def unit(vector: Sequence[Node]) -> list[Node]:
    """Give a `vector` over its length, or zeros if that is zero."""
    inverse_length = (dot(vector, vector) + TINY) ** -0.5
    return [component * inverse_length for component in vector]


def contact_points(kinematics: Kinematics, rubs: Sequence[Rub]) -> list[ContactPoint]:
    """List the contacts of a system with these `kinematics`, and then its `rubs`."""
    contacts = kinematics.system.contacts
    points = [_point_of(name, contact, kinematics) for name, contact in contacts.items()]
    for rub in rubs:
        friction = Friction(rub.static, rub.load)
        points.append(ContactPoint(rub.name, None, ZERO, [ZERO, *rub.slip], friction, {}))
    return points


def _point_of(name: str, contact: Contact, kinematics: Kinematics) -> ContactPoint:
    """Write a `contact` with this `name` at the feature in its memory, given the `kinematics`."""
    slip = contact.slip if contact.friction else ()
    friction = contact.friction or _NO_FRICTION
    formulas = [translate(contact.gap), ZERO, *slip]
    features = {}
    if contact.feature:
        kept = kept_feature(name)
        features[kept] = contact.feature.nearest
        formulas[1] = contact.feature.margin
        # Frozen, it counts as 1 in a magnitude. It has no typical size of its own.
        formulas = substituted_list(formulas, {contact.feature.nearest: apply("frozen", kept)})
    gap, margin, *slip = formulas
    rates = [*kinematics.rates([gap]), *slip]
    return ContactPoint(name, contact, gap, rates, friction, features, margin)
