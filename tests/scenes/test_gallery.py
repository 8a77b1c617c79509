"""Each system of the gallery against a known fact."""

import math

import numpy as np
import pytest
from scipy.special import ellipk

import pendula
from pendula.experiment import catalogue
from pendula.files.sources import open_source
from pendula.maps.run_kernel import has_solved_contacts
from support.motion import period


def test_the_elastic_pendulum_bounces_twice_as_fast_as_it_swings_and_so_trades_energy():
    lab = pendula.load("elastic-pendulum")
    assert lab.linearize()["frequencies"] == pytest.approx([math.sqrt(29.43) / 2, math.sqrt(29.43)])
    assert np.abs(lab.run(20)["theta"]).max() > 5 * lab.values["theta"]
    assert np.abs(lab.set(k=60, r=1.4).run(20)["theta"]).max() < 2 * lab.values["theta"]


def test_the_driven_pendulum_responds_as_a_linear_oscillator_to_a_weak_drive():
    path = pendula.load("driven-pendulum", a=1e-4).run(150)
    response = 1e-4 / (1 - 4 / 9 + 0.5j * 2 / 3) * np.exp(2j / 3 * path["t"])
    assert path["theta"][-3000:] == pytest.approx(response.real[-3000:], abs=1e-10)


@pytest.mark.parametrize(("w", "stands"), [(44.3, False), (44.5, True)])
def test_kapitzas_pendulum_stands_above_44_39(w, stands):
    path = pendula.load("kapitza", w=w, theta=math.pi - 1e-3).run(80, 0.05)
    assert (np.abs(path["theta"] - math.pi).max() < 0.01) == stands


@pytest.mark.parametrize(("ratio", "is_integrable"), [(3, True), (3.2, False)])
def test_the_swinging_atwood_machine_has_tufillaros_second_integral_at_ratio_3(
    ratio, is_integrable
):
    path = pendula.load("swinging-atwood", M=ratio).run(20)
    r, sin, cos, spin = (
        path["r"],
        np.sin(path["theta"] / 2),
        np.cos(path["theta"] / 2),
        path["theta_dot"],
    )
    integral = r**2 * (spin * (path["r_dot"] * cos - r * spin * sin / 2) + 9.81 * sin * cos**2)
    assert (np.ptp(integral) < 1e-8) == is_integrable


def test_the_magnetic_pendulums_three_basins_are_images_of_each_other():
    lab = pendula.load("magnetic-pendulum")
    found = lab.map(size=60, time=120)
    magnets = np.radians([-150, -30, 90])
    nearest = np.abs(found.values[..., None] - magnets)
    assert nearest.min(axis=-1).max() < 0.01
    within = np.hypot(*np.meshgrid(found.x, found.y)) < 2.5
    assert np.bincount(nearest.argmin(axis=-1)[within]) / within.sum() == pytest.approx(
        [1 / 3] * 3, abs=0.03
    )


@pytest.mark.parametrize(("energy", "escapes"), [(1 / 6 - 1e-3, False), (1 / 6 + 0.02, True)])
def test_henon_heiles_has_no_escape_below_a_sixth(energy, escapes):
    speed = math.sqrt(2 * energy)
    for turn in (0.1, 0.3):
        lab = pendula.load(
            "henon-heiles", y=0, x_dot=speed * math.cos(turn), y_dot=speed * math.sin(turn)
        )
        try:
            path = lab.run(1000, 0.1)
        except pendula.Diverged as stopped:
            path = stopped.trajectory
        assert (np.hypot(path["x"], path["y"]).max() > 1) == escapes


def test_foucaults_plane_turns_at_the_sine_of_the_latitude():
    path = pendula.load("foucault", x=1e-4, latitude="30deg").run(20)
    turned, rate = (
        (path["x"] + 1j * path["y"]) * np.exp(0.0365j * path["t"]),
        math.hypot(math.sqrt(9.81 / 2), 0.0365),
    )
    assert turned == pytest.approx(
        1e-4 * (np.cos(rate * path["t"]) + 0.0365j / rate * np.sin(rate * path["t"])), abs=1e-10
    )


def test_the_double_spherical_pendulum_in_a_plane_is_the_double_pendulum():
    flat = pendula.load(
        "double-spherical-pendulum", a1=math.tan(0.4), a2=math.tan(-0.3), b2=0, b1_dot=0
    ).run(5)
    expected = pendula.load("double-pendulum", theta1=0.8, theta2=-0.6).run(5)
    assert 2 * np.arctan(flat["a2"]) == pytest.approx(expected["theta2"], abs=1e-8)


def test_the_double_spherical_pendulum_with_a_weightless_tip_swings_with_the_elliptic_period():
    path = pendula.load("double-spherical-pendulum", m2=1e-9, a1=0.2, b2=0, b1_dot=0, l2=0.1).run(
        10
    )
    assert period(path, "a1") == pytest.approx(
        4 * ellipk(math.sin(math.atan(0.2)) ** 2) / math.sqrt(9.81), rel=1e-6
    )


@pytest.mark.parametrize("name", catalogue.gallery())
def test_each_default_map_has_structure_and_few_lost_pixels(name):
    is_by_runs = has_solved_contacts(open_source(name).system)  # which makes a pixel dear
    values = pendula.load(name).map(size=12 if is_by_runs else 24).values
    assert len(np.unique(values[np.isfinite(values)])) > 50
    assert (values == -np.inf).mean() < 0.01


def test_the_hanging_chains_frequencies_are_the_zeros_of_laguerres_polynomial():
    lab = pendula.load("hanging-chain")
    count = lab.values["N"]
    zeros, _ = np.polynomial.laguerre.laggauss(count)
    expected = np.sqrt(zeros * 9.81 * count / lab.values["L"])
    with pytest.warns(pendula.PendulaWarning, match="nearest one: every coordinate is 0"):
        assert lab.linearize()["frequencies"] == pytest.approx(expected, rel=1e-9)


def test_the_hanging_chain_moves_as_the_built_in_chain_does():
    """That has each angle from the vertical, and its mass matrix written out."""
    path = pendula.load("hanging-chain", N=5, L=5, M=5, a1=0.9).run(3)
    angles = {f"theta{i}": 0.9 for i in range(1, 6)}
    expected = pendula.load("chain", links=5, **angles).run(3)
    assert sum(path[f"a{i}"] for i in range(1, 6)) == pytest.approx(expected["theta5"], abs=1e-9)
