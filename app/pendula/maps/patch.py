"""A run of a map's pixels in flight, with the shortcuts applied."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pendula.maps.plan import MapPlan
from pendula.maps.shortcuts import cannot_happen
from pendula.mechanics.graph import evaluate

Array = NDArray[np.float64]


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


class Patch:
    def __init__(self, plan: MapPlan, pixels: range) -> None:
        self._plan, self._pixels = plan, pixels
        rows, columns = self._places()
        x, y = plan.x[columns], plan.y[rows]
        place = {plan.spans[0].name: x, plan.spans[1].name: y}
        (barred,) = evaluate([cannot_happen(plan.kernel)], {**plan.values, **place})
        self._free = np.broadcast_to(barred, x.shape) == 0
        self._tile = plan.backend.tile(x[self._free], y[self._free], plan.values) if self._free.any() else None
        self.steps_taken = 0

    def _places(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return np.divmod(np.arange(self._pixels.start, self._pixels.stop), _computed_shape(self._plan)[1])

    def advance(self, target: int) -> None:
        if self._tile:
            self._tile.advance(target)

    def results(self) -> Iterator[tuple[tuple[NDArray[np.intp], NDArray[np.intp]], Array]]:
        """Rows and columns with their values: the pixels themselves, then their mirror images."""
        plan, values = self._plan, np.full(len(self._pixels), np.inf)
        if self._tile:
            records = self._tile.records()
            fields = {field.name: row for field, row in zip(plan.kernel.fields, records, strict=True)}
            (values[self._free],) = evaluate([plan.kernel.result], {**plan.values, **fields})
            self.steps_taken = int(records[1].sum(dtype=np.float64))
        rows, columns = self._places()
        yield (rows, columns), values
        if mirror := plan.mirror:
            images = values if mirror.sign > 0 else np.where(np.isfinite(values), 0 - values, values)
            yield (
                (len(plan.y) - 1 - rows if mirror.y else rows, len(plan.x) - 1 - columns if mirror.x else columns),
                images,
            )

    def write(self, picture: Array) -> None:
        for places, values in self.results():
            picture[places] = values
