"""The links on a stand, their bobs shading from teal at the top to amber at the tip."""

import numpy as np

from pendula.views.linkage import Arm, Linkage
from pendula.views.theme import AMBER, CORAL, PURPLE, TEAL


class SceneView(Linkage):
    def arms(self) -> list[Arm]:
        values, stops = self.values, np.array([AMBER, CORAL, PURPLE, TEAL])
        shares = np.linspace(0, 3, values["links"])[::-1]
        colours = np.column_stack([np.interp(shares, range(4), part) for part in stops.T])
        return [
            Arm(f"theta{i}", values[f"l{i}"], values[f"m{i}"], tuple(c))
            for i, c in enumerate(colours, 1)
        ]
