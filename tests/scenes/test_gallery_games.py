"""The gallery's games and its rough incline, each against a known fact."""

import math

import numpy as np
import pytest

import pendula

G = 9.81


def test_dominoes_end_shingled_if_the_push_lifts_the_first_over_its_edge():
    lab = pendula.load("dominoes")
    height, thickness, spacing = (lab.values[name] for name in ("h", "b", "d"))
    path = lab.run(2, 0.02)
    assert np.diff(path["energy"]).max() < 1e-9
    assert path["d8_angle"][-1] == pytest.approx(-math.pi / 2)
    for name in ("d1_angle", "d2_angle", "d3_angle"):  # the last few slip as they land
        assert path[name][-1] == pytest.approx(-math.acos(thickness / spacing), abs=1e-3)

    radius = math.hypot(height, thickness) / 2
    least_push = math.sqrt(1.5 * G * (radius - height / 2)) / radius
    assert lab.set(push=0.99 * least_push).run(1, 1)["d1_angle_dot"][-1] > 0
    assert lab.set(push=1.01 * least_push).run(1, 1)["d1_angle_dot"][-1] < 0


@pytest.mark.parametrize(("degrees", "stays"), [(26.5, True), (26.7, False), (30, False)])
def test_the_block_stays_on_the_rough_incline_only_below_the_angle_of_friction(degrees, stays):
    slope = math.radians(degrees)
    slowing = G * (math.sin(slope) + 0.3 * math.cos(slope))
    speeding = 0 if stays else G * (math.sin(slope) - 0.3 * math.cos(slope))
    expected = 3**2 / (2 * slowing) - speeding * (1 - 3 / slowing) ** 2 / 2
    path = pendula.load("rough-incline", alpha=slope).run(1, 1)
    assert path["distance"][-1] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("oil", [12, 8])
def test_the_bowling_ball_rolls_to_the_pins_with_a_velocity_that_no_oil_changes(oil):
    lab = pendula.load("bowling-ball", oil=oil)
    thrown = 8 * np.exp(1j * lab.values["aim"])
    of_spin = 0.108 * 30 * np.exp(1j * lab.values["axis"])
    path = lab.run(3, 0.5)
    assert path["ball_x"][-1] == pytest.approx(18.14)
    velocity = complex(path["ball_x_dot"][-1], path["ball_y_dot"][-1])
    assert velocity == pytest.approx(5 / 7 * thrown + 2 / 7 * of_spin, abs=1e-8)


def test_a_full_hit_with_backspin_draws_the_white_back_at_two_sevenths_of_that_spin():
    aim = math.atan2(0.012, 0.3)
    travel = math.hypot(0.012, 0.3) - 2 * 0.031
    speed = math.sqrt(2.6**2 - 2 * 0.2 * G * travel)
    spin = -1.25 * 2.6 + 2.5 * (2.6 - speed)  # times the radius
    path = pendula.load("billiards", aim=aim, e=1, drag=0).run(0.55, 0.55)
    assert path["white_x_dot"][-1] == pytest.approx(2 / 7 * spin * math.cos(aim), abs=1e-8)


def test_the_billiard_shot_is_a_cannon():
    path = pendula.load("billiards").run(1.5, 0.5)
    assert all(
        abs(path[f"{ball}_x"][-1] - path[f"{ball}_x"][0]) > 0.05 for ball in ("red", "yellow")
    )


def test_the_superball_hops_to_and_fro_and_comes_back_from_under_garwins_table():
    lab = pendula.load("superball")
    hops = lab.run(1.5, 0.5)
    assert hops["ball_x_dot"] == pytest.approx((-0.95) ** np.arange(4), abs=1e-9)
    thrown = lab.set(e=1, e_t=1, ball_x_dot=5, ball_z_dot=-4, ball_angle_dot=0).run(0.5, 0.5)
    assert thrown["ball_x_dot"][-1] == pytest.approx(-333 / 343 * 5, abs=1e-9)
