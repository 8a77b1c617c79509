"""The wgpu device, opened once and only when asked for."""

import logging
import os
import threading
from functools import cache
from typing import Any, NamedTuple

from pendula.errors import PendulaError
from pendula.kernels.threads import modest_pool

_lock = threading.Lock()


class GpuLost(PendulaError):
    """There is no device, or it stopped working, or it did not do the steps that it was given."""


class Gpu(NamedTuple):
    device: Any
    name: str
    is_software: bool


def find_gpu() -> Gpu | None:
    with _lock, modest_pool(1) as opener:  # a software adapter's threads inherit the priority
        return opener.submit(_open).result()


@cache
def _open() -> Gpu | None:
    if not os.environ.get("XDG_RUNTIME_DIR"):
        os.environ.setdefault("NODEVICE_SELECT", "1")  # or Mesa looks for Wayland and prints an error
    try:
        import wgpu
        from wgpu.backends.wgpu_native.extras import set_instance_extras

        logging.getLogger("wgpu").setLevel(logging.CRITICAL)  # a missing driver is reported by the caller
        set_instance_extras(backends=["Primary"])  # the OpenGL probe aborts once Qt has a context
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        return Gpu(adapter.request_device_sync(), adapter.info["device"], adapter.info["adapter_type"] == "CPU")
    except (ImportError, OSError, RuntimeError):
        return None
