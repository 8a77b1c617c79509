"""Which values a fit is free to change, and sliders for the measurement's own values.

A measurement's own values are the new names in its formulas, such as x0 and s in "x0 + s*x".
"""

from functools import partial

from PyQt6.QtWidgets import QCheckBox, QGridLayout, QWidget

from pendula.algebra.graph import variable, walk
from pendula.errors import InputError
from pendula.fitting.measured.measurement import Measurement, unit_of
from pendula.model.values import Number
from pendula.window.state.session import Session
from pendula.window.widgets.basic import column_in, plain_label, without_mnemonics
from pendula.window.widgets.fields import NumberField
from pendula.window.widgets.inputs import check_box
from pendula.window.widgets.style import em

BOXES_PER_ROW = 6
DEFAULT_OWN_VALUE = 1.0
SLIDER_SLACK = 1 / 50  # of its range, by which a value may pass a slider's end, as sliders round
OWN_VALUE_TIP = "A value of the measurement's own"


class FreeValues(QWidget):
    """A check box for each value that could be fitted, and a slider for each own value.

    It is made anew when the names change, or a value leaves its slider.

    Args:
        session: The window's session.
        measurement: The matched columns and their formulas.
        fittable: The names of the model's values that a fit could change.

    Attributes:
        boxes: The check boxes, by the value's name.
        fields: The sliders' fields, likewise.
    """

    def __init__(self, session: Session, measurement: Measurement, fittable: list[str]) -> None:
        super().__init__()
        self.session = session
        self.boxes: dict[str, QCheckBox] = {}
        for name in _offered_names(measurement, fittable):
            declared = measurement.experiment.declared.get(name)
            label = declared.label if declared else ""
            tip = f"Fit {name}. The start is always fitted"
            self.boxes[name] = check_box(without_mnemonics(label or name), tip)
            self.boxes[name].clicked.connect(self._store_free)

        self.fields: dict[str, NumberField] = {}
        for name in measurement.values:
            field = NumberField(_declare_own_value(measurement, name))
            field.edited.connect(partial(self._store_own_value, field))
            field.released.connect(lambda: session.history.set_sliding(False))
            self.fields[name] = field
        self._lay_out()

    def _lay_out(self) -> None:
        column = column_in(self, spacing=4)
        grid = QGridLayout()
        column.addLayout(grid)
        grid.setSpacing(4)
        title = plain_label("Free", "muted")
        title.setFixedWidth(em(3.4))
        grid.addWidget(title, 0, 0)
        for place in range(BOXES_PER_ROW):
            grid.setColumnStretch(1 + place, 1)
        for index, box in enumerate(self.boxes.values()):
            row, place = divmod(index, BOXES_PER_ROW)
            grid.addWidget(box, row, 1 + place)
        for field in self.fields.values():
            column.addWidget(field)

    def suits(self, measurement: Measurement, fittable: list[str]) -> bool:
        """Say whether these widgets can show a new `measurement` and list of `fittable` names.

        They can if the names are the same, and each slider still reaches its value. The own names
        are those new in the measurement's formulas, such as x0 and s in "x0 + s*x".
        """
        if list(self.boxes) != _offered_names(measurement, fittable):
            return False
        if list(self.fields) != measurement.own_names:
            return False
        for name, field in self.fields.items():
            assert field.number.slider
            low, high = field.number.slider
            slack = SLIDER_SLACK * (high - low)
            if not low - slack <= measurement.values[name] <= high + slack:
                return False
        return True

    def refresh(self) -> None:
        """Show the experiment's free names and own values."""
        settings = self.session.experiment.fit
        for name, box in self.boxes.items():
            box.setChecked(name in settings.free)
        for name, field in self.fields.items():
            field.display(settings.values.get(name, DEFAULT_OWN_VALUE))

    def _store_free(self) -> None:
        """Put the ticked names into the experiment, as the values that a fit is free to change.

        A measurement's own value, such as x0 in "x0 + s*x", needs a number once it is not free. It
        gets the default if it has none.
        """
        experiment = self.session.experiment
        free = [name for name, box in self.boxes.items() if box.isChecked()]
        values = {name: DEFAULT_OWN_VALUE for name in self.fields if name not in free}
        values.update(experiment.fit.values)
        self.session.apply(experiment.changed(fit={"free": free, "values": values}))

    def _store_own_value(self, field: NumberField, given: object) -> None:
        """Put what was typed or slid into the experiment, or say why it is refused.

        An own value is a new name in a measurement's formula, such as x0 in "x0 + s*x".
        """
        try:
            value = field.number.read(given)
        except InputError as error:
            field.complain(error)
            return
        field.complain("")
        name = field.number.name
        experiment = self.session.experiment
        values = {**experiment.fit.values, name: value}
        self.session.history.set_sliding(field.is_dragged)
        self.session.apply(experiment.changed(fit={"values": values}), f"fit.{name}")
        field.display(value)


def _offered_names(measurement: Measurement, fittable: list[str]) -> list[str]:
    """List the names that get a box, with any that a file made free wrongly, to be unticked."""
    experiment = measurement.experiment
    free = [name for name in experiment.fit.free if name not in experiment.start]
    return list(dict.fromkeys([*fittable, *measurement.own_names, *free]))


def _declare_own_value(measurement: Measurement, name: str) -> Number:
    """Declare a new name in a formula, such as x0 in "x0 + s*x", with a slider centred on it."""
    value = measurement.values[name]
    unit = unit_of(measurement.experiment, measurement.channels, name)
    if value and not unit:  # a factor, which goes from zero to double
        half_range = abs(value)
    else:  # an offset, which must be able to move the curve across the data
        # The largest standard deviation among the columns whose formulas have this name.
        data_spread = max(
            channel.spread
            for channel in measurement.channels
            if variable(name) in walk([channel.node])
        )
        half_range = max(abs(value) / 2, data_spread)
    ends = (value - half_range, value + half_range)
    return Number(name, value, OWN_VALUE_TIP, unit=unit, slider=ends)
