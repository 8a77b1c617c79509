"""Helpers that read one key of a [system] table as text, names, a list or an inner table.

A key that is missing gives an empty list or table. Each raises InputError for the wrong form.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from pendula.errors import InputError, quoted, unknown, within
from pendula.model.values import Text

TomlTable = Mapping[str, Any]

_NAME = re.compile(r"[^\W\dπ][^\Wπ]{0,59}")  # up to 60 letters, digits or _, with no digit first
_RESERVED_NAMES = {
    "t": "time",
    "energy": "a column of every run",
    "and": "a word of conditions",
    "or": "a word of conditions",
}


class PartTable(dict[str, Any]):
    """The table of one part, such as a body, once any repetition is written out.

    Args:
        table: Its keys.
        number: Its place among its kind in the file, from 1.
        indices: The number of each index, if it is one of several that `each` made.
    """

    def __init__(self, table: TomlTable, number: int, indices: Mapping[str, int]) -> None:
        super().__init__(table)
        self.number = number
        self.indices = indices


def title_of(kind: str, number: int, table: TomlTable) -> str:
    """Give what messages call a part, such as "spring 2 (tie)" or "body 1 (bob3, i = 3)".

    Args:
        kind: What one such part is called, such as "spring".
        number: Its place in its list, from 1.
        table: Its table. If that was written out, it has its own place in the file.
    """
    details = []
    name = unicodedata.normalize("NFKC", str(table.get("name"))).strip()
    if "name" in table and _NAME.fullmatch(name):
        details.append(name)
    if isinstance(table, PartTable):
        number = table.number
        if table.indices:
            details.append(spelled_indices(table.indices))
    if not details:
        return f"{kind} {number}"
    return f"{kind} {number} ({', '.join(details)})"


def spelled_indices(indices: Mapping[str, int]) -> str:
    """Write `indices` for a message, as in "i = 1, j = 3"."""
    return ", ".join(f"{name} = {number}" for name, number in indices.items())


class WrongCount(InputError):
    """There are too many of something, or too few."""


def as_text(key: str, given: object) -> str:
    """Return `given` as text, or raise an error that names `key`."""
    text: str = Text(key, "", "").read(given)
    return text


def as_name(given: object) -> str:
    """Return `given` as a name that formulas can use, normalised so that θ₁ is θ1."""
    name = unicodedata.normalize("NFKC", str(given)).strip()
    if _NAME.fullmatch(name[:-1]) and name.endswith(("'", "′", "’")):
        raise InputError(f"{quoted(given)} cannot be a name: write {name[:-1]}_dot.", name=name)
    if _NAME.fullmatch(name.removesuffix("(0)")) and name.endswith("(0)"):
        raise InputError(f"{quoted(given)} cannot be a name: write {name[:-3]}.", name=name)
    if not isinstance(given, str) or not _NAME.fullmatch(name):
        raise InputError(
            f"{quoted(given)} cannot be a name: use letters, then digits or _.", name=str(given)
        )
    if name in _RESERVED_NAMES:
        reason = _RESERVED_NAMES[name]
        raise InputError(f"{quoted(name)} cannot be a name: it is {reason}.", name=name)
    return name


def name_in(table: TomlTable, title: str) -> str:
    """Return the `name` in a part's `table`, or "" if it has none. Errors give its `title`."""
    if "name" not in table:
        return ""
    with within(title), within("name"):
        return as_name(table["name"])


def check_keys(keys: Iterable[str], known: Collection[str], kind: str = "key") -> None:
    """Refuse the first of `keys` that is not `known`. The message calls it an unknown `kind`."""
    for key in keys:
        if key not in known:
            raise unknown(kind, key, known)


def check_part_keys(table: TomlTable, known: Collection[str], advice: Mapping[str, str]) -> None:
    """Refuse a key that a part may not have.

    Args:
        table: The part's table.
        known: The keys that it may have.
        advice: What to write instead of each of some keys that people expect it to have.
    """
    for key in table:
        if key not in known and key in advice:
            raise InputError(f"Unknown key {quoted(key)}. {advice[key]}", name=key)
    check_keys(table, known)


def check_count(key: str, given: Collection[Any], limit: int) -> None:
    """Refuse what is `given` under `key` if it has more entries than the `limit`."""
    if len(given) > limit:
        raise WrongCount(f"there are {len(given)}, and the limit is {limit}.", key=key)


def check_not_taken(
    names: Iterable[str], taken: Collection[str], fault: str, key: str = ""
) -> None:
    """Refuse a new name that is in use already.

    Args:
        names: The new names.
        taken: Those in use.
        fault: The rest of the message after the name, such as "is a rate already."
        key: The key that holds the new names.
    """
    for name in names:
        if name in taken:
            raise InputError(f"{quoted(name)} {fault}", key=key, name=name)


def list_at(table: TomlTable, key: str) -> Sequence[Any]:
    """Return the list under `key` in `table`. One text counts as a list of one."""
    given = table.get(key, [])
    if isinstance(given, str):
        return [given]
    if not isinstance(given, list | tuple):
        raise InputError("it must be a list in square brackets.", key=key)
    return given


def names_at(table: TomlTable, key: str) -> list[str]:
    """Return the list of distinct names under `key` in `table`."""
    given = list_at(table, key)
    with within(key):
        names = [as_name(entry) for entry in given]
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise InputError(f"{quoted(repeated)} is there twice.", name=repeated)
    return names


def table_at(table: TomlTable, key: str, known: Collection[str] | None = None) -> dict[str, Any]:
    """Return the inner table under `key` in `table`, and check its keys if any are `known`."""
    given = table.get(key, {})
    if not isinstance(given, Mapping):
        raise InputError(f'it must be a table, as in {key} = {{ x = "..." }}.', key=key)
    found = {unicodedata.normalize("NFKC", name): value for name, value in given.items()}
    if known is not None:
        check_keys(found, known, f"name in {key}")
    return found


def named_entries_at(table: TomlTable, key: str, limit: int) -> dict[str, Any]:
    """Return the inner table under `key` in `table`, whose keys are at most `limit` new names."""
    given = table_at(table, key)
    check_count(key, given, limit)
    with within(key):
        return {as_name(name): value for name, value in given.items()}


def tables_at(table: TomlTable, key: str, limit: int) -> Sequence[TomlTable]:
    """Return the list of at most `limit` tables under `key` in `table`, such as the bodies."""
    given = table.get(key, [])
    is_list = isinstance(given, list | tuple)
    if not is_list or not all(isinstance(entry, Mapping) for entry in given):
        raise InputError(f"begin each with [[system.{key}]], in double brackets.", key=key)
    check_count(key, given, limit)
    return list(given)


def is_row(given: object, count: int) -> bool:
    """Say whether `given` is a list of `count` entries, none of them a list or a table."""
    if not isinstance(given, list | tuple) or len(given) != count:
        return False
    return not any(isinstance(entry, list | tuple | Mapping) for entry in given)
