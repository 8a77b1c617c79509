"""Colours, as red, green and blue from 0 to 1."""

from typing import NamedTuple

Colour = tuple[float, float, float]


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
    cannot: Colour  # on a map: energy forbids the event
    not_yet: Colour

    @property
    def is_light(self) -> bool:
        return min(self.sky) > 0.5


THEMES = {
    "dark": Theme(
        rgb(0x10141C), rgb(0x2A3242), rgb(0x465268), rgb(0xD9DFEA), rgb(0x66738C), 0.62, rgb(0x1B2536), rgb(0x3D4A60)
    ),
    "light": Theme(
        rgb(0xFFFFFF), rgb(0xE2E6ED), rgb(0xB9C1CF), rgb(0x1E2633), rgb(0x8D99AE), 0.34, rgb(0xE6EBF3), rgb(0xAEB9CB)
    ),
}

WHITE, STEEL, RUBBER = rgb(0xFFFFFF), rgb(0xCDD4DF), rgb(0x30343C)
AMBER, TEAL, CORAL, GREEN, PURPLE = rgb(0xFFB638), rgb(0x2FC9D9), rgb(0xFF5F56), rgb(0x3FDB7C), rgb(0xA673FF)
SKY, PINK, LIME = rgb(0x6AA9FF), rgb(0xFF7AD9), rgb(0xC6E84A)
DIVERGED = rgb(0x2BF5FF)  # in none of the default palettes
