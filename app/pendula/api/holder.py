"""An experiment in a form that can be pickled, as labs and their results are."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pendula.errors import InputError
from pendula.experiment.document import dump, parse
from pendula.experiment.experiment import Experiment
from pendula.experiment.revision import controlled


class ExperimentHolder:
    """Holds an experiment. It is pickled as the text of its file, with any Python controller."""

    def __init__(self, experiment: Experiment) -> None:
        if not isinstance(experiment, Experiment):
            raise InputError("A Lab is made by pendula.load or pendula.build.")
        self._experiment = experiment

    def __getstate__(self) -> tuple[str, Path | Callable[..., Any] | None]:
        controller = self._experiment.controller
        source = controller.source if controller else None
        return dump(self._experiment), source

    def __setstate__(self, state: tuple[str, Path | Callable[..., Any] | None]) -> None:
        text, controller = state
        self._experiment = parse(text)
        if controller:
            self._experiment = controlled(self._experiment, controller)
