"""Whether a section's points have settled on what they will go on showing.

The points are real, or on the unit circle for an angle. Distances are shares of a large change in them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Points = NDArray[Any]

FEWEST = 6  # points, from which anything can be told
LONGEST_CYCLE = 64
ONE_POINT = 2e-4  # well under a pixel
SAME_MEAN = 1e-6  # a transient changes a spread only by its square
APART, FORGOTTEN = 1e-2, 1e-9  # how far from a run its twin may come, which set out 1e-6 away


def repeats(points: Points, size: float) -> bool:
    """Whether they go round a cycle, from the first to the last."""
    for length in range(1, min(len(points) // 3, LONGEST_CYCLE) + 1):
        laps = points[len(points) % length :].reshape(-1, length)
        if np.abs(laps - laps[-1]).max() <= ONE_POINT * size:
            return True
    return False


def is_steady(points: Points, size: float) -> bool:
    """Whether they are periodic or quasi-periodic. Then both halves have the same smoothly weighted moments."""
    if len(points) < FEWEST:
        return False
    early, late = map(_moments, np.array_split(points, 2))
    return repeats(points, size) or bool(np.abs(early - late).max() <= SAME_MEAN * size)


def may_be_chaos(points: Points, size: float) -> bool:
    """Whether they neither fall onto a cycle at the end, nor plainly shrink or spread."""
    if len(points) < FEWEST or repeats(points[-len(points) // 4 :], 10 * size):
        return False
    early, late = (np.abs(half - points.mean()).max() for half in np.array_split(points, 2))
    return bool(min(early, late) > 0.6 * max(early, late))


def _moments(points: Points) -> Points:
    """The mean and the spread, by Birkhoff's average with weights that fade smoothly at both ends."""
    shares = (np.arange(len(points)) + 0.5) / len(points)
    weights = np.exp(-1 / (shares * (1 - shares)))
    mean = np.average(points, weights=weights)
    return np.array([mean, np.average(np.abs(points - mean) ** 2, weights=weights) ** 0.5])
