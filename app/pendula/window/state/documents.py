"""Opening, saving and leaving documents, with the questions that keep work from being lost."""

import tomllib
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QObject, QSettings, QTimer
from PyQt6.QtWidgets import QApplication, QMessageBox, QWidget

from pendula.errors import InputError
from pendula.experiment.document import as_toml
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import FitSettings
from pendula.files.output import EXPERIMENT
from pendula.files.sources import experiment_in, is_lecture, is_recording, open_source
from pendula.recordings.latest import stamp_of
from pendula.window.state.document import REDO, UNDO, Document, Draft, is_same_model
from pendula.window.state.loading import PlayerStarter
from pendula.window.state.recordings import RecordingOpener
from pendula.window.state.recovery import Recovery, UnsavedWork
from pendula.window.state.session import Session
from pendula.window.widgets.dialogs import ask_for_folder, ask_what_to_open, ask_where_to_save
from pendula.window.widgets.signals import signal

if TYPE_CHECKING:
    from pendula.players.preparing import ScenePreparer

MAX_RECENT = 8
CHECK_FILE_EVERY_MS = 500  # for changes by other programs
SAVED_WITH_MISTAKE = (
    "The text is saved as it stands. "
    "It has a mistake, so what was set in the panel since is not in it."
)

Button = QMessageBox.StandardButton


def recent_paths() -> list[Path]:
    """List the files and folders that were last opened or saved, latest first."""
    return [Path(name) for name in QSettings().value("recent", [], list)]


def add_recent(path: Path) -> None:
    """Put `path` at the top of Open Recent."""
    paths = list(dict.fromkeys([path, *recent_paths()]))
    QSettings().setValue("recent", [str(recent) for recent in paths[:MAX_RECENT]])


class Documents(QObject):
    """The commands of the File and Edit menus that change or save the open document.

    Attributes:
        recordings: Opens measured data on the present scene.
        recovery: Keeps unsaved work for after a crash.
        preparer: Has the scenes ready ahead of time, once it has been started.
        opened: Emitted when a document plays, with the instrument that it names, or "".
        folder_chosen: Emitted when a folder is to be opened as a lecture.
        outdated: Emitted with the file's name if it changed on disk, and there are edits here too.
    """

    opened = signal(instrument=str)
    folder_chosen = signal(folder=Path)
    outdated = signal(name=str)

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__()
        self.window = window
        self.session = session
        self.recordings = RecordingOpener(window, session)
        self.recovery = Recovery(session)
        self.preparer: ScenePreparer | None = None
        self._last_checked: object = None  # the document, and its file's stamp
        self._timer = QTimer(window)
        self._timer.timeout.connect(self.check_file)
        self._timer.start(CHECK_FILE_EVERY_MS)

    def close(self) -> None:
        """Stop watching the file, and delete what was kept for recovery."""
        self._timer.stop()
        self.recovery.close()

    def open_source(self, source: str) -> None:
        """Open the scene or preset `source`. While the Fit tab is open, its recording comes too."""
        if not self.may_discard():
            return
        fit = self.session.experiment.fit if self.session.instrument == "fit" else None
        ready = self.preparer.take(source) if self.preparer else None
        if ready:
            experiment = self._in_present_theme(ready.experiment)
            self.begin(experiment, fit, lambda _: ready.player_in(experiment.view.theme))
        else:
            self.begin(self._in_present_theme(open_source(source)), fit)

    def _in_present_theme(self, experiment: Experiment) -> Experiment:
        return experiment.changed(view={"theme": self.session.experiment.view.theme})

    def open(self, path: Path | None = None) -> None:
        """Open the experiment, recording or folder at `path`. Without one, ask for a file."""
        if path is None:
            path = ask_what_to_open(self.window)
        if path is None:
            return
        if is_lecture(path):
            self.folder_chosen.emit(path)
        elif is_recording(path):
            self.recordings.open(path)
        else:
            self._open_experiment(path)

    def _open_experiment(self, path: Path) -> None:
        """Open an experiment's file, after offering to save typed text, or say why it fails."""
        try:
            open_source(path)  # so that nothing is asked for a file that cannot be opened
            if self.may_discard():
                # Read it again, as the answer may have been to save that very file.
                self.begin(open_source(path))
        except InputError as error:
            self.session.refuse(error)

    def open_folder(self) -> None:
        """Ask for a folder, and open it as a lecture."""
        folder = ask_for_folder(self.window, "Open a Lecture")
        if folder:
            self.open(folder)

    def begin(
        self,
        experiment: Experiment,
        fit: FitSettings | None = None,
        start: PlayerStarter | None = None,
    ) -> None:
        """Open an experiment as a new document, without asking about the old one.

        Args:
            experiment: What to open.
            fit: Settings whose recording is then opened on it, and read in the same way.
            start: Makes its player, if one was prepared ahead.
        """

        def on_opened() -> None:
            self.opened.emit(_named_instrument(experiment))
            if experiment.origin.path:
                add_recent(experiment.origin.path)
            if fit and fit.data:
                self.recordings.open(Path(fit.data), fit.encoding, **fit.reading)

        playing = not experiment.view.paused
        self.session.open(Document(experiment), on_opened, playing=playing, start=start)

    def begin_first(self, experiment: Experiment) -> None:
        """Open the command line's `experiment`. What its flags changed in a file is an edit."""
        self.begin(experiment)
        origin = experiment.origin
        if origin.path:
            stored = experiment_in(origin.text, origin.path)
            if not is_same_model(stored, experiment):
                # Edits are found by comparing with `saved`, which must be the file without the
                # flags.
                self.session.document.saved = stored

    def begin_slide(
        self, experiment: Experiment, start: PlayerStarter, on_shown: Callable[[], None]
    ) -> None:
        """Open a slide of a lecture. No instrument is left over from the slide before.

        Args:
            experiment: The slide.
            start: Makes its player.
            on_shown: Called once it plays.
        """

        def on_opened() -> None:
            self.opened.emit(experiment.view.instrument)
            on_shown()

        playing = not experiment.view.paused
        self.session.open(Document(experiment), on_opened, playing=playing, start=start)

    def begin_typed(self, text: str, field: str) -> None:
        """Open a new document that has no file.

        Args:
            text: Its TOML, which stays in the editor even if it never runs.
            field: The field to which any error is reported.
        """
        experiment = self._in_present_theme(experiment_in(text, None))
        document = Document(experiment)
        document.draft = Draft(text, experiment)
        document.saved = None
        self.session.open(document, field=field)

    def restore(self, work: UnsavedWork, on_restored: Callable[[], None]) -> None:
        """Open `work` that a crash left, and then call `on_restored`. It is still unsaved."""
        if self.may_discard():
            self.session.open(work.as_document(), on_restored)

    def undo(self) -> None:
        """Undo an edit, or else go back to the document before."""
        self._step_history(UNDO)

    def redo(self) -> None:
        """Redo an edit, or else go on to the document after."""
        self._step_history(REDO)

    def _step_history(self, direction: int) -> None:
        """Step in that `direction`, `UNDO` or `REDO`: through edits, or else through documents."""
        history = self.session.history
        if history.can_step_edits(direction):
            history.step_edits(direction)
        elif history.documents.can_step(direction) and self.may_discard():
            history.step_documents(direction)

    def check_file(self) -> None:
        """Follow what another editor saves, unless that would lose edits here.

        A timer calls this. It waits while a dialog is open, or an export holds the clock.
        """
        document = self.session.document
        if not document.file or self.session.clock.is_held or QApplication.activeModalWidget():
            return
        # The stamp is the file's size and time of writing.
        checked = (document, stamp_of(document.file))
        if checked == self._last_checked:
            return
        self._last_checked = checked
        if not document.changed_on_disk():
            return
        if document.has_edits:
            self.outdated.emit(document.file.name)
        else:
            self.reload()

    def reload(self) -> None:
        """Take the file as it is on disk. If it cannot be run, what was running goes on."""
        document = self.session.document
        if not document.file:
            return
        try:
            experiment = document.read_again()
        except InputError as error:
            self.session.changed.emit()
            self.session.refuse(error)
            return
        self.session.revise(experiment, keep_camera=True)
        self.session.tell(f"{document.file.name} changed on disk, and was loaded again.")

    def save(self) -> bool:
        """Save the document to its own file, or ask for one. Return False if the user cancels."""
        document = self.session.document
        path = document.file
        if not path:
            return self.save_as()
        if document.changed_on_disk():
            if not document.has_edits:
                self.reload()
                return True
            answer = self._ask_about_replacing(path)
            if answer == Button.No:
                return self.save_as()
            if answer != Button.Yes:
                return False
        self._write(document, path)
        return True

    def save_as(self) -> bool:
        """Ask for a file, and save the document there. Return False if the user cancels."""
        document = self.session.document
        experiment = document.experiment
        path = ask_where_to_save(self.window, experiment.name, [EXPERIMENT], experiment)
        if not path:
            return False
        self._write(document, path)
        return True

    def _write(self, document: Document, path: Path) -> None:
        """Save a document, and tell the rest of the window and the user."""
        # While it plays, `as_left` adds the camera and the present state.
        document.save(path, self.session.as_left(document))
        # Nothing may be unsaved now, so bring the copy for after a crash up to date.
        self.recovery.keep()
        add_recent(path.resolve())
        self.session.changed.emit()
        self.session.tell(f"Saved {path}")
        # A draft is text that was typed but not applied.
        if document.draft and document.draft.has_mistake:
            self.session.refuse(SAVED_WITH_MISTAKE)

    def may_discard(self) -> bool:
        """Say whether the document may be left, after offering to save text or keyframes."""
        document = self.session.document
        if document.has_unsaved_text:
            question = "The system that you typed has not been saved. Save it first?"
        elif document.has_unsaved_keyframes:
            question = "The film's keyframes have not been saved. Save them first?"
        else:
            return True
        answer = self._ask(question, Button.Save | Button.Discard | Button.Cancel)
        if answer == Button.Save:
            return self.save()
        return answer == Button.Discard

    def _ask_about_replacing(self, path: Path) -> Button:
        question = (
            f"<p>{escape(path.name)} was changed by another program. "
            "Replace that with what is here?</p>"
            "<p>No keeps both: it saves this under another name.</p>"
        )
        return self._ask(question, Button.Yes | Button.No | Button.Cancel)

    def _ask(self, question: str, buttons: Button) -> Button:
        return QMessageBox.question(self.window, "Pendula", question, buttons)


def _named_instrument(experiment: Experiment) -> str:
    """Give the instrument that an experiment names, which may be "none", or else "".

    Most scenes do not name one, and so leave open whichever the user has.
    """
    written_view = tomllib.loads(as_toml(experiment.origin.text)).get("view", {})
    if experiment.view.instrument != "none" or "instrument" in written_view:
        return experiment.view.instrument
    return ""
