"""The gallery's toys that work by friction, each against a known fact."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

import pendula

G = 9.81


def test_the_tippe_top_keeps_jelletts_invariant_and_ends_on_its_stem():
    path = pendula.load("tippe-top").run(3, 0.05)
    attitude = Rotation.from_quat(np.column_stack([path[f"top_q{axis}"] for axis in "xyzw"]))
    momentum = np.column_stack([path[f"top_w{axis}"] for axis in "xyz"]) * (8e-7, 8e-7, 7e-7)
    invariant = 0.015 * attitude.apply(momentum)[:, 2] - 0.003 * momentum[:, 2]
    on_its_belly = path["t"] < 2
    assert path["tilt"][on_its_belly].max() > math.pi / 2
    assert invariant[on_its_belly] == pytest.approx(invariant[0], rel=1e-9, abs=0)
    assert path["tilt"][-1] > math.radians(170)
    assert path["top_z"][-1] == pytest.approx(0.022, abs=2e-4)


def rattleback_mass(values):
    """Give its mass, its centre of mass and its inertia about that, in the hull's axes."""
    a, b, c, hull, weight, skew = (values[name] for name in ("a", "b", "c", "M", "m", "skew"))
    mass = hull + 2 * weight
    place = np.array([0.55 * a * math.cos(skew), 0.55 * a * math.sin(skew), 0.002])
    centre = np.array([0, 0, 2 * weight * 0.002 - hull * 3 * c / 8]) / mass
    second_moments = hull * np.diag([a**2, b**2, c**2]) / 5
    for side in (place, place * (-1, -1, 1)):
        own = np.diag([0.008**2 / 4, 0.008**2 / 4, 0.004**2 / 12])
        second_moments += weight * (np.outer(side, side) + own)
    second_moments -= mass * np.outer(centre, centre)
    return mass, centre, np.trace(second_moments) * np.eye(3) - second_moments


def test_the_rattleback_turns_back_as_eulers_equations_for_a_rolling_body_say():
    lab = pendula.load("rattleback", mu=5)
    values = lab.values
    mass, centre, inertia = rattleback_mass(values)
    squares = np.array([values["a"], values["b"], values["c"]]) ** 2

    def rates(_, state):
        spin, up = state.reshape(2, 3)
        up_rate = np.cross(up, spin)
        depth = math.sqrt(squares @ up**2)
        arm = -squares * up / depth - centre
        arm_rate = squares * (up * (squares @ (up * up_rate)) / depth**2 - up_rate) / depth
        known_acceleration = np.cross(arm_rate, spin) + np.cross(spin, np.cross(arm, spin))
        torque = mass * np.cross(arm, known_acceleration + G * up)
        torque -= np.cross(spin, inertia @ spin) + values["drag"] * spin * (1, 1, 0)
        about_touch = inertia + mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        return np.concatenate([np.linalg.solve(about_touch, torque), up_rate])

    up = np.array([-math.sin(values["tip"]), 0, math.cos(values["tip"])])
    start = np.concatenate([values["spin"] * up, up])
    end = solve_ivp(rates, (0, 2), start, "DOP853", rtol=1e-7, atol=1e-9).y[:, -1]
    turning = lab.run(2, 2)["turning"]
    assert turning[0] < 0 < turning[-1]
    assert turning[-1] == pytest.approx(end[:3] @ end[3:], rel=1e-4)


def test_the_woodpecker_drops_alike_in_each_peck_and_stays_on_its_pole():
    """The period and the drop are from an event-driven integration with SciPy."""
    period = 0.145976065
    path = pendula.load("woodpecker").run(20 * period, period)
    assert np.diff(path["z"][:7]) == pytest.approx(-0.0194453793, abs=1e-8)
    assert path["psi"] == pytest.approx(-0.205135349, abs=1e-5)
    assert path["z"].min() > 0.04


def test_the_rocking_block_keeps_housners_share_of_its_energy_at_each_landing():
    lab = pendula.load("rocking-block")
    path = lab.run(6, 0.001)
    # The energy above that of rest, once between each two landings.
    height = path["block_z"] - 0.4
    energy = G * height + 2 / 3 * (0.1**2 + 0.4**2) * path["block_angle_dot"] ** 2
    assert energy[[700, 1300, 1800]] / energy[0] == pytest.approx(
        (31 / 34) ** np.array([2, 4, 6]), rel=1e-8
    )
    assert path["block_angle_dot"][-100:] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("share", "lifts"), [(0.98, False), (1.02, True)])
def test_a_shaken_block_lifts_above_g_times_its_width_over_its_height(share, lifts):
    path = pendula.load("rocking-block", block_angle=0, shake=share * G / 4).run(0.5, 0.005)
    assert (np.abs(path["block_angle"]).max() > 1e-9) == lifts


def test_the_block_on_the_belt_rides_and_swings_back_with_the_period_of_the_closed_form():
    lab = pendula.load("belt")
    stiffness, speed = (lab.values[name] for name in ("k", "v"))
    rate = math.sqrt(stiffness)
    breakaway = 0.6 * G / stiffness
    overshoot = (0.6 - 0.3) * G / stiffness  # of the breakaway, beyond the middle of the swing
    swing = (math.pi + 2 * math.atan(speed / (rate * overshoot))) / rate
    period = swing + 2 * overshoot / speed
    for count in range(3):
        slip_time = breakaway / speed + count * period
        assert lab.run(slip_time, slip_time)["block_x"][-1] == pytest.approx(breakaway, abs=1e-9)
