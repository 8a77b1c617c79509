"""Equilibria, poles and normal modes of the built-in scenes."""

import json
import math

import numpy as np
import pytest
from scipy.optimize import brentq

import pendula
from pendula.analysis.modes.linearisation import Linearisation
from pendula.experiment.experiment import Experiment

ROOT_G = math.sqrt(9.81)
HANGING = {"theta1": 0.2, "theta2": -0.1}
RODS = {"com1": 0.5, "com2": 0.5, "inertia1": 1 / 12, "inertia2": 1 / 12}


@pytest.mark.parametrize(
    ("scene", "values", "frequencies"),
    [
        ("double-pendulum", HANGING, [0.765367 * ROOT_G, 1.847759 * ROOT_G]),
        ("double-pendulum", HANGING | RODS, [0.855695 * ROOT_G, 2.295166 * ROOT_G]),
        ("spherical-pendulum", {}, [math.sqrt(2)] * 2),
        ("spherical-pendulum", {"chart": "angles"}, [math.sqrt(2)] * 2),
        ("landscape", {"surface": "(x^2 + 4*y^2)/2"}, [ROOT_G, 2 * ROOT_G]),
        ("cart-pole", {"phi": 0.1, "l": 1}, [math.sqrt(1.1 * 9.81)]),
        ("driven-pendulum", {}, [math.sqrt(1 - 0.25**2)]),
    ],
)
def test_frequencies(scene, values, frequencies):
    assert pendula.load(scene, **values).linearize()["frequencies"] == pytest.approx(
        frequencies, rel=1e-6
    )


def test_the_michigan_gain_and_the_upright_pole(cli):
    values = ["m1=0.5", "m2=0.2", "l=0.3", "inertia=0.006", "friction=0.1", "g=9.8"]
    flags = [word for value in values for word in ("--set", value)]
    outcome = cli("linearize", "cart-pole", *flags, "--q", "5000,100,0,0", "--r", 1, "--json")
    found = json.loads(outcome.stdout)
    assert found["gain"] == pytest.approx([-70.7107, 105.5298, -37.8345, 20.9238], abs=1e-4)
    assert found["state"] == ["x", "phi", "x_dot", "phi_dot"]
    assert found["equilibrium"] == pytest.approx([0, math.pi, 0, 0])
    assert "not an equilibrium" in outcome.stderr
    assert max(pendula.load("cart-pole").linearize()["poles"]) == pytest.approx(
        [4.646, 0], abs=1e-3
    )
    assert cli("linearize", "cart-pole", "--set", "phi=pi").stderr == ""


def test_the_input_can_be_a_torque():
    assert np.ravel(pendula.load("cart-pole").linearize(input="phi")["B"]) == pytest.approx(
        [0, 0, 2, 44]
    )


def test_b_is_for_a_scenes_own_inputs_or_else_its_first_coordinate():
    double = pendula.load("double-pendulum", **HANGING)
    assert np.shape(double.linearize()["B"]) == (4, 2)
    assert double.linearize()["B"] == double.linearize(input=["torque1", "torque2"])["B"]
    without_inputs = pendula.load("magnetic-pendulum")
    assert without_inputs.linearize()["B"] == without_inputs.linearize(input="x")["B"]


def test_a_mode_swings_at_its_one_frequency():
    modes = Linearisation(Experiment.of("double-pendulum", HANGING)).modes()
    for mode, ratio in zip(modes, (0.765367, 1.847759), strict=True):
        path = pendula.Lab(mode.with_amplitude(1e-5)).run(3)
        assert path["theta1"] == pytest.approx(
            path["theta1"][0] * np.cos(ratio * ROOT_G * path["t"]), abs=1e-10
        )


@pytest.mark.parametrize("start", [(0, 1.2), (0, 2), (0.3, 1.5)])
def test_the_nearest_of_many_equilibria_is_found(start):
    def pull(y):
        sides = -2 * (y + 0.5) / math.hypot(math.sqrt(0.75), y + 0.5, 0.25) ** 3
        return sides - 0.5 * y - (y - 1) / math.hypot(y - 1, 0.25) ** 3

    found = pendula.load("magnetic-pendulum", x=start[0], y=start[1]).linearize()
    assert found["equilibrium"] == pytest.approx([0, brentq(pull, 0.9, 1.1), 0, 0], abs=1e-9)


def test_a_cart_keeps_its_place_on_the_rail():
    found = pendula.load("cart-pole", x=1.25, phi="100deg").linearize()
    assert found["equilibrium"] == pytest.approx([1.25, math.pi, 0, 0])
