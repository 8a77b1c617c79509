"""Draws a map's key for the 3D view: a colour bar, or a square for two angles, and a legend.

Its layout is in points. Its size never changes, so that it holds still as the legend does not.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from pendula.views.text import AxisRuler, Label, font, one_line
from pendula.views.theme import Colour, Theme, to_bytes

Legend = Sequence[tuple[str, Colour]]  # each entry's text and colour

_WIDTH = 130
_HEIGHT = 450
_TYPE_SIZE = 13
_SMALL_TYPE_SIZE = 11
_TICK_LENGTH = 4
_LINE_SPACING = 22  # of the legend

_BAR_BOX = (30, 20, 16, 330)  # left, top, width and height
_MAX_BAR_TITLE = 42  # characters
_SQUARE_BOX = (38, 160, 78, 78)
_MAX_SQUARE_TITLE = 14


def draw_bar_key(
    colours: NDArray[np.uint8], ruler: AxisRuler, legend: Legend, theme: Theme, scale: float
) -> Image.Image:
    """Draw a colour bar, with its title on the left and its ticks on the right.

    Args:
        colours: The bar's, lowest first.
        ruler: Its title and ticks.
        legend: What goes under it.
        theme: The picture's.
        scale: The pixels per point.
    """
    key = _Key(theme, scale)
    left, top, width, height = _BAR_BOX
    key.paste(colours[:, None], _BAR_BOX)
    heading = Label(one_line(ruler.title, _MAX_BAR_TITLE), theme.text, upright=False).render(scale)
    heading_top = round((top + height / 2) * scale - heading.height / 2)
    key.image.paste(heading, (round(4 * scale), heading_top))
    right = left + width
    for fraction, text in ruler.ticks:
        y = top + (1 - fraction) * height
        key.line(right, y, right + _TICK_LENGTH, y)
        key.text(right + 2 * _TICK_LENGTH, y, text, "lm")
    key.legend(legend, top + height + 30)
    return key.image


def draw_square_key(
    colours: NDArray[np.uint8],
    rulers: tuple[AxisRuler, AxisRuler],
    legend: Legend,
    theme: Theme,
    scale: float,
) -> Image.Image:
    """Draw a square of colours, with an axis for each of two quantities.

    Args:
        colours: The square's, of (rows, columns, 3), with the bottom row first.
        rulers: The axis across, and the axis up.
        legend: What goes under it.
        theme: The picture's.
        scale: The pixels per point.
    """
    key = _Key(theme, scale)
    left, top, width, height = _SQUARE_BOX
    bottom = top + height
    across, up = rulers
    key.paste(colours, _SQUARE_BOX)
    for fraction, text in across.ticks:
        x = left + fraction * width
        key.line(x, bottom, x, bottom + _TICK_LENGTH)
        key.text(x, bottom + 2 * _TICK_LENGTH, text, "mt", _SMALL_TYPE_SIZE)
    for fraction, text in up.ticks:
        y = bottom - fraction * height
        key.line(left - _TICK_LENGTH, y, left, y)
        key.text(left - 1.5 * _TICK_LENGTH, y, text, "rm", _SMALL_TYPE_SIZE)
    key.text(left + width / 2, bottom + 32, one_line(across.title, _MAX_SQUARE_TITLE), "mm")
    key.text(4, top - 18, one_line(up.title, _MAX_SQUARE_TITLE), "lm")
    key.legend(legend, bottom + 60)
    return key.image


class _Key:
    """A transparent image that is drawn on in points, from its upper left."""

    def __init__(self, theme: Theme, scale: float) -> None:
        self._theme = theme
        self._scale = scale
        self._ink = to_bytes(theme.text)
        self._line_width = max(1, round(scale))
        size = (round(_WIDTH * scale) + 1, round(_HEIGHT * scale) + 1)
        self.image = Image.new("RGBA", size, (*self._ink, 0))
        self._draw = ImageDraw.Draw(self.image)

    def paste(self, colours: NDArray[np.uint8], box: tuple[int, int, int, int]) -> None:
        """Stretch `colours`, whose bottom row is first, over a `box`."""
        left, top, width, height = (max(1, round(points * self._scale)) for points in box)
        patch = Image.fromarray(colours[::-1]).resize((width, height), Image.Resampling.BILINEAR)
        self.image.paste(patch, (left, top))

    def line(self, *ends: float) -> None:
        """Draw a line, from the x and y of its two `ends`."""
        self._draw.line([self._scale * end for end in ends], self._ink, self._line_width)

    def text(self, x: float, y: float, text: str, anchor: str, size: float = _TYPE_SIZE) -> None:
        """Write a `text` in type of a `size`, with its `anchor`, as Pillow has it, at `x`, `y`."""
        place = (self._scale * x, self._scale * y)
        self._draw.text(place, text, self._ink, font(size * self._scale), anchor=anchor)

    def legend(self, legend: Legend, first_y: float) -> None:
        """Draw a swatch and its text for each entry of a `legend`, from `first_y` down."""
        border = to_bytes(self._theme.grid)
        for line, (text, colour) in enumerate(legend):
            y = first_y + _LINE_SPACING * line
            swatch = [self._scale * points for points in (6, y - 7, 20, y + 7)]
            self._draw.rectangle(swatch, to_bytes(colour), border, self._line_width)
            self.text(28, y, text, "lm")
