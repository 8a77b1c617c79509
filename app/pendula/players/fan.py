"""Thousands of copies that start almost alike, stepped as the pixels of a map one pixel high."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import Node, dependents, evaluate, substitute
from pendula.codegen.floats import evaluator
from pendula.dynamics.equations import TIME
from pendula.dynamics.events.base import USUAL_SLACK
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.maps.adaptive import AIM, END, TOLERANCE, adaptive_kernel
from pendula.maps.cpu import cpu_backend
from pendula.maps.kernel import CAREFUL, DIVERGED, DT, ENDED, STATUS, STEPS, TARGET, scale_values
from pendula.maps.measures import measure_of
from pendula.players.ghosts import from_the_present, neighbours, patch
from pendula.simulation.run import Array, Columns, Run

STOPS = 1 / 50  # everyday seconds between the times at which all copies end a step
ACCURACY = 1e-11
MOST_ATTEMPTS = (
    20_000  # between two stops, besides a controller's samples. A copy that needs more is given up.
)
MOST_CHECKPOINTS = 48
MOST_AT_ONCE = 4e8  # lines of arithmetic in a frame


class Checkpoint(NamedTuple):
    time: float
    records: Array
    values: dict[str, float]


class Fan:
    """Its path is kept only as far as the last stop or change, so it does not depend on when it is looked at."""

    def __init__(self, main: Run) -> None:
        experiment = from_the_present(main)
        if experiment.system.external:
            raise InputError("fan: it cannot run a controller that is Python code. Set it to 0.")
        count, measure = experiment.view.fan, measure_of(experiment.system, "value:0", ())
        self._kernel = kernel = adaptive_kernel(
            experiment.system, measure, ("#column", "#row"), "f64"
        )
        self._wanted = kernel.equations.columns | kernel.equations.drawn
        self._wanted.pop("energy", None)
        self._tempo = experiment.tempo
        self.step = STOPS * self._tempo
        self._values = {
            **experiment.parameters,
            **scale_values(experiment.scales),
            DT.name: self.step,
            TARGET.name: 0,
        }
        self._values |= {TOLERANCE.name: ACCURACY, END.name: self.step}
        task = kernel.code.task(np.zeros(count), np.zeros(1), self._values)
        self._tile = cpu_backend(kernel).tile(task, range(count))
        self._status, self._attempts, self._aim = (
            self._tile.field(kernel.fields.index(each)) for each in (STATUS, STEPS, AIM)
        )
        constants = kernel.code.steps.constant_formulas
        moving = dependents(constants, [END])
        self._end_places = [index for index, each in enumerate(constants) if each in moving]
        self._end_constants = evaluator([constants[index] for index in self._end_places])

        self._time = self._shown_time = main.time
        offsets = experiment.view.offset * np.linspace(-0.5, 0.5, count)
        self._start(
            patch(experiment, count)
            if experiment.view.rate_offset
            else neighbours(experiment, offsets)
        )
        self._shown = self._tile.records()
        self._checkpoints: list[Checkpoint] = []
        self._spacing = self._tempo
        self._work = float(count)  # attempts of all copies, between the last two stops
        self._remember()

    @property
    def stride(self) -> float:
        """The time that fits a frame."""
        return self.step * max(0.125, MOST_AT_ONCE / self._work / self._kernel.lines)

    def _start(self, starts: Columns) -> None:
        flow, records = self._kernel.flow, self._tile.records()
        settled = substitute(substitute(flow.settled, USUAL_SLACK), flow.start)
        known = {**self._values, **starts, TIME.name: self._time}
        state = dict(zip(settled, evaluate(settled.values(), known), strict=True))
        state |= {STATUS: CAREFUL, TIME: self._time}
        for row, field in zip(records, self._kernel.fields, strict=True):
            row[:] = state.get(field, row)
        self._tile.restore(records)

    def _remember(self) -> None:
        self._checkpoints.append(Checkpoint(self._time, self._tile.records(), dict(self._values)))
        if len(self._checkpoints) > MOST_CHECKPOINTS:  # thin them out until they span the timeline
            if self._spacing * MOST_CHECKPOINTS > 1400 * self._tempo:
                del self._checkpoints[0]
            else:
                self._checkpoints, self._spacing = self._checkpoints[::2], 2 * self._spacing

    def forget_from(self, time: float) -> None:
        self._checkpoints[1:] = [each for each in self._checkpoints[1:] if each.time < time]

    def go_to(self, time: float, changes: Sequence[Experiment]) -> None:
        """Forwards or back."""
        time = max(time, self._checkpoints[0].time)
        latest = [each for each in self._checkpoints if each.time <= time][-1]
        if not latest.time <= self._time <= time:
            self._time = latest.time
            self._tile.restore(latest.records)
            self._set(latest.values)
        for change in changes:
            if self._time <= change.start_time < time:
                self._pass_stops(change.start_time)
                self._step_to(change.start_time)
                self._set(change.parameters)
        self._pass_stops(time)
        if self._time >= self._checkpoints[-1].time + self._spacing:
            self._remember()

        kept_time, kept = self._time, self._tile.records()
        self._step_to(time)
        self._shown_time, self._shown = time, self._tile.records()
        self._time = kept_time
        self._tile.restore(kept)

    def _set(self, values: Mapping[str, float]) -> None:
        self._values.update(values)
        self._tile.constants = self._kernel.code.steps.constants(self._values)

    def _pass_stops(self, time: float) -> None:
        """Those up to that time."""
        first, last = (math.floor(each / self.step + 1e-9) for each in (self._time, time))
        for stop in range(first + 1, last + 1):
            self._step_to(min(stop * self.step, time))
            self._work = max(1.0, float(self._attempts.sum()))

    def _step_to(self, time: float) -> None:
        """Each copy takes its own steps."""
        if time <= self._time:
            return
        self._values[END.name] = time
        self._tile.constants[self._end_places] = self._end_constants(self._values)
        self._status[self._status == ENDED] = CAREFUL
        self._attempts[:], self._aim[:] = 0, time
        samples = math.ceil((time - self._time) / self._values.get("sample_time", math.inf))
        if self._tile.advance(0, MOST_ATTEMPTS + 4 * samples, is_last=False):
            self._status[self._status == CAREFUL] = DIVERGED
        self._time = time

    def rows(self, wanted: Mapping[str, Node] | None = None) -> Columns:
        """One row a copy, of what a view needs or else of these formulas. A copy that cannot go on is NaN."""
        wanted = wanted or self._wanted
        status = self._shown[self._kernel.fields.index(STATUS)]
        records = np.where(status == DIVERGED, np.nan, self._shown)
        fields = {field.name: row for field, row in zip(self._kernel.fields, records, strict=True)}
        found = evaluate(wanted.values(), {**self._values, **fields, TIME.name: self._shown_time})
        return {
            name: np.broadcast_to(each, records.shape[1])
            for name, each in zip(wanted, found, strict=True)
        }
