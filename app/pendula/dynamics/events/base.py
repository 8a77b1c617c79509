"""What an event is, and the two simplest kinds: the ticks of clocks, and a system's own resets.

An event acts when its guard rises above zero. A clock ticks at t = phase + k · period, for
k = 0, 1, 2, and so on. Those times are known, so a step ends on them and need not search.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from pendula.algebra.formula_lists import substituted_list
from pendula.algebra.graph import (
    ZERO,
    Node,
    apply,
    largest,
    node,
    stacked,
    substitute,
    variable,
    where,
)
from pendula.algebra.magnitude import SLACK, TIME_TO_SURFACE, typical
from pendula.algebra.translate import translate
from pendula.dynamics.equations import Equations
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.lagrange import with_rates
from pendula.model.system import TICK, Sampled, System

NEVER = 1e300  # as a time
USUAL_SLACK = {SLACK: 1e-12 * (TIME + typical("t"))}  # for methods that locate events exactly
RECENT = (
    4 * SLACK + 1e-8 * TIME_TO_SURFACE
)  # the time within which a surface has only just been crossed
TICK_COUNT = "#ticks"  # before a clock's index: how often it has ticked. Snapshots store it.

TICK_DIGITS = 6  # of the period, down to which a tick's time may be a short decimal
TICK_ROUNDING = 1e-14  # as a fraction of that time


class Event(NamedTuple):
    """Something that happens at an instant.

    Attributes:
        guard: A formula that rises above zero when the event is due.
        reset: The new value of each part of the state that it changes.
    """

    guard: Node
    reset: Mapping[Node, Node]


class Clocks:
    """The clocks of the sampled controllers and noise in a `system`.

    Attributes:
        counts: For each clock, the variable that counts its ticks.
        ticks: For each clock, the event that updates its memory and its count.
        next_tick: The time of the next tick of any clock, or NEVER.
    """

    def __init__(self, system: System) -> None:
        clocks = {variable(f"{TICK_COUNT}{i}"): clock for i, clock in enumerate(system.sampled)}
        self.counts = list(clocks)
        self.ticks = [_tick_event(count, clock) for count, clock in clocks.items()]
        self.next_tick = node(NEVER)
        if clocks:
            times = [_tick_time(count, clock) for count, clock in clocks.items()]
            self.next_tick = -largest(-time for time in times)
        # A tick's reset finds the count from the time, and is below 0 long before the first.
        resets = [tick.reset[count] for count, tick in zip(self.counts, self.ticks, strict=True)]
        self._counts_from_time = substituted_list(resets, USUAL_SLACK)

    def counts_at(self, point: Mapping[str, float]) -> dict[str, float]:
        """Give each count, by name, once the ticks up to the time of this `point` have happened."""
        values = stacked(self._counts_from_time, point).tolist()
        return {
            count.name: max(value, 0.0) for count, value in zip(self.counts, values, strict=True)
        }


def _tick_time(count: Node, clock: Sampled) -> Node:
    """Give the time of a clock's next tick, after `count` of them.

    A tick is when a controller or noise takes a sample, at phase + count · period.
    A time that is within rounding of a short decimal becomes that decimal. So a table's row at that
    time always comes after the tick.
    """
    period = translate(clock.period)
    # Dividing by 100 gives the round decimals that multiplying by 0.01 misses.
    time = count / (1 / period) + translate(clock.phase)
    decimal_places = apply("floor", TICK_DIGITS - apply("log", period) / math.log(10))
    scale = apply("round", apply("pow", 10, largest([decimal_places, ZERO])))
    decimal = apply("round", time * scale) / scale
    return where(abs(decimal - time) < TICK_ROUNDING * time, decimal, time)


def _tick_event(count: Node, clock: Sampled) -> Event:
    """Make the event that is due when more of a clock's ticks have come than `count` says.

    A tick is when a controller or noise takes a sample, and `count` is the variable that counts
    those that have acted. The event applies the clock's update, and brings the count up to date.
    """
    # A tick that is within SLACK ahead counts as now.
    elapsed = TIME + SLACK - translate(clock.phase)
    latest_index = apply("floor", elapsed * (1 / translate(clock.period)))
    new_count = latest_index + 1
    update = {translate(name): translate(value) for name, value in clock.update.items()}
    reset = substitute(update, {translate(TICK): latest_index})
    reset[count] = new_count
    return Event(new_count - count, reset)


def declared_events(equations: Equations) -> list[Event]:
    """List the resets that the system of these `equations` declares, such as changes of chart."""
    events = []
    for declared in equations.system.resets:
        reset = {translate(name): translate(new) for name, new in declared.values.items()}
        coordinates = {x: new for x, new in reset.items() if x in equations.q}
        reset |= with_rates(coordinates, equations.q)
        events.append(Event(translate(declared.guard), reset))
    return events
