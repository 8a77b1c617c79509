"""The integration methods. Each declares what it is, so no caller knows one by name; one test measures them all."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pendula.codegen.cache import disk_cached

Rows = list[list[float]]


class Tableau(NamedTuple):
    stages: Rows  # for each stage, the weights of the stages' slopes
    weights: list[float]  # those of the whole step
    errors: Rows | None = None  # those of its error estimates
    dense: Rows | None = None  # those of further stages, and then of the dense output's terms


class Method(NamedTuple):
    order: int
    tableau: Callable[[], Tableau]
    driver: str  # the module in drivers/ that has its `step` and `interpolate`
    is_adaptive: bool = False
    is_symplectic: bool = False  # and so steps in coordinates and momenta

    def growth(self, z: Any) -> Any:
        """The factor by which a step multiplies a motion that should grow by exp(z)."""
        stages, weights, *_ = self.tableau()
        size = len(weights)
        return 1 + z * (
            np.linalg.inv(np.eye(size) - np.multiply.outer(z, stages)).sum(axis=-1) @ weights
        )


def _euler() -> Tableau:
    return Tableau([[0.0]], [1.0])


def _rk4() -> Tableau:
    """Its error estimates are its differences from the midpoint rule and from Euler's step."""
    weights = np.array([1, 2, 2, 1]) / 6
    errors = weights - np.eye(4)[[1, 0]]
    return Tableau(np.diag([0.5, 0.5, 1], -1).tolist(), weights.tolist(), errors.tolist())


@cache
def _gauss() -> Tableau:
    """Collocation at the four Legendre points. Weights that are off by 1e-15 would make the energy drift."""
    import mpmath

    exact: Any = mpmath.mp.clone()
    exact.dps = 40
    spreads = [exact.sqrt((3 + sign * 2 * exact.sqrt(exact.mpf(6) / 5)) / 7) for sign in (-1, 1)]
    nodes = sorted((1 + sign * spread) / 2 for spread in spreads for sign in (-1, 1))
    powers = exact.matrix([[node**k for k in range(4)] for node in nodes])
    integrals = exact.matrix(
        [[exact.mpf(end) ** (k + 1) / (k + 1) for k in range(4)] for end in (*nodes, 1)]
    )
    *stages, weights = np.array((integrals * powers**-1).tolist(), np.float64).tolist()
    return Tableau(stages, weights)


@cache
def _dop853() -> Tableau:
    """Dormand and Prince's 8(5,3) pair, with SciPy's copy of its coefficients."""

    def tables() -> list[Any]:
        from scipy.integrate import DOP853

        return [
            DOP853.A,
            DOP853.B,
            [DOP853.E5[:12], DOP853.E3[:12]],
            np.vstack([DOP853.A_EXTRA, DOP853.D]),
        ]

    return Tableau(*(each.tolist() for each in disk_cached("DOP853 with its dense output", tables)))


METHODS = {
    "euler": Method(1, _euler, "explicit"),
    "rk4": Method(4, _rk4, "explicit"),
    "gauss": Method(8, _gauss, "implicit", is_symplectic=True),
    "dop853": Method(8, _dop853, "embedded", is_adaptive=True),
}
FIXED, ADAPTIVE = "rk4", "dop853"  # what maps, instruments and checks use
