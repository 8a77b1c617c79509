"""The plain entries of a [system] table: text, names, lists and inner tables."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pendula.errors import InputError, quoted, unknown, within
from pendula.model.values import Text

Table = Mapping[str, Any]

_TAKEN = {
    "t": "time",
    "energy": "a column of every run",
    "and": "a word of conditions",
    "or": "a word of conditions",
}


def as_text(key: str, given: object) -> str:
    text: str = Text(key, "", "").read(given)
    return text


def as_name(given: object) -> str:
    name = unicodedata.normalize("NFKC", str(given)).strip()
    if not (isinstance(given, str) and re.fullmatch(r"[^\W\dπ][^\Wπ]{0,59}", name)):
        raise InputError(
            f"{quoted(given)} cannot be a name: use letters, then digits or _.", name=str(given)
        )
    if name in _TAKEN:
        raise InputError(f"{quoted(name)} cannot be a name: it is {_TAKEN[name]}.", name=name)
    return name


def check_keys(table: Table, known: Collection[str], kind: str = "key") -> None:
    for key in table:
        if key not in known:
            raise unknown(kind, key, known)


def check_count(key: str, given: Collection[Any], most: int) -> None:
    if len(given) > most:
        raise InputError(f"there are {len(given)}, and the limit is {most}.", key=key)


def list_at(table: Table, key: str) -> Sequence[Any]:
    given = table.get(key, [])
    if not isinstance(given, list | tuple | str):
        raise InputError("it must be a list in square brackets.", key=key)
    return [given] if isinstance(given, str) else given


def names_at(table: Table, key: str) -> list[str]:
    given = list_at(table, key)
    with within(key):
        names = [as_name(each) for each in given]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"{quoted(twice)} is there twice.", name=twice)
    return names


def table_at(table: Table, key: str, known: Collection[str] | None = None) -> dict[str, Any]:
    given = table.get(key, {})
    if not isinstance(given, Mapping):
        raise InputError(f'it must be a table, as in {key} = {{ x = "..." }}.', key=key)
    found = {unicodedata.normalize("NFKC", name): value for name, value in given.items()}
    if known is not None:
        check_keys(found, known, f"name in {key}")
    return found


def named_at(table: Table, key: str, most: int) -> dict[str, Any]:
    """A table whose keys are new names."""
    given = table_at(table, key)
    check_count(key, given, most)
    with within(key):
        return {as_name(name): value for name, value in given.items()}


def tables_at(table: Table, key: str, most: int) -> Sequence[Table]:
    given = table.get(key, [])
    if not isinstance(given, list | tuple) or not all(isinstance(each, Mapping) for each in given):
        raise InputError(f"begin each with [[system.{key}]], in double brackets.", key=key)
    check_count(key, given, most)
    return given


def is_row(given: object, count: int) -> bool:
    """Whether it is a list of so many plain entries."""
    return (
        isinstance(given, list | tuple)
        and len(given) == count
        and not any(isinstance(each, list | tuple | Mapping) for each in given)
    )
