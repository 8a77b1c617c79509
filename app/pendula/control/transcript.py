"""What a Python controller has answered in one playback, so that a rewind asks it nothing again."""

from array import array
from bisect import bisect_left
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from pendula.control.python import Answer, Controller


class Transcript:
    """It stands in for a run's `Control`, and is shared by all the runs that replay it."""

    def __init__(self, controller: Controller) -> None:
        self._count, self._control = len(controller.inputs), controller.fresh()
        self._rows: list[array[float]] = []  # the time, the commands, and the memory's values
        self._keys: list[
            tuple[tuple[str | int, type], ...]
        ] = []  # of the memory, each with its value's type

    def _index(self, time: float) -> int:
        return bisect_left(self._rows, time, key=itemgetter(0))

    def __call__(self, known: Mapping[str, Any], deadline: float) -> Answer | None:
        index = self._index(known["t"])
        if index < len(self._rows):
            _, *numbers = self._rows[index]
            entries = zip(self._keys[index], numbers[self._count :], strict=True)
            return Answer(
                numbers[: self._count], {key: kind(value) for (key, kind), value in entries}
            )
        if answer := self._control(known, deadline):
            keys = tuple((key, type(value)) for key, value in answer.memory.items())
            self._keys.append(self._keys[-1] if self._keys[-1:] == [keys] else keys)
            self._rows.append(array("d", [known["t"], *answer.commands, *answer.memory.values()]))
        return answer

    def forget_before(self, time: float) -> None:
        index = self._index(time)
        del self._rows[:index], self._keys[:index]

    def forget_from(self, time: float) -> None:
        index = self._index(time)
        del self._rows[index:], self._keys[index:]

    def continued_by(self, controller: Controller) -> "Transcript":
        """A copy, whose further answers come from a controller that starts afresh."""
        copy = Transcript(controller)
        copy._rows, copy._keys = self._rows.copy(), self._keys.copy()
        return copy
