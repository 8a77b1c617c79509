"""One routine on many states."""

from typing import Any

from numba import njit
from numba.types import float64, int64, void

from pendula.codegen.intrinsics import call


@njit(void(int64, float64[::1], float64[::1], int64), cache=True, nogil=True, _nrt=False)
def in_place(routine: int, constants: Any, rows: Any, width: int) -> None:
    """The rows lie end to end. The routine's outputs replace the first numbers of each."""
    for first in range(0, rows.size, width):
        call(routine, rows[first:], constants, rows[first:])
