"""LaTeX as pictures."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from PyQt6.QtCore import QRectF, QSizeF
from PyQt6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PyQt6.QtSvg import QSvgRenderer
from PyQt6.QtWidgets import QWidget

from pendula.window.widgets.style import COLOURS, em

LINE_GAP = 6  # pixels
MIN_COMMON_SCALE = 0.75  # lines shrink together down to this


@lru_cache(maxsize=256)
def _as_svg(latex: str, font_pixels: int, colour: str) -> bytes:
    import ziamath

    ziamath.config.svg2 = False  # Qt reads only SVG Tiny
    return str(ziamath.Latex(latex, size=font_pixels, color=colour).svg()).encode()


def typesetter(theme: str) -> Callable[[Sequence[str]], list[bytes]]:
    """Make a function that turns lines of LaTeX into SVG, for `theme` and the present font size.

    Typesetting is slow. The function asks nothing of Qt, so it can be handed to a thread.
    """
    font_pixels = em() + 4
    colour = COLOURS[theme]["text"]

    def typeset(lines: Sequence[str]) -> list[bytes]:
        return [_as_svg(line, font_pixels, colour) for line in lines]

    return typeset


class TypesetLines(QWidget):
    """Lines of mathematics, shrunk to fit: together at first, and then the widest alone.

    Args:
        lines: The SVG of each, from a `typesetter`.
    """

    def __init__(self, lines: Sequence[bytes]) -> None:
        super().__init__()
        self._lines = [QSvgRenderer(line) for line in lines]
        self.setMinimumHeight(1)

    def _fitted_sizes(self) -> list[QSizeF]:
        """Find the size at which each line is drawn, so that it fits the widget's width."""
        sizes = [line.viewBoxF().size() for line in self._lines]
        widest = max(size.width() for size in sizes)
        common_scale = min(1, max(MIN_COMMON_SCALE, self.width() / widest))
        return [size * min(common_scale, self.width() / size.width()) for size in sizes]

    def resizeEvent(self, _event: QResizeEvent | None) -> None:
        """Take the height that the lines need at the new width."""
        height = sum(size.height() + LINE_GAP for size in self._fitted_sizes())
        self.setFixedHeight(round(height))

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        """Draw the lines, one below another."""
        top = 0.0
        with QPainter(self) as painter:
            for line, size in zip(self._lines, self._fitted_sizes(), strict=True):
                line.render(painter, QRectF(0, top, size.width(), size.height()))
                top += size.height() + LINE_GAP
