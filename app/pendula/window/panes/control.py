"""The panel's part for controllers: an LQR design's figures, and the choice of a Python file."""

from collections.abc import Callable, Iterator
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from pendula.analysis.poles import poles_text
from pendula.mechanics.linear import Plant
from pendula.simulation.experiment import Experiment
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button, copy_text, paragraph, row_of
from pendula.window.widgets.dialogs import ask_what_to_open

SECTION = "Controller"


def plant_buttons(plant: Callable[[], Plant | None]) -> QWidget:
    def copy(language: str) -> None:
        if found := plant():
            copy_text(found.as_code(language))

    python, matlab = (button(each, partial(copy, each)) for each in ("Python", "MATLAB"))
    return row_of(paragraph("Copy A, B", "muted"), python, matlab)


class DesignView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.figures, self._values = session, paragraph(""), object()
        self.figures.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.figures.setToolTip("u = −gain · state. The poles are the closed loop's, without sampling, delay or limit.")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.figures)
        column.addWidget(plant_buttons(lambda: self.design.plant if self.design else None))
        session.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        experiment = self.session.experiment
        if experiment.values != self._values:
            self._values, self.design = experiment.values, experiment.scene.design(experiment.values)
            if self.design:
                gain = ", ".join(f"{each:.5g}" for each in self.design.gain).replace("-", "−")
                self.figures.setText(f"Gain   {gain}\nPoles  {poles_text(self.design.poles)}")


def choose_controller(parent: QWidget, session: Session) -> None:
    if path := ask_what_to_open(parent, "Python controllers (*.py)"):
        session.apply(session.experiment.controlled_by(path))
        session.set_playing(True)


def reload_controller(session: Session) -> None:
    """Read the controller's file again, and restart."""
    if controller := session.experiment.controller:
        if controller.path:
            session.apply(session.experiment.controlled_by(controller.path))
        session.restart()
        session.set_playing(True)


def control_tools(parent: QWidget, session: Session, experiment: Experiment) -> Iterator[tuple[str, QWidget]]:
    if experiment.scene.design(experiment.values):
        yield SECTION, DesignView(session)
    if experiment.system.external:
        name = experiment.controller.name if experiment.controller else "Choose a file…"
        choose = button(
            name, lambda: choose_controller(parent, session), "It defines control(t, x, phi, x_dot, phi_dot)"
        )
        yield SECTION, row_of(choose, button("Reload", lambda: reload_controller(session)))
    if experiment.scene.steered and experiment.view.show == "motion":
        yield SECTION, paragraph("← and → push by hand. Right-drag from a body to shove it.", "muted")
