"""An experiment in motion."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from time import perf_counter

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.algebra.conditions import is_number, margin, nan_if_undecided
from pendula.algebra.graph import ONE, Node, evaluate, stacked, where
from pendula.algebra.translate import translate
from pendula.control.bridge import ControllerBridge
from pendula.control.process import MAX_ANSWER_WAIT
from pendula.control.python import ControlFunction
from pendula.dynamics.constraints.assembly import assembly_of
from pendula.dynamics.equations import ASK_AT, EXPECTED_ENERGY
from pendula.dynamics.probe import survey_of
from pendula.dynamics.rows import ERROR, state_key
from pendula.dynamics.statics.linear import check_mass
from pendula.errors import InputError, PendulaError, notice, quoted, within
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.integrators.drivers import ASKING, FINE, FOUND
from pendula.integrators.methods import ADAPTIVE
from pendula.integrators.stepper import Lookout, Stepper, method_routines
from pendula.integrators.trajectory import (
    DRIFT,
    STEP,
    lookout_routine,
    size_name,
    trajectory_kernel,
)
from pendula.model.values import Number
from pendula.simulation.faults import ControllerFailed, Diverged, diverged
from pendula.simulation.step_check import MOST_ADAPTIVE_STEPS, check_step_count, too_long

Array = NDArray[np.float64]
Columns = Mapping[str, Array]
Shove = tuple[
    int, Sequence[float]
]  # a body, and the change that an impulse would make to its velocity if it were free

END_TIME = Number("time", 0, "", least=0, most=1e20)
MOST_ROWS = 100_000_000
STEPS_AT_ONCE = 20_000  # between chances for Ctrl-C, and more than the stepper needs to see a stall
MOST_STEPS_A_TIME = (
    1000  # adaptive ones in the system's own time, generously. It usually takes under ten.
)
ROWS_AT_ONCE, ROWS_JUDGED = 2_000, 25
LARGE_ENERGY_ERROR = 0.01  # of the energy in motion


class Run:
    """Looking at a run never changes it: its steps depend on the experiment alone."""

    def __init__(self, experiment: Experiment, control: ControlFunction | None = None) -> None:
        """From its snapshot, or else from its start. `control` answers in place of its Python controller."""
        self.experiment, settings = experiment, experiment.run
        if experiment.scene.spec and not experiment.snapshot:
            check_mass(experiment.system, experiment.parameters)
        self.kernel = trajectory_kernel(experiment.system)
        step = settings.longest_step if settings.method.is_adaptive else settings.dt
        self.stepper = Stepper(
            self.kernel,
            experiment.parameters,
            experiment.scales,
            settings.integrator,
            settings.tolerance,
            step,
        )
        self.fault: Diverged | None = None
        self.has_found = False  # whether the last `sample` stopped for its lookout
        self._bridge = None
        if experiment.system.external:
            self._bridge = ControllerBridge(
                experiment.controller, experiment.values, self.stepper, control
            )
        self.time, self._worst_row = experiment.epoch, 0.0
        self._latest: Columns = {}  # some rows of the last long sample
        if experiment.snapshot and experiment.snapshot.state:
            self.restore(experiment.snapshot)
        else:
            self.stepper.start(self.time)
            if not np.isfinite(self.stepper.state).all():
                raise InputError(
                    "The start is at a singularity, or outside the domain of a formula. Move it."
                )

    @property
    def columns(self) -> list[str]:
        return list(self.kernel.equations.columns)

    @property
    def step(self) -> float:
        """About how long its steps are now."""
        settings = self.experiment.run
        return self.stepper[STEP.name] if settings.method.is_adaptive else settings.dt

    @property
    def drift(self) -> float:
        """The largest energy error at any step so far, or in any row that was looked at."""
        return max(abs(self.now()[ERROR]), self.stepper[DRIFT.name], self._worst_row)

    def doubts(self) -> list[str]:
        """Reasons not to believe the path so far."""
        settings, found = self.experiment.run, []
        if not settings.method.is_adaptive and self._step_is_too_long():
            found.append(
                f"A step of {settings.dt:g} s is too long for this system. Shorten it, or use {ADAPTIVE}."
            )
        drift = max(self.stepper[DRIFT.name], self._worst_row)
        if drift > LARGE_ENERGY_ERROR * self.stepper[size_name(EXPECTED_ENERGY.name)]:
            found.append(
                f"The energy is wrong by up to {drift:.2g} J, so this path cannot be trusted."
            )
        return found

    def _step_is_too_long(self) -> bool:
        """For the whole run, judged at its start; or for a few steps, judged at each of the latest rows."""
        experiment, method, dt = self.experiment, self.experiment.run.method, self.experiment.run.dt
        survey = survey_of(experiment.system)
        at_start = survey.local(survey.started(experiment.parameters), 1)
        states = {
            each.name: self._latest[state_key(each)]
            for each in self.kernel.flow.state
            if self._latest
        }
        later = survey.local(self.stepper.values | states, len(states["t"])) if states else at_start
        is_too_long = (
            too_long(at_start, method, dt, self.time / dt).any()
            or too_long(later, method, dt, 10).any()
        )
        return bool(self.time and (is_too_long or self.stepper.haste * dt > 1))

    def snapshot(self) -> Snapshot:
        return Snapshot(
            self.time, self.stepper.named() | (self._bridge.stored() if self._bridge else {})
        )

    def restore(self, snapshot: Snapshot) -> None:
        names = set(self._bridge.restore(snapshot.state) if self._bridge else snapshot.state)
        if not set(self.kernel.needed) <= names <= set(self.kernel.names):
            raise InputError(
                f"The snapshot does not fit this system, whose state is: {', '.join(self.kernel.needed)}."
            )
        self.time, self.fault = snapshot.time, None
        self.stepper.restore(snapshot.state)

    def sample(
        self, times: ArrayLike, most_steps: int | None = None, lookout: Lookout | None = None
    ) -> Columns:
        """Rows at ascending times, none before the present, which moves to the last of them.

        There are fewer rows than times if `most_steps` ran out, if the run stopped (see `fault`), or if the lookout
        saw what it waits for (see `has_found`). The present is then as far as it came. With `most_steps`, the main
        thread does not wait long for a controller in another process either.
        """
        times, stepper = np.array(times, np.float64), self.stepper
        rows, filled = np.empty((len(times), len(self.kernel.row))), 0
        steps, self.has_found = most_steps or STEPS_AT_ONCE, False
        is_hurried = most_steps and threading.current_thread() is threading.main_thread()
        deadline = perf_counter() + MAX_ANSWER_WAIT if is_hurried else math.inf
        while filled < len(times):
            count, outcome, searched = stepper.advance(
                times[filled:], rows[filled:], steps, lookout, self.time
            )
            filled += count
            self.time = max(searched, stepper["t"], float(times[filled - 1]) if filled else 0.0)
            if self._bridge and outcome == ASKING:
                try:
                    if self._bridge.answer(deadline):
                        steps -= (
                            10 if most_steps else 0
                        )  # Python is slow, and counts against the budget
                        continue
                except PendulaError as error:
                    self.fault = ControllerFailed(stepper["t"], str(error))
                    last = filled + int(
                        np.count_nonzero(times[filled:] <= stepper["t"])
                    )  # these rows need no answer
                    with self._bridge.unasked():
                        filled += stepper.advance(times[filled:last], rows[filled:last], 1)[0]
            elif outcome == FOUND:
                self.has_found = True
            elif outcome != FINE:
                advice = (
                    "" if self.experiment.run.method.is_adaptive else ". A smaller step may help"
                )
                self.fault = diverged(stepper, outcome, advice)
            if outcome != FINE or most_steps:
                break
        columns = dict(zip(self.kernel.row, rows[:filled].T, strict=True))
        is_long_enough = filled >= min(ROWS_JUDGED, len(self._latest.get("t", ())) or 1)
        if is_long_enough and not self.experiment.run.method.is_adaptive:
            self._latest = {
                name: column[:: 1 + filled // (2 * ROWS_JUDGED)].copy()
                for name, column in columns.items()
            }
        self._worst_row = float(np.fmax.reduce(np.abs(columns[ERROR]), initial=self._worst_row))
        return columns

    def now(self) -> dict[str, float]:
        """While a controller's answer is awaited, this is the row before it acts."""
        fault, rows = self.fault, self.sample([self.time], STEPS_AT_ONCE if self._bridge else None)
        self.fault = fault
        row = [column[0] for column in rows.values()] if len(rows["t"]) else self.stepper.row()
        return dict(zip(rows, map(float, row), strict=True))

    def _is_true(self, condition: Node) -> bool:
        flow, now = self.kernel.flow, self.now()
        state = {each.name: now[state_key(each)] for each in flow.state}
        return bool(stacked(flow.observed({0: condition}).values(), self.stepper.values | state)[0])

    def carried_on(
        self,
        experiment: Experiment,
        shove: Shove | None = None,
        control: ControlFunction | None = None,
    ) -> Run:
        """A run that goes on from the present state with other parameters or another method, or after a shove."""
        flow, now = self.kernel.flow, self.now()
        moving = [
            each for each in flow.state if each is not ASK_AT
        ]  # which is "never" in the row of a failure
        state = {**self.snapshot().state, **{each.name: now[state_key(each)] for each in moving}}
        values = {**self.stepper.values, **experiment.parameters}
        if flow.equations.projected:  # a rod may have a new length, or a floor a new height
            moved = assembly_of(experiment.system).nearest(values | state, pushes_out=True)
            state |= {each.name: moved[each.name] for each in flow.variables}
        if shove:
            after = flow.equations.after_shove(*shove)
            state |= zip(
                (each.name for each in after),
                stacked(after.values(), values | state).tolist(),
                strict=True,
            )
        for mode in flow.equations.contact_modes:
            del state[mode.name]  # to be found afresh
        energy = float(stacked([flow.energy], values | state)[0])
        if not math.isfinite(energy):
            raise InputError(
                "With these values the present state is outside the domain of a formula."
            )
        state[EXPECTED_ENERGY.name] = energy - now[ERROR]  # the change is work done, not an error
        timing = [
            translate(each)
            for clock in experiment.system.sampled
            for each in (clock.period, clock.phase)
        ]
        if evaluate(timing, experiment.parameters) != evaluate(timing, self.experiment.parameters):
            state |= {
                each.name: 0.0 for each in (*flow.clocks.counts, ASK_AT) if each.name in state
            }  # count afresh
        return Run(replace(experiment, snapshot=Snapshot(self.time, state)), control)

    def lookout(self, guard: Node, is_condition: bool, **values: float) -> Lookout:
        (guard,) = self.kernel.flow.observed({0: guard}).values()
        return self.stepper.lookout(lookout_routine(self.kernel, guard), is_condition, **values)

    def table(self, time: object, every: object, until: str | None = None) -> Iterator[Columns]:
        """Blocks of rows: now, at each multiple of `every` after it, and at `time`. Raises Diverged.

        If the condition `until` comes true first, the last row is at that moment.
        """
        return self.rows_at(row_times(self.time, time, every), end_time(self.time, time), until)

    def rows_at(
        self, blocks: Iterable[Array], end: float, until: str | None = None
    ) -> Iterator[Columns]:
        """The same for any blocks of ascending times, from the present to `end`."""
        lookout, is_decided = None, ONE
        if until is not None:
            with within("until"):
                condition = self.kernel.equations.read(
                    until, self.experiment.parameters, is_condition=True
                )
            is_decided = is_number(nan_if_undecided(condition))
            lookout = self.lookout(where(is_decided, margin(condition), 1), is_condition=True)
        check_steps(self.experiment, end - self.time, lookout=lookout)

        def rows() -> Iterator[Columns]:
            last = -1.0
            for times in blocks:
                yield (block := self.sample(times, lookout=lookout))
                last = block["t"][-1] if len(block["t"]) else last
                if self.has_found:
                    yield self.sample(
                        [self.time] if last < self.time * (1 - 1e-14) else []
                    )  # or it has its row
                    if not self._is_true(is_decided):
                        self.fault = Diverged(
                            self.time, f"the condition {quoted(until)} left the domain of a formula"
                        )
                    break
                if self.fault:
                    break
            else:
                if lookout:
                    notice(f"The condition {quoted(until)} was not met by t = {self.time:g} s.")
            notice(*self.doubts())
            if self.fault:
                raise self.fault

        return rows()


def compile_method(experiment: Experiment) -> None:
    """A method's code is compiled only once it is wanted."""
    method_routines(trajectory_kernel(experiment.system), experiment.run.integrator)


def end_time(start: float, time: object) -> float:
    end: float = END_TIME.read(time)
    if end < start:
        raise InputError(
            f"time: {end:g} is before the experiment's snapshot, which is at {start:g} s."
        )
    return end


def trial_run(experiment: Experiment, tolerance: float) -> Run:
    """A quick look ahead from the start, whatever the experiment's own method. It runs none of the user's Python."""
    stepping = {"integrator": ADAPTIVE, "tolerance": tolerance, "longest_step": None}
    values = {"controller": "none"} if experiment.system.external else {}
    return Run(replace(experiment, snapshot=None).changed(values, run=stepping))


def check_steps(
    experiment: Experiment, duration: float, runs: int = 1, lookout: Lookout | None = None
) -> None:
    """Refuse work that is past the limit on steps: so many runs, each for that long or until the lookout sees."""
    settings, total = experiment.run, runs * duration
    if experiment.loop and experiment.values["controller"] != "none":
        check_step_count(total / experiment.values["sample_time"])
    if not settings.method.is_adaptive:
        check_step_count(total / settings.dt)
        return
    check_step_count(total / (settings.longest_step or math.inf), MOST_ADAPTIVE_STEPS)
    if total / experiment.scales.time * MOST_STEPS_A_TIME > MOST_ADAPTIVE_STEPS:
        check_step_count(runs * _measured_steps(experiment, duration, lookout), MOST_ADAPTIVE_STEPS)


def _measured_steps(experiment: Experiment, duration: float, lookout: Lookout | None) -> float:
    """At the pace of a short trial. The start alone could mislead: after a fly-by, steps grow without bound."""
    trial = trial_run(experiment, experiment.run.tolerance)
    lookout = None if experiment.system.external else lookout  # the trial has other equations
    for _ in range(2):
        begun = trial.time
        trial.sample([duration], STEPS_AT_ONCE, lookout)
        if trial.time >= duration or trial.fault or trial.has_found:
            return 0
    return STEPS_AT_ONCE * duration / (trial.time - begun)


def row_times(start: float, time: object, every: object) -> Iterator[Array]:
    """Multiples are taken in decimals, so that 700 x 0.01 and 7 x 1 are the same float."""
    end = end_time(start, time)
    spacing = Fraction(repr(Number("every", 0, "", above=0).read(every)))
    first, last = (math.floor(Fraction(repr(each)) / spacing) for each in (start, end))
    if last - first >= MOST_ROWS:
        raise InputError(
            "That is more than the limit of 100 million rows. Raise `every` or lower `time`."
        )

    def blocks() -> Iterator[Array]:
        yield np.array([start])
        top, bottom = spacing.as_integer_ratio()
        for block in range(first + 1, last + 1, ROWS_AT_ONCE):
            counts = np.arange(block, min(block + ROWS_AT_ONCE, last + 1))
            is_exact = (
                max(last * top, bottom) < 2**53
            )  # in floats, which are far quicker than Python's integers
            times = (counts.astype(np.float64 if is_exact else object) * top / bottom).astype(
                np.float64
            )
            yield times[(times > start) & (times < end * (1 - 1e-15))]
        if end > start:
            yield np.array([end])

    return blocks()
