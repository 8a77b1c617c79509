"""Angles, less their whole turns."""

import math

import numpy as np
from numpy.typing import NDArray


def principal(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Within ±π."""
    return np.asarray((angles + math.pi) % math.tau - math.pi)
