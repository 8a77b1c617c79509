"""Repetition, written out from table to table, before any other reader looks.

    each = "i = 1..N"           in a part's table, repeats that part
    "x[1..N]"                   in a list, is those names
    "x[i]' = -x[i], i = 1..N"   in a list, is that text for each i
    "d[i = 0..N]" = "..."       is a key for each i
    "x[i]" = "..."              is a key for each x that the system has

The narrower of two keys wins, as x3 does over x[i]. indices.py writes out each text.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from pendula.cache.kept import call_by_disk, kept
from pendula.errors import InputError, quoted, within
from pendula.model.followers import words_in
from pendula.model.indices import RANGE, Expander, Indices, Passage
from pendula.model.tables import (
    PartTable,
    TomlTable,
    WrongCount,
    as_name,
    as_text,
    check_not_taken,
    table_at,
    title_of,
)
from pendula.model.values import Values

# The lists of parts, with what a message calls one of each.
PART_KINDS = {
    "bodies": "body",
    "scenery": "scenery",
    "springs": "spring",
    "strings": "string",
    "events": "event",
}
_DECLARING_KEYS = ("coordinates", "bodies", "equations")  # they say how far x[i] runs
_NAMING_KEYS = ("name", "hinge", "slider")  # of a body
_PROSE_KEYS = ("about", "try", "subject", "label")
_INDEXED_NAME = re.compile(r"\s*(?P<stem>\w+)\[(?P<inside>[^][]+)\](?P<suffix>\w*)\s*")
_DIGITS = re.compile(r"[0-9]+")
_NUMBERED_NAME = re.compile(r"(?:p_)?(?P<head>\w*[0-9])(?:_[a-z_]+)?")  # as x9, p_x9 or b9_x_dot
_DERIVATIVE = re.compile(r"(\w+?(?:\[[^][]+\])?)(?:['′’″]|_d?dot)")
_IN_BRACKETS = re.compile(r"\[\s*(\w+)\s*\]")


class Repetition(NamedTuple):
    """What is left to know of a system's repetition, once that is written out.

    Attributes:
        counts: The values that its ranges and indices use. If one changes, it is read again.
        names: The names of the coordinates and bodies, over which a key such as "x[i]" runs.
        ranges: The different ranges that those were declared with.
        is_used: Whether it has any repetition. If not, its square brackets are round ones.
        patterns: The entries of [values] whose keys have an index, as they were written.
        single_values: The names of the other entries.
        idle_values: Those of them that are past the count, and so are left out.
    """

    counts: Mapping[str, int]
    names: tuple[str, ...]
    ranges: tuple[tuple[int, ...], ...]
    is_used: bool
    patterns: Values
    single_values: tuple[str, ...]
    idle_values: tuple[str, ...] = ()

    def is_past_count(self, name: str) -> bool:
        """Say whether `name` would be of a coordinate or a body at another count, as x9_dot may."""
        found = _NUMBERED_NAME.fullmatch(name)
        if not (found and self.counts) or {name, found["head"]}.intersection(self.names):
            return False
        return _DIGITS.sub("#", found["head"]) in (_DIGITS.sub("#", own) for own in self.names)


NO_REPETITION = Repetition({}, (), (), False, {}, ())


class PlainTables(NamedTuple):
    """A system's tables, with no repetition left in them.

    Attributes:
        table: The [system] table.
        values: The [values] table.
        repetition: What was written out.
        index_names: The names of its indices.
    """

    table: TomlTable
    values: Values
    repetition: Repetition
    index_names: Collection[str] = ()

    def check_indices_are_not(self, names: Collection[str]) -> None:
        """Refuse an index that has hidden one of these `names`."""
        check_not_taken(sorted(self.index_names), names, "is a name already, so not an index.")


@contextmanager
def written_out(table: TomlTable, values: Values) -> Iterator[PlainTables]:
    """Write out a [system] `table` and its `values`, to be read inside this context.

    A fault that is then found in a formula is shown in that formula as it was written.
    """
    if not is_repeated([table, values]):
        yield PlainTables(table, values, NO_REPETITION)
        return
    repeater = Repeater(values)
    with repeater.faults_as_written():
        plain_table = repeater.system(table)
        plain_values = repeater.table(values, {})
        repetition = Repetition(
            counts=repeater.counts,
            names=tuple(repeater.names),
            ranges=tuple(repeater.ranges),
            is_used=True,
            patterns={key: value for key, value in values.items() if is_pattern(key)},
            single_values=tuple(as_name(key) for key in values if not is_pattern(key)),
        )
        idle = _idle_values(repetition, plain_table, plain_values)
        plain_values = {name: plain_values[name] for name in plain_values if name not in idle}
        repetition = repetition._replace(idle_values=idle)
        try:
            yield PlainTables(plain_table, plain_values, repetition, repeater.index_names)
        except WrongCount as error:
            if not repetition.counts:
                raise
            name = max(repeater.counts, key=repeater.counts.__getitem__)
            raise InputError(f"with {repeater.counts[name]}, {error}", key=name) from None


def _idle_values(repetition: Repetition, table: TomlTable, values: Values) -> tuple[str, ...]:
    """Name the start values, such as x9, that a file still has after its count was lowered."""
    past = [name for name in repetition.single_values if repetition.is_past_count(name)]
    if not past:
        return ()
    # A formula may use x9 as a parameter. But if `define` has it, it is the fixed end.
    defined = {f"{name}{suffix}" for name in table_at(table, "define") for suffix in ("", "_dot")}
    used = _words_of([table, {name: values[name] for name in values if name not in past}])
    return tuple(name for name in past if name in defined or name not in used)


def is_pattern(key: object) -> bool:
    """Say whether a `key` has an index or a range, as "x[i]" has."""
    return "[" in str(key)


def for_each_name(table: TomlTable, repetition: Repetition, values: Values) -> dict[str, Any]:
    """Write out a further table of a system, such as its [sliders].

    Args:
        table: Its keys and its entries may have indices.
        repetition: The system's.
        values: The system's values.
    """
    if not any(map(is_pattern, table)):
        return dict(table)
    found: dict[str, Any] = call_by_disk(_for_each_name, dict(table), repetition, dict(values))
    return found


def names_in_range(text: str, repetition: Repetition) -> tuple[str, ...]:
    """List the names that a `text` such as E[1..N] stands for, with a system's `repetition`."""
    counts = tuple(repetition.counts.items())
    return _names_in_range(text, counts, repetition.names, repetition.ranges)


@kept
def _names_in_range(
    text: str,
    counts: tuple[tuple[str, int], ...],
    names: tuple[str, ...],
    ranges: tuple[tuple[int, ...], ...],
) -> tuple[str, ...]:
    repetition = NO_REPETITION._replace(names=names, ranges=ranges)
    return tuple(Repeater(dict(counts), repetition).keys({text: None}))


def _for_each_name(table: TomlTable, repetition: Repetition, values: Values) -> dict[str, Any]:
    return Repeater(values, repetition).table(table, {})


def is_repeated(given: object) -> bool:
    """Say whether what is `given` has any repetition."""
    if isinstance(given, str):
        return ".." in given
    if isinstance(given, list | tuple):
        return any(map(is_repeated, given))
    if not isinstance(given, Mapping):
        return False
    if any(map(is_pattern, given)) or ("each" in given and "=" in str(given["each"])):
        return True
    return any(is_repeated(given[key]) for key in given if key not in (*_PROSE_KEYS, "units"))


class Repeater(Expander):
    """Writes out the repetition in tables.

    Args:
        values: The values that a range or an index may use, not yet checked.
        repetition: That of a system which was written out before, to go on from.

    Attributes:
        names: The names of the coordinates and bodies so far.
        ranges: The different ranges that those were declared with.
    """

    def __init__(self, values: Values, repetition: Repetition | None = None) -> None:
        super().__init__(values)
        self.names = list(repetition.names) if repetition else []
        self.ranges = list(repetition.ranges) if repetition else []
        self._is_declaring = False

    def system(self, table: TomlTable) -> dict[str, Any]:
        """Write out a [system] `table`."""
        found = dict(table)
        in_order = sorted(table, key=lambda key: key not in _DECLARING_KEYS)
        in_order.sort(key=lambda key: key not in ("coordinates", "bodies"))
        for key in in_order:
            given = table[key]
            self._is_declaring = key in _DECLARING_KEYS
            if key in PART_KINDS and _is_list_of_tables(given):
                found[key] = self._parts(PART_KINDS[key], given)
            elif key not in _PROSE_KEYS:
                with within(key):
                    found[key] = self._system_entry(key, given)
            if key == "coordinates" and isinstance(found[key], list):
                self.names += map(str, found[key])
        self._is_declaring = False
        return found

    def _system_entry(self, key: str, given: object) -> Any:
        if key == "units" and isinstance(given, Mapping):
            return self.keys(given)
        if key == "equations" and isinstance(given, str):
            given = [given]
        if key == "equations" and isinstance(given, list | tuple):
            equations = [text for entry in given for text in self._equations(entry)]
            self.names += [name for text in equations for name in _DERIVATIVE.findall(str(text))]
            return equations
        return self._entry(given, {})

    # Parts

    def _parts(self, kind: str, tables: Collection[TomlTable]) -> list[PartTable]:
        """Write out a list of parts, such as the bodies."""
        parts = []
        for number, table in enumerate(tables, 1):
            with within(title_of(kind, number, table)):
                repeats = self._repeats_of(table, {})
            for indices in repeats:
                with within(title_of(kind, number, PartTable(table, number, indices))):
                    part = PartTable(self.table(_without_each(table), indices), number, indices)
                if kind == "body":
                    if indices is repeats[0] or len(indices) > 1:
                        self._hang_from_world(part, table)
                    self.names += [str(part[key]) for key in _NAMING_KEYS if key in part]
                parts.append(part)
        return parts

    def _hang_from_world(self, body: PartTable, written: TomlTable) -> None:
        """Drop the parent of a chain's first link, such as link0, unless there is such a body."""
        name = _INDEXED_NAME.fullmatch(str(written.get("name")))
        parent = _INDEXED_NAME.fullmatch(str(written.get("parent")))
        is_chain = name and parent and name["stem"] == parent["stem"]
        if is_chain and body["parent"] not in self.names and _is_before(body):
            del body["parent"]

    def _repeats_of(self, table: TomlTable, indices: Indices) -> list[Indices]:
        """List the indices at which a table is repeated. Without `each`, it is there once."""
        if "each" not in table:
            return [indices]
        text = as_text("each", table["each"])
        with within("each"):
            return self.repeats(Passage.whole(text).split(), indices)

    def numbers_in(self, passage: Passage, indices: Indices) -> range:
        """Read a `passage` such as 1..N at these `indices`, and note it if it declares names."""
        numbers = super().numbers_in(passage, indices)
        if self._is_declaring and not indices and tuple(numbers) not in self.ranges:
            self.ranges.append(tuple(numbers))
        return numbers

    def expanded(self, passage: Passage, indices: Indices) -> str:
        """Write out a `passage` at these `indices`. The range of a sum in it declares nothing."""
        was_declaring = self._is_declaring
        self._is_declaring = False
        text = super().expanded(passage, indices)
        self._is_declaring = was_declaring
        return text

    # Tables and lists

    def table(self, table: TomlTable, indices: Indices) -> dict[str, Any]:
        """Write out the keys and the entries of a `table`, at these `indices`."""
        found = {}
        for name, (key, inner) in self._keys_of(table, indices).items():
            given = table[key]
            if isinstance(given, Mapping) and "each" in given:
                given = _without_each(given)
                if set(given) == {"formula"}:
                    given = given["formula"]
            if key == "label" and indices:
                found[name] = _label_at(given, indices)
            else:
                with within(name):
                    found[name] = self._entry(given, inner)
        return found

    def keys(self, table: TomlTable) -> dict[str, Any]:
        """Write out only the keys of a `table`, whose entries are not formulas."""
        return {name: table[key] for name, (key, _) in self._keys_of(table, {}).items()}

    def _keys_of(self, table: TomlTable, indices: Indices) -> dict[str, tuple[str, Indices]]:
        """Give each name that a table's keys make, with its key and its indices."""
        found: dict[str, tuple[str, Indices]] = {}
        breadths: dict[str, int] = {}
        for key, given in table.items():
            breadth = self._breadth_of(key, given, indices)
            with within(key):
                if isinstance(given, Mapping) and "each" in given:
                    repeats = self._repeats_of(given, indices)
                    names = [(self.expanded(Passage.whole(key), at), at) for at in repeats]
                else:
                    names = list(self._names_of(key, indices))
                for name, inner in names:
                    if breadths.get(name) == breadth:
                        raise InputError(f"{quoted(name)} is given twice.")
                    if name not in found or breadth < breadths[name]:
                        found[name] = (key, inner)
                        breadths[name] = breadth
        return found

    def _breadth_of(self, key: str, given: object, indices: Indices) -> int:
        """Rank a key among those that may give the same name: x3, x[N], x[1..3] and x[i]."""
        found = _INDEXED_NAME.fullmatch(key)
        if not found:
            return 0
        if ".." in key or (isinstance(given, Mapping) and "each" in given):
            return 2
        is_for_all = self._is_new_index(found["inside"].split(",")[0].strip(), indices)
        return 3 if is_for_all else 1

    def _entry(self, given: object, indices: Indices) -> Any:
        """Write out whatever a key holds."""
        if isinstance(given, Mapping):
            return self.table(given, indices)
        if _is_range_of_names(given):
            given = [given]
        if isinstance(given, str):
            return self.expanded(Passage.whole(given.strip()), indices)
        if not isinstance(given, list | tuple):
            return given
        found: list[Any] = []
        for entry in given:
            if _is_range_of_names(entry):
                found += [name for name, _ in self._names_of(entry, indices)]
            else:
                found.append(self._entry(entry, indices))
        return found

    def _equations(self, given: object) -> list[Any]:
        """Write out one equation, for each number of the ranges that follow it or are implied."""
        if not isinstance(given, str):
            return [given]
        equation, *ranges = Passage.whole(given.strip()).split()
        if ranges and RANGE.fullmatch(ranges[-1].words):
            return [self.expanded(equation, at) for at in self.repeats(ranges, {})]
        repeats: list[Indices] = [{}]
        indexed = [name for name in _DERIVATIVE.findall(given) if is_pattern(name)]
        summed = re.findall(r",\s*(\w+)\s*=", given)
        indexed = [name for name in indexed if words_in(name).isdisjoint(summed)]
        if indexed:
            repeats = [at for _, at in self._names_of(indexed[0], {})]
        return [self.expanded(Passage.whole(given.strip()), at) for at in repeats]

    # Names

    def _names_of(self, text: str, indices: Indices) -> Iterator[tuple[str, Indices]]:
        """Yield each name that a key or an entry of a list stands for, with its indices."""
        found = _INDEXED_NAME.fullmatch(text)
        if not found:
            yield (self.expanded(Passage.whole(text), indices) if "[" in text else text), indices
            return
        inside = Passage(text, *found.span("inside")).split()
        if all(self._is_new_index(part.words, indices) for part in inside):
            repeats = self._implied(found["stem"], inside, indices)
        else:
            repeats = [((), indices)]
            for part in inside:
                repeats = [
                    ((*numbers, number), inner)
                    for numbers, outer in repeats
                    for number, inner in self._numbers_of(part, outer)
                ]
        for numbers, inner in repeats:
            yield found["stem"] + "_".join(map(str, numbers)) + found["suffix"], inner

    def _numbers_of(self, part: Passage, indices: Indices) -> list[tuple[int, Indices]]:
        """List the numbers that i = 1..N, 1..N or N+1 stands for, each with its indices."""
        found = RANGE.fullmatch(part.words)
        if not found:
            return [(self._index(part, indices), indices)]
        if found["index"]:
            return [(at[found["index"]], at) for at in self.repeats([part], indices)]
        return [(number, dict(indices)) for number in self.numbers_in(part, indices)]

    def _is_new_index(self, word: str, indices: Indices) -> bool:
        return word.isidentifier() and word not in indices and word not in self._values

    def _implied(
        self, stem: str, inside: list[Passage], indices: Indices
    ) -> list[tuple[tuple[int, ...], Indices]]:
        """List the numbers of a name such as x[i], which has no range, each with its indices.

        They are those of the coordinates or bodies that are so called. Any other name takes the
        system's range, if it has only one.
        """
        for part in inside:
            self.check_index_name(part, [indices])
        pattern = re.escape(stem) + "_".join(["(0|[1-9][0-9]*)"] * len(inside))
        matches = [re.fullmatch(pattern, name) for name in dict.fromkeys(self.names)]
        numbers = [tuple(map(int, match.groups())) for match in matches if match]
        names = [part.words for part in inside]
        if not numbers:
            if len(self.ranges) != 1 or len(inside) > 1:
                example = ", ".join(f"{name} = 1..N" for name in names)
                raise inside[0].fault(f"say how far {names[0]} runs, as in {stem}[{example}].")
            numbers = [(number,) for number in self.ranges[0]]
        return [(row, {**indices, **dict(zip(names, row, strict=True))}) for row in numbers]


def _is_before(body: PartTable) -> bool:
    """Say whether a body's parent has lower numbers than the body, as link0 has than link1."""
    parent, own = ([*map(int, _DIGITS.findall(body[key]))] for key in ("parent", "name"))
    return parent < own


def _label_at(label: object, indices: Indices) -> object:
    """Put the number for each [i] in a label. Any other brackets, as of [kg], are left."""
    if not isinstance(label, str):
        return label
    return _IN_BRACKETS.sub(lambda found: str(indices.get(found[1], found[0])), label)


def _is_range_of_names(given: object) -> bool:
    found = isinstance(given, str) and _INDEXED_NAME.fullmatch(given)
    return bool(found and ".." in found["inside"])


def _is_list_of_tables(given: object) -> bool:
    return isinstance(given, list | tuple) and all(isinstance(entry, Mapping) for entry in given)


def _without_each(table: TomlTable) -> dict[str, Any]:
    return {key: entry for key, entry in table.items() if key != "each"}


def _words_of(given: object) -> set[str]:
    """Give all the words in the texts that are `given`, in lists and tables too."""
    if isinstance(given, Mapping):
        given = [entry for key, entry in given.items() if key not in _PROSE_KEYS]
    if isinstance(given, list | tuple):
        return set().union(*map(_words_of, given))
    return words_in(given)
