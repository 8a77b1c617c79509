"""Joints, springs and strings are drawn where they are, with what holds them, and their forces."""

import math

import numpy as np
import pytest

from pendula.experiment.experiment import Experiment
from pendula.players.start import player_at
from pendula.views.drawing.drawables import Floor, Solid
from pendula.views.overlays.arrows import forces_on

G = 9.81
IDENTITY = np.eye(4)
CART = {
    "bodies": [
        {"name": "cart", "slider": "x", "limits": [-1, 2], "shape": "box", "size": [1, 0.3, 0.2]},
        {
            "name": "bob",
            "parent": "cart",
            "position": [0.2, 0, 0.5],
            "hinge": "a",
            "centre": [0, 0, "-l"],
            "mass": "m",
        },
    ],
    "events": [{"when": "t > 1", "set": {"l": "l/2", "m": "m/8"}, "once": True}],
}
CART_VALUES = {"g": G, "l": 1, "m": 1, "a": 0.0}
ATWOOD = {
    "bodies": [
        {"name": "heavy", "slider": "u", "axis": "z", "position": [-0.5, 0, -1], "mass": 3},
        {"name": "light", "slider": "v", "axis": "z", "position": [0.5, 0, -2]},
    ],
    "strings": [
        {
            "name": "cord",
            "from": "heavy",
            "via": [[-0.5, 0, 0], [0.5, 0, 0]],
            "to": "light",
            "length": "s",
            "release": "t > 0.3",
        }
    ],
    "springs": [{"name": "coil", "from": [-0.5, 0, -3], "to": "heavy", "stiffness": "k"}],
}
ATWOOD_VALUES = {"g": G, "s": 4, "k": 100}


def playing(system, values, time=0, **changes):
    return player_at(Experiment.typed(system, values | changes), time)


def leaves(solids, matrix=IDENTITY):
    """Yield the name and the vertices in the world of each solid that was not merged."""
    for solid in solids:
        in_world = matrix @ solid.matrix
        if len(solid.members):
            yield from leaves(solid.members, in_world)
        else:
            yield solid.name, solid.mesh.vertices @ in_world[:3, :3].T + in_world[:3, 3]


def solids_of(player):
    return [drawable for drawable in player.drawables() if isinstance(drawable, Solid)]


def vertices(player, name):
    found = [points for own, points in leaves(solids_of(player)) if own == name]
    return np.vstack([np.zeros((0, 3)), *found])


def box(player, name):
    points = vertices(player, name)
    return np.array([points.min(axis=0), points.max(axis=0)])


def floor_height(player):
    return next(drawn for drawn in player.drawables() if isinstance(drawn, Floor)).centre[2]


def test_a_hinge_has_its_pin_its_arm_and_a_bracket_on_its_parent():
    player = playing(CART, CART_VALUES, a=0.5, x=0.3)
    pin = np.array([0.5, 0, 0.5])
    bob = pin + (math.sin(0.5), 0, -math.cos(0.5))
    assert box(player, "pin of bob").mean(axis=0) == pytest.approx(pin, abs=1e-3)
    assert box(player, "arm of bob").mean(axis=0) == pytest.approx((pin + bob) / 2, abs=1e-3)
    low, high = box(player, "bracket of cart")
    assert low[2] < 0.1 and high[2] == pytest.approx(0.5)
    assert (low[0] + high[0]) / 2 == pytest.approx(0.5, abs=1e-3)


def test_a_rail_is_under_its_cart_from_stop_to_stop_and_stands_on_the_floor():
    player = playing(CART, CART_VALUES)
    stand = vertices(player, "stand")
    x = stand[stand[:, 2] > -0.1 + 1e-3, 0]  # of the stops, which alone rise above the rail
    assert (x[x < 0].max(), x[x > 0].min()) == pytest.approx((-1.5, 2.5))
    assert stand[:, 2].min() == pytest.approx(floor_height(player), abs=1e-6)
    assert floor_height(player) < -0.5  # where the bob hangs
    at_rail = stand[(np.abs(stand[:, 2] + 0.1) < 1e-6) & (np.abs(stand[:, 0] - 0.5) < 1.9)]
    assert np.abs(at_rail[:, 1]).min() > 0.1  # the arm swings between two bars


def test_an_arm_and_a_ball_follow_what_an_event_sets():
    before, after = (playing(CART, CART_VALUES, time) for time in (0.5, 1.5))
    assert box(before, "arm of bob")[:, 2] == pytest.approx([-0.5, 0.5])
    assert box(after, "arm of bob")[:, 2] == pytest.approx([0, 0.5], abs=1e-9)
    assert np.ptp(box(after, "bob")[:, 2]) == pytest.approx(np.ptp(box(before, "bob")[:, 2]) / 2)


def test_a_hinges_angle_is_marked_at_its_pin():
    player = playing(CART, CART_VALUES, a=0.5)
    (arc,) = player.view.arcs(player.playback.now)
    assert arc.angle == 0.5
    assert np.array([arc.centre, arc.zero, arc.quarter]) == pytest.approx(
        np.array([(0.2, 0, 0.5), (0, 0, -1), (1, 0, 0)])
    )


def forces(player):
    found = forces_on(player.view, player.playback.past())
    return {(force.name, force.body): force.vectors[:, -1].tolist() for force in found}


def test_the_diagram_of_a_cart_at_rest_has_the_forces_of_its_joints_and_no_other():
    found = forces(playing(CART, CART_VALUES, m=2))
    upwards = {key: force[2] / G for key, force in found.items()}
    assert upwards == pytest.approx(
        {
            ("weight", 0): -1,
            ("weight", 1): -2,
            ("rail force", 0): 3,
            ("hinge force", 0): -2,
            ("hinge force", 1): 2,
            ("net force", 0): 0,
            ("net force", 1): 0,
        }
    )


def test_a_string_and_a_spring_have_their_own_arrows():
    player = playing(ATWOOD, ATWOOD_VALUES, u=-0.1, v=0.1)
    # The spring bears 10 N of the heavy body's weight.
    tension = G + (2 * G - 10) / 4
    found = forces(player)
    assert found["spring force", 0] == pytest.approx([0, 0, 10])
    assert found["tension", 0] == pytest.approx([0, 0, tension])
    assert found["tension", 1] == pytest.approx([0, 0, tension])
    assert not any(name == "other forces" for name, _ in found)
    reactions = player.view.reactions(player.playback.past())
    felt = [force.name for force in reactions if np.abs(force.vectors).max() > 1e-9]
    assert sorted(felt) == ["spring force", "tension", "tension"]


def test_a_string_hangs_plumb_from_its_pulleys_until_it_lets_go():
    held = vertices(playing(ATWOOD, ATWOOD_VALUES), "cord")
    for side, end in ((-1, -1), (1, -2)):
        run = held[(side * held[:, 0] > 0) & (held[:, 2] < -0.5)]
        assert run[:, 0] == pytest.approx(side * 0.5, abs=0.015)
        assert run[:, 2].min() == pytest.approx(end)
    assert held[:, 2].max() == pytest.approx(0, abs=0.015)

    later = playing(ATWOOD, ATWOOD_VALUES, time=1.5)
    assert later.playback.now["v"] < -4
    assert vertices(later, "cord")[:, 2].min() > -3


def test_a_slack_string_leaves_the_straight_line():
    slack = vertices(playing(ATWOOD, ATWOOD_VALUES, s=4.4), "cord")
    assert slack[np.abs(slack[:, 0]) < 0.1, 2].max() < -0.1


def test_a_spring_reaches_from_its_seat_to_its_body():
    player = playing(ATWOOD, ATWOOD_VALUES, time=0.2)
    assert box(player, "coil")[:, 2] == pytest.approx([-3, player.playback.now["u"] - 1])
    seat = vertices(player, "stand") - (-0.5, 0, -3)
    assert np.linalg.norm(seat, axis=1).min() < 0.01


ROW = {
    "bodies": [{"each": "i = 1..18", "name": "b[i]", "slider": "x[i]", "position": ["i", 0, 0]}],
    "springs": [{"each": "i = 1..17", "from": "b[i]", "to": "b[i+1]", "stiffness": 1}],
}


def test_a_crowd_is_drawn_in_one_piece_just_as_it_is_exported_in_many():
    player = playing(ROW, {"x3": 0.2, "x9_dot": 0.3}, time=1)
    _, crowd = solids_of(player)
    members = list(leaves([crowd]))
    assert len(members) == 18 + 17
    apart = np.vstack([points for _, points in members])
    assert np.sort(crowd.mesh.vertices, axis=0) == pytest.approx(np.sort(apart, axis=0))
    centre = box(player, "b9").mean(axis=0)
    assert centre == pytest.approx([9 + player.playback.now["x9"], 0, 0])
    assert player.view.pick(player.playback.now, centre + (0, -5, 0), np.array([0, 1, 0])) == 8


def still(*bodies, **more):
    """Draw bodies that move by a Lagrangian of their own, so that all share its code."""
    system = {
        "coordinates": ["x", "a", "b"],
        "angles": ["a", "b"],
        "lagrangian": "x_dot^2 + a_dot^2 + b_dot^2",
        "bodies": [{"mass": 0} | body for body in bodies],
    }
    return playing(system | more, {"g": G, "a": 0.5, "x_dot": 1}, more.get("time", 0))


def bob(x, angle, **more):
    body = {"position": [x, 0, 0], "centre": [0, 0, -1], "shape": "sphere", "size": 0.1}
    return body | {"hinge": angle} | more


def test_hinges_in_a_row_hang_from_one_beam_whose_legs_they_clear():
    player = still(bob(0, "a"), bob(2, "b"))
    stand = vertices(player, "stand")
    legs = stand[stand[:, 2] < -0.5, 0]
    assert not ((legs > 0) & (legs < 2.1)).any()
    assert legs.min() < 0 and legs.max() > 2.1
    assert stand[:, 2].min() == pytest.approx(floor_height(player), abs=1e-6)


def test_the_users_scenery_takes_the_place_of_a_support():
    beam = {"shape": "box", "size": [1, 0.1, 0.1], "position": [0, 0, 0.05]}
    assert len(vertices(still(bob(0, "a")), "stand"))
    assert not len(vertices(still(bob(0, "a"), scenery=[beam]), "stand"))


def test_a_hinges_stops_are_beside_the_arm_at_its_limits():
    pegs = vertices(still(bob(0, "a", limits=[-0.2, 1])), "stops of body 1")
    far = pegs[np.hypot(pegs[:, 0], pegs[:, 2]) > 0.1]
    angles = np.arctan2(far[:, 0], -far[:, 2])
    assert -0.2 - 0.15 < angles[angles < 0.4].max() < -0.2
    assert 1 < angles[angles > 0.4].min() < 1 + 0.15


def test_a_rail_goes_on_under_a_body_that_runs_away():
    player = still({"slider": "x", "shape": "box", "size": [0.4, 0.2, 0.2]})
    player.seek(100, lambda fraction: None)
    low, high = box(player, "rail")
    assert low[0] < 10 and high[0] > 100.2
    assert high[2] == pytest.approx(-0.1)


@pytest.mark.parametrize(
    ("keys", "has_pin"),
    [
        ({"rotation": ["y", "a"]}, True),
        ({"rotation": [["y", "a"], ["x", "b"]]}, False),
        ({"rotation": ["y", "a"], "position": ["x", 0, 0]}, False),
    ],
    ids=["one axis", "two axes", "rolling"],
)
def test_a_hinge_is_guessed_only_for_one_fixed_axis(keys, has_pin):
    player = still({"name": "bar", "shape": "box", "size": [0.1, 0.1, 1]} | keys)
    assert bool(len(vertices(player, "pin of bar"))) == has_pin
    assert bool(len(vertices(player, "stand"))) == has_pin


def test_a_bar_beside_its_hinge_has_a_longer_pin_and_no_arm_along_it():
    bar = {"name": "bar", "hinge": "a", "centre": [0, 0.05, -0.5], "points": {"end": [0, 0, -1]}}
    bar |= {"shape": "box", "size": [0.08, 0.02, 1]}
    player = playing({"bodies": [bar]}, {"g": G})
    assert box(player, "pin of bar")[1, 1] > 0.06
    for name, z in (("arm of bar", 0), ("bracket of bar", -1)):
        assert box(player, name)[:, 1] == pytest.approx([0, 0.05])
        assert box(player, name)[:, 2].mean() == pytest.approx(z, abs=1e-3)


def test_spokes_reach_a_ring_that_carries_a_crank():
    ring = {"name": "ring", "hinge": "a", "axis": "z", "shape": "torus", "size": [1, 0.05]}
    crank = {"parent": "ring", "position": [0.3, 0, 0.3], "shape": "sphere", "size": 0.1}
    player = playing({"bodies": [ring], "scenery": [crank]}, {"g": G})
    radii = np.linalg.norm(vertices(player, "spokes of ring"), axis=1)
    assert radii.max() == pytest.approx(1, abs=0.01)


def test_a_disc_lies_along_its_hinge_and_holds_the_string_that_winds_on_it():
    drum = {"name": "drum", "hinge": "a", "shape": "disc", "size": [0.4, 0.1]}
    load = {"name": "load", "slider": "z", "axis": "z", "position": [0.4, 0, -1]}
    cord = {"from": [0.4, 0, 0], "to": "load", "length": "1 - 0.4*a"}
    player = playing({"bodies": [drum, load], "strings": [cord]}, {"g": G})
    assert box(player, "drum")[1] == pytest.approx([0.4, 0.05, 0.4], abs=0.01)
    stand = vertices(player, "stand")
    assert stand[stand[:, 2] > -0.5, 0].max() < 0.2


def test_an_incline_ends_before_the_pulley_at_its_top():
    block = {"name": "block", "slider": "s", "rotation": ["y", -math.atan(0.5)]}
    load = {"name": "load", "slider": "z", "axis": "z", "position": [2, 0, 0.7]}
    cord = {"from": "block", "via": [[2, 0, 1]], "to": "load"}
    stand = vertices(playing({"bodies": [block, load], "strings": [cord]}, {"g": G}), "stand")
    assert stand[:, 2].max() < 1.1


def test_a_jumper_who_starts_at_the_top_of_a_cord_has_no_rail():
    jumper = {"name": "jumper", "slider": "z", "axis": "z"}
    cord = {"from": [0, 0, 0], "to": "jumper", "length": 2, "potential": "9*max(stretch, 0)^2"}
    stand = vertices(playing({"bodies": [jumper], "springs": [cord]}, {"g": G}), "stand")
    below = stand[stand[:, 2] < -1]
    assert np.hypot(below[:, 0], below[:, 1]).min() > 0.1


def test_each_of_two_bodies_in_flight_leaves_a_trail():
    bodies = [{"name": name, "moves": "xz"} for name in ("dart", "monkey")]
    player = playing({"bodies": bodies}, {"g": G, "dart_x_dot": 3, "monkey_x": 2})
    rows = {name: np.full(2, value) for name, value in player.playback.now.items()}
    assert {trail.body for trail in player.view.trails(rows)} == {0, 1}
