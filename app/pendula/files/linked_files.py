"""How an experiment stores the path of its recording.

In memory the path is absolute. An experiment file stores it as seen from that file. A picture,
figure or film is made to be given away, and stores only the recording's name.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pendula.experiment.document import dump
from pendula.experiment.experiment import Experiment
from pendula.recordings.latest import is_plain_file


def with_recording_at(experiment: Experiment, path: object) -> Experiment:
    """Give `experiment` with `path` as the path of its recording."""
    return replace(experiment, fit=replace(experiment.fit, data=str(path)))


def exported_text(experiment: Experiment) -> str:
    """Write `experiment` as a picture, figure or film stores it, which names no folder."""
    if experiment.fit.data:
        experiment = with_recording_at(experiment, Path(experiment.fit.data).name)
    return dump(experiment)


def with_portable_path(experiment: Experiment, file: Path | None) -> Experiment:
    """Give `experiment` as `file` should store it, naming as few of the user's folders as it can.

    The recording's path begins with ~ if it is in the home folder and the file is not. Otherwise it
    is relative, unless the two share only the root. With no file, nothing changes.
    """
    if not experiment.fit.data or file is None:
        return experiment
    try:
        given = Path(experiment.fit.data)
        recording = given.parent.resolve() / given.name  # if it is a link, that keeps its name
        folder = file.resolve().parent
        home = Path.home().resolve()
    except (OSError, RuntimeError, ValueError):  # no file can have that path
        return experiment

    home_is_root = not home.name
    shares_top_folder = recording.parts[:2] == folder.parts[:2]
    if recording.is_relative_to(home) and not home_is_root and not folder.is_relative_to(home):
        recording = "~" / recording.relative_to(home)
    elif recording.parent == folder or shares_top_folder:
        recording = Path(os.path.relpath(recording, folder))
    return with_recording_at(experiment, recording.as_posix())


def with_absolute_path(experiment: Experiment, file: Path | None) -> Experiment:
    """Undo `with_portable_path`, for an `experiment` that was read from `file`.

    A recording that is not where its path says is sought beside the file. With no file, paths are
    taken from the current folder.
    """
    stored = experiment.fit.data
    if not stored:
        return experiment
    if os.name == "nt":
        stored = stored.replace("\\", "/")
    folder = file.parent if file else Path.cwd()
    name = stored.replace("\\", "/").rpartition("/")[2]
    beside = folder / name
    if stored.startswith("//"):  # Windows would call the machine that this names, and log in to it
        return with_recording_at(experiment, beside)

    if stored.startswith("~/"):
        with suppress(RuntimeError):  # this user has no home folder
            stored = f"{Path.home()}{stored[1:]}"
    named = os.path.normpath(folder / stored)
    if not is_plain_file(named) and is_plain_file(beside):
        return with_recording_at(experiment, beside)
    return with_recording_at(experiment, named)
