"""The axes, colour bar and legend round a map's pixels, which are never resampled."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from pendula.plots.paper import LETTERING, new_figure, pixels_of, rule, write_caption
from pendula.views.map_colours import Colouring, Ruler

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SMALLEST = 480  # pixels along the map's longer side
THINNEST, STRETCHED = (
    100,
    240,
)  # a side of fewer pixels than the first is stretched to the second, to fit its ticks
SIDE, PAD = 5.6, 0.12  # inches: of a square map, and round the whole figure
LEAST_DPI = 100
ROWS_AT_ONCE = 128
CANVAS = 16_000_000  # pixels that Matplotlib draws at once, so that a poster is not in memory twice
BAND = 1_500_000  # pixels in each image of an SVG or PDF. XML readers refuse an attribute of over 10 MB.


def _scale(width: int, height: int) -> tuple[int, int, float]:
    """The figure's pixels for each of the map's, across and up, and for an inch."""
    zoom = -(-SMALLEST // max(width, height))
    short, long = sorted((zoom * width, zoom * height))
    across, up = (
        zoom if zoom * side >= THINNEST else -(-STRETCHED // side) for side in (width, height)
    )
    # The margins and the colour bar grow with the lettering, so a strip's shorter side must limit it.
    return across, up, max(min(max(short, 0.6 * long), 4 * short) / SIDE, LEAST_DPI)


class MapFrame:
    """To be made and used within `styled`."""

    def __init__(
        self,
        size: tuple[int, int],
        labels: tuple[Ruler, Ruler, Colouring] | None,
        caption: str = "",
    ) -> None:
        """`labels` are the two axes and the colours. Without them the map fills the figure."""
        across, up, dpi = _scale(*size) if labels else (1, 1, max(size) / SIDE)
        self._zoom, (width, height) = (across, up), (across * size[0], up * size[1])
        # The labels are measured round a map that fills a coarse figure, which then grows to hold them.
        self._figure = figure = new_figure((width, height), dpi)
        figure.set_dpi(72)
        self._axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
        left = bottom = right = top = 0
        if labels:
            self._label(*labels, width / dpi, height / dpi)
            write_caption(self._axes, caption, 72 * width / dpi / LETTERING)
            box = figure.get_tightbbox().padded(PAD)
            margins = -box.x0 * dpi, -box.y0 * dpi, box.x1 * dpi - width, box.y1 * dpi - height
            left, bottom, right, top = map(math.ceil, margins)
        else:
            self._axes.set_axis_off()
        self._box, self._size = (
            (left, top, width, height),
            (left + width + right, top + height + bottom),
        )
        figure.set_dpi(dpi)

    def _crop(self, first: int, last: int) -> None:
        """Make the figure just these rows of the whole, counted from the top."""
        (left, top, width, height), wide, tall, dpi = (
            self._box,
            self._size[0],
            last - first,
            self._figure.dpi,
        )
        self._figure.set_size_inches(
            (wide + 1e-6) / dpi, (tall + 1e-6) / dpi
        )  # Matplotlib rounds down
        self._axes.set_position(
            (left / wide, (last - top - height) / tall, width / wide, height / tall)
        )

    def _label(
        self, across: Ruler, up: Ruler, colouring: Colouring, width: float, height: float
    ) -> None:
        """The map's width and height are in inches."""
        from matplotlib.patches import Patch

        axes = self._axes
        rule(axes.xaxis, across, 72 * width / LETTERING)
        rule(axes.yaxis, up, 72 * height / LETTERING)
        axes.spines[:].set(linewidth=1.6, zorder=-1)  # the map covers the inner half
        axes.tick_params(length=4.5)

        length = min(max(height, 2.2), 2 * SIDE) / height
        bar = axes.inset_axes((1 + 0.2 / width, (1 - length) / 2, 0.2 / width, length), xticks=[])
        bar.imshow(
            colouring.table()[:256, None],
            origin="lower",
            extent=(0, 1, 0, 1),
            aspect="auto",
            interpolation="none",
        )
        bar.yaxis.tick_right()
        bar.yaxis.set_label_position("right")
        rule(bar.yaxis, colouring.ruler(), 72 * length * height / LETTERING)
        if keys := colouring.keys:
            axes.legend(
                [Patch(facecolor=colour, edgecolor=colouring.theme.frame, linewidth=0.6) for _, colour in keys],
                [text for text, _ in keys],
                loc="lower left", bbox_to_anchor=(0, 1 + 0.1 / height), ncols=max(int(width / 1.25), 1), borderpad=0,
                borderaxespad=0, handlelength=1, handleheight=1, handletextpad=0.5, columnspacing=1.4,
            )  # fmt: skip

    def picture(self, pixels: Image.Image) -> Image.Image:
        """Matplotlib would resample the pixels, in many times their memory, so they are pasted in afterwards."""
        image, rows = Image.new("RGB", self._size), CANVAS // self._size[0]
        for first in range(0, image.height, rows):
            self._crop(first, min(first + rows, image.height))
            self._figure.canvas.draw()
            image.paste(pixels_of(self._figure), (0, first))
        (left, top, _, _), (across, up) = self._box, self._zoom
        for first in range(0, pixels.height, ROWS_AT_ONCE):
            band = pixels.crop((0, first, pixels.width, min(first + ROWS_AT_ONCE, pixels.height)))
            band = band.resize((across * band.width, up * band.height), Image.Resampling.NEAREST)
            image.paste(band, (left, top + up * first))
        return image

    def figure_with(self, pixels: Image.Image) -> Figure:
        """For SVG and PDF. Bands overlap by more than a pixel of a screen, or viewers would show seams."""
        (width, height), rows = pixels.size, max(BAND // pixels.width, 1)
        for first in range(0, height, rows):
            last = min(first + rows + 1 + height // 300, height)
            band, extent = (
                np.asarray(pixels.crop((0, first, width, last))),
                (0, 1, 1 - last / height, 1 - first / height),
            )
            self._axes.imshow(band, extent=extent, aspect="auto", interpolation="none", zorder=3)
        self._crop(0, self._size[1])
        return self._figure
