"""A pyqtgraph plot in the window's style, which draws a `Plot` and exports it as CSV."""

import csv
import io
import math
import time
from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QFontMetrics
from PyQt6.QtWidgets import QLabel, QSizePolicy, QWidget

from pendula.files.tables import as_cell
from pendula.plots.plot import AxisLimits, Plot
from pendula.views.text import one_line
from pendula.window.widgets import pyqtgraph_private
from pendula.window.widgets.basic import column_in
from pendula.window.widgets.plot_layers import BackdropLayer, CurveLayer
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import COLOURS, em, line_colour
from pendula.window.widgets.wording import with_minus_signs

MAX_LINES_IN_LEGEND = 6
ROUND_SPACINGS = (5, 10, 20, 50, 100, 200)  # of ticks, times a power of ten
DEGREE_SPACINGS = (30, 45, 90, 180)
# On a log scale, the leading digits that have ticks, if a decade has at least so many ems.
LOG_DIGITS = ((30, range(1, 11)), (5, (1, 2, 5, 10)))


class TickAxis(pg.AxisItem):  # type: ignore[misc]
    """An axis with one level of ticks, as close together as their labels allow.

    Attributes:
        is_angle: Whether it is in degrees, so that its ticks go by parts of a full turn.
    """

    is_angle = False

    def __init__(self, side: str) -> None:
        self._is_horizontal = side == "bottom"
        super().__init__(side)

    def tickSpacing(self, low: float, high: float, pixels: float) -> Any:
        """Choose the ticks for the range from `low` to `high`, which is so many `pixels` long.

        Returns:
            A list of (spacing, offset), one for each level of ticks.
        """
        units_per_em = abs(high - low) * em() / max(pixels, 1)
        if pyqtgraph_private.is_logarithmic(self) or not 0 < units_per_em < math.inf:
            return super().tickSpacing(low, high, pixels)
        power_of_ten = 10.0 ** math.floor(math.log10(units_per_em))
        spacings = [factor * power_of_ten for factor in ROUND_SPACINGS]
        # At this zoom, labels are about 30° to 180° apart, so prefer parts of a full turn.
        if self.is_angle and 6 < units_per_em < 40:
            spacings = [*DEGREE_SPACINGS, *spacings]
        for spacing in spacings:
            if spacing >= units_per_em * self._ems_per_label(low, high, spacing):
                return [(spacing, 0)]
        return [(spacings[-1], 0)]

    def logTickValues(self, low: float, high: float, pixels: float, usual: Any) -> Any:
        """Choose the ticks of a log scale, with no more between the powers of ten than fit.

        Args:
            low: The logarithm at one end.
            high: That at the other.
            pixels: The axis's length.
            usual: The levels of ticks that a linear scale would have.
        """
        levels = super().logTickValues(low, high, pixels, usual)
        ems_per_decade = pixels / em() / max(high - low, 1e-9)
        digits = next((some for least, some in LOG_DIGITS if ems_per_decade >= least), (1, 10))
        return [
            (spacing, [tick for tick in ticks if round(10 ** (tick % 1)) in digits])
            for spacing, ticks in levels
        ]

    def _ems_per_label(self, low: float, high: float, spacing: float) -> float:
        """Estimate the room, in ems, that a label needs along the axis.

        The axis runs from `low` to `high`, with ticks `spacing` apart. Labels near its ends are
        longest. On an upright axis their length does not matter.
        """
        letters = 1
        if self._is_horizontal:
            ticks = []
            for end in (low, high):
                nearest = round(end / spacing)
                ticks += [spacing * nearest, spacing * (nearest + 1)]
            letters = max(len(label) for label in self.tickStrings(ticks, 1, spacing))
        return max(2.2, 1.3 + 0.65 * letters)

    def tickStrings(self, *arguments: Any) -> list[str]:
        """Label the ticks as pyqtgraph does for these `arguments`, but with true minus signs."""
        return [with_minus_signs(label) for label in super().tickStrings(*arguments)]

    def widest_label(self) -> int:
        """Measure the widest label of an upright axis, in pixels."""
        metrics = QFontMetrics(pyqtgraph_private.tick_font(self))
        labels = pyqtgraph_private.tick_labels(self)
        return max((metrics.horizontalAdvance(label) for label in labels), default=0)


class TimedPlotWidget(pg.PlotWidget):  # type: ignore[misc]
    """A PlotWidget that notes in `paint_seconds` how long its last picture took."""

    paint_seconds = 0.0

    def paintEvent(self, event: object) -> None:
        """Handle the paint `event` as usual, and time it."""
        begun = time.perf_counter()
        super().paintEvent(event)
        self.paint_seconds = time.perf_counter() - begun


class Graph(QWidget):
    """A plot that the user can zoom, with its legend above it.

    Attributes:
        cleared: Emitted when the user clicks the legend's link to clear the earlier runs.
        plot: What is on show, if anything.
        is_bold: Whether to draw for a projector: with wider lines, and without hints.
        widget: pyqtgraph's PlotWidget.
        item: Its PlotItem, which has the axes.
        view_box: Its ViewBox, which has the ranges in view.
    """

    cleared = signal()

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self.is_bold = False
        self._styled_for: object = None

        axes = {side: TickAxis(side) for side in ("bottom", "left")}
        self.widget: Any = TimedPlotWidget(background=None, enableMenu=False, axisItems=axes)
        # With its own size ignored, two graphs share their room evenly.
        self.widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.item: Any = self.widget.getPlotItem()
        self.view_box: Any = self.item.getViewBox()
        for axis in axes.values():
            # This must come before the axis has a label, or it would scale its ticks for good.
            axis.enableAutoSIPrefix(False)

        self._backdrop = BackdropLayer()
        self._change_marks: Any = pg.VTickGroup(yrange=(0, 1))
        self._curves = CurveLayer()
        self.item.addItem(self._backdrop, ignoreBounds=True)
        self.item.addItem(self._change_marks, ignoreBounds=True)
        self.item.addItem(self._curves, ignoreBounds=False)
        self.view_box.setDefaultPadding(0.012)

        self.legend = _legend_label()
        self.legend.linkActivated.connect(self.cleared)
        column = column_in(self, spacing=0)
        column.addWidget(self.legend)
        column.addWidget(self.widget, 1)

    def draw(self, plot: Plot, theme: str, is_order_one: bool = True, hint: str = "") -> None:
        """Show a plot. The user's zoom is kept while the quantities on the axes stay the same.

        Args:
            plot: What to show.
            theme: "dark" or "light".
            is_order_one: Whether the system's numbers are about 1. Only then is a spread of 1e-11
                surely rounding.
            hint: Words for the end of the legend.
        """
        if not self.plot or (plot.x, plot.y) != (self.plot.x, self.plot.y):
            self.item.setRange(xRange=(-1, 1), yRange=(-1, 1))
            self.item.enableAutoRange()
        style = (plot.x, plot.y, theme, self.is_bold, em())
        if style != self._styled_for:
            self._styled_for = style
            self._apply_style(plot, theme)
        legend = self._legend_html(plot, theme, hint)
        self.legend.setText(legend)
        self.legend.setVisible(bool(legend))
        if self.plot is None or plot.marks != self.plot.marks:
            # These are the times at which a value was changed.
            self._change_marks.setXVals(list(plot.marks))
        # Dots whose spread is tiny beside this size, or beside their own, are not magnified.
        self._curves.usual_size = 1.0 if is_order_one else 0.0
        self._display(plot, theme)
        # Find the new range now. One that is found only while painting is painted twice.
        self.widget.scene().prepareForPaint()

    def clear(self) -> None:
        """Show no plot, and no axes."""
        self.legend.hide()
        self._display(None, self._curves.theme)

    def _display(self, plot: Plot | None, theme: str) -> None:
        self.plot = plot
        self.item.setVisible(plot is not None)
        self._backdrop.display(plot, theme, self.is_bold)
        self._curves.display(plot, theme, self.is_bold)

    def _apply_style(self, plot: Plot, theme: str) -> None:
        """Set the colours, the fonts and the axes' titles."""
        colours = COLOURS[theme]
        self.widget.setBackground(colours["field"])
        self.legend.setStyleSheet(
            f"background: {colours['field']}; color: {colours['muted']}; padding-top: 3px"
        )
        title_style = {"color": colours["text"], "font-size": f"{em()}px"}
        for side, quantity in (("bottom", plot.x), ("left", plot.y)):
            axis = self.item.getAxis(side)
            axis.is_angle = quantity.unit == "°"
            axis.setPen(colours["muted"], width=2 if self.is_bold else 1)
            axis.setTextPen(colours["text"])
            axis.setTickFont(self.widget.font())
            axis.setStyle(maxTickLevel=1, hideOverlappingLabels=False)
            axis.setLabel(escape(one_line(quantity.title)), **title_style)
        self.item.getAxis("left").setLogMode(plot.is_log)
        pyqtgraph_private.set_margins(self.item, em(0.3), em(0.7), em(1.3), em(0.3))
        self._change_marks.setPen(pg.mkPen(colours["muted"], style=Qt.PenStyle.DotLine))

    def _legend_html(self, plot: Plot, theme: str, hint: str) -> str:
        """Write the legend: the curves, any fan, and then the earlier runs or else the hint."""
        entries = _curve_entries(plot, theme)
        # A fan is many copies of the run from nearby starts. Four of its colours stand for it.
        if plot.cloud:
            samples = np.linspace(0, len(plot.cloud.x) - 1, 4).astype(int)
            bullets = [
                _coloured("•", line_colour(colour, theme).name())
                for colour in plot.cloud.colours[samples]
            ]
            entries.append("".join(bullets) + "&nbsp;fan")
        if plot.earlier:
            link = "" if self.is_bold else "&nbsp;(<a href='clear'>clear</a>)"
            entries.append("―&nbsp;earlier&nbsp;runs" + link)
        elif hint and not self.is_bold:
            entries.append(_coloured(hint, COLOURS[theme]["muted"]))
        return " &nbsp; ".join(entries)

    @property
    def zoom(self) -> tuple[AxisLimits, AxisLimits] | None:
        """The ranges of x and y in view if the user has chosen them, and else None."""
        if all(self.view_box.autoRangeEnabled()):
            return None
        (left, right), (bottom, top) = self.view_box.viewRange()
        return (left, right), (bottom, top)

    def on_click(self, action: Callable[[float, float], None]) -> None:
        """Call `action` with the x and y, in the axes' units, of each left click in the plot."""

        def handle_click(event: Any) -> None:
            if event.button() != Qt.MouseButton.LeftButton or event.isAccepted():
                return
            if self.plot and self.view_box.sceneBoundingRect().contains(event.scenePos()):
                point = self.view_box.mapSceneToView(event.scenePos())
                action(point.x(), point.y())

        self.widget.scene().sigMouseClicked.connect(handle_click)
        self.widget.setCursor(Qt.CursorShape.CrossCursor)

    def as_csv(self) -> str:
        """Write the plot as a table, with a row of (curve, x, y) for each finite point."""
        plot = self.plot
        assert plot
        series = [(curve.label, curve.x, curve.y) for curve in plot.curves]
        if plot.cloud:
            series.append(("fan", plot.cloud.x, plot.cloud.y))

        text = io.StringIO()
        table = csv.writer(text, lineterminator="\n")
        titles = [as_cell(one_line(quantity.title)) for quantity in (plot.x, plot.y)]
        table.writerow(["curve", *titles])
        for label, xs, ys in series:
            points = zip(xs.tolist(), ys.tolist(), strict=True)
            table.writerows((label, x, y) for x, y in points if np.isfinite(x + y))
        return text.getvalue()


def _legend_label() -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.RichText)
    label.setWordWrap(True)
    label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return label


def _curve_entries(plot: Plot, theme: str) -> list[str]:
    """Write the legend's entry, as HTML, for each curve that needs one.

    Guides always do. Lines do if there are a few to tell apart, and dots if the plot says so.

    A guide is a dashed line of reference.
    """
    to_tell_apart = sum(curve.style == "line" for curve in plot.curves)
    if plot.legend_names_dots:
        to_tell_apart += 1
    names_lines = 1 < to_tell_apart <= MAX_LINES_IN_LEGEND

    line_entries = []
    dot_entries = []
    for curve in plot.curves:
        colour = line_colour(curve.colour, theme).name()
        if curve.style == "guide":
            line_entries.append(_coloured(f"╍ {curve.label}", colour))
        elif curve.style == "line" and names_lines:
            line_entries.append(_coloured(f"━ {curve.label}", colour))
        elif curve.style == "dots" and plot.legend_names_dots:
            dot_entries.append(_coloured(f"● {curve.label}", colour))
    return line_entries + dot_entries


def _coloured(text: str, colour: str) -> str:
    """Give plain text as HTML in one colour, which does not wrap."""
    words = escape(text).replace(" ", "&nbsp;")
    return f"<span style='color: {colour}'>{words}</span>"
