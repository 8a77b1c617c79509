"""Colours, as red, green and blue from 0 to 1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Colour = tuple[float, float, float]

PALEST = 0.52  # the lightness of a line on white
MATT, PAINT, METAL = -1.0, 0.0, 1.0  # finishes


def rgb(code: int) -> Colour:
    return (code >> 16) / 255, (code >> 8 & 255) / 255, (code & 255) / 255


def to_bytes(colour: Colour) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colour)


class Theme(NamedTuple):
    sky: Colour
    ground: Colour
    grid: Colour
    text: Colour
    frame: Colour  # stands and rails
    shadow: float
    bounce: float  # the light that comes up from the floor
    cannot: Colour  # on a map: energy forbids the event
    not_yet: Colour

    @property
    def is_light(self) -> bool:
        return min(self.sky) > 0.5

    def inked(self, colours: ArrayLike) -> NDArray[np.float64]:
        """For lines and lettering: on white, those that are too pale to read are darkened."""
        colours = np.asarray(colours, np.float64)
        lightness = np.sqrt(colours**2 @ (0.21, 0.72, 0.07))[..., None]
        return np.asarray(
            colours * (PALEST / np.maximum(lightness, PALEST) if self.is_light else 1)
        )

    def ink(self, colour: Colour) -> Colour:
        red, green, blue = self.inked(colour).tolist()
        return red, green, blue


THEMES = {
    "dark": Theme(
        rgb(0x10141C),
        rgb(0x374155),
        rgb(0x505D76),
        rgb(0xD9DFEA),
        rgb(0x66738C),
        0.55,
        0.07,
        rgb(0x1B2536),
        rgb(0x3D4A60),
    ),
    "light": Theme(
        rgb(0xFFFFFF),
        rgb(0xE2E6ED),
        rgb(0xB9C1CF),
        rgb(0x1E2633),
        rgb(0x8D99AE),
        0.26,
        0.2,
        rgb(0xE6EBF3),
        rgb(0xAEB9CB),
    ),
}

WHITE, STEEL, RUBBER = rgb(0xFFFFFF), rgb(0xCDD4DF), rgb(0x30343C)
AMBER, TEAL, CORAL, GREEN, PURPLE = (
    rgb(0xFFB638),
    rgb(0x2FC9D9),
    rgb(0xFF5F56),
    rgb(0x3FDB7C),
    rgb(0xA673FF),
)
SKY, PINK, LIME = rgb(0x6AA9FF), rgb(0xFF7AD9), rgb(0xC6E84A)
BRASS, COPPER, WOOD, TYRE, TWINE = (
    rgb(0xDDB85C),
    rgb(0xD9865A),
    rgb(0xB9875A),
    rgb(0x4A4F59),
    rgb(0xD2B48C),
)
DIVERGED = rgb(0x2BF5FF)  # in none of the default palettes


def finish_of(colour: Colour) -> float:
    """A colour that is named after a material has its finish."""
    return (
        METAL
        if colour in (STEEL, BRASS, COPPER)
        else MATT
        if colour in (WOOD, RUBBER, TYRE, TWINE)
        else PAINT
    )
