"""Finding the characters of an experiment's text that an error is about.

No library for TOML says where a key stands, so the text is scanned here for its keys and tables.
An error's `places` then lead from the whole text down to one of them.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pendula.errors import FormulaError, InputError
from pendula.model.repetition import PART_KINDS

KeyPath = tuple[str | int, ...]  # keys, and the number of each table in a list, from 1

_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*\''''
_KEY = re.compile(r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'|[\w-]+""")
_DOTTED_KEY = rf"(?:{_KEY.pattern})(?:[ \t]*\.[ \t]*(?:{_KEY.pattern}))*"
_HEADER = re.compile(rf"\[(?P<is_listed>\[)?[ \t]*(?P<key>{_DOTTED_KEY})[ \t]*\]\]?")
_TOKEN = re.compile(rf"#[^\n]*|(?P<key>{_DOTTED_KEY})[ \t]*=|{_STRING}|[][{{}}]|[\w.-]+", re.DOTALL)
_STRING_OR_COMMENT = re.compile(rf"(?P<comment>#[^\n]*)|{_STRING}", re.DOTALL)
_TITLE = re.compile(r"(?P<kind>\w+) (?P<number>[0-9]+)\b")
_LISTS: dict[str, KeyPath] = {kind: ("system", key) for key, kind in PART_KINDS.items()}
_LISTS["keyframe"] = ("keyframes",)
_NOWHERE = range(0)


class _Entry(NamedTuple):
    """A key or a table of the text, by its `path`, with the characters to `mark` for it."""

    path: KeyPath
    mark: range


def span_in_toml(text: str, error: InputError) -> range:
    """Find the characters of a valid TOML `text` that an `error` is about, if any."""
    entries = _entries_of(text)
    entry = _Entry((), _NOWHERE)
    for place in error.places:  # from the outermost inwards
        entry = _entry_at(place, entry, entries) or entry
    whole = range(len(text))
    region = _region_of(entry, entries, len(text))
    if isinstance(error, FormulaError):
        in_formula = _find_in_formula(text, error, region) or _find_in_formula(text, error, whole)
        if in_formula:
            return in_formula
    return _find_name(text, error.name, region) or entry.mark


# The text's keys and tables


def _entries_of(text: str) -> list[_Entry]:
    """List the text's keys and tables in their order, whether they have headers or are inline."""
    entries: list[_Entry] = []
    counts = Counter[KeyPath]()  # of the tables so far in each list
    table: KeyPath = ()  # of the last header
    awaited: KeyPath | None = None  # the key whose value comes next
    brackets: list[tuple[KeyPath, int]] = []  # those that are open, each with its entry's index
    position = 0
    while token := _TOKEN.search(text, position):
        position = token.end()
        inside = brackets[-1][0] if brackets else table
        if token[0].startswith("#"):
            continue
        if token["key"]:
            entries += _entries_of_key(inside, token)
            awaited = entries[-1].path
            continue
        if not brackets and awaited is None and (header := _HEADER.match(text, token.start())):
            position = header.end()
            table = _path_of_header(header, counts)
            start = header.start("key")
            if not header["is_listed"]:  # as for an inline table, only its own key is marked
                start = list(_KEY.finditer(text, *header.span("key")))[-1].start()
            entries.append(_Entry(table, range(start, header.end("key"))))
        elif token[0] == "{" and awaited is None:
            counts[inside] += 1
            brackets.append(((*inside, counts[inside]), len(entries)))
            entries.append(_Entry(brackets[-1][0], range(*token.span())))
        elif token[0] in ("[", "{"):
            brackets.append((awaited or inside, -1))
        elif token[0] in ("]", "}") and brackets:
            path, index = brackets.pop()
            if index >= 0:
                entries[index] = _Entry(path, range(entries[index].mark.start, position))
        awaited = None
    return entries


def _entries_of_key(table: KeyPath, token: re.Match[str]) -> Iterator[_Entry]:
    """Yield an entry for each part of a key such as set.z_dot, which is in this table."""
    for key in _KEY.finditer(token.string, *token.span("key")):
        table = (*table, _unquoted(key[0]))
        quotes = int(key[0][0] in "\"'")
        yield _Entry(table, range(key.start() + quotes, key.end() - quotes))


def _path_of_header(header: re.Match[str], counts: Counter[KeyPath]) -> KeyPath:
    """Give the path of the table that a header begins, and count it if it is one of a list."""
    path: KeyPath = ()
    keys = _KEY.findall(header["key"])
    for number, key in enumerate(keys, 1):
        path = (*path, _unquoted(key))
        if header["is_listed"] and number == len(keys):
            counts[path] += 1
        if counts[path]:
            path = (*path, counts[path])
    return path


def _unquoted(key: str) -> str:
    return unicodedata.normalize("NFKC", key.strip("\"'"))


def _is_inside(entry: _Entry, outer: _Entry) -> bool:
    return entry.path[: len(outer.path)] == outer.path


def _region_of(entry: _Entry, entries: list[_Entry], end: int) -> range:
    """Give the characters from an entry to the next that is not inside it, or else to the `end`."""
    start = entry.mark.start
    later = (other for other in entries if other.mark.start > start)
    stop = next((other.mark.start for other in later if not _is_inside(other, entry)), end)
    return range(start, stop)


# An error's places


def _entry_at(place: str, outer: _Entry, entries: list[_Entry]) -> _Entry | None:
    """Find a place inside `outer`: a title such as "body 2", a key, or "slider k" in its table."""
    title = _TITLE.match(place)
    if title and title["kind"] in _LISTS:
        path = (*_LISTS[title["kind"]], int(title["number"]))
        return next((entry for entry in entries if entry.path == path), None)
    inner = [entry for entry in entries if _is_inside(entry, outer) and entry.path != outer.path]
    found = [entry for entry in inner if entry.path[-1] == place]
    if found:
        return min(found, key=lambda entry: len(entry.path))
    words = place.split(" ")
    if len(words) > 1:  # as in "force on x", whose table is `forces`
        inner = [entry for entry in inner if any(words[0] in str(key) for key in entry.path[:-1])]
    written = _as_written(words[-1])
    found = [entry for entry in inner if written.fullmatch(str(entry.path[-1]))]
    return min(
        found, key=lambda entry: (len(entry.path), entry.path[-1] != words[-1]), default=None
    )


def _as_written(name: str) -> re.Pattern[str]:
    """Make the pattern of a name, in which each number may be an index, as b3_x may be b[i]_x."""
    pieces = re.split(r"([0-9]+(?:_[0-9]+)*)", name)
    pattern = "".join(
        rf"(?:{piece}|(?:\[[^][]*\])+)" if piece[:1].isdigit() else re.escape(piece)
        for piece in pieces
    )
    return re.compile(rf"(?<!\w){pattern}(?!\w)")


def _find_name(text: str, name: str, region: range) -> range:
    """Find a name in a region of the text, outside comments: as it is, or else with an index."""
    if not name:
        return _NOWHERE
    code = _STRING_OR_COMMENT.sub(_blanked_if_comment, text)
    for pattern in (re.compile(rf"(?<!\w){re.escape(name)}(?!\w)"), _as_written(name)):
        found = pattern.search(code, region.start, region.stop)
        if found:
            return range(*found.span())
    return _NOWHERE


def _blanked_if_comment(found: re.Match[str]) -> str:
    return " " * len(found[0]) if found["comment"] else found[0]


def _find_in_formula(text: str, error: FormulaError, region: range) -> range:
    """Find the faulty part of the first string in a region that is the error's formula."""
    for string in _STRING_OR_COMMENT.finditer(text):
        quotes = 3 if string[0].startswith(('"""', "'''")) else 1
        is_formula = not string["comment"] and string[0][quotes:-quotes].strip() == error.formula
        if is_formula and string.start() + quotes in region:
            start = text.index(error.formula, string.start() + quotes)
            first = start + min(error.span.start, len(error.formula) - 1)
            return range(first, max(first + 1, start + error.span.stop))
    return _NOWHERE
