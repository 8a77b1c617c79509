"""A pyqtgraph plot in the window's style, which draws a `Plot` and exports it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QBuffer, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter

from pendula.files.output import replacing
from pendula.stage.plot import Curve, Plot
from pendula.window.style import COLOURS, em, ink

PICTURE_WIDTH = 1600
FAINTEST = 1e-17  # of the largest value on a log scale


class Graph:
    def __init__(self) -> None:
        self.widget: Any = pg.PlotWidget(enableMenu=False)
        self.item: Any = self.widget.getPlotItem()
        self.plot: Plot | None = None
        self._lines: list[Any] = []
        self._marks: Any = pg.VTickGroup(yrange=(0, 1))
        self._legend: Any = self.item.addLegend(offset=(4, 1), colCount=4, horSpacing=2, verSpacing=-6)
        self._dressed_for: object = None
        self.item.addItem(self._marks, ignoreBounds=True)
        self.widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def draw(self, plot: Plot, theme: str, faint: Sequence[Curve] = ()) -> None:
        curves = [*faint, *plot.curves]
        dress = (plot.x, plot.y, theme, len(faint), [each[:2] for each in curves], em())
        if dress != self._dressed_for:
            self._dressed_for = dress
            self._dress(plot, theme, curves, len(faint))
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

    def _dress(self, plot: Plot, theme: str, curves: Sequence[Curve], faint: int) -> None:
        colours = COLOURS[theme]
        self.widget.setBackground(colours["field"])
        for side, quantity in (("bottom", plot.x), ("left", plot.y)):
            axis = self.item.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setPen(colours["muted"])
            axis.setTextPen(colours["text"])
            axis.setTickFont(self.widget.font())
            axis.setStyle(maxTickLevel=1)
            axis.setLabel(quantity.title.replace("<", "&lt;"), color=colours["text"])
        self.item.getAxis("left").setLogMode(plot.is_log)
        self._marks.setPen(pg.mkPen(colours["muted"], style=Qt.PenStyle.DotLine))
        self._legend.clear()
        self._legend.setLabelTextColor(colours["text"])
        for line in self._lines:
            self.item.removeItem(line)
        self._lines = []
        for index, curve in enumerate(curves):
            colour = QColor(colours["muted"]) if index < faint else ink(curve.colour, theme)
            if curve.style == "dots":
                line = pg.ScatterPlotItem(pen=None, brush=colour, size=2.5)
            else:
                dashes = Qt.PenStyle.DashLine if curve.style == "guide" else Qt.PenStyle.SolidLine
                line = pg.PlotCurveItem(pen=pg.mkPen(colour, style=dashes), antialias=True)
            self.item.addItem(line)
            self._lines.append(line)
            if index >= faint and 1 < len(plot.curves) <= 6 and curve.style != "dots":
                self._legend.addItem(line, curve.label)
        self.item.enableAutoRange()

    def save(self, path: Path) -> None:
        """As a picture, or as a table with a row for each point."""
        with replacing(path) as file:
            file.write(self._table().encode() if path.suffix.lower() == ".csv" else self._picture())

    def _table(self) -> str:
        assert self.plot
        lines = [f"curve,{self.plot.x.title.replace(',', ' ')},{self.plot.y.title.replace(',', ' ')}"]
        for curve in self.plot.curves:
            points = zip(curve.x.tolist(), curve.y.tolist(), strict=True)
            lines += [f"{curve.label},{x!r},{y!r}" for x, y in points if np.isfinite(x + y)]
        return "\n".join(lines) + "\n"

    def _picture(self) -> bytes:
        size = self.widget.viewport().size()
        image = QImage(PICTURE_WIDTH, PICTURE_WIDTH * size.height() // size.width(), QImage.Format.Format_RGB32)
        for line in self._lines:  # hairlines would be lost in a picture this large
            if isinstance(line, pg.PlotCurveItem):
                line.opts["pen"].setWidthF(3)
        with QPainter(image) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
            painter.fillRect(image.rect(), self.widget.backgroundBrush())
            self.widget.scene().render(painter, QRectF(image.rect()), self.item.sceneBoundingRect())
        self._dressed_for = None
        buffer = QBuffer()
        image.save(buffer, "PNG")
        return bytes(buffer.data().data())
