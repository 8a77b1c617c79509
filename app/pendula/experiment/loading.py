"""Loading a user's Python controller into an experiment. Opening a file never does this."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pendula.control.process import ProcessController
from pendula.control.python import Controller, Script
from pendula.dynamics.derivation import derive
from pendula.errors import InputError
from pendula.experiment.file_contents import read_text

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment


def with_python_controller(
    experiment: Experiment,
    source: Path | Callable[..., Any],
    while_waiting: Callable[[float], None] | None,
) -> Experiment:
    """Make a copy whose inputs are set by the user's Python.

    Args:
        experiment: One whose system has inputs.
        source: A function, or a Python file that defines `control`. The file is run.
        while_waiting: If given, a file runs in another process, and this is called during the wait.
    """
    _check_has_inputs(experiment)
    controlled = experiment.changed({"controller": "python"})
    system = controlled.system
    assert system.external

    code = Script(source, read_text(source)) if isinstance(source, Path) else source
    readable_names = [*derive(system).columns, *experiment.values, *system.external.offers]

    controller: Controller
    if while_waiting and isinstance(code, Script):
        controller = ProcessController(code, readable_names, system.inputs, while_waiting)
    else:
        controller = Controller(code, readable_names, system.inputs)
    return replace(controlled, controller=controller)


def _check_has_inputs(experiment: Experiment) -> None:
    """Refuse an experiment whose system has no input for a controller to set."""
    if experiment.loop:
        return
    message = f"{experiment.scene.title} has no input for a controller to set."
    if experiment.is_typed:
        message += ' Name one in [system], as in inputs = ["u"], and use it in forces.'
    raise InputError(message)
