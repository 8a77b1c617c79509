"""The links on a stand, their bobs shading from teal at the top to amber at the tip."""

import numpy as np

from pendula.views.drawing.geometry import Array
from pendula.views.linkage import Arm, Linkage
from pendula.views.theme import AMBER, CORAL, PURPLE, TEAL, Colour
from pendula.views.view import Row, Rows

_COLOURS_FROM_TIP = np.array([AMBER, CORAL, PURPLE, TEAL])


class SceneView(Linkage):
    """The chain, with one arm for each link."""

    def arms(self) -> list[Arm]:
        """List the links, from the pivot down."""
        values = self.values
        arms = []
        for number, colour in enumerate(_colours_from_top(values["links"]), start=1):
            arms.append(Arm(f"theta{number}", values[f"l{number}"], values[f"m{number}"], colour))
        return arms

    def arm_ends(self, rows: Row | Rows) -> Array:
        """Give the bobs in these `rows`, as an array of (links, ..., 3).

        `system_positions` gives the same, but its formulas are a separate sum for each bob, and
        would slow every frame of a long chain. A test holds the two equal.
        """
        numbers = range(1, self.values["links"] + 1)
        angles = np.array([rows[f"theta{number}"] for number in numbers])
        lengths = np.array([self.values[f"l{number}"] for number in numbers])
        directions = np.stack([np.sin(angles), np.zeros_like(angles), -np.cos(angles)], axis=-1)
        links = (directions.T * lengths).T
        return np.asarray(np.cumsum(links, axis=0))


def _colours_from_top(count: int) -> list[Colour]:
    """Give so many colours, evenly spaced along the gradient. One alone is the tip's."""
    stops = np.arange(len(_COLOURS_FROM_TIP))
    places = np.linspace(0, stops[-1], count)[::-1]
    reds, greens, blues = (np.interp(places, stops, channel) for channel in _COLOURS_FROM_TIP.T)
    return list(zip(reds, greens, blues, strict=True))
