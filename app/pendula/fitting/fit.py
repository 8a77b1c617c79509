"""A fit: the values and the start with which a model best follows a recording.

For measured points y_i, matched with formulas h of the state x, it finds the free values p and the
start x(0) that minimise

    sum of w_i² (y_i - h(x(t_i), p))²

The weights w_i come from each column's noise, and outliers are left out.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.algebra.graph import stacked
from pendula.analysis.multiple_shooting import ShootingNode
from pendula.errors import InputError, Message
from pendula.experiment.experiment import Experiment
from pendula.fitting.diagnostics import ambiguous_units, controller, notices, other_minima, sampling
from pendula.fitting.diagnostics.identifiability import (
    Combination,
    FittedEquations,
    determined_combinations,
)
from pendula.fitting.diagnostics.uncertainty import Covariance, estimate_covariance
from pendula.fitting.exceptions import PoorFit
from pendula.fitting.measured.measurement import CUT_SETTINGS, Measurement, unit_of
from pendula.fitting.measured.residuals import Trace
from pendula.fitting.optimisation.model import FitModel, Samples
from pendula.fitting.optimisation.search import FitSearch, Minimum
from pendula.progress import Progress
from pendula.recordings.recording import Recording
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array, check_steps
from pendula.threads import one_blas_thread

MAX_POINTS = 500_000  # in all the matched columns together
TOLERANCE = 1e-11  # the integrator's


@dataclass(frozen=True)
class Fit:
    """The result of a fit.

    Attributes:
        experiment: It has the fitted values and start. Its [fit] has the results and notices.
        values: The fitted value of each free name.
        uncertainty: One standard deviation of each, or inf if the recording does not determine it.
        units: The unit of each.
        combinations: What the recording does determine, of the undetermined values.
        traces: Each matched column beside the model.
        origin: The recording's time at the model's start, in seconds.
        notices: What to know before trusting the result.
        assumed: The values that were not fitted, and on which the result depends.
    """

    experiment: Experiment
    values: dict[str, float]
    uncertainty: dict[str, float]
    units: dict[str, str]
    combinations: list[Combination]
    traces: list[Trace]
    origin: float
    notices: list[str]
    assumed: dict[str, float]

    @property
    def start(self) -> dict[str, float]:
        """The fitted start values."""
        return dict(self.experiment.start)

    @property
    def rms(self) -> list[float]:
        """The root mean square of each matched column's residuals."""
        return [trace.rms for trace in self.traces]

    @property
    def undetermined(self) -> list[str]:
        """The free names that the recording does not determine."""
        return [name for name, deviation in self.uncertainty.items() if deviation == math.inf]

    def summary(self) -> dict[str, Any]:
        """Give what `pendula fit --json` prints."""
        return {
            "values": self.values,
            "uncertainty": self.uncertainty,
            "units": self.units,
            "assumed": self.assumed,
            "start": self.start,
            "start_time": self.origin,
            "rms": self.rms,
            "undetermined": self.undetermined,
            "combinations": [combination._asdict() for combination in self.combinations],
        }

    def table(self) -> list[tuple[str, str, str, str]]:
        """Give rows of text, each with a name, its value, its uncertainty and its unit."""
        rows = []
        for name, deviation in self.uncertainty.items():
            texts = rounded_to_uncertainty(self.values[name], deviation)
            rows.append((name, *texts, self.units[name]))
        for formula, value, deviation in self.combinations:
            rows.append((formula, *rounded_to_uncertainty(value, deviation), ""))
        return rows


def rounded_to_uncertainty(value: float, deviation: float) -> tuple[str, str]:
    """Write a `value` and its standard `deviation`, to the deviation's second digit."""
    if deviation == 0:
        return f"{value:.4g}", "0"
    if not 0 < deviation < math.inf:
        return f"{value:.4g}", "undetermined"
    two_digits = float(f"{deviation:.2g}")
    last_place = math.floor(math.log10(two_digits)) - 1  # the power of ten of the last digit
    if -9 < last_place < 4:
        decimals = max(0, -last_place)
        return (
            f"{round(value, -last_place):z.{decimals}f}",
            f"{round(deviation, -last_place):.{decimals}f}",
        )
    first_place = math.floor(math.log10(abs(value) or deviation))
    decimals = min(max(first_place - last_place, 0), 15)
    return f"{value:.{decimals}e}", f"{deviation:.1e}"


class _ProgressEstimate:
    """Progress through stages of unknown length. Within one, it nears the end ever more slowly."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._fraction = 0.0
        self._stage_end = 0.0

    def begin_stage(self, start: float, end: float) -> None:
        """Begin a stage that lies between these fractions of the whole work."""
        self._fraction = max(self._fraction, start)
        self._stage_end = end

    def count_segment(self) -> None:
        """Report that one more segment is being integrated."""
        # Each takes a small share of what is left of the stage, so the end is never passed.
        self._fraction += max(0.0, self._stage_end - self._fraction) / 500
        self._progress(self._fraction)


class _FreeValues(NamedTuple):
    """The fitted values and their standard deviations, in the order of `FitModel.names`."""

    values: Array
    deviations: Array
    combinations: list[Combination]


def fit(
    experiment: Experiment, recording: Recording, progress: Progress = lambda fraction: None
) -> Fit:
    """Fit an experiment's free values and start to a recording.

    Args:
        experiment: Its values are the first guesses. Its [fit] says what each column measures,
            which names are free, and which rows to use.
        recording: The measured data.
        progress: Is told roughly the fraction that is done, and may raise to cancel.

    Raises:
        PoorFit: If the model does not follow the recording.
        AmbiguousFit: If the recording allows several results.
    """
    # Fit the motion from its start, whatever the experiment was showing and however far it had run.
    experiment = replace(experiment.showing("motion"), snapshot=None)
    measurement = Measurement(experiment, recording)
    estimate = _ProgressEstimate(progress)
    search = _prepare_search(measurement, estimate)
    model = search.model

    def search_for(other: Measurement) -> FitSearch:
        return FitSearch(FitModel(other, TOLERANCE, estimate.count_segment))

    try:
        with one_blas_thread():
            controller.check_controller(measurement, search_for)
            unit_trials = ambiguous_units.UnitTrials(measurement, search, search_for)
            best, equally_good = other_minima.choose_minimum(search, unit_trials.find_minimum())
            notices.check_room_for_friction(model, best)
            notices.check_goodness_of_fit(best.traces, measurement.origin)
            covariance = estimate_covariance(model, best, search.time_scale)
            equations = FittedEquations(model, best.estimate, search.times[-1])
            assumed = equations.assumed_values(experiment)
    except Diverged as error:
        verdict = "The model cannot follow the recording, so there is no result. "
        raise PoorFit(Message(verdict, str(error))) from None

    free = _free_values(model, best, covariance)
    unit_trials.check_same_values(free.deviations)
    messages = other_minima.check_unique(model, best, equally_good, free.deviations)
    fitted = _fitted_experiment(measurement, model, best, free)
    messages += _notices(measurement.for_experiment(fitted), search, best, free, assumed)
    fitted = fitted.changed(
        fit={**fitted.table("fit"), "notices": messages}, view={"instrument": "fit"}
    )
    values = _by_free_name(experiment, model, free.values)
    return Fit(
        experiment=fitted,
        values=values,
        uncertainty=_by_free_name(experiment, model, free.deviations),
        units={name: unit_of(experiment, model.channels, name) for name in values},
        combinations=free.combinations,
        traces=best.traces,
        origin=measurement.origin,
        notices=messages,
        assumed=assumed,
    )


def _prepare_search(measurement: Measurement, estimate: _ProgressEstimate) -> FitSearch:
    """Set up the search. On the way, refuse a measurement that cannot be fitted."""
    experiment = measurement.experiment
    count = sum(len(channel.times) for channel in measurement.channels)
    if count > MAX_POINTS:
        excess = f"That is {count:,} points to fit, and the limit is {MAX_POINTS:,}. "
        raise InputError(Message(excess, "Cut it with ", CUT_SETTINGS, "."))
    check_steps(experiment, max(float(channel.times[-1]) for channel in measurement.channels))
    ambiguous_units.check_angle_steps(measurement)

    model = FitModel(measurement, TOLERANCE, estimate.count_segment)
    if count < 2 * (len(model.names) + len(model.shooting.flow.variables)):
        raise InputError(
            f"{count} points are too few. A fit needs two for each free name and each start value."
        )

    search = FitSearch(model, estimate.begin_stage)
    ambiguous_units.check_clock(measurement, search.time_scale)
    sampling.check_row_spacing(model)
    notices.check_missing_times(search.times, search.time_scale, measurement.origin)
    return search


def _free_values(model: FitModel, best: Minimum, covariance: Covariance) -> _FreeValues:
    """Give the values that are reported, with how well they are known."""
    values = model.in_order(best.estimate.values)
    deviations = covariance.deviations(values, model.lows, model.highs)
    # The search stays just inside the limits, so a value that close to one is put on it.
    tolerances = 1e-6 * np.nan_to_num(deviations, posinf=0)
    for limits in (model.lows, model.highs):
        values = np.where(np.abs(values - limits) < tolerances, limits, values)

    is_undetermined = np.isinf(deviations)
    combinations = determined_combinations(
        model.names_where(is_undetermined),
        values[is_undetermined],
        covariance.root[is_undetermined],
        covariance.reference_sizes[is_undetermined],
    )
    return _FreeValues(values, deviations, combinations)


def _by_free_name(experiment: Experiment, model: FitModel, numbers: Array) -> dict[str, float]:
    """Name a number for each free value, in the order in which the user listed them."""
    named = model.named(numbers)
    return {name: named[name] for name in experiment.fit.free if name in named}


def _notices(
    fitted: Measurement,
    search: FitSearch,
    best: Minimum,
    free: _FreeValues,
    assumed: dict[str, float],
) -> list[str]:
    """Gather what to know about the result. `fitted` is the measurement with the fitted values.

    `assumed` has the values that the fit rests on, but did not vary.
    """
    model = search.model
    undetermined = model.names_where(np.isinf(free.deviations))
    return [
        *notices.about_units(model.channels),
        *notices.about_gravity(fitted.experiment, assumed),
        *notices.about_dropped_points(best.traces, model.origin),
        *notices.about_correlated_residuals(best.traces),
        *notices.about_drive_phase(fitted),
        *notices.about_drive_frequency(best.traces, model.names_where(model.drive_powers != 0)),
        *notices.about_undetermined(undetermined, free.combinations),
        *notices.about_sampling(best.traces, search.time_scale),
        *notices.about_limits(model, free.values, free.deviations),
        *notices.about_chaos(fitted, best),
    ]


def _fitted_experiment(
    measurement: Measurement, model: FitModel, best: Minimum, free: _FreeValues
) -> Experiment:
    """Give the experiment the fitted values and start, and store the results in its [fit]."""
    model.set_values(best.estimate.values)
    shooting = model.shooting
    # By name, a formula for each start value as users see it, in the integrated variables.
    shown = shooting.flow.equations.shown
    point = shooting.values | shooting.named(_unwound_start(model, best).state)
    start = dict(zip(shown, stacked(shown.values(), point).tolist(), strict=True))

    values = model.named(free.values)
    uncertainty = _by_free_name(measurement.experiment, model, free.deviations)
    uncertainty |= {found.formula: found.uncertainty for found in free.combinations}
    recording = measurement.recording
    results = {
        "data": str(recording.path.absolute()) if recording.path else "",
        "encoding": recording.encoding,
        "values": measurement.values | {name: values[name] for name in model.own_names},
        "combinations": {found.formula: found.value for found in free.combinations},
        "uncertainty": uncertainty,
        "rms": {trace.channel.name: trace.rms for trace in best.traces},
        "checksum": recording.checksum,
    }
    carried = shooting.experiment.carried({name: values[name] for name in shooting.parameters})
    # What follows the free values is as its formula says, unless the constraints decide it.
    untied = {name: start[name] for name in start if name not in model.tied_starts.names}
    try:
        return shooting.experiment.with_numbers(carried | untied, fit=results)
    except InputError as error:
        verdict = "The values that fit best are not possible, so there is no result. "
        raise PoorFit(Message(verdict, str(error))) from None


def _unwound_start(model: FitModel, best: Minimum) -> ShootingNode:
    """Give the fitted start with its angles within ±π, unless the recording can tell that apart."""
    shooting = model.shooting
    start = best.estimate.nodes[0]
    unknowns = shooting.unknowns_at(start)
    names = [unknown.name for unknown in shooting.unknowns]
    is_wound = np.isin(names, shooting.flow.equations.angles) & (np.abs(unknowns) > math.pi)
    if not (shooting.experiment.scene.is_periodic and is_wound.any()):
        return start

    # Wrap the angles, and keep that only if the first few residuals stay the same.
    unwound = shooting.node_with(start, np.where(is_wound, wrapped_to_pi(unknowns), unknowns))
    first = Samples(best.samples.times[:5], best.samples.values[:5])
    before, _ = model.residuals(model.shoot(start, first.times), first.values)
    after, _ = model.residuals(model.shoot(unwound, first.times), first.values)
    is_unchanged = (np.abs(after - before) < 1e-6 * model.spreads).all()
    return unwound if is_unchanged else start
