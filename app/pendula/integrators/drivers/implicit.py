"""An implicit Runge-Kutta method with a fixed step, by fixed-point iteration on coordinates and momenta.

Its routine reads a state followed by canonical variables. It gives three rows: their slopes, the state's variables
that go with them, and the canonical variables of the state itself.
"""

import math
from typing import Any

import numpy as np
from numba import cfunc

from pendula.codegen.intrinsics import METHOD, call, offset
from pendula.integrators.drivers import TIME
from pendula.integrators.methods import Tableau

TABLEAU = Tableau([], [])
WEIGHTS = np.array([*TABLEAU.stages, TABLEAU.weights])  # the last row is the step's end
STAGES, SOLVED = len(TABLEAU.weights), 1e-11


@cfunc(METHOD, cache=True, error_model="numpy", fastmath={"contract"})
def step(
    routine: int,
    constants: Any,
    first: int,
    count: int,
    tolerance: float,
    x: Any,
    time: float,
    y: Any,
    work: Any,
) -> None:
    h, sizes, rows = time - x[TIME], first + count, offset(work, 1)
    start = offset(rows, (STAGES + 1) * 3 * count)
    for i in range(sizes):
        y[i] = x[i]
    for i in range(count):
        y[sizes + i] = x[first + i]
    call(routine, y, constants, start)
    for i in range(count):
        y[sizes + i] = start[2 * count + i]
    for stage in range(STAGES + 1):
        call(routine, y, constants, offset(rows, stage * 3 * count))
    previous = change = math.inf
    for _ in range(200):
        change = 0.0
        for stage in range(STAGES + 1):
            row, share = offset(rows, stage * 3 * count), 0.0
            for j in range(STAGES):
                share += WEIGHTS[stage, j]
            y[TIME] = x[TIME] + share * h
            for i in range(count):
                slope = 0.0
                for j in range(STAGES):
                    slope += WEIGHTS[stage, j] * rows[j * 3 * count + i]
                y[sizes + i], y[first + i] = start[2 * count + i] + h * slope, row[count + i]
            call(routine, y, constants, row)
            for i in range(1, count):
                change += abs(row[count + i] - y[first + i]) / (
                    x[sizes + i] + abs(row[count + i]) + 1e-290
                )
        if not change > 0 or previous <= change < SOLVED:  # down to rounding
            break
        previous = change
    for i in range(count):
        y[first + i], y[sizes + i] = rows[STAGES * 3 * count + count + i], x[sizes + i]
    y[TIME], work[0] = time, math.inf if change > SOLVED else 0.0


interpolate = step  # the collocation polynomial has only half the order of a shorter step
