"""Making the right player for an experiment. The maps are imported only when one is asked for."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.pacing import paced
from pendula.model.values import Values
from pendula.players.base import Player, ignore_progress
from pendula.players.trajectory.player import MotionPlayer
from pendula.progress import Progress
from pendula.simulation.faults import Diverged
from pendula.simulation.precompile import precompile
from pendula.simulation.run import Run
from pendula.simulation.times import END_TIME

if TYPE_CHECKING:
    from pendula.maps.live import LivePicture
    from pendula.views.maps.layout import CameraPath


def start_player(
    experiment: Experiment,
    map_backend: str,
    progress: Progress | None = None,
    present: Values | None = None,
    known: "LivePicture | None" = None,
    time: float = 0.0,
) -> Player:
    """Make the player of a motion or of a map, whichever the experiment shows.

    Args:
        experiment: What to play.
        map_backend: "cpu", "gpu" or "auto", for a map.
        progress: Is told how far it is, and may raise to cancel. If it is given, a typed system is
            derived in a child process, so that that can be cancelled too.
        present: For a motion, a time "t" and a state to go on from, in place of its start.
        known: For a map, a frame that is used if it is of this very map.
        time: For a motion, the time to play up to, in s.
    """
    if progress is None:
        progress = ignore_progress
    else:
        precompile(experiment, progress)
    # Scale any default times and sliders to the system's own, which may be far from everyday.
    experiment = paced(experiment)
    if experiment.view.show == "map":
        from pendula.players.maps.player import MapPlayer

        return MapPlayer(experiment, map_backend, known)

    if present:
        with suppress(InputError):  # these equations have no meaning there, so it starts again
            snapshot = Run(experiment.starting_from(present)).snapshot()
            experiment = replace(experiment, snapshot=snapshot)
    player = MotionPlayer(experiment, may_have_past=not present, progress=progress)
    if time:
        with suppress(Diverged):  # it stays where it stopped, and its `fault` says why
            player.seek(time, progress)
    return player


def prepare_player(experiment: Experiment, map_backend: str) -> Player | None:
    """Start a motion's player ahead of its turn. A map's would compute, so it is only compiled.

    Args:
        experiment: What will be played.
        map_backend: "cpu", "gpu" or "auto", for a map.
    """
    if experiment.view.show == "motion":
        return start_player(experiment, map_backend)
    from pendula.players.maps.player import prepare_map

    prepare_map(paced(experiment), map_backend)
    return None


def offscreen_player(
    experiment: Experiment, size: tuple[int, int] | None = None, camera_path: "CameraPath" = "fixed"
) -> Player:
    """Make a player that is looked at only after `seek`, as for a picture or a film.

    Args:
        experiment: What to play.
        size: The pixels that its scene will get, which a map is computed for. Without them, a map
            has its own size and region.
        camera_path: How the camera will move, which decides how a map is framed.
    """
    if experiment.view.show != "map":
        return start_player(experiment, "auto")
    from pendula.players.maps.picture_player import MapPicturePlayer
    from pendula.players.maps.player import MapPlayer

    if size is None:
        return MapPlayer(paced(experiment), has_drafts=False)
    return MapPicturePlayer(paced(experiment), size, camera_path)


def player_at(
    experiment: Experiment,
    time: object,
    progress: Progress = ignore_progress,
    size: tuple[int, int] | None = None,
) -> Player:
    """Make a player and bring it to a time. Its advice is given as notices.

    Args:
        experiment: What to play.
        time: In s, as the user gave it. None means the time that was saved with the experiment,
            or if there is none, a motion's start or a map's end.
        progress: Is told how far it is.
        size: The pixels that its scene will get in a picture, if it is for one.
    """
    saved_time = experiment.snapshot.time if experiment.snapshot else 0.0
    target = saved_time if time is None else END_TIME.read(time)
    if target < saved_time:
        experiment = replace(experiment, snapshot=None)
    player = offscreen_player(experiment, size)
    if time is None and experiment.view.show == "map":
        target = player.time
    try:
        player.seek(target, progress)
    except BaseException:
        player.close()
        raise
    notice(*player.advice())
    return player
