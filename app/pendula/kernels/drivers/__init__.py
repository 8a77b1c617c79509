"""Hand-written numba loops that call generated routines by address, so they compile once for all systems."""
