"""A mode's shape, as a bar for each coordinate."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import QLineF, QRectF, Qt
from PyQt6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from pendula.analysis.modes.poles import part_text
from pendula.analysis.modes.shapes import ModeBar
from pendula.views.theme import AMBER, TEAL
from pendula.window.widgets.style import em, line_colour

MAX_BAR_HEIGHT = 1.6  # ems
CENTRED = Qt.AlignmentFlag.AlignCenter


class ModeShape(QWidget):
    """A bar chart. Coordinates that move with the largest go up, and those against it go down.

    Args:
        bars: Each coordinate's part in the mode.
        labels: Their labels.
        theme: "dark" or "light".
        play: What a click calls.
    """

    def __init__(
        self, bars: Sequence[ModeBar], labels: Sequence[str], theme: str, play: Callable[[], None]
    ) -> None:
        super().__init__()
        self.bars = bars
        self.labels = labels
        self._theme = theme
        self._play = play
        self.setFixedHeight(em(5))
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, _event: QMouseEvent | None) -> None:
        """Play the mode."""
        self._play()

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        """Draw each bar in a slot of its own, with its label, and its number if all numbers fit."""
        slot_width = min(self.width() / len(self.bars), em(8))
        margin = (self.width() - slot_width * len(self.bars)) / 2
        max_height = em(MAX_BAR_HEIGHT)
        zero_y = em(0.2) + max_height
        numbers = [part_text(bar.amplitude, 3) for bar in self.bars]
        widest_number = max(self.fontMetrics().horizontalAdvance(number) for number in numbers)
        numbers_fit = widest_number < slot_width - em(0.3)
        largest = max(bar.height for bar in self.bars) or 1

        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            for index, bar in enumerate(self.bars):
                left = margin + index * slot_width
                above = QRectF(left, zero_y - max_height, slot_width, max_height)
                below = QRectF(left, zero_y, slot_width, max_height)
                points_up = bar.amplitude.real >= 0
                self._draw_bar(painter, below, max_height * bar.height / largest, points_up)
                self._draw_label(painter, below, self.labels[index])
                painter.setPen(self.palette().placeholderText().color())
                if numbers_fit:  # across the zero line from its bar
                    painter.drawText(below if points_up else above, CENTRED, numbers[index])
            painter.drawLine(QLineF(margin, zero_y, self.width() - margin, zero_y))

    def _draw_bar(self, painter: QPainter, below: QRectF, height: float, points_up: bool) -> None:
        """Draw a bar from the zero line, which is the top of its slot's lower half, `below`."""
        width = min(0.6 * below.width(), em(2.2))
        left = below.left() + (below.width() - width) / 2
        top = below.top() - height if points_up else below.top()
        colour = line_colour(TEAL if points_up else AMBER, self._theme)
        painter.fillRect(QRectF(left, top, width, height), colour)

    def _draw_label(self, painter: QPainter, below: QRectF, label: str) -> None:
        """Write a label under its slot, cut at its beginning if it is too long."""
        text = self.fontMetrics().elidedText(label, Qt.TextElideMode.ElideLeft, int(below.width()))
        painter.setPen(self.palette().text().color())
        room = QRectF(below.left(), below.bottom(), below.width(), em(1.5))
        painter.drawText(room, CENTRED, text)
