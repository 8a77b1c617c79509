"""The tabs beside the view: the plots, and one for each instrument."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QApplication, QTabWidget

from pendula.window.instruments.base import Instrument
from pendula.window.instruments.bifurcation import BifurcationPane
from pendula.window.instruments.fit import FitPane
from pendula.window.instruments.lyapunov import LyapunovPane
from pendula.window.instruments.modes import ModesPane
from pendula.window.instruments.plots import Plots
from pendula.window.instruments.section import SectionPane
from pendula.window.state.documents import Documents
from pendula.window.state.session import Session
from pendula.window.widgets.basic import give_keys_back


class Instruments(QTabWidget):
    def __init__(self, session: Session, documents: Documents) -> None:
        super().__init__()
        self.setObjectName("instruments")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.panes: dict[str, Plots | Instrument | FitPane] = {
            "Plots": Plots(session),
            "Lyapunov": LyapunovPane(session),
            "Section": SectionPane(session),
            "Bifurcation": BifurcationPane(session),
            "Modes": ModesPane(session),
            "Fit": FitPane(session, documents),
        }
        for title, pane in self.panes.items():
            self.addTab(pane, title)
        self.session = session
        self.currentChanged.connect(self._give_keys_back)
        session.changed.connect(self._show_controls)
        self._show_controls()

    def _give_keys_back(self) -> None:
        """Qt moves the focus from one tab to the first field of the next, which would then take Space and R."""
        if self.isAncestorOf(QApplication.focusWidget()):
            give_keys_back(self)

    def _show_controls(self) -> None:
        for widget in (
            self.tabBar(),
            *(each for pane in self.panes.values() for each in pane.controls),
        ):
            assert widget
            widget.setVisible(not self.session.is_presenting)

    def follow(self) -> None:
        self.panes[self.tabText(self.currentIndex())].follow()

    def stop(self) -> None:
        for pane in self.panes.values():
            if isinstance(pane, Instrument):
                pane.stop()
