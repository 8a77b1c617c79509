"""Tangents through the events that a user writes, and the instruments that rest on them."""

import math

import numpy as np
import pytest

import pendula
from pendula.analysis.multiple_shooting import Shooting
from pendula.errors import InputError
from support.triggered import ball, ball_height, parachute, parachute_speed, rotor, thermostat


def test_sensitivities_pass_through_an_event_that_another_brings_on():
    shooting = Shooting(parachute()._experiment, ["m", "drag"])
    segment = shooting.shoot(shooting.start, np.array([1.3]))
    by_height, *_, by_mass, by_drag = segment.sensitivities[0, 1]
    h = 1e-6
    expected = [
        (parachute_speed(1.3, **{name: value - h}) - parachute_speed(1.3, **{name: value + h}))
        / (2 * h)
        for name, value in {"drop": 1, "m": 2, "drag": 4}.items()
    ]
    assert [by_height, by_mass, by_drag] == pytest.approx(expected, rel=1e-7)


def test_sensitivities_pass_through_bounces():
    shooting = Shooting(ball()._experiment, ["e"])
    by_drop, *_, by_e = shooting.shoot(shooting.start, np.array([2.6])).sensitivities[0, 0]
    h = 1e-7
    assert by_drop == pytest.approx(
        (ball_height(2.6, 0.5, 1 + h) - ball_height(2.6, 0.5, 1 - h)) / (2 * h), rel=1e-6
    )
    assert by_e == pytest.approx(
        (ball_height(2.6, 0.5 + h) - ball_height(2.6, 0.5 - h)) / (2 * h), rel=1e-6
    )


def test_a_fit_finds_the_first_value_of_a_parameter_that_is_set():
    t = np.linspace(0, 2.5, 200)
    speed = np.where(t < 1, 2 * t, parachute_speed(t, m=2.6))
    noise = np.random.default_rng(0).normal(0, 1e-3, len(t))
    result = parachute().fit({"t": t, "v": noise - speed}, {"v": "z_dot"}, ["m"])
    assert result["values"]["m"] == pytest.approx(2.6, abs=0.005)


def test_the_exponent_of_a_kicked_rotor_is_the_standard_maps():
    # Its rest at 0 has the Jacobian [[1 + K, 1], [K, 1]], whose trace is 2 cosh λ.
    exponents = rotor(theta=0, p=0).lyapunov(200)["exponents"]
    assert exponents == pytest.approx(math.acosh(1 + 0.7 / 2) * np.array([1, -1]), abs=0.02)


def test_a_kicked_rotors_orbit_has_the_standard_maps_multipliers():
    orbit = rotor(theta=3, p=6.2).orbit(1)
    assert list(orbit["start"].values()) == pytest.approx([math.pi, math.tau])
    multipliers = np.array(orbit["multipliers"]) @ (1, 1j)
    assert multipliers.sum() == pytest.approx(2 - 0.7)
    assert multipliers.prod() == pytest.approx(1)


def test_a_ball_that_keeps_its_energy_has_the_orbit_of_its_start():
    orbit = ball(e=1).orbit(2.1)
    assert orbit["period"] == pytest.approx(2)
    assert np.array(orbit["multipliers"]) == pytest.approx(np.array([[1, 0], [1, 0]]), abs=1e-6)


def test_a_thermostats_cycle_is_an_orbit():
    orbit = thermostat(heat=2.5).orbit(1.3)
    assert orbit["period"] == pytest.approx(2 * math.log(2))
    table = orbit["lab"].run(times=[0, orbit["period"]])
    assert table["x"][1] == pytest.approx(table["x"][0])


def test_an_escapement_keeps_the_strength_that_it_was_given():
    # Each kick adds J to the speed, and half a swing keeps the fraction r of it.
    kick = {"when": "x == 0", "set": {"x_dot": "x_dot + J", "J": "-J"}}
    values = {"x": 0.5, "J": -0.3}
    lab = pendula.build(["x"], values, equations=["x'' + 0.2*x' + x = 0"], events=[kick])
    half_period = math.pi / math.sqrt(0.99)
    orbit = lab.orbit(6.3)
    assert orbit["period"] == pytest.approx(2 * half_period)
    assert abs(orbit["lab"].values["J"]) == 0.3
    assert sorted(re for re, _ in orbit["multipliers"]) == pytest.approx(
        [math.exp(-0.2 * half_period), 1]
    )


def test_no_orbit_is_sought_past_an_event_that_acts_once():
    with pytest.raises(InputError, match=r"event 1 \(cord\), which acts only once"):
        parachute().orbit(1)
