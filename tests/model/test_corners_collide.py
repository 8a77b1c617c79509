"""Boxes and prisms against each other and against round shapes, by convex hulls."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from pendula import InputError
from pendula.algebra.graph import stacked, substituted, variable, walk
from pendula.experiment.experiment import Experiment
from support.pairs import Two

HOOK = [[0, 0], [3, 0], [3, 1], [1, 1], [1, 2], [0, 2]]
UPRIGHT = {"shape": "prism", "size": 1, "rotation": ["x", "90deg"]}
SHAPES = {
    "box": {"shape": "box", "size": [1, 0.5, 2]},
    "plate": {"shape": "box", "size": [3, 2, 0.02]},
    "wedge": UPRIGHT | {"outline": [[0, 0], [3, 0], [0, 0.8]]},
    "clockwise": UPRIGHT | {"outline": [[0, 0], [-0.3, 0.7], [0, 1], [1, 1.1], [1.5, 0.2]]},
    "sphere": {"shape": "sphere", "size": 0.3},
    "disc": {"shape": "disc", "size": [0.3, 0.2]},
    "capsule": {"shape": "capsule", "size": [0.3, 2.5]},
}
POLYGONS = [("box", "box"), ("plate", "box"), ("box", "wedge"), ("wedge", "clockwise")]
ROUND = [
    ("sphere", "box", "xyz"),
    ("sphere", "clockwise", "xyz"),
    ("sphere", "box", "xz"),
    ("sphere", "box", "yz"),
    ("disc", "wedge", "xz"),
    ("disc", "box", "xy"),
    ("capsule", "box", "xyz"),
    ("capsule", "plate", "xyz"),
    ("capsule", "box", "xz"),
]


@cache
def two_of(first, second, moves="xz"):
    return Two(SHAPES[first] | {"moves": moves}, SHAPES[second] | {"moves": moves})


def corners_of(two, name, state):
    shape = two.pieces[name].shape
    size = stacked(shape.size, state)
    if shape.kind == "box":
        own = size * (np.indices([2, 2, 2]).reshape(3, 8).T - 0.5)
    else:
        own = [[*stacked(xy, state), z * size[0]] for xy in shape.outline[1:] for z in (-0.5, 0.5)]
    origin, axes = two.pose(name, state)
    return origin + np.array(own) @ axes.T


def difference_of(two, state):
    """Give the lines round the Minkowski difference, which holds the origin if they overlap."""
    differences = corners_of(two, "a", state)[:, None] - corners_of(two, "b", state)
    return ConvexHull(differences.reshape(-1, 3)[:, ::2]).equations


def distances_from(points, corners):
    """Give the distance from each point to a convex solid, or 0 inside it."""
    hull = ConvexHull(corners)
    heights = points @ hull.equations[:, :3].T + hull.equations[:, 3]
    found = [np.where(heights.max(axis=1) < 0, 0, np.inf)]
    for plane, height, triangle in zip(hull.equations, heights.T, hull.simplices, strict=True):
        feet = points - np.outer(height, plane[:3])
        is_on_face = (feet @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1) < 1e-12
        found.append(np.where(is_on_face, abs(height), np.inf))
        for start, end in zip(corners[triangle], corners[np.roll(triangle, 1)], strict=True):
            side = end - start
            share = np.clip((points - start) @ side / (side @ side), 0, 1)
            found.append(np.linalg.norm(points - start - np.outer(share, side), axis=1))
    return np.min(found, axis=0)


def margin_of_nearest(two, state):
    return stacked([two.contacts[two.gaps(state).argmin()].feature.margin], state)[0]


@pytest.mark.parametrize(("first", "second"), POLYGONS)
def test_polygons_have_a_gap_below_zero_just_when_they_overlap(first, second):
    two = two_of(first, second)
    assert [len(contact.slip) for contact in two.contacts] == [1, 1]
    random = np.random.default_rng(1)
    for trial in range(40):
        state = two.state(random)
        if trial % 2:  # nearly face to face
            state["b_angle"] = state["a_angle"] + np.pi / 2 * random.integers(4) + 1e-3
        lines = difference_of(two, state)
        assert (two.gaps(state).min() < 0) == (lines[:, 2].max() < 0)

        # Move the first along a ray from within the second, to where they just touch.
        state |= {"a_x": state["b_x"], "a_z": state["b_z"]}
        lines = difference_of(two, state)
        ray = random.normal(size=2)
        rates = -lines[:, :2] @ ray
        reach = (-lines[:, 2] / rates)[rates > 0].min()
        for excess in (-1e-9, 1e-9):
            x, z = (reach + excess) * ray
            moved = state | {"a_x": state["a_x"] + x, "a_z": state["a_z"] + z}
            separation = difference_of(two, moved)[:, 2].max()
            assert two.gaps(moved).min() == pytest.approx(separation, abs=1e-13)
            assert margin_of_nearest(two, moved) > 0
        if trial in (0, 2):
            two.check_nearest(moved)


@pytest.mark.parametrize(("first", "second", "moves"), ROUND)
def test_a_round_shape_has_its_true_distance_as_its_gap(first, second, moves):
    two = two_of(first, second, moves)
    random = np.random.default_rng(2)
    along = np.linspace(-1.25, 1.25, 501) if first == "capsule" else np.zeros(1)
    checked = 0
    for _ in range(30):
        state = two.state(random)
        origin, axes = two.pose("a", state)
        points = origin + np.outer(along, axes[:, 2])
        distance = distances_from(points, corners_of(two, "b", state)).min()
        gap = two.gaps(state).min()
        if distance < 0.02:
            assert gap < -0.27
            continue
        # Beyond its radius, a capsule's idle points are the least.
        expected = min(distance - 0.3, 0.3) if first == "capsule" else distance - 0.3
        found = min(gap, 0.3) if first == "capsule" else gap
        assert found == pytest.approx(expected, abs=2e-4 if first == "capsule" else 1e-12)
        if gap < 0.3:
            assert margin_of_nearest(two, state) > 0
            checked += 1
            if checked < 3:
                two.check_nearest(state)
    assert checked


@pytest.mark.parametrize(
    ("first", "second", "moves", "points", "slips"),
    [
        ("sphere", "box", "xz", 1, 1),
        ("capsule", "box", "xz", 4, 1),
        ("capsule", "box", "xyz", 8, 3),
    ],
)
def test_a_plane_needs_fewer_points_and_slips(first, second, moves, points, slips):
    contacts = two_of(first, second, moves).contacts
    assert [len(contact.slip) for contact in contacts] == [slips] * points


@pytest.mark.parametrize("case", [("box", "wedge", "xz"), *ROUND[:2], *ROUND[4:7]])
def test_a_kept_feature_leaves_no_condition_on_the_state(case):
    two = two_of(*case)
    moving = set(map(variable, [*two.spec.variables, *two.spec.velocities]))
    for contact in two.contacts:
        formulas = [contact.gap, *contact.slip]
        kept = [substituted(each, {contact.feature.nearest: variable("kept")}) for each in formulas]
        choices = [part for part in walk(kept) if part.op in ("less", "abs", "floor", "sign")]
        assert moving.isdisjoint(walk(choices))


def test_flush_boxes_touch_at_both_corners_with_room_for_rounding():
    two = two_of("box", "box")
    state = dict.fromkeys(two.state(np.random.default_rng(0)), 0.0) | {"a_z": 2}
    assert two.gaps(state) == pytest.approx([0, 0], abs=1e-15)
    places = sorted(stacked(contact.site.place, state).tolist() for contact in two.contacts)
    assert places == [[-0.5, 0, 1], [0.5, 0, 1]]
    assert min(stacked([contact.feature.margin for contact in two.contacts], state)) > 1e-12


def test_a_capsule_along_an_edge_rests_on_both_its_corners():
    two = two_of("capsule", "box", "xyz")
    state = dict.fromkeys(two.state(np.random.default_rng(0)), 0.0)
    state |= {"a_qw": 1, "b_qw": 1, "a_x": 0.5 + 0.18, "a_y": 0.25 + 0.24}
    touching = np.flatnonzero(abs(two.gaps(state)) < 1e-12)
    places = {tuple(stacked(two.contacts[i].site.place, state).round(9)) for i in touching}
    assert places == {(0.5, 0.25, -1), (0.5, 0.25, 1)}
    turn = Rotation.from_rotvec([1e-3, 0, 0]).as_quat(scalar_first=True)
    assert two.gaps(state | {"a_qw": turn[0], "a_qx": turn[1]}).min() < -1e-4


@pytest.mark.parametrize("first", ["box", "disc"])
def test_shapes_in_different_layers_never_touch(first):
    behind = SHAPES["box"] | {"moves": "xz"}
    assert not Two(SHAPES[first] | {"moves": "xz", "position": [0, 0.5, 0]}, behind).contacts
    two = Two(SHAPES[first] | {"moves": "xz"}, behind | {"size": [1, 1, 1], "position": [0, 1, 0]})
    assert not two.contacts


def pair_table(first, second):
    bodies = [{"name": "a", "position": [9, 0, 0], **first}, {"name": "b", **second}]
    return {"bodies": bodies, "contacts": {"hit": {"between": ["a", "b"]}}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (SHAPES["box"] | {"moves": "xyz"}, "cannot collide: they must stay in one plane"),
        (SHAPES["box"] | {"moves": "xy"}, "cannot collide: they must stay in one plane"),
        (SHAPES["box"] | {"rotation": ["x", 0.3]}, "'b' must lie square"),
        (SHAPES["wedge"] | {"rotation": []}, "'b' must lie square"),
        (UPRIGHT | {"outline": HOOK}, "'b' must be convex .* corner 4 is in a hollow"),
        (UPRIGHT | {"outline": [[0, 0], [1, 0], [2, 0], [0, 1]]}, "corner 2 does not stick out"),
        (UPRIGHT | {"outline": [[x, x * x] for x in range(33)]}, "33 corners, and the limit"),
    ],
)
def test_a_pair_that_cannot_collide_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        Experiment.typed(pair_table(SHAPES["box"] | {"moves": "xz"}, {"moves": "xz"} | keys), {})


def test_a_value_that_hollows_an_outline_is_refused():
    kite = UPRIGHT | {"outline": [[0, 0], [1, 0], ["k", "k"], [0, 1]]}
    experiment = Experiment.typed(pair_table(SHAPES["box"] | {"moves": "xz"}, kite), {"k": 1})
    with pytest.raises(InputError, match="corner 3 is in a hollow"):
        experiment.changed({"k": 0.3})
