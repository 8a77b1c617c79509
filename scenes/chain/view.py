"""The links on a stand, their bobs shading from teal at the top to amber at the tip."""

import numpy as np

from pendula.views.linkage import Arm, Linkage
from pendula.views.theme import AMBER, CORAL, PURPLE, TEAL, Colour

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


def _colours_from_top(count: int) -> list[Colour]:
    """Give so many colours, evenly spaced along the gradient. One alone is the tip's."""
    stops = np.arange(len(_COLOURS_FROM_TIP))
    places = np.linspace(0, stops[-1], count)[::-1]
    reds, greens, blues = (np.interp(places, stops, channel) for channel in _COLOURS_FROM_TIP.T)
    return list(zip(reds, greens, blues, strict=True))
