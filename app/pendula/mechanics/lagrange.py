"""Euler and Lagrange's equations, as mass · accelerations = force."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from pendula.algebra.calculus import Matrix, differential, gradient, jacobian, solve, times
from pendula.algebra.graph import ONE, ZERO, Node, apply, dependents, dot, node, substituted, total, variable, where
from pendula.algebra.magnitude import typical
from pendula.algebra.tidy import TooLong, tidy
from pendula.algebra.translate import translate
from pendula.mechanics.equations import CONTACT, TIME, Equations, Rewrite, rate_of
from pendula.mechanics.system import Expression, Symbol, System


class _Balance(NamedTuple):
    """mass · accelerations = force."""

    mass: Matrix
    force: list[Node]


class LagrangeEquations(Equations):
    """The variables are the coordinates `q` and their rates `v`."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.v = [rate_of(each) for each in self.q]
        self.lagrangian = self._lagrangian()
        if system.expansion_point:
            self.lagrangian = self._second_order(self.lagrangian, [*map(translate, system.expansion_point)])
        self.momenta = gradient(self.lagrangian, self.v)
        self.energy = dot(self.v, self.momenta) - self.lagrangian
        self.kinetic = self.energy - substituted(self.energy, dict.fromkeys(self.v, ZERO))
        self.applied = self._applied()
        self._bodies = system.bodies if system.lagrangian is None else ()
        self.continuous = [*self.momenta, *(translate(each) for body in self._bodies for each in body.position)]
        self.formulas = [self.lagrangian, *self.applied]
        self.power = dot(self.applied, self.v) - gradient(self.lagrangian, [TIME])[0]

        self.mass, self.force = self._cheapest_balance()
        self.inertias = [row[i] for i, row in enumerate(self.mass)]
        self.free_accelerations = solve(self.mass, self.force)
        self.slopes = dict(zip([*self.q, *self.v], [*self.v, *self._accelerations()], strict=True))

    def rate(self, *outputs: Node) -> list[Node]:
        """d/dt along the motion, with the rates held."""
        return differential(outputs, {**dict(zip(self.q, self.v, strict=True)), TIME: ONE})

    @property
    def free_slopes(self) -> dict[Node, Node]:
        return self.slopes | dict(zip(self.v, self.free_accelerations, strict=True))

    @property
    def balance(self) -> dict[Node, Node]:
        return dict(zip(self.q, self.force, strict=True))

    def response(self, index: int) -> list[Node]:
        return [ZERO] * len(self.q) + solve(self.mass, [node(i == index) for i in range(len(self.q))])

    def _lagrangian(self) -> Node:
        system = self.system
        if system.lagrangian is not None:
            return translate(system.lagrangian)
        result = -translate(system.potential)
        for body in system.bodies:
            mass, spin = translate(body.mass), [*map(translate, body.spin)]
            turning = dot(spin, times([[*map(translate, row)] for row in body.inertia], spin))
            velocity = self.rate(*map(translate, body.position))
            result += 0.5 * mass * dot(velocity, velocity) + 0.5 * turning
            result -= mass * translate(system.gravity) * translate(body.position[2])
        return result

    def _second_order(self, output: Node, place: Sequence[Node]) -> Node:
        rest = dict(zip(self.q, place, strict=True)) | dict.fromkeys(self.v, ZERO)
        steps = {each: variable(f"#step {each.name}") for each in rest}
        (first,) = differential([output], steps)
        (second,) = differential([first], steps)
        return substituted(output + first + 0.5 * second, rest | {steps[each]: each - rest[each] for each in rest})

    def _balance(self, lagrangian: Node) -> _Balance:
        """d/dt ∂L/∂v = ∂L/∂q + Q."""
        momenta = gradient(lagrangian, self.v)
        parts = zip(gradient(lagrangian, self.q), self.rate(*momenta), self.applied, strict=True)
        return _Balance(jacobian(momenta, self.v), [pull - turn + applied for pull, turn, applied in parts])

    def _cheapest_balance(self) -> _Balance:
        """Tidying halves the work for linkages but can swell a landscape, so both ways are costed."""
        others, size = [*self.q, *self.memory, TIME], len(self.q)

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

    @cached_property
    def stopped(self) -> int:
        """The index of the coordinate that has end stops."""
        assert self.system.stops
        return self.q.index(translate(self.system.stops.coordinate))

    @cached_property
    def impulse_response(self) -> list[Node]:
        """The change in each rate from a unit impulse on the stopped coordinate."""
        return self.response(self.stopped)[len(self.q) :]

    @cached_property
    def _stop_forces(self) -> list[Node]:
        forces = [ZERO] * len(self.q)
        if self.system.stops:
            i = self.stopped
            forces[i] = -abs(CONTACT) * self.free_accelerations[i] / self.impulse_response[i]
        return forces

    def _accelerations(self) -> list[Node]:
        if not self.system.stops:
            return self.free_accelerations
        i, free = self.stopped, self.free_accelerations
        result = [a + self._stop_forces[i] * b for a, b in zip(free, self.impulse_response, strict=True)]
        result[i] = where(apply("equal", CONTACT, 0), free[i], 0)
        return result

    def canonical_slopes(self) -> list[Node]:
        parts = zip(gradient(self.lagrangian, self.q), self.applied, self._stop_forces, strict=True)
        return [*self.v, *map(total, parts)]

    def from_canonical(self, canonical: Sequence[Node]) -> list[Node]:
        """The rates are one step of Newton's method on from those that the variables hold."""
        places, wanted = canonical[: len(self.q)], canonical[len(self.q) :]
        misses = solve(self.mass, [want - have for want, have in zip(wanted, self.momenta, strict=True)])
        moved = dict(zip(self.q, places, strict=True))
        return [*places, *(substituted(rate + miss, moved) for rate, miss in zip(self.v, misses, strict=True))]

    def across(self, jumps: Rewrite, after: Rewrite) -> tuple[dict[Node, Node], Node, Node]:
        lost, mass = [-each for each in jumps(self.momenta)], [after(row) for row in self.mass]
        changes, pushes = solve(mass, lost), [ZERO] * len(self.q)
        for body in self._bodies:  # a leap at right angles to every motion, as in a pumped swing, pushes nothing
            place = [*map(translate, body.position)]
            leap = [translate(body.mass) * each / typical("t") for each in jumps(place)]
            pushes = [push + dot(leap, differential(place, {q: ONE})) for push, q in zip(pushes, self.q, strict=True)]
        return dict(zip(self.v, changes, strict=True)), dot(lost, changes), dot(pushes, solve(mass, pushes))

    def after_shove(self, body: int, kick: Sequence[float]) -> dict[Node, Node]:
        changes = zip(self.v, solve(self.mass, self._impulses(body, kick)), strict=True)
        let_go = {CONTACT: ZERO} if self.system.stops else {}  # if it still presses, it will land again
        return {rate: rate + change for rate, change in changes} | let_go

    @cached_property
    def shown(self) -> dict[str, Node]:
        chart = self.system.chart
        places = _translated(chart.shown) if chart else {each: each for each in self.q}
        names = [*places, *map(rate_of, places)]
        values = [*places.values(), *self.rate(*places.values())]
        return {name.name: value for name, value in zip(names, values, strict=True)}

    @cached_property
    def start(self) -> dict[Node, Node]:
        chart = self.system.chart
        if chart is None:
            return super().start
        return with_rates(_translated(chart.start), [translate(each) for each in chart.shown]) | self.memory


def _translated(mapping: Mapping[Symbol, Expression]) -> dict[Node, Node]:
    return {translate(name): translate(value) for name, value in mapping.items()}


def with_rates(places: Mapping[Node, Node], old: Sequence[Node]) -> dict[Node, Node]:
    """New coordinates in terms of `old` ones, and their rates by the chain rule."""
    rates = differential(places.values(), {each: rate_of(each) for each in old})
    return {**places, **dict(zip(map(rate_of, places), rates, strict=True))}
