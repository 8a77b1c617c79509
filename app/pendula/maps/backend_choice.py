"""Whether a card beats numba on a kernel. They race once, and the result is kept on disk."""

import time
from collections.abc import Mapping

import numpy as np

from pendula.codegen.cache import disk_cached
from pendula.experiment.setting_kinds import NamedRange
from pendula.maps.adaptive import END
from pendula.maps.backend import Backend, TileJob
from pendula.maps.cpu import cpu_backend
from pendula.maps.kernel import MapKernel
from pendula.threads import cores

LAP = 0.03  # s: long enough to time
LEAST_STEPS = 64  # of a race that ends sooner, and still counts


class _Undecided(Exception):
    """The map's pixels stop too soon to be timed, so it matters little what computes them."""


def is_faster(
    card: Backend,
    kernel: MapKernel,
    spans: tuple[NamedRange, NamedRange],
    values: Mapping[str, float],
) -> bool:
    def rates() -> list[float]:
        return [steps_a_second(each, spans, values) for each in (card, cpu_backend(kernel))]

    try:
        on_card, on_a_core = disk_cached(
            repr(("race", card.adapter, card.code.steps.routines)), rates
        )
    except _Undecided:
        return False
    return bool(on_card > cores() * on_a_core)


def steps_a_second(
    backend: Backend, spans: tuple[NamedRange, NamedRange], values: Mapping[str, float]
) -> float:
    """On one tile spread over the whole map, in laps that double until one is long enough."""
    endless = {
        **values,
        END.name: 100 * values[END.name],
    }  # or adaptive pixels would finish too soon
    side = int(backend.tile_pixels**0.5)
    x, y = (np.linspace(span.low, span.high, side + 2)[1:-1] for span in spans)
    job, steps, goal = TileJob(backend, backend.code.task(x, y, endless), range(side * side)), 0, 1
    job.advance(0)
    first = time.perf_counter()
    while job.running > side * side / 16:
        begun = time.perf_counter()
        before, steps = steps, job.advance(goal).steps
        if (seconds := time.perf_counter() - begun) > LAP and goal > 1:
            return (steps - before) / seconds
        goal *= 2
    if goal < LEAST_STEPS:
        raise _Undecided
    return steps / (time.perf_counter() - first)
