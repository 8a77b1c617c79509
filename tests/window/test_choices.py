"""Every item of every menu and drop-down is taken from the window itself, and used once.

An exception in a slot or a draw fails the test, as does a complaint on the banner that is not listed here.
"""

import pytest
from PyQt6.QtCore import QEvent
from PyQt6.QtWidgets import QApplication, QComboBox, QDialog, QFileDialog, QPushButton

from pendula.experiment import catalogue
from pendula.window.menus import INSTRUMENTS
from support.swings import angle_file, with_recording

SMALL_MAP = {"size": 12, "time": 0.5}


@pytest.fixture
def complaints(user, reply, monkeypatch):
    reply("Discard")
    for dialog in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, dialog, lambda *_: ("", ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: "")
    said = []
    notice = user.window.notice
    notice.said.connect(lambda: said.append(notice.text.text()))
    return said


def drawn(user):
    user.until(lambda: not user.session.is_loading)
    user.frames()
    user.draw()


def items_of(menu):
    menu.aboutToShow.emit()  # some are filled only then
    for action in menu.actions():
        if action.menu():
            yield from items_of(action.menu())
        elif not action.isSeparator():
            yield action


def menus_of(user):
    return {menu.text().replace("&", ""): menu.menu() for menu in user.window.menuBar().actions()}


def test_every_item_of_every_menu(user, complaints):
    user.session.apply(user.session.experiment.changed(map=SMALL_MAP))
    used = []
    for title, menu in menus_of(user).items():
        if title == "Scene":
            continue
        for action in items_of(menu):
            if action.text() == "&Quit":
                continue
            for _ in range(2 if action.isCheckable() else 1):  # on, and off again
                action.trigger()
                drawn(user)
            used.append(action.text())
            if dialog := QApplication.activeModalWidget():
                dialog.close()
    assert len(used) > 50
    assert complaints == []


def test_every_item_of_the_scene_menu(user, complaints, monkeypatch):
    """Each scene and preset is drawn by tests/render, so here it is enough that the right one is asked for."""
    opened = []
    user.window.documents.begin_typed(catalogue.gallery()["pendulum"].read_text("utf-8"), "")
    user.settle()
    monkeypatch.setattr(
        user.session, "open", lambda document, *_, **__: opened.append(document.experiment)
    )
    actions = list(items_of(menus_of(user)["Scene"]))
    for action in actions:
        action.trigger()
        if isinstance(dialog := QApplication.activeModalWidget(), QDialog):
            dialog.close()
    assert {experiment.name for experiment in opened} == {*catalogue.scene_names(), "system"}
    assert len(actions) - len(opened) == 3  # Browse, Edit and Add Part open nothing
    assert complaints == []


def use_drop_downs(user, within, caught_up=lambda: None):
    """Choosing may build the widgets again, so each is found afresh. Returns the items' texts."""

    def combos():
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        return within.findChildren(QComboBox)

    def choose(place, index):
        if place < len(combos()) and index < (combo := combos()[place]).count():
            used.append(combo.itemText(index))
            combo.setCurrentIndex(index)
            combo.activated.emit(index)
            combo.textActivated.emit(combo.itemText(index))
            drawn(user)
            caught_up()

    used = []
    for place in range(len(combos())):
        first = combos()[place].currentIndex()
        count = combos()[place].count()
        for index in [*range(count), max(first, 0)]:
            choose(place, index)
    return set(used)


@pytest.mark.parametrize("show", ["motion", "map"])
def test_every_drop_down_of_the_panel(user, complaints, show):
    user.session.apply(
        user.session.experiment.changed(map=SMALL_MAP, view={"fan": 3}).showing(show)
    )
    drawn(user)
    for heading in user.window.panel.findChildren(QPushButton):
        if heading.text().startswith("▸"):
            heading.click()

    def finished():
        if show == "map":
            user.session.player.seek(SMALL_MAP["time"], lambda _: None)
            user.draw()

    used = use_drop_downs(user, user.window.panel, finished)
    used |= use_drop_downs(user, user.window.transport)
    if show == "map":
        assert used >= {"colorwheel", "log", "numba", "lyapunov"}
    else:
        assert used >= {"gauss", "exposure", "lqr"}
    assert [
        text for text in complaints if "controller" not in text and "axes must differ" not in text
    ] == []


@pytest.mark.parametrize("title", [title for _, title, _ in INSTRUMENTS])
def test_every_drop_down_of_an_instrument(user, complaints, tmp_path, title):
    if title == "Fit":
        user.window.documents.begin(with_recording("pendulum", angle_file(tmp_path / "a.csv")))
    else:
        user.open("driven-pendulum")
    user.settle()
    user.window.dock.show_instrument(title)
    user.settle()
    pane = user.window.dock.tabs.panes[title]
    if title == "Fit":
        user.until(pane.fitting.isVisible)
        user.push("Columns", pane)
        user.until(lambda: pane.columns.rows)
    used = use_drop_downs(user, pane, user.window.dock.tabs.follow)
    assert bool(used) == (title not in ("Lyapunov", "Modes"))
    assert complaints == []
