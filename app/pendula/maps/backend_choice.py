"""Chooses between numba and wgpu.

Unless the user says which, a graphics card takes every map in f32, and numba is preferred to a
software adapter. Most cards are 32 or 64 times slower in f64 than in f32, so there both are timed.
That is done once for each kernel, and the result is kept on disk.
"""

import time
from collections.abc import Mapping

import numpy as np

from pendula.codegen.cache import disk_cached
from pendula.codegen.gpu import (
    GpuLost,
    find_gpu,
    has_searched_for_gpu,
    may_have_card,
    no_adapter_message,
)
from pendula.errors import InputError
from pendula.experiment.setting_kinds import NamedRange
from pendula.maps.adaptive import END
from pendula.maps.backend import Backend, TileJob
from pendula.maps.cpu import cpu_backend
from pendula.maps.kernel import MapKernel
from pendula.model.values import Choice
from pendula.threads import cores

BACKEND = Choice(
    "backend",
    "auto",
    "auto takes wgpu unless its adapter is software",
    options=("auto", "gpu", "cpu"),
)
# The window's engine "wgpu": wgpu for f32 even on a software adapter, and otherwise as "auto".
GPU_FOR_F32 = "gpu for f32"

# Why a map whose pixels are ordinary runs has no choice.
ONLY_NUMBA = "Friction and collisions of shapes are solved by loops that only numba runs, in f64"

MIN_TIMED_SECONDS = 0.03
MIN_TIMED_STEPS = 64  # for a timing that ends sooner than that to count
MIN_RUNNING_FRACTION = 1 / 16  # of the pixels. With fewer, a timing ends.


class _TooBriefToTime(Exception):
    """The map's pixels stop too soon to be timed, so it matters little what computes them."""


def choose_backend(
    wanted: str,
    kernel: MapKernel,
    spans: tuple[NamedRange, NamedRange],
    values: Mapping[str, float],
) -> Backend:
    """Compile a kernel for the back end that should run it.

    Args:
        wanted: One of BACKEND's options, or GPU_FOR_F32.
        kernel: What the map's pixels run.
        spans: The map's axes, in case the two must be timed.
        values: Every number that the kernel names, for the same.
    """
    if not _looks_for_gpu(wanted):
        return cpu_backend(kernel)
    gpu = find_gpu()
    if gpu is None:
        if wanted == "gpu":
            raise GpuLost(f"{no_adapter_message()}. Use the cpu back end, or see `pendula doctor`.")
        return cpu_backend(kernel)

    is_f32 = kernel.precision == "f32"
    is_asked_for = wanted == "gpu" or (wanted == GPU_FOR_F32 and is_f32)
    if not is_asked_for and (gpu.is_software or not (is_f32 or gpu.has_f64)):
        return cpu_backend(kernel)

    from pendula.maps.gpu import gpu_backend  # imports wgpu

    card = gpu_backend(kernel, gpu)
    if is_asked_for or is_f32 or _is_faster_than_numba(card, kernel, spans, values):
        return card
    return cpu_backend(kernel)


def _looks_for_gpu(wanted: str) -> bool:
    """Say whether wgpu could serve the `wanted` back end."""
    if wanted == "auto":
        return may_have_card()
    return wanted != "cpu"


def quickest_to_start(wanted: str, precision: str) -> str:
    """Name a back end that needs no wait to open a device, or to time one.

    Args:
        wanted: As for `choose_backend`.
        precision: The kernel's.
    """
    if wanted != "cpu" and precision == "f32" and has_searched_for_gpu():
        return "auto"
    return "cpu"


def no_adapter_notices(wanted: str, precision: str) -> list[str]:
    """Say if wgpu would have served the `wanted` back end and `precision`, but cannot."""
    if precision == "f32" and _looks_for_gpu(wanted) and find_gpu() is None:
        return [f"{no_adapter_message()}, so numba computes the map."]
    return []


def gpu_lacks_f64() -> bool:
    """Say whether there is a device, and it has no f64."""
    gpu = find_gpu()
    return gpu is not None and not gpu.has_f64


def check_suits_runs(backend: str, precision: str) -> None:
    """Refuse a wanted `backend` or `precision`, if a map of ordinary runs cannot have it."""
    if backend == "gpu":
        raise InputError(f"wgpu cannot compute this map. {ONLY_NUMBA}. Use the cpu back end.")
    if precision == "f32":
        raise InputError(f"This map cannot be computed in f32. {ONLY_NUMBA}. Use f64.")


def no_f64_error(more: str = "") -> InputError:
    """Make the error for a device that lacks f64, with any `more` to its first sentence."""
    gpu = find_gpu()
    assert gpu is not None
    return InputError(f"The wgpu adapter {gpu.name} has no f64{more}. Use the cpu back end.")


def _is_faster_than_numba(
    card: Backend,
    kernel: MapKernel,
    spans: tuple[NamedRange, NamedRange],
    values: Mapping[str, float],
) -> bool:
    """Say whether a card beats numba on all the cores.

    `card` is the `kernel`, compiled for it. Both are timed on the map with these axes (`spans`) and
    `values`, and the speeds are kept on disk for the next time.
    """

    def time_both() -> list[float]:
        backends = (card, cpu_backend(kernel))
        return [_steps_per_second(backend, spans, values) for backend in backends]

    recipe = repr(("race", card.adapter, card.code.steps.routines))
    try:
        on_card, on_one_core = disk_cached(recipe, time_both)
    except _TooBriefToTime:
        return False
    return bool(on_card > cores() * on_one_core)


def _steps_per_second(
    backend: Backend, spans: tuple[NamedRange, NamedRange], values: Mapping[str, float]
) -> float:
    """Time one tile that is spread over the whole map, in ever longer runs of steps.

    `spans` are the map's axes, and `values` the numbers that its kernel names. The result counts
    the steps of all the pixels. Raises _TooBriefToTime if nearly all stop within a few steps.
    """
    values = {**values, END.name: 100 * values[END.name]}  # or adaptive pixels would end too soon
    side = int(backend.max_tile_pixels**0.5)
    x, y = (np.linspace(span.low, span.high, side + 2)[1:-1] for span in spans)
    job = TileJob(backend, backend.code.inputs(x, y, values), range(side * side))
    # Start the pixels before the timing does.
    job.advance(0)

    first_begun = time.perf_counter()
    steps = 0
    goal = 1
    while job.running > MIN_RUNNING_FRACTION * side * side:
        steps_before = steps
        begun = time.perf_counter()
        steps = job.advance(goal).steps
        seconds = time.perf_counter() - begun
        if seconds > MIN_TIMED_SECONDS and goal > 1:
            return (steps - steps_before) / seconds
        goal *= 2
    if goal < MIN_TIMED_STEPS:
        raise _TooBriefToTime
    return steps / (time.perf_counter() - first_begun)
