"""Bifurcation diagrams: what a section settles to, for each value of a parameter."""

import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.analysis.energy import keeps_energy
from pendula.analysis.section import crossings, read_section, wrapped
from pendula.analysis.settling import APART, FORGOTTEN, Points, is_steady, may_be_chaos
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import drive_period, is_driven
from pendula.errors import InputError, notice, unknown
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.experiment.revision import revised
from pendula.model.values import Values
from pendula.simulation.faults import Diverged
from pendula.simulation.run import STEPS_AT_ONCE, Array, Columns, Run, check_steps

PERIODS, SECONDS = 200, 100.0  # how long each value runs, with a drive and without
GOING_UP, GOING_DOWN = "going up", "going down"
NUDGE = 1e-6  # of each variable's size. A sweep would else stay on a rest that has become unstable.
LONGEST = 32  # times the usual time, for a run that has not settled
SETTLED, NOT_SETTLED = "settled", "not settled"


class Column(NamedTuple):
    value: float
    points: Array
    is_settled: bool = True


class Bifurcation:
    """Each value runs from the experiment's start, and the first half of its time is left out as a transient.

    Unless the time is given, it is doubled until the points have settled: onto a cycle, a torus or chaos.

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
        self.experiment = experiment = revised(
            replace(experiment, snapshot=None), bifurcation=given
        )
        settings = experiment.bifurcation
        if not (settings.over and settings.of):
            raise InputError(
                "Give --over NAME=A:B and --of NAME, since the experiment has no diagram of its own."
            )
        self.span, self.of, self._time = settings.over, settings.of, settings.time
        self.values = np.linspace(self.span.low, self.span.high, settings.count)
        self.is_swept = settings.hysteresis
        if self.is_swept:
            self.values = np.concatenate([self.values, self.values[::-1]])
            if self.span.name in experiment.start:
                raise InputError(
                    f"A sweep up and down needs a parameter, and {self.span.name} is a start value."
                )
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

    @property
    def settled_name(self) -> str:
        """Of a last column, which is 0 for the points of a run that has not settled. It is left out if all have."""
        return f"has_{SETTLED}" if SETTLED in self.names else SETTLED

    def columns(self) -> Iterator[Column]:
        """Each value with its points, of which there are none if its run cannot start or go on."""
        return filter(None, self.work())

    def finished(self, progress: Callable[[float], None]) -> list[Column]:
        """All of those, with a notice of any doubts."""
        columns = []
        for column in self.columns():
            columns.append(column)
            progress(len(columns) / len(self.values))
        notice(*self.doubts(columns))
        return columns

    def work(self) -> Iterator[Column | None]:
        """The same, with None whenever a long run offers a chance to stop."""
        check_steps(self.experiment, self._end_of(self.experiment), len(self.values))
        ended: Values = {}
        for value in self.values.tolist():
            try:
                run = self._run(value, ended)
                points, is_settled = yield from self._settle(run)
                ended = run.now() if self.is_swept else {}
            except (Diverged, InputError):
                points, is_settled, ended = np.empty(0), True, {}
            yield Column(value, points, is_settled)

    def doubts(self, columns: Sequence[Column]) -> list[str]:
        empty = sum(not len(column.points) for column in columns)
        found = (
            [f"{empty} of {len(columns)} runs stopped early, or did not cross the section."]
            if empty
            else []
        )
        if unsettled := sum(not column.is_settled for column in columns):
            found.append(
                f"{unsettled} of {len(columns)} runs have not settled, and are marked. Give a longer time."
            )
        return found

    def table(self, columns: Sequence[Column]) -> dict[str, Array]:
        """A row for each point."""
        counts, (across, up) = np.array([len(column.points) for column in columns], int), self.names
        table = {across: np.repeat([column.value for column in columns], counts)}
        table[up] = np.concatenate([[], *(column.points for column in columns)])
        if self.is_swept:
            table[self.direction_name] = np.where(
                np.arange(len(columns)) < len(self.values) / 2, 1, -1
            ).repeat(counts)
        if not all(column.is_settled for column in columns):
            table[self.settled_name] = np.repeat(
                [int(column.is_settled) for column in columns], counts
            )
        return table

    def groups(self, table: Mapping[str, Array]) -> dict[str, NDArray[np.bool_]]:
        """The rows that are drawn alike, by their names in a key."""
        is_settled = table.get(self.settled_name, np.ones(len(table[self.of]))) > 0
        found = {SETTLED: is_settled}
        if self.is_swept:
            is_up = table[self.direction_name] > 0
            found = {GOING_UP: is_settled & is_up, GOING_DOWN: is_settled & ~is_up}
        return found if is_settled.all() else found | {NOT_SETTLED: ~is_settled}

    def _run(self, value: float, ended: Values) -> Run:
        """From where the last one ended, if this value allows that start."""
        experiment, sizes = (
            self.experiment.changed({self.span.name: value}),
            self.experiment.scales.sizes,
        )
        for nudge in (NUDGE, 0) if ended else ():
            start = {
                name: ended[name] + nudge * sizes.get(name, 0) / i
                for i, name in enumerate(experiment.start, 1)
            }
            with suppress(InputError):
                return Run(experiment.starting_from({**start, "t": 0.0}))
        return Run(experiment)

    def _end_of(self, experiment: Experiment) -> float:
        section = read_section(experiment)
        return self._time or (
            PERIODS * section.value if section.is_stroboscopic else SECONDS * experiment.tempo
        )

    def _settle(self, run: Run) -> Generator[None, None, tuple[Array, bool]]:
        """Returns the points of the last stretch, which is half the usual time, and whether they have settled."""
        experiment, section = run.experiment, read_section(run.experiment)
        end = usual_end = self._end_of(experiment)
        yield from _passing(run, end / 2)
        while True:
            before, blocks = run.snapshot(), [run.sample([])]
            for rows in crossings(run, section, end):
                blocks.append(rows)
                yield None
            rows = {
                name: np.concatenate([block[name] for block in blocks]) for name in ("t", self.of)
            }
            is_settled = yield from self._has_settled(experiment, before, rows, end)
            if is_settled or self._time or end >= LONGEST * usual_end:
                break
            end *= 2
        if self.is_swept and (period := drive_period(experiment.system, experiment.parameters)):
            yield from _passing(
                run, period * math.ceil(run.time / period - 1e-9)
            )  # where the next one's drive begins
        is_shown = rows["t"] > (end - usual_end / 2) * (1 + 1e-12)
        return wrapped(experiment, rows, self.of)[is_shown], is_settled or not is_shown.any()

    def _has_settled(
        self, experiment: Experiment, before: Snapshot, rows: Columns, end: float
    ) -> Generator[None, None, bool]:
        """For the points from that moment to the end. A system that keeps its energy has no transient."""
        if not len(rows["t"]) or (keeps_energy(experiment) and not experiment.system.contacts):
            return True
        points = self._comparable(rows)
        size = (
            1.0
            if np.iscomplexobj(points)
            else experiment.scales.sizes.get(self.of) or np.abs(points).max()
        )
        size = max(size, float(np.abs(points - points[-1]).max()))
        if is_steady(points, size):
            return True
        if not may_be_chaos(points, size):
            return False
        # A twin tells chaos, in which it parts from the run, from a slow transient, in which it does not.
        nudges = {
            name: NUDGE * each / i
            for i, (name, each) in enumerate(experiment.scales.sizes.items(), 1)
        }
        nudged = {name: each + nudges.get(name, 0) for name, each in before.state.items()}
        twin, section = (
            Run(replace(experiment, snapshot=Snapshot(before.time, nudged))),
            read_section(experiment),
        )
        twin.stepper.project()
        gaps = np.zeros(0)
        with suppress(Diverged):
            for block in crossings(twin, section, end):
                theirs = self._comparable(block)[: len(points) - len(gaps)]
                gaps = np.append(gaps, np.abs(theirs - points[len(gaps) :][: len(theirs)]))
                if gaps.max(initial=0) > APART * size:
                    return True
                yield None
        # Under noise, or a drive that the section does not follow, it is enough that the start is forgotten.
        is_shaken = not section.is_stroboscopic and (
            is_driven(experiment.system) or experiment.system.sampled
        )
        return bool(is_shaken and len(gaps) and gaps[-3:].max() < FORGOTTEN * size)

    def _comparable(self, rows: Columns) -> Points:
        is_angle = (
            self.of in derive(self.experiment.system).angles and self.experiment.scene.is_periodic
        )
        return np.exp(1j * rows[self.of]) if is_angle else rows[self.of]


def _passing(run: Run, time: float) -> Iterator[None]:
    while not len(run.sample([max(time, run.time)], STEPS_AT_ONCE)["t"]):
        if run.fault:
            raise run.fault
        yield None
