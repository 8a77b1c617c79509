"""Computes a whole map, tile by tile, in working memory that does not grow with it."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError, notice
from pendula.maps.backend import TileResult
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers, sweep, with_numba_fallback
from pendula.maps.tiles import picture_blocks, write_tile
from pendula.maps.verify import trusted_pixels
from pendula.progress import Progress

Array = NDArray[np.float64]

FRACTION_BEFORE_VERIFYING = 0.2  # of the progress bar, that the map itself takes


@dataclass(frozen=True, eq=False)
class MapResult:
    """A finished map. NumPy takes it as the array of its values.

    Attributes:
        values: `values[row, column]` belongs to the start (`x[column]`, `y[row]`). It is NaN where
            an event has not happened, +inf where it cannot or there is no start, and -inf where
            the run diverged.
        x: Each column's place on the horizontal axis.
        y: Each row's place on the vertical axis.
        x_name: The name of the value that varies across.
        y_name: The name of the one that varies up.
        stats: How it was computed, and how long that took.
        trusted: If it was verified, which pixels a far more accurate computation agrees with.
    """

    values: Array
    x: Array
    y: Array
    x_name: str
    y_name: str
    stats: dict[str, Any]
    trusted: NDArray[np.bool_] | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)


def compute(
    plan: MapPlan, workers: Workers | None = None, progress: Progress = lambda fraction: None
) -> MapResult:
    """Compute a map, and verify it if its settings say so.

    Args:
        plan: The map's.
        workers: Who computes its tiles. By default, a thread for each core.
        progress: Is told the fraction that is done, from any thread, and may raise to cancel.
    """
    workers = workers or Workers.of()
    verify = plan.experiment.map.verify
    own_fraction = FRACTION_BEFORE_VERIFYING if verify else 1.0
    notice(*plan.notices)
    values = _empty_picture(plan)

    def fill(plan: MapPlan) -> dict[str, Any]:
        return _fill(plan, values, workers, lambda done: progress(own_fraction * done))

    def verifying_progress(done: float) -> None:
        progress(own_fraction + (1 - own_fraction) * done)

    plan, stats = with_numba_fallback(plan, fill)
    trusted = None
    if verify:
        trusted = trusted_pixels(plan, values, workers, verifying_progress)
        stats["trusted"] = int(np.count_nonzero(trusted)) / trusted.size
    x_span, y_span = plan.spans
    return MapResult(values, plan.x, plan.y, x_span.name, y_span.name, stats, trusted)


def _empty_picture(plan: MapPlan) -> Array:
    try:
        return np.empty((len(plan.y), len(plan.x)))
    except MemoryError:
        size = f"{len(plan.x)}x{len(plan.y)}"
        raise InputError(f"size: a map of {size} does not fit in memory.") from None


def _fill(plan: MapPlan, values: Array, workers: Workers, progress: Progress) -> dict[str, Any]:
    """Compute the map into `values`, and give its statistics."""
    begun = time.perf_counter()
    # This runs the trial of precisions, which `progress` may cancel. Then `engine` compiles.
    plan.accuracy(lambda reached: progress(0))
    engine = plan.engine
    notice(*plan.engine_notices())
    _ = plan.mirror  # its proof counts as compiling
    ready = time.perf_counter()
    cpu_when_ready = time.process_time()

    # Counts by tile. Several threads may append to a list, but not add to a number.
    # A pixel holds −inf if it diverged, and +inf if it is barred, as when it has no start.
    diverged: list[int] = []
    barred: list[int] = []

    def use(tile: TileResult) -> None:
        write_tile(plan, tile, values)
        diverged.append(_count_marked(plan, tile, -np.inf))
        if plan.grid.may_lack_starts:
            barred.append(_count_marked(plan, tile, np.inf))

    steps = sweep(plan, workers, use, progress)
    stats = {
        "backend": engine.name,
        "adapter": engine.adapter,
        "precision": plan.precision,
        "tolerance": plan.tolerance,
        "compile_s": ready - begun,
        "wall_s": time.perf_counter() - ready,
        "cpu_s": time.process_time() - cpu_when_ready,
        "steps": steps,
        "diverged": sum(diverged),
    }
    notice(*plan.start_notices(sum(barred)))
    return stats


def _count_marked(plan: MapPlan, tile: TileResult, mark: float) -> int:
    """Count the pixels that hold `mark`, an infinity, in a tile and its mirror image."""
    if not (tile.values == mark).any():
        return 0
    return sum(int(np.count_nonzero(values == mark)) for _, values in picture_blocks(plan, tile))
