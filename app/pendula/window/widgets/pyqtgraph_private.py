"""Every use of the parts of pyqtgraph that it does not document.

They may change in any release, which is why pyproject.toml bounds its version. After an upgrade,
tests/window/test_pyqtgraph_private.py shows which have.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt6.QtCore import QLineF
from PyQt6.QtGui import QFont, QPainter

# Points in pixels as x + iy, which NumPy works through several times faster than rows of two.
Pixels = NDArray[np.complex128]


def polygon_of(points: Pixels) -> Any:
    """Copy finite `points` into a QPolygonF, without a loop in Python."""
    polygon = pg.functions.create_qpolygonf(len(points))
    if len(points):
        pg.functions.ndarray_from_qpolygonf(polygon)[:] = points.view(float).reshape(-1, 2)
    return polygon


def draw_lines(painter: QPainter, starts: Pixels, ends: Pixels) -> None:
    """Have `painter` draw a line from each of `starts` to each of `ends`, in one call to Qt."""
    lines = pg.Qt.internals.PrimitiveArray(QLineF, 4)
    lines.resize(len(starts))
    rows = lines.ndarray().view(complex)
    rows[:, 0] = starts
    rows[:, 1] = ends
    painter.drawLines(*lines.drawargs())


def is_logarithmic(axis: Any) -> bool:
    """Say whether an AxisItem, `axis`, has a log scale."""
    return bool(axis.logMode)


def tick_labels(axis: Any) -> list[str]:
    """Give the labels that an upright AxisItem, `axis`, has at its present range and height."""
    low, high = axis.range
    labels = []
    for spacing, values in axis.tickValues(low, high, axis.height()):
        labels += axis.tickStrings(values, 1, spacing)
    return labels


def tick_font(axis: Any) -> QFont:
    """Give the font in which an AxisItem, `axis`, writes its labels."""
    font: QFont = axis.style["tickFont"] or axis.font()
    return font


def fix_width(axis: Any, width: int) -> None:
    """Give an AxisItem, `axis`, that `width` in pixels. It is laid out again only for a new one."""
    if axis.fixedWidth != width:
        axis.setWidth(width)


def set_margins(plot_item: Any, left: int, top: int, right: int, bottom: int) -> None:
    """Leave so many pixels at the `left`, `top`, `right` and `bottom` of a `plot_item`."""
    plot_item.layout.setContentsMargins(left, top, right, bottom)


def on_show_all(plot_item: Any, action: Callable[[], None]) -> None:
    """Call `action` when the user clicks the "A" in the corner of a `plot_item`."""
    plot_item.autoBtn.clicked.connect(action)


def edges_of(region: Any) -> list[Any]:
    """Give the two InfiniteLines that bound a LinearRegionItem, `region`."""
    return list(region.lines)
