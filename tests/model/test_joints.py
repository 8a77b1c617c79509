"""What hinges, sliders and loose bodies declare, how they move, and how mistakes are marked."""

import math

import numpy as np
import pytest

import pendula
from pendula import InputError, Lab
from pendula.algebra.graph import stacked
from pendula.dynamics.derivation import derive
from pendula.experiment.document import parse
from pendula.experiment.editing import error_span
from pendula.experiment.experiment import Experiment
from support.paths import ROOT

CART = {"name": "cart", "slider": "x"}
BOB = {"name": "bob", "parent": "cart", "hinge": "a", "centre": [0, 0, -1]}
BOX = {"shape": "box", "size": [1, 2, 3]}


def spec_of(*bodies, values=None, **keys):
    return Experiment.typed({"bodies": list(bodies), **keys}, values or {}).scene.spec


def test_joints_declare_their_coordinates_and_units():
    spec = spec_of(CART | {"axis": [1, 1, 0]}, BOB)
    assert (spec.coordinates, spec.angles, spec.units["x"]) == (["x", "a"], ["a"], "m")
    centre = stacked(spec.pieces[1].centre, {"x": math.sqrt(2), "a": 0.5})
    assert centre == pytest.approx([1 + math.sin(0.5), 1, -math.cos(0.5)])


def test_a_coordinate_may_have_a_subscript():
    assert spec_of(CART, BOB | {"hinge": "θ₁"}).angles == ["θ1"]


def test_listed_coordinates_come_first():
    stretching = BOB | {"centre": [0, 0, "-r"]}
    spec = spec_of(CART, stretching, coordinates=["r", "a"], values={"r": 1})
    assert spec.coordinates == ["r", "a", "x"]


def test_two_sliders_that_share_a_coordinate_are_atwoods_machine():
    heavy = {"slider": "s", "axis": "-z", "mass": 3}
    light = {"slider": "s", "axis": "z", "mass": 1}
    rhs = derive(Experiment.typed({"bodies": [heavy, light]}, {"g": 10}).system).rhs
    assert stacked(list(rhs.values()), {"g": 10, "s": 0, "s_dot": 0}) == pytest.approx([0, 5])


def test_a_hinge_bounces_between_its_limits():
    rod = {"hinge": "a", "inertia": 1, "limits": ["-30deg", "top"], "restitution": 0.5}
    experiment = Experiment.typed({"bodies": [rod]}, {"top": 1, "a_dot": 2})
    path = Lab(experiment).run(3, 0.25)
    low = -math.pi / 6
    second_impact = 0.5 + (1 - low)
    assert path["a"][[2, 4, 12]] == pytest.approx([1, 0.5, low + 0.5 * (3 - second_impact)])
    assert {"lambda_a_low", "lambda_a_high"} <= set(path)
    declared = experiment.declared
    assert declared["a"].slider == pytest.approx((low, 1))
    assert declared["top"].unit == "rad"


def test_an_infinite_limit_has_no_stop():
    experiment = Experiment.typed({"bodies": [CART | {"limits": [5, math.inf]}]}, {"x": 6})
    assert list(experiment.scene.spec.contacts) == ["x_low"]
    low, high = experiment.declared["x"].slider
    assert low == 5 and high > 6


def test_stops_count_as_contacts():
    bodies = [{"slider": f"x{i}", "limits": [-1, 1]} for i in range(64)]
    with pytest.raises(InputError, match=r"body 64: limits: each stop .* 128 in all"):
        spec_of(*bodies, contacts={"wall": "x0 + 2"})
    with pytest.raises(InputError, match="body 1: limits: their stop is called 'x0_low'"):
        spec_of(bodies[0], contacts={"x0_low": "x0 + 2"})


def test_limits_that_seem_to_be_in_degrees_get_a_notice():
    experiment = Experiment.typed({"bodies": [CART, BOB | {"limits": [-30, 30]}]}, {})
    assert any('write "-30deg"' in notice for notice in experiment.notices)


@pytest.mark.parametrize(
    ("keys", "coordinates", "spins"),
    [
        ({"moves": "xz"}, ["b_x", "b_z"], 0),
        ({"moves": "xyz"}, ["b_x", "b_y", "b_z"], 0),
        ({"moves": "xy", **BOX}, ["b_x", "b_y", "b_angle"], 0),
        ({"moves": "xz", **BOX, "inertia": 0}, ["b_x", "b_z"], 0),
        ({"moves": "xyz", **BOX}, ["b_x", "b_y", "b_z"], 3),
    ],
)
def test_a_loose_body_turns_only_if_it_has_inertia(keys, coordinates, spins):
    spec = spec_of({"name": "b", **keys})
    assert (spec.coordinates, len(spec.spins)) == (coordinates, spins)


def test_a_loose_point_turns_with_a_mass_on_an_arm_but_not_with_a_pendulum():
    point = {"name": "cart", "moves": "xz"}
    assert spec_of(point, BOB).angles == ["a"]
    assert spec_of(point, {"parent": "cart", "position": [1, 0, 0]}).angles == ["cart_angle"]
    arm = {"name": "arm", "parent": "cart", "position": [1, 0, 0], "mass": 0}
    assert spec_of(point, arm).angles == []
    assert spec_of(point, arm, BOB | {"parent": "arm"}).angles == ["cart_angle", "a"]


@pytest.mark.parametrize(
    ("moves", "place"), [("xz", [1, 2, 4]), ("xy", [1, 3, 3]), ("yz", [2, 2, 3])]
)
def test_a_loose_body_starts_at_its_position_and_turns_anticlockwise(moves, place):
    body = {"name": "b", "moves": moves, "position": [1, 2, 3], "centre": [1, 0, 0], **BOX}
    spec = spec_of(body, values={"b_angle": "90deg"})
    assert stacked(spec.pieces[0].centre, spec.values) == pytest.approx(place)


def test_a_loose_bodys_start_follows_its_position_until_it_is_set():
    body = {"name": "b", "moves": "xz", "position": ["2*h", 0, "h"]}
    lab = pendula.build([], {"h": 1, "b_z": 7}, bodies=[body]).set(h=3)
    assert (lab.values["b_x"], lab.values["b_z"]) == (6, 7)


TEXT = """\
[[system.bodies]]
name = "cart"
slider = "x"
limits = [-1, 1]

[[system.bodies]]
name = "bob"
parent = "cart"
hinge = "a"
centre = [0, 0, -1]

[[system.bodies]]
name = "ball"
moves = "xz"

[values]
g = 9.81
k = 0
x = 0
"""
HINGE = 'hinge = "a"'
MOVES = 'moves = "xz"'


@pytest.mark.parametrize(
    ("old", "new", "words", "line"),
    [
        ("x = 0", "x = 2", "body 1 (cart): limits: x starts above the upper limit, by 1.", 4),
        ("[-1, 1]", "[1, -1]", "body 1 (cart): limits: the first, 1, must be less", 4),
        ("[-1, 1]", "[1]", "limits: they must be the least and the most", 4),
        ("[-1, 1]", '[-1, "t"]', "limits: a stop is fixed", 4),
        ("[-1, 1]", "[-1, 1]\nrestitution = 2", "body 1 (cart): restitution: it is 2", 5),
        (HINGE, 'hinge = "2*a"', "body 2 (bob): hinge: it must be the name of its coord", 9),
        (HINGE, 'hinge = "x"', "body 1 (cart): slider: 'x' is an angle", 3),
        (HINGE, 'hinge = "a_dot"', "hinge: 'a_dot' ends in _dot", 9),
        (HINGE, 'slider = "x"\nlimits = [0, 1]', "body 2 (bob): limits: another joint", 10),
        (HINGE, f'{HINGE}\naxis = "w"', "body 2 (bob): axis: it must be", 10),
        (HINGE, f"{HINGE}\naxis = [0, 0, 0]", "axis: an axis of three zeros", 10),
        (HINGE, f'{HINGE}\naxis = [0, "k", 0]', "axis: it has no direction", 10),
        (HINGE, f'{HINGE}\naxis = "z"\nslider = "s"', "axis: the body has a slider and a", 10),
        (HINGE, f'{HINGE}\nrotation = ["y", "a"]', "rotation: it turns the whole joint", 10),
        (HINGE, f'{HINGE}\nrotation = "free"', "rotation: a body that turns freely", 10),
        (HINGE, f"{HINGE}\nrestitution = 1", "restitution: it is for a joint's limits", 10),
        ("centre = [0, 0, -1]", "mass = 2", "body 2 (bob): hinge: it turns no mass", 9),
        (MOVES, 'axis = "z"', "body 3 (ball): axis: it belongs to a hinge or a slider", 14),
        (MOVES, 'moves = "up"', "body 3 (ball): moves:", 14),
        (MOVES, f'{MOVES}\nparent = "cart"', "parent: a body that is loose", 15),
        (MOVES, f'{MOVES}\nposition = ["q", 0, 0]', "body 3 (ball): position:", 15),
        (MOVES, f'{MOVES}\nposition = ["cart_x", 0, 0]', "body 3 (ball): position:", 15),
        ('name = "ball"', "mass = 2", "body 3: moves: a loose body needs a name", 14),
        ("k = 0", "ball_angle = 1", "'ball_angle'", 18),
    ],
)
def test_a_mistake_is_named_and_marked(old, new, words, line):
    text = TEXT.replace(old, new)
    with pytest.raises(InputError) as raised:
        Lab(parse(text)).run(0)
    assert words in str(raised.value)
    assert text.count("\n", 0, error_span(text, raised.value).start) + 1 == line


def manuals_example(index):
    page = (ROOT / "docs" / "mechanisms.md").read_text("utf-8")
    return page.split("```toml\n")[index + 1].split("```")[0]


def test_the_manuals_ball_rolls_at_five_sevenths_of_the_rate_of_sliding():
    path = Lab(parse(manuals_example(1))).run(1)
    assert path["s"][-1] == pytest.approx(5 / 7 * 9.81 * math.sin(math.radians(20)) / 2)
    assert path["s_force"] == pytest.approx(9.81 * math.cos(math.radians(20)))


def test_the_manuals_cart_takes_at_most_twenty_lines_and_keeps_its_momentum():
    text = manuals_example(0)
    assert len([line for line in text.splitlines() if line]) <= 20
    path = Lab(parse(text)).run(5)
    assert 3 * path["x"] + np.sin(path["a1"]) + np.sin(path["a2"]) == pytest.approx(0.5)
    assert path["a2"].max() > 0.3
