"""The wgpu back end: records stay in a storage buffer on the device between dispatches."""

import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from importlib.resources import files
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from pendula.kernels.gpu import Gpu, GpuLost
from pendula.kernels.program import Program
from pendula.kernels.wgsl import wgsl
from pendula.maps.kernel import CAREFUL, QUICK, TARGET, MapKernel

Array = NDArray[np.float64]

WORKGROUP = 64
LARGEST_BINDING = 128 * 2**20  # the least that any device allows


@contextmanager
def _device_faults() -> Iterator[None]:
    try:
        yield
    except (wgpu.GPUError, RuntimeError) as error:
        raise GpuLost(f"The wgpu device failed: {str(error).strip().splitlines()[0]}") from error


class GpuBackend:
    name = "gpu"

    def __init__(self, kernel: MapKernel, gpu: Gpu) -> None:
        self.kernel, self.device, self.adapter = kernel, gpu.device, gpu.name
        self.program = Program(kernel.fields, {"start": kernel.start_routine(), **kernel.routines})
        lines = len(self.program.routines["careful"].lines)
        self.steps_at_once = max(8, min(128, 64_000 // lines))
        self.tile_pixels = min(2**16 if gpu.is_software else 2**20, LARGEST_BINDING // (4 * len(kernel.fields)))

        source = files("pendula.shaders").joinpath("map.wgsl").read_text("utf-8") + wgsl(self.program)
        kinds = ("uniform", "uniform", "storage", "storage")
        entries = [
            {"binding": i, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
            for i, kind in enumerate(kinds)
        ]
        with _device_faults():
            module = self.device.create_shader_module(code=source)
            self.layout = self.device.create_bind_group_layout(entries=entries)
            layout = self.device.create_pipeline_layout(bind_group_layouts=[self.layout])
            self.pipelines = {
                name: self.device.create_compute_pipeline(
                    layout=layout, compute={"module": module, "entry_point": name}
                )
                for name in ("reset", "gather", "advance_quick", "advance_careful")
            }
            self._compile_now()

    def _compile_now(self) -> None:
        """Some drivers compile at the first dispatch, which would otherwise count as computing."""
        idle = GpuTile(self, 1, {})
        idle.dispatch(*((name, 1) for name in self.pipelines))
        idle.records()

    def tile(self, x: Array, y: Array, values: Mapping[str, float]) -> "GpuTile":
        with _device_faults():
            tile = GpuTile(self, len(x), {**values, **{f"#start {name}": value for name, value in values.items()}})
            tile.reset(x, y)
            return tile


class GpuTile:
    def __init__(self, backend: GpuBackend, pixels: int, values: Mapping[str, float]) -> None:
        self._backend, self._device, self._pixels, self._values = backend, backend.device, pixels, values
        self._reached = 0
        use = wgpu.BufferUsage
        uniform, storage = use.UNIFORM | use.COPY_DST, use.STORAGE | use.COPY_DST | use.COPY_SRC
        buffers = [
            self._device.create_buffer(size=size, usage=usage)
            for size, usage in (
                (16, uniform),
                (16 * (backend.program.constant_count // 4 + 1), uniform),
                (4 * pixels * len(backend.kernel.fields), storage),
                (4 * (pixels + 1), storage),
            )
        ]
        self._job, self._constants, self._records, self._live = buffers
        entries = [{"binding": i, "resource": {"buffer": buffer}} for i, buffer in enumerate(buffers)]
        self._group = self._device.create_bind_group(layout=backend.layout, entries=entries)

    def reset(self, x: Array, y: Array) -> None:
        self._device.queue.write_buffer(self._records, 0, np.array([x, y], np.float32))
        self._set_job(0, QUICK, 0)
        self.dispatch(("reset", self._pixels))

    def advance(self, target: int) -> None:
        at_once = self._backend.steps_at_once
        rounds = -(-(target - self._reached) // at_once)
        with _device_faults():
            for status, entry in ((QUICK, "advance_quick"), (CAREFUL, "advance_careful")) if rounds > 0 else ():
                self._set_job(-(-(target - self._reached) // rounds), status, target)
                live = self._gather()
                for _ in range(rounds):
                    live = live and self._gather((entry, live))
                if live:
                    raise GpuLost(f"The wgpu device left {live:,} pixels short of their steps.")
        self._reached = max(self._reached, target)

    def records(self) -> NDArray[Any]:
        with _device_faults():
            return np.frombuffer(self._device.queue.read_buffer(self._records), np.float32).reshape(-1, self._pixels)

    def _set_job(self, steps: int, status: int, target: int) -> None:
        with np.errstate(over="ignore"):
            constants = self._backend.program.constants({**self._values, TARGET.name: target}).astype(np.float32)
        self._device.queue.write_buffer(self._constants, 0, constants)
        self._device.queue.write_buffer(self._job, 0, struct.pack("IIff", self._pixels, steps, status, target))

    def _gather(self, *first: tuple[str, int]) -> int:
        """How many pixels still have steps to take, after the dispatches `first`."""
        self.dispatch(*first, ("gather", self._pixels))
        return int(self._device.queue.read_buffer(self._live, 0, 4).cast("I")[0])

    def dispatch(self, *passes: tuple[str, int]) -> None:
        encoder = self._device.create_command_encoder()
        for entry, threads in passes:
            if entry == "gather":
                encoder.clear_buffer(self._live, 0, 4)
            compute = encoder.begin_compute_pass()
            compute.set_pipeline(self._backend.pipelines[entry])
            compute.set_bind_group(0, self._group)
            compute.dispatch_workgroups(-(-threads // WORKGROUP))
            compute.end()
        self._device.queue.submit([encoder.finish()])


gpu_backend = lru_cache(maxsize=8)(GpuBackend)
