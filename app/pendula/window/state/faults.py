"""Faults in a slot or a draw, which PyQt would otherwise answer by ending the process."""

import logging
import traceback
from types import TracebackType

from PyQt6.QtCore import QObject, Qt

from pendula.errors import PendulaError
from pendula.window.widgets.signals import signal

log = logging.getLogger(__name__)


class Faults(QObject):
    """Each is told from the event loop, since a widget that appears in the middle of a paint crashes Qt.

    A draw or a timer that fails once fails every time, so a fault is told once until the user changes something.
    """

    found = signal(message=str, is_bug=bool)
    _noted = signal(message=str, is_bug=bool)

    def __init__(self) -> None:
        super().__init__()
        self._told: set[object] = set()
        self._logged: set[object] = set()
        self._noted.connect(self.found, Qt.ConnectionType.QueuedConnection)  # type: ignore[call-arg]

    def report(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """Takes the place of `sys.excepthook`."""
        is_bug = not isinstance(error, PendulaError)
        lines = tuple((frame.f_code, line) for frame, line in traceback.walk_tb(trace))
        if is_bug and lines not in self._logged:
            self._logged.add(lines)
            log.error("An unexpected fault:", exc_info=(kind, error, trace))
        if lines not in self._told:
            self._told.add(lines)
            self._noted.emit(str(error) or kind.__name__, is_bug)

    def forget(self) -> None:
        """The user has done something, so the same fault is news again."""
        self._told.clear()
