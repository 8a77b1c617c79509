"""The flow: a system's motion as smooth equations, and the events that interrupt them.

    dx/dt = f(x, modes, memory, t)    while every guard is at or below zero
    state ← settled(state)            when a guard rises above zero, or a tick is due

This is a hybrid system. Each jump or kink in the formulas has a mode that changes only at events,
so f is smooth within a step. Runs, maps and tangent equations all read a `Flow`, and none of them
knows what form the system was written in.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from pendula.algebra.calculus import differential
from pendula.algebra.conditions import LIMITED_DOMAIN, intact, nan_guard
from pendula.algebra.formula_lists import flattened, subtracted
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Key,
    Node,
    apply,
    dependents,
    largest,
    split_sign,
    substitute,
    substituted,
    total,
    variable,
    walk,
    where,
)
from pendula.algebra.magnitude import magnitude
from pendula.cache.kept import kept
from pendula.dynamics.coefficient_limits import coefficient_limits
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import EXPECTED_ENERGY, Equations
from pendula.dynamics.events.base import RECENT, Clocks, Event, declared_events
from pendula.dynamics.events.contacts import Contacts
from pendula.dynamics.events.sticking import Sticking, find_holds
from pendula.dynamics.events.switches import Switch, Switches
from pendula.dynamics.events.triggers import Triggers, nan_if_any_undecided, watched_triggers
from pendula.dynamics.friction.events import SolvedContacts
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.step_limit import inverse_step_limit
from pendula.model.system import EVENT_TIME, System

State = Mapping[Node, Node]

# Before a mode's name. It stands for whether the state had just reached that mode's surface,
# before any event moved it.
ARRIVED = "#arrived "


class _Outcome(NamedTuple):
    """The state after all the events that are due, and the energy that they leave unexplained."""

    state: dict[Node, Node]
    unexplained: Node


class Flow:
    """The smooth equations and the events of one system.

    Args:
        equations: The system's equations of motion.
        only: If given, only switches on these surfaces get modes. The others stay in the formulas
            as they were written.

    Attributes:
        variables: The coordinates, and then any speeds or momenta.
        modes: The modes of the switches and contacts, each with the formula that starts it.
        memory: All that changes only at events: the system's memory, tick counts and modes.
        state: The time, the memory, the expected energy and the variables.
        start: All of that but the time, in terms of an experiment's values.
        rhs: The right-hand side in the present modes, of the expected energy and the variables.
        energy: The energy in the present modes.
        guards: One for each event. It rises above zero when that event is due.
        next_tick: The time of the next tick of any clock.
        switches: The jumps and kinks in the formulas.
        sticking: The jumps that can hold the state on their surface.
        clocks: The ticks of controllers and noise.
        contacts: The contacts' events, if formulas solve them. Otherwise None.
        solved_contacts: Their events if compiled loops solve them, which no shader can run.
        coefficient_limits: How those contacts' coefficients could become impossible.
        triggers: The events that a user wrote, or None if there are none.
    """

    def __init__(self, equations: Equations, only: frozenset[Node] | None = None) -> None:
        self.equations = equations
        self.variables = equations.variables

        watched = watched_triggers(equations)
        formulas = [
            *equations.rhs.values(),
            equations.power,
            equations.energy,
            *equations.continuous,
            *(surface.formula for trigger in watched for surface in trigger.surfaces.values()),
        ]
        self.switches = Switches(formulas, [*self.variables, TIME], only)
        # A mode stands for the side of a jump or kink that the state is on, until an event.
        in_modes = self._in_modes(equations.rhs)
        # Some jumps can hold the state on their surface, as dry friction does.
        holds = find_holds(self.switches.jumps, in_modes, equations.rhs)
        self.sticking = Sticking(holds, in_modes)
        smoothed = self.smooth({EXPECTED_ENERGY: equations.power, **equations.rhs})
        self.rhs = self.sticking.pinned(smoothed)
        # A condition that leaves its domain stops the motion, as a force would.
        last = self.variables[-1]
        self.rhs[last] = nan_guard(self.rhs[last], nan_if_any_undecided(watched))
        # So does friction that would creep where it should stick.
        self.rhs[last] = where(equations.would_stick(), math.nan, self.rhs[last])
        self.energy = self._smooth_formula(equations.energy)

        self.clocks = Clocks(equations.system)
        self.next_tick = self.clocks.next_tick
        contact_modes: dict[Node, Node] = {}
        self.contacts: Contacts | None = None
        self.solved_contacts: SolvedContacts | None = None
        if isinstance(equations, LagrangeEquations) and equations.contact_forces:
            forces = equations.contact_forces
            self.solved_contacts = SolvedContacts(forces, equations.kinematics, self.smooth)
            contact_modes = self.solved_contacts.start
        elif isinstance(equations, LagrangeEquations) and equations.contact_modes:
            self.contacts = Contacts(equations, self.smooth)
            contact_modes = self.contacts.start
        self.coefficient_limits = [
            limit._replace(excess=self._smooth_formula(limit.excess))
            for limit in coefficient_limits(equations)
        ]
        # An event's condition may have a switch on a contact's force, as abs(lambda_floor) is.
        switch_modes = {switch.mode: switch.start for switch in self.switches.all}
        self.modes = substitute(switch_modes, contact_modes) | contact_modes
        self.triggers: Triggers | None = None
        if watched:
            self.triggers = Triggers(equations, watched, self.smooth, self.rates)
            self.modes |= substitute(self.triggers.start, self.modes)

        self.memory = [*equations.memory, *self.clocks.counts, *self.modes]
        self.state = [TIME, *self.memory, EXPECTED_ENERGY, *self.variables]
        self.start = self._completed(equations.start)

        self._events = self._all_events()
        self.guards = [event.guard for event in self._events]

    def _completed(self, given: State) -> dict[Node, Node]:
        """Add the counts, the expected energy and the modes to a start's variables and memory."""
        start = {**given, **dict.fromkeys(self.clocks.counts, ZERO)}
        return start | substitute({EXPECTED_ENERGY: self.equations.energy, **self.modes}, start)

    def start_with(self, memory: Collection[str]) -> dict[Node, Node]:
        """Give `start` for a run that branches off another, and is given this `memory` by name."""
        if not memory:
            return self.start
        return self._completed(self.equations.start | {x: x for x in map(variable, memory)})

    def _all_events(self) -> list[Event]:
        """List the events in the order in which they act.

        The system's own resets come first, then the switches (jumps and kinks in the formulas), and
        then the contacts. A switch that can hold the state, as dry friction does, has a sticking
        event in place of its own. The triggers are last here, but act before all of those.
        """
        events = declared_events(self.equations)
        hold_indices = {hold.switch.mode: index for index, hold in enumerate(self.sticking.holds)}
        for switch in self.switches.all:
            if switch.mode in hold_indices:
                index = hold_indices[switch.mode]
                events.append(self.sticking.event(index, _has_arrived(switch.mode)))
            else:
                events += switch.events()
        if contacts := self.contacts or self.solved_contacts:
            # The same resets serve all the contacts, and `_after_resets` always applies them.
            events += [Event(guard, {}) for guard in contacts.guards]
        limits = self.coefficient_limits
        events += [Event(limit.guard, {}) for limit in limits if limit.acts is not ZERO]
        if self.triggers:
            events += [Event(guard, {}) for guard in self.triggers.guards]
        return events

    # Between events

    def _in_modes(self, formulas: State) -> dict[Node, Node]:
        """Give the formulas with modes in place of their switches."""
        return dict(zip(formulas, self.switches.in_modes(formulas.values()), strict=True))

    def smooth(self, formulas: State) -> dict[Node, Node]:
        """Give `formulas` as they go on in the present modes, even a little past a switch.

        A switch is a jump or kink, such as sign(x). Its mode is the side that the state is on,
        which changes only at events. The keys of `formulas` are kept.
        """
        if not self.switches.all:
            return dict(formulas)
        smoothed = self.sticking.mixed(self._in_modes(formulas))
        varying = dependents(formulas.values(), [*self.variables, TIME])
        if smoothed == formulas or not any(part.op in LIMITED_DOMAIN for part in varying):
            return smoothed
        # Some have no value past their switch, such as max(x, 0)^1.5. There they stay as written.
        is_finite = apply("within", total(map(abs, smoothed.values())), math.inf)
        return {key: where(is_finite, smoothed[key], formulas[key]) for key in smoothed}

    def _smooth_formula(self, formula: Node) -> Node:
        """Give one formula as it goes on in the present modes."""
        return self.smooth({formula: formula})[formula]

    def with_true_multipliers(self, formulas: Mapping[Key, Node]) -> dict[Key, Node]:
        """Give `formulas` the true multipliers and accelerations, under any static friction."""
        if not self.switches.all:
            return dict(formulas)
        forces = [
            *self.equations.multipliers.values(),
            *flattened(self.equations.frictions.values()),
        ]
        true = self.smooth({intact(force): force for force in forces})
        # A product takes the minus sign off a force that is not intact.
        unsigned = [split_sign(force)[1] for force in forces]
        true |= self.smooth({force: force for force in unsigned})
        true |= {intact(rate): self.rhs[x] for x, rate in self.equations.rhs.items()}
        # A joint's force may hold such friction itself, where it acts at a point.
        used = set(walk(formulas.values()))
        joints = self.equations.joint_forces
        components = [part for joint in joints for part in (*joint.force, *joint.moment)]
        true |= self.smooth({part: part for part in components if part in used})
        # One with no operands is a plain number or variable, which must not be replaced everywhere.
        return substitute(formulas, {old: new for old, new in true.items() if old.args})

    def rates(self, formulas: Iterable[Node]) -> list[Node]:
        """Differentiate `formulas` in time along the motion."""
        return differential(formulas, {**self.rhs, TIME: ONE})

    def inverse_step_limit_of(self, formulas: Iterable[Node], divisor: Node = ONE) -> Node:
        """Give one over the longest step that passes over no feature of some formulas, in 1/s.

        Args:
            formulas: Formulas in the state, such as guards.
            divisor: One more formula, which a step must not take all the way to zero.
        """
        return inverse_step_limit(formulas, {**self.rhs, TIME: ONE}, divisor)

    @cached_property
    def inverse_step_limit(self) -> Node:
        """One over the longest step that passes over no pulse, barrier or singular position."""
        return self.inverse_step_limit_of(self.equations.formulas, self.equations.independence)

    def switches_in(self, formulas: Sequence[Node]) -> list[Switch]:
        """List the switches that these `formulas` depend on."""
        used = set(walk(self.switches.in_modes(formulas)))
        return [switch for switch in self.switches.all if switch.mode in used]

    # At events

    @cached_property
    def crossings(self) -> list[Node]:
        """For each guard, whether the motion has just carried it through zero.

        It is false for a guard that something else, such as a drag, put above zero.
        """
        pairs = zip(self.guards, self.rates(self.guards), strict=True)
        return [(guard > 0) & (guard < RECENT * rate) for guard, rate in pairs]

    @cached_property
    def settled(self) -> dict[Node, Node]:
        """The state once every tick that is due within SLACK, and then every event, has acted.

        A tick is a controller's or noise's sample, and SLACK the time that still counts as now.
        What the events do to the energy counts as work, except for the part that is unexplained.
        """
        state, unexplained = self._outcome
        work = substituted(self.energy, state) - self.energy - unexplained
        if self.triggers:
            state = state | self.triggers.after_jumps(state)
            state[EVENT_TIME] = where(largest(self.guards) > 0, TIME, EVENT_TIME)
        return state | {EXPECTED_ENERGY: EXPECTED_ENERGY + work}

    def settled_on_time(self) -> dict[Node, Node]:
        """Give `settled` for a method that meets a trigger only to its tolerance, and so too late.

        To first order, this is as if the state had gone back to the event, jumped, and come on
        again. Otherwise a ball would gain a little speed at each bounce, and never come to rest.
        """
        settled = self.settled
        if not self.triggers:
            return settled
        moved = [*self.variables, *map(variable, self.equations.system.changing_parameters)]
        rates_before = self.rates(settled[x] for x in moved)
        rates_after = substitute({x: self.rhs.get(x, ZERO) for x in moved}, settled)
        lateness = self.triggers.lateness
        return settled | {
            x: settled[x] + where(lateness > 0, lateness * (rates_after[x] - rate_before), 0)
            for x, rate_before in zip(moved, rates_before, strict=True)
        }

    @property
    def unexplained(self) -> Node:
        """An energy that is not zero if the events need an impulse that no formula gives."""
        return self._outcome.unexplained

    @cached_property
    def _outcome(self) -> _Outcome:
        """What the events that are due do to the variables and the memory."""
        state = self._after_resets()
        leap_energy = ZERO
        if contacts := self.contacts or self.solved_contacts:
            # A gap that jumped below zero has no true impulse. Report a large energy, as a fault.
            leap_energy = where(contacts.has_leapt, magnitude(self.equations.energy), 0)
        for limit in self.coefficient_limits:  # nor is there any true motion past one of these
            leap_energy = where(limit.is_passed, math.inf, leap_energy)
        # Usually no switch can make the energy, the momenta or the positions jump.
        if not self.switches_in([self.equations.energy, *self.equations.continuous]):
            return _Outcome(state, leap_energy)
        state, unexplained = self._across_jumps(state)
        return _Outcome(state, unexplained + leap_energy)

    def _after_resets(self) -> dict[Node, Node]:
        """Apply the resets in turn, each to what the last one left, where its guard is positive.

        A reset is an event's new values, and its guard is a formula that is positive when it is
        due. The result has a formula for each variable, and for all that changes only at events.
        """
        always = self.sticking.resets()
        if self.contacts:
            always.append(self.contacts.reset)
        if self.solved_contacts:
            always += self.solved_contacts.resets
        events = [*self.clocks.ticks, *self._events, *(Event(ONE, reset) for reset in always)]

        changeable = [*self.variables, *self.memory]
        state = {x: x for x in changeable}
        if self.triggers:
            state |= self.triggers.acted(self.with_true_multipliers)
        if self.solved_contacts:
            state |= self.solved_contacts.drifts
        # Whether the state has just reached a sticking surface is judged before any reset moves it.
        for mode, has_arrived in substitute(self.sticking.arrivals(self.rhs), state).items():
            state[_has_arrived(mode)] = has_arrived
        for guard, reset in events:
            guarded = {x: where(guard > 0, new, x) for x, new in reset.items()}
            state |= substitute(guarded, state)
        return {x: state[x] for x in changeable}

    def _across_jumps(self, state: dict[Node, Node]) -> _Outcome:
        """Allow for switches that make the energy, the momenta or the positions jump.

        A switch in time does work and keeps the momenta. What a switch in the state does to them is
        not known, so there nothing is changed, and the jump counts as unexplained.

        Args:
            state: The variables and memory after the resets.
        """
        # The same state, but on the sides of the switches that it was on before the events.
        in_old_modes = state | {mode: mode for mode in self.modes}

        def values_at(formulas: Sequence[Node], there: State) -> list[Node]:
            return [substituted(self._smooth_formula(formula), there) for formula in formulas]

        def after(formulas: Sequence[Node]) -> list[Node]:
            return values_at(formulas, state)

        def jumps(formulas: Sequence[Node]) -> list[Node]:
            return subtracted(after(formulas), values_at(formulas, in_old_modes))

        response = self.equations.jump_response(jumps, after)
        is_in_state = self._has_crossed_state_switch()
        (energy_jump,) = jumps([self.equations.energy])
        unexplained = where(is_in_state, energy_jump + response.momentum_energy, 0)
        restored = {
            x: state[x] + where(is_in_state, 0, change) for x, change in response.changes.items()
        }
        return _Outcome(state | restored, unexplained + response.position_energy)

    def _has_crossed_state_switch(self) -> Node:
        """Give the condition that a switch whose surface depends on the variables was just met."""
        surfaces_by_mode = {switch.mode: switch.surface for switch in self.switches.all}
        has_crossed_any = ZERO
        for event, has_crossed in zip(self._events, self.crossings, strict=True):
            surfaces = [surfaces_by_mode[x] for x in event.reset if x in surfaces_by_mode]
            if not set(walk(surfaces)).isdisjoint(self.variables):
                has_crossed_any |= has_crossed
        return has_crossed_any


def _has_arrived(mode: Node) -> Node:
    """Give the placeholder for whether the state has just reached this mode's surface."""
    return variable(ARRIVED + mode.name)


@kept
def flow_of(system: System) -> Flow:
    """Give the flow of a `system`, in which every switch is an event."""
    return Flow(derive(system))


@kept
def coarse_flow_of(system: System) -> Flow:
    """Give the flow of a `system` for fixed steps, which cannot stop at a switch.

    Only the switches that can stick, or that give an impulse, are events.
    """
    exact = flow_of(system)
    switches = [hold.switch for hold in exact.sticking.holds if not hold.is_crease]
    switches += exact.switches_in(exact.equations.continuous)
    surfaces = frozenset(switch.written for switch in switches)
    if len(surfaces) == len(exact.switches.all):
        return exact
    return Flow(exact.equations, surfaces)
