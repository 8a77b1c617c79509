"""One row of the panel for each kind of declared value."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtGui import QFocusEvent, QKeyEvent, QWheelEvent
from PyQt6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QSizePolicy,
    QSlider,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import NamedRange
from pendula.model.values import Choice, Flag, Number, OptionalNumber, Value
from pendula.views.text import one_line
from pendula.window.widgets.basic import give_keys_back, paragraph, plain_label
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import em

SLIDER_STEPS = 1000


class Slider(QSlider):
    def wheelEvent(self, event: QWheelEvent | None) -> None:
        """Scrolling the panel must not change what passes under the pointer."""
        assert event
        event.ignore()


class Combo(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(3)
        self.setMaxVisibleItems(24)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def hidePopup(self) -> None:
        was_open = (
            QApplication.activePopupWidget() is not None
        )  # Qt also calls this whenever the list is hidden
        super().hidePopup()
        if was_open:
            give_keys_back(self)

    def offer(self, labels: Mapping[str, str], chosen: str) -> None:
        """Each item holds its name as data."""
        self.clear()
        for name, label in labels.items():
            self.addItem(label, name)
        self.setCurrentIndex(self.findData(chosen))

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event
        event.ignore()


SHORT_LABEL = 2.6  # its width, in ems


class Entry(QLineEdit):
    """Emits only after the user has typed, so that a value shown to five digits is not rounded to them."""

    entered = signal(text=str)

    def __init__(self) -> None:
        super().__init__()
        self.editingFinished.connect(self._finish)
        self.returnPressed.connect(lambda: give_keys_back(self))

    def _finish(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.entered.emit(self.text())

    def display(self, text: str) -> None:
        if text != self.text() and not self.isModified():
            self.setText(text)
            self.setCursorPosition(0)


class WrappedEntry(QTextEdit):
    """An Entry that grows to show the whole of its one long line."""

    entered = signal(text=str)

    def __init__(self) -> None:
        super().__init__()
        self._shown, document = "", self.document()
        layout = document.documentLayout() if document else None
        assert document and layout
        document.setDocumentMargin(1)
        layout.documentSizeChanged.connect(
            lambda size: self.setFixedHeight(min(em(10), round(size.height()) + 6))
        )
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAcceptRichText(False)
        self.setTabChangesFocus(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def text(self) -> str:
        return self.toPlainText().replace("\n", " ")

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            return give_keys_back(self)
        super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent | None) -> None:
        super().focusOutEvent(event)
        if self.text() != self._shown and not (
            event and event.reason() == Qt.FocusReason.PopupFocusReason
        ):
            self._shown = self.text()
            self.entered.emit(self._shown)

    def display(self, text: str) -> None:
        if text != self.text() == self._shown:
            self.setPlainText(text)
            self._shown = self.text()


def as_angle(text: str) -> str:
    """Angles are typed in degrees, unless they say rad or use pi."""
    text = text.strip()
    if re.search(r"pi|π|deg|°|rad$", text, re.IGNORECASE):
        return text.removesuffix("rad")
    return f"{text}deg" if re.fullmatch(r"[-+−]?[0-9.,]+", text) else f"({text})deg"


def short_exponent(number: str) -> str:
    """1e+07 as 1e7."""
    return re.sub(r"e\+?(-?)0*(?=[0-9])", r"e\1", number)


def shown(value: float, unit: str, digits: int = 5) -> str:
    """In three characters more than its digits, of which it gives up some for leading zeros or an exponent."""
    value = math.degrees(value) if unit == "rad" else value
    plain = [f"{value:.{count}g}" for count in range(digits, 2, -1)]
    powers = [re.sub(r"\.?0*e", "e", f"{value:.{places}e}") for places in range(digits - 3, -1, -1)]
    texts = [*(each for each in plain if "e" not in each), *map(short_exponent, powers)]
    return next(each for each in texts if len(each) <= digits + 3)


class Field(QWidget):
    edited = signal(value=object)
    released = signal()

    def __init__(self, declared: Value, label_width: float = 4.6) -> None:
        super().__init__()
        self.declared = declared
        self.setToolTip(f"{declared.help} ({declared.name})")
        self.row, self.error = QHBoxLayout(), paragraph("", "error")
        self.row.setSpacing(6)
        self.error.hide()
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(3)
        self.column.addLayout(self.row)
        self.column.addWidget(self.error)
        if label_width:
            label = plain_label(declared.label or declared.name)
            label.setMinimumWidth(em(label_width))
            self.row.addWidget(label)

    def display(self, value: Any) -> None:
        raise NotImplementedError

    @property
    def is_held(self) -> bool:
        return False

    def complain(self, message: str) -> None:
        self.error.setText(message)
        self.error.setVisible(bool(message))


class NumberField(Field):
    def __init__(self, declared: Number) -> None:
        super().__init__(declared, 3.4 if declared.slider else 4.6)
        self.number, self.slider, self.entry = declared, Slider(Qt.Orientation.Horizontal), Entry()
        if declared.slider:
            low, high = declared.slider
            self.slider.setRange(
                0, min(SLIDER_STEPS, int(high - low)) if declared.whole else SLIDER_STEPS
            )
            self.slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self.slider.valueChanged.connect(self._slid)
            self.slider.sliderReleased.connect(self.released)
            self.row.addWidget(self.slider, 1)
        else:
            self.row.addStretch()
        self.entry.setFixedWidth(em(5.9))
        self.entry.entered.connect(self._typed)
        unit = plain_label("°" if declared.unit == "rad" else one_line(declared.unit), "muted")
        unit.setFixedWidth(em(3.1))
        self.row.addWidget(self.entry)
        self.row.addWidget(unit)

    @property
    def is_held(self) -> bool:
        return self.slider.isSliderDown()

    def _typed(self, text: str) -> None:
        is_none = isinstance(self.number, OptionalNumber) and text.strip().lower() in ("none", "")
        self.edited.emit(as_angle(text) if self.number.unit == "rad" and not is_none else text)

    def _slid(self, position: int) -> None:
        assert self.number.slider
        low, high = self.number.slider
        value = low + (high - low) * position / self.slider.maximum()
        if self.number.unit == "rad":
            self.edited.emit(math.radians(round(math.degrees(value))))
        else:
            self.edited.emit(
                round(value)
                if self.number.whole
                else round(value, 2 - math.floor(math.log10(high - low)))
            )

    def display(self, value: float | None) -> None:
        if value is None:
            return self.entry.display("none")
        self.entry.display(str(value) if self.number.whole else shown(value, self.number.unit))
        if self.number.slider and not self.slider.isSliderDown():
            low, high = self.number.slider
            with QSignalBlocker(self.slider):
                self.slider.setValue(
                    round(min(1, max(0, (value - low) / (high - low))) * self.slider.maximum())
                )


class ChoiceField(Field):
    def __init__(self, declared: Choice) -> None:
        super().__init__(declared, 6)
        self.combo = Combo()
        self.combo.addItems(declared.options)
        self.combo.textActivated.connect(self.edited.emit)
        self.row.addWidget(self.combo, 1)

    def display(self, value: str) -> None:
        self.combo.setCurrentText(value)


class FlagField(Field):
    def __init__(self, declared: Flag) -> None:
        super().__init__(declared, 0)
        self.box = QCheckBox(declared.label)
        self.box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.box.clicked.connect(self.edited.emit)
        self.row.addWidget(self.box)

    def display(self, value: bool) -> None:
        self.box.setChecked(value)


def _as_text(value: object) -> str:
    """A list has commas, and a matrix has brackets too."""
    if type(value) is not tuple:
        return f"{value:g}" if isinstance(value, float) else str(value)
    if value and type(value[0]) is tuple:
        return "[" + ", ".join(f"[{_as_text(row)}]" for row in value) + "]"
    return ", ".join(map(_as_text, value))


class TextField(Field):
    """With suggestions, it is a list that can be typed in."""

    def __init__(
        self, declared: Value, suggestions: Sequence[str] = (), has_label: bool = True
    ) -> None:
        super().__init__(declared, has_label * (6 if len(declared.label) > 3 else SHORT_LABEL))
        self.entry = Entry()
        self.entry.entered.connect(self.edited.emit)
        self.combo = Combo()
        if suggestions:
            self.combo.setLineEdit(self.entry)
            self.combo.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            self.combo.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            self.combo.setCompleter(None)
            self.combo.addItems(suggestions)
            self.combo.textActivated.connect(self.edited.emit)
        self.row.addWidget(self.combo if suggestions else self.entry, 1)

    def display(self, value: object) -> None:
        self.entry.display(_as_text(value))


class LongTextField(Field):
    """For a formula or a caption."""

    def __init__(self, declared: Value) -> None:
        super().__init__(declared, 4.6 if len(declared.label) > 4 else SHORT_LABEL)
        self.entry = WrappedEntry()
        self.entry.entered.connect(self.edited.emit)
        self.row.addWidget(self.entry, 1)

    def display(self, value: str) -> None:
        self.entry.display(value)


class Question(TextField):
    """A field of a dialog, which is read when the dialog is accepted."""

    def __init__(self, declared: Value, suggestions: Sequence[str] = ()) -> None:
        super().__init__(declared, suggestions)
        self.entry.setText(suggestions[0] if suggestions else f"{declared.default:g}")
        if declared.unit:
            self.row.addWidget(unit := plain_label(declared.unit))
            unit.setFixedWidth(em(1.5))

    def answer(self) -> Any:
        """None if it is refused, with the reason beside it."""
        try:
            self.complain("")
            return self.declared.read(self.entry.text())
        except InputError as error:
            self.complain(str(error))
            return None


class AxisField(Field):
    """Which value lies along an axis of the map, and between what ends."""

    def __init__(self, declared: Value, experiment: Experiment, names: Sequence[str] = ()) -> None:
        super().__init__(declared, 3.4)
        smooth = map(experiment.declared.get, names or experiment.axis_names)
        self.choices = [
            each for each in smooth if isinstance(each, Number) and each.applies(experiment.values)
        ]
        self.combo, self.ends = Combo(), (Entry(), Entry())
        self.combo.addItems([each.label or each.name for each in self.choices])
        self.combo.activated.connect(self._chosen)
        self.row.addWidget(self.combo, 1)
        for index, entry in enumerate(self.ends):
            entry.setFixedWidth(em(5.3))
            entry.entered.connect(lambda text, index=index: self._typed(index, text))
            self.row.addWidget(entry)

    def whole(self, index: int) -> NamedRange:
        value = self.choices[index]
        return NamedRange(
            value.name, *(value.slider or (value.default or 0, 2 * (value.default or 0.05)))
        )

    def _chosen(self, index: int) -> None:
        if self.choices[index].name != self._span.name:
            self.edited.emit(self.whole(index))

    def _typed(self, index: int, text: str) -> None:
        """A refused end is remembered, because it may become valid once the other end is typed."""
        self._parts[1 + index] = (
            as_angle(text) if self.choices[self.combo.currentIndex()].unit == "rad" else text
        )
        self.edited.emit(list(self._parts))

    def display(self, span: NamedRange) -> None:
        self._span, names = span, [each.name for each in self.choices]
        self._parts: list[object] = list(span)
        if span.name in names:
            self.combo.setCurrentIndex(names.index(span.name))
            digits = 4 + max(
                0, round(math.log10(max(map(abs, span[1:])) / abs(span.high - span.low)))
            )
            for entry, end in zip(self.ends, span[1:], strict=True):
                entry.display(shown(end, self.choices[self.combo.currentIndex()].unit, digits))


def field_for(declared: Value) -> Field:
    if isinstance(declared, Number):
        return NumberField(declared)
    if isinstance(declared, Choice):
        return ChoiceField(declared)
    return FlagField(declared) if isinstance(declared, Flag) else TextField(declared)
