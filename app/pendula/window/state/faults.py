"""Exceptions in a slot or a draw, which PyQt would otherwise answer by ending the process."""

import logging
import time
import traceback
from types import TracebackType

from PyQt6.QtCore import QObject, Qt

from pendula.errors import PendulaError
from pendula.window.state.session import Session
from pendula.window.widgets.signals import signal
from pendula.window.widgets.wording import in_window_words

REPEAT_AFTER = 2.0  # s without a refusal, after which it is news again

log = logging.getLogger(__name__)


class FaultReporter(QObject):
    """Turns uncaught exceptions into messages.

    A draw or a timer that fails once fails every time. So a bug is told once for each experiment,
    and a refusal, which is a `PendulaError`, is not told again while it keeps coming.

    Attributes:
        found: Emitted with each message. It comes from the event loop, since a widget that appears
            in the middle of a paint crashes Qt.
    """

    found = signal(message=str, is_bug=bool)
    _noted = signal(message=str, is_bug=bool)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._experiment = session.experiment
        self._last_seen: dict[object, float] = {}  # when each fault last came, in that experiment
        self._noted.connect(self.found, Qt.ConnectionType.QueuedConnection)

    def report(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        """Report an exception's `kind`, `error` and `trace`. This replaces `sys.excepthook`."""
        if self.session.experiment is not self._experiment:
            self._experiment = self.session.experiment
            self._last_seen.clear()
        is_bug = not isinstance(error, PendulaError)
        message = in_window_words(error)
        identity = _source_lines(trace) if is_bug else message

        now = time.perf_counter()
        last_seen = self._last_seen.get(identity)
        self._last_seen[identity] = now
        if last_seen is not None and (is_bug or now - last_seen < REPEAT_AFTER):
            return
        if is_bug:
            log.error("An unexpected fault:", exc_info=(kind, error, trace))
        self._noted.emit(message or kind.__name__, is_bug)


def _source_lines(trace: TracebackType | None) -> object:
    """Identify a bug by the lines of code that it came through, since its message may vary."""
    return tuple((frame.f_code, line) for frame, line in traceback.walk_tb(trace))
