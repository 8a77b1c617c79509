"""The rows of words above a table: which has the names, which the units, and which the runs."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from pendula.recordings.columns import Indices
from pendula.recordings.headings import COMMENT, RUN_LABEL, is_just_time, name_and_unit, says_time
from pendula.recordings.readers.cells import is_gap
from pendula.recordings.readers.grid import Grid
from pendula.recordings.units import is_time_unit, is_unit

MAX_SEARCHED_ROWS = 60  # above the numbers

_RowTexts = dict[int, list[str]]  # the cells of some rows, by the row's index

# How Vernier, PASCO and others put the run into each heading.
_HEADINGS_WITH_RUN = (
    rf"(?P<name>.+?)[ _]+(?P<run>{RUN_LABEL})",  # Angle Run #1
    r"(?P<run>[^:()]+): ?(?P<name>.+)",  # Latest: Angle
    r"(?P<name>.+\)) (?P<run>[^()]+)",  # Angle (rad) Heavy bob
)
_AROUND_A_UNIT = re.compile(r"^[#%(\[ ]+(?=.)|[)\]]$")
_WRITTEN_AS_A_UNIT = re.compile(r"\(.*\)|\[.*\]|units?")


class Heading(NamedTuple):
    """What a header says of one column: its `name`, its `unit` and its `run`. Each may be ""."""

    name: str = ""
    unit: str = ""
    run: str = ""


class Header(NamedTuple):
    """A table's header.

    Attributes:
        headings: One for each of the grid's columns.
        last_row: The index of its row of units, or else of its row of names.
        label: What is written above it, if that is one cell.
    """

    headings: list[Heading]
    last_row: int
    label: str


class _Naming(IntEnum):
    """How fully a row names the columns of numbers. More is better."""

    NOTHING = 0
    TIME_AND_NUMBERS = 1  # as in t,1,2
    ONE_COLUMN = 2
    SOME_COLUMNS = 3
    ALL_COLUMNS = 4
    ALL_WITH_TIME = 5  # counted only among spaces, where any sentence has several cells


class _Likeness(IntEnum):
    """How like a header a row is, beside a logger's status line or a comment with as many cells."""

    COMMENT_WITH_A_VALUE = 0
    WORDS = 1
    HAS_TIME_OR_A_UNIT = 2


def find_header(grid: Grid, rows: Sequence[int], main_columns: Indices) -> Header | None:
    """Find the header among some rows of words, if there is one.

    Args:
        grid: All the cells.
        rows: The indices of the rows of words above a table, in order.
        main_columns: The indices of the columns that are full of numbers further down.
    """
    texts = {row: grid.row_texts(row) for row in rows[-MAX_SEARCHED_ROWS:]}
    # For each row that has a row of units below it, the index of that one.
    units_below = {
        upper: lower
        for upper, lower in pairwise(texts)
        if _are_units(texts[lower], texts[upper], is_adjacent=lower == upper + 1)
    }
    names_row = _vernier_names_row(texts)
    if names_row is not None and names_row + 2 in texts:
        return _read_header(texts, names_row, names_row + 2)  # short names come between
    if names_row is None:
        names_row = _best_names_row(grid, texts, main_columns, units_below)
    if names_row is None:
        return None
    return _read_header(texts, names_row, units_below.get(names_row))


def _read_header(texts: _RowTexts, names_row: int, units_row: int | None) -> Header:
    """Put a header together from its names, any units below, and any runs or label above.

    `texts` has the cells of the rows of words, by each row's index. A unit in a name, as in "x
    (cm)", is preferred to one in the row of units.
    """
    names = list(texts[names_row])
    if names[0] != "#":  # which alone heads a count
        names[0] = COMMENT.sub("", names[0], count=1)
    above = texts.get(names_row - 1, [])
    headings = _headings_with_runs(names, above)
    written_above = set(above) - {""}
    label = written_above.pop() if len(written_above) == 1 else ""
    if units_row is None:
        return Header(headings, names_row, label)

    for column, cell in enumerate(texts[units_row]):
        unit = _AROUND_A_UNIT.sub("", cell)
        if not headings[column].unit and not is_gap(unit):
            headings[column] = headings[column]._replace(unit=unit)
    return Header(headings, units_row, label)


# The rows of names and of units


def _vernier_names_row(texts: _RowTexts) -> int | None:
    """Find the names in Vernier's text format, which has them three rows below its own name."""
    marked = [row for row, cells in texts.items() if " ".join(cells).startswith("Vernier Format")]
    if marked and marked[-1] + 3 in texts:
        return marked[-1] + 3
    return None


def _best_names_row(
    grid: Grid, texts: _RowTexts, main_columns: Indices, units_below: dict[int, int]
) -> int | None:
    """Choose the row that names the columns best, and the lowest of equals. None if none does.

    Args:
        grid: All the cells.
        texts: The cells of the rows of words above the table, by each row's index.
        main_columns: The indices of the columns that are full of numbers further down.
        units_below: For each row that seems to have its units below it, the index of their row.
            Such a row of units is no candidate, unless it has more words than the row above.
    """
    word_counts = {row: int(grid.is_word[row, main_columns].sum()) for row in texts}
    units_rows = [
        lower for upper, lower in units_below.items() if word_counts[upper] >= word_counts[lower]
    ]
    candidates = []
    for row, cells in texts.items():
        has_letters = any(map(str.isalpha, "".join(cells)))
        if not word_counts[row] or not has_letters or row in units_rows:
            continue
        names = [COMMENT.sub("", cells[column]) for column in main_columns]
        naming = _naming(names, word_counts[row], row == max(texts), grid.separator)
        if naming != _Naming.NOTHING:
            candidates.append((naming, _likeness(cells), row))
    if not candidates:
        return None
    _, _, best_row = max(candidates)
    return best_row


def _naming(names: list[str], word_count: int, is_lowest: bool, separator: str) -> _Naming:
    """Judge how fully a row names the columns of numbers.

    Args:
        names: Its cells in those columns.
        word_count: How many of them are words, and not numbers or gaps.
        is_lowest: Whether it is the last row of words above the data.
        separator: What is between the cells. Among spaces any sentence has several, so there a row
            that begins with the time ranks higher.
    """
    first_name, _ = name_and_unit(names[0])
    begins_with_time = is_just_time(first_name)
    has_numbers = word_count < sum(map(bool, names))
    if has_numbers:  # t,1,2 is a header, but not `Rate,100` or a row of data with a fault
        if all(names) and begins_with_time and is_lowest:
            return _Naming.TIME_AND_NUMBERS
        return _Naming.NOTHING

    columns_to_name = len(names)
    if not names[0] and word_count > 1:  # pandas gives its index no name
        columns_to_name -= 1
    if word_count >= columns_to_name:
        if begins_with_time and separator == " ":
            return _Naming.ALL_WITH_TIME
        return _Naming.ALL_COLUMNS
    if word_count > 1:
        return _Naming.SOME_COLUMNS
    if begins_with_time or not names[0]:
        return _Naming.ONE_COLUMN
    return _Naming.NOTHING  # one word at the left is a title


def _likeness(cells: list[str]) -> _Likeness:
    """Judge how like a header a row's cells are."""
    for cell in cells:
        name, unit = name_and_unit(COMMENT.sub("", cell))
        if is_just_time(name) or is_unit(unit):
            return _Likeness.HAS_TIME_OR_A_UNIT
    has_value = re.search(r"\s[-+]?\d", " ".join(cells))
    if has_value and COMMENT.match(cells[0]):
        return _Likeness.COMMENT_WITH_A_VALUE
    return _Likeness.WORDS


def _are_units(cells: list[str], above: list[str], is_adjacent: bool) -> bool:
    """Say whether a row holds the units of the row of words above it.

    It does if it has a unit of time below a time, or is directly below and mostly units.
    """
    cells = [_without_comment_mark(cell) for cell in cells]
    for name, cell in zip(above, cells, strict=True):
        if says_time(name) and is_time_unit(cell.strip("()[]")):
            return True
    written = [cell for cell in cells if not is_gap(cell)]
    if not is_adjacent or not written:
        return False
    others = [cell for cell in written if not (is_unit(cell) or _WRITTEN_AS_A_UNIT.fullmatch(cell))]
    return 2 * len(others) <= len(written) and not any(map(says_time, others))


def _without_comment_mark(cell: str) -> str:
    """Take a comment's mark off a cell, unless that is all of it: % alone is a unit."""
    rest = COMMENT.sub("", cell)
    return rest if rest else cell


# Runs side by side


def _headings_with_runs(names: list[str], above: list[str]) -> list[Heading]:
    """Read a row of names. Their runs may be in each of them, or in the row above."""
    split = _split_off_runs(names)
    if split is None:
        runs = _runs_from_above(names, above)
    else:
        names, runs = split
    return [Heading(*name_and_unit(name), run) for name, run in zip(names, runs, strict=True)]


def _split_off_runs(headings: list[str]) -> tuple[list[str], list[str]] | None:
    """Split headings such as "Angle Run #1" into names and runs, or give None if they have no runs.

    They have if the names then repeat, or if every heading has a run and some share one.
    """
    for pattern in _HEADINGS_WITH_RUN:
        names = []
        runs = []
        for heading in headings:
            found = re.fullmatch(pattern, heading)
            names.append(found["name"] if found else heading)
            runs.append(found["run"] if found else "")
        columns_in_run = Counter(run for run in runs if run)
        if not columns_in_run:
            continue
        all_have_runs = columns_in_run.total() == sum(map(bool, headings))
        if (all_have_runs and max(columns_in_run.values()) > 1) or _first_repeated(names):
            return names, runs
    return None


def _runs_from_above(names: list[str], above: list[str]) -> list[str]:
    """Give each column its run, where names repeat. Otherwise all runs are "".

    Tracker labels each run above its first column. With no such labels, a run begins at each
    repeat of the first repeated name, and they are numbered.

    `names` are the header's cells, and `above` those of the row above it, or empty if there is
    none.
    """
    repeated = _first_repeated(names)
    if not repeated:
        return [""] * len(names)
    is_labelled = len(set(above) - {""}) > 1
    runs = []
    run = ""
    repeats = 0
    for column, name in enumerate(names):
        if is_labelled and above[column]:
            run = above[column]
        elif not is_labelled and name == repeated:
            repeats += 1
            run = f"run {repeats}"
        runs.append(run)
    return runs


def _first_repeated(names: list[str]) -> str:
    """Give the first name that occurs more than once, or ""."""
    for name, count in Counter(names).items():
        if name and count > 1:
            return name
    return ""
