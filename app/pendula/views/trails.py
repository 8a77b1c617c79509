"""Trails, and the key to their colours."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from pendula.views.drawables import Drawable, Stroke, round_step
from pendula.views.meshes import Array
from pendula.views.text import Label, figure, font
from pendula.views.theme import Theme, to_bytes
from pendula.views.view import shades

FAINTEST, THINNEST = 0.3, 0.5  # a trail's oldest point, against its newest
# The parts of a palette that stand out on dark and on white.
_PARTS = {"plasma": ((0.3, 1.0), (0.04, 0.7)), "viridis": ((0.15, 0.95), (0.15, 0.95))}


def stroke(points: Array, colours: ArrayLike, width: float, glows: bool = False) -> list[Drawable]:
    """A path that fades and narrows with age."""
    if len(points) < 2:
        return []
    path = np.column_stack(
        [points, np.broadcast_to(colours, points.shape), np.linspace(0, 1, len(points))]
    )
    while 4 <= len(path) <= 2500 and len(path) < 4 * len(points) - 3 and _is_angular(path[:, :3]):
        path = _subdivided(path)
    youth = path[:, 6].copy()
    path[:, 6] = (FAINTEST + (1 - FAINTEST) * youth**1.5) * np.minimum(1, 25 * youth)
    return [
        Stroke(
            path[:, :3],
            np.clip(path[:, 3:], 0, 1),
            width,
            THINNEST + (1 - THINNEST) * youth**2,
            glows,
        )
    ]


def _is_angular(points: Array) -> bool:
    """Whether its corners would show: a chord misses the curve by an eighth of the second difference."""
    before, at, after = (
        points[first : first - 3 : 1 + len(points) // 300].T.copy() for first in range(3)
    )
    extent = np.fmax.reduce(np.fmax.reduce(at, axis=1) - np.fmin.reduce(at, axis=1))
    with np.errstate(invalid="ignore"):
        return bool(np.mean(np.abs(before - 2 * at + after).max(axis=0) / 8 > 3e-4 * extent) > 0.05)


def _subdivided(path: Array) -> Array:
    """With a point of the cubic through each four neighbours between the middle two."""
    finer = np.repeat(path, 2, axis=0)[:-1]
    finer[1::2] = (path[:-1] + path[1:]) / 2
    # Not in the last two gaps: the newest point is the present, which falls between the even samples.
    finer[3:-4:2] += (path[1:-3] + path[2:-2] - path[:-4] - path[3:-1]) / 16
    return finer


class ColourKey(NamedTuple):
    """A scale of colours, which draws itself as a short bar."""

    title: str
    palette: str
    low: float
    high: float
    theme: Theme

    @staticmethod
    def over(title: str, values: Array, theme: Theme) -> "ColourKey":
        """Between round numbers, so that it seldom changes."""
        values = values[np.abs(values) < 1e300]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0, 0)
        step = round_step(
            max(high - low, 1e-4 * abs(high)), 4
        )  # rounding errors are not worth a colour
        first = math.floor(low / step + 1e-9)
        return ColourKey(
            title,
            "plasma",
            first * step,
            max(first + 1, math.ceil(high / step - 1e-9)) * step,
            theme,
        )

    def colours(self, values: ArrayLike) -> Array:
        first, last = _PARTS.get(self.palette, [(0, 1)] * 2)[self.theme.is_light]
        shares = np.clip((np.asarray(values) - self.low) / ((self.high - self.low) or 1), 0, 1)
        colours = shades(self.palette, first + (last - first) * shares)
        return colours if self.palette in _PARTS else self.theme.inked(colours)

    def render(self, pixels_per_point: float) -> Image.Image:
        k, ink = pixels_per_point, to_bytes(self.theme.text)
        title = Label(self.title[:40], self.theme.text, 13).render(k)
        length, top, height = (max(1, round(k * each)) for each in (130, 19, 7))
        image = Image.new("RGBA", (width := max(length, title.width), round(44 * k) + 1), (*ink, 0))
        image.paste(title, (width - title.width, 0))
        bar = np.round(255 * self.colours(np.linspace(self.low, self.high, length))).astype(
            np.uint8
        )
        image.paste(Image.fromarray(np.tile(bar, (height, 1, 1))), (width - length, top))
        for value, x, anchor in ((self.low, width - length, "la"), (self.high, width, "ra")):
            text = figure(value, abs(self.high - self.low) / 20 or 1)
            ImageDraw.Draw(image).text((x, top + height + 2 * k), text, ink, font(12 * k), anchor)
        return image
