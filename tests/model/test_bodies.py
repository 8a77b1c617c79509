"""Frames, named points and the inertia of shapes, against SciPy and trimesh; and mistakes, marked at their place."""

import numpy as np
import pytest
import sympy as sp
import trimesh
from scipy.spatial.transform import Rotation

import pendula
from pendula import InputError, Lab
from pendula.algebra.graph import stacked
from pendula.experiment.document import parse
from pendula.experiment.editing import error_span
from pendula.experiment.experiment import Experiment
from pendula.model.shapes import SOLIDS

TRIANGLE = [[0, 0], [3, 0], [1, 2]]
VASE = [[0, 0], [1, 0], [0.4, 1], [0.8, 2], [0, 2]]


# A body of each kind of solid, and a function that makes the same solid with trimesh.
SOLID_EXAMPLES = [
    ({"shape": "sphere", "size": [2]}, lambda: trimesh.creation.icosphere(5, 2)),
    (
        {"shape": "ellipsoid", "size": [1, 2, 3]},
        lambda: trimesh.creation.icosphere(5).apply_scale([1, 2, 3]),
    ),
    ({"shape": "capsule", "size": [1, 3]}, lambda: trimesh.creation.capsule(3, 1, [200, 200])),
    ({"shape": "box", "size": [1, 2, 3]}, lambda: trimesh.creation.box([1, 2, 3])),
    ({"shape": "cylinder", "size": [1, 3]}, lambda: trimesh.creation.cylinder(1, 3, 200)),
    ({"shape": "cone", "size": [1, 3]}, lambda: trimesh.creation.cone(1, 3, 200)),
    ({"shape": "torus", "size": [2, 0.7]}, lambda: trimesh.creation.torus(2, 0.7, 200, 100)),
    ({"shape": "lathe", "outline": VASE}, lambda: trimesh.creation.revolve(VASE, sections=200)),
    (
        {"shape": "prism", "size": [2], "outline": TRIANGLE},
        lambda: trimesh.creation.extrude_triangulation(TRIANGLE, [[0, 1, 2]], 2),
    ),
]


def test_every_solid_has_an_example():
    assert {keys["shape"] for keys, _ in SOLID_EXAMPLES} == set(SOLIDS)


@pytest.mark.parametrize(("keys", "mesh"), SOLID_EXAMPLES)
def test_a_shape_has_the_inertia_of_its_mesh(keys, mesh):
    body = {"name": "b", "rotation": "free", "mass": "m", **keys}
    (piece,) = Experiment.typed({"bodies": [body]}, {"m": 5}).scene.spec.bodies
    solid = mesh()
    found = [stacked(row, {"m": 5}) for row in piece.inertia]
    assert np.array(found) == pytest.approx(
        5 * solid.moment_inertia / solid.volume, rel=1e-3, abs=1e-9
    )


def test_frames_on_frames_place_a_point_and_give_its_kinetic_energy():
    a = sp.Function("a")
    b = sp.Function("b")
    t = sp.Symbol("t")
    matrix = np.array([[2, 0.3, 0], [0.3, 3, -0.2], [0, -0.2, 4]])
    path = pendula.build(
        [a(t), b(t)],
        {"a": 0.4, "b": -1.1, "a_dot": 1.5, "b_dot": -2, "c_qx": 0.6, "c_qw": 0.8, "c_wy": 3},
        bodies=[
            {
                "name": "arm",
                "mass": 0,
                "position": [1, 0, 0],
                "rotation": [["z", a(t)], [[1, 2, 2], b(t)]],
            },
            {
                "name": "c",
                "parent": "arm",
                "position": [0, 2, 0],
                "rotation": "free",
                "centre": [0.5, 0, 0],
                "mass": 3,
                "inertia": sp.Matrix(matrix),
                "points": {"tip": [0, 0, 1]},
            },
            {"parent": "arm", "position": [1, 1, 1], "inertia": 1},
        ],
        columns={f"tip{axis}": f"tip_{axis}" for axis in "xyz"},
    ).run(1, every=1e-4)
    arm = Rotation.from_rotvec(np.outer(path["a"], [0, 0, 1])) * Rotation.from_rotvec(
        np.outer(path["b"], [1, 2, 2]) / 3
    )
    free = arm * Rotation.from_quat(np.column_stack([path[f"c_q{part}"] for part in "xyzw"]))
    origin = arm.apply([0, 2, 0]) + (1, 0, 0)
    assert np.column_stack([path[f"tip{axis}"] for axis in "xyz"]) == pytest.approx(
        origin + free.apply([0, 0, 1])
    )

    def squared_speed(places):
        return (((places[2:] - places[:-2]) / 2e-4) ** 2).sum(axis=1)

    spin, arm_spin = ((turn[:-2].inv() * turn[2:]).as_rotvec() / 2e-4 for turn in (free, arm))
    assert spin[:, 1] == pytest.approx(path["c_wy"][1:-1], abs=1e-5)
    twice_energy = 3 * squared_speed(origin + free.apply([0.5, 0, 0])) + (spin @ matrix * spin).sum(
        axis=1
    )
    twice_energy += squared_speed(arm.apply([1, 1, 1])) + (arm_spin**2).sum(axis=1)
    assert twice_energy / 2 == pytest.approx(path["energy"][0], rel=1e-6)


TEXT = """[system]
coordinates = ["a", "x"]
define = { p = "2*x", s = "p + 1" }
[system.constraints]
link = "x - sin(a)"
[system.contacts]
stop = { gap = "s + 9", restitution = 0.5 }
[[system.bodies]]
name = "base"
position = ["x", 0, 0]
shape = "sphere"
size = [1]
[[system.bodies]]
name = "arm"
parent = "base"
rotation = [["y", "a"]]
inertia = [1, 1, 1]
shape = "box"
size = [1, "w", 1]
[[system.scenery]]
shape = "spring"
from = [0, 0, 0]
to = "arm"
[values]
w = 2
"""


@pytest.mark.parametrize(
    ("old", "new", "words", "line", "marked"),
    [
        (
            'parent = "base"',
            'parent = "bass"',
            "body 2 (arm): parent: Unknown earlier body 'bass'",
            15,
            "bass",
        ),
        ('parent = "base"', 'parent = "arm"', "body 2 (arm): parent", 15, "arm"),
        ("w = 2", "w = 0", "body 2 (arm): size: the box's y is 0", 19, "size"),
        ("size = [1]", "size = [1, 2]", "body 1 (base): size", 12, "size"),
        ("[1, 1, 1]", "[1, 1, 3]", "body 2 (arm): inertia: it is impossible", 17, "inertia"),
        ("[1, 1, 1]", "[1, -1, 1]", "one is negative", 17, "inertia"),
        ('"box"', '"cube"', "body 2 (arm): shape", 18, "cube"),
        ('["y", "a"]', '["w", "a"]', "body 2 (arm): rotation", 16, "rotation"),
        ('"x - sin(a)"', '"x^2 + 2 - sin(a)"', "constraints: link: it cannot be met", 5, "link"),
        (
            '"x - sin(a)"',
            '"x_dot^2 - a_dot"',
            "constraints: link: it must be linear in the rates",
            5,
            "x_dot",
        ),
        ('"x - sin(a)"', '"x = sin(a)"', "constraints: link", 5, None),
        (
            '"x - sin(a)"',
            '"x - 1 = sin(a)"',
            "constraints: link: write it as one formula",
            5,
            "link",
        ),
        ('"x - sin(a)"', '"x <= sin(a)"', "give `contacts` the gap", 5, "link"),
        ('"s + 9"', '"sin(a) > -9"', "contacts: stop: gap: write it as one formula", 7, "gap"),
        ("[1, 1, 1]", "[1, 0, 0]", "turns only about its own y", 17, "inertia"),
        ('"s + 9"', '"s - 9"', "contacts: stop: the start is inside", 7, "stop"),
        ("restitution = 0.5", "restitution = 2", "contacts: stop: restitution", 7, "restitution"),
        ("restitution = 0.5", "friction = 2", "does not say how fast", 7, "friction"),
        ('"2*x"', '"2*s"', "is defined by itself", 3, None),
        ('["x", 0, 0]', '["x + base_y", 0, 0]', "body 1 (base): position", 10, "base_y"),
        ('to = "arm"', 'to = "hand"', "scenery 1: to: Unknown body or point 'hand'", 23, "hand"),
    ],
)
def test_a_mistake_is_named_and_marked(old, new, words, line, marked):
    text = TEXT.replace(old, new)
    with pytest.raises(InputError) as raised:
        Lab(parse(text)).run(0)
    span = error_span(text, raised.value)
    assert words in str(raised.value)
    assert text.count("\n", 0, span.start) + 1 == line
    assert marked in (None, text[span.start : span.stop])


@pytest.mark.parametrize(
    ("body", "values", "more", "words"),
    [
        ({"rotation": [["y", "a"], ["x", 90]]}, {"g": 10}, {}, 'write "90deg"'),
        ({"rotation": [["y", "tilt"], ["y", "a"]]}, {"g": 10, "tilt": 30}, {}, 'write "30deg"'),
        ({}, {}, {}, "no value g"),
    ],
)
def test_a_likely_slip_gets_a_notice(body, values, more, words):
    with pytest.warns(pendula.PendulaWarning, match=words):
        pendula.build(
            ["a"], values, bodies=[{"rotation": ["y", "a"], "centre": [0, 0, -1]} | body], **more
        )
