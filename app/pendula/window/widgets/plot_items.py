"""What a graph draws, painted in pixels. pyqtgraph's own items are too slow for wide lines and 50,000 points."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen

from pendula.plots.plot import ColouredDots, Curve, FlowArrows, Plot
from pendula.views.drawing.geometry import Array
from pendula.window.widgets.style import COLOURS, ink

FAINTEST = 1e-17  # of the largest value on a log scale
FARTHEST = 1e6  # pixels. Qt cannot draw much further out.
CLOUD_COLOURS = 32  # its dots are drawn in so many batches
LINE, BOLD_LINE = 1.7, 3.4  # pixels


Points = NDArray[
    np.complex128
]  # x + iy, which NumPy works through several times faster than rows of two


def _polygon(points: Points) -> Any:
    points = points[np.isfinite(points)]
    polygon = pg.functions.create_qpolygonf(len(points))
    if len(points):
        pg.functions.ndarray_from_qpolygonf(polygon)[:] = points.view(float).reshape(-1, 2)
    return polygon


def _draw_segments(painter: QPainter, starts: Points, ends: Points) -> None:
    """As one path, a wide line takes twenty times as long."""
    if (is_real := np.isfinite(starts + ends)).any():
        lines = pg.Qt.internals.PrimitiveArray(QLineF, 4)
        lines.resize(int(is_real.sum()))
        lines.ndarray().view(complex).T[:] = starts[is_real], ends[is_real]
        painter.drawLines(*lines.drawargs())


def _thinned(points: Points) -> Points:
    """Without most of the points that lie within a fraction of a pixel of the line between their neighbours."""
    for _ in range(4):
        before, after = points[1:-1:2] - points[:-2:2], points[2::2] - points[1:-1:2]
        turns, is_kept = after * before.conj(), np.ones(len(points), bool)
        is_kept[1:-1:2] = ~(
            (turns.real >= 0) & (np.abs(turns.imag) <= 0.2 * np.abs(before + after))
        )
        points = points[is_kept]
    return points


class Layer(pg.GraphicsObject):  # type: ignore[misc]
    """It covers the whole view."""

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self.theme, self.is_bold = "dark", False

    def display(self, plot: Plot | None, theme: str, is_bold: bool) -> None:
        self.plot, self.theme, self.is_bold = plot, theme, is_bold
        self.update()

    def boundingRect(self) -> Any:
        return self.viewRect() or QRectF()

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.plot:
            self._zoom = painter.transform()
            painter.resetTransform()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            with np.errstate(all="ignore"):
                self.draw(painter, self.plot)

    def draw(self, painter: QPainter, plot: Plot) -> None:
        raise NotImplementedError

    def along(self, axis: int, each: Curve | ColouredDots | FlowArrows) -> Array:
        """Its values as that axis counts them. NaN for what cannot be drawn."""
        values = each.y if axis else each.x
        if axis and self.plot and self.plot.is_log:
            values = np.log10(
                np.where(values > FAINTEST * np.nanmax(values, initial=0), values, np.nan)
            )
        return np.where(np.abs(values) < 1e100, values, np.nan)

    def pixels(self, each: Curve | ColouredDots | FlowArrows) -> Points:
        zoom, points = self._zoom, np.empty(len(each.x), complex)
        points.real = self.along(0, each) * zoom.m11() + zoom.dx()
        points.imag = self.along(1, each) * zoom.m22() + zoom.dy()
        return points.view(float).clip(-FARTHEST, FARTHEST).view(complex)

    def draw_line(self, painter: QPainter, curve: Curve, pen: QPen) -> None:
        points = _thinned(self.pixels(curve))
        painter.setPen(pen)
        _draw_segments(painter, points[:-1], points[1:])


class Backdrop(Layer):
    """The flow, earlier runs and guides. They seldom change, so Qt keeps a picture of them."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: object = None

    def display(self, plot: Plot | None, theme: str, is_bold: bool) -> None:
        curves = (
            [*plot.earlier, *(each for each in plot.curves if each.style == "guide")]
            if plot
            else []
        )
        shown = (
            [*map(id, curves)],
            plot and plot.flow and np.array(plot.flow).tobytes(),
            theme,
            is_bold,
        )
        if shown != self._shown:
            self._shown = shown
            self.setVisible(bool(curves or shown[1]))
            self.setCacheMode(self.CacheMode.DeviceCoordinateCache)
            super().display(plot, theme, is_bold)

    def draw(self, painter: QPainter, plot: Plot) -> None:
        width = 2 if self.is_bold else 1
        if plot.flow:
            painter.setPen(QPen(self._faded(0.42), width))
            self._draw_arrows(painter, plot.flow)
        for index, curve in enumerate(plot.earlier, 1):
            strength = (0.55 if plot.y_range else 0.16) * 0.85 ** (
                len(plot.earlier) - index
            )  # a tangle is fainter
            self.draw_line(painter, curve, QPen(self._faded(strength), 1.2 * width))
        for curve in plot.curves:
            if curve.style == "guide":
                pen = QPen(ink(curve.colour, self.theme), 1.2 * width)
                pen.setDashPattern([4, 4])
                points = _thinned(self.pixels(curve))
                painter.strokePath(pg.arrayToQPath(points.real, points.imag, connect="finite"), pen)

    def _faded(self, strength: float) -> QColor:
        """Opaque, or a path that goes round and round would add up to full strength."""
        text, field = (
            np.array(QColor(COLOURS[self.theme][name]).getRgbF()) for name in ("text", "field")
        )
        return QColor.fromRgbF(*(field + strength * (text - field)))

    def _draw_arrows(self, painter: QPainter, arrows: FlowArrows) -> None:
        halves = (arrows.dx * self._zoom.m11() + 1j * arrows.dy * self._zoom.m22()) / 2
        tips = self.pixels(arrows) + halves
        shaft_and_barbs = np.array([[2], [0.7 + 0.35j], [0.7 - 0.35j]])
        _draw_segments(painter, (tips - shaft_and_barbs * halves).ravel(), np.tile(tips, 3))


class Curves(Layer):
    """The curves, the cloud and the present state. They set the scale, unless the plot has its own."""

    usual_size = 1.0  # beside which a spread of 1e-8 is surely rounding

    def display(self, plot: Plot | None, theme: str, is_bold: bool) -> None:
        super().display(plot, theme, is_bold)
        self.informViewBoundsChanged()

    def dataBounds(self, axis: int, **_: object) -> tuple[float | None, float | None]:
        if not (plot := self.plot):
            return None, None
        if ends := (plot.x_range, plot.y_range)[axis]:
            return ends
        values = np.concatenate(
            [[], *(self.along(axis, each) for each in (*plot.curves, plot.cloud) if each)]
        )
        if np.isnan(values).all():
            return None, None
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        size = self.usual_size + abs(high) or 1
        is_rounding = high - low < 1e-8 * size and all(each.style == "dots" for each in plot.curves)
        return (
            low - 1e-3 * size * is_rounding,
            high + 1e-3 * size * is_rounding,
        )  # magnified, it would look like chaos

    def draw(self, painter: QPainter, plot: Plot) -> None:
        width = BOLD_LINE if self.is_bold else LINE
        count = sum(len(curve.x) for curve in plot.curves if curve.style == "dots")
        for curve in plot.curves:
            colour = ink(curve.colour, self.theme)
            if curve.style == "dots":
                self._draw_dots(painter, self.pixels(curve), colour, count, curve.weight)
            elif curve.style == "line":
                self.draw_line(painter, curve, QPen(colour, width))
        if cloud := plot.cloud:
            batches = (
                np.array_split(each, CLOUD_COLOURS) for each in (self.pixels(cloud), cloud.colours)
            )
            for points, colours in zip(*batches, strict=True):
                if len(points):
                    self._draw_dots(
                        painter, points, ink(colours[len(colours) // 2], self.theme), len(cloud.x)
                    )
        if plot.present:
            painter.setPen(QPen(QColor(COLOURS[self.theme]["text"]), 0.8 * width))
            for point, paint in zip(self.pixels(plot.present), plot.present.colours, strict=True):
                if np.isfinite(point):
                    painter.setBrush(ink(paint, self.theme))
                    painter.drawEllipse(QPointF(point.real, point.imag), 2.6 * width, 2.6 * width)

    def _draw_dots(
        self, painter: QPainter, points: Points, colour: QColor, count: int, weight: float = 1
    ) -> None:
        """Among `count` in all. A few are large and round, which is slow."""
        weight *= 1.6 if self.is_bold else 1
        pen = QPen(colour, weight * (4 if count <= 300 else 2.4 if count <= 5000 else 1.7))
        pen.setCapStyle(Qt.PenCapStyle.RoundCap if count <= 300 else Qt.PenCapStyle.SquareCap)
        painter.setPen(pen)
        painter.drawPoints(_polygon(points))
