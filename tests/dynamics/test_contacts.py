"""Bouncing, resting, lifting off, and several contacts at once, against closed forms."""

import math
from functools import reduce
from itertools import product

import numpy as np
import pytest

import pendula
from pendula import Lab
from support.little_mechanisms import BALL, ROUND, G, experiment
from support.motion import assert_same_bits


@pytest.mark.parametrize("e", [0, 0.3, 0.8, 0.97])
@pytest.mark.parametrize("scale", [1, 1e-6])
def test_endless_bounces_end_in_rest_on_time(e, scale):
    lab = Lab(experiment(BALL, {"e": e, "r": 0.1 * scale, "z": 1.1 * scale, "x_dot": 0.5}))
    rest = math.sqrt(2 * scale / G) * (1 + e) / (1 - e)
    assert lab.run(2 * rest, every=rest, until="lambda_floor > 1")["t"][-1] == pytest.approx(
        rest, rel=2e-4
    )
    path = lab.run(2 * rest, every=rest / 300)
    assert path["z"].min() >= 0.1 * scale * (1 - 1e-12)
    assert (path["z"][-1], path["lambda_floor"][-1], path["x"][-1]) == pytest.approx(
        (0.1 * scale, G, rest), rel=1e-10
    )
    assert path.energy_drift < 1e-10 * scale + 1e-14  # what an impact loses is accounted for


@pytest.mark.parametrize("method", ["dop853", "rk4", "gauss"])
def test_an_elastic_ball_keeps_its_period(method):
    period = 2 * math.sqrt(2 / G)
    settings = {} if method == "dop853" else {"dt": 0.01}
    path = Lab(experiment(BALL, {"e": 1})).run(
        50 * period, every=period, integrator=method, **settings
    )
    assert path["z"] == pytest.approx(1.1, abs=1e-9)
    assert path["z_dot"] == pytest.approx(0, abs=1e-8)


def test_a_saved_moment_goes_on_bit_for_bit_through_bounces_and_rest():
    lab = Lab(experiment(BALL))
    for moment in (1.5, 4.5):
        assert_same_bits(lab.run(5), lab.run(moment).end.run(5))


def test_a_bead_leaves_a_dome_where_the_cosine_is_two_thirds():
    path = Lab(experiment(ROUND, {"x_dot": 1e-4})).run(20, until="lambda_round <= 0")
    assert path["z"][-1] == pytest.approx(2 / 3, abs=1e-8)
    assert path["lambda_round"] == pytest.approx(G * (3 * path["z"] - 2), abs=1e-7)


def test_a_string_goes_slack_and_snaps_taut_at_three_times_the_angle():
    """Thrown at sqrt(3.5 g), it leaves 60° from the top and lands at the bottom, with its level speed alone."""
    lab = Lab(experiment(ROUND, {"side": -1, "z": -1, "x_dot": math.sqrt(3.5 * G)}))
    slack = lab.run(5, until="lambda_round <= 0")
    assert slack["z"][-1] == pytest.approx(0.5, abs=1e-9)
    taut = slack.end.run(5, until="lambda_round > 1")
    landing = [taut[name][-1] for name in ("x", "z", "x_dot")]
    assert landing == pytest.approx((0, -1, -0.5 * math.sqrt(G / 2)), abs=1e-8)


def test_a_table_that_shakes_harder_than_gravity_throws_a_block_off():
    lab = pendula.build(
        ["z"],
        {"g": G, "a": 0.2, "w": 10, "z_dot": 2},
        bodies=[{"position": [0, 0, "z"]}],
        contacts={"table": {"gap": "z - a*sin(w*t)"}},
    )
    path = lab.run(1, until="lambda_table <= 0")
    assert path["t"][-1] == pytest.approx(math.asin(G / 20) / 10, abs=1e-9)
    assert lab.run(20).energy_drift < 1e-9


@pytest.fixture(scope="module")
def row():
    """Three blocks of width 1 on a line, and a wall behind the last."""
    gaps = {"ab": "b - a - 1", "bc": "c - b - 1", "wall": "w - c"}
    return pendula.build(
        ["a", "b", "c"],
        {"e": 1, "f": 0, "w": 99, "a": -1, "b": 1, "c": 2, "a_dot": 1},
        bodies=[{"position": [name, 0, 0]} for name in "abc"],
        forces={"a": "f"},
        contacts={name: {"gap": gap, "restitution": "e"} for name, gap in gaps.items()},
    )


@pytest.mark.parametrize(
    ("values", "rates"),
    [
        ({}, (0, 0, 1)),
        ({"b": 0, "b_dot": 1}, (0, 1, 1)),
        ({"c": 3, "c_dot": -1}, (-1, 0, 1)),
        ({"w": 2}, (-1, 0, 0)),
        ({"e": 0}, (1 / 3, 1 / 3, 1 / 3)),
        ({"e": 0, "w": 2}, (0, 0, 0)),
    ],
)
def test_an_impulse_runs_along_a_row(row, values, rates):
    path = row.set(**values).run(3)
    assert [path[f"{name}_dot"][-1] for name in "abc"] == pytest.approx(rates, abs=1e-9)


def test_blocks_that_are_pressed_to_a_wall_come_to_rest_and_each_bears_the_load(row):
    path = row.set(e=0.5, f=3, w=4).run(30)
    assert [path[name][-1] for name in "abc"] == pytest.approx([2, 3, 4], abs=1e-10)
    assert [path[f"lambda_{name}"][-1] for name in ("ab", "bc", "wall")] == pytest.approx(
        [3, 3, 3], abs=1e-9
    )


def test_a_bar_that_lands_flat_or_askew_shares_its_weight_between_its_ends():
    lab = pendula.build(
        ["z", "a"],
        {"g": G, "z": 1, "a": 0, "e": 0.4},
        angles=["a"],
        bodies=[
            {
                "position": [0, 0, "z"],
                "rotation": [["y", "a"]],
                "inertia": 1 / 3,
                "points": {"left": [-1, 0, 0], "right": [1, 0, 0]},
            }
        ],
        contacts={end: {"gap": f"{end}_z", "restitution": "e"} for end in ("left", "right")},
    )
    flat = lab.run(10)
    askew = lab.set(a=0.4).run(10)
    assert np.abs(flat["a"]).max() < 1e-9
    for path in (flat, askew):
        assert (path["lambda_left"][-1], path["lambda_right"][-1]) == pytest.approx(
            (G / 2, G / 2), abs=1e-8
        )


def test_a_ball_rolls_off_a_tables_edge_and_lands_below():
    lab = pendula.build(
        ["x", "z"],
        {"g": G, "x": -1, "x_dot": 1, "z": 1},
        bodies=[{"position": ["x", 0, "z"]}],
        contacts={"ground": {"gap": "z - if(x < 0, 1, 0)"}},
    )
    assert lab.run(5, until="z < 1e-9")["t"][-1] == pytest.approx(1 + math.sqrt(2 / G), abs=1e-8)
    with pytest.raises(pendula.Diverged):  # the table's side is no part of the formula
        lab.set(x=1, z=0, x_dot=-1).run(5)


@pytest.mark.parametrize("e", [0.3, 0.6, 0.9])
def test_a_light_block_that_rattles_between_two_heavy_ones_ends_at_rest_between_them(e):
    lab = pendula.build(
        ["a", "b"],
        {"g": G, "e": e, "a": 0.5, "b": 2},
        bodies=[{"position": [0, 0, "a"], "mass": 0.001}, {"position": [0, 0, "b"]}],
        contacts={
            "floor": {"gap": "a", "restitution": "e"},
            "lid": {"gap": "b - a - 1", "restitution": "e"},
        },
    )
    path = lab.run(20)
    assert [path[name][-1] for name in ("b", "lambda_floor", "lambda_lid")] == pytest.approx(
        [1, 1.001 * G, G]
    )


def test_a_block_strikes_the_floor_at_a_ramps_foot_and_flies_at_a_roofs_edge():
    lab = pendula.build(
        ["x", "z"],
        {"g": G, "x": -1, "z": 1, "before": -1, "after": 0},
        bodies=[{"position": ["x", 0, "z"]}],
        contacts={"ground": {"gap": "z - before*min(x, 0) - after*max(x, 0)"}},
    )
    assert lab.run(2)["x_dot"][-1] == pytest.approx(math.sqrt(2 * G) * math.cos(math.pi / 4))
    assert lab.set(before=0, after=-5, z=0, x_dot=1).run(1.5)["z"][-1] == pytest.approx(
        -G / 8, rel=2e-3
    )


def test_a_tumbling_box_never_sinks_or_gains_energy_and_ends_on_a_face():
    sides = np.array([1, 0.8, 0.6])
    random = np.random.default_rng(0)
    corners = {
        f"p{i}": (sides * signs).tolist() for i, signs in enumerate(product([-0.5, 0.5], repeat=3))
    }
    box = {
        "name": "b",
        "position": [0, 0, "z"],
        "rotation": "free",
        "shape": "box",
        "size": sides,
        "points": corners,
    }
    contacts = {name: {"gap": f"{name}_z", "restitution": "e"} for name in corners}
    lowest = {"lowest": reduce("min({}, {})".format, (f"{name}_z" for name in corners))}
    lab = pendula.build(
        ["z"], {"z": 2, "g": G, "e": 0}, bodies=[box], contacts=contacts, columns=lowest
    )
    for spin in [
        (0, 0.003, 0),
        *(3 * random.normal(size=(40, 3)) * (random.random((40, 3)) > 0.3)),
    ]:
        values = dict(zip(["b_wx", "b_wy", "b_wz"], spin, strict=True))
        path = lab.set(e=random.choice([0, 0.5, 0.8]), **values).run(20, every=0.02)
        assert path["lowest"].min() > -1e-10
        assert np.diff(path["energy"]).max() < 1e-8
        assert np.abs(sides / 2 - path["z"][-1]).min() < 1e-9
        assert sum(path[f"lambda_{name}"][-1] for name in corners) == pytest.approx(G)


@pytest.mark.parametrize(
    "gap", ["1 - abs(b_x)", "min(1 - b_x, 1 + b_x)", "1 - hypot(b_x, b_z)", "1 - max(b_x, -x)"]
)
def test_a_crease_may_be_in_a_bodys_place(gap):
    """Between walls at ±1, at a speed of 1."""
    bodies = [{"name": "b", "position": ["x", 0, 0]}]
    contacts = {"walls": {"gap": gap, "restitution": 1}}
    path = pendula.build(["x"], {"x": 0.5, "x_dot": 1}, bodies=bodies, contacts=contacts).run(3, 1)
    assert path["x"] == pytest.approx([0.5, 0.5, -0.5, -0.5], abs=1e-6)


def test_a_crease_may_be_in_a_constraint_between_two_bodies():
    """The lower of two is held at a height of 0, while the other falls towards it."""
    bodies = [{"name": "A", "position": [0, 0, "a"]}, {"name": "B", "position": [1, 0, "b"]}]
    lab = pendula.build(
        ["a", "b"], {"a": 0, "b": 2, "g": 2}, bodies=bodies, constraints={"low": "min(A_z, B_z)"}
    )
    path = lab.run(1, 1)
    assert [path["a"][-1], path["b"][-1]] == pytest.approx([0, 1], abs=1e-6)
