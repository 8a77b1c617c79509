"""The right show for an experiment."""

from pendula.shows.base import Progress, Show
from pendula.shows.motion import MotionShow
from pendula.shows.phase_map import MapShow
from pendula.simulation.experiment import Experiment


def start_show(experiment: Experiment, map_backend: str, progress: Progress = lambda share: None) -> Show:
    return MapShow(experiment, map_backend) if experiment.view["show"] == "map" else MotionShow(experiment)
