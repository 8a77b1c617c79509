"""A plot as plain values, which the window and picture files both draw."""

from collections.abc import Sequence
from typing import NamedTuple

from pendula.render.meshes import Array
from pendula.render.theme import Colour


class Quantity(NamedTuple):
    label: str
    unit: str
    column: str = ""  # in a run's rows

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


class Curve(NamedTuple):
    """NaN breaks it."""

    label: str
    colour: Colour
    x: Array
    y: Array
    style: str = "line"  # or "guide" or "dots"


class Plot(NamedTuple):
    x: Quantity
    y: Quantity
    curves: Sequence[Curve]
    is_log: bool = False
    marks: Sequence[float] = ()  # times at which a value was changed
    x_range: tuple[float, float] | None = None  # if it is not to follow the curves
