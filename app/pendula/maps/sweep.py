"""Gets every tile of a map done: from the store, in threads or on a cluster."""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple, TypeVar

from pendula.codegen.gpu import GpuLost
from pendula.errors import notice
from pendula.maps.backend import TileResult
from pendula.maps.cluster import compute_on_cluster
from pendula.maps.plan import MapPlan
from pendula.maps.tiles import TileStore, computed_pixels, estimated_work, split_into_tiles
from pendula.model.values import Number
from pendula.progress import Progress
from pendula.threads import cores

Result = TypeVar("Result")

THREADS = Number("threads", 1, "", least=1, most=1024, whole=True)
# Some tiles take far longer than others, and the last must not keep every core waiting.
TILES_PER_THREAD = 12
MIN_KEPT_TILES = 32  # of a map that is stored or on a cluster, so that little is lost with a tile
DEVICE_TILE_WORK = 1e11  # operations: the least in a stored tile that a device computes
DEVICE_THREADS = 3  # while one has its tile on the device, the others put theirs in the picture
INTERRUPT_SECONDS = 0.2  # on Windows, Ctrl-C cannot interrupt an endless wait


class Workers(NamedTuple):
    """Who computes a map's tiles.

    Attributes:
        threads: How many take steps at once on numba.
        scheduler: The address of a Dask scheduler, whose workers then compute them instead.
        store: Where finished tiles are kept and looked for, if anywhere.
    """

    threads: int
    scheduler: str | None = None
    store: TileStore | None = None

    @staticmethod
    def of(
        threads: object = None, scheduler: str | None = None, store: TileStore | None = None
    ) -> "Workers":
        """Check a user's count of `threads`, by default one a core. Add `scheduler` and `store`."""
        count = cores() if threads is None else THREADS.read(threads)
        return Workers(count, scheduler, store)


def with_numba_fallback(plan: MapPlan, work: Callable[[MapPlan], Result]) -> tuple[MapPlan, Result]:
    """Do some `work` by a `plan`. If the device fails, use numba, unless wgpu was asked for.

    Returns:
        The plan that served, and the work's result.
    """
    try:
        return plan, work(plan)
    except GpuLost as error:
        if plan.wanted_backend == "gpu":
            raise
        notice(f"{error} Numba computes the map instead.")
        plan = plan.changed("cpu")
        return plan, work(plan)


def sweep(
    plan: MapPlan, workers: Workers, use: Callable[[TileResult], None], progress: Progress
) -> int:
    """Compute every tile of a map, and count the steps that this took.

    Args:
        plan: The map's.
        workers: Who computes them.
        use: Is given each finished tile, from any thread.
        progress: Is told the fraction that is done, from any thread, and may raise to cancel.
    """
    return _Sweep(plan, workers, use, progress).run()


class _OtherThreadFailed(Exception):
    """Another thread has failed, and will say why."""


class _Sweep:
    """One call of `sweep`, which says what the arguments are."""

    def __init__(
        self,
        plan: MapPlan,
        workers: Workers,
        use: Callable[[TileResult], None],
        progress: Progress,
    ) -> None:
        self._plan = plan
        self._scheduler = workers.scheduler
        self._use = use
        self._progress = progress
        self._is_on_cpu = plan.engine.name == "cpu"
        self._tiles_at_once = workers.threads if self._is_on_cpu else 1
        self._store = None
        if workers.store and workers.store.is_worthwhile(plan):
            self._store = workers.store

        self._waiting = self._tiles_to_compute(split_into_tiles(plan, self._tile_count()))
        self._waiting_lock = threading.Lock()
        self._may_step = threading.Semaphore(self._tiles_at_once)
        self._stop = threading.Event()

        self._counts_lock = threading.RLock()
        self._pixels_done = 0.0
        self._steps = 0

    def _tile_count(self) -> int:
        """Give how many tiles to cut the map into, if their size allows."""
        if self._store and not (self._is_on_cpu or self._scheduler):
            # Each tile costs a device some waits, so a short map gets few.
            return min(MIN_KEPT_TILES, math.ceil(estimated_work(self._plan) / DEVICE_TILE_WORK))
        if self._store or self._scheduler:
            # It is the same for any count of threads, so a map can go on with another.
            return MIN_KEPT_TILES
        if self._tiles_at_once == 1:
            return 1
        return TILES_PER_THREAD * self._tiles_at_once

    def run(self) -> int:
        """Compute the tiles, and count their steps."""
        if self._scheduler:
            compute_on_cluster(self._scheduler, self._plan, self._waiting, self._take_from_cluster)
        else:
            self._run_in_threads()
        return self._steps

    def _tiles_to_compute(self, tiles: list[range]) -> Iterator[range]:
        """Give the tiles that are not in the store, and use on the way those that are."""
        for pixels in tiles:
            kept = self._store.load(self._plan, pixels) if self._store else None
            if kept is None:
                yield pixels
            else:
                self._use(kept)
                self._report(len(pixels))

    def _report(self, more_pixels: float) -> None:
        """Add to the work that is done, and tell the progress."""
        with self._counts_lock:
            self._pixels_done += more_pixels
            self._progress(self._pixels_done / computed_pixels(self._plan))

    def _take(self, tile: TileResult, unreported_pixels: int) -> None:
        """Keep, use and count a tile that has just been computed.

        `unreported_pixels` is how many of its pixels the progress has not yet counted.
        """
        if self._store:
            self._store.keep(self._plan, tile)
        self._use(tile)
        with self._counts_lock:
            self._steps += tile.steps
            self._report(unreported_pixels)

    def _take_from_cluster(self, tile: TileResult) -> None:
        self._take(tile, unreported_pixels=len(tile.pixels))

    def _run_in_threads(self) -> None:
        count = self._tiles_at_once if self._is_on_cpu else DEVICE_THREADS
        with ThreadPoolExecutor(count) as pool:
            try:
                futures = [pool.submit(self._work) for _ in range(count)]
                for future in futures:
                    while not future.done():
                        wait([future], INTERRUPT_SECONDS)
                    future.result()
            finally:
                self._stop.set()  # for Ctrl-C

    def _work(self) -> None:
        """Compute tiles in this thread until none is left, or any thread fails."""
        try:
            while True:
                with self._may_step:
                    pixels = self._next_tile()
                    if pixels is None:
                        return
                    tile = self._compute(pixels)
                self._take(tile, unreported_pixels=0)
        except _OtherThreadFailed:
            pass
        except BaseException:
            self._stop.set()
            raise

    def _next_tile(self) -> range | None:
        with self._waiting_lock:
            if self._stop.is_set():
                return None
            return next(self._waiting, None)

    def _compute(self, pixels: range) -> TileResult:
        """Compute one tile, and report its progress after each batch."""
        steps = self._plan.steps
        reported = 0

        def tick(reached: int) -> None:
            nonlocal reported
            if self._stop.is_set():
                raise _OtherThreadFailed
            fraction = (reached - reported) / steps if steps else 1
            self._report(len(pixels) * fraction)
            reported = reached

        return self._plan.job(pixels).advance(steps, tick)
