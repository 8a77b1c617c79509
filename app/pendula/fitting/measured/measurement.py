"""An experiment's [fit] checked against a recording: its channels, on the model's clock.

A match is written COLUMN=FORMULA. A formula may hold names that the model lacks, such as a sensor's
offset or scale. These are the measurement's *own* names.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import Node, evaluate, variable
from pendula.algebra.tokens import tokens_of
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import drive_period, is_driven, period_power
from pendula.dynamics.flow import flow_of
from pendula.dynamics.rows import state_key
from pendula.errors import (
    FormulaError,
    InputError,
    Message,
    Setting,
    gathered_notices,
    quoted,
    unknown,
    within,
)
from pendula.experiment.experiment import Experiment
from pendula.fitting.measured.channels import Channel, make_channel
from pendula.fitting.measured.residuals import Trace
from pendula.fitting.measured.signals import thinned_indices
from pendula.model.values import Values
from pendula.progress import Progress
from pendula.recordings.headings import name_and_unit
from pendula.recordings.recording import Recording
from pendula.recordings.series import MeasuredSeries, series
from pendula.simulation.run import STEPS_AT_ONCE, Array, Columns, Run, check_steps

MIN_POINTS = 8  # in a column
MAX_MATCHES = 64
MAX_LEAD = 0.1  # of a drive's period: how long the model may run before the first point

# For a message that tells the user to fit only a part of the recording.
CUT_SETTINGS = Message(Setting("begin"), " and ", Setting("end"))


def split_match(text: str) -> tuple[str, str]:
    """Split the `text` of a match into its column and its formula.

    A column's name may hold "=". A formula holds it only in a comparison.
    """
    column, _, formula = text.replace("<=", "≤").replace(">=", "≥").rpartition("=")
    if not (column.strip() and formula.strip()):
        raise InputError(
            f'{quoted(text)} is not COLUMN=FORMULA. Write, say, "Angle=theta".', key="match"
        )
    return column.strip(), formula.strip()


def own_names(experiment: Experiment, names: Iterable[str]) -> list[str]:
    """Keep the `names` that the matches of an `experiment` use, and that its model lacks."""
    equations = derive(experiment.system)
    in_model = {*experiment.values, *equations.columns, *equations.parts}
    used: set[str] = set()
    for match in experiment.fit.match:
        _, formula = split_match(match)
        used.update(token.text for token in tokens_of(formula))
    return [name for name in dict.fromkeys(names) if name in used and name not in in_model]


def unit_of(experiment: Experiment, channels: Iterable[Channel], name: str) -> str:
    """Give the unit of a value, or "" if it is not known.

    Args:
        experiment: Declares the model's values.
        channels: An offset of the measurement's own has the unit of its channel.
        name: The value's name.
    """
    if name in experiment.declared:
        return experiment.declared[name].unit
    for channel in channels:
        (derivative,) = gradient(channel.node, [variable(name)])
        if derivative.op == "number" and abs(derivative.value) == 1:
            return "rad" if channel.is_angle else channel.unit
    return ""


class Measurement:
    """The columns of a `recording` that the [fit] of an `experiment` matches with formulas.

    Attributes:
        channels: One for each match.
        own_names: The measurement's own names.
        values: Their values.
        origin: The recording's time at the model's t = 0, in seconds.
        first_row_time: The time of the recording's first row, before any cut.
        unitless_clock: The name of the time column if it has no unit, and otherwise "".

    Raises:
        InputError: If the matches do not suit the recording or the model.
    """

    def __init__(self, experiment: Experiment, recording: Recording) -> None:
        self.experiment = experiment
        self.recording = recording
        settings = experiment.fit
        self._check_match_count()
        matches = [split_match(match) for match in settings.match]
        self.own_names = own_names(experiment, [*settings.free, *settings.values])
        self.values = self._given_own_values()
        nodes = [self._read_formula(key, formula) for key, formula in matches]
        self._check_free_names()

        columns = series(recording, [key for key, _ in matches], **settings.reading)
        _check_columns(columns)
        self.first_row_time = min(column.first_time for column in columns)
        self._first_time = min(float(column.times[0]) for column in columns)
        # Their times count from the first point. `channels` are these on the model's clock.
        self._unshifted = [
            make_channel(experiment, column, formula, node, self.own_names, self._first_time)
            for column, (_, formula), node in zip(columns, matches, nodes, strict=True)
        ]
        self.unitless_clock = next(
            (column.bare_clock for column in columns if column.bare_clock), ""
        )
        self._set_clock()

    def _check_match_count(self) -> None:
        count = len(self.experiment.fit.match)
        if not count:
            names = ", ".join(quoted(column.name) for column in self.recording.columns[:12])
            advice = Message(
                "Say what a column measures, with ", Setting("match", "COLUMN=FORMULA")
            )
            raise InputError(Message(advice, f". The columns are {names}."))
        if count > MAX_MATCHES:
            raise InputError(f"there are {count:,}, and the limit is {MAX_MATCHES}.", key="match")

    def _check_free_names(self) -> None:
        experiment = self.experiment
        for name in experiment.fit.free:
            if name not in experiment.values and name not in self.own_names:
                choices = [
                    other for other in experiment.axis_names if other not in experiment.start
                ]
                raise unknown("free name", name, choices)

    def _given_own_values(self) -> dict[str, float]:
        """Give the value of each own name, which is 1 unless the experiment says otherwise.

        Own names are those in the matches that the model lacks, such as a sensor's offset.
        """
        return {name: float(self.experiment.fit.values.get(name, 1.0)) for name in self.own_names}

    def _read_formula(self, key: str, formula: str) -> Node:
        """Put the formula that is matched with the column `key` on the expression graph."""
        names = [*self.experiment.numbers, *self.own_names]
        with within(f"match {key}"):
            try:
                return derive(self.experiment.system).read(formula, names)
            except FormulaError as error:
                culprit = error.formula[error.span.start : error.span.stop]
                if culprit.isidentifier():
                    hint = " A name of the measurement's own must be free, or be given a value."
                    error.args = (Message(str(error), hint),)
                raise

    def _set_clock(self) -> None:
        """Choose `origin`, and make `channels` with their times counted from it."""
        self.origin = self._choose_origin()
        self.channels = []
        for channel in self._unshifted:
            times = channel.times + (self._first_time - self.origin)
            from_origin = slice(np.searchsorted(times, 0), None)
            self.channels.append(channel._replace(times=times).part(from_origin))

    def _choose_origin(self) -> float:
        """Start the model at the first point, unless that would change the phase of a drive.

        That phase is 0 at the recording's first row. So a recording that is cut starts a whole
        number of periods later, or failing that at the first row. The result is the recording's
        time at the model's t = 0, in seconds.
        """
        is_cut = self.first_row_time < self._first_time
        if not (is_cut and is_driven(self.experiment.system)):
            return self._first_time
        period = self._fixed_drive_period()
        if not period:
            return self.first_row_time
        # Round up, unless the first point is less than `MAX_LEAD` of a period past a whole number.
        periods = math.ceil((self._first_time - self.first_row_time) / period - MAX_LEAD)
        origin = self.first_row_time + period * periods
        # The last time, from the first point, that leaves `MIN_POINTS` in every channel.
        latest = min(channel.times[-MIN_POINTS:][0] for channel in self._unshifted)
        leaves_enough_points = origin <= self._first_time + latest
        return origin if leaves_enough_points else self.first_row_time

    def _fixed_drive_period(self) -> float | None:
        """Give the drive's period, or None if it is unknown or is to be fitted."""
        system = self.experiment.system
        parameters = self.experiment.parameters
        # A power other than 0 means that the period depends on that free value.
        followers = self.experiment.followers
        free = self.experiment.fit.free
        if any(period_power(system, parameters, name, followers) for name in free):
            return None
        return drive_period(system, parameters)

    def for_experiment(self, experiment: Experiment) -> "Measurement":
        """Copy it for an `experiment` that differs only in values, without rereading the rows."""
        other = copy(self)
        other.experiment = experiment
        other.values = other._given_own_values()
        other._set_clock()
        return other

    def thinned(self, count: int) -> "Measurement":
        """Copy it with at most `count` points in each channel."""
        other = copy(self)
        other._unshifted = [
            channel.part(thinned_indices(len(channel.times), count)) for channel in self._unshifted
        ]
        other._set_clock()
        return other

    def settings_with_units(self, units: Mapping[str, str]) -> Values:
        """Give the changes to [fit] that state these `units`, by their columns' names.

        The guesses for the measurement's own free names, such as a sensor's offset, are dropped,
        since they were made for another unit.
        """
        settings = self.experiment.fit
        matches = []
        for channel, match in zip(self.channels, settings.match, strict=True):
            if channel.name in units:
                key, _ = split_match(match)
                column, _ = name_and_unit(key)
                matches.append(f"{column} ({units[channel.name]})={channel.formula}")
            else:
                matches.append(match)
        fixed = {
            name: value for name, value in settings.values.items() if name not in settings.free
        }
        return {"match": matches, "values": fixed}

    def with_units(self, units: Mapping[str, str]) -> "Measurement":
        """Read the recording again with these `units`, by their columns' names."""
        with gathered_notices():  # they would repeat those of the first reading
            experiment = self.experiment.changed(fit=self.settings_with_units(units))
            return Measurement(experiment, self.recording)

    def predicted(self, rows: Columns) -> list[Array]:
        """Evaluate each channel's formula on the `rows` of a run."""
        experiment = self.experiment
        flow = flow_of(experiment.system)
        nodes = [channel.node for channel in self.channels]
        formulas = flow.with_true_multipliers(dict(enumerate(nodes))).values()
        state = {entry.name: rows[state_key(entry)] for entry in flow.state}
        point = {**experiment.scales.typical, **experiment.parameters, **self.values, **state}
        return [np.broadcast_to(values, len(rows["t"])) for values in evaluate(formulas, point)]

    def traces(self, progress: Progress = lambda fraction: None) -> list[Trace]:
        """Set each channel beside one unbroken run of the experiment as it stands.

        Args:
            progress: Is told the fraction that is done, and may raise to cancel.
        """
        times = np.unique(np.concatenate([channel.times for channel in self.channels]))
        check_steps(self.experiment, float(times[-1]))
        run = Run(replace(self.experiment, snapshot=None))
        modelled = np.full((len(self.channels), len(times)), np.nan)  # NaN after a run stops
        done = 0
        while done < len(times) and not run.fault:
            progress(done / len(times))
            rows = run.sample(times[done:], STEPS_AT_ONCE)
            count = len(rows["t"])
            modelled[:, done : done + count] = self.predicted(rows)
            done += count

        traces = []
        for channel, values in zip(self.channels, modelled, strict=True):
            at_own_times = values[np.searchsorted(times, channel.times)]
            residuals = channel.residuals(at_own_times, channel.values)
            traces.append(Trace.from_residuals(channel, residuals))
        return traces


def _check_columns(columns: Sequence[MeasuredSeries]) -> None:
    """Refuse a column that is matched twice, or has too few points."""
    seen = set()
    for column in columns:
        if column.name in seen:
            raise InputError(f"the column {quoted(column.name)} is matched twice.", key="match")
        seen.add(column.name)
        if len(column.times) < MIN_POINTS:
            raise InputError(
                f"The column {quoted(column.name)} has {len(column.times)} numbers to use, "
                f"and a fit needs at least {MIN_POINTS}."
            )
