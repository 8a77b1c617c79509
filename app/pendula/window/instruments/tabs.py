"""The list of the instruments, as tabs."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QApplication, QTabWidget

from pendula.window.instruments.base import Instrument
from pendula.window.instruments.bifurcation import BifurcationPane
from pendula.window.instruments.fit.pane import FitPane
from pendula.window.instruments.lyapunov import LyapunovPane
from pendula.window.instruments.modes import ModesPane
from pendula.window.instruments.plots import PlotsPane
from pendula.window.instruments.section import SectionPane
from pendula.window.state.documents import Documents
from pendula.window.state.session import Session
from pendula.window.widgets.basic import focus_view


class InstrumentTabs(QTabWidget):
    """One tab for the plots, and one for each instrument.

    Attributes:
        panes: The tabs' pages, by title. Each has a method `follow`, and a list of `controls`.
    """

    def __init__(self, session: Session, documents: Documents) -> None:
        super().__init__()
        self.setObjectName("instruments")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.session = session
        self.panes: dict[str, PlotsPane | Instrument | FitPane] = {
            "Plots": PlotsPane(session),
            "Lyapunov": LyapunovPane(session),
            "Section": SectionPane(session),
            "Bifurcation": BifurcationPane(session),
            "Modes": ModesPane(session),
            "Fit": FitPane(session, documents),
        }
        for title, pane in self.panes.items():
            self.addTab(pane, title)
        self.currentChanged.connect(self._release_focus)
        session.changed.connect(self._hide_controls_if_presenting)
        self._hide_controls_if_presenting()

    @property
    def current_title(self) -> str:
        """The title of the open tab."""
        return self.tabText(self.currentIndex())

    def _release_focus(self) -> None:
        """Take back the focus that Qt gave the new tab's first field, which would eat shortcuts."""
        if self.isAncestorOf(QApplication.focusWidget()):
            focus_view(self)

    def _hide_controls_if_presenting(self) -> None:
        are_shown = not self.session.is_presenting
        tab_bar = self.tabBar()
        assert tab_bar is not None
        tab_bar.setVisible(are_shown)
        for pane in self.panes.values():
            for control in pane.controls:
                control.setVisible(are_shown)

    def follow(self) -> None:
        """Keep the open tab up with the session."""
        self.panes[self.current_title].follow()

    def stop(self) -> None:
        """End the instruments' work."""
        for pane in self.panes.values():
            if isinstance(pane, Instrument):
                pane.stop()
