"""The integrators, as Butcher tableaus. Each declares its order, and one test measures them all."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.kernels.cache import disk_cached


class Integrator(NamedTuple):
    order: int
    # Rows: each stage's weights, the step's weights, then two error estimates if it is adaptive.
    tableau: Callable[[], NDArray[np.float64]]
    implicit: bool = False
    adaptive: bool = False


def _euler() -> NDArray[np.float64]:
    return np.array([[0.0], [1.0]])


def _rk4() -> NDArray[np.float64]:
    return np.vstack([np.diag([0.5, 0.5, 1], -1), np.array([1, 2, 2, 1]) / 6])


@cache
def _gauss() -> NDArray[np.float64]:
    """Collocation at the four Legendre points. Weights that are off by 1e-15 would make the energy drift."""
    import mpmath

    exact: Any = mpmath.mp.clone()
    exact.dps = 40
    spreads = [exact.sqrt((3 + sign * 2 * exact.sqrt(exact.mpf(6) / 5)) / 7) for sign in (-1, 1)]
    nodes = sorted((1 + sign * spread) / 2 for spread in spreads for sign in (-1, 1))
    powers = exact.matrix([[node**k for k in range(4)] for node in nodes])
    integrals = exact.matrix([[exact.mpf(end) ** (k + 1) / (k + 1) for k in range(4)] for end in (*nodes, 1)])
    return np.array((integrals * powers**-1).tolist(), np.float64)


@cache
def _dop853() -> NDArray[np.float64]:
    """Dormand and Prince's 8(5,3) pair, with SciPy's copy of its coefficients."""

    def rows() -> list[Any]:
        from scipy.integrate import DOP853

        return [DOP853.A, DOP853.B, DOP853.E5[:12], DOP853.E3[:12]]

    return np.vstack(disk_cached("DOP853 A, B, E5, E3", rows))


INTEGRATORS = {
    "euler": Integrator(1, _euler),
    "rk4": Integrator(4, _rk4),
    "gauss": Integrator(8, _gauss, implicit=True),
    "dop853": Integrator(8, _dop853, adaptive=True),
}
