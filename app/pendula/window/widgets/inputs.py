"""Qt's input widgets, changed to leave the wheel to the panel and the keys to the view."""

from collections.abc import Mapping

from PyQt6.QtCore import QSizeF, Qt
from PyQt6.QtGui import QFocusEvent, QKeyEvent, QWheelEvent
from PyQt6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QLineEdit,
    QSizePolicy,
    QSlider,
    QTextEdit,
)

from pendula.window.widgets.basic import focus_view
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import em


def check_box(text: str, tip: str = "") -> QCheckBox:
    """Make a check box with that `text` and tool `tip`, which a click does not give the focus."""
    box = QCheckBox(text)
    box.setToolTip(tip)
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # or Space would tick it again, and not pause
    return box


class Slider(QSlider):
    """A slider that does not move when the panel is scrolled across it."""

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        """Pass the wheel's `event` on to the panel."""
        assert event
        event.ignore()


class DropDown(QComboBox):
    """A drop-down list that can be narrow, ignores the wheel, and does not keep the focus."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(3)
        self.setMaxVisibleItems(24)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def offer(self, labels: Mapping[str, str], chosen: str, add_if_missing: bool = False) -> None:
        """Replace the items.

        Args:
            labels: The text of each item, by its name. `currentData` gives the chosen name.
            chosen: The name of the item to select.
            add_if_missing: Whether `chosen` becomes an item if it is not among `labels`.
        """
        self.clear()
        for name, label in labels.items():
            self.addItem(label, name)
        if add_if_missing and chosen not in labels:
            self.addItem(chosen, chosen)
        self.setCurrentIndex(self.findData(chosen))

    def hidePopup(self) -> None:
        """Close the list, and give the focus back to the view."""
        # Qt also calls this whenever the widget itself is hidden.
        was_open = QApplication.activePopupWidget() is not None
        super().hidePopup()
        if was_open:
            focus_view(self)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        """Pass the wheel's `event` on to the panel."""
        assert event
        event.ignore()


class LineEntry(QLineEdit):
    """A box for one line of text.

    Attributes:
        entered: Emitted on Enter or on leaving the box, but only if the user has typed. So a value
            that is shown to five digits is not rounded to them.
    """

    entered = signal(text=str)

    def __init__(self) -> None:
        super().__init__()
        self.editingFinished.connect(self._emit_if_typed)
        self.returnPressed.connect(lambda: focus_view(self))

    def _emit_if_typed(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.entered.emit(self.text())

    def display(self, text: str) -> None:
        """Show `text`, unless the user is in the middle of typing."""
        if text != self.text() and not self.isModified():
            self.setText(text)
            self.setCursorPosition(0)


class WrappedEntry(QTextEdit):
    """Like `LineEntry`, but it wraps its one long line, and grows to show all of it."""

    entered = signal(text=str)

    def __init__(self) -> None:
        super().__init__()
        self._last_text = ""  # as it was last displayed or entered
        document = self.document()
        assert document
        layout = document.documentLayout()
        assert layout
        document.setDocumentMargin(1)
        layout.documentSizeChanged.connect(self._fit_height)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAcceptRichText(False)
        self.setTabChangesFocus(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _fit_height(self, text_size: QSizeF) -> None:
        frame_pixels = 6
        self.setFixedHeight(min(em(10), round(text_size.height()) + frame_pixels))

    def text(self) -> str:
        """Return the text, with spaces for any line breaks that were pasted."""
        return self.toPlainText().replace("\n", " ")

    def display(self, text: str) -> None:
        """Show `text`, unless the user is in the middle of typing."""
        is_being_typed = self.text() != self._last_text
        if text != self.text() and not is_being_typed:
            self.setPlainText(text)
            self._last_text = self.text()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Leave the box if the key of `event` is Enter, and otherwise type as usual."""
        if event and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            focus_view(self)
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent | None) -> None:
        """Enter what was typed, unless `event` says that only a context menu took the focus."""
        super().focusOutEvent(event)
        if event and event.reason() == Qt.FocusReason.PopupFocusReason:
            return
        if self.text() != self._last_text:
            self._last_text = self.text()
            self.entered.emit(self._last_text)
