"""Planes, and the arrows, cones and marks of contacts, against a block on a slope."""

import math

import numpy as np
import pytest

from pendula.dynamics.rows import VELOCITY, key
from pendula.experiment.document import parse
from pendula.experiment.experiment import Experiment
from pendula.players.trajectory.player import MotionPlayer
from pendula.players.trajectory.trails import TrailPainter
from pendula.views.drawing.batches import ArrowBatch
from pendula.views.drawing.drawables import DotCloud, Floor, Solid, Sprite, Stroke
from pendula.views.drawing.geometry import transform_points
from pendula.views.drawing.meshes import box_mesh, join_meshes, unit_ball
from pendula.views.lookahead import look_ahead
from pendula.views.overlays.arrow_sets import ForceScale
from pendula.views.overlays.arrows import arrows_of
from pendula.views.text import Label
from pendula.views.view import Trail
from support import rough

G = 9.81
SLOPE = math.radians(25)
UPHILL = np.array([math.cos(SLOPE), 0, math.sin(SLOPE)])
NORMAL = np.array([-math.sin(SLOPE), 0, math.cos(SLOPE)])
SLIDING_AT = 0.2  # s. The block stops at 0.44 s.
STUCK_AT = 1


def playing(experiment, time, **view):
    player = MotionPlayer(experiment.changed(view=view))
    player.seek(time, lambda fraction: None)
    return player


def incline(time, **view):
    return playing(parse(rough.INCLINE), time, **view)


def now_of(player):
    return {name: float(column[-1]) for name, column in player.playback.past().items()}


def drawn(player, kind):
    return [drawable for drawable in player.picture().drawables if isinstance(drawable, kind)]


def words(player):
    return [sprite.art.text for sprite in drawn(player, Sprite) if isinstance(sprite.art, Label)]


def arrow_sets(player):
    past = player.playback.past()
    found = arrows_of(player.view, now_of(player), past, player.experiment.view, 1)
    return {arrows.name.split(",")[0].split("  ")[0]: arrows.drawables for arrows in found}


def tail_and_vector(drawables):
    (batch,) = [drawable for drawable in drawables if isinstance(drawable, ArrowBatch)]
    shaft, head = batch.matrices
    return shaft[:3, 3], head[:3, 3] + head[:3, 2] - shaft[:3, 3]


def vertices_of(player, name):
    solids = [solid for solid in drawn(player, Solid) if solid.name == name]
    return np.vstack([transform_points(solid.matrix, solid.mesh.vertices) for solid in solids])


@pytest.mark.parametrize(
    ("time", "friction"), [(SLIDING_AT, -0.3 * math.cos(SLOPE)), (STUCK_AT, math.sin(SLOPE))]
)
def test_the_arrows_share_the_weights_scale_and_act_at_the_centre_of_pressure(time, friction):
    player = incline(time, free_body=True)
    arrows = arrow_sets(player)
    assert "other forces" not in arrows
    _, weight = tail_and_vector(arrows["weight"])
    place, normal_force = tail_and_vector(arrows["normal force"])
    assert normal_force == pytest.approx(-weight[2] * math.cos(SLOPE) * NORMAL)
    assert tail_and_vector(arrows["friction"])[1] == pytest.approx(-weight[2] * friction * UPHILL)
    # The block does not turn, so the whole force passes through its centre, 0.05 above the slope.
    (centre,) = player.view.bodies(now_of(player))
    assert place == pytest.approx(centre - 0.05 * (NORMAL + friction / math.cos(SLOPE) * UPHILL))
    assert {"N", "f", "● normal force, N = 8.89 N"} <= set(words(player))


@pytest.mark.parametrize(
    ("time", "opening", "lean"), [(SLIDING_AT, 0.3, 0.3), (STUCK_AT, 0.5, math.tan(SLOPE))]
)
def test_the_whole_force_is_on_the_cone_while_sliding_and_inside_while_stuck(time, opening, lean):
    arrows = arrow_sets(incline(time, friction_cones=True))
    apex, total = tail_and_vector(arrows["N + f"])
    rim = arrows["friction cone"][-1].points[:-1] - apex
    assert rim @ NORMAL == pytest.approx(total @ NORMAL)
    assert np.linalg.norm(np.cross(rim, NORMAL), axis=1) / (rim @ NORMAL) == pytest.approx(opening)
    assert abs(total @ UPHILL) / (total @ NORMAL) == pytest.approx(lean)


def test_a_stuck_face_has_one_dot_and_a_sliding_one_has_a_ring():
    stuck = incline(STUCK_AT)
    assert {"● stuck", "○ sliding"} <= set(words(stuck))
    rim, dot = drawn(stuck, DotCloud)
    assert len(dot.points) == 1
    *_, hole = drawn(incline(SLIDING_AT), DotCloud)
    assert hole.width < dot.width
    assert (hole.colours == rim.colours).all()
    assert np.ptp(dot.colours[0, :3]) > 0.3  # a grey dot on a pale body would pass for a ring
    assert not drawn(incline(STUCK_AT, contact_marks=False), DotCloud)
    assert not drawn(incline(STUCK_AT, clean=True), DotCloud)


def test_the_key_to_a_resting_body_shows_no_rounding_error():
    painter = TrailPainter(parse(rough.INCLINE))
    trail = Trail(np.zeros((2, 3)), body=0)
    rows = {key(VELOCITY, 0, axis): np.array([0, 1.5e-63]) for axis in "xyz"}
    _, colour_key = painter.colours([trail], rows)
    assert colour_key.high > 0.01


def test_a_block_stays_bevelled_when_it_is_merged_so_that_its_edges_do_not_fade():
    block = Solid(box_mesh((0, 0, 0), (1, 1, 1), (1, 1, 1)))
    ball = Solid(unit_ball())
    merged = join_meshes(block.baked(), ball.baked())
    count = len(block.mesh.vertices)
    assert merged.bevelled[:count].all()
    assert not merged.bevelled[count:].any()


def test_a_frame_takes_fewer_steps_the_more_points_of_contact_there_are(monkeypatch):
    player = incline(0)
    limits = []
    monkeypatch.setattr(player.playback, "go_to", lambda time, limit: limits.append(limit))
    player.advance(0.1)
    player.play_to(0.1)
    in_a_frame, in_a_jump = limits
    assert 4 * in_a_frame == in_a_jump  # the block has four corners


def test_a_gap_without_a_point_has_its_state_in_the_key():
    player = playing(parse(rough.BELT), 0.1, constraint_arrows=True)
    assert {"● stuck: belt", "● friction, f = 2.00 N"} <= set(words(player))  # k·v·t


def test_a_smooth_wall_beside_a_rough_floor_has_its_own_normal_force():
    player = playing(parse(rough.LADDER), 0.2, free_body=True)
    assert {"N wall", "N floor", "f floor"} <= set(words(player))
    assert "other forces" not in arrow_sets(player)


def test_cones_are_refused_in_words_where_there_is_no_friction():
    player = playing(beside_a_bob().experiment, 0, friction_cones=True)
    assert any("friction cone needs" in line for line in player.advice())
    assert "● stuck" not in words(player)


def test_a_huge_force_is_cut_short_and_has_two_heads():
    scale = ForceScale(factor=1, longest=2, radius=0.01)
    assert scale.shortening(np.array([0, 0, 1.5])) == 1
    assert scale.shortening(np.array([0, 6, 8])) == pytest.approx(0.2)
    (batch,) = scale.arrows(np.zeros((1, 3)), np.array([[0.0, 0, 2]]), [True], (1, 1, 1))
    assert [member.name for member in batch.members].count("arrowhead") == 2


@pytest.mark.parametrize("time", [0, 3, 40])
def test_an_endless_slope_stays_under_the_block_and_over_the_floor(time):
    player = playing(parse(rough.INCLINE).changed({"alpha": "30deg"}), time)
    (centre,) = player.view.bodies(now_of(player))
    ramp = vertices_of(player, "slope")
    assert (ramp @ (-0.5, 0, math.sqrt(0.75))).max() == pytest.approx(0, abs=1e-9)
    assert ramp[:, 0].min() < centre[0] - 0.15 < centre[0] + 0.15 < ramp[:, 0].max()
    assert np.ptp(ramp[:, 0]) < 20
    assert drawn(player, Floor)[0].centre[2] == pytest.approx(ramp[:, 2].min())


def test_a_long_slide_that_stops_is_not_framed_whole():
    player = playing(parse(rough.INCLINE).changed({"alpha": 0, "v0": 12}), 6)
    bounds = player.framing.world_bounds[:, 0]
    assert bounds.min() < 12**2 / (2 * 0.3 * G) < bounds.max()
    assert np.ptp(bounds) < 8


def beside_a_bob(time=0, **plane):
    """A plane that is only drawn, so that all of these run the same compiled code."""
    system = {
        "bodies": [{"hinge": "a", "centre": [0, 0, -1], "shape": "sphere", "size": [0.1]}],
        "scenery": [{"name": "it", "shape": "plane", "position": [0, 0, -1.5]} | plane],
    }
    return playing(Experiment.typed(system, {"g": G, "a": 0.5}, ""), time)


def test_level_ground_is_the_floor_itself():
    player = beside_a_bob()
    assert drawn(player, Floor)[0].centre[2] == -1.5
    assert "it" not in [solid.name for solid in drawn(player, Solid)]


def test_a_size_is_what_is_drawn():
    assert np.ptp(vertices_of(beside_a_bob(size=[3, 2]), "it"), axis=0)[:2] == pytest.approx([3, 2])


def test_a_wall_is_opaque_only_from_the_side_of_the_bodies():
    player = beside_a_bob(position=[-1, 0, 0], rotation=["y", "pi/2"])
    (face,) = [solid for solid in drawn(player, Solid) if solid.name == "it" and solid.opacity == 1]
    assert face.mesh.normals == pytest.approx(np.tile([1, 0, 0], (4, 1)))
    assert player.camera.axes[2][0] > 0


def test_a_belt_stays_in_view_while_its_stripes_move():
    early, late = (beside_a_bob(time, position=["0.5*t", 0, -1.5]) for time in (0, 0.02))
    assert vertices_of(late, "it") == pytest.approx(vertices_of(early, "it"))
    before, after = (
        next(stroke.points for stroke in drawn(player, Stroke) if stroke.is_paint)
        for player in (early, late)
    )
    assert np.nanmedian(after - before, axis=0) == pytest.approx([0.01, 0, 0])


def test_a_turntable_turns():
    player = beside_a_bob(0.5, rotation=["z", "2*t"])
    (disc,) = [solid for solid in drawn(player, Solid) if solid.name == "it"]
    assert math.atan2(disc.matrix[1, 0], disc.matrix[0, 0]) == pytest.approx(1)
    assert len(np.unique(disc.mesh.colours, axis=0)) == 2


def test_the_run_ahead_gets_past_friction_that_is_rounded_off():
    system = {"coordinates": ["x"], "bodies": [{"position": ["x", 0, 0]}]}
    system["forces"] = {"x": "5*sin(t) - 10*x - 3*tanh(x_dot/1e-5)"}
    ahead = look_ahead(Experiment.typed(system, {}, ""), lambda rows: rows["x"][None, :, None])
    assert ahead.all_rows["x"].max() > (5 - 3) / 10  # as far as a slow push would take it
