"""Results on a user's own Matplotlib axes: in their style, and in the numbers' own units."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize, to_rgba
from matplotlib.legend import Legend
from matplotlib.ticker import AutoLocator, LogFormatter, NullLocator, StrMethodFormatter
from numpy.typing import NDArray

from pendula.plots.map_frame import draw_map_legend
from pendula.plots.plot import Curve, Plot, Quantity
from pendula.plots.renderer import LineOptions, PlotStyle, count_dots, draw_plot
from pendula.plots.styling import clean_label
from pendula.views.drawing.geometry import Array
from pendula.views.maps.colours import MapColouring
from pendula.views.theme import TEAL, THEMES, Theme

MAX_LABEL_LENGTH = 60  # characters
MAX_LEGEND_ROWS = 8
LEGEND_DOT_SIZE = 4  # points
ANY_COLOUR = TEAL  # for a curve here, which takes the next colour of the user's style instead


class UserStyle(PlotStyle):
    """Leaves the colours, widths, limits and ticks to the user's own Matplotlib settings."""

    def draw_frame(self, axes: Axes, plot: Plot) -> None:
        """Give `axes` the titles of `plot`, and any scale or limits that it asks for."""
        _write_titles(axes, plot.x, plot.y)
        if plot.is_log:
            axes.set_yscale("log")
        if plot.x_range:
            axes.set_xlim(plot.x_range)
        if plot.y_range:
            axes.set_ylim(plot.y_range)

    def draw_legend(self, axes: Axes, plot: Plot) -> None:
        """Name the dots of `plot` inside `axes` if it asks, or several lines to their right."""
        lines = [curve for curve in plot.curves if curve.style != "dots"]
        if plot.legend_names_dots:
            enlargement = LEGEND_DOT_SIZE / self.dot_size(count_dots(plot))
            axes.legend(frameon=False, markerscale=enlargement)
        elif len(lines) > 1:
            columns = math.ceil(len(lines) / MAX_LEGEND_ROWS)
            legend = axes.legend(
                loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, frameon=False
            )
            _keep_text_plain(legend)
            if _run_count(lines[0]) > 1:  # its own lines are too faint for a legend
                for handle in legend.get_lines():
                    handle.set(alpha=1, linewidth=1.5)

    def curve_options(self, curve: Curve) -> LineOptions:
        """Give the label of `curve`, and make it thin and faint if it has many runs."""
        options: LineOptions = {"label": clean_label(curve.label, MAX_LABEL_LENGTH)}
        runs = _run_count(curve)
        if runs > 1:
            options["linewidth"] = 0.7
            options["alpha"] = max(runs**-0.4, 0.1)
        return options

    def dot_size(self, dot_count: int) -> float:
        """Give a dot's diameter in points, which shrinks as `dot_count` grows."""
        return float(np.clip(24 * (1 + dot_count) ** -0.25, 1, 5))


def theme_of(axes: Axes) -> Theme:
    """Choose the dark theme if `axes` have a dark background, and else the light one."""
    *colour, opacity = to_rgba(axes.get_facecolor())
    if opacity > 0.5 and np.mean(colour) < 0.5:
        return THEMES["dark"]
    return THEMES["light"]


def draw_lines(
    axes: Axes, across: tuple[Quantity, Array], lines: Sequence[tuple[Quantity, Array]]
) -> None:
    """Plot columns against another. Several get a legend, with their units if those differ.

    Args:
        axes: The user's axes.
        across: The horizontal quantity and its values, of shape (rows,) or (runs, rows).
        lines: Each vertical quantity and its values, of the same shape.
    """
    x_quantity, x = across
    shown = [quantity for quantity, _ in lines]
    has_one_unit = len({quantity.unit for quantity in shown}) == 1
    curves = []
    for quantity, y in lines:
        label = quantity.label if has_one_unit else quantity.title
        curves.append(Curve(label, ANY_COLOUR, x, y))
    y_quantity = _joint_quantity(shown) if has_one_unit else Quantity("", "")
    draw_plot(axes, Plot(x_quantity, y_quantity, curves), UserStyle(theme_of(axes)))


def draw_dots(
    axes: Axes, across: Quantity, up: Quantity, groups: Sequence[Array], key: Sequence[str] = ()
) -> None:
    """Plot groups of points. Each group takes the next colour of the user's style.

    Args:
        axes: The user's axes.
        across: The horizontal quantity.
        up: The vertical quantity.
        groups: Each group's points, of shape (points, 2).
        key: The groups' names, if there is to be a legend.
    """
    curves = []
    for index, points in enumerate(groups):
        label = key[index] if key else ""
        curves.append(Curve(label, ANY_COLOUR, points[:, 0], points[:, 1], "dots"))
    if key:  # the first is larger, or the next would hide it where they agree
        curves[0] = curves[0]._replace(weight=2)
    draw_plot(
        axes, Plot(across, up, curves, legend_names_dots=bool(key)), UserStyle(theme_of(axes))
    )


def draw_map(
    axes: Axes,
    across: Quantity,
    up: Quantity,
    extent: tuple[float, float, float, float],
    colouring: MapColouring,
    values: Array,
    trusted: NDArray[np.bool_] | None,
) -> None:
    """Show a map's pixels, with a colour bar and a legend.

    Args:
        axes: The user's axes.
        across: The horizontal quantity.
        up: The vertical quantity.
        extent: The map's left, right, bottom and top edges.
        colouring: Turns its values into colours.
        values: Its values, of shape (rows, columns), with the bottom row first.
        trusted: Which pixels passed verification, if it was verified.
    """
    rows, columns = values.shape
    axes.imshow(colouring.paint(values, trusted), origin="lower", extent=extent, aspect="auto")
    axes.set_box_aspect(float(np.clip(rows / columns, 0.25, 4)))
    axes.grid(False)
    _write_titles(axes, across, up)
    if colouring.is_pair:
        _draw_square_key(axes, colouring)
    else:
        _draw_colour_bar(axes, colouring)
    if colouring.keys:
        legend = draw_map_legend(axes, colouring, columns=2, bottom=1, gap=0.4)
        _keep_text_plain(legend)


def _draw_square_key(axes: Axes, colouring: MapColouring) -> None:
    """Put the key to two angles to the right of the axes."""
    key = axes.inset_axes((1.08, 0, 0.28, 1))
    key.imshow(colouring.square(), origin="lower", extent=(-math.pi, math.pi, -math.pi, math.pi))
    key.grid(False)
    key.yaxis.tick_right()
    key.yaxis.set_label_position("right")
    across = Quantity(colouring.label, colouring.unit)
    up = Quantity(colouring.second_label, colouring.unit)
    _write_titles(key, across, up)


def _draw_colour_bar(axes: Axes, colouring: MapColouring) -> None:
    """Put the colour bar to the right of the axes."""
    norm_type = LogNorm if colouring.logarithmic else Normalize
    palette = ListedColormap(colouring.table() / 255)
    colours = ScalarMappable(norm_type(colouring.low, colouring.high), palette)
    bar = axes.figure.colorbar(colours, cax=axes.inset_axes((1.04, 0, 0.045, 1)))
    title = Quantity(colouring.label, colouring.unit).title
    bar.set_label(clean_label(title, MAX_LABEL_LENGTH), **_plain_text())

    has_everyday_sizes = colouring.low >= 1e-3 and colouring.high < 1e4
    if colouring.logarithmic and has_everyday_sizes:  # write 0.5 and 2, and not powers of ten
        bar.ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        bar.ax.yaxis.set_minor_formatter(_DecimalLogFormatter(minor_thresholds=(2, 0.5)))
        if colouring.high < 5 * colouring.low:
            # So narrow a range may hold no whole multiple of a power of ten to label.
            bar.locator = AutoLocator()
            bar.minorlocator = NullLocator()


class _DecimalLogFormatter(LogFormatter):
    """Labels the ticks that Matplotlib would label on a log scale, but as decimals."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        if not super().__call__(x, pos):
            return ""
        return f"{x:g}"


def _run_count(curve: Curve) -> int:
    return len(np.atleast_2d(curve.x))


def _joint_quantity(shown: Sequence[Quantity]) -> Quantity:
    """Name an axis after several quantities of one unit. A long list is cut to its first."""
    names = ", ".join(quantity.label for quantity in shown)
    if len(shown) > 1 and len(names) > MAX_LABEL_LENGTH / 2:
        names = f"{shown[0].label}, …"
    return Quantity(names, shown[0].unit)


def _plain_text() -> dict[str, Any]:
    """Give text options under which a $ is a $, and θ₁ shows though the user's font may lack it."""
    fonts = [*rcParams["font.family"], "DejaVu Sans"]
    return {"parse_math": False, "usetex": False, "family": fonts}


def _write_titles(axes: Axes, across: Quantity, up: Quantity) -> None:
    axes.set_xlabel(clean_label(across.title, MAX_LABEL_LENGTH), **_plain_text())
    axes.set_ylabel(clean_label(up.title, MAX_LABEL_LENGTH), **_plain_text())


def _keep_text_plain(legend: Legend) -> None:
    for text in legend.get_texts():
        text.set(**_plain_text())
