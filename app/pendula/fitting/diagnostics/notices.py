"""What to tell the user about a fit.

A `check_...` function raises an error if there can be no result. An `about_...` function returns a
list of notices, which is empty if there is nothing to say.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pendula.algebra.graph import walk
from pendula.dynamics.drive import acting_formulas, is_driven
from pendula.dynamics.kinematics import TIME
from pendula.errors import InputError, Message, listed, quoted
from pendula.experiment.experiment import Experiment
from pendula.fitting.diagnostics.identifiability import Combination
from pendula.fitting.exceptions import PoorFit
from pendula.fitting.measured.channels import Channel
from pendula.fitting.measured.measurement import CUT_SETTINGS, Measurement
from pendula.fitting.measured.residuals import (
    CLOSE_MISFIT,
    POOR_MISFIT,
    Trace,
    misfit_of,
    systematic_rms,
)
from pendula.fitting.optimisation.model import FitModel
from pendula.fitting.optimisation.search import Minimum
from pendula.simulation.run import Array

# A pause in the recording is too long if it exceeds both of these.
MAX_PAUSE_RATIO = 10  # times all the recording before it
MAX_PAUSE_TIME_SCALES = 8

MAX_COMBINATIONS_TEXT = 60  # characters; beyond this, a notice only counts the combinations


def check_missing_times(times: Array, time_scale: float, origin: float) -> None:
    """Refuse a pause so long that the points before it cannot tell how many swings it hides.

    Args:
        times: Of all the points, on the model's clock, in seconds.
        time_scale: The recording's, in seconds.
        origin: The recording's time at the model's t = 0.
    """
    elapsed = times[:-1] - times[0]
    allowed = np.maximum(MAX_PAUSE_RATIO * elapsed, MAX_PAUSE_TIME_SCALES * time_scale)
    too_long = np.flatnonzero(np.diff(times) > allowed)
    if not len(too_long):
        return
    start = origin + times[too_long[0]]
    end = origin + times[too_long[0] + 1]
    problem = (
        f"There are no points from t = {start:.6g} to {end:.6g} s. That is over {MAX_PAUSE_RATIO} "
        "times the time before it, and too long to count the swings across. "
    )
    raise InputError(Message(problem, "Fit each part alone, with ", CUT_SETTINGS, "."))


def check_goodness_of_fit(traces: Sequence[Trace], origin: float) -> None:
    """Raise `PoorFit` unless the model follows the `traces`, whose times count from `origin`."""
    if misfit_of(traces) <= POOR_MISFIT:
        return
    reached = [trace for trace in traces if len(trace.inliers)]
    worst = max(reached, key=lambda trace: (trace.relative_systematic, trace.relative_rms))
    channel = worst.channel
    worst_row = np.nanargmax(np.where(worst.is_outlier, 0, np.abs(worst.residuals)))
    rms = f"{worst.rms:.3g} {channel.unit}".strip()
    raise PoorFit(
        f"The fit is poor, so there is no result. The best path misses {quoted(channel.name)} by "
        f"{rms} RMS, which is {worst.relative_rms:.0%} of its spread, and most near "
        f"t = {origin + channel.times[worst_row]:.4g} s. Check what each column measures and its "
        "unit, free what the model has wrong, such as friction or an offset, give better guesses, "
        "turn off any controller, or cut the recording to its free motion."
    )


def check_room_for_friction(model: FitModel, best: Minimum) -> None:
    """Raise `PoorFit` if the `best` fit of a `model` misses for want of kinetic friction."""
    held = model.held_by_static(best.estimate.values)
    if held and best.misfit > CLOSE_MISFIT:
        limit = model.highs[model.names.index(held[0])]
        raise PoorFit(
            f"The fit is poor, so there is no result. {held[0]} stopped at {limit:g}, since "
            "kinetic friction cannot be more than static. Raise the static one, or free it too."
        )


def about_units(channels: Sequence[Channel]) -> list[str]:
    """Say which `channels` have a unit that was assumed."""
    notices = []
    in_radians = [quoted(channel.name) for channel in channels if channel.is_presumed_radians]
    if in_radians:
        notices.append(
            f"The recording gives no unit for {listed(in_radians)}, so this fit holds only if that "
            "is radians. For degrees, give the column the unit (deg) or (deg/s)."
        )
    for channel in channels:
        if channel.assumed_unit:
            notices.append(
                f"The recording gives no known unit for {quoted(channel.name)}, so this fit holds "
                f"only if that is {channel.assumed_unit}. For another, give the column its unit, "
                "as in (cm)."
            )
    return notices


def about_gravity(experiment: Experiment, assumed: Mapping[str, float]) -> list[str]:
    """If the `experiment` fits g, list the `assumed` values. A period gives only g/l."""
    if "g" not in experiment.fit.free or not assumed:
        return []
    values = listed([f"{name} = {value:g}" for name, value in assumed.items()])
    return [f"This g holds for {values}, as given."]


def about_dropped_points(traces: Sequence[Trace], origin: float) -> list[str]:
    """Count the clipped points and the outliers in `traces`, whose times count from `origin`."""
    notices = []
    for trace in traces:
        channel = trace.channel
        if channel.clipped_count:
            notices.append(
                f"{quoted(channel.name)} is flat at its extremes, as when a sensor clips. "
                f"Those {channel.clipped_count:,} points were left out."
            )
        times = origin + channel.times[trace.is_outlier]
        if not len(times):
            continue
        if len(times) == 1:
            when = f"at t = {times[0]:.4g} s"
        else:
            when = f"from t = {times[0]:.4g} to {times[-1]:.4g} s"
        notices.append(
            f"{quoted(channel.name)} is far from the model at {len(times):,} of its "
            f"{len(channel.times):,} points, {when}. They were left out."
        )
    return notices


def _is_correlated(trace: Trace) -> bool:
    """Say whether the residuals are mostly systematic, and large enough to matter."""
    return systematic_rms(trace.inliers) > max(0.7 * trace.rms, 1e-4 * trace.channel.spread)


def about_correlated_residuals(traces: Sequence[Trace]) -> list[str]:
    """Name the `traces` whose residuals are not white noise."""
    names = [quoted(trace.channel.name) for trace in traces if _is_correlated(trace)]
    if not names:
        return []
    return [
        f"The residuals of {listed(names)} are correlated. The uncertainties allow for that, "
        "but not for a force that the model lacks."
    ]


def about_drive_phase(fitted: Measurement) -> list[str]:
    """Say when the drive of a `fitted` measurement began, if the clock does not start at 0.

    Such a clock may well be the drive's own.
    """
    system = fitted.experiment.system
    if not fitted.first_row_time or not is_driven(system):
        return []
    if TIME not in walk(acting_formulas(system, fitted.experiment.parameters)):
        return []
    return [
        "The drive's time is taken to be 0 at the recording's first row, "
        f"t = {fitted.first_row_time:.10g} s. If it was not, give the drive a phase, "
        "and set or free that."
    ]


def about_drive_frequency(traces: Sequence[Trace], names: Sequence[str]) -> list[str]:
    """Doubt the free `names` that set a drive's frequency, if the `traces` are correlated."""
    if names and any(_is_correlated(trace) for trace in traces):
        return [f"Another frequency of the drive may fit better. Check {listed(names)}."]
    return []


def about_undetermined(names: Sequence[str], combinations: Sequence[Combination]) -> list[str]:
    """List the `names` that are undetermined, and the `combinations` of them that are not."""
    if not names:
        return []
    if not combinations:
        return [f"The recording cannot fix {listed(names)}."]
    formulas = [combination.formula for combination in combinations]
    if sum(len(formula) for formula in formulas) < MAX_COMBINATIONS_TEXT:
        determined = listed(formulas)
    else:
        determined = f"{len(formulas)} combinations of them, near these values"
    return [
        f"The recording cannot fix {listed(names)}, but only {determined}. "
        "Measure some another way, and free the rest."
    ]


def about_sampling(traces: Sequence[Trace], time_scale: float) -> list[str]:
    """Warn of aliasing, if the `traces` have hardly a point in each `time_scale`."""
    interval = min(np.median(np.diff(trace.channel.times)) for trace in traces)
    if time_scale < 1.2 * interval:
        return [
            "There are only a few points in each swing, and a faster motion could give the same."
        ]
    return []


def about_limits(model: FitModel, values: Array, deviations: Array) -> list[str]:
    """Name a `model`'s free `values` that are at a limit, to within 2% of their `deviations`."""
    held = model.held_by_static(values)
    notices = [f"{name} stopped at the static coefficient. Free that too." for name in held]
    for index, name in enumerate(model.names):
        if name in held:
            continue
        for limit in (model.lows[index], model.highs[index]):
            if abs(values[index] - limit) < 0.02 * deviations[index] < math.inf:
                notices.append(
                    f"{name} is at its limit of {limit:g}, beyond which it would not be physical."
                )
    return notices


def about_chaos(fitted: Measurement, minimum: Minimum) -> list[str]:
    """Say when an unbroken run of the `fitted` measurement leaves the path of the `minimum`.

    A minimum that has kept several segments is one of a chaotic motion.
    """
    segment_count = len(minimum.estimate.nodes)
    if segment_count == 1:
        return []
    parting_times = []
    for trace, unbroken in zip(minimum.traces, fitted.traces(), strict=True):
        tolerance = trace.rms + 0.01 * trace.channel.spread
        is_near = np.abs(trace.residuals - unbroken.residuals) < tolerance
        if not is_near.all():
            parting_times.append(float(trace.channel.times[~is_near][0]))
    if not parting_times:
        return []
    # With no weight on the gaps, the segments were fitted separately.
    kind = " that join" if minimum.weighting.gap_weight else ", each with its own start"
    return [
        "The motion is chaotic, so one run from the fitted start follows the recording only until "
        f"t = {fitted.origin + min(parting_times):.4g} s. The fit and its residuals are of "
        f"{segment_count} stretches{kind}."
    ]
