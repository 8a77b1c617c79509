"""A mode's shape, as a bar for each coordinate."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import QLineF, QRectF, Qt
from PyQt6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from pendula.analysis.modes.poles import part_text
from pendula.analysis.modes.shapes import ModeBar
from pendula.views.theme import AMBER, TEAL
from pendula.window.widgets.style import em, ink


class ModeShape(QWidget):
    """Bars that move with the largest go up, and those that move against it go down. A click plays the mode."""

    def __init__(
        self, bars: Sequence[ModeBar], labels: Sequence[str], theme: str, play: Callable[[], None]
    ) -> None:
        super().__init__()
        self.bars, self.labels, self._theme, self._play = bars, labels, theme, play
        self.setFixedHeight(em(5))
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self._play()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        metrics = self.fontMetrics()
        room, reach = min(self.width() / len(self.bars), em(8)), em(1.6)
        left, zero = (self.width() - room * len(self.bars)) / 2, em(0.2) + reach
        numbers = [part_text(bar.part, 3) for bar in self.bars]
        has_numbers = max(map(metrics.horizontalAdvance, numbers)) < room - em(0.3)
        largest, centred = max(bar.share for bar in self.bars) or 1, Qt.AlignmentFlag.AlignCenter
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            for index, (bar, label, number) in enumerate(
                zip(self.bars, self.labels, numbers, strict=True)
            ):
                start, side, width = (
                    left + index * room,
                    1 if bar.part.real >= 0 else -1,
                    min(0.6 * room, em(2.2)),
                )
                box = QRectF(
                    start + (room - width) / 2, zero, width, -side * reach * bar.share / largest
                )
                painter.fillRect(box.normalized(), ink(TEAL if side > 0 else AMBER, self._theme))
                painter.setPen(self.palette().text().color())
                name = metrics.elidedText(label, Qt.TextElideMode.ElideLeft, int(room))
                painter.drawText(QRectF(start, zero + reach, room, em(1.5)), centred, name)
                painter.setPen(self.palette().placeholderText().color())
                if has_numbers:  # across the line from its bar
                    painter.drawText(
                        QRectF(start, zero - reach * (side < 0), room, reach), centred, number
                    )
            painter.drawLine(QLineF(left, zero, self.width() - left, zero))
