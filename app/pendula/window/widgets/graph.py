"""A pyqtgraph plot in the window's style, which draws a `Plot` and exports it."""

import csv
import io
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QBuffer, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter
from PyQt6.QtWidgets import QPushButton

from pendula.files.output import replacing
from pendula.render.plot import Curve, Plot
from pendula.render.text import one_line
from pendula.window.widgets.basic import button
from pendula.window.widgets.dialogs import ask_where_to_save
from pendula.window.widgets.style import COLOURS, em, ink

PICTURE_WIDTH = 1600
FAINTEST = 1e-17  # of the largest value on a log scale


class Points(pg.GraphicsObject):  # type: ignore[misc]
    """pyqtgraph's own scatter plot is too slow to redraw a section of 50,000 points as it grows."""

    def __init__(self, colour: QColor, usual_size: float) -> None:
        super().__init__()
        self.pen, self._usual_size = pg.mkPen(colour, width=2), usual_size
        self.setData(np.empty(0), np.empty(0))

    def setData(self, x: Any, y: Any, **_: object) -> None:
        self.prepareGeometryChange()
        points = np.column_stack([x, y])
        points = points[np.isfinite(points).all(axis=1)]
        self._polygon = pg.functions.create_qpolygonf(len(points))
        if len(points):
            pg.functions.ndarray_from_qpolygonf(self._polygon)[:] = points
        self.informViewBoundsChanged()
        self.update()

    def dataBounds(self, axis: int, **_: object) -> tuple[float | None, float | None]:
        box = self._polygon.boundingRect()
        low, high = (box.top(), box.bottom()) if axis else (box.left(), box.right())
        size = self._usual_size + abs(high) or 1
        spare = 1e-3 * size * (high - low < 1e-8 * size)  # magnified, rounding errors would look like chaos
        return (low - spare, high + spare) if len(self._polygon) else (None, None)

    def boundingRect(self) -> Any:
        return self.viewRect() or QRectF()

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        points = painter.transform().map(self._polygon)  # Qt draws a point as a short line, which a zoom would stretch
        painter.resetTransform()
        painter.setPen(self.pen)
        painter.drawPoints(points)


class Graph:
    def __init__(self) -> None:
        self.widget: Any = pg.PlotWidget(enableMenu=False)
        self.item: Any = self.widget.getPlotItem()
        self.plot: Plot | None = None
        self._lines: list[Any] = []
        self._marks: Any = pg.VTickGroup(yrange=(0, 1))
        self._styled_for: object = None
        for side in ("bottom", "left"):  # only now: once an axis has a label, this would scale its ticks for good
            self.item.getAxis(side).enableAutoSIPrefix(False)
        self.item.addItem(self._marks, ignoreBounds=True)
        self.widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def draw(self, plot: Plot, theme: str, faint: Sequence[Curve] = (), is_everyday: bool = True) -> None:
        curves = [*faint, *plot.curves]
        style = (plot.x, plot.y, plot.x_range, theme, is_everyday, len(faint), [each[:2] for each in curves], em())
        if style != self._styled_for:
            self._styled_for = style
            self._style(plot, theme, curves, len(faint), is_everyday)
        for line, curve in zip(self._lines, curves, strict=True):
            y = np.array(curve.y)
            if plot.is_log:
                y = np.log10(np.where(y > FAINTEST * np.nanmax(y, initial=0), y, np.nan))
            x, y = (np.where(np.abs(each) < 1e100, each, np.nan) for each in (curve.x, y))
            some = np.isfinite(x + y).any()
            line.setData(x if some else [], y if some else [], connect="finite")
        if self.plot is None or plot.marks != self.plot.marks:
            self._marks.setXVals(list(plot.marks))
        self.plot = plot

    def _style(self, plot: Plot, theme: str, curves: Sequence[Curve], faint: int, is_everyday: bool) -> None:
        colours = COLOURS[theme]
        self.widget.setBackground(colours["field"])
        for side, quantity in (("bottom", plot.x), ("left", plot.y)):
            axis = self.item.getAxis(side)
            axis.setPen(colours["muted"])
            axis.setTextPen(colours["text"])
            axis.setTickFont(self.widget.font())
            axis.setStyle(maxTickLevel=1)
            axis.setLabel(escape(one_line(quantity.title)), color=colours["text"], **{"font-size": f"{em()}px"})
        self.item.getAxis("left").setLogMode(plot.is_log)
        self._marks.setPen(pg.mkPen(colours["muted"], style=Qt.PenStyle.DotLine))
        for line in self._lines:
            self.item.removeItem(line)
        self._lines, legend = [], []
        for index, curve in enumerate(curves):
            colour = QColor(colours["muted"]) if index < faint else ink(curve.colour, theme)
            if curve.style == "dots":
                line = Points(colour, float(is_everyday))  # only in an everyday system is 1e-11 surely rounding
            else:
                dashes = Qt.PenStyle.DashLine if curve.style == "guide" else Qt.PenStyle.SolidLine
                line = pg.PlotCurveItem(pen=pg.mkPen(colour, style=dashes), antialias=True)
            self.item.addItem(line)
            self._lines.append(line)
            if index >= faint and 1 < len(plot.curves) <= 6 and curve.style != "dots":
                legend.append(f"<span style='color: {colour.name()}'>― {escape(curve.label)}</span>")
        self.item.setTitle(" &nbsp;".join(legend), size=f"{em(0.95)}px")  # above the curves, not over them
        self.item.titleLabel.setMaximumHeight(height := em(1.6 if legend else 0.5))
        self.item.layout.setRowFixedHeight(0, height)
        self.item.setRange(xRange=plot.x_range or (-1, 1), yRange=(-1, 1))
        self.item.enableAutoRange(x=plot.x_range is None, y=True)

    def clear(self) -> None:
        for line in self._lines if self.plot else ():
            line.setData(np.empty(0), np.empty(0))
        self.plot = None

    def on_click(self, action: Callable[[float, float], None]) -> None:
        def clicked(event: Any) -> None:
            if self.item.vb.sceneBoundingRect().contains(event.scenePos()):
                place = self.item.vb.mapSceneToView(event.scenePos())
                action(place.x(), place.y())

        self.widget.scene().sigMouseClicked.connect(clicked)
        self.widget.setCursor(Qt.CursorShape.CrossCursor)

    def save_button(self) -> QPushButton:
        def ask() -> None:
            if self.plot and (path := ask_where_to_save(self.widget, "plot", (".png", ".csv"))):
                self.save(path)

        return button("Save…", ask, "As a picture, or as CSV")

    def save(self, path: Path) -> None:
        """As a picture, or as a table with a row for each point."""
        with replacing(path) as file:
            file.write(self._table().encode() if path.suffix.lower() == ".csv" else self._picture())

    def _table(self) -> str:
        assert self.plot
        text = io.StringIO()
        table = csv.writer(text, lineterminator="\n")
        table.writerow(["curve", one_line(self.plot.x.title), one_line(self.plot.y.title)])
        for curve in self.plot.curves:
            points = zip(curve.x.tolist(), curve.y.tolist(), strict=True)
            table.writerows((curve.label, x, y) for x, y in points if np.isfinite(x + y))
        return text.getvalue()

    def _picture(self) -> bytes:
        size = self.widget.viewport().size()
        image = QImage(PICTURE_WIDTH, PICTURE_WIDTH * size.height() // size.width(), QImage.Format.Format_RGB32)
        for line in self._lines:  # hairlines would be lost in a picture this large
            (line.pen if isinstance(line, Points) else line.opts["pen"]).setWidthF(3)
        with QPainter(image) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
            painter.fillRect(image.rect(), self.widget.backgroundBrush())
            self.widget.scene().render(painter, QRectF(image.rect()), self.item.sceneBoundingRect())
        self._styled_for = None
        buffer = QBuffer()
        image.save(buffer, "PNG")
        return bytes(buffer.data().data())
