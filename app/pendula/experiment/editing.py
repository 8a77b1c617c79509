"""Editing an experiment's text: finding where an error is, and changing values without losing comments."""

import math
import re
import tomllib
from collections import Counter
from contextlib import suppress
from itertools import product
from typing import Any

import tomlkit

from pendula.algebra.formula import read_number
from pendula.errors import FormulaError, InputError
from pendula.experiment import catalogue
from pendula.experiment.document import TomlError, as_tables, dump, parse
from pendula.experiment.experiment import Experiment
from pendula.experiment.migrations import migrate
from pendula.experiment.settings import TABLES
from pendula.experiment.text import as_toml
from pendula.model.values import Values

MOST_PASSES = 3

_TABLES = ("values", *TABLES)
_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|(#.*)""")


def rewritten(experiment: Experiment, *texts: str) -> str:
    """The first of the texts that has its system, with just the lines changed that differ. Else a fresh file."""
    own = next((text for text in texts if _has_system_of(experiment, text)), None)
    if own is None:
        return dump(experiment)
    wanted, text = as_tables(experiment), own
    with suppress(InputError, tomlkit.exceptions.TOMLKitError):
        for _ in range(
            MOST_PASSES
        ):  # defaults follow the values, as a map's axes do, so one change calls for another
            text = _changed_to(wanted, text)
            found = as_tables(parse(text))
            if all(found.get(name) == wanted.get(name) for name in (*_TABLES, "snapshot")):
                return _with_remarks_of(own, text)
    return _with_remarks_of(own, dump(experiment))


def written_out(text: str, entry: str) -> str:
    """A gallery entry's text, with the values, settings and comments of a file that only names its scene."""
    document, own = tomlkit.parse(entry), tomllib.loads(as_toml(text))
    migrate(own)
    for name in (*_TABLES, "sliders"):
        for key, value in own.get(name, {}).items():
            document.setdefault(name, tomlkit.table())[key] = value
    return _with_remarks_of(text, tomlkit.dumps(document))


def _changed_to(wanted: dict[str, Any], text: str) -> str:
    document = tomlkit.parse(as_toml(text))
    had = as_tables(parse(text))
    if had != wanted:  # the new lines are in the present format
        migrate(document)
    for name in (*_TABLES, "snapshot"):
        _update(document, name, had.get(name, {}), wanted.get(name, {}))
    if "snapshot" not in wanted:
        document.pop("snapshot", None)
    if "title" in wanted and wanted["title"] != had.get("title"):
        document["title"] = wanted["title"]
    elif "title" not in wanted and had.get("title") in catalogue.preset_titles(
        wanted.get("scene", "")
    ):
        del document["title"]
    return tomlkit.dumps(document)


def _update(document: tomlkit.TOMLDocument, name: str, old: Values, new: Values) -> None:
    """Change the keys of one table."""
    for key in old.keys() - new.keys():
        document.get(name, {}).pop(key, None)
    for key, value in new.items():
        if key not in old or value != old[key]:
            table = document.setdefault(name, tomlkit.table())
            table[key] = _spelled_like(table.get(key), value)


def _with_remarks_of(original: str, text: str) -> str:
    """Comments that lost their place, as inside a list or below a table that has gone, are kept at the end."""
    lost = Counter(_remarks_in(original)) - Counter(_remarks_in(text))
    return "\n".join([text, *lost.elements(), ""]) if lost else text


def _remarks_in(text: str) -> list[str]:
    return [found[1] for found in _STRING_OR_COMMENT.finditer(text) if found[1]]


def _spelled_like(old: object, value: object) -> object:
    """An angle that was written in degrees stays in degrees, if some number of them is exactly this value."""
    unit = re.search(r"(deg|°)\s*$", old) if isinstance(old, str) else None
    if not (unit and isinstance(value, float)):
        return value
    degrees = math.degrees(value)
    below = math.nextafter(degrees, -math.inf)
    above = math.nextafter(degrees, math.inf)
    for candidate in (round(degrees, 10), degrees, below, above):
        spelled = repr(candidate).removesuffix(".0") + unit[1]
        if read_number(spelled) == value:
            return spelled
    return value


def _has_system_of(experiment: Experiment, text: str) -> bool:
    try:
        scene = parse(text).scene
    except InputError:
        return False
    return scene is experiment.scene or (
        scene.spec is not None and scene.spec == experiment.scene.spec
    )


def with_edits(text: str, before: Experiment, after: Experiment) -> str:
    """The text with the changes from `before` to `after` added to its own. Text that does not parse is left alone."""
    if before.scene is not after.scene or before == after:
        return text
    edits = {
        table: {
            key: value
            for key, value in after.table(table).items()
            if value != before.table(table).get(key)
        }
        for table in _TABLES
    }
    try:
        own = parse(text)
        edits["values"] = {
            key: value for key, value in edits["values"].items() if key in own.values
        }
        return rewritten(own.changed(**edits), text)
    except InputError:
        return text


def culprit(text: str, error: InputError) -> range:
    """The characters that an error is about, as nearly as can be told. Empty if it is about none."""
    if isinstance(error, TomlError):
        return error.span
    code = re.sub(r"(?m)#.*$", lambda comment: " " * len(comment[0]), text)
    span = range(0)
    for place in error.places:
        span = _place(code, place, span.start) or span
    if isinstance(error, FormulaError):
        for begin, quote in product((span.start, 0), "\"'"):
            if (start := text.find(quote + error.formula + quote, begin) + 1) > 0:
                first = start + min(error.span.start, len(error.formula) - 1)
                return range(first, max(first + 1, start + error.span.stop))
    return _word(code, error.name, span.start) or span


def _place(code: str, place: str, start: int) -> range:
    """Where a place's last word is: the n-th header for "body n", and else a key, as in "mass" or "slider k"."""
    if piece := re.match(r"(body|scenery) (\d+)", place):
        headers = enumerate(
            re.finditer(r"system\.bodies" if piece[1] == "body" else r"system\.scenery", code), 1
        )
        return next(
            (range(*header.span()) for number, header in headers if number == int(piece[2])),
            range(0),
        )
    kind, _, key = place.rpartition(" ")
    if kind and (table := code.find(f"[{kind}", start)) >= 0:
        start = table
    line = re.compile(rf"(?m)^[ \t]*\"?{re.escape(key)}\"?[ \t]*=").search(code, start)
    return _word(code, key, line.start() if line else start)


def _word(code: str, word: str, start: int) -> range:
    found = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)").search(code, start)
    return range(*found.span()) if found else range(0)
