"""Rows of cells, from text or from a sheet, as a matrix of numbers with the words kept aside."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError, quoted
from pendula.recordings.cells import chosen, is_gap, readings, votes
from pendula.recordings.columns import Array, Flags, Indices
from pendula.recordings.headings import printable
from pendula.recordings.limits import check_shape

Row = Sequence[Any]

CELLS_AT_ONCE = 20_000
VOTERS = 3_000  # the cells that choose the decimal mark


@dataclass(frozen=True)
class Grid:
    values: Array  # (rows, columns), with NaN for gaps and words
    words: Flags
    codes: NDArray[np.int32]  # each cell's place in `texts` and `units`, which is 0 for a plain number
    texts: list[str]
    units: NDArray[np.object_]  # written beside the number
    lengths: Indices  # of the rows, as written
    separator: str  # "" for a sheet
    notices: list[str]

    def text(self, row: int, column: int) -> str:
        code = self.codes[row, column]
        return printable(self.texts[code]) if code else f"{self.values[row, column]:g}"

    def row(self, row: int) -> list[str]:
        return [self.text(row, column) for column in range(self.values.shape[1])]

    def place(self, row: int) -> str:
        return f"{'Line' if self.separator else 'Row'} {row + 1:,}"


def grid_of(rows: Iterable[Row], separator: str = "") -> Grid:
    """Plain numbers are read in bulk. Any other text is looked at once, however often it occurs."""
    known: dict[Any, int] = defaultdict(count(2).__next__, {None: 0, "": 1})
    marks, blocks, lengths = Counter[str](), list[tuple[Array, NDArray[np.int32]]](), list[Indices]()
    height, width = 0, 1
    for block in _blocks(rows):
        lengths.append(np.fromiter(map(len, block), np.intp))
        height, width = height + len(block), max(width, wide := int(lengths[-1].max()))
        check_shape(height, width)
        if lengths[-1].min() < wide:
            block = [[*row, *[""] * (wide - len(row))] for row in block]
        cells = list(chain.from_iterable(block))
        if not blocks:
            marked = (cell for cell in reversed(cells) if isinstance(cell, str) and ("." in cell or "," in cell))
            marks = votes(readings(cell)[0] for cell in islice(marked, VOTERS))
        values, codes = _plain_numbers(cells, marks[","] > marks["."], known)
        blocks.append((values.reshape(len(block), wide), codes.reshape(len(block), wide)))

    values, codes, start = np.full((height, width), np.nan), np.ones((height, width), np.int32), 0
    for some, their_codes in blocks:
        place = np.s_[start : (start := start + len(some)), : some.shape[1]]
        values[place], codes[place] = some, their_codes
    texts = ["", *map(str, islice(known, 1, None))]
    numbers, units, notices = _other_numbers(texts, marks, only_these=not np.nan_to_num(values[:VOTERS]).any())
    np.copyto(values, numbers[codes], where=codes > 0)
    is_word = np.isnan(numbers)
    is_word[is_word] = [not is_gap(texts[each]) for each in np.flatnonzero(is_word)]
    grid = Grid(
        values, is_word[codes], codes, texts, units, np.concatenate([[], *lengths]).astype(np.intp), separator, notices
    )
    _check_quotes(grid)
    return grid


def _blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rows, size = iter(rows), 1_000
    while block := list(islice(rows, size)):
        yield block
        size = CELLS_AT_ONCE // max(len(block[-1]), 4) + 1


def _plain_numbers(cells: list[Any], comma: bool, known: dict[Any, int]) -> tuple[Array, NDArray[np.int32]]:
    from fastnumbers import try_array

    plain = [c.replace(".", "_").replace(",", ".") if isinstance(c, str) else c for c in cells] if comma else cells
    values = try_array(plain, dtype=np.float64, on_fail=np.nan, on_type_error=np.nan, inf=np.nan)
    codes, others = np.zeros(len(cells), np.int32), np.flatnonzero(~np.isfinite(values))
    codes[others] = [known[cells[each]] for each in others.tolist()]
    return values, codes


def _other_numbers(
    texts: list[str], marks: Counter[str], only_these: bool
) -> tuple[Array, NDArray[np.object_], list[str]]:
    """1,234 is settled by the file's other numbers, if they agree, or if all of them are written like it."""
    numbers, units = np.full(len(texts), np.nan), np.full(len(texts), "", object)
    in_doubt, quick_mark = {}, "," if marks[","] > marks["."] else "."
    for code, (number, unit) in enumerate(map(readings, texts)):
        numbers[code], units[code] = chosen(number, ""), unit
        if len(number) == 1:
            marks.update(number.keys())
        elif number and number["."] != number[","]:
            in_doubt[code] = number
    mark = next(iter(marks)) if len(marks) == 1 else "," if only_these and not marks else ""
    for code, number in in_doubt.items():
        numbers[code] = chosen(number, mark)
    numbers[np.isinf(numbers)] = np.nan
    grouped = [code for code in in_doubt if mark == quick_mark and mark not in texts[code]]
    return numbers, units, [f"{quoted(printable(texts[code]))} is read as {numbers[code]:g}." for code in grouped[:1]]


def _check_quotes(grid: Grid) -> None:
    """A quote that is left open swallows the rows below it."""
    for code, text in enumerate(grid.texts if grid.separator else ()):
        if "\n" in text and any(
            line.lstrip("-")[:1].isdecimal() and grid.separator in line for line in text.split("\n")[1:]
        ):
            row = int(np.argwhere(grid.codes == code)[0, 0])
            raise InputError(f"{grid.place(row)} opens a quote and does not close it. Remove the quote.")
