"""A recording: its columns, how one is found by name, and how one is made from Python's arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.errors import InputError, Message, Setting, listed, quoted, unknown, within
from pendula.recordings.clocks import trials_in
from pendula.recordings.columns import Array, Column, FoundTable, side_by_side
from pendula.recordings.headings import folded, name_and_unit, split_unit_suffix
from pendula.recordings.units import in_si


@dataclass(frozen=True, eq=False)
class Recording:
    """Measured data, as columns of numbers in the units that they were written in.

    Attributes:
        columns: All of one length, with unique names.
        path: Its file, unless it came from Python.
        checksum: The SHA-256 of the file's bytes.
        notices: What the user should know of how it was read.
        has_code_page: Whether its text was not Unicode, so that its names depend on `encoding`.
        encoding: The code page that was asked for, or "".
    """

    columns: tuple[Column, ...]
    path: Path | None = None
    checksum: str = ""
    notices: tuple[str, ...] = ()
    has_code_page: bool = False
    encoding: str = ""

    @property
    def rows(self) -> int:
        """The number of rows."""
        return max(len(column.values) for column in self.columns)

    @cached_property
    def runs(self) -> list[str]:
        """The labels of its trials, side by side or one below another. Empty if it has only one."""
        labels = [trial.label for trial in trials_in(self.columns)]
        return labels if len(labels) > 1 else []

    def column(self, key: str, run: str = "") -> Column:
        """Find one column, or raise InputError.

        Args:
            key: Its name, with or without its unit, or its number from 1.
            run: The run to prefer, for a name that several have.
        """
        key = key.strip()
        matches = self._matching(key)
        in_run = [column for column in matches if column.run == run]
        if run and in_run:
            matches = in_run
        if not matches:
            raise unknown("column", key, [column.name for column in self.columns])
        if len(matches) > 1:
            raise InputError(_ambiguity(key, matches), name=key)
        return matches[0]

    def _matching(self, key: str) -> list[Column]:
        """Find the columns that a key could mean, by the strictest comparison that finds any.

        The `key` is a name, perhaps with a unit, or a number from 1. A column's own name lacks the
        run that was added to make it unique. Folding ignores case, spaces and underscores, and
        spells out Greek letters.
        """
        name, unit = name_and_unit(key)
        comparisons: list[Callable[[Column], bool]] = [
            lambda column: key in (column.name, column.heading),
            lambda column: name in (column.name, column.own_name),
            lambda column: name.isdecimal() and self._has_number(column, int(name)),
            lambda column: folded(name) in _folded_names(column),
            lambda column: folded(name) == _folded_stem(column),
            lambda column: folded(key) in _folded_headings_with_run(column),
        ]
        for is_match in comparisons:
            matches = [column for column in self.columns if is_match(column)]
            if matches:
                return _preferring_unit(matches, unit)
        return []

    def _has_number(self, column: Column, number: int) -> bool:
        """Say whether a column goes by this number, from 1.

        To one who counts in the file, a table below the first has the first one's numbers too.
        """
        if not 0 < number <= len(self.columns):
            raise InputError(
                f"There is no column {number}: they go from 1 to {len(self.columns)}.",
                name=str(number),
            )
        numbered = self.columns[number - 1]
        if column is numbered:
            return True
        return numbered.table == 0 and column.table > 0 and column.own_name == numbered.own_name


def _folded_names(column: Column) -> list[str]:
    names = (column.name, column.own_name, f"{column.run}: {column.own_name}")
    return [folded(name) for name in names]


def _folded_stem(column: Column) -> str:
    """Fold its name without a unit at its end, so that "angle" finds angle_deg."""
    stem, _ = split_unit_suffix(column.own_name)
    return folded(stem)


def _folded_headings_with_run(column: Column) -> list[str]:
    """Fold its heading as PASCO writes it, "Angle (rad) Run #1", with and without the unit."""
    name = column.own_name
    return [folded(f"{name} ({column.unit}) {column.run}"), folded(f"{name} {column.run}")]


def _preferring_unit(columns: list[Column], unit: str) -> list[Column]:
    """Keep only the columns in this unit, if a unit is given and any are."""
    in_unit = [column for column in columns if unit and in_si(column.unit) == in_si(unit)]
    return in_unit if in_unit else columns


def _ambiguity(key: str, matches: list[Column]) -> str:
    """Say that a key could mean several columns, and how to choose."""
    if len({column.run for column in matches}) > 1:
        runs = listed([quoted(column.run) for column in matches])
        return Message(
            f"Several runs have a column {quoted(key)}: {runs}. Choose one with ",
            Setting("run"),
            f", or name the column in full, as in {quoted(matches[0].name)}.",
        )
    headings = listed([quoted(column.heading) for column in matches])
    return f"{quoted(key)} could be any of {headings}. Name one of them in full."


# From Python


def recording_of(columns: Mapping[str, ArrayLike]) -> Recording:
    """Make a recording from `columns` by heading.

    They may be a dictionary, a DataFrame, a Trajectory, or what `read_data` gave.
    """
    # What `read_data` gave keeps its recording, with the units that its names lack.
    already_read = getattr(columns, "_recording", None)
    if isinstance(already_read, Recording):
        return already_read
    if not callable(getattr(columns, "items", None)):
        raise InputError(
            f"A recording is a file's path, or columns by name, not {type(columns).__name__}."
        )
    made: list[Column] = []
    for heading, given in columns.items():
        name, unit = name_and_unit(str(heading))
        with within(f"column {quoted(name)}"):
            values, own_unit = _numbers_and_unit(given)
        made.append(Column(name or f"column {len(made) + 1}", own_unit or unit, values))

    if not any(column.has_numbers for column in made):
        raise InputError("The recording has no numbers.")
    if len({len(column.values) for column in made}) > 1:
        lengths = ", ".join(f"{column.name} has {len(column.values):,}" for column in made)
        raise InputError(f"The columns must be of one length, but {lengths}.")
    return Recording(side_by_side([FoundTable("", made, [])]))


def _numbers_and_unit(given: Any) -> tuple[Array, str]:
    """Turn one column into floats, with NaN for gaps. The unit is "s" for dates and durations."""
    try:
        items = _as_array(given)
        if items.ndim != 1:
            raise InputError(
                f"it must be a list or an array of one dimension, but its shape is {items.shape}."
            )
        if items.dtype.kind in "mM":  # durations and dates
            since_zero = items - np.zeros((), items.dtype)
            return since_zero / np.timedelta64(1, "s"), "s"
        values = _as_floats(items)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        raise InputError("it must hold real numbers, with NaN or None for gaps.") from None
    is_gap = ~np.isfinite(values)
    if np.ma.isMaskedArray(given):
        is_gap |= np.ma.getmaskarray(given)
    return np.where(is_gap, np.nan, values), ""


def _as_array(given: Any) -> NDArray[Any]:
    """Make a NumPy array, also of pandas's own types, which have odd gaps and time zones."""
    is_pandas_type = hasattr(getattr(given, "dtype", None), "na_value")
    if not is_pandas_type:
        return np.asarray(given)
    if given.dtype.kind == "M":
        return np.asarray(given.to_numpy("M8[ns]"))
    return np.asarray(given.to_numpy(object, na_value=np.nan))


def _as_floats(items: NDArray[Any]) -> Array:
    """Convert numbers, or texts of them. A column of labels has only gaps, as it has in a file."""
    if items.dtype.kind not in "UO":  # neither texts nor objects
        return items.astype(np.float64, casting="same_kind")
    if _are_labels(items):
        return np.full(len(items), np.nan)
    return items.astype(np.float64)


def _are_labels(items: NDArray[Any]) -> bool:
    """Say whether every item is a gap, or a text that does not begin as a number does."""
    for item in items.tolist():
        is_present = item is not None and item == item  # NaN is not equal to itself
        if not is_present:
            continue
        if not isinstance(item, str) or item.lstrip("-+. ")[:1].isdecimal():
            return False
    return True
