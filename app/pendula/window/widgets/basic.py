"""Small widgets that every part of the window uses."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QApplication, QHBoxLayout, QLabel, QLineEdit, QPushButton, QWidget


def give_keys_back(widget: QWidget) -> None:
    """To the view, where single keys are shortcuts. Leaving a field also enters what was typed in it."""
    if window := widget.window():
        window.setFocus()


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # or Space would press it again, and not pause
    made.pressed.connect(
        lambda: give_keys_back(typing) if isinstance(typing := QApplication.focusWidget(), QLineEdit) else None
    )
    made.clicked.connect(lambda: action())
    return made


def row_of(*widgets: QWidget) -> QWidget:
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return row


def paragraph(text: str, style: str = "") -> QLabel:
    label = QLabel(text)
    label.setObjectName(style)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def copy_text(text: str) -> None:
    clipboard = QApplication.clipboard()
    assert clipboard
    clipboard.setText(text)
