"""The right player for an experiment."""

from contextlib import suppress
from dataclasses import replace

from pendula.errors import InputError
from pendula.maps.live import Frame
from pendula.mechanics.values import Values
from pendula.players.base import Player, Progress
from pendula.players.motion import MotionPlayer
from pendula.players.phase_map import MapPlayer
from pendula.simulation.experiment import Experiment
from pendula.simulation.pacing import paced
from pendula.simulation.precompile import precompile
from pendula.simulation.run import Run


def start_player(
    experiment: Experiment,
    map_backend: str,
    progress: Progress | None = None,
    present: Values | None = None,
    known: Frame | None = None,
) -> Player:
    """With `progress`, deriving a typed system can be cancelled.

    `present` is a time and state to go on from, and `known` a map that need not be computed again.
    """
    if progress:
        precompile(experiment, progress)
    experiment = paced(experiment)
    if experiment.view.show == "map":
        return MapPlayer(experiment, map_backend, known)
    if present:
        with suppress(InputError):  # these equations have no meaning there, so it starts again
            experiment = replace(experiment, snapshot=Run(experiment.starting_from(present)).snapshot())
    return MotionPlayer(experiment)
