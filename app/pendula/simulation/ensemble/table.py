"""Running an ensemble's members into one table: alone, in turn on one stepper, or in a batch."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.dynamics.probe import probe_of
from pendula.errors import InputError, quoted
from pendula.integrators.batch import END, LONGEST, MAX_DRIFT, SHORTEST, TOLERANCE, BatchKernel
from pendula.integrators.state import DRIFT, FINE, FOUND
from pendula.integrators.stepper import Stepper, WatchedGuard
from pendula.integrators.trajectory import trajectory_kernel
from pendula.simulation.checks import is_step_too_long
from pendula.simulation.ending import is_own_until
from pendula.simulation.ensemble.variants import Array, Runs, Variants
from pendula.simulation.faults import diverged
from pendula.simulation.run import LARGE_ENERGY_ERROR, STEPS_AT_ONCE, Run, allowed_drift
from pendula.simulation.times import ROWS_AT_ONCE

# Of the system's own time. A step so short may be due to rounding, which a batch does not judge.
MIN_STEP_IN_BATCH = 1e-4

# Takes some times. Gives the (columns, rows) that were reached, and whether the run can go on.
_Sampler = Callable[[Array], tuple[Array, bool]]


class FamilyPart(NamedTuple):
    """Some `runs` of one family, and the index of the `typical` run whose set-up they share."""

    typical: int
    runs: Runs


class Tally:
    """Counts the runs to which something happened, and keeps the words for the first of them.

    Args:
        total: The number of runs in the ensemble.
    """

    def __init__(self, total: int) -> None:
        self._total = total
        self._count = 0
        self._first_run = total
        self._first_words = ""
        self._lock = threading.Lock()

    def add(self, run: int, words: Callable[[], str]) -> None:
        """Count a `run`. The `words` that describe it are asked for only if they are needed."""
        with self._lock:
            self._count += 1
            if run < self._first_run:
                self._first_run = run
                self._first_words = words()

    def notices(self, what: str) -> list[str]:
        """Give one notice of how many runs did `what`, such as "stopped early", or none."""
        if not self._count:
            return []
        summary = f"{self._count:,} of {self._total:,} runs {what}."
        return [f"{summary} Run {self._first_run}: {self._first_words}"]


class EnsembleTable:
    """The table of an ensemble, and the ways to fill it. Threads may fill different runs at once.

    Args:
        variants: The runs.
        times: The times of the rows, in seconds, which all runs share.

    Attributes:
        names: The columns' names, without "t".
        values: The table, of shape (columns, runs, times). It has NaN after a run has stopped.
        diverged: The time at which each run stopped, or NaN if it did not.
        ended: The time at which each run came to the condition `until`, or NaN if it did not. Its
            later rows repeat that moment's.
        reached: How far each run has come, in seconds. One that is over has the last time.
        cancelled: Its one flag ends all work. It is an array, so that compiled code sees it change.
        faults: The runs that stopped, or had no start.
        unended: The runs that had a condition `until`, and came to the last time without it.
        moved_starts: The runs whose starts were moved to keep the constraints.
        doubts: The runs that cannot be trusted.
    """

    def __init__(self, variants: Variants, times: Array) -> None:
        count = variants.count
        self._variants = variants
        self._times = times
        self._is_end_expected = is_own_until(variants.experiment)
        self._kernel = trajectory_kernel(variants.experiment.system)
        self.names = list(self._kernel.equations.columns)[1:]
        self.values = np.empty((len(self.names), count, len(times)))
        self.diverged = np.full(count, np.nan)
        self.ended = np.full(count, np.nan)
        self.reached = np.full(count, times[0])
        self.cancelled = np.zeros(1, bool)
        self.faults = Tally(count)
        self.unended = Tally(count)
        self.moved_starts = Tally(count)
        self.doubts = Tally(count)

    def fraction_done(self) -> float:
        """Say how much of all the runs' time has been simulated, from 0 to 1."""
        if len(self._times) < 2:
            return 0.0
        start = self._times[0]
        fraction = float((self.reached.mean() - start) / (self._times[-1] - start))
        return min(max(fraction, 0.0), 1.0)

    def run_alone(self, index: int) -> None:
        """Set up and step the run of that `index`, just as a single run would go."""
        try:
            run = Run(self._variants[index])
        except InputError as error:
            self._finish(index, filled=0, stopped_at=self._times[0])
            self.faults.add(index, error.__str__)
            return

        def sample(times: Array) -> tuple[Array, bool]:
            columns = run.play(times, STEPS_AT_ONCE)
            goes_on = not (run.fault or run.has_ended)
            return np.array([columns[name] for name in self.names]), goes_on

        filled = self._fill(index, run.stepper, sample)
        if run.has_ended and not run.fault:
            now = run.now()
            self._hold(index, filled, run.time, np.array([now[name] for name in self.names]))
        if run.fault:
            self.faults.add(index, run.fault.__str__)
        elif doubts := run.doubts():
            self.doubts.add(index, lambda: doubts[0])
        moves = self._variants.start_notices(run.experiment)
        if moves:
            self.moved_starts.add(index, lambda: moves[0])

    def run_families(self, parts: Sequence[FamilyPart], batch: BatchKernel | None) -> None:
        """Step runs that share their families' set-ups.

        Args:
            parts: The runs, by family.
            batch: Steps them side by side, if given. A run that it leaves unfinished is in some
                trouble, and is run again by the stepper, which alone can say why it stops.
        """
        set_ups = []
        for part in parts:
            try:
                set_ups.append((Run(self._variants[part.typical]), part.runs))
            except InputError:
                for index in part.runs.tolist():
                    self.run_alone(index)
        if batch and set_ups:
            self._run_in_batch(set_ups, batch)
        for typical, runs in set_ups:
            if batch:
                runs = runs[self.reached[runs] < self._times[-1]]
            self._run_in_turn(typical, runs)

    def _run_in_batch(self, set_ups: Sequence[tuple[Run, Runs]], batch: BatchKernel) -> None:
        """Step runs side by side in the processor's vector lanes, writing straight into the table.

        Args:
            set_ups: For each family, its typical run, whose set-up is shared, and its runs'
                indices.
            batch: The compiled code that steps them.
        """
        states = []
        constants = []
        for typical, runs in set_ups:
            varied = self._variants.varied_in(runs)
            values = {**typical.stepper.values, **varied, **self._batch_limits(typical)}
            states.append(typical.stepper.starts(varied, len(runs)))
            constants.append(batch.program.constants(values, runs.shape))
        all_runs = np.concatenate([runs for _, runs in set_ups])
        batch.drive(
            np.vstack(states),
            np.vstack(constants),
            all_runs,
            self._times,
            self.values,
            self.reached,
            self.cancelled,
        )

    def _batch_limits(self, typical: Run) -> dict[str, float]:
        """Give the parameters by which a batch chooses its steps, and gives a run up."""
        settings = self._variants.experiment.run
        return {
            TOLERANCE.name: settings.tolerance,
            END.name: self._times[-1],
            LONGEST.name: settings.longest_step or np.inf,
            SHORTEST.name: MIN_STEP_IN_BATCH * typical.experiment.scales.time,
            MAX_DRIFT.name: LARGE_ENERGY_ERROR,
        }

    def _run_in_turn(self, typical: Run, runs: Runs) -> None:
        """Step runs one after another, by loading each into the typical run's stepper.

        `runs` are indices of runs like `typical`, whose set-up they share. Their rows go into the
        table, and any fault or doubt is counted.
        """
        if not len(runs) or self.cancelled[0]:
            return
        ending = typical.ending
        if ending and not ending.is_always_decided:  # only a `Run` tells that fault from the end
            for index in runs.tolist():
                self.run_alone(index)
            return
        stepper = typical.stepper
        varied = self._variants.varied_in(runs)
        guards = _end_guards(typical, varied, len(runs))
        states = stepper.starts(varied, len(runs))
        constants = stepper.constants(varied, len(runs))
        too_long_at_start = self._is_step_too_long_at_start(typical, runs)

        rows = np.empty((min(ROWS_AT_ONCE, len(self._times)), len(self._kernel.row)))
        outcome = FINE
        watched_to = 0.0

        def sample(guard: WatchedGuard | None, times: Array) -> tuple[Array, bool]:
            nonlocal outcome, watched_to
            filled, outcome, watched_to = stepper.advance(
                times, rows, STEPS_AT_ONCE, guard, watched_to
            )
            # Leave out the time, which comes first, and the internal columns at the end.
            return rows[:filled, 1 : 1 + len(self.names)].T, outcome == FINE

        for place, index in enumerate(runs.tolist()):
            stepper.load(states[place], constants[place])
            watched_to = 0.0
            filled = self._fill(index, stepper, partial(sample, guards[place]))
            if outcome == FOUND:
                end = watched_to
                last_rows, has_row = sample(None, np.array([end]))
                if has_row:
                    self._hold(index, filled, end, last_rows[:, 0])
            if outcome == FINE:
                self._count_doubts(index, stepper, too_long_at_start[place])
            else:
                self.faults.add(index, partial(self._why_stopped, index, stepper, outcome))

    def _why_stopped(self, index: int, stepper: Stepper, outcome: int) -> str:
        """Say why the run of that `index` stopped, with the `outcome` that `advance` gave."""
        stepper.values |= self._variants.varied_in(index)  # `load` set only its constants
        return str(diverged(stepper, outcome))

    def _count_doubts(self, index: int, stepper: Stepper, too_long_at_start: bool) -> None:
        """Count a run that has just ended if its fixed step was too long, or its energy drifted."""
        settings = self._variants.experiment.run
        # A feature is a brief pulse or barrier in the equations. The rate is 1 / its duration.
        skips_a_feature = (
            not settings.method.is_adaptive and stepper.peak_feature_rate * settings.dt > 1
        )
        drift = stepper[DRIFT.name]
        if too_long_at_start or skips_a_feature:
            self.doubts.add(index, lambda: f"A step of {settings.dt:g} s is too long for it.")
        elif drift > allowed_drift(stepper):
            self.doubts.add(index, lambda: f"The energy is wrong by up to {drift:.2g} J.")

    def _is_step_too_long_at_start(self, typical: Run, runs: Runs) -> NDArray[np.bool_]:
        """Say for each run whether a fixed step is too long for it, judged at its start."""
        experiment = typical.experiment
        settings = experiment.run
        end = self._times[-1]
        if settings.method.is_adaptive or not end:
            return np.zeros(len(runs), bool)
        survey = probe_of(experiment.system)
        starts = survey.start_point({**experiment.parameters, **self._variants.varied_in(runs)})
        local = survey.local(starts, len(runs))
        return is_step_too_long(local, settings.method, settings.dt, end / settings.dt)

    def _fill(self, index: int, stepper: Stepper, sample: _Sampler) -> int:
        """Fill one run's rows, block by block, until it ends, stops or is cancelled.

        Args:
            index: The run's place in the table.
            stepper: Holds the run's state, and is read here only for its time.
            sample: Takes some times and advances the run. It gives an array of shape (columns, rows
                reached), and whether the run can go on.

        Returns:
            How many rows were filled.
        """
        filled = 0
        goes_on = True
        while goes_on and filled < len(self._times) and not self.cancelled[0]:
            columns, goes_on = sample(self._times[filled : filled + ROWS_AT_ONCE])
            count = columns.shape[1]
            self.values[:, index, filled : filled + count] = columns
            filled += count
            self.reached[index] = stepper["t"]
        self._finish(index, filled, stopped_at=np.nan if goes_on else stepper["t"])
        until = self._variants.experiment.run.until
        if goes_on and self._is_end_expected:
            self.unended.add(index, lambda: f"{quoted(until)} was still false at the end.")
        return filled

    def _hold(self, index: int, filled: int, time: float, row: Array) -> None:
        """Repeat the `row` at which a run came to its `until`, after those that were `filled`."""
        self.diverged[index] = np.nan
        self.ended[index] = time
        self.values[:, index, filled:] = row[:, None]

    def _finish(self, index: int, filled: int, stopped_at: float) -> None:
        """Mark a run as over, and put NaN in its rows after those that were filled.

        `filled` counts those rows. `stopped_at` is the time of a fault in seconds, or NaN for none.
        """
        self.diverged[index] = stopped_at
        self.reached[index] = self._times[-1]
        if not self.cancelled[0]:
            self.values[:, index, filled:] = np.nan


def _end_guards(
    typical: Run, varied: Mapping[str, Array], count: int
) -> Sequence[WatchedGuard | None]:
    """Give each of `count` runs like a `typical` one its watch for the condition `until`, if any.

    `varied` has the values in which they differ, each of shape (count,).
    """
    if not (typical.ending and typical.end_guard):
        return [None] * count
    values = {**typical.stepper.values, **varied}
    constants = np.ascontiguousarray(typical.ending.routine.program.constants(values, (count,)))
    return [typical.end_guard._replace(constants=own) for own in constants]
