"""Small widgets that every part of the window uses."""

import re
from collections.abc import Callable, Sequence

from PyQt6.QtCore import QEvent, QObject, QSize, Qt
from PyQt6.QtGui import QKeySequence, QResizeEvent
from PyQt6.QtWidgets import (
    QApplication,
    QDialog,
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
from pendula.window.widgets.wording import in_window_words


def focus_view(widget: QWidget) -> None:
    """Move the focus to the 3D view of the window that holds `widget`.

    There, single keys are shortcuts. A field that loses the focus enters what was typed in it.
    """
    window = widget.window()
    if window:
        window.setFocus()


def without_mnemonics(text: str) -> str:
    """Escape `text` for a button or a menu item, where & would underline the next letter."""
    return one_line(text).replace("&", "&&")


def copy_text(text: str) -> None:
    """Put `text` on the clipboard."""
    clipboard = QApplication.clipboard()
    assert clipboard
    clipboard.setText(text)


def button(text: str, action: Callable[[], object], tip: str = "", style: str = "") -> QPushButton:
    """Make a push button.

    Args:
        text: Its label.
        action: What a click calls. Anything half typed in a field is entered first.
        tip: Its tool tip. Shortcuts in it, such as Ctrl+B, are shown as this system writes them.
        style: A name in assets/style.qss, such as "primary" or "small".
    """
    widget = QPushButton(without_mnemonics(text))
    widget.setObjectName(style)
    widget.setToolTip(_with_native_keys(tip))
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # or Space would press it again, and not pause
    widget.pressed.connect(_finish_typing)
    widget.clicked.connect(lambda: action())
    return widget


def _finish_typing() -> None:
    """Enter what is being typed in a field, by taking the focus from it."""
    focused = QApplication.focusWidget()
    if isinstance(focused, QLineEdit | QTextEdit):
        focus_view(focused)


def _with_native_keys(text: str) -> str:
    """Write the shortcuts in `text` as this system does. On macOS, Ctrl+B is ⌘B."""
    native = QKeySequence.SequenceFormat.NativeText
    return re.sub(r"Ctrl\+\w+", lambda keys: QKeySequence(keys[0]).toString(native), text)


def plain_label(text: str = "", style: str = "") -> QLabel:
    """Make a label. Use this in place of QLabel, which obeys any text that looks like HTML.

    Args:
        text: What it says.
        style: A name in assets/style.qss, such as "muted", "heading" or "error".
    """
    label = QLabel()
    label.setObjectName(style)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    return label


def paragraph(text: str, style: str = "") -> QLabel:
    """Make a `plain_label` with that `text` and `style`, which wraps to its width."""
    label = plain_label(text, style)
    label.setWordWrap(True)
    return label


class ErrorLabel(QLabel):
    """A paragraph for an error, which is hidden while there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("error")
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.hide()

    def complain(self, message: Exception | str) -> None:
        """Show `message` in the window's words, or hide the label if it is empty."""
        text = in_window_words(message)
        self.setText(text)
        self.setVisible(bool(text))
        window = self.window()
        if text and isinstance(window, QDialog):
            self._make_room(window)

    def _make_room(self, dialog: QDialog) -> None:
        """Enlarge a `dialog` to hold the message. Qt does not, for text that wraps."""
        parent = self.parentWidget()
        while parent:
            layout = parent.layout()
            if layout:
                layout.activate()
            parent = None if parent is dialog else parent.parentWidget()
        width = max(dialog.width(), dialog.minimumSizeHint().width())
        dialog.resize(width, max(dialog.height(), dialog.heightForWidth(width)))


def row_of(*widgets: QWidget, stretched: QWidget | None = None) -> QWidget:
    """Put widgets side by side.

    Args:
        *widgets: From left to right.
        stretched: The one of them that takes the spare room.
    """
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, stretch=int(widget is stretched))
    return row


def column_in(parent: QWidget, spacing: int | None = None) -> QVBoxLayout:
    """Give a widget a vertical layout without margins, and return that.

    Args:
        parent: A widget that has no layout yet.
        spacing: Pixels between rows, or None for Qt's usual.
    """
    column = QVBoxLayout(parent)
    column.setContentsMargins(0, 0, 0, 0)
    if spacing is not None:
        column.setSpacing(spacing)
    return column


class Scroller(QScrollArea):
    """A page that wraps to its width, and scrolls up and down. Use this in place of QScrollArea.

    At some sizes, Qt answers a resize of a page of wrapped text with another, and so on until its
    stack overflows.
    """

    _is_resizing = False

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def replace_page(self, page: QWidget) -> None:
        """Show `page`. The old one is deleted later, as one of its buttons may have asked this."""
        old_page = self.takeWidget()
        if old_page:
            old_page.deleteLater()
        self.setWidget(page)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """Ignore a resize `event` of the `watched` page that arrives while one is being handled."""
        is_resize = event is not None and event.type() == QEvent.Type.Resize
        if not (is_resize and watched is self.widget()):
            return super().eventFilter(watched, event)
        if not self._is_resizing:
            self._is_resizing = True
            super().eventFilter(watched, event)
            self._is_resizing = False
        return False


class Shelf(Scroller):
    """A column of widgets that is just as high as they are, up to a limit, and then scrolls.

    Args:
        max_fraction: The limit, as a fraction of its parent's height.
    """

    def __init__(self, max_fraction: float = 0.45) -> None:
        super().__init__()
        self._max_fraction = max_fraction
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)

    def set_widgets(self, widgets: Sequence[QWidget]) -> None:
        """Show `widgets`, one below another, in place of the old ones."""
        page = QWidget()
        column = column_in(page, spacing=4)
        for widget in widgets:
            column.addWidget(widget)
        page.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.replace_page(page)
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        """Ask for the height of the page, up to the limit."""
        page = self.widget()
        parent = self.parentWidget()
        if not (page and parent):
            return QSize(0, 0)
        if page.hasHeightForWidth():
            # Always allow for a scroll bar, or one that once appeared would wrap the text and stay.
            height = page.heightForWidth(self.width() - em(1))
        else:
            height = page.sizeHint().height()
        return QSize(0, min(height, round(self._max_fraction * parent.height())))

    def minimumSizeHint(self) -> QSize:
        """Let the shelf shrink to nothing."""
        return QSize(0, 0)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Ask for a new height after a resize `event`, since the text may wrap differently."""
        super().resizeEvent(event)
        self.updateGeometry()
