"""The Euler-Lagrange equations, with multipliers for constraints and closed contacts.

    d/dt ∂L/∂v = Nᵀ ∂L/∂q + Q + Gᵀλ,    dq/dt = N v

They are written as M a = f + Gᵀλ, where M = ∂²L/∂v² and a = dv/dt. A free body's momentum p is in
its own axes, so f also has the term -ω × p of Euler's equations. The constraints are differentiated
until they are linear in a, and `Mobility` solves for a and λ. That lets the state drift off the
constraints, so it is projected back after each step.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from pendula.algebra.calculus import (
    cross,
    differential,
    gradient,
    jacobian,
    reverse_mode_gradient,
)
from pendula.algebra.formula_lists import added, flattened, substituted_list, subtracted
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Key,
    Node,
    apply,
    dependents,
    dot,
    node,
    substitute,
    substituted,
    variable,
    where,
)
from pendula.algebra.hessian import Hessian, SweptHessian, WrittenHessian, is_polynomial
from pendula.algebra.magnitude import typical
from pendula.algebra.tidy import TooLong, tidy
from pendula.algebra.translate import translate
from pendula.dynamics.constraints.reactions import Mobility
from pendula.dynamics.equations import Equations, JumpResponse, Rewrite
from pendula.dynamics.friction.forces import ContactForces
from pendula.dynamics.friction.points import Rub
from pendula.dynamics.gaps import leap_threshold
from pendula.dynamics.kinematics import TIME, kinematics_of, rate_of
from pendula.dynamics.rubbing.norms import dividing_norms
from pendula.dynamics.rubbing.terms import split_forces
from pendula.dynamics.rubbing.unheld import softened
from pendula.dynamics.variable_mass import carried_momenta, thrust
from pendula.model.contact_modes import SLIDING
from pendula.model.cost import MAX_WRITTEN_SPEEDS
from pendula.model.system import Expression, Symbol, System, contact_mode, friction_force

Gradient = Callable[[Node, Sequence[Node]], list[Node]]

# Each goes before a name, to make that of an internal variable.
DEVIATION = "#step "  # a variable's distance from the rest that it is expanded about
IMPULSE = "#impulse "  # an impulse along a speed
RUB = "#rub "  # before an index, as the name of dry friction that was written as a force


class _MassAndForce(NamedTuple):
    """M and f in M a = f, without the forces of constraints and contacts."""

    mass: Hessian
    force: list[Node]


class LagrangeEquations(Equations):
    """A `system` that is written with bodies or a Lagrangian. Its variables are `q` and `v`.

    Attributes:
        kinematics: The coordinates, speeds and constraints.
        v: The speeds.
        lagrangian: L, to second order if the system has an `expansion_point`.
        mass: The mass matrix M.
        force: The force f on each speed, without those of constraints and contacts.
        mobility: The solver for motion under the constraints and closed contacts.
        is_closed: For each contact, the condition that it is closed.
        rubs: The dry friction that was written as a force. `force` and `applied` have it as it
            slides, but in the right-hand side it can stick.
        contact_forces: The contacts and the rubs, if compiled loops solve them. Otherwise None.
    """

    rubs: Sequence[Rub] = ()
    contact_forces: ContactForces | None = None

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.kinematics = kinematics_of(system)
        self.q = self.kinematics.q
        self.v = self.kinematics.v
        self.freedoms = self.kinematics.freedoms
        # Under a Lagrangian that is written out, the bodies are only drawn.
        self._bodies = system.bodies if system.lagrangian is None else ()
        # Reverse mode keeps rigid bodies' equations short. Forward mode suits a few particles.
        has_rigid_body = any(len(body.inertia) == 3 for body in system.bodies)
        self._is_large = len(self.v) > MAX_WRITTEN_SPEEDS
        self._gradient = reverse_mode_gradient if has_rigid_body or self._is_large else gradient

        self._derive_energy()
        self._derive_forces()
        self._prepare_constraints()
        if system.needs_contact_solver or self.rubs:
            self._solve_by_loops()
        else:
            self._solve_by_formulas()

    def _derive_energy(self) -> None:
        """Set the Lagrangian, and the momenta and energies that follow from it."""
        self.lagrangian = self.kinematics.lagrangian
        if self.system.expansion_point:
            rest = list(map(translate, self.system.expansion_point))
            self.lagrangian = self._to_second_order(self.lagrangian, rest)
        self.momenta = self._gradient(self.lagrangian, self.v)
        self.energy = dot(self.v, self.momenta) - self.lagrangian
        self.kinetic = self.energy - substituted(self.energy, self.kinematics.at_rest)
        positions = [translate(x) for body in self._bodies for x in body.position]
        # These cannot jump without an impulse.
        self.continuous = [*self.momenta, *positions]

    def _to_second_order(self, formula: Node, coordinates: Sequence[Node]) -> Node:
        """Give a formula's Taylor polynomial of degree 2, about rest at these coordinates."""
        rest = dict(zip(self.q, coordinates, strict=True)) | self.kinematics.at_rest
        deviations = {x: variable(DEVIATION + x.name) for x in rest}
        # With a placeholder for each deviation δ, these are Df · δ and δᵀ D²f δ.
        (first,) = differential([formula], deviations)
        (second,) = differential([first], deviations)
        from_rest = {deviations[x]: x - rest[x] for x in rest}
        return substituted(formula + first + 0.5 * second, rest | from_rest)

    def _derive_forces(self) -> None:
        """Set the applied forces, and then M and f."""
        rest, terms, self.divisions = split_forces(self._applied_forces(), self.q, self.v)
        self._dry_terms = {f"{RUB}{index}": term for index, term in enumerate(terms)}
        self.rubs = [
            Rub(name, term.slip, term.load, term.static) for name, term in self._dry_terms.items()
        ]
        self.applied = softened(rest, [division.norm for division in self.divisions])
        for body in self._bodies:
            if body.exhaust:
                # The body's mass changes, as a rocket's does.
                self.applied = added(self.applied, thrust(body, self.kinematics))
        self.formulas = [
            self.lagrangian,
            *self.applied,
            *flattened([*rub.slip, rub.static] for rub in self.rubs),
            *map(translate, self.system.constraints.values()),
            *self.kinematics.gaps.values(),
            *self._driven_slips(),
        ]
        self.mass, self.force = self._cheapest_mass_and_force()
        self._add_rubs()

    def _driven_slips(self) -> list[Node]:
        """List what changes with time in the contacts' friction, as when a table is jerked."""
        rubbing = [contact for contact in self.system.contacts.values() if contact.friction]
        slips = flattened(contact.slip for contact in rubbing)
        formulas = substituted_list(slips, self.kinematics.at_rest)
        formulas += flattened(contact.friction or () for contact in rubbing)
        driven = dependents(formulas, [TIME])
        return [formula for formula in formulas if formula in driven]

    def _add_rubs(self) -> None:
        """Add the rubs to the forces, and keep those forces also without what the solver finds."""
        self._unsolved_applied = self.applied
        self._unsolved_force = self.force
        for name, term in self._dry_terms.items():
            sliding = term.sliding_forces(self.v)
            self.applied = added(self.applied, sliding)
            self.force = added(self.force, sliding)
            unsolved = [where(contact_mode(name) > 0.5, 0, force) for force in sliding]
            self._unsolved_applied = added(self._unsolved_applied, unsolved)
            self._unsolved_force = added(self._unsolved_force, unsolved)

    @property
    def printed_force(self) -> list[Node]:
        """`force` as a book has it, with no case for when a rub is at rest."""
        squares = [term.norms[0].args[0] for term in self._dry_terms.values()]
        rests = [apply("equal", square, 0) for square in squares]
        return substituted_list(self.force, dict.fromkeys(rests, ZERO))

    def _force(self, lagrangian: Node, gradient_of: Gradient) -> list[Node]:
        """Give f in the Euler-Lagrange equations M a = f, differentiating by `gradient_of`."""
        momenta = dict(zip(self.v, gradient_of(lagrangian, self.v), strict=True))
        dl_dq = self.kinematics.along_speeds(gradient_of(lagrangian, self.q))
        # The part of d/dt ∂L/∂v that is not M a.
        inertial = dict(zip(self.v, self.rate(*momenta.values()), strict=True))
        # A free body's momentum is in its own turning axes, which adds Euler's term ω × p.
        for attitude in self.system.attitudes:
            angular_momentum = [momenta[speed] for speed in attitude.spin]
            gyroscopic = cross(attitude.spin, angular_momentum)
            for speed, torque in zip(attitude.spin, gyroscopic, strict=True):
                inertial[speed] += torque
        return added(subtracted(dl_dq, inertial.values()), self.applied)

    def _written_out(self, lagrangian: Node) -> _MassAndForce:
        """Derive every entry of M, and f, from this `lagrangian`."""
        mass = jacobian(self._gradient(lagrangian, self.v), self.v)
        return _MassAndForce(WrittenHessian(mass), self._force(lagrangian, self._gradient))

    def _tidied(self) -> _MassAndForce:
        """Derive every entry of M, and f, with their terms collected, or raise TooLong."""
        others = [*self.q, *self.memory, TIME]
        (lagrangian,) = tidy([self.lagrangian], self.v, others)
        mass, force = self._written_out(lagrangian)
        entries = tidy(flattened([*mass.entries, force]), self.v, others)
        size = len(self.v)
        # The entries are the rows of M, and then f as one more row.
        rows = [entries[i : i + size] for i in range(0, len(entries), size)]
        return _MassAndForce(WrittenHessian(rows[:-1]), force=rows[-1])

    def _swept(self) -> _MassAndForce:
        """Derive M and f in a form whose size goes as that of the Lagrangian."""
        force = self._force(self.lagrangian, reverse_mode_gradient)
        return _MassAndForce(SweptHessian(self.lagrangian, self.v), force)

    def _cheapest_mass_and_force(self) -> _MassAndForce:
        """Derive M and f in each way that may suit, and keep whichever takes fewest operations.

        Tidying halves the work for short linkages, but can swell a landscape. Sweeping wins for
        long ones, unless constraints and contacts need many more solves.
        """
        can_sweep = is_polynomial(self.lagrangian, self.v)
        if can_sweep and self._is_large:
            return self._swept()
        candidates = [self._written_out(self.lagrangian)]
        with suppress(TooLong):
            candidates.append(self._tidied())
        if can_sweep and not (self.system.constraints or self.system.contacts):
            candidates.append(self._swept())

        def operation_count(candidate: _MassAndForce) -> int:
            accelerations = candidate.mass.solve(candidate.force)
            return len(dependents(accelerations, [*self.v, *self.q, *self.memory, TIME]))

        return min(candidates, key=operation_count)

    def _prepare_constraints(self) -> None:
        """Set the mobility and what follows from it, and the contacts' modes."""
        kinematics = self.kinematics
        self.mobility = Mobility(kinematics, self.mass)
        self.independence = self.mobility.independence
        self.mass_ratio = self.mobility.mass_ratio
        self.inertias = self.mobility.mass.diagonal
        self.contact_modes = [contact_mode(name) for name in kinematics.gaps]
        # A contact's mode is 1 while it is closed, and at most 0 while it is open.
        self.is_closed = [mode > 0.5 for mode in self.contact_modes]

    def _solve_by_loops(self) -> None:
        """Set the right-hand side, the multipliers and the power, by the contact solver."""
        kinematics = self.kinematics
        solved = ContactForces(kinematics, self.mobility, self._unsolved_force, self.rubs)
        self.contact_modes = [point.mode for point in solved.points]
        self.contact_forces = solved
        self.multipliers = dict(zip(kinematics.slips, solved.constraint_multipliers, strict=True))
        constraint_power = self._power(list(kinematics.slips.values()))
        self.power = constraint_power + solved.power
        for point, (normal, *friction) in zip(solved.points, solved.forces, strict=True):
            if point.contact:
                self.multipliers[point.name] = normal
            self.frictions[point.name] = friction
        self.rhs = kinematics.coordinate_rates | dict(
            zip(self.v, solved.accelerations, strict=True)
        )

    def _solve_by_formulas(self) -> None:
        """Set the right-hand side, the multipliers and the power, with no friction of contacts."""
        kinematics = self.kinematics
        self._gap_rates = kinematics.rates(kinematics.gaps.values())
        # Each is G v + b = 0. Its rate is G a + bias, so the bias is its rate at constant speeds.
        self._velocity_constraints = [*kinematics.slips.values(), *self._gap_rates]
        biases = kinematics.rates(self._velocity_constraints)
        accelerations, multipliers = self.mobility.solve(self.force, biases, self.is_closed)
        names = [*kinematics.slips, *kinematics.gaps]
        self.multipliers = dict(zip(names, multipliers, strict=True))
        # Friction whose coefficients are zero may have been left out, but its columns remain.
        contacts = self.system.contacts
        self.frictions = {name: [ZERO] * len(contacts[name].slip) for name in contacts}
        self.rhs = kinematics.coordinate_rates | dict(zip(self.v, accelerations, strict=True))
        self.power = self._power(self._velocity_constraints)

    def _power(self, constraints: Sequence[Node]) -> Node:
        """Give dE/dt = Q · v - ∂L/∂t - λ · b, where the `constraints` are G v + b = 0."""
        offsets = substituted_list(constraints, self.kinematics.at_rest)
        (dl_dt,) = self.kinematics.rates_at_rest([self.lagrangian])
        work = dot(self._unsolved_applied, self.v)
        return work - dl_dt - dot(self.multipliers.values(), offsets)

    def rate(self, *formulas: Node) -> list[Node]:
        """Differentiate `formulas` in time along the motion, with the speeds held constant."""
        return self.kinematics.rates(formulas)

    @property
    def gap_accelerations(self) -> list[Node]:
        """The second derivative in time of each contact's gap."""
        return differential(self._gap_rates, self.rhs | {TIME: ONE})

    @cached_property
    def net_forces(self) -> list[Node]:
        """What must be zero at rest, once the forces of any constraints and contacts are added."""
        return self.force

    def force_response(self, index: int) -> list[Node]:
        """Give what a unit force along the speed with this `index` adds to the right-hand side."""
        force = [node(i == index) for i in range(len(self.v))]
        if self.contact_forces:
            return [ZERO] * len(self.q) + self.contact_forces.respond(force)
        no_biases = [ZERO] * len(self._velocity_constraints)
        accelerations = self.mobility.solve(force, no_biases, self.is_closed).motion
        return [ZERO] * len(self.q) + accelerations

    @cached_property
    def projected(self) -> dict[Node, Node]:
        """The variables put back on the constraints and closed contacts. Empty without any.

        The coordinates take one Newton step, the least as weighed by the mass matrix. Then the
        speeds do. A contact whose gap has leapt open does not pull its body back.
        """
        kinematics = self.kinematics
        if self.contact_forces:
            return self.contact_forces.projected()
        if not (self.multipliers or kinematics.norms):
            return {}
        no_force = [ZERO] * len(self.v)
        gaps = list(kinematics.gaps.values())
        holds = [
            is_closed & ~(gap > leap_threshold(gap))
            for is_closed, gap in zip(self.is_closed, gaps, strict=True)
        ]
        # Rolling has no residual in the coordinates.
        residuals = [kinematics.holonomic.get(name, ZERO) for name in kinematics.slips]
        shift = self.mobility.solve(no_force, residuals + gaps, holds).motion
        coordinates = kinematics.displaced(shift)

        residuals = substituted_list(self._velocity_constraints, coordinates)
        changes = self.mobility.solve(no_force, residuals, holds).motion
        return coordinates | dict(zip(self.v, added(self.v, changes), strict=True))

    @property
    def canonical(self) -> list[Node]:
        """The coordinates and momenta. With constraints or free bodies, the variables instead."""
        if self.system.is_constrained:
            return self.variables
        return super().canonical

    def canonical_rhs(self) -> list[Node]:
        """Give d/dt of each of the `canonical` variables. For a momentum it is ∂L/∂q + Q + Gᵀλ."""
        if self.system.is_constrained:
            return super().canonical_rhs()
        if self.contact_forces:
            contact_forces = self.contact_forces.generalised
        else:
            contact_forces = self.mobility.forces(list(self.multipliers.values()))
        forces = added(gradient(self.lagrangian, self.q), self._unsolved_applied)
        return [*self.v, *added(forces, contact_forces)]

    def from_canonical(self, canonical: Sequence[Node]) -> list[Node]:
        """Give the variables that go with new values of the `canonical` ones.

        The speeds are one Newton step on from the present ones. That is exact if L is quadratic in
        the speeds.
        """
        if self.system.is_constrained:
            return super().from_canonical(canonical)
        coordinates = canonical[: len(self.q)]
        momenta = canonical[len(self.q) :]
        changes = self.mass.solve(subtracted(momenta, self.momenta))
        at_new_coordinates = dict(zip(self.q, coordinates, strict=True))
        return [*coordinates, *substituted_list(added(self.v, changes), at_new_coordinates)]

    def jump_response(self, jumps: Rewrite, after: Rewrite) -> JumpResponse:
        """Find the change of the speeds that keeps the momenta as they were across an event.

        Args:
            jumps: Gives the changes of some formulas at the event.
            after: Gives the values of some formulas after the event.
        """
        lost_momenta = [-jump for jump in jumps(self.momenta)]
        for body in self._bodies:
            if body.exhaust:
                lost_momenta = added(lost_momenta, carried_momenta(body, self.kinematics, jumps))
        leap_impulses = self._leap_impulses(jumps)

        # The response is that of the system after the event, but the impulses must not be rewritten
        # by `after`. So placeholders stand for them until then.
        placeholders = [variable(IMPULSE + speed.name) for speed in self.v]
        response = after(self.mobility.respond(placeholders))

        def response_to(impulses: Sequence[Node]) -> list[Node]:
            return substituted_list(response, dict(zip(placeholders, impulses, strict=True)))

        changes = response_to(lost_momenta)
        return JumpResponse(
            changes=dict(zip(self.v, changes, strict=True)),
            momentum_energy=dot(lost_momenta, changes),
            position_energy=dot(leap_impulses, response_to(leap_impulses)),
        )

    def _leap_impulses(self, jumps: Rewrite) -> list[Node]:
        """Give the impulse on each speed that would move the bodies by their jumps in the own time.

        A jump at right angles to every motion, as in a pumped swing, gives none.

        `jumps` gives the changes of some formulas at an event. The own time, `typical("t")`, is
        that in which the motion changes markedly.
        """
        impulses = [ZERO] * len(self.q)
        for body in self._bodies:
            position = list(map(translate, body.position))
            momentum = [translate(body.mass) * jump / typical("t") for jump in jumps(position)]
            own = [dot(momentum, differential(position, {q: ONE})) for q in self.q]
            impulses = added(impulses, own)
        return self.kinematics.along_speeds(impulses)

    def after_shove(self, body: int, kick: Sequence[float]) -> dict[Node, Node]:
        """Give the speeds after an impulse on a body, under the constraints.

        Args:
            body: The body's index.
            kick: The impulse over the body's mass, along x, y and z, in m/s.
        """
        impulses = self.kinematics.along_speeds(self._generalised_impulses(body, kick))
        speeds = added(self.v, self.mobility.respond(impulses))
        return dict(zip(self.v, speeds, strict=True))

    def in_state(self, named: Mapping[Key, Expression]) -> dict[Key, Node]:
        """Translate `named` expressions, with the friction that joints bear at rest too."""
        formulas = {name: translate(expression) for name, expression in named.items()}
        return super().in_state(substitute(formulas, self._joint_components))

    @cached_property
    def _joint_components(self) -> dict[Node, Node]:
        """Each component of a joint's force that divides by a speed, with a value at rest too."""
        if not (self.rubs or self.divisions):
            return {}
        written = flattened((*joint.force, *joint.moment) for joint in self.system.joint_forces)
        norms = [division.norm for division in self.divisions]
        true = written
        for name, term in self._dry_terms.items():
            if set(term.norms).isdisjoint(dividing_norms(true, self.v)):
                continue
            friction = [friction_force(name, index) for index in range(len(term.slip))]
            true = term.solved_in(true, friction, contact_mode(name) > SLIDING)
        pairs = zip(written, softened(true, norms), strict=True)
        return {old: new for old, new in pairs if old.args}

    @cached_property
    def shown(self) -> dict[str, Node]:
        """By name, the variables as users set and see them. With a chart, these are formulas."""
        chart = self.system.chart
        if chart is None:
            return super().shown
        coordinates = _translated(chart.shown)
        variables = [*coordinates, *map(rate_of, coordinates)]
        formulas = [*coordinates.values(), *self.rate(*coordinates.values())]
        return {x.name: formula for x, formula in zip(variables, formulas, strict=True)}

    @cached_property
    def start(self) -> dict[Node, Node]:
        """The variables and memory at the start, in terms of an experiment's values."""
        chart = self.system.chart
        if chart is None:
            return super().start
        shown_coordinates = [translate(symbol) for symbol in chart.shown]
        return with_rates(_translated(chart.start), shown_coordinates) | self.memory


def _translated(mapping: Mapping[Symbol, Expression]) -> dict[Node, Node]:
    """Put a mapping from SymPy's symbols to its expressions on the graph."""
    return {translate(symbol): translate(expression) for symbol, expression in mapping.items()}


def with_rates(new: Mapping[Node, Node], old: Sequence[Node]) -> dict[Node, Node]:
    """Extend a change of coordinates to their rates, by the chain rule.

    Args:
        new: The formula for each new coordinate.
        old: The coordinates that those formulas are written in.
    """
    rates = differential(new.values(), {q: rate_of(q) for q in old})
    return {**new, **dict(zip(map(rate_of, new), rates, strict=True))}
