"""A recording beside its model: suggested matches, the ghost's pose, and points on the plots."""

import re

import numpy as np
import pytest

from pendula.experiment.document import parse
from pendula.export.figures import save_fit
from pendula.files.sources import open_source
from pendula.fitting.preparation.alignment import align_to_recording
from pendula.fitting.preparation.matches import ColumnMatch, with_matches
from pendula.players.live_plots.curves import live_plot, plot_choices
from pendula.players.start import player_at
from pendula.players.trajectory.overlay import Overlay
from pendula.recordings.latest import recording_at
from pendula.simulation.run import Run
from pendula.views.drawing.drawables import Sprite
from support.paths import MECHANISMS
from support.swings import LENGTH, angle_file, swing, with_recording, written

T, ANGLE, RATE = swing()
X = LENGTH * np.sin(ANGLE)
Z = -LENGTH * np.cos(ANGLE)


def key_of(player):
    labels = [
        getattr(item.art, "text", "") for item in player.drawables() if isinstance(item, Sprite)
    ]
    return [label[2:] for label in labels if label.startswith("●")]


@pytest.mark.parametrize(
    ("heading", "columns", "match"),
    [
        ("t,energy,theta", (RATE, ANGLE), ("theta=theta",)),
        ("t,Winkel (°)", (np.degrees(ANGLE),), ("Winkel=theta",)),
        ("t,encoder (rad)", (ANGLE + 2,), ("encoder=theta_zero + theta",)),
        ("t,x (cm),y (cm)", (100 * X + 30, 100 * Z + 80), ("x=x0 + x", "y=y0 + z")),
        ("t,x,y", (640 + 900 * X, 50 - 900 * Z), ("x=x0 + s*x", "y=y0 - s*z")),
    ],
)
def test_plain_matches_give_the_ghost_and_the_start(tmp_path, heading, columns, match):
    experiment = with_recording("pendulum", written(tmp_path / "a.csv", heading, T, *columns))
    assert experiment.fit.match == match
    assert experiment.fit.free[:3] == ("l", "b", "c")
    assert list(experiment.start.values()) == pytest.approx([0.5, -1], abs=0.04)
    angles, _ = Overlay(experiment).poses.solve(T, np.zeros((len(T), 1)))
    assert angles[:, 0] == pytest.approx(ANGLE, abs=0.02)


def test_a_gyroscope_has_points_and_no_ghost(tmp_path):
    heading = "Time (s),Gyroscope x (rad/s),Gyroscope y (rad/s),Absolute (rad/s)"
    experiment = with_recording(
        "pendulum", written(tmp_path / "a.csv", heading, T, RATE / 50, RATE, 3 * abs(RATE))
    )
    assert experiment.fit.match == ("Gyroscope y=theta_dot",)
    player = player_at(experiment, 2)
    assert not key_of(player)
    assert live_plot(player, "theta_dot", "t").curves[0].y == pytest.approx(RATE[:80], abs=1e-5)
    assert [curve.style for curve in live_plot(player, "theta", "t").curves] == ["line"]
    assert plot_choices(player) == [("measured1", "t"), ("residual1", "t")]
    (points, model), (residuals, *_) = (
        live_plot(player, *choice).curves for choice in plot_choices(player)
    )
    assert points.y - model.y == pytest.approx(residuals.y)


def test_nothing_is_suggested_that_is_not_plain(tmp_path):
    assert not with_recording(
        "pendulum", written(tmp_path / "a.csv", "t,volts,other", T, ANGLE, RATE)
    ).fit.match
    runs = written(tmp_path / "b.csv", "t,theta", np.tile(T, 2), np.tile(ANGLE, 2))
    assert not with_recording("pendulum", runs).fit.match


def test_a_new_name_belongs_to_the_measurement_unless_it_is_a_slip():
    experiment = open_source("pendulum")
    assert with_matches(experiment, {"a": ColumnMatch("bias + k*theta_dot")}).fit.free == (
        "bias",
        "k",
    )
    assert not with_matches(experiment, {"a": ColumnMatch("thetta")}).fit.free


def test_the_ghost_is_not_drawn_in_a_gap_or_after_the_end(tmp_path):
    kept = (T < 2) | (T > 3)
    experiment = with_recording(
        "pendulum", written(tmp_path / "a.csv", "t,theta", T[kept], ANGLE[kept])
    )
    keys = [key_of(player_at(experiment, time)) for time in (0, 2.5, 3.1, 7)]
    assert keys == [
        ["recording"],
        ["recording (no pose here)"],
        ["recording"],
        ["recording (ended)"],
    ]


@pytest.mark.parametrize(
    ("source", "measured"),
    [("double-pendulum", ["x2", "z2"]), (MECHANISMS / "pendulum.toml", ["x"]), ("four-bar", None)],
)
def test_the_formulas_are_solved_for_the_pose(tmp_path, source, measured):
    """For an elbow or a linkage, it is the one nearest the model's."""
    experiment = open_source(source)
    experiment = experiment.changed(
        {"theta1": 0.2, "theta2": 1.2} if source == "double-pendulum" else {}
    )
    rows = Run(experiment).sample(T[:60] / 8)
    measured = measured or list(experiment.start)[:1]
    path = written(
        tmp_path / "a.csv",
        ",".join(["t", *measured]),
        rows["t"],
        *(rows[name] for name in measured),
    )
    matched = with_matches(
        experiment.changed(fit={"data": str(path)}), {name: ColumnMatch(name) for name in measured}
    )
    poses = Overlay(matched).poses
    truth = np.column_stack([rows[name] for name in poses.names])
    assert poses.is_determined
    assert poses.solve(rows["t"], truth + 0.05)[0] == pytest.approx(truth, abs=5e-3)
    assert align_to_recording(matched, recording_at(path)).start == pytest.approx(
        experiment.start, abs=0.1
    )


@pytest.mark.parametrize(
    ("system", "rate"),
    [
        ('lagrangian = "x_dot^2 - x^2"', "x_dot"),
        ('momenta = ["p"]\nhamiltonian = "p^2 + x^2"', "p"),
    ],
)
def test_a_rate_that_is_drawn_must_be_matched(tmp_path, system, rate):
    path = written(tmp_path / "a.csv", "t,a,b", T, ANGLE, RATE)
    experiment = parse(f'[system]\ncoordinates = ["x"]\n{system}\n[values]\nx = 1').changed(
        fit={"data": str(path)}
    )
    assert not Overlay(experiment.changed(fit={"match": ["a=x"]})).poses.is_determined
    poses = Overlay(experiment.changed(fit={"match": ["a=x", f"b=2*{rate}"]})).poses
    assert poses.is_determined
    rows = poses.rows(T, poses.solve(T, np.zeros((len(T), 2)))[0])
    assert np.array([rows["x"], 2 * rows[rate]]) == pytest.approx(np.array([ANGLE, RATE]), abs=1e-5)


def test_a_figure_has_the_gist_of_the_notices_and_stays_short(tmp_path):
    notices = ["'Ch. $A$' is wild. Never mind.", *["The residuals are correlated."] * 300]
    experiment = with_recording("pendulum", angle_file(tmp_path / "a.csv"))
    experiment = experiment.changed(fit={"rms": {"Angle": 0.1}, "notices": notices})
    save_fit(tmp_path / "a.svg", experiment, Overlay(experiment).traces)
    drawn = " ".join(
        re.findall("<!-- (.*) -->", (tmp_path / "a.svg").read_text("utf-8"))
    )  # Matplotlib notes each text so
    assert ("'Ch. $A$' is wild." in drawn, "Never" in drawn, "for the rest" in drawn) == (
        True,
        False,
        True,
    )


def test_one_angle_of_two_fixes_no_pose(tmp_path):
    assert not Overlay(
        with_recording("double-pendulum", angle_file(tmp_path / "a.csv"))
    ).poses.is_determined
