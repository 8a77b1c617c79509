"""Playing a take again, for its film."""

from contextlib import suppress
from dataclasses import replace

from pendula.experiment.experiment import Experiment
from pendula.model.values import Values
from pendula.players.base import Player
from pendula.players.films.player import PlayerOpener
from pendula.players.films.take import MapMarks, Moment, Take
from pendula.players.maps.player import MapPlayer
from pendula.players.trajectory.player import Grip, MotionPlayer
from pendula.progress import Progress
from pendula.render.painter import Picture
from pendula.simulation.faults import Diverged


class TakePlayer:
    """Shows any time of a take, as a `FilmPlayer` does of a storyboard. The take stays as it is.

    Args:
        take: One that is finished.
        open_player: Starts a player for an experiment.
        view: Settings of [view] that hold throughout, such as a clean frame.

    Attributes:
        player: Has the settings and the simulated time of the moment on show.
    """

    def __init__(self, take: Take, open_player: PlayerOpener, view: Values) -> None:
        self._take = take
        self._open_player = open_player
        self._view = view
        self._moment = take.moments[0]
        self._experiment = self._moment.experiment.changed(view=view)
        self._source = self._open(self._moment)  # plays the moment's past
        self.player = self._source

    def seek(self, time: float, progress: Progress) -> None:
        """Go to a `time` since the take began, in s, telling `progress` how far it is."""
        last = self._moment
        moment = self._take.moment_at(time)
        self._moment = moment
        if moment.experiment is not last.experiment:
            self._experiment = moment.experiment.changed(view=self._view)
        if moment.past is not last.past:
            self._source.close()
            self._source = self._open(moment)
        if isinstance(self._source, MotionPlayer):
            self.player = self._replayed(self._source, progress)
            return
        experiment = self._map_experiment()
        if not self._source.adopt(experiment):
            self._source.close()
            self._source = self._open_player(experiment)
        self._source.seek(moment.clock, progress)
        self.player = self._source

    def _open(self, moment: Moment) -> Player:
        """Start a player of the past of a `moment`, with that moment's [view]."""
        if moment.past.player is None:
            return self._open_player(self._experiment)
        motion = moment.past.player.copy()
        motion.adopt(replace(motion.experiment, view=self._experiment.view))
        return motion

    def _map_experiment(self) -> Experiment:
        """Give the moment's map, with the camera, which decides how many pixels it needs."""
        camera = self._moment.camera
        view = {"camera": (camera.azimuth, camera.elevation, camera.zoom), "pan": camera.pan}
        experiment = self._experiment.changed(view=view)
        marks = self._moment.marks
        painted = self._source.painted if isinstance(self._source, MapPlayer) else None
        is_panning = isinstance(marks, MapMarks) and marks.is_panning
        if is_panning and painted and not painted.colouring.cyclic:
            # As in the window, the colours hold until the drag ends. They would flicker otherwise.
            colouring = painted.colouring
            return experiment.changed(map={"range": f"{colouring.low}:{colouring.high}"})
        return experiment

    def _replayed(self, motion: MotionPlayer, progress: Progress) -> MotionPlayer:
        """Bring a `motion` to the moment, and give the player that shows it."""
        clock = self._moment.clock
        if clock < motion.time:
            motion.jump_to(clock)
        with suppress(Diverged):  # the window stayed where it stopped, too
            motion.seek(clock, progress)
        # Of several changes at one time, as in a pause, a run remembers only the last. Adopting
        # another would make it forget what was to come.
        if not self._experiment.has_path_of(motion.experiment):
            motion = motion.copy()
        if motion.experiment is not self._experiment:
            motion.adopt(self._experiment)
        marks = self._moment.marks
        motion.replayed_grip = marks if isinstance(marks, Grip) else None
        return motion

    def picture(self) -> Picture:
        """Give the moment on show, through the camera that the user had."""
        moment = self._moment
        if isinstance(self.player, MapPlayer):
            return self._map_picture(self.player)
        picture = self.player.picture(moment.camera)
        seen = moment.framing
        if seen is None or picture.framing.carrier is not None:
            return picture
        framing = replace(picture.framing, bounds=seen.bounds, gliding_from=seen.gliding_from)
        return replace(picture, framing=framing)

    def _map_picture(self, player: MapPlayer) -> Picture:
        """Give the picture of a map's `player`, with what the pointer had put on the map."""
        marks = self._moment.marks
        if isinstance(marks, MapMarks):
            player.zoom_box = marks.zoom_box
            player.preview = marks.preview
        picture = player.picture(self._moment.camera)
        player.zoom_box = None
        player.preview = None  # or the player would stop the window's own
        return picture

    def close(self) -> None:
        """Stop any work in the background."""
        self._source.close()
