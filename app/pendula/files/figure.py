"""A plot as a figure for a paper: PNG, SVG or PDF."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from pendula.files.pictures import save_picture
from pendula.files.vectors import save_vector
from pendula.render.map_colours import Ruler, ruler
from pendula.render.paper import LETTERING, label, new_figure, pixels_of, styled
from pendula.render.plot import Plot
from pendula.render.plot_axes import PlotAxes, scales_of
from pendula.render.text import Label, font, one_line
from pendula.render.theme import THEMES, Theme, to_bytes
from pendula.simulation.experiment import Experiment

FIGURE_KINDS = (".png", ".svg", ".pdf")
INCHES = 5  # along a figure's shorter side
LEAST_DPI = 20  # FreeType cannot draw letters much smaller


def save_figure(path: Path, plot: Plot, heading: str, size: tuple[int, int], experiment: Experiment) -> None:
    """In the experiment's theme. An SVG or PDF has the shape of `size`, and a PNG those pixels."""
    theme = THEMES[experiment.view.theme]
    with styled(theme):
        figure = new_figure(size, max(min(size) / INCHES, LEAST_DPI))
        figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.1)
        axes = PlotAxes(figure.add_subplot(), scales_of(plot), theme)
        width, height = (max(72 * side / LETTERING - 7, 1) for side in figure.get_size_inches())  # in letters
        axes.frame(plot, width, height)
        axes.legend(plot, width)
        axes.draw(plot)
        axes.axes.set_title(label(heading), pad=20 if heading and axes.axes.get_legend() else 8)
        if path.suffix.lower() == ".png":
            figure.canvas.draw()
            save_picture(path, pixels_of(figure).convert("RGB"), experiment)
        else:
            save_vector(path, figure, experiment)


Box = tuple[int, int, int, int]  # left, top, right, bottom


def draw_axes(image: Image.Image, box: Box, across: Ruler, up: Ruler, theme: Theme, point: float) -> None:
    left, top, right, bottom = box
    draw, ink, face, line = ImageDraw.Draw(image), to_bytes(theme.text), font(13 * point), max(1, round(point))
    draw.rectangle([left - line, top - line, right + line - 1, bottom + line - 1], outline=ink, width=line)
    for share, text in across.ticks:
        x = left + share * (right - left)
        draw.line([(x, bottom), (x, bottom + 6 * point)], ink, line)
        draw.text((x, bottom + 10 * point), text, ink, face, anchor="mt")
    for share, text in up.ticks:
        y = bottom - share * (bottom - top)
        draw.line([(left - 6 * point, y), (left - 1, y)], ink, line)
        draw.text((left - 10 * point, y), text, ink, face, anchor="rm")
    draw.text(((left + right) / 2, bottom + 32 * point), one_line(across.title), ink, font(15 * point), anchor="mt")
    title = Label(up.title, theme.text, 15, upright=False).render(point)
    image.paste(title, (round(6 * point), (top + bottom - title.height) // 2), title)


def scatter_picture(plot: Plot, heading: str, size: tuple[int, int], theme: Theme) -> Image.Image:
    times = 2 if max(size) <= 4096 else 1
    width, height = (times * side for side in size)
    point = min(width, height) / 680
    left, top, right, bottom = box = (
        round(84 * point),
        round(40 * point),
        round(width - 26 * point),
        round(height - 62 * point),
    )
    series = [np.column_stack([curve.x, curve.y]) for curve in plot.curves]
    series = [each[(np.abs(each) < 1e300).all(axis=1)] for each in series]
    points = np.vstack([np.empty((0, 2)), *series])
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 2))
    margin = np.maximum(0.03 * (high - low), 1e-3 * (high - low <= 1e-9 * np.abs(high)) * (1 + np.abs(high)))
    low, high = low - margin, high + margin

    image = Image.new("RGB", (width, height), to_bytes(theme.sky))
    draw, radius = ImageDraw.Draw(image), point * float(np.clip(9 * (1 + len(points)) ** -0.25, 0.75, 2.5))
    shade = 0.75 if theme.is_light else 1
    for curve, each in zip(plot.curves, series, strict=True):
        colour = tuple(round(shade * part) for part in to_bytes(curve.colour))
        for x, y in np.unique(np.round((each - low) / (high - low) * (right - left, top - bottom)), axis=0).tolist():
            draw.circle((left + x, bottom + y), radius, colour)
    across, up = (ruler(axis.label, axis.unit, a, b) for axis, a, b in zip((plot.x, plot.y), low, high, strict=True))
    draw_axes(image, box, across, up, theme, point)
    draw.text((left, top - 10 * point), one_line(heading), to_bytes(theme.text), font(15 * point), anchor="ls")
    return image.reduce(times)
