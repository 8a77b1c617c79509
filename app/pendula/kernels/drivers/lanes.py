"""Feeds pixels through the lanes of a vector routine, refilling each lane when its pixel is finished.

A record's first two fields are its status and its count of steps. The routine leaves a record alone unless
it has the routine's status and fewer steps than the target, so how often lanes are scanned changes no bit.
"""

from typing import Any

from numba import njit
from numba.types import float32, float64, int64, void

from pendula.kernels.native import call

STATUS, STEPS = 0, 1
STEPS_BETWEEN_SCANS = 24


@njit(
    [void(int64, real[::1], real[:, ::1], real[:, ::1], int64[::1], int64, int64) for real in (float32, float64)],
    cache=True, nogil=True, error_model="numpy", _nrt=False,
)  # fmt: skip
def drive(routine: int, constants: Any, records: Any, lanes: Any, held: Any, status: int, target: int) -> None:
    """`held` is the pixel in each lane, or -1."""
    fields, pixels = records.shape
    waiting = 0
    while True:
        steps_left = 0
        for lane in range(held.size):
            if held[lane] >= 0 and (lanes[STATUS, lane] != status or lanes[STEPS, lane] >= target):
                for field in range(fields):
                    records[field, held[lane]] = lanes[field, lane]
                held[lane] = -1
            while held[lane] < 0 and waiting < pixels:
                if records[STATUS, waiting] == status and records[STEPS, waiting] < target:
                    for field in range(fields):
                        lanes[field, lane] = records[field, waiting]
                    held[lane] = waiting
                waiting += 1
            if held[lane] >= 0:
                steps_left = max(steps_left, target - int(lanes[STEPS, lane]))
        if steps_left == 0:
            return
        for _ in range(min(steps_left, STEPS_BETWEEN_SCANS)):
            call(routine, lanes, constants, lanes)
