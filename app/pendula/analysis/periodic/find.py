"""What `pendula orbit` and `Lab.orbit` call: it reads their arguments and words their answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pendula.analysis.periodic.bifurcations import JUMP, BifurcationPoint, round_to_accuracy
from pendula.analysis.periodic.orbit import (
    STABLE,
    Orbit,
    experiment_on,
    stability_of,
    start_values,
)
from pendula.analysis.periodic.parameter_range import FollowedBranch, ParameterRange
from pendula.analysis.periodic.problem import OrbitProblem, is_conservative
from pendula.analysis.periodic.search import OrbitSearch
from pendula.analysis.periodic.timing import OrbitTiming
from pendula.analysis.section import read_constant
from pendula.errors import InputError, listed, quoted, within
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Axis
from pendula.model.values import Number, read_number
from pendula.progress import Progress
from pendula.simulation.run import Run
from pendula.threads import one_blas_thread

PERIOD = Number("period", 1, "", above=0)
FAR = 0.25  # of its width: an orbit this far from the start gets a notice


class OrbitReport(NamedTuple):
    """The answer that the user gets.

    Attributes:
        summary: What `pendula orbit --json` prints.
        experiment: One that starts on the orbit.
        notices: What the user should know about it.
    """

    summary: dict[str, Any]
    experiment: Experiment
    notices: list[str]


@np.errstate(all="ignore")  # a bad guess may overflow, and is then given up
def periodic_orbit(
    experiment: Experiment, period: object, over: object, progress: Progress
) -> OrbitReport:
    """Find the periodic orbit near an experiment's start, and follow it over any range.

    Args:
        experiment: The system and its start.
        period: A guess in seconds, as a number or a formula in the parameters. Under a drive it
            must be a whole number of the drive's periods.
        over: None, or a parameter's range as "NAME=A:B" or (name, a, b).
        progress: Is told roughly the fraction that is done, and may raise to cancel.

    Raises:
        PendulaError: If no orbit is found.
    """
    experiment = replace(experiment.with_target_kept(), snapshot=None)
    _check_can_repeat(experiment)
    Run(experiment)  # this refuses a start that cannot be run
    if isinstance(period, str):
        with within("period"):
            period = read_constant(experiment, period)
    seconds: float = PERIOD.read(period)
    with one_blas_thread():
        if over is None:
            return _find_one(experiment, seconds, progress)
        parameter, first, last = _read_range(over)
        if parameter in experiment.system.changing_parameters:
            message = f"an event sets {quoted(parameter)}, so it is part of the orbit."
            raise InputError(message, key="over")
        branch = ParameterRange(experiment, seconds, parameter, first, last, progress).follow()
        return _describe_branch(branch)


def problem_for(experiment: Experiment, check_cancelled: Callable[[], None]) -> OrbitProblem:
    """Set up the equations of an experiment's orbits, with no parameter to vary.

    Args:
        experiment: The system and its start.
        check_cancelled: Is called now and then, and may raise to end the work.
    """
    _check_can_repeat(experiment)
    timing = OrbitTiming(experiment)
    return OrbitProblem(experiment, timing, is_conservative(experiment, timing), check_cancelled)


def _check_can_repeat(experiment: Experiment) -> None:
    if experiment.system.external:
        raise InputError(
            "A Python controller has no tangent equations. Write it with controller = formula."
        )
    for trigger in experiment.system.triggers:
        if trigger.is_once:
            raise InputError(f"No motion repeats with {trigger.title}, which acts only once.")


def _read_range(over: Any) -> tuple[str, float, float]:
    """Read a parameter's name and range, with the ends in the order in which they were given.

    `over` is "NAME=A:B" or (name, a, b).
    """
    name, low, high = Axis("over", None, "").read(over)  # this sorts them
    if isinstance(over, list | tuple):
        first_text = str(over[1])
    else:
        ends_text = str(over).partition("=")[2]
        first_text = ends_text.split(":")[0]
    if read_number(first_text) == low:
        return name, low, high
    return name, high, low


def _find_one(experiment: Experiment, period: float, progress: Progress) -> OrbitReport:
    """Search for one orbit at the experiment's own values.

    `period` is the user's guess, in seconds. Under a drive it is made exactly a whole number of the
    drive's periods.
    """
    fractions_done = [0.0]  # the search adds to these, and the latest is reported often
    problem = problem_for(experiment, lambda: progress(fractions_done[-1]))
    timing = problem.timing
    if timing.is_driven:
        count = timing.count_drive_periods(period, problem.value)
        period = count * timing.drive_period(problem.value)

    search = OrbitSearch(problem, period, fractions_done.append)
    orbit = search.find_near_start()
    if orbit is None:
        orbit = search.find_any()
    if orbit is None:
        raise search.failure()

    report = _describe(orbit)
    is_far = search.distances[orbit] > FAR * orbit.width and not orbit.is_rest
    if is_far and stability_of(orbit) != STABLE:  # it is usual to start far from an attractor
        report.notices.append(
            "No orbit of that period was found close to the start. This is the nearest that was."
        )
    return report


def _describe(orbit: Orbit) -> OrbitReport:
    """Report on one orbit."""
    experiment = experiment_on(orbit)
    summary = {
        "period": orbit.period,
        "start": dict(experiment.start),
        "multipliers": [[value.real, value.imag] for value in orbit.multipliers.tolist()],
        "residual": orbit.residual,
        "stable": orbit.is_stable,
        "stability": stability_of(orbit),
        "laps": orbit.laps,
        "at_rest": orbit.is_rest,
    }
    notices = []
    if orbit.drift:
        summary["drift"] = orbit.drift
        moves = listed([f"{name} by {move:.9g}" for name, move in orbit.drift.items()])
        notices.append(f"It travels as it repeats. Each period changes {moves}.")
    if orbit.is_rest:
        notices.append(
            "This is a rest, which the drive does not move. "
            "Its multipliers say whether the drive upsets it."
        )
    elif orbit.laps > 1:
        lap = orbit.period / orbit.laps
        notices.append(f"This is an orbit of period {lap:.9g} s, gone round {orbit.laps} times.")
    given = orbit.problem.timing.clock.get("sample_time")
    if given and experiment.values["sample_time"] != given:
        notices.append(
            "A period must be a whole number of samples, so sample_time is "
            f"{experiment.values['sample_time']:.9g} here, not {given:g}."
        )
    return OrbitReport(summary, experiment, notices)


def _describe_branch(branch: FollowedBranch) -> OrbitReport:
    """Report on the orbit at which a branch began, and on the whole branch."""
    problem = branch.origin.problem
    summary, experiment, notices = _describe(branch.origin)
    summary |= {
        "over": problem.parameter,
        "value": branch.origin.value,
        "bifurcations": _bifurcation_entries(branch.bifurcations, problem.span),
        "successors": _bifurcation_entries(branch.successors, problem.span),
        "stopped": branch.stop_reasons,
        "branch": [_orbit_entry(orbit) for orbit in branch.orbits],
    }
    jumps = [f"{point.value:z.7g}" for point in branch.bifurcations if point.kind == JUMP]
    if jumps:
        where = f"the unit circle at {problem.parameter} = {', '.join(dict.fromkeys(jumps))}"
        if problem.can_graze:
            notices.append(f"A multiplier leaps across {where}, as at a graze.")
        else:
            notices.append(f"Rounding hides whether and how a multiplier crosses {where}.")
    return OrbitReport(summary, experiment, notices + branch.stop_reasons)


def _bifurcation_entries(points: list[BifurcationPoint], span: float) -> list[dict[str, Any]]:
    """Write bifurcations as the summary lists them. Jumps get a notice instead.

    `span` is the width of the parameter's range, which sets how many digits of a value are kept.
    """
    return [
        {"value": round_to_accuracy(point.value, span), "kind": point.kind, "period": point.period}
        for point in points
        if point.kind != JUMP
    ]


def _orbit_entry(orbit: Orbit) -> dict[str, Any]:
    """Write one orbit of a branch as the summary lists it."""
    return {
        "value": orbit.value,
        "period": orbit.period,
        "stable": orbit.is_stable,
        "start": start_values(orbit.problem, orbit.states[0]),
    }
