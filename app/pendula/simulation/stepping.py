"""A run that its user advances, with new inputs at each step."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from decimal import Context, Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from pendula.algebra.translate import translate
from pendula.dynamics.statics.linear import check_mass
from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.revision import revised
from pendula.integrators.trajectory import trajectory_kernel
from pendula.model.formulas import names_of
from pendula.model.system import System
from pendula.model.values import START, Number, Values
from pendula.simulation.run import END_TIME, STEPS_AT_ONCE, Run, check_steps

DT = Number("dt", 0, "", least=0, most=END_TIME.most)
EXACT = Context(prec=60)  # steps are added in decimals, so that a hundred of 0.01 s end at 1 s
_NUMPY = np.ndarray, np.generic


class LiveRun:
    """A run in progress. `step` advances it, and `row` and `time` say where it is."""

    def __init__(self, experiment: Experiment) -> None:
        self._clock, self._steps, self._next_check = Decimal(0), 0, 1.0
        self._pushes: dict[
            str, float
        ] = {}  # values that differ from the experiment's, and are set the quick way
        self._follow(Run(experiment))

    def __repr__(self) -> str:
        experiment = self._run.experiment
        return f"<Stepper of {experiment.title or experiment.name} at t = {self.time:g} s>"

    @property
    def time(self) -> float:
        return self._run.time

    @property
    def row(self) -> dict[str, float]:
        """The table's columns at present."""
        return dict(zip(self._columns, self._shown.tolist(), strict=True))

    def step(
        self, dt: float | str | None = None, /, *unnamed: object, **values: object
    ) -> dict[str, float]:
        """Advance by `dt`, and return the new row. Inputs and parameters keep their new values until changed again.

        Raises Diverged, and then stays at the last moment that it reached.
        """
        if unnamed:
            example = next(iter(self._run.experiment.system.inputs), "g")
            raise InputError(f"After dt, step takes values by name, as in step(0.01, {example}=1).")
        length = _read(
            DT, values.pop("dt", None) if dt is None else dt
        )  # a parameter may be called dt too
        clock = EXACT.add(self._clock, _decimal(length))
        if length > self._long_time:
            check_steps(self._run.experiment, length)
        if values:
            self._change(values)
        run, time = self._run, float(clock)
        self._times[0] = time
        try:
            # `Run.sample` is slow to call. It is needed only for a long step, a fault or a Python controller.
            if run.stepper.advance(self._times, self._rows, STEPS_AT_ONCE)[0]:
                run.time, self._clock = time, clock
            else:
                self._sample(clock)
        except KeyboardInterrupt:
            run.time = max(run.time, run.stepper["t"])
            self._look()
            raise
        self._steps += 1
        if self._steps >= self._next_check:
            self._check()
        return self.row

    def _follow(self, run: Run) -> None:
        experiment = run.experiment
        self._run, self._columns = run, run.columns
        self._long_time = STEPS_AT_ONCE * min(
            run.step, experiment.run.longest_step or math.inf
        )  # worth a check
        self._times, self._rows = np.empty(1), np.empty((1, len(run.kernel.row)))
        self._row, self._shown = self._rows[0], self._rows[0, : len(self._columns)]
        self._quick = {
            name: each
            for name in self._pushes
            if isinstance(each := experiment.declared[name], Number)
        }
        self._set = run.stepper.setter(self._quick)
        self._set(self._pushes)
        self._held = {name: Number(name, 0, "") for name in _held_columns(experiment.system)}
        self._look()

    def _look(self) -> None:
        self._clock = _decimal(self._run.time)
        self._row[:] = list(self._run.now().values())

    def _sample(self, clock: Decimal) -> None:
        run = self._run
        run.fault = None
        columns = run.sample(self._times)
        if fault := run.fault:
            if len(columns["t"]):
                self._row[:], self._clock, run.time = (
                    np.concatenate([*columns.values()]),
                    clock,
                    float(clock),
                )
            else:
                self._look()
            raise fault
        self._row[:], self._clock = np.concatenate([*columns.values()]), clock

    def _check(self) -> None:
        """Ever more seldom, since it takes as long as a hundred steps, and never again after a notice."""
        self._run.now()
        doubts = self._run.doubts()
        self._next_check = math.inf if doubts else min(10 * self._steps, self._steps + 10_000)
        notice(*doubts)

    def _change(self, given: Values) -> None:
        """Everything is read before anything changes, so a refusal leaves the run as it was."""
        pushes, held, others = {}, {}, {}
        for name, each in given.items():
            value = (
                each.item() if isinstance(each, _NUMPY) and each.size == 1 else each
            )  # as -K @ state may be
            if name in self._quick and value is not None:
                pushes[name] = _read(self._quick[name], value)
            elif name in self._held:
                held[name] = _read(self._held[name], value)
            else:
                others[name] = value
        if others:
            pushes |= self._revise(others, held)
        stepper = self._run.stepper
        if not pushes.items() <= stepper.values.items() or (
            held and held != {name: stepper[name] for name in held}
        ):
            stepper.move_to(self._row)
            self._pushes |= pushes
            self._set(pushes)
            for name, value in held.items():
                stepper[name] = value

    def _revise(self, given: Values, held: Iterable[str]) -> dict[str, float]:
        """The slow way, by a new run. Returns the values that turn out not to need it."""
        old, pushes, changes = self._run.experiment, dict[str, float](), dict[str, object]()
        for name, value in given.items():
            declared = old.declared.get(name)
            if name in self._columns and (declared is None or declared.group == START):
                raise InputError(_why_not(old.system, name), key=name)
            value = declared.read(value) if declared else value
            if declared and value == old.values[name]:
                continue
            if isinstance(value, float) and _is_push(old, name, value):
                pushes[name] = value
            else:
                changes[name] = value
        if changes:
            # A new gain is for the present parameters, but takes no account of what the inputs happen to be.
            inputs = {
                name: each for name, each in self._pushes.items() if name in old.system.inputs
            }
            pushed = {name: each for name, each in self._pushes.items() if name not in inputs}
            new = revised(replace(old, snapshot=None).changed(pushed), changes)
            if new.scene.spec:
                check_mass(new.system, new.parameters, at_start=False)
            for name in set(held) - _held_columns(new.system):
                raise InputError(_why_not(new.system, name), key=name)
            run, self._pushes = self._carried_on(new, changes), inputs
            self._follow(run)
        if pushes:
            self._quick |= {
                name: each for name in pushes if isinstance(each := old.declared[name], Number)
            }
            self._set = self._run.stepper.setter(self._quick)
        return pushes

    def _carried_on(self, new: Experiment, changes: Values) -> Run:
        old = self._run.experiment
        if new.start.keys() != old.start.keys():
            name = next(
                name
                for name in changes
                if name not in old.values or _restructures(old, name, changes[name])
            )
            raise InputError(
                "it changes the coordinates, so it cannot change during a run.", key=name
            )
        if any(new.values[name] != old.values[name] for name in old.start):
            raise InputError("A start value cannot change during a run.")
        # Another system has other memory, as for a controller or its delay, which begins afresh.
        return (
            self._run.carried_on(new)
            if new.system is old.system
            else Run(new.starting_from(self.row))
        )


@lru_cache(maxsize=16)
def _decimal(time: float) -> Decimal:
    return Decimal(repr(time))


def _read(declared: Number, given: Any) -> float:
    """As `declared.read`, but ten times as quick for a plain number that is well within its limits."""
    is_plain = isinstance(given, float) or (type(given) is int and abs(given) < 2**53)
    if is_plain and declared.above < given < declared.most and given >= declared.least:
        return float(given)
    return float(declared.read(given))


def _why_not(system: System, column: str) -> str:
    equations = trajectory_kernel(system).equations
    if column in equations.shown:
        return "it is a start value, which cannot change during a run. Set it before making the stepper."
    if equations.columns[column] in equations.memory:
        return 'the controller sets it. To set it yourself, choose controller="none".'
    return "it is a result. Only inputs and parameters can change."


def _held_columns(system: System) -> set[str]:
    """Those that are memory, and that no controller sets."""
    equations = trajectory_kernel(system).equations
    sampled = {translate(name) for clock in system.sampled for name in clock.update}
    return {
        each.name
        for each in equations.columns.values()
        if each in equations.memory and each not in sampled
    }


def _restructures(experiment: Experiment, name: str, value: object) -> bool:
    scene = experiment.scene
    return scene.structure({**experiment.values, name: value}) != scene.structure(experiment.values)


def _is_push(experiment: Experiment, name: str, value: float) -> bool:
    """Whether the parameter can change with nothing else found again. An input keeps the controller's gain."""
    system, computed = experiment.system, experiment.scene.computed
    if name not in _pushing(system) or _restructures(experiment, name, value):
        return False
    if name in system.inputs:
        return True
    with suppress(InputError):
        return computed({**experiment.values, name: value}) == computed(experiment.values)
    return False


@lru_cache(maxsize=32)
def _pushing(system: System) -> set[str]:
    """The parameters that are in no energy, constraint, contact or clock: those of forces and control laws."""
    if system.external:  # a Python controller is told the experiment's values
        return set()
    kernel = trajectory_kernel(system)
    equations, timing = (
        kernel.equations,
        [each for clock in system.sampled for each in (clock.period, clock.phase)],
    )
    ties = [
        *system.constraints.values(),
        *(each for face in system.contacts.values() for each in (face.gap, face.restitution)),
    ]
    fixed = [
        equations.energy,
        *equations.continuous,
        *equations.start.values(),
        *map(translate, timing + ties),
    ]
    return names_of(kernel.program.constant_formulas) - names_of(fixed)
