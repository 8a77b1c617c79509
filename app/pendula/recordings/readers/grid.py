"""From rows of cells, of text or of a sheet, to a matrix of numbers with the words kept aside.

Plain numbers are read in bulk. Any other text gets a *code*, and is looked at only once, however
often it occurs.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, islice
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError
from pendula.recordings.columns import Array, Indices, Mask
from pendula.recordings.headings import printable
from pendula.recordings.limits import check_shape
from pendula.recordings.readers.cells import DecimalMark, is_gap

Row = Sequence[Any]
Codes = NDArray[np.int32]

PLAIN_NUMBER = 0  # the code of a cell that was read in bulk
EMPTY = 1  # the code of a cell with nothing in it
FIRST_ROWS = 1_000  # from which the decimal mark is first judged
CELLS_AT_ONCE = 8_000


@dataclass(frozen=True)
class Grid:
    """All the cells of a text or a sheet. The first three arrays have the shape (rows, columns).

    Attributes:
        values: Each cell's number, or NaN for a gap or a word.
        is_word: Whether each cell is neither a number nor a gap.
        codes: Each cell's index into `texts` and `units`.
        texts: For each code, the cell as it was written.
        units: For each code, the unit that was written beside the number, or "".
        row_lengths: How many cells each row was written with.
        separator: What was between the cells, or "" for a sheet.
        notices: What the user should know of how it was read.
        added_rows: The number of rows above the numbers that the file does not have.
    """

    values: Array
    is_word: Mask
    codes: Codes
    texts: list[str]
    units: NDArray[np.object_]
    row_lengths: Indices
    separator: str
    notices: list[str]
    added_rows: int = 0

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.values.shape[1])

    def text(self, row: int, column: int) -> str:
        """Give the cell at a `row` and `column` as printable text."""
        code = self.codes[row, column]
        if code == PLAIN_NUMBER:
            return f"{self.values[row, column]:g}"
        return printable(self.texts[code])

    def row_texts(self, row: int) -> list[str]:
        """Give each cell of a `row` as printable text."""
        return [self.text(row, column) for column in range(self.width)]

    def place(self, row: int) -> str:
        """Name a `row` as the user would find it: "Line 12" in text, or "Row 12" in a sheet."""
        kind = "Line" if self.separator else "Row"
        return f"{kind} {row + 1 - self.added_rows:,}"


class _Block(NamedTuple):
    """Some rows whose plain numbers have been read. The attributes are as in `Grid`."""

    values: Array
    codes: Codes
    row_lengths: Indices


def grid_of(rows: Iterable[Row], separator: str = "") -> Grid:
    """Read rows of cells.

    Args:
        rows: Each has texts or, in a sheet, any values. They may differ in length.
        separator: What was between the cells, or "" for a sheet.
    """
    # Looking up a cell that is not yet here gives it the next code.
    code_of: dict[Any, int] = defaultdict(count(EMPTY + 1).__next__)
    code_of.update({None: PLAIN_NUMBER, "": EMPTY})
    blocks, mark = _read_blocks(rows, separator, code_of)
    values, codes, row_lengths = _joined(blocks)

    # The keys are in the order of their codes. The first, None, stands for every plain number.
    texts = ["", *map(str, islice(code_of, 1, None))]
    has_plain_numbers = np.nan_to_num(values[:FIRST_ROWS]).any()
    numbers, units, notices = mark.read(texts, are_only_numbers=not has_plain_numbers)
    np.copyto(values, numbers[codes], where=codes != PLAIN_NUMBER)

    is_word_code = np.isnan(numbers)
    unread = np.flatnonzero(is_word_code)
    is_word_code[unread] = [not is_gap(texts[code]) for code in unread]
    grid = Grid(values, is_word_code[codes], codes, texts, units, row_lengths, separator, notices)
    if separator:
        _check_quotes(grid, np.flatnonzero(is_word_code))
    return grid


def _read_blocks(
    rows: Iterable[Row], separator: str, code_of: dict[Any, int]
) -> tuple[list[_Block], DecimalMark]:
    """Read the plain numbers block by block, with the decimal mark of the first block.

    A plain number is one that `float` reads. Any other cell gets a code from `code_of`, which gains
    an entry for each new text. `separator` is what was between the cells, or "" for a sheet.
    """
    blocks: list[_Block] = []
    mark = DecimalMark([], separator)  # in case there are no rows
    height = 0
    max_width = 1
    for block in _in_blocks(rows):
        row_lengths = np.fromiter(map(len, block), np.intp)
        width = max(int(row_lengths.max()), 1)
        height += len(block)
        max_width = max(max_width, width)
        check_shape(height, max_width)
        if row_lengths.min() < width:
            block = [[*row, *[""] * (width - len(row))] for row in block]
        if not blocks:
            mark = DecimalMark(block, separator)
        values, codes = _read_plain_numbers(block, mark.is_likely_comma, code_of)
        blocks.append(_Block(values, codes, row_lengths))
    return blocks, mark


def _in_blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Yield the first rows, and then blocks of about `CELLS_AT_ONCE` cells."""
    rows = iter(rows)
    size = FIRST_ROWS
    while block := list(islice(rows, size)):
        yield block
        size = CELLS_AT_ONCE // max(len(block[-1]), 4) + 1


def _joined(blocks: list[_Block]) -> _Block:
    """Put blocks one below another, with empty cells to the right of the narrower ones."""
    height = sum(len(block.values) for block in blocks)
    width = max((block.values.shape[1] for block in blocks), default=1)
    values = np.full((height, width), np.nan)
    codes = np.full((height, width), EMPTY, np.int32)
    row_lengths = np.empty(height, np.intp)
    top = 0
    for block in blocks:
        block_height, block_width = block.values.shape
        bottom = top + block_height
        values[top:bottom, :block_width] = block.values
        codes[top:bottom, :block_width] = block.codes
        row_lengths[top:bottom] = block.row_lengths
        top = bottom
    return _Block(values, codes, row_lengths)


def _read_plain_numbers(
    rows: list[Row], has_decimal_comma: bool, code_of: dict[Any, int]
) -> tuple[Array, Codes]:
    """Read the cells that Python's `float` can, and give a code to each of the others.

    The rows are all of one length. Both results have the shape (rows, columns).

    `code_of` gives each distinct cell its code, and makes a new one for a cell that it has not met.
    """
    width = len(rows[0])
    cells = list(chain.from_iterable(rows))
    with_points = cells
    if has_decimal_comma:  # a point may then group thousands, so spoil it for `float`
        with_points = [
            cell.replace(".", "x").replace(",", ".") if isinstance(cell, str) else cell
            for cell in cells
        ]
    # By column, so that one column of words does not slow the others.
    columns = [_floats(with_points[column::width], code_of) for column in range(width)]
    values = np.column_stack(columns)

    codes = np.full(len(cells), PLAIN_NUMBER, np.int32)
    unread = np.flatnonzero(~np.isfinite(values))
    codes[unread] = [code_of[cells[index]] for index in unread.tolist()]
    return values, codes.reshape(values.shape)


def _floats(cells: Sequence[Any], known_words: Container[Any]) -> Array:
    """Convert the cells that are plain numbers, and give NaN for the others.

    `known_words` are cells that have already proved not to be, and need not be tried again.
    """
    with suppress(TypeError, ValueError):  # quickest, if all are text and all are numbers
        if "_" not in "".join(cells):  # Python would take the label 2024_05 for a number
            return np.fromiter(map(float, cells), np.float64, len(cells))
    return np.array([_float_or_nan(cell, known_words) for cell in cells], np.float64)


def _float_or_nan(cell: Any, known_words: Container[Any]) -> float:
    # Look first for what cannot be a plain number, since an exception costs far more.
    if isinstance(cell, str) and (cell in known_words or ":" in cell or "_" in cell):
        return nan
    try:
        return float(cell)
    except (TypeError, ValueError):
        return nan


def _check_quotes(grid: Grid, word_codes: Indices) -> None:
    """Refuse a cell that holds rows of data, as one does whose quote was left open.

    `word_codes` are the indices into `grid.texts` of the cells that are neither numbers nor gaps.
    """
    row_of_data = re.compile(rf"\n-?\d.*{re.escape(grid.separator)}")
    for code in word_codes.tolist():
        if row_of_data.search(grid.texts[code]):
            row = int(np.argwhere(grid.codes == code)[0, 0])
            raise InputError(
                f"{grid.place(row)} opens a quote and does not close it. Remove the quote."
            )
