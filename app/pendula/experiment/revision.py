"""Changes that a user asks for, from a command or from Python, with notice of what else they bring."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pendula.errors import notice
from pendula.experiment.experiment import Experiment
from pendula.model.values import Values

STARTS_AGAIN = "The changes do not fit the saved moment, so this starts from t = 0."


def revised(experiment: Experiment, values: Values | None = None, **tables: Values) -> Experiment:
    """A setting that is None was not given, and stays as it is."""
    given = {
        table: {key: each for key, each in flags.items() if each is not None}
        for table, flags in tables.items()
    }
    if not values and not any(given.values()):
        return experiment
    result = experiment.changed(values, **given)
    if "dt" in given.get("run", {}) and result.run.method.is_adaptive:
        notice(
            f"{result.run.integrator} chooses its own steps, so dt or --dt only limits them. Others take fixed ones."
        )
        given["run"]["longest_step"] = given["run"]["dt"]
        result = experiment.changed(values, **given)
    if {"dt", "tolerance"} <= given.get("map", {}).keys() and result.map.tolerance:
        notice("With a tolerance each pixel chooses its own steps, so dt has no effect.")
    for name in values or ():
        if (
            (value := result.declared.get(name))
            and value.only_if
            and not value.applies(result.values)
        ):
            notice(
                f"{name} does not affect the motion unless {value.only_if[0]} is {' or '.join(value.only_if[1])}."
            )
    return _following(experiment, result)


def controlled(
    experiment: Experiment,
    controller: Path | Callable[..., Any],
    apart: Callable[[float], None] | None = None,
) -> Experiment:
    return _following(experiment, experiment.controlled_by(controller, apart))


def _following(before: Experiment, after: Experiment) -> Experiment:
    if before.snapshot and not after.snapshot:
        notice(STARTS_AGAIN)
    return after
