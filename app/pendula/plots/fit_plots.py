"""A recording, the model and their residuals as plots."""

import math

import numpy as np

from pendula.experiment.experiment import Experiment
from pendula.fitting.measurement import Channel, Trace
from pendula.fitting.pose import GAP
from pendula.fitting.signals import some
from pendula.plots.plot import Curve, Plot, Quantity
from pendula.plots.quantities import quantities
from pendula.simulation.run import Array
from pendula.views.map_colours import in_degrees
from pendula.views.theme import CORAL, PINK, TEAL

RECORDED = PINK
MODEL_TIME, RECORDING_TIME = Quantity("t", "s", "t"), Quantity("Time in the recording", "s", "t")
MOST_POINTS = 10_000  # of a channel, at which the model is drawn
MOST_CROSSINGS = 80  # of the middle. A line with more fills the plot, and goes behind the points.
MOST_DOTS = 5000  # in a plot. Many more would cost the view its frames.


def shown(experiment: Experiment, channel: Channel) -> tuple[Quantity, float]:
    """Under the model's label if it is one of the model's columns, and the factor that puts an angle in degrees."""
    own = quantities(experiment).get(channel.formula.strip())
    factor, unit = in_degrees(
        "rad" if channel.is_angle else channel.unit or (own.unit if own else "")
    )
    return Quantity(own.label if own else channel.name, unit), factor


def dots(x: Array, y: Array, label: str = "recording") -> Curve:
    rows = some(len(x), MOST_DOTS)
    return Curve(label, RECORDED, x[rows], y[rows], "dots", 1.3 if len(x) < 1000 else 1)


def trace_plots(
    experiment: Experiment, trace: Trace, origin: float | None = None, end: float = math.inf
) -> tuple[Plot, Plot]:
    """The model among the points, and the residuals, up to the model's time `end`.

    With an `origin`, which is added to the times, they are on the recording's clock.
    """
    x, (y, factor) = (
        MODEL_TIME if origin is None else RECORDING_TIME,
        shown(experiment, trace.channel),
    )
    kept = some(len(trace.model), MOST_POINTS)
    is_dense = (
        np.count_nonzero(np.diff(trace.model[kept] > np.median(trace.channel.values[kept])))
        > MOST_CROSSINGS
    )
    kept = kept[trace.channel.times[kept] <= end]
    times, is_wild = trace.channel.times[kept] + (origin or 0), trace.is_wild[kept]
    measured, model, residuals = (
        factor * each[kept] for each in (trace.channel.values, trace.model, trace.residuals)
    )
    steps = np.diff(times)
    gaps = 1 + np.flatnonzero(steps > (GAP * np.median(steps) if len(steps) else 0))
    line = Curve("model", TEAL, np.insert(times, gaps, np.nan), np.insert(model, gaps, np.nan))
    misses = [dots(times[~is_wild], residuals[~is_wild], "residuals")]
    if is_wild.any():
        misses.append(
            dots(times[is_wild], residuals[is_wild], "wild points")._replace(colour=CORAL, weight=2)
        )
    return (
        Plot(x, y, [dots(times, measured), line][:: -1 if is_dense else 1], has_key=True),
        Plot(x, Quantity("Residual", y.unit), misses, has_key=len(misses) > 1),
    )
