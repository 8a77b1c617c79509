import numpy as np
import pytest
from scipy.integrate import solve_ivp

import pendula
from support.motion import period

CHARTS = ["stereographic", "angles"]


def load(**values):
    return pendula.load("spherical-pendulum", **values)


def test_the_columns_follow_hamiltons_equations_through_changes_of_chart():
    m, r, g = 1.5, 0.8, 2.0

    def rates(t, state):
        q, p = state[:2], state[2:]
        a = 2 * r / (1 + q @ q)
        return [*p / (m * a**2), *-(p @ p / (m * r * a) + m * g * a**2 / r) * q]

    path = load(m=m, r=r, g=g, q1=1, q1_dot=3, q2_dot=1).run(6)
    true = solve_ivp(
        rates, (0, 6), [1, 0, 3 * m * r**2, m * r**2], "DOP853", path["t"], rtol=1e-12, atol=1e-12
    ).y
    s = true[0] ** 2 + true[1] ** 2
    a = 2 * r / (1 + s)
    assert np.count_nonzero(np.diff(s > 4)) >= 4
    expected = dict(zip(("q1", "q2", "p1", "p2"), true, strict=True))
    expected |= {"q1_dot": true[2] / (m * a**2), "x": a * true[0], "y": a * true[1], "z": r - a}
    for name, column in expected.items():
        assert path[name] == pytest.approx(column, rel=1e-7, abs=1e-7), name


@pytest.mark.parametrize("chart", CHARTS)
def test_vertical_angular_momentum_and_energy_are_constant(chart):
    path = load(chart=chart, q1_dot=3).run(50)
    assert path["angular_momentum"] == pytest.approx(0.25, abs=1e-9)
    assert path["energy"] == pytest.approx(0.125 * (9 + 1), abs=1e-9)


@pytest.mark.parametrize("start", [{}, {"q1": -0.3, "q2": 0.4, "q1_dot": 0.5}, {"q1": 5, "q2": -3}])
def test_both_charts_give_one_path(start):
    one, other = (load(chart=chart, **start).run(10) for chart in CHARTS)
    for name in one:
        assert one[name] == pytest.approx(other[name], rel=1e-7, abs=1e-7), name


@pytest.mark.parametrize("chart", CHARTS)
def test_the_period_of_a_conical_swing(chart):
    angle, r, g = 0.9, 0.7, 9.81
    expected = 2 * np.pi * np.sqrt(r * np.cos(angle) / g)
    path = load(
        chart=chart, r=r, g=g, q1=np.tan(angle / 2), q2_dot=np.tan(angle / 2) * 2 * np.pi / expected
    ).run(10)
    assert path["z"] == pytest.approx(-r * np.cos(angle))
    assert period(path, "x") == pytest.approx(expected, rel=1e-7)


def test_a_small_ellipse_precesses():
    long, short = 0.05, 0.02  # with r and g both 1, so is ω
    path = load(r=1, g=1, q1=np.tan(np.arcsin(long) / 2), q2_dot=short / 2).run(1000, 0.1)
    place, velocity = path["q1"] + 1j * path["q2"], path["q1_dot"] + 1j * path["q2_dot"]
    long_axis = np.unwrap(np.angle(place**2 + velocity**2)) / 2
    assert np.polyfit(path["t"], long_axis, 1)[0] == pytest.approx(3 / 8 * long * short, rel=0.01)


@pytest.mark.parametrize("integrator", ["rk4", "gauss", "dop853"])
def test_a_swing_straight_over_the_top_is_the_simple_pendulums(integrator):
    path = load(r=1, g=9.81, q1=0, q1_dot=3.5, q2_dot=0).run(10, integrator=integrator, dt=0.001)
    angle = pendula.load("chain", links=1, theta1=0, theta1_dot=7).run(10)["theta1"]
    assert angle[-1] > 6 * np.pi
    assert path["x"] == pytest.approx(np.sin(angle), abs=1e-6)
    assert path["z"] == pytest.approx(-np.cos(angle), abs=1e-6)


def test_the_angles_chart_refuses_to_start_at_its_pole():
    with pytest.raises(pendula.InputError, match="singularity"):
        load(chart="angles", q1=0).run(1)
