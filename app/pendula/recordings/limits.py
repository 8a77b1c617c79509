"""How large a recording may be. Each limit is checked before the memory is taken."""

from pendula.errors import InputError

MAX_BYTES = 200_000_000  # packed or unpacked
MAX_ROWS = 10_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 30_000_000
MAX_PARTS = 1_000  # sheets, tables, or files in a zip
MAX_ODD_LINES = 20_000  # of noise, or of words among the numbers, each of which is slow to judge


def check_bytes(count: int, subject: str = "The file") -> None:
    """Refuse a `count` of bytes that is past the limit. The message begins with `subject`."""
    if count > MAX_BYTES:
        raise InputError(
            f"{subject} is larger than the limit of 200 MB. "
            "Export a shorter stretch, or fewer columns."
        )


def check_count(count: int, limit: int, things: str) -> None:
    """Refuse a `count` of some `things`, such as "sheets", that is past its `limit`."""
    if count > limit:
        raise InputError(
            f"It has more {things} than the limit of {limit:,}. Export only those that you need."
        )


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table with too many `rows`, `columns` or cells."""
    check_count(columns, MAX_COLUMNS, "columns")
    check_count(rows, MAX_ROWS, "rows")
    check_count(rows * columns, MAX_CELLS, "cells")
