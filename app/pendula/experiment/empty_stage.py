"""The empty mechanism, from which Add Part builds. Its [system] has only `bodies = []`.

Everything that plays a system needs a coordinate. So that table is read as another, with one unseen
body at rest, and a pane of glass that shows the plane in which parts go.
"""

from pendula.experiment.experiment import Experiment

EMPTY_SYSTEM: dict[str, object] = {"bodies": []}
EMPTY_MECHANISM = """\
format = 2
title = "My mechanism"

[system]
bodies = []

[values]
g = 9.81
"""

STAND_IN = {
    "about": "An empty stage. Click it, and choose a part in the editor.",
    "coordinates": ["nothing"],
    "bodies": [{"position": ["2 + nothing", 0, "nothing^2"], "opacity": 0, "trail": False}],
    "scenery": [
        {
            "shape": "surface",
            "path": ["u", 0, "v"],
            "over": {"u": [-2, 2], "v": [0, 3]},
            "opacity": 0.1,
            "label": "Click anywhere on this pane",
        },
    ],
}


def is_empty(experiment: Experiment) -> bool:
    """Say whether an `experiment` is the empty mechanism."""
    return experiment.scene.spec is not None and experiment.scene.spec.table == STAND_IN
