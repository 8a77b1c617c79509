"""Editing an experiment's text: finding where an error is, and changing values without losing comments."""

import re
from contextlib import suppress
from itertools import product

import tomlkit

from pendula.errors import FormulaError, InputError
from pendula.simulation.document import TomlError, as_tables, dump, parse
from pendula.simulation.experiment import Experiment
from pendula.simulation.settings import TABLES
from pendula.simulation.text import as_toml

_TABLES = ("values", *TABLES)


def rewritten(text: str, experiment: Experiment) -> str:
    """The text with just those lines changed in which the experiment differs. Failing that, a fresh file."""
    wanted = as_tables(experiment)
    with suppress(InputError, tomlkit.exceptions.TOMLKitError):
        document, had = tomlkit.parse(as_toml(text)), as_tables(parse(text))
        for name in _TABLES:
            old, new = had.get(name, {}), wanted.get(name, {})
            for key in old.keys() - new.keys():
                document.get(name, {}).pop(key, None)
            for key, value in new.items():
                if value != old.get(key):
                    document.setdefault(name, tomlkit.table())[key] = value
        document.pop("snapshot", None)
        document.update({key: wanted[key] for key in wanted.keys() & {"snapshot"}})
        result = parse(text := tomlkit.dumps(document))
        found = as_tables(result)
        is_same_scene = result.scene is experiment.scene or (
            experiment.scene.spec is not None and result.scene.spec == experiment.scene.spec
        )
        if is_same_scene and all(found.get(name) == wanted.get(name) for name in _TABLES):
            return text
    return dump(experiment)


def with_edits(text: str, before: Experiment, after: Experiment) -> str:
    """The text with the changes from `before` to `after` added to its own. Text that does not parse is left alone."""
    if before.scene is not after.scene or before == after:
        return text
    edits = {
        table: {key: value for key, value in after.table(table).items() if value != before.table(table).get(key)}
        for table in _TABLES
    }
    try:
        own = parse(text)
        edits["values"] = {key: value for key, value in edits["values"].items() if key in own.values}
        return rewritten(text, own.changed(**edits))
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
        headers = enumerate(re.finditer(r"system\.bodies" if piece[1] == "body" else r"system\.scenery", code), 1)
        return next((range(*header.span()) for number, header in headers if number == int(piece[2])), range(0))
    kind, _, key = place.rpartition(" ")
    if kind and (table := code.find(f"[{kind}", start)) >= 0:
        start = table
    line = re.compile(rf"(?m)^[ \t]*\"?{re.escape(key)}\"?[ \t]*=").search(code, start)
    return _word(code, key, line.start() if line else start)


def _word(code: str, word: str, start: int) -> range:
    found = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)").search(code, start)
    return range(*found.span()) if found else range(0)
