"""A map's finished pixels, each the mean of several samples' colours. The bottom row is first.

The mean is taken in linear light.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pendula.views.drawing.light import byte_of_light, light_of_byte
from pendula.views.maps.colours import under_veil

Colours = NDArray[np.uint8]


def smoothed(samples: Colours, factor: int) -> Colours:
    """Give the mean of each square of `factor` by `factor` `samples`, of (rows, columns, 3)."""
    if factor == 1:
        return samples
    light = light_of_byte().take(samples)
    # Adding slices is several times quicker than a sum along short axes.
    row_sums = light[::factor]
    for row in range(1, factor):
        row_sums += light[row::factor]
    sums = row_sums[:, ::factor].copy()
    for column in range(1, factor):
        sums += row_sums[:, column::factor]
    count = factor**2
    return byte_of_light().take((sums + count // 2) // count)


def image_of(pixels: Colours) -> Image.Image:
    """Make an image of some `pixels`. Its own rows run downwards."""
    height, width, _ = pixels.shape
    bottom_up = -1
    data = np.ascontiguousarray(pixels).data
    return Image.frombytes("RGB", (width, height), data, "raw", "RGB", 0, bottom_up)


def veiled(pixels: Colours, trusted: NDArray[np.bool_]) -> Colours:
    """Fade the `pixels` that are not `trusted`. That is of the same region, at any size."""
    height, width, _ = pixels.shape
    columns = np.arange(width) * trusted.shape[1] // width
    result = pixels.copy()
    for number, row in enumerate(result):
        doubted = ~trusted[number * len(trusted) // height, columns]
        row[doubted] = under_veil(row[doubted])
    return result
