"""A take: what a user did in the window, noted so that it can be drawn again as a film.

A take does not note the mouse, or the state in each frame. It notes *moments*: the settings, the
simulated time and the camera, at a time on the wall clock. The motion itself is kept by a copy of
the player, whose checkpoints replay it bit for bit, through every change and impulse. So a chaotic
path is the very one that was seen, at any frame rate.

A player forgets what lay ahead when it is rewound and then changed, and forgets its distant past.
It is copied just before either can happen, and when it is replaced.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pendula.experiment.experiment import Experiment
from pendula.players.base import Player
from pendula.players.maps.pixel_preview import PixelPreview
from pendula.players.maps.player import MapPlayer
from pendula.players.trajectory.player import Grip, MotionPlayer
from pendula.simulation.playback import REWIND_TIME
from pendula.views.camera import Camera, Framing
from pendula.views.camera_moves import camera_between
from pendula.views.drawing.geometry import Array

MAX_LENGTH = 300.0  # s
MAX_COPIES = 200  # of players
BRIEF_RUN = 2.0  # everyday seconds. An untouched run that is no longer is just run again.
PACE_SLACK = 1.01  # time that passes faster than this multiple of the speed has jumped
SAME_PACE = 1e-9  # the relative difference within which two rates of time are one


class MapMarks(NamedTuple):
    """What the pointer is doing on a map.

    Attributes:
        zoom_box: The corners of one that is being drawn, if any.
        preview: The motion of a pixel that was clicked, if any.
        is_panning: Whether the map is being dragged along.
    """

    zoom_box: tuple[Array, Array] | None
    preview: PixelPreview | None
    is_panning: bool


@dataclass(eq=False)
class Past:
    """The motion that some moments share.

    Attributes:
        player: Can replay it. None if their experiment alone gives it.
    """

    player: MotionPlayer | None = None


@dataclass(frozen=True, eq=False)
class Moment:
    """What was on show at one time.

    Attributes:
        time: Since the take began, in s.
        clock: The simulated time, in s.
        experiment: The settings and the values.
        camera: The user's.
        past: Gives the motion.
        framing: As the window drew it, if it stood still in the world.
        marks: What the pointer was doing, if anything.
        is_cut: Whether it came at once, by a jump in time or a new player.
    """

    time: float
    clock: float
    experiment: Experiment
    camera: Camera
    past: Past
    framing: Framing | None = None
    marks: Grip | MapMarks | None = None
    is_cut: bool = False


class Take:
    """Notes moments until it is finished, and then gives the one for any time.

    Attributes:
        moments: Those that are kept, in order. Steady play and pauses keep only their two ends.
    """

    def __init__(self) -> None:
        self.moments: list[Moment] = []
        self._player: Player | None = None
        self._experiment: Experiment | None = None  # the player's own, at the last moment
        self._past = Past()
        self._past_began = 0.0  # the simulated time of its first moment
        self._kept_key: object = None  # the `_past_key` when the past was kept, if it has been
        self._copies = 0

    @property
    def length(self) -> float:
        """The time of its last moment, in s."""
        return self.moments[-1].time if self.moments else 0.0

    @property
    def is_full(self) -> bool:
        """Whether it has reached a limit, and so must be finished."""
        return self.length >= MAX_LENGTH or self._copies >= MAX_COPIES

    @property
    def moves_over_map(self) -> bool:
        """Whether the camera moves while a map is on show."""
        on_maps = [moment for moment in self.moments if moment.experiment.view.show == "map"]
        return any(moment.camera != on_maps[0].camera for moment in on_maps)

    def note(self, time: float, player: Player, camera: Camera, framing: Framing | None) -> None:
        """Note what is on show. Call this after every move of the player in time.

        Args:
            time: Since the take began, in s. It must rise from call to call.
            player: What the window plays.
            camera: What the user looks through.
            framing: The framing that the window last drew for this scene, if any.
        """
        is_cut = player is not self._player or self._has_jumped(time, player)
        self._follow(player)
        if isinstance(player, MapPlayer) or (framing and framing.carrier is not None):
            framing = None
        experiment = self._experiment_of(player)
        marks = _marks_of(player)
        self._append(
            Moment(time, player.time, experiment, camera, self._past, framing, marks, is_cut)
        )

    def finish(self) -> None:
        """Keep the last of the motion, and let go of the window's player."""
        self._keep_past()
        self._player = None

    def moment_at(self, time: float) -> Moment:
        """Give what was on show at a `time` since the take began, in s."""
        passed = bisect_right(self.moments, time, key=lambda moment: moment.time)
        before = self.moments[max(passed - 1, 0)]
        if passed == len(self.moments) or time <= before.time or self.moments[passed].is_cut:
            return before
        # An edit is made just after a frame, so all the way to the next one is under it.
        after = self.moments[passed]
        fraction = (time - before.time) / (after.time - before.time)
        clock = min(before.clock + fraction * (after.clock - before.clock), after.clock)
        camera = camera_between(before.camera, after.camera, fraction)
        return replace(after, time=time, clock=clock, camera=camera)

    def _has_jumped(self, time: float, player: Player) -> bool:
        """Say whether a `player` has moved since the last moment as playing could not move it."""
        last = self.moments[-1]
        most = PACE_SLACK * player.experiment.run.speed * (time - last.time) + player.time_step
        return not 0 <= player.time - last.clock <= most

    def _follow(self, player: Player) -> None:
        """Keep the past if a `player` may soon lose some of it, and begin another if need be."""
        is_new = player is not self._player
        if is_new or self._has_outrun_past(player):
            self._keep_past()
            self._player = player
            self._past = Past()
            self._past_began = player.time
            self._kept_key = None
        if not is_new and player.time < self.moments[-1].clock:
            self._keep_past()

    def _has_outrun_past(self, player: Player) -> bool:
        """Say whether a `player` has gone beyond what was kept, or will soon forget its start."""
        if not isinstance(player, MotionPlayer):
            return False
        if self._kept_key:
            return self._kept_key != _past_key(player)
        return player.time > self._past_began + REWIND_TIME / 2 * player.experiment.tempo

    def _keep_past(self) -> None:
        """Copy the player for the moments that share the present past, unless that is done."""
        player = self._player
        if self._kept_key or not isinstance(player, MotionPlayer):
            return
        self._kept_key = _past_key(player)
        if not _is_brief_and_untouched(player):
            self._past.player = player.copy()
            self._copies += 1

    def _experiment_of(self, player: Player) -> Experiment:
        """Give a `player`'s settings, as the last moment's very object if they have not changed."""
        experiment = player.experiment
        if isinstance(player, MapPlayer) and player.pan.any():
            experiment = player.reframed(-player.pan, 1 - player.pan)
        if experiment is self._experiment:
            return self.moments[-1].experiment
        self._experiment = experiment
        # A copy is also rid of all that was derived from it, which is far larger.
        return replace(experiment, snapshot=None)

    def _append(self, moment: Moment) -> None:
        """Add a `moment`, in place of the last if that lies evenly between its neighbours."""
        if len(self.moments) >= 2 and _is_between(self.moments[-2], self.moments[-1], moment):
            self.moments.pop()
        self.moments.append(moment)


def _past_key(player: MotionPlayer) -> object:
    """Give a value that changes whenever a `player` has something new to replay."""
    playback = player.playback
    return playback.furthest, playback.changes[-1:]


def _is_brief_and_untouched(player: MotionPlayer) -> bool:
    """Say whether a `player` has played only a little, just as its experiment's start gives it."""
    playback = player.playback
    experiment = player.experiment
    is_untouched = playback.earliest == 0 and not playback.changes and not experiment.controller
    return is_untouched and playback.furthest <= BRIEF_RUN * experiment.tempo


def _marks_of(player: Player) -> Grip | MapMarks | None:
    """Give what the pointer is doing in a `player`. Hovering does not count."""
    if isinstance(player, MotionPlayer):
        grip = player.grip
        return grip if grip.pose or grip.arrow is not None else None
    if isinstance(player, MapPlayer) and (player.zoom_box or player.preview or player.pan.any()):
        return MapMarks(player.zoom_box, copy(player.preview), bool(player.pan.any()))
    return None


def _is_between(first: Moment, middle: Moment, last: Moment) -> bool:
    """Say whether going evenly from the `first` moment to the `last` gives the `middle` one."""
    if middle.is_cut or last.is_cut or middle.marks or last.marks:
        return False
    is_same_scene = middle.past is last.past and middle.experiment is last.experiment
    if not is_same_scene or not _is_same_framing(middle.framing, last.framing):
        return False
    pace_before = (middle.clock - first.clock) / (middle.time - first.time)
    pace_after = (last.clock - middle.clock) / (last.time - middle.time)
    is_even = math.isclose(pace_before, pace_after, rel_tol=SAME_PACE)
    return is_even and first.camera == middle.camera == last.camera


def _is_same_framing(first: Framing | None, second: Framing | None) -> bool:
    if first is None or second is None:
        return first is second
    return first.gliding_from == second.gliding_from and np.array_equal(first.bounds, second.bounds)
