"""An experiment in motion: the `Run`, and the limit on how many steps one may take."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from time import perf_counter

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.algebra.graph import Node, evaluate, stacked, substituted
from pendula.algebra.translate import translate
from pendula.codegen.tape_loop import load_tape_loop
from pendula.control.bridge import ControllerBridge
from pendula.control.process import MAX_ANSWER_WAIT
from pendula.control.python import ControlFunction
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.equations import ASK_AT, EXPECTED_ENERGY
from pendula.dynamics.probe import probe_of
from pendula.dynamics.rows import ERROR, state_key
from pendula.errors import InputError, Message, PendulaError, notice, quoted
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.integrators.choice import chosen_method
from pendula.integrators.method_routines import method_routines
from pendula.integrators.methods import ADAPTIVE
from pendula.integrators.state import ASKING, DRIFT, FINE, FOUND, STALLED, STEP, size_name
from pendula.integrators.stepper import Stepper, WatchedGuard
from pendula.integrators.trajectory import TrajectoryKernel, trajectory_kernel, watch_routine
from pendula.model.system import System
from pendula.simulation.checks import (
    MAX_ADAPTIVE_STEPS,
    check_mass_matrix,
    check_step_count,
    is_step_too_long,
)
from pendula.simulation.ending import Ending, ending_of, is_own_until
from pendula.simulation.faults import ControllerFailed, Diverged, diverged
from pendula.simulation.idle_friction import without_idle_friction
from pendula.simulation.pace import Pace, Spell
from pendula.simulation.row_memory import lent_memory

Array = NDArray[np.float64]
Columns = Mapping[str, Array]  # rows of a table, as an array for each column's name
# A body's index, and the change that an impulse would make to its velocity if it were free.
Shove = tuple[int, Sequence[float]]

# Between chances for Ctrl-C. It is more than the stepper needs to see a stall.
STEPS_AT_ONCE = 20_000
LARGE_ENERGY_ERROR = 0.01  # of the energy in motion

# Adaptive steps in one of the system's own times, generously. It usually takes under ten.
_MAX_STEPS_PER_OWN_TIME = 1000
_OWN_TIMES_WORTH_A_TRIAL = 1e6
_LOST_IN_THE_CLOCK = 1e-10  # of the present time: steps this short may count as a stall
_STEPS_PER_ANSWER = 10  # what an answer from a Python controller counts as, since Python is slow
# A fixed step is judged at about this many recent rows, and at each by its error in so many steps.
_JUDGED_ROWS = 25
_JUDGED_STEPS = 10


class Run:
    """One trajectory, from the experiment's snapshot or else from its start.

    Looking at a run never changes it: its steps depend on the experiment alone.

    Args:
        experiment: What to run.
        control: Answers in place of the experiment's Python controller, as a transcript does.
        is_final: A promise that its values will not change, so that idle friction can be left out.

    Attributes:
        kernel: The system's compiled routines, which all its runs share.
        stepper: The state at the end of the last step, which may be a little before `time`.
        time: The present, in seconds.
        fault: Why the run can go no further, or None.
        pace: How fast it gets on.
        aim: A time that it is to reach, if it is to give notice should that prove very slow. It is
            None again once the notice has been given.
        has_guard_fired: Whether the last `sample` stopped because its watched guard fired.
        has_ended: Whether `play` has come to the condition `until`.
    """

    def __init__(
        self, experiment: Experiment, control: ControlFunction | None = None, is_final: bool = False
    ) -> None:
        if not experiment.snapshot:
            check_mass_matrix(experiment)
        self.experiment = experiment
        self.kernel = (
            _final_kernel(experiment) if is_final else trajectory_kernel(experiment.system)
        )
        settings = experiment.run
        step = settings.longest_step if settings.method.is_adaptive else settings.dt
        self.stepper = Stepper(
            self.kernel,
            experiment.parameters,
            experiment.scales,
            settings.integrator,
            settings.tolerance,
            step,
        )
        self.time = experiment.epoch
        self.fault: Diverged | None = None
        self.pace = Pace(experiment, self.stepper)
        self.aim: float | None = None
        self.has_guard_fired = False
        self.has_ended = False
        self._may_be_at_end = False  # as it is put at a saved moment
        self._worst_row_error = 0.0  # the largest energy error in any row that was given
        self._recent_rows: Columns = {}  # some of the last long sample, to judge a fixed step at
        self._bridge = None  # to a Python controller
        if experiment.system.external:
            self._bridge = ControllerBridge(
                experiment.controller, experiment.values, self.stepper, control
            )
        self._begin()
        load_tape_loop()  # so that the next run is quick to set up

    def _begin(self) -> None:
        """Set the state from the snapshot, or else from the start."""
        snapshot = self.experiment.snapshot
        if snapshot and snapshot.state:
            self.restore(snapshot)
            return
        self.stepper.start(self.time, self.experiment.memory)
        if not np.isfinite(self.stepper.state).all():
            raise InputError(
                "The start is at a singularity, or outside the domain of a formula. Move it."
            )

    @property
    def columns(self) -> list[str]:
        """The names of the columns that users see. A row has internal ones after them."""
        return list(self.kernel.equations.columns)

    @property
    def step(self) -> float:
        """About how long its steps are now, in seconds."""
        settings = self.experiment.run
        if settings.method.is_adaptive:
            return self.stepper[STEP.name]
        return settings.dt

    # Moving on

    def sample(
        self,
        times: ArrayLike,
        max_steps: int | None = None,
        watched: WatchedGuard | None = None,
        memory: Array | None = None,
    ) -> Columns:
        """Compute a row at each time, and move the present to the last of them.

        Args:
            times: Ascending times in seconds, none before the present.
            max_steps: A limit on the work. With one, the main thread also does not wait long for
                a controller in another process.
            watched: A watched guard at which to stop.
            memory: A flat array to hold the rows, in place of a new one.

        Returns:
            The rows. There are fewer than times if the steps ran out, the run stopped (see `fault`)
            or the guard fired (see `has_guard_fired`). The present is as far as it came.
        """
        times = np.array(times, np.float64)
        shape = (len(times), len(self.kernel.row))
        rows = np.ndarray(shape, np.float64, memory)
        filled = self._fill_rows(times, rows, max_steps, watched)
        columns = dict(zip(self.kernel.row, rows[:filled].T, strict=True))
        self._keep_evidence(columns, filled)
        return columns

    @cached_property
    def ending(self) -> Ending | None:
        """The experiment's condition `until`, if it has one."""
        until = self.experiment.run.until
        if not until:
            return None
        return ending_of(self.kernel, until, self.experiment.parameters)

    @cached_property
    def end_guard(self) -> WatchedGuard | None:
        """What watches for that condition."""
        if not self.ending:
            return None
        return self.stepper.watched_guard(self.ending.routine, is_condition=True)

    def play(
        self, times: ArrayLike, max_steps: int | None = None, memory: Array | None = None
    ) -> Columns:
        """Do as `sample` does, but go no further than the moment when `until` comes true.

        The run also ends where that condition has no answer, which is a fault.

        Args:
            times: Ascending times in seconds, none before the present.
            max_steps: A limit on the work.
            memory: A flat array to hold the rows, in place of a new one.
        """
        ending = self.ending
        if not ending:
            return self.sample(times, max_steps, memory=memory)
        # A saved moment may lie within a step, where the guard is seen only as it rises.
        if self._may_be_at_end:
            self._may_be_at_end = False
            self.has_ended = self._is_true(ending.guard > 0)
        if self.has_ended:
            times = np.asarray(times, np.float64)
            rows = self.sample(times[times <= self.time], max_steps)
        else:
            rows = self.sample(times, max_steps, self.end_guard, memory)
            self.has_ended = self.has_guard_fired
        if self.has_ended and not self.fault and not self._is_true(ending.is_decided):
            until = quoted(self.experiment.run.until)
            self.fault = Diverged(self.time, f"the condition {until} left the domain of a formula")
        return rows

    def _fill_rows(
        self, times: Array, rows: Array, max_steps: int | None, watched: WatchedGuard | None
    ) -> int:
        """Advance the run, fill a row for each time, and return how many of them were filled.

        It also sets `time`, and `fault` or `has_guard_fired` if either cuts it short.

        Args:
            times: Ascending times in seconds, none before the present.
            rows: Is filled in place. Its shape is (times, columns).
            max_steps: A limit on the work, or None to go on until all rows are filled.
            watched: A compiled formula that stops the run when it rises above zero, or None.
        """
        stepper = self.stepper
        self.has_guard_fired = False
        steps = max_steps or STEPS_AT_ONCE
        deadline = math.inf
        if max_steps and threading.current_thread() is threading.main_thread():
            # The main thread must not wait long for a controller in another process.
            deadline = perf_counter() + MAX_ANSWER_WAIT

        filled = 0
        while filled < len(times):
            began = self.time
            self.pace.begin()
            count, outcome, searched_to = stepper.advance(
                times[filled:], rows[filled:], steps, watched, self.time
            )
            filled += count
            last_row_time = float(times[filled - 1]) if filled else 0.0
            self.time = max(searched_to, stepper["t"], last_row_time)
            has_run_out = outcome == FINE and filled < len(times)
            self._measure_pace(self.time - began, steps if has_run_out else 0)

            if outcome == FINE:
                if max_steps:
                    break
            # The stepper has paused for the Python controller's next command.
            elif self._bridge and outcome == ASKING:
                try:
                    has_answered = self._bridge.answer(deadline)
                except PendulaError as error:
                    self.fault = ControllerFailed(stepper["t"], str(error))
                    return filled + self._fill_unanswered(times[filled:], rows[filled:])
                if not has_answered:
                    break
                if max_steps:
                    # Answers count as work too, or the limit would never be reached.
                    steps -= _STEPS_PER_ANSWER
            elif outcome == FOUND:
                self.has_guard_fired = True
                break
            else:
                self.fault = self._divergence(outcome)
                break
        return filled

    def _measure_pace(self, progress: float, steps_used_up: int) -> None:
        """Note the `progress` of one call of the stepper, and give notice once if its aim is far.

        `steps_used_up` is the limit on its steps if it ran out of them, and otherwise 0.
        """
        step = progress / steps_used_up if steps_used_up > 0 else self.step
        has_new_spell = self.pace.end(progress, step, is_behind=steps_used_up > 0)
        if has_new_spell and self.aim is not None:
            remark = self.pace.remark(self.aim - self.time)
            if remark:
                self.aim = None
                notice(remark)

    def _fill_unanswered(self, times: Array, rows: Array) -> int:
        """Fill the rows up to the moment at which the controller failed, which need no answer.

        `times` are those that are left, with one of `rows` for each. It returns how many it filled.
        """
        assert self._bridge
        due = int(np.count_nonzero(times <= self.stepper["t"]))
        with self._bridge.holding_last_command():
            filled, _, _ = self.stepper.advance(times[:due], rows[:due], 1)
        return filled

    def _divergence(self, outcome: int) -> Diverged:
        """Make the error for the `outcome` with which the stepper stopped."""
        if not self.experiment.run.method.is_adaptive:
            return diverged(self.stepper, outcome, ". A smaller step may help")
        time = self.stepper["t"]
        own_time = self.experiment.scales.time
        # No singularity is needed to stall a system that was this quick from its start.
        if outcome == STALLED and own_time < _LOST_IN_THE_CLOCK * time:
            cause = self.pace.cause(own_time, math.inf)
            if cause:
                return Diverged(time, Message("it has ground to a halt. ", cause))
        return diverged(self.stepper, outcome)

    def now(self) -> dict[str, float]:
        """Give the row at the present. While a controller's answer is awaited, it has not acted."""
        fault = self.fault
        rows = self.sample([self.time], STEPS_AT_ONCE if self._bridge else None)
        self.fault = fault  # looking neither makes a fault nor clears one
        if len(rows["t"]):
            return {name: float(column[0]) for name, column in rows.items()}
        return dict(zip(rows, self.stepper.row().tolist(), strict=True))

    def watched_guard(self, guard: Node, is_condition: bool, **values: float) -> WatchedGuard:
        """Compile a watched guard: a formula at whose rise above zero `sample` can stop.

        Args:
            guard: A formula of the state.
            is_condition: Whether it fires wherever it is above zero. Otherwise it fires only as it
                rises smoothly through zero.
            **values: Further parameters that the guard names.
        """
        # It must see the constraint forces that a row has, with the friction that they bear.
        (observed,) = self.kernel.flow.with_true_multipliers({0: guard}).values()
        routine = watch_routine(self.kernel, observed)
        return self.stepper.watched_guard(routine, is_condition, **values)

    # Whole tables

    def rows_at(self, blocks: Iterable[Array], end: float) -> Iterator[Columns]:
        """Give a block of rows for each block of times, and then notice of any doubts.

        If the condition `until` comes true first, the last row is at that moment.

        Args:
            blocks: Ascending times in seconds, none before the present.
            end: The last of them, by which work that would never finish is refused at once.

        Raises:
            Diverged: After the last row that could be computed.
        """
        check_steps(self.experiment, end - self.time, watched=self.end_guard, warns=False)
        self.aim = end
        return self._rows(blocks)

    def _rows(self, blocks: Iterable[Array]) -> Iterator[Columns]:
        """Yield the rows at some `blocks` of times, up to the run's end or a fault.

        After the last block it gives notice of any doubts, and raises any fault.
        """
        last_row_time = -1.0
        for times in blocks:
            block = self._table_at(times)
            just_before = self.time * (1 - 1e-14)
            # A row that only rounding parts from the end would lack what an event sets there.
            if self.has_ended and self.kernel.flow.triggers:
                block = {name: column[block["t"] < just_before] for name, column in block.items()}
            yield block
            if len(block["t"]):
                last_row_time = block["t"][-1]
            if self.has_ended:
                yield self.sample([] if last_row_time >= just_before else [self.time])
            if self.has_ended or self.fault:
                break
        else:
            if is_own_until(self.experiment):
                until = quoted(self.experiment.run.until)
                notice(f"The condition {until} was not met by t = {self.time:g} s.")
        notice(*self.doubts(), *self._idle_events())
        if self.fault:
            raise self.fault

    def _table_at(self, times: Array) -> Columns:
        """Play on through these `times`, and give only the columns that users see."""
        with lent_memory(len(times) * len(self.kernel.row)) as memory:
            rows = self.play(times, memory=memory)
            return {name: rows[name].copy() for name in self.columns}

    def _is_true(self, condition: Node) -> bool:
        """Evaluate a condition at the present."""
        (truth,) = stacked([condition], self.stepper.values | self.state_in(self.now()))
        return bool(truth)

    # How far to believe it

    @property
    def drift(self) -> float:
        """The largest energy error at any step so far, or in any row that was looked at."""
        return max(abs(self.now()[ERROR]), self.stepper[DRIFT.name], self._worst_row_error)

    def doubts(self) -> list[str]:
        """List any reasons not to believe the path so far."""
        settings = self.experiment.run
        doubts = []
        if not settings.method.is_adaptive and self._is_step_too_long():
            doubts.append(
                f"A step of {settings.dt:g} s is too long for this system. "
                f"Shorten it, or use {ADAPTIVE}."
            )
        drift = max(self.stepper[DRIFT.name], self._worst_row_error)
        if drift > allowed_drift(self.stepper):
            doubts.append(
                f"The energy is wrong by up to {drift:.2g} J, so this path cannot be trusted."
            )
        return doubts

    def _idle_events(self) -> list[str]:
        """Remark on each event that has not fired, as its condition held from the start."""
        triggers = self.kernel.flow.triggers
        if not triggers or self.experiment.snapshot:
            return []
        start = self.kernel.flow.start
        remarks = []
        for event in triggers.events:
            if self.stepper[event.firings.name] or not self._is_true(event.holds):
                continue
            if stacked([substituted(event.holds, start)], self.stepper.values | {"t": 0.0}):
                remarks.append(
                    f"The condition of {event.trigger.title} was true at the start, so it has not "
                    "become true, and the event has not fired. One with once = true would have."
                )
        return remarks

    def _keep_evidence(self, columns: Columns, count: int) -> None:
        """Keep what `doubts` needs from the `count` rows in `columns`.

        That is the worst energy error and, under a fixed step, a thinned copy of the rows to judge
        the step at. A short sample does not replace a longer one.
        """
        kept_count = len(self._recent_rows.get("t", ()))
        is_worth_keeping = count >= min(_JUDGED_ROWS, max(kept_count, 1))
        if is_worth_keeping and not self.experiment.run.method.is_adaptive:
            stride = 1 + count // (2 * _JUDGED_ROWS)
            self._recent_rows = {name: column[::stride].copy() for name, column in columns.items()}
        errors = np.abs(columns[ERROR])
        self._worst_row_error = float(np.fmax.reduce(errors, initial=self._worst_row_error))

    def _is_step_too_long(self) -> bool:
        """Judge a fixed step: at the start over the whole run, and lately over a few steps."""
        if not self.time:
            return False
        method = self.experiment.run.method
        dt = self.experiment.run.dt
        survey = probe_of(self.experiment.system)
        at_start = survey.local(survey.start_point(self.stepper.values), 1)
        recently = at_start
        if self._recent_rows:
            states = {
                variable.name: self._recent_rows[state_key(variable)]
                for variable in self.kernel.flow.state
            }
            recently = survey.local(self.stepper.values | states, len(states["t"]))
        return bool(
            is_step_too_long(at_start, method, dt, self.time / dt).any()
            or is_step_too_long(recently, method, dt, _JUDGED_STEPS).any()
            # The step outlasts the briefest pulse or barrier that the run has met.
            or self.stepper.peak_feature_rate * dt > 1
        )

    # Going on from the present

    def snapshot(self) -> Snapshot:
        """Save all that is needed to go on from the present, bit for bit."""
        state = self.stepper.named_state()
        if self._bridge:
            state |= self._bridge.snapshot_entries()
        return Snapshot(self.time, state)

    def restore(self, snapshot: Snapshot) -> None:
        """Go to the moment of a `snapshot`, or raise InputError if it is of another system."""
        names = set(snapshot.state)
        if self._bridge:
            names = set(self._bridge.restore(snapshot.state))  # those that are not its own
        # It must have every name that is required, and none that this system lacks.
        if not set(self.kernel.snapshot_names) <= names <= set(self.kernel.names):
            raise InputError(
                "The snapshot does not fit this system, "
                f"whose state is: {', '.join(self.kernel.snapshot_names)}."
            )
        self.time = snapshot.time
        self.fault = None
        self.has_ended = False
        self._may_be_at_end = True
        self.stepper.restore(snapshot.state)

    def carried_on(
        self,
        experiment: Experiment,
        shove: Shove | None = None,
        control: ControlFunction | None = None,
    ) -> Run:
        """Make a run that goes on from the present state, after a change or an impulse.

        Args:
            experiment: The same system, perhaps with other parameters or another method.
            shove: An impulse to apply first.
            control: Answers in place of the experiment's Python controller.
        """
        flow = self.kernel.flow
        now = self.now()
        parameters = {**self.stepper.values, **experiment.parameters}
        state = self.state_in(now)
        state |= changed_memory(self.experiment, experiment)
        if flow.triggers:  # what fired without end may do so no longer
            for event in flow.triggers.events:
                state[event.firings.name] = min(state[event.firings.name], 1.0)

        if flow.equations.projected:  # a rod may have a new length, or a floor a new height
            moved = assembler_of(experiment.system).nearest(parameters | state, pushes_out=True)
            state |= {variable.name: moved[variable.name] for variable in flow.variables}
        if shove:
            formulas = flow.equations.after_shove(*shove)
            shoved = stacked(formulas.values(), parameters | state).tolist()
            state |= zip([variable.name for variable in formulas], shoved, strict=True)
        if contacts := flow.contacts or flow.solved_contacts:
            for mode in contacts.start:
                del state[mode.name]  # to be found afresh

        energy = float(stacked([flow.energy], parameters | state)[0])
        if not math.isfinite(energy):
            raise InputError(
                "With these values the present state is outside the domain of a formula."
            )
        state[EXPECTED_ENERGY.name] = energy - now[ERROR]  # the change is work done, not an error

        if self._has_other_clocks(experiment):  # so count their ticks (samples) afresh
            for counter in (*flow.clocks.counts, ASK_AT):
                if counter.name in state:
                    state[counter.name] = 0.0
        return Run(replace(experiment, snapshot=Snapshot(self.time, state)), control)

    def state_in(self, row: Mapping[str, float]) -> dict[str, float]:
        """Give the whole state at the present row, which may lie within a step.

        `row` is the run's row at the present. What a row lacks, such as the next step's length, is
        as at the end of the last step. ASK_AT is when a Python controller is next asked.
        """
        state = dict(self.snapshot().state)
        for variable in self.kernel.flow.state:
            if variable is not ASK_AT:  # which is "never" in the row of a controller's failure
                state[variable.name] = row[state_key(variable)]
        return state

    def _has_other_clocks(self, other: Experiment) -> bool:
        """Say whether the other's parameters change the period or phase of any sampled update."""
        timing = clock_timing(other.system)
        return evaluate(timing, other.parameters) != evaluate(timing, self.experiment.parameters)


def changed_memory(old: Experiment, new: Experiment) -> dict[str, float]:
    """Give the parameters that events set, and whose values differ in a `new` experiment.

    A change from the `old` value during a run sets the present one too, as for any parameter.
    """
    names = new.system.changing_parameters
    return {name: new.values[name] for name in names if new.values[name] != old.values[name]}


def allowed_drift(stepper: Stepper) -> float:
    """Give the energy error beyond which the path of a `stepper` is not to be trusted."""
    return LARGE_ENERGY_ERROR * stepper[size_name(EXPECTED_ENERGY.name)]


def clock_timing(system: System) -> list[Node]:
    """List the formulas for the period and the phase of each sampled update in a `system`."""
    formulas = []
    for clock in system.sampled:
        formulas += [translate(clock.period), translate(clock.phase)]
    return formulas


def _final_kernel(experiment: Experiment) -> TrajectoryKernel:
    """Give the kernel without any idle friction, unless a snapshot of an `experiment` has that."""
    kernel = trajectory_kernel(without_idle_friction(experiment.system, experiment, ()))
    if experiment.snapshot and not set(experiment.snapshot.state) <= set(kernel.names):
        return trajectory_kernel(experiment.system)
    return kernel


def compile_method(experiment: Experiment) -> None:
    """Compile the method of an `experiment` now. Otherwise its first run would."""
    kernel = trajectory_kernel(experiment.system)
    settings = experiment.run
    method_routines(kernel, chosen_method(kernel, settings.integrator, settings.tolerance))


def trial_run(experiment: Experiment, tolerance: float, integrator: str = ADAPTIVE) -> Run:
    """Make a run for a quick look ahead from the start. It runs none of the user's Python.

    Args:
        experiment: Whose snapshot and own method are ignored.
        tolerance: The error allowed in a step.
        integrator: The name of an adaptive method.
    """
    stepping = {"integrator": integrator, "tolerance": tolerance, "longest_step": None}
    values = {"controller": "none"} if experiment.system.external else {}
    return Run(replace(experiment, snapshot=None).changed(values, run=stepping))


def check_steps(
    experiment: Experiment,
    duration: float,
    runs: int = 1,
    watched: WatchedGuard | None = None,
    *,
    warns: bool = True,
) -> None:
    """Refuse work that would be past the limit on steps.

    Args:
        experiment: What is to be run.
        duration: Of each run, in seconds.
        runs: How many there are.
        watched: A watched guard that may end a run sooner.
        warns: Whether to give notice of work that short steps will make very long.
    """
    settings = experiment.run
    total_time = runs * duration
    if experiment.loop and experiment.values["controller"] != "none":  # each sample ends a step
        check_step_count(total_time / experiment.values["sample_time"])
    if not settings.method.is_adaptive:
        check_step_count(total_time / settings.dt)
        return
    if settings.longest_step:
        check_step_count(total_time / settings.longest_step, MAX_ADAPTIVE_STEPS)
    # A trial run is worth its time if even a generous estimate is past the limit, or if it is a
    # small part of the work.
    own_times = total_time / experiment.scales.time
    may_be_endless = own_times * _MAX_STEPS_PER_OWN_TIME > MAX_ADAPTIVE_STEPS
    if not may_be_endless and not (warns and own_times > _OWN_TIMES_WORTH_A_TRIAL):
        return
    trial = trial_run(experiment, settings.tolerance, settings.integrator)
    if experiment.system.external:  # the trial has other equations than the guard was made for
        watched = None
    spell = _trial_spell(trial, duration, watched)
    if spell is None:
        return
    if may_be_endless:
        steps = total_time / spell.step if spell.step else math.inf
        check_step_count(steps, MAX_ADAPTIVE_STEPS, trial.pace.cause(spell.step, duration))
    remark = trial.pace.remark_on(spell, duration, runs) if warns else ""
    if remark:
        notice(remark)


def _trial_spell(trial: Run, duration: float, watched: WatchedGuard | None) -> Spell | None:
    """Measure the pace of an adaptive run by a short `trial`, or give None if that comes to an end.

    The pace is that of the trial's second half. The start could mislead: after a fly-by, steps
    grow without bound. `duration` is the whole run's, in seconds, and `watched` is any condition
    that may end it sooner.
    """
    for _ in range(2):
        half_began = trial.time
        clock_began = perf_counter()
        trial.sample([duration], STEPS_AT_ONCE, watched)
        if trial.time >= duration or trial.fault or trial.has_guard_fired:
            return None
    progress = trial.time - half_began
    return Spell(perf_counter() - clock_began, progress, progress / STEPS_AT_ONCE)
