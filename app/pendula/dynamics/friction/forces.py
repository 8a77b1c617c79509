"""The forces of the contacts in their present modes, and the projection onto those modes.

A closed contact keeps its gap's acceleration at zero, and a stuck one its slip's too. A sliding one
has its force tilted against its slip, by Coulomb's law. Constraints are solved first, so contacts
act within the motions that those allow.
"""

from collections.abc import Sequence

from pendula.algebra.formula_lists import added, flattened, substituted_list, subtracted
from pendula.algebra.graph import ONE, ZERO, Node, any_of, apply, dot, total, where
from pendula.dynamics.constraints.reactions import Mobility
from pendula.dynamics.friction.points import Rub, contact_points
from pendula.dynamics.friction.records import HELD, TILTED
from pendula.dynamics.friction.solver import ContactSolver, Fields, Vector
from pendula.dynamics.gaps import leap_threshold
from pendula.dynamics.kinematics import Kinematics


class ContactForces:
    """Solves a system's motion with its contacts.

    Args:
        kinematics: The system's.
        mobility: Its solver for the constraints.
        force: That on each speed, without those of constraints and contacts.
        rubs: Its friction that was written as a force, and is not in `force`.

    Attributes:
        points: The contacts, and then the rubs. Each list here has an entry for each.
        solver: Makes calls of the compiled loops.
        biases: The rates of each one's rates, while no speed changes.
        free_accelerations: Those of the speeds, with no forces of contacts.
        accelerations: Those with them.
        forces: Each one's normal force, and then its friction along each component of its slip.
        tolerances: A force at each so weak that it may be rounding.
        summary: The solve's record of SUMMARY.
        generalised: All their force on each speed.
        constraint_multipliers: Those of the system's constraints.
    """

    def __init__(
        self, kinematics: Kinematics, mobility: Mobility, force: Vector, rubs: Sequence[Rub]
    ) -> None:
        self._kinematics = kinematics
        self._mobility = mobility
        self.points = contact_points(kinematics, rubs)
        rates = [point.rates for point in self.points]
        self.solver = ContactSolver(rates, kinematics.v, mobility.respond)
        self.biases = self._by_point(kinematics.rates(flattened(rates)))

        constraint_biases = kinematics.rates(kinematics.slips.values())
        self.free_accelerations = mobility.without_contacts(force, constraint_biases).motion
        solved = self.solver.forces(self.free_accelerations, self._in_modes(self.biases))
        # These choices let the solve fold away where every mode is replaced by zero.
        any_acts = any_of(point.is_closed for point in self.points)
        pairs = zip(solved.motion, self.free_accelerations, strict=True)
        self.accelerations = [where(any_acts, held, free) for held, free in pairs]
        self.forces = [
            [where(point.is_closed, part, 0) for part in record.vector("force", len(point.rates))]
            for point, record in zip(self.points, solved.points, strict=True)
        ]
        self.tolerances = [apply("frozen", record.number("tolerance")) for record in solved.points]
        self.summary = solved.summary
        self.generalised = self.solver.generalised(self.forces)
        whole_force = added(force, self.generalised)
        self.constraint_multipliers = mobility.without_contacts(
            whole_force, constraint_biases
        ).multipliers

    def _by_point(self, formulas: Vector) -> list[list[Node]]:
        """Divide `formulas`, which have one for each of the points' rates, among the points."""
        remaining = iter(formulas)
        return [[next(remaining) for _ in point.rates] for point in self.points]

    def _in_modes(self, biases: Sequence[Vector], has_offsets: bool = True) -> list[Fields]:
        """Give the fields for a solve with these `biases`. It is linear unless it `has_offsets`."""
        fields: list[Fields] = []
        for point, bias in zip(self.points, biases, strict=True):
            normal: Fields = {"presses": point.is_closed}
            offset = point.last_force
            if point.contact is None:
                normal = {"is_loaded": ONE}
                offset[0] = ONE
            offset = [where(point.is_closed, part, 0) for part in offset if has_offsets]
            friction: Fields = {"grip": point.grip, "tilt": [ZERO, *point.tilt]}
            fields.append({**normal, **friction, "offset": offset, "bias": bias})
        return fields

    @property
    def power(self) -> Node:
        """The contacts' rate of work: that of surfaces that move, less the heat of sliding."""
        rates = flattened(point.rates for point in self.points)
        of_surfaces = self._by_point(substituted_list(rates, self._kinematics.at_rest))
        return total(
            dot(force, subtracted([ZERO, *point.slip], moving))
            for point, force, moving in zip(self.points, self.forces, of_surfaces, strict=True)
        )

    def respond(self, force: Vector) -> list[Node]:
        """Give the accelerations that a further `force` on each speed adds, in these modes."""
        fields = self._in_modes([()] * len(self.points), has_offsets=False)
        return self.solver.forces(self._mobility.respond(force), fields).motion

    def projected(self) -> dict[Node, Node]:
        """Give the variables after a step of Newton's method towards the constraints and modes."""
        kinematics = self._kinematics
        no_force = [ZERO] * len(kinematics.v)
        # A contact whose gap has leapt open does not pull its body back.
        holds = [
            point.is_closed & ~(point.gap > leap_threshold(point.gap)) if point.contact else ZERO
            for point in self.points
        ]
        residuals = [kinematics.holonomic.get(name, ZERO) for name in kinematics.slips]
        shift = self._mobility.without_contacts(no_force, residuals).motion
        pairs = zip(self.points, holds, strict=True)
        fields: list[Fields] = [{"presses": held, "bias": [point.gap]} for point, held in pairs]
        coordinates = kinematics.displaced(self.solver.forces(shift, fields).motion)

        residuals = substituted_list(kinematics.slips.values(), coordinates)
        changes = self._mobility.without_contacts(no_force, residuals).motion
        rates = substituted_list(flattened(point.rates for point in self.points), coordinates)
        fields = [
            {"presses": held, "grip": where(point.is_stuck, HELD, TILTED), "bias": own_rates}
            for point, held, own_rates in zip(
                self.points, holds, self._by_point(rates), strict=True
            )
        ]
        speeds = added(kinematics.v, self.solver.forces(changes, fields).motion)
        return coordinates | dict(zip(kinematics.v, speeds, strict=True))
