"""Small helpers for lists of formulas, their names, and the points at which they are evaluated."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import Node, substitute

Array = NDArray[np.float64]
Point = Mapping[str, Any]  # values by name, of which some may be arrays of one length

TINY_DIVISOR = 1e-300  # added to a divisor that may be zero


def names_in(variables: Iterable[Node]) -> list[str]:
    """List the names of some `variables`."""
    return [variable.name for variable in variables]


def flattened(matrix: Iterable[Iterable[Node]]) -> list[Node]:
    """List the entries of a `matrix`, row by row."""
    return [entry for row in matrix for entry in row]


def substituted_list(formulas: Iterable[Node], replacements: Mapping[Node, Node]) -> list[Node]:
    """Give the `formulas` with all the `replacements` made at once."""
    return list(substitute(dict(enumerate(formulas)), replacements).values())


def with_zero_defaults(point: Point) -> Point:
    """Give a `point` in which any missing name is 0: the time, memory and the creases' widths."""
    return defaultdict(float, point)


def finite_or_zero(values: Array) -> Array:
    """Give the `values` with 0 in place of NaN and infinities."""
    return np.where(np.isfinite(values), values, 0.0)


def unused_name(name: str, taken: Iterable[str]) -> str:
    """Add underscores to `name` until it is none of those that are `taken`."""
    known = set(taken)
    while name in known:
        name += "_"
    return name


def added(left: Iterable[Node], right: Iterable[Node]) -> list[Node]:
    """Add the vectors of formulas `left` and `right`."""
    return [a + b for a, b in zip(left, right, strict=True)]


def subtracted(left: Iterable[Node], right: Iterable[Node]) -> list[Node]:
    """Subtract the vector of formulas `right` from `left`."""
    return [a - b for a, b in zip(left, right, strict=True)]
