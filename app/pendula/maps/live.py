"""A map that fills in as time advances, computed in a thread on records that stay resident."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pendula.errors import PendulaError
from pendula.kernels.gpu import GpuLost
from pendula.kernels.threads import modest_pool
from pendula.maps.compute import Array, Cancelled, verified
from pendula.maps.patch import Patch, spans
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Crew, cores
from pendula.simulation.settings import Span

PREVIEW_SIDES = (48, 200)
WORK_AT_ONCE = 8_000_000  # steps of all a patch's pixels, between chances to cancel

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Frame:
    values: Array
    spans: tuple[Span, Span]
    steps: int
    sharp: bool
    trusted: NDArray[np.bool_] | None = None


class LiveMap:
    """Ask for a count of steps with `want`; `frame` is the latest picture. Never blocks the caller."""

    def __init__(self, plan: MapPlan, steps: int = 0, verify: bool = False) -> None:
        self.plan, self.verify = plan, verify
        self.frame: Frame | None = None
        self.fault: PendulaError | None = None
        self.engine = ""  # the back end in words, once it is ready
        self.activity: tuple[str, float] | None = ("Compiling", 0.0)
        self._wanted, self._stopped, self._wake = steps, False, threading.Event()
        self._thread = threading.Thread(target=self._work, name="live map")
        self._thread.start()

    def want(self, steps: int, verify: bool) -> None:
        self._wanted, self.verify = max(steps, self._wanted), verify
        self._wake.set()

    @property
    def caught_up(self) -> bool:
        frame = self.frame
        if frame is None or not frame.sharp or frame.steps < self._wanted:
            return False
        return frame.trusted is not None or not self.verify

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def _check(self) -> None:
        if self._stopped or not threading.main_thread().is_alive():
            raise Cancelled

    def _work(self) -> None:
        try:
            try:
                self._follow()
            except GpuLost as error:
                notice = f"{error} Numba computes the map instead."
                log.warning(notice)
                self.plan = MapPlan(self.plan.experiment, "cpu", self.plan.precision)
                self.plan.notices.append(notice)
                self._follow()
        except Cancelled:
            pass
        except PendulaError as error:
            self.fault = error
        except Exception as error:  # or whoever waits for a frame would wait for ever
            log.exception("The map failed.")
            self.fault = PendulaError(f"The map failed: {error}")
        self.activity = None

    def _follow(self) -> None:
        plan = self.plan
        backend = plan.backend
        self.engine = f"wgpu on {backend.adapter}, f32" if backend.adapter else f"numba, {plan.precision}"
        # One core is left to the window.
        with modest_pool(max(1, cores() - 1) if backend.name == "cpu" else 1) as pool:
            width, height = len(plan.x), len(plan.y)
            for side in PREVIEW_SIDES if self._wanted else ():
                if 2 * side <= max(width, height):
                    size = [max(1, side * each // max(width, height)) for each in (width, height)]
                    coarse = MapPlan(plan.experiment.changed(map={"size": size}), backend.name, plan.precision)
                    self._sweep(coarse, {}, 0, pool)
            patches, reached = dict[range, Patch](), 0
            while True:
                self._wake.clear()
                if not patches or self._wanted > reached:
                    reached = self._sweep(plan, patches, reached, pool)
                elif not self.caught_up:
                    self._verify()
                else:
                    self.activity = None
                    self._wake.wait(0.2)
                self._check()

    def _sweep(self, plan: MapPlan, patches: dict[range, Patch], reached: int, pool: ThreadPoolExecutor) -> int:
        """Bring every patch up to the steps wanted now. A first sweep sharpens the preview band by band."""
        target, shape, preview = self._wanted, (len(plan.y), len(plan.x)), None if patches else self.frame
        values = np.full(shape, np.nan)
        if preview:
            rows, columns = (np.arange(new) * old // new for new, old in zip(shape, preview.values.shape, strict=True))
            values = preview.values[rows][:, columns]

        def bring_up(pixels: range) -> None:
            self._check()
            patch = patches[pixels] = patches.get(pixels) or Patch(plan, pixels)
            at_once = max(128, WORK_AT_ONCE // len(pixels))
            for steps in range(reached, target, at_once):
                self._check()
                patch.advance(min(steps + at_once, target))
            patch.finished().write(plan, values)

        parts = list(spans(plan))
        for done, _ in enumerate(pool.map(bring_up, parts), 1):
            if preview and plan is self.plan:
                self.activity = ("Sharpening", done / len(parts))
                if done % -(-len(parts) // 10) == 0:
                    self.frame = Frame(values.copy(), plan.spans, target, sharp=False)
        self.activity = None if plan is self.plan else ("Sharpening", 0.0)
        self.frame = Frame(values, plan.spans, target, sharp=plan is self.plan)
        return target

    def _verify(self) -> None:
        frame = self.frame
        assert frame

        class Stale(Exception):
            pass

        def progress(share: float) -> None:
            self._check()
            if self._wanted > frame.steps or not self.verify:
                raise Stale
            self.activity = ("Verifying", share)

        try:
            progress(0)
            trusted = verified(self.plan, frame.values, Crew(max(1, cores() - 1)), progress, frame.steps)
        except Stale:
            return
        self.frame = replace(frame, trusted=trusted)
