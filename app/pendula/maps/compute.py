"""A whole map, tile by tile, in working memory that does not grow with it."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import ONE
from pendula.errors import InputError, PendulaError, notice
from pendula.maps.backend import TileResult
from pendula.maps.layout import placed, write
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers, somehow, sweep
from pendula.maps.verify import verified
from pendula.progress import Progress

Array = NDArray[np.float64]


class Cancelled(PendulaError):
    """The work is no longer wanted."""


@dataclass(frozen=True, eq=False)
class PhaseMap:
    """`values[row, column]` belongs to the start (`x[column]`, `y[row]`). NumPy takes it as that array."""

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
    plan: MapPlan, workers: Workers | None = None, progress: Progress = lambda share: None
) -> PhaseMap:
    verify = plan.experiment.map.verify
    workers = workers or Workers.of()
    notice(*plan.notices)
    try:
        values = np.empty((len(plan.y), len(plan.x)))
    except MemoryError:
        raise InputError(
            f"size: a map of {len(plan.x)}x{len(plan.y)} does not fit in memory."
        ) from None
    share = 0.2 if verify else 1.0
    plan, stats = somehow(
        plan, lambda plan: _fill(plan, values, workers, lambda done: progress(share * done))
    )
    trusted = None
    if verify:
        trusted = verified(
            plan, values, workers, lambda done: progress(share + (1 - share) * done), plan.steps
        )
        stats["trusted"] = int(np.count_nonzero(trusted)) / trusted.size
    return PhaseMap(values, plan.x, plan.y, plan.spans[0].name, plan.spans[1].name, stats, trusted)


def _fill(plan: MapPlan, values: Array, workers: Workers, progress: Progress) -> dict[str, Any]:
    counts: dict[float, list[int]] = {
        -np.inf: [],
        np.inf: [],
    }  # of the pixels that hold each, by block

    def use(tile: TileResult) -> None:
        write(plan, tile, values)
        for mark in counts if plan.kernel.starts.exists is not ONE else [-np.inf]:
            if (tile.values == mark).any():
                counts[mark].extend(
                    int(np.count_nonzero(block == mark)) for _, block in placed(plan, tile)
                )

    begun = time.perf_counter()
    plan.accuracy(lambda reached: progress(0))
    engine, _ = plan.engine, plan.mirror
    ready, cpu = time.perf_counter(), time.process_time()
    steps = sweep(plan, workers, use, progress)
    wall, cpu = time.perf_counter() - ready, time.process_time() - cpu
    notice(*plan.start_notices(sum(counts[np.inf])))
    return {
        "backend": engine.name, "adapter": engine.adapter, "precision": plan.precision, "tolerance": plan.tolerance,
        "compile_s": ready - begun, "wall_s": wall, "cpu_s": cpu, "steps": steps, "diverged": sum(counts[-np.inf]),
    }  # fmt: skip


def finite_range(values: Array) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for first in range(0, len(values), 64):
        block = values[first : first + 64]
        finite = np.isfinite(block)
        low, high = (
            float(block.min(where=finite, initial=low)),
            float(block.max(where=finite, initial=high)),
        )
    return (low, high) if low <= high else (0.0, 0.0)
