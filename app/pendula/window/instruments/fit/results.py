"""The table of a fit's values."""

from collections.abc import Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QGridLayout, QWidget

from pendula.files.tables import as_cell
from pendula.players.fit_table import Result
from pendula.window.widgets.basic import plain_label


class Results(QWidget):
    def __init__(self, rows: Sequence[Result]) -> None:
        super().__init__()
        self.rows, grid = rows, QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(4, 1)
        for index, (label, value, uncertainty, unit) in enumerate(rows):
            numbers = [each.replace("-", "−") for each in (value, f"± {uncertainty}")]
            cells = (label, *numbers, unit) if value else (label, "", uncertainty, "")
            for place, text in enumerate(cells):
                cell = plain_label(text, "muted" * (place == 3 or not value))
                cell.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
                grid.addWidget(
                    cell, index, place, Qt.AlignmentFlag.AlignRight if place == 1 else Qt.AlignmentFlag.AlignLeft
                )

    @property
    def text(self) -> str:
        """With tabs, which a spreadsheet or a report takes for a table."""
        rows = [(as_cell(label), value, uncertainty, as_cell(unit)) for label, value, uncertainty, unit in self.rows]
        return "".join("\t".join(row) + "\n" for row in [("name", "value", "uncertainty", "unit"), *rows])
