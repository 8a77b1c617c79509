"""Experiment files: TOML in, TOML out."""

import math
import re
import tomllib
from dataclasses import replace
from typing import Any

import tomlkit

from pendula.errors import InputError, quoted, unknown
from pendula.experiment.experiment import OWN, Experiment, Snapshot
from pendula.experiment.migrations import FORMAT, migrate
from pendula.experiment.settings import DIAGRAMS, TABLES, Extent, Span
from pendula.experiment.text import as_toml
from pendula.model.values import BACKSLASHES, Number, Numbers, Text

_SECTIONS = ("system", "values", *TABLES, "sliders", "snapshot")
_QUOTES = 'Put all but plain numbers in straight quotes, as in theta1 = "120deg" or m1 = "0,5".'


class TomlError(InputError):
    """Text that is not TOML. `span` runs from where the parser stopped to the end of that line."""

    def __init__(self, message: str, span: range = range(0)) -> None:
        super().__init__(message)
        self.span = span


def parse(text: str) -> Experiment:
    try:
        document = tomllib.loads(as_toml(text))
    except RecursionError:
        raise InputError("The file is nested too deeply.") from None
    except ValueError as error:
        raise _toml_error(text, error) from None
    migrate(document)
    for key, content in document.items():
        if key not in ("format", "scene", "title", *_SECTIONS):
            raise unknown("key", key, ("format", "scene", "title", *_SECTIONS))
        if key in _SECTIONS and not isinstance(content, dict):
            raise InputError(
                f"{key} must be a table: write [{key}] on a line of its own.", name=key
            )
    if "scene" in document and "system" in document:
        raise InputError("The file has both 'scene' and [system]. Remove one.", name="scene")

    title, stored = (
        Text("title", "", "").read(document.get("title", "")),
        document.get("values", {}),
    )
    tables = {table: document.get(table, {}) for table in TABLES}
    if "system" in document:
        experiment = Experiment.typed(document["system"], stored, title, **tables)
    elif "scene" in document:
        experiment = Experiment.of(Text("scene", "", "").read(document["scene"]), stored, **tables)
    else:
        raise InputError(
            'The file names no scene. Add a [system], or a line such as: scene = "double-pendulum"'
        )
    snapshot = _snapshot(document["snapshot"]) if "snapshot" in document else None
    sliders = {
        name: _slider(experiment, name, ends) for name, ends in document.get("sliders", {}).items()
    }
    return replace(experiment, title=title, snapshot=snapshot, sliders=sliders)


def _slider(experiment: Experiment, name: str, ends: object) -> tuple[float, ...]:
    if name not in experiment.declared:
        raise unknown("slider", name, experiment.declared)
    low, high = sorted(Numbers(f"slider {name}", None, "", count=2).read(ends))
    if not 0 < high - low < math.inf:
        raise InputError("its two ends must differ.", key=f"slider {name}")
    return low, high


def _toml_error(text: str, error: ValueError) -> TomlError:
    """Before Python 3.14, tomllib gives the position only in its message."""
    message = f"Not valid TOML: {error}."
    if place := re.search(r"\(at line (\d+), column (\d+)\)$", str(error)):
        lines = text.split("\n")[: int(place[1])]
        message += f" The line is {quoted(lines[-1].strip())}."
        message += f" {BACKSLASHES if _has_backslash(lines[-1]) else _QUOTES}"
        end = len("\n".join(lines))
        start = min(end - len(lines[-1]) + int(place[2]) - 1, end - 1)
    else:
        end = len(text.rstrip()) if isinstance(error, tomllib.TOMLDecodeError) else 0
        start = end - 1
    return TomlError(message, range(max(0, start), end))


def _has_backslash(line: str) -> bool:
    return bool(re.search(r'^[^#]*"[^"]*\\', line))


def _snapshot(table: dict[str, Any]) -> Snapshot:
    state = table.get("state")
    if set(table) != {"time", "state"} or not isinstance(state, dict):
        raise InputError(
            "[snapshot] must hold `time` and the table `state`, and nothing else.", name="snapshot"
        )
    numbers = {name: Number(f"snapshot {name}", 0, "").read(value) for name, value in state.items()}
    earliest = max(0, numbers.get("t", -math.inf))
    return Snapshot(Number("snapshot time", 0, "", least=earliest).read(table["time"]), numbers)


def dump(experiment: Experiment) -> str:
    """Every value is written, so the file means the same whatever later defaults may be."""
    return tomlkit.dumps(as_tables(experiment))


def _written(key: str, value: Any) -> Any:
    if key == "starts":  # a line for each
        lines = tomlkit.array().multiline(bool(value))
        for start in value:
            lines.append(tomlkit.inline_table())
            lines[-1].update(start)
        return lines
    return str(value) if isinstance(value, Extent | Span) else value


def as_tables(experiment: Experiment) -> dict[str, Any]:
    document: dict[str, Any] = {"format": FORMAT}
    if experiment.title:
        document["title"] = experiment.title
    spec = experiment.scene.spec
    document |= (
        {"system": spec.table} if spec and experiment.name == OWN else {"scene": experiment.name}
    )
    for table in ("values", *TABLES):
        items = [
            (name, "none" if each is None else each)
            for name, each in experiment.table(table).items()
            if each is not None or table == "values"  # a setting that is None is left out
        ]
        for key in (
            ("dt", "tolerance") if table == "map" else ()
        ):  # or the scene's own would come back
            if experiment.defaults[table][key] and not experiment.table(table)[key]:
                items.append((key, "none"))
        if (
            table not in DIAGRAMS or getattr(experiment, table) != DIAGRAMS[table]()
        ):  # unless it was never drawn
            document[table] = {
                key: _written(key, value) if table != "values" else value for key, value in items
            }
    if sliders := {
        name: ends for name, ends in experiment.sliders.items() if name in experiment.values
    }:
        document["sliders"] = sliders
    if experiment.snapshot:
        document["snapshot"] = {
            "time": experiment.snapshot.time,
            "state": dict(experiment.snapshot.state),
        }
    return document
