"""Graphs of a recording: one with a line at the present, and one on which an interval is chosen."""

import math
from typing import Any

import pyqtgraph as pg
from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtGui import QColor

from pendula.plots.plot import Plot
from pendula.window.widgets import pyqtgraph_private
from pendula.window.widgets.graph import Graph
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import COLOURS, em


class CachedGraph(Graph):
    """A graph whose many points seldom change, so that Qt keeps a picture of them."""

    def __init__(self) -> None:
        super().__init__()
        self._curves.setCacheMode(self._curves.CacheMode.DeviceCoordinateCache)
        self.setMinimumHeight(em(5))

    def show_all(self) -> None:
        """Undo any zoom."""
        self.item.enableAutoRange()


class TimeGraph(CachedGraph):
    """A graph against time, with a line at the present. It can be lined up with another."""

    def __init__(self) -> None:
        super().__init__()
        self._present_line: Any = pg.InfiniteLine()
        self.item.addItem(self._present_line, ignoreBounds=True)
        self._linked = [self]
        self.view_box.sigYRangeChanged.connect(self._line_up)
        self.view_box.sigResized.connect(self._line_up)

    def draw(self, plot: Plot, theme: str, is_order_one: bool = True, hint: str = "") -> None:
        """Pass `plot`, `theme`, `is_order_one` and `hint` to `Graph.draw`, and align the axes."""
        super().draw(plot, theme, is_order_one, hint)
        self._present_line.setPen(COLOURS[theme]["muted"])
        self._line_up()

    def mark_present(self, time: float | None) -> None:
        """Put the line at `time`, or hide it for None."""
        self._present_line.setVisible(time is not None)
        if time is not None:
            self._present_line.setValue(time)

    def _line_up(self) -> None:
        """Give the linked graphs' left axes one width, with room for a title and any label."""
        axes = [graph.item.getAxis("left") for graph in self._linked]
        widest_label = max(axis.widest_label() for axis in axes)
        width = max(em(4.6), em(2.2) + widest_label)
        for axis in axes:
            pyqtgraph_private.fix_width(axis, width)

    def link_to(self, other: "TimeGraph") -> None:
        """Follow the time axis of an `other` graph, as the user zooms it.

        pyqtgraph's own link would stop both from following their curves.
        """

        def copy_time_range() -> None:
            (left, right), _ = other.view_box.viewRange()
            self.item.setXRange(left, right, padding=0)

        self._linked.append(other)
        other.view_box.sigRangeChangedManually.connect(copy_time_range)
        pyqtgraph_private.on_show_all(other.item, self.show_all)

    def hide_times(self) -> None:
        """Leave the time axis without its title and labels, as the graph below has them."""
        axis = self.item.getAxis("bottom")
        axis.showLabel(False)
        axis.setStyle(showValues=False)


class IntervalGraph(CachedGraph):
    """A graph of a whole column, with a shaded interval whose edges can be dragged.

    Attributes:
        chosen: Emitted after a drag with the two times. One at the recording's end is None.
    """

    chosen = signal(begin=object, end=object)

    def __init__(self) -> None:
        super().__init__()
        self._region: Any = pg.LinearRegionItem(swapMode="block")
        self._region.setZValue(-1)
        self.item.addItem(self._region, ignoreBounds=True)
        self._region.sigRegionChangeFinished.connect(self._emit_interval)
        self._recorded_span = (0.0, 1.0)

    def draw_interval(self, plot: Plot, theme: str, begin: float | None, end: float | None) -> None:
        """Draw a column, with the interval that is used if it is plotted against time.

        Args:
            plot: The column's plot.
            theme: "dark" or "light".
            begin: The interval's first time, in seconds, or None for the recording's.
            end: Its last time, likewise.
        """
        times = plot.curves[0].x
        has_time = plot.x.column == "t" and len(times) > 1
        self.draw(plot, theme, hint="Drag the edges of the stretch to use" if has_time else "")
        self._region.setVisible(has_time)
        if not has_time:
            return
        first = float(times[0])
        last = float(times[-1])
        if (first, last) != self._recorded_span:
            self._recorded_span = (first, last)
            self.show_all()
        self._colour_region(theme)
        interval = [first if begin is None else begin, last if end is None else end]
        with QSignalBlocker(self._region):
            self._region.setBounds(self._recorded_span)
            self._region.setRegion(interval)

    def _colour_region(self, theme: str) -> None:
        colours = COLOURS[theme]
        for edge in pyqtgraph_private.edges_of(self._region):
            edge.setPen(QColor(colours["accent"]), width=3)
            edge.setHoverPen(colours["text"], width=3)
        shade = QColor(colours["accent"])
        shade.setAlpha(36)
        self._region.setBrush(shade)
        self._region.setHoverBrush(shade)

    def _emit_interval(self) -> None:
        """Emit the dragged interval, rounded to about a thousandth of the time in view.

        An edge that is at the recording's own end is given as None.
        """
        low, high = self._region.getRegion()
        first, last = self._recorded_span
        (left, right), _ = self.view_box.viewRange()
        decimals = 3 - math.ceil(math.log10(right - left) - 0.5)
        begin = round(low, decimals) if low > first else None
        end = round(high, decimals) if high < last else None
        self.chosen.emit(begin, end)
