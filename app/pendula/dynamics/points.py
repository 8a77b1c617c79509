"""Points, which are the values by name at which NumPy evaluates formulas, and arrays of results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import Node

Array = NDArray[np.float64]
Mask = NDArray[np.bool]
Point = Mapping[str, Any]  # values by name, of which some may be arrays of one length

TINY_DIVISOR = 1e-300  # added to a divisor that may be zero


def names_in(variables: Iterable[Node]) -> list[str]:
    """List the names of some `variables`."""
    return [variable.name for variable in variables]


def unused_name(name: str, taken: Iterable[str]) -> str:
    """Add underscores to `name` until it is none of those that are `taken`."""
    known = set(taken)
    while name in known:
        name += "_"
    return name


def with_zero_defaults(point: Point) -> Point:
    """Give a `point` in which any missing name is 0: the time, memory and the creases' widths."""
    return defaultdict(float, point)


def finite_or_zero(values: Array) -> Array:
    """Give the `values` with 0 in place of NaN and infinities."""
    return np.where(np.isfinite(values), values, 0.0)
