"""Small typed systems whose periodic orbits are known."""

import math

import numpy as np

import pendula

DOUBLINGS = 1.06637, 1.07931, 1.08208, 1.08268  # of the driven pendulum in Taylor's textbook
TAYLOR = pendula.build(
    ["theta"],
    {"gamma": 1.06, "theta": -math.pi / 2},
    angles=["theta"],
    lagrangian="theta_dot^2/2 + (3*pi)^2*cos(theta)",
    forces={"theta": "gamma*(3*pi)^2*cos(2*pi*t) - 3*pi/2*theta_dot"},
)


def spring(force, inputs=None, **values):
    """x″ + x = force."""
    return pendula.build(
        ["x"], values, lagrangian="x_dot^2/2 - x^2/2", forces={"x": force}, inputs=inputs
    )


def first_order(derivatives, **values):
    return pendula.build(list(derivatives), values, derivatives=derivatives)


def multipliers_of(found):
    return np.array([complex(*pair) for pair in found["multipliers"]])
