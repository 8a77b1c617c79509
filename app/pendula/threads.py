"""Work in the background, and how many threads there is room for."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress

from pendula.errors import Cancelled

NICENESS = 6  # of background work, so that it takes only what the window's drawing leaves


class Task:
    """Work in a thread of its own, which can be paused and cancelled.

    Python cannot kill a thread, so the work must call `check` often. That also ends it when the
    program does. To know that the work has ended, ask `is_running` or call `join`.

    Args:
        name: The thread's name.
        work: What `start` runs. If it raises `Cancelled`, the thread ends quietly.
    """

    def __init__(self, name: str, work: Callable[[], object]) -> None:
        self._work = work
        self._cancelled = False
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name)

    def start(self) -> None:
        """Begin the work."""
        self._thread.start()

    def _run(self) -> None:
        try:
            with suppress(Cancelled):
                self._work()
        finally:
            del self._work  # which would keep its owner alive, as the owner keeps this task

    @property
    def is_running(self) -> bool:
        """Whether the work has begun and not yet ended."""
        return self._thread.is_alive()

    @property
    def is_cancelled(self) -> bool:
        """Whether the work should end, because it was cancelled or the program is ending."""
        return self._cancelled or not threading.main_thread().is_alive()

    def cancel(self) -> None:
        """Ask the work to end at its next `check`."""
        self._cancelled = True
        self.wake()

    def check(self) -> None:
        """Raise `Cancelled` if the work should end. The work itself calls this."""
        if self.is_cancelled:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        """Pause the work until `wake`, `cancel` or `seconds` have passed. The work calls this."""
        self._woken.wait(seconds)
        self._woken.clear()

    def wake(self) -> None:
        """End the work's present or next `sleep`."""
        self._woken.set()

    def join(self, timeout: float | None = None) -> None:
        """Wait for the work to end, for at most `timeout` seconds."""
        self._thread.join(timeout)


def cores() -> int:
    """Count the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, for work on many small matrices.

    On a busy machine its threads wait for each other, and take ten times as long.
    """
    import scipy.linalg  # noqa: F401, as only a library that is loaded can be limited
    from threadpoolctl import threadpool_limits

    limit: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limit


def low_priority_pool(threads: int) -> ThreadPoolExecutor:
    """Make a pool of so many `threads`, which give way to the window's."""
    return ThreadPoolExecutor(threads, initializer=_lower_priority)


def _lower_priority() -> None:
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        with suppress(OSError):
            os.nice(NICENESS)
