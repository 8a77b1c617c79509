"""Work in a thread, so that nothing blocks the window."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject

from pendula.errors import PendulaError
from pendula.progress import Progress
from pendula.threads import Task
from pendula.window.widgets.signals import signal
from pendula.window.widgets.wording import in_window_words


def _do_nothing(*_: object) -> None:
    pass


class ProgressTask(Task):
    """A task that the status bar shows, with its progress and a Cancel button.

    Args:
        title: What the status bar calls it, such as "Compiling".
        work: What `start` runs.
        on_cancel: Called at once by `cancel`, before the work has ended.
        output: The file that it writes, if any.

    Attributes:
        fraction_done: From 0 to 1, as the work last reported.
        error: What the work raised, once it has ended in that way.
    """

    def __init__(
        self,
        title: str,
        work: Callable[[], object],
        on_cancel: Callable[[], None] = _do_nothing,
        output: Path | None = None,
    ) -> None:
        super().__init__(title, work)
        self.title = title
        self.output = output
        self.fraction_done = 0.0
        self.error: Exception | None = None
        self._on_cancel = on_cancel

    def report_progress(self, fraction_done: float) -> None:
        """Note the `fraction_done`, or raise `Cancelled`. This is the work's `Progress`."""
        self.check()
        self.fraction_done = fraction_done

    def cancel(self) -> None:
        """Ask the work to end, and call `on_cancel`."""
        super().cancel()
        self._on_cancel()

    def abandon(self) -> None:
        """Ask the work to end, without calling `on_cancel`."""
        super().cancel()


class TaskRunner(QObject):
    """Starts tasks, and hands their results back on the window's thread.

    Attributes:
        problem: Emitted with the error of a task that has no `on_error` of its own.
        unfinished: The tasks that have not ended, oldest first, with those that were cancelled.
    """

    problem = signal(text=str)
    _call_requested = signal(action=object)

    def __init__(self) -> None:
        super().__init__()
        self.unfinished: list[ProgressTask] = []
        self._call_requested.connect(self._call)

    def _call(self, action: Callable[[], None]) -> None:
        """Call what a thread sent. Qt runs this slot on the window's thread."""
        action()

    @property
    def running(self) -> list[ProgressTask]:
        """The tasks that are still wanted, oldest first."""
        return [task for task in self.unfinished if not task.is_cancelled]

    @property
    def outputs(self) -> list[Path]:
        """The files that are being written."""
        return [task.output for task in self.running if task.output]

    def start(
        self,
        title: str,
        work: Callable[[Progress], Any],
        on_done: Callable[[Any], object] = _do_nothing,
        on_error: Callable[[str], object] | None = None,
        on_cancel: Callable[[], None] = _do_nothing,
        on_unwanted: Callable[[Any], object] = _do_nothing,
        output: Path | None = None,
    ) -> ProgressTask:
        """Run work in a new thread. All the callbacks are called on the window's thread.

        Args:
            title: What the status bar calls it.
            work: Takes a progress function, which raises `Cancelled` when the work should end.
            on_done: Gets the work's result.
            on_error: Gets the message, in the window's words, of an error that the work raised.
                By default that is emitted as `problem`.
            on_cancel: Called when the task is cancelled.
            on_unwanted: Gets a result that arrives after that, to release what it holds.
            output: The file that the work writes. Closing the window then asks first.
        """
        report_error = on_error or self.problem.emit

        def finish(result: Any, error: Exception | None) -> None:
            """On the window's thread, hand the work's outcome to the callback that is due."""
            self.unfinished.remove(task)
            task.error = error
            if task.is_cancelled:
                if error is None:
                    on_unwanted(result)
            elif error is None:
                on_done(result)
            else:
                report_error(in_window_words(error))
                if not isinstance(error, PendulaError):
                    raise error  # a bug, whose traceback must reach the log

        def run() -> None:
            """In the new thread, do the work, and send `finish` to the window's, if that lives."""
            result = None
            error = None
            try:
                result = work(task.report_progress)
            except Exception as raised:
                error = raised
            if threading.main_thread().is_alive():
                self._call_requested.emit(lambda: finish(result, error))

        task = ProgressTask(title, run, on_cancel, output)
        self.unfinished.append(task)
        task.start()
        return task

    @contextmanager
    def in_foreground(self, title: str, output: Path | None) -> Iterator[ProgressTask]:
        """List the work of a `with` block as a task, though it is done on the window's own thread.

        Args:
            title: What the status bar calls it.
            output: The file that it writes, if any.
        """
        task = ProgressTask(title, _do_nothing, output=output)
        self.unfinished.append(task)
        try:
            yield task
        finally:
            self.unfinished.remove(task)
