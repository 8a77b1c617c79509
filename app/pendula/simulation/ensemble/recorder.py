"""Runs an ensemble's members into one table. Its methods may be called from several threads, for different runs."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.probe import survey_of
from pendula.errors import InputError
from pendula.integrators.batch import END, LONGEST, MOST_DRIFT, SHORTEST, TOLERANCE, AbreastKernel
from pendula.integrators.drivers import FINE
from pendula.integrators.stepper import Stepper
from pendula.integrators.trajectory import DRIFT, size_name, trajectory_kernel
from pendula.simulation.ensemble.families import Runs
from pendula.simulation.ensemble.variants import Variants
from pendula.simulation.faults import diverged
from pendula.simulation.run import LARGE_ENERGY_ERROR, ROWS_AT_ONCE, STEPS_AT_ONCE, Run
from pendula.simulation.step_check import too_long

Array = NDArray[np.float64]

SIZE_SHARE = 1 / 16  # of the sizes of its family's most usual run, with which a run begins
SHORTEST_IN_A_LANE = 1e-4  # of the system's own time. A step so short may be due to rounding, which lanes do not judge.


class Tally:
    """The runs to which something happened, and what that was for the first."""

    def __init__(self, count: int) -> None:
        self._count, self._total = 0, count
        self._first, self._lock = (count, ""), threading.Lock()

    def add(self, run: int, words: Callable[[], str]) -> None:
        """The words are asked for only if they are needed."""
        with self._lock:
            self._count += 1
            if run < self._first[0]:
                self._first = run, words()

    def told(self, what: str) -> list[str]:
        run, words = self._first
        return (
            [f"{self._count:,} of {self._total:,} runs {what}. Run {run}: {words}"]
            if self._count
            else []
        )


class Recorder:
    def __init__(self, variants: Variants, times: Array) -> None:
        self._variants, self._times, count = variants, times, variants.count
        self._kernel = trajectory_kernel(variants.experiment.system)
        self.names = list(self._kernel.equations.columns)[1:]  # all have the same times
        self.table = np.empty((len(self.names), count, len(times)))
        self.diverged = np.full(count, np.nan)
        self.reached = np.full(count, times[0])
        self.stop = np.zeros(1, bool)  # an array, so that compiled code sees it change
        self.faults, self.moves, self.doubts = Tally(count), Tally(count), Tally(count)

    def alone(self, index: int) -> None:
        """Just as a single run would go."""
        try:
            run = Run(self._variants[index])
        except InputError as error:
            self._end(index, 0, self._times[0])
            self.faults.add(index, error.__str__)
            return

        def sample(times: Array) -> tuple[Array, bool]:
            columns = run.sample(times, STEPS_AT_ONCE)
            return np.array([columns[name] for name in self.names]), run.fault is None

        self._record(index, run.stepper, sample)
        if run.fault:
            self.faults.add(index, run.fault.__str__)
        elif doubts := run.doubts():
            self.doubts.add(index, lambda: doubts[0])
        if moves := self._variants.moves(run.experiment):
            self.moves.add(index, lambda: moves[0])

    def together(self, parts: Sequence[tuple[int, Runs]], abreast: AbreastKernel | None) -> None:
        """Parts of families, each with its family's most usual run."""
        led = []
        for usual, runs in parts:
            try:
                led.append((Run(self._variants[usual]), runs))
            except InputError:
                for index in runs.tolist():
                    self.alone(index)
        if abreast and led:
            self._abreast(led, abreast)
        for leader, runs in led:
            self._in_turn(leader, runs[self.reached[runs] < self._times[-1]] if abreast else runs)

    def _abreast(self, led: Sequence[tuple[Run, Runs]], kernel: AbreastKernel) -> None:
        states, constants, settings = [], [], self._variants.experiment.run
        limits = {
            TOLERANCE: settings.tolerance,
            END: self._times[-1],
            LONGEST: settings.longest_step or np.inf,
            MOST_DRIFT: LARGE_ENERGY_ERROR,
        }
        for leader, runs in led:
            limits[SHORTEST], varied = (
                SHORTEST_IN_A_LANE * leader.experiment.scales.time,
                self._variants.at(runs),
            )
            values = {
                **leader.stepper.values,
                **varied,
                **{name.name: each for name, each in limits.items()},
            }
            states.append(leader.stepper.starts(varied, len(runs), SIZE_SHARE))
            constants.append(kernel.program.constants(values, runs.shape))
        runs = np.concatenate([runs for _, runs in led])
        kernel.drive(
            np.vstack(states),
            np.vstack(constants),
            runs,
            self._times,
            self.table,
            self.reached,
            self.stop,
        )

    def _in_turn(self, leader: Run, runs: Runs) -> None:
        if not len(runs) or self.stop[0]:
            return
        stepper, varied, outcome = leader.stepper, self._variants.at(runs), FINE
        rows = np.empty((min(ROWS_AT_ONCE, len(self._times)), len(self._kernel.row)))

        def sample(times: Array) -> tuple[Array, bool]:
            nonlocal outcome
            filled, outcome, _ = stepper.advance(times, rows, STEPS_AT_ONCE)
            return rows[:filled, 1 : 1 + len(self.names)].T, outcome == FINE

        def why() -> str:
            stepper.values |= self._variants.at(index)
            return str(diverged(stepper, outcome))

        settings = leader.experiment.run
        starts = stepper.starts(varied, len(runs), SIZE_SHARE), stepper.constants(varied, len(runs))
        for index, state, constants, is_rough in zip(
            runs.tolist(), *starts, self._is_rough(leader, runs), strict=True
        ):
            stepper.load(state, constants)
            self._record(index, stepper, sample)
            if outcome != FINE:
                self.faults.add(index, why)
            elif is_rough or (not settings.method.is_adaptive and stepper.haste * settings.dt > 1):
                self.doubts.add(index, lambda: f"A step of {settings.dt:g} s is too long for it.")
            elif (
                stepper[DRIFT.name] > LARGE_ENERGY_ERROR * stepper[size_name(EXPECTED_ENERGY.name)]
            ):
                self.doubts.add(
                    index, lambda: f"The energy is wrong by up to {stepper[DRIFT.name]:.2g} J."
                )

    def _is_rough(self, leader: Run, runs: Runs) -> NDArray[np.bool_]:
        """Whether a fixed step is too long for each, judged at its start."""
        experiment, settings = leader.experiment, leader.experiment.run
        if settings.method.is_adaptive or not self._times[-1]:
            return np.zeros(len(runs), bool)
        survey = survey_of(experiment.system)
        local = survey.local(
            survey.started({**experiment.parameters, **self._variants.at(runs)}), len(runs)
        )
        return too_long(local, settings.method, settings.dt, self._times[-1] / settings.dt)

    def _record(
        self, index: int, stepper: Stepper, sample: Callable[[Array], tuple[Array, bool]]
    ) -> None:
        """`sample` gives the columns at some of the times, and whether the run can go on."""
        filled, goes_on = 0, True
        while goes_on and filled < len(self._times) and not self.stop[0]:
            columns, goes_on = sample(self._times[filled : filled + ROWS_AT_ONCE])
            self.table[:, index, filled : filled + columns.shape[1]] = columns
            filled += columns.shape[1]
            self.reached[index] = stepper["t"]
        self._end(index, filled, np.nan if goes_on else stepper["t"])

    def _end(self, index: int, filled: int, diverged: float) -> None:
        self.diverged[index], self.reached[index] = diverged, self._times[-1]
        if not self.stop[0]:
            self.table[:, index, filled:] = np.nan
