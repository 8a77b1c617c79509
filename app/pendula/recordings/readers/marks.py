"""Whether a table's decimal mark is the point or the comma. Only numbers that make sense in one way have a say."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.errors import quoted
from pendula.recordings.columns import Array
from pendula.recordings.headings import printable
from pendula.recordings.readers.cells import reading

VOTERS = 3_000  # cells

_THOUSANDS, _HUNDREDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}"), re.compile(r"-?\d{3}")


class Marks:
    """From the first rows, which are all of one length."""

    def __init__(self, rows: Sequence[Sequence[Any]], separator: str) -> None:
        columns = [
            [cell.strip() for cell in column if isinstance(cell, str)]
            for column in zip(*rows, strict=True)
        ]
        each_has = VOTERS // max(len(columns), 1)
        marked = [
            cell
            for column in columns
            for cell in islice(filter(_has_mark, reversed(column)), each_has)
        ]
        self._points, self._commas = _votes(*_read(marked)[:2])
        # With no votes, 1.200 may be twelve hundred. Beside a plain 900 that is so likely that it is left in doubt.
        is_open = not (self._points or self._commas) and separator != ","
        self._unsure = (
            next(filter(_THOUSANDS.fullmatch, marked), "") if is_open and separator == ";" else ""
        )
        self.tries_comma = self._commas > self._points or (
            is_open and any(map(_mixes_thousands, columns))
        )

    def settle(
        self, texts: list[str], are_all: bool
    ) -> tuple[Array, NDArray[np.object_], list[str]]:
        """Numbers, units and notices for the cells that were not plain. `are_all` if no other number was.

        1,234 takes the others' mark if they agree, or is a decimal if all are written like it. Else it is NaN.
        """
        point, comma, units = _read(texts)
        points, commas = _votes(point, comma)
        has_points, has_commas = points + self._points > 0, commas + self._commas > 0
        numbers, doubts = np.fmin(point, comma), np.flatnonzero(abs(point - comma) > 0)
        if has_points != has_commas or (are_all and not has_points and not self.tries_comma):
            numbers[doubts] = (point if has_points else comma)[doubts]
        else:
            numbers[doubts] = np.nan
        said = [
            (texts[each], numbers[each])
            for each in doubts[numbers[doubts] == np.fmax(point, comma)[doubts]][:1]
        ]
        if self._unsure and not (self.tries_comma or has_points):
            said.append((self._unsure, reading(self._unsure)[0]))
        return (
            numbers,
            units,
            [f"{quoted(printable(text))} is read as {number:g}." for text, number in said],
        )


def _read(texts: Iterable[str]) -> tuple[Array, Array, NDArray[np.object_]]:
    found = np.fromiter(map(reading, texts), [("point", float), ("comma", float), ("unit", object)])
    return found["point"], found["comma"], found["unit"]


def _votes(point: Array, comma: Array) -> tuple[int, int]:
    return int((np.isfinite(point) & np.isnan(comma)).sum()), int(
        (np.isnan(point) & np.isfinite(comma)).sum()
    )


def _has_mark(cell: str) -> bool:
    return ("." in cell or "," in cell) and ":" not in cell


def _mixes_thousands(column: list[str]) -> bool:
    return any(map(_THOUSANDS.fullmatch, column)) and any(map(_HUNDREDS.fullmatch, column))
