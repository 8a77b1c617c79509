"""Getting every tile of a map done: from the store, in threads or on a cluster."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pendula.maps.cluster import spread
from pendula.maps.patch import Finished, Patch, computed_pixels, spans
from pendula.maps.plan import MapPlan
from pendula.maps.tiles import TileStore
from pendula.mechanics.values import Number

Progress = Callable[[float], None]  # told the share that is done; may raise to cancel

THREADS = Number("threads", 1, "", least=1, most=1024, whole=True)
STEPS_AT_ONCE = 2048  # between chances to cancel
LEAST_TILES = 32  # of a map that is kept or spread, so that little is lost with a tile


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Crew(NamedTuple):
    threads: int
    scheduler: str | None = None
    store: TileStore | None = None

    @staticmethod
    def of(threads: object = None, scheduler: str | None = None, store: TileStore | None = None) -> "Crew":
        return Crew(cores() if threads is None else THREADS.read(threads), scheduler, store)


def sweep(plan: MapPlan, crew: Crew, use: Callable[[Finished], None], progress: Progress) -> int:
    """Hands every tile to `use`, from any thread. Returns the steps taken."""
    threads = crew.threads if plan.backend.name == "cpu" else 1
    store = crew.store if crew.store and crew.store.is_worthwhile(plan) else None
    tiles = spans(plan, LEAST_TILES if store or crew.scheduler else 1 if threads == 1 else 4 * threads)
    lock, done, steps = threading.RLock(), 0.0, 0

    def report(pixels: float) -> None:
        nonlocal done
        with lock:
            done += pixels
            progress(done / computed_pixels(plan))

    def waiting() -> Iterator[range]:
        for pixels in tiles:
            if found := store and store.load(plan, pixels):
                use(found)
                report(len(pixels))
            else:
                yield pixels

    def take(tile: Finished) -> None:
        nonlocal steps
        if store:
            store.keep(plan, tile)
        use(tile)
        with lock:
            steps += tile.steps
            report(len(tile.pixels) if crew.scheduler else 0)

    if crew.scheduler:
        spread(crew.scheduler, plan, waiting(), take)
    else:
        _in_threads(threads, plan, waiting(), take, report)
    return steps


def _in_threads(
    threads: int, plan: MapPlan, waiting: Iterator[range], take: Callable[[Finished], None], report: Progress
) -> None:
    lock, stop = threading.Lock(), threading.Event()

    def worker() -> None:
        try:
            while not stop.is_set():
                with lock:
                    pixels = next(waiting, None)
                if pixels is None:
                    return
                patch = Patch(plan, pixels)
                for reached in range(0, plan.steps, STEPS_AT_ONCE):
                    if stop.is_set():
                        return
                    target = min(reached + STEPS_AT_ONCE, plan.steps)
                    patch.advance(target)
                    report(len(pixels) * (target - reached) / plan.steps)
                take(patch.finished())
        except BaseException:
            stop.set()
            raise

    with ThreadPoolExecutor(threads) as pool:
        try:
            for future in [pool.submit(worker) for _ in range(threads)]:
                future.result()
        finally:
            stop.set()  # for Ctrl-C
