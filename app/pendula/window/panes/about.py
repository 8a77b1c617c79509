"""The About pane: what the scene is, its Lagrangian, and things to try."""

from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from pendula.dynamics.latex import lagrangian_lines
from pendula.window.state.session import Session
from pendula.window.widgets.basic import Scroller, paragraph
from pendula.window.widgets.style import em
from pendula.window.widgets.typeset import Formulas, typesetter

WIDTH = 26  # symbols that fit the panel


class About(Scroller):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._built_for: object = None
        session.changed.connect(self.refresh)

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh()

    def refresh(self) -> None:
        experiment = self.session.experiment
        wanted = (experiment.scene, experiment.view.theme, em())
        if not self.isVisible() or self.session.is_loading or wanted == self._built_for:
            return
        self._built_for, about, typeset = (
            wanted,
            experiment.about,
            typesetter(experiment.view.theme),
        )

        def lay_out(lagrangian: list[bytes]) -> None:
            page = QWidget()
            column = QVBoxLayout(page)
            column.setSpacing(10)
            column.addWidget(paragraph(about["summary"]))
            column.addWidget(
                Formulas(lagrangian) if lagrangian else paragraph("L is too long to show.", "muted")
            )
            if about["try"]:
                column.addWidget(paragraph("Things to try", "heading"))
            for number, idea in enumerate(about["try"], 1):
                column.addWidget(paragraph(f"{number}. {idea}"))
            column.addStretch()
            if wanted == self._built_for:
                self.setWidget(page)

        def lines() -> list[str]:
            return about.get("lagrangian") or lagrangian_lines(experiment.plant, WIDTH)

        self.session.tasks.start("Typesetting", lambda _: typeset(lines()), lay_out)
