"""A recording, the model and their residuals as plots."""

import math

import numpy as np
from numpy.typing import NDArray

from pendula.experiment.experiment import Experiment
from pendula.fitting.measured.channels import Channel
from pendula.fitting.measured.residuals import Trace
from pendula.fitting.measured.signals import thinned_indices
from pendula.fitting.preparation.pose import MAX_PAUSE
from pendula.plots.plot import Curve, Plot, Quantity, quantities
from pendula.simulation.run import Array
from pendula.views.text import shown_factor_and_unit
from pendula.views.theme import CORAL, PINK, TEAL

RECORDING_COLOUR = PINK
MODEL_TIME = Quantity("t", "s", "t")
RECORDING_TIME = Quantity("Time in the recording", "s", "t")
MAX_POINTS = 10_000  # of a channel, at which the model is drawn
MAX_DOTS = 5000  # in a plot. Many more would slow the window's view.
FEW_DOTS = 1000  # fewer are drawn a little larger
MAX_CROSSINGS = 80  # of the median. A line with more fills the plot, and goes behind the dots.


def channel_quantity(experiment: Experiment, channel: Channel) -> tuple[Quantity, float]:
    """Say how a matched `channel` is shown: under its label in `experiment`, if it has one there.

    Returns:
        The quantity, and the factor for its values, which puts an angle in degrees.
    """
    label = channel.name
    unit = channel.unit
    model_column = quantities(experiment).get(channel.formula.strip())
    if model_column:
        label = model_column.label
        if not unit:
            unit = model_column.unit
    if channel.is_angle:
        unit = "rad"
    factor, shown_unit = shown_factor_and_unit(unit)
    return Quantity(label, shown_unit), factor


def recording_dots(x: Array, y: Array, label: str = "recording") -> Curve:
    """Make dots of the measured points (`x`, `y`), thinned if there are many, with a `label`."""
    rows = thinned_indices(len(x), MAX_DOTS)
    weight = 1.3 if len(x) < FEW_DOTS else 1
    return Curve(label, RECORDING_COLOUR, x[rows], y[rows], "dots", weight)


def trace_plots(
    experiment: Experiment, trace: Trace, origin: float | None = None, end: float = math.inf
) -> tuple[Plot, Plot]:
    """Plot one matched channel.

    Args:
        experiment: Gives the labels and units.
        trace: The channel, with the model's values and the residuals at its times.
        origin: The recording's time at the model's t = 0, in s. If it is given, the plots are on
            the recording's clock.
        end: The model's time at which the plots stop, in s.

    Returns:
        The plot of the model among the measured points, and the plot of the residuals.
    """
    y, factor = channel_quantity(experiment, trace.channel)
    thinned = thinned_indices(len(trace.model), MAX_POINTS)
    rows = thinned[trace.channel.times[thinned] <= end]
    times = trace.channel.times[rows]
    x = MODEL_TIME
    if origin is not None:
        x = RECORDING_TIME
        times = times + origin

    measured = recording_dots(times, factor * trace.channel.values[rows])
    model = _model_line(times, factor * trace.model[rows])
    curves = [measured, model]
    # A line that swings so often fills the plot, so it goes behind the dots.
    if _count_crossings(trace, thinned) > MAX_CROSSINGS:
        curves = [model, measured]
    residuals = _residual_dots(times, factor * trace.residuals[rows], trace.is_outlier[rows])
    return (
        Plot(x, y, curves, legend_names_dots=True),
        Plot(x, Quantity("Residual", y.unit), residuals, legend_names_dots=len(residuals) > 1),
    )


def _count_crossings(trace: Trace, rows: NDArray[np.intp]) -> int:
    """Count how often the model crosses the median of the measured values, in these rows."""
    is_above = trace.model[rows] > np.median(trace.channel.values[rows])
    return int(np.count_nonzero(np.diff(is_above)))


def _model_line(times: Array, values: Array) -> Curve:
    """Make the model's line, with a break at each gap in the recording."""
    intervals = np.diff(times)
    if len(intervals):
        after_gaps = 1 + np.flatnonzero(intervals > MAX_PAUSE * np.median(intervals))
        times = np.insert(times, after_gaps, np.nan)
        values = np.insert(values, after_gaps, np.nan)
    return Curve("model", TEAL, times, values)


def _residual_dots(times: Array, residuals: Array, is_outlier: NDArray[np.bool_]) -> list[Curve]:
    """Make the residuals' dots, and larger ones in another colour for any outliers."""
    curves = [recording_dots(times[~is_outlier], residuals[~is_outlier], "residuals")]
    if is_outlier.any():
        outliers = recording_dots(times[is_outlier], residuals[is_outlier], "wild points")
        curves.append(outliers._replace(colour=CORAL, weight=2))
    return curves
