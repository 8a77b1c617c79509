"""The wgpu device, opened once and only when asked for."""

import logging
import math
import os
import textwrap
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pendula.errors import PendulaError
from pendula.threads import low_priority_pool

F64_FEATURES = ["shader-f64", "shader-int64"]  # the integers are for reading a float's bits
_F64_TRIAL = """
@group(0) @binding(0) var<storage, read_write> x: array<f64, 2>;
@compute @workgroup_size(1) fn main() { x = array(x[1] / x[0], sqrt(x[1])); }
"""

_lock = threading.Lock()


class GpuLost(PendulaError):
    """There is no device, or it stopped working, or it did not do the steps that it was given."""


class Gpu(NamedTuple):
    device: Any
    name: str
    is_software: bool
    offers_f64: bool = False

    @property
    def has_f64(self) -> bool:
        return self.offers_f64 and _is_f64_true(self.device)


class Search(NamedTuple):
    gpu: Gpu | None
    faults: list[str]  # why each adapter that was tried before it could not be used


def find_gpu() -> Gpu | None:
    return search().gpu


def no_adapter() -> str:
    """The start of a message, with any reasons."""
    faults = search().faults
    return (
        f"There is no wgpu adapter that works ({'; '.join(faults)})"
        if faults
        else "There is no wgpu adapter"
    )


def search() -> Search:
    with _lock:
        return _search_modestly()


@cache
def _search_modestly() -> Search:
    with low_priority_pool(1) as opener:  # a software adapter's threads inherit the priority
        return opener.submit(_search).result()


def _search() -> Search:
    if not os.environ.get("XDG_RUNTIME_DIR"):
        os.environ.setdefault(
            "NODEVICE_SELECT", "1"
        )  # or Mesa looks for Wayland and prints an error
    faults: list[str] = []
    try:
        for adapter in _adapters():
            try:
                return Search(_opened(adapter), faults)
            except Exception as error:  # each driver fails in its own way
                faults.append(
                    f"{adapter.info['device']} on {adapter.info['backend_type']}: {reason_of(error)}"
                )
    except (ImportError, OSError) as error:
        faults.append(f"wgpu did not load: {reason_of(error)}")
    return Search(None, faults)


def _adapters() -> Iterator[Any]:
    """The one that wgpu prefers, which its own environment variables can choose. Then the others, software last."""
    import wgpu
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    logging.getLogger("wgpu").setLevel(
        logging.CRITICAL
    )  # a missing driver is reported by the caller
    with suppress(RuntimeError):  # the program has used wgpu already, and its instance serves
        set_instance_extras(backends=["Primary"])  # the OpenGL probe aborts once Qt has a context
    tried = None
    with suppress(
        RuntimeError, ValueError
    ):  # there is none, or none of the name that was asked for
        preferred = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        tried = preferred.info
        yield preferred
    others = [adapter for adapter in wgpu.gpu.enumerate_adapters_sync() if adapter.info != tried]
    yield from sorted(others, key=lambda adapter: adapter.info["adapter_type"] == "CPU")


def _opened(adapter: Any) -> Gpu:
    features = F64_FEATURES if adapter.features >= set(F64_FEATURES) else []
    device = adapter.request_device_sync(required_features=features)
    # A driver may open, and then compile nothing.
    module = device.create_shader_module(code="@compute @workgroup_size(1) fn main() {}")
    device.create_compute_pipeline(layout="auto", compute={"module": module, "entry_point": "main"})
    return Gpu(
        device, adapter.info["device"], adapter.info["adapter_type"] == "CPU", bool(features)
    )


def reason_of(error: Exception) -> str:
    """wgpu's messages run over several lines."""
    return textwrap.shorten(str(error), 200, placeholder="…") or type(error).__name__


@cache
def _is_f64_true(device: Any) -> bool:
    """Vulkan lets a device divide and take roots in f64 with only the accuracy of f32."""
    import wgpu

    given = np.array([3.0, 2.0])
    try:
        buffer = device.create_buffer_with_data(data=given, usage="STORAGE|COPY_SRC")
        module = device.create_shader_module(code=_F64_TRIAL)
        pipeline = device.create_compute_pipeline(
            layout="auto", compute={"module": module, "entry_point": "main"}
        )
        entries = [{"binding": 0, "resource": {"buffer": buffer}}]
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(
            0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
        )
        compute.dispatch_workgroups(1)
        compute.end()
        device.queue.submit([encoder.finish()])
        found = np.frombuffer(device.queue.read_buffer(buffer))
    except (wgpu.GPUError, RuntimeError):
        return False
    return np.allclose(found, [2 / 3, math.sqrt(2)], rtol=1e-15, atol=0)
