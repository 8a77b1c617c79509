"""Cuts a map into tiles, puts their results in the picture, and keeps finished ones on disk.

Only the pixels that are not mirror images of others are computed. They are numbered along their
rows, and a tile is a range of those numbers.
"""

import math
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pendula.cache.entries import cache_folder
from pendula.codegen.cache import load_arrays, save_arrays, short_hash
from pendula.experiment.document import dump
from pendula.maps.backend import TileResult
from pendula.maps.mirror import Mirror
from pendula.maps.plan import MapPlan

Array = NDArray[np.float64]
Block = tuple[slice, slice]  # rows and columns of the picture

BLOCK_PIXELS = 32_768  # so that what is done to a block happens in the processor's cache

# A smaller map is sooner computed again than kept.
MIN_KEPT_WORK = 5e10  # operations, which take numba under a second
MIN_KEPT_SECONDS = 0.3  # since a card does far more than that work so soon
KEPT_FOR = 14 * 86_400  # s, if the command is never run again


def computed_pixels(plan: MapPlan) -> int:
    """Count the pixels of a `plan` that are not mirror images of others."""
    return math.prod(plan.computed_shape)


def split_into_tiles(plan: MapPlan, wanted_count: int = 1) -> list[range]:
    """Give the pixels of each tile of a `plan`: `wanted_count` tiles, if their size allows."""
    pixels = computed_pixels(plan)
    size = math.ceil(pixels / wanted_count)
    size = min(plan.engine.max_tile_pixels, max(plan.engine.min_tile_pixels, size))
    return [range(first, min(first + size, pixels)) for first in range(0, pixels, size)]


def estimated_work(plan: MapPlan) -> float:
    """Estimate how many operations the whole map of a `plan` takes."""
    return float(len(plan.x) * len(plan.y) * plan.steps * plan.kernel.lines)


def write_tile(plan: MapPlan, tile: TileResult, picture: Array) -> None:
    """Put a `tile` of a `plan`, and its mirror image, in the `picture` of the whole map."""
    for block, values in picture_blocks(plan, tile):
        picture[block] = values


def picture_blocks(plan: MapPlan, tile: TileResult) -> Iterator[tuple[Block, Array]]:
    """Give the blocks of a `plan`'s picture that a `tile` and its mirror image fill.

    Yields:
        Each block with its values, in f64. Times are in seconds.
    """
    taken = 0
    for rows, columns in _rectangles(tile.pixels, plan.computed_shape[1]):
        height = rows.stop - rows.start
        width = columns.stop - columns.start
        values = tile.values[taken : taken + height * width].astype(np.float64)
        values = values.reshape(height, width)
        taken += values.size
        if plan.measure.event:
            values *= plan.dt
        yield (rows, columns), values
        if plan.mirror:
            yield from _mirror_image(plan, plan.mirror, (rows, columns), values)


def _rectangles(pixels: range, width: int) -> Iterator[Block]:
    """Cut a range of pixels into blocks, each of whole rows or of a part of one.

    The pixels are numbered along rows of this `width`. A block is its rows and its columns.
    """
    first = pixels.start
    while first < pixels.stop:
        left = pixels.stop - first
        row, column = divmod(first, width)
        if column == 0 and left >= width:
            height = min(left // width, max(1, BLOCK_PIXELS // width))
        else:
            height = 1
        length = min(left, width - column)
        yield slice(row, row + height), slice(column, column + length)
        first += height * length


def _mirror_image(
    plan: MapPlan, mirror: Mirror, block: Block, values: Array
) -> Iterator[tuple[Block, Array]]:
    """Give a block's mirror image, unless it lies wholly on the middle line.

    `block` is some rows and columns of the picture, which hold these `values`. The half that is
    computed is the first rows if the `mirror` reverses y, and otherwise the first columns.
    """
    rows, from_rows = _mirrored_lines(block[0], len(plan.y), mirror.y, is_halved=True)
    columns, from_columns = _mirrored_lines(block[1], len(plan.x), mirror.x, is_halved=not mirror.y)
    if rows.start < rows.stop and columns.start < columns.stop:
        if mirror.sign < 0:
            # The infinities are marks, and keep their sign. Subtracting from 0 never gives -0.
            values = np.where(np.isfinite(values), 0 - values, values)
        yield (rows, columns), values[from_rows, from_columns]


def _mirrored_lines(
    lines: slice, size: int, is_reversed: bool, is_halved: bool
) -> tuple[slice, slice]:
    """Mirror some rows, or some columns, along an axis of so many pixels.

    Args:
        lines: Which they are.
        size: How many the picture has.
        is_reversed: Whether the mirror reverses this axis.
        is_halved: Whether only the first half of it is computed.

    Returns:
        Where their images lie in the picture, and the slice of them that goes there.
    """
    if not is_reversed:
        return lines, slice(None)
    stop = lines.stop
    if is_halved:
        stop = min(stop, size // 2)  # the middle line of an odd size is computed whole
    return slice(size - stop, size - lines.start), slice(stop - lines.start - 1, None, -1)


class TileStore:
    """Finished tiles on disk, from which a map that was killed goes on.

    Each map has a folder, named by a hash of all that decides its bits. Without a disk, nothing is
    kept.

    Attributes:
        reused: How many tiles have been taken from it.
    """

    def __init__(self) -> None:
        self.reused = 0
        self._root = cache_folder() / "tiles"
        self._folders: dict[MapPlan, Path] = {}
        self._begun: dict[MapPlan, float] = {}  # when each map's first tile was asked for
        self._is_empty = True
        with suppress(OSError):
            for folder in self._root.iterdir():
                self._is_empty = False
                if folder.stat().st_mtime < time.time() - KEPT_FOR:
                    shutil.rmtree(folder, ignore_errors=True)

    @staticmethod
    def is_worthwhile(plan: MapPlan) -> bool:
        """Say whether a `plan` is enough work for its tiles to be kept."""
        return estimated_work(plan) > MIN_KEPT_WORK

    def load(self, plan: MapPlan, pixels: range) -> TileResult | None:
        """Give the tile of a `plan` with these `pixels`, if it is kept. Ask before computing it."""
        self._begun.setdefault(plan, time.perf_counter())
        if self._is_empty:
            return None
        arrays = load_arrays(self._file(plan, pixels))
        if arrays is None:
            return None
        self.reused += 1
        return TileResult(pixels, arrays[0], steps=0)

    def keep(self, plan: MapPlan, tile: TileResult) -> None:
        """Store a finished `tile` of a `plan`, unless the map has only just begun."""
        if time.perf_counter() - self._begun[plan] >= MIN_KEPT_SECONDS:
            save_arrays(self._file(plan, tile.pixels), [tile.values])

    def clear(self) -> None:
        """Delete the tiles of the maps that it has served, once those are safely written."""
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)

    def _file(self, plan: MapPlan, pixels: range) -> Path:
        if plan not in self._folders:
            self._folders[plan] = self._root / _fingerprint(plan)
        return self._folders[plan] / f"{pixels.start}-{pixels.stop}.npz"


def _fingerprint(plan: MapPlan) -> str:
    """Hash all that decides a map's bits."""
    engine = (
        plan.engine.name,
        plan.engine.adapter,
        plan.precision,
        plan.mirror,
        version("pendula"),
    )
    parts = (dump(plan.experiment), engine, plan.values, *plan.kernel.recipe)
    return short_hash(repr(parts))
