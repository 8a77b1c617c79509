"""Small widgets that every part of the window uses."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QApplication, QHBoxLayout, QLabel, QLineEdit, QPushButton, QTextEdit, QWidget

from pendula.render.text import one_line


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
    made.setToolTip(tip)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # or Space would press it again, and not pause
    made.pressed.connect(_finish_typing)
    made.clicked.connect(lambda: action())
    return made


def row_of(*widgets: QWidget) -> QWidget:
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return row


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
