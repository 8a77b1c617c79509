"""The right show for an experiment."""

from pendula.shows.base import Progress, Show
from pendula.shows.motion import MotionShow
from pendula.shows.phase_map import MapShow
from pendula.simulation.experiment import Experiment
from pendula.simulation.rehearsal import rehearse


def start_show(experiment: Experiment, map_backend: str, progress: Progress | None = None) -> Show:
    """With `progress`, a typed system is derived where it can be cancelled."""
    if progress:
        rehearse(experiment, progress)
    return MapShow(experiment, map_backend) if experiment.view["show"] == "map" else MotionShow(experiment)
