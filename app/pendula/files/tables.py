"""CSV: one plain header row, and numbers that read back as the same floats."""

from collections.abc import Iterable, Mapping, Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike


def write_table(file: BinaryIO, names: Sequence[str], blocks: Iterable[Mapping[str, ArrayLike]]) -> None:
    file.write((",".join(names) + "\n").encode())
    for block in blocks:
        rows = np.column_stack([block[name] for name in names]).tolist()
        file.write("".join(",".join(map(repr, row)) + "\n" for row in rows).encode())
