"""Dormand and Prince's method of order 8, with error estimates of orders 5 and 3, and a dense output of order 7."""

from typing import Any

from numba import cfunc

from pendula.codegen.intrinsics import METHOD, call, offset
from pendula.integrators.drivers import TIME
from pendula.integrators.methods import Tableau
from pendula.integrators.runge_kutta import stages, weighted
from pendula.integrators.step_control_numba import combined_error, grown_size, judged_size

TABLEAU = Tableau([], [])
ULP = 2.0**-52
ROUNDINGS = 3  # a step may be wrong by so many times the rounding that is seen in its slope
ERROR, LENGTH, IS_DENSE, SLOPES = range(4)  # in `work`
LAST, TERMS = (
    12,
    16,
)  # rows after SLOPES: the slopes at the step's end, and the first of the dense output's terms

_dense = TABLEAU.dense or []
take_stages, slope = stages(TABLEAU.stages), weighted(TABLEAU.weights)
fifth_order, third_order = map(weighted, TABLEAU.errors or [[], []])
take_dense_stages = stages([TABLEAU.weights, *_dense[:3]], LAST)
term3, term4, term5, term6 = map(weighted, _dense[3:] or [[]] * 4)


@cfunc(METHOD, cache=True, error_model="numpy", fastmath={"contract"})
def step(
    slopes: int,
    constants: Any,
    first: int,
    count: int,
    tolerance: float,
    x: Any,
    time: float,
    y: Any,
    work: Any,
) -> None:
    h, k, sizes = time - x[TIME], offset(work, SLOPES), first + count
    nudged, change = (
        offset(k, LAST * count),
        offset(k, (LAST + 1) * count),
    )  # rows that only `interpolate` needs
    high, low = offset(change, count), offset(change, 2 * count)
    for i in range(first):
        y[i] = x[i]
    take_stages(slopes, constants, x, h, y, k, first, count)
    for i in range(count):
        change[i], high[i], low[i] = (
            h * slope(k, count, i),
            h * fifth_order(k, count, i),
            h * third_order(k, count, i),
        )
        y[sizes + i] = grown_size(x[sizes + i], change[i])
    for look in range(3):
        fifth = third = 0.0
        has_faded = False
        for i in range(1, count):  # the expected energy only follows the rest
            floor = ROUNDINGS * h * abs(nudged[i] - k[i]) / tolerance if look else 0.0
            size = judged_size(y[sizes + i], x[first + i], change[i], high[i], low[i], floor)
            has_faded |= size < y[sizes + i]
            share = 1 / (size + 1e-290)
            fifth += (high[i] * share) ** 2
            third += (low[i] * share) ** 2
        error = 0.0 if fifth == 0 else combined_error(fifth, third, count - 1, tolerance, 0.0)
        if look == 2 or not error > 0.5:
            break
        # No step could beat the rounding in a slope, as where large terms cancel, so sizes must allow for it.
        # The first look nudges the state in its last place. The second passes on what that did, from rates to places.
        for i in range(count):
            nudge = h * (nudged[i] - k[i]) if look else x[first + i] * (ULP if i % 2 else -ULP)
            y[first + i] = x[first + i] + nudge
        y[TIME] = x[TIME] * (1 + ULP)
        call(slopes, y, constants, nudged)
        is_raised = False
        for i in range(1, count):
            least = ROUNDINGS * h * abs(nudged[i] - k[i]) / tolerance
            if least > y[sizes + i]:
                y[sizes + i], is_raised = least, True
        if not (is_raised or has_faded):
            break
    for i in range(count):
        y[first + i] = x[first + i] + change[i]
    y[TIME], work[ERROR], work[LENGTH], work[IS_DENSE] = time, error, h, 0.0


@cfunc(METHOD, cache=True, error_model="numpy", fastmath={"contract"})
def interpolate(
    slopes: int,
    constants: Any,
    first: int,
    count: int,
    tolerance: float,
    x: Any,
    time: float,
    y: Any,
    work: Any,
) -> None:
    h, k = work[LENGTH], offset(work, SLOPES)
    for i in range(first):
        y[i] = x[i]
    if not work[IS_DENSE]:
        work[IS_DENSE] = 1.0
        take_dense_stages(slopes, constants, x, h, y, k, first, count)
        for i in range(count):
            f, change = offset(k, TERMS * count + 7 * i), h * slope(k, count, i)
            f[0], f[1], f[2] = (
                change,
                h * k[i] - change,
                2 * change - h * (k[i] + k[LAST * count + i]),
            )
            f[3], f[4] = h * term3(k, count, i), h * term4(k, count, i)
            f[5], f[6] = h * term5(k, count, i), h * term6(k, count, i)
    s = (time - x[TIME]) / h
    r = 1 - s
    for i in range(count):
        f = offset(k, TERMS * count + 7 * i)
        y[first + i] = x[first + i] + s * (
            f[0] + r * (f[1] + s * (f[2] + r * (f[3] + s * (f[4] + r * (f[5] + s * f[6])))))
        )
    y[TIME] = time
