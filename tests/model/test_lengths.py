"""Which values of a typed system are labelled in metres."""

import pytest

from pendula.experiment import catalogue
from pendula.experiment.document import parse
from pendula.model.spec import SystemSpec


def declared(position, more="", body=""):
    """The values of a system in x and the angle q, whose first body is at that position."""
    text = f"""[system]
coordinates = ["x", "q"]
angles = ["q"]
{more}
bodies = [{{ mass = "m", position = {position}{body} }}, {{ position = ["2*x", "2*q", 0] }}]
[values]
m = 1
a = 1
b = 2
x = 0.5
"""
    return parse(text).declared


@pytest.mark.parametrize(
    ("position", "more", "lengths"),
    [
        (["x + a*sin(q)", 0, "b - a*cos(q)"], "", "xab"),
        (["a*q", "x", "-sqrt(b^2 - x^2)"], "", "xab"),
        (["(a + x)*sin(q)*cos(b*t)", 0, 0], "", "xa"),
        (["x", 0, "x^2/a"], "", "xa"),
        (["x", 0, 0], 'potential = "b*(x - a)^2/2"', "xa"),
        (["x", 0, 0], 'contacts.wall = { gap = "b^2 - x^2" }', "xb"),
        # A curvature, an eccentricity, a speed, a mass and an angle are no lengths.
        (["x", 0, "a*x^2"], "", "x"),
        (["a*(cos(q) - b)", "x", 0], "", "xa"),
        (["x + a*t", "m", "q"], "", "x"),
        # These might be, and might not.
        (["0.5*x", "a*b", 0], "", ""),
        (["cos(x)", "sin(x)", "x"], "", ""),
        (["x", 0, 0], 'forces = { x = "a - x" }', "x"),
        (["x", 0, 0], 'scenery = [{ position = ["a", 0, 0] }]', "x"),
        (["x", 0, "a"], 'lagrangian = "x_dot^2 + q_dot^2"', ""),
        (["x", "a", "b"], 'units = { a = "ft" }', ""),
    ],
)
def test_a_value_is_in_metres_only_if_it_must_be(position, more, lengths):
    values = declared(position, more)
    assert {name for name, value in values.items() if value.unit == "m"} == set(lengths)
    assert values["x_dot"].unit == ("m/s" if "x" in lengths else "")
    assert (values["q"].unit, values["q_dot"].unit) == ("rad", "rad/s")


def test_the_size_of_a_body_is_a_length_if_it_gives_its_inertia():
    ball = ', shape = "sphere", size = ["a"]'
    assert declared(["x", 0, 0], body=f'{ball}, rotation = ["y", "q"]')["a"].unit == "m"
    assert declared(["x", 0, 0], body=ball)["a"].unit == ""


def test_what_is_found_agrees_with_the_units_that_the_gallery_states():
    found = 0
    for name in ("wedge", "four-bar", "foucault", "bouncing-ball", "wilberforce", "kapitza"):
        spec = catalogue.scene(name).spec
        stated = spec.table["units"]
        bare = {key: entry for key, entry in spec.table.items() if key != "units"}
        for value, unit in SystemSpec(bare, spec.values).units.items():
            if unit == "m":
                assert stated[value] == "m", (name, value)
                found += 1
    assert found > 12
