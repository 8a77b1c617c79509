"""`Lab.fit`: its arguments, as Python gives them."""

import os
from collections.abc import Mapping, Set
from typing import Any

from pendula.api.checks import check_texts, names_of, path_of, without_arrays, wrong_type
from pendula.errors import notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.revision import revised
from pendula.fitting.fit import Fit, fit
from pendula.progress import progress_bar
from pendula.recordings.reading import read_recording
from pendula.recordings.recording import recording_of


def fitted(experiment: Experiment, data: Any, match: Any, free: Any, **settings: Any) -> Fit:
    """What is None stays as the experiment's [fit] has it."""
    if isinstance(match, Mapping):
        check_texts(**{f"match {column}": formula for column, formula in match.items()})
        match = [f"{column}={formula or ''}" for column, formula in match.items()]
    elif not isinstance(match, str | list | tuple | None):
        raise wrong_type("match", match, "a dictionary of formulas by column")
    free = list(free) if isinstance(free, Set | Mapping) else free
    settings["match"] = None if match is None else names_of("match", match)
    settings["free"] = None if free is None else ",".join(names_of("free", free))
    experiment = revised(experiment, fit=without_arrays(settings))
    with progress_bar("Fitting") as progress:
        if isinstance(data, str | os.PathLike):
            recording = read_recording(path_of(data, "data"), encoding=experiment.fit.encoding)
        else:
            recording = recording_of(data)
        notice(*recording.notices)
        found = fit(experiment, recording, progress)
    notice(*found.notices)
    return found
