"""The events that a user writes: when a condition becomes true, some of the state is set.

A condition joins comparisons by `and` and `or`. Each comparison has a surface s, which is its one
side less its other, and a mode that holds the side of s that the state is on. Each also has its own
guard, so a step ends wherever any of them changes, and no window between two is stepped over. The
event fires if the condition is false just before such a change, and true just after it. An equality
holds only at the moment of its change.

An event is met a little past its surface. If it turns the motion back there, as a bounce does, the
state counts as not having crossed. So a ball that can no longer leave the floor fires the event
again and again, and does not fall through. Firings in quick succession are counted, and too many
stop the run.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from pendula.algebra.comparisons import Surface, comparisons_in, surface_of
from pendula.algebra.conditions import nan_if_undecided, without_negation
from pendula.algebra.formula_lists import added, substituted_list
from pendula.algebra.graph import (
    ONE,
    ROUNDING,
    ZERO,
    Node,
    any_of,
    apply,
    dependents,
    substitute,
    substituted,
    total,
    variable,
    walk,
    where,
)
from pendula.algebra.magnitude import SLACK, TIME_TO_SURFACE, size_of_terms
from pendula.algebra.translate import translate
from pendula.dynamics.constraints.reactions import SOFTNESS, Reactions
from pendula.dynamics.equations import Equations
from pendula.dynamics.events.base import RECENT
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.model.system import Trigger

State = Mapping[Node, Node]

MAX_QUICK_FIRINGS = 20  # in a row
QUICK = 1e-6 * TIME_TO_SURFACE + 4 * SLACK  # the most time between two such firings
BLUR = 16 * ROUNDING  # the rounding in a surface, as a fraction of the size of its terms
TIME_ROUNDING = 2.0**-47  # as a fraction of the time
TURNED_BACK = 2  # the size of a mode, if an event has just turned the motion back to that side

# Each goes before an event's index, to make the name of a mode. Snapshots store them.
SIDE = "#side "
FIRED_AT = "#fired at "
FIRINGS = "#firings "  # in quick succession. It is 0 until the event first fires.


class Watched(NamedTuple):
    """A trigger in terms of the state, with no `not` in its condition.

    Attributes:
        trigger: The trigger.
        surfaces: That of each comparison in its condition.
    """

    trigger: Trigger
    surfaces: dict[Node, Surface]


def watched_triggers(equations: Equations) -> list[Watched]:
    """Find the surfaces of the triggers of the system that has these `equations`."""
    found = []
    for trigger in equations.system.triggers:
        formulas = equations.in_state({"#when": trigger.condition})
        formulas |= equations.in_state({x.name: new for x, new in trigger.values.items()})
        condition = without_negation(formulas["#when"])
        values = {x: formulas[x.name] for x in trigger.values}
        surfaces = {part: _surface_of(part, equations) for part in comparisons_in(condition)}
        found.append(Watched(trigger._replace(condition=condition, values=values), surfaces))
    return found


def nan_if_any_undecided(watched: Iterable[Watched]) -> Node:
    """Make a formula that is NaN where a `watched` event can fire, but has no answer."""
    triggers = [one.trigger for one in watched]
    return total(where(one.spent > 0.5, 0, nan_if_undecided(one.condition)) for one in triggers)


def _surface_of(comparison: Node, equations: Equations) -> Surface:
    """Give the surface of a comparison. One in the time alone is met just after its rounding.

    So a row at a multiple of a kick's period always comes before that kick, as a section needs.
    """
    if set(walk([comparison])).isdisjoint(equations.variables):
        comparison = substituted(comparison, {TIME: (1 - TIME_ROUNDING) * TIME})
    return surface_of(comparison, equations.variables, TIME)


class _Comparison:
    """One comparison of one event.

    Its mode is the side of the surface that the state is on: 1 or -1, times TURNED_BACK if it may
    still be a little past. An equality's is 0 for a state that lies on the surface.

    Args:
        mode: Its variable in the state.
        surface: Its surface, in the present modes of any switches.
        rate: The rate of that along the motion.
        is_spent: The condition that its event can fire no more.

    Attributes:
        guard: What rises above zero when the state changes sides.
        has_changed: The condition that it has.
        lateness: How long ago that was. It is 0 after a jump.
    """

    def __init__(self, mode: Node, surface: Surface, rate: Node, is_spent: Node) -> None:
        self._is_timed = surface.is_timed
        self.mode = mode
        self.surface = surface.formula
        self.is_equality = surface.is_equality
        self.rate = rate

        # The direction in which the state would cross.
        self._onward = -apply("sign", mode)
        if self.is_equality:
            self._onward = where(apply("equal", mode, 0), apply("sign", self.surface), self._onward)
        depth = self._onward * self.surface
        speed = self._onward * rate
        self._is_turned_back = abs(mode) > 1
        is_on_its_way_out = self._is_turned_back & (depth > 0) & ~(speed > 0)
        self.guard = where(is_spent, -1, where(is_on_its_way_out, 0, depth))
        self.has_changed = self.guard > 0
        self.lateness = where(self.has_changed & (depth < RECENT * speed), depth / speed, 0)
        self._rounding = BLUR * size_of_terms(self.surface)

    @property
    def _blur(self) -> Node:
        """How far from the surface a state can be that has only just met it."""
        return RECENT * abs(self.rate) + self._rounding

    def start(self, is_once: bool) -> Node:
        """Give the first mode. `is_once` makes what holds already count as a change."""
        if self.is_equality:
            # A body that starts on the surface has not crossed it. But a time is still to be met.
            on_surface = -apply("sign", self.rate) if self._is_timed else ZERO
            return where(self.surface > 0, 1, where(self.surface < 0, -1, on_surface))
        if is_once:
            return -ONE
        return where(self.surface > 0, 1, -1)

    @property
    def holds(self) -> Node:
        """The condition that it held before any change that is due."""
        if self.is_equality:
            return apply("equal", self.mode, 0)
        return self.mode > 0

    def holds_before(self, lateness: Node) -> Node:
        """Give the condition that it held just before the moment that was so long ago."""
        if self.is_equality:
            return self.holds
        return self._holds_if(self.has_changed & (self.lateness > lateness))

    def holds_after(self, lateness: Node) -> Node:
        """Give the condition that it held at the moment that was so long ago, or just after it."""
        if self.is_equality:
            is_crossing = self.has_changed & apply("equal", self.lateness, lateness)
            return is_crossing | self.holds
        return self._holds_if(self.has_changed & ~(self.lateness < lateness))

    def _holds_if(self, has_changed: Node) -> Node:
        return where(has_changed, -self.mode, self.mode) > 0

    def is_trapped(self, interval: Node) -> Node:
        """Give the condition that a flight which lasted for this `interval` is lost in rounding."""
        is_low = interval * abs(self.rate) < 100 * self._rounding
        return self.has_changed & self._is_turned_back & is_low

    def mode_after(self, state: State) -> Node:
        """Give the mode once the events have made this `state`."""
        onward = self._onward
        surface, rate = substituted_list([self.surface, self.rate], state)
        has_stayed = abs(surface - self.surface) < 2 * self._blur
        has_turned = has_stayed & (onward * self.rate > 0) & ~(onward * rate > 0)
        if self.is_equality:
            has_turned &= abs(self.mode) > 0
            changed = where(has_turned, -TURNED_BACK * onward, onward)
        else:
            # What becomes false stays so, or two events that undo each other would pass unseen.
            if_past = where(has_turned, -TURNED_BACK, 1)
            changed = where((onward > 0) & (surface > 0), if_past, -1)
        has_left = onward * self.surface < 0
        unchanged = where(has_left, apply("sign", self.mode), self.mode)
        return where(self.has_changed, changed, unchanged)

    def equality_mode_after(self, state: State) -> Node:
        """Give an equality's mode, once all the events of every kind have made this `state`.

        A jump across the surface is no crossing. But a jump onto it is one, as for mod(t, 1) == 0,
        so the state then counts as coming from the other side.
        """
        surface, rate, blur = substituted_list([self.surface, self.rate, self._blur], state)
        has_landed = ~(abs(surface) > blur) & ~(surface * rate < 0) & (abs(rate) > 0)
        if_jumped = where(has_landed, -apply("sign", rate), apply("sign", surface))
        has_jumped = abs(surface - self.surface) > 2 * (self._blur + blur)
        mode = state[self.mode]
        # Dry friction, for one, holds the state on the surface.
        is_held = apply("equal", surface, 0) & apply("equal", rate, 0) & ~(abs(mode) > 1)
        return where(has_jumped, if_jumped, where(is_held, 0, mode))


class _Event:
    """One trigger, with the modes that it needs.

    Args:
        index: Its place among the triggers.
        watched: The trigger and its surfaces.
        smooth: Gives formulas as they go on in the present modes of the switches.
        rates: Differentiates formulas along the motion.

    Attributes:
        fires: The condition that it fires now.
        lateness: How long ago it should have, or 0.
    """

    def __init__(
        self,
        index: int,
        watched: Watched,
        smooth: Callable[[State], State],
        rates: Callable[[Iterable[Node]], list[Node]],
    ) -> None:
        self.trigger = watched.trigger
        self.fired_at = variable(f"{FIRED_AT}{index}")
        self.firings = variable(f"{FIRINGS}{index}")
        self._comparisons: dict[Node, _Comparison] = {}
        for number, (part, written) in enumerate(watched.surfaces.items()):
            surface = written._replace(formula=smooth({part: written.formula})[part])
            (rate,) = rates([surface.formula])
            mode = variable(f"{SIDE}{index}.{number}")
            self._comparisons[part] = _Comparison(mode, surface, rate, self.trigger.spent > 0.5)
        self.comparisons = list(self._comparisons.values())

        self.fires = ZERO
        self.lateness = ZERO
        for comparison in self.comparisons:
            fires = comparison.has_changed & self._became_true(comparison.lateness)
            self.fires |= fires
            self.lateness = where(fires, comparison.lateness, self.lateness)

    def _became_true(self, lateness: Node) -> Node:
        """Give the condition that the trigger's own became true at the moment so long ago."""
        parts = self._comparisons.items()
        before = {part: comparison.holds_before(lateness) for part, comparison in parts}
        after = {part: comparison.holds_after(lateness) for part, comparison in parts}
        condition = self.trigger.condition
        return substituted(condition, after) & ~substituted(condition, before)

    @property
    def start(self) -> dict[Node, Node]:
        """Its modes at the start."""
        sides = {part.mode: part.start(self.trigger.is_once) for part in self.comparisons}
        return sides | {self.fired_at: ZERO, self.firings: ZERO}

    @property
    def holds(self) -> Node:
        """The condition that the trigger's own is true, by the modes."""
        truths = {part: comparison.holds for part, comparison in self._comparisons.items()}
        return substituted(self.trigger.condition, truths)

    @property
    def counted(self) -> dict[Node, Node]:
        """Its time and count of firings, and its flag, once it has fired."""
        interval = TIME - self.fired_at
        is_quick = (interval < QUICK) | any_of(
            part.is_trapped(interval) for part in self.comparisons
        )
        counted = {self.fired_at: TIME, self.firings: where(is_quick, self.firings + 1, 1)}
        if self.trigger.is_once:
            counted[self.trigger.spent] = ONE
        return counted


class Triggers:
    """The events that a system's triggers make.

    Args:
        equations: The system's equations.
        watched: Its triggers.
        smooth: Gives formulas as they go on in the present modes of the switches.
        rates: Differentiates formulas along the motion.

    Attributes:
        events: One for each trigger.
        start: Each of their modes at the start, in terms of the state and the other modes.
        guards: One for each comparison.
        is_due: The condition that any of those is above zero.
        is_endless: The condition that an event is firing without end.
        lateness: How long ago any event that fires now should have.
    """

    def __init__(
        self,
        equations: Equations,
        watched: Sequence[Watched],
        smooth: Callable[[State], State],
        rates: Callable[[Iterable[Node]], list[Node]],
    ) -> None:
        self._equations = equations
        self.events = [_Event(index, one, smooth, rates) for index, one in enumerate(watched)]
        self._comparisons = [part for event in self.events for part in event.comparisons]
        self.start = {mode: first for event in self.events for mode, first in event.start.items()}
        self.guards = [comparison.guard for comparison in self._comparisons]
        self.is_due = any_of(comparison.has_changed for comparison in self._comparisons)
        self.is_endless = any_of(event.firings > MAX_QUICK_FIRINGS for event in self.events)
        self.lateness = ZERO
        for event in self.events:
            self.lateness = where(event.fires, event.lateness, self.lateness)

    def acted(self, observed: Callable[[State], State]) -> dict[Node, Node]:
        """Give what the events that fire now change, each acting on what the last one left.

        `observed` gives formulas with the constraints' forces as a run's table has them.
        """
        state: dict[Node, Node] = {}
        for event in self.events:
            reset = self._with_consequences(observed(event.trigger.values))
            values = substitute(reset, state) | event.counted
            state |= {x: where(event.fires, new, state.get(x, x)) for x, new in values.items()}
        return state | {part.mode: part.mode_after(state) for part in self._comparisons}

    def after_jumps(self, state: State) -> dict[Node, Node]:
        """Give the equalities' modes, once all the events of every kind have made this `state`."""
        equalities = [part for part in self._comparisons if part.is_equality]
        return {part.mode: part.equality_mode_after(state) for part in equalities}

    def _with_consequences(self, given: State) -> dict[Node, Node]:
        """Give what a trigger sets, and what must change with it for constraints and contacts."""
        equations = self._equations
        if not isinstance(equations, LagrangeEquations):
            return dict(given)
        # Nothing else would stop a run that has jumped to a negative mass.
        masses = [translate(body.mass) for body in equations.system.bodies]
        changed = dependents(masses, given).intersection(masses)
        is_negative = any_of(substituted(mass, given) < 0 for mass in masses if mass in changed)
        values = {x: where(is_negative, math.nan, new) for x, new in given.items()}
        values |= _speeds_on_constraints(equations, values)
        # A contact that still touches is struck again at once, and closes.
        gaps = equations.kinematics.gaps.values()
        moved = dependents(gaps, given)
        for mode, gap in zip(equations.contact_modes, gaps, strict=False):
            if gap in moved:
                values[mode] = ZERO
        return values


def _speeds_on_constraints(equations: LagrangeEquations, values: State) -> dict[Node, Node]:
    """Give the speeds that keep the constraints, once some of the state has these `values`.

    The speeds that were not set change as little as they can. Only if that is not enough do the
    others change too, as under an impulse from the constraints.
    """
    slips = list(equations.kinematics.slips.values())
    if dependents(slips, values).isdisjoint(slips):
        return {}
    speeds = equations.v
    constraints = equations.mobility.constraints

    def respond(impulses: Sequence[Node]) -> list[Node]:
        parts = zip(speeds, impulses, equations.inertias, strict=True)
        return [ZERO if speed in values else push / inertia for speed, push, inertia in parts]

    unset = Reactions(constraints.rows, constraints.compliances, SOFTNESS, respond)
    followed = unset.applied_to(speeds, unset.cancelling(slips))
    slips = substituted_list(slips, dict(zip(speeds, followed, strict=True)))
    changes = constraints.constrain([ZERO] * len(speeds), slips).motion
    return substitute(dict(zip(speeds, added(followed, changes), strict=True)), values)
