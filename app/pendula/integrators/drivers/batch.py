"""Smooth runs side by side in the lanes of vectors, each with its own steps. kernels/abreast.py has the routines.

Every array here but the tables has a row for each number and a column for each lane.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.types import UniTuple, boolean, float64, int64, void

from pendula.codegen.intrinsics import call, data
from pendula.integrators.drivers import TIME
from pendula.integrators.methods import Tableau
from pendula.integrators.runge_kutta import stages

TABLEAU = Tableau([], [])
LANES = 8
FIRST = 3  # of the numbers that move, since a smooth run has no memory
LENGTH, STATUS = -2, -1  # the last rows of a record
RUNNING, ENDED, LOST = range(3)

take_stages = stages(TABLEAU.stages, 0, LANES)
take_dense_stages = stages(
    [TABLEAU.weights, *(TABLEAU.dense or [])[:3]], len(TABLEAU.stages), LANES
)

row, table = float64[::1], float64[:, ::1]


@njit(
    void(
        UniTuple(int64, 4), UniTuple(table, 8), int64[:, ::1], int64, table, table,
        int64[::1], row, float64[:, :, ::1], row, boolean[::1],
    ),
    cache=True, nogil=True, error_model="numpy", _nrt=False,
)  # fmt: skip
def drive(
    routines: Any, lanes: Any, held: Any, count: int, records: Any, constants: Any,
    runs: Any, times: Any, results: Any, reached: Any, stop: Any,
) -> None:  # fmt: skip
    """Takes the `runs` from their records to the last time, filling results[column, run, row].

    `reached` has the time that each has come to, or is put back to 0 if the run is lost. `held` is room for each
    lane's run and next row. Another thread may set `stop`.
    """
    slopes, judge, fit, observe = routines
    x, k, terms, when, y, probe, own, seen = (
        lanes  # the first four lie end to end, and are the routines' inputs
    )
    waiting, h = 0, x[LENGTH]
    for lane in range(LANES):
        held[lane, 0], when[0, lane] = -1, np.inf
    while not stop[0]:
        busy = 0
        for lane in range(LANES):
            if held[lane, 0] >= 0:
                reached[held[lane, 0]] = 0.0 if x[STATUS, lane] == LOST else x[TIME, lane]
                if x[STATUS, lane] != RUNNING:
                    held[lane, 0], when[0, lane] = -1, np.inf
            if held[lane, 0] < 0 and waiting < len(runs):
                for i in range(len(x)):
                    x[i, lane] = records[waiting, i]
                for i in range(len(own)):
                    own[i, lane] = constants[waiting, i]
                held[lane, 0], held[lane, 1], when[0, lane] = runs[waiting], 0, times[0]
                waiting += 1
            busy += held[lane, 0] >= 0
        if not busy:
            return

        take_stages(slopes, data(own), data(x), data(h), data(probe), data(k), FIRST, count)
        call(judge, x, own, y)
        is_fitted = False
        while True:
            due = 0
            for lane in range(LANES):
                due += when[0, lane] <= y[TIME, lane]
            if not due:
                break
            if not is_fitted:
                take_dense_stages(
                    slopes, data(own), data(x), data(h), data(probe), data(k), FIRST, count
                )
                call(fit, x, own, terms)
                is_fitted = True
            call(observe, x, own, seen)
            for lane in range(LANES):
                if when[0, lane] <= y[TIME, lane]:
                    run, filled = held[lane, 0], held[lane, 1]
                    for column in range(len(seen)):
                        results[column, run, filled] = seen[column, lane]
                    held[lane, 1] = filled + 1
                    when[0, lane] = times[filled + 1] if filled + 1 < len(times) else np.inf
        for i in range(len(x)):
            for lane in range(LANES):
                x[i, lane] = y[i, lane]
