"""What happens at an instant: sample ticks, changes of chart, and impacts on end stops."""

from collections.abc import Mapping
from typing import NamedTuple

from pendula.algebra.graph import ZERO, Node, apply, largest, node, substitute, substituted, variable, where
from pendula.algebra.translate import translate
from pendula.mechanics.equations import CONTACT, EXPECTED_ENERGY, Equations, with_rates
from pendula.mechanics.system import TICK, Sampled

RESTING_SPEED = 1e-3  # a slower rebound ends the bouncing, which would otherwise need endless steps


class _Jump(NamedTuple):
    guard: Node
    reset: dict[Node, Node]


class Events:
    def __init__(self, equations: Equations) -> None:
        self._equations = equations
        self._clocks = {variable(f"#ticks{i}"): each for i, each in enumerate(equations.system.sampled)}
        self._jumps = [*_switches(equations), *_stops(equations)]
        self.memory = equations.memory | dict.fromkeys(self._clocks, ZERO)
        self.guard = largest([jump.guard for jump in self._jumps] or [node(-1)])
        # Dividing by the rate puts tick 7 of 0.01 s at 0.07 exactly, where the table's row is.
        times = [
            ticks / (1 / translate(clock.period)) + translate(clock.phase) for ticks, clock in self._clocks.items()
        ]
        self.next_tick = -largest([-time for time in times] or [node(-1e300)])

    def settle(self, horizon: Node) -> dict[Node, Node]:
        """The state once every tick up to the time `horizon`, and then every reset that is due, is done."""
        equations = self._equations
        state = {each: each for each in (*equations.q, *equations.v, *self.memory)}
        ticks = [_tick(count, clock, horizon) for count, clock in self._clocks.items()]
        for guard, reset in (*ticks, *self._jumps):
            state |= substitute({name: where(guard > 0, new, name) for name, new in reset.items()}, state)
        return state | {EXPECTED_ENERGY: EXPECTED_ENERGY + (substituted(equations.energy, state) - equations.energy)}


def _tick(count: Node, clock: Sampled, horizon: Node) -> _Jump:
    index = apply("floor", (horizon - translate(clock.phase)) * (1 / translate(clock.period)))
    update = {translate(name): translate(value) for name, value in clock.update.items()}
    return _Jump(index + 1 - count, substitute(update, {translate(TICK): index}) | {count: index + 1})


def _switches(equations: Equations) -> list[_Jump]:
    jumps = []
    for switch in equations.system.switches:
        reset: Mapping[Node, Node] = {translate(name): translate(new) for name, new in switch.reset.items()}
        moved = with_rates({name: new for name, new in reset.items() if name in equations.q}, equations.q)
        jumps.append(_Jump(translate(switch.guard), {**reset, **moved}))
    return jumps


def _stops(equations: Equations) -> list[_Jump]:
    stops = equations.system.stops
    if stops is None:
        return []
    i, low, high = equations.stopped, translate(stops.low), translate(stops.high)
    place, speed = equations.q[i], equations.v[i]
    free = apply("equal", CONTACT, 0)
    side = where(place > (low + high) * 0.5, 1, -1)
    end = where(side > 0, high, low)

    rebound = where(side * speed > 0, -translate(stops.restitution) * speed, speed)
    rests = abs(rebound) < RESTING_SPEED
    rebound = where(rests, 0, rebound)
    impulse = (rebound - speed) / equations.impulse_response[i]
    impact = {
        rate: rate + impulse * impulse_response
        for rate, impulse_response in zip(equations.v, equations.impulse_response, strict=True)
    }
    impact |= {place: end, speed: rebound, CONTACT: where(rests, side, 0)}

    # A stop that was moved while the coordinate rested against it lets go too.
    moved = abs(place - end) > 1e-4 * (high - low)
    pull = where(moved, 1, -CONTACT * equations.free_accelerations[i])
    return [
        _Jump(where(free, side * (place - end), where(moved, side * (place - end), -1)), impact),
        _Jump(where(free, -1, pull), {CONTACT: ZERO, speed: ZERO, place: where(moved, place, end)}),
    ]
