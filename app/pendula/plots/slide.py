"""A lecture slide: the scene, its plots and a clock beside it, and a caption below."""

import math
from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from pendula.plots.paper import LETTERING, new_figure, pixels_of, styled
from pendula.plots.plot import Plot
from pendula.plots.plot_axes import PlotAxes, Scale
from pendula.views.text import font
from pendula.views.theme import Theme, to_bytes

SMALLEST_LETTERS = 9  # pixels
MOST_LINES = 2  # of a caption, unless its letters have shrunk to those of the plots
BOLDNESS = 1.45  # of lines and dots, against those of a figure on paper


def wrapped(text: str, face: ImageFont.FreeTypeFont, width: float) -> list[str]:
    """Broken between words, and within one only if it is wider than a line."""
    lines, rest = [], text
    while rest:
        end = len(rest)
        while end > 1 and face.getlength(rest[:end]) > width:
            end = space if (space := rest.rfind(" ", 0, end)) > 0 else end - 1
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return lines


class PlotPanel:
    """Axes that are drawn once, so that each frame costs only its curves."""

    def __init__(
        self, plots: Sequence[Plot], scales: Sequence[tuple[Scale, Scale]], size: tuple[int, int], letters: float,
        theme: Theme, transparent: bool,
    ) -> None:  # fmt: skip
        """`letters` is their height in pixels, if there is room for that."""
        self._theme, (width, height), count = theme, size, len(plots)
        # The grid whose cells come nearest to 3:2.
        columns = max(
            range(1, count + 1), key=lambda n: min(width / n / 1.5, height / math.ceil(count / n))
        )
        rows = math.ceil(count / columns)
        letters = max(
            min(letters, width / columns / 21, height / rows / 14), 0.8 * SMALLEST_LETTERS
        )
        wide, tall = width / columns / letters, height / rows / letters  # a cell, in letters
        with styled(theme):
            self._figure = figure = new_figure(size, 72 * letters / LETTERING)
            figure.set_layout_engine("constrained", w_pad=0.14, h_pad=0.05)
            figure.patch.set_visible(not transparent)
            self._axes = [
                PlotAxes(figure.add_subplot(rows, columns, 1 + index), each, theme, BOLDNESS)
                for index, each in enumerate(scales)
            ]
            names = [[curve.label for curve in plot.curves] for plot in plots]
            for index, (axes, plot) in enumerate(zip(self._axes, plots, strict=True)):
                axes.frame(plot, max(wide - 6, 1), max(tall - 4.5, 1))
                if (
                    names[index] not in names[:index]
                ):  # one legend serves all that have the same curves
                    axes.legend(plot, wide - 3.5)
            figure.align_ylabels()
            canvas: Any = figure.canvas
            canvas.draw()
            self._canvas, self._empty = canvas, canvas.copy_from_bbox(figure.bbox)

    def image(self, plots: Sequence[Plot]) -> Image.Image:
        """It lasts until the next."""
        with styled(self._theme):
            self._canvas.restore_region(self._empty)
            for axes, plot in zip(self._axes, plots, strict=True):
                for artist in axes.draw(plot):
                    self._figure.draw_artist(artist)
                    artist.remove()
        return pixels_of(self._figure)


class Slide:
    """The plots go to the right of the scene, or below it in a picture that is not wide."""

    def __init__(
        self, size: tuple[int, int], theme: Theme, caption: str, plots: Sequence[Plot],
        scales: Sequence[tuple[Scale, Scale]], transparent: bool,
    ) -> None:  # fmt: skip
        self._ink, (width, height) = to_bytes(theme.text), size
        self._letters = letters = max(
            min(math.sqrt(width * height) / 56, min(size) / 28), SMALLEST_LETTERS
        )
        sky = to_bytes(theme.sky)
        self._blank = (
            Image.new("RGBA", size, (*self._ink, 0)) if transparent else Image.new("RGB", size, sky)
        )
        height -= self._write_caption(caption) if caption else 0
        self.scene_size, self._panel = (width, height), None
        if plots:
            share = 0.42 if len(plots) <= 3 else 0.56
            is_wide = width >= 1.15 * height
            left, top = (
                (round((1 - share) * width), 0) if is_wide else (0, round((0.92 - share) * height))
            )
            self.scene_size = (left, height) if is_wide else (width, top)
            self._clock = left + letters, top + 1.35 * letters
            self._corner = left, top + round(2.2 * letters)
            room = width - left, height - self._corner[1]
            self._panel = PlotPanel(plots, scales, room, letters, theme, transparent)

    def _write_caption(self, caption: str) -> int:
        """Along the bottom. Returns the height that it takes."""
        (width, height), letters = self._blank.size, 1.5 * self._letters
        while (
            len(lines := wrapped(caption, font(letters), 0.94 * width)) > MOST_LINES
            and letters > self._letters
        ):
            letters = max(0.9 * letters, self._letters)
        pitch, draw = 1.3 * letters, ImageDraw.Draw(self._blank)
        if len(lines) > (most := max(int(0.3 * height / pitch), 1)):
            lines = [*lines[: most - 1], f"{lines[most - 1][:-1]}…"]
        band = round(pitch * (len(lines) + 0.8))
        for row, line in enumerate(lines):
            draw.text(
                (width / 2, height - band + pitch * (row + 0.85)),
                line,
                self._ink,
                font(letters),
                anchor="mm",
            )
        return band

    def image(self, scene: Image.Image, plots: Sequence[Plot], clock: str) -> Image.Image:
        """`scene` has the size `scene_size`."""
        image = self._blank.copy()
        image.paste(scene)
        if self._panel:
            image.paste(self._panel.image(plots), self._corner)
            ImageDraw.Draw(image).text(
                self._clock, clock, self._ink, font(1.3 * self._letters), anchor="lm"
            )
        return image
