"""Where the tables lie in a grid, among titles, comments, repeated headers and footers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pendula.errors import InputError, quoted
from pendula.recordings.columns import Flags, Indices, Table
from pendula.recordings.headings import COMMENT, RUN_LABEL, says_time
from pendula.recordings.limits import MOST_PARTS, check_count
from pendula.recordings.readers.cells import fault_of, is_number, looks_numeric
from pendula.recordings.readers.grid import Grid
from pendula.recordings.readers.headers import Header, Heading, find_header
from pendula.recordings.readers.tables import table_of


@dataclass
class _Section:
    headings: list[Heading]
    label: str
    pieces: list[Indices]  # of rows
    notices: list[str]


def tables_in(grid: Grid) -> list[Table]:
    numbers = np.isfinite(grid.values)
    remarks = [
        code
        for code in np.unique(grid.codes[grid.words[:, 0], 0])
        if COMMENT.match(grid.texts[code].strip())
    ]
    is_remark = np.isin(grid.codes[:, 0], remarks)
    numbers[is_remark] = False
    if not numbers.any():
        return []
    main = _main_columns(grid, numbers)
    is_data = _any_in_row(numbers) & ~_any_in_row(grid.words[:, main])
    is_faulty = _any_in_row(numbers[:, main]) & ~is_data

    is_worded = _any_in_row(grid.words) & ~is_data
    if np.count_nonzero(is_remark) > MOST_PARTS:  # too many to be the titles of trials
        is_worded &= ~(is_remark & (np.cumsum(is_data) > 0))

    sections: list[_Section] = []
    for above, rows in _stretches(is_data, is_worded):
        header = (
            find_header(grid, above, main)
            if not sections or _may_hold_header(grid, above, main)
            else None
        )
        if not len(rows):
            if sections:
                sections[-1].notices += _footer(
                    grid, main, [row for row in above if is_faulty[row]]
                )
            break
        if header or sections:
            _refuse(
                grid,
                main,
                [
                    row
                    for row in above
                    if is_faulty[row] and not (header and row <= header.last_row)
                ],
            )
        else:  # notes such as `Rate, 100`, or the first rows of a table without a header
            _refuse(
                grid,
                main,
                [row for row in above[-1:] if is_faulty[row] and _has_digits(grid, main, row)],
            )
        _add(sections, grid, main, above, header, rows)
        check_count(len(sections), MOST_PARTS, "tables")
    return [
        table_of(grid, each.headings, np.concatenate(each.pieces), each.label, each.notices)
        for each in sections
    ]


def _word(grid: Grid, main: Indices, row: int) -> str:
    return grid.text(row, main[grid.words[row, main]][0])


def _has_digits(grid: Grid, main: Indices, row: int) -> bool:
    return looks_numeric((_word(grid, main, row).split() or [""])[-1])


def _refuse(grid: Grid, main: Indices, faulty: list[int]) -> None:
    for row in faulty[:1]:
        text = _word(grid, main, row)
        raise InputError(f"{grid.place(row)}: {quoted(text)} {fault_of(text)}.")


def _footer(grid: Grid, main: Indices, faulty: list[int]) -> list[str]:
    """One begins with a word, such as Total. A single line that does not may have been cut short."""
    data = [
        row
        for row in faulty
        if not grid.words[row, main[0]] or looks_numeric(_word(grid, main, row))
    ]
    _refuse(
        grid,
        main,
        data if len(data) > 1 else [row for row in data if is_number(_word(grid, main, row))],
    )
    return [
        f"{grid.place(row)}, {_shown(grid, row)}, is left out, as a footer." for row in faulty[:1]
    ]


def _any_in_row(flags: Flags) -> Flags:
    return np.asarray(flags.any(axis=1))


def _main_columns(grid: Grid, numbers: Flags) -> Indices:
    """Those that are mostly numbers. Notes such as `Rate, 100` have but one, so they count only if nothing has more."""
    in_row = numbers.sum(axis=1)
    rows = in_row > (1 if np.count_nonzero(in_row > 1) > 1 else 0)
    counts = numbers[rows].sum(axis=0)
    is_full = 2 * counts >= counts.max()
    is_main = is_full & (counts >= grid.words[rows].sum(axis=0))
    return np.flatnonzero(is_main if is_main.any() else is_full)


def _stretches(is_data: Flags, is_worded: Flags) -> Iterator[tuple[list[int], Indices]]:
    """Rows of words, and the rows of data that follow them. The last has no data."""
    data, worded = np.flatnonzero(is_data), np.flatnonzero(is_worded)
    below = np.searchsorted(data, worded)
    starts = np.union1d(below, [0, len(data)]).tolist()
    check_count(len(starts), 20 * MOST_PARTS, "lines of words among its numbers")
    for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
        yield (
            worded[np.searchsorted(below, start) : np.searchsorted(below, start + 1)].tolist(),
            data[start:end],
        )


def _may_hold_header(grid: Grid, rows: list[int], main: Indices) -> bool:
    return bool((grid.words[rows][:, main].sum(axis=1) >= min(2, len(main))).any())


def _add(
    sections: list[_Section],
    grid: Grid,
    main: Indices,
    above: list[int],
    header: Header | None,
    rows: Indices,
) -> None:
    """As a new section, unless the last one simply goes on, as after a comment or at the top of a page."""
    labels = [
        found[0] for row in above[-5:] if (found := re.search(RUN_LABEL, " ".join(grid.row(row))))
    ]
    label = labels[-1] if labels else header.label if header else ""
    if not sections:
        notices = [
            f"{grid.place(row)}, {_shown(grid, row)}, is left out, and the columns go by their numbers."
            for row in ([] if header else above[-1:])
        ]
        below = [
            row for row in above if header and row > header.last_row and grid.words[row, main].all()
        ]
        notices += [
            f"{grid.place(row)}, {_shown(grid, row)}, is left out, as it is not the header."
            for row in below[-1:]
        ]
        blank = [Heading()] * grid.values.shape[1]
        return sections.append(
            _Section(header.headings if header else blank, label, [rows], notices)
        )
    last = sections[-1]
    headings = header.headings if header else last.headings
    if (
        len(main) == 1
        and headings != last.headings
        and not labels
        and not COMMENT.match(grid.text(above[-1], 0))
    ):
        _refuse(grid, main, [row for row in above if grid.words[row, main[0]]])
    # Words in every column may be a logger's remark. They are a header if they name time as the last one did.
    if not _timed(headings) and (_timed(last.headings) or grid.separator == " "):
        headings, header = last.headings, None
    is_new = headings != last.headings or (labels and label != last.label)
    if is_new or not _goes_on(grid, last, main, rows, strictly=bool(header)):
        return sections.append(_Section(headings, label, [rows], []))
    if len(last.pieces) == 1:
        last.notices.append(
            f"{grid.place(above[0])}, {_shown(grid, above[0])}, is left out, as is any other like it."
        )
    last.pieces.append(rows)


def _goes_on(grid: Grid, last: _Section, main: Indices, rows: Indices, strictly: bool) -> bool:
    """Whether time rises across the break: by a usual step, if `strictly`."""
    timed = _timed(last.headings)
    before, after = (
        grid.values[some, (timed or main)[0]] for some in (last.pieces[-1][-20:], rows[:20])
    )
    steps, jump = np.concatenate([np.diff(before), np.diff(after)]), after[0] - before[-1]
    if timed and not strictly:
        return True
    return bool(
        jump > 0 and (steps > 0).all() and (not strictly or jump < 2.5 * steps.max(initial=0))
    )


def _timed(headings: list[Heading]) -> list[int]:
    return [index for index, each in enumerate(headings) if says_time(each.name)]


def _shown(grid: Grid, row: int) -> str:
    return quoted(" ".join(filter(None, grid.row(row))))
