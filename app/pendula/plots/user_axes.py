"""Results on a user's own Matplotlib axes: in their style, and in the units of the numbers themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize, to_rgba
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.ticker import AutoLocator, LogFormatter, NullLocator, StrMethodFormatter
from numpy.typing import NDArray

from pendula.plots.paper import label
from pendula.plots.plot import Quantity
from pendula.plots.plot_axes import MOST_VECTOR_DOTS
from pendula.views.map_colours import Colouring
from pendula.views.meshes import Array
from pendula.views.theme import THEMES, Theme

LONGEST_LABEL = 60
MOST_IN_COLUMN = 8  # of a legend


def _plain() -> dict[str, Any]:
    """A $ in a label is a $, and θ₁ shows though the user's font may lack it."""
    return {
        "parse_math": False,
        "usetex": False,
        "family": [*rcParams["font.family"], "DejaVu Sans"],
    }


def _label(axes: Axes, across: str, up: str) -> None:
    axes.set_xlabel(label(across, LONGEST_LABEL), **_plain())
    axes.set_ylabel(label(up, LONGEST_LABEL), **_plain())


def _keep_plain(legend: Legend) -> None:
    for text in legend.get_texts():
        text.set(**_plain())


def theme_of(axes: Axes) -> Theme:
    """Dark on a dark background."""
    *colour, opacity = to_rgba(axes.get_facecolor())
    return THEMES["dark" if opacity > 0.5 and np.mean(colour) < 0.5 else "light"]


def draw_lines(
    axes: Axes, across: tuple[Quantity, Array], lines: Sequence[tuple[Quantity, Array]]
) -> None:
    """Several get a legend, with their units unless they share one. An array may have a row for each of many runs."""
    units, runs = {quantity.unit for quantity, _ in lines}, len(np.atleast_2d(across[1]))
    faint: dict[str, Any] = {"linewidth": 0.7, "alpha": max(runs**-0.4, 0.1)} if runs > 1 else {}
    for quantity, up in lines:
        xs, ys = np.atleast_2d(across[1], up)
        text = label(quantity.title if len(units) > 1 else quantity.label, LONGEST_LABEL)
        (first,) = axes.plot(xs[0], ys[0], label=text, **faint)
        if runs > 1:
            axes.plot(
                xs[1:].T,
                ys[1:].T,
                color=first.get_color(),
                linestyle=first.get_linestyle(),
                **faint,
            )
    names = ", ".join(quantity.label for quantity, _ in lines)
    names = (
        names if len(names) <= LONGEST_LABEL / 2 or len(lines) == 1 else f"{lines[0][0].label}, …"
    )
    _label(axes, across[0].title, "" if len(units) > 1 else Quantity(names, units.pop()).title)
    if len(lines) > 1:
        columns = -(-len(lines) // MOST_IN_COLUMN)
        _keep_plain(
            legend := axes.legend(
                loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, frameon=False
            )
        )
        for line in legend.get_lines() if faint else ():
            line.set(alpha=1, linewidth=1.5)


def draw_dots(
    axes: Axes, across: Quantity, up: Quantity, groups: Sequence[Array], key: Sequence[str] = ()
) -> None:
    """Each group, of rows (x, y), takes the style's next colour. A `key` names them."""
    count = sum(map(len, groups))
    size = float(np.clip(24 * (1 + count) ** -0.25, 1, 5))
    style: dict[str, Any] = {
        "markeredgewidth": 0,
        "snap": False,
        "rasterized": count > MOST_VECTOR_DOTS,
    }
    lines = [axes.plot(*points.T, "o", markersize=size, **style)[0] for points in groups]
    if key:
        lines[0].set_markersize(2 * size)  # or the next would hide it where they agree
        axes.legend(lines, key, frameon=False, markerscale=4 / size)
    _label(axes, across.title, up.title)


def draw_map(
    axes: Axes,
    across: Quantity,
    up: Quantity,
    extent: tuple[float, float, float, float],
    colouring: Colouring,
    values: Array,
    trusted: NDArray[np.bool_] | None,
) -> None:
    axes.imshow(colouring.paint(values, trusted), origin="lower", extent=extent, aspect="auto")
    axes.set_box_aspect(float(np.clip(len(values) / len(values.T), 0.25, 4)))
    axes.grid(False)
    _label(axes, across.title, up.title)

    scale = (LogNorm if colouring.logarithmic else Normalize)(colouring.low, colouring.high)
    colours = ScalarMappable(scale, ListedColormap(colouring.table()[:256] / 255))
    bar = axes.figure.colorbar(colours, cax=axes.inset_axes((1.04, 0, 0.045, 1)))
    bar.set_label(label(Quantity(colouring.label, colouring.unit).title, LONGEST_LABEL), **_plain())
    if (
        colouring.logarithmic and colouring.low >= 1e-3 and colouring.high < 1e4
    ):  # as 0.5 and 2, not in powers
        bar.ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        bar.ax.yaxis.set_minor_formatter(_Decimals(minor_thresholds=(2, 0.5)))
        if (
            colouring.high < 5 * colouring.low
        ):  # there may be no whole multiple of a power of ten to label
            bar.locator, bar.minorlocator = AutoLocator(), NullLocator()
    if keys := colouring.keys:
        legend = axes.legend(
            [Patch(facecolor=colour, edgecolor=colouring.theme.frame, linewidth=0.6) for _, colour in keys],
            [text for text, _ in keys],
            loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderpad=0, borderaxespad=0.4,
            handlelength=1, handleheight=1, handletextpad=0.5, columnspacing=1.4,
        )  # fmt: skip
        _keep_plain(legend)


class _Decimals(LogFormatter):
    """Those ticks that Matplotlib would label."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"
