"""Dragging, the timeline, plots and ghosts."""

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import QPointF

import pendula
from pendula.files.sources import open_source
from pendula.views.drawing.drawables import Sprite
from support.motion import read_csv


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param("double-pendulum", marks=pytest.mark.scaled),
        "spherical-pendulum",
        "landscape",
        "cart-pole",
        "elastic-pendulum",
    ],
)
def test_a_body_lights_up_and_follows_the_pointer(new_user, scene):
    user = new_user(scene)
    user.press("space", "r")
    user.settle()
    # Somewhere it can go: where it is a moment later, or where the cart would be a metre on.
    player = user.session.motion
    body = 0 if scene == "cart-pole" else -1
    player.playback.go_to(0.45)
    goal = user.place_of((1, 0, 0)) if scene == "cart-pole" else user.body(body)
    player.jump_to(0)
    user.hover(user.view, (0.02, 0.98))
    user.frames()
    unlit = user.seen()
    user.hover(user.view, user.body(body))
    user.frames()
    assert (user.seen() - unlit).sum() > 2000
    lens = user.window.viewport.pointer(QPointF()).lens  # the new start may be framed otherwise
    user.drag(user.view, user.body(body), goal)
    user.settle()
    assert lens.project(
        player.view.bodies(user.session.player.playback.now)[body]
    ) == pytest.approx(goal, abs=0.01)
    assert not any(
        value for name, value in user.session.experiment.start.items() if name.endswith("_dot")
    )


@pytest.mark.parametrize("chart", ["stereographic", "angles"])
def test_the_spheres_marker_is_named_and_drags_the_bob(new_user, chart):
    user = new_user("spherical-pendulum")
    user.session.edit("values", "chart", chart)
    user.press("space", "r")
    user.settle()
    user.seen()
    # With r = 0.5 the marker is at (q1, q2), and the pole at a height of 1.
    sprites = [each for each in user.session.player.drawables() if isinstance(each, Sprite)]
    named = {each.art.text: list(each.at) for each in sprites}
    assert named == {"north pole": [0, 0, 1], "bob's projection": pytest.approx([1, 0, 0])}
    user.drag(user.view, user.place_of((1, 0, 0.02)), user.place_of((-0.3, -0.9, 0.02)))
    user.settle()
    values = user.session.experiment.values
    assert (values["q1"], values["q2"]) == pytest.approx((-0.3, -0.9), abs=0.02)


def test_a_flick_throws(new_user, monkeypatch):
    # It must count as a flick however slowly the events are delivered.
    monkeypatch.setattr("pendula.players.dragging.FLICK_TIME", 5.0)
    user = new_user("chain:simple")
    user.press("space")
    user.set("values.theta1", "0")
    user.drag(user.view, user.body(), user.body() + (0.1, 0), rest=0)
    user.settle()
    assert user.session.experiment.values["theta1_dot"] > 0.01


@pytest.mark.scaled
def test_stopping_stepping_and_scrubbing_stay_on_the_one_path(user):
    path = pendula.load("double-pendulum").run(9)
    transport = user.window.transport
    user.session.edit("run", "speed", 10)
    user.session.clock.go_to(0)
    user.enter(transport.time_entry, "8")
    user.until(lambda: not user.session.clock.playing and user.session.player.time == 8)
    now = user.session.player.playback.now
    assert now["theta2"] == path["theta2"][800]
    user.push("Step")
    user.frames()
    assert user.session.player.playback.now["theta2"] == path["theta2"][801]
    user.click(transport.timeline, (transport.timeline.x_of(3) / transport.timeline.width(), 0.4))
    user.frames()
    assert user.session.player.time == pytest.approx(3, abs=0.4)
    assert user.session.player.playback.past()["t"][-1] == user.session.player.time
    user.enter(transport.time_entry, "9")
    user.until(lambda: user.session.player.time == 9)
    assert user.session.player.playback.now["theta2"] == path["theta2"][900]


def test_plots_follow_the_run_mark_changes_and_export(user, pick):
    user.press("p")
    user.until(lambda: user.session.player.time > 0.5)
    user.set("values.g", "5")
    user.session.clock.set_playing(False)
    pane = user.window.dock.tabs.panes["Plots"].slots[1]
    user.until(
        lambda: pane.graph.plot and pane.graph.plot.curves[0].x[-1] == user.session.player.time
    )
    kinetic, potential, total = pane.graph.plot.curves
    assert kinetic.y + potential.y == pytest.approx(total.y)
    assert total.y[0] == pytest.approx(1.5 * 9.81)
    assert len(pane.graph.plot.marks) == 1

    table = pick("plot.csv")
    user.push("Save", pane)
    assert len(table.read_text("utf-8").splitlines()) == 1 + 3 * len(total.x)
    picture = pick("plot.png")
    user.push("Save", pane)
    user.until(picture.exists)
    assert len(Image.open(picture).getcolors(1 << 24)) > 50


def test_small_values_are_not_rescaled_on_an_axis(new_user):
    user = new_user("double-pendulum:beats")
    user.press("p")
    graph = user.window.dock.tabs.panes["Plots"].slots[0].graph
    user.until(lambda: graph.plot)
    graph.item.setYRange(-0.01, 0.01)
    graph.draw(graph.plot, "light")
    assert graph.item.getAxis("left").autoSIPrefixScale == 1


def test_twins_a_fan_and_other_methods_appear(user):
    user.press("space")
    plain = user.seen()
    user.push("Look")
    user.push("Compare")
    for key in ("view.twin", "view.methods"):
        user.click(user.window.panel.fields[key].box, (0.03, 0.5))
        user.settle()
    user.set("view.fan", "1000")
    user.session.player.seek(8, lambda _: None)
    assert [ghost.label for ghost in user.session.player.ghosts] == [
        "twin",
        "euler",
        "rk4",
        "gauss",
    ]
    assert (user.seen().max(axis=-1) > 110).sum() > 1.5 * (plain.max(axis=-1) > 110).sum()


def test_a_run_that_blows_up_pauses_and_offers_remedies(user):
    user.session.apply(
        user.session.experiment.changed(run={"integrator": "euler", "dt": 0.5, "speed": 10})
    )
    user.until(user.window.notice.isVisible)
    assert "stopped being finite" in user.window.notice.text.text()
    assert not user.session.clock.playing
    assert np.isfinite(user.session.player.playback.now["energy"])
    user.push("Smaller step")
    user.settle()
    assert user.session.player.experiment.run.dt == 0.125


@pytest.mark.parametrize("scene", ["chain", "lorenz"])
def test_every_frame_up_to_a_blow_up_is_drawn_without_a_warning(user, scene):
    run = {"integrator": "euler", "dt": 0.5}
    view = {"velocity_arrows": True, "force_arrows": True, "paused": True}
    user.window.documents.begin(open_source(scene).changed(run=run, view=view))
    user.settle()
    player = user.session.player
    viewport = user.window.viewport
    for _ in range(30):
        before = viewport.frames
        player.advance(0.25)
        user.draw()
        assert viewport.frames > before
        if player.fault:
            break
    assert "stopped being finite" in str(player.fault)


def test_the_exported_run_is_the_commands(user, pick):
    user.session.clock.set_playing(False)
    user.session.player.seek(2, lambda _: None)
    table = pick("run.csv")
    user.press("ctrl+e")
    user.until(table.exists)
    assert (
        read_csv(table.read_text("utf-8"))["theta2"].tolist()
        == pendula.load("double-pendulum").run(2)["theta2"].tolist()
    )
