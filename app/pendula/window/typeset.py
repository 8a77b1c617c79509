"""LaTeX as pictures."""

from collections.abc import Sequence
from functools import lru_cache

from PyQt6.QtCore import QRectF, QSize
from PyQt6.QtGui import QPainter, QPaintEvent, QPalette
from PyQt6.QtSvg import QSvgRenderer
from PyQt6.QtWidgets import QSizePolicy, QWidget

from pendula.window.style import em

GAP = 6


@lru_cache(maxsize=256)
def svg(latex: str, pixels: int, colour: str) -> bytes:
    import ziamath

    ziamath.config.svg2 = False  # Qt reads only SVG Tiny
    return str(ziamath.Latex(latex, size=pixels, color=colour).svg()).encode()


class Formulas(QWidget):
    """Lines of mathematics, shrunk together if the widest does not fit."""

    def __init__(self, lines: Sequence[str]) -> None:
        super().__init__()
        colour = self.palette().color(QPalette.ColorRole.WindowText).name()
        self._lines = [QSvgRenderer(svg(line, em() + 4, colour)) for line in lines]
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        sizes = [line.defaultSize() for line in self._lines]
        return QSize(max((size.width() for size in sizes), default=0), sum(size.height() + GAP for size in sizes))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        scale, y = min(1, self.width() / max(1, self.sizeHint().width())), 0.0
        with QPainter(self) as painter:
            for line in self._lines:
                size = line.viewBoxF().size() * scale
                line.render(painter, QRectF(0, y, size.width(), size.height()))
                y += size.height() + GAP
