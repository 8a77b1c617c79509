"""The strip above the view for errors and notices, and the remedies that it offers with them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QObject
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QPushButton

from pendula.simulation.faults import ControllerFailed
from pendula.window.panes.control import choose_controller, reload_controller
from pendula.window.panes.editor import EDITOR_FIELD, SystemEditor
from pendula.window.panes.panel import ValuePanel
from pendula.window.state.documents import Documents
from pendula.window.state.recovery import UnsavedWork
from pendula.window.widgets.basic import button, paragraph
from pendula.window.widgets.signals import signal

UNSAVED_WORK = "Pendula ended with unsaved work last time."
MIN_TOLERANCE = 1e-16

Offers = dict[str, Callable[[], object]]  # what buttons do, by their titles


class NoticeBar(QFrame):
    """One message with its buttons. Any of them closes it.

    Attributes:
        text: The label with the message.
        said: Emitted for each new message.
    """

    said = signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.text = paragraph("")
        self._buttons: list[QPushButton] = []
        self._row = QHBoxLayout(self)
        self._row.addWidget(self.text, 1)
        self.hide()

    def say(self, message: str, offers: Offers | None = None) -> None:
        """Show `message` in place of the last, with a button for each of `offers`, and Close."""
        for old_button in self._buttons:
            old_button.hide()
            old_button.deleteLater()
        self._buttons = []
        for title, action in (offers or {}).items():
            self._buttons.append(button(title, partial(self._take_offer, action)))
        self._buttons.append(button("Close", self.hide))
        for new_button in self._buttons:
            self._row.addWidget(new_button)
        self.text.setText(message)
        self.show()
        self.said.emit()

    def _take_offer(self, action: Callable[[], object]) -> None:
        self.hide()  # first, since the action may have something to say
        action()


class NoticeRouter(QObject):
    """Decides where each of the session's troubles is shown, and which remedies go with it.

    Args:
        bar: Where most messages go.
        documents: The window's documents, and through them its session.
        panel: Shows a refusal below its own field.
        editor: Shows a refusal of a typed system.
    """

    def __init__(
        self, bar: NoticeBar, documents: Documents, panel: ValuePanel, editor: SystemEditor
    ) -> None:
        super().__init__(bar)
        self._bar = bar
        self._documents = documents
        self._session = documents.session
        self._panel = panel
        self._editor = editor
        self._last_run: object = None
        self._left_behind = documents.recovery.left_behind()

        session = self._session
        session.changed.connect(self._clear_for_new_run)
        session.refused.connect(self._show_refusal)
        session.stopped.connect(self._offer_remedies)
        session.loader.doubted.connect(self._offer_restart)
        session.tasks.problem.connect(bar.say)
        documents.outdated.connect(self._offer_reload)

    def show_fault(self, message: str, is_bug: bool) -> None:
        """Show the `message` of an uncaught exception, and pause if it `is_bug`."""
        if is_bug:
            self._session.clock.set_playing(False)
        self._bar.say(message)

    def _clear_for_new_run(self) -> None:
        """Close the notice when the player or the controller changes.

        An offer to recover work is made once the first scene plays, and stays until it is answered.
        """
        session = self._session
        run = (id(session.player), id(session.experiment.controller))
        if run == self._last_run:
            return
        self._last_run = run
        if self._bar.text.text() != UNSAVED_WORK:
            self._bar.hide()
        if session.player and self._left_behind:
            file, work = self._left_behind
            self._left_behind = None
            self._offer_recovery(file, work)

    def _show_refusal(self, field: str, message: str) -> None:
        """Show a refusal at the field that it is about, or in the bar if that is out of sight."""
        if field == EDITOR_FIELD:
            self._editor.complain_of_start(message)
            return
        is_shown = self._panel.complain(field, message)
        if not is_shown:
            self._bar.say(message)

    def _offer_restart(self, message: str) -> None:
        self._bar.say(message, {"Restart": self._session.restart})

    def _offer_recovery(self, file: Path, work: UnsavedWork) -> None:
        """Offer to restore the work that a crash left in a file, or to delete it."""

        def delete_file() -> None:
            file.unlink(missing_ok=True)

        def on_restored() -> None:
            self._documents.recovery.keep()  # in this window's own file, before the old one goes
            delete_file()
            if work.draft is not None:
                self._editor.reveal()

        restore = partial(self._documents.restore, work, on_restored)
        self._bar.say(UNSAVED_WORK, {"Restore": restore, "Discard": delete_file})

    def _offer_reload(self, file_name: str) -> None:
        document = self._session.document

        def reload_if_still_open() -> None:
            if self._session.document is document:
                self._documents.reload()

        self._bar.say(
            f"{file_name} has changed on disk, and there are edits here too.",
            {"Drop the edits, and reload": reload_if_still_open},
        )

    def _offer_remedies(self, message: str) -> None:
        """Say why the run has stopped, with what may get it going again."""
        session = self._session
        offers: Offers = {}
        if session.motion and isinstance(session.motion.fault, ControllerFailed):
            if session.experiment.controller:
                offers["Reload"] = partial(reload_controller, session)
            offers["Choose a file…"] = partial(choose_controller, self._documents.window, session)
        elif session.motion:
            offers["Smaller step"] = self._restart_with_smaller_step
            offers["Random restart"] = session.restart_at_random
        self._bar.say(message, offers)

    def _restart_with_smaller_step(self) -> None:
        """Play again from the start, with a quarter of the step or a hundredth of the tolerance."""
        session = self._session
        run = session.experiment.run
        if run.method.is_adaptive:
            change = {"tolerance": max(MIN_TOLERANCE, run.tolerance / 100)}
        else:
            change = {"dt": run.dt / 4}
        session.apply(session.experiment.changed(run=change))
        session.restart()
        session.clock.set_playing(True)
