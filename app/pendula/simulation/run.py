"""An experiment in motion."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import evaluate
from pendula.algebra.translate import translate
from pendula.errors import InputError, PendulaError
from pendula.kernels.cpu import driver
from pendula.kernels.integrators import INTEGRATORS
from pendula.kernels.trajectory import trajectory_kernel
from pendula.mechanics.linear import check_mass
from pendula.mechanics.values import Number
from pendula.simulation.controller_bridge import ControllerBridge
from pendula.simulation.experiment import Experiment, Snapshot

Array = NDArray[np.float64]
Columns = Mapping[str, Array]
Shove = tuple[int, Sequence[float]]  # a body, and the change that an impulse would make to its velocity if it were free

END_TIME = Number("time", 0, "", least=0, most=1e12)
MOST_ROWS = 100_000_000
STEPS_AT_ONCE = 20_000  # between chances for Ctrl-C, and more than the stepper needs to see a stall
ROWS_AT_ONCE = 2_000

_FAULTS = {
    1: "the state stopped being finite, or left the domain of a formula",
    2: "the steps shrank to nothing, as they do at a singularity, a domain's edge, or a force that jumps to and fro",
    3: "the equations of a gauss step could not be solved",
}


class Diverged(PendulaError):
    """The run cannot go past `time`."""

    trajectory: Mapping[str, Array]  # the rows up to then, when `Lab.run` raises it

    def __init__(self, time: float, reason: str) -> None:
        super().__init__(f"The run stopped at t = {time:.6g} s: {reason}.")
        self.time, self._reason = time, reason

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.time, self._reason), self.__dict__


class ControllerFailed(Diverged):
    """The user's Python gave no answer."""


def diverged(time: float, fault: int, advice: str = "") -> Diverged:
    return Diverged(time, _FAULTS[fault] + advice)


class Run:
    """Looking at a run never changes it: its steps depend on the experiment alone."""

    def __init__(self, experiment: Experiment, time: float = 0.0) -> None:
        """From its snapshot, or else from its start, which is taken to be at `time`."""
        self.experiment = experiment
        if experiment.scene.spec and not experiment.snapshot:
            check_mass(experiment.system, experiment.parameters)
        self.kernel = kernel = trajectory_kernel(experiment.system)
        self.fault: Diverged | None = None
        self._bridge = ControllerBridge(experiment, kernel) if experiment.system.external else None
        self._names = [each.name for each in kernel.state]
        self._stepper, self._worst_row = driver("stepper"), 0.0

        settings, method = experiment.run, INTEGRATORS[experiment.run.integrator]
        size = len(kernel.equations.q)
        work = np.zeros((self._stepper.WORK_ROWS, len(self._names) + size))
        tolerance = settings.tolerance if method.adaptive else 0.0
        self._method = (
            kernel.routines, kernel.program.constants(experiment.parameters), size, method.tableau(),
            method.implicit, tolerance, work, settings.longest_step if method.adaptive else settings.dt, kernel.guarded,
        )  # fmt: skip
        self.time, self._state = time, kernel.start(experiment.parameters, time)
        if experiment.snapshot and experiment.snapshot.state:
            self.restore(experiment.snapshot)
        elif not np.isfinite(self._state).all():
            raise InputError("The start is at a singularity, or outside the domain of a formula. Move it.")

    @property
    def columns(self) -> list[str]:
        return list(self.kernel.equations.columns)

    @property
    def drift(self) -> float:
        """The largest energy error at any step so far, or in any row that was looked at."""
        return max(float(self._state[-1]), abs(self.now()["#error"]), self._worst_row)

    def snapshot(self) -> Snapshot:
        state = dict(zip(self._names, self._state.tolist(), strict=True))
        return Snapshot(self.time, state | (self._bridge.stored() if self._bridge else {}))

    def restore(self, snapshot: Snapshot) -> None:
        if set(self._bridge.restore(snapshot.state) if self._bridge else snapshot.state) != set(self._names):
            raise InputError(f"The snapshot does not fit this system, whose state is: {', '.join(self._names)}.")
        self.time, self.fault = snapshot.time, None
        self._state = np.array([snapshot.state[name] for name in self._names])

    def sample(self, times: Array, most_steps: int | None = None) -> Columns:
        """Rows at ascending times, none before the present, which moves to the last of them.

        There are fewer rows than times if `most_steps` ran out, or if the run stopped: see `fault`.
        """
        times = np.array(times, np.float64)
        rows, filled = np.empty((len(times), len(self.kernel.row))), 0
        steps = most_steps or STEPS_AT_ONCE
        while filled < len(times):
            count, fault = self._stepper.advance(*self._method, self._state, times[filled:], rows[filled:], steps)
            filled += count
            reached = float(self._state[self._names.index("t")])
            self.time = max(self.time, reached, float(times[filled - 1]) if filled else 0.0)
            if self._bridge and fault == self._stepper.ASKING:
                if not (refusal := self._bridge.answer(self._state)):
                    steps -= 10 if most_steps else 0  # Python is slow, and counts against the budget
                    continue
                self.fault = ControllerFailed(reached, refusal)
                last = filled + int(np.count_nonzero(times[filled:] <= reached))  # these rows need no answer
                unasked = self._bridge.unasked(self._state)
                filled += self._stepper.advance(*self._method, unasked, times[filled:last], rows[filled:last], 1)[0]
            elif fault:
                self.fault = diverged(reached, fault, "" if self._method[5] else ". A smaller step may help")
            if fault or most_steps:
                break
        columns = dict(zip(self.kernel.row, rows[:filled].T, strict=True))
        self._worst_row = float(np.fmax.reduce(np.abs(columns["#error"]), initial=self._worst_row))
        return columns

    def now(self) -> dict[str, float]:
        fault = self.fault
        row = {name: float(column[0]) for name, column in self.sample(np.array([self.time])).items()}
        self.fault = fault
        return row

    def carried_on(self, experiment: Experiment, shove: Shove | None = None) -> Run:
        """A run that goes on from the present state with other parameters or another method, or after a shove."""
        now = self.now()
        state = {**self.snapshot().state, **{name: now[f"#{name}"] for name in self._names}}
        if shove:
            rates = self.kernel.equations.rates_after(*shove)
            state |= zip(rates, map(float, evaluate(rates.values(), {**experiment.parameters, **state})), strict=True)
        (energy,) = evaluate([self.kernel.equations.energy], {**experiment.parameters, **state})
        if not math.isfinite(energy):
            raise InputError("With these values the present state is outside the domain of a formula.")
        state["#ledger"] += float(energy) - now["energy"]  # the change is work done, not an error
        timing = [translate(each) for clock in experiment.system.sampled for each in (clock.period, clock.phase)]
        if evaluate(timing, experiment.parameters) != evaluate(timing, self.experiment.parameters):
            state |= {name: 0.0 for name in state if name.startswith(("#ticks", "#ask"))}  # each clock counts afresh
        return Run(replace(experiment, snapshot=Snapshot(self.time, state)))

    def table(self, time: object, every: object) -> Iterator[Columns]:
        """Blocks of rows: now, at each multiple of `every` after it, and at `time`. Raises Diverged."""
        blocks = row_times(self.time, time, every)

        def rows() -> Iterator[Columns]:
            for times in blocks:
                yield self.sample(times)
                if self.fault:
                    raise self.fault

        return rows()


def end_time(start: float, time: object) -> float:
    end: float = END_TIME.read(time)
    if end < start:
        raise InputError(f"time: {end:g} is before the experiment's snapshot, which is at {start:g} s.")
    return end


def row_times(start: float, time: object, every: object) -> Iterator[Array]:
    """Multiples are taken in decimals, so that 700 x 0.01 and 7 x 1 are the same float."""
    end = end_time(start, time)
    spacing = Fraction(repr(Number("every", 0, "", above=0).read(every)))
    first, last = (math.floor(Fraction(repr(each)) / spacing) for each in (start, end))
    if last - first >= MOST_ROWS:
        raise InputError("That is more than the limit of 100 million rows. Raise `every` or lower `time`.")

    def blocks() -> Iterator[Array]:
        yield np.array([start])
        top, bottom = spacing.as_integer_ratio()
        for block in range(first + 1, last + 1, ROWS_AT_ONCE):
            times = np.array([k * top / bottom for k in range(block, min(block + ROWS_AT_ONCE, last + 1))])
            yield times[(times > start) & (times < end * (1 - 1e-15))]
        if end > start:
            yield np.array([end])

    return blocks()
