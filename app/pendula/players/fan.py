"""Thousands of copies that start almost alike, stepped as the pixels of a map one pixel high."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pendula.algebra.graph import Node, evaluate, substitute
from pendula.errors import InputError
from pendula.maps.adaptive import AIM, END, TOLERANCE, adaptive_kernel
from pendula.maps.cpu import cpu_backend
from pendula.maps.fixed import fixed_kernel
from pendula.maps.kernel import CAREFUL, DIVERGED, DT, ENDED, STATUS, STEPS, TARGET, scale_values
from pendula.maps.measures import measure_of
from pendula.mechanics.equations import TIME
from pendula.mechanics.events import SLACK
from pendula.players.ghosts import from_the_present, neighbours, patch
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Array, Columns, Run

STEP, LONGEST_STEP = 0.0025, 0.1  # of RK4 in f64: in everyday seconds, and in the system's own time
ACCURACY, SPARE_ATTEMPTS = 1e-8, 5000  # for adaptive steps. The last bounces before a rest take hundreds.
MOST_CHECKPOINTS = 48
MOST_AT_ONCE = 4e8  # lines of arithmetic in a frame


class Fan:
    def __init__(self, main: Run) -> None:
        experiment = from_the_present(main)
        if experiment.system.external:
            raise InputError("fan: it cannot run a controller that is Python code. Set it to 0.")
        count, measure = experiment.view.fan, measure_of(experiment.system, "value:0", ())
        # Fixed steps would meet each impact late, and so part the copies from the run by more than from each other.
        kind = adaptive_kernel if experiment.scene.spec and experiment.system.contacts else fixed_kernel
        self._kernel = kernel = kind(experiment.system, measure, ("#column", "#row"), "f64")
        self._wanted = kernel.equations.columns | kernel.equations.drawn
        self._wanted.pop("energy", None)
        self._tempo = experiment.tempo
        self.step = min(STEP * self._tempo, LONGEST_STEP * experiment.scales.time)
        self._values = {**experiment.parameters, **scale_values(experiment.scales), DT.name: self.step, TARGET.name: 0}
        self._values |= {TOLERANCE.name: ACCURACY, END.name: self.step}
        task = kernel.code.task(np.zeros(count), np.zeros(1), self._values)
        self._tile, self._steps = cpu_backend(kernel).tile(task, range(count)), round(main.time / self.step)
        offsets = experiment.view.offset * np.linspace(-0.5, 0.5, count)
        self._start(
            patch(experiment, count) if experiment.view.rate_offset else neighbours(experiment, offsets), main.time
        )
        self._checkpoints: list[tuple[int, Array, dict[str, float]]] = []
        self._spacing = round(self._tempo / self.step)
        self._remember()
        # The time that fits a frame.
        self.stride = self.step * max(1, MOST_AT_ONCE / count / kernel.lines)

    def _start(self, starts: Columns, time: float) -> None:
        flow, records = self._kernel.flow, self._tile.records()
        settled = substitute(flow.settled, flow.start)
        known = {**self._values, **starts, TIME.name: time, SLACK.name: self.step / 2}
        state = dict(zip(settled, evaluate(settled.values(), known), strict=True))
        state |= {STATUS: self._kernel.first_status, STEPS: self._steps, TIME: self._steps * self.step}
        for row, field in zip(records, self._kernel.fields, strict=True):
            row[:] = state.get(field, row)
        self._tile.restore(records)

    def _remember(self) -> None:
        self._checkpoints.append((self._steps, self._tile.records(), dict(self._values)))
        if len(self._checkpoints) > MOST_CHECKPOINTS:  # thin them out until they span the timeline
            if self._spacing * self.step * MOST_CHECKPOINTS > 1400 * self._tempo:
                del self._checkpoints[0]
            else:
                self._checkpoints, self._spacing = self._checkpoints[::2], 2 * self._spacing

    def forget_from(self, time: float) -> None:
        self._checkpoints[1:] = [each for each in self._checkpoints[1:] if each[0] < self._steps_by(time)]

    def go_to(self, time: float, changes: Sequence[Experiment]) -> None:
        """Forwards or back. A change of parameters counts from the step in which it was made."""
        target = max(self._steps_by(time), self._checkpoints[0][0])
        steps, records, values = [each for each in self._checkpoints if each[0] <= target][-1]
        if not steps <= self._steps <= target:
            self._steps = steps
            self._tile.restore(records)
            self._values.update(values)
        for change in changes:
            if self._steps <= self._steps_by(change.start_time) < target:
                self._advance(self._steps_by(change.start_time))
                self._values.update(change.parameters)
        self._advance(target)
        if self._steps >= self._checkpoints[-1][0] + self._spacing:
            self._remember()

    def _advance(self, steps: int) -> None:
        self._tile.constants = self._kernel.code.steps.constants(self._values | {END.name: steps * self.step})
        if not self._kernel.is_adaptive:
            self._tile.advance(self._steps, steps, is_last=False)
        elif steps > self._steps:
            self._adapt(steps)
        self._steps = steps

    def _adapt(self, steps: int) -> None:
        """Each copy takes its own steps to the time of that many fixed ones. One that needs far more is given up."""
        fields = dict(zip(self._kernel.fields, records := self._tile.records(), strict=True))
        fields[STATUS][fields[STATUS] == ENDED] = CAREFUL
        fields[STEPS][:], fields[AIM][:] = 0, steps * self.step
        self._tile.restore(records)
        if self._tile.advance(0, SPARE_ATTEMPTS + 20 * (steps - self._steps), is_last=False):
            fields = dict(zip(self._kernel.fields, records := self._tile.records(), strict=True))
            fields[STATUS][fields[STATUS] != ENDED] = DIVERGED
            self._tile.restore(records)

    def rows(self, wanted: Mapping[str, Node] | None = None) -> Columns:
        """One row a copy, of what a view needs or else of these formulas. A copy that cannot go on is NaN."""
        wanted = wanted or self._wanted
        records = self._tile.records()
        status = records[self._kernel.fields.index(STATUS)]
        records = np.where(status == DIVERGED, np.nan, records)
        fields = {field.name: row for field, row in zip(self._kernel.fields, records, strict=True)}
        found = evaluate(wanted.values(), {**self._values, **fields, TIME.name: self._steps * self.step})
        return {name: np.broadcast_to(each, records.shape[1]) for name, each in zip(wanted, found, strict=True)}

    def _steps_by(self, time: float) -> int:
        return math.floor(time / self.step + 1e-6)
