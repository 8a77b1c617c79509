"""Asks the user's Python controller for a run, whenever the stepper stops for an answer."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pendula.algebra.graph import evaluate
from pendula.algebra.translate import translate
from pendula.errors import PendulaError
from pendula.kernels.stepper import Stepper
from pendula.mechanics.equations import ASK_AT
from pendula.mechanics.events import NEVER
from pendula.simulation.experiment import Experiment

NO_FILE = "its controller is Python, which no experiment holds. Choose the file, with --controller or the Control menu"
_KEPT = "#memory "  # before each name of the controller's `memory`, in a snapshot


class ControllerBridge:
    def __init__(self, experiment: Experiment, stepper: Stepper) -> None:
        external = experiment.system.external
        assert external
        self._offers = {name: translate(each) for name, each in external.offers.items()}
        self._values, self._stepper, self._command = experiment.values, stepper, external.command.name
        self._control = experiment.controller.fresh() if experiment.controller else None
        self._rate = 1 / float(evaluate([translate(external.period)], experiment.parameters)[0])
        self._memory: dict[str, float] = {}

    def answer(self) -> str:
        """Put the command in the state. Returns why not, if it cannot."""
        if self._control is None:
            return NO_FILE
        now, memory = self._stepper.named(), dict(self._memory)
        now |= zip(self._offers, map(float, evaluate(self._offers.values(), {**self._values, **now})), strict=True)
        try:
            self._stepper[self._command] = self._control({**self._values, **now, "memory": memory})
        except PendulaError as error:
            return str(error)
        self._stepper[ASK_AT.name] = (math.floor(now["t"] * self._rate + 1e-6) + 1) / self._rate
        self._memory = memory
        return ""

    @contextmanager
    def unasked(self) -> Iterator[None]:
        """The stepper holds the last command, and is put back afterwards."""
        state = self._stepper.state.copy()
        self._stepper[ASK_AT.name] = NEVER
        yield
        self._stepper.state[:] = state

    def stored(self) -> dict[str, float]:
        return {f"{_KEPT}{name}": value for name, value in self._memory.items()}

    def restore(self, state: Mapping[str, float]) -> list[str]:
        """Returns the names that are not its own."""
        self._memory = {name.removeprefix(_KEPT): value for name, value in state.items() if name.startswith(_KEPT)}
        return [name for name in state if not name.startswith(_KEPT)]
