"""LaTeX as pictures."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from PyQt6.QtCore import QRectF, QSize
from PyQt6.QtGui import QPainter, QPaintEvent
from PyQt6.QtSvg import QSvgRenderer
from PyQt6.QtWidgets import QSizePolicy, QWidget

from pendula.window.style import COLOURS, em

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
    """Lines of mathematics, shrunk together if the widest does not fit."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        super().__init__()
        self._lines = [QSvgRenderer(line) for line in lines]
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
