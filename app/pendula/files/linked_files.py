"""Where an experiment's recording is.

In memory its path is whole. An experiment file stores it as seen from that file. An export, which is made to be given
away, stores only its name.
"""

import os
from dataclasses import replace
from pathlib import Path

from pendula.experiment.document import dump
from pendula.experiment.experiment import Experiment
from pendula.recordings.latest import is_plain_file


def with_recording_at(experiment: Experiment, path: object) -> Experiment:
    return replace(experiment, fit=replace(experiment.fit, data=str(path)))


def exported_text(experiment: Experiment) -> str:
    """For a picture, figure or film. It names no folder of this machine."""
    if experiment.fit.data:
        experiment = with_recording_at(experiment, Path(experiment.fit.data).name)
    return dump(experiment)


def portable(experiment: Experiment, file: Path | None) -> Experiment:
    """As that file should store it. The path names no more of the user's folders than it must."""
    if not (experiment.fit.data and file):
        return experiment
    try:
        given, folder, home = (
            Path(experiment.fit.data),
            file.resolve().parent,
            Path.home().resolve(),
        )
        data = given.parent.resolve() / given.name
    except (OSError, RuntimeError, ValueError):  # no file can have that path
        return experiment
    if data.is_relative_to(home) and home.name and not folder.is_relative_to(home):
        data = "~" / data.relative_to(home)
    elif (
        data.parent == folder or data.parts[:2] == folder.parts[:2]
    ):  # they share more than the root
        data = Path(os.path.relpath(data, folder))
    return with_recording_at(experiment, data.as_posix())


def located(experiment: Experiment, file: Path | None) -> Experiment:
    """The reverse, for one that was read from that file. A recording that is not there is sought beside the file."""
    if not (
        stored := experiment.fit.data.replace("\\", "/") if os.name == "nt" else experiment.fit.data
    ):
        return experiment
    folder = file.parent if file else Path.cwd()
    named = os.path.normpath(
        folder / (os.path.expanduser("~") + stored[1:] if stored[:2] == "~/" else stored)
    )
    beside = folder / stored.replace("\\", "/").rpartition("/")[2]
    is_remote = stored.startswith("//")  # Windows would call that machine, and log in to it
    is_beside = is_remote or (not is_plain_file(named) and is_plain_file(beside))
    return with_recording_at(experiment, beside if is_beside else named)
