"""A Python controller in a run: asking it, storing its memory, and replaying its answers."""

import json
import math
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

from pendula.algebra.graph import evaluate
from pendula.algebra.translate import translate
from pendula.control.python import MEMORY_TYPES, Answer, ControlFunction, Controller, Memory
from pendula.dynamics.equations import ASK_AT
from pendula.dynamics.events.base import NEVER
from pendula.errors import InputError, Message, PendulaError, Setting
from pendula.integrators.stepper import Stepper
from pendula.model.values import Values

_NO_CONTROLLER = Message(
    "its controller is Python, which no file holds. Name it with ",
    Setting("controller"),
    ", controlled_by or the Control menu",
)
_CLOCK_ROUNDING = 1e-6  # of a sample. A time so little before a sample counts as that sample.

# A snapshot has only floats by name, so a name must say an entry's key and its type. A counter that
# came back as a float could no longer index a list.
_FLOAT_ENTRY = "#memory "  # before the key of a float whose key is text
_TYPED_ENTRY = "#memory:"  # before [type, key] in JSON, for any other entry

MemoryLayout = tuple[tuple[str | int, type], ...]  # each key of a memory, with its value's type


class ControllerBridge:
    """Asks the user's controller for its commands, whenever a run's stepper stops for them.

    Args:
        controller: The user's controller. It is None if the experiment came from a file that asks
            for one, and none has been named.
        values: The experiment's values, which the controller may ask for.
        stepper: The run's stepper. Its system must have an `external`.
        control: What to ask in place of a fresh start of `controller`, such as a Transcript.
    """

    def __init__(
        self,
        controller: Controller | None,
        values: Values,
        stepper: Stepper,
        control: ControlFunction | None,
    ) -> None:
        equations = stepper.kernel.equations
        external = equations.system.external
        assert external is not None
        wanted = controller.wanted if controller else []
        if control is None and controller is not None:
            control = controller.fresh()
        self._control = control
        self._values = values
        self._stepper = stepper
        self._parts = {name: equations.parts[name] for name in external.offers if name in wanted}
        self._command_names = [command.name for command in external.commands]
        (period,) = evaluate([translate(external.period)], stepper.values)
        self._sample_rate = 1 / float(period)
        self._memory: Memory = {}

    def answer(self, deadline: float = math.inf) -> bool:
        """Ask for the commands, put them in the stepper's state, and set when to ask next.

        Args:
            deadline: The `time.perf_counter()` at which to stop waiting for now.

        Returns:
            False if the answer has not come by then. Call again to go on waiting.

        Raises:
            PendulaError: If the controller is missing, or fails.
        """
        if self._control is None:
            raise PendulaError(_NO_CONTROLLER)
        answer = self._control(self._arguments(), deadline)
        if answer is None:
            return False
        stepper = self._stepper
        for name, command in zip(self._command_names, answer.commands, strict=True):
            stepper[name] = command
        # Ask next at the following multiple of the period. Rounding may leave t just short of a
        # sample's time, which must still count as that sample.
        sample = math.floor(stepper["t"] * self._sample_rate + _CLOCK_ROUNDING)
        stepper[ASK_AT.name] = (sample + 1) / self._sample_rate
        self._memory = answer.memory
        return True

    def _arguments(self) -> dict[str, Any]:
        """Return all that the controller may ask for now: values, columns, parts and its memory."""
        stepper = self._stepper
        arguments = dict(self._values)
        arguments |= zip(stepper.kernel.equations.columns, stepper.row().tolist(), strict=False)
        if self._parts:
            numbers = evaluate(self._parts.values(), stepper.values | stepper.named_state())
            arguments |= zip(self._parts, map(float, numbers), strict=True)
        arguments["memory"] = dict(self._memory)
        return arguments

    @contextmanager
    def holding_last_command(self) -> Iterator[None]:
        """Let the stepper go on with its last command and ask for no other. Then put it back."""
        state = self._stepper.state.copy()
        self._stepper[ASK_AT.name] = NEVER
        yield
        self._stepper.state[:] = state

    def snapshot_entries(self) -> dict[str, float]:
        """Return the controller's memory as entries for a snapshot.

        A snapshot holds only floats by name. So unless an entry is a float with a text key, its
        name spells out its type and its key, which lets `restore` bring both back.
        """
        state = {}
        for key, value in self._memory.items():
            if isinstance(key, str) and isinstance(value, float):
                name = _FLOAT_ENTRY + key
            else:
                name = _TYPED_ENTRY + json.dumps([type(value).__name__, key])
            state[name] = float(value)
        return state

    def restore(self, state: Mapping[str, float]) -> list[str]:
        """Take the controller's memory from a snapshot's `state`, and return the other names."""
        memory: Memory = {}
        other_names = []
        for name, value in state.items():
            if name.startswith(_FLOAT_ENTRY):
                memory[name.removeprefix(_FLOAT_ENTRY)] = value
            elif name.startswith(_TYPED_ENTRY):
                try:
                    type_name, key = json.loads(name.removeprefix(_TYPED_ENTRY))
                    memory[key] = MEMORY_TYPES[type_name](value)
                except (ValueError, TypeError, KeyError, RecursionError):
                    raise InputError(f"The snapshot's {name!r:.60} is damaged.") from None
            else:
                other_names.append(name)
        self._memory = memory
        return other_names


class Transcript:
    """What a Python controller has answered in one playback, so a rewind asks it nothing again.

    It is a ControlFunction, and is shared by all the runs that replay that playback.

    Args:
        controller: Is asked at each time that is later than any answer so far.
    """

    def __init__(self, controller: Controller) -> None:
        self._input_count = len(controller.inputs)
        self._control = controller.fresh()
        # For each answer, in order of time: the time, the commands, and the memory's values.
        self._rows: list[array[float]] = []
        self._layouts: list[MemoryLayout] = []  # of each row's memory

    def __call__(self, arguments: Mapping[str, Any], deadline: float) -> Answer | None:
        """Give the stored answer for the time in `arguments`, or ask if that time is new.

        The result is None if the controller has not answered by the `deadline`.
        """
        index = self._first_row_from(arguments["t"])
        if index < len(self._rows):
            return self._recalled(index)
        answer = self._control(arguments, deadline)
        if answer is not None:
            self._record(arguments["t"], answer)
        return answer

    def _first_row_from(self, time: float) -> int:
        """Return the index of the first answer at or after this time."""
        return bisect_left(self._rows, time, key=itemgetter(0))

    def _record(self, time: float, answer: Answer) -> None:
        """Keep an answer as a row of floats, with its memory's keys and types as the layout."""
        layout = tuple((key, type(value)) for key, value in answer.memory.items())
        if self._layouts and self._layouts[-1] == layout:
            layout = self._layouts[-1]  # it seldom changes, so one copy serves many rows
        self._layouts.append(layout)
        self._rows.append(array("d", [time, *answer.commands, *answer.memory.values()]))

    def _recalled(self, index: int) -> Answer:
        """Rebuild the answer in row `index`, with its memory's keys and types."""
        _, *numbers = self._rows[index]
        commands = numbers[: self._input_count]
        entries = zip(self._layouts[index], numbers[self._input_count :], strict=True)
        return Answer(commands, {key: kind(value) for (key, kind), value in entries})

    def forget_before(self, time: float) -> None:
        """Drop the answers before `time`, in s, to which no rewind will go."""
        index = self._first_row_from(time)
        del self._rows[:index]
        del self._layouts[:index]

    def forget_from(self, time: float) -> None:
        """Drop the answers at and after `time`, in s, so that the controller is asked anew."""
        index = self._first_row_from(time)
        del self._rows[index:]
        del self._layouts[index:]

    def continued_by(self, controller: Controller) -> "Transcript":
        """Return a copy, whose further answers come from a fresh start of `controller`."""
        copy = Transcript(controller)
        copy._rows = self._rows.copy()
        copy._layouts = self._layouts.copy()
        return copy
