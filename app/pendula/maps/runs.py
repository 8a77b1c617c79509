"""The back end that runs a tile's pixels one after another, each by the stepper of ordinary runs.

NumPy gives all the tile's starts at once, and at the end all its results. run_kernel.py has the
formulas, and says which maps need this.
"""

import ctypes
import time
from collections.abc import Generator, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import stacked
from pendula.codegen.tape_loop import load_tape_loop
from pendula.dynamics.points import names_in
from pendula.dynamics.scales import Scales
from pendula.integrators.method_routines import method_routines
from pendula.integrators.state import FINE, FOUND, STALLED, TIME_INDEX
from pendula.integrators.stepper import INSTANT, Stepper, WatchedGuard
from pendula.integrators.trajectory import CompiledProgram
from pendula.maps.adaptive import (
    ATTEMPTS_PER_OWN_TIME,
    ATTEMPTS_PER_SAMPLE,
    MAX_ATTEMPTS,
    TOLERANCE,
)
from pendula.maps.backend import BATCH_SECONDS, Tick, TileResult, ignore_tick
from pendula.maps.grid import MapGrid
from pendula.maps.kernel import BARRED, DIVERGED, DT, ENDED, HAPPENED, STATUS
from pendula.maps.run_kernel import RunKernel

Array = NDArray[np.float64]

# These are divided by the operations in a step.
CALL_LINES = 2_000_000  # for the steps in one call of the stepper, which cannot be cancelled
TILE_LINES = 8_000_000  # for the pixels in a tile

MIN_TILE_PIXELS = 4
MAX_CRAWLING_STEPS = 5000  # in a row. The stepper counts them only within one call.

# routine(inputs, constants, outputs). It keeps the GIL, since it is so brief.
_UPDATE_TYPE = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


class RunBackend:
    """Runs the pixels of one map. It is an `Engine`.

    Args:
        kernel: The map's.
        grid: Its pixels.
        values: Every number that the kernel may name.
        scales: The system's own time and sizes.
        pair: The name of the Runge-Kutta pair.

    All are kept as attributes.
    """

    name = "cpu"
    adapter: str | None = None
    min_tile_pixels = MIN_TILE_PIXELS

    def __init__(
        self,
        kernel: RunKernel,
        grid: MapGrid,
        values: Mapping[str, float],
        scales: Scales,
        pair: str,
    ) -> None:
        self.kernel = kernel
        self.grid = grid
        self.values = values
        self.scales = scales
        self.pair = pair
        self.max_tile_pixels = max_run_tile_pixels(kernel)
        # Compile now, and not in every thread.
        method_routines(kernel.trajectory, pair)
        load_tape_loop()


def max_run_tile_pixels(kernel: RunKernel) -> int:
    """Give the size of the largest tile for a `kernel`. The window shows each as it is done."""
    return max(MIN_TILE_PIXELS, TILE_LINES // kernel.lines)


class RunJob:
    """These `pixels` of a `backend`'s map. Its targets are times, in units of the map's DT."""

    def __init__(self, backend: RunBackend, pixels: range) -> None:
        self._backend = backend
        self._pixels = pixels

    def advance(self, target: int, tick: Tick = ignore_tick) -> TileResult:
        """Run every pixel from its start to a `target`, calling `tick` now and then.

        The progress that `tick` is told goes by the fraction of the work that is done.
        """
        end = target * self._backend.values[DT.name]
        tile = _RunTile(self._backend, self._pixels, end)
        next_tick = 0.0
        for fraction in tile.run():
            if time.perf_counter() > next_tick:
                tick(int(target * fraction))
                next_tick = time.perf_counter() + BATCH_SECONDS
        tick(target)
        return TileResult(self._pixels, tile.results(), tile.steps)


class _RunTile:
    """The states of some `pixels` of a `backend`'s map, which end at the time `end`.

    Each array has a row for each pixel.

    Attributes:
        steps: How many the pixels have taken in all.
    """

    def __init__(self, backend: RunBackend, pixels: range, end: float) -> None:
        kernel = backend.kernel
        trajectory = kernel.trajectory
        values = dict(backend.values)
        self.steps = 0
        self._kernel = kernel
        self._end = end
        self._shape = (len(pixels),)
        self._instant = INSTANT * backend.scales.time
        own_times = end / backend.scales.time
        self._max_steps_but_samples = max(MAX_ATTEMPTS, ATTEMPTS_PER_OWN_TIME * own_times)
        self._steps_at_once = 1 if kernel.update else max(1, CALL_LINES // kernel.lines)
        tolerance = values[TOLERANCE.name]
        self._stepper = Stepper(trajectory, values, backend.scales, backend.pair, tolerance, None)
        self._row = np.empty(
            (1, len(trajectory.row) + len(kernel.tangents) * trajectory.directions)
        )
        self._time = np.empty(1)

        varied, exists = backend.grid.starts_of(pixels)
        self._values: dict[str, Any] = values | varied
        self._statuses = np.where(exists, ENDED, BARRED)
        self._states = self._stepper.starts(varied, len(pixels))
        self._constants = self._stepper.constants(varied, len(pixels))
        self._fields = stacked(kernel.fields.values(), self._named_states(), self._shape)
        self._values |= self._named_fields()
        self._stops = self._watched_guards(kernel.stop)
        self._causes = {
            status: self._watched_guards(kernel.causes[status]) for status in kernel.causes
        }
        self._update = None
        if kernel.update:
            routine = _UPDATE_TYPE(kernel.update.addresses["update"])
            self._update = (routine, self._constants_of(kernel.update))

    def _named_states(self) -> dict[str, Any]:
        """Give the map's values, with the pixels' states. Sizes stay as the map has them."""
        trajectory = self._kernel.trajectory
        names = trajectory.names[: -trajectory.count]
        return self._values | dict(zip(names, self._states.T, strict=False))

    def _named_fields(self) -> dict[str, Array]:
        return dict(zip(names_in(self._kernel.fields), self._fields.T, strict=True))

    def _constants_of(self, routine: CompiledProgram) -> Array:
        return np.ascontiguousarray(routine.program.constants(self._values, self._shape))

    def _watched_guards(self, watch: CompiledProgram | None) -> list[WatchedGuard | None]:
        """Give each pixel its own guard, by a `watch` routine if there is one."""
        if watch is None:
            return [None] * self._shape[0]
        address = watch.addresses["watch"]
        return [WatchedGuard(address, own, is_condition=True) for own in self._constants_of(watch)]

    def run(self) -> Iterator[float]:
        """Run each pixel that has a start, and keep yielding the fraction that is done."""
        yield 0.0
        (count,) = self._shape
        for pixel in np.flatnonzero(self._statuses == ENDED).tolist():
            for reached in self._run_pixel(pixel):
                yield (pixel + reached / self._end) / count
            yield (pixel + 1) / count

    def _run_pixel(self, pixel: int) -> Iterator[float]:
        """Run one `pixel`, and keep its status and last state. On the way, yield its time."""
        kernel = self._kernel
        stepper = self._stepper
        stepper.load(self._states[pixel], self._constants[pixel])
        if kernel.tangents:
            stepper.tangents[:, 0] = self._fields[pixel, : len(kernel.tangents)]
            self._update_fields(pixel)

        outcome, when = yield from self._follow(pixel, self._end, self._stops[pixel])
        status = self._cause_of_stop(pixel, when) if outcome == FOUND else ENDED
        if status == HAPPENED:
            stepper.state[TIME_INDEX] = when
        elif status == ENDED and outcome == FOUND:
            outcome, _ = yield from self._follow(pixel, when, None)
        self._statuses[pixel] = status if outcome in (FINE, FOUND) else DIVERGED
        self._states[pixel] = stepper.state
        self.steps += stepper.steps

    def _follow(
        self, pixel: int, end: float, guard: WatchedGuard | None
    ) -> Generator[float, None, tuple[int, float]]:
        """Take a `pixel` on to the time `end`, or to a `guard`. On the way, yield its time.

        Returns:
            Why it stopped, as an outcome of the stepper, and when the guard was met if it was.
        """
        stepper = self._stepper
        self._time[0] = end
        crawling_steps = 0
        while True:
            began = stepper.state[TIME_INDEX]
            filled, outcome, when = stepper.advance(
                self._time, self._row, self._steps_at_once, guard
            )
            if outcome != FINE:
                return outcome, when
            if filled:
                self._move_to_row()
            self._update_fields(pixel)
            if filled:
                return FINE, end

            now = stepper.state[TIME_INDEX]
            is_crawling = now - began < self._steps_at_once * self._instant
            crawling_steps = crawling_steps + self._steps_at_once if is_crawling else 0
            if crawling_steps > MAX_CRAWLING_STEPS or stepper.steps > self._max_steps():
                return STALLED, now
            yield now

    def _cause_of_stop(self, pixel: int, when: float) -> int:
        """Give the status of a `pixel` that stopped at the time `when`, by its last step again."""
        self._time[0] = when
        for status, guards in self._causes.items():
            # The step may end at that very time. The row is then filled as the next begins.
            _, outcome, _ = self._stepper.advance(self._time, self._row, 2, guards[pixel])
            if outcome == FOUND:
                return status
        return self._kernel.last_cause

    def _max_steps(self) -> float:
        """Give how many steps the present pixel may have taken by now."""
        clocks = self._kernel.trajectory.flow.clocks
        samples = sum(self._stepper[count.name] for count in clocks.counts)
        return self._max_steps_but_samples + ATTEMPTS_PER_SAMPLE * samples

    def _move_to_row(self) -> None:
        """Put the stepper at the row that it has just filled, which may lie within a step."""
        width = len(self._kernel.trajectory.row)
        self._stepper.move_to(self._row[0, :width])
        if self._kernel.tangents:
            self._stepper.tangents.flat[:] = self._row[0, width:]

    def _update_fields(self, pixel: int) -> None:
        """Bring the fields of a `pixel` up to the stepper's state, and rescale any tangent."""
        kernel = self._kernel
        if self._update is None:
            return
        fields = self._fields[pixel]
        inputs = np.concatenate([self._stepper.state[: -kernel.trajectory.count], fields])
        outputs = np.empty(len(fields) + len(kernel.tangents))
        routine, constants = self._update
        routine(inputs.ctypes.data, constants[pixel].ctypes.data, outputs.ctypes.data)
        fields[:] = outputs[: len(fields)]
        if kernel.tangents:
            tangent = fields[: len(kernel.tangents), None]
            self._stepper.set_tangents(tangent, least_sizes=outputs[len(fields) :])

    def results(self) -> Array:
        """Give each pixel's number."""
        values = self._named_states() | self._named_fields() | {STATUS.name: self._statuses}
        return stacked([self._kernel.result], values, self._shape)[:, 0]
