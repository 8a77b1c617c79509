"""CSV: one plain header row, and numbers that read back as the same floats."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from pendula.recordings.recording import Recording

ROWS_AT_ONCE = 10_000

# The start of a cell that begins like a formula. In some countries a semicolon starts a cell too.
_FORMULA_START = re.compile(r"""(^|;)(?=[ "]*[-+=@])""")


def write_table(
    file: BinaryIO, names: Sequence[str], blocks: Iterable[Mapping[str, ArrayLike]]
) -> None:
    """Write a table, one block of rows at a time.

    Args:
        file: Open for writing.
        names: The columns, in order. They go into the header as they are.
        blocks: Each has some rows of every column, by name.
    """
    file.write((",".join(names) + "\n").encode())
    for block in blocks:
        rows = np.column_stack([block[name] for name in names]).tolist()
        lines = [",".join(map(repr, row)) + "\n" for row in rows]
        file.write("".join(lines).encode())


def write_recording(file: BinaryIO, recording: Recording) -> None:
    """Write a `recording` to `file`, with units in the header so that it reads back the same."""
    columns = {_header_cell(column.heading): column.values for column in recording.columns}

    def blocks() -> Iterator[Mapping[str, ArrayLike]]:
        for first in range(0, recording.rows, ROWS_AT_ONCE):
            yield {name: values[first : first + ROWS_AT_ONCE] for name, values in columns.items()}

    write_table(file, list(columns), blocks())


def as_cell(text: str) -> str:
    """Put an apostrophe wherever a spreadsheet would take `text` for a formula, and run it."""
    return _FORMULA_START.sub(r"\1'", text)


def _header_cell(heading: str) -> str:
    """Make a user's heading safe for a spreadsheet, and quote it if CSV needs that."""
    cell = as_cell(heading)
    if not re.search('[,;"]', cell):
        return cell
    escaped = cell.replace('"', '""')
    return f'"{escaped}"'
