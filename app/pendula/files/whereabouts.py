"""Where an experiment's recording is. In memory its path is whole, and a file stores it as seen from that file."""

import os
import threading
from dataclasses import replace
from pathlib import Path

from pendula.errors import InputError
from pendula.progress import Progress
from pendula.recordings.recording import Recording
from pendula.simulation.experiment import Experiment

_one_at_a_time = threading.Lock()  # so that threads which want the same recording read it once
_latest: dict[object, Recording] = {}


class Gone(InputError):
    """The recording is not where the experiment says."""


def with_recording_at(experiment: Experiment, path: object) -> Experiment:
    return replace(experiment, fit=replace(experiment.fit, data=str(path)))


def portable(experiment: Experiment, file: Path | None) -> Experiment:
    """As that file should store it. The path names no more of the user's folders than it must."""
    if not (experiment.fit.data and file):
        return experiment
    try:
        given, folder, home = Path(experiment.fit.data), file.resolve().parent, Path.home().resolve()
        data = given.parent.resolve() / given.name
    except (OSError, RuntimeError, ValueError):  # no file can have that path
        return experiment
    if data.is_relative_to(home) and home.name and not folder.is_relative_to(home):
        data = "~" / data.relative_to(home)
    elif data.parent == folder or data.parts[:2] == folder.parts[:2]:  # they share more than the root
        data = Path(os.path.relpath(data, folder))
    return with_recording_at(experiment, data.as_posix())


def located(experiment: Experiment, file: Path | None) -> Experiment:
    """The reverse, for one that was read from that file. A recording that is not there is sought beside the file."""
    if not (stored := experiment.fit.data.replace("\\", "/") if os.name == "nt" else experiment.fit.data):
        return experiment
    folder = file.parent if file else Path.cwd()
    named = os.path.normpath(folder / (os.path.expanduser("~") + stored[1:] if stored[:2] == "~/" else stored))  # noqa: PTH111
    beside = folder / stored.replace("\\", "/").rpartition("/")[2]
    is_remote = stored.startswith("//")  # Windows would call that machine, and log in to it
    is_beside = is_remote or (not _is_plain(named) and _is_plain(beside))
    return with_recording_at(experiment, beside if is_beside else named)


def _is_plain(path: str | Path) -> bool:
    """Not a pipe or a device, which reading could wait on for ever. Those in /proc look like empty files."""
    return os.path.isfile(path) and os.path.getsize(path) > 0  # noqa: PTH113, PTH202, as Path's raise for a long name


def recording_at(path: Path, progress: Progress = lambda share: None) -> Recording:
    """The latest is kept for as long as its file stays the same."""
    from pendula.recordings.reading import read_recording

    if not os.path.lexists(path):
        raise Gone(f"There is no recording {path.name} in {path.parent}.")
    if not _is_plain(path):
        raise Gone(f"The recording {path} is empty, or is not a plain file.")
    with _one_at_a_time:
        status = path.stat()
        if (stamp := (path, status.st_mtime_ns, status.st_size)) not in _latest:
            recording = read_recording(path, progress)
            _latest.clear()
            _latest[stamp] = recording
        return _latest[stamp]
