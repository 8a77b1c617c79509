"""What results that plot themselves have in common. Matplotlib is imported only when one does."""

from __future__ import annotations

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pendula.api.checks import wrong_type
from pendula.experiment.experiment import Experiment

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pendula.plots.plot import Quantity

SHARPNESS = 2  # pixels for each of the page's, for fine screens


class Plotted:
    """A notebook shows its plot."""

    def plot(self, *, ax: Axes | None = None) -> Axes:
        raise NotImplementedError

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        from matplotlib.figure import Figure
        from PIL import Image

        figure, file = (
            Figure(),
            io.BytesIO(),
        )  # not pyplot's, which the notebook would show a second time
        self.plot(ax=figure.add_subplot())
        figure.savefig(file, format="png", dpi=SHARPNESS * figure.dpi, bbox_inches="tight")
        return file.getvalue(), {"width": Image.open(file).width // SHARPNESS}


def axes_for(given: Any) -> Axes:
    """Those given, or those of a new figure of pyplot's."""
    from matplotlib.axes import Axes

    if given is None:
        from matplotlib import pyplot

        return pyplot.subplots(layout="constrained")[1]
    if not isinstance(given, Axes):
        raise wrong_type("ax", given, "Matplotlib's Axes")
    return given


def labels_of(experiment: Experiment, names: Iterable[str]) -> dict[str, Quantity]:
    """Of columns and values. Angles stay in radians, so that a user's own curves fit the same axes."""
    from pendula.plots.plot import Quantity
    from pendula.plots.quantities import quantities

    known = {
        name: Quantity(value.label or name, value.unit)
        for name, value in experiment.declared.items()
    }
    known |= {
        name: each._replace(unit=each.unit.replace("°", "rad"))
        for name, each in quantities(experiment).items()
    }
    return {name: known.get(name, Quantity(name, "")) for name in names}
