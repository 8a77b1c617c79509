"""What numba and wgpu both provide, and the pace at which either is given work."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from pendula.codegen.trig import REAL
from pendula.maps.kernel import Code, MapKernel, Task

BATCH = 0.04  # s of work between chances to cancel. Windows resets a card that is busy for 2 s.
MOST_IN_A_BATCH = 2048  # attempts at adaptive steps
USUAL_TURNS = 16  # of a pixel's assembly, at the least
LARGEST_BINDING = 128 * 2**20  # bytes: the least that any wgpu device allows

Tick = Callable[[int], None]  # told the steps reached; may raise to cancel


def tile_pixels(kernel: MapKernel, on_card: bool) -> int:
    """A thread's tile fits its cache. A card's fills the largest, and one step of it is brief on the weakest."""
    if not on_card:
        return max(2048, min(32_768, 16_000_000 // kernel.lines))
    record = REAL[kernel.precision]().itemsize * len(kernel.fields)
    turn = kernel.code.starts.routines.get("turn")
    lines = kernel.lines + (
        USUAL_TURNS * len(turn.lines) if turn else 0
    )  # a tile is assembled in one batch
    return min(2**21, 2**31 // lines, LARGEST_BINDING // record)


def least_pixels(on_card: bool) -> int:
    """A smaller tile would leave much of a card, or of a thread's lanes, idle."""
    return 2**20 if on_card else 256


class Pace:
    """How many steps fit a batch. A step takes a time for each pixel, but no less than it takes a lone pixel."""

    def __init__(self, lines: int, grain: int = 1) -> None:
        """Until there is a measurement, the device is taken to be very weak. Steps come in multiples of `grain`."""
        self._each, self._alone, self._grain = 1e-10 * lines, 1e-8 * lines, grain

    def _seconds(self, pixels: int) -> float:
        return max(self._alone, pixels * self._each)

    def steps(self, pixels: int) -> int:
        steps = max(1, int(BATCH / self._seconds(pixels)))
        return steps - steps % self._grain or steps

    def learn(self, steps: int, before: int, after: int, seconds: float) -> None:
        """From a batch, with the counts of running pixels. Only those left after it surely took every step."""
        slower = seconds / (steps * self._seconds(before))
        if seconds > 1.5 * BATCH and slower > 1:
            self._each, self._alone = slower * self._each, slower * self._alone
        elif after and seconds > 0:
            self._each, self._alone = (
                min(self._each, seconds / steps / after),
                min(self._alone, seconds / steps),
            )


class Tile(Protocol):
    """Some pixels' records, wherever the back end keeps them."""

    def advance(self, since: int, goal: int, is_last: bool) -> int:
        """One batch, after which so many pixels are still running. The last is followed by `result`."""

    def result(self) -> tuple[NDArray[Any], int]:
        """A number for each pixel, and the steps that all have taken."""

    def records(self) -> NDArray[Any]:
        """A row for each field."""


class Engine(Protocol):
    """What computes a map, here or on a cluster."""

    name: str
    adapter: str | None
    tile_pixels: int
    least_pixels: int


class Backend(Engine, Protocol):
    code: Code
    pace: Pace

    def tile(self, task: Task, pixels: range) -> Tile: ...


class TileResult(NamedTuple):
    pixels: range
    values: NDArray[Any]  # as the kernel gives them
    steps: int


class TileJob:
    """A run of a map's pixels, on its way through fixed steps."""

    def __init__(self, backend: Backend, task: Task, pixels: range) -> None:
        self.tile, self.running = backend.tile(task, pixels), len(pixels)
        self._pace, self._pixels, self._reached = backend.pace, pixels, 0

    def advance(self, target: int, tick: Tick = lambda reached: None) -> TileResult:
        """As it stands at the target. It can be advanced again, even after a tick has raised."""
        assert target >= self._reached
        while True:
            tick(reached := self.batch(target))
            if reached == target:
                return TileResult(self._pixels, *self.tile.result())

    def batch(self, target: int) -> int:
        """As many steps towards the target as there is time for. Returns the count reached."""
        since, before, begun = self._reached, self.running, time.perf_counter()
        goal = min(target, since + self._pace.steps(before)) if before else target
        self._reached, self.running = goal, self.tile.advance(since, goal, is_last=goal == target)
        if before and goal > since:
            self._pace.learn(goal - since, before, self.running, time.perf_counter() - begun)
        return goal


class AdaptiveJob:
    """The same for adaptive steps. Where they end decides them all, so each target is reached from the start."""

    def __init__(
        self, backend: Backend, task_for: Callable[[int], Task], pixels: range, events_until: int
    ) -> None:
        """If the pixels hold the times of events, one sweep as far as `events_until` serves every earlier target."""
        self._backend, self._task_for, self._pixels = backend, task_for, pixels
        self._events_until = events_until
        self._events: TileResult | None = None

    def advance(self, target: int, tick: Tick = lambda reached: None) -> TileResult:
        if not 0 < target < self._events_until:
            return self._swept(target, tick)
        if self._events is None:
            self._events = self._swept(
                self._events_until, lambda reached: tick(reached * target // self._events_until)
            )
        times = self._events.values
        if np.isneginf(times).any():  # when those diverged is not known
            return self._swept(target, tick)
        return self._events._replace(
            values=np.where(np.isfinite(times) & (times > target), np.nan, times)
        )

    def _swept(self, target: int, tick: Tick) -> TileResult:
        job, attempts, pixels = (
            TileJob(self._backend, self._task_for(target), self._pixels),
            0,
            len(self._pixels),
        )
        while job.running:
            attempts = job.batch(attempts + MOST_IN_A_BATCH)
            tick(target * (pixels - job.running) // pixels)
        return job.advance(attempts)
