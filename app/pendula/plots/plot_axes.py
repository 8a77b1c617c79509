"""A `Plot` on Matplotlib's axes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pendula.plots.paper import label, rule
from pendula.plots.plot import Arrows, Curve, Dots, Plot, Quantity
from pendula.views.map_colours import Ruler, log_ruler, ruler
from pendula.views.meshes import Array
from pendula.views.theme import Colour, Theme

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

LARGEST = 1e290  # greater values are left out, so that sums stay finite
FAINTEST = 1e-17  # of the largest value on a log scale
MOST_VECTOR_DOTS = 5000  # more go into an SVG or PDF as an image
MOST_IN_LEGEND = 8


def _ends(series: Iterable[Array], is_log: bool = False) -> Array:
    """The least and the greatest value that can be drawn, if there are any."""
    values = np.concatenate([np.empty(0), *series])
    values = values[np.abs(values) < LARGEST]
    if is_log:
        values = values[values > max(FAINTEST * values.max(initial=0), 1 / LARGEST)]
    return np.array([values.min(), values.max()]) if len(values) else values


class Scale(NamedTuple):
    """The range of an axis. Curves are drawn as shares of it, so any size of number will do."""

    low: float
    high: float
    is_log: bool = False

    @staticmethod
    def around(series: Iterable[Array], is_log: bool = False) -> Scale:
        ends = _ends(series, is_log)
        low, high = (np.log10(ends) if is_log else ends).tolist() or (0.0, 0.0)
        if is_log:
            margin = max(0.04 * (high - low), 0.1)
            return Scale(10 ** (low - margin), 10 ** (high + margin), True)
        is_flat = high - low <= max(
            1e-9 * abs(high), 1 / LARGEST
        )  # magnified, rounding would look like chaos
        margin = (
            0.04 * (high - low)
            if not is_flat
            else 0.05 * abs(high)
            if abs(high) > 1 / LARGEST
            else 1
        )
        return Scale(low - margin, high + margin)

    def shares(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            values = np.where(np.abs(values) < LARGEST, values, np.nan)
            if self.is_log:
                return np.asarray(np.log(values / self.low) / math.log(self.high / self.low))
            return np.asarray((values - self.low) / (self.high - self.low))

    def ruler(self, quantity: Quantity, count: int) -> Ruler:
        return (log_ruler if self.is_log else ruler)(
            quantity.label, quantity.unit, self.low, self.high, count
        )


def _scaled(plot: Plot) -> list[Curve | Dots]:
    return [*plot.curves, *([plot.cloud] if plot.cloud else [])]


def scales_of(plot: Plot) -> tuple[Scale, Scale]:
    parts = _scaled(plot)
    across = Scale(*plot.x_range) if plot.x_range else Scale.around(each.x for each in parts)
    up = (
        Scale(*plot.y_range, plot.is_log)
        if plot.y_range
        else Scale.around((each.y for each in parts), plot.is_log)
    )
    return across, up


def outline(*plots: Plot) -> Plot:
    """The last plot, with no more points than it takes to give it scales that hold them all."""
    last, parts = plots[-1], [part for plot in plots for part in _scaled(plot)]
    x, y = _ends(each.x for each in parts), _ends((each.y for each in parts), last.is_log)
    return last._replace(curves=[curve._replace(x=x, y=y) for curve in last.curves], cloud=None)


class PlotAxes:
    """The frame is set once, and curves may then be drawn in it again and again. `weight` thickens them."""

    def __init__(
        self, axes: Axes, scales: tuple[Scale, Scale], theme: Theme, weight: float = 1
    ) -> None:
        self.axes, (self._across, self._up), self._theme, self._weight = axes, scales, theme, weight
        axes.set(xlim=(0, 1), ylim=(0, 1))

    def frame(self, plot: Plot, width: float, height: float) -> None:
        """For axes of about that size, in heights of a letter."""
        rule(self.axes.xaxis, self._across.ruler(plot.x, min(max(int(width / 3.5), 4), 8)), width)
        rule(self.axes.yaxis, self._up.ruler(plot.y, min(max(int(height / 1.9), 4), 7)), height)
        self.axes.grid(any(curve.style != "dots" for curve in plot.curves))

    def legend(self, plot: Plot, width: float) -> None:
        """Above the curves, not over them, in rows of at most that many letters' heights."""
        from matplotlib.lines import Line2D

        curves = [curve for curve in plot.curves if curve.style != "dots"]
        keys = [(curve.label, self._line_style(curve)) for curve in curves]
        keys += [
            (each.label, self._dot_style(each, 0))
            for each in plot.curves
            if plot.has_key and each.style == "dots"
        ]
        keys += [(curve.label, style) for curve, style in self._faded(plot.earlier)]
        keys = [(label(text, 24), style) for text, style in keys if text]
        if 1 < len(keys) <= MOST_IN_LEGEND:
            rows = math.ceil(sum(2.3 + 0.48 * len(text) for text, _ in keys) / max(width, 1))
            self.axes.legend(
                [Line2D([], [], **style) for _, style in keys], [text for text, _ in keys],
                loc="lower right", bbox_to_anchor=(1, 1), ncols=math.ceil(len(keys) / rows), fontsize="small",
                borderpad=0, borderaxespad=0.4, handlelength=1.2, handletextpad=0.5, columnspacing=1, labelspacing=0.2,
            )  # fmt: skip

    def draw(self, plot: Plot) -> list[Artist]:
        """Returns what it adds, from the back."""
        drawn: list[Artist] = [self._flow(plot.flow)] if plot.flow else []
        for share in self._across.shares(np.array(plot.marks)):
            drawn.append(
                self.axes.axvline(
                    share, color=self._theme.frame, linestyle=":", linewidth=self._weight
                )
            )
        for curve, style in self._faded(plot.earlier):
            drawn += self.axes.plot(*self._shares(curve), **style)
        count = sum(len(curve.x) for curve in plot.curves if curve.style == "dots")
        for curve in plot.curves:
            style = (
                self._dot_style(curve, count) if curve.style == "dots" else self._line_style(curve)
            )
            drawn += self.axes.plot(*self._shares(curve), **style)
        if plot.cloud:
            drawn.append(self._dots(plot.cloud, 0.6 * self._dot_size(len(plot.cloud.x)), 0))
        if plot.present:
            drawn.append(self._dots(plot.present, 5.5 * self._weight, 0.6 * self._weight))
        return drawn

    def _shares(self, points: Curve | Dots | Arrows) -> tuple[Array, Array]:
        return self._across.shares(points.x), self._up.shares(points.y)

    def _flow(self, flow: Arrows) -> Artist:
        dx, dy = (
            each / (scale.high - scale.low)
            for each, scale in ((flow.dx, self._across), (flow.dy, self._up))
        )
        return self.axes.quiver(
            *self._shares(flow), dx, dy, color=self._theme.frame, alpha=0.7, pivot="middle", angles="xy",
            scale_units="xy", scale=1, units="inches", width=0.007 * self._weight, headwidth=4.5, minlength=0,
        )  # fmt: skip

    def _dots(self, dots: Dots, size: float, rim: float) -> Artist:
        x, y = self._shares(dots)
        shown = (np.abs(x - 0.5) <= 0.5) & (
            np.abs(y - 0.5) <= 0.5
        )  # a dot on the frame is drawn whole
        return self.axes.scatter(
            x[shown], y[shown], size**2, self._ink(dots.colours[shown]), edgecolors=[self._theme.text], linewidths=rim,
            clip_on=False, zorder=3, rasterized=len(x) > MOST_VECTOR_DOTS,
        )  # fmt: skip

    def _dot_size(self, count: int) -> float:
        return self._weight * float(np.clip(18 * (1 + count) ** -0.25, 0.8, 3))

    def _dot_style(self, curve: Curve, count: int) -> dict[str, Any]:
        return {
            "color": self._ink(curve.colour), "linestyle": "none", "marker": "o", "markeredgewidth": 0,
            "markersize": curve.weight * self._dot_size(count), "snap": False, "rasterized": count > MOST_VECTOR_DOTS,
        }  # fmt: skip

    def _line_style(self, curve: Curve) -> dict[str, Any]:
        dashes, width = ("--", 0.8) if curve.style == "guide" else ("-", 1.1)
        return {
            "color": self._ink(curve.colour),
            "linestyle": dashes,
            "linewidth": width * self._weight,
        }

    def _faded(self, earlier: Sequence[Curve]) -> list[tuple[Curve, dict[str, Any]]]:
        style = {"color": self._theme.frame, "linewidth": 0.8 * self._weight}
        return [
            (curve, style | {"alpha": 0.25 + 0.6 * (1 + i) / len(earlier)})
            for i, curve in enumerate(earlier)
        ]

    def _ink(self, colours: Colour | Array) -> Array:
        """Thin lines must be darker on white."""
        return np.multiply(colours, 0.75 if self._theme.is_light else 1)
