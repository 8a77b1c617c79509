"""Opening and saving experiments, and not losing what was typed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from PyQt6.QtCore import QSettings
from PyQt6.QtWidgets import QMessageBox, QWidget

from pendula.errors import InputError
from pendula.files.output import replacing
from pendula.files.sources import open_file, open_source, save_experiment
from pendula.files.tables import write_table
from pendula.mechanics.values import Text
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Columns
from pendula.window.dialogs import ask_what_to_open, ask_where_to_save
from pendula.window.session import Session
from pendula.window.tasks import Progress

MOST_RECENT = 8


def recent() -> list[Path]:
    return [Path(name) for name in QSettings().value("recent", [], list)]


def _typed(experiment: Experiment) -> object:
    """What would take real work to do again."""
    return [experiment.values[name] for name, value in experiment.declared.items() if isinstance(value, Text)]


class Documents:
    def __init__(self, window: QWidget, session: Session) -> None:
        self.window, self.session = window, session
        self.path: Path | None = None

    def open_source(self, source: str) -> None:
        """A scene or a preset, in the present theme."""
        if self.may_discard():
            self.path = None
            self.session.open(open_source(source).changed(view={"theme": self.session.experiment.view["theme"]}))

    def open(self, path: Path | None = None) -> None:
        if not (path := path or ask_what_to_open(self.window)):
            return
        try:
            experiment = open_file(path)
        except InputError as error:
            self.session.refused.emit("", str(error))
            return
        if self.may_discard():
            self.session.open(experiment)
            self._note(path)

    def save(self, ask: bool = False) -> bool:
        path = (
            self.path
            if self.path and not ask
            else ask_where_to_save(self.window, self.session.experiment.name, (".toml",))
        )
        if path:
            experiment = self.session.saved()
            save_experiment(
                path,
                experiment if experiment.snapshot and experiment.snapshot.time else replace(experiment, snapshot=None),
            )
            self.session.last_saved = experiment
            self._note(path)
            self.session.told.emit(f"Saved {path}")
        return path is not None

    def _note(self, path: Path) -> None:
        path = path.resolve()
        self.path = path if path.suffix.lower() == ".toml" else None  # Save must not write over a picture
        QSettings().setValue("recent", [str(each) for each in dict.fromkeys([path, *recent()])][:MOST_RECENT])

    def may_discard(self) -> bool:
        if _typed(self.session.experiment) == _typed(self.session.last_saved):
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

        self.session.tasks.start("Exporting", work, lambda _: self.session.told.emit(f"Saved {path}"))
