"""Whether a fixed step is too long for a system, or too short for a run to end."""

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError
from pendula.kernels.methods import Method
from pendula.mechanics.survey import Local, finite

MOST_ERROR = 0.1  # of a small motion's size, by the end
MOST_FIXED_STEPS = 10**12


def check_step_count(steps: float) -> None:
    if steps > MOST_FIXED_STEPS:
        raise InputError("time / dt is past the limit of 1e12 steps.")


def too_long(local: Local, method: Method, dt: float, steps: float) -> NDArray[np.bool_]:
    """For each state. The method is tried on the small motions about it, whose truth is known."""
    with np.errstate(all="ignore"):
        z = dt * np.linalg.eigvals(finite(local.jacobian)) + 0j
        lasting = np.minimum(steps, 1 / np.abs(z.real))
        errors = np.abs(method.growth(z) - np.exp(z)) / np.maximum(1, np.abs(np.exp(z))) * lasting
    return np.asarray(~(errors.max(axis=1) < MOST_ERROR) | (dt * finite(local.haste) > 1))
