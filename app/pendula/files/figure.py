"""A plot as a figure for a paper: PNG, SVG or PDF."""

from pathlib import Path

from pendula.files.pictures import save_picture
from pendula.files.vectors import save_vector
from pendula.render.paper import LETTERING, label, new_figure, pixels_of, styled, write_caption
from pendula.render.plot import Plot
from pendula.render.plot_axes import PlotAxes, scales_of
from pendula.render.theme import THEMES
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
        write_caption(axes.axes, experiment.view.caption, width)
        axes.axes.set_title(
            label(heading, max(int(1.7 * width), 24)), pad=20 if heading and axes.axes.get_legend() else 8
        )
        if path.suffix.lower() == ".png":
            figure.canvas.draw()
            save_picture(path, pixels_of(figure).convert("RGB"), experiment)
        else:
            save_vector(path, figure, experiment)
