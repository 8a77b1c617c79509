"""A recording: its columns, where they came from, and how one is found by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.errors import InputError, listed, quoted, unknown, within
from pendula.recordings.clocks import trials_in
from pendula.recordings.columns import Array as Array
from pendula.recordings.columns import Column as Column
from pendula.recordings.columns import Table, side_by_side
from pendula.recordings.headings import folded, name_and_unit, suffix_of
from pendula.recordings.units import in_si


@dataclass(frozen=True, eq=False)
class Recording:
    columns: tuple[Column, ...]
    path: Path | None = None
    checksum: str = ""  # of the file's bytes
    notices: tuple[str, ...] = ()
    has_code_page: bool = False  # its names depend on `encoding`
    encoding: str = ""  # as it was asked for

    @property
    def rows(self) -> int:
        return max(len(each.values) for each in self.columns)

    @cached_property
    def runs(self) -> list[str]:
        """Those side by side, and those one below another. Empty if there is nothing to choose."""
        labels = [each.label for each in trials_in(self.columns)]
        return labels if len(labels) > 1 else []

    def column(self, key: str, run: str = "") -> Column:
        """By its name, with or without its unit, or by its number from 1. `run` settles a name that several have."""
        found = self._matching(key := key.strip())
        if run and (its_own := [each for each in found if each.run == run]):
            found = its_own
        if len(found) == 1:
            return found[0]
        if not found:
            raise unknown("column", key, [each.name for each in self.columns])
        if len({each.run for each in found}) > 1:
            raise InputError(
                f"Several runs have a column {quoted(key)}: {listed([quoted(each.run) for each in found])}. "
                f"Choose one with --run, or name the column in full, as in {quoted(found[0].name)}.",
                name=key,
            )
        names = listed([quoted(each.heading) for each in found])
        raise InputError(
            f"{quoted(key)} could be any of {names}. Name one of them in full.", name=key
        )

    def _matching(self, key: str) -> list[Column]:
        """The strictest way of comparing that finds any."""
        name, unit = name_and_unit(key)
        tests: list[Callable[[Column], bool]] = [
            lambda each: key in (each.name, each.heading),
            lambda each: name in (each.name, each.own_name),
            lambda each: name.isdecimal() and self._has_number(each, int(name)),
            lambda each: (
                folded(name)
                in (
                    folded(each.name),
                    folded(each.own_name),
                    folded(f"{each.run}: {each.own_name}"),
                )
            ),
            lambda each: folded(name) == folded(suffix_of(each.own_name)[0]),
            lambda each: (
                folded(key)
                in (
                    folded(f"{each.own_name} ({each.unit}) {each.run}"),
                    folded(f"{each.own_name} {each.run}"),
                )
            ),
        ]
        found = next(filter(None, ([*filter(test, self.columns)] for test in tests)), [])
        return [each for each in found if unit and in_si(each.unit) == in_si(unit)] or found

    def _has_number(self, column: Column, number: int) -> bool:
        """To one who counts in the file, a table below the first has the first's numbers too."""
        if not 0 < number <= len(self.columns):
            raise InputError(
                f"There is no column {number}: they go from 1 to {len(self.columns)}.",
                name=str(number),
            )
        counted = self.columns[number - 1]
        return column is counted or (
            counted.table == 0 < column.table and column.own_name == counted.own_name
        )


def recording_of(columns: Mapping[str, ArrayLike]) -> Recording:
    """Columns by name, from Python: a dictionary, a DataFrame, a Trajectory, or what `read_data` gave."""
    if isinstance(read := getattr(columns, "_recording", None), Recording):
        return read
    if not callable(getattr(columns, "items", None)):
        raise InputError(
            f"A recording is a file's path, or columns by name, not {type(columns).__name__}."
        )
    made: list[Column] = []
    for heading, given in columns.items():
        name, unit = name_and_unit(str(heading))
        with within(f"column {quoted(name)}"):
            values, clock_unit = _numbers(given)
        made.append(Column(name or f"column {len(made) + 1}", clock_unit or unit, values))
    if not any(np.isfinite(each.values).any() for each in made):
        raise InputError("The recording has no numbers.")
    if len({len(each.values) for each in made}) > 1:
        lengths = ", ".join(f"{each.name} has {len(each.values):,}" for each in made)
        raise InputError(f"The columns must be of one length, but {lengths}.")
    return Recording(side_by_side([Table("", made, [])]))


def _numbers(given: Any) -> tuple[Array, str]:
    """And "s", if they were dates or durations. A column of labels has only gaps, as it has in a file."""
    try:
        items = _as_array(given)
        if items.ndim != 1:
            raise InputError(
                f"it must be a list or an array of one dimension, but its shape is {items.shape}."
            )
        if items.dtype.kind in "mM":
            return (items - np.zeros((), items.dtype)) / np.timedelta64(1, "s"), "s"
        if items.dtype.kind in "UO" and _are_labels(items):
            return np.full(len(items), np.nan), ""
        values = items.astype(
            np.float64, casting="unsafe" if items.dtype.kind in "UO" else "same_kind"
        )
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        raise InputError("it must hold real numbers, with NaN or None for gaps.") from None
    is_gap = ~np.isfinite(values) | (
        np.ma.getmaskarray(given) if np.ma.isMaskedArray(given) else False
    )
    return np.where(is_gap, np.nan, values), ""


def _are_labels(items: NDArray[Any]) -> bool:
    present = [each for each in items.tolist() if each is not None and each == each]
    return all(
        isinstance(each, str) and not each.lstrip("-+. ")[:1].isdecimal() for each in present
    )


def _as_array(given: Any) -> NDArray[Any]:
    """pandas's own types have gaps that are not floats, and dates in time zones."""
    if not hasattr(getattr(given, "dtype", None), "na_value"):
        return np.asarray(given)
    return np.asarray(
        given.to_numpy("M8[ns]")
        if given.dtype.kind == "M"
        else given.to_numpy(object, na_value=np.nan)
    )
