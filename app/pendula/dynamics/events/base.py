"""What happens at an instant: sample ticks, and changes of chart."""

import math
from collections.abc import Mapping
from typing import NamedTuple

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
from pendula.algebra.magnitude import TIME_TO_SURFACE, typical
from pendula.algebra.translate import translate
from pendula.dynamics.equations import TIME, Equations
from pendula.dynamics.lagrange import with_rates
from pendula.model.system import TICK, Sampled, System

NEVER = 1e300
SLACK = variable("#slack")  # the time within which an event counts as happening now
USUAL_SLACK = {SLACK: 1e-12 * (TIME + typical("t"))}
RECENT = (
    4 * SLACK + 1e-8 * TIME_TO_SURFACE
)  # and that within which a surface has only just been crossed


class Event(NamedTuple):
    """When the guard rises above zero, some of the state takes new values."""

    guard: Node
    reset: Mapping[Node, Node]


class Clocks:
    """Ticks come at known times, so a step ends on them and need not search."""

    def __init__(self, system: System) -> None:
        clocks = {variable(f"#ticks{i}"): each for i, each in enumerate(system.sampled)}
        self.counts = list(clocks)
        self.ticks = [_tick(count, clock) for count, clock in clocks.items()]
        times = [_time(count, clock) for count, clock in clocks.items()]
        self.next_tick = -largest([-time for time in times] or [node(-NEVER)])

    def passed(self, point: Mapping[str, float]) -> dict[str, float]:
        """The counts once the ticks that are due at that point's time have been."""
        counts = [tick.reset[count] for count, tick in zip(self.counts, self.ticks, strict=True)]
        found = stacked(substitute(dict(enumerate(counts)), USUAL_SLACK).values(), point)
        return {
            count.name: max(each, 0.0)
            for count, each in zip(self.counts, found.tolist(), strict=True)
        }


def _time(count: Node, clock: Sampled) -> Node:
    """A short decimal is met exactly, so that a table's row at that time always comes after the tick."""
    period = translate(clock.period)
    time = count / (1 / period) + translate(clock.phase)
    digits = apply("floor", 6 - apply("log", period) / math.log(10))
    scale = apply("round", apply("pow", 10, largest([digits, ZERO])))
    decimal = apply("round", time * scale) / scale
    return where(abs(decimal - time) < 1e-14 * time, decimal, time)


def _tick(count: Node, clock: Sampled) -> Event:
    index = apply("floor", (TIME + SLACK - translate(clock.phase)) * (1 / translate(clock.period)))
    update = {translate(name): translate(value) for name, value in clock.update.items()}
    return Event(
        index + 1 - count, substitute(update, {translate(TICK): index}) | {count: index + 1}
    )


def declared_events(equations: Equations) -> list[Event]:
    """The system's own resets."""
    events = []
    for each in equations.system.resets:
        reset = {translate(name): translate(new) for name, new in each.values.items()}
        moved = with_rates(
            {name: new for name, new in reset.items() if name in equations.q}, equations.q
        )
        events.append(Event(translate(each.guard), reset | moved))
    return events
