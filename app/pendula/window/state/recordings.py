"""Opening a recording on the scene that is open, and changing how it is read."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PyQt6.QtCore import QObject
from PyQt6.QtWidgets import QWidget

from pendula.errors import InputError, gathered_notices
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import NO_FIT_RESULTS
from pendula.progress import Progress
from pendula.recordings.latest import recording_at
from pendula.window.state.session import Session
from pendula.window.widgets.dialogs import ask_what_to_open
from pendula.window.widgets.signals import signal

if TYPE_CHECKING:
    from pendula.recordings.recording import Recording

Step = Callable[[Experiment, "Recording"], Experiment]


class Recordings(QObject):
    opened = signal()

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__()
        self.window, self.session = window, session
        self._latest = object()  # only the last work that was asked for counts

    def open(self, path: Path | None = None, encoding: str | None = None, **reading: Any) -> None:
        from pendula.fitting.preparation.alignment import attach_recording
        from pendula.recordings.reading import SUFFIXES

        def done(experiment: Experiment) -> None:
            self.session.playing = True
            self.session.apply(experiment.showing("motion"))
            self.opened.emit()

        if path := path or ask_what_to_open(self.window, f"Recordings (*{' *'.join(SUFFIXES)})"):
            self._work(
                f"Reading {path.name}",
                path.absolute(),
                partial(attach_recording, **reading),
                done,
                encoding,
            )

    def change(self, experiment: Experiment, step: Step) -> None:
        """Take an edit at once. `step` then completes it in a thread, and the two are undone together."""
        self.session.apply(experiment)
        settings = experiment.fit

        def done(completed: Experiment) -> None:
            if self.session.experiment.fit == settings:
                self.session.amend(completed)

        self._work("Matching", Path(settings.data), step, done)

    def _work(
        self,
        title: str,
        path: Path,
        step: Step,
        done: Callable[[Experiment], None],
        encoding: str | None = None,
    ) -> None:
        """The step may change [fit] and the start. Whatever else the user changes meanwhile is kept."""
        before, self._latest = self.session.experiment, (ticket := object())

        def work(progress: Progress) -> Experiment:
            with gathered_notices():  # the Fit tab shows them
                return step(
                    before,
                    recording_at(
                        path, progress, before.fit.encoding if encoding is None else encoding
                    ),
                )

        def finish(after: Experiment) -> None:
            now = self.session.experiment
            if ticket is not self._latest:
                return
            if now.scene is not before.scene:
                return (
                    self._work(title, path, step, done, encoding)
                    if path != Path(before.fit.data)
                    else None
                )
            start = {
                name: after.values[name]
                for name in after.start
                if after.values[name] != before.values[name]
            }
            is_same_model = now.has_path_of(before)
            try:
                done(
                    now.changed(
                        start,
                        fit={**after.table("fit"), **({} if is_same_model else NO_FIT_RESULTS)},
                    )
                )
            except InputError as error:
                self.session.refused.emit("", str(error))

        self.session.tasks.start(title, work, finish)
