"""What `orbit` is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.formula import read_number
from pendula.analysis.energy import keeps_energy
from pendula.analysis.periodic.circuit import Circuit
from pendula.analysis.periodic.closing import Orbit
from pendula.analysis.periodic.crossing import JUMP, Crossing, earned
from pendula.analysis.periodic.floquet import NEUTRAL
from pendula.analysis.periodic.following import Following
from pendula.analysis.periodic.search import Search
from pendula.analysis.periodic.start import start_values, started
from pendula.analysis.periodic.timing import Timing
from pendula.analysis.section import read_constant
from pendula.errors import InputError, within
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Axis
from pendula.model.values import Number
from pendula.progress import Progress
from pendula.simulation.run import Run
from pendula.threads import one_blas_thread

PERIOD = Number("period", 1, "", above=0)
FAR = 0.25  # of its extent, from the start


class Found(NamedTuple):
    summary: dict[str, Any]  # as JSON has it
    experiment: Experiment  # that starts on the orbit
    notices: list[str]


@np.errstate(all="ignore")  # a wild guess may overflow, and is then given up
def periodic_orbit(
    experiment: Experiment, period: object, over: object, progress: Progress
) -> Found:
    """Near the experiment's start, and then over any range NAME=A:B."""
    experiment = replace(experiment.with_target_kept(), snapshot=None)
    check_controller(experiment)
    Run(experiment)  # this refuses a start that cannot be run
    with within("period"):
        period = read_constant(experiment, period) if isinstance(period, str) else period
    guess: float = PERIOD.read(period)
    with one_blas_thread():
        if over is None:
            return _single(experiment, guess, progress)
        return _followed(Following(experiment, guess, *_range(over), progress))


def _single(experiment: Experiment, guess: float, progress: Progress) -> Found:
    shares = [0.0]
    circuit = circuit_of(experiment, lambda: progress(shares[-1]))
    if circuit.timing.is_driven:
        guess = circuit.timing.drives_in(guess, 0) * circuit.timing.drive(0)
    search = Search(circuit, guess, shares.append)
    if not (orbit := search.near() or search.best()):
        raise search.failure()
    found = described(orbit)
    is_far = search.found[orbit] > FAR * orbit.extent and not orbit.is_rest
    if (
        is_far and found.summary["stability"] != "stable"
    ):  # it is usual to start far from one that attracts
        found.notices.append(
            "No orbit of that period was found close to the start. This is the nearest that was."
        )
    return found


def check_controller(experiment: Experiment) -> None:
    if experiment.system.external:
        raise InputError(
            "A Python controller has no tangent equations. Write it with controller = formula."
        )


def circuit_of(experiment: Experiment, pause: Callable[[], None]) -> Circuit:
    check_controller(experiment)
    timing = Timing(experiment)
    return Circuit(
        experiment,
        timing,
        keeps_energy(experiment) and not (timing.is_driven or timing.clock),
        pause,
    )


def _range(over: Any) -> tuple[str, float, float]:
    """Its ends in the order in which they were given."""
    name, low, high = Axis("over", None, "").read(over)
    first = read_number(
        str(over[1])
        if isinstance(over, list | tuple)
        else str(over).partition("=")[2].split(":")[0]
    )
    return (name, low, high) if first == low else (name, high, low)


def stability_of(orbit: Orbit) -> str:
    if not orbit.is_stable:
        return "unstable"
    circling = np.count_nonzero(np.abs(orbit.multipliers) > 1 - NEUTRAL)
    return "stable" if circling <= orbit.circuit.is_free(orbit.cycle) else "neutrally stable"


def described(orbit: Orbit) -> Found:
    experiment, notices = started(orbit), []
    summary = {
        "period": orbit.period,
        "start": dict(experiment.start),
        "multipliers": [[each.real, each.imag] for each in orbit.multipliers.tolist()],
        "residual": orbit.residual,
        "stable": orbit.is_stable,
        "stability": stability_of(orbit),
        "laps": orbit.laps,
        "at_rest": orbit.is_rest,
    }
    if orbit.is_rest:
        notices.append(
            "This is a rest, which the drive does not move. Its multipliers say whether the drive upsets it."
        )
    elif orbit.laps > 1:
        notices.append(
            f"This is an orbit of period {orbit.period / orbit.laps:.9g} s, gone round {orbit.laps} times."
        )
    if (given := orbit.circuit.timing.clock.get("sample_time")) and (
        fitted := experiment.values["sample_time"]
    ) != given:
        notices.append(
            f"A period must be a whole number of samples, so sample_time is {fitted:.9g} here, not {given:g}."
        )
    return Found(summary, experiment, notices)


def _followed(following: Following) -> Found:
    def listed(crossings: list[Crossing]) -> list[dict[str, Any]]:
        return [
            {
                "value": earned(each.value, following.orbit.circuit.span),
                "kind": each.kind,
                "period": each.period,
            }
            for each in crossings
            if each.kind != JUMP
        ]

    summary, experiment, notices = described(following.orbit)
    summary |= {
        "over": following.name,
        "value": following.orbit.value,
        "bifurcations": listed(following.crossings),
        "successors": listed(following.successors),
        "stopped": following.stops,
        "branch": [
            {
                "value": each.value,
                "period": each.period,
                "stable": each.is_stable,
                "start": start_values(each.circuit, each.states[0]),
            }
            for each in following.orbits
        ],
    }
    if jumps := dict.fromkeys(
        f"{each.value:z.7g}" for each in following.crossings if each.kind == JUMP
    ):
        where = f"the unit circle at {following.name} = {', '.join(jumps)}"
        notices.append(
            f"A multiplier leaps across {where}, as at a graze."
            if following.orbit.circuit.can_graze
            else f"Rounding hides whether and how a multiplier crosses {where}."
        )
    return Found(summary, experiment, notices + following.stops)
