"""Memory for a table's blocks of rows, which is used again and again.

A row has many numbers besides the table's columns, and first touching fresh memory for them takes
longer than a small system's steps do.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

_spare: list[NDArray[np.float64]] = []  # as many as have been in use at once


@contextmanager
def lent_memory(size: int) -> Iterator[NDArray[np.float64]]:
    """Lend an array of at least this `size`. No view of it may outlast the block."""
    try:
        memory = _spare.pop()
    except IndexError:  # to ask first would not be safe among threads
        memory = np.empty(0)
    if memory.size < size:
        memory = np.empty(size)
    try:
        yield memory
    finally:
        _spare.append(memory)
