"""A labelled row of input widgets for each kind of declared value."""

import math
import re
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QComboBox, QHBoxLayout, QWidget

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.palettes import Palette, PaletteChoice
from pendula.experiment.setting_kinds import NamedRange
from pendula.model.followers import words_in
from pendula.model.values import Choice, Flag, Number, OptionalNumber, Value
from pendula.views.text import one_line
from pendula.window.widgets.basic import ErrorLabel, column_in, plain_label
from pendula.window.widgets.inputs import DropDown, LineEntry, Slider, WrappedEntry, check_box
from pendula.window.widgets.palette_list import PaletteList
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import em
from pendula.window.widgets.wording import as_angle, number_text

SLIDER_STEPS = 1000

# The room for a label, in ems.
NO_LABEL = 0.0
TINY_LABEL = 2.6
SHORT_LABEL = 3.4
USUAL_LABEL = 4.6
LONG_LABEL = 6.0

# An index is written out as (3). Between operators it needs no brackets.
_BRACKETED_INDEX = re.compile(r"(?:(?<=[-+*/^(,])|(?<=[-+*/^(,] )|^)\((\d+)\)(?= ?[-+*/^),]|$)")


class ValueField(QWidget):
    """The row for one declared value, with room below it for an error.

    Args:
        declared: The value's declaration, which gives the label and the tool tip.
        label_width: The least width of the label, in ems.

    Attributes:
        edited: Emitted with what the user gave, which has not been checked yet.
        released: Emitted when a slider is let go.
        row: The layout to which a subclass adds its input widgets.
        column: The layout that has the row, and below it the error.
        error: Says why the last input was refused.
    """

    edited = signal(value=object)
    released = signal()

    def __init__(self, declared: Value, label_width: float = USUAL_LABEL) -> None:
        super().__init__()
        self.declared = declared
        self.setToolTip(f"{declared.help} ({declared.name})")
        self.row = QHBoxLayout()
        self.row.setSpacing(6)
        self.error = ErrorLabel()
        self.column = column_in(self, spacing=3)
        self.column.addLayout(self.row)
        self.column.addWidget(self.error)
        if label_width != NO_LABEL:
            label = plain_label(declared.label or declared.name)
            label.setMinimumWidth(em(label_width))
            self.row.addWidget(label)

    def display(self, value: Any) -> None:
        """Show `value`, without emitting `edited`."""
        raise NotImplementedError

    @property
    def is_dragged(self) -> bool:
        """Whether the user is holding its slider."""
        return False

    def complain(self, message: Exception | str) -> None:
        """Show `message` below the row. An empty one clears it."""
        self.error.complain(message)


class NumberField(ValueField):
    """A box for a number, with its unit, and a slider if one is declared. Angles are in degrees."""

    def __init__(self, declared: Number) -> None:
        super().__init__(declared, SHORT_LABEL if declared.slider else USUAL_LABEL)
        self.number = declared
        self.slider = Slider(Qt.Orientation.Horizontal)
        if declared.slider:
            self._add_slider(*declared.slider)
        else:
            self.row.addStretch()

        self.entry = LineEntry()
        self.entry.setFixedWidth(em(5.9))
        self.entry.entered.connect(self._emit_typed)
        self.row.addWidget(self.entry)

        unit = "°" if declared.unit == "rad" else one_line(declared.unit)
        unit_label = plain_label(unit, "muted")
        unit_label.setFixedWidth(em(3.1))
        self.row.addWidget(unit_label)

    def _add_slider(self, low: float, high: float) -> None:
        """Add a slider from `low` to `high`, with at most one step for each whole number."""
        steps = SLIDER_STEPS
        if self.number.whole:
            steps = min(steps, int(high - low))
        self.slider.setRange(0, steps)
        self.slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.slider.valueChanged.connect(self._emit_slider_value)
        self.slider.sliderReleased.connect(self.released)
        self.row.addWidget(self.slider, 1)

    @property
    def is_dragged(self) -> bool:
        """Whether the user is holding its slider."""
        return self.slider.isSliderDown()

    def _emit_typed(self, text: str) -> None:
        """Emit what was typed, marked as degrees if it is an angle."""
        is_none = isinstance(self.number, OptionalNumber) and text.strip().lower() in ("none", "")
        if self.number.unit == "rad" and not is_none:
            text = as_angle(text)
        self.edited.emit(text)

    def _emit_slider_value(self, position: int) -> None:
        """Emit the value at the slider's position, rounded to the digits that a hand can mean."""
        assert self.number.slider
        low, high = self.number.slider
        value = low + (high - low) * position / self.slider.maximum()
        if self.number.unit == "rad":
            self.edited.emit(math.radians(round(math.degrees(value))))
        elif self.number.whole:
            self.edited.emit(round(value))
        else:
            decimals = 2 - math.floor(math.log10(high - low))
            self.edited.emit(round(value, decimals))

    def display(self, value: float | None) -> None:
        """Show `value` in the box, and on the slider unless that is being dragged."""
        if value is None:
            self.entry.display("none")
            return
        if self.number.whole:
            self.entry.display(str(round(value)))
        else:
            self.entry.display(number_text(value, self.number.unit))
        if self.number.slider and not self.is_dragged:
            low, high = self.number.slider
            fraction = min(1, max(0, (value - low) / (high - low)))
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(fraction * self.slider.maximum()))


class FollowerField(NumberField):
    """The field for a value that may be a formula of others, which is then shown below its number.

    A formula can be typed in the box, or edited where it is shown.
    """

    def __init__(self, declared: Number) -> None:
        super().__init__(declared)
        self.formula: LineEntry | None = None  # most values never have one
        self._value_names: Collection[str] = ()

    def _emit_typed(self, text: str) -> None:
        """Emit what was typed. A formula is in radians as in a file, even for an angle."""
        text = text.strip().removeprefix("=").strip()
        if words_in(text).isdisjoint(self._value_names):
            super()._emit_typed(text)
        else:
            self.edited.emit(text)

    def display_formula(self, text: str, value_names: Collection[str]) -> None:
        """Show the formula's `text`, which is "" for none. A new one may use the `value_names`."""
        self._value_names = value_names
        if text and not self.formula:
            self.formula = self._add_formula_box()
        if self.formula:
            text = _BRACKETED_INDEX.sub(r"\1", text)
            self.formula.display(f"= {text}")
            self.formula.setToolTip(f"It follows {text}, until you give it a number.")
            self.formula.setVisible(bool(text))

    def _add_formula_box(self) -> LineEntry:
        box = LineEntry()
        box.setObjectName("formula")
        box.setTextMargins(em(SHORT_LABEL), 0, 0, 0)
        box.entered.connect(self._emit_typed)
        self.column.insertWidget(1, box)
        return box


class ChoiceField(ValueField):
    """A drop-down list of a choice's options."""

    def __init__(self, declared: Choice) -> None:
        super().__init__(declared, LONG_LABEL)
        self.combo = DropDown()
        self.combo.addItems(declared.options)
        self.combo.textActivated.connect(self.edited.emit)
        self.row.addWidget(self.combo, 1)

    def display(self, value: str) -> None:
        """Select the option `value`."""
        self.combo.setCurrentText(value)


class FlagField(ValueField):
    """A check box."""

    def __init__(self, declared: Flag) -> None:
        super().__init__(declared, NO_LABEL)
        self.box = check_box(declared.label)
        self.box.clicked.connect(self.edited.emit)
        self.row.addWidget(self.box)

    def display(self, value: bool) -> None:
        """Tick the box if `value` is true."""
        self.box.setChecked(value)


class TextField(ValueField):
    """A box for any value that is typed as one short line.

    Args:
        declared: The value's declaration.
        suggestions: With any, the box has a drop-down list of them.
        has_label: Whether the row begins with the value's label.
    """

    def __init__(
        self, declared: Value, suggestions: Sequence[str] = (), has_label: bool = True
    ) -> None:
        if not has_label:
            label_width = NO_LABEL
        elif len(declared.label) > 3:
            label_width = LONG_LABEL
        else:
            label_width = TINY_LABEL
        super().__init__(declared, label_width)
        self.entry = LineEntry()
        self.entry.entered.connect(self.edited.emit)
        self.combo = DropDown()
        if suggestions:
            self.combo.setLineEdit(self.entry)
            self.combo.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            self.combo.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            self.combo.setCompleter(None)
            self.combo.addItems(suggestions)
            self.combo.textActivated.connect(self.edited.emit)
            self.row.addWidget(self.combo, 1)
        else:
            self.row.addWidget(self.entry, 1)

    def display(self, value: object) -> None:
        """Show `value` as it would be typed."""
        self.entry.display(_as_typed(value))


def _as_typed(value: object) -> str:
    """Write a value as a user would: a list with commas, and a matrix with brackets too."""
    if isinstance(value, float):
        return f"{value:g}"
    if type(value) is not tuple:  # a NamedTuple has a text of its own
        return str(value)
    is_matrix = len(value) > 0 and type(value[0]) is tuple
    if is_matrix:
        rows = ", ".join(f"[{_as_typed(row)}]" for row in value)
        return f"[{rows}]"
    return ", ".join(_as_typed(item) for item in value)


class PaletteField(ValueField):
    """A list of palettes with their swatches, and a box for any other name, or for colours."""

    def __init__(self, declared: PaletteChoice) -> None:
        super().__init__(declared, LONG_LABEL)
        self.combo = PaletteList()
        self.entry = self.combo.entry
        self.entry.entered.connect(self.edited.emit)
        self.combo.textActivated.connect(self.edited.emit)
        self.row.addWidget(self.combo, 1)

    def display(self, value: Palette) -> None:
        """Show the palette `value`, with its swatch."""
        self.combo.display(value, _as_typed(value))


class LongTextField(ValueField):
    """A box that wraps, for a formula or a caption."""

    def __init__(self, declared: Value) -> None:
        super().__init__(declared, USUAL_LABEL if len(declared.label) > 4 else TINY_LABEL)
        self.entry = WrappedEntry()
        self.entry.entered.connect(self.edited.emit)
        self.row.addWidget(self.entry, 1)

    def display(self, value: str) -> None:
        """Show the text `value`."""
        self.entry.display(value)


class DialogField(TextField):
    """A field of a dialog, which is read only when the dialog is accepted.

    It begins with the first of any suggestions, or else with the value's default.
    """

    def __init__(self, declared: Value, suggestions: Sequence[str] = ()) -> None:
        super().__init__(declared, suggestions)
        if suggestions:
            self.entry.setText(suggestions[0])
        else:
            self.entry.setText(f"{declared.default:g}")
        if declared.unit:
            unit_label = plain_label(declared.unit)
            unit_label.setFixedWidth(em(1.5))
            self.row.addWidget(unit_label)

    def answer(self) -> Any:
        """Read the value. If it is refused, show the reason below the row and return None."""
        self.complain("")
        try:
            return self.declared.read(self.entry.text())
        except InputError as error:
            self.complain(error)
            return None


class AxisField(ValueField):
    """Chooses which of an experiment's numbers lies along an axis, and between what ends.

    `edited` gives [name, low, high], in which an end may be text that was typed.

    Args:
        declared: The axis's own declaration.
        experiment: The experiment whose numbers are offered.
        names: The names to offer. By default, all that can be an axis of its map.

    Attributes:
        choices: The declarations of the numbers on offer.
        ends: The boxes for the low end and the high end.
    """

    def __init__(self, declared: Value, experiment: Experiment, names: Sequence[str] = ()) -> None:
        super().__init__(declared, SHORT_LABEL)
        self.choices: list[Number] = []
        for name in names or experiment.axis_names:
            choice = experiment.declared.get(name)
            if isinstance(choice, Number) and choice.applies(experiment.values):
                self.choices.append(choice)

        self.combo = DropDown()
        self.combo.addItems([choice.label or choice.name for choice in self.choices])
        self.combo.activated.connect(self._emit_choice)
        self.row.addWidget(self.combo, 1)

        self.ends = (LineEntry(), LineEntry())
        for index, entry in enumerate(self.ends):
            entry.setFixedWidth(em(5.3))
            entry.entered.connect(partial(self._emit_typed_end, index))
            self.row.addWidget(entry)

    @property
    def _unit(self) -> str:
        return self.choices[self.combo.currentIndex()].unit

    def default_span(self, index: int) -> NamedRange:
        """Give the range of the choice at `index`: its slider's, or its default up to double."""
        choice = self.choices[index]
        if choice.slider:
            return NamedRange(choice.name, *choice.slider)
        if choice.default:
            return NamedRange(choice.name, choice.default, 2 * choice.default)
        return NamedRange(choice.name, 0, 0.1)

    def _emit_choice(self, index: int) -> None:
        if self.choices[index].name != self._span.name:
            self.edited.emit(self.default_span(index))

    def _emit_typed_end(self, index: int, text: str) -> None:
        """Emit the span with a new low (0) or high (1) end.

        A refused end is remembered, because it may become valid once the other end is typed.
        """
        if self._unit == "rad":
            text = as_angle(text)
        self._typed_ends[index] = text
        self.edited.emit([self._span.name, *self._typed_ends])

    def display(self, span: NamedRange) -> None:
        """Show `span`, with enough digits to tell its ends apart."""
        self._span = span
        self._typed_ends: list[float | str] = [span.low, span.high]
        names = [choice.name for choice in self.choices]
        if span.name not in names:
            return
        self.combo.setCurrentIndex(names.index(span.name))
        size = max(abs(span.low), abs(span.high))
        # About how many leading digits the two ends have in common.
        shared_digits = max(0, round(math.log10(size / abs(span.high - span.low))))
        for entry, end in zip(self.ends, (span.low, span.high), strict=True):
            entry.display(number_text(end, self._unit, 4 + shared_digits))


def field_for(declared: Value) -> ValueField:
    """Make the usual field for a `declared` value."""
    if isinstance(declared, Number):
        return NumberField(declared)
    if isinstance(declared, Choice):
        return ChoiceField(declared)
    if isinstance(declared, Flag):
        return FlagField(declared)
    if isinstance(declared, PaletteChoice):
        return PaletteField(declared)
    return TextField(declared)
