"""Solids that stand, tip, roll and are thrown, against closed forms. Few systems, as each compiles."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import pendula
from pendula import InputError

G = 9.81
QUATERNION = ["can_qx", "can_qy", "can_qz", "can_qw"]


@pytest.fixture(scope="module")
def can():
    """A free cylinder over a slope that falls towards +x, and is turned about its own normal."""
    return pendula.build(
        bodies=[{"name": "can", "moves": "xyz", "shape": "cylinder", "size": ["r", "h"]}],
        scenery=[{"name": "slope", "shape": "plane", "rotation": [["y", "alpha"], ["z", "beta"]]}],
        contacts={"on": {"between": ["can", "slope"], "friction": "mu", "restitution": "e"}},
        values={"g": G, "r": 0.1, "h": 0.3, "alpha": 0, "beta": 0, "mu": 2, "e": 0, "can_z": 1},
    )


def turned(turn):
    return dict(zip(QUATERNION, turn.as_quat(), strict=True))


def on_slope(alpha, height):
    return {"alpha": alpha, "can_x": height * math.sin(alpha), "can_z": height * math.cos(alpha)}


def axes_of(path):
    return Rotation.from_quat(np.column_stack([path[name] for name in QUATERNION])).apply([0, 0, 1])


def test_a_cylinder_rolls_down_a_slope_at_two_thirds_of_the_free_acceleration(can):
    lying = turned(Rotation.from_euler("x", math.pi / 2))
    path = can.set(**on_slope(0.3, 0.1), **lying).run(time=1)
    assert path["can_x_dot"][-1] == pytest.approx(2 / 3 * G * math.sin(0.3) * math.cos(0.3), 1e-9)


@pytest.mark.parametrize("beta", [0, 0.39])  # a foot is straight downhill, and none is
@pytest.mark.parametrize("fraction", [0.97, 1.01])
def test_a_cylinder_stands_until_its_weight_passes_its_rim(can, beta, fraction):
    alpha = math.atan(fraction * 0.1 / 0.15)
    upright = Rotation.from_euler("y", alpha)
    path = can.set(beta=beta, **on_slope(alpha, 0.15), **turned(upright)).run(time=0.5)
    tilt = np.linalg.norm(axes_of(path)[-1] - upright.apply([0, 0, 1]))
    # It pivots on its rim, with its centre at first this far past the vertical.
    lean = alpha - math.atan(0.1 / 0.15)
    distance = math.hypot(0.1, 0.15)
    rate = math.sqrt(G * distance / (0.1**2 / 4 + 0.3**2 / 12 + distance**2))
    assert tilt == pytest.approx(max(lean, 0) * (math.cosh(rate * 0.5) - 1), rel=1e-3, abs=1e-8)


def test_a_coin_precesses_steadily_as_eulers_disc_does(can):
    radius = 0.1
    tilt = 0.05
    precession = math.sqrt(4 * G / (radius * math.sin(tilt)))
    start = turned(Rotation.from_euler("x", tilt)) | {"can_wy": precession * math.sin(tilt)}
    height = radius * math.sin(tilt) + 0.5e-9 * math.cos(tilt)
    path = can.set(h=1e-9, can_z=height, **start).run(time=0.3)
    angle = precession * 0.3
    expected = [math.sin(tilt) * math.sin(angle), -math.sin(tilt) * math.cos(angle), math.cos(tilt)]
    assert axes_of(path)[-1] == pytest.approx(expected, abs=1e-6)


def test_a_rocking_can_comes_to_rest_on_its_end(can):
    height = 0.15 * math.cos(0.2) + 0.1 * math.sin(0.2)
    tilted = turned(Rotation.from_euler("y", 0.2))
    path = can.set(mu=0.6, beta=0.3, can_z=height, **tilted).run(time=3)
    assert path["can_z"][-1] == pytest.approx(0.15, abs=1e-10)
    assert path["energy"][-1] == pytest.approx(G * 0.15, abs=1e-9)


@pytest.mark.parametrize(("mu", "e"), [(0.5, 0), (0.3, 0.5), (0, 0.3)])
def test_a_thrown_cylinder_neither_sinks_nor_gains_energy(can, mu, e):
    random = np.random.default_rng(0)
    spin = dict(zip(["can_wx", "can_wy", "can_wz"], 4 * random.normal(size=3), strict=True))
    start = turned(Rotation.random(random_state=random)) | spin
    path = can.set(mu=mu, e=e, can_z=0.4, **start).run(time=3)
    axes = axes_of(path)
    lowest = path["can_z"] - 0.15 * abs(axes[:, 2]) - 0.1 * np.hypot(axes[:, 0], axes[:, 1])
    assert lowest.min() > -1e-10
    assert lowest[-1] < 1e-10
    assert np.diff(path["energy"]).max() < 1e-10


def test_a_capsule_lies_on_another_and_cannot_start_across_it():
    capsule = {"shape": "capsule", "size": [0.05, 0.2]}
    logs = pendula.build(
        bodies=[{"name": "log", "moves": "xz", **capsule}],
        scenery=[{"name": "rail", "rotation": ["y", "90deg"], **capsule}],
        contacts={"on": {"between": ["log", "rail"], "friction": 0.5, "restitution": 0.3}},
        values={"g": G, "log_x": 0.03, "log_z": 0.2, "log_angle": 1.5},
    )
    path = logs.run(time=2)
    assert path["log_z"][-1] == pytest.approx(0.1, abs=1e-11)
    assert path["lambda_on"][-1] == pytest.approx(G)
    with pytest.raises(InputError, match="has 'log' inside 'rail'"):
        logs.set(log_z=0, log_x=0, log_angle=0).run(time=1)
