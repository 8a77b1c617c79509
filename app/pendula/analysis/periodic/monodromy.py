"""Floquet multipliers: the eigenvalues of the monodromy matrix.

That matrix is the product of the segments' transition matrices, M = M_n ... M_2 M_1. Multiplied
out, its large eigenvalues would drown the small ones in rounding error. So periodic QR iteration
first makes every factor block triangular, and only the diagonal blocks are multiplied.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pendula.simulation.run import Array

Multipliers = NDArray[np.complex128]

QR_SWEEPS = 6  # enough to separate multipliers that differ by a factor of about a hundred
DECOUPLED = 1e-11  # entries below the diagonal that are this small count as 0
UNCHANGED = 1e-9  # of a block's size: a direction that it changes by less has the multiplier 1
NEUTRAL = 1e-6  # a multiplier whose modulus is this near to 1 neither grows nor shrinks


def floquet_multipliers(transitions: Sequence[Array]) -> Multipliers:
    """Give the eigenvalues of the product of the `transitions`, largest first.

    Those that symmetries and conserved quantities make 1 are exactly 1.
    """
    blocks = _diagonal_blocks(transitions)
    return largest_first(np.concatenate([_eigenvalues(block) for block in blocks]))


def largest_first(multipliers: Multipliers) -> Multipliers:
    """Sort `multipliers` by modulus, with each next to its complex conjugate."""
    log_moduli = np.log(np.abs(multipliers) + 1e-308).round(9)
    order = np.lexsort((-multipliers.imag, -np.abs(multipliers.imag), -log_moduli))
    return multipliers[order]


def outside_unit_circle(multipliers: Multipliers, margin: float = NEUTRAL) -> Multipliers:
    """Keep the `multipliers` whose modulus exceeds 1 by more than `margin`."""
    return multipliers[np.abs(multipliers) > 1 + margin]


def eigenvector(transitions: Sequence[Array], multiplier: float) -> Array:
    """Give the change at the first node that the `transitions` scale by a real `multiplier`."""
    monodromy = np.nan_to_num(reduce(np.matmul, transitions[::-1]))
    values, vectors = np.linalg.eig(monodromy)
    return np.asarray(vectors[:, np.abs(values - multiplier).argmin()].real)


def _diagonal_blocks(transitions: Sequence[Array]) -> list[Array]:
    """Split the product into blocks, each of which holds multipliers of a similar modulus.

    The product is that of the `transitions`, with the first on the right. Periodic QR iteration
    makes every factor block triangular. Only the diagonal blocks are multiplied, so that large
    eigenvalues do not drown small ones.
    """
    size = len(transitions[0])
    frame = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    for _ in range(QR_SWEEPS):
        first_frame = frame
        triangles = []
        for transition in transitions:
            frame, triangle = np.linalg.qr(transition @ frame)
            triangles.append(triangle)

    # In the first frame, the product is this rotation times the triangles.
    rotation = first_frame.T @ frame
    factors = [rotation, *triangles[::-1]]
    cuts = [cut for cut in range(1, size) if np.abs(rotation[cut:, :cut]).max() < DECOUPLED]
    blocks = []
    for start, stop in pairwise([0, *cuts, size]):
        blocks.append(reduce(np.matmul, [factor[start:stop, start:stop] for factor in factors]))
    return blocks


def _eigenvalues(block: Array) -> Multipliers:
    """Give a block's eigenvalues.

    Eigenvalues of 1 form Jordan blocks, which an error of 1e-12 would split by 1e-6. So they are
    deflated first, one at a time.
    """
    block = np.clip(np.nan_to_num(block), -1e300, 1e300)
    tolerance = UNCHANGED * np.clip(np.abs(block).max(), 10, 1e4)
    ones = 0
    while len(block):
        _, singular_values, directions = np.linalg.svd(block - np.eye(len(block)))
        if singular_values[-1] > tolerance:
            break
        others = directions[:-1]
        block = others @ block @ others.T
        ones += 1
    return np.concatenate([np.ones(ones), np.linalg.eigvals(block)]).astype(complex)
