"""CSV: one plain header row, and numbers that read back as the same floats."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from pendula.recordings.recording import Recording

ROWS_AT_ONCE = 10_000


def write_table(
    file: BinaryIO, names: Sequence[str], blocks: Iterable[Mapping[str, ArrayLike]]
) -> None:
    file.write((",".join(names) + "\n").encode())
    for block in blocks:
        rows = np.column_stack([block[name] for name in names]).tolist()
        file.write("".join(",".join(map(repr, row)) + "\n" for row in rows).encode())


def write_recording(file: BinaryIO, recording: Recording) -> None:
    """With the units in its header, so that it reads back as the same recording."""
    columns = {_as_text(each.heading): each.values for each in recording.columns}
    rows = [slice(start, start + ROWS_AT_ONCE) for start in range(0, recording.rows, ROWS_AT_ONCE)]
    write_table(
        file, list(columns), ({name: each[some] for name, each in columns.items()} for some in rows)
    )


def as_cell(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula. In some countries a cell begins after a semicolon."""
    return re.sub(r"""(^|;)(?=[ "]*[-+=@])""", r"\1'", text)


def _as_text(name: str) -> str:
    name = as_cell(name)
    return '"' + name.replace('"', '""') + '"' if re.search('[,;"]', name) else name
