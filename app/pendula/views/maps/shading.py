"""Shading by a map's slope, as if it were a glossy surface that is lit from the upper left.

Slopes are taken per length of the map's shorter side, and not per pixel or per unit of its axes. So
the look depends neither on the resolution nor on the depth of a zoom.

The *light* on a pixel is 0 on level ground, down to −1 in shade and up to 1 in a highlight.
`lit` and shaders/sheet.frag apply it alike.
"""

import numpy as np
from numpy.typing import NDArray

from pendula.views.drawing.geometry import normalised

Floats = NDArray[np.float32]

TO_LIGHT = normalised((-0.5, 0.6, 0.62))  # across the map, up it, and out of it

# From a warm colour, shade takes most of the green, or yellows would turn olive. From any other it
# takes all channels alike, or whites and mints would turn maroon.
SHADE_TINT = (0.86, 1.1, 0.98)
_WARMTH_GAIN = 4.0  # a colour is fully warm once its red exceeds its blue by a quarter

_HALFWAY = normalised(TO_LIGHT + (0, 0, 1))  # the normal that mirrors the light to the eye
_STEEPNESS = 0.8  # the height of the whole palette, in shorter sides of the map
_DIFFUSE = 0.75
_GLOSS = 0.6
_GLOSS_SQUARINGS = 5  # the highlight is the cosine to the 32nd power
_DEEPEST_SHADE = -0.8


def slope_light(heights: Floats, side: int, wraps: bool) -> Floats:
    """Give the light on each pixel.

    Args:
        heights: Of (rows, columns), as fractions of the palette. NaN is no ground, and is not lit.
        side: The pixels along the shorter side of the whole map, of which this may be a band.
        wraps: Whether heights that differ by 1 are the same, as whole turns of an angle are.
    """
    scale = -_STEEPNESS * side
    x = scale * _rise(heights.T, wraps).T
    y = scale * _rise(heights, wraps)
    inverse_length = 1 / np.sqrt(1 + x * x + y * y)  # of the normal, which is (x, y, 1)

    def cosine_to(direction: list[float]) -> Floats:
        across, up, out = direction
        return np.asarray((across * x + up * y + out) * inverse_length)

    # A smaller cosine would vanish anyway, but by way of subnormal numbers, which are slow.
    highlight = np.maximum(cosine_to(_HALFWAY.tolist()), 0.5)
    for _ in range(_GLOSS_SQUARINGS):
        highlight *= highlight
    on_level_ground = _DIFFUSE * TO_LIGHT[2] + _GLOSS * _HALFWAY[2] ** 2**_GLOSS_SQUARINGS
    light = _DIFFUSE * cosine_to(TO_LIGHT.tolist()) + _GLOSS * highlight - float(on_level_ground)
    return np.asarray(np.maximum(light, _DEEPEST_SHADE), np.float32)


def _rise(heights: Floats, wraps: bool) -> Floats:
    """Give the rise per row at each pixel: the gentler of those from and to its neighbours.

    A fractal is full of cliffs. A difference across one would draw a line that is one pixel wide at
    any resolution.
    """
    steps = np.full_like(heights, np.nan, shape=(len(heights) + 1, heights.shape[1]))
    np.subtract(heights[1:], heights[:-1], out=steps[1:-1])
    if wraps:
        steps -= np.round(steps)
    sizes = np.fmin(np.abs(steps), np.inf)  # NaN becomes the steepest
    gentler = np.where(sizes[:-1] < sizes[1:], steps[:-1], steps[1:])
    np.putmask(gentler, np.isnan(gentler), 0)
    return gentler


def lit(colours: NDArray[np.uint8], light: Floats) -> NDArray[np.uint8]:
    """Apply the `light`, of (rows, columns), to `colours` of (rows, columns, 3)."""
    shade = np.minimum(light, 0)
    shine = np.maximum(light, 0)
    result = np.empty_like(colours)
    red_over_blue = colours[..., 0].astype(np.float32) - colours[..., 2]
    warm_shade = shade * np.clip(_WARMTH_GAIN / 255 * red_over_blue, 0, 1)
    for channel, tint in enumerate(SHADE_TINT):
        darkening = shade + (tint - 1) * warm_shade
        colour = colours[..., channel].astype(np.float32)
        brightening = (255 - colour) * (0.4 + 0.8 / 255 * colour)
        result[..., channel] = colour + darkening * colour + shine * brightening + 0.5
    return result
