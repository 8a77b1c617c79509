"""The recording that an experiment names, read once for as long as its file stays the same."""

import os
import stat
import threading
from pathlib import Path

from pendula.errors import InputError
from pendula.progress import Progress
from pendula.recordings.recording import Recording

_one_at_a_time = threading.Lock()  # so that threads which want the same recording read it once
_latest: dict[object, Recording] = {}  # at most one, by its path, stamp and encoding


class RecordingMissing(InputError):
    """The recording is not where the experiment says."""


def recording_at(
    path: Path, progress: Progress = lambda fraction: None, encoding: str = ""
) -> Recording:
    """Read a recording, unless it is the latest one and its file has not changed.

    Args:
        path: Its file.
        progress: Told the fraction that has been read. It may raise to cancel.
        encoding: The code page of any text that is not Unicode.

    Raises:
        RecordingMissing: If there is no such file, or it is not a plain one with something in it.
    """
    from pendula.recordings.reading import read_recording  # here, as most experiments have none

    if not os.path.lexists(path):
        raise RecordingMissing(f"There is no recording {path.name} in {path.parent}.")
    if not is_plain_file(path):
        raise RecordingMissing(f"The recording {path} is empty, or is not a plain file.")
    with _one_at_a_time:
        key = (path, stamp_of(path), encoding)
        if key not in _latest:
            recording = read_recording(path, progress, encoding)
            _latest.clear()
            _latest[key] = recording
        return _latest[key]


def is_plain_file(path: str | Path) -> bool:
    """Say whether `path` is an ordinary file that is not empty.

    Reading a pipe or a device could wait for ever, and those in /proc look like empty files.
    """
    status = _status_of(path)
    return status is not None and stat.S_ISREG(status.st_mode) and status.st_size > 0


def stamp_of(path: str | Path) -> tuple[int, int] | None:
    """Give a value that changes whenever the file at `path` is written, or None for no file."""
    status = _status_of(path)
    if status is None:
        return None
    return status.st_mtime_ns, status.st_size


def _status_of(path: str | Path) -> os.stat_result | None:
    try:
        return Path(path).stat()
    except (OSError, ValueError):  # also for a name that is too long, or holds a NUL
        return None
