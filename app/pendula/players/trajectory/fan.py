"""The fan: thousands of copies of a run that start almost alike.

They are stepped as the pixels of a map that is one pixel high, by the maps' adaptive kernel. Each
copy takes its own steps, but all end a step at each *stop*, 50 times in an everyday second. The
state is kept only at stops and at changes of the values. Any other time is reached by a further
step that is then thrown away, so the path does not depend on when it is looked at.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.graph import Node, dependents, evaluate, substitute, variable
from pendula.codegen.floats import evaluator
from pendula.dynamics.constraints.assembly import HELD
from pendula.dynamics.constraints.map_starts import AxisFollowers
from pendula.dynamics.constraints.projection import ConstraintResiduals
from pendula.dynamics.derivation import derive
from pendula.dynamics.events.base import USUAL_SLACK
from pendula.dynamics.kinematics import TIME, kinematics_of
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.maps.adaptive import AIM, END, IS_OVER, TOLERANCE, adaptive_kernel
from pendula.maps.cpu import cpu_backend
from pendula.maps.kernel import CAREFUL, DIVERGED, DT, ENDED, STATUS, STEPS, TARGET, scale_values
from pendula.maps.measures import measure_of
from pendula.players.trajectory.ghosts import (
    from_the_present,
    offset_coordinate,
    offset_starts,
    start_point,
)
from pendula.simulation.run import Array, Columns, Run

STOP_INTERVAL = 1 / 50  # everyday seconds
STEP_TOLERANCE = 1e-11
MAX_ATTEMPTS = 20_000  # steps between two stops. A copy that needs more is given up.
ATTEMPTS_PER_SAMPLE = 4  # further ones, for each sample that a controller takes
MAX_OPERATIONS_PER_FRAME = 4e8  # lines of generated arithmetic
MIN_STOPS_PER_FRAME = 0.125
MAX_CHECKPOINTS = 48
MAX_CHECKPOINT_SPAN = 1400  # everyday seconds, about twice what the timeline can rewind
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))

# A map's kernel needs two axes. These are no value of any system, so they change nothing.
UNUSED_AXES = ("#column", "#row")


class _FanCheckpoint(NamedTuple):
    """A time to come back to, with all the copies' records and the kernel's values there."""

    time: float
    records: Array
    values: dict[str, float]


class Fan:
    """The copies that the view's settings ask for, which start round the present state of `main`.

    A copy's *record* is its state, with its status and whatever else the kernel keeps.

    Attributes:
        stop_interval: The simulated time between two stops, in s.
    """

    def __init__(self, main: Run) -> None:
        experiment = from_the_present(main)
        if experiment.system.external:
            raise InputError("fan: it cannot run a controller that is Python code. Set it to 0.")
        self._tempo = experiment.tempo
        self.stop_interval = STOP_INTERVAL * self._tempo
        starts = _fan_starts(experiment)
        # A parameter that follows the start differs between the copies, as their states do.
        self._own_parameters = [name for name in starts if name not in experiment.start]
        self._leading_starts = {
            name: starts[name] for name in _spread_names(experiment) if self._own_parameters
        }
        self._set_up_kernel(experiment)
        self._make_tile(experiment.view.fan)
        self._drawn_formulas = self._kernel.equations.columns | self._kernel.equations.drawn
        self._drawn_formulas.pop("energy", None)  # which no view draws

        self._time = main.time  # of the records in the tile
        self._set_starts(starts, experiment.memory)
        self._shown_time = main.time
        self._shown_records = self._tile.records()
        self._attempts_per_stop = float(experiment.view.fan)  # of all copies, at the last stop
        self._checkpoints: list[_FanCheckpoint] = []
        self._checkpoint_interval = self._tempo
        self._add_checkpoint()

    def _set_up_kernel(self, experiment: Experiment) -> None:
        """Make the kernel of an adaptive phase map that measures nothing, and its values."""
        names = tuple(experiment.numbers)
        no_measure = measure_of(experiment.system, "value:0", names, experiment.run.until)
        own = AxisFollowers(tuple((x, x) for x in map(variable, self._own_parameters)))
        kernel = adaptive_kernel(experiment.system, no_measure, UNUSED_AXES, "f64", followers=own)
        self._kernel = kernel
        self._values = {
            **experiment.parameters,
            **scale_values(experiment.scales),
            DT.name: self.stop_interval,
            TARGET.name: 0,
            TOLERANCE.name: STEP_TOLERANCE,
            END.name: self.stop_interval,
        }
        # The end time changes at every stop, so the constants that depend on it are kept apart.
        constants = kernel.code.steps.constant_formulas
        varying = dependents(constants, [END])
        self._end_indices = [index for index, node in enumerate(constants) if node in varying]
        self._end_constants = evaluator([constants[index] for index in self._end_indices])

    def _make_tile(self, count: int) -> None:
        """Make a row of `count` pixels, which holds the copies' states and steps them together."""
        kernel = self._kernel
        task = kernel.code.inputs(np.zeros(count), np.zeros(1), self._values)
        self._tile = cpu_backend(kernel).tile(task, range(count))

        # Views into the tile, with an entry for each copy.
        self._status = self._tile.field(kernel.fields.index(STATUS))
        self._attempts = self._tile.field(kernel.fields.index(STEPS))
        self._aimed_step = self._tile.field(kernel.fields.index(AIM))
        self._is_over = np.zeros_like(self._status)
        if kernel.measure.until:
            self._is_over = self._tile.field(kernel.fields.index(IS_OVER))

    def copy(self) -> "Fan":
        """Make a fan with the same past and present, which plays apart from this one."""
        records = self._tile.records()
        other = copy.copy(self)
        other._values = self._values.copy()
        other._checkpoints = self._checkpoints.copy()
        other._make_tile(records.shape[1])
        other._tile.restore(records)
        return other

    def _set_starts(self, starts: Columns, memory: Mapping[str, float]) -> None:
        """Put each copy at its start, after any events that are due there.

        `starts` has the start values that differ between the copies, by name, each of (copies,).
        `memory` is what the main run's events have set so far, if it is past its start.
        """
        flow = self._kernel.flow
        # The state after those events, as formulas in the start values. The slack is the time
        # within which an event counts as due.
        settled = substitute(substitute(flow.settled, USUAL_SLACK), flow.start_with(memory))
        inputs = {**self._values, **starts, **memory, TIME.name: self._time}
        state = dict(zip(settled, evaluate(settled.values(), inputs), strict=True))
        # CAREFUL is the status of a copy that is running.
        state |= {STATUS: CAREFUL, TIME: self._time, IS_OVER: 0}
        self._set_fields({variable(name): starts[name] for name in self._own_parameters} | state)

    def _set_fields(self, state: Mapping[Node, Any]) -> None:
        """Give some of the kernel's fields a number, or one for each copy."""
        # A row for each field of the kernel, and a column for each copy.
        records = self._tile.records()
        for row, field in zip(records, self._kernel.fields, strict=True):
            if field in state:
                row[:] = state[field]
        self._tile.restore(records)

    @property
    def time_per_frame(self) -> float:
        """The simulated time that it can cover in one frame of the window, in s."""
        # A stop is a time at which all copies end a step. `lines` counts one step's operations.
        stops = MAX_OPERATIONS_PER_FRAME / self._attempts_per_stop / self._kernel.lines
        return self.stop_interval * max(MIN_STOPS_PER_FRAME, stops)

    def go_to(self, time: float, changes: Sequence[Experiment]) -> None:
        """Go forwards or back.

        It steps on from the present, or from a checkpoint if that is nearer or the time is past.

        Args:
            time: In s. One before the fan was made counts as that moment.
            changes: The main run's changes of the values, in order, each with its start time.
        """
        time = max(time, self._checkpoints[0].time)
        self._restore_if_nearer(time)
        for change in changes:
            if self._time <= change.start_time < time:
                self._pass_stops(change.start_time)
                self._step_to(change.start_time)
                self._take_change(change)
        self._pass_stops(time)
        if self._time >= self._checkpoints[-1].time + self._checkpoint_interval:
            self._add_checkpoint()
        self._show(time)

    def rows(self, formulas: Mapping[str, Node] | None = None) -> Columns:
        """Evaluate `formulas`, by default those that a view draws, for each copy at the present.

        Returns:
            An array of shape (copies,) for each name. A copy that could not go on is NaN.
        """
        if not formulas:
            formulas = self._drawn_formulas
        # The records have a row for each of the kernel's fields, and a column for each copy.
        fields = self._kernel.fields
        status = self._shown_records[fields.index(STATUS)]
        records = np.where(status == DIVERGED, np.nan, self._shown_records)
        state = {field.name: row for field, row in zip(fields, records, strict=True)}
        inputs = {**self._values, **state, TIME.name: self._shown_time}
        results = evaluate(formulas.values(), inputs)
        return {
            name: np.broadcast_to(result, len(status))
            for name, result in zip(formulas, results, strict=True)
        }

    def forget_from(self, time: float) -> None:
        """Drop the checkpoints from `time` on, as the future has changed. The first one stays."""
        first, *later = self._checkpoints
        self._checkpoints = [first, *(point for point in later if point.time < time)]

    def _add_checkpoint(self) -> None:
        """Keep the present as a checkpoint, to come back to.

        If there are then too many, every other one goes and their interval doubles. Once they span
        more than can be rewound, the oldest goes instead.
        """
        checkpoint = _FanCheckpoint(self._time, self._tile.records(), dict(self._values))
        self._checkpoints.append(checkpoint)
        if len(self._checkpoints) <= MAX_CHECKPOINTS:
            return
        if self._checkpoint_interval * MAX_CHECKPOINTS > MAX_CHECKPOINT_SPAN * self._tempo:
            del self._checkpoints[0]
        else:
            self._checkpoints = self._checkpoints[::2]
            self._checkpoint_interval *= 2

    def _restore_if_nearer(self, time: float) -> None:
        """Go to the last checkpoint before a time, unless the present is between the two."""
        checkpoint = [point for point in self._checkpoints if point.time <= time][-1]
        if checkpoint.time <= self._time <= time:
            return
        self._time = checkpoint.time
        self._tile.restore(checkpoint.records)
        self._set_values(checkpoint.values)

    def _show(self, time: float) -> None:
        """Step to a time for `rows` to show, and then undo that step.

        Undoing it keeps the copies' paths the same, whenever they are looked at.
        """
        kept_time = self._time
        kept_records = self._tile.records()
        self._step_to(time)
        self._shown_time = time
        self._shown_records = self._tile.records()
        self._time = kept_time
        self._tile.restore(kept_records)

    def _take_change(self, change: Experiment) -> None:
        """Go on with the parameters of the main run's changed experiment."""
        # What events set keeps its present value, unless its own was changed.
        changing = change.system.changing_parameters
        names = [name for name in self._own_parameters if name not in changing]
        names += [name for name in changing if change.parameters[name] != self._values[name]]
        self._set_values(change.parameters)
        if names:
            values = {**change.parameters, **change.carried(self._leading_starts)}
            self._set_fields({variable(name): values[name] for name in names})

    def _set_values(self, values: Mapping[str, float]) -> None:
        self._values.update(values)
        self._tile.constants = self._kernel.code.steps.constants(self._values)

    def _pass_stops(self, time: float) -> None:
        """Step from stop to stop, up to the last one that is not after a time.

        The stops are the multiples of `stop_interval`, at which every copy ends a step. The steps
        that the last one took are counted, to judge how much a frame can cover.
        """
        rounding = 1e-9
        passed = math.floor(self._time / self.stop_interval + rounding)
        last = math.floor(time / self.stop_interval + rounding)
        for stop in range(passed + 1, last + 1):
            self._step_to(min(stop * self.stop_interval, time))
            self._attempts_per_stop = max(1.0, float(self._attempts.sum()))

    def _step_to(self, time: float) -> None:
        """Bring every copy to a time, each by its own steps.

        A copy that does not get there within the limit on attempted steps is marked as diverged.
        """
        if time <= self._time:
            return
        # END is the time at which the kernel stops. Only its own constants are computed again.
        self._values[END.name] = time
        self._tile.constants[self._end_indices] = self._end_constants(self._values)
        goes_on = (self._status == ENDED) & (self._is_over == 0)
        self._status[goes_on] = CAREFUL  # which is the status of one that is running
        self._attempts[:] = 0
        # This field limits a step that should end on an event. The end time means no limit.
        self._aimed_step[:] = time
        # A controller's samples each end a step, so they need further attempts.
        sample_time = self._values.get("sample_time", math.inf)
        controller_samples = math.ceil((time - self._time) / sample_time)
        max_attempts = MAX_ATTEMPTS + ATTEMPTS_PER_SAMPLE * controller_samples
        still_running = self._tile.advance(0, max_attempts, is_last=False)
        if still_running:
            self._status[self._status == CAREFUL] = DIVERGED
        self._time = time


def _fan_starts(experiment: Experiment) -> dict[str, Array]:
    """Spread the copies' starts along a line or, if their rates differ too, over an ellipse."""
    view = experiment.view
    if view.rate_offset:
        return _ellipse_of_starts(experiment)
    return offset_starts(experiment, view.offset * np.linspace(-0.5, 0.5, view.fan))


def _spread_names(experiment: Experiment) -> list[str]:
    """Name the one or two start values in which the copies are spread. Others may follow them."""
    names = [offset_coordinate(experiment)]
    if experiment.view.rate_offset:
        names.append(_offset_rate(experiment))
    return names


def _ellipse_of_starts(experiment: Experiment) -> dict[str, Array]:
    """Fill an ellipse evenly, in one coordinate and its rate, in the order of the coordinate."""
    view = experiment.view
    # Points x + iy in a disc of diameter 1, laid out as the seeds of a sunflower and sorted by x.
    numbers = np.arange(view.fan) + 0.5
    seeds = np.sort(0.5 * np.sqrt(numbers / view.fan) * np.exp(1j * GOLDEN_ANGLE * numbers))

    starts = offset_starts(experiment, view.offset * seeds.real)
    rate = _offset_rate(experiment)
    central_rates = starts.get(rate, experiment.parameters[rate])
    starts[rate] = central_rates + view.rate_offset * seeds.imag
    starts |= experiment.carried({name: starts[name] for name in _spread_names(experiment)})
    if experiment.system.is_constrained:
        starts |= _constrained_rates(experiment, starts, rate)
    return starts


def _offset_rate(experiment: Experiment) -> str:
    """Name the second value in which a fan's copies differ, besides the offset coordinate.

    It is that coordinate's rate or momentum or, in plain equations, the second variable.
    """
    equations = derive(experiment.system)
    coordinate = offset_coordinate(experiment)
    partner = equations.partners.get(coordinate)
    if partner:
        return partner
    if len(equations.independent) > 1:
        return equations.independent[1]
    raise InputError(
        f"this system has nothing but {coordinate} to spread. Set it to 0.", key="rate_offset"
    )


def _constrained_rates(
    experiment: Experiment, starts: dict[str, Array], kept_rate: str
) -> dict[str, Array]:
    """Change the starts' rates to keep the constraints, and the kept one only if it must.

    `starts` has the copies' start values by name, each of (copies,). `kept_rate` names the rate in
    which they were spread. The result has all the rates, with NaN where none would do.
    """
    kinematics = kinematics_of(experiment.system)
    # The slips are the constraints as formulas that are linear in the speeds v.
    projection = ConstraintResiduals(kinematics.slips, kinematics.v, kinematics.q)
    names = projection.unknowns
    freedom_to_move = np.array([HELD if name == kept_rate else 1.0 for name in names])
    rates = np.column_stack([starts[name] for name in names])
    projected = projection.projected(start_point(experiment) | starts, rates, freedom_to_move, ())
    return dict(zip(names, projected.T, strict=True))
