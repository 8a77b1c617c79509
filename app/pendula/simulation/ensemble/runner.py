"""Many runs of one experiment, which differ in their starts or parameters."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from pendula.dynamics.derivation import derive
from pendula.dynamics.scales import scales_of
from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.integrators.batch import AbreastKernel, abreast_kernel, is_smooth
from pendula.integrators.methods import ADAPTIVE
from pendula.integrators.trajectory import trajectory_kernel
from pendula.model.values import Number
from pendula.simulation.ensemble.arrays import read_arrays, run_count
from pendula.simulation.ensemble.families import Runs, families
from pendula.simulation.ensemble.recorder import Recorder
from pendula.simulation.ensemble.variants import Variants
from pendula.simulation.run import check_steps, compile_method, end_time, row_times
from pendula.threads import cores

Array = NDArray[np.float64]

MOST_NUMBERS = 500_000_000  # in the result: 4 GB
MOST_IN_A_JOB = 2048  # runs
WORTH_LANES = 20_000  # of the system's own times, in all runs together. Less takes less time than compiling lanes.
BETWEEN_REPORTS = 0.05  # s


class Results(dict[str, Array]):
    """Columns by name, each with a row for each run and a column for each time."""

    def __init__(self, columns: Mapping[str, Array], diverged: Array) -> None:
        super().__init__(columns)
        self.diverged = diverged  # for each run, the time at which it stopped, or NaN if it did not


def ensemble(
    experiment: Experiment,
    time: object,
    every: object,
    given: Mapping[str, object],
    progress: Callable[[float], None],
) -> Results:
    """A run for each number of the arrays. `progress` is told the share that is done, in the calling thread."""
    experiment, arrays = read_arrays(experiment, given)
    times = _times(experiment, run_count(arrays), time, every)
    variants = Variants(experiment, arrays)
    recorder = Recorder(variants, times)

    def report() -> None:
        done = (
            float(recorder.reached.mean() - times[0]) / (times[-1] - times[0])
            if len(times) > 1
            else 0.0
        )
        progress(min(max(done, 0.0), 1.0))

    compile_method(variants.experiment)
    if variants.experiment.system.external:  # the user's Python may not be fit for threads
        for index in range(variants.count):
            recorder.alone(index)
            progress(index / variants.count)
    else:
        _in_threads(_jobs(variants, recorder, times[-1]), recorder, report)
    progress(1.0)
    notice(
        *recorder.moves.told("had a start that needs a notice"),
        *recorder.doubts.told("cannot be trusted"),
        *recorder.faults.told("stopped early or had no start, and hold NaN from then on"),
    )
    shared_times = np.broadcast_to(times, recorder.table.shape[1:])
    return Results(
        {"t": shared_times, **dict(zip(recorder.names, recorder.table, strict=True))},
        recorder.diverged,
    )


def _times(experiment: Experiment, count: int, time: object, every: object) -> Array:
    """Refuses what is too large, before any of it is made."""
    start = experiment.start_time
    blocks, end = row_times(start, time, every), end_time(start, time)
    rows = 1 + math.ceil((end - start) / Number("every", 0, "").read(every) - 1e-9)
    columns = len(derive(experiment.system).columns)
    if count * rows * columns > MOST_NUMBERS:
        raise InputError(
            f"{count:,} runs of {rows:,} rows and {columns} columns are past the limit of {MOST_NUMBERS:,} "
            "numbers. Raise `every`, or take fewer runs at a time."
        )
    check_steps(experiment, end - start, count)
    return np.concatenate([*blocks])


def _jobs(variants: Variants, recorder: Recorder, end: float) -> Iterator[Callable[[], None]]:
    found, alone = families(variants)
    count = variants.count - len(alone)
    abreast = _abreast_if_quicker(variants, found, end)
    size = min(max(count // (2 * cores()), 16 if abreast else 1), MOST_IN_A_JOB)
    parts: list[tuple[int, Runs]] = []
    for family in found:
        for runs in np.array_split(family, -(-len(family) // size)):
            parts.append((int(family[0]), runs))
            if (
                sum(len(runs) for _, runs in parts) > size // 2 or not abreast
            ):  # small families share the lanes
                yield partial(recorder.together, parts, abreast)
                parts = []
    yield partial(recorder.together, parts, abreast)
    for index in alone:
        yield partial(recorder.alone, int(index))


def _abreast_if_quicker(
    variants: Variants, found: Sequence[Runs], end: float
) -> AbreastKernel | None:
    """This goes by the work and not by what is in the cache, so the same call always gives the same bits."""
    experiment, count = variants.experiment, sum(map(len, found))
    kernel = trajectory_kernel(experiment.system)
    if count < 16 or not (experiment.run.integrator == ADAPTIVE and is_smooth(kernel.flow)):
        return None
    usual = variants.at(int(max(found, key=len)[0]))
    own_time = scales_of(experiment.system, {**experiment.numbers, **usual}).time
    return abreast_kernel(kernel) if count * end / own_time >= WORTH_LANES else None


def _in_threads(
    jobs: Iterator[Callable[[], None]], recorder: Recorder, report: Callable[[], None]
) -> None:
    """This thread only hands out the jobs and reports, so it is free for Ctrl-C."""
    pool, running, reported = ThreadPoolExecutor(cores()), set[Future[None]](), perf_counter()
    try:
        while running := running | {
            pool.submit(job) for job in islice(jobs, 2 * cores() - len(running))
        }:
            done, running = wait(running, BETWEEN_REPORTS, FIRST_COMPLETED)
            for job in done:
                job.result()
            if perf_counter() > reported + BETWEEN_REPORTS:
                reported = perf_counter()
                report()
    finally:
        recorder.stop[0] = True
        pool.shutdown(wait=False, cancel_futures=True)
