"""Which of a map's pixels are computed, in what tiles, and where their results belong in the picture."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pendula.maps.backend import TileResult
from pendula.maps.plan import MapPlan

Array = NDArray[np.float64]
Block = tuple[slice, slice]  # rows and columns

BLOCK_PIXELS = 32_768  # so that what is done to a block happens in the processor's cache


def computed_pixels(plan: MapPlan) -> int:
    height, width = plan.computed_shape
    return height * width


def tiles(plan: MapPlan, at_least: int = 1) -> list[range]:
    """The pixels of each tile, numbered along the computed rows."""
    pixels = computed_pixels(plan)
    size = min(plan.engine.tile_pixels, max(plan.engine.least_pixels, -(-pixels // at_least)))
    return [range(first, min(first + size, pixels)) for first in range(0, pixels, size)]


def _rectangles(pixels: range, width: int) -> Iterator[tuple[int, int, int, int]]:
    """The first row and column, the height and the width, of each. Only whole rows go together."""
    first = pixels.start
    while left := pixels.stop - first:
        row, column = divmod(first, width)
        rows = 0 if column else min(left // width, max(1, BLOCK_PIXELS // width))
        shape = (rows, width) if rows else (1, min(left, width - column))
        yield row, column, *shape
        first += shape[0] * shape[1]


def _mirrored(lines: slice, size: int, is_reversed: bool, is_halved: bool) -> tuple[slice, slice]:
    """Along one axis: where the images of some lines lie, and how to take them from those lines."""
    if not is_reversed:
        return lines, slice(None)
    stop = (
        min(lines.stop, size // 2) if is_halved else lines.stop
    )  # the middle line of an odd size is computed whole
    return slice(size - stop, size - lines.start), slice(stop - lines.start - 1, None, -1)


def placed(plan: MapPlan, tile: TileResult) -> Iterator[tuple[Block, Array]]:
    """Blocks of the picture with their values: the tile's own pixels, and their mirror images."""
    mirror, taken = plan.mirror, 0
    for row, column, height, width in _rectangles(tile.pixels, plan.computed_shape[1]):
        values = (
            tile.values[taken : taken + height * width].reshape(height, width).astype(np.float64)
        )
        taken += values.size
        if plan.measure.event:
            values *= plan.dt
        rows, columns = slice(row, row + height), slice(column, column + width)
        yield (rows, columns), values
        if mirror:
            rows, from_rows = _mirrored(rows, len(plan.y), mirror.y, is_halved=True)
            columns, from_columns = _mirrored(
                columns, len(plan.x), mirror.x, is_halved=not mirror.y
            )
            if rows.start < rows.stop and columns.start < columns.stop:
                images = (
                    values if mirror.sign > 0 else np.where(np.isfinite(values), 0 - values, values)
                )
                yield (rows, columns), images[from_rows, from_columns]


def write(plan: MapPlan, tile: TileResult, picture: Array) -> None:
    for block, values in placed(plan, tile):
        picture[block] = values
