"""How large a recording may be. Each is checked before the memory is taken."""

from pendula.errors import InputError

MOST_BYTES = 200_000_000  # packed or unpacked
MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 10_000_000, 1_000, 30_000_000
MOST_PARTS = 1_000  # sheets, tracks, or files in a zip


def check_bytes(count: int, state: str = "The file") -> None:
    if count > MOST_BYTES:
        raise InputError(
            f"{state} is larger than the limit of 200 MB. Export a shorter stretch, or fewer columns."
        )


def check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise InputError(
            f"It has more {things} than the limit of {most:,}. Export only those that you need."
        )


def check_shape(rows: int, columns: int) -> None:
    check_count(columns, MOST_COLUMNS, "columns")
    check_count(rows, MOST_ROWS, "rows")
    check_count(rows * columns, MOST_CELLS, "cells")
