"""Floquet multipliers: the eigenvalues of a product of matrices, which is too uneven to be multiplied out."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pendula.simulation.run import Array

Multipliers = NDArray[np.complex128]

ROUNDS = 6  # of the periodic QR method. They part multipliers that differ by a factor of about a hundred.
PARTED = 1e-11
ONE = 1e-9  # of a matrix's size: a direction that it changes by less is not changed
NEUTRAL = 1e-6  # a multiplier whose size is this near to 1 neither grows nor shrinks


def multipliers(transitions: Sequence[Array]) -> Multipliers:
    """Largest first. Those that symmetries and conserved quantities make 1 are exactly 1."""
    return in_order(np.concatenate([_eigenvalues(block) for block in _blocks(transitions)]))


def in_order(found: Multipliers) -> Multipliers:
    return found[
        np.lexsort((-found.imag, -np.abs(found.imag), -np.log(np.abs(found) + 1e-308).round(9)))
    ]


def _blocks(transitions: Sequence[Array]) -> list[Array]:
    """Products that each hold only multipliers of like size, so that the large do not drown the small."""
    size = len(transitions[0])
    frame = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    for _ in range(ROUNDS):
        first, triangles = frame, []
        for each in transitions:
            frame, triangle = np.linalg.qr(each @ frame)
            triangles.append(triangle)
    factors = [first.T @ frame, *triangles[::-1]]
    cuts = [i for i in range(1, size) if np.abs(factors[0][i:, :i]).max() < PARTED]
    return [
        reduce(np.matmul, [each[a:b, a:b] for each in factors])
        for a, b in pairwise([0, *cuts, size])
    ]


def _eigenvalues(block: Array) -> Multipliers:
    """Ones come in chains, which an error of 1e-12 would split by 1e-6. So they are taken out first, one at a time."""
    block, ones = np.clip(np.nan_to_num(block), -1e300, 1e300), 0
    faintest = ONE * min(max(np.abs(block).max(), 10), 1e4)
    while len(block):
        _, strengths, directions = np.linalg.svd(block - np.eye(len(block)))
        if strengths[-1] > faintest:
            break
        block, ones = directions[:-1] @ block @ directions[:-1].T, ones + 1
    return np.concatenate([np.ones(ones), np.linalg.eigvals(block)]).astype(complex)


def growing(found: Multipliers, margin: float = NEUTRAL) -> Multipliers:
    """Those outside the unit circle."""
    return found[np.abs(found) > 1 + margin]


def direction_of(transitions: Sequence[Array], multiplier: float) -> Array:
    """At the first knot, the small change that one period multiplies by that."""
    values, vectors = np.linalg.eig(np.nan_to_num(reduce(np.matmul, transitions[::-1])))
    return np.asarray(vectors[:, np.abs(values - multiplier).argmin()].real)
