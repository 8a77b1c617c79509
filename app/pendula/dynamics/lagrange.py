"""Euler and Lagrange's equations, as mass · accelerations = force, with the forces of constraints and contacts."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from pendula.algebra.calculus import (
    Matrix,
    cross,
    differential,
    gradient,
    jacobian,
    reverse_mode_gradient,
    solve,
)
from pendula.algebra.graph import (
    ONE,
    ROUNDING,
    ZERO,
    Node,
    dependents,
    dot,
    node,
    substitute,
    substituted,
    total,
    variable,
    walk,
)
from pendula.algebra.magnitude import is_typical, magnitude, typical
from pendula.algebra.tidy import TooLong, tidy
from pendula.algebra.translate import translate
from pendula.dynamics.constraints.reactions import Mobility
from pendula.dynamics.equations import TIME, Equations, Rewrite, rate_of
from pendula.dynamics.kinematics import kinematics_of
from pendula.dynamics.variable_mass import carried, thrust
from pendula.model.system import Expression, Symbol, System


def least_leap(gap: Node) -> Node:
    """A gap that is found further than this from zero has jumped, as at a table's edge.

    One whose formula cannot jump gets so far only by a crude method's error.
    """
    named = [each for each in walk([gap]) if each.op == "input" and not is_typical(each)]
    can_jump = any(
        each.op in ("less", "equal", "sign", "floor") for each in dependents([gap], named)
    )
    return (1e-9 + 1e3 * ROUNDING if can_jump else 1e-3) * magnitude(gap)


class _Balance(NamedTuple):
    """mass · accelerations = force."""

    mass: Matrix
    force: list[Node]


class LagrangeEquations(Equations):
    """The variables are the coordinates `q` and the speeds `v`."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.kinematics = kinematics = kinematics_of(system)
        self.q, self.v, self.freedoms = kinematics.q, kinematics.v, kinematics.freedoms
        self.lagrangian = kinematics.lagrangian
        if system.expansion_point:
            self.lagrangian = self._second_order(
                self.lagrangian, [*map(translate, system.expansion_point)]
            )
        # Reverse mode keeps rigid bodies' equations short, while forward mode shares more among particles.
        self._gradient = (
            reverse_mode_gradient
            if any(len(body.inertia) == 3 for body in system.bodies)
            else gradient
        )
        self.momenta = self._gradient(self.lagrangian, self.v)
        self.energy = dot(self.v, self.momenta) - self.lagrangian
        self.kinetic = self.energy - substituted(self.energy, kinematics.at_rest)
        self._bodies = system.bodies if system.lagrangian is None else ()
        self.applied = self._applied()
        for body in self._bodies:
            if body.exhaust:
                self.applied = [
                    a + b for a, b in zip(self.applied, thrust(body, kinematics), strict=True)
                ]
        self.continuous = [
            *self.momenta,
            *(translate(each) for body in self._bodies for each in body.position),
        ]
        self.formulas = [
            self.lagrangian,
            *self.applied,
            *map(translate, system.constraints.values()),
        ]
        self.formulas += kinematics.gaps.values()

        self.mass, self.force = self._cheapest_balance()
        self.mobility = Mobility(kinematics, self.mass)
        self.independence, self.evenness = self.mobility.independence, self.mobility.evenness
        self.inertias = [row[i] for i, row in enumerate(self.mobility.mass)]
        self.contact_modes = [variable(f"#closed {name}") for name in kinematics.gaps]
        self.closed = [mode > 0.5 for mode in self.contact_modes]
        self._slips = [*kinematics.slips.values(), *kinematics.rates(kinematics.gaps.values())]
        accelerations, multipliers = self.mobility.solve(
            self.force, kinematics.rates(self._slips), self.closed
        )
        self.multipliers = dict(
            zip([*kinematics.slips, *kinematics.gaps], multipliers, strict=True)
        )
        self.slopes = kinematics.motion | dict(zip(self.v, accelerations, strict=True))
        # Only a constraint that moves does work.
        driving = dot(multipliers, (substituted(each, kinematics.at_rest) for each in self._slips))
        self.power = dot(self.applied, self.v) - kinematics.drifts([self.lagrangian])[0] - driving

    def rate(self, *outputs: Node) -> list[Node]:
        """d/dt along the motion, with the speeds held."""
        return self.kinematics.rates(outputs)

    @property
    def gap_accelerations(self) -> list[Node]:
        return differential(self._slips[len(self.kinematics.slips) :], self.slopes | {TIME: ONE})

    @cached_property
    def balance(self) -> list[Node]:
        return self.force

    def response(self, index: int) -> list[Node]:
        push = [node(i == index) for i in range(len(self.v))]
        return [ZERO] * len(self.q) + self.mobility.solve(
            push, [ZERO] * len(self._slips), self.closed
        ).motion

    @cached_property
    def projected(self) -> dict[Node, Node]:
        kinematics, nothing = self.kinematics, [ZERO] * len(self.v)
        if not (self.multipliers or kinematics.norms):
            return {}
        misses = [
            *(kinematics.holonomic.get(name, ZERO) for name in kinematics.slips),
            *kinematics.gaps.values(),
        ]
        gaps = zip(self.closed, kinematics.gaps.values(), strict=True)
        closed = [is_closed & ~(gap > least_leap(gap)) for is_closed, gap in gaps]
        moved = kinematics.moved(self.mobility.solve(nothing, misses, closed).motion)
        slips = substitute(dict(enumerate(self._slips)), moved)
        changes = self.mobility.solve(nothing, [*slips.values()], closed).motion
        return moved | {
            speed: speed + change for speed, change in zip(self.v, changes, strict=True)
        }

    def _second_order(self, output: Node, place: Sequence[Node]) -> Node:
        rest = dict(zip(self.q, place, strict=True)) | dict.fromkeys(self.v, ZERO)
        steps = {each: variable(f"#step {each.name}") for each in rest}
        (first,) = differential([output], steps)
        (second,) = differential([first], steps)
        return substituted(
            output + first + 0.5 * second, rest | {steps[each]: each - rest[each] for each in rest}
        )

    def _balance(self, lagrangian: Node) -> _Balance:
        """d/dt ∂L/∂v = ∂L/∂q + Q. A free body's momentum is in its own axes, which turn: that is Euler's term."""
        momenta = dict(zip(self.v, self._gradient(lagrangian, self.v), strict=True))
        pulls = self.kinematics.by_speed(self._gradient(lagrangian, self.q))
        changes = dict(zip(self.v, self.rate(*momenta.values()), strict=True))
        for _, spin, _ in self.system.attitudes:
            for speed, each in zip(
                spin, cross(spin, [momenta[part] for part in spin]), strict=True
            ):
                changes[speed] += each
        parts = zip(pulls, changes.values(), self.applied, strict=True)
        return _Balance(
            jacobian([*momenta.values()], self.v),
            [pull - turn + applied for pull, turn, applied in parts],
        )

    def _cheapest_balance(self) -> _Balance:
        """Tidying halves the work for linkages but can swell a landscape, so both ways are costed."""
        others, size = [*self.q, *self.memory, TIME], len(self.v)

        def cost(balance: _Balance) -> int:
            return len(dependents(solve(*balance), [*self.v, *others]))

        plain = self._balance(self.lagrangian)
        try:
            mass, force = self._balance(tidy([self.lagrangian], self.v, others)[0])
            flat = tidy([entry for row in (*mass, force) for entry in row], self.v, others)
        except TooLong:
            return plain
        *mass, force = (flat[i : i + size] for i in range(0, len(flat), size))
        return min(plain, _Balance(mass, force), key=cost)

    @property
    def canonical(self) -> list[Node]:
        return self.variables if self.system.is_tied else super().canonical

    def canonical_slopes(self) -> list[Node]:
        if self.system.is_tied:
            return super().canonical_slopes()
        stops = self.mobility.forces([*self.multipliers.values()])
        return [
            *self.v,
            *map(total, zip(gradient(self.lagrangian, self.q), self.applied, stops, strict=True)),
        ]

    def from_canonical(self, canonical: Sequence[Node]) -> list[Node]:
        """The rates are one step of Newton's method on from those that the variables hold."""
        if self.system.is_tied:
            return super().from_canonical(canonical)
        places, wanted = canonical[: len(self.q)], canonical[len(self.q) :]
        misses = solve(
            self.mass, [want - have for want, have in zip(wanted, self.momenta, strict=True)]
        )
        moved = dict(zip(self.q, places, strict=True))
        return [
            *places,
            *(substituted(rate + miss, moved) for rate, miss in zip(self.v, misses, strict=True)),
        ]

    def across(self, jumps: Rewrite, after: Rewrite) -> tuple[dict[Node, Node], Node, Node]:
        lost, pushes = [-each for each in jumps(self.momenta)], [ZERO] * len(self.q)
        for body in (
            self._bodies
        ):  # a leap at right angles to every motion, as in a pumped swing, pushes nothing
            if body.exhaust:
                lost = [
                    a + b for a, b in zip(lost, carried(body, self.kinematics, jumps), strict=True)
                ]
            place = [*map(translate, body.position)]
            leap = [translate(body.mass) * each / typical("t") for each in jumps(place)]
            pushes = [
                push + dot(leap, differential(place, {q: ONE}))
                for push, q in zip(pushes, self.q, strict=True)
            ]
        pushes = self.kinematics.by_speed(pushes)
        # The impulses are known only now, so they stand in the response as names until it has been carried across.
        impulse = [variable(f"#impulse {each.name}") for each in self.v]
        response = dict(enumerate(after(self.mobility.respond(impulse))))
        changes, moves = (
            [*substitute(response, dict(zip(impulse, each, strict=True))).values()]
            for each in (lost, pushes)
        )
        return dict(zip(self.v, changes, strict=True)), dot(lost, changes), dot(pushes, moves)

    def after_shove(self, body: int, kick: Sequence[float]) -> dict[Node, Node]:
        changes = self.mobility.respond(self.kinematics.by_speed(self._impulses(body, kick)))
        return {rate: rate + change for rate, change in zip(self.v, changes, strict=True)}

    @cached_property
    def shown(self) -> dict[str, Node]:
        chart = self.system.chart
        if chart is None:
            return super().shown
        places = _translated(chart.shown)
        names = [*places, *map(rate_of, places)]
        values = [*places.values(), *self.rate(*places.values())]
        return {name.name: value for name, value in zip(names, values, strict=True)}

    @cached_property
    def start(self) -> dict[Node, Node]:
        chart = self.system.chart
        if chart is None:
            return super().start
        return (
            with_rates(_translated(chart.start), [translate(each) for each in chart.shown])
            | self.memory
        )


def _translated(mapping: Mapping[Symbol, Expression]) -> dict[Node, Node]:
    return {translate(name): translate(value) for name, value in mapping.items()}


def with_rates(places: Mapping[Node, Node], old: Sequence[Node]) -> dict[Node, Node]:
    """New coordinates in terms of `old` ones, and their rates by the chain rule."""
    rates = differential(places.values(), {each: rate_of(each) for each in old})
    return {**places, **dict(zip(map(rate_of, places), rates, strict=True))}
