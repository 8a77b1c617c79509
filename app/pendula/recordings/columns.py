"""Columns of numbers as they were written, and how several tables become one list of them."""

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
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a recording.

    Attributes:
        name: Without its unit. In a recording it is unique: one that several runs have is
            "RUN: NAME", and one that is still repeated ends in " #2".
        unit: As written, or "".
        values: As written, with NaN for gaps.
        run: Its track, run or sheet, if there are several.
        table: Which of the file's tables it is in, from 0.
    """

    name: str
    unit: str
    values: Array
    run: str = ""
    table: int = 0

    @property
    def own_name(self) -> str:
        """Its name without what was added to make it unique."""
        return re.sub(r" #\d+$", "", self.name.removeprefix(f"{self.run}: "))

    @property
    def heading(self) -> str:
        """Its name with any unit, as in "x (cm)"."""
        if self.unit:
            return f"{self.name} ({self.unit})"
        return self.name

    @property
    def has_numbers(self) -> bool:
        """Whether it has anything but gaps."""
        return bool(np.isfinite(self.values).any())


class FoundTable(NamedTuple):
    """A table that a reader found in a file.

    Attributes:
        label: The name of its sheet, its file in a zip, or its trial. It may be "".
        columns: Its columns, whose names need not yet be unique.
        notices: What the user should know of how it was read.
        has_code_page: Whether its text was not Unicode.
    """

    label: str
    columns: list[Column]
    notices: list[str]
    has_code_page: bool = False

    @property
    def rows(self) -> int:
        """The length of its longest column."""
        return max(len(column.values) for column in self.columns)


def side_by_side(tables: Sequence[FoundTable]) -> tuple[Column, ...]:
    """Join the columns of some `tables`: read-only, of one length, and with unique names."""
    rows = max(table.rows for table in tables)
    check_shape(rows, sum(len(table.columns) for table in tables))
    labels = _distinct_labels(tables)
    columns = []
    for number, table in enumerate(tables):
        for column in table.columns:
            run = f"{labels[number]} {column.run}".strip()
            values = _padded(column.values, rows)
            columns.append(replace(column, values=values, run=run, table=number))

    runs = {column.run for column in columns if column.run}
    if len(runs) < 2:  # so there is nothing to choose
        columns = [replace(column, run="") for column in columns]
    names = _numbered_where_repeated(_names_with_runs(columns))
    return tuple(replace(column, name=name) for column, name in zip(columns, names, strict=True))


def _distinct_labels(tables: Sequence[FoundTable]) -> list[str]:
    """Give the tables' labels if those tell them apart, and else numbers. A lone one has none."""
    if len(tables) == 1:
        return [""]
    labels = [table.label for table in tables]
    if all(labels) and len(set(labels)) == len(labels):
        return labels
    return [f"run {number}" for number in range(1, len(tables) + 1)]


def _padded(values: Array, rows: int) -> Array:
    """Make a read-only copy, lengthened to so many rows with NaN."""
    padded = np.concatenate([values, np.full(rows - len(values), np.nan)])
    padded.flags.writeable = False
    return padded


def _names_with_runs(columns: Sequence[Column]) -> list[str]:
    """Give the columns' names, with the run in front of any that several runs have."""
    names_in_runs = {(column.name, column.run) for column in columns}
    run_counts = Counter(name for name, _ in names_in_runs)
    names = []
    for column in columns:
        if column.run and run_counts[column.name] > 1:
            names.append(f"{column.run}: {column.name}")
        else:
            names.append(column.name)
    return names


def _numbered_where_repeated(names: list[str]) -> list[str]:
    """Turn x, x into x #1, x #2. It is done again if that meets a name which was already there."""
    while len(set(names)) < len(names):
        totals = Counter(names)
        so_far: Counter[str] = Counter()
        numbered = []
        for name in names:
            so_far[name] += 1
            numbered.append(f"{name} #{so_far[name]}" if totals[name] > 1 else name)
        names = numbered
    return names
