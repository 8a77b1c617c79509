"""Small motions about an equilibrium, and the linear-quadratic regulator."""

import logging
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError
from pendula.mechanics.calculus import jacobian
from pendula.mechanics.equations import derive
from pendula.mechanics.graph import Node, evaluate, variable
from pendula.mechanics.system import System

Array = NDArray[np.float64]

log = logging.getLogger(__name__)


@lru_cache(maxsize=8)
def _slopes(system: System, inputs: tuple[str, ...]) -> list[Node]:
    equations = derive(system)
    by = [*equations.q, *equations.v, *map(variable, inputs)]
    return [entry for row in jacobian([*equations.v, *equations.free_accelerations], by) for entry in row]


def linearise(system: System, point: Mapping[str, float], inputs: Sequence[str] = ()) -> tuple[Array, Array]:
    """A and B in d(state)/dt = A · state + B · inputs, where the state is coordinates, then rates."""
    size = 2 * len(system.coordinates)
    both = np.array(evaluate(_slopes(system, tuple(inputs)), point), np.float64).reshape(size, -1)
    return both[:, :size], both[:, size:]


def lqr_gain(a: Array, b: Array, q: Sequence[float], r: float) -> Array:
    """The gain for one input, u = -gain · state, from the continuous Riccati equation."""
    from scipy.linalg import solve_continuous_are

    for discount in (0, 0.01):  # the second forgives a mode that cannot be moved, as when g = 0
        try:
            with np.errstate(all="ignore"):
                cost = solve_continuous_are(a - discount * np.eye(len(a)), b, np.diag(q), [[r]])
        except ValueError:
            continue
        if discount:
            log.warning("No gain can steady every mode with these values; LQR steadies those it can.")
        return np.asarray(b.T @ cost / r).ravel()
    raise InputError("LQR finds no gain for these values. Change lqr_q or lqr_r, or set controller=none.")
