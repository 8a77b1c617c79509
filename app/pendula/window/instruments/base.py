"""What the instruments share: work in a thread, which runs while their tab is visible."""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from PyQt6.QtWidgets import QVBoxLayout, QWidget

from pendula.analysis.section import read_section
from pendula.errors import InputError, PendulaError
from pendula.experiment.experiment import Experiment
from pendula.model.values import Values
from pendula.window.state.session import Session
from pendula.window.widgets.basic import paragraph
from pendula.window.widgets.style import em

UNWATCHED = 0.5  # s without a call to `follow`, after which work pauses
SETTLING = (
    0.25  # s for which an experiment must stay as it is, so that a slider's drag starts nothing
)
REDRAW_EVERY = 0.2  # s

Work = Iterator[bool]  # it yields whether there is more to draw

log = logging.getLogger(__name__)


class Job:
    """Works through an iterator in a thread. It rests half the time, which leaves the view its frames."""

    def __init__(self, results: Work) -> None:
        self.count, self.fault, self.is_stopped, self._watched = 0, "", False, time.perf_counter()
        self._nudge = threading.Event()
        self.thread = threading.Thread(target=self._work, args=(results,), name="instrument")
        self.thread.start()

    def watch(self) -> None:
        self._watched = time.perf_counter()
        self._nudge.set()

    def _work(self, results: Work) -> None:
        try:
            owed = 0.0
            while not self.is_stopped and threading.main_thread().is_alive():
                begun = time.perf_counter()
                if owed > 0.01:
                    time.sleep(min(owed, 0.1))
                    owed = 0.0
                elif begun - self._watched < UNWATCHED and next(results):
                    self.count, owed = self.count + 1, owed + time.perf_counter() - begun
                else:
                    self._nudge.wait(0.25)
                    self._nudge.clear()
        except StopIteration:
            pass
        except Exception as error:
            self.fault = str(error)
            if not isinstance(error, PendulaError):
                log.exception("An instrument failed.")


class Instrument(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.message, self.column = session, paragraph("", "error"), QVBoxLayout(self)
        self.job: Job | None = None
        self.controls: list[QWidget] = []  # which Present hides
        self._working_on, self._wanted, self._wanted_since = object(), object(), 0.0
        self._drawn, self._drawn_at = object(), 0.0
        self.column.setContentsMargins(8, 6, 8, 6)
        self.column.addWidget(self.message)

    def subject(self, experiment: Experiment) -> object:
        """All that the results depend on."""
        return (
            experiment.system,
            dict(experiment.values),
            experiment.controller,
            experiment.run.stepping,
        )

    def begin(self, experiment: Experiment) -> Work:
        """Forget the last results, and return the work for new ones."""
        raise NotImplementedError

    def draw(self) -> None:
        raise NotImplementedError

    def edit(self, **tables: Values) -> None:
        """Change settings as the user asks, which can be undone."""
        try:
            experiment = self.session.experiment.changed(**tables)
            read_section(experiment)
            self.session.apply(experiment)
        except InputError as error:
            self.complain(str(error))

    def record(self, **tables: Values) -> None:
        """Note settings that were found or filled in, so that a saved file has them. There is nothing to undo."""
        if self.session.player and self.is_current:
            self.session.player.adopt(self.session.experiment.changed(**tables))
            self.keep_results()

    @property
    def is_current(self) -> bool:
        """Whether its results are those of the experiment as it is now."""
        return self.subject(self.session.experiment) == self._working_on

    def keep_results(self) -> None:
        """Do not start again for the change that was just made to the experiment."""
        self._working_on = self._wanted = self.subject(self.session.experiment)

    def restart(self) -> None:
        self._working_on = None

    def stop(self) -> None:
        if self.job:
            self.job.is_stopped = True

    def complain(self, message: str) -> None:
        self.message.setText(message)
        self.message.setVisible(bool(message))

    def follow(self) -> None:
        now, experiment = time.perf_counter(), self.session.experiment
        if self.session.is_loading:
            return
        if (subject := self.subject(experiment)) != self._wanted:
            self._wanted, self._wanted_since = subject, now
        if subject != self._working_on and (
            now - self._wanted_since > SETTLING or self.job is None
        ):
            self.stop()
            self._working_on, self.job = subject, None
            self.complain("")
            try:
                self.job = Job(self.begin(replace(experiment, snapshot=None)))
            except PendulaError as error:
                self.complain(str(error))
        if job := self.job:
            job.watch()
        state = (
            job,
            job and (job.count, job.fault),
            experiment.view.theme,
            self.session.is_presenting,
            em(),
        )
        if state != self._drawn and now - self._drawn_at > REDRAW_EVERY:
            self._drawn, self._drawn_at = state, now
            self.draw()
            self.session.wake()
            if job and job.fault:
                self.complain(job.fault)
