"""How many threads there is room for, and threads that take only what the window's drawing leaves."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[object]:
    """For many small matrices. On a busy machine its threads wait for each other, and take ten times as long."""
    import scipy.linalg  # noqa: F401, as only a library that is loaded can be limited
    from threadpoolctl import threadpool_limits

    limit: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limit


def low_priority_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=_give_way)


def _give_way() -> None:
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        with suppress(OSError):
            os.nice(6)
