"""Undo and redo: of the edits to a document, and beyond those of the documents that were open."""

import math
import time

from PyQt6.QtCore import QObject

from pendula.experiment.experiment import Experiment
from pendula.window.state.document import UNDO, Document, UndoStack
from pendula.window.state.loading import PlayerLoader
from pendula.window.widgets.signals import signal

MERGE_WITHIN = 0.7  # s within which changes to one field are undone together
MAX_DOCUMENTS = 20  # that undo can go back through


class EditHistory(QObject):
    """Decides what counts as one edit, and steps back and forth through the edits.

    Each document keeps its own earlier experiments. A direction is `UNDO` or `REDO`.

    Attributes:
        documents: The documents that were open before and after the present one.
        changed: Emitted when an edit has been undone or redone.
    """

    changed = signal()

    def __init__(self, loader: PlayerLoader) -> None:
        super().__init__()
        self.documents = UndoStack[Document](MAX_DOCUMENTS)
        self._loader = loader
        self._last_field = ""
        self._last_edit_at = 0.0
        loader.reverted.connect(self._forget_document)

    def _forget_document(self, document: Document) -> None:
        self.documents.forget(document)

    def remember(self, before: Experiment, field: str = "") -> None:
        """Note an edit, so that it can be undone.

        Args:
            before: The experiment before the edit.
            field: The field that was edited, if any. Quick changes to one field are one edit.
        """
        now = time.perf_counter()
        is_same_field = field != "" and field == self._last_field
        if not (is_same_field and now - self._last_edit_at < MERGE_WITHIN):
            self._loader.requested.history.remember(before)
        self.documents.redos.clear()
        self._last_field = field
        # However long a drag pauses, its next change must count as soon after this one.
        self._last_edit_at = math.inf if self._loader.is_sliding else now

    def end_edit(self) -> None:
        """Make the next change an edit of its own, even if it is to the same field."""
        self._last_field = ""
        self._last_edit_at = 0.0

    def set_sliding(self, is_sliding: bool) -> None:
        """Note whether the user `is_sliding`. A slider's whole drag is undone as one edit."""
        if self._loader.is_sliding and not is_sliding:
            self._last_edit_at = time.perf_counter()
        self._loader.is_sliding = is_sliding

    def can_step_edits(self, direction: int) -> bool:
        """Say whether the open document has an edit of its own in that `direction`."""
        loader = self._loader
        return loader.is_document_requested and loader.document.history.can_step(direction)

    def step_edits(self, direction: int) -> None:
        """Undo or redo one edit, as `direction` says."""
        loader = self._loader
        loader.switch_to(loader.requested.history.step(direction, loader.experiment))
        self.end_edit()
        self.changed.emit()

    def step_documents(self, direction: int) -> None:
        """Reopen the document that was open before or after this one, as `direction` says."""
        self.end_edit()
        self._loader.reopen(self.documents.step(direction, self._loader.document))

    def back_to_last_region(self) -> None:
        """Show the latest region of the map that differs from this one, keeping other edits.

        It is sought among the undos, back to the last change of scene.
        """
        experiment = self._loader.experiment
        undos = self._loader.requested.history.undos
        for index in reversed(range(len(undos))):
            earlier = undos[index]
            if earlier.scene is not experiment.scene:
                return
            if earlier.map.axes != experiment.map.axes:
                # Replace that undo and all later ones by one that differs only in its region.
                undos[index:] = [experiment.changed(map=earlier.map.axes)]
                self.step_edits(UNDO)
                return
