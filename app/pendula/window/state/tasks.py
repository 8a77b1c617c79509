"""Work in a thread, so that nothing blocks the window."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject

from pendula.errors import PendulaError
from pendula.progress import Progress
from pendula.window.widgets.signals import signal


class Dropped(PendulaError):
    """Raised into work that has been cancelled, by its progress function."""


class Task:
    def __init__(self, title: str, cancelled: Callable[[], None]) -> None:
        self.title, self.share, self.is_cancelled, self._cancelled = title, 0.0, False, cancelled
        self.output: Path | None = None  # the file that it is writing

    def cancel(self) -> None:
        self.is_cancelled = True
        self._cancelled()

    def progress(self, share: float) -> None:
        if self.is_cancelled or not threading.main_thread().is_alive():
            raise Dropped("Cancelled.")
        self.share = share


class Tasks(QObject):
    """Results come back on the window's thread."""

    _finished = signal(value=object)
    problem = signal(text=str)

    def __init__(self) -> None:
        super().__init__()
        self._all: list[Task] = []
        self._finished.connect(self._deliver)

    def _deliver(self, action: Callable[[], None]) -> None:
        action()

    @property
    def running(self) -> list[Task]:
        return [task for task in self._all if not task.is_cancelled]

    @property
    def outputs(self) -> list[Path]:
        """The files that are being written."""
        return [task.output for task in self.running if task.output]

    @contextmanager
    def here(self, title: str, output: Path | None) -> Iterator[Task]:
        """For work that must be done on the window's own thread."""
        task = Task(title, lambda: None)
        task.output = output
        self._all.append(task)
        try:
            yield task
        finally:
            self._all.remove(task)

    def start(
        self,
        title: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object] = lambda result: None,
        failed: Callable[[str], object] | None = None,
        unwanted: Callable[[Any], object] = lambda result: None,
        cancelled: Callable[[], None] = lambda: None,
    ) -> Task:
        """`unwanted` gets a result that arrives after Cancel."""
        task = Task(title, cancelled)

        def finish(result: Any, error: Exception | None) -> None:
            self._all.remove(task)
            if error is None:
                (unwanted if task.is_cancelled else done)(result)
            elif not task.is_cancelled:
                (failed or self.problem.emit)(str(error))
                if not isinstance(error, PendulaError):
                    raise error

        def run() -> None:
            result, fault = None, None
            try:
                result = work(task.progress)
            except Exception as error:
                fault = error
            if threading.main_thread().is_alive():
                self._finished.emit(lambda: finish(result, fault))

        self._all.append(task)
        threading.Thread(target=run, name=title).start()
        return task
