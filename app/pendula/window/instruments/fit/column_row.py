"""One column of a recording: its name, its first numbers, and what it measures."""

from collections.abc import Sequence

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from pendula.fitting.preparation.matches import ColumnMatch
from pendula.model.values import Text
from pendula.recordings.columns import Column
from pendula.recordings.headings import split_unit_suffix
from pendula.recordings.units import is_unit
from pendula.window.widgets.basic import button, plain_label
from pendula.window.widgets.fields import TextField
from pendula.window.widgets.inputs import DropDown
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import em
from pendula.window.widgets.wording import with_minus_signs

UNUSED = "not used"
UNIT_LABELS = {
    "": "no unit",
    "rad": "radians",
    "deg": "degrees",
    "rad/s": "rad/s",
    "deg/s": "°/s",
    "m": "m",
    "cm": "cm",
    "mm": "mm",
}
FORMULA = Text(
    "formula",
    "",
    "A column of the model, or any formula. A new name, as in x0 + s*x, is fitted too",
)
SAMPLE_NUMBERS = 3
SAMPLE_ROWS = 1000  # in which those are looked for


class ColumnRow(QWidget):
    """The row in which one column is matched to the model.

    Args:
        column: The recording's column.
        formulas: What to suggest that it measures.

    Attributes:
        name: The button with the column's heading.
        formula: The field for what it measures.
        unit: The drop-down for its unit, which is shown only if the file does not give one.
        edited: Emitted with the new `ColumnMatch`.
        picked: Emitted when the user asks to see the column plotted.
    """

    edited = signal(match=object)
    picked = signal()

    def __init__(self, column: Column, formulas: Sequence[str]) -> None:
        super().__init__()
        self._match = ColumnMatch()
        # A unit that was only guessed from the end of the column's name can be overruled.
        _, unit_in_name = split_unit_suffix(column.own_name)
        self._may_state_unit = not is_unit(column.unit) or unit_in_name == column.unit

        self.name = button(column.heading, self.picked.emit, "Plot this column", "column")
        self.name.setCheckable(True)
        sample = plain_label(_sample_text(column), "muted")
        self.formula = TextField(FORMULA, [UNUSED, *formulas], has_label=False)
        self.formula.entry.setPlaceholderText(UNUSED)
        self.formula.setToolTip(FORMULA.help)
        self.formula.edited.connect(self._set_formula)
        self.unit = DropDown()
        self.unit.setToolTip("The unit that its numbers are in, which the file does not give")
        self.unit.setFixedWidth(em(6.8))
        self.unit.activated.connect(self._set_unit)
        self.formula.row.addWidget(self.unit)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        for row, widget in enumerate((self.name, sample)):
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            grid.addWidget(widget, row, 0)
        grid.addWidget(self.formula, 0, 1, 2, 1, Qt.AlignmentFlag.AlignVCenter)
        grid.setColumnStretch(0, 4)
        grid.setColumnStretch(1, 5)

    def _set_formula(self, text: str) -> None:
        formula = "" if text == UNUSED else text.strip()
        self._change_to(self._match._replace(formula=formula))

    def _set_unit(self) -> None:
        self._change_to(self._match._replace(unit=self.unit.currentData()))

    def _change_to(self, match: ColumnMatch) -> None:
        if match != self._match:
            self._match = match
            self.edited.emit(match)
        self.display(match)

    def display(self, match: ColumnMatch) -> None:
        """Show the formula and the unit of `match`."""
        self._match = match
        self.formula.display(match.formula)
        self.unit.offer(UNIT_LABELS, match.unit, add_if_missing=True)
        self.unit.setVisible(self._may_state_unit and bool(match.formula))


def _sample_text(column: Column) -> str:
    """Write the column's first few numbers."""
    first_rows = column.values[:SAMPLE_ROWS]
    numbers = first_rows[np.isfinite(first_rows)][:SAMPLE_NUMBERS]
    text = "  ".join(f"{number:.3g}" for number in numbers)
    return f"{with_minus_signs(text)} …"
