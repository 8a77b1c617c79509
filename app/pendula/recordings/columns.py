"""Columns of numbers as they were written, and how those of several tables become one list with no name twice."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.recordings.limits import check_shape

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Column:
    name: str  # without its unit, and unique: one that several runs have is "RUN: NAME"
    unit: str  # as written
    values: Array  # as written, with NaN for gaps
    run: str = ""  # its track, run or sheet, if there are several
    table: int = 0  # which of the file's tables it is in

    @property
    def own_name(self) -> str:
        """Without what was added to make it unique."""
        return re.sub(r" #\d+$", "", self.name.removeprefix(f"{self.run}: "))

    @property
    def heading(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


class Table(NamedTuple):
    label: str  # of its sheet, its file in a zip, or its trial
    columns: list[Column]
    notices: list[str]
    has_code_page: bool = False  # its text is not Unicode

    @property
    def rows(self) -> int:
        return max(len(each.values) for each in self.columns)


def side_by_side(tables: Sequence[Table]) -> tuple[Column, ...]:
    """All of one length, and read-only."""
    labels, rows = [each.label for each in tables], max(each.rows for each in tables)
    if "" in labels or len({*labels}) < len(labels):
        labels = [f"run {number}" for number in range(1, len(tables) + 1)]
    check_shape(rows, sum(len(each.columns) for each in tables))
    labels = labels if len(tables) > 1 else [""]
    columns = [
        replace(
            each,
            values=_padded(each.values, rows),
            run=f"{labels[number]} {each.run}".strip(),
            table=number,
        )
        for number, table in enumerate(tables)
        for each in table.columns
    ]
    if len({each.run for each in columns} - {""}) < 2:
        columns = [replace(each, run="") for each in columns]
    runs_with = Counter(name for name, _ in {(each.name, each.run) for each in columns})
    names = [
        f"{each.run}: {each.name}" if each.run and runs_with[each.name] > 1 else each.name
        for each in columns
    ]
    return tuple(
        replace(each, name=name) for each, name in zip(columns, _unique(names), strict=True)
    )


def _padded(values: Array, rows: int) -> Array:
    padded = np.concatenate([values, np.full(rows - len(values), np.nan)])
    padded.flags.writeable = False
    return padded


def _unique(names: list[str]) -> list[str]:
    while len(counts := Counter(names)) < len(names):
        names = [
            f"{name} #{names[: index + 1].count(name)}" if counts[name] > 1 else name
            for index, name in enumerate(names)
        ]
    return names
