"""Two angles in the one number that a pixel holds.

The nearest whole number is the first angle, in tenths of a degree. What is left over is the second,
in turns. Each lies within half a turn of 0. An f32 holds the second to about 0.04°.

Changing the signs of both angles changes just the sign of the number, so the mirror shortcut holds.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import Node, apply

Array = NDArray[np.float64]

STEPS_PER_TURN = 3600  # of the first angle


def packed(first: Node, second: Node) -> Node:
    """Make the formula of the number that holds a `first` and a `second` angle, in radians."""
    whole = apply("round", STEPS_PER_TURN * _wrapped_turns(first))
    return whole + _wrapped_turns(second)


def _wrapped_turns(angle: Node) -> Node:
    turns = angle / math.tau
    return turns - apply("round", turns)


@np.errstate(invalid="ignore")
def unpacked_turns(values: Array) -> tuple[Array, Array]:
    """Give the first and the second angle that each of the `values` holds, in turns."""
    whole = np.round(values)
    return whole / STEPS_PER_TURN, values - whole


def unpacked_angles(values: Array) -> Array:
    """Give the angles that `values` hold, in radians, along a new last axis.

    A value that is not finite is a mark, such as "diverged", and stands for both.
    """
    angles = math.tau * np.stack(unpacked_turns(values), axis=-1)
    marks = np.asarray(values)[..., None]
    return np.where(np.isfinite(marks), angles, marks)


def pair_distances(values: Array, others: Array) -> Array:
    """Give how far the pairs in `values` are from `others`: the larger gap, in radians."""
    gaps = np.subtract(unpacked_turns(values), unpacked_turns(others))
    return np.asarray(math.tau * np.abs(gaps - np.round(gaps)).max(axis=0))
