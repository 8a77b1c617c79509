"""From zips to their files, and from Excel's and OpenDocument's workbooks to rows of cells.

An .xlsx and an .ods are zips, as phyphox's exports and Tracker's projects are. Nothing is unpacked
to the disk. A formula gives the value that was saved with it, and no link is followed. A small file
can claim a huge size, so each is measured before the calamine library reads it.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from pendula.errors import InputError
from pendula.progress import Progress
from pendula.recordings.limits import MAX_PARTS, check_bytes, check_count, check_shape
from pendula.recordings.readers.grid import Row

MAX_ZIP_ENTRIES = 20 * MAX_PARTS
# How far an .ods may swell past the limit on bytes by its repeats. Those also stand for ordinary
# cells that happen to be equal.
MAX_ODS_SWELLING = 5

_ROWS_BETWEEN_REPORTS = 20_000
_ZIP_ENTRY_SIGNATURE = b"PK\1\2"
# The other methods would unpack a block whole, whatever size it declared.
_BOUNDED_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)

# Of a cell that is not empty: its column if that is past Z, and its row.
_XLSX_FAR_COLUMN = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^<>]*+(?<!/)>')
_XLSX_ROW = re.compile(rb'<c r="[A-Z]+(\d{1,9})"[^<>]*+(?<!/)>')
_ODS_SHEET = re.compile(rb"<table:table[\s>]")
_ODS_ROW = re.compile(rb"<table:table-row\b")
_ODS_CELL = re.compile(rb"<table:(?:covered-)?table-cell\b")
_ODS_REPEATS = re.compile(rb"""[^>]*?-repeated\s*=\s*["']\+?0*(\d{1,20})""")
_ODS_SPACES = re.compile(rb"""text:c\s*=\s*["']\+?0*(\d{1,20})""")


# Zips


def unzipped(data: bytes) -> dict[str, bytes]:
    """Give the files in a zip's `data`, by name. The names are only labels, and never paths."""
    # Count them before zipfile makes an object of each.
    check_count(data.count(_ZIP_ENTRY_SIGNATURE), MAX_ZIP_ENTRIES, "files")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read_members(archive)
    except InputError:
        raise
    except RuntimeError:  # and so NotImplementedError
        raise InputError(
            "It has a password, or is packed in an unusual way. Unpack it, and open the table."
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError):
        raise InputError("It is damaged, or was cut short. Export or copy it again.") from None


def _read_members(archive: zipfile.ZipFile) -> dict[str, bytes]:
    """Unpack each file, but no further than the size that it declares."""
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    check_bytes(sum(member.file_size for member in members), "Unpacked, the file")
    if any(member.compress_type not in _BOUNDED_COMPRESSIONS for member in members):
        raise NotImplementedError
    return {member.filename: archive.open(member).read(member.file_size + 1) for member in members}


def _zipped(files: dict[str, bytes]) -> bytes:
    """Make an honest zip of some files, since calamine would not stop at the sizes declared."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()


# Sheets


def sheets_in(workbook: bytes, progress: Progress) -> Iterator[tuple[str, Iterator[Row]]]:
    """Yield the name and the rows of each sheet that has any.

    Args:
        workbook: An .xls, or what `checked_xlsx` or `checked_ods` gave.
        progress: Told the fraction that has been read. It may raise to cancel.
    """
    from python_calamine import CalamineWorkbook

    with _calamine_faults():
        book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
    sheet_count = len(book.sheet_names)
    check_count(sheet_count, MAX_PARTS, "sheets")

    def with_progress(rows: Iterator[Row], sheets_done: int, height: int) -> Iterator[Row]:
        for rows_done, row in enumerate(rows):
            if rows_done % _ROWS_BETWEEN_REPORTS == 0:
                progress((sheets_done + rows_done / height) / sheet_count)
            yield row

    for index, name in enumerate(book.sheet_names):
        with _calamine_faults():
            sheet = book.get_sheet_by_index(index, load_merged_cells=False)
        if sheet.end:
            last_row, _ = sheet.end
            check_shape(last_row + 1, sheet.width)
            yield name, with_progress(sheet.iter_rows(), index, last_row + 1)


@contextmanager
def _calamine_faults() -> Iterator[None]:
    """Turn whatever calamine raises into an InputError."""
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # its panics are not Exceptions
        if "Cell limit" in str(error):
            raise InputError(
                "A sheet has more cells than the limit. Delete any that lie far away."
            ) from None
        raise InputError(
            "It is damaged, has a password, or is not a workbook. Save the table as CSV."
        ) from None


def checked_xlsx(files: dict[str, bytes]) -> bytes:
    """Zip the `files` of an .xlsx again, once its sheets are known to be within the limits.

    calamine fills the rectangle between a sheet's farthest cells, up to some gigabytes.
    """
    for sheet in files.values():
        # Only a sheet with a filled cell past column Z is measured here.
        far_columns = set(_XLSX_FAR_COLUMN.findall(sheet))
        if far_columns:
            width = max(map(_column_number, far_columns))
            height = max(map(int, set(_XLSX_ROW.findall(sheet))), default=1)
            check_shape(height, width)
    return _zipped(files)


def _column_number(letters: bytes) -> int:
    """Give 1 for a sheet's column A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def checked_ods(files: dict[str, bytes]) -> bytes:
    """Zip the `files` of an .ods again, once its sheets are known to be within the limits.

    A row, a cell or a space may say that it is repeated any number of times, and calamine makes
    them all.
    """
    size = 0
    for sheet in _ODS_SHEET.split(files.get("content.xml", b""))[1:]:
        height = 0
        width = 0
        for row in _ODS_ROW.split(sheet)[1:]:
            copies = _ods_copies(row)
            height += copies
            if b"value" in row:  # some cell is filled
                row_width, row_size = _ods_row_extent(row)
                width = max(width, row_width)
                size += copies * row_size
                check_shape(height, width)
                # The limit is eased, since ordinary cells that are equal are repeats too.
                check_bytes(size // MAX_ODS_SWELLING, "Unpacked, the file")
    return _zipped(files)


def _ods_row_extent(row: bytes) -> tuple[int, int]:
    """Give a row's last filled column, and the bytes of its filled cells with all their repeats.

    `row` is its XML, in which one element may stand for many equal cells, or many spaces.
    """
    column = 0
    width = 0
    size = 0
    for cell in _ODS_CELL.split(row)[1:]:
        copies = _ods_copies(cell)
        column += copies
        if b"value" in cell:
            spaces = sum(map(int, _ODS_SPACES.findall(cell)))
            width = column
            size += copies * (len(cell) + spaces)
    return width, size


def _ods_copies(element: bytes) -> int:
    """Count the rows or cells that one element stands for, from its XML after the tag's name."""
    repeats = _ODS_REPEATS.match(element)
    return int(repeats[1]) if repeats else 1
