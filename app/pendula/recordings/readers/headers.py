"""The rows of words above a table: which has the names, which the units, and which the tracks or runs."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pendula.recordings.columns import Indices
from pendula.recordings.headings import COMMENT, RUN_LABEL, is_just_time, name_and_unit, says_time
from pendula.recordings.readers.cells import is_gap
from pendula.recordings.readers.grid import Grid
from pendula.recordings.units import is_time_unit, is_unit

SEARCHED = 60  # rows above the numbers


class Heading(NamedTuple):
    name: str = ""
    unit: str = ""
    run: str = ""


class Header(NamedTuple):
    headings: list[Heading]  # one for each of the grid's columns
    last_row: int
    label: str  # what is written above it, if that is one cell


def find_header(grid: Grid, rows: Sequence[int], main: Indices) -> Header | None:
    """Among rows of words. `main` are the columns that are full of numbers further down."""
    cells = {row: grid.row(row) for row in rows[-SEARCHED:]}
    units_of = {
        above: row
        for above, row in pairwise(cells)
        if _are_units(cells[row], cells[above], row - above == 1)
    }
    vernier = [row for row, each in cells.items() if " ".join(each).startswith("Vernier Format")]
    if vernier and (at := vernier[-1] + 3) in cells:  # then come the short names, and the units
        last = at + 2 if at + 2 in cells else units_of.get(at)
    elif (found := _row_of_names(grid, cells, main, units_of)) is not None:
        at, last = found, units_of.get(found)
    else:
        return None
    names = cells[at]
    if names[0] != "#":  # which heads a count
        names = [COMMENT.sub("", names[0], count=1), *names[1:]]
    headings = _with_runs(names, above := cells.get(at - 1, []))
    if last is not None:
        units = [re.sub(r"^[#%(\[ ]+(?=.)|[)\]]$", "", each) for each in cells[last]]
        headings = [
            each._replace(unit=each.unit or ("" if is_gap(unit) else unit))
            for each, unit in zip(headings, units, strict=True)
        ]
    labels = {*above} - {""}
    return Header(headings, last or at, labels.pop() if len(labels) == 1 else "")


def _row_of_names(
    grid: Grid, cells: dict[int, list[str]], main: Indices, units_of: dict[int, int]
) -> int | None:
    """The lowest that names every column, best with time among them; and failing that, some of them."""
    words = {row: int(grid.words[row, main].sum()) for row in cells}
    units = [row for above, row in units_of.items() if words[above] >= words[row]]

    def rank(row: int) -> int:
        names = [COMMENT.sub("", cells[row][each]) for each in main]
        has_time = is_just_time(name_and_unit(names[0])[0])
        if not words[row] or row in units or not any(map(str.isalpha, "".join(cells[row]))):
            return 0
        if words[row] < sum(
            map(bool, names)
        ):  # as in t,1,2, and not in `Rate,100` or a row of data with a fault
            return int(all(names) and has_time and row == max(cells))
        if words[row] >= len(main) - (
            not names[0] and words[row] > 1
        ):  # pandas gives its index no name
            return 4 + (has_time and grid.separator == " ")  # where any sentence has several cells
        return 3 if words[row] > 1 else 2 * (has_time or not names[0])

    def likeness(row: int) -> int:
        """To a header, beside a logger's status line or a comment that has as many cells."""
        headings = [name_and_unit(COMMENT.sub("", cell)) for cell in cells[row]]
        if any(is_just_time(name) or is_unit(unit) for name, unit in headings):
            return 2
        has_value = re.search(r"\s[-+]?\d", " ".join(cells[row]))
        return 0 if has_value and COMMENT.match(cells[row][0]) else 1

    best = max(cells, key=lambda row: (rank(row), likeness(row), row), default=None)
    return best if best is not None and rank(best) else None


def _are_units(cells: list[str], above: list[str], is_next: bool) -> bool:
    cells = [COMMENT.sub("", each) or each for each in cells]
    if any(
        says_time(name) and is_time_unit(unit.strip("()[]"))
        for name, unit in zip(above, cells, strict=True)
    ):
        return True
    written = [each for each in cells if not is_gap(each)]
    units = [
        each for each in written if is_unit(each) or re.fullmatch(r"\(.*\)|\[.*\]|units?", each)
    ]
    return (
        is_next
        and 2 * len(units) >= len(written) > 0
        and not any(map(says_time, {*written} - {*units}))
    )


def _with_runs(names: list[str], above: list[str]) -> list[Heading]:
    """The run is in each heading, as Vernier and PASCO write it, or above its first column, as Tracker does."""
    for pattern in (
        rf"(?P<name>.+?)[ _]+(?P<run>{RUN_LABEL})",
        r"(?P<run>[^:()]+): ?(?P<name>.+)",
        r"(?P<name>.+\)) (?P<run>[^()]+)",
    ):
        parts = [
            (found["name"], found["run"]) if (found := re.fullmatch(pattern, name)) else (name, "")
            for name in names
        ]
        runs = Counter(run for _, run in parts if run)
        is_everywhere = runs.total() == sum(map(bool, names)) and max(runs.values(), default=0) > 1
        if runs and (is_everywhere or _repeated([name for name, _ in parts])):
            return [Heading(*name_and_unit(name), run) for name, run in parts]
    labels = [""] * len(names)
    if repeated := _repeated(names):
        starts = [index for index, name in enumerate(names) if name == repeated]
        labels = above if len({*above} - {""}) > 1 else _numbered(starts, len(names))
    latest = np.maximum.accumulate([index if label else 0 for index, label in enumerate(labels)])
    return [
        Heading(*name_and_unit(name), labels[index])
        for name, index in zip(names, latest, strict=True)
    ]


def _numbered(starts: list[int], width: int) -> list[str]:
    return [f"run {starts.index(index) + 1}" if index in starts else "" for index in range(width)]


def _repeated(names: list[str]) -> str:
    return next((name for name, times in Counter(names).items() if name and times > 1), "")
