"""Contacts and creases follow the relative motion, and a corner is a corner."""

import math

import numpy as np
import pytest

import pendula
from support.paths import CASES

G = 9.81


def ending(name, time, **values):
    path = pendula.load(CASES / f"{name}.toml", **values).run(time, time)
    return {name: column[-1] for name, column in path.items()}


PAIR = "(a_dot^2 + m*b_dot^2)/2"
FREE_PAIRS = {
    "impacts": {
        "lagrangian": f"{PAIR} - k*(b - a)^2/2",
        "contacts": {"hit": {"gap": "b - a", "restitution": "e"}},
    },
    "bounces to rest": {
        "lagrangian": f"{PAIR} - k*(b - a)",
        "contacts": {"hit": {"gap": "b - a", "restitution": "e"}},
    },
    "a box": {
        "lagrangian": PAIR,
        "contacts": {"box": {"gap": "0.6 - abs(b - a)", "restitution": "e"}},
    },
    "a sharp well": {"lagrangian": f"{PAIR} - k*abs(b - a)"},
    "dry friction": {
        "lagrangian": f"{PAIR} - k*(b - a)^2/2",
        "dissipation": "0.3*e*abs(b_dot - a_dot)",
    },
}


@pytest.mark.parametrize("kind", FREE_PAIRS)
def test_a_common_speed_or_a_far_offset_changes_the_relative_motion_only_by_rounding(kind):
    lab = pendula.build(["a", "b"], {"m": 1, "k": 1, "e": 1, "b": 0.5}, **FREE_PAIRS[kind])
    random = np.random.default_rng(0)
    for _ in range(12):
        small = 10 ** random.uniform(-3, 0)
        values = {
            "m": random.uniform(0.3, 3),
            "k": random.uniform(1, 5),
            "e": random.choice([0.5, 0.8, 1]),
        }
        gap = small * random.uniform(0.1, 0.5)
        speed = small**0.5 * random.uniform(-1, 1)
        offset, common = (
            10 ** random.uniform(0, 6, 2) * random.permutation([[1, 0], [0, 0.01], [-1, 0.01]])[0]
        )
        end = 4 * small**0.5 if kind in ("bounces to rest", "a sharp well") else 4
        near = lab.set(**values, b=gap, b_dot=speed).run(end, end / 50)
        far = lab.set(**values, a=offset, b=offset + gap, a_dot=common, b_dot=common + speed).run(
            end, end / 50
        )
        rounding = 2**-52 * (1 + abs(offset) + abs(common) * end)
        assert far["b"] - far["a"] == pytest.approx(
            near["b"] - near["a"], abs=1e4 * rounding + 1e-10 * small
        )


def test_two_craft_in_orbit_swap_their_speeds():
    end = ending("docking", 5)
    assert [end["a_dot"], end["b_dot"]] == pytest.approx([7700, 7700.05], abs=1e-9)


def test_two_rough_spheres_in_orbit_glance_as_they_would_at_rest():
    """They meet at asin(0.3) to their path, and stop slipping under 1/7 of the sideways speed."""
    spheres = [{"name": name, "moves": "xz", "shape": "sphere", "size": [0.5]} for name in "ab"]
    hit = {"between": ["a", "b"], "restitution": 1, "friction": 0.3}
    values = {"b_x": 1.1, "b_z": 0.3, "a_x_dot": 7700.05, "b_x_dot": 7700}
    path = pendula.build([], values, bodies=spheres, contacts={"hit": hit}).run(5, 5)
    assert path["b_z_dot"][-1] == pytest.approx(0.05 * 0.3 * math.sqrt(0.91) * 6 / 7, abs=1e-10)


def test_a_drop_of_a_centimetre_at_the_earths_radius():
    path = pendula.load(CASES / "earth-drop.toml", r=6371000.01).run(0.1, 1e-4)
    heights = path["r"] - 6.371e6
    fall = math.sqrt(0.02 * 6.371e6**2 / 3.986e14)
    assert path["t"][heights.argmin()] == pytest.approx(fall, abs=1e-4)
    assert heights[heights.argmin() :].max() == pytest.approx(0.0081, abs=1e-6)


def test_a_ball_that_has_slowed_a_million_times_still_rebounds():
    assert ending("slowed", 30)["x_dot"] == pytest.approx(1000 * math.exp(-13), rel=1e-6)


@pytest.mark.parametrize("x", [1000, 0, -3e4])
def test_a_groove_far_from_the_origin(x):
    lab = pendula.build(
        ["x"], {"g": G, "c": x, "x": x + 0.001}, bodies=[{"position": ["x", 0, "abs(x - c)"]}]
    )
    quarter = math.sqrt(2 * 0.001 / (G / 2))
    assert lab.run(10 * quarter, 2 * quarter)["x"] - x == pytest.approx(
        [0.001, -0.001] * 3, rel=1e-3
    )


def test_a_body_stops_in_a_corner_and_rebounds_from_both_its_walls():
    end = ending("corner", 1)
    assert [end[name] for name in ("x", "z", "x_dot", "z_dot", "lambda_box")] == pytest.approx(
        [1, 0, 0, 0, G], abs=1e-9
    )
    end = ending("corner-shot", 1)
    assert [end["x_dot"], end["y_dot"]] == pytest.approx([-1, -2])
