"""Lyapunov exponents, against published values and closed forms."""

import json
import math

import numpy as np
import pytest
from scipy.linalg import expm

import pendula


@pytest.mark.parametrize(("angle", "largest"), [("120deg", 1.4), ("90deg", 0.9)])
def test_the_double_pendulums_exponents_pair_up_about_the_published_value(cli, angle, largest):
    flags = "--set", f"theta1={angle}", "--set", f"theta2={angle}", "--json"
    found = json.loads(cli("lyapunov", "double-pendulum", "--time", 1000, *flags).stdout)
    exponents = np.array(found["exponents"])
    assert exponents[0] == pytest.approx(largest, abs=0.15)
    assert exponents + exponents[::-1] == pytest.approx(0, abs=1e-6)
    assert abs(exponents[1]) < found["uncertainty"][1] < found["uncertainty"][0] < 0.2


@pytest.mark.parametrize(
    ("source", "values"),
    [
        ("double-pendulum", {"theta1": 0.3, "theta2": 0.2}),
        ("chain:simple", {}),
        ("spherical-pendulum", {}),
        ("spherical-pendulum:over-the-top", {}),
        ("swinging-atwood", {}),
        ("kapitza", {}),
    ],
)
def test_a_regular_orbit_gives_zero_within_the_uncertainty(source, values):
    found = pendula.load(source, **values).lyapunov(300)
    assert (np.abs(found["exponents"]) < found["uncertainty"]).all()
    assert found["uncertainty"].max() < 0.07


def test_a_damped_system_sums_to_its_contraction_rate():
    found = pendula.load("driven-pendulum").lyapunov(2000)
    assert found["exponents"].sum() == pytest.approx(-0.5, abs=1e-8)
    assert found["exponents"][0] > 3 * found["uncertainty"][0]


def test_exponents_far_apart_keep_their_digits():
    found = pendula.build(
        ["x"], {}, lagrangian="x_dot^2/2 - 100*x^2", dissipation="201*x_dot^2/2"
    ).lyapunov(50)
    assert found["exponents"] == pytest.approx([-1, -200], abs=0.1)  # the roots of s² + 201 s + 200


def test_a_sampled_controller_gives_the_poles_of_its_discrete_loop():
    lab = pendula.load("cart-pole", noise=0, phi="179deg", sample_time=0.05)
    found = lab.linearize([10, 100, 1, 1])
    held = expm(0.05 * np.block([[np.array(found["A"]), np.array(found["B"])], [np.zeros((1, 5))]]))
    poles = np.log(np.abs(np.linalg.eigvals(held[:4, :4] - held[:4, 4:] * found["gain"]))) / 0.05
    assert lab.lyapunov(200)["exponents"] == pytest.approx(np.sort(poles)[::-1], abs=0.04)


def test_a_mass_that_is_dragged_along_the_ground_from_the_start_has_exponents():
    with pytest.warns(UserWarning, match="4 of 8"):  # the ground and the sling each hold two
        exponents = pendula.load("trebuchet").lyapunov(0.3)["exponents"]
    assert np.isfinite(exponents).all()


def test_elastic_bounces_keep_the_pairs():
    lab = pendula.load(
        "cart-pole", controller="none", noise=0, restitution=1, rail=0.5, x_dot=1, phi=1
    )
    exponents = lab.lyapunov(100)["exponents"]
    assert exponents + exponents[::-1] == pytest.approx(0, abs=1e-5)
    assert math.isfinite(exponents[0])


def test_each_bounce_on_a_shaken_table_shrinks_areas_by_the_restitution_squared():
    found = pendula.load("bouncing-ball", a=0.07, x_dot=0, z=1.36782, z_dot=0.86004).lyapunov(
        100 * math.pi / 3
    )
    assert found["exponents"].sum() == pytest.approx(2 * math.log(0.85) / (math.pi / 3), rel=1e-6)
