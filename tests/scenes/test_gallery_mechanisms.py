"""The gallery's rigid bodies, linkages, contacts and orbits, each against a known fact."""

import math
import tomllib

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.linalg import eigh
from scipy.special import ellipk

import pendula
from pendula.experiment import catalogue
from support.motion import period

G = 9.81


def test_the_bicycle_rights_itself_after_a_shove_at_5_m_s():
    path = pendula.load("bicycle", x_dot=5, lean_dot=0.5).run(30)
    assert path["lean"].max() > 0.1
    assert np.abs(path["lean"][-300:]).max() < 1e-4
    # The shove's energy, ½·I·0.5² about the ground, has gone into forward speed.
    inertia, mass = 80.81722, 94 + 0.12 / 0.3**2 + 0.28 / 0.35**2
    assert math.hypot(path["x_dot"][-1], path["y_dot"][-1]) == pytest.approx(
        math.sqrt(25 + inertia / mass / 4)
    )


def test_the_bicycle_falls_at_2_m_s_and_lies_still():
    path = pendula.load("bicycle", x_dot=2, lean_dot=0.5).run(30)
    assert np.abs(path["lean"][500:]) == pytest.approx(math.radians(70), abs=0.02)
    assert math.hypot(path["x_dot"][-1], path["y_dot"][-1]) < 1e-3


@pytest.mark.parametrize(("share", "stays_up"), [(1.01, True), (0.99, False)])
def test_the_rolling_disc_is_stable_above_its_critical_speed(share, stays_up):
    path = pendula.load("rolling-disc", lean=1e-5, spin_dot=share * math.sqrt(G / 3)).run(30)
    assert (np.abs(path["lean"]).max() < 2e-3) == stays_up


def test_the_top_precesses_steadily_at_the_rate_that_its_outline_gives():
    (body,) = tomllib.loads(catalogue.gallery()["top"].read_text("utf-8"))["system"]["bodies"]
    radii, heights = np.transpose(body["outline"])
    z = np.linspace(0, heights[-1], 100_001)
    r = np.interp(z, heights, radii)
    weights = r**2 / np.sum(r**2)
    height, axial = weights @ z, weights @ r**2 / 2
    assert body["centre"][2] == pytest.approx(height, abs=5e-5)  # so its tip is on the pivot

    across = axial / 2 + weights @ (z - height) ** 2 + body["centre"][2] ** 2
    slow = min(np.roots([(across - axial) * math.cos(0.5), -axial * 200, G * body["centre"][2]]))
    path = pendula.load("top", theta=0.5, psi_dot=200, phi_dot=slow).run(1)
    assert path["theta"] == pytest.approx(0.5, abs=1e-7)


def test_the_tennis_racket_flips_with_the_period_of_eulers_elliptic_solution():
    lab = pendula.load("tennis-racket")
    i1, i2, w1, w2 = (lab.values[name] for name in ("I1", "I2", "racket_wx", "racket_wy"))
    speed = math.hypot(w1, w2)  # which a flat body keeps, in its plane
    rate, parameter = speed * math.sqrt((i2 - i1) / (i2 + i1)), (w2 / speed) ** 2
    assert period(lab.run(40), "racket_wy") == pytest.approx(4 * ellipk(parameter) / rate, rel=1e-6)


def test_the_four_bars_crank_goes_round_and_obeys_freudensteins_equation():
    lab = pendula.load("four-bar")
    path, (a, b, c, d) = lab.run(10), map(lab.values.get, "abcd")
    theta, psi = path["theta"], path["psi"]
    left = d / a * np.cos(psi) - d / c * np.cos(theta) + (a**2 - b**2 + c**2 + d**2) / (2 * a * c)
    assert left == pytest.approx(np.cos(theta - psi), abs=1e-10)
    assert np.ptp(theta) > 4 * math.pi


def test_a_four_bar_that_breaks_grashofs_rule_stops_where_its_links_are_in_line():
    limit = math.acos((0.7**2 + 1 - (0.9 + 0.7) ** 2) / (2 * 0.7))
    assert pendula.load("four-bar", a=0.7).run(5, 1e-3)["theta"].max() == pytest.approx(
        limit, abs=1e-5
    )


def test_the_slider_cranks_piston_follows_its_crank_and_does_the_work_that_the_load_takes():
    lab = pendula.load("slider-crank")
    path, (r, rod, force, load) = lab.run(40, 1e-3), map(lab.values.get, ("r", "l", "F", "load"))
    theta = path["theta"]
    assert path["x"] == pytest.approx(
        r * np.cos(theta) + np.sqrt(rod**2 - (r * np.sin(theta)) ** 2), abs=1e-10
    )
    last_turn = np.interp(
        theta[-1] - np.linspace(0, math.tau, 1000, endpoint=False), theta, path["theta_dot"]
    )
    assert load * last_turn.mean() * math.tau == pytest.approx(math.pi * force * r, rel=1e-4)


def test_the_wedge_recoils_with_the_textbooks_acceleration_and_comes_back():
    path = pendula.load("wedge", M=3, m=2, alpha=0.6).run(10, 1e-3)
    recoil = -2 * G * math.sin(0.6) * math.cos(0.6) / (3 + 2 * math.sin(0.6) ** 2)
    assert path["x"][:500] == pytest.approx(recoil * path["t"][:500] ** 2 / 2, abs=1e-10)
    assert path["momentum"] == pytest.approx(0, abs=1e-9)
    assert path["x"][-2000:].max() == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("rate", [4, 6])
def test_the_bead_settles_off_the_bottom_only_on_a_fast_hoop(rate):
    path = pendula.load("bead-on-hoop", Omega=rate, b=2).run(30)
    assert abs(path["theta"][-1]) == pytest.approx(math.acos(min(1, G / 0.5 / rate**2)), abs=1e-8)


@pytest.mark.parametrize("start", [0.1, math.pi / 3])
def test_the_ladder_leaves_the_wall_at_two_thirds_of_its_height_and_ends_flat(start):
    lab = pendula.load("falling-ladder", theta=start)
    left = lab.run(5, until="lambda_wall < 1e-6")
    assert math.cos(left["theta"][-1]) == pytest.approx(2 / 3 * math.cos(start), abs=1e-6)
    end = {name: column[-1] for name, column in lab.run(20).items()}
    assert (end["theta"], end["z"], end["x_dot"]) == pytest.approx((math.pi / 2, 0, 0), abs=1e-8)
    assert end["x"] > 0.1


def test_the_ball_is_at_rest_after_the_sum_of_its_endless_bounces():
    path = pendula.load("bouncing-ball").run(7, 1e-3)
    last_moved = path["t"][np.abs(path["z_dot"]) > 1e-9][-1]
    assert last_moved == pytest.approx(math.sqrt(2 * 1.1 / G) * 1.85 / 0.15, abs=2e-3)


@pytest.mark.parametrize("lifted", [1, 2, 3])
def test_as_many_balls_leave_newtons_cradle_as_came_in(lifted):
    lab = pendula.load("newtons-cradle", **{f"theta{i + 1}": -0.5 for i in range(lifted)})
    swing = 2 * ellipk(math.sin(0.25) ** 2) * math.sqrt(lab.values["l"] / G)
    path = lab.run(201 * swing, 201 * swing)
    assert [path[f"theta{i + 1}"][-1] for i in range(5)] == pytest.approx(
        [0] * (5 - lifted) + [0.5] * lifted, abs=1e-7
    )


def test_the_coupled_pendulums_swing_as_the_sum_of_their_two_modes():
    path = pendula.load("coupled-pendulums", theta1=1e-6).run(20)
    together, opposed = (
        np.cos(math.sqrt(square) * path["t"]) for square in (G, G + 2 * 4 * 0.5**2)
    )
    assert path["theta2"] == pytest.approx(1e-6 * (together - opposed) / 2, abs=1e-11)


def test_wilberforces_pendulum_trades_all_its_bouncing_for_twisting_in_half_a_beat():
    lab = pendula.load("wilberforce")
    k, kappa, coupling = map(lab.values.get, ("k", "kappa", "epsilon"))
    inertia = 0.45 * 0.04**2 / 2 + 2 * 0.025 * 0.1**2
    slow, fast = np.sqrt(eigh([[k, coupling], [coupling, kappa]], np.diag([0.5, inertia]))[0])
    path = lab.run(20)
    assert path["z"] == pytest.approx(
        -0.09 * (np.cos(slow * path["t"]) + np.cos(fast * path["t"])) / 2, abs=1e-9
    )
    assert path["bouncing"].min() < 0.01 * path["bouncing"][0]


def test_the_planet_keeps_keplers_three_laws():
    path, axis = pendula.load("kepler").run(30), 1 / (2 / 1.6 - 0.5**2)
    x, y, other_focus = path["x"], path["y"], 2 * (1.6 - axis)
    assert np.hypot(x, y) + np.hypot(x - other_focus, y) == pytest.approx(2 * axis, abs=1e-9)
    assert path["angular_momentum"] == pytest.approx(1.6 * 0.5, abs=1e-10)
    assert period(path, "y") == pytest.approx(math.tau * axis**1.5, rel=1e-8)


def test_the_planets_ellipse_turns_by_the_angle_that_quadrature_gives():
    # With u = 1/r, (du/dθ)² is a cubic, whose two lesser roots are the orbit's ends.
    beta, momentum = 0.005, 0.8
    low, high, far = np.sort(
        np.roots([2 * beta, -(momentum**2), 2, 0.25 - 2 / 1.6 - 2 * beta / 1.6**3])
    )
    half, _ = quad(
        lambda u: momentum / math.sqrt(2 * beta * (far - u)),
        low,
        high,
        weight="alg",
        wvar=(-0.5, -0.5),
    )
    path = pendula.load("kepler", beta=beta).run(9, until="t > 4 and x*p_x + y*p_y < 0")
    assert math.atan2(path["y"][-1], path["x"][-1]) == pytest.approx(2 * half - math.tau, abs=1e-8)


def test_the_three_stars_take_each_others_places_after_a_third_of_the_figure_eight():
    path = pendula.load("figure-eight").run(6.32591398, 6.32591398 / 3)
    third, first = path["x"] + 1j * path["y"], 0.97000436 - 0.24308753j
    assert third[:4] == pytest.approx([0, -first, first, 0], abs=1e-6)


def test_the_lorenz_attractor_has_its_known_exponents():
    exponents = pendula.load("lorenz").lyapunov(500)["exponents"]
    assert exponents == pytest.approx([0.906, 0, -14.57], abs=0.04)
    assert exponents.sum() == pytest.approx(-41 / 3, abs=1e-6)
