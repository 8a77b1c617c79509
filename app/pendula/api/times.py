"""The times of a run's rows, when a user lists them."""

from typing import Any

import numpy as np

from pendula.errors import InputError, within
from pendula.simulation.run import END_TIME, MOST_ROWS, Array


def read_times(given: Any, start: float) -> Array:
    with within("times"):
        try:
            is_too_long = (
                len(given) > MOST_ROWS
            )  # before a range of that length is made into an array
            times = np.asarray(given[:1] if is_too_long else given)
        except (TypeError, ValueError, OverflowError):
            raise InputError("it must be a list or an array of numbers.") from None
        if is_too_long:
            raise InputError("there are more than the limit of 100 million.")
        if times.ndim != 1 or times.dtype.kind not in "iuf" or not len(times):
            raise InputError("it must be a flat list or array of one or more numbers, in seconds.")
        times = times.astype(np.float64)
        if len(wrong := np.flatnonzero(~np.isfinite(times))):
            raise InputError(f"{times[wrong[0]]}, at index {wrong[0]}, is not a finite number.")
        if len(wrong := 1 + np.flatnonzero(times[1:] < times[:-1])):
            earlier, later = times[wrong[0] - 1 : wrong[0] + 1].tolist()
            raise InputError(
                f"they must ascend, but {later}, at index {wrong[0]}, follows {earlier}."
            )
        if times[0] < start:
            beginning = (
                f"the experiment's snapshot, which is at {start:g} s"
                if start
                else "the start, at 0 s"
            )
            raise InputError(f"{times[0]} is before {beginning}.")
        if times[-1] > END_TIME.most:
            raise InputError(f"{times[-1]:g} is past the limit of {END_TIME.most:g} s.")
    return times
