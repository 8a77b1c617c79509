"""Excel's workbooks. A formula gives the value that was saved with it, and no link is followed."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pendula.errors import InputError, PendulaError
from pendula.progress import Progress
from pendula.recordings.archives import packed
from pendula.recordings.grid import Row
from pendula.recordings.limits import MOST_PARTS, check_count, check_shape

Sheets = Iterator[tuple[str, Iterator[Row]]]

_FAR_CELL = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^<>]*+(?<!/)>')  # past column Z, and not empty
_CELL_ROW = re.compile(rb'<c r="[A-Z]+(\d{1,9})"[^<>]*+(?<!/)>')


@contextmanager
def _as_damage() -> Iterator[None]:
    """The readers have no one error for it, and calamine's panics are not even Exceptions."""
    try:
        yield
    except (PendulaError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        if "Cell limit" in str(error):
            raise InputError(
                "A sheet has more cells than the limit. Delete those that lie far from the table."
            ) from None
        raise InputError("It is damaged, has a password, or is not a workbook. Save the table as CSV.") from None


def new_sheets(files: dict[str, bytes], progress: Progress) -> Sheets:
    """Those of an .xlsx."""
    from python_calamine import CalamineWorkbook

    for name in files:
        if "worksheets/" in name:
            _check_span(files[name])
    with _as_damage():
        book = CalamineWorkbook.from_filelike(packed(files))
    check_count(len(book.sheet_names), MOST_PARTS, "sheets")
    for number, name in enumerate(book.sheet_names):
        progress(number / len(book.sheet_names))
        with _as_damage():
            sheet = book.get_sheet_by_index(number)
        if sheet.end:
            check_shape(sheet.end[0] + 1, sheet.width)
            yield name, _told(sheet.iter_rows(), sheet.end[0] + 1, progress)


def _check_span(sheet: bytes) -> None:
    """calamine fills the whole rectangle between a sheet's farthest cells."""
    if far := set(_FAR_CELL.findall(sheet)):
        letters = max(far, key=lambda each: (len(each), each))
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
        check_shape(max(map(int, set(_CELL_ROW.findall(sheet))), default=1), width)


def old_sheets(data: bytes, progress: Progress) -> Sheets:
    """Those of an .xls."""
    import xlrd

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 1e6:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        return "" if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    with _as_damage():
        book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), ragged_rows=True, on_demand=True)
    check_count(book.nsheets, MOST_PARTS, "sheets")
    for number in range(book.nsheets):
        with _as_damage():
            sheet = book.sheet_by_index(number)
        yield sheet.name, _told(([*map(value, row)] for row in sheet.get_rows()), sheet.nrows, progress)
        book.unload_sheet(number)


def _told(rows: Iterator[Row], count: int, progress: Progress) -> Iterator[Row]:
    for number, row in enumerate(rows):
        if not number % 20_000:
            progress(number / count)
        yield row
