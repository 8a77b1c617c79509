"""Bifurcation diagrams: what a section settles to, for each value of a parameter."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pendula.analysis.section import crossings, read_section, wrapped
from pendula.errors import InputError, notice, unknown
from pendula.mechanics.derivation import derive
from pendula.mechanics.drive import drive_period
from pendula.mechanics.values import Values
from pendula.simulation.experiment import Experiment
from pendula.simulation.faults import Diverged
from pendula.simulation.revision import revised
from pendula.simulation.run import STEPS_AT_ONCE, Array, Run, check_steps

PERIODS, SECONDS = 200, 100.0  # how long each value runs, with a drive and without
GOING_UP, GOING_DOWN = "going up", "going down"
NUDGE = 1e-6  # of each variable's size. A sweep would else stay on a rest that has become unstable.


class Bifurcation:
    """Each value runs from the experiment's start, and the first half of its time is left out as a transient.

    With `hysteresis` the values go up and then down, and each starts where the last ended.
    What is not given is as in the experiment's [bifurcation].
    """

    def __init__(
        self,
        experiment: Experiment,
        over: object = None,
        of: str | None = None,
        time: object = None,
        count: object = None,
        hysteresis: object = None,
    ) -> None:
        given = {"over": over, "of": of, "time": time, "count": count, "hysteresis": hysteresis}
        self.experiment = experiment = revised(replace(experiment, snapshot=None), bifurcation=given)
        settings = experiment.bifurcation
        if not (settings.over and settings.of):
            raise InputError("Give --over NAME=A:B and --of NAME, since the experiment has no diagram of its own.")
        self.span, self.of, self._time = settings.over, settings.of, settings.time
        self.values = np.linspace(self.span.low, self.span.high, settings.count)
        self.is_swept = settings.hysteresis
        if self.is_swept:
            self.values = np.concatenate([self.values, self.values[::-1]])
            if self.span.name in experiment.start:
                raise InputError(f"A sweep up and down needs a parameter, and {self.span.name} is a start value.")
        if self.span.name not in experiment.axis_names:
            raise unknown("parameter", self.span.name, experiment.axis_names)
        if self.of not in (columns := derive(experiment.system).columns):
            raise unknown("column", self.of, columns)
        for end in self.span[1:]:
            self.experiment.changed({self.span.name: end})
        read_section(self.experiment)
        if experiment.system.external and not experiment.controller:
            raise InputError(
                "A diagram cannot be drawn without the Python controller's file. Choose another controller."
            )

    @property
    def names(self) -> tuple[str, str]:
        """Of the table's two columns."""
        return f"{self.span.name}_start" if self.span.name == self.of else self.span.name, self.of

    @property
    def direction_name(self) -> str:
        """Of a sweep's third column, which is 1 on the way up and -1 on the way down."""
        return "sweep_direction" if "direction" in self.names else "direction"

    def columns(self) -> Iterator[tuple[float, Array]]:
        """Each value with its points, of which there are none if its run cannot start or go on."""
        return filter(None, self.work())

    def finished(self, progress: Callable[[float], None]) -> list[tuple[float, Array]]:
        """All of those, with a notice of any doubts."""
        columns = []
        for column in self.columns():
            columns.append(column)
            progress(len(columns) / len(self.values))
        notice(*self.doubts(columns))
        return columns

    def work(self) -> Iterator[tuple[float, Array] | None]:
        """The same, with None whenever a long run offers a chance to stop."""
        check_steps(self.experiment, self._end_of(self.experiment), len(self.values))
        ended: Values = {}
        for value in self.values.tolist():
            blocks = [np.empty(0)]
            try:
                run = self._run(value, ended)
                for block in self._settled(run):
                    blocks.append(block)
                    yield None
                ended = run.now() if self.is_swept else {}
            except (Diverged, InputError):
                blocks, ended = blocks[:1], {}
            yield value, np.concatenate(blocks)

    def doubts(self, columns: Sequence[tuple[float, Array]]) -> list[str]:
        empty = sum(not len(points) for _, points in columns)
        return [f"{empty} of {len(columns)} runs stopped early, or did not cross the section."] if empty else []

    def table(self, columns: Sequence[tuple[float, Array]]) -> dict[str, Array]:
        """A row for each point."""
        counts, (across, up) = np.array([len(points) for _, points in columns], int), self.names
        table = {across: np.repeat([value for value, _ in columns], counts)}
        table[up] = np.concatenate([[], *(points for _, points in columns)])
        if self.is_swept:
            table[self.direction_name] = np.where(np.arange(len(columns)) < len(self.values) / 2, 1, -1).repeat(counts)
        return table

    def _run(self, value: float, ended: Values) -> Run:
        """From where the last one ended, if this value allows that start."""
        experiment, sizes = self.experiment.changed({self.span.name: value}), self.experiment.scales.sizes
        for nudge in (NUDGE, 0) if ended else ():
            start = {name: ended[name] + nudge * sizes.get(name, 0) / i for i, name in enumerate(experiment.start, 1)}
            with suppress(InputError):
                return Run(experiment.starting_from({**start, "t": 0.0}))
        return Run(experiment)

    def _end_of(self, experiment: Experiment) -> float:
        section = read_section(experiment)
        return self._time or (PERIODS * section.value if section.is_stroboscopic else SECONDS * experiment.tempo)

    def _settled(self, run: Run) -> Iterator[Array]:
        """Blocks of points, which are empty during the transient."""
        experiment, section = run.experiment, read_section(run.experiment)
        end = self._end_of(experiment)
        yield from _passing(run, end / 2)
        for rows in crossings(run, section, end):
            yield wrapped(experiment, rows, self.of)
        if self.is_swept and (period := drive_period(experiment.system, experiment.parameters)):
            yield from _passing(run, period * math.ceil(run.time / period - 1e-9))  # where the next one's drive begins


def _passing(run: Run, time: float) -> Iterator[Array]:
    while not len(run.sample([max(time, run.time)], STEPS_AT_ONCE)["t"]):
        if run.fault:
            raise run.fault
        yield np.empty(0)
