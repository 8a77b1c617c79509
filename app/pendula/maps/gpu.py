"""The wgpu back end. A tile stays on the device from its starts to its result: see shaders/map.wgsl."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import wgpu
from numpy.typing import NDArray

from pendula.codegen.buffers import buffers_of
from pendula.codegen.elementary import elementary
from pendula.codegen.gpu import Gpu, GpuLost, reason_of
from pendula.codegen.trig import REAL
from pendula.codegen.wgsl import wgsl
from pendula.dynamics.constraints.map_starts import MAX_START_ITERATIONS, UNDER_WAY
from pendula.maps.backend import Pace, least_pixels, tile_pixels
from pendula.maps.kernel import QUICK, MapKernel, Task

GROUP = 64  # threads
SOFTWARE_TILE, SOFTWARE_THREADS = 2**18, 2**13  # its memory is the host's, and it has few cores
SOFTWARE_LINES = 2**27  # in a step of a whole tile, so that a batch holds several steps
JOB_BYTES, MOST_PASSES = (
    256,
    64,
)  # jobs lie so far apart in their buffer, which has room for so many
MOST_ROUNDS = (MOST_PASSES - 1) // 2  # each has two passes, and `begin` may come before them
SHORTEST_ROUND, LONGEST_ROUND = (
    128,
    1024,
)  # steps. Mesa silently ends a thread's loops after 65,535 turns in all.
REPORT = struct.Struct("<16xQ3I4x")  # what the host reads of it, up to the values

_FIRST = "\nfn first(x: Record, c: StepConstants) -> Record {{ return {}; }}\nconst FIRST = {}.0;\n"
_TURNS = f"""
    for (var turns = 0; turns < {MAX_START_ITERATIONS} && x.f2 == {UNDER_WAY}.0; turns++) {{
        x = turn(x, s);
    }}"""
_ASSEMBLED = """
fn assembled(across: Real, up: Real, s: StartConstants) -> StartInputs {{
    var x = StartInputs();
    x.f0 = across;
    x.f1 = up;{}
    return x;
}}
"""
_USE = wgpu.BufferUsage
_USAGE = {
    "uniform": _USE.UNIFORM | _USE.COPY_DST,
    "storage": _USE.STORAGE | _USE.COPY_DST | _USE.COPY_SRC,
}
_BINDINGS = ("uniform", "uniform", "uniform", "read-only-storage", "storage", "storage", "storage")


class Pass(NamedTuple):
    name: str
    threads: int
    goal: int


@contextmanager
def _device_faults() -> Iterator[None]:
    try:
        yield
    except (
        wgpu.GPUError,
        RuntimeError,
        ValueError,
        AssertionError,
    ) as error:  # the last two from wgpu's own checks
        raise GpuLost(f"The wgpu device failed: {reason_of(error).removesuffix('.')}.") from error


class GpuBackend:
    name = "gpu"

    def __init__(self, kernel: MapKernel, gpu: Gpu) -> None:
        self.adapter: str | None = gpu.name
        self.device, self.is_software = gpu.device, gpu.is_software
        self.tile_pixels, self.least_pixels = (
            tile_pixels(kernel, on_card=True),
            least_pixels(not gpu.is_software),
        )
        if gpu.is_software:
            self.tile_pixels = min(self.tile_pixels, SOFTWARE_TILE, SOFTWARE_LINES // kernel.lines)
        self.code = kernel.spelled(elementary(kernel.precision), in_lanes=False)
        # Quick steps stop too, at a contact.
        self.stops_early = bool(kernel.measure.event or kernel.flow.contacts) or kernel.is_adaptive
        self.pace = Pace(len(self.code.steps.routines["careful"].lines))

        source = files("pendula.shaders").joinpath("map.wgsl").read_text("utf-8")
        source += wgsl({"Start": self.code.starts, "Step": self.code.steps}, kernel.precision)
        first = "quick(x, c)" if kernel.first_status == QUICK else "careful(x, c)"
        source += _FIRST.format(first if gpu.is_software else "x", kernel.first_status)
        source += _ASSEMBLED.format(_TURNS if kernel.starts.turn else "")
        entries = [
            {
                "binding": i,
                "visibility": "COMPUTE",
                "buffer": {"type": kind, "has_dynamic_offset": i == 0},
            }
            for i, kind in enumerate(_BINDINGS)
        ]
        with _device_faults():
            module = self.device.create_shader_module(code=source)
            self.layout = self.device.create_bind_group_layout(entries=entries)
            layout = self.device.create_pipeline_layout(bind_group_layouts=[self.layout])
            self.pipelines = {
                name: self.device.create_compute_pipeline(
                    layout=layout, compute={"module": module, "entry_point": name}
                )
                for name in ("begin", "gather", "advance")
            }
        self._compile_now()

    def _compile_now(self) -> None:
        """Some drivers compile at the first dispatch, which would otherwise count as computing."""
        sizes = 1, 1, self.code.starts.constant_count, self.code.steps.constant_count
        idle = self.tile(
            Task(*(np.zeros(size, REAL[self.code.precision]) for size in sizes)), range(1)
        )
        with _device_faults():
            idle.run([Pass(name, 1, 0) for name in self.pipelines], REPORT.size)

    def tile(self, task: Task, pixels: range) -> "GpuTile":
        with _device_faults():
            return GpuTile(self, task, pixels)


class GpuTile:
    def __init__(self, backend: GpuBackend, task: Task, pixels: range) -> None:
        self._backend, self._device, self._real = backend, backend.device, task.x.dtype
        self._pixels = self._running = len(pixels)
        self._turn = self._groups = self._steps = 0
        self._values = np.empty(0, self._real)
        width, (row, column) = len(task.x), divmod(pixels.start, len(task.x))
        self._shape = len(pixels), column, width

        axes = np.concatenate([task.x, task.y[row : -(-pixels.stop // width)]])
        given = task.start_constants, task.step_constants, axes
        field, fields = self._real.itemsize * len(pixels), len(backend.code.steps.slots)
        sizes = [
            JOB_BYTES * MOST_PASSES,
            *(each.nbytes for each in given),
            field * fields,
            4 * len(pixels),
        ]
        sizes = [-(-size // 256) * 256 for size in (*sizes, REPORT.size + field)]
        lend = buffers_of(self._device).lend
        buffers = [
            lend(self, size, _USAGE[kind.removeprefix("read-only-")])
            for size, kind in zip(sizes, _BINDINGS, strict=True)
        ]
        self._jobs, *inputs, self._records, _, self._report = buffers
        self._copy = lend(self, sizes[-1], _USE.MAP_READ | _USE.COPY_DST)
        for buffer, data in zip((*inputs, self._report), (*given, bytes(REPORT.size)), strict=True):
            self._device.queue.write_buffer(buffer, 0, data)
        entries = [
            {"binding": i, "resource": {"buffer": buffer, "size": size if i else JOB_BYTES}}
            for i, (buffer, size) in enumerate(zip(buffers, sizes, strict=True))
        ]
        self._group = self._device.create_bind_group(layout=backend.layout, entries=entries)

    def advance(self, since: int, goal: int, is_last: bool) -> int:
        """Only a tiny tile is given more steps than the rounds of one submission hold."""
        most = MOST_ROUNDS * LONGEST_ROUND
        while goal - since > most and self._running:
            self._submit(since, since + most, is_last=False)
            since += most
        return self._submit(since, goal, is_last)

    def _submit(self, since: int, goal: int, is_last: bool) -> int:
        """One submission and one wait. Only the last batch brings back more than a few counts."""
        stops = self._stops(since, goal)
        if self._groups:
            passes = []
        elif self._backend.is_software:  # where a pass costs as much as ten steps
            passes = [Pass("begin", min(self._pixels, SOFTWARE_THREADS), stops.pop(0))]
        else:  # a card's compiler might round a second copy of the step otherwise
            passes = [Pass("begin", self._pixels, 0)]
        size = REPORT.size + is_last * self._real.itemsize * self._pixels
        behind = self._read(passes + self._rounds(stops), size, goal)
        if behind and not stops:  # they need careful steps, which `begin` does not take
            behind = self._read(self._rounds([goal]), size, goal)
        if behind:
            raise GpuLost(f"The wgpu device left {behind:,} pixels short of their steps.")
        return self._running

    def _stops(self, since: int, goal: int) -> list[int]:
        """Where rounds end. They are short at first, when many pixels stop."""
        stops: list[int] = []
        while len(stops) < MOST_ROUNDS - 1:
            length = (
                min(max(SHORTEST_ROUND, since // 4), LONGEST_ROUND)
                if self._backend.stops_early
                else LONGEST_ROUND
            )
            if since + 1.5 * length > goal:
                break
            stops.append(since := since + length)
        return [*stops, goal]

    def _rounds(self, stops: list[int]) -> list[Pass]:
        threads = {"gather": self._pixels, "advance": self._running + GROUP}
        return [
            Pass(name, threads[name], stop) for stop in stops if self._running for name in threads
        ]

    def _read(self, passes: list[Pass], size: int, goal: int) -> int:
        """Runs the passes and takes in the report. Returns how many pixels are behind."""
        with _device_faults():
            report = self.run(passes, size)
        stopped_steps, stopped, behind, groups = REPORT.unpack_from(report)
        if groups != self._groups % 2**32:
            raise GpuLost("The wgpu device did not do the work that it was given.")
        self._running, self._values = (
            self._pixels - stopped,
            np.frombuffer(report, self._real, offset=REPORT.size),
        )
        self._steps = stopped_steps + self._running * goal
        return int(behind)

    def run(self, passes: list[Pass], size: int) -> Any:
        """So many bytes of the report, after the passes."""
        jobs, encoder = bytearray(), self._device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for name, threads, goal in passes:
            compute.set_pipeline(self._backend.pipelines[name])
            compute.set_bind_group(0, self._group, [len(jobs)])
            compute.dispatch_workgroups(groups := -(-threads // GROUP))
            jobs += struct.pack(f"<4I{self._real.char}", *self._shape, self._turn, goal).ljust(
                JOB_BYTES
            )
            self._groups, self._turn = self._groups + groups, self._turn ^ (name == "advance")
        compute.end()
        encoder.copy_buffer_to_buffer(self._report, 0, self._copy, 0, size)
        if jobs:
            self._device.queue.write_buffer(self._jobs, 0, jobs)
        self._device.queue.submit([encoder.finish()])
        self._copy.map_sync("READ", 0, size)
        try:
            return self._copy.read_mapped(0, size)
        finally:
            self._copy.unmap()

    def result(self) -> tuple[NDArray[Any], int]:
        return self._values, self._steps

    def records(self) -> NDArray[Any]:
        fields = len(self._backend.code.steps.slots)
        with _device_faults():
            data = self._device.queue.read_buffer(
                self._records, 0, self._real.itemsize * fields * self._pixels
            )
        return np.frombuffer(data, self._real).reshape(-1, fields).T


gpu_backend = lru_cache(maxsize=8)(GpuBackend)
