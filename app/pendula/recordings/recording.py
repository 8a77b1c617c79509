"""A recording: columns of numbers as they were written, each with its name, unit and run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.errors import unknown
from pendula.recordings.headings import name_and_unit

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Column:
    name: str  # without its unit, and unique: one that several runs have is "RUN: NAME"
    unit: str  # as written
    values: Array  # as written, with NaN for gaps
    run: str = ""  # its track, run or sheet, if there are several


@dataclass(frozen=True, eq=False)
class Recording:
    columns: tuple[Column, ...]
    path: Path | None = None
    checksum: str = ""  # of the file's bytes
    notices: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return max(len(each.values) for each in self.columns)

    @property
    def runs(self) -> list[str]:
        return []

    def column(self, key: str) -> Column:
        for each in self.columns:
            if each.name.lower() in (key.lower(), name_and_unit(key)[0].lower()):
                return each
        number = name_and_unit(key)[0]
        if number.isdecimal() and 0 < int(number) <= len(self.columns):
            return self.columns[int(number) - 1]
        raise unknown("column", key, [each.name for each in self.columns])


def recording_of(columns: Mapping[str, ArrayLike]) -> Recording:
    """Columns by name, from Python."""
    return Recording(tuple(Column(*name_and_unit(str(name)), np.asarray(columns[name], float)) for name in columns))
