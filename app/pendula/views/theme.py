"""Named colours, the dark and light themes, and palettes.

A colour is red, green and blue, each from 0 to 1. Palettes are named in experiment/palettes.py.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.experiment.palettes import Palette, palette_table

Colour = tuple[float, float, float]

# A surface's finish.
MATT = -1.0
PAINT = 0.0
METAL = 1.0

EVEN_RAINBOW = "colorcet:CET_R2"  # a palette that is even in its steps, unlike the usual one

_MAX_LIGHTNESS_ON_WHITE = 0.52  # of a line or of lettering
_LUMINANCE_WEIGHTS = (0.21, 0.72, 0.07)


def rgb(code: int) -> Colour:
    """Make a colour from a `code` such as 0xFFB638."""
    red, green, blue = code.to_bytes(3, "big")
    return red / 255, green / 255, blue / 255


def to_bytes(colour: Colour) -> tuple[int, ...]:
    """Give a `colour` as whole numbers from 0 to 255."""
    return tuple(round(255 * channel) for channel in colour)


def lightness_of(colours: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give how light each of the `colours`, of (..., 3), looks, from 0 to 1."""
    # Squaring a channel roughly undoes the screen's gamma, so that the light adds up.
    return np.asarray(np.sqrt(colours**2 @ _LUMINANCE_WEIGHTS))


WHITE = rgb(0xFFFFFF)
AMBER = rgb(0xFFB638)
TEAL = rgb(0x2FC9D9)
CORAL = rgb(0xFF5F56)
GREEN = rgb(0x3FDB7C)
PURPLE = rgb(0xA673FF)
SKY = rgb(0x6AA9FF)
PINK = rgb(0xFF7AD9)
LIME = rgb(0xC6E84A)
DIVERGED = rgb(0x2BF5FF)  # of a map's pixels. It is in none of the default palettes.

# Materials, which `finish_of` knows.
STEEL = rgb(0xCDD4DF)
BRASS = rgb(0xDDB85C)
COPPER = rgb(0xD9865A)
WOOD = rgb(0xB9875A)
BAIZE = rgb(0x1F7A4A)
RUBBER = rgb(0x30343C)
TYRE = rgb(0x4A4F59)
TWINE = rgb(0xD2B48C)


def finish_of(colour: Colour) -> float:
    """Give the finish of the material that a `colour` is named after, or else that of paint."""
    if colour in (STEEL, BRASS, COPPER):
        return METAL
    if colour in (WOOD, BAIZE, RUBBER, TYRE, TWINE):
        return MATT
    return PAINT


class Theme(NamedTuple):
    """The colours of what surrounds a system.

    Attributes:
        sky: The background.
        ground: The floor.
        grid: The lines on the floor.
        text: Lettering and axes.
        frame: Stands and rails.
        shadow: How dark a shadow on the floor is, from 0 to 1.
        bounce: How much light comes up from the floor.
    """

    sky: Colour
    ground: Colour
    grid: Colour
    text: Colour
    frame: Colour
    shadow: float
    bounce: float

    @property
    def is_light(self) -> bool:
        """Whether the background is pale."""
        return min(self.sky) > 0.5

    def inked(self, colours: ArrayLike) -> NDArray[np.float64]:
        """Darken those `colours`, of (..., 3), that are too pale to read as lines on this theme."""
        colours = np.array(colours, np.float64)
        if not self.is_light:
            return colours
        lightness = lightness_of(colours)[..., None]
        darkening = _MAX_LIGHTNESS_ON_WHITE / np.maximum(lightness, _MAX_LIGHTNESS_ON_WHITE)
        return np.asarray(colours * darkening)

    def ink(self, colour: Colour) -> Colour:
        """Darken one `colour`, if it is too pale to read as a line or as text on this theme."""
        red, green, blue = self.inked(colour).tolist()
        return red, green, blue


THEMES = {
    "dark": Theme(
        sky=rgb(0x10141C),
        ground=rgb(0x374155),
        grid=rgb(0x505D76),
        text=rgb(0xD9DFEA),
        frame=rgb(0x66738C),
        shadow=0.55,
        bounce=0.07,
    ),
    "light": Theme(
        sky=rgb(0xFFFFFF),
        ground=rgb(0xE2E6ED),
        grid=rgb(0xB9C1CF),
        text=rgb(0x1E2633),
        frame=rgb(0x8D99AE),
        shadow=0.26,
        bounce=0.2,
    ),
}


def palette_colours(palette: Palette, fractions: ArrayLike) -> NDArray[np.float64]:
    """Look up colours in a palette.

    Args:
        palette: Its name, or its colours.
        fractions: How far along it each is. They are clipped to 0 to 1, and NaN counts as 0.

    Returns:
        An array of the shape of `fractions`, with one more axis for red, green and blue.
    """
    indices = (255 * np.clip(np.nan_to_num(fractions), 0, 1)).astype(int)
    return np.asarray(_in_256_steps(palette)[indices])


@lru_cache(maxsize=16)
def _in_256_steps(palette: Palette) -> NDArray[np.float64]:
    """Give a palette's colours, with others between them if it is a short list."""
    table = palette_table(palette)
    stops = np.linspace(0, 255, len(table))
    return np.column_stack([np.interp(range(256), stops, channel) for channel in table.T])
