"""Editing an experiment's text: changing values without losing comments, and locating an error."""

import math
import re
import tomllib
from collections import Counter
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

import tomlkit

from pendula.errors import InputError
from pendula.experiment import catalogue
from pendula.experiment.counts import folded_values, is_same_family
from pendula.experiment.document import TomlError, as_tables, as_toml, dump, keyframe_table, parse
from pendula.experiment.error_marks import span_in_toml
from pendula.experiment.experiment import Experiment
from pendula.experiment.migrations import migrate
from pendula.experiment.settings import TABLES
from pendula.model.values import Values, read_number

# Defaults follow the values, as a map's axes do, so one change to a text can call for another.
MAX_PASSES = 3

_EDITED_TABLES = ("values", *TABLES)
_UPDATED_TABLES = (*_EDITED_TABLES, "snapshot")
_UPDATED_KEYS = (*_UPDATED_TABLES, "keyframes")
_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|(?P<comment>#.*)""")


def rewritten(experiment: Experiment, *texts: str) -> str:
    """Write an experiment by changing only the lines that differ in a text that the user has.

    Args:
        experiment: What the result must mean.
        *texts: Texts to start from. The first that has the same system is used. If none has, the
            file is written afresh.
    """
    for text in texts:
        try:
            typed = parse(text)
        except InputError:
            continue
        if as_tables(typed) == as_tables(experiment):
            return as_toml(text)
        if _has_system_of(experiment, typed):
            return with_lost_comments(text, _edited_to_mean(experiment, text))
    return dump(experiment)


def with_edits(text: str, before: Experiment, after: Experiment) -> str:
    """Add the changes between two experiments to a text, which may have changes of its own.

    Args:
        text: What is in the editor. If it does not parse, it is returned as it is.
        before: The experiment before a change elsewhere, as by a slider.
        after: The experiment after that change.
    """
    if not is_same_family(before.scene, after.scene) or before == after:
        return text
    edits = {table: _changes_in(table, before, after) for table in _EDITED_TABLES}
    try:
        typed = parse(text)
        counts = edits["values"].keys() & typed.scene.counts
        typed = typed.changed({name: edits["values"][name] for name in counts})
        edits["values"] = {
            name: value for name, value in edits["values"].items() if name in typed.values
        }
        edited = typed.changed(**edits)
        if after.keyframes != before.keyframes:
            edited = edited.with_keyframes(after.keyframes)
        return rewritten(edited, text)
    except InputError:
        return text


def written_out(text: str, entry: str) -> str:
    """Turn a file that only names a gallery scene into one that holds the whole [system].

    Args:
        text: The file, whose values, settings and comments are kept.
        entry: The text of the scene's file in the gallery.
    """
    document = tomlkit.parse(entry)
    own = tomllib.loads(as_toml(text))
    migrate(own)
    for table in (*_EDITED_TABLES, "sliders"):
        for key, value in own.get(table, {}).items():
            document.setdefault(table, tomlkit.table())[key] = value
    if own.get("keyframes"):
        document["keyframes"] = [keyframe_table(keys) for keys in own["keyframes"]]
    return with_lost_comments(text, tomlkit.dumps(document))


def _has_system_of(experiment: Experiment, typed: Experiment) -> bool:
    """Say whether what was `typed` has the experiment's scene or an equal [system]."""
    scene = typed.scene
    if scene is experiment.scene:
        return True
    spec = experiment.scene.spec
    return bool(spec and scene.spec and spec.written == scene.spec.written)


def _changes_in(table: str, before: Experiment, after: Experiment) -> Values:
    """Give the entries of one table, such as "values" or "run", that are new or differ `after`."""
    old = before.table(table)
    new = after.table(table)
    if table == "values" and before.scene is not after.scene:
        # What only follows a count is no edit.
        new = {name: value for name, value in folded_values(after).items() if name in new}
    return {key: value for key, value in new.items() if value != old.get(key)}


def _edited_to_mean(experiment: Experiment, text: str) -> str:
    """Edit the text until it reads back as the experiment. Failing that, write a fresh one.

    It may take several passes, as defaults follow the values: one edit can call for another.
    """
    wanted = as_tables(experiment)
    with suppress(InputError, tomlkit.exceptions.TOMLKitError):
        for _ in range(MAX_PASSES):
            text = _edited_once(text, wanted)
            read_back = as_tables(parse(text))
            if all(read_back.get(key) == wanted.get(key) for key in _UPDATED_KEYS):
                return text
    return dump(experiment)


def _edited_once(text: str, wanted: dict[str, Any]) -> str:
    """Change each key whose meaning in the text differs from that in the wanted tables.

    `wanted` is a whole file's keys and tables, as `as_tables` gives them. The text keeps its
    comments and layout.
    """
    document = tomlkit.parse(as_toml(text))
    present = as_tables(parse(text))
    if present != wanted:
        migrate(document)  # as the new lines are in the present format
    for table in _UPDATED_TABLES:
        _update_table(document, table, present.get(table, {}), wanted.get(table, {}))
    _update_keyframes(document, present.get("keyframes", []), wanted.get("keyframes", []))
    if "snapshot" not in wanted:
        document.pop("snapshot", None)

    if "title" in wanted:
        if wanted["title"] != present.get("title"):
            document["title"] = wanted["title"]
    elif present.get("title") in catalogue.preset_titles(wanted.get("scene", "")):
        del document["title"]  # it told what the preset's own values do
    return tomlkit.dumps(document)


def _update_keyframes(document: tomlkit.TOMLDocument, old: list[Values], new: list[Values]) -> None:
    """Add, change and remove the `document`'s keyframes, which mean `old` and are to mean `new`."""
    if old == new:
        return
    written = document.get("keyframes")
    if not new or not isinstance(written, tomlkit.items.AoT):
        document.pop("keyframes", None)
        if new:
            document["keyframes"] = [keyframe_table(keys) for keys in new]
        return
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
    # From the last to the first, so that the indices of those still to come stay true.
    for _, old_first, old_end, new_first, new_end in reversed(matcher.get_opcodes()):
        shared = min(old_end - old_first, new_end - new_first)
        for index in reversed(range(old_first + shared, old_end)):
            del written[index]
        for keys in reversed(new[new_first + shared : new_end]):
            written.insert(old_first + shared, keyframe_table(keys))
        for index, keys in enumerate(new[new_first : new_first + shared], old_first):
            _update_keyframe(written[index], old[index], keys)


def _update_keyframe(written: Any, old: Values, new: Values) -> None:
    """Change the table that is `written` for one keyframe, from meaning `old` to meaning `new`."""
    if "values" in old and "values" in new:
        _update_table(written, "values", old["values"], new["values"])
    for key in old.keys() - new.keys():
        del written[key]
    for key, value in keyframe_table(new).items():
        if key not in old or (key != "values" and new[key] != old[key]):
            written[key] = value


def _update_table(document: Any, name: str, old: Values, new: Values) -> None:
    """In one table of the document, remove the keys that went, and write those that changed.

    `name` is the table's. `old` is what it means now, with its defaults, and `new` is what it is to
    mean. So a default that stays is not written out.
    """
    for key in old.keys() - new.keys():
        document.get(name, {}).pop(key, None)
    for key, value in new.items():
        if key not in old or value != old[key]:
            table = document.setdefault(name, tomlkit.table())
            table[key] = _in_degrees_if_before(table.get(key), value)


def _in_degrees_if_before(written_before: object, value: object) -> object:
    """Keep an angle in degrees if it was written so, and some number of them is exactly it."""
    if not (isinstance(written_before, str) and isinstance(value, float)):
        return value
    unit = re.search(r"(deg|°)\s*$", written_before)
    if not unit:
        return value
    # The conversion rounds, so try a short form and the neighbouring floats too.
    degrees = math.degrees(value)
    below = math.nextafter(degrees, -math.inf)
    above = math.nextafter(degrees, math.inf)
    for candidate in (round(degrees, 10), degrees, below, above):
        spelled = repr(candidate).removesuffix(".0") + unit[1]
        if read_number(spelled) == value:
            return spelled
    return value


def with_lost_comments(original: str, edited: str) -> str:
    """Append the `original`'s comments that the `edited` text lost, as with a table that went."""
    lost = Counter(_comments_in(original)) - Counter(_comments_in(edited))
    if not lost:
        return edited
    return "\n".join([edited, *lost.elements(), ""])


def _comments_in(text: str) -> list[str]:
    """List a text's comments. Strings are matched too, so that a # inside one is passed over."""
    return [found["comment"] for found in _STRING_OR_COMMENT.finditer(text) if found["comment"]]


def error_span(text: str, error: InputError) -> range:
    """Find the characters that an error is about, as nearly as can be told.

    Args:
        text: The experiment's text.
        error: What reading or running that text raised.

    Returns:
        Their indices, or an empty range if the error is about none.
    """
    if isinstance(error, TomlError):
        return error.span
    return span_in_toml(text, error)
