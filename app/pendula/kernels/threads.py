"""How many threads there is room for, and threads that take only what the window's drawing leaves."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def low_priority_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=_give_way)


def _give_way() -> None:
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        with suppress(OSError):
            os.nice(6)
