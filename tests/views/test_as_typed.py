"""A scene is drawn as it was meant: links at their pivots, scenery in space, a surface in sight."""

import math

import numpy as np
import pytest

from pendula.experiment.experiment import Experiment
from pendula.files.sources import open_source
from pendula.players.start import player_at
from pendula.views.drawing.drawables import Solid, Sprite, Stroke, Terrain
from pendula.views.drawing.geometry import transform_points

CART = {"name": "cart", "position": ["x", 0, 0], "shape": "box", "size": [1.4, 0.3, 0.1]}
START = {"x": 0.25, "a": 0.5, "b": -1}


def still(*bodies, **more):
    """Draw bodies at START. They move by a Lagrangian of their own, so all share its code."""
    system = {
        "coordinates": [*START],
        "angles": ["a", "b"],
        "lagrangian": "x_dot^2 + a_dot^2 + b_dot^2",
        "bodies": [{"mass": 0} | body for body in bodies],
    }
    return player_at(Experiment.typed(system | more, START), 0)


def bob(x, angle, length="1", link="rod", **more):
    position = [f"{x} + {length}*sin({angle})", 0, f"-{length}*cos({angle})"]
    return {"position": position, "link": link, **more}


def drawn(player, kind):
    return [drawable for drawable in player.drawables() if isinstance(drawable, kind)]


ON_CART = {"parent": "cart"}
LOWER_BOB = {"position": ["sin(a) + sin(b)", 0, "-cos(a) - cos(b)"], "link": "rod"}
ARM = {"name": "arm", "rotation": [["y", "-a"]], "centre": [0, 0, -1]}
FOREARM = {"parent": "arm", "position": [0, 0, -2], "rotation": [["y", "b"]], "centre": [0, 0, -1]}


@pytest.mark.parametrize(
    ("bodies", "pivots"),
    [
        ([CART, bob(-0.5, "a", **ON_CART), bob(0.5, "b", **ON_CART)], [(-0.25, 0), (0.75, 0)]),
        ([bob(-2, "a"), bob(3, "b")], [(-2, 0), (3, 0)]),
        ([CART, bob(0.5, "a", "(1 + x)", "spring", **ON_CART)], [(0.75, 0)]),
        # A chain hangs bob from bob, even if both are placed in the cart's frame.
        (
            [CART, bob(0, "a", **ON_CART), LOWER_BOB | ON_CART],
            [(0.25, 0), (0.25 + math.sin(0.5), -math.cos(0.5))],
        ),
        ([ARM, FOREARM | {"link": "rod"}], [(2 * math.sin(0.5), -2 * math.cos(0.5))]),
        # A spring from a wall to a bob does not go to that bob's pivot.
        ([{"position": [4, 0, -1]}, bob(0, "a", link="spring")], [(4, -1)]),
    ],
    ids=["cart", "side by side", "spring", "chain", "hinge", "wall"],
)
def test_a_link_hangs_from_its_pivot(bodies, pivots):
    rig = still(*bodies).view.rig
    starts = [part.points(rig.start_values)[0] for part in rig.parts if part.is_link]
    assert np.array(starts)[:, [0, 2]] == pytest.approx(np.array(pivots), abs=1e-9)


def test_pendulums_side_by_side_hang_from_one_rail():
    solids = drawn(still(bob(-2, "a"), bob(3, "b")), Solid)
    (stand,) = (solid for solid in solids if solid.name == "stand")
    x = stand.mesh.vertices[:, 0]
    assert (x.min(), x.max()) == pytest.approx((-2, 3), abs=0.01)


@pytest.mark.parametrize(("x", "radius"), [("x", 0), (0.25, 0.1)])
def test_only_a_ball_that_cannot_travel_has_the_trail_of_a_point_on_its_surface(x, radius):
    ball = {"position": [x, 0, 0], "rotation": [["y", "a"]], "shape": "sphere", "size": 0.1}
    player = still(ball)  # which rests for all of the run ahead
    traced = player.view.tip(player.playback.now)
    assert np.linalg.norm(traced - (0.25, 0, 0)) == pytest.approx(radius, abs=1e-6)


SWING = {"coordinates": ["q"], "lagrangian": "q_dot^2/2 - q^2/2"}
FIRST_ORDER = {"coordinates": ["q", "v"], "derivatives": {"q": "v", "v": "-q"}}
TIP = ["sin(q)", 0, "-cos(q)"]


@pytest.mark.parametrize("system", [SWING, FIRST_ORDER], ids=["lagrangian", "derivatives"])
@pytest.mark.parametrize(
    "piece",
    [
        {"shape": "rod", "from": [0, 0, 0], "to": TIP},
        {"shape": "spring", "from": TIP, "to": [0, 0, 0]},
        {"shape": "rod", "rotation": [["y", "-q"]], "from": [0, 0, 0], "to": [0, 0, -1]},
        {"shape": "sphere", "size": 0.1, "position": TIP},
    ],
    ids=["rod", "spring", "turned rod", "ball"],
)
def test_scenery_that_moves_is_a_mechanism_with_no_phase_plane(system, piece):
    player = player_at(Experiment.typed(system | {"scenery": [piece]}, {"q": 1}), 1)
    angle = math.cos(1)
    (trail,) = drawn(player, Stroke)
    assert trail.points[-1] == pytest.approx([math.sin(angle), 0, -math.cos(angle)])
    assert not drawn(player, Sprite)


def test_a_curve_that_bends_is_drawn_alone():
    wave = {"shape": "curve", "path": ["u", 0, "q*sin(u)"], "over": {"u": [0, "pi"]}}
    player = player_at(Experiment.typed(SWING | {"scenery": [wave]}, {"q": 1}), 1)
    vertices = np.vstack([solid.baked().vertices for solid in drawn(player, Solid)])
    assert vertices[:, 2].max() == pytest.approx(math.cos(1), abs=0.03)
    assert not drawn(player, Sprite)


@pytest.mark.parametrize(
    ("system", "piece", "y"),
    [
        (SWING, {"shape": "box", "size": [0.1, 1, 1], "position": [-2, 0, 0]}, 0),
        (FIRST_ORDER, {"shape": "arrow", "from": [0, 0, 0], "to": ["q", "v", 0]}, -math.sin(1)),
    ],
)
def test_the_point_of_the_state_stays_among_scenery_but_has_no_axis_for_its_rate(system, piece, y):
    player = player_at(Experiment.typed(system | {"scenery": [piece]}, {"q": 1}), 1)
    (ball,) = (solid for solid in drawn(player, Solid) if solid.name == "state")
    assert ball.matrix[:3, 3] == pytest.approx([math.cos(1), y, 0])


@pytest.mark.parametrize(
    ("surface", "keeps_its_middle"),
    [("x^2 - y^2", True), ("exp(-x^2 - y^2)", True), ("-0.3*y", False)],
)
def test_a_landscape_keeps_its_feature_and_its_ball_in_sight(surface, keeps_its_middle):
    experiment = open_source("landscape").changed({"surface": surface, "x": 0.2, "y": 0.1})
    player = player_at(experiment, 20)
    (terrain,) = drawn(player, Terrain)
    vertices = terrain.solid.mesh.vertices
    patch = transform_points(np.linalg.inv(player.world), vertices)
    low = patch.min(axis=0)[:2]
    high = patch.max(axis=0)[:2]
    ball = np.array([player.playback.now[name] for name in "xy"])
    assert np.linalg.norm(ball) > 30
    assert ((low < ball) & (ball < high)).all()
    assert ((low < 0) & (high > 0)).all() == keeps_its_middle
    assert np.abs(terrain.ball[:2]).max() < vertices[:, 0].max()
