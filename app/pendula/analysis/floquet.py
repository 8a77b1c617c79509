"""Floquet's method, for dx/dt = A(t) x with a periodic A.

The multipliers are the eigenvalues of the matrix that carries x over one period. That is a product of steps by
Magnus's method of order 4, which are halved until it no longer changes.
"""

import math
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.dynamics.statics.linear import Array
from pendula.errors import InputError

Complex = NDArray[np.complex128]

FEWEST_STEPS, MOST_STEPS = 64, 2**14
CONVERGED, GOOD_ENOUGH = (
    1e-10,
    1e-3,
)  # changes in that matrix, as shares. A drive that jumps converges slowly.
LOST = 1e-11  # of the largest multiplier: a smaller one is only rounding


class Floquet(NamedTuple):
    poles: Complex  # exp(pole · period) is a multiplier
    shapes: Complex  # a column for each, at t = 0


def floquet(matrices: Callable[[Array], Array], period: float, place_count: int) -> Floquet:
    """`matrices` gives A at some times, in sizes near 1. The state begins with so many coordinates."""
    count, carriers = FEWEST_STEPS, _carriers(matrices, period, FEWEST_STEPS)
    change = math.inf
    while not change < CONVERGED and count < MOST_STEPS:
        count *= 2
        coarse, carriers = carriers, _carriers(matrices, period, count)
        change = np.abs(carriers[-1] - coarse[-1]).max() / np.abs(carriers[-1]).max()
    if not change < GOOD_ENOUGH:
        raise InputError(
            "The drive is too slow or too abrupt beside the small motions to find their multipliers."
        )

    multipliers, shapes = np.linalg.eig(carriers[-1])
    is_lost = np.abs(multipliers) < LOST * np.abs(multipliers).max()
    poles: Complex = np.log(np.where(is_lost, 1, multipliers).astype(complex)) / period
    times = period * np.arange(count) / count
    if is_lost.any():  # by Liouville's formula the poles add up to the mean trace
        trace = np.trace(matrices(times), axis1=1, axis2=2).mean()
        poles[is_lost] = (trace - poles.real.sum()) / is_lost.sum()

    # A multiplier fixes a frequency only up to multiples of the drive's. The mode's strongest harmonic decides.
    with np.errstate(all="ignore"):
        waves = (carriers[:-1] @ shapes)[:, : place_count or None] * np.exp(
            -np.outer(times, poles)
        )[:, None]
        strengths = np.linalg.norm(np.fft.fft(waves, axis=0), axis=1)
    harmonics = np.fft.fftfreq(count, 1 / count)[strengths.argmax(axis=0)]
    poles += 1j * np.where(is_lost, 0, harmonics) * math.tau / period
    poles = np.where(multipliers.imag == 0, poles.real + 1j * np.abs(poles.imag), poles)
    return Floquet(poles, shapes + 0j)


@np.errstate(all="ignore")
def _carriers(matrices: Callable[[Array], Array], period: float, count: int) -> Array:
    """The matrices that carry x from 0 to the start, and to the end of each of so many steps."""
    from scipy.linalg import expm

    h = period / count
    middles = h * (np.arange(count) + 0.5)
    early, late = (matrices(middles + side * h / math.sqrt(12)) for side in (-1, 1))
    steps = expm(h / 2 * (early + late) + h * h / math.sqrt(48) * (late @ early - early @ late))
    return np.array(
        [*accumulate(steps, lambda so_far, step: step @ so_far, initial=np.eye(steps.shape[-1]))]
    )
