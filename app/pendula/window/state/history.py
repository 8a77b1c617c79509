"""Undo and redo."""

from typing import Generic, TypeVar

State = TypeVar("State")


class History(Generic[State]):
    """The states before and after the present one, which its owner holds."""

    def __init__(self, most: int) -> None:
        self.undos: list[State] = []
        self.redos: list[State] = []
        self._most = most

    def remember(self, state: State) -> None:
        """The one that is about to be left for a new one."""
        self.undos.append(state)
        del self.undos[: -self._most]
        self.redos.clear()

    def can_step(self, direction: int) -> bool:
        """-1 is undo, and 1 is redo."""
        return bool(self.undos if direction < 0 else self.redos)

    def step(self, direction: int, present: State) -> State:
        source, target = (self.undos, self.redos) if direction < 0 else (self.redos, self.undos)
        target.append(present)
        return source.pop()

    def forget(self, state: State) -> None:
        for states in (self.undos, self.redos):
            states[:] = [other for other in states if other is not state]
