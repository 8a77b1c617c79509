"""The table of a fit's values, and what is to be known about them."""

from collections.abc import Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from pendula.files.tables import as_cell
from pendula.plots.fit_table import FitTableRow
from pendula.window.instruments.fit.study import in_the_window
from pendula.window.state.session import Session
from pendula.window.widgets.basic import copy_text, paragraph, plain_label

COPY_TIP = "The table with its notices, for a report or a spreadsheet"


class Results(QWidget):
    def __init__(self, rows: Sequence[FitTableRow], notes: Sequence[str] = ()) -> None:
        super().__init__()
        self.rows, self.notes = rows, [*map(in_the_window, notes)]
        column, grid = QVBoxLayout(self), QGridLayout()
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(grid)
        for note in self.notes:
            column.addWidget(paragraph(note, "muted"))
        grid.setHorizontalSpacing(6)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(4, 1)
        for index, (label, value, uncertainty, unit) in enumerate(rows):
            numbers = [each.replace("-", "−") for each in (value, f"± {uncertainty}")]
            cells = (label, *numbers, unit) if value else (label, "", uncertainty, "")
            for place, text in enumerate(cells):
                cell = plain_label(text, "muted" * (place == 3 or not value))
                cell.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
                grid.addWidget(
                    cell,
                    index,
                    place,
                    Qt.AlignmentFlag.AlignRight if place == 1 else Qt.AlignmentFlag.AlignLeft,
                )

    @property
    def text(self) -> str:
        """With tabs, which a spreadsheet or a report takes for a table."""
        rows = [
            (as_cell(label), value, uncertainty, as_cell(unit))
            for label, value, uncertainty, unit in self.rows
        ]
        lines = ["\t".join(row) for row in [("name", "value", "uncertainty", "unit"), *rows]]
        notes = [
            f"Note: {each}" for each in self.notes
        ]  # so that none begins as a spreadsheet's formula does
        return "\n".join([*lines, *notes, ""])

    def copy(self, session: Session) -> None:
        copy_text(self.text)
        session.told.emit("Copied the table.")
