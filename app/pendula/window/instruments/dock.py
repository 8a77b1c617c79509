"""The dock to the right of the view, which holds the instruments' tabs."""

from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDockWidget, QMainWindow

from pendula.window.state.documents import Documents
from pendula.window.widgets.style import em

if TYPE_CHECKING:
    from pendula.window.instruments.tabs import InstrumentTabs

PRESENTED_WIDTH = 0.4  # of the screen's


def widen_dock(window: QMainWindow, dock: QDockWidget, is_presenting: bool) -> None:
    """Give a `dock` at least a third of its `window`, or a fixed part while it `is_presenting`."""
    if is_presenting:
        width = round(PRESENTED_WIDTH * window.width())
    else:
        width = max(dock.width(), window.width() // 3)
    window.resizeDocks([dock], [width], Qt.Orientation.Horizontal)


class InstrumentDock(QDockWidget):
    """Opens the instrument that the user or a document asks for, and tells the session which."""

    def __init__(self, window: QMainWindow, documents: Documents) -> None:
        super().__init__("Instruments")
        self.setObjectName("plots")
        self._window = window
        self._documents = documents
        self._session = documents.session
        self._tabs: InstrumentTabs | None = None
        self._is_in_sight = False
        self.visibilityChanged.connect(self._note_visibility)
        documents.opened.connect(self._arrange_for_document)
        documents.recordings.opened.connect(lambda: self.show_instrument("Fit"))

    @property
    def tabs(self) -> "InstrumentTabs":
        """The tabs, which are made when they are first wanted."""
        if self._tabs is None:
            from pendula.window.instruments.tabs import InstrumentTabs

            self._tabs = InstrumentTabs(self._session, self._documents)
            self._tabs.currentChanged.connect(self._tell_session)
            self.setWidget(self._tabs)
            self._window.resizeDocks([self], [em(30)], Qt.Orientation.Horizontal)
        return self._tabs

    def toggle(self) -> None:
        """Hide the dock if it is in sight. Otherwise show it, in front of the editor."""
        self.setVisible(self.visibleRegion().isEmpty())
        self.raise_()

    def show_instrument(self, title: str) -> None:
        """Show the tab with that `title`, such as "Section"."""
        self.tabs.setCurrentWidget(self.tabs.panes[title])
        self.show()
        self.raise_()
        if title != "Plots" or self._session.is_presenting:
            widen_dock(self._window, self, self._session.is_presenting)

    def arrange_for(self, instrument: str) -> None:
        """Open an `instrument`, as [view] names it, or close the dock for "none".

        With none, Present still shows the plots of a slide that asks for them.
        """
        view = self._session.experiment.view
        if instrument != "none":
            self.show_instrument(instrument.title())
        elif self._session.is_presenting and view.slide_plots and view.show == "motion":
            self.show_instrument("Plots")
        else:
            self.hide()
        self._session.instrument = instrument

    def _arrange_for_document(self, named_instrument: str) -> None:
        """Open the instrument that a new document names. If it names none, the open one stays."""
        if named_instrument:
            self.arrange_for(named_instrument)
        elif self._session.is_presenting:
            self.arrange_for(self._session.instrument)

    def _note_visibility(self, is_in_sight: bool) -> None:
        if is_in_sight != self._is_in_sight:
            self._is_in_sight = is_in_sight
            self._tell_session()

    def _tell_session(self) -> None:
        """Note which instrument is in sight, so that it is saved with the experiment."""
        if not self._is_in_sight:
            self._session.instrument = "none"
        elif self._tabs is None:
            self._session.instrument = "plots"
        else:
            self._session.instrument = self._tabs.current_title.lower()
        self._session.clock.wake()

    def follow(self) -> None:
        """Keep the open tab up with the session, while it is in sight."""
        if self._session.player and not self.visibleRegion().isEmpty():
            self.tabs.follow()

    def stop(self) -> None:
        """End the instruments' work."""
        if self._tabs is not None:
            self._tabs.stop()
