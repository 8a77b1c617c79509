"""Trails, and the key to their colours.

A trail whose corners would show is smoothed by the four-point subdivision scheme: between each two
points goes the middle of the cubic through them and their two neighbours.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from pendula.experiment.palettes import Palette
from pendula.views.drawing.drawables import Drawable, Stroke
from pendula.views.drawing.geometry import Array
from pendula.views.text import Label, font, format_number, round_step
from pendula.views.theme import Theme, palette_colours, to_bytes

# At a trail's old end, as fractions of what they are at its newest point.
_OLDEST_OPACITY = 0.3
_OLDEST_WIDTH = 0.5
_FADE_IN_RATE = 25  # its oldest part in so many fades away altogether

_MAX_SUBDIVISIONS = 2
_MAX_POINTS_TO_SUBDIVIDE = 2500
_VISIBLE_CORNER = 3e-4  # how far a chord may miss the curve, as a fraction of the trail's extent
_MAX_CORNER_FRACTION = 0.05  # of its points, which may miss by more

# The parts of two palettes that stand out against each theme, as fractions of the way along them.
_RANGE_ON_DARK = {"plasma": (0.3, 1.0), "viridis": (0.15, 0.95)}
_RANGE_ON_LIGHT = {"plasma": (0.04, 0.7), "viridis": (0.15, 0.95)}


def draw_trail(
    points: Array, colours: ArrayLike, width: float, glows: bool = False
) -> list[Drawable]:
    """Draw a path that fades and narrows with age, or nothing if it has under two points.

    Args:
        points: An array of (points, 3), oldest first.
        colours: One colour, or one for each point.
        width: Its width at the newest point, in points.
        glows: Whether it has a glow round it.
    """
    if len(points) < 2:
        return []
    # Position, colour and recency side by side, so that they are subdivided together.
    path = np.column_stack(
        [points, np.broadcast_to(colours, points.shape), np.linspace(0, 1, len(points))]
    )
    path = smoothed(path, _MAX_POINTS_TO_SUBDIVIDE)
    opacity, taper = fading(path[:, 6])
    with_opacity = np.clip(np.column_stack([path[:, 3:6], opacity]), 0, 1)
    return [Stroke(path[:, :3], with_opacity, width, taper, glows)]


def fading(recency: Array) -> tuple[Array, Array]:
    """Give a trail's opacity and share of its width, for a `recency` of 0 (oldest) to 1."""
    opacity = _OLDEST_OPACITY + (1 - _OLDEST_OPACITY) * recency**1.5
    opacity *= np.minimum(1, _FADE_IN_RATE * recency)
    taper = _OLDEST_WIDTH + (1 - _OLDEST_WIDTH) * recency**2
    return opacity, taper


def smoothed(path: Array, most_points: int) -> Array:
    """Subdivide a path while its corners would show.

    Args:
        path: Of (points, numbers), oldest first. The first three numbers are the position.
        most_points: A path that has more is not subdivided.
    """
    for _ in range(_MAX_SUBDIVISIONS):
        if not (4 <= len(path) <= most_points and _has_visible_corners(path[:, :3])):
            break
        path = subdivided(path)
    return path


def _has_visible_corners(points: Array) -> bool:
    """Judge from a sample of about 300 points whether a path would look like a polygon."""
    stride = 1 + len(points) // 300
    before = points[0:-3:stride].T.copy()
    middle = points[1:-2:stride].T.copy()
    after = points[2:-1:stride].T.copy()
    # The longest side of the path's box. fmax and fmin skip the NaN that break a line.
    extent = np.fmax.reduce(np.fmax.reduce(middle, axis=1) - np.fmin.reduce(middle, axis=1))
    with np.errstate(invalid="ignore"):
        # A chord misses its curve by an eighth of the second difference.
        chord_errors = np.abs(before - 2 * middle + after).max(axis=0) / 8
        return bool(np.mean(chord_errors > _VISIBLE_CORNER * extent) > _MAX_CORNER_FRACTION)


def subdivided(path: Array) -> Array:
    """Put a new point in each gap of a path, on the cubic through the four points round it.

    `path` is of (points, ...), oldest first, and every column is interpolated alike.
    """
    finer = np.repeat(path, 2, axis=0)[:-1]
    finer[1::2] = (path[:-1] + path[1:]) / 2
    # The first gap and the last two stay straight. The newest point is the present, which falls
    # between the even samples, so no cubic may use it.
    finer[3:-4:2] += (path[1:-3] + path[2:-2] - path[:-4] - path[3:-1]) / 16
    return finer


class ColourKey(NamedTuple):
    """A linear scale of colours. As `Art`, it draws itself as a short bar.

    Attributes:
        title: What the colours stand for, with the unit.
        palette: The palette's name, or its colours.
        low: The value at its start.
        high: The value at its end.
        theme: The picture's theme, against which the colours must stand out.
    """

    title: str
    palette: Palette
    low: float
    high: float
    theme: Theme

    @staticmethod
    def over(title: str, values: Array, theme: Theme) -> "ColourKey":
        """Make a key that spans some values. It ends at round numbers, so that it seldom changes.

        Args:
            title: What the colours stand for, with the unit.
            values: The values. Any that is not finite is ignored.
            theme: The picture's theme.
        """
        finite = values[np.abs(values) < 1e300]
        if len(finite) == 0:
            finite = np.zeros(1)
        low = float(finite.min())
        high = float(finite.max())
        least_span = 1e-4 * abs(high)  # rounding errors are not worth a colour
        step = round_step(max(high - low, least_span), 4)
        first = math.floor(low / step + 1e-9)
        last = max(first + 1, math.ceil(high / step - 1e-9))
        return ColourKey(title, "plasma", first * step, last * step, theme)

    def joined(self, other: "ColourKey | None") -> "ColourKey":
        """Make the key that spans this one and any `other`, in the palette of the wider."""
        if other is None:
            return self
        wider = max(self, other, key=lambda key: key.high - key.low)
        return wider._replace(low=min(self.low, other.low), high=max(self.high, other.high))

    def colours(self, values: ArrayLike) -> Array:
        """Give the colour of each of the `values`, along one more axis."""
        span = (self.high - self.low) or 1
        fractions = np.clip((np.asarray(values) - self.low) / span, 0, 1)
        ranges = _RANGE_ON_LIGHT if self.theme.is_light else _RANGE_ON_DARK
        if not isinstance(self.palette, str) or self.palette not in ranges:
            return self.theme.inked(palette_colours(self.palette, fractions))
        first, last = ranges[self.palette]
        return palette_colours(self.palette, first + (last - first) * fractions)

    def render(self, pixels_per_point: float) -> Image.Image:
        """Draw the title, the bar and its two end values, at so many `pixels_per_point`."""
        ink = to_bytes(self.theme.text)
        title = Label(self.title[:40], self.theme.text, 13).render(pixels_per_point)
        bar_length = max(1, round(130 * pixels_per_point))
        bar_top = max(1, round(19 * pixels_per_point))
        bar_height = max(1, round(7 * pixels_per_point))

        # Everything is aligned on the right.
        width = max(bar_length, title.width)
        bar_left = width - bar_length
        image = Image.new("RGBA", (width, round(44 * pixels_per_point) + 1), (*ink, 0))
        image.paste(title, (width - title.width, 0))
        colours = self.colours(np.linspace(self.low, self.high, bar_length))
        bar = np.tile(np.round(255 * colours).astype(np.uint8), (bar_height, 1, 1))
        image.paste(Image.fromarray(bar), (bar_left, bar_top))

        draw = ImageDraw.Draw(image)
        face = font(12 * pixels_per_point)
        text_top = bar_top + bar_height + 2 * pixels_per_point
        resolution = abs(self.high - self.low) / 20 or 1
        draw.text((bar_left, text_top), format_number(self.low, resolution), ink, face, "la")
        draw.text((width, text_top), format_number(self.high, resolution), ink, face, "ra")
        return image
