"""A plot as plain values, which the window and picture files both draw."""

from collections.abc import Sequence
from typing import NamedTuple

from pendula.views.meshes import Array
from pendula.views.theme import Colour

Ends = tuple[float, float]  # of an axis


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
    weight: float = 1  # by which its dots are larger


class Dots(NamedTuple):
    """Points with a colour each. One that is NaN is left out."""

    x: Array
    y: Array
    colours: Array  # a row of red, green and blue for each


class Arrows(NamedTuple):
    """An even grid of directions, in the axes' own units. Each is to be drawn short, and centred on its place.

    Their lengths are about a cell of the grid or less, and say only where the flow is slow.
    """

    x: Array
    y: Array
    dx: Array
    dy: Array


class Plot(NamedTuple):
    """Drawn from the back: `flow`, `earlier`, `curves`, `cloud`, `present`. Only `curves` and `cloud` set the scale."""

    x: Quantity
    y: Quantity
    curves: Sequence[Curve]
    is_log: bool = False
    marks: Sequence[float] = ()  # times at which a value was changed
    x_range: Ends | None = None  # if it is not to follow the curves
    y_range: Ends | None = None
    present: Dots | None = None  # a large dot at the head of each run's curve
    cloud: Dots | None = None  # small dots: the copies of a fan
    flow: Arrows | None = None  # in a faint, neutral colour
    earlier: Sequence[
        Curve
    ] = ()  # runs before this one, oldest first: neutral too, and fainter with age
    has_key: bool = False  # whether the legend names the dots' colours too
