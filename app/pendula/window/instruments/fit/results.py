"""The table of a fit's values, and what is to be known about them."""

from collections.abc import Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QGridLayout, QWidget

from pendula.files.tables import as_cell
from pendula.plots.fit_table import FitTableRow
from pendula.window.state.session import Session
from pendula.window.widgets.basic import column_in, copy_text, paragraph, plain_label
from pendula.window.widgets.wording import in_window_words, with_minus_signs

COPY_TIP = "The table with its notices, for a report or a spreadsheet"

VALUE_COLUMN = 1
UNIT_COLUMN = 3
SPARE_COLUMN = 4


class ResultsTable(QWidget):
    """A fit's values with their uncertainties, and its notices below them.

    Args:
        rows: The values, as text.
        notes: The notices.
    """

    def __init__(self, rows: Sequence[FitTableRow], notes: Sequence[str] = ()) -> None:
        super().__init__()
        self.rows = rows
        self.notes = [in_window_words(note) for note in notes]
        column = column_in(self, spacing=4)
        grid = QGridLayout()
        column.addLayout(grid)
        grid.setHorizontalSpacing(6)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(SPARE_COLUMN, 1)
        for index, row in enumerate(rows):
            _add_row(grid, index, row)
        for note in self.notes:
            column.addWidget(paragraph(note, "muted"))

    def as_text(self) -> str:
        """Write the table with tabs, which a spreadsheet or a report takes for columns."""
        lines = ["name\tvalue\tuncertainty\tunit"]
        for label, value, uncertainty, unit in self.rows:
            lines.append("\t".join([as_cell(label), value, uncertainty, as_cell(unit)]))
        # With "Note:" in front, none begins as a spreadsheet's formula does.
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join(lines) + "\n"

    def copy(self, session: Session) -> None:
        """Put the table on the clipboard, and say so in the status bar of `session`."""
        copy_text(self.as_text())
        session.tell("Copied the table.")


def _add_row(grid: QGridLayout, index: int, row: FitTableRow) -> None:
    """Add one value's cells. A row with no value is muted, and has words for its uncertainty."""
    label, value, uncertainty, unit = row
    if value:
        texts = (label, with_minus_signs(value), with_minus_signs(f"± {uncertainty}"), unit)
    else:
        texts = (label, "", uncertainty, "")
    for column, text in enumerate(texts):
        is_muted = column == UNIT_COLUMN or not value
        cell = plain_label(text, "muted" if is_muted else "")
        cell.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        if column == VALUE_COLUMN:
            grid.addWidget(cell, index, column, Qt.AlignmentFlag.AlignRight)
        else:
            grid.addWidget(cell, index, column, Qt.AlignmentFlag.AlignLeft)
