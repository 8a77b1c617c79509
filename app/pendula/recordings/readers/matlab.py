"""From MATLAB's .mat, of versions 5 to 7, to tables. Its arrays of one length make one table."""

import io
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError, listed, quoted
from pendula.recordings.columns import Column, FoundTable
from pendula.recordings.headings import name_and_unit, printable
from pendula.recordings.limits import (
    MAX_BYTES,
    MAX_COLUMNS,
    MAX_PARTS,
    check_bytes,
    check_count,
    check_shape,
)

MATLAB_SIGNATURE = b"MATLAB "

_HEADER_BYTES = 128  # of which the last two give the byte order
_TAG_BYTES = 8  # in front of each variable: four for its type, and four for its length
_COMPRESSED_TYPE = 15
_MAX_LISTED = 10  # variables, in a notice
_ADVICE = "Save its arrays with save(..., '-v7'), or a table as CSV with writetable."


def read_matlab(data: bytes) -> list[FoundTable]:
    """Read the real vectors and matrices in a .mat file's `data`, as a table for each length."""
    columns_by_length = defaultdict[int, list[Column]](list)
    left_out = []
    for name, array in _arrays_in(_load_variables(data)):
        is_real = array.dtype.kind in "biuf"
        if is_real and array.ndim <= 2:
            columns_by_length[max(array.shape)] += _columns_of(name, array)
            check_count(sum(map(len, columns_by_length.values())), MAX_COLUMNS, "columns")
        else:
            left_out.append(quoted(printable(name)))
    if not columns_by_length:
        raise InputError(f"It is a MATLAB file with no arrays of real numbers. {_ADVICE}")

    notices = []
    if left_out:
        names = listed(left_out[:_MAX_LISTED])
        notices.append(f"Left out, as not vectors or matrices of real numbers: {names}.")
    return [FoundTable(columns[0].name, columns, notices) for columns in columns_by_length.values()]


def _load_variables(data: bytes) -> Mapping[str, Any]:
    """Have SciPy read the file's variables, or raise InputError."""
    from scipy.io import loadmat

    if not data.startswith(b"MATLAB 5"):  # as versions 6 and 7 do too
        raise InputError(f"It is a MATLAB file of version 7.3, which is not read. {_ADVICE}")
    try:
        _check_unpacked_size(data)
        with warnings.catch_warnings(action="ignore"):  # of objects that it passes over
            variables: Mapping[str, Any] = loadmat(io.BytesIO(data), simplify_cells=True)
    except InputError:
        raise
    except Exception:  # a damaged file can fail anywhere in SciPy, in any way
        raise InputError(
            "It is a MATLAB file, but is damaged or was cut short. Save it again."
        ) from None
    return variables


def _check_unpacked_size(data: bytes) -> None:
    """Refuse too many variables, or too large ones. SciPy would unpack each one whole."""
    is_little_endian = data[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM"
    byte_order: Literal["little", "big"] = "little" if is_little_endian else "big"
    position = _HEADER_BYTES
    size = 0
    count = 0
    while position < len(data):
        tag = data[position : position + _TAG_BYTES]
        element_type = int.from_bytes(tag[:4], byte_order)
        length = int.from_bytes(tag[4:], byte_order)
        position += _TAG_BYTES
        element = data[position : position + length]
        position += length
        if element_type == _COMPRESSED_TYPE:
            element = zlib.decompressobj().decompress(element, MAX_BYTES + 1)
        size += len(element)
        count += 1
        check_bytes(size, "Unpacked, the file")
        check_count(count, MAX_PARTS, "variables")


def _arrays_in(
    variables: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield each array with its name, such as "run.x" in a structure. Single numbers are notes."""
    for name, value in variables.items():
        if name.startswith("__"):  # SciPy's own
            continue
        if isinstance(value, Mapping):
            yield from _arrays_in(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.size > 1:
            yield prefix + name, value


def _columns_of(heading: str, array: NDArray[Any]) -> Iterator[Column]:
    """Make a column of a vector, or numbered ones of a matrix, with time along its longer side."""
    matrix = np.atleast_2d(array)
    if matrix.shape[0] >= matrix.shape[1]:
        matrix = matrix.T
    column_count, row_count = matrix.shape
    check_shape(row_count, column_count)
    name, unit = name_and_unit(heading)
    for number, values in enumerate(matrix.astype(np.float64), 1):
        column_name = f"{name} {number}" if column_count > 1 else name
        yield Column(column_name, unit, np.where(np.isfinite(values), values, np.nan))
