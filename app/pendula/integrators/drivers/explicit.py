"""An explicit Runge-Kutta method with a fixed step."""

from typing import Any

from numba import cfunc

from pendula.codegen.intrinsics import METHOD, offset
from pendula.integrators.drivers import TIME
from pendula.integrators.methods import Tableau
from pendula.integrators.runge_kutta import stages, weighted

TABLEAU = Tableau([], [])
take_stages, slope = stages(TABLEAU.stages), weighted(TABLEAU.weights)


@cfunc(METHOD, cache=True, error_model="numpy")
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
    h, k = time - x[TIME], offset(work, 1)
    for i in range(first + 2 * count):
        y[i] = x[i]
    take_stages(slopes, constants, x, h, y, k, first, count)
    for i in range(count):
        y[first + i] = x[first + i] + h * slope(k, count, i)
    y[TIME], work[0] = time, 0.0


interpolate = step  # a shorter step is as accurate, and about as cheap, as any curve
