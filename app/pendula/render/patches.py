"""Cuts an image that may be too large for one texture into patches."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_TEXTURE_SIDE = 4096  # pixels, which any driver holds


class TexturePatch(NamedTuple):
    """A rectangle of an image. A box is left, bottom, right and top, as fractions of the image.

    Attributes:
        pixels: Of (rows, columns, 3).
        box: Where they lie.
        share: The box that this patch draws. It has a pixel more on each side, so no seam shows.
    """

    pixels: NDArray[np.uint8]
    box: tuple[float, float, float, float]
    share: tuple[float, float, float, float]


def texture_patches(image: NDArray[np.uint8]) -> Iterator[TexturePatch]:
    """Cover an `image` of (rows, columns, 3), whose bottom row is first."""
    height, width, _ = image.shape
    side = MAX_TEXTURE_SIDE - 2
    for row, column in product(range(0, height, side), range(0, width, side)):
        bottom = max(row - 1, 0)
        left = max(column - 1, 0)
        top = min(row + side + 1, height)
        right = min(column + side + 1, width)
        box = (left / width, bottom / height, right / width, top / height)
        # Half a pixel of overlap keeps rounding from leaving a gap.
        share = (
            (column - 0.5) / width,
            (row - 0.5) / height,
            (column + side + 0.5) / width,
            (row + side + 0.5) / height,
        )
        yield TexturePatch(image[bottom:top, left:right], box, share)
