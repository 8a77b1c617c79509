"""A map's kernel in which each pixel chooses its own steps, and ends one on every event.

The method is an embedded Runge-Kutta pair, under the controller of integrators/step_control.py.
Lanes and shaders cannot loop by themselves, so one call is one *attempt* at a step, and STEPS
counts attempts. One that is inaccurate, or passes an event, changes only the length of the next.

There is no dense output. An event's time is estimated from its guard's values and rates at the
step's ends, by inverse Hermite interpolation, and the next attempt aims at it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pendula.algebra.conditions import alternatives, is_number, margin, nan_if_undecided
from pendula.algebra.graph import (
    ZERO,
    Node,
    apply,
    dependents,
    largest,
    node,
    substituted,
    total,
    variable,
    walk,
    where,
)
from pendula.algebra.magnitude import SLACK, TIME_TO_SURFACE, magnitude, size_of_terms, typical
from pendula.cache.kept import kept
from pendula.codegen.program import FLOAT_TYPES, epsilon, substitute_all
from pendula.dynamics.constraints.map_starts import NO_FOLLOWERS, AxisFollowers
from pendula.dynamics.flow import flow_of
from pendula.dynamics.kinematics import TIME
from pendula.integrators.methods import ADAPTIVE, FIXED, METHODS
from pendula.integrators.state import size_name
from pendula.integrators.step_control import (
    BLOW_UP_RATIO_UNDER_CONTROL,
    MAX_WILD_STEPS,
    MIN_GROWTH,
    error_norm,
    grown_size,
    judged_size,
    smaller,
    step_growth,
)
from pendula.maps.barrier import is_below_barrier
from pendula.maps.kernel import (
    CAREFUL,
    DIVERGED,
    DT,
    ENDED,
    HAPPENED,
    QUICK,
    STATUS,
    STEPS,
    MapKernel,
    State,
    moved_by,
)
from pendula.maps.measures import Measure
from pendula.model.system import System

# Constants, whose values the plan gives.
TOLERANCE = variable("#tolerance")
END = variable("#end")  # s: the time at which pixels end
OWN_TIME = typical("t")  # s: the system's own time scale

# Fields of an adaptive pixel's record.
PLANNED = variable("#planned")  # s: the step that accuracy allows
AIM = variable("#aim")  # s: a step that should end on an event
WILD_STEPS = variable("#wild steps")  # in a row, of a motion that may have blown up
IS_OVER = variable("#is over")  # 1 once it has come to the condition `until`

LOOSE_TOLERANCE = 1e-6
FIRST_STEP = 0.1  # of the system's own time
SHORTEST_QUICK_STEP = 1e-3  # of the same
EASY_ERROR = 1 / 20  # of what is allowed. After a smaller one, a quick step is doubled.
IMPACT_STRICTNESS = 15  # an impact is located so many times more closely than other events
UNEXPLAINED_ENERGY = 1e-3  # of the energy's size. Less than this is taken for rounding.

MAX_ATTEMPTS = 1_000_000
ATTEMPTS_PER_OWN_TIME = 100  # are allowed instead, if that comes to more
ATTEMPTS_PER_SAMPLE = 4  # are allowed besides


def method_for(system: System, tolerance: float, pair: str) -> str:
    """Choose the method of an adaptive map.

    At a loose tolerance the default pair's high order is wasted on steps that a controller's
    samples cut short, and on the parabolas of a ball. RK4 then serves instead.

    Args:
        system: What is mapped.
        tolerance: The map's.
        pair: The experiment's pair. Any but the default is always used.
    """
    if pair != ADAPTIVE or tolerance < LOOSE_TOLERANCE:
        return pair
    return FIXED if system.sampled or _is_ballistic(system) else pair


def _is_ballistic(system: System) -> bool:
    """Say whether a system has contacts, and constant accelerations between them."""
    if not system.contacts or system.is_constrained:
        return False
    equations = flow_of(system).equations
    velocities = equations.variables[len(equations.q) :]
    accelerations = [equations.free_rhs[velocity] for velocity in velocities]
    return set(walk(accelerations)).isdisjoint([*equations.variables, TIME])


def _smallest(*values: Node) -> Node:
    """Give the smallest value. Any but the last may be NaN, and is then passed over."""
    found = values[-1]
    for value in reversed(values[:-1]):
        found = smaller(value, found)
    return found


class _GuardEnds(NamedTuple):
    """A guard and its rate of change, at the start and the end of a step."""

    first: Node
    last: Node
    first_rate: Node
    last_rate: Node

    def root(self, h: Node) -> Node:
        """Estimate how far into a step of length h the guard rose through zero.

        `first` is at most zero, and `last` above it. The result is a time from the step's start.
        """
        first, last, first_rate, last_rate = self
        gain = last - first
        # Take the time as a cubic in the guard. That needs a guard that rose steadily.
        u = first / (first - last)  # the fraction of its gain at which the guard is zero
        bend = gain * u * (1 - u) * ((1 - u) / first_rate - u / last_rate)
        by_cubic = h * u * u * (3 - 2 * u) + bend
        is_steady = (first_rate * h > 0.2 * gain) & (last_rate * h > 0.2 * gain)
        is_steady = is_steady & (by_cubic > 0) & (by_cubic < h)
        # One that fell at first, as after a bounce, is met by Newton's method from the step's end.
        fell_at_first = (first_rate < 0) & (last_rate * h > 2 * last)
        by_newton = h - last / last_rate
        # Otherwise take the secant, but keep clear of the ends.
        by_secant = h * _smallest(largest([u, node(0.1)]), node(0.9))
        return where(is_steady, by_cubic, where(fell_at_first, by_newton, by_secant))

    def may_have_peaked_above(self, level: Node, h: Node) -> Node:
        """Say whether the guard may have risen above a level within the step, and fallen again."""
        first, last, first_rate, last_rate = self
        gain = last - first
        # It may have, if lines twice as steep as its ends meet above that level.
        meeting = (0.5 * gain - last_rate * h) / (first_rate - last_rate)
        has_maximum = (first_rate > 0) & (last_rate < 0)
        is_high = first + 2 * first_rate * _smallest(meeting, h) > level
        # Or it may have two extrema, if it gained far less than the rates at both ends promise.
        promised = h * (first_rate + last_rate)  # twice the gain by the trapezoidal rule
        is_wavy = (first_rate * last_rate > 0) & (gain * promised < 0.25 * promised * promised)
        is_near = first + last + abs(promised) > 2 * level
        return (has_maximum & is_high) | (is_wavy & is_near)


class AdaptiveKernel(MapKernel):
    """The formulas of a pixel that chooses its own steps.

    It takes a `system` in place of a flow, and the name of a `method` that has error estimates.
    Its other arguments are those of `MapKernel`.
    """

    is_adaptive = True

    def __init__(
        self,
        system: System,
        measure: Measure,
        axes: tuple[str, str],
        precision: str,
        zeros: frozenset[str] = frozenset(),
        method: str = ADAPTIVE,
        followers: AxisFollowers = NO_FOLLOWERS,
    ) -> None:
        """Write a pixel's start, its careful attempt at a step, and perhaps a quick one.

        A guard is a formula that rises above zero at an event, and the measure's condition adds its
        own. A tick is a controller's sample. A size is a variable's scale, against which its errors
        are judged.
        """
        super().__init__(flow_of(system), measure, axes, precision, zeros, followers)
        self._method = METHODS[method]
        self._guards = list(self.flow.guards)
        if measure.event:
            self._guards += map(margin, alternatives(self._event))
        self._until = self.flow.with_true_multipliers({0: measure.until or ZERO})[0]
        if measure.until:
            self._guards += map(margin, alternatives(self._until))
        # One over the briefest feature, such as a pulse, that a step must not skip.
        self._feature_rate = self.flow.inverse_step_limit_of(
            [*self.equations.formulas, *self._guards]
        )

        self._epsilon = epsilon(precision)
        self._tiny = float(np.finfo(FLOAT_TYPES[precision]).tiny) ** 0.8  # a safe divisor
        self._tolerance = TOLERANCE / self._method.map_strictness + self._epsilon
        self._sizes = {name: variable(size_name(name.name)) for name in self.flow.variables}
        self._sizes |= measure.sizes

        instant = _smallest(TOLERANCE, node(1e-4)) * TIME_TO_SURFACE
        time_rounding = 8 * self._epsilon * TIME
        self._slack = instant + time_rounding  # a tick that is due within this time acts now
        self._max_delay = self._slack  # how late an event may be met
        if self.flow.contacts:
            # A late impact gains speed, which must not keep the last bounces going.
            self._max_delay = instant / IMPACT_STRICTNESS + time_rounding

        has_quick_step = system.sampled and method == FIXED and not system.is_constrained
        if system.triggers or measure.until:
            has_quick_step = False
        self.first_status = QUICK if has_quick_step else CAREFUL
        self.start = self._start()
        self.careful = self._careful_attempt()
        self.quick = self._quick_attempt() if has_quick_step else self._unchanged_record()
        self.value = TIME / DT if measure.event else self._measured

    def _start(self) -> State:
        """Give a pixel's first record: its status, state and plans for its first step.

        PLANNED is the step that accuracy allows, and AIM one that should end on an event, of which
        none is known yet. The measure's event may have happened already. A start that is barred has
        too little energy for it, and takes no steps.
        """

        def is_barred(start: State, barrier: Node) -> Node:
            return is_below_barrier(self.equations, start, barrier, self.precision)

        own_fields = {TIME: ZERO, PLANNED: FIRST_STEP * OWN_TIME, AIM: END}
        if self.equations.system.sampled:
            own_fields[WILD_STEPS] = ZERO
        record = self._first_record(substituted(self._slack, {TIME: ZERO}), is_barred, own_fields)
        is_running = record[STATUS] < HAPPENED
        if self.measure.until:
            is_over = substituted(self._until, record)
            record[IS_OVER] = where(is_over, 1, 0)
            record[STATUS] = where(is_over & is_running, ENDED, record[STATUS])
        has_happened = substituted(self._event, record) & is_running
        record[STATUS] = where(has_happened, HAPPENED, record[STATUS])
        return record

    # The careful attempt

    def _careful_attempt(self) -> State:
        """Give a pixel's record (its status, state and next steps) after an attempt at a step.

        The step is the shortest of PLANNED, which accuracy allows, and AIM, which should end on an
        event, and a safe one. It also stops at a controller's next sample (its tick), and at END.
        It is taken if it is accurate and passes no event by more than `_max_delay`. Otherwise the
        state stays, and the next attempt is shorter. A pixel that cannot go on becomes DIVERGED.
        """
        end = _smallest(TIME + _smallest(self._safe_step(), AIM, PLANNED), self.flow.next_tick, END)
        h = end - TIME
        stepped, error = self._step_to(end, self._error_weights)
        is_finite = apply("within", error, math.inf) & self._is_in_domain(stepped)
        is_finite &= substituted(is_number(nan_if_undecided(self._until)), stepped)
        is_accurate = is_finite & (error < 1)

        planned = h * where(is_finite, step_growth(error, self._method.order), MIN_GROWTH)
        # A step that something else cut short is no reason to plan a shorter one.
        planned = where(is_accurate & (h < 0.9 * PLANNED), largest([PLANNED, planned]), planned)

        has_crossed, step_to_event = self._look_for_events(stepped, h)
        is_taken = is_accurate & ~(step_to_event + self._max_delay < h)
        # An AIM of END is no limit. After a step that fell short of its event, the aim is eased.
        aim_if_taken = where(has_crossed, END, _smallest(1.5 * AIM, END))
        aim_if_not = where(is_accurate, step_to_event + 0.5 * self._max_delay, AIM)

        settled = self._after_events(stepped, self._slack)
        is_over = self._is_met(self._until, stepped, settled)
        settled[IS_OVER] = where(is_over, 1, 0)
        record = self._record_if(is_taken, settled)
        is_stuck = ~is_accurate & (h < 4 * self._epsilon * (TIME + 1e-6 * OWN_TIME))
        is_impossible = self._needs_impulse(stepped) | ~self._is_bounded(settled)
        if self.flow.triggers:
            is_impossible |= substituted(self.flow.triggers.is_endless, settled)
        is_lost = is_stuck | (self._max_attempts() < STEPS) | (is_taken & is_impossible)
        # Under a controller, a motion that stays far quicker than its time scale has blown up.
        if WILD_STEPS in record:
            is_wild = self._feature_rate > BLOW_UP_RATIO_UNDER_CONTROL / OWN_TIME
            record[WILD_STEPS] = where(is_wild, WILD_STEPS + 1, 0)
            is_lost |= WILD_STEPS > MAX_WILD_STEPS

        has_happened = self._is_met(self._event, stepped, settled)
        status_if_not = where(is_over, ENDED, where(end < END, STATUS, ENDED))
        status_if_taken = where(has_happened, HAPPENED, status_if_not)
        record[STATUS] = where(is_lost, DIVERGED, where(is_taken, status_if_taken, STATUS))
        record[STEPS] = STEPS + 1
        record[PLANNED] = _smallest(planned, END)
        record[AIM] = where(is_taken, aim_if_taken, aim_if_not)
        return record

    def _is_met(self, condition: Node, stepped: State, settled: State) -> Node:
        """Say whether a `condition` holds at a step's end, which the events there have `settled`.

        A trigger may make it false again at once, so the state `stepped` before them counts too.
        """
        is_met = substituted(condition, settled)
        if self.flow.triggers:
            is_met |= substituted(condition, stepped)
        return is_met

    def _safe_step(self) -> Node:
        """Give the longest step that could not skip a brief feature or a predictable impact.

        A feature is a part of the equations that is soon over, such as a pulse. A step may go just
        past an impact, so that the contact's guard rises above zero and the impact acts.
        """
        safe = largest([1 / self._feature_rate, self._slack])
        timed = dependents(self._guards, [TIME])
        if any(part.op == "mul" and timed.issuperset(part.args) for part in timed):
            # A polynomial in time could have two extrema in a step that nothing else limits.
            safe = _smallest(safe, 0.5 * OWN_TIME)
        contacts = self.flow.contacts
        if contacts:
            overshoot = 0.5 * self._max_delay
            safe = _smallest(*(time + overshoot for time in contacts.times_to_strike), safe)
            # One event may bring on another at once, as when an impact lifts a body off a support.
            safe = where(largest(contacts.guards) > 0, overshoot, safe)
        if self.flow.triggers:
            safe = where(self.flow.triggers.is_due, 0.5 * self._max_delay, safe)
        return safe

    def _look_for_events(self, stepped: State, h: Node) -> tuple[Node, Node]:
        """Look for guards that rose in a step of length h.

        A guard is a formula that rises above zero at an event, and `stepped` is the state at the
        step's end. A contact's guard has a blur, which is a rise so slight that it may be rounding.

        Returns:
            Whether one did, and the step that would end there. That is h / 2 if one only may have
            risen, and h if none can have.
        """
        # A rise within a guard's blur acts at the step's end, since it has no moment to be found.
        blurs = self.flow.contacts.guard_roundings if self.flow.contacts else {}
        has_crossed = ZERO
        step_to_event = h
        for guard in self._guards:
            ends = self._guard_ends(guard, stepped)
            root = ends.root(h)
            if guard not in blurs:
                # A shorter step would be lost in the state's rounding, and never get across.
                is_creeping = ends.last - ends.first < 4 * self._epsilon * size_of_terms(guard)
                root = where(is_creeping, h, root)
            blur = blurs.get(guard, ZERO)
            was_below = ~(guard > 0)
            has_risen = was_below & (ends.last > blur)
            may_have_risen = was_below & ends.may_have_peaked_above(blur, h)
            has_crossed |= has_risen
            own_step = where(has_risen, root, where(may_have_risen, 0.5 * h, h))
            step_to_event = _smallest(own_step, step_to_event)
        return has_crossed, step_to_event

    def _guard_ends(self, guard: Node, stepped: State) -> _GuardEnds:
        (rate,) = self.flow.rates([guard])
        last, last_rate = substitute_all([guard, rate], stepped)
        return _GuardEnds(guard, last, rate, last_rate)

    def _needs_impulse(self, stepped: State) -> Node:
        """Say whether the events at a step's end need an impulse that no formula gives."""
        if self.flow.unexplained is ZERO:
            return ZERO
        # This is the change in energy, at those events, that nothing accounts for.
        change = substituted(abs(self.flow.unexplained), stepped | {SLACK: self._slack})
        return change > UNEXPLAINED_ENERGY * magnitude(self.equations.energy)

    def _max_attempts(self) -> Node:
        """Give how many attempts a pixel may have. It must be able to count them."""
        allowed = largest([node(MAX_ATTEMPTS), ATTEMPTS_PER_OWN_TIME * END / OWN_TIME])
        allowed += ATTEMPTS_PER_SAMPLE * total(self.flow.clocks.counts)
        # STEPS is a float in the map's precision, to which adding 1 must stay exact.
        return _smallest(allowed, node(0.5 / self._epsilon))

    # The quick attempt

    def _quick_attempt(self) -> State:
        """Give the record after a quick attempt, which only halves or doubles its step.

        Under a controller most steps go from one sample to the next, and meet nothing else. All
        that is out of the ordinary is left to careful attempts.

        The result is a pixel's record: its status, state and PLANNED step. A pixel that is near an
        event, touches a contact or needs very short steps keeps its state, and becomes CAREFUL.
        """
        end = _smallest(TIME + PLANNED, self.flow.next_tick, END)
        h = end - TIME
        stepped, error = self._step_to(end, self._usual_error_weights)
        is_accurate = (error < 1) & (h * self._feature_rate < 1) & self._is_in_domain(stepped)
        longer = where(error < EASY_ERROR, 2 * h, h)
        planned = where(is_accurate, largest([PLANNED, longer]), 0.5 * h)

        is_struggling = (PLANNED < SHORTEST_QUICK_STEP * OWN_TIME) | (STEPS > MAX_ATTEMPTS)
        is_unusual = is_struggling | self._is_near_event(stepped, h)
        settled = self._after_events(stepped, self._slack)
        settled[STATUS] = where(end < END, STATUS, ENDED)
        if self.flow.contacts:
            settled, is_touched = self._without_contacts(settled, stepped)
            planned = substituted(planned, self._open_contacts)
            is_accurate = substituted(is_accurate, self._open_contacts)
            is_unusual = substituted(is_unusual, self._open_contacts) | is_touched

        record = self._record_if(is_accurate & ~is_unusual, settled)
        record[STATUS] = where(is_unusual, CAREFUL, record[STATUS])
        record[STEPS] = STEPS + 1
        record[PLANNED] = planned
        return record

    def _is_near_event(self, stepped: State, h: Node) -> Node:
        """Say whether any guard could reach zero in a step of length h, at its ends' rates."""
        is_near = ZERO
        for guard in self._guards:
            ends = self._guard_ends(guard, stepped)
            reach = h * (abs(ends.first_rate) + abs(ends.last_rate))
            is_near |= largest([ends.first, ends.last]) + reach > 0
        return is_near

    # The step and its error

    def _step_to(
        self, end: Node, error_weights: Callable[[State, State, State], State]
    ) -> tuple[State, Node]:
        """Take one step of the pair.

        Args:
            end: The time at which it ends.
            error_weights: Gives one over each variable's allowed error, from the variables' changes
                and the high and low estimates of their errors.

        Returns:
            The state then, before any event, and the step's error as a fraction of what is allowed.
        """
        tableau = self._method.tableau()
        h = end - TIME
        stages = self._stages(tableau, TIME, h)
        changes = self._changes(tableau.weights, stages, h)
        high, low = (self._changes(row, stages, h) for row in tableau.high_and_low_errors)
        weights = error_weights(changes, high, low)
        high_squares = total((high[name] * weight) ** 2 for name, weight in weights.items())
        low_squares = total((low[name] * weight) ** 2 for name, weight in weights.items())
        error = error_norm(high_squares, low_squares, len(weights), 1, self._tiny)
        return self._on_constraints(moved_by(changes, end)), error

    def _error_weights(self, changes: State, high: State, low: State) -> State:
        """Give one over each variable's allowed error. No step can beat the state's rounding.

        `changes` has each variable's change in the step, and `high` and `low` the two estimates of
        its error. What is allowed is the tolerance times its size, which is its usual scale, raised
        by a large change or lowered once it has died away.
        """
        weights = {}
        for name, usual_size in self._sizes.items():
            size = grown_size(usual_size, changes[name])
            size = judged_size(size, name, changes[name], high[name], low[name], ZERO)
            weights[name] = 1 / (self._tolerance * size + self._epsilon * abs(name) + self._tiny)
        return weights

    def _usual_error_weights(self, changes: State, high: State, low: State) -> State:
        """Give one over each variable's allowed error, by its usual size alone.

        The sizes are constants, so this costs no time. The arguments, which `_error_weights` needs,
        are not used.
        """
        sizes = self._sizes
        return {name: 1 / (self._tolerance * size + self._tiny) for name, size in sizes.items()}


adaptive_kernel = kept(AdaptiveKernel)
