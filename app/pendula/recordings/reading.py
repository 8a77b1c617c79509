"""Opening a recording's file. Its first bytes say which reader it needs, whatever its name."""

import hashlib
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from pendula.errors import InputError, Message, notice, quoted, within
from pendula.experiment.file_contents import kind_of
from pendula.progress import Progress, progress_bar
from pendula.recordings.columns import FoundTable, side_by_side
from pendula.recordings.headings import printable
from pendula.recordings.limits import MAX_BYTES, MAX_CELLS, MAX_PARTS, check_bytes, check_count
from pendula.recordings.readers.decoding import check_encoding, decoded
from pendula.recordings.readers.delimited import read_delimited
from pendula.recordings.readers.grid import grid_of
from pendula.recordings.readers.matlab import MATLAB_SIGNATURE, read_matlab
from pendula.recordings.readers.tables import tables_in
from pendula.recordings.readers.tracker import read_tracker
from pendula.recordings.readers.workbooks import checked_ods, checked_xlsx, sheets_in, unzipped
from pendula.recordings.recording import Recording

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".trk")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".xlsm", ".xls", ".ods", ".mat", ".zip", ".trz")
MIN_ROWS = 3  # a table with fewer, beside a longer one, is only a note

_ZIP_SIGNATURE = b"PK\3\4"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_READABLE_SIGNATURES = (_ZIP_SIGNATURE, _XLS_SIGNATURE, MATLAB_SIGNATURE)
_OPENING_BYTES = 1000  # from which a file's kind is told
_ODS_MIME_TYPE = b"application/vnd.oasis.opendocument.spreadsheet"
_XML_OPENING = re.compile(r"\s*<(?:\?xml|!|object|html)")

_ADVICE_BY_KIND = {
    "a video": "Track the motion first, as with Tracker, and open its .trk or its table.",
    "a packed file": "Unpack it, and open the table.",
    "a NumPy array": "Write it with numpy.savetxt, or give its columns to Lab.fit.",
}
_GENERAL_ADVICE = "A recording is a table: text, a workbook, a .mat, or a file of Tracker's."
# In a zip: phyphox's notes, and what macOS adds.
_NOT_DATA = re.compile(r"(?:^|/)(?:meta/|__MACOSX/|\.[^./])")
_PHYPHOX_NOTE_SHEETS = ("Metadata Device", "Metadata Time")


def read_recording(
    path: Path, progress: Progress = lambda fraction: None, encoding: str = ""
) -> Recording:
    """Read a file of measured data, or raise InputError.

    Args:
        path: Text, a workbook, a .mat, a file of Tracker's, or a zip of text files.
        progress: Told the fraction that has been read. It may raise to cancel.
        encoding: The code page of any text that is not Unicode.
    """
    check_encoding(encoding)
    data = _read_bytes(path)
    with within(path):
        check_bytes(len(data))
        found = _within_cell_limit(_tables_in_file(data, progress, encoding))
        tables = _without_notes(found)
        columns = side_by_side(tables)

    notices = _notices_of(tables)
    if len(tables) < len(found):
        notices.append(
            "One or two rows of numbers apart from the table are taken for notes, and left out."
        )
    return Recording(
        columns,
        path,
        checksum=hashlib.sha256(data).hexdigest(),
        notices=tuple(dict.fromkeys(notices)),  # each only once
        has_code_page=any(table.has_code_page for table in tables),
        encoding=encoding,
    )


def read_and_report(path: Path, encoding: str | None) -> Recording:
    """Read a recording with a progress bar, and give its notices, for a command or for Python.

    This is here, and not in api/, so that `pendula data` need not import the engine.

    Args:
        path: The file.
        encoding: The code page of text that is not Unicode, if the user has named one.
    """
    with progress_bar("Reading") as progress:
        recording = read_recording(path, progress, encoding or "")
    notice(*recording.notices)
    return recording


def _read_bytes(path: Path) -> bytes:
    """Read an ordinary file, once its opening and its size show that it may be a recording."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device might never end
            kind = "a folder" if path.is_dir() else "not an ordinary file"
            raise InputError(f"Cannot read {path}: it is {kind}.")
        with path.open("rb") as file, within(path):
            _check_kind(file.read(_OPENING_BYTES), status.st_size)
            check_bytes(status.st_size)
            file.seek(0)
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _check_kind(opening: bytes, size: int) -> None:
    """Refuse a file that is known to be of a kind that has no reader, such as a video."""
    kind = kind_of(opening, size)
    if kind and not opening.startswith(_READABLE_SIGNATURES):
        advice = _ADVICE_BY_KIND.get(kind, _GENERAL_ADVICE)
        raise InputError(f"It is {kind}, not a table of numbers. {advice}")


# From bytes to tables


def _tables_in_file(data: bytes, progress: Progress, encoding: str) -> Iterable[FoundTable]:
    """Hand a file's bytes to the reader for its kind."""
    if data.startswith(_XLS_SIGNATURE):
        return _tables_in_workbook(data, progress)
    if data.startswith(MATLAB_SIGNATURE) and kind_of(data, len(data)):  # not text that begins so
        return read_matlab(data)
    if not data.startswith(_ZIP_SIGNATURE):
        return _tables_in_text(data, progress, encoding)
    files = unzipped(data)
    if "xl/workbook.xml" in files:
        return _tables_in_workbook(checked_xlsx(files), progress)
    if files.get("mimetype", b"").startswith(_ODS_MIME_TYPE):
        return _tables_in_workbook(checked_ods(files), progress)
    return _tables_in_zip(files, progress, encoding)


def _tables_in_text(data: bytes, progress: Progress, encoding: str) -> list[FoundTable]:
    """Decode a text file, and read it as Tracker's XML or as rows of cells."""
    if not data or data.isspace():
        return []
    text, code_page, notices = decoded(data, encoding)
    if _XML_OPENING.match(text):
        tables = [read_tracker(text)]
    else:
        tables = tables_in(read_delimited(text, progress))
    if tables:
        _longest(tables).notices[:0] = notices  # as that one is sure to be kept
    return [table._replace(has_code_page=bool(code_page)) for table in tables]


def _tables_in_workbook(data: bytes, progress: Progress) -> list[FoundTable]:
    """Read every sheet. A short one with a fault, such as one of calculations, is left out."""
    tables: list[FoundTable] = []
    faulty_sheets = []
    for name, rows in sheets_in(data, progress):
        if name in _PHYPHOX_NOTE_SHEETS:
            continue
        grid = grid_of(rows)
        try:
            with within(f"sheet {quoted(printable(name))}"):
                in_sheet = tables_in(grid)
        except InputError as error:
            faulty_sheets.append((len(grid.values), error))
        else:
            tables = _within_cell_limit([*tables, *_labelled(in_sheet, name)])

    # A sheet is short if it has at most half the rows of the longest table.
    for row_count, fault in faulty_sheets:
        if not tables or 2 * row_count > _longest(tables).rows:
            raise fault
        _longest(tables).notices.append(Message("A sheet is left out. In ", str(fault)))
    return tables


def _tables_in_zip(
    files: dict[str, bytes], progress: Progress, encoding: str
) -> Iterator[FoundTable]:
    """Read a zip's Tracker files or, if it has none, its text files."""
    names = [
        name
        for name in files
        if name.lower().endswith(TEXT_SUFFIXES) and not _NOT_DATA.search(name)
    ]
    tracker_names = [name for name in names if name.lower().endswith(".trk")]
    if tracker_names:
        names = tracker_names
    if not names:
        raise InputError("It holds no CSV and no Tracker file. Save the table as CSV or .xlsx.")
    check_count(len(names), MAX_PARTS, "files")

    for files_done, name in enumerate(names):

        def progress_in_file(fraction: float, files_done: int = files_done) -> None:
            progress((files_done + fraction) / len(names))

        with within(quoted(printable(name))):
            tables = _tables_in_text(files[name], progress_in_file, encoding)
        yield from _labelled(tables, PurePosixPath(name).stem)


def _labelled(tables: list[FoundTable], name: str) -> Iterator[FoundTable]:
    """Label tables by their sheet's or file's name. Several also get their own label or number."""
    for number, table in enumerate(tables, 1):
        label = name
        if len(tables) > 1:
            label += f" {table.label or number}"
        yield table._replace(label=printable(label))


def _longest(tables: list[FoundTable]) -> FoundTable:
    return max(tables, key=lambda table: table.rows)


# From tables to a recording


def _within_cell_limit(tables: Iterable[FoundTable]) -> list[FoundTable]:
    """List the tables, and refuse them as soon as all together have too many cells."""
    accepted = []
    cells = 0
    for table in tables:
        cells += table.rows * len(table.columns)
        check_count(cells, MAX_CELLS, "cells")
        accepted.append(table)
    return accepted


def _without_notes(tables: list[FoundTable]) -> list[FoundTable]:
    """Leave out tables of one or two rows, unless they have the longest one's columns or length."""
    if not tables:
        raise InputError("It holds no table of numbers.")
    longest = _longest(tables)
    main_names = [column.name for column in longest.columns]
    kept = []
    for table in tables:
        names = [column.name for column in table.columns]
        if table.rows >= min(MIN_ROWS, longest.rows) or names == main_names:
            kept.append(table)
    return kept


def _notices_of(tables: list[FoundTable]) -> list[str]:
    """Gather the tables' notices, each with its table's label if there are several."""
    notices: list[str] = []
    for table in tables:
        if len(tables) > 1 and table.label:
            notices += [Message(f"{table.label}: ", notice) for notice in table.notices]
        else:
            notices += table.notices
    return notices
