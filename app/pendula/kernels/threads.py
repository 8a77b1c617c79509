"""Threads that take only what the window's drawing leaves."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress


def modest_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=_give_way)


def _give_way() -> None:
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        with suppress(OSError):
            os.nice(6)
