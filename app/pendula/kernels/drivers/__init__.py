"""Hand-written numba loops that call generated routines by address, so they compile once for all systems.

A method's module has `step` and `interpolate`, and is compiled with its tableau in place of TABLEAU.
"""

from numba.types import CPointer, float64, int64, void

# A trajectory's state begins with these. Then come its memory, the numbers that move, and a size for each of those.
TIME, STEP, DRIFT = range(3)  # the next adaptive step's length; the largest energy error so far

FINE, NOT_FINITE, STALLED, UNSOLVED, ENERGY_LOST, ASKING, FOUND = range(7)  # how a stretch of steps ends

# step(slopes, constants, first, count, tolerance, x, time, y, work) puts in y the state at that time, and in work[0]
# its error as a share of what is allowed. interpolate then gives, in its y, the state at a time within that step.
_NUMBERS = CPointer(float64)
METHOD = void(int64, _NUMBERS, int64, int64, float64, _NUMBERS, float64, _NUMBERS, _NUMBERS)
WORK_ROWS = 28  # as long as the state, which a method may use
