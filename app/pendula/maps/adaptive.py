"""A map's kernel in which each pixel chooses its own steps, and ends one on every event.

Lanes and shaders cannot loop by themselves, so one call is one attempt at a step, and STEPS counts attempts. An attempt
that is inaccurate, or that passes an event, changes only the length of the next.
"""

import math
from collections.abc import Callable
from functools import lru_cache, reduce

import numpy as np

from pendula.algebra.conditions import alternatives, margin
from pendula.algebra.graph import (
    ZERO,
    Node,
    apply,
    dependents,
    largest,
    node,
    substitute,
    substituted,
    total,
    variable,
    walk,
    where,
)
from pendula.algebra.magnitude import TIME_TO_SURFACE, magnitude, size_of_terms, typical
from pendula.codegen.trig import REAL
from pendula.dynamics.events.base import SLACK
from pendula.dynamics.flow import flow_of
from pendula.dynamics.kinematics import TIME
from pendula.integrators.methods import ADAPTIVE, FIXED, METHODS
from pendula.integrators.step_control import (
    LEAST_GROWTH,
    MOST_WILD_STEPS,
    WILD_UNDER_CONTROL,
    combined_error,
    grown_size,
    growth,
    judged_size,
    least,
)
from pendula.integrators.trajectory import size_name
from pendula.maps.barrier import is_below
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
)
from pendula.maps.measures import Measure
from pendula.model.system import System

TOLERANCE, END = variable("#tolerance"), variable("#end")
PLANNED, AIM = (
    variable("#planned"),
    variable("#aim"),
)  # the step that accuracy allows, and one that ends on an event
WILD_STEPS = variable("#wild steps")  # in a row, of a motion that may have blown up
OWN_TIME = typical("t")
# By how much a method's estimates are scaled. At a picture's loose tolerances, DOP853's long steps err by more than
# they estimate. RK4's estimates are of a lower order than its error, and hundreds of times as large.
STRICTER = {ADAPTIVE: 15, FIXED: 1 / 100}
LOOSE = 1e-6  # a tolerance
EASY = 1 / 20  # an error after which a quick step may be doubled
SHORTEST_QUICK = 1e-3  # of the system's own time
MOST_ATTEMPTS = 1_000_000  # or a hundred in each of the system's own times, if that is more. Samples add theirs.


def _least(*values: Node) -> Node:
    """Any but the last may be NaN, which is passed over."""
    found: Node = reduce(lambda later, earlier: least(earlier, later), reversed(values))
    return found


def method_for(system: System, tolerance: float) -> str:
    """At a loose tolerance a high order is wasted on steps that samples cut short, and on the parabolas of a ball."""
    equations = flow_of(system).equations
    pulls = [equations.free_slopes[each] for each in equations.variables[len(equations.q) :]]
    is_ballistic = (
        system.contacts
        and not system.is_tied
        and set(walk(pulls)).isdisjoint([*equations.variables, TIME])
    )
    return FIXED if tolerance >= LOOSE and (system.sampled or is_ballistic) else ADAPTIVE


class AdaptiveKernel(MapKernel):
    is_adaptive = True

    def __init__(
        self,
        system: System,
        measure: Measure,
        axes: tuple[str, str],
        precision: str,
        zeros: frozenset[str] = frozenset(),
        method: str = ADAPTIVE,
    ) -> None:
        super().__init__(flow_of(system), measure, axes, precision, zeros)
        self._method = method
        self._guards = [
            *self.flow.guards,
            *map(margin, alternatives(self._event) if measure.event else []),
        ]
        self._haste = self.flow.haste_of([*self.equations.formulas, *self._guards])
        is_sampled = system.sampled and method == FIXED
        self.first_status = QUICK if is_sampled and not system.is_tied else CAREFUL
        self._rounding = float(np.finfo(REAL[precision]).eps)
        self._tiny = float(np.finfo(REAL[precision]).tiny) ** 0.8
        self._tolerance = TOLERANCE / STRICTER[method] + self._rounding
        self._sizes = {each: variable(size_name(each.name)) for each in self.flow.variables} | dict(
            measure.sizes
        )
        instant, rounding = (
            _least(TOLERANCE, node(1e-4)) * TIME_TO_SURFACE,
            8 * self._rounding * TIME,
        )
        self._slack = instant + rounding
        # How late an event may be met. A late impact gains speed, which must not keep the last bounces going.
        self._delay = instant / STRICTER[ADAPTIVE] + rounding if self.flow.contacts else self._slack
        self.start = self._started(
            substituted(self._slack, {TIME: ZERO}),
            lambda start, barrier: is_below(self.equations, start, barrier, precision),
            {TIME: ZERO, PLANNED: 0.1 * OWN_TIME, AIM: END}
            | ({WILD_STEPS: ZERO} if system.sampled else {}),
        )
        has_happened = substituted(self._event, self.start) & (self.start[STATUS] < HAPPENED)
        self.start[STATUS] = where(has_happened, HAPPENED, self.start[STATUS])
        self.careful = self._attempt()
        self.quick = (
            self._quick_attempt()
            if self.first_status == QUICK
            else {each: each for each in self.fields}
        )
        self.value = TIME / DT if measure.event else self._measured

    def _attempt(self) -> State:
        flow, slack, delay = self.flow, self._slack, self._delay
        safe = largest([1 / self._haste, slack])
        timed = dependents(self._guards, [TIME])
        # A polynomial in time could turn twice in a step that nothing else limits.
        if any(each.op == "mul" and timed.issuperset(each.args) for each in timed):
            safe = _least(safe, 0.5 * OWN_TIME)
        if flow.contacts:
            safe = _least(*(each + 0.5 * delay for each in flow.contacts.times_to_strike), safe)
            # One event may bring on another at once, as when an impact lifts a body off a support.
            safe = where(largest(flow.contacts.guards) > 0, 0.5 * delay, safe)
        end = _least(TIME + _least(safe, AIM, PLANNED), flow.next_tick, END)
        h = end - TIME
        stepped, error = self._stepped(end, self._shares)
        is_finite = apply("within", error, math.inf) & self._is_in_domain(stepped)
        is_accurate = is_finite & (error < 1)
        planned = h * where(is_finite, growth(error, METHODS[self._method].order), LEAST_GROWTH)
        planned = where(is_accurate & (h < 0.9 * PLANNED), largest([PLANNED, planned]), planned)

        crossing, retry = self._events(stepped, h)
        is_taken = is_accurate & ~(retry + delay < h)
        aim = where(is_accurate, retry + 0.5 * delay, AIM)
        aim = where(is_taken, where(crossing, END, _least(1.5 * AIM, END)), aim)

        unexplained = substituted(abs(flow.unexplained), stepped | {SLACK: slack})
        needs_impulse = (
            ZERO
            if flow.unexplained is ZERO
            else unexplained > 1e-3 * magnitude(self.equations.energy)
        )
        stepped = self._after_events(stepped, slack)
        status = where(substituted(self._event, stepped), HAPPENED, where(end < END, STATUS, ENDED))
        most = largest([node(MOST_ATTEMPTS), 100 * END / OWN_TIME]) + 4 * total(flow.clocks.counts)
        most = _least(most, node(0.5 / self._rounding))
        is_stuck = ~is_accurate & (h < 4 * self._rounding * (TIME + 1e-6 * OWN_TIME))
        is_lost = (
            is_stuck | (most < STEPS) | (is_taken & (needs_impulse | ~self._is_bounded(stepped)))
        )
        record = {name: where(is_taken, stepped.get(name, name), name) for name in self.fields}
        if WILD_STEPS in record:
            record[WILD_STEPS] = where(
                self._haste > WILD_UNDER_CONTROL / OWN_TIME, WILD_STEPS + 1, 0
            )
            is_lost |= WILD_STEPS > MOST_WILD_STEPS
        status = where(is_lost, DIVERGED, where(is_taken, status, STATUS))
        return record | {STATUS: status, STEPS: STEPS + 1, PLANNED: _least(planned, END), AIM: aim}

    def _quick_attempt(self) -> State:
        """Under a controller most steps go from one sample to the next, and meet nothing else.

        So a step is only halved or doubled. All that is out of the ordinary is left to careful attempts.
        """
        end = _least(TIME + PLANNED, self.flow.next_tick, END)
        h = end - TIME
        stepped, error = self._stepped(end, self._usual_shares)
        is_accurate = (error < 1) & (h * self._haste < 1) & self._is_in_domain(stepped)
        longer = where(error < EASY, 2 * h, h)
        planned = where(is_accurate, largest([PLANNED, longer]), 0.5 * h)

        is_struggling = (PLANNED < SHORTEST_QUICK * OWN_TIME) | (STEPS > MOST_ATTEMPTS)
        is_unusual = is_struggling | self._nears_event(stepped, h)
        settled = self._after_events(stepped, self._slack)
        settled[STATUS] = where(end < END, STATUS, ENDED)
        if self.flow.contacts:
            settled, is_touched = self._without_contacts(settled, stepped)
            apart = dict.fromkeys(self.equations.contact_modes, ZERO)
            planned, is_accurate, is_unusual = (
                substituted(each, apart) for each in (planned, is_accurate, is_unusual)
            )
            is_unusual |= is_touched

        is_taken = is_accurate & ~is_unusual
        record = {name: where(is_taken, settled.get(name, name), name) for name in self.fields}
        status = where(is_unusual, CAREFUL, record[STATUS])
        return record | {STATUS: status, STEPS: STEPS + 1, PLANNED: planned}

    def _nears_event(self, stepped: State, h: Node) -> Node:
        is_near = ZERO
        for guard in self._guards:
            rate = self.flow.rates([guard])[0]
            later, later_rate = substitute({0: guard, 1: rate}, stepped).values()
            is_near |= largest([guard, later]) + h * (abs(rate) + abs(later_rate)) > 0
        return is_near

    def _stepped(
        self, end: Node, shares_of: Callable[[State, State, State], State]
    ) -> tuple[State, Node]:
        """The state at that time, before any event, and the step's error as a share of what is allowed."""
        tableau, h = METHODS[self._method].tableau(), end - TIME
        stages = self._stages(tableau, TIME, h)
        moves = self._moves(tableau.weights, stages, h)
        estimates = [self._moves(weights, stages, h) for weights in tableau.errors or ()]
        shares = shares_of(moves, *estimates)
        high, low = (
            total((each[name] * share) ** 2 for name, share in shares.items()) for each in estimates
        )
        stepped = self._on_constraints(
            {name: name + move for name, move in moves.items()} | {TIME: end}
        )
        return stepped, combined_error(high, low, len(shares), 1, self._tiny)

    def _shares(self, moves: State, high: State, low: State) -> State:
        """One over each variable's allowed error. No step can beat the rounding of the state."""
        shares = {}
        for name, size in self._sizes.items():
            size = judged_size(
                grown_size(size, moves[name]), name, moves[name], high[name], low[name], ZERO
            )
            shares[name] = 1 / (self._tolerance * size + self._rounding * abs(name) + self._tiny)
        return shares

    def _usual_shares(self, *_: State) -> State:
        """The same by the usual sizes alone, which costs a step nothing."""
        return {
            name: 1 / (self._tolerance * size + self._tiny) for name, size in self._sizes.items()
        }

    def _events(self, stepped: State, h: Node) -> tuple[Node, Node]:
        """Whether a guard rose in the step, and a shorter step that ends where one did, or where one may have."""
        crossing, retry, blurs = ZERO, h, self.flow.contacts.blurs if self.flow.contacts else {}
        for guard in self._guards:
            a, from_a = guard, self.flow.rates([guard])[0]
            b, from_b = substitute({0: a, 1: from_a}, stepped).values()
            blur = blurs.get(
                guard, ZERO
            )  # a rise within it acts at the step's end: there is no moment to find
            # Time as a cubic in the guard, or failing that as a line.
            u = a / (a - b)
            root = h * u * u * (3 - 2 * u) + (b - a) * u * (1 - u) * ((1 - u) / from_a - u / from_b)
            is_steady = (
                (from_a * h > 0.2 * (b - a))
                & (from_b * h > 0.2 * (b - a))
                & (root > 0)
                & (root < h)
            )
            # One that fell at first, as after a bounce, is met by Newton's method from the step's end.
            has_turned = (from_a < 0) & (from_b * h > 2 * b)
            guess = where(
                has_turned, h - b / from_b, h * _least(largest([u, node(0.1)]), node(0.9))
            )
            root = where(is_steady, root, guess)
            if (
                guard not in blurs
            ):  # a shorter step would be lost in the state's rounding, and never get across
                root = where(b - a < 4 * self._rounding * size_of_terms(guard), h, root)
            # It may have risen and fallen again if lines twice as steep as its ends meet above zero.
            peak = (0.5 * (b - a) - from_b * h) / (from_a - from_b)
            may_have_risen = (from_a > 0) & (from_b < 0) & (a + 2 * from_a * _least(peak, h) > blur)
            # Or it may have turned twice, if it gained far less than the slopes at both ends promise.
            promised = h * (from_a + from_b)
            is_wavy = (from_a * from_b > 0) & ((b - a) * promised < 0.25 * promised * promised)
            may_have_risen |= is_wavy & (a + b + abs(promised) > 2 * blur)
            has_risen = ~(a > 0) & (b > blur)
            crossing |= has_risen
            retry = _least(
                where(has_risen, root, where(~(a > 0) & may_have_risen, 0.5 * h, h)), retry
            )
        return crossing, retry


adaptive_kernel = lru_cache(maxsize=16)(AdaptiveKernel)
