"""The two layers that a graph paints, in pixels.

pyqtgraph's own items are too slow for wide lines and 50,000 points.
"""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen

from pendula.plots.plot import ColouredDots, Curve, FlowArrows, Plot
from pendula.views.drawing.geometry import Array
from pendula.window.widgets.pyqtgraph_private import Pixels, draw_lines, polygon_of
from pendula.window.widgets.style import COLOURS, line_colour

X_AXIS = 0
Y_AXIS = 1
MIN_LOG_FRACTION = 1e-17  # of the largest value. A log scale leaves out what is smaller.
MAX_VALUE = 1e100  # a run that has blown up is not drawn beyond this
MAX_PIXEL = 1e6  # Qt cannot draw much further out
CLOUD_BATCHES = 32  # a cloud is drawn in so many colours
LINE_WIDTH = 1.7  # pixels
BOLD_LINE_WIDTH = 3.4
THINNING_PASSES = 4
THINNING_TOLERANCE = 0.2  # pixels
ROUNDING_SPREAD = 1e-8  # dots that differ by less than this fraction differ only by rounding
ROUNDING_MARGIN = 1e-3  # the fraction that is shown around such dots
FEW_DOTS = 300
MANY_DOTS = 5000

# From an arrow's tip back to its tail and its two barbs, as complex multiples of half the arrow.
ARROW_STROKES = np.array([[2], [0.7 + 0.35j], [0.7 - 0.35j]])


def _draw_segments(painter: QPainter, starts: Pixels, ends: Pixels) -> None:
    """Draw the finite segments. As one path, a wide line would take twenty times as long."""
    is_finite = np.isfinite(starts + ends)
    if is_finite.any():
        draw_lines(painter, starts[is_finite], ends[is_finite])


def _thinned(points: Pixels) -> Pixels:
    """Drop most of the points that lie almost on the line between their neighbours.

    Each pass looks at every second point, so that the neighbours of a dropped point stay.
    """
    for _ in range(THINNING_PASSES):
        incoming = points[1:-1:2] - points[:-2:2]
        outgoing = points[2::2] - points[1:-1:2]
        products = outgoing * incoming.conj()  # the dot product + i times the cross product
        goes_forward = products.real >= 0
        # The cross product over the chord is the point's distance from the chord.
        is_near_chord = np.abs(products.imag) <= THINNING_TOLERANCE * np.abs(incoming + outgoing)
        is_kept = np.ones(len(points), bool)
        is_kept[1:-1:2] = ~(goes_forward & is_near_chord)
        points = points[is_kept]
    return points


class PlotLayer(pg.GraphicsObject):  # type: ignore[misc]
    """An item that covers the whole view, and paints part of a plot. Subclasses give `draw`."""

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self.theme = "dark"
        self.is_bold = False

    def display(self, plot: Plot | None, theme: str, is_bold: bool) -> None:
        """Show `plot`, or nothing, in that `theme`. Lines are wider if `is_bold`."""
        self.plot = plot
        self.theme = theme
        self.is_bold = is_bold
        self.update()

    def boundingRect(self) -> Any:
        """Tell Qt that the layer fills the view."""
        return self.viewRect() or QRectF()

    def viewRangeChanged(self) -> None:
        """Tell Qt that the layer's bounds have moved with the view."""
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        """Switch `painter` from the axes' units to pixels, and call `draw`."""
        if not self.plot:
            return
        self._to_pixels = painter.transform()
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        with np.errstate(all="ignore"):
            self.draw(painter, self.plot)

    def draw(self, painter: QPainter, plot: Plot) -> None:
        """Draw this layer's part of `plot`, with a `painter` that works in pixels."""
        raise NotImplementedError

    def _axis_values(self, axis: int, points: Curve | ColouredDots | FlowArrows) -> Array:
        """Give the points' x or y, as logarithms on a log scale. What cannot be drawn is NaN."""
        values = points.x if axis == X_AXIS else points.y
        if axis == Y_AXIS and self.plot and self.plot.is_log:
            smallest = MIN_LOG_FRACTION * np.nanmax(values, initial=0)
            values = np.log10(np.where(values > smallest, values, np.nan))
        return np.where(np.abs(values) < MAX_VALUE, values, np.nan)

    def _pixels(self, points: Curve | ColouredDots | FlowArrows) -> Pixels:
        """Find where the points are on the screen, as x + iy in pixels."""
        transform = self._to_pixels
        pixels = np.empty(len(points.x), complex)
        pixels.real = self._axis_values(X_AXIS, points) * transform.m11() + transform.dx()
        pixels.imag = self._axis_values(Y_AXIS, points) * transform.m22() + transform.dy()
        return pixels.view(float).clip(-MAX_PIXEL, MAX_PIXEL).view(complex)

    def _draw_line(self, painter: QPainter, curve: Curve, pen: QPen) -> None:
        points = _thinned(self._pixels(curve))
        painter.setPen(pen)
        _draw_segments(painter, points[:-1], points[1:])


class BackdropLayer(PlotLayer):
    """The flow's arrows, earlier runs and guides. They seldom change, so Qt caches the picture."""

    def __init__(self) -> None:
        super().__init__()
        self._drawn_for: object = None

    def display(self, plot: Plot | None, theme: str, is_bold: bool) -> None:
        """Show `plot` in that `theme`, wider if `is_bold`, unless it would look the same."""
        curves = []
        flow_bytes = b""
        if plot:
            curves = [*plot.earlier, *_guides(plot)]
            if plot.flow:
                flow_bytes = np.array(plot.flow).tobytes()
        contents = ([id(curve) for curve in curves], flow_bytes, theme, is_bold)
        if contents == self._drawn_for:
            return
        self._drawn_for = contents
        self.setVisible(bool(curves or flow_bytes))
        self.setCacheMode(self.CacheMode.DeviceCoordinateCache)
        super().display(plot, theme, is_bold)

    def draw(self, painter: QPainter, plot: Plot) -> None:
        """Draw the arrows, the earlier runs and the guides of `plot` with `painter`.

        Guides are dashed lines of reference. Earlier runs fade with their age.
        """
        width = 2 if self.is_bold else 1
        if plot.flow:
            painter.setPen(QPen(self._grey(0.42), width))
            self._draw_arrows(painter, plot.flow)

        # A plot without a range of its own is usually a tangle, which must be fainter.
        newest_strength = 0.55 if plot.y_range else 0.16
        for number, curve in enumerate(plot.earlier, 1):
            age = len(plot.earlier) - number
            grey = self._grey(newest_strength * 0.85**age)
            self._draw_line(painter, curve, QPen(grey, 1.2 * width))

        for guide in _guides(plot):
            pen = QPen(line_colour(guide.colour, self.theme), 1.2 * width)
            pen.setDashPattern([4, 4])
            points = _thinned(self._pixels(guide))
            painter.strokePath(pg.arrayToQPath(points.real, points.imag, connect="finite"), pen)

    def _grey(self, strength: float) -> QColor:
        """Mix the background (strength 0) with the text's colour (strength 1).

        It is opaque, or a path that goes round and round would add up to full strength.
        """
        text = np.array(QColor(COLOURS[self.theme]["text"]).getRgbF())
        background = np.array(QColor(COLOURS[self.theme]["field"]).getRgbF())
        return QColor.fromRgbF(*(background + strength * (text - background)))

    def _draw_arrows(self, painter: QPainter, arrows: FlowArrows) -> None:
        """Draw each arrow centred on its point, as three strokes that meet at its tip."""
        transform = self._to_pixels
        # Half of each arrow, as x + iy in pixels.
        halves = (arrows.dx * transform.m11() + 1j * arrows.dy * transform.m22()) / 2
        tips = self._pixels(arrows) + halves
        stroke_starts = (tips - ARROW_STROKES * halves).ravel()
        _draw_segments(painter, stroke_starts, np.tile(tips, len(ARROW_STROKES)))


def _guides(plot: Plot) -> list[Curve]:
    return [curve for curve in plot.curves if curve.style == "guide"]


class CurveLayer(PlotLayer):
    """The curves, the cloud and the present state. They set the range, unless the plot has one.

    Attributes:
        usual_size: A size beside which a tiny spread is surely rounding, or 0 if none is known.
    """

    usual_size = 1.0

    def display(self, plot: Plot | None, theme: str, is_bold: bool) -> None:
        """Show `plot` in that `theme`, wider if `is_bold`, and let the view's range follow it."""
        super().display(plot, theme, is_bold)
        self.informViewBoundsChanged()

    def dataBounds(self, axis: int, **_: object) -> tuple[float | None, float | None]:
        """Tell pyqtgraph the range to show along `axis`, which is 0 for x and 1 for y."""
        plot = self.plot
        if not plot:
            return None, None
        own_range = plot.x_range if axis == X_AXIS else plot.y_range
        if own_range:
            return own_range

        series = [self._axis_values(axis, curve) for curve in plot.curves]
        if plot.cloud:
            series.append(self._axis_values(axis, plot.cloud))
        values = np.concatenate([np.empty(0), *series])
        if np.isnan(values).all():
            return None, None
        low = float(np.nanmin(values))
        high = float(np.nanmax(values))

        # `usual_size` is 1 if the system's numbers are about 1, and 0 if their size is unknown.
        size = (self.usual_size + abs(high)) or 1
        has_only_dots = all(curve.style == "dots" for curve in plot.curves)
        if has_only_dots and high - low < ROUNDING_SPREAD * size:
            # Magnified to fill the view, rounding would look like chaos.
            return low - ROUNDING_MARGIN * size, high + ROUNDING_MARGIN * size
        return low, high

    def draw(self, painter: QPainter, plot: Plot) -> None:
        """Draw the lines, the dots, the cloud and the present state of `plot` with `painter`.

        The cloud has a dot for each copy of a fan, which is many runs from nearby starts.
        """
        width = BOLD_LINE_WIDTH if self.is_bold else LINE_WIDTH
        dot_count = sum(len(curve.x) for curve in plot.curves if curve.style == "dots")
        for curve in plot.curves:
            colour = line_colour(curve.colour, self.theme)
            if curve.style == "dots":
                self._draw_dots(painter, self._pixels(curve), colour, dot_count, curve.weight)
            elif curve.style == "line":
                self._draw_line(painter, curve, QPen(colour, width))
        if plot.cloud:
            self._draw_cloud(painter, plot.cloud)
        if plot.present:
            self._draw_present(painter, plot.present, width)

    def _draw_cloud(self, painter: QPainter, cloud: ColouredDots) -> None:
        """Draw a fan's dots in batches, each in the colour of its middle dot."""
        point_batches = np.array_split(self._pixels(cloud), CLOUD_BATCHES)
        colour_batches = np.array_split(cloud.colours, CLOUD_BATCHES)
        for points, colours in zip(point_batches, colour_batches, strict=True):
            if len(points):
                colour = line_colour(colours[len(colours) // 2], self.theme)
                self._draw_dots(painter, points, colour, len(cloud.x))

    def _draw_present(self, painter: QPainter, present: ColouredDots, line_width: float) -> None:
        """Draw a large outlined dot at the head of each curve."""
        radius = 2.6 * line_width
        painter.setPen(QPen(QColor(COLOURS[self.theme]["text"]), 0.8 * line_width))
        for point, colour in zip(self._pixels(present), present.colours, strict=True):
            if np.isfinite(point):
                painter.setBrush(line_colour(colour, self.theme))
                painter.drawEllipse(QPointF(point.real, point.imag), radius, radius)

    def _draw_dots(
        self, painter: QPainter, points: Pixels, colour: QColor, total: int, weight: float = 1
    ) -> None:
        """Draw dots, which are smaller the larger the plot's `total`, and scaled by `weight`."""
        if total <= FEW_DOTS:
            diameter = 4.0
        elif total <= MANY_DOTS:
            diameter = 2.4
        else:
            diameter = 1.7
        if self.is_bold:
            weight *= 1.6
        pen = QPen(colour, weight * diameter)
        # Round dots are slow to draw.
        pen.setCapStyle(Qt.PenCapStyle.RoundCap if total <= FEW_DOTS else Qt.PenCapStyle.SquareCap)
        painter.setPen(pen)
        painter.drawPoints(polygon_of(points[np.isfinite(points)]))
