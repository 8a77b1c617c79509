"""Two arms on a stand. An arm with inertia of its own is drawn as a bar."""

from pendula.views.linkage import Arm, Linkage
from pendula.views.theme import AMBER, TEAL


class SceneView(Linkage):
    def arms(self) -> list[Arm]:
        values = self.values
        return [
            Arm(
                f"theta{i}",
                values[f"l{i}"],
                values[f"m{i}"],
                colour,
                values[f"com{i}"],
                values[f"inertia{i}"] > 0,
            )
            for i, colour in ((1, TEAL), (2, AMBER))
        ]
