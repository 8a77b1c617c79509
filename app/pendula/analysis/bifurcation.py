"""Bifurcation diagrams: the points that a section settles to, for each value of a parameter.

Each value is simply run, and the first half of the run is left out as a transient. Unless the user
has given the time, it is doubled until the points have settled onto a cycle, a torus or chaos.
`pendula.analysis.periodic` follows unstable orbits too, which no run can show.
"""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.analysis.parallel import Work, results_in_order
from pendula.analysis.section import crossings, join_blocks, plotted_column, read_section
from pendula.analysis.settling import PERTURBATION, has_settled
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import drive_period
from pendula.dynamics.statics.footing import Footing
from pendula.dynamics.statics.freedom import sizes_of
from pendula.errors import InputError, Message, Setting, notice, unknown
from pendula.experiment.experiment import Experiment
from pendula.experiment.revision import revised
from pendula.model.values import Values
from pendula.progress import Progress
from pendula.simulation.faults import Diverged
from pendula.simulation.run import STEPS_AT_ONCE, Array, Run, check_steps

# How long each value usually runs, on a stroboscopic section and on any other.
USUAL_PERIODS = 200
USUAL_SECONDS = 100.0
MAX_EXTENSION = 32  # times the usual time, for a run that has not settled

# The groups of points, as a plot's key names them.
GOING_UP = "going up"
GOING_DOWN = "going down"
SETTLED = "settled"
NOT_SETTLED = "not settled"


class DiagramColumn(NamedTuple):
    """The points above one value of the parameter.

    Attributes:
        value: The parameter's value.
        points: The plotted column at each crossing. There are none if the run failed.
        is_settled: Whether the transient had died away.
    """

    value: float
    points: Array
    is_settled: bool = True


class Bifurcation:
    """The settings of a bifurcation diagram, and the work of computing it.

    An argument that is None stays as the experiment's [bifurcation] has it.

    Args:
        experiment: The system, its start and its section.
        over: The parameter or start value and its range, as in "a=1:1.5".
        of: The column to plot.
        time: How long each value runs, in seconds.
        count: The number of values.
        hysteresis: Whether to sweep up and then down, with each run starting where the last ended.
            Otherwise each starts from the experiment's start.

    Attributes:
        span: The parameter's name and range.
        values: Its values, in the order in which they run.
        is_swept: Whether they go up and then down.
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
        self.experiment = revised(replace(experiment, snapshot=None), bifurcation=given)
        settings = self.experiment.bifurcation
        if not (settings.over and settings.of):
            needed = Message(Setting("over", "NAME=A:B"), " and ", Setting("of", "NAME"))
            reason = ", since the experiment has no diagram of its own."
            raise InputError(Message("Give ", needed, reason))
        self.span = settings.over
        self.of = settings.of
        self._given_time = settings.time
        self.is_swept = settings.hysteresis
        self.values = np.linspace(self.span.low, self.span.high, settings.count)
        if self.is_swept:
            self.values = np.concatenate([self.values, self.values[::-1]])
        self._check_settings()

    def _check_settings(self) -> None:
        """Raise `InputError` for a diagram that cannot be drawn, before any work is done."""
        experiment = self.experiment
        name = self.span.name
        if self.is_swept and name in experiment.start:
            raise InputError(f"A sweep up and down needs a parameter, and {name} is a start value.")
        if name not in experiment.axis_names:
            raise unknown("parameter", name, experiment.axis_names)
        columns = derive(experiment.system).columns
        if self.of not in columns:
            raise unknown("column", self.of, columns)
        # These calls are made only for the errors that they raise.
        experiment.changed({name: self.span.low})
        experiment.changed({name: self.span.high})
        read_section(experiment)
        if experiment.system.external and not experiment.controller:
            raise InputError(
                "A diagram cannot be drawn without the Python controller's file. "
                "Choose another controller."
            )

    @property
    def names(self) -> tuple[str, str]:
        """The names of the table's first two columns: the parameter, and what is plotted."""
        if self.span.name == self.of:
            return f"{self.span.name}_start", self.of
        return self.span.name, self.of

    @property
    def direction_name(self) -> str:
        """The name of a sweep's third column, which is 1 on the way up and -1 on the way down."""
        return "sweep_direction" if "direction" in self.names else "direction"

    @property
    def settled_name(self) -> str:
        """The name of a last column, which is 0 where a run has not settled.

        The table has no such column if every run has settled.
        """
        return f"has_{SETTLED}" if SETTLED in self.names else SETTLED

    def compute(self, progress: Progress) -> list[DiagramColumn]:
        """Compute every column, and give a notice of any doubts.

        Args:
            progress: Is told the fraction that is done.
        """
        columns = []
        with closing(self.work() if self.is_swept else self._side_by_side()) as steps:
            for column in steps:
                if column is not None:
                    columns.append(column)
                    progress(len(columns) / len(self.values))
        notice(*self.doubts(columns))
        return columns

    def work(self) -> Generator[DiagramColumn | None, None, None]:
        """Yield a column for each value, and None whenever a long run offers a chance to stop.

        A value whose run is refused or diverges gets an empty column. In a sweep up and down, each
        run starts from the state in which the last one ended.
        """
        self._check_steps()
        last_state: Values = {}
        for value in self.values.tolist():
            column, last_state = yield from self._column(value, last_state)
            yield column

    def _side_by_side(self) -> Generator[DiagramColumn, None, None]:
        """Yield the columns of a diagram that is not swept, which all cores compute."""
        self._check_steps()
        works = (self._column(value, {}) for value in self.values.tolist())
        with closing(results_in_order(self.experiment.system, works)) as results:
            for column, _ in results:
                yield column

    def _check_steps(self) -> None:
        check_steps(self.experiment, self._usual_time(self.experiment), len(self.values))

    def _column(self, value: float, last_state: Values) -> Work[tuple[DiagramColumn, Values]]:
        """Run one value. Give its column, and the state from which a sweep goes on."""
        try:
            run = self._start_run(value, last_state)
            points, is_settled = yield from self._run_until_settled(run)
            return DiagramColumn(value, points, is_settled), run.now() if self.is_swept else {}
        except (Diverged, InputError):
            return DiagramColumn(value, np.empty(0)), {}

    def doubts(self, columns: Sequence[DiagramColumn]) -> list[str]:
        """Give notices of the `columns` that are empty or have not settled."""
        notices = []
        empty = sum(not len(column.points) for column in columns)
        if empty:
            notices.append(
                f"{empty} of {len(columns)} runs stopped early, or did not cross the section."
            )
        unsettled = sum(not column.is_settled for column in columns)
        if unsettled:
            notices.append(
                f"{unsettled} of {len(columns)} runs have not settled, and are marked. "
                "Give a longer time."
            )
        return notices

    def table(self, columns: Sequence[DiagramColumn]) -> dict[str, Array]:
        """Lay out the `columns` as a table with a row for each point."""
        counts = np.array([len(column.points) for column in columns], int)
        across, up = self.names
        table = {
            across: np.repeat([column.value for column in columns], counts),
            up: np.concatenate([[], *(column.points for column in columns)]),
        }
        if self.is_swept:
            is_going_up = np.arange(len(columns)) < len(self.values) / 2
            table[self.direction_name] = np.where(is_going_up, 1, -1).repeat(counts)
        settled = [int(column.is_settled) for column in columns]
        if not all(settled):
            table[self.settled_name] = np.repeat(settled, counts)
        return table

    def groups(self, table: Mapping[str, Array]) -> dict[str, NDArray[np.bool_]]:
        """Group the rows of a `table` that are drawn alike, as masks by their names in a key."""
        is_settled = table.get(self.settled_name, np.ones(len(table[self.of]))) > 0
        if self.is_swept:
            is_going_up = table[self.direction_name] > 0
            groups = {GOING_UP: is_settled & is_going_up, GOING_DOWN: is_settled & ~is_going_up}
        else:
            groups = {SETTLED: is_settled}
        if not is_settled.all():
            groups[NOT_SETTLED] = ~is_settled
        return groups

    def _start_run(self, value: float, last_state: Values) -> Run:
        """Start from `last_state` if there is one and this value allows it, or else afresh.

        Args:
            value: The parameter's value for this run.
            last_state: The last row of the previous value's run, by column name. It may be empty.
        """
        experiment = self.experiment.changed({self.span.name: value})
        # What events remember may be a time, or belong to another value. So it is not carried on.
        if not last_state or experiment.system.trigger_memory:
            return Run(experiment)
        sizes = self.experiment.scales.sizes
        # Unperturbed, a sweep would stay on an equilibrium that has become unstable.
        for perturbation in (PERTURBATION, 0):
            # Each variable moves by a different fraction of its usual size, to break any symmetry.
            start = {
                name: last_state[name] + perturbation * sizes.get(name, 0) / number
                for number, name in enumerate(experiment.start, 1)
            }
            if experiment.system.needs_contact_solver:  # what rests must not be made to hop
                point = {**experiment.parameters, **{name: last_state[name] for name in start}}
                large = sizes_of(experiment.system, experiment.parameters, point)
                start |= Footing(experiment.system, experiment.parameters, point, large).kept_on(
                    start
                )
            with suppress(InputError):
                return Run(experiment.starting_from({**start, "t": 0.0}))
        return Run(experiment)

    def _usual_time(self, experiment: Experiment) -> float:
        """Give the seconds for which a value runs before it is first judged."""
        section = read_section(experiment)
        if self._given_time:
            return self._given_time
        if section.is_stroboscopic:
            # A stroboscopic section's value is its period.
            return USUAL_PERIODS * section.value
        # The tempo is 1, unless the system is far quicker or slower than everyday ones.
        return USUAL_SECONDS * experiment.tempo

    def _run_until_settled(self, run: Run) -> Work[tuple[Array, bool]]:
        """Double the run's time until it settles, and yield at each chance to cancel.

        A time that the user gave is never doubled, and any other grows at most `MAX_EXTENSION`
        times. Each try judges only the second half of the run so far.

        Returns:
            The points in the last half of a usual time, and whether they have settled.
        """
        experiment = run.experiment
        section = read_section(experiment)
        usual_time = self._usual_time(experiment)
        end = usual_time
        yield from _advance(run, end / 2)
        while True:
            start = run.snapshot()
            blocks = [run.sample([])]  # no rows, but it names the columns
            for block in crossings(run, section, end):
                blocks.append(block)
                yield None
            rows = join_blocks(blocks)
            is_settled = yield from has_settled(experiment, self.of, start, rows, end)
            if is_settled or self._given_time or end >= MAX_EXTENSION * usual_time:
                break
            end *= 2

        if self.is_swept:
            yield from _finish_drive_period(run)
        # The factor leaves out a crossing on the boundary itself, however its time is rounded.
        is_shown = rows["t"] > (end - usual_time / 2) * (1 + 1e-12)
        points = plotted_column(experiment, rows, self.of)[is_shown]
        return points, is_settled or not len(points)


def _finish_drive_period(run: Run) -> Iterator[None]:
    """Go on to the end of any drive's period, which is the phase at which the next run starts."""
    period = drive_period(run.experiment.system, run.experiment.parameters)
    if period:
        yield from _advance(run, period * math.ceil(run.time / period - 1e-9))


def _advance(run: Run, time: float) -> Iterator[None]:
    """Take the run to `time`, and yield after each batch of steps. Raises `Diverged`."""
    while True:
        reached = run.sample([max(time, run.time)], STEPS_AT_ONCE)
        # There is no row if the steps ran out, or the run failed, before that time.
        if len(reached["t"]):
            return
        if run.fault:
            raise run.fault
        yield None
