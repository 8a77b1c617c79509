"""Changes that a user asks for, by a command or in Python, with notice of what else they bring."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pendula.errors import Message, Setting, notice
from pendula.experiment.counts import lost_settings
from pendula.experiment.experiment import Experiment
from pendula.model.values import Values

STARTS_AGAIN = "The changes do not fit the saved moment, so this starts from t = 0."


def revised(experiment: Experiment, values: Values | None = None, **tables: Values) -> Experiment:
    """Make a changed copy, and give notice of any change that does not do what it seems to.

    Args:
        experiment: The experiment to copy.
        values: New values by name.
        **tables: New settings by table. One that is None was not given, and stays as it is.
    """
    given = {table: _without_nones(settings) for table, settings in tables.items()}
    if not values and not any(given.values()):
        return experiment
    result = experiment.changed(values, **given)

    if "dt" in given.get("run", {}) and result.run.method.is_adaptive:
        notice(
            Message(
                f"The integrator {result.run.integrator} chooses its own steps, so ",
                Setting("dt"),
                " only limits them. Others take fixed ones.",
            )
        )
        given["run"]["longest_step"] = given["run"]["dt"]
        result = experiment.changed(values, **given)
    map_changes = given.get("map", {})
    if "dt" in map_changes and "tolerance" in map_changes and result.map.tolerance:
        notice("With a tolerance each pixel chooses its own steps, so dt has no effect.")
    _notice_idle_values(result, values or {})
    for setting in lost_settings(experiment, result):
        notice(f"The setting {setting} named what this count lacks, so that was taken out.")
    _notice_lost_snapshot(experiment, result)
    return result


def controlled(
    experiment: Experiment,
    controller: Path | Callable[..., Any],
    apart: Callable[[float], None] | None = None,
) -> Experiment:
    """Make a copy under a Python controller, with notice if that loses the saved moment.

    Args:
        experiment: The experiment to copy.
        controller: A function, or a Python file that defines `control`. The file is run.
        apart: If given, a file runs in another process, and this is called during the wait.
    """
    result = experiment.controlled_by(controller, apart)
    _notice_lost_snapshot(experiment, result)
    return result


def _without_nones(settings: Values) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _notice_idle_values(experiment: Experiment, given: Values) -> None:
    """Give notice of each given value that the experiment's choices leave unused."""
    for name in given:
        declared = experiment.declared.get(name)
        if declared and declared.only_if and not declared.applies(experiment.values):
            # `only_if` names a choice, and the options under which this value has any effect.
            choice, options = declared.only_if
            notice(f"{name} does not affect the motion unless {choice} is {' or '.join(options)}.")


def _notice_lost_snapshot(before: Experiment, after: Experiment) -> None:
    if before.snapshot and not after.snapshot:
        notice(STARTS_AGAIN)
