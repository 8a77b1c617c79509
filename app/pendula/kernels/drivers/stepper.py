"""One trajectory in f64. Its steps depend on the experiment alone: a row is a side step from a copy.

A state is: coordinates and rates (`size` numbers each), the energy ledger, time, memory, then STEP and DRIFT.
`call(routine, inputs, constants, outputs)` runs generated code; kernels/trajectory.py says what each does.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.types import UniTuple, boolean, float64, int64

from pendula.kernels.native import call

RATES, CANONICAL, WATCH, SETTLE, OBSERVE = range(5)
GUARD, ENERGY_ERROR, NEXT_TICK, UNTIL_ASKING = range(4)  # what WATCH gives
STEP, DRIFT = -2, -1
FINE, NOT_FINITE, STALLED, UNSOLVED, ASKING = range(5)

SHORTEST_STEP = 1e-13  # as a share of 1 + t
MOST_SHORT_STEPS = 2000  # a kink in a landscape takes a few, a singularity takes them for ever
WORK_ROWS = 20

# Nothing here allocates, and counting references to arrays would double the time of a step.
inner = njit(error_model="numpy", fastmath={"contract"}, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@inner
def copy(source: Any, target: Any) -> None:
    for i in range(source.size):
        target[i] = source[i]


@inner
def explicit_step(method: Any, x: Any, h: float, y: Any) -> float:
    """y = x a time h later. Returns the error estimate as a share of what is allowed, or 0 without one."""
    routines, constants, size, tableau, _, tolerance, work = method
    stages, moving = tableau.shape[1], 2 * size + 2
    copy(x, y)
    for stage in range(stages):
        call(routines[RATES], y, constants, work[stage])
        for i in range(moving):
            slope = 0.0
            for j in range(stage + 1):
                slope += tableau[stage + 1, j] * work[j, i]
            y[i] = x[i] + h * slope
    if tolerance == 0:
        return 0.0
    # An angle that has wound up must not loosen its own tolerance, but its rounding sets a floor, for rates too.
    fifth = third = rounding = 0.0
    for i in range(size):
        rounding = max(rounding, 1e-16 * abs(x[i]))
    for i in range(2 * size):
        high = low = 0.0
        for j in range(stages):
            high += tableau[stages + 1, j] * work[j, i]
            low += tableau[stages + 2, j] * work[j, i]
        allowed = rounding + tolerance * (1 + abs(x[i]) if i >= size else 1)
        fifth += (high / allowed) ** 2
        third += (low / allowed) ** 2
    return 0.0 if fifth == 0 else h * fifth / math.sqrt((fifth + 0.01 * third) * 2 * size)


@inner
def implicit_step(method: Any, x: Any, h: float, y: Any) -> float:
    """The same by fixed-point iteration on coordinates and momenta. Returns inf if that does not converge."""
    routines, constants, size, tableau, _, _, work = method
    stages, moving, momenta = tableau.shape[1], 2 * size + 2, x.size
    probe, start = work[stages + 1], work[stages + 2]
    copy(x, probe)
    for i in range(size):
        probe[momenta + i] = 0.0
    call(routines[CANONICAL], probe, constants, start)
    for i in range(size):
        probe[momenta + i] = start[moving + i]
    for stage in range(stages + 1):
        call(routines[CANONICAL], probe, constants, work[stage])
    previous = change = math.inf
    for _ in range(200):
        change = 0.0
        for stage in range(stages + 1):  # the last is the step's end, where only the rates are wanted
            slopes = work[stage]
            for i in range(moving):
                slope = 0.0
                for j in range(stages):
                    slope += tableau[stage, j] * work[j, i]
                if size <= i < 2 * size:
                    probe[momenta + i - size] = start[moving + i - size] + h * slope
                    probe[i] = slopes[i - size]
                else:
                    probe[i] = x[i] + h * slope
            call(routines[CANONICAL], probe, constants, slopes)
            for i in range(size):
                change += abs(slopes[i] - probe[size + i]) / (1 + abs(slopes[i]))
        if not change > 0 or previous <= change < 1e-11:  # down to rounding
            break
        previous = change
    for i in range(x.size):
        y[i] = probe[i]
    return math.inf if change > 1e-11 else 0.0


@inner
def step(method: Any, x: Any, end: float, y: Any) -> float:
    clock = 2 * method[2] + 1
    h = end - x[clock]
    error: float = implicit_step(method, x, h, y) if method[4] else explicit_step(method, x, h, y)
    y[clock] = end
    return error


@inner
def first_event(method: Any, x: Any, y: Any, side: Any, seen: Any) -> float:
    """When a guard first rises above zero in the step from x to y, or the step's end if none does."""
    routines, constants, size = method[0], method[1], method[2]
    early, end = x[2 * size + 1], y[2 * size + 1]
    h, late = end - early, -1.0
    for quarter in range(1, 5):  # a guard may rise and fall again within one step: look along a cubic
        s = quarter / 4
        for i in range(x.size):
            side[i] = x[i] + s * (y[i] - x[i])
        for i in range(size):
            bend = (1 - s) * h * x[size + i] - s * h * y[size + i] + (2 * s - 1) * (y[i] - x[i])
            side[i] += s * (1 - s) * bend
        call(routines[WATCH], side if quarter < 4 else y, constants, seen)
        if seen[GUARD] > 0:
            late = early + s * h if quarter < 4 else end
            break
    while early < (early + late) / 2 < late:
        middle = (early + late) / 2
        step(method, x, middle, side)
        call(routines[WATCH], side, constants, seen)
        early, late = (early, middle) if seen[GUARD] > 0 else (middle, late)
    return float(end if late < 0 else late)


@inner
def next_step(method: Any, x: Any, dt: float, tick: float, y: Any) -> int:
    """y = the state after the step that follows x, which ends at `tick` at the latest. `dt` caps an adaptive step."""
    now = x[2 * method[2] + 1]
    if method[5] == 0:
        end = (np.floor(now / dt + 1e-6) + 1) / (1 / dt)
        return UNSOLVED if step(method, x, tick if tick < end + 1e-6 * dt else end, y) > 1 else FINE
    h, shortest = min(x[STEP], dt), SHORTEST_STEP * (1 + now)
    while True:
        end = min(now + h, tick)
        error = step(method, x, end, y)
        growth = min(5.0, max(0.2, 0.9 / math.sqrt(math.sqrt(math.sqrt(error))))) if error >= 0 else 0.2
        if error <= 1 or h <= shortest:
            y[STEP] = max(shortest, h if end == tick else min(h * growth, dt))
            return FINE if error < 1e9 else STALLED if error < math.inf else NOT_FINITE
        h = max(shortest, (end - now) * growth)


row, table = float64[::1], float64[:, ::1]
METHOD = UniTuple(int64, 5), row, int64, table, boolean, float64, table
SIGNATURE = UniTuple(int64, 2)(*METHOD, float64, boolean, row, row, table, int64)


@njit(SIGNATURE, cache=True, nogil=True, error_model="numpy", _nrt=False)
def advance(
    routines: Any, constants: Any, size: int, tableau: Any, implicit: bool, tolerance: float, work: Any,
    dt: float, guarded: bool, x: Any, times: Any, rows: Any, most_steps: int,
) -> tuple[int, int]:  # fmt: skip
    """Fill a row for each of the ascending times, leaving x at the last step's end before the last of them.

    Returns how many rows were filled, which is fewer if it ran out of steps, and FINE, a fault, or ASKING:
    the caller must then put an external controller's answer in x.
    """
    method = (routines, constants, size, tableau, implicit, tolerance, work)
    y, side, seen = work[-1][: x.size], work[-2][: x.size], work[-3]
    clock, filled, short_steps = 2 * size + 1, 0, 0
    for _ in range(most_steps):
        call(routines[WATCH], x, constants, seen)
        if seen[UNTIL_ASKING] <= 0:
            return filled, ASKING
        if seen[GUARD] > 0 or seen[NEXT_TICK] <= x[clock]:
            call(routines[SETTLE], x, constants, x)
            call(routines[WATCH], x, constants, seen)
        while filled < times.size and times[filled] <= x[clock]:
            call(routines[OBSERVE], x, constants, rows[filled])
            filled += 1
        if filled == times.size:
            break

        fault = next_step(method, x, dt, seen[NEXT_TICK], y)
        if guarded and fault == FINE:
            end, planned = first_event(method, x, y, side, seen), y[STEP]
            if end < y[clock]:
                step(method, x, end, y)
                y[STEP] = planned
        call(routines[WATCH], y, constants, seen)
        extent = abs(seen[ENERGY_ERROR])
        y[DRIFT] = max(x[DRIFT], extent)
        for i in range(clock):
            extent += abs(y[i])
        short_steps = short_steps + 1 if y[clock] - x[clock] < 1e3 * SHORTEST_STEP * (1 + x[clock]) else 0
        if fault != FINE or not extent < math.inf or short_steps > MOST_SHORT_STEPS:
            return filled, fault if fault != FINE else STALLED if extent < math.inf else NOT_FINITE

        while filled < times.size and times[filled] < y[clock]:
            step(method, x, times[filled], side)
            call(routines[OBSERVE], side, constants, rows[filled])
            filled += 1
        if filled == times.size:
            break
        copy(y, x)
    return filled, FINE
