"""The region that a map shows in a picture of another shape: a wider one, never a stretched one."""

import math

from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import NamedRange
from pendula.model.values import START, Number

_SAME_SHAPE = 1e-9  # a region whose shape is so near to the wanted one is left exactly as it is


def true_aspect(experiment: Experiment) -> float:
    """Give the width over the height at which the region of an `experiment` is not stretched.

    Axes of one unit get one scale. Others have no scale in common, and keep that of the map's size.
    """
    x = experiment.map.x
    y = experiment.map.y
    across = experiment.declared.get(x.name)
    up = experiment.declared.get(y.name)
    if across and up and across.unit and across.unit == up.unit:
        return _width(x) / _width(y)
    return experiment.map.size.width / experiment.map.size.height


def reshaped_region(experiment: Experiment, widening: float) -> dict[str, NamedRange]:
    """Give the axes "x" and "y" of a region that has another shape, at the same scale.

    One axis grows about its middle. If its value's limits stop it, the other is cut to suit.

    Args:
        experiment: Has the map's own region.
        widening: The new width over height, as a multiple of the old. Below 1 it is taller.
    """
    axes = experiment.map.axes
    if abs(widening - 1) < _SAME_SHAPE:
        return axes
    growing, other = ("x", "y") if widening > 1 else ("y", "x")
    growth = max(widening, 1 / widening)
    span = axes[growing]
    wanted_width = growth * _width(span)
    least, most = _furthest_ends(experiment, span)

    grown = _scaled(span, growth)
    if wanted_width > most - least:
        grown = NamedRange(span.name, least, most)
        axes[other] = _scaled(axes[other], _width(grown) / wanted_width)
    elif grown.low < least:
        grown = NamedRange(span.name, least, least + wanted_width)
    elif grown.high > most:
        grown = NamedRange(span.name, most - wanted_width, most)
    axes[growing] = grown
    return axes


def _width(span: NamedRange) -> float:
    return span.high - span.low


def _scaled(span: NamedRange, factor: float) -> NamedRange:
    """Make a `span` wider by a `factor`, about its middle. A centred one keeps its symmetry."""
    middle = span.low / 2 + span.high / 2
    half_width = factor * _width(span) / 2
    return NamedRange(span.name, middle - half_width, middle + half_width)


def _furthest_ends(experiment: Experiment, span: NamedRange) -> tuple[float, float]:
    """Give how far an axis may grow: half way to its value's limits, which are often singular.

    A typed mass or length declares no limit, so a parameter also keeps its sign.
    """
    declared = experiment.declared.get(span.name)
    if not isinstance(declared, Number):  # the map will refuse this axis
        return -math.inf, math.inf
    least = max(declared.above, declared.least)
    most = declared.most
    if declared.group != START and span.low >= 0:
        least = max(least, 0)
    if declared.group != START and span.high <= 0:
        most = min(most, 0)
    return max(least, (least + span.low) / 2), min(most, (most + span.high) / 2)
