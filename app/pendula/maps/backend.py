"""What numba and wgpu both provide, and the jobs that give either its work in timed batches.

A *tile* is a run of a map's pixels, numbered along the rows. It stays on its back end from its
starts to its results. A *batch* takes all its running pixels some steps further.
"""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from pendula.codegen.program import FLOAT_TYPES
from pendula.maps.kernel import MapInputs, MapKernel, MapPrograms

BATCH_SECONDS = 0.04  # between chances to cancel. Windows resets a card that is busy for 2 s.
MAX_ATTEMPTS_IN_A_BATCH = 2048  # at adaptive steps

# A thread's tile fits its cache. These are its limits, and its work in one step.
MIN_THREAD_TILE = 2048  # pixels
MAX_THREAD_TILE = 32_768
THREAD_TILE_LINES = 16_000_000
# A card's tile fills the largest card, and one step of it is brief on the weakest.
MAX_CARD_TILE = 2**21
CARD_TILE_LINES = 2**31
MAX_BINDING = 128 * 2**20  # bytes: the least that any wgpu device allows
USUAL_ASSEMBLY_ITERATIONS = 16  # for a pixel, at the least

# Is told the count of steps that has been reached, between batches. It may raise to cancel.
Tick = Callable[[int], None]


def ignore_tick(reached: int) -> None:
    """Do nothing with the count of steps `reached`."""


def max_tile_pixels(kernel: MapKernel, on_card: bool) -> int:
    """Give the size of the largest tile for a `kernel`: `on_card`, or else for a thread.

    A tile is the pixels that are computed together. The more operations (lines) a step has, the
    fewer they may be. On a graphics card their records must also fit one buffer.
    """
    if not on_card:
        return max(MIN_THREAD_TILE, min(MAX_THREAD_TILE, THREAD_TILE_LINES // kernel.lines))
    lines = kernel.lines
    assemble = kernel.code.starts.routines.get("assemble")
    if assemble is not None:  # a tile is assembled in one batch
        lines += USUAL_ASSEMBLY_ITERATIONS * len(assemble.lines)
    record_bytes = FLOAT_TYPES[kernel.precision]().itemsize * len(kernel.fields)
    return min(MAX_CARD_TILE, CARD_TILE_LINES // lines, MAX_BINDING // record_bytes)


def min_tile_pixels(on_card: bool) -> int:
    """Give the size below which a tile leaves a thread's lanes idle, or if `on_card` a card."""
    return 2**20 if on_card else 256


class BatchPacer:
    """Learns how many steps fit a batch.

    A step takes a time for each running pixel, but no less than it takes for one alone. Until those
    times are measured, the device is taken to be very weak.

    Args:
        lines: How many operations a step has.
        multiple: A batch has a multiple of so many steps, if there is time for one.
    """

    def __init__(self, lines: int, multiple: int = 1) -> None:
        self._seconds_per_pixel = 1e-10 * lines
        self._seconds_alone = 1e-8 * lines
        self._multiple = multiple

    def _seconds_per_step(self, pixels: int) -> float:
        return max(self._seconds_alone, pixels * self._seconds_per_pixel)

    def steps(self, pixels: int) -> int:
        """Give the steps for a batch in which so many `pixels` are running."""
        steps = max(1, int(BATCH_SECONDS / self._seconds_per_step(pixels)))
        if steps < self._multiple:
            return steps
        return steps - steps % self._multiple

    def learn(self, steps: int, before: int, after: int, seconds: float) -> None:
        """Take in how long a batch took.

        A batch that ran far too long raises the estimates of a step's time. Any other can only
        lower them.

        Args:
            steps: How many it had.
            before: How many pixels were running at its start.
            after: How many at its end. Only those surely took every step.
            seconds: The time that it took.
        """
        slowdown = seconds / (steps * self._seconds_per_step(before))
        if seconds > 1.5 * BATCH_SECONDS and slowdown > 1:
            self._seconds_per_pixel *= slowdown
            self._seconds_alone *= slowdown
        elif after and seconds > 0:
            self._seconds_per_pixel = min(self._seconds_per_pixel, seconds / steps / after)
            self._seconds_alone = min(self._seconds_alone, seconds / steps)


class Tile(Protocol):
    """Some pixels' records, wherever the back end keeps them."""

    def advance(self, since: int, goal: int, is_last: bool) -> int:
        """Run one batch, and count the pixels that are still running.

        Args:
            since: The count of steps that the last batch reached.
            goal: The count to reach.
            is_last: Whether `result` will be called next.
        """

    def result(self) -> tuple[NDArray[Any], int]:
        """Give each pixel's number, and the steps that all have taken."""

    def records(self) -> NDArray[Any]:
        """Copy the records, with a row for each field and a column for each pixel."""


class Engine(Protocol):
    """What computes a map, here or on a cluster.

    Attributes:
        name: "cpu" or "gpu".
        adapter: The name of wgpu's adapter, if there is one.
        max_tile_pixels: The size of its largest tile.
        min_tile_pixels: The smallest that keeps it busy.
    """

    name: str
    adapter: str | None
    max_tile_pixels: int
    min_tile_pixels: int


class Backend(Engine, Protocol):
    """One kernel, compiled for this machine's processor or its wgpu device.

    Attributes:
        code: The programs that it runs, which give its inputs.
        pacer: What it has learnt of its own speed.
    """

    code: MapPrograms
    pacer: BatchPacer

    def tile(self, inputs: MapInputs, pixels: range) -> Tile:
        """Start these `pixels` of the map that has these `inputs`."""


class TileResult(NamedTuple):
    """A finished tile.

    Attributes:
        pixels: Which they are.
        values: Each one's number, as `MapKernel.result` gives it.
        steps: How many they have taken in all.
    """

    pixels: range
    values: NDArray[Any]
    steps: int


class TileJob:
    """A tile on its way through fixed steps. It starts these `pixels` of `inputs` on a `backend`.

    Attributes:
        tile: Their records.
        running: How many have not stopped.
    """

    def __init__(self, backend: Backend, inputs: MapInputs, pixels: range) -> None:
        self.tile = backend.tile(inputs, pixels)
        self.running = len(pixels)
        self._pacer = backend.pacer
        self._pixels = pixels
        self._reached = 0

    def advance(self, target: int, tick: Tick = ignore_tick) -> TileResult:
        """Go on to a `target` count of steps, calling `tick` after each batch.

        It can be advanced further afterwards, even if `tick` has raised.
        """
        assert target >= self._reached
        while True:
            reached = self.run_batch(target)
            tick(reached)
            if reached == target:
                return TileResult(self._pixels, *self.tile.result())

    def run_batch(self, target: int) -> int:
        """Take as many steps towards `target` as there is time for, and give the count reached."""
        since = self._reached
        running_before = self.running
        goal = target
        if running_before:
            goal = min(target, since + self._pacer.steps(running_before))
        begun = time.perf_counter()
        self.running = self.tile.advance(since, goal, is_last=goal == target)
        self._reached = goal
        if running_before and goal > since:
            seconds = time.perf_counter() - begun
            self._pacer.learn(goal - since, running_before, self.running, seconds)
        return goal


class AdaptiveJob:
    """A tile that takes adaptive steps. Its targets are times, in units of the map's DT.

    The time at which the steps end decides them all, so each target is reached from the start.

    Args:
        backend: What computes it.
        inputs_for: Gives the inputs of the map that ends at a target.
        pixels: The tile's.

    Attributes:
        max_steps: Once the pixels have taken more in all, it gives up, and their values are void.
    """

    max_steps = math.inf

    def __init__(
        self, backend: Backend, inputs_for: Callable[[int], MapInputs], pixels: range
    ) -> None:
        self._backend = backend
        self._inputs_for = inputs_for
        self._pixels = pixels

    def advance(self, target: int, tick: Tick = ignore_tick) -> TileResult:
        """Run every pixel from its start to a `target`, calling `tick` after each batch.

        The progress that `tick` is told goes by the fraction of the pixels that have stopped.
        """
        job = TileJob(self._backend, self._inputs_for(target), self._pixels)
        count = len(self._pixels)
        attempts = 0
        while job.running:
            attempts = job.run_batch(attempts + MAX_ATTEMPTS_IN_A_BATCH)
            tick(target * (count - job.running) // count)
            # Fetching the count costs time, so wait until it can have passed the limit.
            if attempts * count > self.max_steps:
                so_far = TileResult(self._pixels, *job.tile.result())
                if so_far.steps > self.max_steps:
                    return so_far
        return job.advance(attempts)  # takes no more steps, and only fetches the results
