"""Two arms on a stand. An arm with inertia of its own is drawn as a bar."""

import numpy as np

from pendula.views.drawing.geometry import Array
from pendula.views.linkage import Arm, Linkage
from pendula.views.theme import AMBER, TEAL, Colour
from pendula.views.view import Row, Rows


class SceneView(Linkage):
    """The double pendulum."""

    def arms(self) -> list[Arm]:
        """List the upper arm and the lower one."""
        return [self._arm(1, TEAL), self._arm(2, AMBER)]

    def _arm(self, number: int, colour: Colour) -> Arm:
        """Describe the upper arm for a `number` of 1, or the lower for 2."""
        return Arm(
            angle=f"theta{number}",
            length=self.values[f"l{number}"],
            mass=self.values[f"m{number}"],
            colour=colour,
            centre=self.values[f"com{number}"],
            is_rigid=self.values[f"inertia{number}"] > 0,
        )

    def arm_ends(self, rows: Row | Rows) -> Array:
        """Read the arms' ends from the columns of these `rows`, as an array of (2, ..., 3)."""
        ends = np.zeros((2, *np.shape(rows["x1"]), 3))
        for index, number in enumerate((1, 2)):
            ends[index, ..., 0] = rows[f"x{number}"]
            ends[index, ..., 2] = rows[f"z{number}"]
        return ends
