"""The tables of a system's springs and strings, with the keys that they may have and their names.

These are found before any formula is read, since a formula may use the names that a spring gives.
"""

from itertools import count
from typing import NamedTuple

from pendula.errors import within
from pendula.model.tables import (
    TomlTable,
    check_not_taken,
    check_part_keys,
    name_in,
    table_at,
    tables_at,
    title_of,
)

MAX_SPRINGS = 256
MAX_STRINGS = 16

_COMMON_KEYS = ("name", "from", "to", "length", "colour", "opacity", "label", "size")
CONNECTION_KEYS = {
    "spring": ("stiffness", "damping", "potential", *_COMMON_KEYS),
    "string": ("via", "release", "restitution", *_COMMON_KEYS),
}
_ADVICE_ON_KEYS = {
    "spring": {
        "k": "Write stiffness.",
        **dict.fromkeys(("rest_length", "natural_length"), "Write length."),
    },
    "string": {
        "stiffness": "A string does not stretch. "
        'An elastic cord is a spring with potential = "k*max(stretch, 0)^2/2".',
        **dict.fromkeys(("pulley", "over"), "List its pulleys in via."),
    },
}
_LIMITS = {"spring": MAX_SPRINGS, "string": MAX_STRINGS}


class ConnectionEntry(NamedTuple):
    """The table of one spring or string, with just its name read.

    Attributes:
        title: What messages call it, such as "spring 2 (tie)".
        table: Its table.
        name: Its name. A spring may have none, and then this is "".
    """

    title: str
    table: TomlTable
    name: str

    @property
    def released_name(self) -> str:
        """NAME_released, the value that is 1 once a string has let go. "" if it never does."""
        return f"{self.name}_released" if "release" in self.table else ""


def spring_entries(table: TomlTable) -> list[ConnectionEntry]:
    """List the springs in a [system] `table`."""
    return _entries(table, "spring")


def string_entries(table: TomlTable) -> list[ConnectionEntry]:
    """List the strings in a [system] `table`. Those without names become string1, string2, ..."""
    entries = _entries(table, "string")
    taken = {entry.name for entry in entries}
    taken.update(table_at(table, "constraints"), table_at(table, "contacts"))
    for index, entry in enumerate(entries):
        if not entry.name:
            candidates = (f"string{number}" for number in count(index + 1))
            name = next(name for name in candidates if name not in taken)
            taken.add(name)
            entries[index] = entry._replace(name=name)
    return entries


def _entries(table: TomlTable, kind: str) -> list[ConnectionEntry]:
    """List the connections in a [system] `table` of one `kind`, which is "spring" or "string"."""
    entries: list[ConnectionEntry] = []
    for number, own_table in enumerate(tables_at(table, f"{kind}s", _LIMITS[kind]), 1):
        title = title_of(kind, number, own_table)
        name = name_in(own_table, title)
        with within(title):
            check_part_keys(own_table, CONNECTION_KEYS[kind], _ADVICE_ON_KEYS[kind])
            taken = {entry.name for entry in entries if entry.name}
            check_not_taken([name], taken, f"is the name of another {kind} already.", key="name")
        entries.append(ConnectionEntry(title, own_table, name))
    return entries
