"""Whether a fixed step is too long for a system, and whether work has too many steps to end."""

import numpy as np
from numpy.typing import NDArray

from pendula.dynamics.probe import Local, finite
from pendula.errors import InputError
from pendula.integrators.methods import Method

MOST_ERROR = 0.1  # of a small motion's size, by the end
HOPELESS = 1e3  # radians in a step. Far beyond that, a method's growth would overflow.
MOST_FIXED_STEPS, MOST_ADAPTIVE_STEPS = (
    10**12,
    10**11,
)  # in one piece of work. Either takes about a day, or longer.


def check_step_count(steps: float, most: float = MOST_FIXED_STEPS) -> None:
    if steps > most:
        count = f"about {_rounded(steps)}" if steps < 1e300 else "countless"
        raise InputError(
            f"That would take {count} steps, which is past the limit of {_rounded(most)} steps. "
            "Shorten the time, or lengthen any dt."
        )


def _rounded(count: float) -> str:
    return np.format_float_scientific(count, precision=1, trim="-", exp_digits=1).replace("e+", "e")


def too_long(local: Local, method: Method, dt: float, steps: float) -> NDArray[np.bool_]:
    """For each state. The method is tried on the small motions about it, whose truth is known."""
    with np.errstate(all="ignore"):
        z = dt * np.linalg.eigvals(finite(local.jacobian)) + 0j
        z = np.where(np.abs(z) < HOPELESS, z, HOPELESS * 1j)
        lasting = np.minimum(steps, 1 / np.abs(z.real))
        errors = np.abs(method.growth(z) - np.exp(z)) / np.maximum(1, np.abs(np.exp(z))) * lasting
    return np.asarray(~(errors.max(axis=1) < MOST_ERROR) | (dt * finite(local.haste) > 1))
