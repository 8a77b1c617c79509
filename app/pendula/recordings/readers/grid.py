"""Rows of cells, from text or from a sheet, as a matrix of numbers with the words kept aside."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, islice
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError
from pendula.recordings.columns import Array, Flags, Indices
from pendula.recordings.headings import printable
from pendula.recordings.limits import check_shape
from pendula.recordings.readers.cells import is_gap
from pendula.recordings.readers.marks import Marks

Row = Sequence[Any]

FIRST_ROWS, CELLS_AT_ONCE = 1_000, 8_000


@dataclass(frozen=True)
class Grid:
    values: Array  # (rows, columns), with NaN for gaps and words
    words: Flags
    codes: NDArray[
        np.int32
    ]  # each cell's place in `texts` and `units`, which is 0 for a plain number
    texts: list[str]
    units: NDArray[np.object_]  # written beside the number
    lengths: Indices  # of the rows, as written
    separator: str  # "" for a sheet
    notices: list[str]
    added: int = 0  # rows above the numbers that the file does not have

    def text(self, row: int, column: int) -> str:
        code = self.codes[row, column]
        return printable(self.texts[code]) if code else f"{self.values[row, column]:g}"

    def row(self, row: int) -> list[str]:
        return [self.text(row, column) for column in range(self.values.shape[1])]

    def place(self, row: int) -> str:
        return f"{'Line' if self.separator else 'Row'} {row + 1 - self.added:,}"


def grid_of(rows: Iterable[Row], separator: str = "") -> Grid:
    """Plain numbers are read in bulk. Any other text is looked at once, however often it occurs."""
    known: dict[Any, int] = defaultdict(count(2).__next__, {None: 0, "": 1})
    blocks: list[tuple[Array, NDArray[np.int32]]] = []
    lengths, height, width, marks = [np.empty(0, np.intp)], 0, 1, Marks([], separator)
    for block in _blocks(rows):
        lengths.append(np.fromiter(map(len, block), np.intp))
        height, width = height + len(block), max(width, wide := int(lengths[-1].max()))
        check_shape(height, width)
        wide = max(wide, 1)
        if lengths[-1].min() < wide:
            block = [[*row, *[""] * (wide - len(row))] for row in block]
        marks = marks if blocks else Marks(block, separator)
        values, codes = _plain_numbers(
            list(chain.from_iterable(block)), wide, marks.tries_comma, known
        )
        blocks.append((values.reshape(len(block), wide), codes.reshape(len(block), wide)))

    values, codes, start = np.full((height, width), np.nan), np.ones((height, width), np.int32), 0
    for some, their_codes in blocks:
        place = np.s_[start : (start := start + len(some)), : some.shape[1]]
        values[place], codes[place] = some, their_codes
    texts = ["", *map(str, islice(known, 1, None))]
    numbers, units, notices = marks.settle(
        texts, are_all=not np.nan_to_num(values[:FIRST_ROWS]).any()
    )
    np.copyto(values, numbers[codes], where=codes > 0)
    is_word = np.isnan(numbers)
    is_word[is_word] = [not is_gap(texts[each]) for each in np.flatnonzero(is_word)]
    grid = Grid(
        values, is_word[codes], codes, texts, units, np.concatenate(lengths), separator, notices
    )
    if separator:
        _check_quotes(grid, np.flatnonzero(is_word))
    return grid


def _blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rows, size = iter(rows), FIRST_ROWS
    while block := list(islice(rows, size)):
        yield block
        size = CELLS_AT_ONCE // max(len(block[-1]), 4) + 1


def _plain_numbers(
    cells: list[Any], width: int, comma: bool, known: dict[Any, int]
) -> tuple[Array, NDArray[np.int32]]:
    plain = (
        [c.replace(".", "x").replace(",", ".") if isinstance(c, str) else c for c in cells]
        if comma
        else cells
    )
    values = np.column_stack(
        [_floats(plain[column::width], known) for column in range(width)]
    ).ravel()
    codes, others = np.zeros(len(cells), np.int32), np.flatnonzero(~np.isfinite(values))
    codes[others] = [known[cells[each]] for each in others.tolist()]
    return values, codes


def _floats(cells: Sequence[Any], words: Container[Any]) -> Array:
    """With NaN for all else. Python would take the label 2024_05 for a number."""
    with suppress(TypeError, ValueError):  # quickest, if all are text and all are numbers
        if "_" not in "".join(cells):
            return np.fromiter(map(float, cells), np.float64, len(cells))
    return np.array([_float(cell, words) for cell in cells], np.float64)


def _float(cell: Any, words: Container[Any]) -> float:
    if isinstance(cell, str) and (
        cell in words or ":" in cell or "_" in cell
    ):  # an exception costs far more
        return nan
    try:
        return float(cell)
    except (TypeError, ValueError):
        return nan


def _check_quotes(grid: Grid, words: Indices) -> None:
    """A quote that is left open swallows the rows below it."""
    row_inside = re.compile(rf"\n-?\d.*{re.escape(grid.separator)}")
    for code in words.tolist():
        if row_inside.search(grid.texts[code]):
            row = int(np.argwhere(grid.codes == code)[0, 0])
            raise InputError(
                f"{grid.place(row)} opens a quote and does not close it. Remove the quote."
            )
