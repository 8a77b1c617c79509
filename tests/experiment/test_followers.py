"""Values that are formulas of other values: how they are read, changed, stored and presented."""

import math
import pickle
from random import Random

import pytest

import pendula
from pendula.errors import InputError
from pendula.experiment.document import dump, parse
from pendula.experiment.editing import error_span, rewritten, with_edits
from pendula.experiment.experiment import Experiment

THROW = """[system]
coordinates = ["x", "z"]
bodies = [{ mass = "m", position = ["x", 0, "z"] }]
potential = "k*x^2/2"
units = { k = "N/m" }

[values]
x_dot = "v0*cos(alpha)"  # along
z_dot = "v0 * sin(alpha)"
k = "m*w^2"
z = "h"
v0 = "2*u"
alpha = "30deg"
u = 5
h = 1
w = 3
m = 2
g = 9.81
"""


def test_formulas_may_come_in_any_order_and_follow_every_change():
    throw = parse(THROW)
    assert [throw.values[name] for name in ("z_dot", "k")] == pytest.approx([5, 18])
    changed = throw.changed({"u": 1, "alpha": "90deg", "m": 1})
    assert [changed.values[name] for name in ("v0", "z_dot", "k")] == pytest.approx([2, 2, 9])


def test_a_number_takes_the_place_of_a_formula_even_if_it_is_the_same():
    held = parse(THROW).changed({"k": 18})
    assert held != parse(THROW)
    assert held.changed({"w": 1}).values["k"] == 18
    assert held.changed({"k": "w^3"}).changed({"w": 2}).values["k"] == 8


def test_a_file_a_pickle_and_the_editors_text_keep_the_formula_as_typed():
    changed = parse(THROW).changed({"u": 7, "x_dot": 1, "x": "h/2"})
    text = rewritten(changed, THROW)
    assert 'z_dot = "v0 * sin(alpha)"' in text
    assert "x_dot = 1.0  # along" in text
    assert 'x = "h/2"' in text
    copy = pickle.loads(pickle.dumps(pendula.Lab(changed)))._experiment
    for stored in (parse(text), parse(dump(changed)), copy):
        moved = stored.changed({"alpha": "90deg", "h": 6})
        assert [moved.values[name] for name in ("x", "x_dot", "z_dot")] == pytest.approx([3, 1, 14])


def test_a_slider_changes_only_its_own_line_of_a_text_that_is_being_edited():
    before = parse(THROW)
    edited = with_edits(THROW + "# mine\n", before, before.changed({"u": 6}))
    assert edited == THROW.replace("u = 5", "u = 6.0") + "# mine\n"


@pytest.mark.parametrize(
    ("old", "new", "message", "marked"),
    [
        ("u = 5", 'u = "x_dot"', "x_dot, v0 and u follow each other in a circle", "x_dot"),
        ("u = 5", 'u = "u + 1"', "u: it follows itself", "u"),
        ("u = 5", 'u = "2*speed"', "u: Unknown name 'speed'", "speed"),
        ("u = 5", 'u = "h*t"', "u: Unknown name 't'", "t"),
        ("u = 5", 'u = "sqrt(-h)"', "comes to nan, but it must be a finite number", "u"),
        ("u = 5", 'u = "w=h"', "it has an '='", "u"),
    ],
)
def test_a_bad_formula_is_refused_by_name_and_marked(old, new, message, marked):
    text = THROW.replace(old, new)
    with pytest.raises(InputError, match=message) as refusal:
        parse(text)
    span = error_span(text, refusal.value)
    assert text[span.start : span.stop] == marked
    assert span.start > text.index("[values]")


def test_a_follower_keeps_its_limits_and_a_count_cannot_follow():
    rods = Experiment.of("double-pendulum", {"l2": "l1 - 0.5"})
    with pytest.raises(InputError, match=r"l2: 'l1 - 0.5' comes to -0.1, but it must be great"):
        rods.changed({"l1": 0.4})
    with pytest.raises(InputError, match="seed: a whole number cannot follow"):
        Experiment.of("cart-pole", {"seed": "2*l"})
    with pytest.raises(InputError, match="the limit is 30,000"):
        rods.changed(dict.fromkeys(rods.axis_names[1:9], "g" + " " * 3900 + "+g"))


def test_a_value_that_only_others_use_gets_their_unit_and_a_slider():
    declared = parse(dump(parse(THROW))).declared  # in which alpha is no longer in degrees
    units = {name: declared[name].unit for name in ("v0", "alpha", "h", "w", "u")}
    assert units == {"v0": "m/s", "alpha": "rad", "h": "m", "w": "1/s", "u": ""}
    assert declared["alpha"].slider == (0, math.pi / 2)
    assert declared["v0"].slider == (0, 30)


def test_a_name_like_a_start_is_no_misspelling_even_once_nothing_follows_it():
    table = {"coordinates": ["theta"], "lagrangian": "theta_dot^2 - theta^2"}
    swing = Experiment.typed(table, {"theta0": 0.2, "theta": "theta0"})
    assert parse(dump(swing.changed({"theta": 1}))).values["theta0"] == 0.2


def test_a_built_in_scene_takes_a_new_value_only_for_its_own_to_follow():
    mode = Experiment.of("double-pendulum", {"A": 0.1, "theta1": "A", "theta2": "sqrt(2)*A"})
    wider = parse(dump(mode)).changed({"A": 0.2})
    assert wider.values["theta2"] == pytest.approx(0.2 * math.sqrt(2))
    assert wider.declared["A"] == mode.declared["A"]
    assert wider.declared["A"].unit == "rad"
    assert "A" not in parse(dump(wider.changed({"theta1": 1, "theta2": 1}))).values
    with pytest.raises(InputError, match="Unknown value 'B'"):
        mode.changed({"B": 1})
    with pytest.raises(InputError, match="'x1' has a meaning"):
        mode.changed({"x1": 1, "l1": "x1"})


def test_what_followed_a_link_that_has_gone_keeps_its_number():
    chain = Experiment.of("chain", {"links": 3, "l3": 0.7, "l1": "l3", "m3": "m1"})
    shorter = parse(dump(chain.changed({"links": 2})))
    assert shorter.values["l1"] == 0.7
    assert not shorter.followers


def test_a_controllers_value_may_follow_and_lqr_is_designed_for_what_follows():
    table = {
        "coordinates": ["x"],
        "lagrangian": "m*x_dot^2/2",
        "inputs": ["u"],
        "forces": {"x": "u"},
    }
    values = {
        "m": "2*a",
        "a": 1,
        "controller": "lqr",
        "delay": "2*sample_time",
        "lqr_target": "x=0",
    }
    cart = parse(dump(Experiment.typed(table, values))).changed({"a": 4, "sample_time": 0.002})
    assert cart.values["delay"] == 0.004
    # For m x'' = u with unit weights, the Riccati equation gives the gains 1 and sqrt(1 + 2m).
    gains = cart.loop.design(cart.values).regulator.gain
    assert gains.ravel() == pytest.approx([1, math.sqrt(17)], rel=0.02)
    with pytest.raises(InputError, match="m: it cannot follow delay"):
        cart.changed({"m": "delay"})


def test_e_is_a_value_if_there_is_one_but_was_eulers_number_in_format_1():
    text = THROW.replace("h = 1", 'h = "2*e"\ne = 0.5')
    assert parse(text).values["z"] == 1
    old = "format = 1\n" + text.replace('z = "h"', "z = 0")
    assert parse(old).values["h"] == pytest.approx(2 * math.e)
    assert parse(THROW + 'e = "1/e"').values["e"] == pytest.approx(1 / math.e)


def test_going_on_from_a_row_changes_the_state_and_no_parameter():
    throw = parse(THROW).changed({"w": "3*z"})
    branch = throw.starting_from({"t": 1, "x": 1, "z": 4, "x_dot": 2, "z_dot": 0})
    assert (branch.values["w"], branch.values["k"], branch.values["z"]) == (3, 18, 4)
    assert branch.changed({"m": 1}).values["k"] == 9


def test_a_random_start_draws_what_a_coordinate_follows():
    drawn = parse(THROW).with_random_coordinates(Random(0))
    assert drawn.values["z"] == drawn.values["h"] != 1
    assert drawn.values["x"] != 0
    assert drawn.followers == parse(THROW).followers
