"""The numba loops that feed pixels through the lanes of vector routines.

Records lie in blocks of one vector's width, as an array indexed by (block, field, lane). A step
leaves a record alone unless it has that routine's status and fewer steps than the target. So how
pixels are dealt to lanes changes no bit.

Importing this module loads numba.
"""

from typing import Any, NamedTuple

from numba.types import UniTuple, float32, float64, int64, void

from pendula.codegen.intrinsics import call
from pendula.codegen.jit import Jit, driver_factory, inlined_part

# The first fields of a record.
STATUS = 0
STEPS = 1
# Statuses from 0 up to this one take steps.
FIRST_STOPPED = 2
IDLE = -1  # the status of a lane with no pixel, which no routine touches

# The first fields of an assembly.
X = 0
Y = 1
OUTCOME = 2
UNDER_WAY = 0  # an outcome

# The columns of `held`: where in the records a lane was filled from.
BLOCK = 0
LANE = 1
NO_BLOCK = -1


class LaneDriver(NamedTuple):
    """This module's four functions, compiled for one precision."""

    begin: Any
    drive: Any
    tally: Any
    finish: Any


@driver_factory
def lane_driver(jit: Jit, precision: str) -> LaneDriver:
    """Compile the loops, by `jit`, for a `precision`."""
    real = float32 if precision == "f32" else float64
    row = real[::1]
    table = real[:, ::1]
    blocks = real[:, :, ::1]
    held = int64[:, ::1]
    return LaneDriver(
        jit.for_python(
            begin, void(int64, int64, int64, row, row, row, int64, int64, blocks, table)
        ),
        jit.for_python(drive, void(int64, row, blocks, table, held, int64, int64, int64, int64)),
        jit.for_python(tally, UniTuple(int64, 2)(blocks)),
        jit.for_python(finish, void(int64, row, blocks, table)),
    )


def begin(
    start: int,
    assemble: int,
    max_iterations: int,
    constants: Any,
    x: Any,
    y: Any,
    first: int,
    pixels: int,
    records: Any,
    lanes: Any,
) -> None:
    """Give some pixels their first records.

    A record is a pixel's status, count of steps and state, and `records` is indexed by (block,
    field, lane). `assemble` is one iteration that moves a start towards the constraints.

    Args:
        start: The address of that routine.
        assemble: Likewise, if there is one.
        max_iterations: Of `assemble`, or 0 if there is none.
        constants: Those of both routines.
        x: Each column's place on its axis.
        y: Each row's.
        first: The first pixel's number, counting along the rows.
        pixels: How many there are.
        records: Are filled in.
        lanes: Room for the routines' inputs, indexed by (field, lane).
    """
    width = lanes.shape[1]
    row = first // x.size
    column = first % x.size
    for block in range(len(records)):
        used = min(width, pixels - block * width)
        for lane in range(used):
            lanes[X, lane] = x[column]
            lanes[Y, lane] = y[row]
            column += 1
            if column == x.size:
                row += 1
                column = 0
        for field in range(OUTCOME, len(lanes)):
            for lane in range(width):
                lanes[field, lane] = 0
        for _ in range(max_iterations):
            call(assemble, lanes, constants, lanes)
            under_way = 0
            for lane in range(used):
                under_way += lanes[OUTCOME, lane] == UNDER_WAY
            if not under_way:
                break
        call(start, lanes, constants, records[block])
        for lane in range(used, width):
            records[block, STATUS, lane] = IDLE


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
    """Bring the records of one status to a count of steps.

    Pixels that are due are gathered into one block of `lanes`. As each finishes it is put back, and
    the next takes its lane.

    A record is a pixel's status, count of steps and state, and `records` is indexed by (block,
    field, lane). `held` notes the block and lane from which each of `lanes` was filled.

    Args:
        step: The address of the routine for that status.
        constants: That routine's.
        records: Are advanced.
        lanes: Room for one block.
        held: Room for two integers for each lane.
        status: QUICK or CAREFUL.
        since: The fewest steps that any running pixel has taken.
        target: The count to reach.
        between_scans: How many steps are taken before the lanes are looked at again.
    """
    blocks, fields, width = records.shape
    wanted = lanes.dtype.type(status)
    last = lanes.dtype.type(target)

    # For only a few steps, a block that is three quarters full is not worth moving.
    waiting = 0
    for block in range(blocks):
        due = 0
        for lane in range(width):
            due += _is_due(records[block, STATUS, lane], records[block, STEPS, lane], wanted, last)
        if target - since <= between_scans and 4 * due >= 3 * width:
            for _ in range(target - since):
                call(step, records[block], constants, records[block])
        else:
            waiting += due

    for lane in range(width):
        held[lane, BLOCK] = NO_BLOCK
        lanes[STATUS, lane] = IDLE
    block = 0  # these two say which record is to be looked at next
    place = 0
    while True:
        steps_left = 0
        for lane in range(width):
            is_held = held[lane, BLOCK] != NO_BLOCK
            if is_held and not _is_due(lanes[STATUS, lane], lanes[STEPS, lane], wanted, last):
                for field in range(fields):
                    records[held[lane, BLOCK], field, held[lane, LANE]] = lanes[field, lane]
                held[lane, BLOCK] = NO_BLOCK
            while held[lane, BLOCK] == NO_BLOCK and waiting and block < blocks:
                if _is_due(
                    records[block, STATUS, place], records[block, STEPS, place], wanted, last
                ):
                    for field in range(fields):
                        lanes[field, lane] = records[block, field, place]
                    held[lane, BLOCK] = block
                    held[lane, LANE] = place
                    waiting -= 1
                place += 1
                if place == width:
                    block += 1
                    place = 0
            if held[lane, BLOCK] != NO_BLOCK:
                steps_left = max(steps_left, target - int(lanes[STEPS, lane]))
        if steps_left == 0:
            return
        for _ in range(min(steps_left, between_scans)):
            call(step, lanes, constants, lanes)


@inlined_part
def _is_due(status: float, steps: float, wanted: float, target: float) -> bool:
    """Say whether a record has the wanted status, and steps left to take."""
    return (status == wanted) & (steps < target)


def tally(records: Any) -> tuple[int, int]:
    """Count the `records` that are still running, and the steps that all have taken.

    They are indexed by (block, field, lane). An idle lane has no pixel.
    """
    running = 0
    steps = 0
    for block in range(len(records)):
        for lane in range(records.shape[2]):
            status = records[block, STATUS, lane]
            running += (status > IDLE) & (status < FIRST_STOPPED)
            steps += int(records[block, STEPS, lane])
    return running, steps


def finish(result: int, constants: Any, records: Any, values: Any) -> None:
    """Fill `values` from `records`, by the routine at the address `result` with its `constants`."""
    for block in range(len(records)):
        call(result, records[block], constants, values[block])
