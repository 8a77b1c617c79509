"""Hand-written numba loops that call generated routines by address, so they compile once for all systems.

A method's module has `step` and `interpolate`, and is compiled with its tableau in place of TABLEAU.
"""

# A trajectory's state begins with these. Then come its memory, the numbers that move, and a size for each of those.
TIME, STEP, DRIFT = range(3)  # the next adaptive step's length; the largest energy error so far

FINE, NOT_FINITE, STALLED, UNSOLVED, ENERGY_LOST, BLOWN_UP, ASKING, FOUND = range(
    8
)  # how a stretch of steps ends

WORK_ROWS = 28  # as long as the state, which a method may use
