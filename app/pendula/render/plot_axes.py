"""A `Plot` on Matplotlib's axes."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pendula.render.map_colours import Ruler, log_ruler, ruler
from pendula.render.meshes import Array
from pendula.render.paper import label, rule
from pendula.render.plot import Curve, Plot, Quantity
from pendula.render.theme import Colour, Theme

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

LARGEST = 1e290  # greater values are left out, so that sums stay finite
FAINTEST = 1e-17  # of the largest value on a log scale
MOST_VECTOR_DOTS = 5000  # more go into an SVG or PDF as an image
MOST_IN_LEGEND = 6


class Scale(NamedTuple):
    """The range of an axis. Curves are drawn as shares of it, so any size of number will do."""

    low: float
    high: float
    is_log: bool = False

    @staticmethod
    def around(series: Iterable[Array], is_log: bool = False) -> Scale:
        values = np.concatenate([np.empty(0), *series])
        values = values[np.abs(values) < LARGEST]
        if is_log:
            values = np.log10(values[values > max(FAINTEST * values.max(initial=0), 1 / LARGEST)])
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        if is_log:
            margin = max(0.03 * (high - low), 0.1)
            return Scale(10 ** (low - margin), 10 ** (high + margin), True)
        is_flat = high - low <= max(1e-9 * abs(high), 1 / LARGEST)  # magnified, rounding would look like chaos
        margin = 1e-3 * (abs(high) if abs(high) > 1 / LARGEST else 1) if is_flat else 0.04 * (high - low)
        return Scale(low - margin, high + margin)

    def shares(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            values = np.where(np.abs(values) < LARGEST, values, np.nan)
            if self.is_log:
                return np.asarray(np.log(values / self.low) / math.log(self.high / self.low))
            return np.asarray((values - self.low) / (self.high - self.low))

    def ruler(self, quantity: Quantity, count: int) -> Ruler:
        return (log_ruler if self.is_log else ruler)(quantity.label, quantity.unit, self.low, self.high, count)


def scales_of(plot: Plot) -> tuple[Scale, Scale]:
    across = Scale(*plot.x_range) if plot.x_range else Scale.around(curve.x for curve in plot.curves)
    return across, Scale.around((curve.y for curve in plot.curves), plot.is_log)


class PlotAxes:
    """The frame is set once, and curves may then be drawn in it again and again. `weight` thickens them."""

    def __init__(self, axes: Axes, scales: tuple[Scale, Scale], theme: Theme, weight: float = 1) -> None:
        self.axes, (self._across, self._up), self._theme, self._weight = axes, scales, theme, weight
        axes.set(xlim=(0, 1), ylim=(0, 1))

    def frame(self, plot: Plot, ticks: tuple[int, int] = (8, 7), longest: int = 60) -> None:
        """With at most about that many ticks across and up, and titles of at most that many characters."""
        rule(self.axes.xaxis, self._across.ruler(plot.x, ticks[0]), longest)
        rule(self.axes.yaxis, self._up.ruler(plot.y, ticks[1]), longest)
        self.axes.grid(any(curve.style != "dots" for curve in plot.curves))

    def legend(self, plot: Plot, columns: int = MOST_IN_LEGEND) -> None:
        """Above the curves, not over them."""
        from matplotlib.lines import Line2D

        named = [curve for curve in plot.curves if curve.style != "dots" and curve.label]
        if 1 < len(named) <= MOST_IN_LEGEND:
            self.axes.legend(
                [Line2D([], [], **self._line_style(curve)) for curve in named],
                [label(curve.label, 24) for curve in named],
                loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, fontsize="small", borderpad=0,
                borderaxespad=0.4, handlelength=1.2, handletextpad=0.5, columnspacing=1, labelspacing=0.2,
            )  # fmt: skip

    def draw(self, plot: Plot) -> list[Artist]:
        drawn: list[Artist] = [
            self.axes.axvline(share, color=self._theme.frame, linestyle=":", linewidth=self._weight)
            for share in self._across.shares(np.array(plot.marks))
        ]
        dots = sum(len(curve.x) for curve in plot.curves if curve.style == "dots")
        for curve in plot.curves:
            x, y = self._across.shares(curve.x), self._up.shares(curve.y)
            if curve.style == "dots":
                size = self._weight * float(np.clip(10 * (1 + dots) ** -0.25, 0.7, 3))
                drawn += self.axes.plot(
                    x, y, "o", color=self._ink(curve.colour), markersize=size, markeredgewidth=0, snap=False,
                    rasterized=dots > MOST_VECTOR_DOTS,
                )  # fmt: skip
            else:
                drawn += self.axes.plot(x, y, **self._line_style(curve))
        return drawn

    def _line_style(self, curve: Curve) -> dict[str, Any]:
        dashes, width = ("--", 0.8) if curve.style == "guide" else ("-", 1.1)
        return {"color": self._ink(curve.colour), "linestyle": dashes, "linewidth": width * self._weight}

    def _ink(self, colour: Colour) -> Colour:
        """Thin lines must be darker on white."""
        red, green, blue = (part * (0.75 if self._theme.is_light else 1) for part in colour)
        return red, green, blue
