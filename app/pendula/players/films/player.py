"""Playing a film: a player that is kept to what a storyboard says.

In a motion, a keyframed parameter changes in flight, as by its slider. It does so in steps, at each
keyframe and at each tick of a fixed grid, and in each step it has the value of that step's middle.
So the path is the same at any frame rate.
"""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from pendula.experiment.experiment import Experiment
from pendula.players.base import Player
from pendula.players.films.storyboard import Storyboard
from pendula.players.start import offscreen_player, start_player
from pendula.players.trajectory.player import MotionPlayer
from pendula.progress import Progress
from pendula.render.painter import Picture
from pendula.views.drawing.drawables import Sprite
from pendula.views.lookahead import Lookahead, joined, look_ahead
from pendula.views.text import Label, format_named_value

if TYPE_CHECKING:
    from pendula.players.films.steady_map import SteadyMap

TICKS_PER_SECOND = 60  # of film
MAX_LOOKAHEADS = 4  # keyframes whose motions are framed
KEPT_PAST = 1.0  # everyday seconds of changes, which a fan may have yet to follow

PlayerOpener = Callable[[Experiment], Player]


class FilmSource(Protocol):
    """What a film's frames are taken from.

    Attributes:
        player: Is at the present moment. A seek may put another in its place.
    """

    player: Player

    def seek(self, time: float, progress: Progress) -> None:
        """Go to a `time` in the film, in s, telling `progress` how far it is."""

    def picture(self) -> Picture:
        """Give the present moment, from the film's camera."""

    def close(self) -> None:
        """Stop any work in the background."""


class FilmPlayer:
    """Plays a film. It is looked at only after `seek`.

    Args:
        storyboard: The film's plan.
        open_player: Makes the player of an experiment.
        steady_map: Gives a map's frames their colours and accuracy. Without it, each has its own.

    Attributes:
        player: Is at the present moment. A seek may put another in its place.
        time: The present moment in the film, in s.
    """

    player: Player

    def __init__(
        self,
        storyboard: Storyboard,
        open_player: PlayerOpener = offscreen_player,
        steady_map: "SteadyMap | None" = None,
    ) -> None:
        self._storyboard = storyboard
        self._open_player = open_player
        self._steady_map = steady_map
        self._value_times = [key.time for key in storyboard.keyframes if key.values]
        self._next_step = 0.0  # the time in the film at which the values next change
        self._last_seek = 0.0  # in simulated time
        self.time = 0.0
        self._lookahead: Lookahead | None = None
        self._take_on(open_player(self._first_experiment()))
        self._own_camera = self.player.camera

    def _take_on(self, player: Player) -> None:
        """Go on with a new `player`. A motion whose values change is framed once for them all."""
        self.player = player
        if not (self._value_times and isinstance(player, MotionPlayer)):
            return
        # Each set of values would be framed by its own chaotic run, and the picture would shake.
        if not self._lookahead:
            times = sorted({0.0, *self._value_times})
            chosen = np.unique(np.linspace(0, len(times) - 1, MAX_LOOKAHEADS).round().astype(int))
            keyed = [self._storyboard.experiment_at(times[index]) for index in chosen]
            runs = [look_ahead(experiment, player.view.bodies) for experiment in keyed]
            self._lookahead = joined(runs)
        player.make_room_for(self._lookahead)
        player.marks_changes = False

    def _first_experiment(self) -> Experiment:
        storyboard = self._storyboard
        if storyboard.experiment.view.show == "map":
            return self._map_at(0)
        if storyboard.restarts and storyboard.restarts[0].begin == 0:
            return replace(storyboard.experiment_at(0), snapshot=None)
        if storyboard.experiment.snapshot:  # the first values then take over in flight
            return storyboard.experiment
        return storyboard.experiment_at(0)

    def _map_at(self, time: float) -> Experiment:
        """Give the experiment of a map at a `time` in the film."""
        experiment = self._storyboard.experiment_at(time)
        if self._steady_map:
            experiment = experiment.changed(map=self._steady_map.settings_at(time))
        return replace(experiment, snapshot=self._storyboard.experiment.snapshot)

    def seek(self, time: float, progress: Progress) -> None:
        """Go to a `time` in the film, in s, telling `progress` how far it is.

        To go back, a motion whose values change is played again from the film's beginning.
        """
        if not isinstance(self.player, MotionPlayer):
            self._show_map(time)
        elif self._value_times:
            self._follow_values(time, progress)
        self._go_to_clock(self._storyboard.clock_at(time), progress)
        self.time = time

    def _show_map(self, time: float) -> None:
        experiment = self._map_at(time)
        if self._storyboard.camera_path == "free":  # a nearer camera needs more pixels
            camera = self._storyboard.camera_at(time, self._own_camera)
            view = {"camera": (camera.azimuth, camera.elevation, camera.zoom)}
            experiment = experiment.changed(view=view)
        if not self.player.adopt(experiment):  # a value such as a delay changes the system
            self._open(experiment)

    def _follow_values(self, time: float, progress: Progress) -> None:
        """Make all the changes of a motion's values that are due by a `time` in the film."""
        storyboard = self._storyboard
        if time < self.time:
            self._open(self._first_experiment())
            self._next_step = 0.0
        begun = bisect_right(storyboard.restarts, time, key=lambda restart: restart.begin)
        if begun and storyboard.restarts[begun - 1].end >= self._next_step:
            self._next_step = min(time, storyboard.restarts[begun - 1].end)
            self._open(replace(storyboard.experiment_at(self._next_step), snapshot=None))
            if storyboard.is_posing(time):
                return
        while self._next_step <= time:
            progress(0)
            self._take_step(progress)

    def _take_step(self, progress: Progress) -> None:
        """Play up to the next step, and give the values that hold during it."""
        storyboard = self._storyboard
        begin = self._next_step
        self._next_step = self._step_after(begin)
        values = storyboard.values_at((begin + self._next_step) / 2)
        player = self._motion
        if values.items() <= player.playback.run.experiment.values.items():
            return
        clock = storyboard.clock_at(begin)
        # A seek lets the fan catch up, and the past go.
        since_seek = clock - self._last_seek
        if clock < player.time or since_seek > KEPT_PAST * storyboard.experiment.tempo:
            self._go_to_clock(clock, progress)
        experiment = player.experiment.changed(values)
        if not self._motion.change_at(clock, experiment):
            self._go_to_clock(clock, progress)
            self._continue_as(experiment)

    def _step_after(self, time: float) -> float:
        """Give the first tick, or the first keyframe with values, after a `time` in the film."""
        tick = round(time * TICKS_PER_SECOND)
        if tick / TICKS_PER_SECOND <= time:
            tick += 1
        passed = bisect_right(self._value_times, time)
        next_keyframe = self._value_times[passed] if passed < len(self._value_times) else math.inf
        return min(tick / TICKS_PER_SECOND, next_keyframe)

    @property
    def _motion(self) -> MotionPlayer:
        assert isinstance(self.player, MotionPlayer)
        return self.player

    def _go_to_clock(self, clock: float, progress: Progress) -> None:
        """Bring the player to a simulated time, which a keyframe's clock may put in its past."""
        player = self.player
        if not isinstance(player, MotionPlayer):
            player.seek(clock, progress)
            return
        if clock < player.playback.earliest:
            self._open(replace(player.experiment, snapshot=None))
        elif clock < player.time:
            player.jump_to(clock)
        self.player.seek(clock, progress)
        self._last_seek = clock
        if self._value_times and not self._storyboard.rewinds:  # or every step would be kept
            self._motion.forget_before(clock - KEPT_PAST * self._storyboard.experiment.tempo)

    def _continue_as(self, experiment: Experiment) -> None:
        """Go on with a new player, for an `experiment` with another controller, say."""
        player = self._motion
        present = player.state_to_continue_from(experiment)
        time = 0.0 if present else player.time
        self._take_on(start_player(experiment, "auto", present=present, time=time))
        player.close()

    def _open(self, experiment: Experiment) -> None:
        self.player.close()
        self._take_on(self._open_player(experiment))

    def picture(self) -> Picture:
        """Give the present moment, from the film's camera and with any value that `over` moves."""
        picture = self.player.picture(self._storyboard.camera_at(self.time, self._own_camera))
        sweep = self._storyboard.sweep
        experiment = self.player.experiment
        if not sweep or experiment.view.clean:
            return picture
        declared = experiment.declared[sweep.name]
        resolution = abs(sweep.last - sweep.first) / 100
        text = format_named_value(declared, experiment.values[sweep.name], resolution)
        theme = self.player.theme
        label = Label(text, theme.text, points=20, outline=theme.sky)
        # The text's top middle goes at those fractions of the picture.
        caption = Sprite(label, (0.47, 0.985), (0.5, 1))
        return replace(picture, drawables=[*picture.drawables, caption])

    def close(self) -> None:
        """Stop any work in the background."""
        self.player.close()
