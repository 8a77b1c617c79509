"""Graphs of a recording: one with a line at the present, and one on which a stretch is chosen."""

import math
from typing import Any

import pyqtgraph as pg
from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtGui import QColor

from pendula.plots.plot import Plot
from pendula.window.widgets.graph import Graph
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import COLOURS, em


class StillGraph(Graph):
    """Its many points seldom change, so Qt keeps a picture of them."""

    def __init__(self) -> None:
        super().__init__()
        self._curves.setCacheMode(self._curves.CacheMode.DeviceCoordinateCache)
        self.setMinimumHeight(em(5))

    def show_all(self) -> None:
        self.item.enableAutoRange()


class TimeGraph(StillGraph):
    def __init__(self) -> None:
        super().__init__()
        self.present: Any = pg.InfiniteLine()
        self.item.addItem(self.present, ignoreBounds=True)
        self._group = [self]  # whose time axes line up
        for changed in (self.item.vb.sigYRangeChanged, self.item.vb.sigResized):
            changed.connect(self._line_up)

    def draw(self, plot: Plot, theme: str, is_everyday: bool = True, hint: str = "") -> None:
        super().draw(plot, theme, is_everyday, hint)
        self.present.setPen(COLOURS[theme]["muted"])
        self._line_up()

    def _line_up(self) -> None:
        """With room for the title and the widest label of any."""
        axes = [each.item.getAxis("left") for each in self._group]
        width = max(em(4.6), em(2.2) + max(each.widest_label() for each in axes))
        for axis in axes:
            if axis.fixedWidth != width:
                axis.setWidth(width)

    def go_with(self, other: "TimeGraph") -> None:
        """As the user zooms it. pyqtgraph's own link would stop both from following their curves."""
        self._group.append(other)
        other.item.vb.sigRangeChangedManually.connect(
            lambda: self.item.setXRange(*other.item.viewRange()[0], padding=0)
        )
        other.item.autoBtn.clicked.connect(self.show_all)

    def hide_times(self) -> None:
        """The graph below has them."""
        self.item.getAxis("bottom").showLabel(False)
        self.item.getAxis("bottom").setStyle(showValues=False)


class StretchGraph(StillGraph):
    chosen = signal(begin=object, end=object)  # None for an end of the recording

    def __init__(self) -> None:
        super().__init__()
        self.region: Any = pg.LinearRegionItem(swapMode="block")
        self.region.setZValue(-1)
        self.item.addItem(self.region, ignoreBounds=True)
        self.region.sigRegionChangeFinished.connect(self._dragged)
        self._whole = 0.0, 1.0

    def draw_stretch(self, plot: Plot, theme: str, begin: float | None, end: float | None) -> None:
        times = plot.curves[0].x
        has_time = plot.x.column == "t" and len(times) > 1
        self.draw(plot, theme, hint="Drag the edges of the stretch to use" * has_time)
        self.region.setVisible(has_time)
        if not has_time:
            return
        if (whole := (float(times[0]), float(times[-1]))) != self._whole:
            self.show_all()
        self._whole, accent = whole, QColor(COLOURS[theme]["accent"])
        for line in self.region.lines:
            line.setPen(accent, width=3)
            line.setHoverPen(COLOURS[theme]["text"], width=3)
        accent.setAlpha(36)
        self.region.setBrush(accent)
        self.region.setHoverBrush(accent)
        with QSignalBlocker(self.region):
            self.region.setBounds(self._whole)
            self.region.setRegion(
                [
                    own if each is None else each
                    for each, own in zip((begin, end), self._whole, strict=True)
                ]
            )

    def _dragged(self) -> None:
        """To the digits that a hand can mean."""
        (low, high), (first, last) = self.region.getRegion(), self._whole
        left, right = self.item.vb.viewRange()[0]
        digits = 3 - math.ceil(math.log10(right - left) - 0.5)
        self.chosen.emit(
            round(low, digits) if low > first else None,
            round(high, digits) if high < last else None,
        )
