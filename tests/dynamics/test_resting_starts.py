"""Starting a body at rest on what is under it."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize

from pendula import InputError
from pendula.dynamics.constraints.separation import touching_after_move
from pendula.experiment.experiment import Experiment

GROUND = {"name": "ground", "shape": "plane", "size": [4, 4]}
SLOPE = GROUND | {"rotation": ["y", "30deg"]}
BALL = {"name": "ball", "moves": "xz", "shape": "sphere", "size": [0.1]}
BOX = {"name": "box", "moves": "xz", "shape": "box", "size": [0.5, 0.5, 1]}
TILT = math.radians(10)


def start_of(bodies, ground, dependent, **values):
    names = [body["name"] for body in (*bodies, ground)]
    table = {"bodies": bodies, "scenery": [ground], "contacts": {"all": {"among": names}}}
    return Experiment.typed(table | {"dependent": dependent}, {"g": 9.81, **values}).start


def test_a_tilted_box_with_written_gaps_rests_on_its_lower_corner():
    points = {"A": [-0.25, 0, -0.5], "B": [0.25, 0, -0.5]}
    table = {"bodies": [BOX | {"points": points}], "contacts": {"left": "A_z", "right": "B_z"}}
    start = Experiment.typed(table | {"dependent": ["box_z"]}, {"box_angle": TILT}).start
    assert start["box_z"] == pytest.approx(0.5 * math.cos(TILT) + 0.25 * math.sin(TILT), abs=1e-14)
    assert start["box_angle"] == TILT


def test_a_tilted_box_rests_on_a_slope():
    start = start_of([BOX], SLOPE, ["box_z"], box_angle=TILT, box_z=-3)
    lean = TILT + math.pi / 6
    height = (0.5 * math.cos(lean) + 0.25 * math.sin(lean)) / math.cos(math.pi / 6)
    assert start["box_z"] == pytest.approx(height, abs=1e-14)


def test_balls_that_are_given_one_place_are_stacked_in_order():
    balls = [BALL | {"name": name} for name in "abc"]
    start = start_of(balls, GROUND, ["b_z", "a_z", "c_z"])
    assert [start[f"{name}_z"] for name in "bac"] == pytest.approx([0.1, 0.3, 0.5], abs=1e-14)


def test_a_height_of_six_digits_is_accepted():
    start = start_of([BALL | {"size": [0.1000004]}], GROUND, [], ball_z=0.1)
    assert start["ball_z"] == pytest.approx(0.1000004, abs=1e-14)


def test_a_start_inside_another_body_names_both():
    balls = [BALL | {"name": "low"}, BALL | {"name": "high"}]
    message = r"""contacts: all: the start has 'low' inside 'high', by 0.05\. .*\["high_z"\]"""
    with pytest.raises(InputError, match=message):
        start_of(balls, GROUND, [], low_z=0.1, high_z=0.25)


def test_the_gaps_that_stay_closed_are_those_of_the_shortest_move():
    random = np.random.default_rng(1)
    for _ in range(10):
        gaps = random.normal(size=8)
        gradients = random.normal(size=(8, 3))
        gradients[:, 0] = np.abs(gradients[:, 0]) + 0.2  # so that some move opens them all
        opened = {"type": "ineq", "fun": lambda x, a, b: a + b @ x, "args": (gaps, gradients)}
        move = minimize(lambda x: x @ x, np.zeros(3), constraints=opened, tol=1e-12).x
        found = touching_after_move(np.column_stack([gaps, gradients]), np.zeros(8, bool))
        assert list(found) == list(gaps + gradients @ move < 1e-6)
    assert touching_after_move(np.array([[-1.0, 1], [-1, -1]]), np.zeros(2, bool)) is None
