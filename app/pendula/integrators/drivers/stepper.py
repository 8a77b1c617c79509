"""One trajectory in f64. Its steps depend on the experiment alone: rows and searches only read the dense output.

`call(routine, inputs, constants, outputs)` runs generated code; kernels/trajectory.py says what each routine does.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.types import Tuple, UniTuple, boolean, float64, int64

from pendula.codegen.intrinsics import call
from pendula.integrators.drivers import (
    ASKING,
    BLOWN_UP,
    DRIFT,
    ENERGY_LOST,
    FINE,
    FOUND,
    NOT_FINITE,
    STALLED,
    STEP,
    TIME,
    UNSOLVED,
)
from pendula.integrators.step_control import MOST_WILD_STEPS
from pendula.integrators.step_control_numba import growth

ENERGY_ERROR, KINETIC, NEXT_TICK, UNTIL_ASKING, HASTE, MOST_HASTE = range(
    6
)  # what `check` gives, and a record

ORDER = 8  # of the adaptive method
SHORTEST_STEP = 1e-14  # as a share of the time
MOST_SHORT_STEPS = 2000  # a kink in a landscape takes a few, a singularity takes them for ever
MOST_HASTY_EVENTS = 300  # in a row, each within an instant of the last
MOST_AT_ONCE = 4  # rounds of events at one time
MOST_DOUBTS = 300  # in a step. A guard that is nothing but rounding is never straight.
MOST_ENERGY_LOST = 1e-3  # in one step, as a share of the energy's size
MOST_PROJECTIONS, NEAR = (
    6,
    1e-7,
)  # one that moves nothing by that share of its size leaves only rounding

# Nothing here allocates, and counting references to arrays would double the time of a step.
inner = njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@inner
def first_rise(
    interpolate: int, slopes: int, constants: Any, first: int, count: int, x: Any, y: Any, probe: Any,
    work: Any, watch: int, its_constants: Any, guards: int, skips_jumps: bool,
    early: float, end: float, before: Any, after: Any,
) -> float:  # fmt: skip
    """The first time after `early` at which a guard rises above zero, in the step from x to y, or inf if none by `end`.

    `watch` gives a haste, the guards, and their rates. A stretch could hide a rise and a fall unless each guard is
    far from zero or nearly straight there, so any other is halved.
    """
    span = width = end - early
    doubts = 0
    if early > x[TIME]:
        call(interpolate, slopes, constants, first, count, 0.0, x, early, probe, work)
    call(watch, probe if early > x[TIME] else x, its_constants, before)
    while early < end:
        width = max(min(width, 1 / before[0]), 1e-18 * span)
        late = min(max(early + width, np.nextafter(early, end)), end)
        if late < y[TIME]:
            call(interpolate, slopes, constants, first, count, 0.0, x, late, probe, work)
        call(watch, probe if late < y[TIME] else y, its_constants, after)
        width, has_risen, is_jump, is_doubtful = late - early, False, True, False
        for i in range(1, guards + 1):
            side = (
                -1.0 if before[i] > 0 else 1.0
            )  # a guard that is above zero must not dip unseen either
            a, b, from_a, from_b = (
                side * before[i],
                side * after[i],
                side * before[guards + i],
                side * after[guards + i],
            )
            if side > 0 and b > 0:
                has_risen, is_jump = (
                    True,
                    b - a > 1e-5 * (y[TIME] - x[TIME]) * max(abs(from_a), abs(from_b)),
                )
            elif max(a, b) + 2 * width * max(abs(from_a), abs(from_b)) > 0:
                is_doubtful |= max(
                    abs(width * from_a - (b - a)), abs(width * from_b - (b - a))
                ) > 0.5 * abs(b - a)
        doubts += is_doubtful
        can_halve = early < early + width / 2 < late and width > 2e-18 * span
        if can_halve and (has_risen or (is_doubtful and doubts < MOST_DOUBTS)):
            width /= 2
        elif has_risen and not (skips_jumps and is_jump):
            return late
        else:
            early, width, before, after = late, 2 * width, after, before
    return math.inf


@inner
def is_above(watch: int, x: Any, constants: Any, guards: int, watched: Any) -> bool:
    """Whether any guard is above zero."""
    call(watch, x, constants, watched)
    found = False
    for i in range(1, guards + 1):
        found |= watched[i] > 0
    return found


@inner
def put_back(
    project: int, constants: Any, first: int, count: int, x: Any, y: Any, old: Any
) -> None:
    """Moves y onto the constraints, by Newton's method. Only a crude step needs more than one round."""
    for _ in range(MOST_PROJECTIONS if project else 0):
        for i in range(first, first + count):
            old[i] = y[i]
        call(project, y, constants, y)
        is_far = False
        for i in range(first, first + count):
            is_far |= abs(y[i] - old[i]) > NEAR * x[count + i]
        if not is_far:
            break


row, table = float64[::1], float64[:, ::1]
STEPPER = Tuple(
    (
        UniTuple(int64, 8),
        row,
        row,
        int64,
        int64,
        int64,
        float64,
        float64,
        float64,
        float64,
        table,
        row,
    )
)
LOOKOUT = Tuple((int64, row, boolean, float64))
SIGNATURE = Tuple((int64, int64, float64))(STEPPER, LOOKOUT, row, row, table, int64)


@njit(SIGNATURE, cache=True, nogil=True, error_model="numpy", _nrt=False)
def advance(
    stepper: Any, lookout: Any, x: Any, times: Any, rows: Any, most_steps: int
) -> tuple[int, int, float]:
    """Fill a row for each of the ascending times, leaving x at the last step's end before the last of them.

    Returns how many rows were filled, why it stopped, and the time up to which the lookout has searched. A lookout
    waits, after the time `since`, for its guard to rise through zero or, if it is a condition, to be above zero at all.
    Without a tolerance `dt` is the fixed step, and with one the longest. An `instant` is far briefer than the motion.
    A haste that stays above `wild` is that of a motion which has blown up.
    """
    routines, constants, own, first, count, guards, tolerance, dt, instant, wild, scratch, work = (
        stepper
    )
    step, interpolate, slopes, check, watch, settle, project, observe = (
        routines  # `slopes` has its `own` constants
    )
    look, look_constants, is_condition, since = lookout
    y, probe, seen, before, after = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    filled, short_steps, hasty_events, last_event = 0, 0, 0, -math.inf
    wild_steps = 0
    energy = first + count  # where its size is
    call(check, x, constants, seen)
    for _ in range(most_steps):
        now, error = x[TIME], seen[ENERGY_ERROR]
        if seen[UNTIL_ASKING] <= 0:
            return filled, ASKING, since
        is_due, is_event, is_lost = seen[NEXT_TICK] <= now, False, False
        for _ in range(
            MOST_AT_ONCE
        ):  # one event may bring on another, as when an impact lifts a body off a support
            is_due |= guards > 0 and is_above(watch, x, constants, guards, before)
            if is_lost or not is_due:
                break
            call(settle, x, constants, y)
            call(check, y, constants, seen)
            is_due, is_lost = (
                False,
                abs(seen[ENERGY_ERROR] - error) > MOST_ENERGY_LOST * x[energy] > 0,
            )
            for i in range(0 if is_lost else energy):
                x[i] = y[i]
            error, is_event = seen[ENERGY_ERROR], True
        if is_event:
            hasty_events, last_event = hasty_events + 1 if now - last_event < instant else 0, now
        if look and is_condition and since <= now:
            call(look, x, look_constants, before)
            if before[1] > 0:
                return filled, FOUND, now
        while filled < times.size and times[filled] <= now:
            call(observe, x, constants, rows[filled])
            filled += 1
        if filled == times.size:
            break
        if is_lost or hasty_events > MOST_HASTY_EVENTS:
            return filled, ENERGY_LOST if is_lost else STALLED, since

        wild_steps = wild_steps + 1 if seen[HASTE] > wild else 0
        if wild_steps > MOST_WILD_STEPS:
            return filled, BLOWN_UP, since

        seen[MOST_HASTE] = max(seen[MOST_HASTE], seen[HASTE]) if now else 0.0
        fault, tick, shortest = FINE, seen[NEXT_TICK], SHORTEST_STEP * (now + instant)
        h = min(x[STEP], dt, max(1 / seen[HASTE], 1e4 * shortest))
        while True:
            end = min(now + h, tick)
            if not tolerance:
                end = (np.floor(now / dt + 1e-6) + 1) / (1 / dt)
                end = tick if tick < end + 1e-6 * dt else end
            call(step, slopes, own, first, count, tolerance, x, end, y, work)
            miss = work[0]
            if not tolerance:
                fault = UNSOLVED if miss > 1 else FINE
                break
            factor = growth(miss, ORDER)
            if miss <= 1 or h <= shortest:
                y[STEP] = max(shortest, h if end == tick else min(h * factor, dt))
                fault = FINE if miss < 1e9 else STALLED if miss < math.inf else NOT_FINITE
                break
            h = max(shortest, (end - now) * factor)
        rise = math.inf
        if guards and fault == FINE:
            rise = first_rise(
                interpolate, slopes, own, first, count, x, y, probe, work,
                watch, constants, guards, False, now, end, before, after,
            )  # fmt: skip
            if rise < end:
                planned, end = (
                    min(y[STEP], max(0.5 * h, 5 * (rise - now))),
                    rise,
                )  # or it could grow without end
                call(interpolate, slopes, own, first, count, 0.0, x, end, y, work)
                y[STEP] = planned
                for i in range(
                    energy, x.size
                ):  # it did not move as far as the whole step would have
                    y[i] = x[i]

        if project:
            for i in range(first, energy):
                probe[i] = y[i]
            put_back(project, constants, first, count, x, y, before)
            if rise < math.inf and not is_above(watch, y, constants, guards, before):
                for i in range(first, energy):  # or rounding could put the event off for ever
                    y[i] = probe[i]
        call(check, y, constants, seen)
        extent = abs(seen[ENERGY_ERROR])
        y[DRIFT], y[energy] = max(x[DRIFT], extent), max(y[energy], abs(seen[KINETIC]))
        for i in range(first, energy):
            extent += abs(y[i])
        short_steps = short_steps + 1 if end - now < 5e3 * shortest else 0
        if fault != FINE or not extent < math.inf or short_steps > MOST_SHORT_STEPS:
            return (
                filled,
                fault if fault != FINE else STALLED if extent < math.inf else NOT_FINITE,
                since,
            )
        if 0 < tolerance < 2e-6 and abs(seen[ENERGY_ERROR] - error) > MOST_ENERGY_LOST * y[energy]:
            return filled, ENERGY_LOST, since

        found = math.inf
        if look and since < min(end, times[-1]):
            found = first_rise(
                interpolate, slopes, own, first, count, x, y, probe, work,
                look, look_constants, 1, not is_condition, max(now, since), min(end, times[-1]), before, after,
            )  # fmt: skip
            since = min(found, end, times[-1])
        while filled < times.size and times[filled] < min(end, found):
            call(interpolate, slopes, own, first, count, 0.0, x, times[filled], probe, work)
            put_back(project, constants, first, count, x, probe, before)
            call(observe, probe, constants, rows[filled])
            filled += 1
        if found < math.inf:
            return filled, FOUND, found
        if filled == times.size:
            break
        for i in range(x.size):
            x[i] = y[i]
    return filled, FINE, since
