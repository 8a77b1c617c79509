"""Unsaved work on disk, for after a crash. A graphics driver can end the process without any warning."""

import json
import uuid
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PyQt6.QtCore import QLockFile

from pendula.errors import PendulaError
from pendula.files.output import replacing
from pendula.kernels.cache import cache_folder


class Work(NamedTuple):
    text: str  # of the experiment
    draft: str  # in the editor, and not yet applied
    path: str  # of the file that it came from


def _lock(file: Path) -> QLockFile:
    lock = QLockFile(str(file.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale only when its process is gone
    return lock


class Recovery:
    """Each window has one file, which is locked for as long as the window lives. Without a disk, nothing is kept."""

    def __init__(self) -> None:
        self._file = cache_folder() / "unsaved" / f"{uuid.uuid4().hex}.json"
        self._lock = _lock(self._file)
        self._kept: Work | None = None

    def keep(self, work: Work | None) -> None:
        if work == self._kept:
            return
        self._kept = work
        with suppress(OSError, PendulaError):
            if work is None:
                self._file.unlink(missing_ok=True)
                self._lock.unlock()
                return
            self._file.parent.mkdir(parents=True, exist_ok=True)
            if self._lock.isLocked() or self._lock.tryLock(0):
                with replacing(self._file) as file:
                    file.write(json.dumps(work).encode())

    def left_behind(self) -> tuple[Path, Work] | None:
        """The latest work of a window that was never closed."""
        with suppress(OSError):
            for file in sorted(self._file.parent.glob("*.json"), key=lambda each: -each.stat().st_mtime):
                if (lock := _lock(file)).tryLock(0):
                    lock.unlock()
                    with suppress(ValueError, TypeError):
                        return file, Work(*map(str, json.loads(file.read_bytes())))
        return None
