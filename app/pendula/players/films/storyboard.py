"""What a film shows at any moment: the camera, a map's region, the values and the simulated time.

Each thing has a track through the keyframes that name it. If none of those is at time 0, the track
begins at the experiment's own setting. In a loop it ends there too.
"""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from pendula.experiment.experiment import Experiment, Snapshot
from pendula.experiment.keyframes import EVEN, JUMP, SMOOTH, Keyframe
from pendula.experiment.pacing import paced
from pendula.experiment.setting_kinds import NamedRange
from pendula.model.values import Values
from pendula.players.films.clock import FilmClock, Restart
from pendula.players.films.script import Script, shows_map
from pendula.players.films.tracks import Key, Track, ZoomTrack
from pendula.views.camera import Camera

if TYPE_CHECKING:
    from pendula.views.maps.layout import CameraPath

FRAME_RATE = 30.0  # frames a second, unless the film says


class Storyboard:
    """The plan of an experiment's film. Making one checks it, and raises InputError.

    A `time` is a moment of the film, in s. The simulated time is called the clock.

    Args:
        experiment: With its keyframes and its table [film]. It is filmed from any snapshot.
        frame_rate: Frames a second. By default the film's own.

    Attributes:
        length: The film's, in s.
        loops: Whether it ends where it began.
        keyframes: The user's, and those that `zoom` and `over` stand for.
        sweep: The value that `over` changes, if any.
        notices: Where the film differs from what was asked for.
        holds_time: Whether it is of a finished map, whose region or values move.
        experiment: What is filmed, from the first camera. It has no keyframes itself.
        rewinds: Whether a keyframe's clock may take the time back.
        restarts: When a keyframed coordinate or rate holds the motion at its start.
    """

    def __init__(self, experiment: Experiment, frame_rate: float | None = None) -> None:
        script = Script.of(experiment, frame_rate or experiment.film.fps or FRAME_RATE)
        self.length, self.keyframes, self.sweep, self.notices = script
        self.loops = experiment.film.loop

        is_map = shows_map(experiment)
        changes_map = any(key.changes_map for key in self.keyframes)
        clocks = {key.time: key.clock for key in self.keyframes if key.clock is not None}
        moves_time = bool(clocks) or any(key.speed for key in self.keyframes)
        self.holds_time = is_map and changes_map and not moves_time
        self.experiment = self._first_experiment(experiment, sets_first_clock=0 in clocks)
        experiment = self.experiment
        self.rewinds = any(later < earlier for earlier, later in pairwise(clocks.values()))
        self._last_clock = math.inf
        if is_map and clocks:  # which say how far the map is to go
            self._last_clock = max(experiment.map.time, *clocks.values())

        names = dict.fromkeys(name for key in self.keyframes for name in key.values)
        self._value_keys = {name: self._keys_of_value(name) for name in names}
        self._values = self._value_tracks()
        self._region = self._region_tracks()
        self._cameras: dict[Camera, Callable[[float], Camera]] = {}
        self.restarts = [] if is_map else self._find_restarts()
        speed = 0.0 if self.holds_time else experiment.run.speed
        speed_track = Track(self._keys("speed", speed), self.loops)
        start = experiment.snapshot.time if experiment.snapshot else 0.0
        self._clock = FilmClock(start, speed_track, self.keyframes, self.restarts)

    def _first_experiment(self, experiment: Experiment, sets_first_clock: bool) -> Experiment:
        """Give an `experiment` the film's first camera and moment, and take its keyframes away.

        If a keyframe `sets_first_clock`, the film does not begin at any saved moment.
        """
        if shows_map(experiment):
            experiment = experiment.showing("map")
        experiment = replace(paced(experiment), keyframes=())
        for keyframe in self._keyframes_at(0):
            view = {key: value for key, value in keyframe.table.items() if key in ("camera", "pan")}
            experiment = experiment.changed(view=view)
        if self.holds_time:
            return replace(experiment, snapshot=Snapshot(experiment.map.time, {}))
        if sets_first_clock:
            return replace(experiment, snapshot=None)
        return experiment

    def _value_tracks(self) -> dict[str, Track]:
        """Make a track for each keyframed value that can move smoothly. The others jump."""
        tracks = {}
        for name, keys in self._value_keys.items():
            if self._varies_smoothly(name):
                tracks[name] = Track(keys, self._comes_back(name))
        return tracks

    def _region_tracks(self) -> dict[str, "_SpanTrack"]:
        """Make a track for each of the map's axes that a keyframe sets."""
        tracks = {}
        for axis, span in self.experiment.map.axes.items():
            if any(getattr(keyframe, axis) for keyframe in self.keyframes):
                tracks[axis] = _SpanTrack(self._keys(axis, span), self.loops)
        return tracks

    @property
    def camera_path(self) -> "CameraPath":
        """How the camera moves, which decides how a map is framed."""
        view = self.experiment.view
        for keyframe in self.keyframes:
            if keyframe.camera not in (None, view.camera) or keyframe.pan not in (None, view.pan):
                return "free"
        return "orbit" if self.experiment.film.orbit else "fixed"

    # Any moment

    def camera_at(self, time: float, own: Camera) -> Camera:
        """Give the camera at a `time`. `own` is the experiment's, as a player's `camera` is."""
        if own not in self._cameras:
            self._cameras = {own: self._camera_track(own)}
        return self._cameras[own](time)

    def region_at(self, time: float) -> dict[str, NamedRange]:
        """Give the spans of the map's "x" and "y" at a `time`, of those that keyframes move."""
        return {axis: track.at(time) for axis, track in self._region.items()}

    def values_at(self, time: float) -> Values:
        """Give the values at a `time` by name, of those that keyframes set."""
        values: dict[str, Any] = {}
        for name, keys in self._value_keys.items():
            if name in self._values:
                values[name] = float(self._values[name].at(time)[0])
            else:
                passed = bisect_right(keys, time, key=lambda key: key.time)
                values[name] = keys[max(passed - 1, 0)].value
        return values

    def experiment_at(self, time: float) -> Experiment:
        """Give the experiment with the values and the region of a `time`."""
        values = self.values_at(time)
        region = self.region_at(time)
        if not values and not region:
            return self.experiment
        return self.experiment.changed(values, map=region)

    def clock_at(self, time: float) -> float:
        """Give the simulated time, in s, at a `time` in the film."""
        return min(self._clock.at(time), self._last_clock)

    def latest_clock(self, time: float) -> float:
        """Give the latest simulated time that is shown up to a `time` in the film."""
        turns = [key.time for key in self.keyframes if key.clock is not None]
        turns += [math.nextafter(restart.begin, 0) for restart in self.restarts]
        return max(self.clock_at(min(moment, time)) for moment in (0, *turns, time))

    def is_posing(self, time: float) -> bool:
        """Say whether the start is on the move at a `time`, so that the bodies are held there."""
        return self._clock.is_posing(time)

    # The tracks

    def _keys(self, setting: str, own: Any) -> list[Key]:
        """List the keys of a keyframe's `setting`, for which the experiment has its `own` value."""
        keys = [Key(key.time, getattr(key, setting), key.ease) for key in self.keyframes]
        return self._with_ends([key for key in keys if key.value is not None], own, self.loops)

    def _keys_of_value(self, name: str) -> list[Key]:
        keys = []
        for keyframe in self.keyframes:
            if name in keyframe.values:
                keys.append(Key(keyframe.time, keyframe.values[name], keyframe.ease))
        return self._with_ends(keys, self.experiment.values[name], self._comes_back(name))

    def _comes_back(self, name: str) -> bool:
        """Say whether a loop brings a value back. A motion's start would be held all the way."""
        is_motion = self.experiment.view.show == "motion"
        return self.loops and not (is_motion and name in self.experiment.start_and_leaders)

    def _with_ends(self, keys: list[Key], own: Any, comes_back: bool) -> list[Key]:
        """Begin with the experiment's `own` value if need be, and end so too if it `comes_back`."""
        if not keys or keys[0].time > 0:
            keys = [Key(0.0, own, SMOOTH), *keys]
        if comes_back and keys[-1].time < self.length:
            # What has been jumping jumps back, as the film begins again.
            ease = JUMP if keys[-1].ease == JUMP else SMOOTH
            keys = [*keys, Key(self.length, keys[0].value, ease)]
        return keys

    def _varies_smoothly(self, name: str) -> bool:
        has_numbers = all(key.value is not None for key in self._value_keys[name])
        return has_numbers and name in self.experiment.axis_names

    def _find_restarts(self) -> list[Restart]:
        """List the times in which a start value moves or jumps, joined where they touch."""
        start_names = self.experiment.start_and_leaders
        changes = []
        for name, keys in self._value_keys.items():
            if name not in start_names:
                continue
            if keys[0].ease == JUMP or keys[0].value != self.experiment.values[name]:
                changes.append(Restart(0.0, 0.0))
            for before, after in pairwise(keys):
                if after.ease == JUMP:
                    changes.append(Restart(after.time, after.time))
                elif after.value != before.value:
                    changes.append(Restart(before.time, after.time))
        restarts: list[Restart] = []
        for change in sorted(changes):
            if restarts and change.begin <= restarts[-1].end:
                restarts[-1] = Restart(restarts[-1].begin, max(restarts[-1].end, change.end))
            else:
                restarts.append(change)
        return restarts

    def _camera_track(self, own: Camera) -> Callable[[float], Camera]:
        """Make the function from a time to the camera, where the experiment has its `own`."""
        keys: list[Any] = self._keys("camera", (own.azimuth, own.elevation, own.zoom))
        if len(keys) > 1 and not any(key.camera for key in self._keyframes_at(keys[-1].time)):
            # A loop comes back to its first azimuth by the shorter way round.
            azimuth, elevation, zoom = keys[-1].value
            turns = math.floor((keys[-2].value[0] - azimuth) / 360 + 0.5)
            keys[-1] = keys[-1]._replace(value=(azimuth + 360 * turns, elevation, zoom))
        angles = Track([key._replace(value=key.value[:2]) for key in keys], self.loops)
        # At a zoom of 1, the picture is about two of the scene's radii high.
        heights = [key._replace(value=math.log(2 / max(key.value[2], 1e-6))) for key in keys]
        pan = ZoomTrack(self._keys("pan", own.pan), Track(heights, self.loops), self.loops)
        orbit = self._orbit_track()

        def camera_at(time: float) -> Camera:
            azimuth, elevation = angles.at(time).tolist()
            azimuth += float(orbit.at(time)[0])
            return Camera(azimuth, elevation, 2 / pan.width_at(time), tuple(pan.at(time).tolist()))

        return camera_at

    def _keyframes_at(self, time: float) -> list[Keyframe]:
        return [keyframe for keyframe in self.keyframes if keyframe.time == time]

    def _orbit_track(self) -> Track:
        """Make the azimuth that `orbit` adds. In a loop, part of a turn goes there and back."""
        orbit = self.experiment.film.orbit
        start = Key(0.0, 0.0, EVEN)
        if self.loops and orbit % 360:
            return Track([start, Key(self.length / 2, orbit, SMOOTH), Key(self.length, 0, SMOOTH)])
        return Track([start, Key(self.length, orbit, EVEN)])


class _SpanTrack:
    """The span of one of a map's axes, through `keys` whose values are `NamedRange`s."""

    def __init__(self, keys: list[Any], is_closed: bool) -> None:
        self._spans: dict[float, NamedRange] = {key.time: key.value for key in keys}
        widths = [key._replace(value=math.log(key.value.high - key.value.low)) for key in keys]
        centres = [key._replace(value=key.value.low / 2 + key.value.high / 2) for key in keys]
        self._centre = ZoomTrack(centres, Track(widths, is_closed), is_closed)

    def at(self, time: float) -> NamedRange:
        """Give the span at a `time` in the film. At a key, it is exactly that key's."""
        time = min(time, self._centre.times[-1])
        if time in self._spans:
            return self._spans[time]
        centre = float(self._centre.at(time)[0])
        half_width = self._centre.width_at(time) / 2
        return NamedRange(self._spans[0.0].name, centre - half_width, centre + half_width)
