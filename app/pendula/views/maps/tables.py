"""The table in which a map's colours are looked up, by NumPy and by the shader alike.

A row holds a palette, with so many entries that no two neighbours differ by more than a screen's
least step. Then come the colours of "not yet", "cannot" and "diverged". A map of two angles has a
row for each value of the second.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pendula.experiment.palettes import Palette, palette_table
from pendula.views.drawing.geometry import Array
from pendula.views.theme import DIVERGED, Theme, lightness_of

# The last three columns.
NOT_YET_COLUMN = -3
CANNOT_COLUMN = -2
DIVERGED_COLUMN = -1
MARKS = 3

_ENTRIES = 2048
_ENTRIES_PER_ANGLE = 512  # in a map of two angles

# Lightnesses, from 0 to 1.
_LATEST_TIME = 0.13  # a palette's darker shades are left to "not yet" and "cannot"
_NOT_YET = 0.075
_CANNOT = 0.03
_MAX_LEFT_OUT = 0.2  # of a palette, for being too dark


@lru_cache(maxsize=16)
def colour_table(palette: Palette, is_time: bool, is_pair: bool, theme: Theme) -> NDArray[np.uint8]:
    """Make a map's table of colours, as bytes of (rows, entries + MARKS, 3).

    Args:
        palette: Its colours. A list runs from the lowest value to the highest.
        is_time: Whether the values are times. A named palette then runs backwards, so that early is
            bright and late fades into the dark of "not yet".
        is_pair: Whether a pixel holds two angles.
        theme: The picture's. On a light one, "cannot" is nearly the paper's colour.
    """
    colours = palette_table(palette)
    if is_time and isinstance(palette, str):
        colours = _without_darkest(colours)[::-1]
    if is_pair:
        rows = _with_second_angle(_interpolated(colours, _ENTRIES_PER_ANGLE))
    else:
        rows = _interpolated(colours, _ENTRIES)[None]

    continued = colours[-1] if is_time else colours[np.argmin(lightness_of(colours))]
    not_yet = _darkened(continued, _NOT_YET)
    cannot = theme.ground if theme.is_light else _darkened(continued, _CANNOT)
    marks = np.broadcast_to(np.array([not_yet, cannot, DIVERGED]), (len(rows), MARKS, 3))
    table = np.concatenate([rows, marks], axis=1)
    return np.asarray(np.round(255 * table), np.uint8)


def _without_darkest(colours: Array) -> Array:
    """Leave out a palette's first colours, if they are nearly black."""
    first_visible = int(np.argmax(lightness_of(colours) > _LATEST_TIME))
    return colours[min(first_visible, int(_MAX_LEFT_OUT * len(colours))) :]


def _interpolated(colours: Array, count: int) -> Array:
    """Blend evenly spaced colours linearly, into `count` of them."""
    given = np.linspace(0, 1, len(colours))
    wanted = np.linspace(0, 1, count)
    return np.column_stack([np.interp(wanted, given, channel) for channel in colours.T])


def _darkened(colour: Array, lightness: float) -> Array:
    """Keep a colour's hue, and bring it down to a lightness, or lower if it is dark already."""
    vividness = colour.max() / 3  # a pure blue looks stronger than its lightness says
    own_lightness = max(float(lightness_of(colour)), vividness, _LATEST_TIME)
    return colour * (lightness / own_lightness)


def _with_second_angle(hues: Array) -> Array:
    """Make a row of the first angle's `hues` for each value of the second, from −π to π.

    The second angle leads round a circle in lightness and saturation: from dark at 0, through vivid
    at π/2, to light at π, and back through greyish. So each pair has a colour of its own, and there
    is no seam.
    """
    angles = np.linspace(-math.pi, math.pi, len(hues))[:, None, None]
    grey = lightness_of(hues)[:, None]
    saturation = 0.9 + 0.4 * np.sin(angles)
    colours = np.clip(grey + saturation * (hues - grey), 0, 1)
    upright = (1 - np.cos(angles)) / 2
    dimmed = colours * (0.4 + 1.2 * upright - 0.6 * upright**2)
    return np.asarray(dimmed + 0.6 * upright**3 * (1 - dimmed))
