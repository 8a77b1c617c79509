"""Maps that fixed steps get wrong in part, each with its truth from SciPy or a closed form."""

import math
from functools import cache, partial

from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import pendula
from support.paths import SYSTEMS

KEPLER = {"size": 24, "x": "x=0.2:1.2", "y": "y_dot=0:1"}


def kepler_x(x, speed, time=10):
    """By Kepler's equation, from an apsis."""
    axis = 1 / (2 / x - speed**2)
    eccentricity, mean = 1 - x / axis, time / axis**1.5  # negative from the far one
    anomaly = brentq(
        lambda e: e - eccentricity * math.sin(e) - mean, mean - 1, mean + 1, xtol=1e-14
    )
    return axis * (math.cos(anomaly) - eccentricity)


@cache
def first_flip(theta1, theta2, time=3):
    def slopes(t, state):
        a, b, u, v = state
        d = 3 - math.cos(2 * (a - b))
        upper = (
            -29.43 * math.sin(a)
            - 9.81 * math.sin(a - 2 * b)
            - 2 * math.sin(a - b) * (v * v + u * u * math.cos(a - b))
        )
        return (
            u,
            v,
            upper / d,
            2 * math.sin(a - b) * (2 * u * u + 19.62 * math.cos(a) + v * v * math.cos(a - b)) / d,
        )

    def over(t, state):
        return abs(state[1]) - math.pi

    over.terminal = True
    found = solve_ivp(
        slopes, (0, time), [theta1, theta2, 0, 0], "DOP853", rtol=1e-12, atol=1e-12, events=over
    )
    return found.t_events[0][0] if len(found.t_events[0]) else math.inf


def driven_rate(theta, rate, time=60):
    def slopes(t, state):
        return state[1], 1.5 * math.cos(2 * t / 3) - 0.5 * state[1] - math.sin(state[0])

    return solve_ivp(slopes, (0, time), [theta, rate], "DOP853", rtol=1e-12, atol=1e-12).y[1, -1]


HARD_CASES = {
    "Kepler's close encounters": (
        partial(pendula.load, SYSTEMS / "kepler.toml"), KEPLER | {"size": 40, "measure": "value:x"}, kepler_x,
    ),
    "Flips to 30 s": (
        partial(pendula.load, "double-pendulum"),
        {"size": 24, "time": 30, "x": "theta1=1:2.2", "y": "theta2=-3:3"},
        partial(first_flip, time=30),
    ),
    "The driven pendulum at 60 s": (
        partial(pendula.load, "driven-pendulum"),
        {"size": 24, "time": 60, "dt": 0.1, "measure": "value:theta_dot"},
        driven_rate,
    ),
}  # fmt: skip
