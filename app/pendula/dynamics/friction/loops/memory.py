"""Arrays for the compiled loops.

They come from the C library, since numba's own would need numba in every process that runs them. A
*pool* cuts them one after another from a chain of blocks, and frees at once all since some moment.

Without its runtime numba lets no function return an array, other than in a tuple. So the functions
that make them here are inlined.
"""

from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from pendula.codegen.jit import driver_part, inlined_part
from pendula.dynamics.friction.records import EVENT, OUTCOME, POINT, STATE, SUMMARY, WORD

BLOCK = 32_768  # bytes, at the least
_HEADER = 2 * WORD  # of a block or a pool
_PREVIOUS, _END = range(2)  # in a block's header: the address of the block before, and its own end
_LATEST, _FREE = range(2)  # in a pool's: that of its latest block, and of what is free in that
POINT_WORDS = POINT.itemsize // WORD

_malloc = types.ExternalFunction("malloc", types.int64(types.int64))
_free = types.ExternalFunction("free", types.void(types.int64))


def _viewer(dtype: Any) -> Any:
    """Make a function of (address, *shape) that sees the memory there as an array of `dtype`."""
    size = np.dtype(dtype).itemsize

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, lengths = args
        shape = cgutils.unpack_tuple(builder, lengths)
        item_size = address.type(size)
        strides = [item_size]
        for length in reversed(shape[1:]):
            strides.insert(0, builder.mul(length, strides[0]))
        array = context.make_array(signature.return_type)(context, builder)
        data = builder.inttoptr(address, array.data.type)
        populate_array(array, data, shape, strides, item_size, meminfo=None)
        return array._getvalue()

    def typed(typing: Any, address: Any, *shape: Any) -> Any:
        array_type = types.Array(from_dtype(np.dtype(dtype)), len(shape), "C")
        lengths = types.StarArgTuple.from_types([types.int64] * len(shape))
        return array_type(types.int64, lengths), generate

    return intrinsic(typed)


floats_at = _viewer(np.float64)
integers_at = _viewer(np.int64)
points_at = _viewer(POINT)
states_at = _viewer(STATE)
outcomes_at = _viewer(OUTCOME)
events_at = _viewer(EVENT)
summaries_at = _viewer(SUMMARY)


@driver_part
def _new_block(previous: int, size: int) -> int:
    """Give the address of a block with room for `size` bytes, chained to a `previous` one."""
    length = max(_HEADER + size, BLOCK)
    block: int = _malloc(length)
    header = integers_at(block, 2)
    header[_PREVIOUS] = previous
    header[_END] = block + length
    return block


@driver_part
def open_pool() -> int:
    """Make a pool, at the start of its own first block, and give its address."""
    block = _new_block(0, _HEADER)
    pool = block + _HEADER
    header = integers_at(pool, 2)
    header[_LATEST] = block
    header[_FREE] = pool + _HEADER
    return pool


@driver_part
def mark_of(pool: int) -> int:
    """Give the mark of this moment in a `pool`, for `free_since`."""
    return int(integers_at(pool, 2)[_FREE])


@driver_part
def free_since(pool: int, mark: int) -> None:
    """Free the arrays that a `pool` has given out since a `mark`."""
    header = integers_at(pool, 2)
    block = header[_LATEST]
    while not block < mark <= integers_at(block, 2)[_END]:
        header[_LATEST] = integers_at(block, 2)[_PREVIOUS]
        _free(block)
        block = header[_LATEST]
    header[_FREE] = mark


@driver_part
def close_pool(pool: int) -> None:
    """Free a `pool`, and all its arrays."""
    free_since(pool, pool)
    _free(pool - _HEADER)


@driver_part
def zeros(pool: int, count: int) -> int:
    """Give the address of `count` new words of zeros, which belong to a `pool`."""
    header = integers_at(pool, 2)
    size = count * WORD
    if header[_FREE] + size > integers_at(header[_LATEST], 2)[_END]:
        header[_LATEST] = _new_block(header[_LATEST], size)
        header[_FREE] = header[_LATEST] + _HEADER
    address: int = header[_FREE]
    header[_FREE] += size
    integers_at(address, count)[:] = 0
    return address


@inlined_part
def new_vector(pool: int, count: int) -> Any:
    """Make `count` floats in a `pool`, all zero."""
    return floats_at(zeros(pool, count), count)


@inlined_part
def new_indices(pool: int, count: int) -> Any:
    """Make `count` integers in a `pool`, all zero."""
    return integers_at(zeros(pool, count), count)


@inlined_part
def new_matrix(pool: int, rows: int, columns: int) -> Any:
    """Make a matrix of zeros in a `pool`, with so many `rows` and `columns`."""
    return floats_at(zeros(pool, rows * columns), rows, columns)


@inlined_part
def new_points(pool: int, count: int) -> Any:
    """Make `count` records of POINT in a `pool`, all zero."""
    return points_at(zeros(pool, count * POINT_WORDS), count)


@driver_part
def copy_points(source: Any, destination: Any) -> None:
    """Copy the records in `source` to `destination`."""
    for i in range(len(source)):
        destination[i] = source[i]
