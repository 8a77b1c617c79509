"""What the results that plot themselves share. Matplotlib is imported only when one does."""

from __future__ import annotations

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pendula.api.arguments import wrong_type
from pendula.experiment.experiment import Experiment

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pendula.plots.plot import Quantity

PIXEL_RATIO = 2  # of a picture in a notebook, so that it is sharp on a fine screen


class Plottable:
    """A result that a notebook shows as its plot."""

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the result on `ax`, or on new axes, and return the axes."""
        raise NotImplementedError

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """Give Jupyter the plot as a PNG, with its width on the page."""
        from matplotlib.figure import Figure
        from PIL import Image

        figure = Figure()  # not pyplot's, which the notebook would show a second time
        self.plot(ax=figure.add_subplot())
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=PIXEL_RATIO * figure.dpi, bbox_inches="tight")
        return file.getvalue(), {"width": Image.open(file).width // PIXEL_RATIO}


def axes_for(ax: Any) -> Axes:
    """Give the user's axes `ax`, or those of a new pyplot figure if that is None."""
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        _, axes = pyplot.subplots(layout="constrained")
        return axes
    if not isinstance(ax, Axes):
        raise wrong_type("ax", ax, "Matplotlib's Axes")
    return ax


def labels_of(experiment: Experiment, names: Iterable[str]) -> dict[str, Quantity]:
    """Give the label and unit for each name.

    Angles stay in radians, so that a user's own curves fit the same axes.

    Args:
        experiment: What the names belong to.
        names: Of columns or values.
    """
    from pendula.plots.plot import Quantity, quantities

    known = {}
    for name, value in experiment.declared.items():
        known[name] = Quantity(value.label or name, value.unit)
    for name, quantity in quantities(experiment).items():
        known[name] = quantity._replace(unit=quantity.unit.replace("°", "rad"))
    return {name: known.get(name, Quantity(name, "")) for name in names}
