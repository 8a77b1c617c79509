"""What the Fit tab shows of an experiment, worked out in a thread."""

import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pendula.errors import InputError, gathered_notices
from pendula.experiment.experiment import Experiment
from pendula.fitting.preparation.matches import (
    ColumnMatch,
    column_key,
    matches_in,
    measurable_columns,
)
from pendula.fitting.preparation.suggestions import fittable
from pendula.players.trajectory.overlay import Overlay, overlay_key
from pendula.plots.fit_plots import RECORDING_TIME, recording_dots
from pendula.plots.plot import Plot, Quantity
from pendula.progress import Progress
from pendula.recordings.columns import Column
from pendula.recordings.latest import RecordingMissing, recording_at, stamp_of
from pendula.recordings.recording import Recording
from pendula.recordings.series import series
from pendula.window.state.session import Session
from pendula.window.state.tasks import Task

PATIENCE = 0.5  # s for which work that is already out of date may go on, so that a slider's drag shows something
LOOK_EVERY = 1.0  # s between looks at the file
_FLAGS = {
    "--time-column": "Time",
    "--rate": "Rate",
    "--run": "Run",
    "--from": "From",
    "--to": "To",
    "--encoding": "Letters",
}


def in_the_window(message: str) -> str:
    """With this tab's fields in place of the command's flags."""
    message = re.sub(r", as in --time-column '.*' or \(s\),", " beside Time,", message)
    message = re.sub(r"put [^.]* after the column's name", "choose that under Columns", message)
    return re.sub("|".join(_FLAGS), lambda found: _FLAGS[found[0]], message)


def terms_of(experiment: Experiment) -> object:
    """All that a study depends on."""
    return experiment.fit, experiment.scene, experiment.system, overlay_key(experiment)


@dataclass
class Study:
    experiment: Experiment
    recording: Recording | None = None
    columns: list[Column] = field(default_factory=list)  # those that can be matched
    matches: dict[str, ColumnMatch] = field(default_factory=dict)
    fittable: list[str] = field(default_factory=list)
    overlay: Overlay | None = None
    previewed: str = ""
    preview: Plot | None = None
    problem: str = ""
    is_gone: bool = False


def studied(experiment: Experiment, previewed: str | None, progress: Progress) -> Study:
    """As far as it gets. `previewed` is the column to plot whole, "" for any, or None for none."""
    study, settings = Study(experiment), experiment.fit
    try:
        study.recording = recording = recording_at(Path(settings.data), progress, settings.encoding)
        study.columns, study.matches = (
            measurable_columns(recording, settings),
            matches_in(recording, settings),
        )
        study.fittable, columns = fittable(experiment), {each.name: each for each in study.columns}
        if previewed is not None and columns:
            study.previewed = next(
                name for name in (previewed, *study.matches, *columns) if name in columns
            )
            _preview(study, recording, columns[study.previewed])
        if settings.match:
            study.overlay = Overlay(experiment, progress)
    except InputError as error:
        study.problem, study.is_gone = (
            in_the_window(str(error)),
            isinstance(error, RecordingMissing),
        )
    return study


def _preview(study: Study, recording: Recording, column: Column) -> None:
    """As it was written, against time if there is one, and else against its rows."""
    fit, unit = study.experiment.fit, study.matches.get(column.name, ColumnMatch()).unit
    up = Quantity(column.name, unit or column.unit)
    try:
        with gathered_notices():
            key = column_key(column.name, unit)
            (found,) = series(
                recording, [key], time_column=fit.time_column, rate=fit.rate, run=fit.run
            )
        study.preview = Plot(
            RECORDING_TIME, up, [recording_dots(found.times, found.values / found.factor)]
        )
    except InputError as error:
        study.preview = Plot(
            Quantity("Row", ""),
            up,
            [recording_dots(np.arange(1.0, recording.rows + 1), column.values)],
        )
        study.problem = in_the_window(str(error))


class Studies:
    """Keeps `latest` up with the session, one piece of work at a time."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.latest: Study | None = None
        self._task: Task | None = None
        self._subject, self._begun = object(), 0.0
        self._file: tuple[object, object] = None, None
        self._looked = 0.0

    @property
    def is_current(self) -> bool:
        return bool(
            self.latest and terms_of(self.latest.experiment) == terms_of(self.session.experiment)
        )

    def follow(self, previewed: str | None) -> None:
        experiment, now = self.session.experiment, time.perf_counter()
        source = experiment.origin, experiment.fit.data
        if now - self._looked > LOOK_EVERY or self._file[0] != source:
            before, self._file, self._looked = (
                self._file,
                (source, stamp_of(experiment.fit.data)),
                now,
            )
            if before != self._file and before[0] == self._file[0] and self.session.motion:
                self.session.restart()  # for its ghost
        subject = terms_of(experiment), previewed, self._file
        is_busy = self._task in self.session.tasks.running
        if subject == self._subject or (is_busy and now - self._begun < PATIENCE):
            return
        if self._task and is_busy:
            self._task.cancel()
        self._subject, self._begun, experiment = subject, now, replace(experiment, snapshot=None)
        if not experiment.fit.data:
            return self._take(None)

        def failed(reason: str) -> None:
            self._take(Study(experiment, problem=reason))

        self._task = self.session.tasks.start(
            "Comparing",
            lambda progress: studied(experiment, previewed, progress),
            self._take,
            failed,
        )

    def _take(self, study: Study | None) -> None:
        self.latest = study
        self.session.wake()
