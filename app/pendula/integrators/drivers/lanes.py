"""Feeds pixels through the lanes of vector routines. Records lie in blocks: (block, field, lane).

A record's first two fields are its status and its count of steps. A step leaves a record alone unless it has
that routine's status and fewer steps than the target, so how pixels are dealt to lanes changes no bit.
"""

from typing import Any

from numba import njit
from numba.types import Float, UniTuple, int64, void

from pendula.codegen.intrinsics import call

STATUS, STEPS = 0, 1
OUTCOME = 2  # the first field of an assembly, after the two axes
RUNNING, IDLE = (
    2,
    -1,
)  # statuses from 0 up to the first take steps; no routine touches a lane with the second

REAL = Float("float64")  # `driver` compiles it for one precision
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


@njit(
    void(
        int64,
        int64,
        int64,
        REAL[::1],
        REAL[::1],
        REAL[::1],
        int64,
        int64,
        REAL[:, :, ::1],
        REAL[:, ::1],
    ),
    cache=True,
    **OPTIONS,
)
def begin(
    start: int,
    turn: int,
    turns: int,
    constants: Any,
    x: Any,
    y: Any,
    first: int,
    pixels: int,
    records: Any,
    lanes: Any,
) -> None:
    """Starts so many pixels from the `first`, counting along the rows, each after at most so many turns of assembly."""
    width, row, column = lanes.shape[1], first // x.size, first % x.size
    for block in range(len(records)):
        used = min(width, pixels - block * width)
        for lane in range(used):
            lanes[0, lane], lanes[1, lane] = x[column], y[row]
            column += 1
            if column == x.size:
                row, column = row + 1, 0
        for field in range(OUTCOME, len(lanes)):
            for lane in range(width):
                lanes[field, lane] = 0
        for _ in range(turns):
            call(turn, lanes, constants, lanes)
            under_way = 0
            for lane in range(used):
                under_way += lanes[OUTCOME, lane] == 0
            if not under_way:
                break
        call(start, lanes, constants, records[block])
        for lane in range(used, width):
            records[block, STATUS, lane] = IDLE


@njit(
    void(
        int64, REAL[::1], REAL[:, :, ::1], REAL[:, ::1], int64[:, ::1], int64, int64, int64, int64
    ),
    cache=True,
    **OPTIONS,
)
def drive(
    step: int,
    constants: Any,
    records: Any,
    lanes: Any,
    held: Any,
    status: int,
    since: int,
    target: int,
    between_scans: int,
) -> None:
    """Brings the records of one status from `since` steps, or more, to the target.

    `held` is room for the block and the lane that each of the `lanes` was filled from.
    """
    blocks, fields, width = records.shape
    wanted, last, waiting = lanes.dtype.type(status), lanes.dtype.type(target), 0
    for block in range(blocks):
        count = 0
        for lane in range(width):
            count += (records[block, STATUS, lane] == wanted) & (records[block, STEPS, lane] < last)
        if target - since <= between_scans and 4 * count >= 3 * width:  # not worth moving
            for _ in range(target - since):
                call(step, records[block], constants, records[block])
        else:
            waiting += count

    block = place = 0
    for lane in range(width):
        held[lane, 0], lanes[STATUS, lane] = -1, IDLE
    while True:  # each lane is refilled when its pixel is finished
        steps_left = 0
        for lane in range(width):
            if held[lane, 0] >= 0 and (lanes[STATUS, lane] != wanted or lanes[STEPS, lane] >= last):
                for field in range(fields):
                    records[held[lane, 0], field, held[lane, 1]] = lanes[field, lane]
                held[lane, 0] = -1
            while held[lane, 0] < 0 and waiting and block < blocks:
                if records[block, STATUS, place] == wanted and records[block, STEPS, place] < last:
                    for field in range(fields):
                        lanes[field, lane] = records[block, field, place]
                    held[lane, 0], held[lane, 1], waiting = block, place, waiting - 1
                place += 1
                if place == width:
                    block, place = block + 1, 0
            if held[lane, 0] >= 0:
                steps_left = max(steps_left, target - int(lanes[STEPS, lane]))
        if steps_left == 0:
            return
        for _ in range(min(steps_left, between_scans)):
            call(step, lanes, constants, lanes)


@njit(UniTuple(int64, 2)(REAL[:, :, ::1]), cache=True, **OPTIONS)
def tally(records: Any) -> tuple[int, int]:
    """The pixels that are still running, and the steps that all have taken."""
    running = steps = 0
    for block in range(len(records)):
        for lane in range(records.shape[2]):
            running += (records[block, STATUS, lane] > IDLE) & (
                records[block, STATUS, lane] < RUNNING
            )
            steps += int(records[block, STEPS, lane])
    return running, steps


@njit(void(int64, REAL[::1], REAL[:, :, ::1], REAL[:, ::1]), cache=True, **OPTIONS)
def finish(result: int, constants: Any, records: Any, values: Any) -> None:
    for block in range(len(records)):
        call(result, records[block], constants, values[block])
