"""One made-up swing, and a short way to fit it or any other column."""

import numpy as np

import pendula
from support.made_up import noisy, swing

L, B, START = 0.6, 0.1, [1.1, -0.5]
T, (THETA, RATE) = swing(L, B, START, 12, 40)
NOISY = noisy(np.random.default_rng(0), THETA, 0.01)
LAB = pendula.load("pendulum", l=0.8, b=0.13)


def fitted(column=NOISY, formula="theta", free="l,b", name="y (rad)", t=T, lab=LAB, **more):
    return lab.fit({"t (s)": t, name: column}, {name: formula}, free, **more)


def forced_spring():
    system = {
        "lagrangian": "x_dot^2/2 - k*x^2/2",
        "dissipation": "b*x_dot^2/2",
        "forces": {"x": "F*cos(3*t)"},
    }
    return pendula.build(["x"], {"k": 10, "b": 0.3, "F": 1}, **system)


def assert_true(found, **truth):
    """Within four of its own deviations, and those are small."""
    for name, value in truth.items():
        assert (
            abs(found["values"][name] - value) < 4 * found["uncertainty"][name] < 0.2 * abs(value)
        ), name
