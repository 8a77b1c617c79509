"""The times at which a run's table has its rows."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError
from pendula.model.values import Number

END_TIME = Number("time", 0, "", least=0, most=1e20)
MAX_ROWS = 100_000_000
ROWS_AT_ONCE = 2_000  # in one block of a table

_EVERY = Number("every", 0, "", above=0)
_MAX_EXACT_INTEGER = 2**53  # in a float


def end_time(start: float, time: object) -> float:
    """Read the `time` that a user gave for a run's end. It may not be before `start`, in s."""
    end: float = END_TIME.read(time)
    if end < start:
        raise InputError(
            f"time: {end:g} is before the experiment's snapshot, which is at {start:g} s."
        )
    return end


def row_times(start: float, time: object, every: object) -> Iterator[NDArray[np.float64]]:
    """Give blocks of ascending times: the start, each multiple of `every` after it, and the end.

    Multiples are taken in decimals, so that 700 x 0.01 and 7 x 1 are the same float. Faults are
    raised at once, before the first block is asked for.

    Args:
        start: The first time, in seconds.
        time: The last, as the user gave it.
        every: The time between rows, as the user gave it.
    """
    end = end_time(start, time)
    spacing = _as_decimal(_EVERY.read(every))
    first_multiple = math.floor(_as_decimal(start) / spacing) + 1
    last_multiple = math.floor(_as_decimal(end) / spacing)
    if last_multiple - first_multiple + 1 >= MAX_ROWS:
        raise InputError(
            "That is more than the limit of 100 million rows. Raise `every` or lower `time`."
        )
    return _blocks(start, end, spacing, range(first_multiple, last_multiple + 1))


def _as_decimal(number: float) -> Fraction:
    """Give the number as it is written, so that 0.01 is exactly a hundredth."""
    return Fraction(repr(number))


def _blocks(
    start: float, end: float, spacing: Fraction, multiples: range
) -> Iterator[NDArray[np.float64]]:
    """Yield the start, those multiples of the spacing that lie strictly between, and the end.

    Times are in seconds, and come in arrays of at most ROWS_AT_ONCE. `multiples` holds the whole
    numbers k for the times k · spacing.
    """
    yield np.array([start])
    numerator, denominator = spacing.as_integer_ratio()
    # Floats are far quicker than Python's integers, so use them wherever they are exact.
    largest_integer = max((multiples.stop - 1) * numerator, denominator)
    exact_type = np.float64 if largest_integer < _MAX_EXACT_INTEGER else object
    # A multiple within rounding of the end would repeat the last row.
    just_before_end = end * (1 - 1e-15)
    for first in multiples[::ROWS_AT_ONCE]:
        counts = np.arange(first, min(first + ROWS_AT_ONCE, multiples.stop))
        times = (counts.astype(exact_type) * numerator / denominator).astype(np.float64)
        yield times[(times > start) & (times < just_before_end)]
    if end > start:
        yield np.array([end])
