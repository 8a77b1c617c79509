"""The Matplotlib renderer: it draws a `Plot` on axes, in the plot's own numbers.

Figures, slides and a user's own axes all come through here. They differ only in their `PlotStyle`,
which decides the frame, the legend and the look of a curve. `ThemedStyle` is Pendula's own, and
`user_axes.UserStyle` leaves all that it can to the user's settings.

To draw a new layer, give `Plot` a field for it, and draw it in `draw_layers`. The window draws its
own, in `window/widgets`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pendula.plots.plot import ColouredDots, Curve, FlowArrows, Plot
from pendula.plots.ranges import MAX_VALUE, PlotRanges
from pendula.plots.styling import FONT_SIZE, clean_label, label_axis
from pendula.views.drawing.geometry import Array
from pendula.views.theme import Colour, Theme

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

MAX_VECTOR_DOTS = 5000  # more go into an SVG or PDF as an image
MAX_LEGEND_ENTRIES = 8  # with more there is no legend
MAX_LEGEND_LABEL = 24  # characters
LIGHT_THEME_SHADE = 0.75  # thin lines must be darker on white

# Sizes in points, before a style's weight.
LINE_WIDTH = 1.1
THIN_LINE_WIDTH = 0.8
PRESENT_DOT_SIZE = 5.5
PRESENT_DOT_RIM = 0.6
CLOUD_DOT_RATIO = 0.6  # to the dots of a curve with as many

# For each variant of a curve. Dashes and their gaps alternate, in widths of the line.
DASHES = (
    (),
    (5, 1.5),
    (1, 1.2),
    (6, 1.3, 1, 1.3),
    (2.5, 2.5),
    (5, 1.2, 1, 1.2, 1, 1.2),
    (10, 2),
    (1, 3),
)
MARKERS = "o^sXvDP*"

# Room in ems.
X_TICK_SPACING = 3.5
Y_TICK_SPACING = 1.9

# Room in ems of the legend's own type.
HANDLE_LENGTH = 1.2
DASHED_HANDLE_LENGTH = 2
HANDLE_GAPS = 1.5  # before its text, and after it
LEGEND_CHARACTER_WIDTH = 0.58

LineOptions = dict[str, Any]  # keyword arguments of Matplotlib's Line2D


class PlotStyle:
    """How a plot looks. A subclass gives the frame, the legend and the look of lines and dots.

    Args:
        theme: Gives the neutral colours.
        weight: The factor by which lines and dots are thickened.
    """

    def __init__(self, theme: Theme, weight: float = 1) -> None:
        self.theme = theme
        self.weight = weight

    def draw_frame(self, axes: Axes, plot: Plot) -> None:
        """Give `axes` the titles, and any limits, ticks and grid, for `plot`."""
        raise NotImplementedError

    def draw_legend(self, axes: Axes, plot: Plot) -> None:
        """Give `axes` a legend, if `plot` needs one."""
        raise NotImplementedError

    def curve_options(self, curve: Curve) -> LineOptions:
        """Give the colour and the like of `curve`, and its width if it is a line."""
        raise NotImplementedError

    def dot_size(self, dot_count: int) -> float:
        """Give the diameter of a dot, in points, in a plot that has `dot_count` of them."""
        raise NotImplementedError

    def shows(self, x: Array, y: Array) -> NDArray[np.bool_]:
        """Say which of the points (`x`, `y`) are within the frame."""
        return np.isfinite(x) & np.isfinite(y)

    def ink(self, colours: Colour | Array) -> Array:
        """Darken one colour, or rows of `colours`, as far as the theme needs."""
        shade = LIGHT_THEME_SHADE if self.theme.is_light else 1
        return np.multiply(colours, shade)


class ThemedStyle(PlotStyle):
    """Pendula's own look, for figures and slides. Use it inside `styling.styled`.

    Args:
        theme: Gives the colours.
        ranges: The limits of the axes, which stay as they are whatever is drawn.
        size: About how wide and high the axes are, in ems.
        legend_width: The room for a row of the legend, in ems.
        weight: The factor by which lines and dots are thickened.
    """

    def __init__(
        self,
        theme: Theme,
        ranges: PlotRanges,
        size: tuple[float, float],
        legend_width: float,
        weight: float = 1,
    ) -> None:
        super().__init__(theme, weight)
        self._ranges = ranges
        self._size = size
        self._legend_width = legend_width

    def draw_frame(self, axes: Axes, plot: Plot) -> None:
        """Give `axes` their limits, ticks and titles, and a grid unless `plot` has only dots."""
        x_range, y_range = self._ranges
        width, height = self._size
        if y_range.is_log:
            axes.set_yscale("log")
            axes.minorticks_off()
        x_tick_count = min(max(int(width / X_TICK_SPACING), 4), 8)
        y_tick_count = min(max(int(height / Y_TICK_SPACING), 4), 7)
        label_axis(axes.xaxis, x_range, x_range.ruler(plot.x, x_tick_count), width)
        label_axis(axes.yaxis, y_range, y_range.ruler(plot.y, y_tick_count), height)
        # After the ticks, since setting those can widen the limits.
        axes.set_xlim(x_range.low, x_range.high)
        axes.set_ylim(y_range.low, y_range.high)
        axes.grid(any(curve.style != "dots" for curve in plot.curves))

    def draw_legend(self, axes: Axes, plot: Plot) -> None:
        """Name the curves of `plot`, if it has several, above `axes` and so clear of them."""
        from matplotlib import rcParams
        from matplotlib.lines import Line2D

        handles = []
        labels = []
        for curve, options in self._legend_entries(plot):
            if curve.label:
                handles.append(Line2D([], [], **options))
                labels.append(clean_label(curve.label, MAX_LEGEND_LABEL))
        if not 1 < len(labels) <= MAX_LEGEND_ENTRIES:
            return
        has_dashes = any(curve.variant and curve.style == "line" for curve in plot.curves)
        handle_length = DASHED_HANDLE_LENGTH if has_dashes else HANDLE_LENGTH
        width = len(labels) * (handle_length + HANDLE_GAPS)
        width += LEGEND_CHARACTER_WIDTH * len("".join(labels))
        width *= rcParams["legend.fontsize"] / FONT_SIZE
        rows = math.ceil(width / max(self._legend_width, 1))
        axes.legend(
            handles,
            labels,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=math.ceil(len(labels) / rows),
            borderpad=0,
            borderaxespad=0.4,
            handlelength=handle_length,
            handletextpad=0.5,
            columnspacing=1,
            labelspacing=0.2,
        )

    def _legend_entries(self, plot: Plot) -> list[tuple[Curve, LineOptions]]:
        """List the lines, then any dots that are to be named, then the earlier runs."""
        curves = [curve for curve in plot.curves if curve.style != "dots"]
        if plot.legend_names_dots:
            curves += [curve for curve in plot.curves if curve.style == "dots"]
        entries = [(curve, _options_for(curve, self, dot_count=0)) for curve in curves]
        return entries + _faded(plot.earlier, self)

    def curve_options(self, curve: Curve) -> LineOptions:
        """Give the colour of `curve`, and its width if it is a line."""
        options: LineOptions = {"color": self.ink(curve.colour)}
        if curve.style == "line":
            options["linewidth"] = LINE_WIDTH * self.weight
        elif curve.style == "guide":
            options["linewidth"] = THIN_LINE_WIDTH * self.weight
        return options

    def dot_size(self, dot_count: int) -> float:
        """Give a dot's diameter in points, which shrinks as `dot_count` grows."""
        return self.weight * float(np.clip(18 * (1 + dot_count) ** -0.25, 0.8, 3))

    def shows(self, x: Array, y: Array) -> NDArray[np.bool_]:
        """Say which of the points (`x`, `y`) are within the limits."""
        return self._ranges.x.contains(x) & self._ranges.y.contains(y)


def draw_plot(axes: Axes, plot: Plot, style: PlotStyle) -> None:
    """Draw the whole of `plot` on `axes`, in a `style`: its frame, its layers and its legend."""
    style.draw_frame(axes, plot)
    draw_layers(axes, plot, style)
    style.draw_legend(axes, plot)


def draw_layers(axes: Axes, plot: Plot, style: PlotStyle) -> list[Artist]:
    """Draw what is inside the frame. A film does only this for each of its frames.

    Args:
        axes: Axes that have their frame.
        plot: What to draw.
        style: How it looks.

    Returns:
        What was added to the axes, from the back.
    """
    artists: list[Artist] = []
    if plot.flow:
        artists.append(_draw_flow(axes, plot.flow, style))
    for time in plot.marks:
        mark = axes.axvline(time, color=style.theme.frame, linestyle=":", linewidth=style.weight)
        artists.append(mark)
    for curve, options in _faded(plot.earlier, style):
        artists += _draw_curve(axes, curve, options)
    dot_count = count_dots(plot)
    for curve in plot.curves:
        artists += _draw_curve(axes, curve, _options_for(curve, style, dot_count))
    if plot.cloud:
        size = CLOUD_DOT_RATIO * style.dot_size(len(plot.cloud.x))
        artists.append(_draw_coloured_dots(axes, plot.cloud, style, size, rim=0))
    if plot.present:
        size = PRESENT_DOT_SIZE * style.weight
        rim = PRESENT_DOT_RIM * style.weight
        artists.append(_draw_coloured_dots(axes, plot.present, style, size, rim))
    return artists


def count_dots(plot: Plot) -> int:
    """Count the points in those curves of `plot` that are drawn as dots."""
    return sum(len(curve.x) for curve in plot.curves if curve.style == "dots")


def _options_for(curve: Curve, style: PlotStyle, dot_count: int) -> LineOptions:
    """Give all the options for a curve, in a plot that has so many dots."""
    options = style.curve_options(curve)
    if curve.style == "guide":
        options["linestyle"] = "--"
    elif curve.style == "dots":
        options |= {
            "linestyle": "none",
            "marker": MARKERS[curve.variant % len(MARKERS)],
            "markeredgewidth": 0,
            "markersize": curve.weight * style.dot_size(dot_count),
            "snap": False,
            "rasterized": dot_count > MAX_VECTOR_DOTS,
        }
    elif curve.variant:
        options["dashes"] = DASHES[curve.variant % len(DASHES)]
    return options


def _faded(earlier: Sequence[Curve], style: PlotStyle) -> list[tuple[Curve, LineOptions]]:
    """Pair each earlier run with the options of a neutral line. The oldest is the faintest."""
    pairs = []
    for number, curve in enumerate(earlier, 1):
        options = {
            "color": style.theme.frame,
            "linewidth": THIN_LINE_WIDTH * style.weight,
            "alpha": 0.25 + 0.6 * number / len(earlier),
        }
        pairs.append((curve, options))
    return pairs


def _drawable(values: Array, scale: str) -> Array:
    """Put NaN for the values that have no place on an axis whose scale is "linear" or "log"."""
    has_place = np.abs(values) < MAX_VALUE
    if scale == "log":
        has_place &= values > 0
    return np.where(has_place, values, np.nan)


def _draw_curve(axes: Axes, curve: Curve, options: LineOptions) -> list[Artist]:
    """Draw a curve. If it has many runs, all take the look that the first one is given."""
    x = np.atleast_2d(_drawable(curve.x, axes.get_xscale()))
    y = np.atleast_2d(_drawable(curve.y, axes.get_yscale()))
    (first,) = axes.plot(x[0], y[0], **options)
    if len(x) == 1:
        return [first]
    same_look: LineOptions = {"color": first.get_color(), "linestyle": first.get_linestyle()}
    same_look["label"] = None  # the first stands for them all in a legend
    others = axes.plot(x[1:].T, y[1:].T, **(options | same_look))
    return [first, *others]


def _draw_coloured_dots(
    axes: Axes, dots: ColouredDots, style: PlotStyle, size: float, rim: float
) -> Artist:
    """Draw dots whose diameter and rim are in points."""
    # Those outside are left out and the rest are not clipped, so a dot on the frame is whole.
    is_shown = style.shows(dots.x, dots.y)
    return axes.scatter(
        dots.x[is_shown],
        dots.y[is_shown],
        s=size**2,
        c=style.ink(dots.colours[is_shown]),
        edgecolors=[style.theme.text],
        linewidths=rim,
        clip_on=False,
        zorder=3,
        rasterized=len(dots.x) > MAX_VECTOR_DOTS,
    )


def _draw_flow(axes: Axes, flow: FlowArrows, style: PlotStyle) -> Artist:
    """Draw each arrow at its length in the axes' units, centred on its place."""
    return axes.quiver(
        flow.x,
        flow.y,
        flow.dx,
        flow.dy,
        color=style.theme.frame,
        alpha=0.7,
        pivot="middle",
        angles="xy",
        scale_units="xy",
        scale=1,
        units="inches",
        width=0.007 * style.weight,
        headwidth=4.5,
        minlength=0,
    )
