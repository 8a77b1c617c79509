"""The right player for an experiment."""

from contextlib import ExitStack, suppress
from dataclasses import replace

from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.pacing import paced
from pendula.maps.live import Frame
from pendula.model.values import Values
from pendula.players.base import Player
from pendula.players.motion import MotionPlayer
from pendula.players.phase_map import MapPlayer
from pendula.progress import Progress
from pendula.simulation.faults import Diverged
from pendula.simulation.precompile import precompile
from pendula.simulation.run import Run
from pendula.simulation.times import END_TIME


def start_player(
    experiment: Experiment,
    map_backend: str,
    progress: Progress | None = None,
    present: Values | None = None,
    known: Frame | None = None,
    time: float = 0.0,
) -> Player:
    """With `progress`, deriving a typed system can be cancelled.

    `present` is a time and state to go on from, and `known` a map that need not be computed again.
    A motion is played up to `time`.
    """
    if progress:
        precompile(experiment, progress)
    experiment = paced(experiment)
    if experiment.view.show == "map":
        return MapPlayer(experiment, map_backend, known)
    if present:
        with suppress(InputError):  # these equations have no meaning there, so it starts again
            experiment = replace(
                experiment, snapshot=Run(experiment.starting_from(present)).snapshot()
            )
    player = MotionPlayer(experiment, not present, progress := progress or (lambda share: None))
    if time:
        with suppress(Diverged):  # it stays where it stopped, and says why
            player.seek(time, progress)
    return player


def player_at(
    experiment: Experiment, time: object, progress: Progress = lambda share: None
) -> Player:
    """At that time, or with None at the one that was saved."""
    saved = experiment.snapshot.time if experiment.snapshot else 0.0
    moment = saved if time is None else END_TIME.read(time)
    player = start_player(
        replace(experiment, snapshot=None) if moment < saved else experiment, "auto"
    )
    with ExitStack() as on_fault:
        on_fault.callback(player.close)
        player.seek(moment, progress)
        on_fault.pop_all()
    notice(*player.advice())
    return player
