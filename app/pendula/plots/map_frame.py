"""The axes, colour bar and legend round a map's pixels, which are never resampled."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from pendula.experiment.paper import Paper
from pendula.plots.ranges import AxisRange
from pendula.plots.styling import (
    POINTS_PER_INCH,
    PRINT_DPI,
    drawn_length,
    ems_in,
    inches_for,
    label_axis,
    new_figure,
    pixels_of,
    write_caption,
)
from pendula.views.maps.colours import MapColouring
from pendula.views.text import AxisRuler

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

ZERO_TO_ONE = AxisRange(0, 1)  # the map and its colour bar are placed by fractions, as rulers are

# Sizes in the figure's pixels.
MIN_LONG_SIDE = 480  # a smaller map is enlarged by a whole factor
MIN_SHORT_SIDE = 100  # a shorter side is stretched, to fit its ticks
STRETCHED_SIDE = 240  # which makes it at least this long
MIN_DPI = 100

# Sizes in inches.
SQUARE_SIDE = 5.6  # of a square map
PADDING = 0.12  # round the whole figure
BAR_WIDTH = 0.2  # of the colour bar, and of the gap before it
MIN_BAR_LENGTH = 2.2
KEY_SIDE = 1.1  # of the square key to two angles, which is at most half as wide as the map
LEGEND_GAP = 0.1
LEGEND_COLUMN_WIDTH = 1.25
USUAL_MARGINS = 1.8  # left and right together
MIN_MAP_WIDTH = 0.4

MAX_PAPER_SHAPE = 3  # a map's long side over its short one, on paper
FITTING_ROUNDS = 3  # of a map to its paper. Its ticks, and so its margins, depend on its size.

ROWS_AT_ONCE = 128  # of the map, that are enlarged together
MAX_CANVAS_PIXELS = 16_000_000  # drawn at once, so that a poster is not in memory twice
MAX_BAND_PIXELS = 1_500_000  # in an image in an SVG or PDF: XML readers refuse attributes of 10 MB


class MapLabels(NamedTuple):
    """What explains a map: the rulers of its `x` and `y` axes, and its `colouring`."""

    x: AxisRuler
    y: AxisRuler
    colouring: MapColouring


class _Enlargement(NamedTuple):
    """How many of the figure's pixels make one of the map's, in `x` and in `y`, and one inch."""

    x: int
    y: int
    dpi: float


class _Margins(NamedTuple):
    """The room round the map, in the figure's pixels."""

    left: int = 0
    bottom: int = 0
    right: int = 0
    top: int = 0


class MapFrame:
    """A figure with room for a map. Make it and use it inside `styling.styled`.

    Args:
        size: The map's width and height, in pixels.
        labels: Its axes and colours. With None, the map fills the figure.
        caption: Words to go under a map that has labels.
        paper: The size on paper that the map and its labels are to fill, if any.
    """

    def __init__(
        self,
        size: tuple[int, int],
        labels: MapLabels | None,
        caption: str = "",
        paper: Paper | None = None,
    ) -> None:
        if not labels:
            self._lay_out(size, _Enlargement(1, 1, max(size) / SQUARE_SIDE), None, "")
        elif paper:
            self._fit_to_paper(size, labels, caption, paper)
        else:
            self._lay_out(size, _enlargement_for(*size), labels, caption)

    def _fit_to_paper(
        self, size: tuple[int, int], labels: MapLabels, caption: str, paper: Paper
    ) -> None:
        """Give the map what its labels leave of the paper's width, and enough pixels to print."""
        width, height = size
        # A strip is stretched, so that its short side has room for its ticks.
        x_stretch = math.ceil(height / (MAX_PAPER_SHAPE * width))
        y_stretch = math.ceil(width / (MAX_PAPER_SHAPE * height))
        zoom = math.ceil(PRINT_DPI * paper.width / (x_stretch * width))
        margins = USUAL_MARGINS
        for _ in range(FITTING_ROUNDS):
            map_width = max(drawn_length(paper.width, paper) - margins, MIN_MAP_WIDTH)
            dpi = zoom * x_stretch * width / map_width
            enlargement = _Enlargement(zoom * x_stretch, zoom * y_stretch, dpi)
            self._lay_out(size, enlargement, labels, caption)
            margins = (self._margins.left + self._margins.right) / dpi

    def _lay_out(
        self,
        size: tuple[int, int],
        enlargement: _Enlargement,
        labels: MapLabels | None,
        caption: str,
    ) -> None:
        """Make the figure, with the map so enlarged and with margins that hold its labels."""
        self._enlargement = enlargement
        dpi = enlargement.dpi
        self._map_width = enlargement.x * size[0]
        self._map_height = enlargement.y * size[1]

        # The labels are measured round a map that fills a coarse figure, which then grows.
        self._figure = new_figure((self._map_width, self._map_height), dpi)
        self._figure.set_dpi(POINTS_PER_INCH)
        self._axes = self._figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
        if labels:
            _draw_labels(self._axes, labels, caption, self._map_width / dpi, self._map_height / dpi)
            self._margins = self._measure_margins()
        else:
            self._axes.set_axis_off()
            self._margins = _Margins()
        self._width = self._margins.left + self._map_width + self._margins.right
        self._height = self._margins.top + self._map_height + self._margins.bottom
        self._figure.set_dpi(dpi)

    def _measure_margins(self) -> _Margins:
        """Find how far the labels reach beyond the map, while it still fills the figure."""
        dpi = self._enlargement.dpi
        box = self._figure.get_tightbbox().padded(PADDING)  # in inches
        return _Margins(
            left=math.ceil(-box.x0 * dpi),
            bottom=math.ceil(-box.y0 * dpi),
            right=math.ceil(box.x1 * dpi - self._map_width),
            top=math.ceil(box.y1 * dpi - self._map_height),
        )

    def _crop(self, first_row: int, end_row: int) -> None:
        """Make the figure just these rows of the whole, counted from the top.

        The rows are of pixels, from `first_row` up to but not including `end_row`. The map keeps
        its size, and may reach beyond the figure.
        """
        height = end_row - first_row
        dpi = self._figure.dpi
        self._figure.set_size_inches(inches_for(self._width, dpi), inches_for(height, dpi))
        rows_below_map = end_row - self._margins.top - self._map_height
        position = (
            self._margins.left / self._width,
            rows_below_map / height,
            self._map_width / self._width,
            self._map_height / height,
        )
        self._axes.set_position(position)

    def picture(self, pixels: Image.Image) -> Image.Image:
        """Draw the whole figure as an image, with the map's `pixels` in their place.

        They are pasted in afterwards, as Matplotlib would resample them in many times their memory.
        """
        image = Image.new("RGB", (self._width, self._height))
        rows_at_once = MAX_CANVAS_PIXELS // self._width
        for first_row in range(0, image.height, rows_at_once):
            self._crop(first_row, min(first_row + rows_at_once, image.height))
            self._figure.canvas.draw()
            image.paste(pixels_of(self._figure), (0, first_row))

        enlargement = self._enlargement
        for first_row in range(0, pixels.height, ROWS_AT_ONCE):
            end_row = min(first_row + ROWS_AT_ONCE, pixels.height)
            band = pixels.crop((0, first_row, pixels.width, end_row))
            size = (enlargement.x * band.width, enlargement.y * band.height)
            corner = (self._margins.left, self._margins.top + enlargement.y * first_row)
            image.paste(band.resize(size, Image.Resampling.NEAREST), corner)
        return image

    def figure_with(self, pixels: Image.Image) -> Figure:
        """Give the figure for an SVG or PDF, with the map's `pixels` in it as bands of rows."""
        width, height = pixels.size
        band_rows = max(MAX_BAND_PIXELS // width, 1)
        overlap = 1 + height // 300  # more than a pixel of a screen, or viewers would show seams
        for first_row in range(0, height, band_rows):
            end_row = min(first_row + band_rows + overlap, height)
            band = np.asarray(pixels.crop((0, first_row, width, end_row)))
            extent = (0, 1, 1 - end_row / height, 1 - first_row / height)
            self._axes.imshow(band, extent=extent, aspect="auto", interpolation="none", zorder=3)
        self._crop(0, self._height)
        return self._figure


def draw_map_legend(
    axes: Axes, colouring: MapColouring, columns: int, bottom: float, gap: float
) -> Legend:
    """Name, above a map, the colours that stand for no number, such as "Diverged".

    Args:
        axes: The map's axes.
        colouring: Has those names and colours.
        columns: How many go in a row.
        bottom: Where the legend stands, as a fraction of the height of the axes.
        gap: Further room under it and to its left, in ems.
    """
    from matplotlib.patches import Patch

    swatches = [
        Patch(facecolor=colour, edgecolor=colouring.theme.frame, linewidth=0.6)
        for _, colour in colouring.keys
    ]
    return axes.legend(
        swatches,
        [text for text, _ in colouring.keys],
        loc="lower left",
        bbox_to_anchor=(0, bottom),
        ncols=columns,
        frameon=False,
        fontsize="medium",
        borderpad=0,
        borderaxespad=gap,
        handlelength=1,
        handleheight=1,
        handletextpad=0.5,
        columnspacing=1.4,
    )


def _enlargement_for(width: int, height: int) -> _Enlargement:
    """Choose how large to draw a labelled map of so many pixels.

    The result has the whole factors by which its pixels are enlarged in x and y, and the figure's
    dpi, which sizes the lettering.
    """
    zoom = math.ceil(MIN_LONG_SIDE / max(width, height))
    short_side = zoom * min(width, height)
    long_side = zoom * max(width, height)
    # The margins and the colour bar grow with the lettering, so a strip's short side must limit it.
    typical_side = min(max(short_side, 0.6 * long_side), 4 * short_side)
    dpi = max(typical_side / SQUARE_SIDE, MIN_DPI)
    return _Enlargement(_stretched(zoom, width), _stretched(zoom, height), dpi)


def _stretched(zoom: int, side: int) -> int:
    """Raise the zoom along a side of the map that would be too short for its ticks."""
    if zoom * side >= MIN_SHORT_SIDE:
        return zoom
    return math.ceil(STRETCHED_SIDE / side)


def _draw_labels(axes: Axes, labels: MapLabels, caption: str, width: float, height: float) -> None:
    """Draw all that surrounds a map, whose width and height are in inches."""
    label_axis(axes.xaxis, ZERO_TO_ONE, labels.x, ems_in(width))
    label_axis(axes.yaxis, ZERO_TO_ONE, labels.y, ems_in(height))
    axes.spines[:].set(linewidth=1.6, zorder=-1)  # the map covers the inner half
    axes.tick_params(length=4.5)
    if labels.colouring.is_pair:
        _draw_square_key(axes, labels.colouring, width, height)
    else:
        _draw_colour_bar(axes, labels.colouring, width, height)
    if labels.colouring.keys:
        columns = max(int(width / LEGEND_COLUMN_WIDTH), 1)
        draw_map_legend(axes, labels.colouring, columns, bottom=1 + LEGEND_GAP / height, gap=0)
    write_caption(axes, caption, ems_in(width))


def _draw_square_key(axes: Axes, colouring: MapColouring, width: float, height: float) -> None:
    """Put the key to two angles to the right of a map, whose width and height are in inches."""
    side = min(KEY_SIDE, width / 2)
    bounds = (1 + 2 * BAR_WIDTH / width, (1 - side / height) / 2, side / width, side / height)
    key = axes.inset_axes(bounds)
    key.imshow(colouring.square(), origin="lower", extent=(0, 1, 0, 1), aspect="auto")
    key.yaxis.tick_right()
    key.yaxis.set_label_position("right")
    for axis, ruler in zip((key.xaxis, key.yaxis), colouring.square_rulers(), strict=True):
        label_axis(axis, ZERO_TO_ONE, ruler, ems_in(side))


def _draw_colour_bar(axes: Axes, colouring: MapColouring, width: float, height: float) -> None:
    """Put the colour bar to the right of a map, whose width and height are in inches."""
    length = min(max(height, MIN_BAR_LENGTH), 2 * SQUARE_SIDE)
    relative_length = length / height
    relative_width = BAR_WIDTH / width
    bounds = (1 + relative_width, (1 - relative_length) / 2, relative_width, relative_length)
    bar = axes.inset_axes(bounds, xticks=[])
    bar.imshow(
        colouring.table()[:, None],
        origin="lower",
        extent=(0, 1, 0, 1),
        aspect="auto",
        interpolation="none",
    )
    bar.yaxis.tick_right()
    bar.yaxis.set_label_position("right")
    label_axis(bar.yaxis, ZERO_TO_ONE, colouring.ruler(), ems_in(length))
