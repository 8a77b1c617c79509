"""Opening and saving experiments, and not losing what was typed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from PyQt6.QtCore import QObject, QSettings
from PyQt6.QtWidgets import QMessageBox, QWidget

from pendula.errors import InputError
from pendula.files.output import replacing
from pendula.files.sources import open_source, read_file
from pendula.files.tables import write_table
from pendula.mechanics.values import Text
from pendula.simulation.editing import rewritten
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Columns
from pendula.window.dialogs import ask_what_to_open, ask_where_to_save
from pendula.window.session import Session
from pendula.window.signals import signal
from pendula.window.tasks import Progress

MOST_RECENT = 8


def recent() -> list[Path]:
    return [Path(name) for name in QSettings().value("recent", [], list)]


def _typed(experiment: Experiment) -> object:
    """What would take real work to do again."""
    formulas = [experiment.values[name] for name, value in experiment.declared.items() if isinstance(value, Text)]
    return formulas, experiment.scene.definition


class Documents(QObject):
    replaced = signal()  # by another scene or file

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__()
        self.window, self.session = window, session
        self.path: Path | None = None
        self.text = ""  # that the experiment was read from; saving keeps its comments
        self.draft = ""  # in the editor, and not yet applied
        self._name = session.experiment.name
        self._safe = [_typed(session.experiment)]  # what can be had again from a file or the catalogue

    def open_source(self, source: str) -> None:
        """A scene or a preset, in the present theme."""
        if self.may_discard():
            self.begin(open_source(source).changed(view={"theme": self.session.experiment.view["theme"]}))

    def open(self, path: Path | None = None) -> None:
        if not (path := path or ask_what_to_open(self.window)):
            return
        try:
            experiment, text = read_file(path)
        except InputError as error:
            self.session.refused.emit("", str(error))
            return
        if self.may_discard():
            self.begin(experiment, path, text)

    def begin(self, experiment: Experiment, path: Path | None = None, text: str = "") -> None:
        """Only once it runs does it become the document, or Save would write the old one over its file."""

        def opened() -> None:
            self.path, self.text, self.draft = None, text, ""
            self._note(experiment, path)
            self.replaced.emit()

        self.session.open(experiment, opened)

    def save(self, ask: bool = False) -> bool:
        experiment = self.session.saved()
        # Undo can bring back another scene, which must not replace this one's file unasked.
        ask = ask or not self.path or experiment.name != self._name
        if path := ask_where_to_save(self.window, experiment.name, (".toml",)) if ask else self.path:
            if not (experiment.snapshot and experiment.snapshot.time):
                experiment = replace(experiment, snapshot=None)
            text = self.draft or rewritten(self.text, experiment)
            with replacing(path) as file:
                file.write(text.encode())
            self._safe.append(text)
            self._note(experiment, path)
            self.session.told.emit(f"Saved {path}")
        return path is not None

    def _note(self, experiment: Experiment, path: Path | None) -> None:
        self._safe, self._name = [*self._safe[-50:], _typed(experiment)], experiment.name
        if path:
            path = path.resolve()
            self.path = path if path.suffix.lower() == ".toml" else None  # Save must not write over a picture
            QSettings().setValue("recent", [str(each) for each in dict.fromkeys([path, *recent()])][:MOST_RECENT])

    def may_discard(self) -> bool:
        running = self.session.show.experiment if self.session.show else self.session.experiment
        if (self.draft or _typed(running)) in self._safe:
            return True
        buttons = QMessageBox.StandardButton
        question = "The system that you typed has not been saved. Save it first?"
        answer = QMessageBox.question(self.window, "Pendula", question, buttons.Save | buttons.Discard | buttons.Cancel)
        return self.save() if answer == buttons.Save else answer == buttons.Discard

    def export_table(self) -> None:
        """The run so far, through every change made in flight."""
        show = self.session.motion
        if show is None:
            raise InputError("A map has no trajectory to export. Open one of its pixels first.")
        if not (path := ask_where_to_save(self.window, show.experiment.name, (".csv",))):
            return
        names, blocks, end = show.playback.run.columns, show.playback.table(0.01), show.time

        def work(progress: Progress) -> None:
            def rows() -> Iterator[Columns]:
                for block in blocks:
                    progress(block["t"][-1:].sum() / (end or 1))
                    yield block

            with replacing(path) as file:
                write_table(file, names, rows())

        self.session.write(path, work)
