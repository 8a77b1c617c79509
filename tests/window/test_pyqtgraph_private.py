"""The undocumented parts of pyqtgraph that the window relies on still do what it expects."""

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QFont, QImage, QPainter

from support.display import pixels_of


@pytest.fixture
def private(app):
    from pendula.window.widgets import pyqtgraph_private

    return pyqtgraph_private


@pytest.fixture
def plot_item(app):
    import pyqtgraph as pg

    widget = pg.PlotWidget()
    widget.resize(300, 300)
    widget.show()
    yield widget.getPlotItem()
    widget.close()


def test_points_become_a_polygon(private):
    polygon = private.polygon_of(np.array([1 + 2j, 3 + 4j]))
    assert [(point.x(), point.y()) for point in polygon] == [(1, 2), (3, 4)]
    assert private.polygon_of(np.empty(0, complex)).isEmpty()


def test_separate_lines_are_drawn(private):
    image = QImage(8, 8, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.white)
    with QPainter(image) as painter:
        private.draw_lines(painter, np.array([1 + 2j, 1 + 5j]), np.array([6 + 2j, 6 + 5j]))
    black_rows, _ = np.nonzero(pixels_of(image)[..., 0] == 0)
    assert set(black_rows) == {2, 5}


def test_an_axis_tells_its_labels_font_and_scale(private, plot_item):
    axis = plot_item.getAxis("left")
    plot_item.setYRange(0, 100)
    assert {"0", "100"} <= set(private.tick_labels(axis))
    assert private.tick_font(axis) == axis.font()
    axis.setTickFont(QFont("Sans", 31))
    assert private.tick_font(axis).pointSize() == 31
    assert not private.is_logarithmic(axis)
    axis.setLogMode(True)
    assert private.is_logarithmic(axis)


def test_a_plot_takes_margins_and_an_axis_its_width(private, plot_item, app):
    private.set_margins(plot_item, 20, 0, 0, 0)
    private.fix_width(plot_item.getAxis("left"), 70)
    app.processEvents()
    assert plot_item.getViewBox().geometry().left() == pytest.approx(90, abs=1)


def test_the_button_that_shows_all_is_heard(private, plot_item):
    clicks = []
    private.on_show_all(plot_item, lambda: clicks.append(True))
    plot_item.autoBtn.mouseClickEvent(None)
    assert clicks == [True]


def test_a_region_has_two_edges(private):
    import pyqtgraph as pg

    region = pg.LinearRegionItem((2, 5))
    assert [edge.value() for edge in private.edges_of(region)] == [2, 5]


@pytest.mark.parametrize("decades", [0.5, 1, 3, 12])
def test_the_labels_of_a_log_scale_have_room(app, monkeypatch, decades):
    from pendula.window.widgets import graph

    monkeypatch.setattr(graph, "em", lambda: 12)
    axis = graph.TickAxis("left")
    axis.setLogMode(True)
    ticks = np.unique([tick for _, level in axis.tickValues(-decades, 0, 400) for tick in level])
    assert len(ticks) >= 3
    assert np.diff(ticks).min() * 400 / decades > 12
