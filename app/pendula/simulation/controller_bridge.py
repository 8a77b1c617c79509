"""Asks the user's Python controller for a run, whenever the stepper stops for an answer."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import evaluate
from pendula.algebra.translate import translate
from pendula.errors import PendulaError
from pendula.kernels.trajectory import NEVER, TrajectoryKernel
from pendula.mechanics.equations import ASK_AT
from pendula.simulation.experiment import Experiment

Array = NDArray[np.float64]

NO_FILE = "its controller is Python, which no experiment holds. Choose the file, with --controller or the Control menu"
_KEPT = "#memory "  # before each name of the controller's `memory`, in a snapshot


class ControllerBridge:
    def __init__(self, experiment: Experiment, kernel: TrajectoryKernel) -> None:
        external = experiment.system.external
        assert external
        self._offers = {name: translate(each) for name, each in external.offers.items()}
        self._values, self._names = experiment.values, [each.name for each in kernel.state]
        self._control = experiment.controller.fresh() if experiment.controller else None
        self._rate = 1 / float(evaluate([translate(external.period)], experiment.parameters)[0])
        self._slots = [self._names.index(each.name) for each in (external.command, ASK_AT)]
        self._memory: dict[str, float] = {}

    def answer(self, state: Array) -> str:
        """Put the command in the state. Returns why not, if it cannot."""
        if self._control is None:
            return NO_FILE
        now, memory = dict(zip(self._names, state.tolist(), strict=True)), dict(self._memory)
        now |= zip(self._offers, map(float, evaluate(self._offers.values(), {**self._values, **now})), strict=True)
        try:
            command = self._control({**self._values, **now, "memory": memory})
        except PendulaError as error:
            return str(error)
        state[self._slots] = command, (math.floor(now["t"] * self._rate + 1e-6) + 1) / self._rate
        self._memory = memory
        return ""

    def unasked(self, state: Array) -> Array:
        """A copy that holds the last command."""
        copy = state.copy()
        copy[self._slots[1]] = NEVER
        return copy

    def stored(self) -> dict[str, float]:
        return {f"{_KEPT}{name}": value for name, value in self._memory.items()}

    def restore(self, state: Mapping[str, float]) -> list[str]:
        """Returns the names that are not its own."""
        self._memory = {name.removeprefix(_KEPT): value for name, value in state.items() if name.startswith(_KEPT)}
        return [name for name in state if not name.startswith(_KEPT)]
