"""The instruments beside the view, and controllers in flight."""

import math

import numpy as np
import pytest
from PyQt6.QtCore import QPointF
from PyQt6.QtWidgets import QApplication

from pendula.analysis.bifurcation import Bifurcation
from pendula.files.sources import open_source
from pendula.plots.diagrams import bifurcation_heading
from support.motion import read_csv


def pane_of(user, menu_text, title):
    user.choose("Instruments", menu_text)
    user.frames()
    return user.window.dock.tabs.panes[title]


def click_plot(user, graph, x, y):
    user.frames(6)
    point = graph.widget.mapFromScene(graph.view_box.mapViewToScene(QPointF(x, y)))
    user.click(
        graph.widget, (point.x() / graph.widget.width(), 1 - point.y() / graph.widget.height())
    )
    user.settle()


def test_lyapunov_converges_live_and_starts_again_on_a_change(new_user):
    user = new_user("driven-pendulum")
    pane = pane_of(user, "Lyapunov", "Lyapunov")
    user.until(lambda: "sum is −0.5000" in pane.figures.text())
    user.set("values.b", "0.25")
    user.until(lambda: "sum is −0.2500" in pane.figures.text())


@pytest.mark.scaled
def test_a_click_on_the_section_adds_an_orbit_of_the_same_energy_and_plays_it(new_user):
    user = new_user("henon-heiles")
    energy = user.session.player.playback.now["energy"]
    pane = pane_of(user, "Poincaré", "Section")
    user.until(
        lambda: (
            pane.graph.plot and pane.graph.plot.curves and len(pane.graph.plot.curves[0].x) > 100
        )
    )
    pane.graph.item.setRange(xRange=(-0.5, 0.7), yRange=(-0.5, 0.5))
    click_plot(user, pane.graph, 0.2, 0.05)
    start = user.session.player.experiment.start
    assert (start["x"], start["y"], start["y_dot"]) == pytest.approx((0, 0.2, 0.05), abs=0.01)
    assert user.session.player.playback.now["energy"] == pytest.approx(energy, abs=1e-10)
    user.until(lambda: len(pane.graph.plot.curves) == 2)
    pane.add_orbit(0.6, 0.45)
    assert "No orbit of this energy" in pane.message.text()
    user.push("Fill")
    user.until(lambda: len({curve.colour for curve in pane.graph.plot.curves}) == 10)


def test_a_click_near_an_island_finds_its_periodic_orbit_unless_shift_is_held(new_user):
    """Hénon and Heiles's straight orbits lie at 120° to each other. One crosses x = 0 at y = 0, with y′ = v/2."""
    user = new_user("henon-heiles")
    energy = user.session.player.playback.now["energy"]
    pane = pane_of(user, "Poincaré", "Section")
    user.until(
        lambda: (
            pane.graph.plot and pane.graph.plot.curves and len(pane.graph.plot.curves[0].x) > 100
        )
    )
    pane.graph.item.setRange(xRange=(-0.5, 0.7), yRange=(-0.5, 0.5))
    user.xdotool("keydown", "shift")
    click_plot(user, pane.graph, 0.02, 0.27)
    user.xdotool("keyup", "shift")
    assert pane.periodic is None
    assert len(pane.live.orbits) == 2
    click_plot(user, pane.graph, 0.02, 0.27)
    user.until(lambda: pane.graph.plot.present and "neutrally stable" in pane.heading.text())
    assert np.ravel(pane.graph.plot.present[:2]) == pytest.approx(
        [0, math.sqrt(2 * energy) / 2], abs=1e-8
    )
    start = user.session.player.experiment.start
    assert start["x_dot"] == pytest.approx(math.sqrt(3) * start["y_dot"])
    assert start["x"] == 0
    assert start["y"] == 0  # without the rounding of its search


def test_a_section_refills_at_another_energy_and_reopens_as_it_was_saved(new_user, pick, cli):
    user = new_user("henon-heiles")
    pane = pane_of(user, "Poincaré", "Section")
    player = user.session.player
    user.until(lambda: pane.energy)
    assert user.session.player == player
    assert user.session.document.history.undos == []
    user.enter(pane.time, "200")
    user.until(lambda: pane.live.experiment.section.time == 200)
    user.enter(pane.energy.entry, "0.05")
    user.until(lambda: len(user.session.experiment.section.starts) == 9)
    for x, y, x_dot, y_dot in (start.values() for start in user.session.experiment.section.starts):
        assert (x, (x_dot**2 + y_dot**2 + y**2) / 2 - y**3 / 3) == pytest.approx((0, 0.05))

    user.session.clock.set_playing(False)
    path = pick("a.toml")
    user.window.documents.save()
    table = read_csv(cli("section", path).stdout)

    def is_drawn():
        points = [
            np.empty(0),
            *(curve.x for curve in (pane.graph.plot.curves if pane.graph.plot else ())),
        ]
        return np.array_equal(np.concatenate(points), table["y"])

    user.until(is_drawn)
    figure = pick("a.svg")
    user.push("Save", pane)
    user.until(figure.exists)
    for file in (path, figure):
        user.push("Clear")
        user.until(lambda: not is_drawn())
        user.window.dock.show_instrument("Plots")
        user.window.documents.open(file)
        user.until(is_drawn)
        assert pane.isVisible()
        assert not user.session.clock.playing


def test_a_click_on_the_portrait_starts_there_and_earlier_runs_can_be_cleared(new_user):
    user = new_user("chain:simple")
    graph = pane_of(user, "Plots", "Plots").slots[0].graph
    user.until(lambda: graph.plot and user.session.player.time > 0.4)
    reach = graph.plot.y_range
    user.session.clock.play_until(100)
    click_plot(user, graph, -40, 1)
    assert user.session.clock.playing
    assert user.session.clock.stop_at is None
    start = user.session.experiment.start
    assert (math.degrees(start["theta1"]), 20 * start["theta1_dot"]) == pytest.approx(
        (-40, 20), abs=2
    )
    user.until(lambda: "earlier" in graph.legend.text())
    assert graph.plot.earlier[0].x[0] == pytest.approx(170)
    assert graph.plot.y_range == reach
    graph.legend.linkActivated.emit("clear")
    user.until(lambda: not graph.plot.earlier)


def test_present_shows_only_the_plot_that_is_asked_for(new_user):
    user = new_user("chain:liouville")
    instruments = user.window.dock.tabs
    first, second = instruments.panes["Plots"].slots
    user.until(lambda: first.graph.plot)
    for is_presenting in (True, False):
        user.window.present(is_presenting)
        user.until(lambda is_bold=is_presenting: first.graph.is_bold == is_bold)
        assert {
            widget.isVisible() for widget in (instruments.tabBar(), first.y_choice, second)
        } == {not is_presenting}
        assert first.graph.isVisible()
        assert not second.graph.isVisible()


def test_a_click_on_the_bifurcation_diagram_takes_its_value(new_user):
    user = new_user("driven-pendulum")
    pane = pane_of(user, "Bifurcation", "Bifurcation")
    user.until(lambda: len(pane.columns) > 5 and pane.graph.plot)
    pane.graph.item.setRange(xRange=(0.9, 1.5), yRange=(0, 3))
    columns = pane.columns
    click_plot(user, pane.graph, 1.07, 1)
    assert user.session.player.experiment.values["a"] == pytest.approx(1.07, abs=0.01)
    assert pane.columns is columns
    assert pane.heading.text().startswith("Every 9.42478 s")
    saved = user.session.as_shown().bifurcation
    assert saved.over == ("a", 0.9, 1.5)
    assert saved.of == "theta_dot"
    assert saved.count == 240
    user.enter(pane.count, "3")
    user.click(pane.sweep, (0.1, 0.5))
    user.until(lambda: len(pane.columns) == 6 and "down" in pane.graph.legend.text())
    assert user.session.as_shown().bifurcation.hysteresis
    pane.edit(bifurcation={"over": "w=0.6:0.7"})
    user.until(lambda: pane.heading.text().startswith("Once a period of the drive"))


@pytest.mark.parametrize(
    ("at", "over", "heading"),
    [
        ("t=2*pi/w", "w", "Once a period of the drive"),
        ("t=4*pi/w", "w", "Every 4*pi/w"),
        ("t=2*pi/w", "a", "Every 9.42478 s"),
        ("t=3*pi", "w", "Every 9.42478 s"),
        ("theta=a/2", "a", "θ rising through a/2"),
    ],
)
def test_a_diagram_gives_no_number_for_a_section_that_moves(at, over, heading):
    experiment = open_source("driven-pendulum").changed(view={"section": at})
    assert bifurcation_heading(Bifurcation(experiment, f"{over}=0.5:1", "theta")) == heading


def test_a_mode_plays_though_the_nearest_equilibrium_is_upside_down(user):
    from pendula.window.instruments.mode_shape import ModeShape

    pane = pane_of(user, "Normal", "Modes")
    user.until(lambda: len(pane.buttons) == 6)
    user.frames()
    user.push(f"{1.847759 * math.sqrt(9.81):.5g} rad/s")
    user.settle()
    start = user.session.player.experiment.start
    assert start["theta2"] / start["theta1"] == pytest.approx(-math.sqrt(2))
    shape = pane.findChildren(ModeShape)[1]
    assert shape.labels == ["θ₁", "θ₂"]
    assert [bar.amplitude for bar in shape.bars] == pytest.approx([-(0.5**0.5), 1])
    user.enter(pane.amplitude.entry, "20")
    user.settle()
    assert user.session.experiment.start["theta2"] == pytest.approx(math.radians(20))

    pane.buttons[0].setFocus()
    user.press("alt+3", "space")
    assert not user.session.clock.playing  # the key was not typed into the section's field


def test_the_modes_of_a_steady_motion_are_found_and_played(new_user):
    user = new_user("tennis-racket")
    pane = pane_of(user, "Normal", "Modes")
    user.until(lambda: pane.found)
    assert not pane.buttons  # at rest it has no mode
    user.click(pane.steady, (0.1, 0.5))
    user.until(lambda: pane.buttons)
    user.frames()
    values = user.session.experiment.values
    ratio = math.sqrt((values["I2"] - values["I1"]) / (values["I2"] + values["I1"]))
    user.push(f"Grows at {ratio * values['racket_wy']:.4g} /s")
    user.settle()
    start = user.session.player.experiment.start
    assert start["racket_wz"] / start["racket_wx"] == pytest.approx(-ratio)
    assert start["racket_wy"] == pytest.approx(values["racket_wy"])


def test_the_lqr_design_is_shown_and_copied(new_user):
    from pendula.window.panes.control import DesignView

    user = new_user("cart-pole")
    user.set("values.lqr_q", "25, 100, 1, 1")
    assert "Gain   −5," in user.window.findChild(DesignView).figures.text()  # -√(Q₁/R)
    user.push("Python")
    names = {}
    exec(QApplication.clipboard().text(), names)
    assert np.linalg.eigvals(names["A"]).real.max() == pytest.approx(4.646, abs=1e-3)
    user.push("MATLAB")
    assert QApplication.clipboard().text().startswith("A = [\n    0.0, 0.0, 1.0, 0.0;")


def test_the_arrow_keys_push_for_as_long_as_they_are_held(new_user):
    user = new_user("cart-pole:by-hand")
    player = user.session.player
    user.xdotool("keydown", "Left")
    user.until(lambda: player.playback.now["x_dot"] < -0.1)
    assert player.playback.now["push"] == -4
    user.xdotool("keyup", "Left")
    assert player.playback.now["push"] == 0
    assert user.session.document.history.undos == []


def test_the_keys_work_after_the_panel_and_never_stick(new_user):
    user = new_user("cart-pole:by-hand")
    user.set("values.l", "1.2")
    player = user.session.player
    user.xdotool("keydown", "Right")
    pushing = user.until(lambda: player.playback.now["x_dot"] > 0.1 and player.time)
    user.frames()
    user.xdotool("keyup", "Right")
    user.press("space")
    user.session.clock.go_to(pushing)
    user.until(lambda: user.session.experiment.values["hand"] == 4)
    user.press("r")
    user.settle()
    assert user.session.player.playback.now["push"] == 0


def test_another_controller_takes_over_in_flight(new_user):
    user = new_user("cart-pole")
    user.until(lambda: user.session.player.time > 0.3)
    user.press("space")
    before = user.session.player.playback.now
    user.session.edit("values", "controller", "none")
    user.settle()
    after = user.session.player.playback.now
    assert [after[name] for name in ("t", "x", "phi_dot", "control")] == [
        before["t"],
        before["x"],
        before["phi_dot"],
        0,
    ]


def test_a_shove_moves_the_pole_in_flight_and_rewinds(new_user):
    user = new_user("cart-pole")
    user.press("space")
    player = user.session.player
    before = player.playback.now
    user.drag(user.view, user.body(), user.body() + (0.05, 0), button=3)
    after = player.playback.now
    assert user.session.player == player
    assert after["t"] == before["t"]
    assert after["phi"] == before["phi"]
    assert after["phi_dot"] < before["phi_dot"] - 0.3
    player.seek(after["t"] + 2, lambda _: None)
    later = player.playback.now
    player.jump_to(0)
    player.jump_to(later["t"])
    assert player.playback.now == later


def test_an_exception_in_a_python_controller_pauses_at_its_line_and_it_reloads(new_user, pick):
    user = new_user("cart-pole")
    path = pick("mine.py")
    path.write_text("def control(t):\n    return 1 / (t < 3)\n", "utf-8")
    user.press("space", "r")
    user.settle()
    user.choose("Control", "Python")
    user.until(user.window.notice.isVisible)
    assert "mine.py, line 2: return 1 / (t < 3)" in user.window.notice.text.text()
    assert not user.session.clock.playing
    assert user.session.player.time == 3
    path.write_text("def control():\n    return -2\n", "utf-8")
    user.push("Reload", user.window.notice)
    user.settle()
    assert user.session.player.playback.now["control"] == -2
