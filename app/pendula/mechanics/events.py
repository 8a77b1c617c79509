"""What happens at an instant: sample ticks, changes of chart, and impacts on end stops."""

from collections.abc import Mapping
from typing import NamedTuple

from pendula.algebra.graph import ZERO, Node, apply, largest, node, substitute, variable, where
from pendula.algebra.magnitude import typical
from pendula.algebra.translate import translate
from pendula.mechanics.equations import CONTACT, TIME, Equations
from pendula.mechanics.lagrange import LagrangeEquations, with_rates
from pendula.mechanics.system import TICK, Sampled, System

NEVER = 1e300
SLACK = variable("#slack")  # the time within which an event counts as happening now
RECENT = 4 * SLACK + 1e-8 * typical("t")  # and that within which a surface has only just been crossed
RESTING_SPEED = 1e-3  # m/s. A slower rebound ends the bouncing, which would otherwise need endless steps.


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
        # Dividing by the rate puts tick 7 of 0.01 s at 0.07 exactly, where the table's row is.
        times = [count / (1 / translate(clock.period)) + translate(clock.phase) for count, clock in clocks.items()]
        self.next_tick = -largest([-time for time in times] or [node(-NEVER)])


def _tick(count: Node, clock: Sampled) -> Event:
    index = apply("floor", (TIME + SLACK - translate(clock.phase)) * (1 / translate(clock.period)))
    update = {translate(name): translate(value) for name, value in clock.update.items()}
    return Event(index + 1 - count, substitute(update, {translate(TICK): index}) | {count: index + 1})


def declared_events(equations: Equations) -> list[Event]:
    """The system's own resets, then its end stops."""
    events = []
    for each in equations.system.resets:
        reset = {translate(name): translate(new) for name, new in each.values.items()}
        moved = with_rates({name: new for name, new in reset.items() if name in equations.q}, equations.q)
        events.append(Event(translate(each.guard), reset | moved))
    return events + (_stops(equations) if isinstance(equations, LagrangeEquations) else [])


def _stops(equations: LagrangeEquations) -> list[Event]:
    stops = equations.system.stops
    if stops is None:
        return []
    i, low, high = equations.stopped, translate(stops.low), translate(stops.high)
    place, speed, response = equations.q[i], equations.v[i], equations.impulse_response
    free = apply("equal", CONTACT, 0)
    side = where(place > (low + high) * 0.5, 1, -1)
    end = where(side > 0, high, low)

    rebound = where(side * speed > 0, -translate(stops.restitution) * speed, speed)
    rests = abs(rebound) < RESTING_SPEED
    rebound = where(rests, 0, rebound)
    impulse = (rebound - speed) / response[i]
    impact = {rate: rate + impulse * each for rate, each in zip(equations.v, response, strict=True)}
    impact |= {place: end, speed: rebound, CONTACT: where(rests, side, 0)}

    # A stop that was moved while the coordinate rested against it lets go too.
    moved = abs(place - end) > 1e-4 * (high - low)
    pull = where(moved, 1, -CONTACT * equations.free_accelerations[i])
    return [
        Event(where(free, side * (place - end), where(moved, side * (place - end), -1)), impact),
        Event(where(free, -1, pull), {CONTACT: ZERO, speed: ZERO, place: where(moved, place, end)}),
    ]
