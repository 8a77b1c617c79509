"""Unsaved work on disk, for after a crash. A graphics driver can end the process at any time."""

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
from pendula.window.state.document import Document, Draft, typed_parts
from pendula.window.state.session import Session

KEEP_EVERY_MS = 1000


def state_folder() -> Path:
    """Give the folder for unsaved work. It is not the cache, which may be emptied at any time."""
    folder = os.environ.get("PENDULA_STATE") or platformdirs.user_state_dir("pendula")
    return Path(folder).expanduser()


class UnsavedWork(NamedTuple):
    """A document as text. It is stored as a JSON list, in this order.

    Attributes:
        text: The experiment's TOML.
        draft: The editor's text, if that was not applied.
        path: The document's file, if any.
        disk_text: That file's text, as it was last read or written.
    """

    text: str
    draft: str | None
    path: str | None
    disk_text: str | None

    @staticmethod
    def of(document: Document) -> "UnsavedWork":
        """Write down a `document`, without its state in flight."""
        experiment = replace(document.experiment, snapshot=None)
        return UnsavedWork(
            text=rewritten(experiment, experiment.origin.text),
            draft=document.text if document.draft else None,
            path=str(document.path) if document.path else None,
            disk_text=document.disk_text,
        )

    def as_document(self) -> Document:
        """Make the document again, as one that has not been saved."""
        path = Path(self.path) if self.path else None
        document = Document(experiment_in(self.text, path))
        document.disk_text = self.disk_text
        document.saved = None
        if self.draft is not None:
            document.draft = Draft(self.draft, document.experiment)
        return document


class Recovery(QObject):
    """Keeps the window's unsaved work in a file, which is locked for as long as the window lives.

    If the disk cannot be written, nothing is kept and nothing is said.

    Attributes:
        kept: What was last written, or None if there is no unsaved work.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.kept: UnsavedWork | None = None
        self._file = state_folder() / "unsaved" / f"{uuid.uuid4().hex}.json"
        self._lock = _lock_for(self._file)
        self._kept_for: object = None
        self._typed = typed_parts(session.experiment)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.keep)
        self._timer.start(KEEP_EVERY_MS)
        session.changed.connect(self._keep_new_formulas)

    def _keep_new_formulas(self) -> None:
        """Keep new formulas at once, since a graphics driver may crash on them."""
        typed = typed_parts(self.session.experiment)
        if typed != self._typed:
            self._typed = typed
            self.keep()

    def keep(self) -> None:
        """Bring the file up to date with the open document, or delete it if nothing is unsaved."""
        document = self.session.document
        state = (
            document,
            document.experiment,
            # Experiments compare as equal whatever text they came from, so list its `origin` too.
            document.experiment.origin,
            document.draft,
            document.disk_text,
            document.saved,
        )
        if state == self._kept_for:
            return
        self._kept_for = state
        self._write(UnsavedWork.of(document) if document.has_edits else None)

    def close(self) -> None:
        """Stop, and delete the file."""
        self._timer.stop()
        self._write(None)

    def _write(self, work: UnsavedWork | None) -> None:
        """Store the work, or delete the file if there is none."""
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

    def left_behind(self) -> tuple[Path, UnsavedWork] | None:
        """Find the latest work of a window that was never closed, and the file that holds it."""
        with suppress(OSError):
            files = self._file.parent.glob("*.json")
            for file in sorted(files, key=lambda file: file.stat().st_mtime, reverse=True):
                if _is_abandoned(file):
                    with suppress(ValueError, TypeError):  # it may be damaged
                        return file, UnsavedWork(*json.loads(file.read_bytes()))
        return None


def _lock_for(file: Path) -> QLockFile:
    lock = QLockFile(str(file.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale only when its process is gone
    return lock


def _is_abandoned(file: Path) -> bool:
    """Say whether no living window holds the file's lock."""
    lock = _lock_for(file)
    if not lock.tryLock(0):
        return False
    lock.unlock()
    return True
