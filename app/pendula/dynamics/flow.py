"""The flow: first-order equations for a named state, and the events that interrupt them.

Runs, maps and tangent equations all read this, and none of them knows what form the system was written in.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

from pendula.algebra.calculus import differential
from pendula.algebra.conditions import LIMITED_DOMAIN
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Key,
    Node,
    apply,
    dependents,
    substitute,
    substituted,
    total,
    variable,
    walk,
    where,
)
from pendula.algebra.magnitude import magnitude
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import EXPECTED_ENERGY, TIME, Equations
from pendula.dynamics.events.base import RECENT, Clocks, Event, declared_events
from pendula.dynamics.events.contacts import Contacts
from pendula.dynamics.events.sticking import Sticking, find_holds
from pendula.dynamics.events.switches import Switch, Switches
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.step_limit import haste
from pendula.model.system import System

State = Mapping[Node, Node]


class Flow:
    """The state is the `variables` and the expected energy, which move, and `memory`, which changes only at events."""

    def __init__(self, equations: Equations, only: frozenset[Node] | None = None) -> None:
        """With `only`, switches on other surfaces stay in the formulas as they were written."""
        self.equations, self.variables = equations, equations.variables
        plain, varying = (
            {EXPECTED_ENERGY: equations.power, **equations.slopes},
            [*self.variables, TIME],
        )
        formulas = [
            *equations.slopes.values(),
            equations.power,
            equations.energy,
            *equations.continuous,
        ]
        self.switches = Switches(formulas, varying, lambda surface: only is None or surface in only)
        frozen = self._frozen(equations.slopes)
        self.sticking = Sticking(find_holds(self.switches.jumps, frozen, equations.slopes), frozen)
        self.slopes = self.sticking.pinned(self.smooth(plain))
        (self.energy,) = self.smooth({ZERO: equations.energy}).values()

        self.clocks = Clocks(equations.system)
        self.next_tick = self.clocks.next_tick
        self.contacts: Contacts | None = None
        if isinstance(equations, LagrangeEquations) and equations.contact_modes:
            self.contacts = Contacts(equations, self.smooth)
        self.modes = {switch.mode: switch.start for switch in self.switches.all}
        self.modes |= self.contacts.start if self.contacts else {}
        self.memory = [*equations.memory, *self.clocks.counts, *self.modes]
        self.state = [TIME, *self.memory, EXPECTED_ENERGY, *self.variables]
        start = equations.start | dict.fromkeys(self.clocks.counts, ZERO)
        self.start = start | substitute({EXPECTED_ENERGY: equations.energy, **self.modes}, start)

        self._arrivals = self.sticking.arrivals(self.slopes)
        self._arrived = {mode: variable(f"#arrived {mode.name}") for mode in self._arrivals}
        holds = {hold.switch.mode: index for index, hold in enumerate(self.sticking.holds)}
        self._events: list[Event] = declared_events(equations)
        for switch in self.switches.all:
            index = holds.get(switch.mode)
            self._events += (
                switch.events()
                if index is None
                else [self.sticking.event(index, self._arrived[switch.mode])]
            )
        self._events += (
            [Event(guard, {}) for guard in self.contacts.guards] if self.contacts else []
        )
        self.guards = [event.guard for event in self._events]

    def _frozen(self, formulas: State) -> dict[Node, Node]:
        return dict(zip(formulas, self.switches.frozen(formulas.values()), strict=True))

    def smooth(self, formulas: State) -> dict[Node, Node]:
        """Formulas as they go on in the present modes, even a little past the next switch."""
        if not self.switches.all:
            return dict(formulas)
        found = self.sticking.mixed(self._frozen(formulas))
        varying = dependents(formulas.values(), [*self.variables, TIME])
        if found == formulas or not any(each.op in LIMITED_DOMAIN for each in varying):
            return found
        is_defined = apply(
            "within", total(map(abs, found.values())), math.inf
        )  # max(x, 0)^1.5 does not go on
        return {name: where(is_defined, found[name], formulas[name]) for name in found}

    def observed(self, formulas: Mapping[Key, Node]) -> dict[Key, Node]:
        """With the multipliers as they truly are: they bear the share of dry friction that holds a body still."""
        forces = {each: each for each in self.equations.multipliers.values() if each.args}
        return substitute(formulas, self.smooth(forces)) if forces else dict(formulas)

    def rates(self, formulas: Iterable[Node]) -> list[Node]:
        """d/dt along the motion."""
        return differential(formulas, {**self.slopes, TIME: ONE})

    def haste_of(self, formulas: Iterable[Node], divisor: Node = ONE) -> Node:
        return haste(formulas, {**self.slopes, TIME: ONE}, divisor)

    @cached_property
    def haste(self) -> Node:
        """One over the longest step that misses nothing in the system's formulas, and leaps no singular position."""
        return self.haste_of(self.equations.formulas, self.equations.independence)

    @cached_property
    def crossings(self) -> list[Node]:
        """For each guard, whether it has just risen through zero, and was not put above it by something else."""
        pairs = zip(self.guards, self.rates(self.guards), strict=True)
        return [(guard > 0) & (guard < RECENT * rate) for guard, rate in pairs]

    @cached_property
    def settled(self) -> dict[Node, Node]:
        """The state once every tick that is due within SLACK, and then every event, is done."""
        state, unexplained = self._outcome
        work = substituted(self.energy, state) - self.energy - unexplained
        return state | {EXPECTED_ENERGY: EXPECTED_ENERGY + work}

    @property
    def unexplained(self) -> Node:
        """An energy that is not zero if those events need an impulse that no formula gives."""
        return self._outcome[1]

    @cached_property
    def _outcome(self) -> tuple[dict[Node, Node], Node]:
        names = [*self.variables, *self.memory]
        state = {each: each for each in names} | {
            self._arrived[mode]: each for mode, each in self._arrivals.items()
        }
        always = [*self.sticking.resets(), *([self.contacts.reset] if self.contacts else [])]
        for guard, reset in (*self.clocks.ticks, *self._events, *((ONE, each) for each in always)):
            state |= substitute(
                {name: where(guard > 0, new, name) for name, new in reset.items()}, state
            )
        state = {name: state[name] for name in names}
        leap = (
            where(self.contacts.has_leapt, magnitude(self.equations.energy), 0)
            if self.contacts
            else ZERO
        )
        if not self.switches_in([self.equations.energy, *self.equations.continuous]):
            return state, leap

        def after(formulas: Sequence[Node], there: State = state) -> list[Node]:
            return [substituted(self.smooth({ZERO: each})[ZERO], there) for each in formulas]

        def jumps(formulas: Sequence[Node]) -> list[Node]:
            before = after(formulas, state | {mode: mode for mode in self.modes})
            return [new - old for new, old in zip(after(formulas), before, strict=True)]

        # A switch in time does work and keeps the momenta. What one in the state does to them is not known.
        changes, of_momenta, of_places = self.equations.across(jumps, after)
        is_met, switches = ZERO, {each.mode: each for each in self.switches.all}
        for event, has_crossed in zip(self._events, self.crossings, strict=True):
            surfaces = [switches[name].surface for name in event.reset if name in switches]
            is_met |= ZERO if set(walk(surfaces)).isdisjoint(self.variables) else has_crossed
        unexplained = (
            where(is_met, jumps([self.equations.energy])[0] + of_momenta, 0) + of_places + leap
        )
        return state | {
            name: state[name] + where(is_met, 0, each) for name, each in changes.items()
        }, unexplained

    def switches_in(self, formulas: Sequence[Node]) -> list[Switch]:
        used = set(walk(self.switches.frozen(formulas)))
        return [each for each in self.switches.all if each.mode in used]


@lru_cache(maxsize=32)
def flow_of(system: System) -> Flow:
    return Flow(derive(system))


@lru_cache(maxsize=32)
def coarse_flow_of(system: System) -> Flow:
    """For fixed steps that cannot stop at a switch. Only those that can stick or give an impulse are events."""
    exact = flow_of(system)
    switches = [hold.switch for hold in exact.sticking.holds if not hold.is_crease]
    only = frozenset(
        each.plain for each in switches + exact.switches_in(exact.equations.continuous)
    )
    return exact if len(only) == len(exact.switches.all) else Flow(exact.equations, only)
