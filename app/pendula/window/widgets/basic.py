"""Small widgets that every part of the window uses."""

import re
from collections.abc import Callable, Sequence

from PyQt6.QtCore import QEvent, QObject, QSize, Qt
from PyQt6.QtGui import QKeySequence, QResizeEvent
from PyQt6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from pendula.views.text import one_line
from pendula.window.widgets.style import em


def give_keys_back(widget: QWidget) -> None:
    """Move the focus to the view, where single keys are shortcuts. Leaving a field enters what was typed in it."""
    if window := widget.window():
        window.setFocus()


def without_mnemonics(text: str) -> str:
    """For a button or a menu item, where & would underline the next letter."""
    return one_line(text).replace("&", "&&")


def _finish_typing() -> None:
    if isinstance(field := QApplication.focusWidget(), QLineEdit | QTextEdit):
        give_keys_back(field)


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(without_mnemonics(text))
    made.setToolTip(_with_native_keys(tip))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # or Space would press it again, and not pause
    made.pressed.connect(_finish_typing)
    made.clicked.connect(lambda: action())
    return made


def _with_native_keys(text: str) -> str:
    """On macOS, Ctrl+B is ⌘B."""
    native = QKeySequence.SequenceFormat.NativeText
    return re.sub(r"Ctrl\+\w+", lambda keys: QKeySequence(keys[0]).toString(native), text)


def row_of(*widgets: QWidget, stretched: int | None = None) -> QWidget:
    """The one at the index `stretched` takes the spare room."""
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, index == stretched)
    return row


class Scroller(QScrollArea):
    """A page that wraps to its width, and scrolls up and down. Use this in place of QScrollArea.

    At some sizes, Qt answers a resize of a page of wrapped text with another, and so on until its stack overflows.
    """

    _is_resizing = False

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if not (event and event.type() == QEvent.Type.Resize and watched is self.widget()):
            return super().eventFilter(watched, event)
        if not self._is_resizing:
            self._is_resizing = True
            super().eventFilter(watched, event)
            self._is_resizing = False
        return False


class Shelf(Scroller):
    """As high as what it holds, up to a share of its parent's height, beyond which it scrolls."""

    def __init__(self, share: float = 0.45) -> None:
        super().__init__()
        self._share = share
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)

    def hold(self, widgets: Sequence[QWidget]) -> None:
        column = QVBoxLayout(page := QWidget())
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        for widget in widgets:
            column.addWidget(widget)
        if old := self.takeWidget():
            old.deleteLater()  # not at once: one of its buttons may be what asked for this
        page.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setWidget(page)
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        page, parent = self.widget(), self.parentWidget()
        if not (page and parent):
            return QSize(0, 0)
        width = self.width() - em(
            1
        )  # as with a scroll bar, or one that once appeared would wrap the text and stay
        height = (
            page.heightForWidth(width) if page.hasHeightForWidth() else page.sizeHint().height()
        )
        return QSize(0, min(height, round(self._share * parent.height())))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self.updateGeometry()


def plain_label(text: str = "", style: str = "") -> QLabel:
    """Use this in place of QLabel, which obeys any text that looks like HTML."""
    label = QLabel()
    label.setObjectName(style)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    return label


def paragraph(text: str, style: str = "") -> QLabel:
    label = plain_label(text, style)
    label.setWordWrap(True)
    return label


def copy_text(text: str) -> None:
    clipboard = QApplication.clipboard()
    assert clipboard
    clipboard.setText(text)
