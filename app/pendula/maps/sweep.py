"""Getting every tile of a map done: from the store, in threads or on a cluster."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple, TypeVar

from pendula.codegen.gpu import GpuLost
from pendula.errors import notice
from pendula.maps.backend import TileResult
from pendula.maps.cluster import spread
from pendula.maps.layout import computed_pixels, tiles
from pendula.maps.plan import MapPlan
from pendula.maps.tiles import TileStore
from pendula.model.values import Number
from pendula.progress import Progress
from pendula.threads import cores

Result = TypeVar("Result")

THREADS = Number("threads", 1, "", least=1, most=1024, whole=True)
TILES_A_THREAD = (
    12  # some take far longer than others, and the last must not keep every core waiting
)
DEVICE_THREADS = 3  # while one has its tile on the device, the others put theirs in the picture
LEAST_TILES = 32  # of a map that is kept or spread, so that little is lost with a tile


class Workers(NamedTuple):
    threads: int
    scheduler: str | None = None
    store: TileStore | None = None

    @staticmethod
    def of(
        threads: object = None, scheduler: str | None = None, store: TileStore | None = None
    ) -> "Workers":
        return Workers(cores() if threads is None else THREADS.read(threads), scheduler, store)


def somehow(plan: MapPlan, work: Callable[[MapPlan], Result]) -> tuple[MapPlan, Result]:
    """On numba if the device fails, unless wgpu was asked for. With the plan that served."""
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
    """Hands every tile to `use`, from any thread. Returns the steps taken."""
    stepping = workers.threads if plan.engine.name == "cpu" else 1
    store = workers.store if workers.store and workers.store.is_worthwhile(plan) else None
    # Kept tiles are the same for any count of threads, so a map can go on with another.
    parts = tiles(
        plan,
        LEAST_TILES
        if store or workers.scheduler
        else 1
        if stepping == 1
        else TILES_A_THREAD * stepping,
    )
    lock, done, steps = threading.RLock(), 0.0, 0

    def report(pixels: float) -> None:
        nonlocal done
        with lock:
            done += pixels
            progress(done / computed_pixels(plan))

    def waiting() -> Iterator[range]:
        for pixels in parts:
            if found := store and store.load(plan, pixels):
                use(found)
                report(len(pixels))
            else:
                yield pixels

    def take(tile: TileResult) -> None:
        nonlocal steps
        if store:
            store.keep(plan, tile)
        use(tile)
        with lock:
            steps += tile.steps
            report(len(tile.pixels) if workers.scheduler else 0)

    if workers.scheduler:
        spread(workers.scheduler, plan, waiting(), take)
    else:
        _in_threads(stepping, plan, waiting(), take, report)
    return steps


class _Stopped(Exception):
    """Another thread has failed, and will say why."""


def _in_threads(
    stepping: int,
    plan: MapPlan,
    waiting: Iterator[range],
    take: Callable[[TileResult], None],
    report: Progress,
) -> None:
    """At most `stepping` tiles take steps at once."""
    lock, turn, stop = threading.Lock(), threading.Semaphore(stepping), threading.Event()

    def finished(pixels: range) -> TileResult:
        told = 0

        def tick(reached: int) -> None:
            nonlocal told
            if stop.is_set():
                raise _Stopped
            report(len(pixels) * ((reached - told) / plan.steps if plan.steps else 1))
            told = reached

        return plan.job(pixels).advance(plan.steps, tick)

    def worker() -> None:
        try:
            while True:
                with turn:
                    with lock:
                        pixels = None if stop.is_set() else next(waiting, None)
                    if pixels is None:
                        return
                    tile = finished(pixels)
                take(tile)
        except _Stopped:
            pass
        except BaseException:
            stop.set()
            raise

    threads = stepping if plan.engine.name == "cpu" else DEVICE_THREADS
    with ThreadPoolExecutor(threads) as pool:
        try:
            for future in [pool.submit(worker) for _ in range(threads)]:
                while wait(
                    [future], 0.2
                ).not_done:  # on Windows, Ctrl-C cannot interrupt an endless wait
                    pass
                future.result()
        finally:
            stop.set()  # for Ctrl-C
