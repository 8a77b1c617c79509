"""The tabs beside the view: the plots, and one for each instrument."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QTabWidget

from pendula.window.instruments.base import Instrument
from pendula.window.instruments.bifurcation import BifurcationPane
from pendula.window.instruments.lyapunov import LyapunovPane
from pendula.window.instruments.modes import ModesPane
from pendula.window.instruments.plots import Plots
from pendula.window.instruments.section import SectionPane
from pendula.window.state.session import Session


class Instruments(QTabWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("instruments")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.panes: dict[str, Plots | Instrument] = {
            "Plots": Plots(session),
            "Lyapunov": LyapunovPane(session),
            "Section": SectionPane(session),
            "Bifurcation": BifurcationPane(session),
            "Modes": ModesPane(session),
        }
        for title, pane in self.panes.items():
            self.addTab(pane, title)

    def follow(self) -> None:
        self.panes[self.tabText(self.currentIndex())].follow()

    def stop(self) -> None:
        for pane in self.panes.values():
            if isinstance(pane, Instrument):
                pane.stop()
