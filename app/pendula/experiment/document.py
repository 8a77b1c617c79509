"""Experiment files: `parse` turns TOML into an experiment, and `dump` turns it back."""

import math
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pendula.errors import InputError, quoted, unknown, within
from pendula.experiment.counts import folded_values
from pendula.experiment.empty_stage import EMPTY_SYSTEM, STAND_IN, is_empty
from pendula.experiment.experiment import OWN, Experiment, Snapshot
from pendula.experiment.keyframes import Keyframe, without_lost_values
from pendula.experiment.migrations import FORMAT, migrate
from pendula.experiment.new_values import idle_names_of
from pendula.experiment.setting_kinds import Extent, NamedRange
from pendula.experiment.settings import DIAGRAMS, TABLES
from pendula.model.repetition import for_each_name, is_pattern
from pendula.model.spec import SYSTEM_KEYS
from pendula.model.values import BACKSLASHES, Number, Numbers, Text, Values

_TABLE_KEYS = ("system", "values", *TABLES, "sliders", "snapshot")
_KEYS = ("format", "scene", "title", *_TABLE_KEYS, "keyframes")
_USE_QUOTES = 'Put all but plain numbers in straight quotes, as in theta1 = "120deg" or m1 = "0,5".'
_BARE_KEY = re.compile(r"(?m)(?P<before>(?:^|[{,])[ \t]*)(?P<key>\w+)(?=[ \t]*=)")
_BARE_INDEXED_KEY = re.compile(r'(?:^|[{,])\s*(?P<key>\w+\[[^]"]*]\w*)\s*=')
_BACKSLASH_IN_QUOTES = re.compile(r'^[^#]*"[^"]*\\')


class TomlError(InputError):
    """Text that is not TOML.

    Attributes:
        span: The characters from where the parser stopped to the end of that line.
    """

    def __init__(self, message: str, span: range = range(0)) -> None:
        super().__init__(message)
        self.span = span


# Reading


def parse(text: str) -> Experiment:
    """Read an experiment from the `text` of a file of any format, or raise InputError."""
    document = _read_toml(text)
    migrate(document)
    _check_keys(document)
    title = Text("title", "", "").read(document.get("title", ""))
    experiment = _build_experiment(document, title)
    experiment = experiment.with_keyframes(document.get("keyframes", []))
    snapshot = None
    if "snapshot" in document:
        snapshot = _read_snapshot(document["snapshot"])
    sliders = {
        name: _read_slider(experiment, name, ends)
        for name, ends in document.get("sliders", {}).items()
    }
    return replace(experiment, title=title, snapshot=snapshot, sliders=sliders)


def as_toml(text: str) -> str:
    """Put quotes round keys such as θ, which TOML refuses bare. Valid `text` is left alone."""
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(text)
        return text
    return _BARE_KEY.sub(_quote_unless_ascii, text)


def _quote_unless_ascii(found: re.Match[str]) -> str:
    """Give a match of `_BARE_KEY` back, with quotes round its key if that is not ASCII."""
    if found["key"].isascii():
        return found[0]
    return f'{found["before"]}"{found["key"]}"'


def _read_toml(text: str) -> dict[str, Any]:
    """Parse TOML, allowing bare keys such as θ, or raise InputError."""
    try:
        return tomllib.loads(as_toml(text))
    except RecursionError:
        raise InputError("The file is nested too deeply.") from None
    except ValueError as error:
        raise _toml_error(text, error) from None


def _toml_error(text: str, error: ValueError) -> TomlError:
    """Add the faulty line, some advice and the place in the text to tomllib's error."""
    message = f"Not valid TOML: {error}."
    # Before Python 3.14, tomllib gives the position only in its message.
    position = re.search(r"\(at line (?P<line>\d+), column (?P<column>\d+)\)$", str(error))
    if not position:
        if not isinstance(error, tomllib.TOMLDecodeError):  # such as a number of too many digits
            return TomlError(message)
        end = len(text.rstrip())  # the parser came to the end, so mark the last character
        return TomlError(message, range(max(0, end - 1), end))

    lines = text.split("\n")[: int(position["line"])]
    faulty_line = lines[-1]
    message += f" The line is {quoted(faulty_line.strip())}. {_advice_on(faulty_line)}"
    line_end = len("\n".join(lines))
    line_start = line_end - len(faulty_line)
    start = min(line_start + int(position["column"]) - 1, line_end - 1)
    return TomlError(message, range(max(0, start), line_end))


def _advice_on(line: str) -> str:
    """Say what most likely mends a `line` that is not TOML."""
    if _BACKSLASH_IN_QUOTES.search(line):
        return BACKSLASHES
    if indexed := _BARE_INDEXED_KEY.search(line):
        return f'Put a key with an index in quotes, as "{indexed["key"]}".'
    return _USE_QUOTES


def _way_to_place(key: str, content: object) -> str:
    """Say how to move into [system] a `key` that has this `content`."""
    if isinstance(content, dict):
        return f"Write [system.{key}]."
    if isinstance(content, list) and all(isinstance(entry, dict) for entry in content):
        return f"Write [[system.{key}]]."
    return "Put it below that line."


def _check_keys(document: dict[str, Any]) -> None:
    """Refuse a top-level key that is unknown, is not the table that it should be, or clashes."""
    for key, content in document.items():
        if key in SYSTEM_KEYS and key not in _KEYS:
            raise InputError(f"{key} belongs to [system]. {_way_to_place(key, content)}", name=key)
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
        if key in _TABLE_KEYS and not isinstance(content, dict):
            raise InputError(
                f"{key} must be a table: write [{key}] on a line of its own.", name=key
            )
    if "scene" in document and "system" in document:
        raise InputError("The file has both 'scene' and [system]. Remove one.", name="scene")


def _build_experiment(document: dict[str, Any], title: str) -> Experiment:
    """Make the experiment from a file's system or scene, with its values and settings."""
    values = document.get("values", {})
    tables = {table: document.get(table, {}) for table in TABLES}
    if "system" in document:
        system = STAND_IN if document["system"] == EMPTY_SYSTEM else document["system"]
        return Experiment.typed(system, values, title, **tables)
    if "scene" in document:
        scene = Text("scene", "", "").read(document["scene"])
        return Experiment.of(scene, values, **tables)
    raise InputError(
        'The file names no scene. Add a [system], or a line such as: scene = "double-pendulum"'
    )


def _read_slider(experiment: Experiment, name: str, ends: object) -> tuple[float, float]:
    """Read one key of [sliders] as the (low, high) ends of that value's slider."""
    spec = experiment.scene.spec
    names = [name]
    if spec:
        with within("sliders"):
            names = list(for_each_name({name: 0}, spec.repetition, spec.values))
        names = [own for own in names if not spec.repetition.is_past_count(own)]
    for own in names:
        if own not in experiment.declared:
            raise unknown("slider", own, experiment.declared)
    low, high = sorted(Numbers(f"slider {name}", None, "", count=2).read(ends))
    if not 0 < high - low < math.inf:
        raise InputError("its two ends must differ.", key=f"slider {name}")
    if name in experiment.scene.counts and not (low.is_integer() and high.is_integer()):
        raise InputError("a count's ends must be whole numbers.", key=f"slider {name}")
    return low, high


def _read_snapshot(table: dict[str, Any]) -> Snapshot:
    """Read [snapshot]. Its `time`, the moment on show, may not be before the state's "t"."""
    stored_state = table.get("state")
    if set(table) != {"time", "state"} or not isinstance(stored_state, dict):
        raise InputError(
            "[snapshot] must hold `time` and the table `state`, and nothing else.", name="snapshot"
        )
    state = {
        name: Number(f"snapshot {name}", 0, "").read(value) for name, value in stored_state.items()
    }
    earliest = max(0, state.get("t", 0))
    time = Number("snapshot time", 0, "", least=earliest).read(table["time"])
    return Snapshot(time, state)


# Writing


def dump(experiment: Experiment) -> str:
    """Write an `experiment` as TOML.

    Every value is written, so the file means the same whatever later defaults may be.
    """
    import tomlkit  # only writing needs it

    tables = as_tables(experiment)
    if "keyframes" in tables:
        tables["keyframes"] = [keyframe_table(keys) for keys in tables["keyframes"]]
    return tomlkit.dumps(tables)


def keyframe_table(keys: Values) -> Any:
    """Make the TOML table of a keyframe with these `keys`. Its values go on one line."""
    import tomlkit

    values = tomlkit.inline_table()
    values.update(keys.get("values", {}))
    table = tomlkit.table()
    for key, value in keys.items():
        table[key] = values if key == "values" else value
    return table


def as_tables(experiment: Experiment) -> dict[str, Any]:
    """Give the keys and tables that the file of an `experiment` holds, in their order."""
    document: dict[str, Any] = {"format": FORMAT}
    if experiment.title:
        document["title"] = experiment.title
    spec = experiment.scene.spec
    if spec and experiment.name == OWN:
        document["system"] = EMPTY_SYSTEM if is_empty(experiment) else spec.written
    else:
        document["scene"] = experiment.name

    idle = idle_names_of(experiment)
    values = {name: value for name, value in folded_values(experiment).items() if name not in idle}
    document["values"] = _stored_values(values)
    kept = {name: value for name, value in experiment.values.items() if name not in idle}
    for table in TABLES:
        # A diagram's table, such as [fit], is left out while it has only its defaults.
        is_unused = table in DIAGRAMS and getattr(experiment, table) == DIAGRAMS[table]()
        if not is_unused:
            document[table] = _stored_settings(experiment, table)
    if experiment.keyframes:
        keyframes = without_lost_values(experiment.keyframes, kept)
        document["keyframes"] = [_stored_keyframe(keyframe) for keyframe in keyframes]

    sliders = {
        name: ends for name, ends in experiment.sliders.items() if name in kept or is_pattern(name)
    }
    if sliders:
        document["sliders"] = sliders
    snapshot = experiment.snapshot
    if snapshot:
        document["snapshot"] = {"time": snapshot.time, "state": dict(snapshot.state)}
    return document


def _stored_values(values: Values) -> dict[str, Any]:
    return {name: "none" if value is None else value for name, value in values.items()}


def _stored_keyframe(keyframe: Keyframe) -> dict[str, Any]:
    stored = {key: _stored_setting(key, value) for key, value in keyframe.table.items()}
    if keyframe.values:
        stored["values"] = _stored_values(keyframe.values)
    return stored


def _stored_settings(experiment: Experiment, table: str) -> dict[str, Any]:
    """Give one table of settings as it is written. A setting that is None is left out."""
    settings = experiment.table(table)
    stored = {
        key: _stored_setting(key, value) for key, value in settings.items() if value is not None
    }
    if table == "map":
        for key in ("dt", "tolerance"):
            if experiment.defaults[table][key] and not settings[key]:
                stored[key] = "none"  # if left out, the scene's own would come back
    return stored


def _stored_setting(key: str, value: Any) -> Any:
    """Turn a setting's value into something that TOML can hold."""
    if key == "starts":
        return _one_table_a_line(value)
    if isinstance(value, Extent | NamedRange):
        return str(value)
    return value


def _one_table_a_line(tables: Iterable[Values]) -> Any:
    """Make a TOML array of inline tables, with each on a line of its own."""
    import tomlkit

    array = tomlkit.array().multiline(bool(tables))
    for table in tables:
        array.append(tomlkit.inline_table())
        array[-1].update(table)
    return array
