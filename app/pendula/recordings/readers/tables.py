"""From a grid to its tables, among titles, comments, repeated headers and footers.

`tables_in` first sorts the rows into *sections*, each with one header and its rows of data. It then
makes each section a table, once it is sure that every number is under its own heading. The *main
columns* are those that are mostly numbers: a word in one of them means that a row is not data.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pendula.errors import InputError, quoted
from pendula.recordings.clocks import rows_by_trial
from pendula.recordings.columns import Array, Column, FoundTable, Indices, Mask
from pendula.recordings.headings import COMMENT, RUN_LABEL, says_time
from pendula.recordings.limits import MAX_ODD_LINES, MAX_PARTS, check_count
from pendula.recordings.readers.cells import CLOCK_PERIODS, is_number, looks_numeric, why_unread
from pendula.recordings.readers.grid import EMPTY, Grid
from pendula.recordings.readers.headers import Header, Heading, find_header
from pendula.recordings.units import in_si, is_time_unit

_ROWS_SEARCHED_FOR_A_LABEL = 5
_ROWS_AROUND_A_BREAK = 20  # on each side, from which the usual step of time is found
_MAX_STEPS_ACROSS_A_HEADER = 2.5  # a longer pause there begins another trial

_MAX_JUDGED_BLANKS = 50
_ROWS_AROUND_A_BLANK = (3, 12)  # on each side: few for a quick motion, and more for a noisy one
_DECISIVE_CHI_SQUARE = 25  # a difference that chance all but never makes
_SMOOTH_DEGREE = 3  # of the polynomial that smooth numbers follow


@dataclass
class _Section:
    """The rows of one table.

    Attributes:
        headings: One for each of the grid's columns.
        label: The name of its trial, or "".
        pieces: The indices of its rows of data, in pieces that had words between them.
        notices: Of the rows of words that were left out.
    """

    headings: list[Heading]
    label: str
    pieces: list[Indices]
    notices: list[str]


def tables_in(grid: Grid) -> list[FoundTable]:
    """Find the tables in a `grid`, or raise InputError if a row of data has a fault."""
    is_comment = _comment_rows(grid)
    is_numeric = np.isfinite(grid.values)
    is_numeric[is_comment] = False
    if not is_numeric.any():
        return []
    sections = _SectionFinder(grid, is_numeric, is_comment).find()
    return [_table_of(grid, section) for section in sections]


def _comment_rows(grid: Grid) -> Mask:
    """Say which rows begin with a comment's mark."""
    first_codes = grid.codes[:, 0]
    word_codes = np.unique(first_codes[grid.is_word[:, 0]])
    comment_codes = [code for code in word_codes if COMMENT.match(grid.texts[code].strip())]
    return np.isin(first_codes, comment_codes)


# Sorting rows into sections


class _SectionFinder:
    """Goes down a grid, and decides at each break in the data whether a new table begins.

    Args:
        grid: All the cells.
        is_numeric: Which cells are numbers, outside comments. Its shape is (rows, columns).
        is_comment: Which rows are comments.
    """

    def __init__(self, grid: Grid, is_numeric: Mask, is_comment: Mask) -> None:
        self._grid = grid
        self._main = _main_columns(grid, is_numeric)
        self._sections: list[_Section] = []
        # Each of these three has a flag for each row. A faulty row has both numbers and words in
        # the main columns, as a note such as `Rate, 100` does too.
        self._is_data = _any_in_row(is_numeric) & ~_any_in_row(grid.is_word[:, self._main])
        self._is_faulty = _any_in_row(is_numeric[:, self._main]) & ~self._is_data
        self._is_worded = _any_in_row(grid.is_word) & ~self._is_data
        if np.count_nonzero(is_comment) > MAX_PARTS:  # too many to be the titles of trials
            is_below_first_data = np.cumsum(self._is_data) > 0
            self._is_worded &= ~(is_comment & is_below_first_data)

    def find(self) -> list[_Section]:
        """Sort all the rows, and give the sections in order."""
        for words, data in _words_then_data(self._is_worded, self._is_data):
            if not len(data):
                self._read_footer(words)
                break
            if self._sections:
                self._add_later_rows(words, data)
            else:
                self._add_first_section(words, data)
            check_count(len(self._sections), MAX_PARTS, "tables")
        return self._sections

    def _add_first_section(self, words: list[int], data: Indices) -> None:
        """Begin with the first rows of data, and the rows of words above them.

        `words` and `data` are indices of rows. A section is one table's header and rows. A faulty
        row, which mixes words and numbers in the columns of numbers, is refused if it is below the
        header.
        """
        grid = self._grid
        header = find_header(grid, words, self._main)
        notices = []
        if header:
            headings = header.headings
            below_header = [row for row in words if row > header.last_row]
            self._refuse_first(self._faulty_among(below_header))
            rival_headers = [row for row in below_header if grid.is_word[row, self._main].all()]
            if rival_headers:
                notices.append(_left_out(grid, rival_headers[-1], "as it is not the header"))
        else:
            headings = [Heading()] * grid.width
            if words:
                self._refuse_if_meant_as_data(words[-1])
                notices.append(_left_out(grid, words[-1], "and the columns go by their numbers"))
        label = self._run_label(words) or (header.label if header else "")
        self._sections.append(_Section(headings, label, [data], notices))

    def _add_later_rows(self, words: list[int], data: Indices) -> None:
        """Begin a new section, unless the last goes on, as after a comment or at a page's top.

        A section is one table's header and rows. `data` has the indices of the next rows of
        numbers, and `words` those of the rows of words between them and the last section.
        """
        grid = self._grid
        last = self._sections[-1]
        header = self._later_header(words)
        run_label = self._run_label(words)
        label = run_label or (header.label if header else "")
        if header and header.headings != last.headings and not run_label:
            self._refuse_words_in_lone_column(words)
        if header and _is_only_a_remark(header, last, grid.separator):
            header = None

        headings = header.headings if header else last.headings
        is_another = headings != last.headings or (run_label and run_label != last.label)
        if is_another or not self._time_goes_on(last, data, has_header=header is not None):
            self._sections.append(_Section(headings, label, [data], []))
            return
        if len(last.pieces) == 1:
            last.notices.append(_left_out(grid, words[0], "as is any other like it"))
        last.pieces.append(data)

    def _later_header(self, words: list[int]) -> Header | None:
        """Find any header among words below some data. Refuse a faulty row that is not above it.

        `words` are the indices of those rows. A faulty one mixes words and numbers in the main
        columns, which are those of numbers. A header needs two words there, or one in a lone
        column.
        """
        word_counts = self._grid.is_word[words][:, self._main].sum(axis=1)
        header = None
        if (word_counts >= min(2, len(self._main))).any():
            header = find_header(self._grid, words, self._main)
        if header:
            words = [row for row in words if row > header.last_row]
        self._refuse_first(self._faulty_among(words))
        return header

    def _run_label(self, words: list[int]) -> str:
        """Find a label such as "Run 2" just above some data, or give ""."""
        for row in reversed(words[-_ROWS_SEARCHED_FOR_A_LABEL:]):
            label = re.search(RUN_LABEL, " ".join(self._grid.row_texts(row)))
            if label:
                return label[0]
        return ""

    def _time_goes_on(self, last: _Section, data: Indices, has_header: bool) -> bool:
        """Say whether rows of data continue the last section, judged by its time or first column.

        Across a repeated header, that must rise by about a usual step. Across other words it need
        only rise, and a named time not even that, as `rows_by_trial` parts it later.

        `data` has those rows' indices, and `has_header` says whether a header stands above them.
        """
        time_columns = _time_columns(last.headings)
        if time_columns and not has_header:
            return True
        column = time_columns[0] if time_columns else self._main[0]
        before = self._grid.values[last.pieces[-1][-_ROWS_AROUND_A_BREAK:], column]
        after = self._grid.values[data[:_ROWS_AROUND_A_BREAK], column]
        steps = np.concatenate([np.diff(before), np.diff(after)])
        jump = after[0] - before[-1]
        if not (jump > 0 and (steps > 0).all()):
            return False
        if has_header:
            return bool(jump < _MAX_STEPS_ACROSS_A_HEADER * steps.max(initial=0))
        return True

    def _read_footer(self, words: list[int]) -> None:
        """Leave out the rows below the last data, with a notice if they hold numbers.

        A footer begins with a word, such as Total. Other faulty rows are data, and are refused,
        unless there is just one, which may have been cut short.

        `words` are those rows' indices. A faulty row mixes words and numbers in the main columns,
        which are those of numbers.
        """
        faulty = self._faulty_among(words)
        if not faulty or not self._sections:
            return
        like_data = [
            row
            for row in faulty
            if not self._grid.is_word[row, self._main[0]] or looks_numeric(self._first_word(row))
        ]
        is_cut_short = len(like_data) == 1 and not is_number(self._first_word(like_data[0]))
        if not is_cut_short:
            self._refuse_first(like_data)
        self._sections[-1].notices.append(_left_out(self._grid, faulty[0], "as a footer"))

    def _faulty_among(self, rows: list[int]) -> list[int]:
        return [row for row in rows if self._is_faulty[row]]

    def _first_word(self, row: int) -> str:
        """Give a row's first word in the main columns. It must have one."""
        worded_columns = self._main[self._grid.is_word[row, self._main]]
        return self._grid.text(row, worded_columns[0])

    def _refuse_first(self, rows: list[int]) -> None:
        """Raise the error for the first of these rows, if there are any."""
        if rows:
            raise InputError(_unread_cell(self._grid, rows[0], self._first_word(rows[0])))

    def _refuse_if_meant_as_data(self, row: int) -> None:
        """Refuse a faulty row atop a headerless table, unless it is a note like `Rate, 100`."""
        if not self._is_faulty[row]:
            return
        parts = self._first_word(row).split()
        if parts and looks_numeric(parts[-1]):
            self._refuse_first([row])

    def _refuse_words_in_lone_column(self, words: list[int]) -> None:
        """Refuse a word amid a table of one column: it is likelier a bad number than a header."""
        grid = self._grid
        if len(self._main) == 1 and not COMMENT.match(grid.text(words[-1], 0)):
            self._refuse_first([row for row in words if grid.is_word[row, self._main[0]]])


def _main_columns(grid: Grid, is_numeric: Mask) -> Indices:
    """Find the columns that are mostly numbers.

    Notes such as `Rate, 100` have one number, so such rows count only if no two rows have more.
    """
    numbers_in_row = is_numeric.sum(axis=1)
    is_counted = numbers_in_row > 1
    if np.count_nonzero(is_counted) < 2:
        is_counted = numbers_in_row > 0
    numbers_in_column = is_numeric[is_counted].sum(axis=0)
    words_in_column = grid.is_word[is_counted].sum(axis=0)
    is_full = 2 * numbers_in_column >= numbers_in_column.max()
    is_main = is_full & (numbers_in_column >= words_in_column)
    return np.flatnonzero(is_main if is_main.any() else is_full)


def _any_in_row(flags: Mask) -> Mask:
    return np.asarray(flags.any(axis=1))


def _words_then_data(is_worded: Mask, is_data: Mask) -> Iterator[tuple[list[int], Indices]]:
    """Yield each run of rows of words, with the rows of data that follow. The last has no data.

    Both masks have a flag for each row, and what is yielded is indices of rows. The first run of
    words may be empty.
    """
    data_rows = np.flatnonzero(is_data)
    worded_rows = np.flatnonzero(is_worded)
    data_above = np.searchsorted(data_rows, worded_rows)  # how many, for each row of words
    starts = np.union1d(data_above, [0, len(data_rows)]).tolist()
    check_count(len(starts), MAX_ODD_LINES, "lines of words among its numbers")
    ends = [*starts[1:], len(data_rows)]
    for start, end in zip(starts, ends, strict=True):
        first_worded, end_worded = np.searchsorted(data_above, [start, start + 1])
        yield worded_rows[first_worded:end_worded].tolist(), data_rows[start:end]


def _is_only_a_remark(header: Header, last: _Section, separator: str) -> bool:
    """Say whether what looks like a later header is more likely a logger's remark.

    It is if it names no time, where the last header did, or where spaces split any sentence.
    """
    if _time_columns(header.headings):
        return False
    return bool(_time_columns(last.headings)) or separator == " "


def _time_columns(headings: list[Heading]) -> list[int]:
    return [column for column, heading in enumerate(headings) if says_time(heading.name)]


def _left_out(grid: Grid, row: int, reason: str) -> str:
    """Word the notice of a row that is not used."""
    text = " ".join(cell for cell in grid.row_texts(row) if cell)
    return f"{grid.place(row)}, {quoted(text)}, is left out, {reason}."


def _unread_cell(grid: Grid, row: int, text: str) -> str:
    """Word the fault of a cell that should have been a number."""
    return f"{grid.place(row)}: {quoted(text)} {why_unread(text)}."


# Making a section a table


def _table_of(grid: Grid, section: _Section) -> FoundTable:
    """Make the columns of a section: each that has a name, or anything in it.

    A section is one table's header and rows of data. Raises InputError if a row's cells may have
    slipped into other columns.
    """
    rows = np.concatenate(section.pieces)
    has_content = np.isfinite(grid.values) | grid.is_word
    is_filled = np.asarray(has_content[rows].any(axis=0))
    headings = section.headings
    if grid.separator == "\t":
        headings = _lined_up(headings, is_filled)
    named = [index for index, heading in enumerate(headings) if heading.name]
    kept = [index for index, heading in enumerate(headings) if heading.name or is_filled[index]]
    header_width = named[-1] + 1 if named else 0

    notices = [*grid.notices, *section.notices]
    if grid.separator:  # a sheet's cells cannot slip into other columns
        width = _checked_width(grid, rows, header_width)
        notices += _short_row_notices(grid, rows, width)
    # With no column of times, a row's place is its time, so an empty row may have to count.
    if not any(says_time(heading.name) or is_time_unit(heading.unit) for heading in headings):
        rows = _with_missed_rows(grid, rows, kept[0], notices)
    unnamed = sum(index >= header_width for index in kept)
    if named and unnamed and grid.separator:
        notices.append(
            f"The header names {len(named)} of {len(named) + unnamed} columns. "
            "The names go to the first; choose the others by number."
        )

    columns = []
    for number, index in enumerate(kept, 1):
        heading = headings[index]
        if not heading.name:
            heading = heading._replace(name=f"column {number}")
        columns.append(_column_of(grid, rows, index, heading, notices))
    return FoundTable(section.label, columns, notices)


def _lined_up(headings: list[Heading], is_filled: Mask) -> list[Heading]:
    """Move the names onto the filled columns, if as many. People press Tab twice to align them."""
    named = [heading for heading in headings if heading.name]
    if len(named) != is_filled.sum() or not headings[0].name:
        return headings
    lined_up = [Heading()] * len(headings)
    for column, heading in zip(np.flatnonzero(is_filled), named, strict=True):
        lined_up[column] = heading
    return lined_up


def _checked_width(grid: Grid, rows: Indices, header_width: int) -> int:
    """Give the number of cells that a row should have, and refuse one with numbers beyond them.

    `rows` are the indices of the rows of data. `header_width` counts the columns up to the last
    that has a name.
    """
    lengths = grid.row_lengths[rows]
    if grid.separator == "," and header_width in lengths[:-1]:
        width = header_width  # commas between thousands lengthen some rows, and perhaps most
    else:
        commonest = int(np.bincount(lengths).argmax())
        width = max(commonest, header_width)
    too_long = rows[np.isfinite(grid.values[rows, width:]).any(axis=1)]
    if len(too_long):
        row = too_long[0]
        raise InputError(
            f"{grid.place(row)} has {grid.row_lengths[row]} cells, where the table has {width}. "
            "Correct it: a separator may be inside a number, or two lines may have run together."
        )
    return width


def _short_row_notices(grid: Grid, rows: Indices, width: int) -> list[str]:
    """Give a notice of the first row that lacks cells. Among spaces, that is refused.

    `rows` are the indices of the rows of data, which should each have `width` cells. A short last
    row gets only a notice, even among spaces.
    """
    lengths = np.minimum(grid.row_lengths[rows], width)
    longest_from_here = np.maximum.accumulate(lengths[::-1])[::-1]
    is_short = lengths < longest_from_here  # a short column may end, but not begin again
    is_short[-1] = len(rows) > 1 and lengths[-1] < lengths[-2]
    if not is_short.any():
        return []
    first = is_short.argmax()
    fault = f"{grid.place(rows[first])} has only {lengths[first]} of {lengths.max()} cells"
    if grid.separator == " " and first < len(rows) - 1:
        raise InputError(
            f"{fault}, and spaces do not show which is missing. "
            "Write nan there, or remove the line."
        )
    return [f"{fault}. There, and in any line like it, the last are taken to be missing."]


def _with_missed_rows(grid: Grid, rows: Indices, first_column: int, notices: list[str]) -> Indices:
    """Add the rows that stand for missed moments, in a table whose rows are its only clock.

    A row of gaps always does. A blank line does only if the numbers leap there, and gets a notice.

    `rows` are the indices of the rows of data, and `first_column` that of the table's first column,
    by which a leap is judged. `notices` is added to.
    """
    if rows_by_trial(grid.values[rows, first_column]):  # that column is a clock after all
        return rows
    between = np.setdiff1d(np.arange(rows[0], rows[-1]), rows, assume_unique=True)
    missed = between[~grid.is_word[between].any(axis=1)]
    is_blank = (grid.row_lengths[missed] < 2) & (grid.codes[missed, 0] == EMPTY)
    if grid.separator and is_blank.any():
        blanks = missed[is_blank]
        place = grid.place(blanks[0])
        if _leap_at_blanks(grid.values[:, first_column], rows, blanks):
            notices.append(
                f"{place} is blank, and the numbers leap there. "
                "It, and any like it, counts as a missed moment."
            )
        else:
            notices.append(
                f"{place} is blank, and is left out. "
                "If it stands for a missed moment, write nan there."
            )
            missed = missed[~is_blank]
    return np.sort(np.concatenate([rows, missed]))


def _leap_at_blanks(values: Array, rows: Indices, blanks: Indices) -> bool:
    """Say whether a column runs clearly more smoothly across blank lines if those take their time.

    Cubics are fitted round each blank in both ways, and compared by a chi-square test.

    `values` is the column, with a number for every row of the grid. `rows` are the indices of the
    rows of data, and `blanks` those of the blank lines.
    """
    rows = rows[np.isfinite(values[rows])]
    if 2 * len(blanks) > len(rows):  # as in a file that is double spaced
        return False
    breaks = np.searchsorted(rows, blanks[:_MAX_JUDGED_BLANKS])
    for side in _ROWS_AROUND_A_BLANK:
        windows = [rows[at - side : at + side] for at in breaks if side <= at <= len(rows) - side]
        with_blanks = sum(_roughness(window - window[0], values[window]) for window in windows)
        closed_up = sum(_roughness(np.arange(2 * side), values[window]) for window in windows)
        degrees_of_freedom = len(windows) * (2 * side - (_SMOOTH_DEGREE + 1))
        noise_variance = with_blanks / max(1, degrees_of_freedom)
        is_significant = closed_up - with_blanks > _DECISIVE_CHI_SQUARE * noise_variance
        if is_significant and with_blanks < 0.9 * closed_up:
            return True
    return False


def _roughness(times: Indices, values: Array) -> float:
    """Give the sum of the squared residuals of the best cubic through some values."""
    cubic = np.polynomial.Polynomial.fit(times, values, _SMOOTH_DEGREE)
    return float(np.sum((cubic(times) - values) ** 2))


def _column_of(
    grid: Grid, rows: Indices, index: int, heading: Heading, notices: list[str]
) -> Column:
    """Make the column at one of the grid's indices. One with a word in it is left empty.

    `rows` are the indices of the rows of data, and `notices` may be added to. A unit beside the
    numbers serves if the `heading` has none, and mixed units are refused. Times of day become
    seconds that go on rising past midnight.
    """
    name, unit, run = heading
    values = grid.values[rows, index]
    worded_rows = rows[grid.is_word[rows, index]]
    if len(worded_rows):  # it keeps its place, so that the others keep their numbers
        text = grid.text(worded_rows[0], index)
        if np.isfinite(values).any() or looks_numeric(text):  # so it is not just labels
            fault = _unread_cell(grid, worded_rows[0], text)
            notices.append(f"The column {quoted(name)} is left empty. {fault}")
        return Column(name, unit, np.full(len(rows), np.nan), run)

    numeric_rows = rows[np.isfinite(values)]
    codes = grid.codes[numeric_rows, index]
    cell_units = set(grid.units[codes]) if codes.any() else set()  # plain numbers have none
    if not any(cell_units):
        return Column(name, unit, values, run)
    if cell_units <= CLOCK_PERIODS.keys():
        period = max(CLOCK_PERIODS[clock] for clock in cell_units)
        return Column(name, "s", _unwrapped(values, period), run)
    distinct_units = {in_si(written) for written in {*cell_units, unit} if written}
    if len(distinct_units) > 1 or cell_units & CLOCK_PERIODS.keys():
        raise _mixed_units(grid, numeric_rows, index, name)
    return Column(name, unit or max(cell_units), values, run)


def _mixed_units(grid: Grid, rows: Indices, index: int, name: str) -> InputError:
    """Make the error for the first cell whose unit is not the first row's, or else for that row."""
    units = grid.units[grid.codes[rows, index]]
    row = rows[np.argmax(units != units[0])]
    return InputError(
        f"{grid.place(row)}: {quoted(grid.text(row, index))} is not in the unit of the column "
        f"{quoted(name)}. Write all of it in one unit."
    )


def _unwrapped(times: Array, period: float) -> Array:
    """Add a period to the times each time that the clock goes back to nought, as at midnight."""
    is_known = np.isfinite(times)
    has_wrapped = np.diff(times[is_known], prepend=-np.inf) < -0.9 * period
    times[is_known] += period * np.cumsum(has_wrapped)
    return times
