"""Plots as figures for a paper, in PNG, SVG or PDF: any plot, a section, a bifurcation, a fit."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pendula.analysis.bifurcation import Bifurcation
from pendula.analysis.section import read_section
from pendula.analysis.section_starts import listed_orbits
from pendula.errors import notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.paper import Paper, figure_theme, paper_of
from pendula.experiment.setting_kinds import UNITS_PER_INCH
from pendula.experiment.settings import FIGURE_SIZE, MAX_FIGURE_SIDE
from pendula.files.pictures import save_picture, save_vector
from pendula.fitting.measured.residuals import Trace
from pendula.plots.diagrams import bifurcation_plot, orbits_heading, section_plot
from pendula.plots.fit_plots import trace_plots
from pendula.plots.fit_table import result_notices, result_rows
from pendula.plots.plot import Plot, told_apart
from pendula.plots.ranges import bounding_plot, ranges_of
from pendula.plots.renderer import ThemedStyle, draw_plot
from pendula.plots.styling import (
    POINTS_PER_INCH,
    PRINT_DPI,
    clean_label,
    drawn_length,
    ems_in,
    new_figure,
    pixels_of,
    styled,
    write_caption,
    write_notes,
)
from pendula.simulation.run import Array, Columns
from pendula.views.theme import THEMES, Theme

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SHORT_SIDE = 5  # inches. A third and a fourth plot each add one.
MIN_DPI = 20  # FreeType cannot draw letters much smaller
LABELS_ROOM = 7  # ems, that the ticks and titles take of the figure's width and of its height
MIN_PLOT_HEIGHT = 8  # ems, on paper, which holds the title of its axis
CRAMPED = 0.75  # a height below this part of what the plots need gets a notice
HEADING_CHARACTERS_PER_EM = 1.7
MAX_TALLNESS = 3  # on paper, of a height that is not given, over the width

MAX_FIT_CHANNELS = 6
FIT_PLOT_HEIGHTS = [2.2, 1]  # of a channel's plot, and of its residuals'
FURTHER_CHANNEL_HEIGHT = 400  # pixels

# Up to the first full stop before a space, passing over quoted names, which may hold one.
_FIRST_SENTENCE = re.compile(r"(?>(?<!\w)'[^']*'|.)*?(?:\.(?= )|$)")


def save_figure(
    path: Path, plot: Plot, heading: str, size: tuple[int, int], experiment: Experiment
) -> None:
    """Save one plot as a figure.

    Args:
        path: Ends in .png, .svg or .pdf.
        plot: What to draw.
        heading: A line above it, or "".
        size: The width and height of a PNG, in pixels. An SVG or PDF has that shape.
        experiment: Gives the theme, the caption and any size on paper. It is stored in the file.
    """
    save_stack(path, [plot], [1], [heading], size, experiment)


def save_stack(
    path: Path,
    plots: Sequence[Plot],
    heights: Sequence[float],
    heading: Sequence[str],
    size: tuple[int, int],
    experiment: Experiment,
    notes: Sequence[str] = (),
) -> None:
    """Save plots one above another, which share their horizontal axis if it is the same.

    Args:
        path: Ends in .png, .svg or .pdf.
        plots: From the top down.
        heights: Their relative heights.
        heading: Phrases to go above them, on as few lines as hold them.
        size: The width and height of a PNG, in pixels. An SVG or PDF has that shape.
        experiment: Gives the theme, the caption and any size on paper. It is stored in the file.
        notes: Sentences to go in small print at the foot.
    """
    theme = THEMES[figure_theme(experiment.figure, experiment.view)]
    paper = paper_of(experiment.figure)
    if paper:  # a journal prints the title itself, under the figure
        titles = (experiment.title, experiment.scene.title)
        heading = [phrase for phrase in heading if phrase not in titles]
    with styled(theme, paper):
        figure = _empty_figure(size, heights, paper)
        width, height = (max(ems_in(side) - LABELS_ROOM, 1) for side in figure.get_size_inches())
        _draw_stack(figure, plots, heights, theme, (width, height))
        write_caption(figure.axes[-1], experiment.view.caption, width)
        write_notes(figure, notes, width)
        _write_heading(figure.axes[0], heading, width)
        if path.suffix.lower() == ".png":
            figure.canvas.draw()
            save_picture(path, pixels_of(figure).convert("RGB"), experiment, paper=paper)
        else:
            save_vector(path, figure, experiment, paper)


def _empty_figure(size: tuple[int, int], heights: Sequence[float], paper: Paper | None) -> Figure:
    """Make a figure of so many pixels, with lettering that suits its paper or its plots."""
    plot_count = len(heights)
    if paper:
        size = _pixels_on(paper, size, heights)
        dpi = size[0] / drawn_length(paper.width, paper)
    else:
        # Letters have a fixed size in inches, so more inches on the short side make them smaller.
        inches = SHORT_SIDE + min(max(plot_count - 2, 0), 2)
        dpi = max(min(size) / inches, MIN_DPI)
    figure = new_figure(size, dpi)
    vertical_padding = 0.1 if plot_count == 1 else 0.05
    figure.set_layout_engine("constrained", w_pad=0.12, h_pad=vertical_padding)
    return figure


def _pixels_on(paper: Paper, size: tuple[int, int], heights: Sequence[float]) -> tuple[int, int]:
    """Give the pixels of a figure on paper: `size`, or more if print needs them.

    Unless the paper has a height, the figure keeps that shape, but has room for all its plots,
    whose relative `heights` are given.
    """
    width, height = size
    least_ems = LABELS_ROOM + MIN_PLOT_HEIGHT * sum(heights) / min(heights)
    least_height = least_ems * paper.font_size / POINTS_PER_INCH
    inches_high = paper.height
    if inches_high is None:
        inches_high = max(paper.width * min(height / width, MAX_TALLNESS), least_height)
    elif inches_high < CRAMPED * least_height:
        notice(
            f"The figure is cramped, and labels may overlap. In type of {paper.font_size:g} pt, "
            f"its plots need a height of about {least_height * UNITS_PER_INCH['mm']:.0f}mm."
        )
    dpi = max(width / paper.width, PRINT_DPI)
    dpi = min(dpi, MAX_FIGURE_SIDE / max(paper.width, inches_high))
    return math.ceil(dpi * paper.width - 1e-6), round(dpi * inches_high)


def _draw_stack(
    figure: Figure,
    plots: Sequence[Plot],
    heights: Sequence[float],
    theme: Theme,
    room: tuple[float, float],
) -> None:
    """Draw the plots one above another, in `room` of that width and height in ems."""
    width, total_height = room
    is_shared = len(plots) > 1 and all(plot.x == plots[0].x for plot in plots)
    grid = figure.add_gridspec(len(plots), height_ratios=heights)
    for index, plot in enumerate(plots):
        ranges = ranges_of(plot)
        if is_shared:
            ranges = ranges._replace(x=ranges_of(bounding_plot(*plots)).x)
        height = total_height * heights[index] / sum(heights)
        axes = figure.add_subplot(grid[index])
        style = ThemedStyle(theme, ranges, (width, height), legend_width=width)
        draw_plot(axes, told_apart(plot), style)
        if is_shared:
            axes.label_outer()
    figure.align_ylabels()


def _write_heading(axes: Axes, phrases: Sequence[str], width: float) -> None:
    """Write phrases above axes of that width in ems, on as few lines as hold them."""
    line_length = max(int(HEADING_CHARACTERS_PER_EM * width), 24)
    gap = " " * 5
    lines: list[str] = []
    for phrase in phrases:
        text = clean_label(phrase, line_length)
        if lines and len(lines[-1] + gap + text) <= line_length:
            lines[-1] += gap + text
        else:
            lines.append(text)
    title = "\n".join(lines)
    padding = 20 if title and axes.get_legend() else 8  # points, to clear the legend
    axes.set_title(title, pad=padding)


def save_section(path: Path, experiment: Experiment, points: Sequence[Array]) -> None:
    """Save a Poincaré section as a figure.

    Args:
        path: Ends in .png, .svg or .pdf.
        experiment: Its [section] table has the axes, the size and the start of each orbit.
        points: Each orbit's points, of shape (points, 2), with angles in radians.
    """
    settings = experiment.section
    heading = orbits_heading(read_section(experiment), listed_orbits(experiment))
    plot = section_plot(experiment, (settings.x, settings.y), points)
    save_figure(path, plot, heading, settings.size, experiment)


def save_bifurcation(path: Path, diagram: Bifurcation, table: Columns) -> None:
    """Save the `table` of points that a bifurcation `diagram` gave, as a figure at `path`."""
    experiment = diagram.experiment
    plot = bifurcation_plot(diagram, table)
    save_figure(path, plot, experiment.scene.title, experiment.bifurcation.size, experiment)


def save_fit(
    path: Path,
    experiment: Experiment,
    traces: Sequence[Trace],
    origin: float = 0.0,
    doubts: Sequence[str] = (),
) -> None:
    """Save a fit as a figure: the fitted values, then each channel with its model and residuals.

    Args:
        path: Ends in .png, .svg or .pdf.
        experiment: Holds the results of the fit.
        traces: The matched channels, with the model's values.
        origin: The recording's time at the model's t = 0, in s.
        doubts: Further notices. The first sentence of each, and of the fit's own, is at the foot.
    """
    shown_traces = traces[:MAX_FIT_CHANNELS]
    plots: list[Plot] = []
    for trace in shown_traces:
        comparison, residuals = trace_plots(experiment, trace, origin)
        if plots:  # the first channel's legend serves for all
            comparison = comparison._replace(legend_names_dots=False)
        plots += [comparison, residuals]

    rows = result_rows(experiment, [trace.channel for trace in traces])
    heading = [row.text for row in rows]
    if not heading:
        heading = [experiment.scene.title]
    width, height = FIGURE_SIZE
    height += FURTHER_CHANNEL_HEIGHT * (len(shown_traces) - 1)
    heights = FIT_PLOT_HEIGHTS * len(shown_traces)
    notes = _first_sentences([*doubts, *result_notices(experiment)])
    save_stack(path, plots, heights, heading, (width, height), experiment, notes)
    if len(traces) > MAX_FIT_CHANNELS:
        notice(f"The figure has only the first {MAX_FIT_CHANNELS} matched columns.")


def _first_sentences(texts: Sequence[str]) -> list[str]:
    """Cut each text down to its first sentence."""
    matches = [_FIRST_SENTENCE.match(text) for text in texts]
    return [match[0] for match in matches if match]
