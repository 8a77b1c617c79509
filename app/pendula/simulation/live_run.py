"""A run that its user advances, with new inputs or parameters at each step.

A new value takes one of four ways. A *quick* parameter, such as an input or a damping, changes only
the stepper's constants. So does a *near* one, such as a mass that stays near its first value, but
it is checked each time, and its change of the energy counts as work done. changes.py tells which
those are. A *held* column, an input that no controller sets, is written into the state. Any other
change makes a new `Run`, which carries the state on.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from decimal import Context, Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from pendula.algebra.graph import stacked
from pendula.algebra.translate import translate
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.rows import ERROR
from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.revision import revised
from pendula.integrators.trajectory import trajectory_kernel
from pendula.model.followers import formulas_among
from pendula.model.system import System
from pendula.model.values import START, Number, Values
from pendula.simulation.changes import are_near, changes_structure, is_quick
from pendula.simulation.checks import check_mass_matrix
from pendula.simulation.run import STEPS_AT_ONCE, Run, check_steps
from pendula.simulation.times import END_TIME

_DT = Number("dt", 0, "", least=0, most=END_TIME.most)
_EXACT = Context(prec=60)  # steps are added in decimals, so that a hundred of 0.01 s end at 1 s
_NUMPY_TYPES = np.ndarray, np.generic
_MAX_STEPS_BETWEEN_CHECKS = 10_000


class LiveRun:
    """A run in progress. `step` advances it, and `row` and `time` say where it is.

    Args:
        experiment: What to run, from its snapshot or its start.
    """

    def __init__(self, experiment: Experiment) -> None:
        self._exact_time = Decimal(0)
        self._step_count = 0
        self._next_check = 1.0  # the step count at which to look for doubts
        self._changed: dict[str, float] = {}  # quick and near values, which the experiment lacks
        self._adopt(Run(experiment))

    def __repr__(self) -> str:
        experiment = self._run.experiment
        return f"<Stepper of {experiment.title or experiment.name} at t = {self.time:g} s>"

    @property
    def time(self) -> float:
        """The present time, in seconds."""
        return self._run.time

    @property
    def row(self) -> dict[str, float]:
        """The table's columns at present."""
        return dict(zip(self._columns, self._shown_row.tolist(), strict=True))

    def step(
        self, dt: float | str | None = None, /, *unnamed: object, **values: object
    ) -> dict[str, float]:
        """Advance by `dt`, and return the new row.

        Args:
            dt: The time to advance by, in seconds.
            *unnamed: Refused, with advice to give values by name.
            **values: New inputs and parameters, as in `u=1.5`. They hold until changed again.

        Raises:
            Diverged: If the run cannot go on. It stays at the last moment that it reached.
        """
        if unnamed:
            example = next(iter(self._run.experiment.system.inputs), "g")
            raise InputError(f"After dt, step takes values by name, as in step(0.01, {example}=1).")
        # With a dt in front, one given by name is a parameter that happens to be called dt.
        given_dt = values.pop("dt", None) if dt is None else dt
        duration = _read_number(_DT, given_dt)
        exact_end = _EXACT.add(self._exact_time, _as_decimal(duration))
        if duration > self._duration_worth_checking:
            check_steps(self._run.experiment, duration, warns=False)
        if values:
            self._change(values)

        run = self._run
        end = float(exact_end)
        self._times[0] = end
        try:
            # Go straight to the stepper, as `Run.sample` is slow to call.
            filled, _, _ = run.stepper.advance(self._times, self._rows, STEPS_AT_ONCE)
            if filled:
                run.time = end
                self._exact_time = exact_end
            else:
                self._finish_by_sampling(exact_end)
        except KeyboardInterrupt:
            run.time = max(run.time, run.stepper["t"])
            self._read_present()
            raise

        self._step_count += 1
        if self._step_count >= self._next_check:
            self._notice_doubts()
        return self.row

    def _adopt(self, run: Run) -> None:
        """Go on with this run: make the buffers for its rows, and put the quick values into it.

        A quick value is a parameter, such as an input, that can change without a new run. A held
        column is an input that is kept in the state, and that the user may set.
        """
        experiment = run.experiment
        self._run = run
        self._columns = run.columns
        usual_step = min(run.step, experiment.run.longest_step or math.inf)
        # A `step` shorter than this is too little work to check against the limit on steps.
        self._duration_worth_checking = STEPS_AT_ONCE * usual_step

        self._times = np.empty(1)
        self._rows = np.empty((1, len(run.kernel.row)))
        self._row = self._rows[0]  # a view, as is the next
        self._shown_row = self._row[: len(self._columns)]

        self._quick: dict[str, Number] = {}  # the declaration of each value known to be quick
        self._settable: set[str] = set()  # the names that `_set_constants` takes
        self._set_constants: Callable[[Mapping[str, float]], None] = run.stepper.values.update
        self._treat_as_quick(self._changed)
        self._set_constants(self._changed)
        self._held = {name: Number(name, 0, "") for name in _held_columns(experiment.system)}
        self._read_present()

    def _treat_as_quick(self, names: Collection[str]) -> None:
        """Add these `names` to the quick values.

        A quick value is a parameter whose change needs only new constants, and no new run.
        """
        for name in names:
            declared = self._run.experiment.declared[name]
            if isinstance(declared, Number):
                self._quick[name] = declared
        self._make_settable(names)

    def _make_settable(self, names: Collection[str]) -> None:
        """Have `_set_constants` take the parameters with these `names` too."""
        if not self._settable.issuperset(names):
            self._settable.update(names)
            self._set_constants = self._run.stepper.setter(self._settable)

    def _read_present(self) -> None:
        """Take the time and the row from wherever the run is."""
        self._exact_time = _as_decimal(self._run.time)
        self._row[:] = list(self._run.now().values())

    def _finish_by_sampling(self, exact_end: Decimal) -> None:
        """End a step that the stepper alone did not: a long one, a fault or a Python controller.

        `exact_end` is the step's end in seconds, which `_times` already holds as a float. The row
        and the time are updated as far as the run came, and then any fault is raised.
        """
        run = self._run
        # An earlier fault is tried again, as the values may have changed since.
        run.fault = None
        run.aim = float(exact_end)
        columns = run.sample(self._times)
        if len(columns["t"]):
            self._row[:] = np.concatenate([*columns.values()])
            self._exact_time = exact_end
            if run.fault:
                run.time = float(exact_end)
        else:
            self._read_present()
        if run.fault:
            raise run.fault

    def _notice_doubts(self) -> None:
        """Give notice of any doubts about the path, and plan the next look for them.

        A look takes as long as a hundred steps, so they grow rarer, and end at the first notice.
        """
        self._run.now()  # which gives the run a row to judge
        doubts = self._run.doubts()
        if doubts:
            self._next_check = math.inf
        else:
            count = self._step_count
            self._next_check = min(10 * count, count + _MAX_STEPS_BETWEEN_CHECKS)
        notice(*doubts)

    def _change(self, given: Values) -> None:
        """Apply new values. All are read first, so a refusal leaves the run as it was.

        A quick value changes only the stepper's constants. A held one is an input that is written
        into the state. Any other is new to this run, and may need another run.
        """
        quick = {}
        held = {}
        others = {}
        for name, value in given.items():
            if isinstance(value, _NUMPY_TYPES) and value.size == 1:  # as -K @ state may be
                value = value.item()
            if name in self._quick and value is not None:
                quick[name] = _read_number(self._quick[name], value)
            elif name in self._held:
                held[name] = _read_number(self._held[name], value)
            else:
                others[name] = value
        if others:
            quick |= self._change_others(others, held)

        stepper = self._run.stepper
        is_different = not quick.items() <= stepper.values.items()
        if held and not is_different:
            is_different = held != {name: stepper[name] for name in held}
        if is_different:
            stepper.move_to(self._row)  # the change acts from now, which may be within a step
            self._changed |= quick
            self._set_constants(quick)
            for name, value in held.items():
                stepper[name] = value

    def _change_others(self, given: Values, held: Iterable[str]) -> dict[str, float]:
        """Apply values that are not yet known to be quick. Return those that turn out to be.

        A quick value needs only new constants, and the caller sets it. The others are applied here,
        by a new run unless they are near. `held` names the inputs that this step also writes into
        the state.
        """
        quick, slow = self._split_quick_and_slow(given)
        if slow and not self._change_if_near(slow):
            self._change_by_new_run(slow, held)
        if quick:
            self._treat_as_quick(quick)
        return quick

    def _split_quick_and_slow(self, given: Values) -> tuple[dict[str, float], dict[str, object]]:
        """Read values, and part them by whether they are quick. Unchanged ones are dropped.

        Returns:
            The quick values, which need only new constants, and the slow ones, each by name.

        Raises:
            InputError: If a value is not allowed, or names a start value or a result.
        """
        experiment = self._run.experiment
        quick: dict[str, float] = {}
        slow: dict[str, object] = {}
        for name, value in given.items():
            declared = experiment.declared.get(name)
            if name in self._columns and (declared is None or declared.group == START):
                raise InputError(_why_column_is_fixed(experiment.system, name), key=name)
            is_number = isinstance(declared, Number)
            is_formula = is_number and formulas_among({name: value}, experiment.values)
            if declared and not is_formula:
                value = declared.read(value)
                is_same = value == self._changed.get(name, experiment.values[name])
                if is_same and name not in experiment.followers:
                    continue
            # An unknown name counts as slow, and is judged when the new run is made.
            if isinstance(value, float) and is_quick(experiment, name, value):
                quick[name] = value
            else:
                slow[name] = value
        return quick, slow

    def _change_if_near(self, changes: Values) -> bool:
        """Apply `changes` by new constants if they are all near, and say whether they were."""
        run = self._run
        stepper = run.stepper
        now = dict(zip(run.kernel.row, self._row.tolist(), strict=True))
        point = {**stepper.values, **run.state_in(now), **changes}
        if not are_near(run.experiment, changes, self._changed_parameters(), point):
            return False
        (energy,) = stacked([run.kernel.flow.energy], point)
        if not math.isfinite(energy):
            return False
        self._make_settable(changes)
        stepper.move_to(self._row)  # the change acts from now, which may be within a step
        self._changed |= changes
        self._set_constants(changes)
        stepper[EXPECTED_ENERGY.name] = energy - now[ERROR]  # the change is work done, not an error
        self._row[:] = stepper.row()  # from which a quick change in the same step goes on
        return True

    def _changed_parameters(self) -> dict[str, float]:
        """Give the earlier changes that the run's experiment lacks, other than to its inputs.

        A gain is designed for the present parameters, but not for the inputs of the moment.
        """
        inputs = self._run.experiment.system.inputs
        return {name: value for name, value in self._changed.items() if name not in inputs}

    def _change_by_new_run(self, changes: Values, held: Iterable[str]) -> None:
        """Carry the state into a new run. A refusal leaves the old one as it was.

        Args:
            changes: New values by name, which cannot be applied by changing the constants alone.
            held: The inputs that this step also writes into the state. The new system must still
                leave them to the user.
        """
        old = self._run.experiment
        parameters = self._changed_parameters()
        inputs = {name: value for name, value in self._changed.items() if name not in parameters}
        # The start is past, so it follows nothing any more.
        start = {name: old.values[name] for name in old.start if name in old.followers}
        before = replace(old, snapshot=None).changed(parameters | start)
        try:
            new = revised(before, changes)
        except InputError:
            if not old.system.contacts:
                raise
            # A surface may have moved over where the run began, which no longer matters.
            start = _start_outside_contacts(before, changes)
            new = before.with_target_kept().changed({**start, **changes})

        check_mass_matrix(new, at_start=False)
        for name in held:
            if name not in _held_columns(new.system):
                raise InputError(_why_column_is_fixed(new.system, name), key=name)
        _check_same_start(old, new, changes, start)

        if new.system is old.system:
            run = self._run.carried_on(new)
        else:  # it has other memory, as for a controller or its delay, which begins afresh
            run = Run(new.starting_from(self._run.now()))
        self._changed = inputs
        self._adopt(run)


@lru_cache(maxsize=16)
def _as_decimal(time: float) -> Decimal:
    return Decimal(repr(time))


def _read_number(declared: Number, given: Any) -> float:
    """Do as `declared.read`, but ten times as fast for a plain number within its limits."""
    is_plain = isinstance(given, float) or (type(given) is int and abs(given) < 2**53)
    if is_plain and declared.above < given < declared.most and given >= declared.least:
        return float(given)
    return float(declared.read(given))


def _start_outside_contacts(experiment: Experiment, changes: Values) -> dict[str, float]:
    """Give an `experiment`'s start, pushed out of whatever it overlaps after some `changes`."""
    start = experiment.start
    numbers = {name: value for name, value in changes.items() if isinstance(value, float)}
    point = {**experiment.numbers, **experiment.memory, **experiment.carried(numbers)}
    point["t"] = experiment.epoch
    moved = assembler_of(experiment.plant).nearest(point, pushes_out=True)
    return {name: moved[name] for name in start}


def _check_same_start(old: Experiment, new: Experiment, changes: Values, start: Values) -> None:
    """Refuse changes that give the system other coordinates, or another start.

    `new` is `old` with the `changes`, among which the error finds the name to blame. `start` has
    the start values that `new` was given on purpose.
    """
    if new.start.keys() != old.start.keys():
        cause = next(
            name
            for name, value in changes.items()
            if name not in old.values or changes_structure(old, name, value)
        )
        raise InputError("it changes the coordinates, so it cannot change during a run.", key=cause)
    if any(new.values[name] != start.get(name, old.values[name]) for name in old.start):
        raise InputError("A start value cannot change during a run.")


def _why_column_is_fixed(system: System, column: str) -> str:
    """Say why `step` cannot set a column."""
    equations = trajectory_kernel(system).equations
    if column in equations.shown:
        return (
            "it is a start value, which cannot change during a run. "
            "Set it before making the stepper."
        )
    # Memory is the part of the state that changes only at events, such as a held command.
    if equations.columns[column] in equations.memory:
        return 'the controller sets it. To set it yourself, choose controller="none".'
    return "it is a result. Only inputs and parameters can change."


def _held_columns(system: System) -> set[str]:
    """Name the columns that are kept in the state between steps, and that nothing else sets."""
    equations = trajectory_kernel(system).equations
    set_by_others = set(system.trigger_memory)
    for clock in system.sampled:
        set_by_others.update(map(translate, clock.update))
    return {
        column.name
        for column in equations.columns.values()
        if column in equations.memory and column not in set_by_others
    }
