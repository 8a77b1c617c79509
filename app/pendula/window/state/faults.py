"""Faults in a slot or a draw, which PyQt would otherwise answer by ending the process."""

import logging
import time
import traceback
from types import TracebackType

from PyQt6.QtCore import QObject, Qt

from pendula.errors import PendulaError
from pendula.window.state.session import Session
from pendula.window.widgets.signals import signal

QUIET = 2.0  # s without a refusal, after which it is news again

log = logging.getLogger(__name__)


class Faults(QObject):
    """Each is told from the event loop, since a widget that appears in the middle of a paint crashes Qt.

    A draw or a timer that fails once fails every time. So a bug is told once for each experiment, and a refusal not
    again while it keeps coming.
    """

    found = signal(message=str, is_bug=bool)
    _noted = signal(message=str, is_bug=bool)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._experiment = session.experiment
        self._last_seen: dict[object, float] = {}  # of each fault, in that experiment
        self._noted.connect(self.found, Qt.ConnectionType.QueuedConnection)

    def report(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        """Takes the place of `sys.excepthook`."""
        if self.session.experiment is not self._experiment:
            self._experiment = self.session.experiment
            self._last_seen.clear()
        is_bug = not isinstance(error, PendulaError)
        fault = _lines_of(trace) if is_bug else str(error)
        before = self._last_seen.get(fault)
        self._last_seen[fault] = now = time.perf_counter()
        if before is not None and (is_bug or now - before < QUIET):
            return
        if is_bug:
            log.error("An unexpected fault:", exc_info=(kind, error, trace))
        self._noted.emit(str(error) or kind.__name__, is_bug)


def _lines_of(trace: TracebackType | None) -> object:
    return tuple((frame.f_code, line) for frame, line in traceback.walk_tb(trace))
