"""What was measured: columns of a recording, each matched with a formula of the model."""

import math
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ZERO, Node, evaluate, variable, walk
from pendula.algebra.tokens import tokens_of
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import drive_period, is_driven, period_power
from pendula.dynamics.flow import flow_of
from pendula.dynamics.rows import state_key
from pendula.errors import FormulaError, InputError, gathered_notices, quoted, unknown, within
from pendula.experiment.experiment import Experiment
from pendula.fitting import signals
from pendula.fitting.units import angles_and_rates, assumed_unit
from pendula.model.values import Values
from pendula.progress import Progress
from pendula.recordings.headings import name_and_unit
from pendula.recordings.recording import Recording
from pendula.recordings.series import MeasuredSeries, series
from pendula.recordings.units import is_unit
from pendula.simulation.run import STEPS_AT_ONCE, Array, Columns, Run, check_steps

FEWEST_POINTS, MOST_MATCHES = 8, 64
LEAD = 0.1  # of a drive's period, for which the model may run before the first point


class Channel(NamedTuple):
    name: str  # of the column
    formula: str
    unit: str  # SI or radians, where the recording says
    times: Array  # on the model's clock
    values: Array  # unwrapped
    is_angle: bool  # in radians
    node: Node
    turn: float  # by how much a whole turn of an angle changes the formula, or 0
    is_wrapped: bool  # perhaps, so that whole turns between it and the model mean nothing
    counts_turns: bool  # of an angle, so that the model must have made as many
    spread: float  # a large change in it
    is_presumed: bool  # to be in radians, or radians a second, since nothing says otherwise
    assumed_unit: str  # any other that it takes from the model, for the same reason
    clipped: int  # how many points were left out, as the sensor seemed to clip
    is_rate: bool = False
    may_be_length: bool = False  # or a speed, in a unit that the recording does not give
    may_be_centre: bool = False  # of mass, in metres, though its name ends in _cm

    def at(self, rows: slice | np.typing.NDArray[np.intp]) -> "Channel":
        return self._replace(times=self.times[rows], values=self.values[rows])

    def residuals(self, model: Array, values: Array) -> Array:
        """Measured less modelled."""
        found = values - model
        return found - self.turn * np.round(found / self.turn) if self.is_wrapped else found


class Trace(NamedTuple):
    """A channel beside the model, at its times."""

    channel: Channel
    model: Array
    residuals: Array
    is_wild: signals.Mask

    @staticmethod
    def of(channel: Channel, residuals: Array) -> "Trace":
        """Where the model has no value, the residual is NaN."""
        known = np.isfinite(residuals)
        is_wild = np.zeros(len(known), bool)
        is_wild[known] = signals.is_wild(residuals[known], channel.spread) if known.any() else False
        return Trace(channel, channel.values - residuals, residuals, is_wild)

    @property
    def kept(self) -> Array:
        """The residuals, without the wild points and those that the model did not reach."""
        return np.asarray(self.residuals[np.isfinite(self.residuals) & ~self.is_wild])

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.kept**2))) if len(self.kept) else math.nan


def split_match(text: str) -> tuple[str, str]:
    """A column's name may hold '=', and a formula only in a comparison."""
    column, _, formula = text.replace("<=", "≤").replace(">=", "≥").rpartition("=")
    if not (column.strip() and formula.strip()):
        raise InputError(
            f'{quoted(text)} is not COLUMN=FORMULA. Write, say, "Angle=theta".', key="match"
        )
    return column.strip(), formula.strip()


def own_names(experiment: Experiment, names: Iterable[str]) -> list[str]:
    """Those of these that the model lacks and a matched formula has, which belong to the measurement."""
    equations = derive(experiment.system)
    taken = {*experiment.values, *equations.columns, *equations.parts}
    used = {
        token.text for each in experiment.fit.match for token in tokens_of(split_match(each)[1])
    }
    return [name for name in dict.fromkeys(names) if name in used and name not in taken]


def unit_of(experiment: Experiment, channels: Iterable[Channel], name: str) -> str:
    """Of a value. An offset of the measurement's own has its column's."""
    if declared := experiment.declared.get(name):
        return declared.unit
    for channel in channels:
        if (slope := gradient(channel.node, [variable(name)])[0]).op == "number" and abs(
            slope.value
        ) == 1:
            return "rad" if channel.is_angle else channel.unit
    return ""


class Measurement:
    """The experiment's [fit], checked against a recording. The recording's time is the model's plus `origin`.

    `zero` is the time of the recording's first row, before any cut.
    """

    def __init__(self, experiment: Experiment, recording: Recording) -> None:
        self.experiment, self.recording, settings = experiment, recording, experiment.fit
        if not settings.match:
            columns = ", ".join(quoted(each.name) for each in recording.columns[:12])
            raise InputError(
                f"Say what a column measures, with --match COLUMN=FORMULA. The columns are {columns}."
            )
        if len(settings.match) > MOST_MATCHES:
            raise InputError(
                f"there are {len(settings.match):,}, and the limit is {MOST_MATCHES}.", key="match"
            )
        keys, formulas = zip(*map(split_match, settings.match), strict=True)
        self.own = own_names(experiment, [*settings.free, *settings.values])
        self.values = {name: float(settings.values.get(name, 1.0)) for name in self.own}
        nodes = [self._read(key, formula) for key, formula in zip(keys, formulas, strict=True)]
        for name in settings.free:
            if name not in (*experiment.values, *self.own):
                raise unknown(
                    "free name",
                    name,
                    [*(n for n in experiment.axis_names if n not in experiment.start)],
                )

        found = series(recording, keys, **settings.reading)
        for index, each in enumerate(found):
            if each.name in [other.name for other in found[:index]]:
                raise InputError(f"the column {quoted(each.name)} is matched twice.", key="match")
            if len(each.times) < FEWEST_POINTS:
                count = (
                    f"{len(each.times)} numbers to use, and a fit needs at least {FEWEST_POINTS}"
                )
                raise InputError(f"The column {quoted(each.name)} has {count}.")
        self.zero, self._first = (
            min(each.first_time for each in found),
            min(float(each.times[0]) for each in found),
        )
        self._whole = [self._channel(*each) for each in zip(found, formulas, nodes, strict=True)]
        self.bare_clock = next(
            (each.bare_clock for each in found if each.bare_clock), ""
        )  # if it has no unit
        self._set_clock()

    def of(self, experiment: Experiment) -> "Measurement":
        """A copy for an experiment that differs only in its values, without going through the rows again."""
        other = copy(self)
        other.experiment = experiment
        other.values = {name: float(experiment.fit.values.get(name, 1.0)) for name in self.own}
        other._set_clock()
        return other

    def terms_with(self, units: Mapping[str, str]) -> Values:
        """The [fit] settings that state these columns' units. Guesses that were made for another unit go."""
        settings = self.experiment.fit
        keys = [name_and_unit(split_match(each)[0])[0] for each in settings.match]
        match = [
            f"{key} ({units[each.name]})={each.formula}" if each.name in units else written
            for key, each, written in zip(keys, self.channels, settings.match, strict=True)
        ]
        return {
            "match": match,
            "values": {name: x for name, x in settings.values.items() if name not in settings.free},
        }

    def stating(self, units: Mapping[str, str]) -> "Measurement":
        with gathered_notices():  # it would repeat what reading said
            return Measurement(self.experiment.changed(fit=self.terms_with(units)), self.recording)

    def thinned(self, count: int) -> "Measurement":
        """A copy with no more than so many points in a channel."""
        other = copy(self)
        other._whole = [each.at(signals.some(len(each.times), count)) for each in self._whole]
        other._set_clock()
        return other

    def _read(self, key: str, formula: str) -> Node:
        with within(f"match {key}"):
            try:
                return derive(self.experiment.system).read(
                    formula, [*self.experiment.numbers, *self.own]
                )
            except FormulaError as error:
                if error.formula[error.span.start : error.span.stop].isidentifier():
                    error.args = (
                        f"{error} A name of the measurement's own must be free, or be given a value.",
                    )
                raise

    def _set_clock(self) -> None:
        """The model starts at the first point. But a drive keeps its phase, which is 0 at the recording's first row."""
        self.origin, last = (
            self._first,
            self._first + min(each.times[-FEWEST_POINTS:][0] for each in self._whole),
        )
        if self.zero < self._first and is_driven(self.experiment.system):
            period = self._fixed_period()
            later = (
                self.zero + period * math.ceil((self._first - self.zero) / period - LEAD)
                if period
                else math.inf
            )
            self.origin = later if later <= last else self.zero
        shifted = [
            each._replace(times=each.times + (self._first - self.origin)) for each in self._whole
        ]
        self.channels = [each.at(slice(np.searchsorted(each.times, 0), None)) for each in shifted]

    def _fixed_period(self) -> float | None:
        """The drive's, unless it is to be fitted."""
        system, values = self.experiment.system, self.experiment.parameters
        is_free = any(period_power(system, values, name) for name in self.experiment.fit.free)
        return None if is_free else drive_period(system, values)

    def _channel(self, measured: MeasuredSeries, formula: str, node: Node) -> Channel:
        equations = derive(self.experiment.system)
        varying = {each.name for each in flow_of(self.experiment.system).state}
        if varying.isdisjoint(each.name for each in walk([node])):
            raise InputError(
                f"{quoted(formula)} does not move: it must hold a column.",
                key=f"match {measured.name}",
            )
        by_angle = _factors(node, equations.angles, varying)
        steady = [abs(each.value) if each.op == "number" else math.nan for each in by_angle]
        turn = math.tau * min(steady) if steady and not np.isnan(steady).any() else 0.0

        is_clipped = signals.is_clipped(measured.values)
        times, values = measured.times[~is_clipped] - self._first, measured.values[~is_clipped]
        for each in (
            [turn] if turn else [math.tau, 360.0] if by_angle else []
        ):  # if it has a scale, either may do
            if signals.may_be_wrapped(values, each) and (
                turn or not signals.may_be_wrapped(values, 0.8 * each)
            ):
                values = signals.unwrapped(values, each)
        spread = min(float(values[~signals.is_spike(values)].std()), turn / math.tau or math.inf)
        if not spread > 1e-14 * np.abs(values).max():
            raise InputError(
                f"The column {quoted(measured.name)} does not change, so it has no motion to fit."
            )
        is_wrapped = bool(turn) and signals.may_be_wrapped(measured.values, turn)
        as_angle, as_rate = (
            _factors(node, names, varying) for names in angles_and_rates(self.experiment)
        )
        is_plain = any(
            each.op == "number" and 0.5 < abs(each.value) < 2 for each in (*as_angle, *as_rate)
        )
        is_presumed = is_plain and not is_unit(measured.written_unit)
        assumed = assumed_unit(self.experiment, measured, formula) * (not is_presumed)
        has_scale = any(
            each.op != "number" and each is not ZERO
            for each in gradient(node, [*map(variable, self.own)])
        )
        may_be_length = not (measured.written_unit or is_presumed or has_scale) and assumed in (
            "",
            "m",
            "m/s",
        )
        is_rate = (
            bool(_factors(node, equations.partners.values(), varying) or as_rate)
            or assumed == "m/s"
        )
        return Channel(
            measured.name, formula, measured.unit, times, values, turn == math.tau, node,
            turn, is_wrapped, bool(by_angle) and not is_wrapped, spread, is_presumed, assumed, int(is_clipped.sum()),
            is_rate and not as_angle, may_be_length, measured.may_be_centre,
        )  # fmt: skip

    def predicted(self, rows: Columns) -> list[Array]:
        """Each channel's formula on the rows of a Run."""
        flow = flow_of(self.experiment.system)
        state = {each.name: rows[state_key(each)] for each in flow.state}
        formulas = flow.observed(
            {index: each.node for index, each in enumerate(self.channels)}
        ).values()
        point: Mapping[str, object] = (
            self.experiment.scales.typical | dict(self.experiment.parameters) | self.values
        )
        return [
            np.broadcast_to(each, len(rows["t"])) for each in evaluate(formulas, {**point, **state})
        ]

    def traces(self, progress: Progress = lambda share: None) -> list[Trace]:
        """For one unbroken run of the experiment as it stands, from its start."""
        times = np.unique(np.concatenate([each.times for each in self.channels]))
        check_steps(self.experiment, float(times[-1]))
        run, blocks = Run(replace(self.experiment, snapshot=None)), list[Array]()
        while (done := sum(map(len, blocks))) < len(times) and not run.fault:
            progress(done / len(times))
            blocks.append(np.transpose(self.predicted(run.sample(times[done:], STEPS_AT_ONCE))))
        found = np.vstack(blocks).T
        models = [
            np.pad(each, (0, len(times) - len(each)), constant_values=np.nan) for each in found
        ]
        return [
            Trace.of(each, each.residuals(model[np.searchsorted(times, each.times)], each.values))
            for each, model in zip(self.channels, models, strict=True)
        ]


def _factors(formula: Node, names: Iterable[str], varying: set[str]) -> list[Node]:
    """What multiplies each of these variables that it holds, if it is linear in them."""
    slopes = [each for each in gradient(formula, [*map(variable, names)]) if each is not ZERO]
    return slopes if varying.isdisjoint(each.name for each in walk(slopes)) else []
