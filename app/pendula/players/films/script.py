"""A film's script: its length, and its keyframes with those that the table [film] stands for.

`zoom` and `over` each become two keyframes, and `loop` makes room for the way back. Whatever does
not suit the film is refused here, before any work.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from pendula.errors import InputError, Message, Setting, quoted, unknown, within
from pendula.experiment.experiment import Experiment
from pendula.experiment.keyframes import EVEN, SMOOTH, Keyframe
from pendula.experiment.setting_kinds import NamedRange
from pendula.model.values import Number, read_number

MIN_RETURN_TIME = 1.0  # s, that a loop is given to come back from its last keyframe


class ValueSweep(NamedTuple):
    """The value `name` going from `first` to `last`, in the course of a film of a map."""

    name: str
    first: float
    last: float

    @staticmethod
    def read(text: str, experiment: Experiment) -> ValueSweep:
        """Read `text` as NAME=A:B, for `experiment`. Unlike a map's axis, it may run downwards."""
        name, _, ends = (part.strip() for part in text.partition("="))
        with within("over"):
            if ends.count(":") != 1:
                raise InputError(
                    f"{quoted(text)} is not a value with two ends. Write NAME=A:B, such as g=1:20."
                )
            _check_sweepable(name, experiment)
            first, last = (read_number(end) for end in ends.split(":"))
            if first == last:
                raise InputError("the two ends must differ.")
            if not math.isfinite(last - first):
                raise InputError("that is too far.")
            for value in (first, last):
                experiment.changed({name: value})  # raises if the value is out of bounds
        return ValueSweep(name, first, last)


class Script(NamedTuple):
    """What a film is to do.

    Attributes:
        length: In s.
        keyframes: In the order of their times, without a loop's way back.
        sweep: The value that `over` changes, if any.
        notices: Where the film differs from what was asked for.
    """

    length: float
    keyframes: list[Keyframe]
    sweep: ValueSweep | None
    notices: list[str]

    @staticmethod
    def of(experiment: Experiment, frame_rate: float) -> Script:
        """Write the script of an `experiment`, whose film has `frame_rate` frames a second."""
        film = experiment.film
        sweep = ValueSweep.read(film.over, experiment) if film.over else None
        _check_keyframes(experiment, sweep)
        keyframes = list(experiment.keyframes)
        needed = _time_needed(experiment)
        length = film.time or needed
        if not length:
            raise InputError(
                Message(
                    "Give the film's length with ", Setting("time"), ", or a keyframe after 0 s."
                )
            )

        notices = []
        last_time = keyframes[-1].time if keyframes else 0.0
        if film.loop and needed > length and last_time >= length:
            keyframes = [replace(key, time=key.time * length / needed) for key in keyframes]
            notices.append(f"The keyframes are moved closer, so that the loop takes {length:g} s.")
        elif last_time > length:
            notices.append(f"The film ends at {length:g} s, before its last keyframe.")
        keyframes += _keyframes_of_settings(experiment, sweep, length, frame_rate)
        return Script(length, sorted(keyframes, key=lambda key: key.time), sweep, notices)


def shows_map(experiment: Experiment) -> bool:
    """Say whether the film of an `experiment` is of its map."""
    return experiment.view.show == "map" or experiment.film.zoom or bool(experiment.film.over)


def sweepable_names(experiment: Experiment) -> list[str]:
    """List the values of `experiment` that could be an axis of its map, and are not."""
    axes = (experiment.map.x.name, experiment.map.y.name)
    return [name for name in experiment.axis_names if name not in axes]


def _time_needed(experiment: Experiment) -> float:
    """Give the last keyframe's time and, if a loop must come back from it, one more mean gap."""
    keyframes = experiment.keyframes
    if not keyframes or not keyframes[-1].time:
        return 0.0
    last_time = keyframes[-1].time
    if not experiment.film.loop or _ends_where_it_began(keyframes):
        return last_time
    gaps = len({keyframe.time for keyframe in keyframes} - {0.0})
    return last_time + max(last_time / gaps, min(last_time, MIN_RETURN_TIME))


def _ends_where_it_began(keyframes: tuple[Keyframe, ...]) -> bool:
    """Say whether the last keyframe only repeats what is set at time 0, but for whole turns."""
    first: dict[tuple[str, str], object] = {}
    last: dict[tuple[str, str], object] = {}
    for keyframe in keyframes:
        if keyframe.time == 0:
            first |= _looped_settings(keyframe)
        if keyframe.time == keyframes[-1].time:
            last |= _looped_settings(keyframe)
    return last.items() <= first.items()


def _looped_settings(keyframe: Keyframe) -> dict[tuple[str, str], object]:
    """Give what a loop must bring back, of all that a `keyframe` sets, by table and name."""
    settings = {("", key): getattr(keyframe, key) for key in ("pan", "x", "y", "speed")}
    if keyframe.camera:
        azimuth, elevation, zoom = keyframe.camera
        settings["", "camera"] = (azimuth % 360, elevation, zoom)
    settings |= {("values", name): value for name, value in keyframe.values.items()}
    return {key: value for key, value in settings.items() if value is not None}


def _keyframes_of_settings(
    experiment: Experiment, sweep: ValueSweep | None, length: float, frame_rate: float
) -> list[Keyframe]:
    """Make the keyframes of `zoom` and `over`: even to the last frame, or eased there and back."""
    film = experiment.film
    if not film.zoom and not sweep:
        return []
    last_frame_time = max(round(length * frame_rate) - 1, 0) / frame_rate
    first = Keyframe(0.0)
    last = Keyframe(length / 2, ease=SMOOTH) if film.loop else Keyframe(last_frame_time, ease=EVEN)
    if film.zoom:
        whole_x, whole_y = _whole_region(experiment)
        first = replace(first, x=whole_x, y=whole_y)
        last = replace(last, x=experiment.map.x, y=experiment.map.y)
    if sweep:
        first = replace(first, values={sweep.name: sweep.first})
        last = replace(last, values={sweep.name: sweep.last})
    return [first, last] if last.time else [last]


def _check_keyframes(experiment: Experiment, sweep: ValueSweep | None) -> None:
    """Refuse the first keyframe that this film cannot follow, by its number."""
    values: dict[str, object] = {}
    for number, keyframe in enumerate(experiment.keyframes, 1):
        with within(f"keyframe {number}"):
            if shows_map(experiment):
                _check_suits_map(keyframe, experiment, sweep)
            elif keyframe.x or keyframe.y:
                raise InputError("x and y are a map's region, and this film is of one motion.")
            if keyframe.values:
                values |= keyframe.values
                # This raises if the values clash.
                if experiment.changed(values).values.keys() != experiment.values.keys():
                    raise InputError("it changes the system's coordinates, which a film cannot.")


def _check_suits_map(keyframe: Keyframe, experiment: Experiment, sweep: ValueSweep | None) -> None:
    for key, axis in experiment.map.axes.items():
        span = getattr(keyframe, key)
        if span and span.name != axis.name:
            raise InputError(f"that axis of the map is {axis.name}, not {span.name}.", key=key)
        if span and experiment.film.zoom:
            raise InputError(Message(Setting("zoom"), " moves the region too. Leave one out."))
        if axis.name in keyframe.values:
            raise InputError(f"{axis.name} is an axis of the map. Move it with {key}.")
    if sweep and sweep.name in keyframe.values:
        raise InputError(Message(Setting("over"), f" changes {sweep.name} too. Leave one out."))


def _check_sweepable(name: str, experiment: Experiment) -> None:
    if name not in experiment.declared:
        raise unknown("value", name, sweepable_names(experiment))
    if name not in experiment.axis_names:
        raise InputError(f"{name} does not vary smoothly.")
    if name not in sweepable_names(experiment):
        raise InputError(f"{name} is an axis of the map. Choose another value, or other axes.")


def _whole_region(experiment: Experiment) -> list[NamedRange]:
    """Give the spans of x and y from which a zoom starts."""
    region = [_whole_span(experiment, axis) for axis in "xy"]
    if region == [experiment.map.x, experiment.map.y]:
        raise InputError(
            "zoom: the map shows its whole region already. Choose a smaller one to zoom to."
        )
    return region


def _whole_span(experiment: Experiment, axis: str) -> NamedRange:
    """Give the widest span of the map's `axis`, "x" or "y".

    That is the scene's own span if it is of the same value, or else that value's slider, or else
    the present span.
    """
    span = experiment.map.axes[axis]
    scene_span = experiment.with_default_axes().map.axes[axis]
    if scene_span.name == span.name:
        return scene_span
    declared = experiment.declared.get(span.name)
    if isinstance(declared, Number) and declared.slider:
        return NamedRange(span.name, *declared.slider)
    return span
