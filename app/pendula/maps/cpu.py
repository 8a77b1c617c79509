"""The numba back end: vector lanes, one tile to a thread."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.kernels.cpu import addresses, driver
from pendula.kernels.trig import REAL
from pendula.maps.kernel import CAREFUL, QUICK, TARGET, MapKernel
from pendula.mechanics.graph import evaluate

Array = NDArray[np.float64]

VECTOR_BYTES = 64  # LLVM splits this to fit the machine's registers


class CpuBackend:
    name, adapter = "cpu", None

    def __init__(self, kernel: MapKernel) -> None:
        self.kernel, self.real = kernel, REAL[kernel.precision]
        lines = len(kernel.program.routines["careful"].lines)
        # A short step waits on its own results unless two vectors take turns. More would not fit the registers.
        vectors = 2 if lines < 2000 else 1
        self.lanes = vectors * VECTOR_BYTES // self.real().itemsize
        self.tile_pixels = max(2048, min(32_768, 16_000_000 // lines))
        self.routines = addresses(kernel.program, kernel.precision, self.lanes)
        self.drive = driver("lanes").drive

    def tile(self, x: Array, y: Array, values: Mapping[str, float]) -> "CpuTile":
        return CpuTile(self, x, y, values)


class CpuTile:
    def __init__(self, backend: CpuBackend, x: Array, y: Array, values: Mapping[str, float]) -> None:
        kernel = backend.kernel
        self._backend, self._values = backend, values
        self._records = np.empty((len(kernel.fields), len(x)), backend.real)
        place = {kernel.axes[0].name: x, kernel.axes[1].name: y}
        with np.errstate(over="ignore"):
            for row, start in zip(self._records, evaluate(kernel.start.values(), {**values, **place}), strict=True):
                row[:] = start

    def advance(self, target: int) -> None:
        backend = self._backend
        with np.errstate(over="ignore"):
            constants = backend.kernel.program.constants({**self._values, TARGET.name: target}).astype(backend.real)
        for status, routine in zip((QUICK, CAREFUL), backend.routines, strict=True):
            lanes = _aligned((len(self._records), backend.lanes), backend.real)
            backend.drive(routine, constants, self._records, lanes, np.full(backend.lanes, -1), status, target)

    def records(self) -> NDArray[Any]:
        return self._records


def _aligned(shape: tuple[int, int], real: type[np.floating[Any]]) -> NDArray[Any]:
    size = shape[0] * shape[1]
    room = np.full(size + VECTOR_BYTES, -1, real)  # no routine touches a lane with this status
    first = -room.ctypes.data % VECTOR_BYTES // room.itemsize
    return room[first : first + size].reshape(shape)


cpu_backend = lru_cache(maxsize=16)(CpuBackend)
