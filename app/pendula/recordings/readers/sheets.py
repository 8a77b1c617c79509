"""Excel's and OpenDocument's workbooks. A formula gives the value that was saved with it, and no link is followed."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

from pendula.errors import InputError
from pendula.progress import Progress
from pendula.recordings.limits import MOST_PARTS, check_bytes, check_count, check_shape
from pendula.recordings.readers.archives import packed
from pendula.recordings.readers.grid import Row

_FAR_CELL = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^<>]*+(?<!/)>')  # past column Z, and not empty
_CELL_ROW = re.compile(rb'<c r="[A-Z]+(\d{1,9})"[^<>]*+(?<!/)>')
_ODS_CELL = re.compile(rb"<table:(?:covered-)?table-cell\b")
_ODS_REPEATS = re.compile(rb"""[^>]*?-repeated\s*=\s*["']\+?0*(\d{1,20})""")
_ODS_SPACES = re.compile(rb"""text:c\s*=\s*["']\+?0*(\d{1,20})""")
MOST_SWELLING = (
    5  # of an .ods by its repeats, which also stand for ordinary cells that happen to be equal
)


def sheets_in(workbook: bytes, progress: Progress) -> Iterator[tuple[str, Iterator[Row]]]:
    """Their names and rows."""
    from python_calamine import CalamineWorkbook

    with _as_damage():
        book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
    check_count(count := len(book.sheet_names), MOST_PARTS, "sheets")

    def told(rows: Iterator[Row], number: int, height: int) -> Iterator[Row]:
        for place, row in enumerate(rows):
            if not place % 20_000:
                progress((number + place / height) / count)
            yield row

    for number, name in enumerate(book.sheet_names):
        with _as_damage():
            sheet = book.get_sheet_by_index(number, load_merged_cells=False)
        if sheet.end:
            check_shape(height := sheet.end[0] + 1, sheet.width)
            yield name, told(sheet.iter_rows(), number, height)


def checked_xlsx(files: dict[str, bytes]) -> bytes:
    """calamine fills the rectangle between a sheet's farthest cells, and its own limit is at some gigabytes."""
    for sheet in files.values():
        if far := set(_FAR_CELL.findall(sheet)):
            letters = max(far, key=lambda each: (len(each), each))
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
            check_shape(max(map(int, set(_CELL_ROW.findall(sheet))), default=1), width)
    return packed(files)


def checked_ods(files: dict[str, bytes]) -> bytes:
    """A row, a cell or a space may say that it is repeated any number of times, and calamine makes them all."""
    size = 0
    for sheet in re.split(rb"<table:table[\s>]", files.get("content.xml", b""))[1:]:
        height = width = 0
        for row in re.split(rb"<table:table-row\b", sheet)[1:]:
            copies = _repeats(row)
            height += copies
            if b"value" in row:
                row_width, row_size = _extent_of(row)
                width = max(width, row_width)
                size += copies * row_size
                check_shape(height, width)
                check_bytes(size // MOST_SWELLING, "Unpacked, the file")
    return packed(files)


def _extent_of(row: bytes) -> tuple[int, int]:
    """The number of its last filled column, and the bytes of its filled cells with their repeats."""
    column = width = size = 0
    for cell in _ODS_CELL.split(row)[1:]:
        copies = _repeats(cell)
        column += copies
        if b"value" in cell:
            spaces = sum(map(int, _ODS_SPACES.findall(cell)))
            width = column
            size += copies * (len(cell) + spaces)
    return width, size


def _repeats(element: bytes) -> int:
    found = _ODS_REPEATS.match(element)
    return int(found[1]) if found else 1


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # calamine's panics are not Exceptions
        if "Cell limit" in str(error):
            raise InputError(
                "A sheet has more cells than the limit. Delete any that lie far away."
            ) from None
        raise InputError(
            "It is damaged, has a password, or is not a workbook. Save the table as CSV."
        ) from None
