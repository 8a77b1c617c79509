"""The points at which shapes touch, against sampled surfaces and the motion of material points."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from pendula import InputError
from pendula.algebra.calculus import differential
from pendula.algebra.graph import node, stacked, substituted, variable, walk
from pendula.algebra.identities import is_always_zero
from pendula.model.collisions.table import COLLISIONS
from support.pairs import Two

HOOK = [[0, 0], [3, 0], [3, 1], [1, 1], [1, 2], [0, 2]]  # (1, 1) is in its hollow
VASE = [[1, 0], [0.4, 1], [0.8, 2]]
TOP = [[0, 0], ["k", 0.5], [0.1, 0.6], [0.1, 1]]
SHAPES = {
    "sphere": {"shape": "sphere", "size": 0.7},
    "ellipsoid": {"shape": "ellipsoid", "size": [0.5, 1, 1.5]},
    "capsule": {"shape": "capsule", "size": [0.4, 2]},
    "box": {"shape": "box", "size": [1, "2*k", 3]},
    "prism": {"shape": "prism", "size": 0.5, "outline": HOOK},
    "cylinder": {"shape": "cylinder", "size": ["k", 3]},
    "disc": {"shape": "disc", "size": [0.6, 0.2]},
    "cone": {"shape": "cone", "size": [1, 2]},
    "torus": {"shape": "torus", "size": [1, 0.3]},
    "hoop": {"shape": "hoop", "size": ["k", 0.1]},
    "vase": {"shape": "lathe", "outline": VASE},
    "top": {"shape": "lathe", "outline": TOP},
}
FLOOR = {"name": "b", "shape": "plane"}
# A plane that shakes and turns in space, and one that does so in the xz plane.
TABLE = FLOOR | {"position": ["t", "t^2", "sin(t)"], "rotation": [["x", "t/3"], ["z", "2*t"]]}
SEESAW = FLOOR | {"position": ["t", 0, "sin(t)"], "rotation": ["y", "t/3"]}


def surface_of(shape):
    """Sample a solid's surface, in its frame, densely enough to find its lowest point to 1e-4."""
    size = stacked(shape.size, {"k": 1})
    outline = np.array([stacked(corner, {"k": 1}) for corner in shape.outline])
    angles = np.linspace(-np.pi / 2, np.pi / 2, 201)
    arc = np.column_stack([np.cos(angles), np.sin(angles)])
    match shape.kind:
        case "box":
            return size * (np.indices([2, 2, 2]).reshape(3, 8).T - 0.5)
        case "prism":
            return np.array([[x, y, z * size[0]] for x, y in outline for z in (-0.5, 0.5)])
        case "sphere" | "ellipsoid":
            outline = arc
        case "capsule":
            outline = size[0] * arc + np.outer(np.sign(angles), [0, size[1] / 2])
        case "cylinder":
            outline = size * [[1, -0.5], [1, 0.5]]
        case "cone":
            outline = size * [[1, -0.25], [0, 0.75]]
        case "torus":
            outline = [size[0], 0] + size[1] * arc
    turns = np.linspace(0, 2 * np.pi, 401)[:, None]
    r, z = outline.T
    points = np.stack(np.broadcast_arrays(r * np.cos(turns), r * np.sin(turns), z), -1).reshape(
        -1, 3
    )
    if shape.kind in ("sphere", "ellipsoid"):
        points *= size
    return np.roll(points, shape.axis + 1, axis=1)


def test_every_solid_is_tried_on_a_plane():
    on_planes = {first for first, second in COLLISIONS if second == "plane"}
    assert on_planes == {keys["shape"] for keys in SHAPES.values()} - {"disc", "hoop"}


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize(("moves", "plane"), [("xyz", TABLE), ("xz", SEESAW), ("xz", TABLE)])
def test_a_solid_meets_a_moving_plane_at_its_lowest_point(name, moves, plane):
    two = Two(SHAPES[name] | {"moves": moves, "centre": [0.1, 0, 0.2]}, plane)
    surface = surface_of(two.pieces["a"].shape)
    random = np.random.default_rng(1)
    for _ in range(4):
        state = two.state(random)
        origin, axes = two.pose("a", state)
        plane_origin, plane_axes = two.pose("b", state)
        heights = (origin + surface @ axes.T - plane_origin) @ plane_axes[:, 2]
        gap = two.gaps(state).min()
        assert -1e-14 <= heights.min() - gap <= 2e-4
        place = two.check_nearest(state)
        assert (place - plane_origin) @ plane_axes[:, 2] == pytest.approx(gap, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "in_space", "in_plane"),
    [
        ("sphere", 1, 1),
        ("ellipsoid", 1, 1),
        ("capsule", 2, 2),
        ("box", 8, 4),
        ("prism", 10, 6),
        ("cylinder", 10, 4),
        ("disc", 10, 1),
        ("cone", 10, 3),
        ("torus", 9, 2),
        ("hoop", 9, 1),
        ("vase", 10, 4),
    ],
)
def test_the_points_and_the_slips_are_the_fewest_that_the_motion_allows(name, in_space, in_plane):
    slope = FLOOR | {"rotation": ["y", "20deg"]}
    for motion, points, slips in [
        ({"moves": "xyz"}, in_space, 2),
        ({"moves": "xz"}, in_plane, 1),
        ({"slider": "s", "axis": "z"}, 1, 1),
    ]:
        contacts = Two(SHAPES[name] | motion, slope).contacts
        assert [len(contact.slip) for contact in contacts] == [slips] * points


@pytest.mark.parametrize("name", ["box", "cylinder", "vase"])
def test_a_solid_that_cannot_turn_touches_at_the_middle_of_its_face(name):
    two = Two(SHAPES[name] | {"slider": "s", "axis": "z"}, FLOOR)
    (contact,) = two.contacts
    bottom = surface_of(two.pieces["a"].shape)[:, 2].min()
    assert stacked(contact.site.place, {"s": 5, "k": 1}) == pytest.approx([0, 0, 5 + bottom])
    assert not contact.slip


def test_a_point_that_cannot_move_against_the_other_shape_is_left_out():
    ball = SHAPES["sphere"]
    assert Two(ball | {"moves": "xy"}, FLOOR).contacts == []
    assert len(Two(ball | {"moves": "xy"}, FLOOR | {"rotation": ["y", "90deg"]}).contacts) == 1
    on_slope = ball | {"rotation": ["y", 0.3], "slider": "s", "hinge": "q"}
    assert Two(on_slope, FLOOR | {"rotation": ["y", 0.3]}).contacts == []
    assert len(Two(on_slope, FLOOR | {"rotation": ["y", 0.3 + 1e-9]}).contacts) == 1
    wheel = SHAPES["disc"] | {"hinge": "q"}
    assert Two(wheel, wheel | {"hinge": "p", "position": [1.2, 0, 0]}).contacts == []


def test_a_choice_that_is_zero_for_a_while_is_not_always_zero():
    x = variable("x")
    assert is_always_zero((x + 1) * (x - 1) - x * x + 1)
    assert not is_always_zero(abs(x) - x)
    assert not is_always_zero((x > 100) * x)


@pytest.mark.parametrize("name", ["cylinder", "cone", "vase"])
def test_a_rim_that_is_nearly_flat_neither_sinks_nor_floats(name):
    two = Two(SHAPES[name] | {"moves": "xyz"}, FLOOR)
    bottom = surface_of(two.pieces["a"].shape)[:, 2].min()
    random = np.random.default_rng(2)
    for tilt in [0, *np.logspace(-12, -2, 41)]:
        angles = [random.uniform(0, 7), tilt, random.uniform(0, 7)]
        turn = Rotation.from_euler("ZYZ", angles).as_quat(scalar_first=True)
        state = two.state(random) | dict(zip(["a_qw", "a_qx", "a_qy", "a_qz"], turn, strict=True))
        state["a_z"] = np.sin(tilt) - bottom * np.cos(tilt)  # each has a base of radius 1
        gaps = two.gaps(state)
        assert -1e-14 < gaps.min() < 3e-10
        assert (gaps < 1e-14).sum() == 8 or tilt > 0
        assert gaps.min() < 1e-14 or tilt < 1e-4


def core_of(two, name, state):
    """Give the ends of a round solid's segment, and its radius."""
    shape = two.pieces[name].shape
    origin, axes = two.pose(name, state)
    size = stacked(shape.size, state)
    half = axes[:, 2] * size[1] / 2 if shape.kind == "capsule" else np.zeros(3)
    return origin, half, size[0]


@pytest.mark.parametrize(
    ("first", "second", "moves", "points", "slips"),
    [
        ("sphere", "sphere", "xyz", 1, 3),
        ("sphere", "sphere", "xy", 1, 1),
        ("sphere", "capsule", "xyz", 1, 3),
        ("capsule", "sphere", "xz", 1, 1),
        ("capsule", "capsule", "xyz", 5, 3),
        ("capsule", "capsule", "xz", 4, 1),
        ("capsule", "capsule", "xy", 1, 1),
        ("disc", "disc", "xz", 1, 1),
        ("disc", "disc", "xy", 1, 1),
        ("disc", "sphere", "yz", 1, 1),
        ("capsule", "disc", "xz", 1, 1),
    ],
)
def test_round_solids_meet_where_their_cores_are_closest(first, second, moves, points, slips):
    two = Two(SHAPES[first] | {"moves": moves}, SHAPES[second] | {"moves": moves})
    assert [len(contact.slip) for contact in two.contacts] == [slips] * points
    random = np.random.default_rng(3)
    for _ in range(12):
        state = two.state(random, spread=0.6)
        origin, half, radius = core_of(two, "a", state)
        other_origin, other_half, other_radius = core_of(two, "b", state)
        rows = np.array([origin - other_origin, half, -other_half])
        closest = minimize(
            lambda along, rows=rows: np.sum((rows[0] + along @ rows[1:]) ** 2),
            [0, 0],
            bounds=[(-1, 1)] * 2,
            tol=1e-15,
        )
        distance = closest.fun**0.5
        assert two.gaps(state).min() == pytest.approx(distance - radius - other_radius, abs=1e-6)
        if distance > 1e-3:
            two.check_nearest(state)


def test_a_capsules_feature_is_all_that_its_formulas_choose_by():
    capsule = SHAPES["capsule"] | {"moves": "xyz"}
    two = Two(capsule, capsule)
    random = np.random.default_rng(4)
    states = [two.state(random) for _ in range(30)]
    for contact in two.contacts:
        nearest, margin = contact.feature
        assert differential([nearest], {variable("a_x"): node(1)}) == [node(0)]
        formulas = [contact.gap, margin, *contact.slip, *contact.site.place, *contact.site.normal]
        kept = [substituted(formula, {nearest: variable("kept")}) for formula in formulas]
        assert {"where", "abs", "sign"}.isdisjoint(part.op for part in walk(kept))
        right = [stacked([nearest], state)[0] for state in states]
        assert len(set(right)) > 1
        for state, feature in zip(states, right, strict=True):
            for other in set(right):
                assert (stacked([kept[1]], state | {"kept": other})[0] > 0) == (other == feature)


def test_parallel_capsules_touch_at_both_ends_of_their_overlap_and_not_between():
    capsule = SHAPES["capsule"] | {"moves": "xyz"}
    two = Two(capsule, capsule)
    state = dict.fromkeys(two.state(np.random.default_rng(0)), 0.0)
    state |= {"a_qw": 1, "b_qw": 1, "a_x": 0.8, "a_z": 0.5}
    touching = [c for c, gap in zip(two.contacts, two.gaps(state), strict=True) if gap < 1e-12]
    places = [stacked(contact.site.place, state) for contact in touching]
    assert np.array(places) == pytest.approx(np.array([[0.4, 0, -0.5], [0.4, 0, 1]]))


def test_a_ball_meets_a_thin_puck_at_its_rim():
    ball = SHAPES["sphere"] | {"moves": "xy", "position": [0, 0, 0.7]}
    two = Two(ball, SHAPES["disc"] | {"moves": "xy", "position": [0, 0, 0.1]})
    reach = 0.6 + np.sqrt(0.7**2 - 0.5**2)
    state = two.state(np.random.default_rng(5)) | {"a_x": reach, "a_y": 0, "b_x": 0, "b_y": 0}
    assert two.gaps(state) == pytest.approx([0], abs=1e-15)
    assert two.check_nearest(state) == pytest.approx([0.6, 0, 0.2])


def test_discs_in_different_planes_pass_each_other():
    disc = SHAPES["disc"] | {"moves": "xz"}
    assert Two(disc, disc | {"position": [0, 0.21, 0]}).contacts == []
    two = Two(disc, disc | {"position": [0, 0.19, 0]})
    assert two.gaps({"a_x": 0, "a_z": 0, "b_x": 3, "b_z": 4}) == pytest.approx([3.8])


def test_a_gap_and_a_slip_lose_nothing_far_from_the_origin():
    ball = SHAPES["sphere"] | {"moves": "xyz"}
    two = Two(ball, ball)
    near = two.state(np.random.default_rng(6)) | {"a_x": 0.5, "b_x": -0.25}
    far = near | {"a_x": 2.0**40 + 0.5, "b_x": 2.0**40 - 0.25}
    (contact,) = two.contacts
    formulas = [contact.gap, *contact.slip]
    assert (stacked(formulas, near) == stacked(formulas, far)).all()


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (
            SHAPES["torus"],
            SHAPES["cone"],
            "torus 'a' and the cone 'b' cannot collide.* write a gap",
        ),
        (SHAPES["cone"], SHAPES["sphere"], "A cone collides with: plane"),
        (SHAPES["cylinder"], SHAPES["disc"], "'b' cannot collide: a cylinder meets .* as a disc"),
        ({}, FLOOR, "'a' has no shape"),
    ],
)
def test_a_pair_that_cannot_collide_is_refused_by_name(first, second, message):
    with pytest.raises(InputError, match=message):
        Two(first | {"moves": "xz"}, second)
