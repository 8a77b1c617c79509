"""LaTeX as pictures."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from PyQt6.QtCore import QRectF, QSizeF
from PyQt6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PyQt6.QtSvg import QSvgRenderer
from PyQt6.QtWidgets import QWidget

from pendula.window.widgets.style import COLOURS, em

GAP = 6


@lru_cache(maxsize=256)
def svg(latex: str, pixels: int, colour: str) -> bytes:
    import ziamath

    ziamath.config.svg2 = False  # Qt reads only SVG Tiny
    return str(ziamath.Latex(latex, size=pixels, color=colour).svg()).encode()


def typesetter(theme: str) -> Callable[[Sequence[str]], list[bytes]]:
    """Typesetting is slow, so this can be handed to a thread."""
    pixels, colour = em() + 4, COLOURS[theme]["text"]
    return lambda lines: [svg(line, pixels, colour) for line in lines]


class Formulas(QWidget):
    """Lines of mathematics, shrunk to fit: together at first, and then the widest alone."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        super().__init__()
        self._lines = [QSvgRenderer(line) for line in lines]
        self.setMinimumHeight(1)

    def _sizes(self, width: int) -> list[QSizeF]:
        sizes = [line.viewBoxF().size() for line in self._lines]
        together = min(1, max(0.75, width / max(size.width() for size in sizes)))
        return [size * min(together, width / size.width()) for size in sizes]

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.setFixedHeight(round(sum(size.height() + GAP for size in self._sizes(self.width()))))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        y = 0.0
        with QPainter(self) as painter:
            for line, size in zip(self._lines, self._sizes(self.width()), strict=True):
                line.render(painter, QRectF(0, y, size.width(), size.height()))
                y += size.height() + GAP
