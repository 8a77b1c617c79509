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
from pendula.window.widgets.fields import Combo, TextField
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import em

UNUSED = "not used"
UNITS = {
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
FIRST_NUMBERS = 3


class ColumnRow(QWidget):
    edited = signal(match=object)
    picked = signal()

    def __init__(self, column: Column, formulas: Sequence[str]) -> None:
        super().__init__()
        self._match, self.unit, self.formula = (
            ColumnMatch(),
            Combo(),
            TextField(FORMULA, [UNUSED, *formulas], False),
        )
        self.name = button(column.heading, self.picked.emit, "Plot this column")
        self.name.setObjectName("column")
        self.name.setCheckable(True)
        numbers = column.values[:1000][np.isfinite(column.values[:1000])][:FIRST_NUMBERS]
        first = plain_label(
            "  ".join(f"{each:.3g}" for each in numbers).replace("-", "−") + " …", "muted"
        )
        self.formula.entry.setPlaceholderText(UNUSED)
        self.formula.setToolTip(FORMULA.help)
        self.formula.edited.connect(
            lambda text: self._edit(formula=text.strip() * (text != UNUSED))
        )
        self.unit.setToolTip("The unit that its numbers are in, which the file does not give")
        self.unit.setFixedWidth(em(6.8))
        self.unit.activated.connect(lambda: self._edit(unit=self.unit.currentData()))
        self._may_state_unit = (
            not is_unit(column.unit) or split_unit_suffix(column.own_name)[1] == column.unit
        )
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        for row, widget in enumerate((self.name, first)):
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            grid.addWidget(widget, row, 0)
        self.formula.row.addWidget(self.unit)
        grid.addWidget(self.formula, 0, 1, 2, 1, Qt.AlignmentFlag.AlignVCenter)
        grid.setColumnStretch(0, 4)
        grid.setColumnStretch(1, 5)

    def _edit(self, **changes: str) -> None:
        if (match := self._match._replace(**changes)) != self._match:
            self._match = match
            self.edited.emit(match)
        self.display(match)

    def display(self, match: ColumnMatch) -> None:
        self._match = match
        self.formula.display(match.formula)
        self.unit.offer(
            {"": "no unit", **UNITS, match.unit: UNITS.get(match.unit, match.unit or "no unit")},
            match.unit,
        )
        self.unit.setVisible(self._may_state_unit and bool(match.formula))
