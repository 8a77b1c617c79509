"""Opening, saving and leaving documents, with the questions that keep work from being lost."""

import tomllib
from collections.abc import Callable
from html import escape
from pathlib import Path

from PyQt6.QtCore import QObject, QSettings, QTimer
from PyQt6.QtWidgets import QApplication, QFileDialog, QMessageBox, QWidget

from pendula.errors import InputError
from pendula.experiment.document import as_toml, parse
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import FitSettings
from pendula.files.output import EXPERIMENT
from pendula.files.sources import experiment_in, is_recording, open_source
from pendula.recordings.latest import stamp_of
from pendula.window.state.document import Document, Draft, is_same_model
from pendula.window.state.recordings import Recordings
from pendula.window.state.recovery import Recovery, Work
from pendula.window.state.session import Session, Starter
from pendula.window.widgets.dialogs import ask_what_to_open, ask_where_to_save
from pendula.window.widgets.signals import signal

MOST_RECENT = 8
LOOK_EVERY_MS = 500  # at the open file, for changes by other programs
SAVED_WITH_MISTAKE = "The text is saved as it stands. It has a mistake, so what was set in the panel since is not in it."

Button = QMessageBox.StandardButton


def recent() -> list[Path]:
    return [Path(name) for name in QSettings().value("recent", [], list)]


def add_recent(path: Path) -> None:
    QSettings().setValue(
        "recent", [str(each) for each in dict.fromkeys([path, *recent()])][:MOST_RECENT]
    )


def _named_instrument(experiment: Experiment) -> str:
    """Most scenes and older files name none, and leave open whichever the user has."""
    written = tomllib.loads(as_toml(experiment.origin.text)).get("view", {})
    is_named = experiment.view.instrument != "none" or "instrument" in written
    return experiment.view.instrument if is_named else ""


def _is_valid(text: str) -> bool:
    try:
        parse(text)
    except InputError:
        return False
    return True


class Documents(QObject):
    opened = signal(instrument=str)  # the one that it names, if any
    folder_chosen = signal(folder=Path)
    outdated = signal(name=str)  # the open file has changed on disk, and there are edits here too

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__()
        self.window, self.session = window, session
        self.recordings = Recordings(window, session)
        self.recovery = Recovery(session)
        self._seen: object = None  # the document and its file's stamp, at the last look
        self._timer = QTimer(window)
        self._timer.timeout.connect(self.look_at_file)
        self._timer.start(LOOK_EVERY_MS)

    def close(self) -> None:
        self._timer.stop()
        self.recovery.close()

    def open_source(self, source: str) -> None:
        """A scene or a preset, in the present theme. While the Fit tab is open, its recording comes along."""
        if self.may_discard():
            experiment = open_source(source).changed(
                view={"theme": self.session.experiment.view.theme}
            )
            self.begin(
                experiment,
                self.session.experiment.fit if self.session.instrument == "fit" else None,
            )

    def open(self, path: Path | None = None) -> None:
        if not (path := path or ask_what_to_open(self.window)):
            return
        if path.is_dir():
            return self.folder_chosen.emit(path)
        if is_recording(path):
            return self.recordings.open(path)
        try:
            open_source(path)  # so that nothing is asked for a file that cannot be opened
            if self.may_discard():
                self.begin(open_source(path))  # the answer may have been to save that very file
        except InputError as error:
            self.session.refused.emit("", str(error))

    def open_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(
            self.window, "Open a Lecture", QSettings().value("folder", "")
        ):
            QSettings().setValue("folder", name)
            self.open(Path(name))

    def begin(self, experiment: Experiment, fit: FitSettings | None = None) -> None:
        def opened() -> None:
            self.opened.emit(_named_instrument(experiment))
            if experiment.origin.path:
                add_recent(experiment.origin.path)
            if fit and fit.data:
                self.recordings.open(Path(fit.data), fit.encoding, **fit.reading)

        self.session.open(Document(experiment), opened, playing=not experiment.view.paused)

    def begin_first(self, experiment: Experiment) -> None:
        """What the command line has changed in a file counts as an edit."""
        self.begin(experiment)
        origin = experiment.origin
        if origin.path:
            stored = experiment_in(origin.text, origin.path)
            if not is_same_model(stored, experiment):
                self.session.document.saved = stored

    def begin_slide(
        self, experiment: Experiment, start: Starter, shown: Callable[[], None]
    ) -> None:
        """Nothing is left over from the slide before."""

        def opened() -> None:
            self.opened.emit(experiment.view.instrument)
            shown()

        self.session.open(
            Document(experiment), opened, playing=not experiment.view.paused, start=start
        )

    def begin_typed(self, text: str, field: str) -> None:
        """A new document, which has no file. Its text stays in the editor even if it is never run."""
        experiment = experiment_in(text, None).changed(
            view={"theme": self.session.experiment.view.theme}
        )
        document = Document(experiment)
        document.draft = Draft(text, experiment)
        document.saved = None
        self.session.open(document, field=field)

    def restore(self, work: Work, restored: Callable[[], None]) -> None:
        """Open work that was recovered after a crash. It still counts as unsaved."""
        if self.may_discard():
            self.session.open(work.as_document(), restored)

    def undo(self) -> None:
        self._step_history(-1)

    def redo(self) -> None:
        self._step_history(1)

    def _step_history(self, direction: int) -> None:
        """Beyond a document's own edits lies the one that was open before or after it."""
        session = self.session
        if session.is_document_running and session.document.history.can_step(direction):
            session.step_edits(direction)
        elif session.trail.can_step(direction) and self.may_discard():
            session.step_documents(direction)

    def look_at_file(self) -> None:
        """Follow what another editor saves, unless that would lose edits here."""
        document = self.session.document
        if not document.file or self.session.is_held or QApplication.activeModalWidget():
            return
        before, self._seen = self._seen, (document, stamp_of(document.file))
        if self._seen == before or not document.changed_on_disk():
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
            self.session.refused.emit("", str(error))
            return
        self.session.revise(experiment, keep_camera=True)
        self.session.told.emit(f"{document.file.name} changed on disk, and was loaded again.")

    def save(self, ask: bool = False) -> bool:
        """False if the user thinks better of it."""
        document = self.session.document
        path = None if ask else document.file
        if path and document.changed_on_disk():
            if not document.has_edits:
                self.reload()
                return True
            answer = self._ask(
                f"<p>{escape(path.name)} was changed by another program. Replace that with what is here?</p>"
                "<p>No keeps both: it saves this under another name.</p>",
                Button.Yes | Button.No | Button.Cancel,
            )
            if answer not in (Button.Yes, Button.No):
                return False
            path = path if answer == Button.Yes else None
        path = path or ask_where_to_save(
            self.window, document.experiment.name, [EXPERIMENT], document.experiment
        )
        if not path:
            return False
        document.save(path, self.session.moment_of(document))
        self.recovery.keep()
        add_recent(path.resolve())
        self.session.changed.emit()
        self.session.told.emit(f"Saved {path}")
        if document.draft and not _is_valid(document.draft.text):
            self.session.refused.emit("", SAVED_WITH_MISTAKE)
        return True

    def may_discard(self) -> bool:
        if not self.session.document.has_unsaved_text:
            return True
        question = "The system that you typed has not been saved. Save it first?"
        answer = self._ask(question, Button.Save | Button.Discard | Button.Cancel)
        return self.save() if answer == Button.Save else answer == Button.Discard

    def _ask(self, question: str, buttons: Button) -> Button:
        return QMessageBox.question(self.window, "Pendula", question, buttons)
