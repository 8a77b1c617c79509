"""Opening a recording's file. Its first bytes say what kind it is, whatever its name."""

import hashlib
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from pendula.errors import InputError, quoted, within
from pendula.experiment.signatures import kind_of
from pendula.progress import Progress
from pendula.recordings.columns import Table, side_by_side
from pendula.recordings.headings import printable
from pendula.recordings.limits import MOST_BYTES, MOST_CELLS, MOST_PARTS, check_bytes, check_count
from pendula.recordings.readers import matlab
from pendula.recordings.readers.archives import unpacked
from pendula.recordings.readers.decoding import check_encoding, decoded
from pendula.recordings.readers.delimited import read_delimited
from pendula.recordings.readers.grid import grid_of
from pendula.recordings.readers.layout import tables_in
from pendula.recordings.readers.sheets import checked_ods, checked_xlsx, sheets_in
from pendula.recordings.readers.tracker import read_tracker
from pendula.recordings.recording import Recording

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".trk")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".xlsm", ".xls", ".ods", ".mat", ".zip", ".trz")
FEWEST_ROWS = 3  # a table with fewer, beside a longer one, is only a note

_ZIP, _XLS = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_ODS = b"application/vnd.oasis.opendocument.spreadsheet"
_ADVICE = {
    "a video": "Track the motion first, as with Tracker, and open its .trk or its table.",
    "a packed file": "Unpack it, and open the table.",
    "a NumPy array": "Write it with numpy.savetxt, or give its columns to Lab.fit.",
}
_NOT_DATA = re.compile(
    r"(?:^|/)(?:meta/|__MACOSX/|\.[^./])"
)  # phyphox's notes, and what macOS adds
_NOTE_SHEETS = ("Metadata Device", "Metadata Time")  # phyphox's


def read_recording(
    path: Path, progress: Progress = lambda share: None, encoding: str = ""
) -> Recording:
    """`encoding` is the code page of any text that is not Unicode."""
    check_encoding(encoding)
    data = _bytes_of(path)
    with within(path):
        check_bytes(len(data))
        tables, notices = _without_notes(_gathered(_tables(data, progress, encoding)))
        columns = side_by_side(tables)
    has_code_page = any(each.has_code_page for each in tables)
    checksum = hashlib.sha256(data).hexdigest()
    return Recording(
        columns, path, checksum, tuple(dict.fromkeys(notices)), has_code_page, encoding
    )


def _bytes_of(path: Path) -> bytes:
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):  # a pipe or a device might never end
            raise InputError(
                f"Cannot read {path}: it is {'a folder' if path.is_dir() else 'not an ordinary file'}."
            )
        with path.open("rb") as file, within(path):
            _check_kind(file.read(1000), status.st_size)
            check_bytes(status.st_size)
            file.seek(0)
            return file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _check_kind(start: bytes, size: int) -> None:
    kind = kind_of(start, size)
    if kind and not start.startswith((_ZIP, _XLS, matlab.SIGNATURE)):
        advice = _ADVICE.get(
            kind, "A recording is a table: text, a workbook, a .mat, or a file of Tracker's."
        )
        raise InputError(f"It is {kind}, not a table of numbers. {advice}")


def _tables(data: bytes, progress: Progress, encoding: str) -> Iterable[Table]:
    if data.startswith(_XLS):
        return _in_workbook(data, progress)
    if data.startswith(matlab.SIGNATURE) and kind_of(data, len(data)):
        return matlab.read_matlab(data)
    if not data.startswith(_ZIP):
        return _in_text(data, progress, encoding)
    files = unpacked(data)
    if "xl/workbook.xml" in files:
        return _in_workbook(checked_xlsx(files), progress)
    if files.get("mimetype", b"").startswith(_ODS):
        return _in_workbook(checked_ods(files), progress)
    return _in_archive(files, progress, encoding)


def _in_text(data: bytes, progress: Progress, encoding: str) -> list[Table]:
    if not data or data.isspace():
        return []
    text, code_page, notices = decoded(data, encoding)
    is_xml = re.match(r"\s*<(?:\?xml|!|object|html)", text)
    tables = [read_tracker(text)] if is_xml else tables_in(read_delimited(text, progress))
    if tables:
        max(tables, key=lambda each: each.rows).notices[:0] = notices
    return [each._replace(has_code_page=bool(code_page)) for each in tables]


def _in_workbook(data: bytes, progress: Progress) -> Iterator[Table]:
    """A short sheet that is not a table, such as one of calculations, does not keep the others from being read."""
    tables: list[Table] = []
    faults = []
    for name, rows in sheets_in(data, progress):
        grid = grid_of([] if name in _NOTE_SHEETS else rows)
        try:
            with within(f"sheet {quoted(printable(name))}"):
                found = tables_in(grid)
        except InputError as error:
            faults.append((len(grid.values), error))
        else:
            tables = _gathered([*tables, *_labelled(found, name)])
    for rows_there, fault in faults:
        if 2 * rows_there > max((each.rows for each in tables), default=0):
            raise fault
        max(tables, key=lambda each: each.rows).notices.append(f"A sheet is left out. In {fault}")
    return iter(tables)


def _in_archive(files: dict[str, bytes], progress: Progress, encoding: str) -> Iterator[Table]:
    names = [
        name
        for name in files
        if name.lower().endswith(TEXT_SUFFIXES) and not _NOT_DATA.search(name)
    ]
    names = [name for name in names if name.lower().endswith(".trk")] or names
    if not names:
        raise InputError("It holds no CSV and no Tracker file. Save the table as CSV or .xlsx.")
    check_count(len(names), MOST_PARTS, "files")
    for number, name in enumerate(names):

        def its_progress(share: float, number: int = number) -> None:
            progress((number + share) / len(names))

        with within(quoted(printable(name))):
            yield from _labelled(
                _in_text(files[name], its_progress, encoding), PurePosixPath(name).stem
            )


def _labelled(tables: list[Table], name: str) -> Iterator[Table]:
    for number, each in enumerate(tables, 1):
        yield each._replace(
            label=printable(name if len(tables) == 1 else f"{name} {each.label or number}")
        )


def _gathered(tables: Iterable[Table]) -> list[Table]:
    """Each sheet may be within the limits, and all of them not."""
    gathered, cells = [], 0
    for each in tables:
        check_count(cells := cells + each.rows * len(each.columns), MOST_CELLS, "cells")
        gathered.append(each)
    return gathered


def _without_notes(tables: list[Table]) -> tuple[list[Table], list[str]]:
    if not tables:
        raise InputError("It holds no table of numbers.")
    longest = max(tables, key=lambda each: each.rows)
    names = [each.name for each in longest.columns]
    kept = [
        table
        for table in tables
        if table.rows >= min(FEWEST_ROWS, longest.rows)
        or [each.name for each in table.columns] == names
    ]
    notices = [
        f"{table.label}: {each}" if len(kept) > 1 and table.label else each
        for table in kept
        for each in table.notices
    ]
    if len(kept) < len(tables):
        notices.append(
            "One or two rows of numbers apart from the table are taken for notes, and left out."
        )
    return kept, notices
