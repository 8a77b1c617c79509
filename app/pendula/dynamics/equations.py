"""Equations of motion on the graph, as first-order equations in named variables, whatever form they were written in."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from pendula.algebra.calculus import differential, gradient
from pendula.algebra.conditions import is_nan_guard
from pendula.algebra.formula import read_condition, read_formula
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    dependents,
    dot,
    is_sum_of_squares,
    node,
    substitute,
    substituted,
    total,
    variable,
    walk,
)
from pendula.algebra.magnitude import is_typical, magnitude
from pendula.algebra.translate import translate
from pendula.dynamics.kinematics import TIME as TIME
from pendula.dynamics.kinematics import rate_of as rate_of
from pendula.model.system import Expression, System, multiplier

# No formula can spell a name with '#', so these never meet a user's.
EXPECTED_ENERGY = variable("#ledger")  # the energy at the start plus the work done since
ASK_AT = variable("#ask at")  # when an External controller is next asked

Rewrite = Callable[[Sequence[Node]], list[Node]]

CREEP = 1e-5  # of a typical speed. Dry friction in a plane turns round over this, since at rest it has no direction.


def tangent_of(each: Node) -> Node:
    """A small change in it."""
    return variable(f"#tangent {each.name}")


class Equations:
    """What every form gives. Each attribute is in terms of the variables, memory, time and parameters."""

    slopes: dict[
        Node, Node
    ]  # d/dt of each variable: the coordinates `q`, then any rates or momenta
    formulas: list[Node]  # what the slopes were derived from
    has_energy = True
    energy = kinetic = power = ZERO  # `power` is the rate at which the energy ought to change
    momenta: Sequence[Node] = ()
    inertias: Sequence[Node] = ()  # ∂momentum/∂rate, for each coordinate
    continuous: Sequence[Node] = ()  # what cannot jump without an impulse
    applied: Sequence[Node] = ()  # the generalised forces of friction and inputs
    independence = (
        ONE  # of the constraints from each other, which all but vanishes at a singular position
    )
    evenness = ONE  # the lightest mass over the heaviest
    contact_modes: Sequence[Node] = ()  # 1 while a contact is closed, else 0

    def __init__(self, system: System) -> None:
        self.system = system
        self.q = self.freedoms = [translate(each) for each in system.coordinates]
        self.multipliers: dict[str, Node] = {}  # of the constraints, then of the contacts
        self.angles = [each.name for each in system.angles]
        self.memory = {translate(name): translate(value) for name, value in system.memory.items()}
        if system.external:
            self.memory |= dict.fromkeys([*map(translate, system.external.commands), ASK_AT], ZERO)

    @property
    def variables(self) -> list[Node]:
        return list(self.slopes)

    @cached_property
    def free_slopes(self) -> dict[Node, Node]:
        """With every contact open."""
        return (
            substitute(self.slopes, dict.fromkeys(self.contact_modes, ZERO))
            if self.contact_modes
            else self.slopes
        )

    @cached_property
    def projected(self) -> dict[Node, Node]:
        """The variables put back on the constraints and closed contacts, if there are any to drift from."""
        return {}

    @cached_property
    def balance(self) -> list[Node]:
        """What must be zero at rest, once the forces of any constraints and contacts are added."""
        return list(self.slopes.values())

    @property
    def resting(self) -> list[Node]:
        """The variables that fix a state of rest. Any others are zero there."""
        return self.q if self.system.is_lagrangian else self.variables

    def response(self, index: int) -> list[Node]:
        """What a unit input on one coordinate adds to each slope."""
        return [node(each is self.variables[index - len(self.q)]) for each in self.slopes]

    @property
    def canonical(self) -> list[Node]:
        """Coordinates and momenta, in which a symplectic method steps."""
        return [*self.q, *self.momenta]

    def canonical_slopes(self) -> list[Node]:
        return list(self.slopes.values())

    def from_canonical(self, canonical: Sequence[Node]) -> list[Node]:
        """The variables that go with those."""
        return list(canonical)

    def across(self, jumps: Rewrite, after: Rewrite) -> tuple[dict[Node, Node], Node, Node]:
        """What must change in the variables if `continuous` formulas jump, and two energies that show by how much.

        `jumps` gives formulas' changes at an event, and `after` their new values. The first energy is for the momenta,
        which the change makes good. The second is for the bodies' positions.
        """
        return {}, ZERO, ZERO

    def after_shove(self, body: int, kick: Sequence[float]) -> dict[Node, Node]:
        """The state after an impulse on a body, of its mass times `kick`."""
        return {
            p: p + impulse
            for p, impulse in zip(self.momenta, self._impulses(body, kick), strict=False)
        }

    def _impulses(self, body: int, kick: Sequence[float]) -> list[Node]:
        shoved = self.system.bodies[body]
        return gradient(
            translate(shoved.mass) * dot(map(translate, shoved.position), map(node, kick)), self.q
        )

    def rate(self, *outputs: Node) -> list[Node]:
        """d/dt of formulas in the coordinates and time."""
        return differential(outputs, {**{each: self.slopes[each] for each in self.q}, TIME: ONE})

    def _applied(self) -> list[Node]:
        """In terms of the rates."""
        system, spins = (
            self.system,
            [each for attitude in self.system.attitudes for each in attitude.spin],
        )
        pushed = {each: rate_of(each) for each in map(translate, system.coordinates)} | {
            each: each for each in spins
        }
        rates, forces = (
            list(pushed.values()),
            {translate(name): each for name, each in system.forces.items()},
        )
        dissipation = translate(system.dissipation)
        if system.drag != 0:
            velocities = [self.rate(*map(translate, body.position)) for body in system.bodies]
            dissipation += (
                translate(system.drag) * total(dot(each, each) for each in velocities) * 0.5
            )
        parts = zip(pushed, gradient(dissipation, rates), strict=True)
        return _creeping(
            [translate(forces.get(name, 0)) - resistance for name, resistance in parts], rates
        )

    @cached_property
    def shown(self) -> dict[str, Node]:
        """The variables as users set and see them: coordinates, then any rates or momenta."""
        return {each.name: each for each in self.slopes}

    @property
    def coordinate_names(self) -> list[str]:
        return list(self.shown)[: len(self.q)]

    @property
    def partners(self) -> dict[str, str]:
        """By coordinate, the name of its rate or momentum, if it has one."""
        names = dict(zip(self.q, self.shown, strict=False))
        return dict(
            zip(
                map(names.__getitem__, self.freedoms), list(self.shown)[len(self.q) :], strict=False
            )
        )

    @property
    def independent(self) -> list[str]:
        """The coordinates that are worth varying: not `dependent`, and not a quaternion's first part. Angles first."""
        names = [*self.partners] or self.coordinate_names
        names = [*dict.fromkeys([*(name for name in self.angles if name in names), *names])]
        return [name for name in names if name not in self.system.dependent] or names

    @cached_property
    def places(self) -> list[Node]:
        """What tells two states apart: the coordinates, or the bodies' positions if charts come and go."""
        bodies = self.system.bodies
        return (
            [translate(part) for body in bodies for part in body.position]
            if self.system.chart
            else self.q
        )

    @cached_property
    def start(self) -> dict[Node, Node]:
        """The variables and memory from an experiment's values."""
        return {each: each for each in self.slopes} | self.memory

    @cached_property
    def columns(self) -> dict[str, Node]:
        """A trajectory's table."""
        energy = {"energy": self.energy} if self.has_energy else {}
        return {"t": TIME, **self.shown, **energy, **self._observed(self.system.columns)}

    @cached_property
    def drawn(self) -> dict[str, Node]:
        return self._observed(self.system.drawn)

    @cached_property
    def parts(self) -> dict[str, Node]:
        return self._observed(self.system.parts)

    def _observed(self, named: Mapping[str, Expression]) -> dict[str, Node]:
        found = {
            name: translate(value, along=lambda f: self.rate(f)[0]) for name, value in named.items()
        }
        forces = {multiplier(name): each for name, each in self.multipliers.items()}
        return substitute(found, {variable("energy"): self.energy} | forces)

    def read(self, text: str, parameters: Collection[str], *, is_condition: bool = False) -> Node:
        """A user's formula in the columns, the system's named parts and these parameters."""
        named = self.parts | self.columns
        names = [name for name in (*named, *parameters) if not name.startswith("#")]
        if is_condition and (part := self.parts.get(text.strip())):
            choice = part.args[1] if is_nan_guard(part) else part
            if choice.args[1:] == (ONE, ZERO):  # a named condition is kept as where(it, 1, 0)
                return choice.args[0]
        formula = (read_condition if is_condition else read_formula)(
            text, names, coordinates=self.shown
        )
        return substituted(
            translate(formula), {variable(name): each for name, each in named.items()}
        )

    @cached_property
    def crease_sizes(self) -> list[str]:
        """The typical sizes that its rounded creases follow, by name. Empty if it has none."""
        return [
            each.name for each in walk([*self.formulas, *self.drawn.values()]) if is_typical(each)
        ]


def _creeping(forces: list[Node], rates: Sequence[Node]) -> list[Node]:
    """With a speed that divides a force kept a little above zero."""
    moving = dependents(forces, rates)
    roots = [
        each.args[1] for each in walk(forces) if each.op == "div" and each.args[1].op == "sqrt"
    ]
    squares = [root.args[0] for root in roots if root in moving and is_sum_of_squares(root.args[0])]
    softened = {each: each + CREEP**2 * magnitude(each) for each in squares}
    return list(substitute(dict(enumerate(forces)), softened).values())


class FirstOrderEquations(Equations):
    has_energy = False

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.formulas = [translate(each) for each in system.derivatives]
        self.slopes = dict(zip(self.q, self.formulas, strict=True))


class HamiltonEquations(Equations):
    """Forces and columns may name the rates, which are ∂H/∂p."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.energy, self.momenta = (
            translate(system.hamiltonian),
            [translate(each) for each in system.momenta],
        )
        rates = gradient(self.energy, self.momenta)
        self._rates = dict(zip(map(rate_of, self.q), rates, strict=True))
        self.applied = [substituted(each, self._rates) for each in self._applied()]
        forces = [
            force - pull
            for force, pull in zip(self.applied, gradient(self.energy, self.q), strict=True)
        ]
        self.slopes = dict(zip(self.canonical, [*rates, *forces], strict=True))
        self.formulas = [self.energy, *self.applied]
        self.kinetic = self.energy - substituted(self.energy, dict.fromkeys(self.momenta, ZERO))
        self.power = dot(self.applied, rates) + gradient(self.energy, [TIME])[0]
        self.inertias = [
            1 / gradient(rate, [p])[0] for rate, p in zip(rates, self.momenta, strict=True)
        ]

    def _observed(self, named: Mapping[str, Expression]) -> dict[str, Node]:
        return substitute(super()._observed(named), self._rates)
