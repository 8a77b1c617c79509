"""The range of each axis of a plot: what holds its curves, with a margin."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.plots.plot import ColouredDots, Curve, Plot, Quantity
from pendula.views.drawing.geometry import Array
from pendula.views.text import AxisRuler, linear_ruler, log_ruler

MAX_VALUE = 1e290  # greater values are left out, so that sums stay finite
MIN_VALUE = 1e-280  # smaller ones count as zero, as Matplotlib refuses limits much nearer to it
MIN_LOG_RATIO = 1e-17  # to the largest value on a log scale. Smaller values do not set its range.
MIN_SPREAD = 1e-9  # of the values' size. Any less is rounding, which would look like chaos.
MARGIN = 0.04  # of the spread, at each end
MIN_LOG_MARGIN = 0.1  # decades
FLAT_MARGIN = 0.05  # of the value, round a curve that is constant


class AxisRange(NamedTuple):
    """The limits of an axis, `low` and `high`, and whether it `is_log`."""

    low: float
    high: float
    is_log: bool = False

    def value_at(self, fraction: float) -> float:
        """Give the value that lies a `fraction` of the way along the axis."""
        if self.is_log:
            log_length = math.log(self.high) - math.log(self.low)
            return math.exp(math.log(self.low) + fraction * log_length)
        return self.low + fraction * (self.high - self.low)

    def contains(self, values: Array) -> NDArray[np.bool_]:
        """Say which of the `values` are within the limits."""
        return (values >= self.low) & (values <= self.high)

    def ruler(self, quantity: Quantity, count: int) -> AxisRuler:
        """Choose the title, and about `count` ticks, for an axis that shows `quantity`."""
        if self.is_log:
            return log_ruler(quantity.label, quantity.unit, self.low, self.high, count)
        return linear_ruler(quantity.label, quantity.unit, self.low, self.high, count)


class PlotRanges(NamedTuple):
    """The ranges of the horizontal axis, `x`, and of the vertical one, `y`."""

    x: AxisRange
    y: AxisRange


def ranges_of(plot: Plot) -> PlotRanges:
    """Give the ranges that `plot` asks for, or else those that hold its curves and its cloud."""
    layers = _layers_that_set_ranges(plot)
    if plot.x_range:
        x_range = AxisRange(*plot.x_range)
    else:
        x_range = _linear_range(layer.x for layer in layers)

    if plot.y_range:
        y_range = AxisRange(*plot.y_range, plot.is_log)
    elif plot.is_log:
        y_range = _log_range(layer.y for layer in layers)
    else:
        y_range = _linear_range(layer.y for layer in layers)
    return PlotRanges(x_range, y_range)


def bounding_plot(*plots: Plot) -> Plot:
    """Make a small plot whose ranges hold the curves and clouds of all these `plots`.

    It is the last of them, with each curve cut down to the two corners of the box round them all.
    So it keeps that one's labels, legend and any fixed limits.
    """
    last = plots[-1]
    layers = []
    for plot in plots:
        layers += _layers_that_set_ranges(plot)
    x = _extremes(layer.x for layer in layers)
    y = _extremes((layer.y for layer in layers), last.is_log)
    curves = [curve._replace(x=x, y=y) for curve in last.curves]
    return last._replace(curves=curves, cloud=None)


def _layers_that_set_ranges(plot: Plot) -> list[Curve | ColouredDots]:
    if plot.cloud:
        return [*plot.curves, plot.cloud]
    return [*plot.curves]


def _extremes(arrays: Iterable[Array], is_log: bool = False) -> Array:
    """Find the least and the greatest value that can be drawn. The result is empty if none can.

    On a log scale, a value must be positive and not lost beside the largest.
    """
    values: Array = np.concatenate([np.empty(0), *arrays])
    values = values[np.abs(values) < MAX_VALUE]
    if is_log:
        smallest = max(MIN_LOG_RATIO * values.max(initial=0), MIN_VALUE)
        values = values[values > smallest]
    if not len(values):
        return values
    return np.array([values.min(), values.max()])


def _linear_range(arrays: Iterable[Array]) -> AxisRange:
    """Make a linear range that holds the values, with a margin."""
    extremes = _extremes(arrays)
    if not len(extremes):
        return AxisRange(-1.0, 1.0)
    low, high = extremes.tolist()
    if high - low > max(MIN_SPREAD * abs(high), MIN_VALUE):
        margin = MARGIN * (high - low)
    elif abs(high) > MIN_VALUE:
        margin = FLAT_MARGIN * abs(high)
    else:
        margin = 1
    return AxisRange(low - margin, high + margin)


def _log_range(arrays: Iterable[Array]) -> AxisRange:
    """Make a logarithmic range that holds the positive values, with a margin."""
    extremes = _extremes(arrays, is_log=True)
    if not len(extremes):
        extremes = np.ones(2)
    low_power, high_power = np.log10(extremes).tolist()
    margin = max(MARGIN * (high_power - low_power), MIN_LOG_MARGIN)
    return AxisRange(10 ** (low_power - margin), 10 ** (high_power + margin), is_log=True)
