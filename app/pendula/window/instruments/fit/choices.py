"""Which values a fit is free to change, and sliders for the measurement's own."""

from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QGridLayout, QVBoxLayout, QWidget

from pendula.algebra.graph import variable, walk
from pendula.errors import InputError
from pendula.fitting.measured.measurement import Measurement, unit_of
from pendula.model.values import Number
from pendula.window.state.session import Session
from pendula.window.widgets.basic import plain_label, without_mnemonics
from pendula.window.widgets.fields import NumberField
from pendula.window.widgets.style import em

IN_A_ROW = 6
HELP = "A value of the measurement's own"


class Choices(QWidget):
    """It is made anew when the names change, or a value leaves its slider."""

    def __init__(self, session: Session, measurement: Measurement, fittable: list[str]) -> None:
        super().__init__()
        self.session, declared = session, measurement.experiment.declared
        self.boxes, self.fields = dict[str, QCheckBox](), dict[str, NumberField]()
        column, grid = QVBoxLayout(self), QGridLayout()
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(grid)
        grid.setSpacing(4)
        grid.addWidget(free := plain_label("Free", "muted"), 0, 0)
        free.setFixedWidth(em(3.4))
        for place in range(IN_A_ROW):
            grid.setColumnStretch(1 + place, 1)
        for index, name in enumerate(_names(measurement, fittable)):
            label = declared[name].label if name in declared else ""
            box = self.boxes[name] = QCheckBox(without_mnemonics(label or name))
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            box.setToolTip(f"Fit {name}. The start is always fitted")
            box.clicked.connect(self._free)
            grid.addWidget(box, index // IN_A_ROW, 1 + index % IN_A_ROW)
        for name, value in measurement.values.items():
            spread = max(
                each.spread for each in measurement.channels if variable(name) in walk([each.node])
            )
            unit = unit_of(measurement.experiment, measurement.channels, name)
            reach = max(abs(value) / 2, spread) if unit or not value else abs(value)
            ends = value - reach, value + reach
            field = self.fields[name] = NumberField(
                Number(name, value, HELP, unit=unit, slider=ends)
            )
            field.edited.connect(partial(self._set, field))
            field.released.connect(lambda: session.set_sliding(False))
            column.addWidget(field)

    def suits(self, measurement: Measurement, fittable: list[str]) -> bool:
        if (
            list(self.boxes) != _names(measurement, fittable)
            or list(self.fields) != measurement.own
        ):
            return False
        ends = {name: field.number.slider or (0, 0) for name, field in self.fields.items()}
        slack = {name: (high - low) / 50 for name, (low, high) in ends.items()}  # a slider rounds
        return all(
            low - slack[n] <= measurement.values[n] <= high + slack[n]
            for n, (low, high) in ends.items()
        )

    def display(self) -> None:
        settings = self.session.experiment.fit
        for name, box in self.boxes.items():
            box.setChecked(name in settings.free)
        for name, field in self.fields.items():
            field.display(settings.values.get(name, 1.0))

    def _free(self) -> None:
        """A value of the measurement's own that is no longer free keeps what it has."""
        experiment = self.session.experiment
        free = [name for name, box in self.boxes.items() if box.isChecked()]
        values = {name: 1.0 for name in self.fields if name not in free} | dict(
            experiment.fit.values
        )
        self.session.apply(experiment.changed(fit={"free": free, "values": values}))

    def _set(self, field: NumberField, given: object) -> None:
        experiment, name = self.session.experiment, field.number.name
        try:
            values = {**experiment.fit.values, name: field.number.read(given)}
        except InputError as error:
            return field.complain(str(error))
        field.complain("")
        self.session.set_sliding(field.is_held)
        self.session.apply(experiment.changed(fit={"values": values}), f"fit.{name}")
        field.display(values[name])


def _names(measurement: Measurement, fittable: list[str]) -> list[str]:
    """With any that a file made free though it cannot be, so that it can be unticked."""
    free = [
        name for name in measurement.experiment.fit.free if name not in measurement.experiment.start
    ]
    return [*dict.fromkeys([*fittable, *measurement.own, *free])]
