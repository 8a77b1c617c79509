"""A lecture: the experiments in a folder, one after another."""

from functools import partial
from pathlib import Path

from PyQt6.QtCore import QObject, QTimer

from pendula.errors import InputError, within
from pendula.files.sources import LectureFolder, open_file, read_folder
from pendula.players.base import Player
from pendula.players.preload import Preloader
from pendula.players.start import start_player
from pendula.progress import Progress
from pendula.window.state.documents import Documents, add_recent
from pendula.window.widgets.signals import signal

MOST_NAMED = 3  # broken files, in one notice


class Lecture(QObject):
    moved = signal()

    def __init__(self, documents: Documents) -> None:
        super().__init__()
        self.documents, self.session = documents, documents.session
        self.paths: list[Path] = []
        self.index = 0
        self.ahead: Preloader | None = None
        self._faults: list[str] = []  # not yet told
        documents.folder_chosen.connect(self.open)
        self.session.changed.connect(self._look_ahead)

    @property
    def place(self) -> str:
        return f"{self.index + 1} / {len(self.paths)}" if self.paths else ""

    @property
    def is_on_show(self) -> bool:
        """Another scene may be opened in between, and the lecture then goes on from where it was."""
        return bool(self.paths) and self.session.document.path == self.paths[self.index].resolve()

    def open(self, folder: Path) -> None:
        def read(slides: LectureFolder) -> None:
            if self.documents.may_discard():
                self.begin(slides)

        self.session.tasks.start("Reading the folder", partial(read_folder, folder), read)

    def begin(self, slides: LectureFolder) -> None:
        self.end()
        self.paths, self._faults = slides.paths, slides.faults
        add_recent(slides.folder)
        self._show(0)

    def end(self) -> None:
        if self.ahead:
            self.ahead.drop()
        self.paths, self.index, self.ahead = [], 0, None
        self.moved.emit()

    def step(self, direction: int) -> None:
        if not 0 <= self.index + direction < len(self.paths):
            self.session.told.emit(f"This is the {'last' if direction > 0 else 'first'} slide.")
        elif self.documents.may_discard():
            self._show(self.index + direction)

    def _show(self, index: int) -> None:
        """The file is read afresh, since it may have been saved again."""
        path, ahead, backend = self.paths[index], self.ahead, self.session.map_backend
        self.index, self.ahead = index, None
        if ahead and ahead.path != path:
            ahead.drop()
            ahead = None

        def start(progress: Progress) -> Player:
            with within(path.name):
                return (
                    ahead.start(experiment, progress)
                    if ahead
                    else start_player(experiment, backend, progress)
                )

        try:
            experiment = open_file(path)
            self.documents.begin_slide(
                experiment, start, lambda: QTimer.singleShot(0, self._tell_faults)
            )
        except InputError as error:
            self.session.refused.emit("", str(error))
        self.moved.emit()

    def _tell_faults(self) -> None:
        faults, self._faults = self._faults, []
        if faults:
            more = [f"And {len(faults) - MOST_NAMED} more."] * (len(faults) > MOST_NAMED)
            self.session.refused.emit(
                "", "\n".join([*(f"Left out {each}" for each in faults[:MOST_NAMED]), *more])
            )

    def _look_ahead(self) -> None:
        if self.index + 1 < len(self.paths) and not (self.ahead or self.session.is_loading):
            self.ahead = Preloader(self.paths[self.index + 1], self.session.map_backend)
