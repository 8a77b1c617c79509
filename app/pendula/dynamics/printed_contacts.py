"""The forces of constraints and contacts as they are printed, with Coulomb's law.

A point's normal force is lambda_NAME, and its friction is friction_NAME along slip_NAME. Shapes may
touch at many points, each with a long gap. Such a contact is written as one generalised force on
each speed that it resists, such as Q_floor_x.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from pendula.algebra.calculus import jacobian, matrix_times_vector, transposed
from pendula.algebra.formula_lists import added
from pendula.algebra.graph import ZERO, Node, node, variable, walk
from pendula.algebra.translate import translate
from pendula.dynamics.kinematics import kinematics_of
from pendula.model.contact_modes import ROUGH
from pendula.model.contacts.columns import size_of
from pendula.model.corners import FACE
from pendula.model.system import Contact, System, Trigger, contact_mode, friction_force, multiplier

MAX_WRITTEN_POINTS = 4  # of all the shapes together
MAX_WRITTEN_NODES = 120  # in the gaps and slips of one contact between shapes


class Limit(NamedTuple):
    """The `size` of a point's friction, and the `most` that it can be."""

    size: Node
    most: Node


class PrintedContacts:
    """The constraints and contacts of a system, in variables that a reader can tell apart.

    Args:
        system: The system.
        reserve: Gives the name to use for a variable, from the one that is wanted.

    Attributes:
        multipliers: Those of the constraints, and then of the points that are written out.
        others: The variables of friction, and the generalised forces of the other contacts.
        names: The printed variable for each internal one that an event may use.
        gaps: Those of the points that are written out, by name.
        slips: What each variable for a component of slip stands for.
        limits: The limits of static friction.
        laws: For each point, its friction while it slides, in the form of an event.
    """

    def __init__(self, system: System, reserve: Callable[[str], str] = str) -> None:
        self._system = system
        self._reserve = reserve
        self.names: dict[Node, Node] = {}
        for name in (*system.constraints, *system.contacts):
            self.names[multiplier(name)] = self._variable("lambda", name)
        for name, point in system.contacts.items():
            self.names[contact_mode(name)] = self._variable("closed", name)
            for index, force in enumerate(self._components("friction", name, point)):
                self.names[friction_force(name, index)] = force

        self._summarised = _too_long_to_write(system)
        summarised = {name for points in self._summarised.values() for name in points}
        written = {name: point for name, point in system.contacts.items() if name not in summarised}
        self.gaps = {name: translate(point.gap) for name, point in written.items()}
        self.multipliers = [
            self.names[multiplier(name)] for name in (*system.constraints, *written)
        ]
        self.slips: dict[Node, Node] = {}
        self.limits: list[Limit] = []
        self.laws: list[Trigger] = []
        self.others: list[Node] = []
        for name, point in written.items():
            self._add_friction(name, point)

    def forces(self) -> list[Node]:
        """Make the generalised force on each speed of a Lagrangian system. Call it only once."""
        kinematics = kinematics_of(self._system)
        rates = [*kinematics.slips.values(), *kinematics.rates(self.gaps.values())]
        rates += self.slips.values()
        forces = [ZERO] * len(kinematics.v)
        if rates:
            rows = transposed(jacobian(rates, kinematics.v))
            forces = matrix_times_vector(rows, [*self.multipliers, *self.others])
        for name, points in self._summarised.items():
            moving = kinematics.rates(point.gap for point in points.values())
            moving += [part for point in points.values() if point.friction for part in point.slip]
            forces = added(forces, self._generalised(name, set(walk(moving))))
        return forces

    def _generalised(self, name: str, resisted: set[Node]) -> list[Node]:
        """Make a variable for the force of the contact `name` on each speed that is `resisted`."""
        forces = []
        for speed in kinematics_of(self._system).v:
            force = ZERO
            if speed in resisted:
                force = self._variable("Q", f"{name}_{speed.name.removesuffix('_dot')}")
                self.others.append(force)
            forces.append(force)
        return forces

    def _add_friction(self, name: str, point: Contact) -> None:
        """Add the slip and Coulomb's law of a `point`, if it has friction."""
        if point.friction is None:
            return
        slips = self._components("slip", name, point)
        forces = [self.names[friction_force(name, index)] for index in range(len(slips))]
        self.slips |= zip(slips, point.slip, strict=True)
        self.others += forces
        normal = self.names[multiplier(name)]
        title = name.replace(FACE, " ")
        if point.friction.static is node(ROUGH):
            self.laws.append(Trigger(title, normal > 0, dict.fromkeys(slips, ZERO)))
            return
        self.limits.append(Limit(size_of(forces), point.friction.static * normal))
        drag = point.friction.kinetic * normal / size_of(slips)
        sliding = {force: -drag * slip for force, slip in zip(forces, slips, strict=True)}
        self.laws.append(Trigger(title, size_of(slips) > 0, sliding))

    def _variable(self, kind: str, name: str) -> Node:
        return variable(self._reserve(f"{kind}_{name.replace(FACE, '_')}"))

    def _components(self, kind: str, name: str, point: Contact) -> list[Node]:
        """Make a variable for each component of a `point`'s friction or slip, by that `kind`."""
        if len(point.slip) == 1:
            return [self._variable(kind, name)]
        return [self._variable(kind, f"{name}_{letter}") for letter in "abc"[: len(point.slip)]]


def _too_long_to_write(system: System) -> dict[str, dict[str, Contact]]:
    """Find the contacts between shapes that are not written out, each with its points."""
    groups: dict[str, dict[str, Contact]] = defaultdict(dict)
    for name, point in system.contacts.items():
        if point.sides:
            groups[point.corner or name][name] = point
    if sum(map(len, groups.values())) > MAX_WRITTEN_POINTS:
        return groups
    return {name: points for name, points in groups.items() if _is_long(list(points.values()))}


def _is_long(points: list[Contact]) -> bool:
    parts = walk(formula for point in points for formula in (point.gap, *point.slip))
    has_choices = any(part.op in ("where", "frozen") for part in parts)
    return has_choices or len(parts) > MAX_WRITTEN_NODES
