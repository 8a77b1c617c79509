"""A fit: the values and the start with which a model best follows a recording, and how sure they are."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.algebra.graph import stacked
from pendula.analysis.shooting import Knot
from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.fitting import caveats, missing_units, rivals, verdict
from pendula.fitting.combinations import Combination, combinations
from pendula.fitting.field import Field
from pendula.fitting.measurement import Measurement, Trace, unit_of
from pendula.fitting.model import Model, Samples
from pendula.fitting.search import Found, Search
from pendula.fitting.uncertainty import uncertainty_of
from pendula.fitting.verdict import PoorFit
from pendula.model.values import Values
from pendula.progress import Progress
from pendula.recordings.recording import Recording
from pendula.simulation.faults import Diverged
from pendula.simulation.run import check_steps
from pendula.threads import one_blas_thread

MOST_POINTS = 500_000  # in all matched columns
TOLERANCE = 1e-11


@dataclass(frozen=True)
class Fit:
    experiment: Experiment  # with the values, the start, and the results and notices in its [fit]
    values: dict[str, float]
    uncertainty: dict[str, float]  # one standard deviation, or inf
    units: dict[str, str]
    combinations: list[Combination]
    traces: list[Trace]
    origin: float  # the recording's time at the start
    notices: list[str]
    assumed: dict[str, float]  # the values that were not fitted, and on which the result depends

    @property
    def start(self) -> dict[str, float]:
        return dict(self.experiment.start)

    @property
    def rms(self) -> list[float]:
        return [each.rms for each in self.traces]

    @property
    def undetermined(self) -> list[str]:
        return [name for name, each in self.uncertainty.items() if each == math.inf]

    def summary(self) -> dict[str, Any]:
        return {
            "values": self.values,
            "uncertainty": self.uncertainty,
            "units": self.units,
            "assumed": self.assumed,
            "start": self.start,
            "start_time": self.origin,
            "rms": self.rms,
            "undetermined": self.undetermined,
            "combinations": [
                dict(zip(("formula", "value", "uncertainty"), each, strict=True))
                for each in self.combinations
            ],
        }

    def table(self) -> list[tuple[str, str, str, str]]:
        """Rows of a name, its value, its uncertainty and its unit."""
        rows = [
            (name, *rounded(self.values[name], each), self.units[name])
            for name, each in self.uncertainty.items()
        ]
        return rows + [
            (text, *rounded(value, deviation), "") for text, value, deviation in self.combinations
        ]


def rounded(value: float, deviation: float) -> tuple[str, str]:
    """With two digits of the uncertainty, and the value to the same place."""
    if not 0 < deviation < math.inf:
        return f"{value:.4g}", "undetermined" if deviation else "0"
    place = math.floor(math.log10(float(f"{deviation:.2g}"))) - 1
    if -9 < place < 4:
        return (
            f"{round(value, -place) + 0.0:.{max(0, -place)}f}",
            f"{round(deviation, -place):.{max(0, -place)}f}",
        )
    digits = math.floor(math.log10(abs(value) or deviation)) - place
    return f"{value:.{min(max(digits, 0), 15)}e}", f"{deviation:.1e}"


class _Gauge:
    """How many stretches a stage will run is not known beforehand, so its share nears its end ever more slowly."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._share, self._end = progress, 0.0, 0.0

    def stage(self, begin: float, end: float) -> None:
        self._share, self._end = max(self._share, begin), end

    def tick(self) -> None:
        self._share += max(0.0, self._end - self._share) / 500
        self._progress(self._share)


def fit(
    experiment: Experiment, recording: Recording, progress: Progress = lambda share: None
) -> Fit:
    """As the experiment's [fit] says. Raises PoorFit, or Question if the recording allows several results."""
    experiment = replace(experiment.showing("motion"), snapshot=None)
    measurement, gauge = Measurement(experiment, recording), _Gauge(progress)
    if (count := sum(len(each.times) for each in measurement.channels)) > MOST_POINTS:
        raise InputError(
            f"That is {count:,} points to fit, and the limit is {MOST_POINTS:,}. Cut it with --from and --to."
        )
    check_steps(experiment, max(float(each.times[-1]) for each in measurement.channels))
    missing_units.check_steps(measurement)
    model = Model(measurement, TOLERANCE, gauge.tick)
    if count < 2 * (len(model.names) + len(model.shooting.flow.variables)):
        raise InputError(
            f"{count} points are too few. A fit needs two for each free name and each start value."
        )
    search = Search(model, gauge.stage)
    missing_units.check_clock(measurement, search.pace)
    verdict.check_gaps(search.times, search.pace, measurement.origin)
    if experiment.loop and (controller := experiment.values["controller"]) != "none":
        notice(
            f"The controller, {controller}, acts on the model. For free motion, use --set controller=none."
        )

    def searcher(other: Measurement) -> Search:
        return Search(Model(other, TOLERANCE, gauge.tick), lambda begin, end: None)

    try:
        with one_blas_thread():
            readings = missing_units.Readings(measurement, search, searcher)
            found, equal = rivals.best_of_minima(model, search, readings.found)
            verdict.check_fit(found.traces, measurement.origin)
            known = uncertainty_of(model, found.samples, found.path, found.terms, search.pace)
            given = {
                name: each
                for name, each in experiment.numbers.items()
                if name in experiment.axis_names
            }
            given = {name: each for name, each in given.items() if name not in experiment.start}
            assumed = Field(model, found.path, search.times[-1]).assumed(given)
    except Diverged as error:
        raise PoorFit(
            f"The model cannot follow the recording, so there is no result. {error}"
        ) from None

    numbers, errors = (
        found.path.values,
        known.deviations(found.path.values, model.lows, model.highs),
    )
    readings.check_values(errors, model.is_own)
    notices = rivals.check_one_minimum(model, found, equal, errors)
    for limits in (model.lows, model.highs):  # the search stays just inside them
        numbers = np.where(
            np.abs(numbers - limits) < 1e-6 * np.nan_to_num(errors, posinf=0), limits, numbers
        )
    order = {name: model.names.index(name) for name in experiment.fit.free if name in model.names}
    values, deviations = (
        {name: float(each[index]) for name, index in order.items()} for each in (numbers, errors)
    )
    loose = np.compress(is_loose := np.isinf(errors), model.names).tolist()
    fixed = combinations(loose, numbers[is_loose], known.root[is_loose], known.yardsticks[is_loose])
    fitted = _fitted(measurement, model, found, values, deviations, fixed)
    notices += caveats.on_units(model.channels) + caveats.on_gravity(experiment, assumed)
    notices += caveats.on_residuals(found.traces, measurement.origin) + caveats.on_phase(
        measurement.of(fitted)
    )
    notices += caveats.on_drive(
        found.traces, np.compress(model.drive_powers != 0, model.names).tolist()
    )
    notices += caveats.on_loose(loose, fixed)
    notices += caveats.on_sampling(found.traces, search.pace)
    notices += caveats.on_limits(model.names, numbers, errors, model.lows, model.highs)
    if (count := len(found.path.knots)) > 1:
        notices += caveats.on_chaos(
            measurement.of(fitted), found.traces, count, are_joined=found.terms.joins > 0
        )
    fitted = fitted.changed(
        fit={**fitted.table("fit"), "notices": notices}, view={"instrument": "fit"}
    )
    units = {name: unit_of(experiment, model.channels, name) for name in order}
    return Fit(
        fitted, values, deviations, units, fixed, found.traces, measurement.origin, notices, assumed
    )


def _fitted(
    measurement: Measurement,
    model: Model,
    found: Found,
    values: Values,
    deviations: Values,
    fixed: list[Combination],
) -> Experiment:
    model.set(found.path.values)
    shooting, knot = model.shooting, _unwound(model, found)
    shown = shooting.flow.equations.shown
    point = shooting.values | dict(zip(shooting.names, knot.state.tolist(), strict=True))
    start = dict(zip(shown, stacked(shown.values(), point).tolist(), strict=True))
    recording = measurement.recording
    results = {
        "data": str(recording.path.absolute()) if recording.path else "",
        "encoding": recording.encoding,
        "values": measurement.values | {name: values[name] for name in model.own},
        "combinations": {each.text: each.value for each in fixed},
        "uncertainty": {**deviations, **{each.text: each.uncertainty for each in fixed}},
        "rms": {each.channel.name: each.rms for each in found.traces},
        "checksum": recording.checksum,
    }
    try:
        return shooting.experiment.changed(
            start | {name: values[name] for name in shooting.parameters}, fit=results
        )
    except InputError as error:
        raise PoorFit(
            f"The values that fit best are not possible, so there is no result. {error}"
        ) from None


def _unwound(model: Model, found: Found) -> Knot:
    """The start, without the whole turns of its angles that the recording cannot tell."""
    shooting, knot, first = (
        model.shooting,
        found.path.knots[0],
        Samples(*(each[:5] for each in found.samples)),
    )
    unknowns, names = knot.state[shooting.places], [each.name for each in shooting.unknowns]
    is_wound = np.isin(names, shooting.flow.equations.angles) & (np.abs(unknowns) > math.pi)
    if not (shooting.experiment.scene.is_periodic and is_wound.any()):
        return knot
    unwound = shooting.knot(knot, np.where(is_wound, wrapped_to_pi(unknowns), unknowns))
    before, after = (
        model.misfit(model.shoot(each, first.times), first.values)[0] for each in (knot, unwound)
    )
    return unwound if (np.abs(after - before) < 1e-6 * model.spreads).all() else knot
