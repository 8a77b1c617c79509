"""The gallery's balancing machines, against equations that were derived by hand.

Each model is M q̈ = f − D q̇ + e u. It gives a function from q and q̇ to M and f, then ∂f/∂q upright, D and e.
"""

import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import solve_continuous_are

import pendula
from support.scalar_maps import both_backends

load = cache(pendula.load)


def furuta(v):
    across, along, h = v.m * (v.l**2 / 3 + 0.007**2 / 4), v.m * 0.007**2 / 2, v.m * v.l / 2

    def terms(phi, theta, phi_dot, theta_dot):
        sin, cos = math.sin(theta), math.cos(theta)
        mass = [
            [v.J + v.m * v.r**2 + across * sin**2 + along * cos**2, h * v.r * cos],
            [h * v.r * cos, across],
        ]
        whirl = (across - along) * sin * cos * phi_dot
        return mass, [
            h * v.r * sin * theta_dot**2 - 2 * whirl * theta_dot,
            whirl * phi_dot + h * v.g * sin,
        ]

    return terms, np.diag([0, h * v.g]), np.diag([v.b1, v.b2]), np.array([1, 0])


def acrobot(v):
    inner = v.m1 * (v.l1**2 / 3 + 0.036**2 / 12) + v.M * (v.l1**2 + 0.035**2 / 2) + v.m2 * v.l1**2
    outer, h1, h2 = (
        v.m2 * (v.l2**2 / 3 + 0.036**2 / 12),
        (v.m1 / 2 + v.M + v.m2) * v.l1,
        v.m2 * v.l2 / 2,
    )

    def terms(q1, q2, w1, w2):
        cos, sin, weight = (
            h2 * v.l1 * math.cos(q2),
            h2 * v.l1 * math.sin(q2),
            h2 * v.g * math.sin(q1 + q2),
        )
        mass = [[inner + outer + 2 * cos, outer + cos], [outer + cos, outer]]
        return mass, [
            sin * w2 * (2 * w1 + w2) + h1 * v.g * math.sin(q1) + weight,
            weight - sin * w1**2,
        ]

    return terms, v.g * np.array([[h1 + h2, h2], [h2, h2]]), np.diag([v.b1, v.b2]), np.array([0, 1])


def double_cart_pole(v):
    lower, upper = (
        v.m1 * (v.l1**2 / 3 + 0.028**2 / 12) + v.m2 * v.l1**2,
        v.m2 * (v.l2**2 / 3 + 0.028**2 / 12),
    )
    h1, h2 = (v.m1 / 2 + v.m2) * v.l1, v.m2 * v.l2 / 2

    def terms(x, q1, q2, x_dot, w1, w2):
        c1, c2, cos = h1 * math.cos(q1), h2 * math.cos(q2), h2 * v.l1 * math.cos(q1 - q2)
        s1, s2, sin = h1 * math.sin(q1), h2 * math.sin(q2), h2 * v.l1 * math.sin(q1 - q2)
        mass = [[v.M + v.m1 + v.m2, c1, c2], [c1, lower, cos], [c2, cos, upper]]
        return mass, [s1 * w1**2 + s2 * w2**2, v.g * s1 - sin * w2**2, v.g * s2 + sin * w1**2]

    damping = np.array([[v.b, 0, 0], [0, 2 * v.c, -v.c], [0, -v.c, v.c]])
    return terms, v.g * np.diag([0, h1, h2]), damping, np.array([1, 0, 0])


MODELS = {"furuta": furuta, "acrobot": acrobot, "double-cart-pole": double_cart_pole}
FRICTIONS = {"furuta": ("b1", "b2"), "acrobot": ("b1", "b2"), "double-cart-pole": ("b", "c")}
each_machine = pytest.mark.parametrize("name", MODELS)


class Reference:
    def __init__(self, name):
        self.values = v = SimpleNamespace(**load(name).values)
        self.terms, stiffness, self.damping, self.drive = MODELS[name](v)
        n = len(self.drive)
        inverse = np.linalg.inv(self.terms(*np.zeros(2 * n))[0])
        self.a = np.block(
            [[np.zeros((n, n)), np.eye(n)], [inverse @ stiffness, -inverse @ self.damping]]
        )
        self.b = np.append(np.zeros(n), inverse @ self.drive)[:, None]
        self.gain = (self.b.T @ solve_continuous_are(self.a, self.b, np.diag(v.lqr_q), v.lqr_r))[
            0
        ] / v.lqr_r

    def slopes(self, t, state, u):
        (mass, force), rates = self.terms(*state), state[len(self.drive) :]
        return np.append(
            rates, np.linalg.solve(mass, force - self.damping @ rates + self.drive * u)
        )

    def after(self, state, time):
        """With the command limited, and held between samples."""
        period, limit = self.values.sample_time, self.values.force_limit
        for _ in range(round(time / period)):
            u = np.clip(-self.gain @ state, -limit, limit)
            state = solve_ivp(self.slopes, (0, period), state, args=[u], rtol=1e-10, atol=1e-12).y[
                :, -1
            ]
        return state


def states(lab, path):
    return np.array([path[each] for each in lab.state_names]).T


def recovers(lab, time=10):
    """Whole turns aside."""
    return np.abs(np.sin(states(lab, lab.run(time, 0.1))[-5:] / 2)).max() < 1e-4


@each_machine
def test_the_gain_and_poles_are_those_of_the_riccati_equation(name):
    lab, expected = load(name), Reference(name)
    found = lab.linearize(lab.values["lqr_q"], lab.values["lqr_r"])
    assert np.array(found["A"]) == pytest.approx(expected.a, abs=1e-6)
    assert np.array(found["B"]) == pytest.approx(expected.b, abs=1e-6)
    assert found["gain"] == pytest.approx(expected.gain, abs=1e-6)
    poles = np.sort_complex([complex(*pole) for pole in found["closed_loop_poles"]])
    assert poles == pytest.approx(
        np.sort_complex(np.linalg.eigvals(expected.a - expected.b * expected.gain)), abs=1e-6
    )
    assert poles.real.max() < -2 < 2 < np.linalg.eigvals(expected.a).real.max()


@each_machine
def test_the_controller_commands_that_gain(name):
    lab = load(name)
    nudges = [
        dict(zip(lab.state_names, each, strict=True))
        for each in 0.01 * np.eye(len(lab.state_names))
    ]
    commands = np.array([lab.set(**each).run(0)["u"][0] for each in nudges])
    assert commands / -0.01 == pytest.approx(Reference(name).gain, abs=1e-6)


@each_machine
def test_it_opens_off_balance_and_recovers_as_scipy_says(name):
    lab = load(name)
    path = lab.run(20, 0.005)
    found = states(lab, path)
    assert np.abs(found[0]).max() > math.radians(14)
    assert found[100] == pytest.approx(Reference(name).after(found[0], 0.5), abs=1e-7)
    assert np.abs(found[1000:]).max() < 1e-3
    assert 0.7 < np.abs(path["u"]).max() / lab.values["force_limit"] <= 1


@each_machine
def test_left_alone_it_falls_and_loses_energy_only_to_friction(name):
    lab = load(name).set(controller="none")
    free, damped = lab.set(**dict.fromkeys(FRICTIONS[name], 0)).run(3), lab.run(3)
    assert np.abs(states(lab, free)[:, : len(lab.state_names) // 2]).max() > math.pi / 2
    assert np.ptp(free["energy"]) < 1e-9
    assert np.diff(damped["energy"]).max() < 0


@each_machine
@both_backends
def test_the_map_tells_the_starts_from_which_single_runs_recover(name, engine):
    lab = load(name)
    found = lab.map(size=(15, 14), **engine)
    x, y = ("theta", "theta_dot") if name == "furuta" else ("theta1", "theta2")
    recovered = np.isnan(found.values)
    assert 0.03 < recovered.mean() < 0.4
    for row, column in np.argwhere(recovered)[::3]:
        assert recovers(lab.set(**{x: found.x[column], y: found.y[row]}))
    for row, column in np.argwhere(~recovered)[::25]:
        assert not recovers(lab.set(**{x: found.x[column], y: found.y[row]}), 3)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("furuta", {}, {"theta": "35deg"}),
        ("furuta", {}, {"force_limit": 0.4}),
        ("acrobot", {"theta1": "3deg", "theta2": 0}, {"theta1": "4deg", "theta2": 0}),
        ("acrobot", {}, {"force_limit": 1.5}),
        ("double-cart-pole", {}, {"rail": 0.4}),
    ],
)
def test_the_things_to_try_turn_out_as_they_say(name, good, bad):
    for values, stays_up in ((good, True), (bad, False)):
        lab = load(name).set(**values)
        assert (
            np.abs(states(lab, lab.run(3))[:, : len(lab.state_names) // 2]).max() < 2
        ) == stays_up
