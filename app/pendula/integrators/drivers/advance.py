"""The loop that advances one trajectory in f64, by any method.

Each iteration lets the events that are due act, takes one step, cuts it short at the first event
within it, projects it onto the constraints, checks it, and fills the rows that it passed. The steps
depend on the experiment alone: rows and watched guards only read the dense output.

An event is located by bisection of the step, on the dense output. Where the guards are costly, as
those of solved contacts are, Newton's method takes over once they are nearly straight.

`call(routine, inputs, constants, outputs)` runs a generated routine. trajectory.py says what each
gives, and state.py how a state is laid out.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.types import CPointer, Tuple, float64, int64, void

from pendula.codegen.intrinsics import call, offset
from pendula.codegen.jit import Jit, driver_factory, driver_part, inlined_part
from pendula.integrators.drivers.common import step_growth
from pendula.integrators.state import (
    ASKING,
    BLOWN_UP,
    DRIFT_INDEX,
    ENDLESS,
    ENERGY_ERROR,
    ENERGY_LOST,
    FEATURE_RATE,
    FINE,
    FOUND,
    IS_CHAINED,
    IS_ENDLESS,
    KINETIC_ENERGY,
    NEXT_TICK,
    NOT_FINITE,
    PEAK_FEATURE_RATE,
    STALLED,
    STEP_COUNT,
    STEP_ERROR,
    STEP_INDEX,
    STEP_SHORTENING,
    TIME_INDEX,
    UNSOLVED,
    UNTIL_ASKING,
    StepperSetup,
)
from pendula.integrators.step_control import (
    CHANGES_IN_A_SIZE,
    MAX_ENERGY_JUMP,
    MAX_WILD_STEPS,
    TIGHT_TOLERANCE,
)

# Steps
SHORTEST_STEP = 1e-14  # as a fraction of the time
SHORT_STEP = 5e3  # times the shortest
MAX_SHORT_STEPS = 2000  # in a row. A kink in a landscape takes a few, a singularity never ends.
MIN_FEATURE_IN_STEPS = 1e4  # times the shortest step. No feature makes a step shorter than this.
HOPELESS_ERROR = 1e9  # times what is allowed, in the shortest step
SWAMPED = 1e-6  # of a number. Rounding in one step is more than this only at a pole.
GRID_SLACK = 1e-6  # of a fixed step. Times that are this close are taken as one.

# Events
MAX_EVENT_ROUNDS = 4  # at one time
MAX_CHAINED_ROUNDS = 10_000  # the same, while impacts or a user's events bring each other on
MAX_RAPID_EVENTS = 300  # in a row, each within an instant of the last
RAPID_EVENTS_PER_GUARD = 30  # more, since a rattle lasts longer among many contacts
MAX_DOUBTS = 300  # in a step. A guard that is nothing but rounding is never straight.
NARROWEST_INTERVAL = 1e-18  # of the time that is searched
NEWTON_STEPS = 3  # after so many, closing in on an event allows for rounding
JUMP_FRACTION = 1e-5  # a guard that rises faster than its rate would in this much of a step jumps

# Constraints
MAX_PROJECTIONS = 6
PROJECTED = (
    1e-7  # an iteration that moves nothing by this fraction of its size leaves only rounding
)


class _Memory(NamedTuple):
    """Pointers to all that the loop reads and writes. The last five are those of `Scratch`."""

    x: Any  # the state, at the step's start
    constants: Any
    method_constants: Any  # those of the routine `derivatives`
    work: Any  # the method's
    y: Any
    probe: Any
    checked: Any
    before: Any
    after: Any


class _Guards(NamedTuple):
    """Some guards to watch."""

    routine: int  # gives their feature rate, then their values, then their rates of change
    constants: Any
    total: int  # how many there are
    ignores_jumps: bool  # whether only a smooth rise counts
    resolution: float  # s: how late a rise may be found. With 0 it is found to the last bit.


@driver_factory
def compile_advance(jit: Jit) -> int:
    """Compile `advance` by `jit`, as the C function that stepper.py calls, and give its address."""
    row = CPointer(float64)
    kinds = StepperSetup.__annotations__.values()
    numbers = Tuple([int64 if kind is int else float64 for kind in kinds])
    arrays = Tuple([row, row, row, int64, row, int64, row])
    fixed = CPointer(Tuple([numbers, arrays]))
    watched = Tuple([int64, row, int64])
    request = CPointer(Tuple([watched, float64, int64, int64, int64]))
    result = CPointer(Tuple([int64, int64, float64]))
    return jit.for_address(advance, void(fixed, request, row, row, result))


def advance(fixed: Any, request: Any, times: Any, rows: Any, result: Any) -> None:
    """Take steps, let events act, and fill a row of the table for each time.

    A guard is a number that rises above zero when something is due. The system's own guards bring
    on its events, while the watched one only makes this return. The arguments are packed into
    tuples behind pointers, since ctypes is slow to pass each one.

    Args:
        fixed: The numbers of a `StepperSetup`, and the arrays that `_point_into` takes.
        request: The fields of a `WatchedGuard`; the time after which it counts; the count of times;
            a row's width; and the number of steps after which it returns.
        times: Points to the times, in seconds, ascending.
        rows: Points to a row for each time, which is filled.
        result: Is given how many rows were filled; why it stopped, as an outcome in state.py; and
            the time up to which the guard has been watched, which is where it was met if it was.
    """
    numbers, arrays = fixed[0]
    watched, since, count, width, max_steps = request[0]
    setup = StepperSetup(*numbers)
    memory, state_size = _point_into(arrays)
    guard_routine, guard_constants, condition_flag = watched
    is_condition = condition_flag != 0
    guard = _Guards(guard_routine, guard_constants, 1, not is_condition, 0.0)
    events = _Guards(setup.watch, memory.constants, setup.guards, False, setup.resolution)
    x = memory.x
    checked = memory.checked

    filled = 0
    rapid_events = 0  # these three count how many came in a row
    wild_steps = 0
    short_steps = 0
    last_event = -math.inf
    call(setup.check, x, memory.constants, checked)
    for _ in range(max_steps):
        # At the step's start: events, and the rows of this very time.
        now = x[TIME_INDEX]
        # A controller written in Python is due, and only the caller can run it.
        if checked[UNTIL_ASKING] <= 0:
            result[0] = (filled, ASKING, since)
            return
        has_acted, is_energy_lost = _settle_events(setup, memory, events)
        if has_acted:
            rapid_events = rapid_events + 1 if now - last_event < setup.instant else 0
            last_event = now
        is_watching = guard.routine != 0 and is_condition and since <= now
        if is_watching and _is_any_above_zero(guard, x, memory.before):
            result[0] = (filled, FOUND, now)
            return
        while filled < count and times[filled] <= now:
            call(setup.observe, x, memory.constants, offset(rows, filled * width))
            filled += 1
        if filled == count:
            break
        if is_energy_lost:
            result[0] = (filled, ENERGY_LOST, since)
            return
        if checked[IS_ENDLESS] > 0:
            result[0] = (filled, ENDLESS, since)
            return
        if rapid_events > MAX_RAPID_EVENTS + RAPID_EVENTS_PER_GUARD * setup.guards:
            result[0] = (filled, STALLED, since)
            return
        # The feature rate is one over the briefest thing, such as a pulse, that a step must not
        # skip. A step is wild if that is far quicker than the system's usual motion.
        wild_steps = wild_steps + 1 if checked[FEATURE_RATE] > setup.blow_up_rate else 0
        if wild_steps > MAX_WILD_STEPS:
            result[0] = (filled, BLOWN_UP, since)
            return
        peak_rate = max(checked[PEAK_FEATURE_RATE], checked[FEATURE_RATE])
        checked[PEAK_FEATURE_RATE] = peak_rate if now else 0.0

        # The step.
        checked[STEP_COUNT] += 1
        shortest = SHORTEST_STEP * (now + setup.instant)
        end, h, outcome = _take_step(setup, memory, shortest)
        is_at_event = False
        if setup.guards and outcome == FINE:
            event_time = _first_rise(setup, memory, events, now, end)
            is_at_event = event_time < math.inf
            if event_time < end:
                end = event_time
                _end_step_early(setup, memory, end, h)
        if setup.project:
            _project_step(setup, memory, events, is_at_event)
        short_steps = short_steps + 1 if end - now < SHORT_STEP * shortest else 0
        is_at_pole = short_steps > 0 and wild_steps > 0 and _is_swamped(setup, memory)
        outcome = _check_step(setup, memory, outcome, is_at_pole or short_steps > MAX_SHORT_STEPS)
        if outcome != FINE:
            result[0] = (filled, outcome, since)
            return

        # Within the step: the watched guard, and rows.
        found = math.inf
        horizon = min(end, times[count - 1])
        if guard.routine and since < horizon:
            found = _first_rise(setup, memory, guard, max(now, since), horizon)
            since = min(found, horizon)
        while filled < count and times[filled] < min(end, found):
            _call_method(setup.interpolate, setup, memory, times[filled], memory.probe)
            if setup.project:
                _project(setup, memory, memory.probe)
            call(setup.observe, memory.probe, memory.constants, offset(rows, filled * width))
            filled += 1
        if found < math.inf:
            result[0] = (filled, FOUND, found)
            return
        if filled == count:
            break
        _copy(memory.y, x, 0, state_size)
    result[0] = (filled, FINE, since)


@driver_part
def _point_into(arrays: Any) -> tuple[_Memory, int]:
    """Point at each of the stepper's `arrays` and each scratch row, and give the state's size."""
    constants, method_constants, state, state_size, table, row_length, work = arrays
    memory = _Memory(
        state,
        constants,
        method_constants,
        work,
        table,
        offset(table, row_length),
        offset(table, 2 * row_length),
        offset(table, 3 * row_length),
        offset(table, 4 * row_length),
    )
    return memory, state_size


@inlined_part
def _copy(source: Any, destination: Any, start: int, stop: int) -> None:
    for i in range(start, stop):
        destination[i] = source[i]


# Steps


@driver_part
def _call_method(function: int, setup: StepperSetup, memory: _Memory, time: float, y: Any) -> None:
    """Have the method's `step` or `interpolate` put in `y` the state at that time."""
    call(
        function,
        setup.derivatives,
        memory.method_constants,
        setup.first,
        setup.moving,
        setup.tolerance,
        memory.x,
        time,
        y,
        memory.work,
    )


@inlined_part
def _take_step(setup: StepperSetup, memory: _Memory, shortest: float) -> tuple[float, float, int]:
    """Take one step from the state `memory.x`, and put its end in `memory.y`.

    No step passes the next tick, which is when a controller or a noise takes its next sample. An
    adaptive step is also kept within the briefest feature of the equations, such as a pulse, so as
    not to skip it. It is shortened and retried until it is accurate, or is down to `shortest`
    seconds. There it is accepted anyway, unless its error is hopeless.

    Returns:
        The time at which it ends; the length h that was planned for it, which a fixed step ignores;
        and FINE or a fault.
    """
    now = memory.x[TIME_INDEX]
    tick = memory.checked[NEXT_TICK]
    dt = setup.dt
    briefest_feature = max(1 / memory.checked[FEATURE_RATE], MIN_FEATURE_IN_STEPS * shortest)
    h = min(memory.x[STEP_INDEX], dt, briefest_feature)

    if not setup.tolerance:  # the steps are fixed
        # A fixed step ends on a multiple of dt, even after an event has cut the last one short.
        # Dividing by 1 / dt gives round decimals: 3 / 10 is 0.3, but 3 * 0.1 is not quite.
        end = (np.floor(now / dt + GRID_SLACK) + 1) / (1 / dt)
        if tick < end + GRID_SLACK * dt:
            end = tick
        _call_method(setup.step, setup, memory, end, memory.y)
        # A fixed step's "error" is 0, or inf if an implicit method's iteration did not converge.
        return end, h, UNSOLVED if memory.work[STEP_ERROR] > 1 else FINE

    while True:
        end = min(now + h, tick)
        _call_method(setup.step, setup, memory, end, memory.y)
        error = memory.work[STEP_ERROR]  # as a fraction of what is allowed
        growth = step_growth(error, setup.order)
        if error <= 1 or h <= shortest:
            break
        h = max(shortest, (end - now) * growth)
    growth *= 1 - memory.work[STEP_SHORTENING]
    # A step that a tick cut short says nothing about a longer one.
    next_step = h if end == tick else min(h * growth, dt)
    memory.y[STEP_INDEX] = max(shortest, next_step)
    if error < HOPELESS_ERROR:
        return end, h, FINE
    return end, h, STALLED if error < math.inf else NOT_FINITE


@driver_part
def _end_step_early(setup: StepperSetup, memory: _Memory, time: float, h: float) -> None:
    """Move the step's end, `memory.y`, back to an event's `time`.

    `h` is the length that was planned for the step. A size is how far a number has been seen to
    move, and errors are judged against it.
    """
    x = memory.x
    y = memory.y
    # Unless it is held back, the next step could grow without end from one event to the next.
    next_step = min(y[STEP_INDEX], max(0.5 * h, 5 * (time - x[TIME_INDEX])))
    _call_method(setup.interpolate, setup, memory, time, y)
    y[STEP_INDEX] = next_step
    # The sizes stay, since nothing moved as far as it would have in the whole step.
    sizes = setup.first + setup.moving
    _copy(x, y, sizes, sizes + setup.moving)


@driver_part
def _is_swamped(setup: StepperSetup, memory: _Memory) -> bool:
    """Say whether the last step raised a number's size so far that rounding swamps the number.

    Sizes are raised to allow for rounding, which grows without bound near a pole, such as that of
    tan(t). Unless the run stopped there, any error would do, and it would step across.
    """
    x = memory.x
    y = memory.y
    for i in range(setup.first + 1, setup.first + setup.moving):
        size = y[setup.moving + i]
        value = abs(x[i]) + abs(y[i])
        is_raised = size > max(x[setup.moving + i], CHANGES_IN_A_SIZE * value)
        if is_raised and setup.tolerance * size > SWAMPED * value:
            return True
    return False


@inlined_part
def _check_step(setup: StepperSetup, memory: _Memory, outcome: int, has_stalled: bool) -> int:
    """Run `check` on the step's end, `memory.y`, and say whether the run can go on.

    It updates two numbers there: the drift, which is the largest energy error so far, and the
    energy's size, against which a jump in that error is judged. `has_stalled` says that too many
    steps in a row were very short, or that they have come to a pole.

    Returns:
        The step's own `outcome` if that is a fault, or else any fault that y shows, or else FINE.
    """
    y = memory.y
    checked = memory.checked
    sizes = setup.first + setup.moving  # the energy's comes first
    previous_error = checked[ENERGY_ERROR]
    call(setup.check, y, memory.constants, checked)
    y[DRIFT_INDEX] = max(memory.x[DRIFT_INDEX], abs(checked[ENERGY_ERROR]))
    y[sizes] = max(y[sizes], abs(checked[KINETIC_ENERGY]))

    # This sum is finite only if every term is.
    magnitude = abs(checked[ENERGY_ERROR])
    for i in range(setup.first, sizes):
        magnitude += abs(y[i])
    if outcome != FINE:
        return outcome
    if not magnitude < math.inf:
        return NOT_FINITE
    if has_stalled:
        return STALLED
    has_jumped = abs(checked[ENERGY_ERROR] - previous_error) > MAX_ENERGY_JUMP * y[sizes]
    if has_jumped and 0 < setup.tolerance < TIGHT_TOLERANCE:
        return ENERGY_LOST
    return FINE


# Events


@driver_part
def _is_any_above_zero(guards: _Guards, state: Any, outputs: Any) -> bool:
    """Say whether any guard is above zero in a `state`, which means that its event is due.

    `outputs` is room for what the guards' routine gives. Their values begin at its index 1.
    """
    if guards.total == 0:
        return False
    call(guards.routine, state, guards.constants, outputs)
    found = False
    for i in range(1, guards.total + 1):
        found |= outputs[i] > 0
    return found


@inlined_part
def _settle_events(setup: StepperSetup, memory: _Memory, events: _Guards) -> tuple[bool, bool]:
    """Let the events that are due act on the state `memory.x`.

    One is due if its guard in `events` is above zero, or if it is a tick (a sample of a controller
    or a noise) whose time has come. One may bring on another, as when an impact lifts a body off a
    support. `memory.checked` must hold the outputs of `check` for x, and is updated.

    Returns:
        Whether any was due, and whether one would make the energy jump. That one does not act.
    """
    x = memory.x
    checked = memory.checked
    sizes = setup.first + setup.moving  # the energy's comes first
    is_tick_due = checked[NEXT_TICK] <= x[TIME_INDEX]
    has_acted = False
    rounds = 0  # since the last of those
    for _ in range(MAX_CHAINED_ROUNDS):
        rounds = 1 if checked[IS_CHAINED] > 0 else rounds + 1
        if rounds > MAX_EVENT_ROUNDS or checked[IS_ENDLESS] > 0:
            break
        if not (is_tick_due or _is_any_above_zero(events, x, memory.before)):
            break
        previous_error = checked[ENERGY_ERROR]
        call(setup.settle, x, memory.constants, memory.y)
        call(setup.check, memory.y, memory.constants, checked)
        if abs(checked[ENERGY_ERROR] - previous_error) > MAX_ENERGY_JUMP * x[sizes] > 0:
            return True, True
        _copy(memory.y, x, 0, sizes)
        is_tick_due = False
        has_acted = True
    return has_acted, False


@driver_part
def _first_rise(
    setup: StepperSetup, memory: _Memory, guards: _Guards, start: float, stop: float
) -> float:
    """Find the first time between two in the step at which a guard rises above zero, or give inf.

    It goes forwards in intervals. One in which a guard rises, or may have, is halved until it is
    as narrow as it can be. After any other, the next is twice as wide.

    The step runs from `memory.x` to `memory.y`, and `start` and `stop` are times within it. A guard
    is a number whose rise marks an event. An interval is doubtful if one could have risen and
    fallen again inside it.
    """
    x = memory.x
    y = memory.y
    before = memory.before
    after = memory.after
    step_length = y[TIME_INDEX] - x[TIME_INDEX]
    narrowest = NARROWEST_INTERVAL * (stop - start)
    state = x
    if start > x[TIME_INDEX]:
        state = memory.probe
        _call_method(setup.interpolate, setup, memory, start, state)
    call(guards.routine, state, guards.constants, before)

    early = start
    width = stop - start
    doubts = 0
    while early < stop:
        # No interval may be wide enough to skip a brief feature of the guards, such as a pulse.
        briefest_feature = 1 / before[0]
        width = max(min(width, briefest_feature), narrowest)
        late = min(max(early + width, np.nextafter(early, stop)), stop)
        width = late - early
        state = y
        if late < y[TIME_INDEX]:
            state = memory.probe
            _call_method(setup.interpolate, setup, memory, late, state)
        call(guards.routine, state, guards.constants, after)

        has_risen, is_jump, is_doubtful = _compare(before, after, guards.total, width, step_length)
        doubts += is_doubtful
        can_halve = early < early + width / 2 < late and width > 2 * narrowest
        if guards.resolution and has_risen and not is_doubtful:
            guard = _latest_risen(before, after, guards.total)
            if not _is_bent(before, after, guard, guards.total, width):
                return _close_in(setup, memory, guards, before, after, early, late)
        if can_halve and (has_risen or (is_doubtful and doubts < MAX_DOUBTS)):
            width /= 2
        elif has_risen and not (guards.ignores_jumps and is_jump):
            return late
        else:
            early = late
            width *= 2
            spare = before
            before = after
            after = spare
    return math.inf


@driver_part
def _compare(
    before: Any, after: Any, count: int, width: float, step_length: float
) -> tuple[bool, bool, bool]:
    """Compare some guards at the two ends of an interval. A guard's rise above zero is an event.

    Args:
        before: The outputs of `watch` at the interval's start: one number that is not used here,
            then the guards' values, and then their rates of change.
        after: The same at its end.
        count: How many guards there are.
        width: The interval's, in seconds.
        step_length: That of the whole step, in seconds.

    Returns:
        Whether a guard rose above zero; whether it jumped there; and whether one could have crossed
        zero and come back unseen, being neither far from zero nor nearly straight.
    """
    has_risen = False
    is_jump = True
    is_doubtful = False
    for i in range(1, count + 1):
        # A guard that is above zero must not dip unseen either, so it is turned upside down.
        sign = -1.0 if before[i] > 0 else 1.0
        first = sign * before[i]
        last = sign * after[i]
        first_rate = sign * before[count + i]
        last_rate = sign * after[count + i]
        gain = last - first
        steepest = max(abs(first_rate), abs(last_rate))
        if sign > 0 and last > 0:
            has_risen = True
            is_jump = gain > JUMP_FRACTION * step_length * steepest
        elif max(first, last) + 2 * width * steepest > 0:
            is_doubtful |= _is_bent(before, after, i, count, width)
    return has_risen, is_jump, is_doubtful


@driver_part
def _is_bent(before: Any, after: Any, i: int, count: int, width: float) -> bool:
    """Say whether guard `i` is far from straight in an interval. The rest is as for `_compare`."""
    gain = after[i] - before[i]
    bend = max(abs(width * before[count + i] - gain), abs(width * after[count + i] - gain))
    return bool(bend > 0.5 * abs(gain))


@driver_part
def _latest_risen(before: Any, after: Any, count: int) -> int:
    """Give the index of the guard that seems to have risen longest ago, or 0 if none has risen.

    `before` and `after` are the outputs of `watch` at two times, for so many guards as `count`.
    """
    found = 0
    longest = -math.inf
    for i in range(1, count + 1):
        if after[i] > 0 and not before[i] > 0:
            lateness = after[i] / after[count + i] if after[count + i] > 0 else math.inf
            if lateness > longest:
                found = i
                longest = lateness
    return found


@driver_part
def _close_in(
    setup: StepperSetup,
    memory: _Memory,
    guards: _Guards,
    before: Any,
    latest: Any,
    early: float,
    late: float,
) -> float:
    """Find when the first guard rises, by Newton's method within a bracket.

    Args:
        setup: The stepper's.
        memory: Likewise.
        guards: Those that are watched.
        before: Their routine's outputs at the time `early`.
        latest: The same at `late`, where one has risen. It is written over.
        early: The bracket's start.
        late: Its end.
    """
    resolution = max(guards.resolution, 4 * (np.nextafter(late, math.inf) - late))
    time = late
    guard = _latest_risen(before, latest, guards.total)
    least_shift = resolution / 4**NEWTON_STEPS
    while late - early > resolution:
        lateness = latest[guard] / latest[guards.total + guard]
        if time == late and 0 < lateness <= resolution:
            break
        # Near its root a guard may be all rounding, so the shifts grow until they cross that.
        least_shift *= 4
        shift = max(abs(lateness), least_shift)
        time += resolution / 2 + (-shift if time == late else shift)
        if not early < time < late:
            time = (early + late) / 2
        _call_method(setup.interpolate, setup, memory, time, memory.probe)
        call(guards.routine, memory.probe, guards.constants, latest)
        risen = _latest_risen(before, latest, guards.total)
        if risen:
            late = time
            guard = risen
        else:
            early = time
    return late


# Constraints


@driver_part
def _project(setup: StepperSetup, memory: _Memory, state: Any) -> None:
    """Move a state onto the constraints by Newton's method. One iteration is usually enough."""
    # This row is free to borrow. Changes are judged against each number's size, which is how far it
    # has been seen to move. The sizes follow the moving numbers in a state.
    previous = memory.before
    sizes = setup.first + setup.moving
    for _ in range(MAX_PROJECTIONS):
        _copy(state, previous, setup.first, sizes)
        call(setup.project, state, memory.constants, state)
        is_far = False
        for i in range(setup.first, sizes):
            size = memory.x[setup.moving + i]
            is_far |= abs(state[i] - previous[i]) > PROJECTED * size
        if not is_far:
            break


@driver_part
def _project_step(setup: StepperSetup, memory: _Memory, events: _Guards, is_at_event: bool) -> None:
    """Move y onto the constraints, unless that would undo the event at which the step ends.

    Rounding could otherwise put that event off for ever.

    y is `memory.y`, the state at the step's end. `is_at_event` says that one of the guards in
    `events` has just risen above zero there. If none is above zero after the projection, y is put
    back from its copy in `memory.probe`.
    """
    sizes = setup.first + setup.moving
    _copy(memory.y, memory.probe, setup.first, sizes)
    _project(setup, memory, memory.y)
    if is_at_event and not _is_any_above_zero(events, memory.y, memory.before):
        _copy(memory.probe, memory.y, setup.first, sizes)
