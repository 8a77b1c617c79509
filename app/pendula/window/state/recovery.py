"""Unsaved work on disk, for after a crash. A graphics driver can end the process without any warning."""

import json
import os
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import platformdirs
from PyQt6.QtCore import QLockFile, QObject, QTimer

from pendula.errors import PendulaError
from pendula.experiment.editing import rewritten
from pendula.files.replacing import replacing
from pendula.files.sources import experiment_in
from pendula.window.state.document import Document, Draft, typed_in
from pendula.window.state.session import Session

KEEP_EVERY_MS = 1000


def state_folder() -> Path:
    """Not the cache, which users and their systems may empty at any time."""
    return Path(
        os.environ.get("PENDULA_STATE") or platformdirs.user_state_dir("pendula")
    ).expanduser()


class Work(NamedTuple):
    """A document, as text."""

    text: str  # of the experiment
    draft: str | None
    path: str | None
    disk_text: str | None

    @staticmethod
    def of(document: Document) -> "Work":
        experiment = replace(document.experiment, snapshot=None)
        return Work(
            text=rewritten(experiment, experiment.origin.text),
            draft=document.text if document.draft else None,
            path=str(document.path) if document.path else None,
            disk_text=document.disk_text,
        )

    def as_document(self) -> Document:
        document = Document(experiment_in(self.text, Path(self.path) if self.path else None))
        document.disk_text = self.disk_text
        document.saved = None
        if self.draft is not None:
            document.draft = Draft(self.draft, document.experiment)
        return document


def _lock(file: Path) -> QLockFile:
    lock = QLockFile(str(file.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale only when its process is gone
    return lock


class Recovery(QObject):
    """Each window has one file, which is locked for as long as the window lives. Without a disk, nothing is kept."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.kept: Work | None = None
        self._file = state_folder() / "unsaved" / f"{uuid.uuid4().hex}.json"
        self._lock = _lock(self._file)
        self._state: object = None  # the document's, when it was last looked at
        self._typed = typed_in(session.experiment)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.keep)
        self._timer.start(KEEP_EVERY_MS)
        session.changed.connect(self._keep_formulas)

    def _keep_formulas(self) -> None:
        """New ones are kept at once, since a graphics driver may crash on them."""
        before, self._typed = self._typed, typed_in(self.session.experiment)
        if self._typed != before:
            self.keep()

    def keep(self) -> None:
        document = self.session.document
        experiment = document.experiment
        state = (
            document,
            experiment,
            experiment.origin,
            document.draft,
            document.disk_text,
            document.saved,
        )
        if state != self._state:
            self._state = state
            self._write(Work.of(document) if document.has_edits else None)

    def close(self) -> None:
        self._timer.stop()
        self._write(None)

    def _write(self, work: Work | None) -> None:
        if work == self.kept:
            return
        self.kept = work
        with suppress(OSError, PendulaError):
            if work is None:
                self._file.unlink(missing_ok=True)
                self._lock.unlock()
                return
            self._file.parent.mkdir(parents=True, exist_ok=True)
            if self._lock.isLocked() or self._lock.tryLock(0):
                with replacing(self._file) as file:
                    file.write(json.dumps(work).encode())

    def left_behind(self) -> tuple[Path, Work] | None:
        """The latest work of a window that was never closed."""
        with suppress(OSError):
            for file in sorted(
                self._file.parent.glob("*.json"), key=lambda each: -each.stat().st_mtime
            ):
                if (lock := _lock(file)).tryLock(0):
                    lock.unlock()
                    with suppress(ValueError, TypeError):
                        return file, Work(*json.loads(file.read_bytes()))
        return None
