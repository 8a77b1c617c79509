"""Some rows of a grid as columns, once it is sure that each number is under its own heading."""

import numpy as np

from pendula.errors import InputError, quoted
from pendula.recordings.clocks import stretches
from pendula.recordings.columns import Array, Column, Flags, Indices, Table
from pendula.recordings.headings import says_time
from pendula.recordings.readers.cells import PERIODS, fault_of, looks_numeric
from pendula.recordings.readers.grid import Grid
from pendula.recordings.readers.headers import Heading
from pendula.recordings.units import in_si, is_time_unit

MOST_JUDGED = 50  # blank lines
TELLING = 25  # a difference in chi-square that chance all but never makes


def table_of(
    grid: Grid, headings: list[Heading], rows: Indices, label: str, notices: list[str]
) -> Table:
    is_filled = (np.isfinite(grid.values) | grid.words)[rows].sum(axis=0) > 0
    headings = _lined_up(headings, is_filled) if grid.separator == "\t" else headings
    named = [index for index, each in enumerate(headings) if each.name]
    notices = [*grid.notices, *notices, *_ragged_rows(grid, rows, max(named, default=-1) + 1)]
    kept = [index for index, each in enumerate(headings) if each.name or is_filled[index]]
    if not any(says_time(each.name) or is_time_unit(each.unit) for each in headings):
        rows = _with_empty_rows(grid, rows, kept[0], notices)
    if named and grid.separator and (unnamed := sum(index > named[-1] for index in kept)):
        notices.append(
            f"The header names {len(named)} of {len(named) + unnamed} columns. The names go to the first; "
            "choose the others by number."
        )
    columns = [
        _column(
            grid,
            rows,
            index,
            headings[index]._replace(name=headings[index].name or f"column {number}"),
            notices,
        )
        for number, index in enumerate(kept, 1)
    ]
    return Table(label, columns, notices)


def _lined_up(headings: list[Heading], is_filled: Flags) -> list[Heading]:
    """People press Tab twice to line names up with numbers."""
    named = [each for each in headings if each.name]
    if len(named) != is_filled.sum() or not headings[0].name:
        return headings
    return [named.pop(0) if filled else Heading() for filled in is_filled]


def _ragged_rows(grid: Grid, rows: Indices, names: int) -> list[str]:
    """With a cell too many or too few, a row's numbers may be in the wrong columns."""
    if not grid.separator:
        return []
    lengths = grid.lengths[rows]
    usual = int(np.bincount(lengths).argmax())
    # Commas between thousands lengthen some rows, and perhaps most.
    widest = names if grid.separator == "," and names in lengths[:-1] else max(usual, names)
    for row in rows[np.isfinite(grid.values[rows, widest:]).any(axis=1)][:1]:
        raise InputError(
            f"{grid.place(row)} has {grid.lengths[row]} cells, where the table has {widest}. "
            "Correct it: a separator may be inside a number, or two lines may have run together."
        )
    lengths = np.minimum(lengths, widest)
    is_short = (
        lengths < np.maximum.accumulate(lengths[::-1])[::-1]
    )  # a short column may end, but not begin again
    is_short[-1] = len(rows) > 1 and lengths[-1] < lengths[-2]
    for index in np.flatnonzero(is_short)[:1]:
        fault = f"{grid.place(rows[index])} has only {lengths[index]} of {lengths.max()} cells"
        if grid.separator == " " and index < len(rows) - 1:
            raise InputError(
                f"{fault}, and spaces do not show which is missing. Write nan there, or remove the line."
            )
        return [f"{fault}. There, and in any line like it, the last are taken to be missing."]
    return []


def _with_empty_rows(grid: Grid, rows: Indices, first: int, notices: list[str]) -> Indices:
    """Where rows are the only clock, an empty one is a moment that was missed."""
    if stretches(grid.values[rows, first]):
        return rows
    between = np.setdiff1d(np.arange(rows[0], rows[-1]), rows, assume_unique=True)
    empty = between[~grid.words[between].any(axis=1)]
    is_blank = (grid.lengths[empty] < 2) & (grid.codes[empty, 0] == 1) & bool(grid.separator)
    if is_blank.any() and _are_missed(grid.values[:, first], rows, empty[is_blank]):
        place = grid.place(empty[is_blank][0])
        notices.append(
            f"{place} is blank, and the numbers leap there. It, and any like it, counts as a missed moment."
        )
        is_blank[:] = False
    for row in empty[is_blank][:1]:
        notices.append(
            f"{grid.place(row)} is blank, and is left out. If it stands for a missed moment, write nan there."
        )
    return np.sort(np.concatenate([rows, empty[~is_blank]]))


def _are_missed(values: Array, rows: Indices, blanks: Indices) -> bool:
    """Whether the numbers run clearly more smoothly across blank lines if those take their time."""
    rows = rows[np.isfinite(values[rows])]
    if 2 * len(blanks) > len(rows):  # as in a file that is double spaced
        return False
    for side in (3, 12):  # rows: few for a quick motion, and more for a noisy one
        places = [
            each
            for each in np.searchsorted(rows, blanks[:MOST_JUDGED])
            if side <= each <= len(rows) - side
        ]
        windows = [rows[each - side : each + side] for each in places]
        spaced = sum(_roughness(each - each[0], values[each]) for each in windows)
        closed_up = sum(_roughness(np.arange(2 * side), values[each]) for each in windows)
        noise = spaced / max(1, len(windows) * (2 * side - 4))  # its variance
        if closed_up - spaced > TELLING * noise and spaced < 0.9 * closed_up:
            return True
    return False


def _roughness(times: Indices, values: Array) -> float:
    """The sum of the squares by which they miss a cubic."""
    return float(np.sum((np.polynomial.Polynomial.fit(times, values, 3)(times) - values) ** 2))


def _column(grid: Grid, rows: Indices, index: int, heading: Heading, notices: list[str]) -> Column:
    values, (name, unit, run) = grid.values[rows, index], heading
    for row in rows[grid.words[rows, index]][
        :1
    ]:  # it keeps its place, so that the others keep their numbers
        text = grid.text(row, index)
        if np.isfinite(values).any() or looks_numeric(text):
            fault = f"{grid.place(row)}: {quoted(text)} {fault_of(text)}."
            notices.append(f"The column {quoted(name)} is left empty. {fault}")
        return Column(name, unit, np.full(len(rows), np.nan), run)
    counted = rows[np.isfinite(values)]
    beside = grid.units[grid.codes[counted, index]] if grid.codes[counted, index].any() else [""]
    if not any(units := set(beside)):
        return Column(name, unit, values, run)
    if units <= PERIODS.keys():
        return Column(name, "s", _unwound(values, max(PERIODS[each] for each in units)), run)
    if (
        len({in_si(each or unit) for each in {*units, unit} if each or unit}) > 1
        or units & PERIODS.keys()
    ):
        odd = counted[next((place for place, each in enumerate(beside) if each != beside[0]), 0)]
        raise InputError(
            f"{grid.place(odd)}: {quoted(grid.text(odd, index))} is not in the unit of the column {quoted(name)}. "
            "Write all of it in one unit."
        )
    return Column(name, unit or max(units), values, run)


def _unwound(times: Array, period: float) -> Array:
    """A clock goes back to nought at midnight."""
    known = np.isfinite(times)
    times[known] += period * np.cumsum(np.diff(times[known], prepend=-np.inf) < -0.9 * period)
    return times
