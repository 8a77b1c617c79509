"""The About pane: what the scene is, its Lagrangian, and things to try."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QScrollArea, QVBoxLayout, QWidget

from pendula.window.session import Session
from pendula.window.style import em
from pendula.window.typeset import Formulas
from pendula.window.widgets import paragraph


class About(QScrollArea):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._built_for: object = None
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        session.changed.connect(self.refresh)

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh()

    def refresh(self) -> None:
        experiment = self.session.experiment
        wanted = (experiment.scene, experiment.view["theme"], em())
        if not self.isVisible() or self.session.is_loading or wanted == self._built_for:
            return
        self._built_for, about, page = wanted, experiment.about, QWidget()
        column = QVBoxLayout(page)
        column.setSpacing(10)
        column.addWidget(paragraph(about["summary"]))
        column.addWidget(Formulas(about["lagrangian"]))
        column.addWidget(paragraph("Things to try", "heading"))
        for number, idea in enumerate(about["try"], 1):
            column.addWidget(paragraph(f"{number}. {idea}"))
        column.addStretch()
        self.setWidget(page)
