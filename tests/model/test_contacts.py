"""What the keys of [system.contacts] are lowered to, and how mistakes in them are marked."""

import math
from collections import defaultdict

import numpy as np
import pytest
import sympy

import pendula
from pendula import InputError
from pendula.algebra.calculus import gradient
from pendula.algebra.graph import stacked, variable
from pendula.dynamics.latex import equation_lines
from pendula.dynamics.symbolic import SymbolicEquations
from pendula.experiment.document import parse
from pendula.experiment.editing import error_span
from pendula.experiment.experiment import Experiment
from pendula.model.contact_modes import ROUGH, STUCK
from pendula.model.spec import SystemSpec
from pendula.model.system import contact_mode, friction_force, multiplier

GROUND = {"name": "ground", "shape": "plane", "size": [4, 4]}
BALL = {"name": "ball", "moves": "xz", "position": [0, 0, 1], "shape": "sphere", "size": [0.1]}
BLOCK = {"name": "block", "moves": "xz", "position": [1, 0, 1], "shape": "box", "size": [1, 1, 1]}
BEAD = {"name": "bead", "position": ["x", 0, "z"]}
ROD = {
    "name": "rod",
    "position": ["x", 0, "z"],
    "rotation": ["-y", "a"],
    "inertia": 1,
    "points": {"foot": [0, 0, -1]},
}


def shapes(*bodies, scenery=(GROUND,), values=None, **contacts):
    table = {"bodies": list(bodies), "scenery": list(scenery), "contacts": contacts}
    return SystemSpec(table, values or {})


def written(*bodies, coordinates=("x", "z"), values=None, **contact):
    table = {"coordinates": list(coordinates), "bodies": list(bodies)}
    return SystemSpec(table | {"contacts": {"c": {"friction": 0.5} | contact}}, values or {})


def at(formulas, **values):
    return stacked(formulas, defaultdict(float, values))


def column(spec, name, forces, **values):
    values |= {part.name: number for part, number in forces.items()}
    return at([spec.force_columns[name]], **values)[0]


# Shapes


def test_the_three_forms_of_friction():
    for given, expected in [
        (0.2, [0.2, 0.2]),
        ({"static": "2*mu", "kinetic": "mu"}, [0.6, 0.3]),
        ("rough", [ROUGH, ROUGH]),
    ]:
        floor = {"between": ["ball", "ground"], "friction": given, "tangential_restitution": 0.9}
        contact = shapes(BALL, values={"mu": 0.3}, floor=floor).contacts["floor"]
        assert at(contact.friction, mu=0.3) == pytest.approx([*expected, 0.9])


def test_a_friction_of_zero_is_none():
    spec = written(BEAD, gap="z", friction=0)
    assert not spec.needs_contact_solver
    assert list(spec.force_columns) == ["lambda_c", "friction_c", "slip_c"]


def test_a_contact_without_friction_keeps_its_table():
    spec = SystemSpec({"bodies": [BALL], "contacts": {"floor": "ball_z"}}, {})
    assert [*spec.force_columns, *spec.columns] == ["lambda_floor"]


def test_friction_may_depend_on_its_own_slip():
    floor = {"between": ["ball", "ground"], "friction": "0.3 + slip_floor/10"}
    friction = shapes(BALL, floor=floor).contacts["floor"].friction
    assert at([friction.kinetic], ball_x_dot=-3, ball_angle_dot=10) == pytest.approx([0.5])


def test_a_side_may_be_a_list_and_pairs_that_cannot_move_are_left_out():
    wall = GROUND | {"name": "wall", "rotation": ["y", "90deg"]}
    knob = {"name": "knob", "parent": "ball", "mass": 0, "shape": "sphere", "size": [0.05]}
    names = [["ball", "knob"], ["ground", "wall"]]
    expected = [(one, other) for one in names[0] for other in names[1]]
    for contact in ({"between": names}, {"among": names[0] + names[1]}):
        spec = shapes(BALL, knob, scenery=[GROUND, wall], room=contact)
        assert [point.sides for point in spec.contacts.values()] == expected
        assert {point.corner for point in spec.contacts.values()} == {"room"}


def test_contacts_are_repeated():
    balls = BALL | {"each": "i = 1..3", "name": "b[i]"}
    each = {"each": "i = 1..3", "between": ["b[i]", "ground"], "friction": "i/10"}
    spec = shapes(balls, **{"on[i]": each})
    statics = [spec.contacts[f"on{i}"].friction.static for i in (1, 2, 3)]
    assert at(statics) == pytest.approx([0.1, 0.2, 0.3])
    assert len(shapes(balls, floor={"between": [["b[1..3]"], "ground"]}).contacts) == 3


def test_the_columns_sum_over_a_contacts_points():
    spec = shapes(BLOCK, floor={"between": ["block", "ground"], "friction": 1})
    first, second, *_ = spec.contacts
    forces = {multiplier(first): 3, multiplier(second): 4}
    forces |= {friction_force(first, 0): -2, friction_force(second, 0): 0.5}
    assert column(spec, "lambda_floor", forces) == 7
    assert column(spec, "friction_floor", forces) == 1.5
    assert column(spec, "slip_floor", {contact_mode(second): 1}, block_x_dot=-2) == 2
    assert column(spec, "slip_floor", {contact_mode(second): STUCK}, block_x_dot=1e-17) == 0
    assert column(spec, "slip_floor", {}, block_x_dot=-2) == 0
    assert [spec.units[name] for name in spec.force_columns] == ["N", "N", "m/s"]


def test_omega_is_in_the_worlds_axes():
    spec = shapes(BALL | {"moves": "xyz"}, floor={"between": ["ball", "ground"]})
    half = math.sqrt(0.5)  # a quarter turn about z takes its x to the world's y
    omega = [spec.columns[f"ball_omega_{axis}"] for axis in "xyz"]
    assert at(omega, ball_qw=half, ball_qz=half, ball_wx=3) == pytest.approx([0, 3, 0])
    assert spec.units["ball_omega_y"] == "rad/s"


def test_a_users_own_names_win():
    floor = {"between": ["ball", "ground"], "friction": "slip_floor*ball_omega_y"}
    spec = shapes(BALL, values={"slip_floor": 1, "ball_omega_y": 2}, floor=floor)
    assert at(spec.contacts["floor"].friction, **spec.values)[0] == 2
    assert {"slip_floor", "ball_omega_y"}.isdisjoint([*spec.force_columns, *spec.columns])


# Written gaps


@pytest.mark.parametrize(
    "gap, slip",
    [
        ("z - x^2", None),
        ("3*(bead_z - bead_x^2)", None),
        ("z - x^2", "(x_dot + 2*x*z_dot)/sqrt(1 + 4*x^2)"),
        ("z - x^2", "x_dot*sqrt(1 + 4*x^2)"),
        ("exp(bead_z - bead_x^2) - 1", "bead_x_dot"),
    ],
)
def test_friction_on_a_parabola_is_from_the_true_normal_force(gap, slip):
    spec = written(BEAD, gap=gap, **({"slip": slip} if slip else {}))
    contact = spec.contacts["c"]
    state = {"x": 0.375, "z": 0.375**2}  # the slope is 3/4
    normal = at(gradient(contact.gap, [variable("x"), variable("z")]), **state)
    row = at(gradient(contact.slip[0], [variable("x_dot"), variable("z_dot")]), **state)
    force = np.linalg.norm(normal)
    assert np.abs(row) == pytest.approx([0.8, 0.6])
    assert row @ normal == pytest.approx(0, abs=1e-14)
    assert at(contact.friction, **state)[:2] == pytest.approx([0.5 * force] * 2)
    assert column(spec, "lambda_c", {multiplier("c"): 2}, **state) == pytest.approx(2 * force)
    assert at(contact.site.tangents[0], **state)[::2] == pytest.approx(row)


def test_the_normal_force_is_found_in_polar_coordinates():
    bead = {"position": ["r*sin(a)", 0, "-r*cos(a)"]}
    contact = written(bead, coordinates=["r", "a"], gap="4 - r^2").contacts["c"]
    assert at(contact.friction, r=2, a=1)[0] == pytest.approx(0.5 * 4)
    assert abs(at(contact.slip, r=2, a=1, a_dot=3)[0]) == pytest.approx(6)


def test_a_bowl_in_space_has_the_worlds_three_components():
    bead = {"position": ["x", "y", "z"]}
    contact = written(bead, coordinates="xyz", gap="9 - x^2 - y^2 - z^2").contacts["c"]
    slip = at(contact.slip, x=1, y=2, z=-2, x_dot=2 + 1, y_dot=-1 + 2, z_dot=-2)
    assert slip == pytest.approx([2, -1, 0])


def test_a_wheel_is_touched_at_its_rim():
    slip = "ball_x_dot + 0.1*ball_angle_dot"
    contact = written(BALL, coordinates=[], gap="2*ball_z - 0.2", slip=slip).contacts["c"]
    assert at(contact.site.place, ball_x=3, ball_z=0.1) == pytest.approx([3, 0, 0])
    assert at(contact.friction)[0] == 1


@pytest.mark.parametrize(
    "keys", [{"gap": "foot_z"}, {"gap": "z - cos(a)", "slip": "x_dot + cos(a)*a_dot"}]
)
def test_a_rod_is_touched_at_its_foot(keys):
    contact = written(ROD, coordinates="xza", **keys).contacts["c"]
    state = {"x": 2, "z": math.cos(0.5), "a": 0.5, "x_dot": 1, "a_dot": 3}
    assert at(contact.site.place, **state) == pytest.approx([2 + math.sin(0.5), 0, 0])
    assert at(contact.slip, **state) == pytest.approx([1 + 3 * math.cos(0.5)])


def test_a_derived_slip_is_against_a_surface_that_translates():
    tray = {"name": "tray", "slider": "X", "shape": "box", "size": [1, 1, 1]}
    contact = written(BEAD, tray, gap="bead_z - tray_z").contacts["c"]
    assert at(contact.slip, x_dot=5, X_dot=2) == pytest.approx([3])


def test_a_block_on_a_wedge_that_moves_has_its_true_normal_force():
    spec = written({"slider": "X"}, BEAD, gap="z - 0.75*(x - X)", slip="(x_dot - X_dot)/0.8")
    contact = spec.contacts["c"]
    assert at(contact.friction)[0] == pytest.approx(0.5 / 0.8)
    row = gradient(contact.slip[0], [variable(name) for name in ("X_dot", "x_dot", "z_dot")])
    assert at(row) == pytest.approx([-0.8, 0.8, 0.6])


def test_each_face_of_a_corner_slips_along_itself():
    floor, wall = written(BEAD, gap="min(z, 2 - 2*x)").contacts.values()
    if "z" not in {floor.gap.name}:
        floor, wall = wall, floor
    assert at([*floor.slip, *wall.slip], x_dot=3, z_dot=4) == pytest.approx([3, 4])
    assert at([floor.friction.static, wall.friction.static]) == pytest.approx([0.5, 1])


def test_a_gap_is_a_distance_where_the_bodies_cannot_say():
    first = {"position": ["sin(a)", 0, "-cos(a)"]}
    second = {"position": ["sin(a) + sin(b)", 0, "-cos(a) - cos(b)"]}
    keys = {"gap": "0.5 - cos(a)", "slip": "cos(a)*a_dot - 1"}
    spec = written(first, second, coordinates="ab", **keys)
    assert at(spec.contacts["c"].friction, a=1, b=0.3)[0] == 0.5
    table = {"coordinates": ["x", "z"], "lagrangian": "x_dot^2 + z_dot^2"}
    contact = {"gap": "2*z", "slip": "x_dot", "friction": 0.5}
    assert at(SystemSpec(table | {"contacts": {"c": contact}}, {}).contacts["c"].friction)[0] == 0.5


@pytest.mark.parametrize(
    "body, keys, message",
    [
        (BALL, {"gap": "ball_z - 0.1"}, "friction: its gap does not say how fast"),
        (ROD, {"gap": "z - cos(a)"}, "friction: its gap does not say how fast"),
        (BEAD, {"gap": "z - x + sin(t)"}, "friction: its gap does not say how fast"),
        (BEAD, {"gap": "z", "slip": "x_dot^2"}, "slip: it must be linear in the rates"),
        (BEAD, {"gap": "z", "slip": "x"}, "slip: it is a speed"),
        (BEAD, {"gap": "z", "slip": ["x_dot"] * 3}, "slip: it must be one formula, or two"),
        (BEAD, {"gap": "min(z, 1 - x)", "slip": "x_dot"}, "slip: it must lie along the surface"),
        ({"slider": "z", "axis": "z"}, {"gap": "2*z", "slip": "z_dot"}, "gap: .* not a distance"),
    ],
)
def test_a_slip_or_a_normal_force_that_is_in_doubt_is_refused(body, keys, message):
    coordinates = {"rod": "xza", "bead": "xz"}.get(body.get("name"), "")
    with pytest.raises(InputError, match=f"contacts: c: {message}"):
        written(body, coordinates=coordinates, **keys)


@pytest.mark.parametrize(
    "shape, gap, slip",
    [
        ("disc", "ball_z - 0.05", "ball_x_dot + 0.05*ball_angle_dot"),  # on its axle
        ("disc", "ball_z - 0.1", "-ball_x_dot - 0.1*ball_angle_dot"),
        ("disc", "2 - ball_z", "ball_x_dot - 0.1*ball_angle_dot"),  # under a ceiling
        ("hoop", "ball_z", "ball_x_dot - 0.1*ball_angle_dot"),  # hung on a rail
    ],
)
def test_a_wheel_need_not_stand_on_its_rim(shape, gap, slip):
    wheel = BALL | {"shape": shape, "size": [0.1, 0.01]}
    contact = {"gap": gap, "slip": slip, "friction": 0.5}
    assert pendula.build(bodies=[wheel], contacts={"c": contact}).equations().slips


# Refusals


def test_a_floor_that_was_never_written_is_explained():
    with pytest.raises(InputError, match='name = "ground" and shape = "plane"'):
        shapes(BALL, scenery=[], floor={"between": ["ball", "ground"]})


def test_friction_from_the_force_in_a_joint_is_sent_to_contacts():
    table = {"bodies": [{"slider": "s"}], "forces": {"s": "-0.3*s_force*sign(s_dot)"}}
    with pytest.raises(InputError, match=r"'s_force'.* use a contact"):
        SystemSpec(table, {})


def test_restitution_on_a_loose_body_is_sent_to_contacts():
    with pytest.raises(InputError, match=r"restitution: .*\[system.contacts\]"):
        shapes(BALL | {"restitution": 0.5})


FILE = """
[system.contacts]
other = { gap = "ball_x + 5", restitution = 0.5 }
floor = { KEYS }

[[system.bodies]]
name = "ball"
moves = "xz"
position = [0, 0, 1]
shape = "sphere"
size = [0.1]

[[system.scenery]]
name = "ground"
shape = "plane"
size = [2, 2]

[[system.scenery]]
name = "ring"
shape = "torus"
size = [1, 0.1]

[values]
mu = 0.3
"""
PAIR = 'between = ["ball", "ground"], '
WHEEL = 'gap = "ball_z - 0.1", friction = 0.3, '


@pytest.mark.parametrize(
    "keys, message, marked",
    [
        ('between = ["ball", "ring"]', "'ball' and the torus 'ring' cannot collide", "between"),
        ('between = ["ball", "grond"]', "Did you mean 'ground'", "grond"),
        ('between = ["ball"]', "it must be two names", "between"),
        ('between = ["ring", "ground"]', "no coordinate moves 'ring' towards 'ground'", "ring"),
        ('among = ["ball"]', "two names or more", "among"),
        (PAIR + 'gap = "ball_z"', "it has between already", "gap"),
        (PAIR + 'slip = "ball_x_dot"', "the shapes give it", "slip"),
        (PAIR + "friction = -0.1", "friction: it is -0.1, and cannot be negative", "friction"),
        (PAIR + "mu_s = 0.5", "Write friction = 0.3", "mu_s"),
        (PAIR + "e = 0.5", "Write restitution", "e"),
        (PAIR + 'friction = "smooth"', "leave it out", "friction"),
        (WHEEL + 'slip = "ball_x_dot - 0.1*ball_angle_dot"', "a sign is wrong", "slip"),
        (WHEEL + 'slip = "ball_x_dot + ball_angle_dot"', "1 from the centre of 'ball'", "slip"),
        (PAIR + "friction = [0.5, 0.3]", "it must be one coefficient", "friction"),
        (PAIR + "friction = { static = 0.5 }", "it must be one coefficient", "friction"),
        (PAIR + 'friction = { static = 0.2, kinetic = "mu" }', "more than the static", "kinetic"),
        (PAIR + "tangential_restitution = 1", "it needs friction", "tangential_restitution"),
        (
            PAIR + "friction = 1, tangential_restitution = 2",
            "it is 2, and must be from 0 to 1",
            "tangential_restitution",
        ),
    ],
)
def test_a_mistake_is_marked_at_its_place(keys, message, marked):
    text = FILE.replace("KEYS", keys)
    with pytest.raises(InputError, match=f"contacts: floor: .*{message}") as caught:
        parse(text)
    span = error_span(text, caught.value)
    assert marked in text[span.start : span.stop]
    assert text.count("\n", 0, span.start) == 3


def test_a_value_or_its_follower_cannot_bring_an_impossible_coefficient():
    floor = {"between": ["ball", "ground"], "friction": {"static": "mu", "kinetic": "less"}}
    table = {"bodies": [BALL], "scenery": [GROUND], "contacts": {"floor": floor}}
    experiment = Experiment.typed(table, {"mu": 0.5, "less": "mu - 0.2"})
    assert experiment.declared["less"].slider == (0, 1)
    with pytest.raises(InputError, match=r"floor: friction: kinetic: it is -0\.1, and cannot be"):
        experiment.changed({"mu": 0.1})


def test_a_pair_belongs_to_one_contact():
    with pytest.raises(InputError, match="'ground' and 'ball' are in the contact 'a' already"):
        shapes(BALL, a={"among": ["ball", "ground"]}, b={"between": ["ground", "ball"]})


def test_too_many_points_are_counted():
    boxes = BLOCK | {"each": "i = 1..10", "name": "b[i]", "moves": "xyz"}
    wall = GROUND | {"name": "wall", "rotation": ["y", "90deg"]}
    room = {"between": [["b[1..10]"], ["ground", "wall"]]}
    with pytest.raises(InputError, match=r"161 points, and the limit is 128. 'room' .* most, 160"):
        shapes(boxes, scenery=[GROUND, wall], room=room, roof="9 - b1_z")


# Printing


def printed(*bodies, **floor):
    floor["between"] = [bodies[0]["name"], "ground"]
    table = {"bodies": list(bodies), "scenery": [GROUND], "contacts": {"floor": floor}}
    system = Experiment.typed(table, {"g": 9.81}).system
    assert equation_lines(system)
    return SymbolicEquations(system, {"g": 9.81})


def test_the_equations_show_friction_and_its_law():
    equations = printed(BALL, friction={"static": 0.5, "kinetic": 0.25})
    friction, normal, g = sympy.symbols("friction_floor lambda_floor g")
    ratios = equations.force.subs({friction: 2, normal: 7, g: 3})
    assert [float(entry) for entry in ratios] == pytest.approx([2, 4, 0.2])
    text = str(equations)
    assert "slip_floor = " in text
    assert ">= Abs(friction_floor)" in text.replace("abs", "Abs")
    assert "friction_floor -> " in text
    assert "friction" in equations.latex()


def test_a_contact_of_many_points_is_printed_as_generalised_forces():
    equations = printed(BLOCK | {"moves": "xyz"}, friction=0.5)
    assert equations.force[0] == sympy.Symbol("Q_floor_block_x")
    assert not equations.contacts
    assert len(str(equations)) < 2000


# In a run


def test_an_event_can_wait_for_friction():
    floor = {"gap": "2*z", "friction": "x/10"}
    table = {"coordinates": ["x", "z"], "bodies": [BEAD], "contacts": {"floor": floor}}
    table["events"] = [{"when": "friction_floor > 1", "set": {"mark": "x"}}]
    rows = pendula.build(**table, values={"g": 8, "x_dot": 5, "mark": 0}).run(0.5)
    assert rows["mark"][-1] == pytest.approx(10 / 8)
    assert rows["lambda_floor"][-1] == pytest.approx(8)


def test_a_joints_force_includes_a_contact_and_its_friction():
    arm = {"name": "arm", "hinge": "a", "position": [0, 0, 0.9], "centre": [0, 0, -1]}
    table = {
        "bodies": [arm | {"shape": "sphere", "size": [0.1]}],
        "scenery": [GROUND | {"position": ["t", 0, 0]}],
        "contacts": {"belt": {"between": ["arm", "ground"], "friction": 0.3}},
        "columns": {"sideways": "a_force_x", "upwards": "a_force_z"},
    }
    rows = pendula.build(**table, values={"g": 10, "a": math.acos(0.8)}).run(0.1)
    normal = 10 * 0.6 / (0.6 + 0.3 * 0.9)  # by moments about the pin
    assert rows["sideways"][-1] == pytest.approx(-0.3 * normal)
    assert rows["upwards"][-1] == pytest.approx(10 - normal)
