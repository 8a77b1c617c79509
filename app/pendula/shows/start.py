"""The right show for an experiment."""

from contextlib import suppress
from dataclasses import replace

from pendula.errors import InputError
from pendula.maps.live import Frame
from pendula.mechanics.values import Values
from pendula.shows.base import Progress, Show
from pendula.shows.motion import MotionShow
from pendula.shows.phase_map import MapShow
from pendula.simulation.experiment import Experiment
from pendula.simulation.rehearsal import rehearse
from pendula.simulation.run import Run


def start_show(
    experiment: Experiment,
    map_backend: str,
    progress: Progress | None = None,
    present: Values | None = None,
    known: Frame | None = None,
) -> Show:
    """With `progress`, deriving a typed system can be cancelled.

    `present` is a time and state to go on from, and `known` a map that need not be computed again.
    """
    if progress:
        rehearse(experiment, progress)
    if experiment.view["show"] == "map":
        return MapShow(experiment, map_backend, known)
    if present:
        with suppress(InputError):  # these equations have no meaning there, so it starts again
            there = experiment.changed({name: present[name] for name in experiment.start})
            experiment = replace(experiment, snapshot=Run(there, present["t"]).snapshot())
    return MotionShow(experiment)
