"""Opening and saving experiments, with a guard against losing unsaved formulas."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import tomlkit
from PyQt6.QtCore import QObject, QSettings, QTimer
from PyQt6.QtWidgets import QFileDialog, QMessageBox, QWidget

from pendula.errors import InputError
from pendula.files.output import replacing
from pendula.files.sources import is_recording, open_source
from pendula.files.tables import write_table
from pendula.files.whereabouts import located, portable
from pendula.mechanics.values import Text
from pendula.progress import Progress
from pendula.simulation import catalogue
from pendula.simulation.document import parse
from pendula.simulation.editing import rewritten, with_edits
from pendula.simulation.experiment import Experiment, Origin
from pendula.simulation.run import Columns
from pendula.simulation.settings import FitSettings
from pendula.simulation.text import as_toml
from pendula.window.state.recordings import Recordings
from pendula.window.state.recovery import Recovery, Work
from pendula.window.state.session import Session, Starter
from pendula.window.widgets.dialogs import ask_what_to_open, ask_where_to_save
from pendula.window.widgets.signals import signal

MOST_RECENT = 8
KEEP_EVERY_MS = 1000


def recent() -> list[Path]:
    return [Path(name) for name in QSettings().value("recent", [], list)]


def add_recent(path: Path) -> None:
    QSettings().setValue("recent", [str(each) for each in dict.fromkeys([path, *recent()])][:MOST_RECENT])


def _typed(experiment: Experiment) -> object:
    """The formulas and the [system], which are worth asking about before they are discarded."""
    formulas = [experiment.values[name] for name, value in experiment.declared.items() if isinstance(value, Text)]
    return formulas, experiment.scene.spec


def _names_instrument(experiment: Experiment) -> bool:
    """Most scenes and older files do not, and leave open whichever the user has."""
    written = tomllib.loads(as_toml(experiment.origin.text)).get("view", {})
    return experiment.view.instrument != "none" or "instrument" in written


def _text_to_save(experiment: Experiment) -> str:
    """It names its instrument even if that is none, so that it opens as it was saved."""
    document = tomlkit.parse(rewritten(experiment.origin.text, experiment))
    document.setdefault("view", tomlkit.table()).setdefault("instrument", "none")
    return tomlkit.dumps(document)


def _moved(draft: str, old: Path | None, new: Path) -> str:
    """A draft with its recording's path as the new file needs it."""
    with suppress(InputError):
        if (experiment := parse(draft)).fit.data:
            return rewritten(draft, portable(located(experiment, old), new))
    return draft


class Documents(QObject):
    opened = signal(instrument=str)  # the one that it names, if any
    folder_chosen = signal(folder=Path)

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__()
        self.window, self.session = window, session
        self.recordings = Recordings(window, session)
        self.draft = ""  # in the editor, and not yet applied
        self._merged = session.experiment  # whose values the draft has been given
        self._safe = [_typed(session.experiment)]  # what can be had again from a file or the catalogue
        self.recovery, self._noted = Recovery(), session.experiment  # as it was opened or saved
        self._kept = session.experiment, self.draft
        self._timer = QTimer(window)
        self._timer.timeout.connect(self._keep)
        self._timer.start(KEEP_EVERY_MS)
        # New formulas are kept at once, since a graphics driver may crash on them.
        session.changed.connect(lambda: self._keep() if _typed(session.experiment) != _typed(self._kept[0]) else None)

    def _keep(self) -> None:
        experiment = self.session.experiment
        if experiment is self._kept[0] and self.draft == self._kept[1]:
            return
        self._kept, work = (experiment, self.draft), None
        experiment = replace(experiment, snapshot=None)
        if self.draft or experiment != replace(self._noted, snapshot=None, view=experiment.view):  # not just the view
            text = rewritten(experiment.origin.text, experiment)
            work = Work(text, self.draft, str(experiment.origin.path or ""))
        self.recovery.keep(work)

    def restore(self, work: Work, restored: Callable[[], None]) -> None:
        """Open work that was recovered after a crash. It still counts as unsaved."""

        def opened() -> None:
            self.draft, self._merged = work.draft, self.session.experiment
            self._keep()
            restored()

        if self.may_discard():
            origin = Origin(work.text, Path(work.path) if work.path else None)
            self.session.open(replace(parse(work.text), origin=origin), opened)

    def close(self) -> None:
        self._timer.stop()
        self.recovery.keep(None)

    def open_source(self, source: str) -> None:
        """A scene or a preset, in the present theme. While the Fit tab is open, its recording comes along."""
        if self.may_discard():
            experiment = open_source(source).changed(view={"theme": self.session.experiment.view.theme})
            self.begin(experiment, self.session.experiment.fit if self.session.instrument == "fit" else None)

    def open(self, path: Path | None = None) -> None:
        if not (path := path or ask_what_to_open(self.window)):
            return
        if path.is_dir():
            return self.folder_chosen.emit(path)
        if is_recording(path):
            return self.recordings.open(path)
        try:
            experiment = open_source(path)
        except InputError as error:
            self.session.refused.emit("", str(error))
            return
        if self.may_discard():
            self.begin(experiment)

    def open_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self.window, "Open a Lecture", QSettings().value("folder", "")):
            QSettings().setValue("folder", name)
            self.open(Path(name))

    def begin(self, experiment: Experiment, fit: FitSettings | None = None) -> None:
        def opened() -> None:
            self._opened(experiment, experiment.view.instrument * _names_instrument(experiment))
            if experiment.origin.path:
                add_recent(experiment.origin.path)
            if fit and fit.data:
                self.recordings.open(Path(fit.data), **fit.reading)

        self.session.open(experiment, opened, playing=not experiment.view.paused)

    def begin_slide(self, experiment: Experiment, start: Starter, shown: Callable[[], None]) -> None:
        """Nothing is left over from the slide before."""

        def opened() -> None:
            self._opened(experiment, experiment.view.instrument)
            shown()

        self.session.open(experiment, opened, playing=not experiment.view.paused, start=start)

    def _opened(self, experiment: Experiment, instrument: str) -> None:
        self.draft = ""
        self._note(experiment)
        self.opened.emit(instrument)

    def text(self) -> str:
        """What the editor is to show: the draft, or else the file, with what has since been set in the panel."""
        experiment, before = replace(self.session.experiment, snapshot=None), self._merged
        experiment = portable(experiment, experiment.origin.path)
        self._merged, self.draft = experiment, self.draft and with_edits(self.draft, before, experiment)
        own = catalogue.gallery().get(experiment.name)
        return self.draft or rewritten(own.read_text("utf-8") if own else experiment.origin.text, experiment)

    def save(self, ask: bool = False) -> bool:
        experiment = self.session.saved()
        path = experiment.origin.path
        if ask or not path or path.suffix.lower() != ".toml":  # Save must not write over a picture
            path = ask_where_to_save(self.window, experiment.name, (".toml",))
        if path:
            if not (experiment.snapshot and experiment.snapshot.time):
                experiment = replace(experiment, snapshot=None)
            text = _moved(self.text(), experiment.origin.path, path) if self.draft else ""
            text = text or _text_to_save(portable(experiment, path))
            with replacing(path) as file:
                file.write(text.encode())
            experiment.origin.path = path.resolve()
            self._safe += [text, self.draft] if self.draft else [text]
            self._note(experiment)
            add_recent(experiment.origin.path)
            self.session.told.emit(f"Saved {path}")
        return path is not None

    def _note(self, experiment: Experiment) -> None:
        self._safe, self._noted = [*self._safe[-50:], _typed(experiment)], self.session.experiment
        self._kept = self._noted, self.draft
        self.recovery.keep(None)

    def may_discard(self) -> bool:
        running = self.session.player.experiment if self.session.player else self.session.experiment
        if (self.draft or _typed(running)) in self._safe:
            return True
        buttons = QMessageBox.StandardButton
        question = "The system that you typed has not been saved. Save it first?"
        answer = QMessageBox.question(self.window, "Pendula", question, buttons.Save | buttons.Discard | buttons.Cancel)
        return self.save() if answer == buttons.Save else answer == buttons.Discard

    def export_table(self) -> None:
        """The run so far, through every change made in flight."""
        player = self.session.motion
        if player is None:
            raise InputError("A map has no trajectory to export. Open one of its pixels first.")
        if not (path := ask_where_to_save(self.window, player.experiment.name, (".csv",))):
            return
        names, end = player.playback.run.columns, player.time
        blocks = player.playback.table(0.01 * self.session.tempo)

        def work(progress: Progress) -> None:
            def rows() -> Iterator[Columns]:
                for block in blocks:
                    progress(block["t"][-1:].sum() / (end or 1))
                    yield block

            with replacing(path) as file:
                write_table(file, names, rows())

        self.session.write(path, work)
