"""The instruments on systems with constraints, contacts and free bodies."""

import math

import numpy as np
import pytest

import pendula
from pendula import Lab, PendulaWarning
from pendula.analysis.section import read_section
from pendula.analysis.section_starts import orbit_through
from pendula.simulation.horizon import Horizon
from support.little_mechanisms import BALL, BRICK, DOUBLE, ROD, ROUND, WHEEL, G, experiment


def test_a_damped_pendulum_by_a_constraint_has_two_exponents_of_half_the_damping():
    friction = 'dissipation = "0.3*m*(x_dot^2 + z_dot^2)/2"'
    lab = Lab(experiment(ROD.replace("constraints", f"{friction}\nconstraints")))
    assert lab.lyapunov(200)["exponents"] == pytest.approx([-0.15, -0.15], abs=0.01)


def test_a_double_pendulum_by_constraints_has_the_exponents_of_one_by_angles():
    constrained = Lab(experiment(DOUBLE)).lyapunov(2000)
    plain = pendula.load("double-pendulum", theta1=2, theta2=2).lyapunov(2000)
    assert constrained["exponents"] == pytest.approx(plain["exponents"], rel=0.1, abs=0.01)
    assert constrained["exponents"].sum() == pytest.approx(0, abs=0.02)


def test_a_spin_about_the_middle_axis_has_six_exponents_and_eulers_rate():
    found = Lab(experiment(BRICK, {"b_wy": 2})).lyapunov(200)["exponents"]
    rate = 2 * math.sqrt((10 - 5) * (13 - 10) / (5 * 13))
    assert found == pytest.approx([rate, 0, 0, 0, 0, -rate], abs=0.03)


def test_rolling_ties_a_speed_and_no_coordinate():
    assert Lab(experiment(WHEEL, {"x": 1})).lyapunov(200)["exponents"] == pytest.approx(
        [0, 0, 0], abs=0.02
    )


def test_a_closed_contact_leaves_its_exponents_out_and_says_so():
    with pytest.warns(PendulaWarning, match="leaves 2 of 4"):
        found = Lab(experiment(ROUND, {"side": -1, "x": 0.6, "z": -0.8})).lyapunov(200)
    assert found["exponents"] == pytest.approx([0, 0], abs=0.03)
    with pytest.warns(PendulaWarning, match="leaves 2 of 4"):
        found = Lab(experiment(BALL)).lyapunov(200)
    assert found["exponents"] == pytest.approx([0, 0], abs=0.04)


def test_a_section_may_be_at_a_constraints_force():
    rows = Lab(experiment(ROD)).section(5, at="lambda_rod=-2*m*g*0.55")
    assert len(rows["t"]) == 5
    assert rows["z"] == pytest.approx(-0.9)  # the tension is m g (3 cos θ - 2 cos θ₀)


def test_an_added_orbit_keeps_the_constraints_and_the_energy():
    given = experiment(DOUBLE, view={"section": "x1=0"})
    found = orbit_through(given, read_section(given), ("x2", "x2_dot"), np.array([0.3, 1.0]))
    row = Lab(found).run(0)
    assert not found.notices
    assert (row["x1"][0], row["x2"][0], row["x2_dot"][0]) == pytest.approx((0, 0.3, 1), abs=1e-9)
    assert row["energy"] == pytest.approx(-3 * G * math.cos(2))
    assert row["x1_dot"] > 0


def test_the_horizon_comes_before_the_path_parts_from_that_by_angles():
    horizon = Horizon(experiment(DOUBLE, run={"tolerance": 1e-8}))
    horizon.follow(60)
    constrained = Lab(experiment(DOUBLE)).run(30, tolerance=1e-8)
    plain = pendula.load("double-pendulum", theta1=2, theta2=2).run(30)
    parted = constrained["t"][np.argmax(np.abs(constrained["x2"] - plain["x2"]) > 0.3)]
    assert 0.6 * parted < horizon.time < parted
