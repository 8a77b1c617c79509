"""The layout of a lecture slide: the scene, its plots and a clock beside it, a caption below."""

import math
from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from pendula.plots.plot import Plot
from pendula.plots.ranges import PlotRanges
from pendula.plots.renderer import ThemedStyle, draw_layers
from pendula.plots.styling import FONT_SIZE, POINTS_PER_INCH, new_figure, pixels_of, styled
from pendula.views.text import font
from pendula.views.theme import Theme, to_bytes

MIN_EM = 9  # pixels. An em is the height of the plots' letters.
LINE_WEIGHT = 1.45  # of lines and dots, against those of a figure on paper
WIDE_ASPECT = 1.15  # from this ratio of width to height, the plots go beside the scene

# Each plot has a cell of a grid. Sizes are in ems.
CELL_ASPECT = 1.5  # the ratio of width to height that is aimed for
MIN_CELL_WIDTH = 21  # in a smaller cell, the letters shrink
MIN_CELL_HEIGHT = 14
Y_LABELS_WIDTH = 6  # that a cell gives to the ticks and title beside its axes
X_LABELS_HEIGHT = 4.5  # and to those below them, with the legend above
LEGEND_INDENT = 3.5

CLOCK_SIZE = 1.3  # ems
CLOCK_MIDDLE = 1.35  # ems below the top of its band
CLOCK_BAND = 2.2  # ems, above the plots

CAPTION_SIZE = 1.5  # ems, at the most
MAX_CAPTION_LINES = 2  # unless its letters have shrunk to those of the plots
MAX_CAPTION_WIDTH = 0.94  # of the slide
MAX_CAPTION_HEIGHT = 0.3  # of the slide
LINE_SPACING = 1.3  # times the height of its letters


def wrapped(text: str, face: ImageFont.FreeTypeFont, width: float) -> list[str]:
    """Break text into lines between words, and within a word only if it is wider than a line.

    Args:
        text: One line of text.
        face: The font that it will be drawn in.
        width: The room for a line, in pixels.
    """
    lines = []
    rest = text
    while rest:
        end = len(rest)
        while end > 1 and face.getlength(rest[:end]) > width:
            last_space = rest.rfind(" ", 0, end)
            end = last_space if last_space > 0 else end - 1
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return lines


class PlotPanel:
    """A grid of axes that are drawn once, so that each frame of a film costs only its curves.

    Args:
        plots: Give the axes their titles and legends.
        ranges: The limits of each plot's axes.
        size: The panel's width and height, in pixels.
        em: The height of the letters in pixels, if there is room for that.
        theme: Gives the colours.
        transparent: Whether to leave out the background.
    """

    def __init__(
        self,
        plots: Sequence[Plot],
        ranges: Sequence[PlotRanges],
        size: tuple[int, int],
        em: float,
        theme: Theme,
        transparent: bool,
    ) -> None:
        self._theme = theme
        rows, columns = _grid_shape(len(plots), size)
        cell_width = size[0] / columns
        cell_height = size[1] / rows
        em = min(em, cell_width / MIN_CELL_WIDTH, cell_height / MIN_CELL_HEIGHT)
        em = max(em, 0.8 * MIN_EM)
        self._styles = [
            _cell_style(theme, limits, cell_width / em, cell_height / em) for limits in ranges
        ]
        with styled(theme):
            self._figure = new_figure(size, dpi=POINTS_PER_INCH * em / FONT_SIZE)
            self._figure.set_layout_engine("constrained", w_pad=0.14, h_pad=0.05)
            self._figure.patch.set_visible(not transparent)
            self._axes = [
                self._figure.add_subplot(rows, columns, 1 + index) for index in range(len(plots))
            ]
            self._draw_frames(plots)
            canvas: Any = self._figure.canvas
            canvas.draw()
            self._background = canvas.copy_from_bbox(self._figure.bbox)
            self._canvas = canvas

    def _draw_frames(self, plots: Sequence[Plot]) -> None:
        """Draw each plot's frame. One legend serves all the plots that have the same curves."""
        legends = []
        for axes, plot, style in zip(self._axes, plots, self._styles, strict=True):
            style.draw_frame(axes, plot)
            labels = [curve.label for curve in plot.curves]
            if labels not in legends:
                style.draw_legend(axes, plot)
                legends.append(labels)
        self._figure.align_ylabels()

    def image(self, plots: Sequence[Plot]) -> Image.Image:
        """Draw `plots` in the frames. The next call overwrites the image that this one returns."""
        with styled(self._theme):
            self._canvas.restore_region(self._background)
            for axes, plot, style in zip(self._axes, plots, self._styles, strict=True):
                for artist in draw_layers(axes, plot, style):
                    self._figure.draw_artist(artist)
                    artist.remove()
        return pixels_of(self._figure)


def _grid_shape(count: int, size: tuple[int, int]) -> tuple[int, int]:
    """Choose the rows and columns in which so many plots of the ideal shape are the largest."""
    width, height = size

    def plot_height(columns: int) -> float:
        rows = math.ceil(count / columns)
        return min(width / columns / CELL_ASPECT, height / rows)

    columns = max(range(1, count + 1), key=plot_height)
    return math.ceil(count / columns), columns


def _cell_style(theme: Theme, ranges: PlotRanges, width: float, height: float) -> ThemedStyle:
    """Make the style for a plot in a cell, whose width and height are in ems."""
    axes_size = (max(width - Y_LABELS_WIDTH, 1), max(height - X_LABELS_HEIGHT, 1))
    return ThemedStyle(theme, ranges, axes_size, width - LEGEND_INDENT, LINE_WEIGHT)


class Slide:
    """Puts a scene, plots and a caption together.

    The plots go to the right of the scene, or below it in a picture that is not wide.

    Args:
        size: The slide's width and height, in pixels.
        theme: Gives the colours.
        caption: One line of text, or "".
        plots: Give the axes their titles and legends. There may be none.
        ranges: The limits of each plot's axes.
        transparent: Whether to leave out the background.

    Attributes:
        scene_size: The width and height that are left for the scene, in pixels.
    """

    def __init__(
        self,
        size: tuple[int, int],
        theme: Theme,
        caption: str,
        plots: Sequence[Plot],
        ranges: Sequence[PlotRanges],
        transparent: bool,
    ) -> None:
        width, height = size
        self._ink = to_bytes(theme.text)
        # The letters grow with the slide's area, as far as its shorter side allows.
        self._em = max(min(math.sqrt(width * height) / 56, min(size) / 28), MIN_EM)
        if transparent:
            self._background = Image.new("RGBA", size, (*self._ink, 0))
        else:
            self._background = Image.new("RGB", size, to_bytes(theme.sky))
        if caption:
            height -= self._write_caption(caption)

        self.scene_size = (width, height)
        self._panel: PlotPanel | None = None
        if not plots:
            return
        plots_fraction = 0.42 if len(plots) <= 3 else 0.56
        if width >= WIDE_ASPECT * height:
            left = round((1 - plots_fraction) * width)
            top = 0
            self.scene_size = (left, height)
        else:
            left = 0
            top = round((0.92 - plots_fraction) * height)  # the plots need a little more here
            self.scene_size = (width, top)
        self._clock_place = (left + self._em, top + CLOCK_MIDDLE * self._em)
        panel_top = top + round(CLOCK_BAND * self._em)
        self._panel_corner = (left, panel_top)
        panel_size = (width - left, height - panel_top)
        self._panel = PlotPanel(plots, ranges, panel_size, self._em, theme, transparent)

    def _write_caption(self, caption: str) -> int:
        """Write the caption along the bottom, and return the height that it takes, in pixels."""
        width, height = self._background.size
        font_size, lines = self._fit_caption(caption, MAX_CAPTION_WIDTH * width)
        line_height = LINE_SPACING * font_size
        max_lines = max(int(MAX_CAPTION_HEIGHT * height / line_height), 1)
        if len(lines) > max_lines:
            lines = lines[:max_lines]
            lines[-1] = f"{lines[-1][:-1]}…"

        band_height = round(line_height * (len(lines) + 0.8))
        draw = ImageDraw.Draw(self._background)
        for row, line in enumerate(lines):
            middle = (width / 2, height - band_height + line_height * (row + 0.85))
            draw.text(middle, line, self._ink, font(font_size), anchor="mm")
        return band_height

    def _fit_caption(self, caption: str, width: float) -> tuple[float, list[str]]:
        """Shrink the caption's letters until it has few lines. Return their size, and the lines."""
        font_size = CAPTION_SIZE * self._em
        lines = wrapped(caption, font(font_size), width)
        while len(lines) > MAX_CAPTION_LINES and font_size > self._em:
            font_size = max(0.9 * font_size, self._em)
            lines = wrapped(caption, font(font_size), width)
        return font_size, lines

    def image(self, scene: Image.Image, plots: Sequence[Plot], clock: str) -> Image.Image:
        """Make the slide of one moment.

        Args:
            scene: A picture of the size `scene_size`.
            plots: One for each plot that the slide was made with.
            clock: The time, as it is to be written above the plots.
        """
        image = self._background.copy()
        image.paste(scene)
        if self._panel:
            image.paste(self._panel.image(plots), self._panel_corner)
            face = font(CLOCK_SIZE * self._em)
            ImageDraw.Draw(image).text(self._clock_place, clock, self._ink, face, anchor="lm")
        return image
