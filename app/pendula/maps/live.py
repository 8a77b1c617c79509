"""A map that follows its settings and fills in as time advances, computed in a thread on records that stay resident."""

import logging
import math
import threading
import time
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pendula.codegen.gpu import GpuLost
from pendula.errors import PendulaError
from pendula.maps.backend import AdaptiveJob, TileJob
from pendula.maps.compute import Array, Cancelled
from pendula.maps.layout import computed_pixels, tiles, write
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers
from pendula.maps.verify import verified
from pendula.threads import cores, low_priority_pool

DRAFT = 0.08  # s that the first picture of new settings should take
PATIENCE = (
    0.7  # s for which that picture is worth finishing, though the settings have changed again
)
FIRST_SIDE, SMALLEST_SIDE = (
    48,
    16,
)  # pixels, of a draft: before any has been timed, and at the least
UNNOTICED = 0.4  # s of work that need no progress bar

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Frame:
    plan: MapPlan
    values: Array  # fewer than the plan's pixels in a draft
    steps: int
    sharp: bool
    trusted: NDArray[np.bool_] | None = None


class _Outdated(Exception):
    """Something else is wanted now: other settings, or a smaller draft."""


class LiveMap:
    """Give it settings with `follow` and a count of steps with `want`. It never blocks the caller."""

    def __init__(
        self, plan: MapPlan, steps: int = 0, verify: bool = False, known: Frame | None = None
    ) -> None:
        """`known` is a picture of this very map."""
        self.plan, self.verify, self.is_stopped = plan, verify, False
        self.latest = (
            replace(known, plan=plan) if known else None
        )  # picture, perhaps of settings that have passed
        self.engine = ""  # the back end in words, once it is ready
        self._wanted, self._lock, self._wake = steps, threading.RLock(), threading.Event()
        self._doing: tuple[str, float, float] | None = (
            "Compiling",
            0.0,
            0.0,
        )  # its share, and from when it is told
        self._failed: tuple[MapPlan, PendulaError] | None = None
        self._lost = ""  # why numba has taken over
        self._tried: MapPlan | None = None  # the latest to have had its trial
        self._cost = self._last_sweep = 0.0  # s, of a step of a pixel, and of the last sweep
        self._threads = max(1, cores() - 1)  # one core is left to the window
        threading.Thread(target=self._work, name="live map").start()

    def follow(self, plan: MapPlan, steps: int) -> None:
        with self._lock:
            if self._lost:
                plan, notices = plan.changed("cpu"), plan.notices
                plan.notices = [*notices, self._lost]
            if plan.spans != self.plan.spans:  # another region may have no shortcuts, or only those
                self._cost = 0.0
            self.plan, self._wanted = plan, steps
        self._wake.set()

    def want(self, steps: int, verify: bool) -> None:
        with self._lock:
            self._wanted, self.verify = max(steps, self._wanted), verify
        self._wake.set()

    @property
    def frame(self) -> Frame | None:
        """The latest picture, if it is of the present settings."""
        latest = self.latest
        return latest if latest and latest.plan is self.plan else None

    @property
    def fault(self) -> PendulaError | None:
        failed = self._failed
        return failed[1] if failed and failed[0] is self.plan else None

    @property
    def activity(self) -> tuple[str, float] | None:
        doing = self._doing
        return (
            doing[:2] if doing and time.perf_counter() >= doing[2] and not self.is_stopped else None
        )

    @property
    def caught_up(self) -> bool:
        frame = self.frame
        if frame is None or not frame.sharp or frame.steps < self._wanted:
            return False
        return frame.trusted is not None or not self.verify

    def stop(self) -> None:
        self.is_stopped = True
        self._wake.set()

    def _check(self, plan: MapPlan, safe_until: float = 0.0) -> None:
        if self.is_stopped or not threading.main_thread().is_alive():
            raise Cancelled
        if plan is not self.plan and time.perf_counter() > safe_until:
            raise _Outdated

    def _work(self) -> None:
        with low_priority_pool(max(2, self._threads)) as self._pool:
            while True:
                plan = self.plan
                try:
                    self._serve(plan)
                except _Outdated:
                    pass
                except Cancelled:
                    return
                except GpuLost as error:
                    self._lost = f"{error} Numba computes the map instead."
                    log.warning(self._lost)
                    with self._lock:
                        self.follow(self.plan, self._wanted)
                except PendulaError as error:
                    self._failed = plan, error
                except Exception as error:  # or whoever waits for a frame would wait for ever
                    log.exception("The map failed.")
                    self._failed = plan, PendulaError(f"The map failed: {error}")

    def _serve(self, plan: MapPlan) -> None:
        """Until the settings change."""
        if not self.fault:
            self._prepare(plan)
        jobs = dict[range, TileJob | AdaptiveJob]()
        while True:
            self._wake.clear()
            with self._lock:
                wanted, frame, is_idle = self._wanted, self.frame, self.caught_up or self.fault
                self._check(plan)
            if is_idle:
                self._doing = None
                self._wake.wait(0.2)
            elif frame is None or not frame.sharp:
                size = self._next_size(plan, frame, wanted)
                self._sweep(plan, plan.like(size, plan) if size else plan, frame, jobs, wanted)
            elif frame.steps < wanted:
                self._sweep(plan, plan, frame, jobs, wanted)
            else:
                self._verify(frame)

    def _prepare(self, plan: MapPlan) -> None:
        """The trial, and compiling. A slider cannot wait for those, so its first draft goes by the last trial."""
        wanted, tried = self._wanted, self._tried
        if (
            tried
            and plan.is_variant_of(tried)
            and not self.frame
            and (size := self._next_size(plan, None, wanted))
        ):
            self._sweep(plan, plan.like(size, tried), None, {}, wanted)
        self._doing = ("Compiling", 0.0, time.perf_counter() + UNNOTICED * bool(self.engine))
        latest = self.latest
        patient_until = 0 if latest and latest.plan is plan else time.perf_counter() + PATIENCE
        plan.accuracy(lambda reached: self._check(plan, patient_until))
        adapter, self._tried = plan.backend.adapter, plan
        self.engine = f"{f'wgpu on {adapter}' if adapter else 'numba'}, {plan.precision}"

    def _next_size(self, plan: MapPlan, frame: Frame | None, steps: int) -> list[int] | None:
        """Of a draft: first as many pixels as can be had at once, and then ever more. None for the map itself."""
        size = len(plan.x), len(plan.y)
        if frame:
            side: float = 4 * max(frame.values.shape)
            is_worthwhile = 2.5 * side < max(size)
        else:
            share = DRAFT / (self._cost * (steps + 1) * math.prod(size)) if self._cost else None
            side = max(SMALLEST_SIDE, max(size) * share**0.5) if share else FIRST_SIDE
            side = 2 ** (math.floor(4 * math.log2(side)) / 4)  # a size that wavers would shimmer
            is_worthwhile = steps > 0 and 1.3 * side < max(size)
        return [max(1, round(side * each / max(size))) for each in size] if is_worthwhile else None

    def _sweep(
        self,
        plan: MapPlan,
        grid: MapPlan,
        earlier: Frame | None,
        jobs: dict[range, TileJob | AdaptiveJob],
        target: int,
    ) -> None:
        """Bring every tile of the plan, or of a draft of it, up to the target."""
        begun, shape = time.perf_counter(), (len(grid.y), len(grid.x))
        is_new, sharpens = not jobs, bool(earlier and not earlier.sharp)
        jobs = jobs if grid is plan else {}
        values = _enlarged(earlier.values, shape) if earlier and sharpens else np.empty(shape)
        since = 0 if is_new or not earlier or plan.is_adaptive else earlier.steps
        quiet = 0 if sharpens or (earlier and self._last_sweep > UNNOTICED) else UNNOTICED
        title, done = "Sharpening" if sharpens else "Computing", dict[range, float]()
        is_cpu = grid.backend.name == "cpu"
        parts = tiles(grid, 4 * self._threads if is_cpu and self._threads > 1 else 1)
        turn = threading.Semaphore(self._threads if is_cpu else 1)

        def bring_up(pixels: range) -> None:
            def tick(reached: int) -> None:
                self._check(plan, 0 if earlier else begun + PATIENCE)
                done[pixels] = len(pixels) * (reached - since)
                steps = since + sum(done.copy().values()) / computed_pixels(grid)
                self._doing = (
                    title,
                    steps / max(1, target, 0 if is_new else plan.steps),
                    begun + quiet,
                )
                is_far_too_large = (
                    0 < steps < target / 2 and (seconds := time.perf_counter() - begun) > 4 * DRAFT
                )
                if is_far_too_large and not earlier and max(shape) > 2 * SMALLEST_SIDE:
                    self._cost = seconds / (values.size * steps)
                    raise _Outdated

            with turn:
                tick(since)
                job = jobs[pixels] = jobs.get(pixels) or grid.job(pixels)
                finished = job.advance(target, tick)
            write(grid, finished, values)

        shown = begun
        for _ in self._pool.map(bring_up, parts):
            if earlier and sharpens and time.perf_counter() > shown + max(0.15, 2e-8 * values.size):
                self.latest, shown = (
                    Frame(plan, values.copy(), target, sharp=False),
                    time.perf_counter(),
                )
        self._last_sweep = time.perf_counter() - begun
        if is_new and target:
            self._cost = self._last_sweep / (values.size * (target + 1))
        self.latest = Frame(plan, values, target, sharp=grid is plan)
        if is_new and grid is plan:
            found = plan.start_notices(int(np.count_nonzero(values == np.inf)))
            plan.notices = [*dict.fromkeys(plan.notices + found)]

    def _verify(self, frame: Frame) -> None:
        class Stale(Exception):
            pass

        def progress(share: float) -> None:
            self._check(frame.plan)
            if self._wanted > frame.steps or not self.verify:
                raise Stale
            self._doing = ("Verifying", share, 0.0)

        try:
            progress(0)
            trusted = verified(
                frame.plan, frame.values, Workers(self._threads), progress, frame.steps
            )
        except Stale:
            return
        self.latest = replace(frame, trusted=trusted)


def _enlarged(values: Array, shape: tuple[int, int]) -> Array:
    rows, columns = (
        np.arange(new) * old // new for new, old in zip(shape, values.shape, strict=True)
    )
    return np.asarray(values[rows][:, columns], order="C")
