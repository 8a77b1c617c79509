"""The loop that takes smooth runs side by side in the lanes of vectors, each with its own steps.

A lane whose run has ended is given the next. integrators/batch.py has the routines that it calls.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.types import Tuple, UniTuple, boolean, float64, int64, void

from pendula.codegen.intrinsics import call, pointer_to
from pendula.codegen.jit import Jit, driver_factory, inlined_part
from pendula.integrators.drivers.common import explicit_stages
from pendula.integrators.methods import Tableau
from pendula.integrators.state import LOST, MEMORY_INDEX, RUNNING, TIME_INDEX

FIRST_MOVING = MEMORY_INDEX  # since a smooth run has no memory
LENGTH = -2  # the last two rows of a record
STATUS = -1

RUN = 0  # the columns of `held`: a lane's run, and how many of that run's rows are filled
FILLED = 1
NO_RUN = -1


class BatchArrays(NamedTuple):
    """The loop's arrays, each with a row for each number and a column for each lane.

    They lie end to end, so that the first four together are the routines' inputs.
    """

    records: Any
    stages: Any  # the derivatives at each stage
    terms: Any  # of the dense output
    row_time: Any  # the time of each lane's next row, or inf
    judged: Any  # the records after the attempt
    probe: Any  # the state at a stage
    constants: Any
    row: Any


@driver_factory
def compile_batch(jit: Jit, tableau: Tableau, lanes: int) -> Any:
    """Compile, by `jit`, the loop for the pair with this `tableau` in so many `lanes`.

    Returns:
        drive(routines, arrays, held, count, ensemble, stop). `routines` has the four addresses,
        and `arrays` the fields of `BatchArrays`. `held` is room for two integers for each lane,
        and `count` is that of the moving numbers. `ensemble` is (records, constants, runs, times,
        results, reached). `BatchKernel.drive` describes those, and `stop`.
    """
    take_stages = explicit_stages(tableau.stages, 0, lanes)
    take_dense_stages = explicit_stages(tableau.stages_after_step, len(tableau.stages), lanes)

    def drive(routines: Any, arrays: Any, held: Any, count: int, ensemble: Any, stop: Any) -> None:
        """Take each run to its end. A lane is one place in the vectors, and holds one run.

        A run's record is its state, and then its energy error, next step's length and status. A
        LOST run has met trouble, and is left for the caller to do again alone.
        """
        derivatives, judge, fit, observe = routines
        records, stages, terms, row_time, judged, probe, constants, row = arrays
        first_records, run_constants, runs, times, results, reached = ensemble
        own = pointer_to(constants)
        x = pointer_to(records)
        h = pointer_to(records[LENGTH])
        y = pointer_to(probe)
        k = pointer_to(stages)

        for lane in range(lanes):
            held[lane, RUN] = NO_RUN
            row_time[0, lane] = np.inf
        started = 0
        while not stop[0]:
            # Report each lane's progress, and give the next run to any that has finished.
            busy = 0
            for lane in range(lanes):
                run = held[lane, RUN]
                if run != NO_RUN:
                    status = records[STATUS, lane]
                    reached[run] = 0.0 if status == LOST else records[TIME_INDEX, lane]
                    if status != RUNNING:
                        held[lane, RUN] = NO_RUN
                        row_time[0, lane] = np.inf
                if held[lane, RUN] == NO_RUN and started < len(runs):
                    _copy_to_lane(first_records, started, records, lane)
                    _copy_to_lane(run_constants, started, constants, lane)
                    held[lane, RUN] = runs[started]
                    held[lane, FILLED] = 0
                    row_time[0, lane] = times[0]
                    started += 1
                busy += held[lane, RUN] != NO_RUN
            if not busy:
                return

            # Attempt a step in every lane.
            take_stages(derivatives, own, x, h, y, k, FIRST_MOVING, count)
            call(judge, x, own, judged)

            # Fill the rows that those steps passed.
            has_terms = False
            while _is_any_row_due(row_time, judged, lanes):
                if not has_terms:
                    take_dense_stages(derivatives, own, x, h, y, k, FIRST_MOVING, count)
                    call(fit, x, own, terms)
                    has_terms = True
                call(observe, x, own, row)
                for lane in range(lanes):
                    if row_time[0, lane] <= judged[TIME_INDEX, lane]:
                        run = held[lane, RUN]
                        filled = held[lane, FILLED]
                        for column in range(len(row)):
                            results[column, run, filled] = row[column, lane]
                        filled += 1
                        held[lane, FILLED] = filled
                        row_time[0, lane] = times[filled] if filled < len(times) else np.inf

            for i in range(len(records)):
                for lane in range(lanes):
                    records[i, lane] = judged[i, lane]

    vector = float64[::1]
    table = float64[:, ::1]
    ensemble = Tuple([table, table, int64[::1], vector, float64[:, :, ::1], vector])
    arrays = UniTuple(table, len(BatchArrays._fields))
    signature = void(UniTuple(int64, 4), arrays, int64[:, ::1], int64, ensemble, boolean[::1])
    return jit.for_python(drive, signature)


@inlined_part
def _copy_to_lane(table: Any, row: int, lane_array: Any, lane: int) -> None:
    """Copy one row of a table into one lane's column."""
    for i in range(len(lane_array)):
        lane_array[i, lane] = table[row, i]


@inlined_part
def _is_any_row_due(row_time: Any, judged: Any, lanes: int) -> bool:
    """Say whether any lane's step has reached the time of its next row."""
    due = 0
    for lane in range(lanes):
        due += row_time[0, lane] <= judged[TIME_INDEX, lane]
    return due > 0
