"""Coefficients that change during a run, and waiting for a contact to slip."""

import math

import pytest
from pytest import approx

from pendula import Diverged
from support.rough import lab

# A hoop on a floor, pulled at its centre. Rolling, a thin one needs half the pull as friction.
HOOP = """
[system]
forces = { hoop_x = "F" }

[system.contacts.floor]
between = ["hoop", "ground"]
friction = { static = "0.5 - a*t", kinetic = "0.25 - b*t + c*slip_floor" }
restitution = "d*t"

[[system.bodies]]
name = "hoop"
moves = "xz"
position = [0, 0, 0.5]
shape = "hoop"
size = [0.49, 0.01]
inertia = 0.25

[[system.scenery]]
name = "ground"
shape = "plane"

[values]
g = 10
F = 0
a = 0
b = 0
c = 0
d = 0
"""


def test_a_hoop_with_backspin_comes_back():
    run = lab(HOOP, hoop_x_dot=2, hoop_angle_dot=12).run(3, until="slip_floor <= 0")
    assert run["t"][-1] == approx(8 / (2 * 2.5))
    assert run["hoop_x_dot"][-1] == approx((2 - 6) / 2)


def test_a_run_can_wait_for_a_contact_to_slip():
    run = lab(HOOP, F=8, a=0.2, hoop_x_dot=0.3, hoop_angle_dot=-0.6).run(1, until="slip_floor > 0")
    assert run["t"][-1] == approx((0.5 - 0.4) / 0.2)


@pytest.mark.parametrize(
    "values, time, message",
    [
        ({"b": 0.5, "hoop_x_dot": 9}, 0.5, "friction of the contact 'floor' becomes negative"),
        ({"b": 0.5}, 0.5, "becomes negative"),
        ({"b": 0.5, "hoop_z": 5.5}, 1, "becomes negative"),  # not until it lands
        ({"a": 0.5, "F": 4}, 0.5, "static friction of the contact 'floor' falls below the kinetic"),
        ({"d": 2, "hoop_z": 5.5}, 1, "restitution of the contact 'floor' is not from 0 to 1"),
    ],
)
def test_a_coefficient_that_becomes_impossible_stops_the_run(values, time, message):
    with pytest.raises(Diverged, match=message) as caught:
        lab(HOOP, **values).run(2)
    assert caught.value.time == approx(time)


def test_kinetic_friction_may_pass_the_static_at_speed():
    run = lab(HOOP, c=0.25, hoop_x_dot=3).run(0.2)
    assert run["slip_floor"][-1] == approx(4 * math.exp(-5 * 0.2) - 1)
