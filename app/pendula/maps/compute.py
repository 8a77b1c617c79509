"""A whole map, tile by tile, in working memory that does not grow with it."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.angles import principal
from pendula.errors import InputError, PendulaError
from pendula.kernels.gpu import GpuLost
from pendula.maps.backend import TileResult
from pendula.maps.layout import placed, write
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Progress, Workers, sweep

Array = NDArray[np.float64]
Result = TypeVar("Result")

log = logging.getLogger(__name__)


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


def compute(plan: MapPlan, workers: Workers | None = None, progress: Progress = lambda share: None) -> PhaseMap:
    verify = plan.experiment.map.verify
    workers = workers or Workers.of()
    for notice in plan.notices:
        log.warning(notice)
    try:
        values = np.empty((len(plan.y), len(plan.x)))
    except MemoryError:
        raise InputError(f"size: a map of {len(plan.x)}x{len(plan.y)} does not fit in memory.") from None
    share = 0.2 if verify else 1.0
    plan, stats = _somehow(plan, lambda plan: _fill(plan, values, workers, lambda done: progress(share * done)))
    trusted = None
    if verify:
        trusted = verified(plan, values, workers, lambda done: progress(share + (1 - share) * done), plan.steps)
        stats["trusted"] = int(np.count_nonzero(trusted)) / trusted.size
    return PhaseMap(values, plan.x, plan.y, plan.spans[0].name, plan.spans[1].name, stats, trusted)


def _somehow(plan: MapPlan, work: Callable[[MapPlan], Result]) -> tuple[MapPlan, Result]:
    """On numba if the device fails, unless wgpu was asked for. With the plan that served."""
    try:
        return plan, work(plan)
    except GpuLost as error:
        if plan.wanted_backend == "gpu":
            raise
        log.warning("%s Numba computes the map instead.", error)
        plan = plan.changed("cpu")
        return plan, work(plan)


def _fill(plan: MapPlan, values: Array, workers: Workers, progress: Progress) -> dict[str, Any]:
    diverged: list[int] = []

    def use(tile: TileResult) -> None:
        write(plan, tile, values)
        if (tile.values == -np.inf).any():
            diverged.extend(int(np.count_nonzero(block == -np.inf)) for _, block in placed(plan, tile))

    begun = time.perf_counter()
    engine, _ = plan.engine, plan.mirror
    ready, cpu = time.perf_counter(), time.process_time()
    steps = sweep(plan, workers, use, progress)
    wall, cpu = time.perf_counter() - ready, time.process_time() - cpu
    return {
        "backend": engine.name, "adapter": engine.adapter, "precision": plan.precision,
        "compile_s": ready - begun, "wall_s": wall, "cpu_s": cpu, "steps": steps, "diverged": sum(diverged),
    }  # fmt: skip


def finite_range(values: Array) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for first in range(0, len(values), 64):
        block = values[first : first + 64]
        finite = np.isfinite(block)
        low, high = float(block.min(where=finite, initial=low)), float(block.max(where=finite, initial=high))
    return (low, high) if low <= high else (0.0, 0.0)


def verified(plan: MapPlan, values: Array, workers: Workers, progress: Progress, steps: int) -> NDArray[np.bool_]:
    """Which pixels of the map after so many steps come out the same in f64 at half the step."""
    backend = "cpu" if plan.wanted_backend == "cpu" else "auto"
    trusted, allowed = np.empty(values.shape, np.bool_), 0.0
    if not plan.measure.event:
        low, high = finite_range(values)
        allowed = 0.01 * (min(high - low, math.tau) if plan.measure.is_angle else high - low)

    def agree(first: Array, again: Array) -> NDArray[np.bool_]:
        gap = np.abs(first - again)
        if not plan.measure.event:
            return (np.abs(principal(gap)) if plan.measure.is_angle else gap) <= allowed
        never = ~((first < np.inf) | (again < np.inf))
        return never | (((gap <= 2.000001 * plan.dt) | (gap <= 0.01 * again)) & (gap < np.inf))

    def compare(finer: MapPlan) -> None:
        def use(tile: TileResult) -> None:
            with np.errstate(invalid="ignore"):
                for block, again in placed(finer, tile):
                    trusted[block] = agree(values[block], again)

        sweep(finer, workers, use, progress)

    _somehow(plan.changed(backend, "f64", dt=plan.dt / 2, time=steps * plan.dt), compare)
    return trusted
