"""Playing a film: a player that is kept to what a storyboard says.

In a motion, a keyframed parameter changes in flight, as by its slider. It does so in steps, at each
keyframe and at each tick of a fixed grid, and in each step it has the value of that step's middle.
So the path is the same at any frame rate.
"""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from pendula.experiment.experiment import Experiment
from pendula.players.base import Player
from pendula.players.films.storyboard import Storyboard
from pendula.players.start import offscreen_player, start_player
from pendula.players.trajectory.player import MotionPlayer
from pendula.progress import Progress
from pendula.render.painter import Picture
from pendula.views.drawing.drawables import Sprite
from pendula.views.text import Label, format_named_value

TICKS_PER_SECOND = 60  # of film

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

    Attributes:
        player: Is at the present moment. A seek may put another in its place.
        time: The present moment in the film, in s.
    """

    def __init__(
        self, storyboard: Storyboard, open_player: PlayerOpener = offscreen_player
    ) -> None:
        self._open_player = open_player
        self._storyboard = storyboard
        self._value_times = [key.time for key in storyboard.keyframes if key.values]
        self.time = 0.0
        self.player = open_player(self._first_experiment())
        self._own_camera = self.player.camera
        self._next_step = 0.0  # the time in the film at which the values next change

    def _first_experiment(self) -> Experiment:
        storyboard = self._storyboard
        experiment = storyboard.experiment_at(0)
        if storyboard.restarts and storyboard.restarts[0].begin == 0:
            return replace(experiment, snapshot=None)
        if experiment.view.show == "map":
            return replace(experiment, snapshot=storyboard.experiment.snapshot)
        # From a saved moment, the first values take over in flight.
        return storyboard.experiment if storyboard.experiment.snapshot else experiment

    def seek(self, time: float, progress: Progress) -> None:
        """Go to a `time` in the film, in s, telling `progress` how far it is.

        To go back, a motion is played again from the film's beginning.
        """
        if isinstance(self.player, MotionPlayer):
            self._follow_values(time, progress)
        else:
            self._adopt(self._storyboard.experiment_at(time))
        self._go_to_clock(self._storyboard.clock_at(time), progress)
        self.time = time

    def _follow_values(self, time: float, progress: Progress) -> None:
        """Make all the changes of a motion's values that are due by a `time` in the film."""
        storyboard = self._storyboard
        if not self._value_times:
            return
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
            self._take_step(progress)

    def _take_step(self, progress: Progress) -> None:
        """Play up to the next step, and give the values that hold during it."""
        storyboard = self._storyboard
        begin = self._next_step
        end = self._step_after(begin)
        values = dict(storyboard.values_at((begin + end) / 2))
        present = self.player.experiment
        if not values.items() <= present.values.items():
            self._go_to_clock(storyboard.clock_at(begin), progress)
            self._adopt(present.changed(values))
        self._next_step = end

    def _step_after(self, time: float) -> float:
        """Give the first tick, or the first keyframe with values, after a `time` in the film."""
        tick = round(time * TICKS_PER_SECOND)
        if tick / TICKS_PER_SECOND <= time:
            tick += 1
        passed = bisect_right(self._value_times, time)
        next_keyframe = self._value_times[passed] if passed < len(self._value_times) else math.inf
        return min(tick / TICKS_PER_SECOND, next_keyframe)

    def _go_to_clock(self, clock: float, progress: Progress) -> None:
        if isinstance(self.player, MotionPlayer) and clock < self.player.time:
            self.player.jump_to(clock)
        else:
            self.player.seek(clock, progress)

    def _adopt(self, experiment: Experiment) -> None:
        """Go on under an `experiment`. A value such as a controller's delay needs a new player."""
        player = self.player
        if player.adopt(experiment):
            return
        if not isinstance(player, MotionPlayer):
            self._open(experiment)
            return
        present = player.state_to_continue_from(experiment)
        time = 0.0 if present else player.time
        self.player = start_player(experiment, "auto", present=present, time=time)
        player.close()

    def _open(self, experiment: Experiment) -> None:
        self.player.close()
        self.player = self._open_player(experiment)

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
