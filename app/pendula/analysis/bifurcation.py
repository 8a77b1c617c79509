"""Bifurcation diagrams: what a section settles to, for each value of a parameter."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pendula.analysis.section import crossings, read_section, wrapped
from pendula.errors import InputError, notice, unknown
from pendula.mechanics.derivation import derive
from pendula.simulation.experiment import Experiment
from pendula.simulation.faults import Diverged
from pendula.simulation.revision import revised
from pendula.simulation.run import STEPS_AT_ONCE, Array, Run

PERIODS, SECONDS = 200, 100.0  # how long each value runs, with a drive and without


class Bifurcation:
    """Each value runs from the experiment's start, and the first half of its time is left out as a transient.

    What is not given is as in the experiment's [bifurcation].
    """

    def __init__(
        self,
        experiment: Experiment,
        over: object = None,
        of: str | None = None,
        time: object = None,
        count: object = None,
    ) -> None:
        given = {"over": over, "of": of, "time": time, "count": count}
        self.experiment = experiment = revised(replace(experiment, snapshot=None), bifurcation=given)
        settings = experiment.bifurcation
        if not (settings.over and settings.of):
            raise InputError("Give --over NAME=A:B and --of NAME, since the experiment has no diagram of its own.")
        self.span, self.of, self._time = settings.over, settings.of, settings.time
        self.values = np.linspace(self.span.low, self.span.high, settings.count)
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
        for value in self.values.tolist():
            blocks = [np.empty(0)]
            try:
                for block in self._settled(self.experiment.changed({self.span.name: value})):
                    blocks.append(block)
                    yield None
            except (Diverged, InputError):
                del blocks[1:]
            yield value, np.concatenate(blocks)

    def doubts(self, columns: Sequence[tuple[float, Array]]) -> list[str]:
        empty = sum(not len(points) for _, points in columns)
        return [f"{empty} of {len(columns)} runs stopped early, or did not cross the section."] if empty else []

    def table(self, columns: Sequence[tuple[float, Array]]) -> dict[str, Array]:
        """A row for each point."""
        values = np.repeat([value for value, _ in columns], [len(points) for _, points in columns])
        return dict(zip(self.names, (values, np.concatenate([[], *(points for _, points in columns)])), strict=True))

    def _settled(self, experiment: Experiment) -> Iterator[Array]:
        """Blocks of points, which are empty during the transient."""
        run, section = Run(experiment), read_section(experiment)
        end = self._time or (PERIODS * section.value if section.is_stroboscopic else SECONDS * experiment.tempo)
        while not len(run.sample([end / 2], STEPS_AT_ONCE)["t"]):
            if run.fault:
                raise run.fault
            yield np.empty(0)
        for rows in crossings(run, section, end):
            yield wrapped(experiment, rows, self.of)
