"""A plot as plain values, which the window and Matplotlib both draw, and what a run can plot."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pendula.dynamics.derivation import derive
from pendula.dynamics.rows import KINETIC, MOMENTUM, POTENTIAL, key
from pendula.experiment.experiment import Experiment
from pendula.model.values import subscript
from pendula.views.drawing.geometry import Array
from pendula.views.theme import Colour

AxisLimits = tuple[float, float]  # the low and the high end
PlotLimits = tuple[AxisLimits, AxisLimits]  # of the horizontal axis, and of the vertical one


class Quantity(NamedTuple):
    """What an axis shows.

    Attributes:
        label: Its name, as people read it.
        unit: Its unit. "°" marks an angle that is stored in radians and plotted in degrees.
        column: Its column in a run's rows, or "" if it has none.
    """

    label: str
    unit: str
    column: str = ""

    @property
    def title(self) -> str:
        """The label with its unit, such as "x (m)"."""
        if not self.unit:
            return self.label
        return f"{self.label} ({self.unit})"


class Curve(NamedTuple):
    """A line, or dots of one colour.

    Attributes:
        label: Its name in the legend.
        colour: Red, green and blue, from 0 to 1.
        x: The points' horizontal values, of shape (points,). NaN breaks a line. The Matplotlib
            renderer also takes (runs, points), for an ensemble.
        y: Their vertical values, likewise.
        style: "line", "dots", or "guide" for a dashed line.
        weight: The factor by which its dots are enlarged.
        variant: Chooses a line's dashes, or the dots' shape, in Matplotlib. 0 is plain.
    """

    label: str
    colour: Colour
    x: Array
    y: Array
    style: str = "line"
    weight: float = 1
    variant: int = 0


class ColouredDots(NamedTuple):
    """Points that each have their own colour. One that is NaN is left out.

    Attributes:
        x: Their horizontal values, of shape (points,).
        y: Their vertical values.
        colours: Red, green and blue, of shape (points, 3).
    """

    x: Array
    y: Array
    colours: Array


class FlowArrows(NamedTuple):
    """Arrows on an even grid, which show the direction of the flow.

    An arrow is at most about one cell of the grid long. Its length shows only where the flow is
    slow. All four arrays have the shape (arrows,), and are in the axes' own units.

    Attributes:
        x: The horizontal place of each arrow's middle.
        y: Its vertical place.
        dx: Its horizontal extent.
        dy: Its vertical extent.
    """

    x: Array
    y: Array
    dx: Array
    dy: Array


class Plot(NamedTuple):
    """All that one pair of axes shows.

    From the back, the layers are `flow`, `earlier`, `curves`, `cloud` and `present`. Only `curves`
    and `cloud` set the ranges of the axes.

    Attributes:
        x: What the horizontal axis shows.
        y: What the vertical axis shows.
        curves: The lines and dots.
        is_log: Whether the vertical axis is logarithmic.
        marks: The times at which a value was changed, which are drawn as vertical lines.
        x_range: The horizontal limits, or None to follow the curves.
        y_range: The vertical limits, likewise.
        present: A large dot at the head of each run's curve.
        cloud: Small dots, for the copies of a fan.
        flow: Arrows in a faint, neutral colour.
        earlier: The runs before this one, oldest first. They are neutral too, and fade with age.
        legend_names_dots: Whether the legend names the curves that are dots, as well as the lines.
    """

    x: Quantity
    y: Quantity
    curves: Sequence[Curve]
    is_log: bool = False
    marks: Sequence[float] = ()
    x_range: AxisLimits | None = None
    y_range: AxisLimits | None = None
    present: ColouredDots | None = None
    cloud: ColouredDots | None = None
    flow: FlowArrows | None = None
    earlier: Sequence[Curve] = ()
    legend_names_dots: bool = False


def told_apart(plot: Plot) -> Plot:
    """Give each line of `plot` its own dashes, and each set of dots its own shape, for print."""
    seen: Counter[str] = Counter()
    curves = []
    for curve in plot.curves:
        curves.append(curve._replace(variant=seen[curve.style]))
        seen[curve.style] += 1
    return plot._replace(curves=curves)


def display_factor(quantity: Quantity) -> float:
    """Give the factor from the stored values of `quantity` to the plotted ones."""
    if quantity.unit == "°":
        return 180 / math.pi
    return 1.0


def quantities(experiment: Experiment) -> dict[str, Quantity]:
    """List, by name, the columns of a run of `experiment` that can be plotted or colour a trail."""
    equations = derive(experiment.system)
    labels = experiment.labels
    found = {}
    for name in equations.columns:
        label, unit = labels.get(name, (name, ""))
        found[name] = Quantity(label, unit, name)
    for name in equations.angles:
        found[name] = found[name]._replace(unit="°")

    derived = _momenta(experiment)
    if equations.has_energy:
        derived["kinetic"] = Quantity("Kinetic energy", "J", KINETIC)
        derived["potential"] = Quantity("Potential energy", "J", POTENTIAL)
    for name, quantity in derived.items():
        found.setdefault(name, quantity)  # a user's own names win
    return found


def _momenta(experiment: Experiment) -> dict[str, Quantity]:
    """List the generalised momenta, which only a Lagrangian system without a chart offers.

    A system with a chart is computed in other coordinates than those that users see.
    """
    system = experiment.system
    if not system.is_lagrangian or system.chart:
        return {}
    equations = derive(system)
    momenta = {}
    # A freedom is the coordinate that one of the speeds moves most.
    for index, freedom in enumerate(equations.freedoms):
        unit = "kg·m²/s" if freedom.name in system.unitless_coordinates else "kg·m/s"
        name = freedom.name
        if index >= len(system.coordinates):  # it is no coordinate, so its speed names it
            name = equations.partners[name]
        label = f"Momentum p{subscript(index + 1)}"
        momenta[f"p_{name}"] = Quantity(label, unit, key(MOMENTUM, index))
    return momenta
