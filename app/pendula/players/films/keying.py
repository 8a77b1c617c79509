"""Editing a film's keyframes from what is on show, as the window's button and marks do.

A keyframe that is made here holds the simulated time as its `clock`, so it keeps the pose that the
user framed, wherever its mark is moved. Keyframes stay in the order of their clocks.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.keyframes import Keyframe
from pendula.model.values import Values
from pendula.players.base import Player
from pendula.players.films.storyboard import Storyboard
from pendula.views.camera import Camera

STILL_GAP = 3.0  # s of film, between two keyframes at one simulated time
BRIEF_GAP = 0.25  # s. A move that playing would make shorter than this gets `STILL_GAP`.
MIN_GAP = 0.1  # s, to which one mark can be moved up to the next
TIME_DECIMALS = 2
CAMERA_DECIMALS = 4


def storyboard_of(experiment: Experiment) -> Storyboard:
    """Plan the keyframes of an `experiment` alone, whatever else its table [film] asks for."""
    length = experiment.keyframes[-1].time + STILL_GAP
    film = {"time": length, "loop": False, "orbit": 0, "zoom": False, "over": ""}
    return Storyboard(experiment.changed(film=film))


class Keying:
    """Makes keyframes of what a player shows.

    Args:
        player: Gives the values, a map's region, the speed and the simulated time.
        camera: What the user looks through.
        earlier: The experiment as it was when a keyframe was last added. Whatever values have been
            changed since then are to move in the film.

    Raises:
        InputError: The keyframes so far do not suit what is on show.
    """

    def __init__(self, player: Player, camera: Camera, earlier: Experiment) -> None:
        experiment = player.experiment
        self._experiment = experiment
        self._clock = player.time
        self._slack = player.time_step  # by which a map's clock may fall short of the same time
        self._keyframes = anchored(experiment.keyframes, earlier, player.camera)
        self._clocks: list[float] = []
        self._keyframe = Keyframe(time=0.0)
        self._add_clock(player.is_at_end)
        self._add_values(earlier)
        if experiment.view.show == "map":
            self._add("x", experiment.map.x, earlier.map.x)
            self._add("y", experiment.map.y, earlier.map.y)
        else:
            self._add("speed", experiment.run.speed, earlier.run.speed)
        # With no camera in its keyframes, a map's film can still be turned to the top view.
        has_cameras = any(key.camera or key.pan for key in self._keyframes)
        if experiment.view.show == "motion" or has_cameras or camera != player.camera:
            self._add("camera", _angles_and_zoom(camera), _angles_and_zoom(player.camera))
            self._add("pan", _rounded(camera.pan), _rounded(player.camera.pan))

    def _add(self, setting: str, present: Any, old: Any) -> None:
        """Give the new keyframe a `present` setting, and the others the `old` if none has one."""
        self._keyframe = replace(self._keyframe, **{setting: present})
        if all(getattr(key, setting) is None for key in self._keyframes):
            for index in _last_at_each_time(self._keyframes):
                self._keyframes[index] = replace(self._keyframes[index], **{setting: old})

    def _add_clock(self, is_finished: bool) -> None:
        """Give every keyframe its simulated time, unless all are of a map that `is_finished`."""
        keyframes = self._keyframes
        if keyframes:
            storyboard = storyboard_of(replace(self._experiment, keyframes=tuple(keyframes)))
            self._clocks = [storyboard.clock_at(key.time) for key in keyframes]
            if is_finished and storyboard.holds_time:
                return
            # Where the motion starts again, one time in the film has two clocks.
            pinned = {key.time for key in keyframes if key.clock is not None or storyboard.restarts}
            for index in _last_at_each_time(keyframes):
                if keyframes[index].time not in pinned:
                    keyframes[index] = replace(keyframes[index], clock=self._clocks[index])
        if keyframes or not is_finished:
            self._keyframe = replace(self._keyframe, clock=self._clock)

    def _add_values(self, earlier: Experiment) -> None:
        """Give the new keyframe the values that move, with any that differ from the `earlier`."""
        keyframes = self._keyframes
        moved = dict.fromkeys(name for key in keyframes for name in key.values)
        old_values = _changed_values(earlier, self._experiment) if keyframes else {}
        held = {name: value for name, value in old_values.items() if name not in moved}
        for index in _last_at_each_time(keyframes):
            keyframes[index] = replace(keyframes[index], values={**keyframes[index].values, **held})
        values = {name: self._experiment.values[name] for name in (*moved, *held)}
        self._keyframe = replace(self._keyframe, values=values)

    def added(self, after: int | None = None) -> tuple[Experiment, int]:
        """Give the experiment with one more keyframe, and that keyframe's index.

        Args:
            after: The index of a keyframe at this simulated time, which the new one is to follow.
                By default it follows all that are not later.
        """
        reached = [clock <= self._clock + self._slack for clock in self._clocks]
        index = max((index + 1 for index, is_so in enumerate(reached) if is_so), default=0)
        if after is not None:
            index = self._index_of(after) + 1
        before = self._keyframes[:index]
        later = self._keyframes[index:]
        time, delay = self._time_for(index)
        keyframe = replace(self._keyframe, time=round(time, TIME_DECIMALS))
        if self._keyframes:
            keyframe = _turned_towards(keyframe, self._keyframes[max(index - 1, 0)])
        keyframes = [*before, keyframe, *_delayed(later, delay)]
        return _with_keyframes(self._experiment, keyframes), index

    def updated(self, index: int) -> Experiment:
        """Give the experiment in which the keyframe at `index` has what is on show."""
        index = self._index_of(index)
        old = self._keyframes[index]
        keyframe = replace(self._keyframe, time=old.time, ease=old.ease)
        keyframes = self._keyframes.copy()
        keyframes[index] = _turned_towards(keyframe, old)
        return _with_keyframes(self._experiment, keyframes)

    def _index_of(self, index: int) -> int:
        """Find the experiment's keyframe at `index`, which has moved if one was put at time 0."""
        return index + len(self._keyframes) - len(self._experiment.keyframes)

    def _time_for(self, index: int) -> tuple[float, float]:
        """Give the time in the film for a new keyframe at `index`, and how far later ones move."""
        if not self._keyframes:
            return 0.0, 0.0
        if index == 0:
            return 0.0, self._gap_to(0)
        previous = self._keyframes[index - 1].time
        if index < len(self._keyframes):
            # Between two keyframes, the film comes to this simulated time already.
            following = self._keyframes[index].time
            first_clock, last_clock = self._clocks[index - 1 : index + 1]
            if first_clock < self._clock < last_clock:
                fraction = (self._clock - first_clock) / (last_clock - first_clock)
                time = previous + fraction * (following - previous)
                if previous + BRIEF_GAP <= time <= following - BRIEF_GAP:
                    return time, 0.0
                if fraction > 0.5:
                    return max(time, previous + MIN_GAP), STILL_GAP
            return previous + STILL_GAP, STILL_GAP
        return previous + self._gap_to(index - 1), 0.0

    def _gap_to(self, index: int) -> float:
        """Give the seconds of film between now and the keyframe at `index`, as they play."""
        speed = self._experiment.run.speed
        other_speed = self._keyframes[index].speed
        mean_speed = speed if other_speed is None else (speed + other_speed) / 2
        gap = abs(self._clock - self._clocks[index]) / mean_speed
        return gap if gap >= BRIEF_GAP else STILL_GAP


def anchored(keyframes: Sequence[Keyframe], own: Experiment, camera: Camera) -> list[Keyframe]:
    """Write at time 0 whatever some `keyframes` leave to the experiment's `own` settings.

    Their film stays the same, and no longer changes with those settings, or with its `camera`.
    """
    opening = [key for key in keyframes if key.time == 0]
    later = list(keyframes[len(opening) :])
    settings: dict[str, Any] = {
        "camera": _angles_and_zoom(camera),
        "pan": _rounded(camera.pan),
        "speed": own.run.speed,
        **own.map.axes,
    }
    unset = _settings_in(later) - _settings_in(opening)
    missing = {name: setting for name, setting in settings.items() if name in unset}
    unset_values = _values_in(later) - _values_in(opening)
    values = {name: value for name, value in own.values.items() if name in unset_values}
    if not (missing or values):
        return list(keyframes)
    first = opening.pop() if opening else Keyframe(time=0.0)
    return [*opening, replace(first, values={**first.values, **values}, **missing), *later]


def _settings_in(keyframes: Sequence[Keyframe]) -> set[str]:
    return {name for key in keyframes for name in key.table}


def _values_in(keyframes: Sequence[Keyframe]) -> set[str]:
    return {name for key in keyframes for name in key.values}


def _last_at_each_time(keyframes: Sequence[Keyframe]) -> list[int]:
    """List the indices of `keyframes`, one for each time, since a thing is set once at a time."""
    return list({key.time: index for index, key in enumerate(keyframes)}.values())


def time_range(keyframes: Sequence[Keyframe], index: int) -> tuple[float, float]:
    """Give the earliest and the latest time to which one of the `keyframes`, at `index`, can move.

    One at time 0 is where the film begins, and stays there.
    """
    time = keyframes[index].time
    if time == 0:
        return 0.0, 0.0
    earliest = keyframes[index - 1].time + MIN_GAP if index else 0.0
    latest = keyframes[index + 1].time - MIN_GAP if index + 1 < len(keyframes) else math.inf
    return min(earliest, time), max(latest, time)


def with_keyframe_moved(experiment: Experiment, index: int, time: float) -> Experiment:
    """Move the keyframe at `index` of an `experiment` as near to a `time`, in s, as it can go."""
    keyframes = list(experiment.keyframes)
    earliest, latest = time_range(keyframes, index)
    time = min(max(round(time, TIME_DECIMALS), earliest), latest)
    keyframes[index] = replace(keyframes[index], time=round(time, 2 * TIME_DECIMALS))
    return _with_keyframes(experiment, keyframes)


def without_keyframe(experiment: Experiment, index: int) -> Experiment:
    """Delete the keyframe at `index` of an `experiment`. If it began the film, the next does."""
    keyframes = list(experiment.keyframes)
    deleted = keyframes.pop(index)
    if deleted.time == 0 and keyframes:
        keyframes = _delayed(keyframes, -keyframes[0].time)
    return _with_keyframes(experiment, keyframes)


def _with_keyframes(experiment: Experiment, keyframes: list[Keyframe]) -> Experiment:
    """Give an `experiment` other `keyframes`. If they end at another time, so does its film."""
    old_ends = [key.time for key in experiment.keyframes[-1:]]
    new_ends = [key.time for key in keyframes[-1:]]
    edited = experiment.with_keyframes(keyframes)
    if new_ends != old_ends:
        return edited.changed(film={"time": None})
    return edited


def _changed_values(earlier: Experiment, present: Experiment) -> Values:
    """Give the `earlier` values that differ in the `present` experiment, and that a film can move.

    A motion's start is not among them, as changing it begins another motion.
    """
    if present.view.show == "map":
        fixed = {span.name for span in present.map.axes.values()}
    else:
        fixed = present.start_and_leaders
    fixed |= present.followers.keys()  # which their leaders move
    changed = {}
    for name, value in earlier.values.items():
        is_changed = name in present.values and value != present.values[name]
        if is_changed and name not in fixed and _keeps_coordinates(present, name, value):
            changed[name] = value
    return changed


def _keeps_coordinates(experiment: Experiment, name: str, value: object) -> bool:
    """Say whether an `experiment` has the same values to set if `name` has another `value`."""
    try:
        return experiment.changed({name: value}).values.keys() == experiment.values.keys()
    except InputError:  # it suits only the other values that it had then
        return name in experiment.axis_names


def _turned_towards(keyframe: Keyframe, neighbour: Keyframe) -> Keyframe:
    """Add whole turns to a `keyframe`'s azimuth, so that it is near its `neighbour`'s."""
    if not (keyframe.camera and neighbour.camera):
        return keyframe
    azimuth, elevation, zoom = keyframe.camera
    turns = round((neighbour.camera[0] - azimuth) / 360)
    return replace(keyframe, camera=_rounded((azimuth + 360 * turns, elevation, zoom)))


def _delayed(keyframes: Sequence[Keyframe], delay: float) -> list[Keyframe]:
    if not delay:
        return list(keyframes)
    return [replace(key, time=round(key.time + delay, TIME_DECIMALS)) for key in keyframes]


def _angles_and_zoom(camera: Camera) -> tuple[float, float, float]:
    return _rounded((camera.azimuth, camera.elevation, camera.zoom))


def _rounded(numbers: Sequence[float]) -> tuple[float, float, float]:
    """Round a camera's three `numbers`, so that they can be read in a file."""
    first, second, third = (round(number, CAMERA_DECIMALS) + 0.0 for number in numbers)
    return first, second, third
