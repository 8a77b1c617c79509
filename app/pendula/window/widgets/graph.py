"""A pyqtgraph plot in the window's style, which draws a `Plot` and exports it."""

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
from PyQt6.QtWidgets import QLabel, QSizePolicy, QVBoxLayout, QWidget

from pendula.files.tables import as_cell
from pendula.plots.plot import AxisLimits, Plot
from pendula.views.text import one_line
from pendula.window.widgets.plot_items import Backdrop, Curves
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import COLOURS, em, ink

MOST_IN_LEGEND = 6


class Ruler(pg.AxisItem):  # type: ignore[misc]
    is_angle = False

    def tickSpacing(self, low: float, high: float, pixels: float) -> Any:
        """As many as there is room to label. Degrees go by parts of a turn."""
        an_em = abs(high - low) * em() / max(pixels, 1)  # in the axis's units
        if self.logMode or not 0 < an_em < math.inf:
            return super().tickSpacing(low, high, pixels)
        steps = [each * 10.0 ** math.floor(math.log10(an_em)) for each in (5, 10, 20, 50, 100, 200)]
        steps = [30, 45, 90, 180, *steps] if self.is_angle and 6 < an_em < 40 else steps

        def fits(step: float) -> bool:
            ends = [step * (round(end / step) + more) for end in (low, high) for more in (0, 1)]
            letters = (
                max(map(len, self.tickStrings(ends, 1, step)))
                if self.orientation == "bottom"
                else 1
            )
            return step >= an_em * max(2.2, 1.3 + 0.65 * letters)

        return [(next(filter(fits, steps), steps[-1]), 0)]

    def tickStrings(self, *given: Any) -> list[str]:
        return [text.replace("-", "−") for text in super().tickStrings(*given)]

    def widest_label(self) -> int:
        """In pixels, for an upright axis."""
        levels, metrics = (
            self.tickValues(*self.range, self.height()),
            QFontMetrics(self.style["tickFont"] or self.font()),
        )
        labels = [text for step, values in levels for text in self.tickStrings(values, 1, step)]
        return max(map(metrics.horizontalAdvance, labels), default=0)


class Canvas(pg.PlotWidget):  # type: ignore[misc]
    painting = 0.0  # s that its last picture took

    def paintEvent(self, event: object) -> None:
        begun = time.perf_counter()
        super().paintEvent(event)
        self.painting = time.perf_counter() - begun


class Graph(QWidget):
    cleared = signal()  # the user wants the earlier runs gone

    def __init__(self) -> None:
        super().__init__()
        self.widget: Any = Canvas(
            enableMenu=False, axisItems={side: Ruler(side) for side in ("bottom", "left")}
        )
        self.item: Any = self.widget.getPlotItem()
        self.plot: Plot | None = None
        self.is_bold = False  # for a projector
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)  # type: ignore[call-overload]
        self._backdrop, self._curves = Backdrop(), Curves()
        self._marks: Any = pg.VTickGroup(yrange=(0, 1))
        self._styled_for: object = None
        for side in (
            "bottom",
            "left",
        ):  # only now: once an axis has a label, this would scale its ticks for good
            self.item.getAxis(side).enableAutoSIPrefix(False)
        for item in (self._backdrop, self._marks, self._curves):
            self.item.addItem(item, ignoreBounds=item is not self._curves)
        self.item.vb.setDefaultPadding(0.012)
        self.legend.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.widget.setSizePolicy(
            QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored
        )  # two share evenly
        self.legend.linkActivated.connect(self.cleared)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for stretch, widget in enumerate(
            (self.legend, self.widget)
        ):  # it is above the curves, not over them
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            column.addWidget(widget, stretch)

    def draw(self, plot: Plot, theme: str, is_everyday: bool = True, hint: str = "") -> None:
        if not self.plot or (plot.x, plot.y) != (self.plot.x, self.plot.y):
            self.item.setRange(xRange=(-1, 1), yRange=(-1, 1))
            self.item.enableAutoRange()
        if (style := (plot.x, plot.y, theme, self.is_bold, em())) != self._styled_for:
            self._styled_for = style
            self._style(plot, theme)
        self.legend.setText(text := self._legend(plot, theme, hint))
        self.legend.setVisible(bool(text))
        if self.plot is None or plot.marks != self.plot.marks:
            self._marks.setXVals(list(plot.marks))
        self._curves.usual_size = float(
            is_everyday
        )  # only in an everyday system is 1e-11 surely rounding
        self._display(plot, theme)
        self.widget.scene().prepareForPaint()  # a new range that is found only while painting is painted twice

    def _display(self, plot: Plot | None, theme: str) -> None:
        self.plot = plot
        for layer in (self._backdrop, self._curves):
            layer.display(plot, theme, self.is_bold)

    def _style(self, plot: Plot, theme: str) -> None:
        colours = COLOURS[theme]
        self.widget.setBackground(colours["field"])
        self.legend.setStyleSheet(
            f"background: {colours['field']}; color: {colours['muted']}; padding-top: 3px"
        )
        for side, quantity in (("bottom", plot.x), ("left", plot.y)):
            axis = self.item.getAxis(side)
            axis.is_angle = quantity.unit == "°"
            axis.setPen(colours["muted"], width=2 if self.is_bold else 1)
            axis.setTextPen(colours["text"])
            axis.setTickFont(self.widget.font())
            axis.setStyle(maxTickLevel=1, hideOverlappingLabels=False)
            axis.setLabel(
                escape(one_line(quantity.title)),
                color=colours["text"],
                **{"font-size": f"{em()}px"},
            )
        self.item.getAxis("left").setLogMode(plot.is_log)
        self.item.layout.setContentsMargins(em(0.3), em(0.7), em(1.3), em(0.3))
        self._marks.setPen(pg.mkPen(colours["muted"], style=Qt.PenStyle.DotLine))

    def _legend(self, plot: Plot, theme: str, hint: str) -> str:
        def entry(label: str, colour: str) -> str:
            return f"<span style='color: {colour}'>{escape(label).replace(' ', '&nbsp;')}</span>"

        curves = [curve for curve in plot.curves if curve.style != "dots"]
        lines = sum(curve.style == "line" for curve in curves)
        entries = [
            entry(
                f"{'╍' if curve.style == 'guide' else '━'} {curve.label}",
                ink(curve.colour, theme).name(),
            )
            for curve in curves
            if curve.style == "guide" or 1 < lines + plot.has_key <= MOST_IN_LEGEND
        ]
        dots = [curve for curve in plot.curves if curve.style == "dots" and plot.has_key]
        entries += [entry(f"● {curve.label}", ink(curve.colour, theme).name()) for curve in dots]
        if plot.cloud:
            colours = plot.cloud.colours[np.linspace(0, len(plot.cloud.x) - 1, 4).astype(int)]
            entries.append(
                "".join(entry("•", ink(each, theme).name()) for each in colours) + "&nbsp;fan"
            )
        if plot.earlier:
            entries.append(
                "―&nbsp;earlier&nbsp;runs"
                + "&nbsp;(<a href='clear'>clear</a>)" * (not self.is_bold)
            )
        elif hint and not self.is_bold:
            entries.append(entry(hint, COLOURS[theme]["muted"]))
        return " &nbsp; ".join(entries)

    def clear(self) -> None:
        self.legend.hide()
        self._display(None, self._curves.theme)

    @property
    def zoom(self) -> tuple[AxisLimits, AxisLimits] | None:
        """The ranges in view, if the user has chosen them."""
        across, up = map(tuple, self.item.vb.viewRange())
        return None if all(self.item.vb.autoRangeEnabled()) else (across, up)

    def on_click(self, action: Callable[[float, float], None]) -> None:
        def clicked(event: Any) -> None:
            is_plain = event.button() == Qt.MouseButton.LeftButton and not event.isAccepted()
            if (
                is_plain
                and self.plot
                and self.item.vb.sceneBoundingRect().contains(event.scenePos())
            ):
                place = self.item.vb.mapSceneToView(event.scenePos())
                action(place.x(), place.y())

        self.widget.scene().sigMouseClicked.connect(clicked)
        self.widget.setCursor(Qt.CursorShape.CrossCursor)

    def as_csv(self) -> str:
        """With a row for each point."""
        assert self.plot
        text = io.StringIO()
        table = csv.writer(text, lineterminator="\n")
        table.writerow(
            ["curve", *(as_cell(one_line(each.title)) for each in (self.plot.x, self.plot.y))]
        )
        series = [(curve.label, curve.x, curve.y) for curve in self.plot.curves]
        for label, xs, ys in series + ([("fan", *self.plot.cloud[:2])] if self.plot.cloud else []):
            table.writerows(
                (label, x, y)
                for x, y in zip(xs.tolist(), ys.tolist(), strict=True)
                if np.isfinite(x + y)
            )
        return text.getvalue()
