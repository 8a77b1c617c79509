"""MATLAB's .mat, of versions 5 to 7. Its arrays of one length are the columns of a table."""

import io
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError, listed, quoted
from pendula.recordings.columns import Column, Table
from pendula.recordings.headings import name_and_unit, printable
from pendula.recordings.limits import (
    MOST_BYTES,
    MOST_COLUMNS,
    MOST_PARTS,
    check_bytes,
    check_count,
    check_shape,
)

SIGNATURE = b"MATLAB "
HEADER, PACKED = 128, 15  # the header's length, and the type of a compressed element
_ADVICE = "Save its arrays with save(..., '-v7'), or a table as CSV with writetable."


def read_matlab(data: bytes) -> list[Table]:
    from scipy.io import loadmat

    if not data.startswith(b"MATLAB 5"):
        raise InputError(f"It is a MATLAB file of version 7.3, which is not read. {_ADVICE}")
    try:
        _check_unpacked(data)
        with warnings.catch_warnings(
            action="ignore"
        ):  # of objects that it cannot read, and passes over
            variables = loadmat(io.BytesIO(data), simplify_cells=True)
    except InputError:
        raise
    except Exception:  # a damaged file can fail anywhere in SciPy, in any way
        raise InputError(
            "It is a MATLAB file, but is damaged or was cut short. Save it again."
        ) from None
    by_length, left_out = defaultdict[int, list[Column]](list), []
    for name, array in _arrays(variables):
        if array.dtype.kind in "biuf" and array.ndim <= 2:
            by_length[max(array.shape)] += _columns(name, array)
            check_count(sum(map(len, by_length.values())), MOST_COLUMNS, "columns")
        else:
            left_out.append(quoted(printable(name)))
    if not by_length:
        raise InputError(f"It is a MATLAB file with no arrays of real numbers. {_ADVICE}")
    notices = (
        [f"Left out, as not vectors or matrices of real numbers: {listed(left_out[:10])}."]
        if left_out
        else []
    )
    return [Table(columns[0].name, columns, notices) for columns in by_length.values()]


def _check_unpacked(data: bytes) -> None:
    """SciPy would unpack each variable whole, however large."""
    order: Literal["little", "big"] = "little" if data[HEADER - 2 : HEADER] == b"IM" else "big"
    place, size, count = HEADER, 0, 0
    while place < len(data):
        kind = int.from_bytes(data[place : place + 4], order)
        length = int.from_bytes(data[place + 4 : place + 8], order)
        element = data[place + 8 : place + 8 + length]
        size += len(
            zlib.decompressobj().decompress(element, MOST_BYTES + 1) if kind == PACKED else element
        )
        count += 1
        check_bytes(size, "Unpacked, the file")
        check_count(count, MOST_PARTS, "variables")
        place += 8 + length


def _arrays(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """A structure's fields are named as in MATLAB. Single numbers and texts are only notes."""
    for key, value in variables.items():
        if key.startswith("__"):  # SciPy's own
            continue
        if isinstance(value, Mapping):
            yield from _arrays(value, f"{prefix}{key}.")
        elif isinstance(value, np.ndarray) and value.size > 1:
            yield prefix + key, value


def _columns(heading: str, array: NDArray[Any]) -> Iterator[Column]:
    """A matrix has its time along its longer side."""
    matrix = np.atleast_2d(array)
    series = matrix if matrix.shape[0] < matrix.shape[1] else matrix.T
    check_shape(series.shape[1], len(series))
    name, unit = name_and_unit(heading)
    for number, values in enumerate(series.astype(np.float64), 1):
        known = np.where(np.isfinite(values), values, np.nan)
        yield Column(f"{name} {number}" if len(series) > 1 else name, unit, known)
