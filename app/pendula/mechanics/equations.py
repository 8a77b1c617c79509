"""The equations of motion of a System, derived on the graph."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from pendula.algebra.calculus import Matrix, differential, gradient, jacobian, solve
from pendula.algebra.graph import ONE, ZERO, Node, apply, dependents, dot, node, substituted, total, variable, where
from pendula.algebra.tidy import TooLong, tidy
from pendula.algebra.translate import translate
from pendula.mechanics.system import Expression, Symbol, System

# No formula can spell a name with '#', so these never meet a user's.
TIME = variable("t")
EXPECTED_ENERGY = variable("#ledger")  # the energy at the start plus the work done since: what it ought to be now
CONTACT = variable("#contact")  # -1 or 1 while resting against the low or the high stop, else 0
ASK_AT = variable("#ask at")  # when an External controller is next asked


def rate_of(coordinate: Node) -> Node:
    return variable(f"{coordinate.name}_dot")


class _Balance(NamedTuple):
    """mass · accelerations = force."""

    mass: Matrix
    force: list[Node]


class Equations:
    """Each attribute is in terms of the coordinates `q`, the rates `v`, memory, time and parameters."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.q = [translate(each) for each in system.coordinates]
        self.v = [rate_of(each) for each in self.q]
        self.angles = [each.name for each in system.angles]
        self.memory = {translate(name): translate(value) for name, value in system.memory.items()}
        if system.stops:
            self.memory[CONTACT] = ZERO
        if system.external:
            self.memory |= {translate(system.external.command): ZERO, ASK_AT: ZERO}

        velocities = [self.rate(*map(translate, body.position)) for body in system.bodies]
        self.lagrangian = self._lagrangian(velocities)
        if system.expansion_point:
            self.lagrangian = self._second_order(self.lagrangian, [*map(translate, system.expansion_point)])
        self.momenta = gradient(self.lagrangian, self.v)
        self.energy = dot(self.v, self.momenta) - self.lagrangian

        dissipation = translate(system.dissipation)
        dissipation += translate(system.drag) * total(dot(each, each) for each in velocities) * 0.5
        self.applied = [
            translate(system.forces.get(coordinate, 0)) - resistance
            for coordinate, resistance in zip(system.coordinates, gradient(dissipation, self.v), strict=True)
        ]
        self.power = dot(self.applied, self.v) - gradient(self.lagrangian, [TIME])[0]

        self.mass, self.force = self._cheapest_balance()
        self.free_accelerations = solve(self.mass, self.force)

    def rate(self, *outputs: Node) -> list[Node]:
        """d/dt along the motion, with the rates held."""
        return differential(outputs, {**dict(zip(self.q, self.v, strict=True)), TIME: ONE})

    def _lagrangian(self, velocities: list[list[Node]]) -> Node:
        system = self.system
        if system.lagrangian is not None:
            return translate(system.lagrangian)
        result = -translate(system.potential)
        for body, velocity in zip(system.bodies, velocities, strict=True):
            mass, (spin,) = translate(body.mass), self.rate(translate(body.angle))
            result += 0.5 * mass * dot(velocity, velocity) + 0.5 * translate(body.inertia) * (spin * spin)
            result -= mass * translate(system.gravity) * translate(body.position[2])
        return result

    def _second_order(self, output: Node, place: Sequence[Node]) -> Node:
        rest = dict(zip(self.q, place, strict=True)) | dict.fromkeys(self.v, ZERO)
        steps = {each: variable(f"#step {each.name}") for each in rest}
        (first,) = differential([output], steps)
        (second,) = differential([first], steps)
        return substituted(output + first + 0.5 * second, rest | {steps[each]: each - rest[each] for each in rest})

    def _balance(self, lagrangian: Node) -> _Balance:
        """Euler and Lagrange: d/dt ∂L/∂v = ∂L/∂q + Q."""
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
        return solve(self.mass, [ONE if i == self.stopped else ZERO for i in range(len(self.q))])

    def rates_after(self, body: int, kick: Sequence[float]) -> dict[str, Node]:
        """After an impulse on a body, of its mass times `kick`."""
        shoved = self.system.bodies[body]
        work = translate(shoved.mass) * dot(map(translate, shoved.position), map(node, kick))
        changes = solve(self.mass, gradient(work, self.q))
        rates = {rate.name: rate + change for rate, change in zip(self.v, changes, strict=True)}
        return rates | ({CONTACT.name: ZERO} if self.system.stops else {})  # if it still presses, it will land again

    @cached_property
    def _stop_forces(self) -> list[Node]:
        forces = [ZERO] * len(self.q)
        if self.system.stops:
            i = self.stopped
            forces[i] = -abs(CONTACT) * self.free_accelerations[i] / self.impulse_response[i]
        return forces

    @cached_property
    def accelerations(self) -> list[Node]:
        if not self.system.stops:
            return self.free_accelerations
        i = self.stopped
        result = [
            a + self._stop_forces[i] * b for a, b in zip(self.free_accelerations, self.impulse_response, strict=True)
        ]
        result[i] = where(apply("equal", CONTACT, 0), self.free_accelerations[i], 0)
        return result

    @cached_property
    def momentum_rates(self) -> list[Node]:
        parts = zip(gradient(self.lagrangian, self.q), self.applied, self._stop_forces, strict=True)
        return [total(part) for part in parts]

    @cached_property
    def shown(self) -> dict[str, Node]:
        """The coordinates that users set and see, then their rates."""
        chart = self.system.chart
        places = _translated(chart.shown) if chart else {each: each for each in self.q}
        names = [*places, *map(rate_of, places)]
        values = [*places.values(), *self.rate(*places.values())]
        return {name.name: value for name, value in zip(names, values, strict=True)}

    @cached_property
    def plotted(self) -> dict[str, Node]:
        """Energies, momenta, and each body's velocity and net force."""
        potential = substituted(self.energy, dict.fromkeys(self.v, ZERO))
        found = {"#kinetic": self.energy - potential, "#potential": potential}
        found |= {f"#momentum{i}": each for i, each in enumerate(self.momenta)}
        motion = {**dict(zip([*self.q, *self.v], [*self.v, *self.accelerations], strict=True)), TIME: ONE}
        for i, body in enumerate(self.system.bodies):
            velocity = self.rate(*map(translate, body.position))
            for axis, part, change in zip("xyz", velocity, differential(velocity, motion), strict=True):
                found |= {f"#velocity{i}{axis}": part, f"#force{i}{axis}": translate(body.mass) * change}
        return found

    @cached_property
    def places(self) -> list[Node]:
        """What tells two states apart: the coordinates, or the bodies' positions if charts come and go."""
        bodies = self.system.bodies
        return [translate(part) for body in bodies for part in body.position] if self.system.chart else self.q

    @cached_property
    def start(self) -> dict[Node, Node]:
        """Coordinates, rates and memory from an experiment's values."""
        chart = self.system.chart
        if chart is None:
            return {each: each for each in (*self.q, *self.v)} | self.memory
        return with_rates(_translated(chart.start), [translate(each) for each in chart.shown]) | self.memory

    @cached_property
    def columns(self) -> dict[str, Node]:
        """A trajectory's table."""
        return {"t": TIME, **self.shown, "energy": self.energy, **self._observed(self.system.columns)}

    @cached_property
    def drawn(self) -> dict[str, Node]:
        return self._observed(self.system.drawn)

    def _observed(self, named: Mapping[str, Expression]) -> dict[str, Node]:
        return {name: translate(value, along=lambda f: self.rate(f)[0]) for name, value in named.items()}


def _translated(mapping: Mapping[Symbol, Expression]) -> dict[Node, Node]:
    return {translate(name): translate(value) for name, value in mapping.items()}


def with_rates(places: Mapping[Node, Node], old: Sequence[Node]) -> dict[Node, Node]:
    """New coordinates in terms of `old` ones, and their rates by the chain rule."""
    rates = differential(places.values(), {each: rate_of(each) for each in old})
    return {**places, **dict(zip(map(rate_of, places), rates, strict=True))}


@lru_cache(maxsize=32)
def derive(system: System) -> Equations:
    return Equations(system)
