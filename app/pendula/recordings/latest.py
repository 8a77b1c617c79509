"""The recording that an experiment names, read once for as long as its file stays the same."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from pendula.errors import InputError
from pendula.progress import Progress
from pendula.recordings.recording import Recording

_one_at_a_time = threading.Lock()  # so that threads which want the same recording read it once
_latest: dict[object, Recording] = {}


class Gone(InputError):
    """The recording is not where the experiment says."""


def is_plain_file(path: str | Path) -> bool:
    """Not a pipe or a device, which reading could wait on for ever. Those in /proc look like empty files."""
    return os.path.isfile(path) and os.path.getsize(path) > 0  # noqa: PTH113, PTH202, as Path's raise for a long name


def recording_at(
    path: Path, progress: Progress = lambda share: None, encoding: str = ""
) -> Recording:
    """The latest is kept for as long as its file stays the same."""
    from pendula.recordings.reading import read_recording

    if not os.path.lexists(path):
        raise Gone(f"There is no recording {path.name} in {path.parent}.")
    if not is_plain_file(path):
        raise Gone(f"The recording {path} is empty, or is not a plain file.")
    with _one_at_a_time:
        stamp = path, stamp_of(path), encoding
        if stamp not in _latest:
            recording = read_recording(path, progress, encoding)
            _latest.clear()
            _latest[stamp] = recording
        return _latest[stamp]


def stamp_of(path: str | Path) -> tuple[int, int] | None:
    """It differs once the file has been written again. None if there is no such file."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return status.st_mtime_ns, status.st_size
    return None
