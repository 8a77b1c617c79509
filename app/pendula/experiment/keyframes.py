"""The list [[keyframes]]: what a film shows at chosen moments. `players/films/` plays them."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from pendula.errors import InputError, quoted, unknown, within
from pendula.experiment.setting_kinds import Axis, CameraPose, NamedRange
from pendula.experiment.settings import MAX_FILM_LENGTH, setting, tables_with
from pendula.model.values import Choice, Number, Numbers, Value, Values

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment

# These fit in an experiment file, with all their digits.
MAX_KEYFRAMES = 2000
MAX_VALUES = 8000  # in all the keyframes together

MAX_ANGLE = 1e6  # degrees
MAX_ZOOM = 1e6
MAX_PAN = 1e6  # radii of the scene
MAX_TIME = 1e20  # simulated seconds

SMOOTH = "smooth"
EVEN = "even"
JUMP = "jump"


@dataclass(frozen=True)
class Keyframe:
    """One table of [[keyframes]]. What it leaves out moves on as the other keyframes say."""

    time: float = setting(
        Number, None, "Its moment in the film", unit="s", least=0, most=MAX_FILM_LENGTH
    )
    camera: tuple[float, float, float] | None = setting(
        CameraPose, None, "Azimuth and elevation in degrees, and zoom"
    )
    pan: tuple[float, float, float] | None = setting(
        Numbers, None, "How far the camera looks from the centre, in scene radii", count=3
    )
    x: NamedRange | None = setting(Axis, None, "A map's region across, as NAME=A:B")
    y: NamedRange | None = setting(Axis, None, "Its region upwards")
    speed: float | None = setting(
        Number, None, "Simulated seconds for each second of film", least=0, most=MAX_TIME
    )
    clock: float | None = setting(
        Number, None, "The simulated time, in place of what the speed gives", least=0, most=MAX_TIME
    )
    ease: str = setting(Choice, SMOOTH, "How it is reached", options=(SMOOTH, EVEN, JUMP))
    values: Values = field(default_factory=dict)

    @property
    def changes_map(self) -> bool:
        """Whether it sets the region or a value, and so would ask for another map."""
        return bool(self.x or self.y or self.values)

    @property
    def table(self) -> dict[str, Any]:
        """The keys that it gives, as in a file."""
        blank = vars(Keyframe())
        return {key: given for key, given in vars(self).items() if given != blank[key]}


# The declaration of each key but `values`, whose declarations are the scene's.
DECLARED: dict[str, Value] = {
    member.name: replace(member.metadata["declared"], name=member.name)
    for member in fields(Keyframe)
    if member.metadata
}


def read_keyframes(given: object, experiment: Experiment) -> tuple[Keyframe, ...]:
    """Check some keyframes, or raise InputError with the number of the first that is wrong.

    Args:
        given: A list of tables or of `Keyframe`s, in the order of their times.
        experiment: What they are for.
    """
    if not isinstance(given, list | tuple):
        raise InputError(
            "it must be a list of tables. In a file, put [[keyframes]] above each.", key="keyframes"
        )
    if len(given) > MAX_KEYFRAMES:
        raise InputError(
            f"there are {len(given):,}, and the limit is {MAX_KEYFRAMES:,}.", key="keyframes"
        )
    keyframes: list[Keyframe] = []
    last_named: dict[str, float] = {}
    for number, table in enumerate(given, 1):
        with within(f"keyframe {number}"):
            keyframe = _read_keyframe(table, experiment)
            if keyframes:
                _check_order(keyframes[-1], keyframe)
            _check_named_once(keyframe, last_named)
        keyframes.append(keyframe)
    if sum(len(keyframe.values) for keyframe in keyframes) > MAX_VALUES:
        raise InputError(f"they set more than the limit of {MAX_VALUES:,} values.", key="keyframes")
    return tuple(keyframes)


def without_lost_values(keyframes: tuple[Keyframe, ...], values: Values) -> tuple[Keyframe, ...]:
    """Drop what `keyframes` say of names that `values` now lack, as of a link that was removed."""
    kept = []
    for keyframe in keyframes:
        remaining = {name: value for name, value in keyframe.values.items() if name in values}
        x, y = (span if span and span.name in values else None for span in (keyframe.x, keyframe.y))
        kept.append(replace(keyframe, values=remaining, x=x, y=y))
    return tuple(kept)


def _read_keyframe(table: object, experiment: Experiment) -> Keyframe:
    if isinstance(table, Keyframe):
        table = table.table
    if not isinstance(table, Mapping):
        raise InputError(f"{quoted(table)} is not a table, such as {{ time = 2, speed = 0.5 }}.")
    read: dict[str, Any] = {}
    for key, given in table.items():
        if key != "values" and key not in DECLARED:
            raise _unknown_key(str(key), experiment)
        if given is None:
            continue
        if key == "values":
            with within(key):
                read[key] = _read_values(given, experiment)
        else:
            read[key] = DECLARED[key].read(given)
    if "time" not in read:
        raise InputError("it has no time. Give its moment in the film, in seconds.")
    keyframe = Keyframe(**read)
    _check_view(keyframe)
    _check_region(keyframe, experiment)
    return keyframe


def _unknown_key(key: str, experiment: Experiment) -> InputError:
    """Make the error for a `key` that no keyframe has. Say where it goes, if it goes anywhere."""
    if key in experiment.declared:
        advice = f"Put it in values, as in values = {{ {key} = ... }}."
    elif key in ("azimuth", "elevation", "zoom"):
        advice = "Write camera = [azimuth, elevation, zoom]. For a map's region, give x and y."
    elif tables_with(key):
        advice = f"It belongs in {tables_with(key)}, and holds for the whole film."
    else:
        return unknown("key", key, [*DECLARED, "values"])
    return InputError(f"Unknown key {quoted(key)}. {advice}", name=key)


def _read_values(given: object, experiment: Experiment) -> Values:
    if not isinstance(given, Mapping):
        raise InputError("it must be a table, such as { g = 1.6 }.")
    values = {}
    for key, value in given.items():
        name = unicodedata.normalize("NFKC", str(key))  # as in formulas, θ₁ is θ1
        if name not in experiment.declared:
            raise unknown("value", name, experiment.declared)
        values[name] = experiment.declared[name].read(value)
    return values


def _check_view(keyframe: Keyframe) -> None:
    if keyframe.camera:
        azimuth, elevation, zoom = keyframe.camera
        with within("camera"):
            Number("azimuth", 0, "", least=-MAX_ANGLE, most=MAX_ANGLE).read(azimuth)
            Number("elevation", 0, "", least=-90, most=90).read(elevation)
            Number("zoom", 1, "", least=1 / MAX_ZOOM, most=MAX_ZOOM).read(zoom)
    for shift in keyframe.pan or ():
        Number("pan", 0, "", least=-MAX_PAN, most=MAX_PAN).read(shift)


def _check_region(keyframe: Keyframe, experiment: Experiment) -> None:
    for key, span in (("x", keyframe.x), ("y", keyframe.y)):
        if span and span.name not in experiment.axis_names:
            with within(key):
                raise unknown("axis", span.name, experiment.axis_names)


def _check_order(earlier: Keyframe, keyframe: Keyframe) -> None:
    if keyframe.time < earlier.time:
        raise InputError(
            f"{keyframe.time:g} s is before the keyframe above it, at {earlier.time:g} s. "
            "Put them in order.",
            key="time",
        )


def _check_named_once(keyframe: Keyframe, last_named: dict[str, float]) -> None:
    """Refuse two settings of one thing at one time. `last_named` has each thing's latest time."""
    names = [key for key in keyframe.table if key not in ("time", "ease", "values")]
    names += [f"the value {name}" for name in keyframe.values]
    for name in names:
        if last_named.get(name) == keyframe.time:
            raise InputError(
                f"an earlier keyframe sets {name} at {keyframe.time:g} s too. "
                f'For a sudden change, give one keyframe ease = "{JUMP}".',
                key="time",
            )
        last_named[name] = keyframe.time
