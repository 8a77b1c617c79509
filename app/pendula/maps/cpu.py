"""The numba back end: vector lanes, one tile to a thread."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.codegen.cpu import addresses, driver, has_avx512
from pendula.codegen.trig import REAL
from pendula.dynamics.constraints.map_starts import MAX_START_ITERATIONS
from pendula.maps.backend import Pace, least_pixels, tile_pixels
from pendula.maps.kernel import CAREFUL, QUICK, MapKernel, Task

VECTOR_BYTES = 64  # LLVM splits this to fit the machine's registers
STEPS_BETWEEN_SCANS = 24  # for finished lanes
ATTEMPTS_BETWEEN_SCANS = 2  # careful adaptive ones, which cost more, and of which a pixel needs few


class CpuBackend:
    name = "cpu"
    adapter: str | None = None

    def __init__(self, kernel: MapKernel) -> None:
        self.code, self.real = kernel.code, REAL[kernel.precision]
        self.tile_pixels, self.least_pixels = (
            tile_pixels(kernel, on_card=False),
            least_pixels(on_card=False),
        )
        # A short step waits on its own results unless two vectors take turns. More would not fit the registers.
        is_short = kernel.lines < 2000 and (has_avx512() or not kernel.is_adaptive)
        vectors = 2 if is_short else 1
        self.lanes = vectors * VECTOR_BYTES // self.real().itemsize
        start, *turn = addresses(self.code.starts, kernel.precision, self.lanes)
        self.starting = (start, *turn, MAX_START_ITERATIONS) if turn else (start, 0, 0)
        self.quick, self.careful, self.result = addresses(
            self.code.steps, kernel.precision, self.lanes
        )
        self.driver = driver("lanes", REAL=f'Float("{self.real.__name__}")')
        careful = ATTEMPTS_BETWEEN_SCANS if kernel.is_adaptive else STEPS_BETWEEN_SCANS
        self.between_scans = {QUICK: STEPS_BETWEEN_SCANS, CAREFUL: careful}
        self.pace = Pace(kernel.lines, self.between_scans[kernel.first_status])

    def tile(self, task: Task, pixels: range) -> "CpuTile":
        return CpuTile(self, task, pixels)


class CpuTile:
    def __init__(self, backend: CpuBackend, task: Task, pixels: range) -> None:
        self._backend, self._pixels, self.constants = (
            backend,
            len(pixels),
            task.step_constants.copy(),
        )
        shape = 1 + -(-len(pixels) // backend.lanes), len(backend.code.steps.slots), backend.lanes
        blocks = _aligned(shape, backend.real)
        self._lanes, self._records, self._steps = blocks[0], blocks[1:], 0
        self._lanes[:] = 0
        places = _aligned((len(backend.code.starts.slots), backend.lanes), backend.real)
        places[:] = 0
        backend.driver.begin(
            *backend.starting,
            task.start_constants,
            task.x,
            task.y,
            pixels.start,
            len(pixels),
            self._records,
            places,
        )

    def advance(self, since: int, goal: int, is_last: bool) -> int:
        backend, held = self._backend, np.empty((self._backend.lanes, 2), np.int64)
        self.constants[0] = goal
        for status, step in ((QUICK, backend.quick), (CAREFUL, backend.careful)):
            arrays = self.constants, self._records, self._lanes, held
            backend.driver.drive(step, *arrays, status, since, goal, backend.between_scans[status])
        running, self._steps = backend.driver.tally(self._records)
        return int(running)

    def result(self) -> tuple[NDArray[Any], int]:
        backend = self._backend
        values = np.empty((len(self._records), backend.lanes), backend.real)
        backend.driver.finish(backend.result, self.constants, self._records, values)
        return values.ravel()[: self._pixels], self._steps

    def records(self) -> NDArray[Any]:
        return self._records.swapaxes(0, 1).copy().reshape(len(self._lanes), -1)[:, : self._pixels]

    def field(self, index: int) -> NDArray[Any]:
        """A view of it in every record, in blocks. The last block may end in idle lanes."""
        return self._records[:, index]

    def restore(self, records: NDArray[Any]) -> None:
        blocks, lanes = np.divmod(np.arange(self._pixels), self._backend.lanes)
        self._records[blocks, :, lanes] = records.T


def _aligned(shape: tuple[int, ...], real: type[np.floating[Any]]) -> NDArray[Any]:
    size = math.prod(shape)
    room = np.empty(size + VECTOR_BYTES, real)
    first = -room.ctypes.data % VECTOR_BYTES // room.itemsize
    return room[first : first + size].reshape(shape)


cpu_backend = lru_cache(maxsize=16)(CpuBackend)
