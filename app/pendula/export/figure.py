"""A plot as a figure for a paper: PNG, SVG or PDF."""

from collections.abc import Sequence
from pathlib import Path

from pendula.experiment.experiment import Experiment
from pendula.files.pictures import save_picture
from pendula.files.vectors import save_vector
from pendula.plots.paper import (
    LETTERING,
    label,
    new_figure,
    pixels_of,
    styled,
    write_caption,
    write_notes,
)
from pendula.plots.plot import Plot
from pendula.plots.plot_axes import PlotAxes, outline, scales_of
from pendula.views.theme import THEMES

INCHES = 5  # along a figure's shorter side
LEAST_DPI = 20  # FreeType cannot draw letters much smaller


def save_figure(
    path: Path, plot: Plot, heading: str, size: tuple[int, int], experiment: Experiment
) -> None:
    """In the experiment's theme. An SVG or PDF has the shape of `size`, and a PNG those pixels."""
    save_stack(path, [plot], [1], [heading], size, experiment)


def save_stack(
    path: Path, plots: Sequence[Plot], shares: Sequence[float], heading: Sequence[str], size: tuple[int, int],
    experiment: Experiment, notes: Sequence[str] = (),
) -> None:  # fmt: skip
    """Plots one above another, with those shares of the height, over the last one's horizontal axis.

    The parts of the heading go on as few lines as hold them, and the notes in small print at the foot.
    """
    theme, across = (
        THEMES[experiment.view.theme],
        scales_of(outline(*plots) if plots[1:] else plots[0])[0],
    )
    with styled(theme):
        figure = new_figure(
            size, max(min(size) / (INCHES + max(0, min(len(plots), 4) - 2)), LEAST_DPI)
        )
        figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.1 if len(plots) == 1 else 0.05)
        width, height = (
            max(72 * side / LETTERING - 7, 1) for side in figure.get_size_inches()
        )  # in letters
        grid = figure.add_gridspec(len(plots), height_ratios=shares)
        for index, (plot, share) in enumerate(zip(plots, shares, strict=True)):
            axes = PlotAxes(figure.add_subplot(grid[index]), (across, scales_of(plot)[1]), theme)
            axes.frame(plot, width, height * share / sum(shares))
            axes.legend(plot, width)
            axes.draw(plot)
            axes.axes.label_outer()
        figure.align_ylabels()
        write_caption(figure.axes[-1], experiment.view.caption, width)
        write_notes(figure, notes, width)
        top, title = figure.axes[0], _lines(heading, max(int(1.7 * width), 24))
        top.set_title(title, pad=20 if title and top.get_legend() else 8)
        if path.suffix.lower() == ".png":
            figure.canvas.draw()
            save_picture(path, pixels_of(figure).convert("RGB"), experiment)
        else:
            save_vector(path, figure, experiment)


def _lines(parts: Sequence[str], longest: int) -> str:
    lines: list[str] = []
    for part in (label(each, longest) for each in parts):
        if lines and len(joined := f"{lines[-1]}     {part}") <= longest:
            lines[-1] = joined
        else:
            lines.append(part)
    return "\n".join(lines)
