"""Recordings that allow two answers, and flaws that once led to a precise wrong one."""

import pickle

import numpy as np
import pytest
from numpy import cos, pi, sin

import pendula
from pendula import PendulaWarning
from pendula.cli.options import as_flag
from pendula.errors import spelled
from pendula.fitting.exceptions import AmbiguousFit
from support.fits import assert_true, fitted
from support.made_up import G, noisy, solved, swing


def test_a_rigid_pendulum_has_two_pivots_and_the_guess_chooses():
    lab = pendula.build(
        ["a"],
        {"r": 0.3, "d": 0.35},
        angles=["a"],
        lagrangian="(r^2 + d^2)*a_dot^2/2 + 9.81*d*cos(a)",
    )
    t, (theta, _) = swing(0.75, 0, [0.5, 0], 10, 50)  # (r² + d²) / d = 0.75
    column = noisy(np.random.default_rng(0), theta, 0.002)
    with pytest.raises(AmbiguousFit, match=r"guess: .*d=0\.15") as asked:
        fitted(column, "a", "d", t=t, lab=lab)
    assert {*asked.value.answers} == {"d = 0.15", "d = 0.6"}
    assert "--set d=0.15" in spelled(asked.value, as_flag)
    assert "--set d=0.15" in spelled(pickle.loads(pickle.dumps(asked.value)), as_flag)
    for guess, true, other in ((0.17, 0.15, 0.6), (0.55, 0.6, 0.15)):
        with pytest.warns(PendulaWarning, match=f"fits as well with d = {other}"):
            found = fitted(column, "a", "d", t=t, lab=lab.set(d=guess))
        assert_true(found, d=true)
        assert found["assumed"] == {"r": 0.3}


def test_g_is_positive_and_comes_with_the_length_that_was_assumed():
    t, (_, rate) = swing(0.742, 0, [0.5, 0], 12, 50)
    with pytest.warns(PendulaWarning, match="This g holds for l1 = 1,"):
        found = fitted(
            noisy(np.random.default_rng(1), rate, 0.01),
            "theta1_dot",
            "g",
            "y (rad/s)",
            t,
            pendula.load("chain:simple"),
        )
    assert_true(found, g=G / 0.742)


def driven(**values):
    system = {
        "lagrangian": "x_dot^2/2 - (2*pi/T)^2*x^2/2",
        "forces": {"x": "A*sin(w*t + phase) - b*x_dot"},
    }
    return pendula.build(["x"], {"b": 0.1, "A": 1, "phase": 0, "x": 0.3} | values, **system)


@pytest.mark.parametrize(("period", "w"), [(2 * pi / 4.6, 4.1), (2 * pi / 4.1, 4.6), (1.2, 3.5)])
def test_the_drive_and_the_own_swing_are_tried_both_ways_round(period, w):
    """The drag is not in the model, so no fit leaves mere noise."""

    def derivatives(t, y):
        return y[1], -16 * y[0] - 0.08 * y[1] - 0.03 * y[1] * abs(y[1]) + 1.5 * sin(4.7 * t + 1)

    t, (x, _) = solved(derivatives, [0.3, 0], 30, 20)
    with pytest.warns(PendulaWarning):
        found = fitted(
            noisy(np.random.default_rng(2), x, 0.002),
            "x",
            "T,b,A,w,phase",
            "x (m)",
            t,
            driven(T=period, w=w),
        )
    assert [found["values"]["T"], found["values"]["w"]] == pytest.approx(
        [2 * pi / 4, 4.7], rel=0.01
    )


def test_without_friction_either_line_could_be_the_drive():
    t = np.arange(600) / 20
    column = noisy(np.random.default_rng(3), 0.3 * cos(4 * t) + 0.2 * sin(5 * t), 0.002)
    with pytest.raises(AmbiguousFit, match=r"w = 4.*w = 5|w = 5.*w = 4"):
        fitted(column, "x", "T,A,w,phase", "x (m)", t, driven(T=2 * pi / 4.5, w=4.45, b=0))


@pytest.mark.parametrize("are_missed", [True, False])
def test_blank_lines_take_their_time_where_the_numbers_leap(are_missed, tmp_path):
    _, (theta, _) = swing(0.8, 0, [0.5, 0], 10, 50)
    lines = [f"{angle:.5f},5" for angle in noisy(np.random.default_rng(4), theta, 0.005)]
    for row in range(475, 0, -50):
        if are_missed:
            lines[row] = ""
        else:
            lines.insert(row, "")
    (tmp_path / "a.csv").write_text("\n".join(["angle (rad),volts", *lines]), "utf-8")
    expected = "counts as a missed moment" if are_missed else "is left out"
    with pytest.warns(PendulaWarning, match=expected):
        found = pendula.load("pendulum", b=0).fit(tmp_path / "a.csv", "angle=theta", "l", rate=50)
    assert_true(found, l=0.8)


def test_a_sensor_that_jitters_where_it_clips():
    lab = pendula.build(["x"], {"k": 39, "x": 0.1}, lagrangian="x_dot^2/2 - k*x^2/2")
    t = np.arange(300) / 30
    random = np.random.default_rng(5)
    column = np.maximum(0.17 + 0.12 * cos(2 * pi * t / 1.1), 0.15) + random.normal(0, 4e-4, len(t))
    with pytest.warns(PendulaWarning, match="clips"):
        assert_true(
            fitted(column, "x0 + x", "k,x0", "x (m)", t, lab), k=(2 * pi / 1.1) ** 2, x0=0.17
        )


def test_a_guess_chooses_though_another_value_differs_too():
    system = {"lagrangian": "(0.09 + d^2)*a_dot^2/2 + 9.81*d*cos(a)", "dissipation": "b*a_dot^2/2"}
    lab = pendula.build(["a"], {"d": 0.35, "b": 0.045}, angles=["a"], **system)
    t, (theta, _) = solved(
        lambda t, y: [y[1], -G / 0.75 * sin(y[0]) - 0.1 * y[1]], [0.5, 0], 10, 50
    )
    with pytest.warns(PendulaWarning, match="fits as well with d = 0.(6|599)"):
        found = fitted(
            noisy(np.random.default_rng(0), theta, 0.002), "a", "d,b", t=t, lab=lab.set(d=0.16)
        )
    assert_true(found, d=0.15, b=0.1 * (0.09 + 0.15**2))


def hung_spring(**values):
    system = {"lagrangian": "0.2*x_dot^2/2 - k*(x - x0)^2/2", "dissipation": "c*x_dot^2/2"}
    return pendula.build(["x"], {"k": 10, "c": 0.1, "x0": 0} | values, **system)


def spring_fit(k, c, x0, t, free, /, **guesses):
    x = x0 + 0.04 * np.exp(-c / 0.4 * t) * cos(np.sqrt(k / 0.2 - (c / 0.4) ** 2) * t)
    return fitted(
        noisy(np.random.default_rng(0), x, 2e-4), "x", free, "y (m)", t, hung_spring(**guesses)
    )


@pytest.mark.parametrize("x0", [0.31, -12])
def test_a_rest_far_from_its_guess_is_found(x0):
    assert_true(spring_fit(25, 0.04, x0, np.arange(500) / 50, "k,c,x0"), k=25, c=0.04, x0=x0)


def test_a_spring_far_stiffer_than_its_guess_is_found():
    assert_true(spring_fit(8000, 2, 0, np.arange(600) / 1000, "k,c"), k=8000, c=2)
