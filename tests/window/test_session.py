"""Who owns the experiment, and time far from everyday scales."""

from types import SimpleNamespace

import numpy as np
import pytest
from PyQt6.QtCore import QEvent, QObject, QSignalBlocker

from pendula.experiment.experiment import Experiment
from pendula.model.values import OptionalNumber
from pendula.plots.plot import Curve, Plot, Quantity
from pendula.window.panes.transport import time_text
from pendula.window.state import loading
from pendula.window.state.clock import FRAME_MS, IDLE_MS
from pendula.window.state.document import Document
from pendula.window.widgets.fields import field_for


def announcements(session):
    seen = []
    session.changed.connect(lambda: seen.append(session.experiment))
    return seen


def test_a_player_may_start_with_another_experiment_than_was_asked_for(user, monkeypatch):
    session = user.session
    start = loading.start_player

    def start_faster(experiment, *arguments):
        return start(experiment.changed(run={"speed": 2}), *arguments)

    monkeypatch.setattr(loading, "start_player", start_faster)
    seen = announcements(session)
    asked = session.experiment.changed({"theta1": 1})
    session.open(Document(asked))
    assert session.experiment is asked
    user.settle()
    assert seen[-1] is session.experiment is session.player.experiment
    assert user.window.transport.speed.currentText() == "2×"


def test_rewinding_across_a_change_is_announced(user):
    session = user.session
    user.until(lambda: session.player.time > 0.1)
    session.edit("values", "g", 3)
    session.clock.set_playing(False)
    seen = announcements(session)
    session.clock.go_to(0.05)
    user.frames()
    assert [experiment.values["g"] for experiment in seen] == [9.81]


@pytest.mark.parametrize("tempo", [1e-20, 3.156e7, 1e20])
def test_the_transport_follows_the_tempo(user, monkeypatch, tempo):
    session = user.session
    transport = user.window.transport
    moves = []
    session.clock.set_playing(False)
    monkeypatch.setattr(Experiment, "tempo", tempo, raising=False)
    session.changed.emit()
    speeds = [transport.speed.itemData(i) for i in range(transport.speed.count())]
    assert {tempo, 10 * tempo, session.experiment.run.speed} <= set(speeds)
    assert transport.speed.currentData() == session.experiment.run.speed

    # A stand-in for the run, so that only the window's own arithmetic is tested.
    playback = SimpleNamespace(
        changes=[], earliest=0.0, furthest=9 * tempo, run=SimpleNamespace(time=2 * tempo)
    )
    with monkeypatch.context() as patch, QSignalBlocker(session), QSignalBlocker(session.clock):
        patch.setattr(session.player, "playback", playback)
        patch.setattr(session.player, "play_to", lambda time: moves.append(("play", time / tempo)))
        patch.setattr(session.player, "jump_to", lambda time: moves.append(("jump", time / tempo)))
        for move in (
            session.clock.step,
            lambda: session.clock.step(-1),
            lambda: session.clock.go_to(8 * tempo),
        ):
            move()
            session.clock._tick()
        transport.follow()
        middle = transport.timeline.x_of(15 * tempo)
    assert [(how, round(time, 9)) for how, time in moves] == [
        ("play", 2.01),
        ("jump", 1.99),
        ("jump", 8),
    ]
    assert float(transport.time_entry.text()) / tempo == pytest.approx(2)
    assert middle == pytest.approx(transport.timeline.width() / 2)


@pytest.mark.parametrize(
    ("seconds", "tempo", "text"),
    [
        (1.5, 1, "1.500"),
        (1.5e-13, 1e-13, "1.5000e-13"),
        (3.15e7, 1e7, "3.1500e7"),
        (12345, 1e4, "12345"),
        (0, 9, "0"),
    ],
)
def test_the_clock(seconds, tempo, text):
    assert time_text(seconds, tempo, 3) == text


def test_a_section_of_a_molecule_is_not_taken_for_rounding(user):
    from pendula.window.widgets.graph import Graph

    graph = Graph()
    x = np.array([-1e-11, 1e-11])
    axis = Quantity("x", "m")
    for is_order_one, reach in ((True, 1e-3), (False, 1e-11)):
        graph.draw(
            Plot(axis, axis, [Curve("", (1, 1, 1), x, x, "dots")]),
            "dark",
            is_order_one=is_order_one,
        )
        assert graph.view_box.childrenBounds()[0][1] / reach == pytest.approx(1)


@pytest.mark.parametrize("unit", ["s", "rad"])
def test_an_optional_number_shows_and_takes_none(user, unit):
    declared = OptionalNumber("a", None, "", unit=unit, slider=(0, 1))
    typed = []
    field = field_for(declared)
    field.edited.connect(lambda text: typed.append(declared.read(text)))
    field.display(None)
    assert field.entry.text() == "none"
    for text in ("None", "", "0"):
        field.entry.entered.emit(text)
    assert typed == [None, None, 0]


class Paints(QObject):
    def __init__(self):
        super().__init__()
        self.widgets = []

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.widgets.append(watched)
        return False


@pytest.mark.parametrize(
    "keys", [["space"], ["space", "p"], ["m"]], ids=["paused", "with plots", "a finished map"]
)
def test_a_window_at_rest_ticks_slowly_and_paints_nothing(app, user, keys):
    session = user.session
    paints = Paints()
    ticks = []
    session.apply(session.experiment.changed(map={"size": 16, "time": 0.1}))
    user.press(*keys)
    user.until(lambda: session.clock._timer.interval() == IDLE_MS)
    session.clock.ticked.connect(lambda: ticks.append(session.clock._timer.interval()))
    app.installEventFilter(paints)
    user.until(lambda: len(ticks) >= 3)
    app.removeEventFilter(paints)
    assert paints.widgets == []
    assert set(ticks) == {IDLE_MS}
    session.clock.step()
    assert session.clock._timer.interval() == FRAME_MS
