"""Work in the background, and how many threads there is room for."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from pendula.errors import Cancelled

Result = TypeVar("Result")
Report = Callable[[float], None]  # is told the fraction of some work that is done

NICENESS = 6  # of background work, so that it takes only what the window's drawing leaves
IDLE_NICENESS = 19
NO_CONSOLE: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # a flag for a child, on Windows
POLL_SECONDS = 0.03

# A thread that gives way works and rests by turns, for so many seconds.
WORK_TIME = 0.001
REST_TIME = 0.004

_blas_lock = threading.Lock()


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


def polled(work: Callable[[Report], Result], progress: Report) -> Result:
    """Do some work in another thread, and tell its progress in this one, as a window needs.

    Args:
        work: Is given a function to report to, from any thread. That raises if it should end.
        progress: Is told the fraction that is done, and may raise to cancel.
    """
    fraction_done = 0.0
    is_abandoned = threading.Event()

    def report(fraction: float) -> None:
        nonlocal fraction_done
        if is_abandoned.is_set():
            raise Cancelled
        fraction_done = fraction

    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(work, report)
            while wait([future], POLL_SECONDS).not_done:
                progress(fraction_done)
            return future.result()
        finally:
            is_abandoned.set()


@contextmanager
def giving_way(until: Callable[[], bool]) -> Iterator[None]:
    """Make the present thread rest most of the time, during a `with` block.

    Python runs one thread at a time. The window's lets go at every call of OpenGL, so a busy thread
    beside it would make a frame last for seconds.

    Args:
        until: Says whether something is waiting for this thread, which then does not rest.
    """
    last_rest = time.perf_counter()

    def rest_if_due(*_call: object) -> None:
        nonlocal last_rest
        if time.perf_counter() - last_rest <= WORK_TIME:
            return
        if not until():
            time.sleep(REST_TIME)
        last_rest = time.perf_counter()

    sys.setprofile(rest_if_due)  # which Python calls at every call
    try:
        yield
    finally:
        sys.setprofile(None)


def module_command(module: str, *arguments: str) -> list[str]:
    """Give the command that runs a `module` with `arguments`, by this Python."""
    # -P keeps the working folder off the import path.
    return [sys.executable, "-P", "-m", module, *arguments]


def start_idle_process(module: str, arguments: Sequence[str]) -> subprocess.Popen[str]:
    """Run a `module` with `arguments`, in a child that takes only the time that nothing else wants.

    Its standard output is a pipe, and what it says on standard error is dropped.
    """
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.IDLE_PRIORITY_CLASS | NO_CONSOLE
    child = subprocess.Popen(
        module_command(module, *arguments),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=flags,
        text=True,
        errors="replace",
    )
    with suppress(OSError):  # it has ended already
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, child.pid, IDLE_NICENESS)
        if sys.platform == "linux":  # so that the window's threads never wait for its turn to end
            os.sched_setscheduler(child.pid, os.SCHED_IDLE, os.sched_param(0))
    return child


def cores() -> int:
    """Count the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, for work on many small matrices.

    On a busy machine its threads wait for each other, and take ten times as long. The limit is
    usually the whole process's. So only one thread at a time sets it, or the last to finish would
    put back another's limit for good.
    """
    if not _blas_lock.acquire(blocking=False):
        yield
        return
    try:
        with _blas_libraries().limit(limits=1):
            yield
    finally:
        _blas_lock.release()


@cache
def _blas_libraries() -> Any:
    """Find the BLAS libraries of NumPy and SciPy, which takes milliseconds."""
    import scipy.linalg  # noqa: F401, as only a library that is loaded can be limited
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def low_priority_pool(threads: int) -> ThreadPoolExecutor:
    """Make a pool of so many `threads`, which give way to the window's."""
    return ThreadPoolExecutor(threads, initializer=_lower_priority)


def _lower_priority() -> None:
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        with suppress(OSError):
            os.nice(NICENESS)
