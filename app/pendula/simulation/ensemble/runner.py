"""Running an ensemble: its size is checked, and its runs are cut into jobs for threads."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from time import perf_counter

import numpy as np

from pendula.dynamics.derivation import derive
from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.model.values import Number
from pendula.simulation.ensemble.batching import MIN_RUNS_IN_A_BATCH, batch_if_quicker
from pendula.simulation.ensemble.families import families
from pendula.simulation.ensemble.table import EnsembleTable, FamilyPart
from pendula.simulation.ensemble.variants import Array, Variants, read_arrays, run_count
from pendula.simulation.run import check_steps, compile_method
from pendula.simulation.times import end_time, row_times
from pendula.threads import cores

Job = Callable[[], None]

MAX_NUMBERS = 500_000_000  # in the result: 4 GB
MAX_RUNS_IN_A_JOB = 2048
REPORT_EVERY = 0.05  # s


class EnsembleColumns(dict[str, Array]):
    """An ensemble's columns by name, each of shape (runs, times).

    Attributes:
        diverged: For each run, the time at which it stopped, or NaN if it did not.
    """

    def __init__(self, columns: Mapping[str, Array], diverged: Array) -> None:
        super().__init__(columns)
        self.diverged = diverged


def ensemble(
    experiment: Experiment,
    time: object,
    every: object,
    given: Mapping[str, object],
    progress: Callable[[float], None],
) -> EnsembleColumns:
    """Make a run for each number of some arrays, and give notice of those that had trouble.

    Args:
        experiment: What the runs share.
        time: When they end, in seconds, as the user gave it.
        every: The time between rows, as the user gave it.
        given: By name, one value for all runs, or an array with one for each.
        progress: Told the fraction that is done, in the calling thread. It may raise to cancel.
    """
    experiment, arrays = read_arrays(experiment, given)
    times = _checked_times(experiment, run_count(arrays), time, every)
    variants = Variants(experiment, arrays)
    table = EnsembleTable(variants, times)

    compile_method(variants.experiment)
    if variants.experiment.system.external:  # the user's Python may not be fit for threads
        for index in range(variants.count):
            table.run_alone(index)
            progress(index / variants.count)
    else:
        _do_in_threads(_jobs(variants, table, times[-1]), table, progress)
    progress(1.0)

    notice(
        *table.moved_starts.notices("had a start that needs a notice"),
        *table.doubts.notices("cannot be trusted"),
        *table.unended.notices("did not meet the condition until"),
        *table.faults.notices("stopped early or had no start, and hold NaN from then on"),
    )
    columns = {"t": np.broadcast_to(times, (variants.count, len(times)))}
    if experiment.run.until:
        columns["t"] = np.fmin(columns["t"], table.ended[:, None])
    columns.update(zip(table.names, table.values, strict=True))
    return EnsembleColumns(columns, table.diverged)


def _checked_times(experiment: Experiment, count: int, time: object, every: object) -> Array:
    """Give the rows' times. An ensemble that is too large is refused before any of it is made.

    `count` is the number of runs. `time`, the end, and `every`, the time between rows, are in
    seconds and as the user gave them.
    """
    start = experiment.start_time
    blocks = row_times(start, time, every)
    duration = end_time(start, time) - start
    spacing = Number("every", 0, "").read(every)
    rows = 1 + math.ceil(duration / spacing - 1e-9)
    columns = len(derive(experiment.system).columns)
    if count * rows * columns > MAX_NUMBERS:
        raise InputError(
            f"{count:,} runs of {rows:,} rows and {columns} columns are past the limit of "
            f"{MAX_NUMBERS:,} numbers. Raise `every`, or take fewer runs at a time."
        )
    check_steps(experiment, duration, count)
    return np.concatenate([*blocks])


def _jobs(variants: Variants, table: EnsembleTable, end: float) -> Iterator[Job]:
    """Cut the runs into jobs: about two a core for the families, and one for each lone run.

    A family is runs that share one set-up, and a lone run needs its own. Each job fills its runs'
    rows of `table`. `end` is the last row's time, in seconds.
    """
    all_families, lone_runs = families(variants)
    batch = batch_if_quicker(variants, all_families, end)
    runs_in_families = variants.count - len(lone_runs)
    min_size = MIN_RUNS_IN_A_BATCH if batch else 1
    job_size = min(max(runs_in_families // (2 * cores()), min_size), MAX_RUNS_IN_A_JOB)

    parts: list[FamilyPart] = []
    for family in all_families:
        for runs in np.array_split(family, math.ceil(len(family) / job_size)):
            parts.append(FamilyPart(int(family[0]), runs))
            # A batch steps runs side by side, so small families wait for others to fill it.
            if not batch or sum(len(part.runs) for part in parts) > job_size // 2:
                yield partial(table.run_families, parts, batch)
                parts = []
    yield partial(table.run_families, parts, batch)
    for index in lone_runs:
        yield partial(table.run_alone, int(index))


def _do_in_threads(
    jobs: Iterator[Job], table: EnsembleTable, progress: Callable[[float], None]
) -> None:
    """Do the jobs on every core. This thread only hands them out, so it is free for Ctrl-C."""
    pool = ThreadPoolExecutor(cores())
    running: set[Future[None]] = set()
    last_report = perf_counter()
    try:
        while True:
            room = 2 * cores() - len(running)
            running |= {pool.submit(job) for job in islice(jobs, room)}
            if not running:
                return
            done, running = wait(running, REPORT_EVERY, FIRST_COMPLETED)
            for future in done:
                future.result()  # which raises whatever the job did
            if perf_counter() > last_report + REPORT_EVERY:
                last_report = perf_counter()
                progress(table.fraction_done())
    finally:
        # After an error or Ctrl-C, this stops the jobs that are still running.
        table.cancelled[0] = True
        pool.shutdown(wait=False, cancel_futures=True)
