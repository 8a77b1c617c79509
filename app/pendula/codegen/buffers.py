"""A device's buffers, lent out again and again: making and clearing a large one takes as long as many steps."""

import threading
import weakref
from collections import deque
from functools import cache
from typing import Any

MOST_IDLE = 2**28  # bytes


class Buffers:
    def __init__(self, device: Any) -> None:
        self._device, self._lock = device, threading.Lock()
        self._idle = deque[
            Any
        ]()  # oldest first. The collector adds to it from any thread, without the lock.

    def lend(self, borrower: object, size: int, usage: int) -> Any:
        """A buffer of at least this size, with anything in it, for as long as the borrower lives."""
        with self._lock:
            free = (
                each for each in self._idle.copy() if each.map_state == "unmapped"
            )  # Ctrl-C can leave one mapped
            fitting = (
                each for each in free if each.usage == usage and size <= each.size <= 2 * size
            )
            if buffer := next(fitting, None):
                self._idle.remove(buffer)
            else:
                while (
                    sum(each.size for each in self._idle.copy()) > MOST_IDLE
                    or len(self._idle) > 256
                ):
                    self._idle.popleft()
                buffer = self._device.create_buffer(size=size, usage=usage)
        weakref.finalize(borrower, self._idle.append, buffer).atexit = False
        return buffer


buffers_of = cache(Buffers)
