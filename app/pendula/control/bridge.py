"""Asks the user's Python controller for a run, whenever the stepper stops for an answer."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pendula.algebra.graph import evaluate
from pendula.algebra.translate import translate
from pendula.control import memory
from pendula.control.python import Control, Controller
from pendula.dynamics.equations import ASK_AT
from pendula.dynamics.events.base import NEVER
from pendula.errors import PendulaError
from pendula.integrators.stepper import Stepper
from pendula.model.values import Values

NO_FILE = "its controller is Python, which no file holds. Name it with --controller, controlled_by or the Control menu"


class ControllerBridge:
    def __init__(
        self,
        controller: Controller | None,
        values: Values,
        stepper: Stepper,
        control: Control | None,
    ) -> None:
        equations = stepper.kernel.equations
        external, wanted = equations.system.external, controller.wanted if controller else ()
        assert external
        self._parts = {name: equations.parts[name] for name in external.offers if name in wanted}
        self._values, self._stepper, self._commands = (
            values,
            stepper,
            [each.name for each in external.commands],
        )
        self._control = control or (controller.fresh() if controller else None)
        self._rate = 1 / float(evaluate([translate(external.period)], stepper.values)[0])
        self._memory: memory.Memory = {}

    def answer(self, deadline: float = math.inf) -> bool:
        """Put the commands in the state. False if they have not come by the deadline. Raises PendulaError."""
        if self._control is None:
            raise PendulaError(NO_FILE)
        stepper = self._stepper
        known = dict(zip(stepper.kernel.equations.columns, stepper.row().tolist(), strict=False))
        if self._parts:
            known |= zip(
                self._parts,
                map(float, evaluate(self._parts.values(), stepper.values | stepper.named())),
                strict=True,
            )
        answer = self._control({**self._values, **known, "memory": dict(self._memory)}, deadline)
        if answer is None:
            return False
        for name, command in zip(self._commands, answer.commands, strict=True):
            stepper[name] = command
        stepper[ASK_AT.name] = (math.floor(stepper["t"] * self._rate + 1e-6) + 1) / self._rate
        self._memory = answer.memory
        return True

    @contextmanager
    def unasked(self) -> Iterator[None]:
        """The stepper holds the last command, and is put back afterwards."""
        state = self._stepper.state.copy()
        self._stepper[ASK_AT.name] = NEVER
        yield
        self._stepper.state[:] = state

    def stored(self) -> dict[str, float]:
        return memory.stored(self._memory)

    def restore(self, state: Mapping[str, float]) -> list[str]:
        """Returns the names that are not its own."""
        self._memory = memory.restored(state)
        return [name for name in state if not memory.is_stored_name(name)]
