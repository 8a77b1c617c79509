"""A run of a map's pixels in flight, with the shortcuts applied."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.maps.plan import MapPlan
from pendula.maps.shortcuts import cannot_happen
from pendula.mechanics.graph import evaluate

Array = NDArray[np.float64]
Places = tuple[NDArray[np.intp], NDArray[np.intp]]  # rows and columns


def _computed_shape(plan: MapPlan) -> tuple[int, int]:
    """The rows and columns, from the first, that are not mirror images of others."""
    height, width, mirror = len(plan.y), len(plan.x), plan.mirror
    if mirror is None:
        return height, width
    return ((height + 1) // 2, width) if mirror.y else (height, (width + 1) // 2)


def computed_pixels(plan: MapPlan) -> int:
    height, width = _computed_shape(plan)
    return height * width


def spans(plan: MapPlan, at_least: int = 1) -> Iterator[range]:
    """The pixels of each patch, numbered along the computed rows."""
    pixels = computed_pixels(plan)
    size = min(plan.backend.tile_pixels, max(256, -(-pixels // at_least)))
    return (range(first, min(first + size, pixels)) for first in range(0, pixels, size))


def _places(plan: MapPlan, pixels: range) -> Places:
    return np.divmod(np.arange(pixels.start, pixels.stop), _computed_shape(plan)[1])


class Finished(NamedTuple):
    pixels: range
    values: Array
    steps: int

    def placed(self, plan: MapPlan) -> Iterator[tuple[Places, Array]]:
        """Rows and columns with their values: the pixels themselves, then those that are their mirror images."""
        (rows, columns), values, (height, width) = _places(plan, self.pixels), self.values, _computed_shape(plan)
        yield (rows, columns), values
        if mirror := plan.mirror:
            rows = len(plan.y) - 1 - rows if mirror.y else rows
            columns = len(plan.x) - 1 - columns if mirror.x else columns
            images = values if mirror.sign > 0 else np.where(np.isfinite(values), 0 - values, values)
            new = (rows >= height) | (columns >= width)  # the middle line of an odd size is its own image
            yield (rows[new], columns[new]), images[new]

    def write(self, plan: MapPlan, picture: Array) -> None:
        for places, values in self.placed(plan):
            picture[places] = values


class Patch:
    def __init__(self, plan: MapPlan, pixels: range) -> None:
        self._plan, self._pixels = plan, pixels
        rows, columns = _places(plan, pixels)
        x, y = plan.x[columns], plan.y[rows]
        place = {plan.spans[0].name: x, plan.spans[1].name: y}
        (barred,) = evaluate([cannot_happen(plan.kernel)], {**plan.values, **place})
        self._free = np.broadcast_to(barred, x.shape) == 0
        self._tile = plan.backend.tile(x[self._free], y[self._free], plan.values) if self._free.any() else None

    def advance(self, target: int) -> None:
        if self._tile:
            self._tile.advance(target)

    def finished(self) -> Finished:
        """As it stands. It can still be advanced."""
        plan, values, steps = self._plan, np.full(len(self._pixels), np.inf), 0
        if self._tile:
            records = self._tile.records()
            fields = {field.name: row for field, row in zip(plan.kernel.fields, records, strict=True)}
            (values[self._free],) = evaluate([plan.kernel.result], {**plan.values, **fields})
            steps = int(records[1].sum(dtype=np.float64))
        return Finished(self._pixels, values, steps)
