"""Dragging, twins, the fan and rewinding keep constraints and contacts."""

import math
from random import Random

import numpy as np
import pytest

from pendula import Lab
from pendula.dynamics.latex import equation_lines, lagrangian_lines
from pendula.files.sources import open_source
from pendula.players.base import Pointer
from pendula.players.live_plots.curves import live_plot, plot_choices
from pendula.players.start import start_player
from pendula.players.trajectory.ghosts import ghosts_of
from pendula.players.trajectory.player import MotionPlayer
from pendula.simulation.run import Run
from pendula.views.camera import Lens
from support.little_mechanisms import BALL, BRICK, DOUBLE, ROD, WHEEL, G, experiment


def played(text, time=0, values=None, **view):
    player = MotionPlayer(experiment(text, values, view=view))
    player.seek(time, lambda fraction: None)
    return player


def dragged(player, *places):
    """The experiment after a hand has gone from the first place in the world through the others."""
    lens = Lens(player.camera, player.framing, 16 / 9)
    pointers = [Pointer(lens, lens.project(np.array(place, float))) for place in places]
    pose = player.grab(pointers[0], "left")
    for pointer in pointers[1:]:
        pose.move(pointer)
    return pose.release()


def test_a_dragged_bob_stays_on_its_rod():
    found = dragged(played(ROD), (0.6, 0, -0.8), (0, 0, -1.4), (-0.8, 0, -0.6))
    assert (found.values["x"], found.values["z"]) == pytest.approx((-0.8, -0.6), abs=1e-3)
    assert math.hypot(found.values["x"], found.values["z"]) == pytest.approx(1, abs=1e-11)
    assert not found.notices


def test_a_dragged_wheel_rolls():
    found = dragged(played(WHEEL), (0, -0.05, 0.5), (0.8, -0.05, 0.5)).values
    assert found["x"] > 0.3
    assert found["phi"] == pytest.approx(found["x"] / 0.5)


def test_a_dragged_ball_stops_at_the_floor_and_a_cart_at_its_rails_end():
    assert dragged(played(BALL), (0, 0, 1.1), (0.3, 0, -0.5)).values["z"] == pytest.approx(
        0.1, abs=1e-12
    )
    cart = MotionPlayer(open_source("cart-pole").changed({"rail": 1}))
    start = cart.view.bodies(cart.playback.now)[0]
    assert dragged(cart, start, start + (3, 0, 0)).values["x"] == pytest.approx(1)


def test_a_free_body_turns_with_the_point_that_is_held():
    player = played(BRICK, camera=(0, 89, 1))
    lens = Lens(player.camera, player.framing, 16 / 9)
    held = np.array([1.4, 0, 0.5])
    target = (1.23, 0.67, 0.5)
    found = dragged(player, held, target)
    w, *axis = (found.values[f"b_q{part}"] for part in "wxyz")
    turned = held + 2 * np.cross(axis, np.cross(axis, held) + w * held)
    assert lens.project(turned) == pytest.approx(lens.project(target), abs=1e-3)
    assert 2 * math.acos(w) == pytest.approx(
        0.5, abs=0.03
    )  # a pointer leaves the axis open, but no turn is wasted
    assert not found.notices


def test_a_twin_starts_on_a_constraint_that_has_moved_on():
    run = Run(experiment(ROD, {"u": 3, "x_dot": 3}, view={"twin": True}))
    run.sample([2])
    now = run.now()
    twin = next(ghosts_of(run)).playback.now
    assert twin["x"] - now["x"] == pytest.approx(0.001, rel=1e-3)
    assert math.hypot(twin["x"] - 6, twin["z"]) == pytest.approx(1, abs=1e-11)
    again = start_player(experiment(ROD, {"u": 3, "x_dot": 3}), "cpu", present=now)
    assert again.playback.now["x"] == pytest.approx(now["x"], abs=1e-11)


def test_a_twin_differs_in_a_coordinate_that_is_free():
    player = played(ROD, 0, {"x": 1, "z": 0}, twin=True)
    assert player.ghosts[0].playback.now["z"] == pytest.approx(0.001, rel=1e-3)


def test_the_fans_ends_are_runs_on_the_constraint():
    rows = played(ROD, 3, fan=5, offset=0.1).fan.rows()
    ends = [
        Lab(experiment(ROD, {"x": x, "z": -math.sqrt(1 - x * x)})).run(3)["x"][-1]
        for x in (0.55, 0.65)
    ]
    assert rows["x"][[0, -1]] == pytest.approx(ends, abs=1e-5)
    assert np.hypot(rows["x"], rows["z"]) == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize(
    ("text", "values"), [(DOUBLE, {}), (BALL, {}), (BRICK, {"b_wy": 5, "b_wx": 0.1})]
)
def test_rewinding_gives_the_same_bits_and_there_are_plots_and_equations(text, values):
    player = played(text, 2.5, values)
    before = dict(player.playback.now)
    player.seek(6, lambda fraction: None)
    player.jump_to(2.5)
    assert dict(player.playback.now) == before
    assert all(
        np.ptp(live_plot(player, *pair).curves[0].x) > 0 or text is BALL
        for pair in plot_choices(player)
    )
    assert lagrangian_lines(player.experiment.system, 40)
    assert len(equation_lines(player.experiment.system)) == {DOUBLE: 6, BALL: 3, BRICK: 7}[text]


def test_a_rod_that_is_lengthened_in_play_holds_its_new_length_and_a_shove_keeps_it():
    player = played(ROD, 1)
    assert player.adopt(player.experiment.changed({"l": 1.5}))
    player.playback.carry_on(player.experiment, (0, [1.0, 0.0, -4.0]))
    player.seek(3, lambda fraction: None)
    now = player.playback.now
    assert math.hypot(now["x"], now["z"]) == pytest.approx(1.5, abs=1e-11)
    assert player.playback.run.drift < 1e-9 * G


def test_a_ball_that_is_dragged_far_pushes_those_before_it_and_leaves_the_others():
    player = MotionPlayer(open_source("newtons-cradle").changed({"theta1": 0}))
    found = dragged(player, (0, 0, -0.2), (0.2 * math.sin(0.8), 0, -0.2 * math.cos(0.8))).values
    assert [found[f"theta{i}"] for i in range(1, 6)] == pytest.approx(
        [0, 0, 0.8, 0.8, 0.8], abs=0.05
    )
    angles = [
        player.experiment.with_random_coordinates(Random(1)).start[f"theta{i}"] for i in range(1, 6)
    ]
    assert np.diff(angles).min() > -1e-9


def test_small_angles_keep_the_contacts():
    ghost = played(BALL, 6, small_angle=True).ghosts[0].playback.now
    assert ghost["z"] == pytest.approx(0.1)


def test_the_fan_meets_each_impact_on_time_and_rewinds():
    player = played(BALL.replace('["x", "z"]', '["z", "x"]'), 0, {"e": 1}, fan=3, offset=0.2)
    falls = np.sqrt(2 * np.array([0.9, 1, 1.1]) / G)
    for time, go in (
        (5, lambda time: player.seek(time, lambda fraction: None)),
        (2, player.jump_to),
    ):
        go(time)
        since_top = (time + falls) % (2 * falls) - falls
        assert player.fan.rows()["z"] == pytest.approx(
            0.1 + G / 2 * (falls**2 - since_top**2), abs=1e-6
        )
