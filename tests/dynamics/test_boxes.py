"""Runs of boxes that stack, tip and pile up, and of a ball that rolls off an edge."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx

from support.rough import GROUND, lab

G = 9.81
CORNERS = np.array([2 + 1j, -2 + 1j, -2 - 1j, 2 - 1j]) / 4

STACK = f"""
[system.contacts]
hits = {{ among = ["b[1..3]", "ground"], friction = "mu", restitution = "e" }}

[[system.bodies]]
each = "i = 1..3"
name = "b[i]"
moves = "xz"
position = [0, 0, "0.5*i - 0.25"]
shape = "box"
size = [1, 1, 0.5]
{GROUND}
[values]
g = 9.81
mu = 0.5
e = 0
"""

TABLE = """
[system.contacts]
top = { between = ["ball", "table"], friction = "rough" }

[[system.bodies]]
name = "ball"
moves = "xz"
position = [-0.05, 0, 0.1]
shape = "sphere"
size = 0.1

[[system.scenery]]
name = "table"
position = [-1, 0, -0.5]
shape = "box"
size = [2, 2, 1]

[values]
g = 9.81
ball_x_dot = 0.2
ball_angle_dot = -2
"""


def least_separation(run):
    """Give the least distance between the boxes and the ground, by their separating axes."""
    boxes = []
    for name in ("b1", "b2", "b3"):
        turn = np.exp(1j * run[f"{name}_angle"])[:, None]
        centre = run[f"{name}_x"] + 1j * run[f"{name}_z"]
        boxes.append((centre[:, None] + turn * CORNERS, turn))
    separations = [corners.imag.min() for corners, _ in boxes]
    for (first, one), (second, other) in itertools.combinations(boxes, 2):
        axes = [turn * 1j**quarter for turn in (one, other) for quarter in range(4)]
        along = [(first / axis).real.min(1) - (second / axis).real.max(1) for axis in axes]
        separations.append(np.max(along, axis=0).min())
    return min(separations)


@pytest.mark.parametrize("values", [{}, {"mu": 0}, {"b2_x": 0.24, "b3_x": 0.73}])
def test_a_flush_or_overhanging_stack_stays(values):
    run = lab(STACK, **values).run(1000, every=100)
    for name in ("b2_x", "b3_x", "b3_z", "b3_angle"):
        assert np.ptp(run[name]) < 1e-12
    assert run["lambda_hits"][-1] == approx((3 + 2 + 1) * G)


def test_a_box_that_overhangs_too_far_turns_about_the_edge():
    run = lab(STACK, b3_x=0.55, mu=1).run(0.2)
    centre = run["b3_x"] - 0.5 + 1j * (run["b3_z"] - 1)
    assert centre == approx((0.05 + 0.25j) * np.exp(1j * run["b3_angle"]), abs=1e-9)
    inertia = 1.25 / 12 + 0.05**2 + 0.25**2
    assert run["b3_angle"][-1] < -0.05
    assert inertia * run["b3_angle_dot"] ** 2 / 2 == approx(G * (1.25 - run["b3_z"]), abs=1e-9)


@pytest.mark.parametrize("start", [-0.2, 0])
def test_a_box_slides_over_the_joint_between_two_flush_boxes(start):
    run = lab(STACK, b2_x=1, b2_z=0.25, b3_z=0.75, b3_x=start, b3_x_dot=3).run(1)
    assert run["b3_x"][-1] == approx(start + 3**2 / (2 * 0.5 * G), abs=1e-8)


def test_a_fast_box_does_not_pass_through_another():
    run = lab(STACK, mu=0, e=1, b2_x=-50, b2_z=0.25, b2_x_dot=1e4, b3_x=-99, b3_z=0.25).run(0.1)
    assert [run["b1_x_dot"][-1], run["b2_x_dot"][-1]] == approx([1e4, 0], abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_a_random_pile_neither_sinks_nor_gains_energy(seed):
    random = np.random.default_rng(seed)
    values = {"mu": random.choice([0, 0.3, 1]), "e": random.choice([0, 0.5])}
    for index, name in enumerate(("b1", "b2", "b3")):
        values[f"{name}_x"] = 0.3 * random.normal()
        values[f"{name}_z"] = 0.6 + 1.2 * index
        values[f"{name}_angle"] = random.normal()
        values[f"{name}_angle_dot"] = 3 * random.normal()
    run = lab(STACK, **values).run(3, every=0.005)
    assert least_separation(run) > -1e-10
    assert np.diff(run["energy"]).max() < 1e-9


def test_a_ball_rolls_round_an_edge_and_leaves_it_at_the_textbook_angle():
    run = lab(TABLE).run(1)
    cosine = (10 + 7 * 0.2**2 / (G * 0.1)) / 17
    assert run["ball_x_dot"][-1] == approx(math.sqrt(G * 0.1 * cosine) * cosine, abs=1e-7)
