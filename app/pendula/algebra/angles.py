"""Wrapping of angles."""

import math

import numpy as np
from numpy.typing import NDArray


def wrapped_to_pi(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Add or remove whole turns so that `angles`, in radians, lie from -π to π."""
    return np.asarray((angles + math.pi) % math.tau - math.pi)
