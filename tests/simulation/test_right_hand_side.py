"""The right-hand side, against equations written by hand, for each form of system."""

import numpy as np
import pytest
from numpy import cos, sin
from scipy.integrate import solve_ivp
from scipy.linalg import solve_continuous_are

import pendula
from support import closed_forms
from support.paths import ROOT

DATA = ROOT / "tests" / "data"


def states(size):
    return np.random.default_rng(0).uniform(-1, 1, (size, 7))


def test_a_lagrangian_for_one_state_and_for_many():
    lab = pendula.load("double-pendulum", m2=2, l1=0.7)
    assert lab.state_names == ["theta1", "theta2", "theta1_dot", "theta2_dot"]
    y = 3 * states(4)
    expected = np.array(
        [*y[2:], *closed_forms.double_pendulum(*y, m1=1, m2=2, l1=0.7, l2=1, g=9.81)]
    )
    assert lab.rhs()(0, y) == pytest.approx(expected)
    assert lab.rhs()(0, y[:, 0].tolist()) == pytest.approx(expected[:, 0])


def test_a_hamiltonian():
    lab = pendula.build(["q"], {"m": 2, "q": 1}, hamiltonian="p^2/(2*m) + q^4", momenta=["p"])
    q, p = y = states(2)
    assert lab.state_names == ["q", "p"]
    assert lab.rhs()(0, y) == pytest.approx(np.array([p / 2, -4 * q**3]))


def test_a_first_order_system_with_time_and_a_switch():
    lab = pendula.build(
        ["a", "b"], {"a": 1}, derivatives={"a": "b*sin(t)", "b": "if(a > 0, -a, t)"}
    )
    a, b = y = states(2)
    assert lab.rhs()(2, y) == pytest.approx(np.array([b * sin(2), np.where(a > 0, -a, 2)]))


def test_a_constraint():
    lab, (angle, rate) = pendula.load(DATA / "mechanisms" / "pendulum.toml"), 3 * states(2)
    along, outward, turning = (
        np.array([cos(angle), sin(angle)]),
        np.array([sin(angle), -cos(angle)]),
        -9.81 * sin(angle),
    )
    assert lab.state_names == ["x", "z", "x_dot", "z_dot"]
    found = lab.rhs()(0, np.vstack([outward, rate * along]))
    assert found == pytest.approx(np.vstack([rate * along, turning * along - rate**2 * outward]))


def test_a_free_body_has_eulers_equations():
    lab = pendula.build(
        [], {"g": 0}, bodies=[{"name": "b", "mass": 1, "inertia": [2, 3, 4], "rotation": "free"}]
    )
    assert lab.state_names == ["b_qw", "b_qx", "b_qy", "b_qz", "b_wx", "b_wy", "b_wz"]
    y, inertia = states(7)[:, 0], np.array([2, 3, 4])
    y[:4] /= np.linalg.norm(y[:4])
    real, vector, spin = y[0], y[1:4], y[4:]
    turning = [-vector @ spin / 2, *(real * spin + np.cross(vector, spin)) / 2]
    assert lab.rhs()(0, y) == pytest.approx([*turning, *np.cross(inertia * spin, spin) / inertia])


@pytest.mark.parametrize("chart", ["stereographic", "angles"])
def test_a_chart_gives_the_coordinates_of_the_start(chart):
    """A bob on a sphere of radius 1/2 has L = |q'|² / (2 s²) + g / s, where s = 1 + |q|²."""
    q, rate = np.split(y := 3 * states(4), 2)
    s, speed, outward = 1 + (q**2).sum(0), (rate**2).sum(0), (q * rate).sum(0)
    expected = np.vstack([rate, (4 * outward * rate - 2 * speed * q) / s - 2 * q])
    assert pendula.load("spherical-pendulum", chart=chart).rhs()(0, y) == pytest.approx(expected)


def cart_pole(y, force):
    return np.array(
        [
            *y[2:],
            *closed_forms.cart_pole(y[1], y[3], m1=1, m2=0.1, l=0.5, g=9.81, force=force, torque=0),
        ]
    )


def test_inputs_and_controllers_with_a_notice_of_what_is_left_out():
    lab, y = (
        pendula.load(DATA / "systems" / "cart-pole.toml"),
        states(4) / 2 + [[0], [np.pi], [0], [0]],
    )
    with pytest.warns(pendula.PendulaWarning, match="leaves out the contacts: 'left' and 'right'"):
        assert lab.set(controller="none", u=2).rhs()(0, y) == pytest.approx(cart_pole(y, 2))

    formula = lab.set(controller="formula", control_formula="30*x + t", u=2, delay=0.035)
    with pytest.warns(pendula.PendulaWarning, match="continuously, with no sampling and no delay"):
        assert formula.rhs()(1, y) == pytest.approx(
            cart_pole(y, 2 + np.clip(30 * y[0] + 1, -10, 10))
        )

    a = np.array([[0, 0, 1, 0], [0, 0, 0, 1], [0, 0.981, 0, 0], [0, 2.2 * 9.81, 0, 0]])
    b = np.array([[0], [0], [1], [2]])
    (gain,) = b.T @ solve_continuous_are(a, b, np.diag([10, 100, 1, 1]), 1)
    force = np.clip(-gain @ (y - [[0], [np.pi], [0], [0]]), -10, 10)
    assert lab.rhs()(0, y) == pytest.approx(cart_pole(y, force))

    with pytest.warns(pendula.PendulaWarning, match="leaves out the Python controller"):
        assert lab.controlled_by(lambda x: 5).rhs()(0, y) == pytest.approx(cart_pole(y, 0))


@pytest.mark.parametrize("method", ["DOP853", "Radau"])
def test_scipy_follows_a_run(method):
    lab = pendula.load("double-pendulum")
    start, path = [lab.values[name] for name in lab.state_names], lab.run(1)
    found = solve_ivp(
        lab.rhs(), (0, 1), start, method, rtol=1e-9, atol=1e-9, vectorized=method == "Radau"
    )
    assert found.y[:, -1] == pytest.approx([path[name][-1] for name in lab.state_names], abs=1e-6)


@pytest.mark.parametrize(
    ("t", "state"), [(0, [1, 2]), (0, "abcd"), (0, [1j] * 4), (0, None), ("now", [0] * 4)]
)
def test_what_is_no_time_or_state_is_refused(t, state):
    with pytest.raises(pendula.InputError, match=r"^(t|state): "):
        pendula.load("double-pendulum").rhs()(t, state)
