"""What the instruments share: work in a thread, which runs while their tab is visible."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace

from PyQt6.QtWidgets import QVBoxLayout, QWidget

from pendula.analysis.section import read_section
from pendula.errors import Cancelled, InputError, PendulaError
from pendula.experiment.experiment import Experiment
from pendula.model.values import Values
from pendula.threads import Task
from pendula.window.state.session import Session
from pendula.window.widgets.basic import ErrorLabel
from pendula.window.widgets.style import em
from pendula.window.widgets.wording import in_window_words

# All in seconds.
PAUSE_AFTER = 0.5  # without a call to `follow`, after which work pauses
SETTLING_TIME = 0.25  # for which an experiment must stay the same, so that a drag starts nothing
REDRAW_EVERY = 0.2
MIN_REST = 0.01
MAX_REST = 0.1
IDLE_SLEEP = 0.25

# An instrument's work. Each step yields True if there is more to draw, and False if it is idle.
WorkSteps = Iterator[bool]

log = logging.getLogger(__name__)


class InstrumentWorker:
    """Takes an instrument's steps in a thread. It rests half the time, so the view is smooth.

    Attributes:
        updates: How many steps have given more to draw.
        fault: The error that ended the work, in the window's words, or "".
    """

    def __init__(self, steps: WorkSteps) -> None:
        self.updates = 0
        self.fault = ""
        self._watched_at = time.perf_counter()
        self._task = Task("instrument", lambda: self._run(steps))
        self._task.start()

    def keep_going(self) -> None:
        """Say that the results are still being watched. Without this, the work soon pauses."""
        self._watched_at = time.perf_counter()
        self._task.wake()

    def cancel(self) -> None:
        """End the work after its present step."""
        self._task.cancel()

    def _run(self, steps: WorkSteps) -> None:
        """Take the steps until they end or are cancelled, and keep any error in `fault`."""
        try:
            self._take_steps(steps)
        except (StopIteration, Cancelled):
            pass
        except Exception as error:
            self.fault = in_window_words(error)
            if not isinstance(error, PendulaError):
                log.exception("An instrument failed.")

    def _take_steps(self, steps: WorkSteps) -> None:
        """Work and rest in turn, until `StopIteration` or `Cancelled` is raised.

        It rests for about as long as it has worked, so that the view stays smooth. It sleeps while
        nobody watches the results, or when a step yields False for having nothing to do.
        """
        worked = 0.0  # s since the last rest
        while True:
            self._task.check()
            begun = time.perf_counter()
            is_watched = begun - self._watched_at < PAUSE_AFTER
            if worked > MIN_REST:
                time.sleep(min(worked, MAX_REST))  # not the task's, which `keep_going` cuts short
                worked = 0.0
            elif is_watched and next(steps):
                self.updates += 1
                worked += time.perf_counter() - begun
            else:
                self._task.sleep(IDLE_SLEEP)


class Instrument(QWidget):
    """A tab that works something out about the experiment, and starts again when that changes.

    A subclass adds its widgets to `column`, and gives `begin` and `draw`. It extends `inputs` if
    its results depend on more than the equations and their values.

    Attributes:
        column: The tab's layout.
        message: Says what went wrong.
        controls: The widgets that Present hides.
        worker: What does the present work, once that has begun.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.worker: InstrumentWorker | None = None
        self.controls: list[QWidget] = []
        self.message = ErrorLabel()
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(8, 6, 8, 6)
        self.column.addWidget(self.message)
        self._begun_inputs = object()  # those that the results belong to
        self._latest_inputs = object()
        self._inputs_changed_at = 0.0
        self._drawn_for = object()
        self._drawn_at = 0.0

    def inputs(self, experiment: Experiment) -> object:
        """Gather, for comparing, all of `experiment` that the results depend on."""
        values = dict(experiment.values)
        return experiment.system, values, experiment.controller, experiment.run.stepping

    def begin(self, experiment: Experiment) -> WorkSteps:
        """Forget the last results, and return the steps that find those of `experiment`.

        This is called on the window's thread. The steps are taken in another, and so must touch no
        widget.
        """
        raise NotImplementedError

    def draw(self) -> None:
        """Show the results so far."""
        raise NotImplementedError

    @property
    def is_current(self) -> bool:
        """Whether the results are those of the experiment as it is now."""
        return self.inputs(self.session.experiment) == self._begun_inputs

    def edit(self, **tables: Values) -> None:
        """Change settings in those `tables` as the user asks, which can be undone."""
        try:
            experiment = self.session.experiment.changed(**tables)
            read_section(experiment)  # which refuses a section that makes no sense
            self.session.apply(experiment)
        except InputError as error:
            self.complain(error)

    def store_settings(self, **tables: Values) -> None:
        """Put settings that were found or filled in into their `tables`, so that they are saved.

        It is no edit, so there is nothing to undo, and the work goes on.
        """
        if self.session.player and self.is_current:
            self.session.player.adopt(self.session.experiment.changed(**tables))
            self.keep_results()

    def keep_results(self) -> None:
        """Do not start again for the change that was just made to the experiment."""
        self._begun_inputs = self.inputs(self.session.experiment)
        self._latest_inputs = self._begun_inputs

    def restart(self) -> None:
        """Start again at the next `follow`."""
        self._begun_inputs = None

    def stop(self) -> None:
        """End the present work."""
        if self.worker:
            self.worker.cancel()

    def complain(self, message: Exception | str) -> None:
        """Show `message` at the top of the tab. An empty one clears it."""
        self.message.complain(message)

    def follow(self) -> None:
        """Keep the work going and draw it, and start again once a change has settled."""
        if self.session.is_loading:
            return
        now = time.perf_counter()
        experiment = self.session.experiment
        inputs = self.inputs(experiment)
        if inputs != self._latest_inputs:
            self._latest_inputs = inputs
            self._inputs_changed_at = now
        has_settled = now - self._inputs_changed_at > SETTLING_TIME
        if inputs != self._begun_inputs and (has_settled or self.worker is None):
            self._begun_inputs = inputs
            self._start_work(experiment)
        if self.worker:
            self.worker.keep_going()
        if now - self._drawn_at > REDRAW_EVERY:
            self._draw_if_changed(now)

    def _start_work(self, experiment: Experiment) -> None:
        """End the old work, and begin that for `experiment` from its start, or say why it fails."""
        self.stop()
        self.worker = None
        self.complain("")
        try:
            steps = self.begin(replace(experiment, snapshot=None))
        except PendulaError as error:
            self.complain(error)
        else:
            self.worker = InstrumentWorker(steps)

    def _draw_if_changed(self, now: float) -> None:
        """Draw if there are new results, or the window's look has changed."""
        worker = self.worker
        progress = (worker.updates, worker.fault) if worker else None
        theme = self.session.experiment.view.theme
        state = (worker, progress, theme, self.session.is_presenting, em())
        if state == self._drawn_for:
            return
        self._drawn_for = state
        self._drawn_at = now
        self.draw()
        self.session.clock.wake()
        if worker and worker.fault:
            self.complain(worker.fault)
