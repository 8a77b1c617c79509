"""What a newcomer writes naturally gives the book's answer, or says what to write instead."""

import math
import warnings

import pytest

import pendula
from pendula import InputError, PendulaWarning
from pendula.algebra.graph import evaluate
from pendula.experiment.document import parse
from pendula.experiment.editing import rewritten

G = 9.81
PENDULUM = {"hinge": "a", "mass": "m", "centre": [0, 0, "-l"]}
WEIGHTS = [
    {"name": "heavy", "mass": 3, "slider": "u", "axis": "z", "position": [-0.2, 0, -1]},
    {"name": "light", "mass": 2, "slider": "v", "axis": "z", "position": [0.2, 0, -2]},
]
PULLEY = {
    "name": "pulley",
    "hinge": "phi",
    "shape": "disc",
    "size": [0.2, 0.05],
    "points": {"left": [-0.2, 0, 0], "right": [0.2, 0, 0]},
}


@pytest.mark.parametrize(
    ("keys", "moment"),
    [
        ({"shape": "disc"}, 2**2 / 2),
        ({"shape": "disc", "axis": "x"}, 2**2 / 2),
        ({"shape": "disc", "axis": "-z"}, 2**2 / 2),
        ({"shape": "hoop"}, 2**2 + 3 / 4),
        ({"shape": "cylinder", "axis": "-y"}, 2**2 / 4 + 1 / 12),
        ({"shape": "cylinder", "size": [0.1, 2]}, 0.1**2 / 4 + 2**2 / 12),
    ],
)
def test_a_wheel_lies_along_its_hinge_and_a_rod_across_it(keys, moment):
    lab = pendula.build(bodies=[{"hinge": "a", "size": [2, 1]} | keys])
    assert float(lab.equations().mass[0]) == pytest.approx(moment)


def test_a_loose_disc_turns_in_its_own_plane():
    puck = {"name": "puck", "moves": "xy", "shape": "disc", "size": [2, 1]}
    assert float(pendula.build(bodies=[puck]).equations().mass[2, 2]) == pytest.approx(2**2 / 2)


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"shape": "cylinder", "size": [0.1, 0.3], "slider": "s"}, 'shape = "disc".*hinge = "-y"'),
        ({"shape": "cylinder", "size": [1, 0.1], "centre": [0, 0, -1]}, 'shape = "disc"'),
        ({"shape": "torus", "size": [1, 0.1], "centre": [0, 0, -1]}, 'shape = "hoop"'),
        ({"shape": "disc", "size": [1, 0.1], "axis": [1, 1, 0]}, "axis: .*use `rotation`"),
        ({"shape": "rod", "size": [1]}, '"cylinder", with size'),
        ({"radius": 1}, "Unknown key 'radius'. A shape has a size"),
        ({"velocity": 1}, r"A start goes in \[values\]"),
    ],
)
def test_a_body_that_would_not_be_what_was_meant_says_what_to_write(keys, advice):
    with pytest.raises(InputError, match=advice):
        pendula.build(bodies=[{"hinge": "a"} | keys])


@pytest.mark.parametrize("via", [["pulley"], ["left", "right"]])
def test_a_heavy_pulley_that_its_string_would_not_turn_is_refused(via):
    keys = {"bodies": [PULLEY, *WEIGHTS], "strings": [{"from": "heavy", "via": via, "to": "light"}]}
    with pytest.raises(InputError, match=r"string 1: via: .*l1 \+ r\*phi"):
        pendula.build(values={"g": G}, **keys)
    pendula.build(values={"g": G}, constraints={"grip": "u + 0.2*phi"}, **keys)


@pytest.mark.parametrize("text", ["2 m", "2m", "10 g", "3 kg", "9.8 m/s^2"])
def test_a_value_with_a_unit_is_not_taken_for_a_product(text):
    with pytest.raises(InputError, match=r"l: .* seems to have a unit"):
        pendula.build(bodies=[PENDULUM], values={"g": G, "m": 3, "l": text})


def test_a_size_with_a_unit_is_refused_with_both_readings():
    bob = PENDULUM | {"centre": [0, 0, "-2 m"]}
    with pytest.raises(InputError, match=r"centre: '-2 m' seems to have a unit.*'-2\*m'"):
        pendula.build(bodies=[bob], values={"g": G, "m": 3})


def test_in_format_1_such_a_size_is_the_product():
    text = """format = 1
        values = { m = 3, x_dot = 1 }
        system.coordinates = ["x"]
        system.bodies = [{ mass = "2 m", position = ["x", "4 m", 0] }]
    """
    saved = rewritten(parse(text).changed({"x": 1}), text)
    for experiment in (parse(text), parse(saved)):
        (body,) = experiment.scene.spec.bodies
        assert evaluate([body.mass, body.centre[1]], experiment.values) == [6, 12]


def test_a_velocity_is_not_taken_for_a_misspelt_place():
    with pytest.raises(InputError, match="Did you mean 'ball_z_dot'"):
        pendula.build(bodies=[{"name": "ball", "moves": "xz"}], values={"g": G, "ball_vz": 5})


@pytest.mark.parametrize(("name", "start"), [("vz0", "ball_z_dot"), ("v0", "ball_x_dot")])
def test_an_unused_value_that_looks_like_a_start_gets_a_notice(name, start):
    ball = {"name": "ball", "moves": "xz"}
    with pytest.warns(PendulaWarning, match=f'{start} = "{name}"'):
        pendula.build(bodies=[ball], values={"g": G, name: 5})
    with warnings.catch_warnings(action="error"):
        pendula.build(bodies=[ball], values={"g": G, name: 5, start: name})


def test_a_string_that_meets_a_peg_swings_to_the_height_that_it_left():
    drop = math.cos(0.7)
    bob = {"name": "bob", "moves": "xz", "position": [-math.sin(0.7), 0, -drop]}
    peg = [0, 0, "if(bob_x > 0, -0.6, 0)"]
    cord = {"name": "cord", "from": [0, 0, 0], "via": [peg], "to": "bob", "length": 1}
    lab = pendula.build(bodies=[bob], strings=[cord], values={"g": G})
    path = lab.run(time=2, until="bob_x > 0.1 and bob_z_dot < 0")
    cosine = (drop - 0.6) / 0.4
    assert path["bob_z"][-1] == pytest.approx(-drop, rel=1e-5)
    assert path["bob_x"][-1] == pytest.approx(0.4 * math.sqrt(1 - cosine**2), rel=1e-5)
    assert path["lambda_cord"][-1] == pytest.approx(G * cosine, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[[bodies]]\nhinge = 'a'", "Write [[system.bodies]]."),
        ("[define]\nw = 1", "Write [system.define]."),
        ("coordinates = ['x']\n[system]", "Put it below that line."),
        ("[values]\nx[i]_dot = 1", 'in quotes, as "x[i]_dot".'),
        ("[system]\ndefine = { x0 = 0, x[N+1] = 0 }", 'in quotes, as "x[N+1]".'),
    ],
)
def test_a_key_that_is_misplaced_or_lacks_its_quotes_is_put_right(text, advice):
    with pytest.raises(InputError) as refusal:
        parse(text)
    assert str(refusal.value).endswith(advice)
