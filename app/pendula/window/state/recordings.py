"""Opening a recording of measured data on the present scene, and changing how it is read."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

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

# Adapts an experiment to a recording. It may change the [fit] table and the start.
Adaptation = Callable[[Experiment, "Recording"], Experiment]


class _ReadingRequest(NamedTuple):
    """A recording to read in a thread, and what to do with it.

    Attributes:
        title: What the status bar calls the work.
        path: The recording's file.
        adapt: What the thread does with the recording.
        on_done: Gets the adapted experiment, on the window's thread.
        encoding: The file's code page, or None for the one that the experiment names.
    """

    title: str
    path: Path
    adapt: Adaptation
    on_done: Callable[[Experiment], None]
    encoding: str | None = None


class RecordingOpener(QObject):
    """Reads recordings in a thread, and puts them into the session's experiment.

    Attributes:
        opened: Emitted when a new recording is in the experiment.
    """

    opened = signal()

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__()
        self.window = window
        self.session = session
        self._latest_request: _ReadingRequest | None = None  # the only one whose result counts

    def open(self, path: Path | None = None, encoding: str | None = None, **reading: Any) -> None:
        """Attach a recording to the experiment, with a guess at what its columns measure.

        Args:
            path: Its file. Without one, the user is asked.
            encoding: Its code page, or None for the one that the experiment names.
            **reading: Settings of [fit] that say how to read it, such as `rate` and `run`.
        """
        from pendula.fitting.preparation.alignment import attach_recording
        from pendula.recordings.reading import SUFFIXES

        if path is None:
            patterns = " ".join(f"*{suffix}" for suffix in SUFFIXES)
            path = ask_what_to_open(self.window, f"Recordings ({patterns})")
        if path is None:
            return

        def show(experiment: Experiment) -> None:
            self.session.clock.playing = True
            self.session.apply(experiment.showing("motion"))
            self.opened.emit()

        attach = partial(attach_recording, **reading)
        self._start(
            _ReadingRequest(f"Reading {path.name}", path.absolute(), attach, show, encoding)
        )

    def change(self, experiment: Experiment, adapt: Adaptation) -> None:
        """Make an edit to how the recording is read or matched.

        Args:
            experiment: The edited experiment, which is applied at once.
            adapt: Completes the edit in a thread. The two are undone together.
        """
        self.session.apply(experiment)

        def complete(completed: Experiment) -> None:
            """Add the thread's part to the edit, unless [fit] has been edited again since."""
            if self.session.experiment.fit == experiment.fit:
                self.session.amend(completed)

        self._start(_ReadingRequest("Matching", Path(experiment.fit.data), adapt, complete))

    def _start(self, request: _ReadingRequest) -> None:
        """Read a request's recording in a thread, and adapt the present experiment to it."""
        self._latest_request = request
        before = self.session.experiment
        encoding = before.fit.encoding if request.encoding is None else request.encoding

        def read(progress: Progress) -> Experiment:
            with gathered_notices():  # the Fit tab shows them
                return request.adapt(before, recording_at(request.path, progress, encoding))

        self.session.tasks.start(request.title, read, partial(self._finish, request, before))

    def _finish(self, request: _ReadingRequest, before: Experiment, adapted: Experiment) -> None:
        """Hand on what the thread made of `before`, keeping what the user has changed meanwhile.

        Args:
            request: What was asked for. It is dropped if a later one has been made.
            before: The experiment when the reading began.
            adapted: That, suited to the recording. Only its [fit] and what changed in its start are
                taken.
        """
        if request is not self._latest_request:
            return
        now = self.session.experiment
        if now.scene is not before.scene:
            is_new_recording = request.path != Path(before.fit.data)
            if is_new_recording:
                self._start(request)  # again, for the scene that is open now
            return

        start = {
            name: adapted.values[name]
            for name in adapted.start
            if adapted.values[name] != before.values[name] and name not in adapted.followers
        }
        fit = dict(adapted.table("fit"))
        # That is, a value, the stepping or the controller has changed meanwhile.
        if not now.has_path_of(before):
            fit.update(NO_FIT_RESULTS)  # which clears results that no longer hold
        try:
            request.on_done(now.changed(start, fit=fit))
        except InputError as error:
            self.session.refuse(error)
