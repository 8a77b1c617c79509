"""Equations of motion on the graph, in first-order form: dx/dt = f(x, memory, t).

The variables x are the coordinates, and then any speeds or momenta. Memory changes only at events.
`Equations` is what every form of system gives. Two forms are here, and Lagrange's is in `lagrange`.

    ODEs:         dq/dt or d²q/dt² = f(x, t), as it was written
    Hamilton:     dq/dt = ∂H/∂p,  dp/dt = -∂H/∂q + Q

Q is the applied force: what the user gives, less ∂R/∂v for Rayleigh's dissipation function R.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from pendula.algebra.calculus import differential, gradient
from pendula.algebra.conditions import check_can_be_awaited, condition_in, intact
from pendula.algebra.formula_lists import substituted_list, subtracted
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Key,
    Node,
    any_of,
    dot,
    node,
    substitute,
    substituted,
    total,
    variable,
    walk,
)
from pendula.algebra.magnitude import is_typical
from pendula.algebra.translate import translate
from pendula.algebra.unpivoted import solve_any
from pendula.dynamics.kinematics import TIME, rate_of
from pendula.dynamics.points import names_in
from pendula.dynamics.rubbing.norms import dividing_norms
from pendula.dynamics.rubbing.terms import Division, split_forces
from pendula.dynamics.rubbing.unheld import softened, would_stick
from pendula.model.formulas import named_condition
from pendula.model.indices import read_indexed
from pendula.model.system import (
    Expression,
    JointForce,
    System,
    Unsolved,
    acceleration,
    friction_force,
    multiplier,
)

INTERNAL = "#"  # begins every name that is not the user's
EXPECTED_ENERGY = variable("#ledger")  # the energy at the start plus the work done since
ASK_AT = variable("#ask at")  # the time at which a Python controller is next asked
TANGENT = "#tangent "  # before a variable's name, for a small change in it

Rewrite = Callable[[Sequence[Node]], list[Node]]


def tangent_of(varied: Node) -> Node:
    """Give the variable for a small change in the variable or parameter `varied`."""
    return variable(TANGENT + varied.name)


class JumpResponse(NamedTuple):
    """What follows when a switch makes the momenta or the bodies' positions jump.

    Attributes:
        changes: What to add to the variables, to restore the momenta.
        momentum_energy: An energy that shows how far the momenta jumped.
        position_energy: An energy that shows how far the positions jumped. Nothing restores those.
    """

    changes: dict[Node, Node]
    momentum_energy: Node
    position_energy: Node


class Equations:
    """What every form of `system` gives, as formulas in the variables, memory, time and parameters.

    Attributes:
        q: The coordinates.
        freedoms: For each speed or momentum, the coordinate that it moves most.
        angles: The names of the coordinates that are angles.
        memory: What changes only at events, with its value at the start.
        rhs: The right-hand side: d/dt of each variable, beginning with the coordinates.
        formulas: What the right-hand side was derived from, beginning with any L or H.
        has_energy: Whether the system has an energy. If not, the next three are zero.
        energy: The total energy.
        kinetic: The part of the energy that is gone at rest.
        power: The rate at which the energy ought to change.
        momenta: The generalised momenta.
        inertias: ∂momentum/∂speed for each speed, which is the mass matrix's diagonal.
        continuous: What cannot jump without an impulse.
        applied: The generalised forces of friction and inputs.
        divisions: Those by a speed that are in the forces, where they are `softened`.
        multipliers: By name, Lagrange's multipliers of the constraints and then of the contacts.
        frictions: By name, the friction of each contact along each component of its slip.
        contact_modes: A variable for each contact, which is at least 1 while that is closed. Those
            of any rubs follow. With 0, a rub acts as it was written, and never sticks.
        independence: How independent the constraints are. It nears 0 at a singular position.
        mass_ratio: The lightest mass over the heaviest.
    """

    rhs: dict[Node, Node]
    formulas: list[Node]
    has_energy = True
    energy = ZERO
    kinetic = ZERO
    power = ZERO
    momenta: Sequence[Node] = ()
    inertias: Sequence[Node] = ()
    continuous: Sequence[Node] = ()
    applied: Sequence[Node] = ()
    divisions: Sequence[Division] = ()
    contact_modes: Sequence[Node] = ()
    independence = ONE
    mass_ratio = ONE

    def __init__(self, system: System) -> None:
        self.system = system
        self.q = [translate(symbol) for symbol in system.coordinates]
        self.freedoms = self.q
        self.multipliers: dict[str, Node] = {}
        self.frictions: dict[str, list[Node]] = {}
        self.angles = [symbol.name for symbol in system.angles]
        self.memory = {translate(name): translate(value) for name, value in system.memory.items()}
        if system.external:
            commands = map(translate, system.external.commands)
            self.memory |= dict.fromkeys([*commands, ASK_AT], ZERO)

    # The motion

    @property
    def variables(self) -> list[Node]:
        """The coordinates, and then any speeds or momenta."""
        return list(self.rhs)

    @cached_property
    def free_rhs(self) -> dict[Node, Node]:
        """The right-hand side with every contact open."""
        if not self.contact_modes:
            return self.rhs
        return substitute(self.rhs, dict.fromkeys(self.contact_modes, ZERO))

    @cached_property
    def start(self) -> dict[Node, Node]:
        """The variables and memory at the start, in terms of an experiment's values."""
        return {x: x for x in self.rhs} | self.memory

    @cached_property
    def projected(self) -> dict[Node, Node]:
        """The variables put back on the constraints and closed contacts. Empty without any."""
        return {}

    def rate(self, *formulas: Node) -> list[Node]:
        """Differentiate `formulas` of the coordinates and time along the motion."""
        coordinate_rates = {q: self.rhs[q] for q in self.q}
        return differential(formulas, coordinate_rates | {TIME: ONE})

    def _applied_forces(self) -> list[Node]:
        """Give the generalised force on each speed, less friction, in terms of the speeds."""
        system = self.system
        # A force is listed under a coordinate, or under a component of an angular velocity.
        speeds_by_key = {q: rate_of(q) for q in map(translate, system.coordinates)}
        for attitude in system.attitudes:
            speeds_by_key |= {speed: speed for speed in attitude.spin}
        speeds = list(speeds_by_key.values())
        given = {translate(key): force for key, force in system.forces.items()}
        frictions = gradient(self._dissipation(), speeds)
        return [
            translate(given.get(key, 0)) - friction
            for key, friction in zip(speeds_by_key, frictions, strict=True)
        ]

    def would_stick(self, reach: float = 1) -> Node:
        """Give the condition that friction which no solver holds has all but stopped a body.

        Args:
            reach: Multiplies the speed that counts as stopped.
        """
        unheld = [division for division in self.divisions if division.may_stick]
        return any_of(would_stick(self.rhs, division, reach) for division in unheld)

    def _dissipation(self) -> Node:
        """Give Rayleigh's dissipation function, with the drag on every body."""
        system = self.system
        dissipation = translate(system.dissipation)
        if system.drag != 0:
            velocities = [self.rate(*map(translate, body.position)) for body in system.bodies]
            squared_speeds = total(dot(velocity, velocity) for velocity in velocities)
            dissipation += translate(system.drag) * squared_speeds * 0.5
        return dissipation

    # Rest, and small motions

    @cached_property
    def net_forces(self) -> list[Node]:
        """What must be zero at rest, once the forces of any constraints and contacts are added."""
        return list(self.rhs.values())

    @property
    def rest_variables(self) -> list[Node]:
        """The variables that fix a state of rest. Any others are zero there."""
        if self.system.momenta:
            return self.variables
        return self.q

    def force_response(self, index: int) -> list[Node]:
        """Give what a unit force on the coordinate of this `index` adds to the right-hand side."""
        pushed = self.variables[index - len(self.q)]  # the last len(q) variables take forces
        return [node(x is pushed) for x in self.rhs]

    # For symplectic methods

    @property
    def canonical(self) -> list[Node]:
        """The coordinates and momenta, in which a symplectic method steps."""
        return [*self.q, *self.momenta]

    def canonical_rhs(self) -> list[Node]:
        """Give d/dt of each of the `canonical` variables."""
        return list(self.rhs.values())

    def from_canonical(self, canonical: Sequence[Node]) -> list[Node]:
        """Give the variables that go with new values of the `canonical` ones."""
        return list(canonical)

    # Impulses

    def jump_response(self, jumps: Rewrite, after: Rewrite) -> JumpResponse:
        """Find what must change in the variables if an event makes `continuous` formulas jump.

        Args:
            jumps: Gives the changes of some formulas at the event.
            after: Gives the values of some formulas after the event.
        """
        return JumpResponse({}, ZERO, ZERO)

    def after_shove(self, body: int, kick: Sequence[float]) -> dict[Node, Node]:
        """Give the speeds or momenta after an impulse on a body.

        Args:
            body: The body's index.
            kick: The impulse over the body's mass, along x, y and z, in m/s.
        """
        impulses = self._generalised_impulses(body, kick)
        return {p: p + impulse for p, impulse in zip(self.momenta, impulses, strict=False)}

    def _generalised_impulses(self, body: int, kick: Sequence[float]) -> list[Node]:
        """Give the impulse on each coordinate: ∂(m · position · kick)/∂q."""
        shoved = self.system.bodies[body]
        along_kick = dot(map(translate, shoved.position), map(node, kick))
        return gradient(translate(shoved.mass) * along_kick, self.q)

    # What users see

    @cached_property
    def shown(self) -> dict[str, Node]:
        """By name, the variables as users set and see them. With a chart, these are formulas."""
        return {x.name: x for x in self.rhs}

    @property
    def coordinate_names(self) -> list[str]:
        """The coordinates' names, as users see them."""
        return list(self.shown)[: len(self.q)]

    @property
    def partners(self) -> dict[str, str]:
        """By a coordinate's name, the name of its speed or momentum, if it has one."""
        shown_names = dict(zip(self.q, self.shown, strict=False))
        coordinates = [shown_names[q] for q in self.freedoms]
        speeds = list(self.shown)[len(self.q) :]
        return dict(zip(coordinates, speeds, strict=False))

    @property
    def independent(self) -> list[str]:
        """The names of the coordinates that are worth varying, with angles first.

        That leaves out a quaternion's scalar part, and what is `dependent` unless all are.
        """
        names = list(self.partners)
        angles = [name for name in self.angles if name in names]
        angles_first = list(dict.fromkeys(angles + names))
        free = [name for name in angles_first if name not in self.system.dependent]
        return free or angles_first

    @cached_property
    def places(self) -> list[Node]:
        """What tells two poses apart: the coordinates, or the bodies' positions with a chart."""
        if not self.system.chart:
            return self.q
        return [translate(x) for body in self.system.bodies for x in body.position]

    @cached_property
    def columns(self) -> dict[str, Node]:
        """The formula for each column of a run's table."""
        columns = {"t": TIME, **self.shown}
        if self.has_energy:
            columns["energy"] = self.energy
        return columns | self.in_state(self.system.columns)

    @cached_property
    def drawn(self) -> dict[str, Node]:
        """The formulas that the system's view needs, besides the columns."""
        return self.in_state(self.system.drawn)

    @cached_property
    def parts(self) -> dict[str, Node]:
        """The further named formulas that measures and conditions may use."""
        return self.in_state(self.system.parts)

    @cached_property
    def joint_forces(self) -> list[JointForce]:
        """The reaction in each joint for which it is known."""
        joints = self.system.joint_forces
        written = {part: part for joint in joints for part in (*joint.force, *joint.moment)}
        in_state = self.in_state(written)
        return [joint.rewritten(in_state.__getitem__) for joint in joints]

    @cached_property
    def _accelerations(self) -> dict[Node, Node]:
        """What `acceleration` of each speed stands for."""
        return {acceleration(v): intact(self.rhs[v]) for v in self.variables[len(self.q) :]}

    def in_state(self, named: Mapping[Key, Expression]) -> dict[Key, Node]:
        """Translate named expressions, and spell out the energy, multipliers and accelerations."""
        formulas = {name: translate(expression) for name, expression in named.items()}
        # They are kept intact for the flow, which adds what static friction does to them.
        meanings = {multiplier(name): intact(force) for name, force in self.multipliers.items()}
        for name, friction in self.frictions.items():
            meanings |= {friction_force(name, i): intact(part) for i, part in enumerate(friction)}
        meanings |= self._accelerations
        meanings[variable("energy")] = self.energy
        return substitute(formulas, meanings)

    def read(self, text: str, parameters: Collection[str], *, is_condition: bool = False) -> Node:
        """Read a user's formula, and give it in terms of the state.

        Args:
            text: The formula. It may name the columns, the `parts` and the parameters.
            parameters: The parameters' names.
            is_condition: Whether it must be a condition, such as "x > 1", and not a number.
        """
        named = self.parts | self.columns
        names = tuple(name for name in (*named, *parameters) if not name.startswith(INTERNAL))
        meanings = {variable(name): formula for name, formula in named.items()}
        conditions = []
        for name, formula in named.items():
            if condition := condition_in(formula):
                conditions.append(name)
                meanings[named_condition(name)] = condition
        written = read_indexed(
            text, self.system.counts, names, tuple(self.shown), is_condition, tuple(conditions)
        )
        in_state = substituted(written, meanings)
        if is_condition:
            check_can_be_awaited(in_state, [TIME, *self.variables])
        return in_state

    @cached_property
    def crease_sizes(self) -> list[str]:
        """The names of the typical sizes that set its rounded creases' widths. Empty if none."""
        return names_in(filter(is_typical, walk([*self.formulas, *self.drawn.values()])))


class OdeEquations(Equations):
    """A `system` that gives each coordinate's first or second derivative itself.

    Attributes:
        unsolved: The equations as they were written, with one for each coordinate.
        highest: For each coordinate, the variable whose rate its equation gives: it, or its rate.
    """

    has_energy = False

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.formulas = [translate(derivative) for derivative in system.derivatives]
        self.freedoms = [translate(symbol) for symbol in system.second_order]
        self.highest = [rate_of(q) if q in self.freedoms else q for q in self.q]
        self.rhs = {q: rate_of(q) for q in self.q}
        identity = [[node(q is other) for other in self.q] for q in self.q]
        self.unsolved = system.unsolved or Unsolved(identity, self.formulas)
        self.divisions = self._dry_divisions()
        self.formulas = softened(self.formulas, [division.norm for division in self.divisions])
        self.rhs |= zip(self.highest, self.formulas, strict=True)

    def _dry_divisions(self) -> list[Division]:
        """List the divisions as in dry friction, where a variable's rate holds its own size."""
        pairs = zip(self.highest, self.formulas, strict=True)
        norms = [norm for x, formula in pairs for norm in dividing_norms([formula], [x])]
        speeds = [part for part in walk(norms) if part in self.highest]
        divisions = split_forces(self.formulas, self.q, speeds, takes_terms=False).divisions
        return [division for division in divisions if division.may_stick and division.norm in norms]

    @cached_property
    def net_forces(self) -> list[Node]:
        """What must be zero at rest: the highest derivatives."""
        return self.formulas

    def force_response(self, index: int) -> list[Node]:
        """Give the effect of adding 1 to the equation of the coordinate with this `index`."""
        push = [node(q is self.q[index]) for q in self.q]
        effects = dict(zip(self.highest, solve_any(self.unsolved.mass, push), strict=True))
        return [effects.get(x, ZERO) for x in self.rhs]

    @property
    def canonical(self) -> list[Node]:
        """The variables, as there are no momenta."""
        return self.variables

    @property
    def independent(self) -> list[str]:
        """The names of all the coordinates, with angles first."""
        return list(dict.fromkeys(self.angles + self.coordinate_names))


class HamiltonEquations(Equations):
    """A `system` with a Hamiltonian. Its forces and columns may name the rates, which are ∂H/∂p."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        hamiltonian = translate(system.hamiltonian)
        self.momenta = [translate(symbol) for symbol in system.momenta]
        rates = gradient(hamiltonian, self.momenta)
        self._rate_formulas = dict(zip(map(rate_of, self.q), rates, strict=True))
        written = substituted_list(self._applied_forces(), self._rate_formulas)
        split = split_forces(written, self.q, self.momenta, takes_terms=False)
        self.divisions = split.divisions
        self.applied = softened(split.rest, [division.norm for division in self.divisions])
        forces = subtracted(self.applied, gradient(hamiltonian, self.q))
        self.rhs = dict(zip(self.canonical, [*rates, *forces], strict=True))
        self.formulas = [hamiltonian, *self.applied]

        self.energy = hamiltonian
        self.kinetic = hamiltonian - substituted(hamiltonian, dict.fromkeys(self.momenta, ZERO))
        self.power = dot(self.applied, rates) + gradient(hamiltonian, [TIME])[0]
        self.inertias = [
            1 / gradient(rate, [p])[0] for rate, p in zip(rates, self.momenta, strict=True)
        ]

    @cached_property
    def _accelerations(self) -> dict[Node, Node]:
        """What `acceleration` of each rate stands for: the time derivative of ∂H/∂p."""
        flow = self.rhs | {p: intact(self.rhs[p]) for p in self.momenta} | {TIME: ONE}
        changes = differential(self._rate_formulas.values(), flow)
        return dict(zip(map(acceleration, self._rate_formulas), changes, strict=True))

    def in_state(self, named: Mapping[Key, Expression]) -> dict[Key, Node]:
        """Translate `named` expressions, with each rate written as ∂H/∂p too."""
        return substitute(super().in_state(named), self._rate_formulas)
