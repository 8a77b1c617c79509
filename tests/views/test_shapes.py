"""What a typed system's pieces look like, in models and in pictures."""

import math
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from pendula.experiment.experiment import Experiment
from pendula.export.model import save_model
from pendula.files.sources import open_source
from pendula.model.pieces import COLOUR_NAMES
from pendula.model.shapes import SOLIDS, SPANNING, SWEPT
from pendula.players.trajectory.player import MotionPlayer
from pendula.players.trajectory.trails import TrailPainter
from pendula.render.offscreen import offscreen_renderer
from pendula.views.camera import Lens
from pendula.views.drawing.drawables import DotCloud, Floor, Solid, Sprite, Stroke
from pendula.views.drawing.geometry import normalised
from pendula.views.overlays import extras
from pendula.views.theme import GREEN
from pendula.views.typed.parts import NAMED_COLOURS, STRAND_STYLES
from pendula.views.typed.shapes import SOLID_STYLES
from support.gltf import Model

SIZE = 480, 360
BAR = {
    "name": "bar",
    "rotation": [["y", "-a"]],
    "centre": [0, 0, -1],
    "shape": "box",
    "size": [0.2, 0.2, 2],
}


def playing(system, values, time=0, **view):
    player = MotionPlayer(Experiment.typed(system, values, "").changed(view=view))
    player.seek(time, lambda fraction: None)
    return player


def swinging(*scenery, time=0, view=None, **values):
    """A bar of length 2 that hangs from the origin.

    Scenery is only drawn, so all of these systems run the same compiled code.
    """
    system = {
        "coordinates": ["a"],
        "angles": ["a"],
        "bodies": [BAR],
        "scenery": [*scenery],
        "columns": {"s2": "s^2"},
    }
    return playing(system, {"g": 9.81, "s": 1, "a": 0.5} | values, time, **view or {})


def lens_of(player, camera=None):
    return Lens(camera or player.camera, player.framing, SIZE[0] / SIZE[1])


def drawn(player, kind):
    return [drawable for drawable in player.drawables() if isinstance(drawable, kind)]


def floor_of(player):
    return drawn(player, Floor)[0]


@pytest.fixture
def model(tmp_path):
    """The named meshes of a player's .glb, with z up."""

    def exported(player):
        save_model(tmp_path / "a.glb", player.picture(), player.experiment)
        read = Model(tmp_path / "a.glb")
        return {
            name: trimesh.Trimesh(read.vertices(name)[0], read.faces(name))
            for name in read.mesh_names
        }

    return exported


def test_every_shape_and_colour_that_a_file_can_name_is_drawn():
    assert set(SOLID_STYLES) == set(SOLIDS)
    assert set(STRAND_STYLES) == {*SWEPT, *SPANNING}
    assert set(NAMED_COLOURS) == set(COLOUR_NAMES)


@pytest.mark.parametrize(
    ("shape", "volume", "height"),
    [
        ({"shape": "sphere", "size": ["s"]}, 4 / 3 * math.pi * 8, 0),
        ({"shape": "ellipsoid", "size": ["s", 1, 3]}, 4 / 3 * math.pi * 6, 0),
        ({"shape": "capsule", "size": ["s", 3]}, math.pi * (4 * 3 + 4 / 3 * 8), 0),
        ({"shape": "box", "size": ["s", 1, 3]}, 6, 0),
        ({"shape": "cylinder", "size": ["s", 3]}, math.pi * 4 * 3, 0),
        ({"shape": "cone", "size": ["s", 3]}, math.pi * 4, 0),
        ({"shape": "torus", "size": ["s", 0.5]}, 2 * math.pi**2 * 2 * 0.25, 0),
        ({"shape": "lathe", "outline": [["s", 0], [0, 4]]}, math.pi * 16 / 3, 1),
        # This one is not convex.
        ({"shape": "prism", "size": ["s"], "outline": [[-2, 2], [0, -1], [2, 2], [0, -3]]}, 8, 0),
    ],
    ids=lambda value: value["shape"] if isinstance(value, dict) else "",
)
def test_a_solid_follows_its_size_live_and_is_exported_whole(model, shape, volume, height):
    player = swinging({"name": "it", "position": [5, 0, 7], **shape})
    assert player.adopt(player.experiment.changed({"s": 2}))
    mesh = model(player)["it"]
    assert mesh.volume == pytest.approx(volume, rel=0.03)
    assert mesh.center_mass[[0, 2]] == pytest.approx([5, 7 + height], abs=0.02)


def test_scenery_rides_on_its_parent_and_spans_reach_their_points(model):
    rider = {"parent": "bar", "position": [0, 0, -2], "shape": "sphere", "size": [0.1]}
    spans = [
        {"name": f"a_{k}", "shape": k, "from": [9, 0, 0], "to": "end", "size": 0.01}
        for k in ("rod", "spring")
    ]
    player = swinging({"name": "end", **rider}, *spans, time=0.4)
    meshes = model(player)
    angle = player.playback.now["a"]
    end = np.array([2 * math.sin(angle), 0, -2 * math.cos(angle)])
    assert meshes["end"].center_mass == pytest.approx(end, abs=1e-5)
    for name in ("a_rod", "a_spring"):
        assert meshes[name].bounds[:, [0, 2]] == pytest.approx(
            np.array([end[[0, 2]], (9, 0)]), abs=0.02
        )


def test_a_curve_and_a_surface_lie_on_their_formulas(model):
    ring = {
        "name": "ring",
        "shape": "curve",
        "path": ["3*cos(u)", "3*sin(u)", 0],
        "over": {"u": [0, "2*pi"]},
    }
    bowl = {
        "name": "bowl",
        "shape": "surface",
        "path": ["u", "v", "t*u*v"],
        "over": {"u": [-1, 1], "v": [0, 2]},
    }
    meshes = model(swinging(ring | {"size": 0.05}, bowl, time=0.5))
    x, y, z = meshes["ring"].vertices.T
    assert np.hypot(np.hypot(x, y) - 3, z) == pytest.approx(0.05, rel=0.01)
    x, y, z = meshes["bowl"].vertices.T
    assert (z, np.ptp(x), np.ptp(y)) == (pytest.approx(0.5 * x * y, abs=1e-6), 2, 2)


@pytest.mark.parametrize(("length", "sag"), [(2, 0), (2.2, 0.39)])
def test_a_string_sags_when_slack_and_keeps_its_length(model, length, sag):
    """A shallow parabola of span d and length l sags by √(3d(l − d)/8)."""
    string = {
        "name": "it",
        "shape": "string",
        "from": [0, 0, 1],
        "to": [2, 0, 1],
        "length": length,
        "size": 0.002,
    }
    mesh = model(swinging(string))["it"]
    assert 1 - mesh.bounds[0, 2] == pytest.approx(sag, abs=0.02)
    assert mesh.area / (2 * math.pi * 0.002) == pytest.approx(length, rel=0.05)


def test_only_a_system_without_still_scenery_gets_a_stand(model):
    bob = {"position": ["sin(a)", 0, "-cos(a)"], "link": "rod"}
    shaped = bob | {"shape": "sphere", "size": 0.1}
    ceiling = {"shape": "box", "size": [1, 1, 0.1]}
    tables = [{"bodies": [bob]}, {"bodies": [shaped]}, {"bodies": [shaped], "scenery": [ceiling]}]
    players = [playing({"coordinates": ["a"]} | table, {"g": 9.81}) for table in tables]
    assert ["stand" in model(player) for player in players] == [True, True, False]


def test_a_drawn_rod_stands_alone_without_a_phase_plane(model):
    ends = [
        {"mass": 0, "position": ["cos(a)", 0, 0]},
        {"mass": 0, "position": [0, 0, "sin(a)"], "link": "rod"},
    ]
    player = playing(
        {"coordinates": ["a"], "lagrangian": "a_dot^2/6 - sin(a)/2", "bodies": ends}, {"a": 1}
    )
    assert sorted(model(player)) == ["body 1", "body 2", "link of body 2"]
    assert not drawn(player, Sprite)


@pytest.mark.parametrize(
    ("keys", "paints"),
    [
        ({"rotation": [["z", "t"]]}, 2),
        ({"rotation": [["z", "t"]], "marks": False}, 1),
        ({"position": ["t", 0, 0]}, 1),
        ({"parent": "bar", "rotation": [["x", "pi/2"]]}, 1),  # a pin, whose bar shows how it turns
    ],
)
def test_a_wheel_is_marked_where_its_spin_would_not_show(keys, paints):
    player = swinging({"name": "it", "shape": "cylinder", "size": [0.1, 0.1], **keys})
    members = [member for solid in drawn(player, Solid) for member in solid.members]
    (wheel,) = (member for member in members if member.name == "it")
    assert len(np.unique(wheel.mesh.colours, axis=0)) == paints


def test_any_piece_has_a_label_a_trail_and_an_opacity():
    pen = {"parent": "bar", "position": [0, 0, -3], "shape": "sphere", "size": 0.1}
    player = swinging(pen | {"label": "pen", "trail": True, "opacity": 0.4}, time=0.5)
    (label,) = drawn(player, Sprite)
    (trail,) = drawn(player, Stroke)
    assert np.linalg.norm(trail.points, axis=1) == pytest.approx(3, abs=1e-3)
    assert label.at == pytest.approx(trail.points[-1] + (0, 0, 0.1), abs=0.01)
    assert {solid.opacity for solid in drawn(player, Solid)} == {1, 0.4}


def test_a_picture_does_not_depend_on_the_one_before():
    players = [
        swinging({"shape": "box", "size": [1, 1, 0.1], "position": [x, 0, -1]}) for x in (1, -1)
    ]
    first, again, _, last = (
        offscreen_renderer().photograph(players[i].picture(), (96, 72), finest=1).tobytes()
        for i in (0, 0, 1, 0)
    )
    assert first == again == last


@pytest.mark.parametrize(("keys", "is_clear"), [({}, True), ({"opacity": 1}, False)])
def test_a_surface_is_seen_through_unless_told_otherwise(keys, is_clear):
    sheet = {"shape": "surface", "path": ["u", "v", 0], "over": {"u": [0, 1], "v": [0, 1]}}
    assert any(solid.opacity < 1 for solid in drawn(swinging(sheet | keys), Solid)) == is_clear


@pytest.mark.parametrize("camera", [[90, 0, 1], [45, 85, 1], [200, -40, 1]])
def test_a_camera_from_another_side_keeps_the_scene_in_the_picture(camera):
    player = swinging(
        {"shape": "box", "size": [9, 14, 0.1], "position": [0, 0, -3]}, view={"camera": camera}
    )
    seen = lens_of(player).project([(x, y, -3) for x in (-4.5, 4.5) for y in (-7, 7)])
    assert 0.35 < np.abs(seen - 0.5).max() <= 0.5


def lowered(*scenery, time=0, **view):
    """Two boxes that start 1 below the origin. The first falls at g/5 and lifts the second."""
    box = {"shape": "box", "size": [0.1, 0.1, 0.1]}
    bodies = [
        {"name": "A", "mass": 3, "position": [-0.2, 0, "a"]},
        {"mass": 2, "position": [0.2, 0, "b"]},
    ]
    system = {
        "coordinates": ["a", "b"],
        "constraints": {"rope": "a + b + 2"},
        "bodies": [body | box for body in bodies],
        "scenery": [{"shape": "string", "from": [-0.2, 0, 0], "to": "A"}, *scenery],
    }
    return playing(system, {"g": 10, "a": -1, "b": -1}, time, **view)


def test_the_start_fills_the_picture_and_the_camera_goes_with_what_leaves_and_comes_back():
    player = lowered()
    start = lens_of(player).project([(-0.2, 0, 0), (-0.2, 0, -1)])
    assert np.ptp(start[:, 1]) > 0.4
    for time in (0.3, 1, 2, 9):
        player.seek(time, lambda fraction: None)
        player.drawables()
        seen = lens_of(player).project([(-0.2, 0, -1 - time**2 + side) for side in (-0.05, 0.05)])
        assert 0 < seen.min() < seen.max() < 1
        assert np.ptp(seen[:, 1]) > 0.02
        assert (lens_of(player).project((-0.2, 0, 0)) == pytest.approx(start[0])) == (time == 0.3)
    player.jump_to(0)
    assert lens_of(player).project([(-0.2, 0, 0), (-0.2, 0, -1)]) == pytest.approx(start)


@pytest.mark.parametrize("scenery", [[], [{"shape": "box", "size": [0.4, 0.3, 0.2]}]])
def test_a_throw_is_seen_whole_from_the_start(scenery):
    system = {
        "coordinates": ["x", "z"],
        "bodies": [{"position": ["x", 0, "z"], "shape": "sphere", "size": 0.05}],
    }
    player = playing(system | {"scenery": scenery}, {"g": 10, "x_dot": 3, "z_dot": 4})
    seen = lens_of(player).project([(3 * t, 0, 4 * t - 5 * t**2) for t in (0, 0.4, 0.75)])
    assert 0 < seen.min() < 0.3 < 0.7 < seen.max() < 1


def test_an_apparatus_stands_on_the_floor_though_a_body_falls_past_it():
    post = {"shape": "box", "size": [0.1, 0.1, 2], "position": [0, 0, -1]}
    assert floor_of(lowered(post)).centre[2] == -2


def test_an_arrow_from_the_top_of_the_scene_stays_in_the_picture():
    bead = {"position": ["x", 0, "z"], "shape": "sphere", "size": 0.02}
    post = {"shape": "box", "size": [0.1, 0.1, 2], "position": [0, 0, -1]}
    system = {
        "coordinates": ["x", "z"],
        "constraints": {"top": "z"},
        "bodies": [bead],
        "scenery": [post],
    }
    player = playing(system, {"g": 9.81})
    assert player.adopt(player.experiment.changed(view={"constraint_arrows": True}))
    _, head = (solid.baked() for solid in drawn(player, Solid) if solid.depth == "front")
    assert head.vertices[:, 2].max() > 0.3
    assert lens_of(player).project(head.vertices).max() < 1


def test_a_fan_shows_on_every_body_and_through_its_shape():
    (dots,) = drawn(lowered(fan=3, offset=0.02), DotCloud)
    expected = [(x, 0, -1 + shift) for x in (-0.2, 0.2) for shift in (-0.01, 0, 0.01)]
    assert np.array(sorted(dots.points.tolist())) == pytest.approx(np.array(expected))
    assert dots.depth == "front"


def test_each_body_is_offered_once_to_ride_on():
    view = lowered().view
    assert view.mounts == {"A": "A", "2": "Body 2"}
    assert view.listed_mount("1") == "A"


@pytest.fixture(scope="module")
def ball():
    body = {"position": ["x", 0, "z"], "shape": "sphere", "size": 0.1}
    contacts = {"floor": {"gap": "z - 0.1", "restitution": 0.5}}
    return {"coordinates": ["x", "z"], "bodies": [body], "contacts": contacts}


def test_a_ball_bounces_on_the_floor_and_is_followed_as_it_leaves(ball):
    player = playing(ball, {"g": 9.81, "x": 40, "z": 1, "x_dot": 2}, 30)
    assert floor_of(player).centre == pytest.approx([100, 0, 0])
    bottom, top = lens_of(player).project([(100, 0, 0), (100, 0, 1)])
    assert 0.4 < bottom[0] < 0.6
    assert bottom[1] > 0
    assert 0.5 < top[1] < 1


def test_the_orbit_of_a_small_planet_is_seen_whole():
    planet = {"position": ["cos(a)", "sin(a)", 0], "shape": "sphere", "size": 0.02}
    player = playing({"coordinates": ["a"], "bodies": [planet]}, {"a_dot": 1})
    seen = lens_of(player).project([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
    assert 0 < seen.min() < 0.2 < 0.8 < seen.max() < 1


def test_a_floor_pushes_up_on_a_ball_only_while_it_rests(ball):
    def arrows(time):
        player = playing(ball, {"g": 9.81, "z": 1}, time, constraint_arrows=True)
        return [solid.matrix for solid in drawn(player, Solid) if solid.tint == GREEN]

    shaft, _ = arrows(3)
    assert shaft[:3, 3] == pytest.approx([0, 0, 0.1])
    assert normalised(shaft[:3, 2]) == pytest.approx([0, 0, 1])
    assert not arrows(0.2)


@pytest.mark.parametrize("mount", ["bar", "1"])
def test_a_riding_camera_sees_its_body_stand_still(mount):
    seen = []
    for time in (0, 0.7):
        player = swinging(time=time, view={"ride": mount})
        angle = player.playback.now["a"]
        seen.append(
            lens_of(player).project([(2 * math.sin(angle), 0, -2 * math.cos(angle)), (0, 0, -2)])
        )
    assert seen[0][0] == pytest.approx(seen[1][0])
    assert np.abs(seen[0][1] - seen[1][1]).max() > 0.05


def test_a_ride_is_set_by_a_command_and_kept_in_the_picture(cli, tmp_path):
    flags = "--size", 64, "-o", tmp_path / "a.png"
    assert cli("shot", "double-pendulum", "--set", "view.ride=2", *flags).code == 0
    assert open_source(tmp_path / "a.png").view.ride == "2"
    for assignment, words in (
        ("view.ride=3", "ride: Unknown body '3'"),
        ("view.rid=2", "Did you mean 'ride'"),
    ):
        outcome = cli("shot", "double-pendulum", "--set", assignment, *flags)
        assert outcome.code == 2
        assert words.lower() in outcome.stderr.lower()


def test_a_body_is_picked_by_its_shape_and_held_where_it_was_met():
    player = swinging(a=0)
    view = player.view
    now = player.playback.now
    ray = np.array([0.0, 1, 0])
    eye = np.array([0.05, -5, -1.9])
    assert [
        view.pick(now, eye + shift, ray) for shift in ((0, 0, 0), (0.3, 0, 0), (0, 0, -0.3))
    ] == [0, None, None]
    held = view.grip(now, 0, eye, ray)
    assert held(now) == pytest.approx([0.05, -0.1, -1.9])
    assert held(now | {"a": math.pi / 2}) == pytest.approx([1.9, -0.1, 0.05])


def test_a_twin_has_the_shape_and_the_fan_a_line_along_it():
    player = swinging(view={"twin": True, "fan": 3, "offset": 0.2})
    (twin,) = (solid.baked() for solid in drawn(player, Solid) if solid.opacity < 1)
    assert trimesh.Trimesh(twin.vertices, twin.faces).center_mass == pytest.approx(
        [math.sin(0.7), 0, -math.cos(0.7)]
    )
    ends = player.view.skeleton(player.fan.rows())[0]
    assert ends == pytest.approx(
        np.array([(2 * math.sin(a), 0, -2 * math.cos(a)) for a in (0.4, 0.5, 0.6)]), abs=0.01
    )


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_rows_that_are_not_numbers_leave_the_scenery_to_be_drawn(bad, follow, tmp_path):
    spans = [
        {"shape": k, "from": [3, 0, 0], "to": ["a", 0, 0], "label": k}
        for k in ("rod", "spring", "arrow")
    ]
    string = {"shape": "string", "from": [3, 0, 0], "to": ["a", 0, 0], "length": 9}
    wire = {"shape": "curve", "path": ["u", 0, "a*u"], "over": {"u": [0, 1]}, "trail": True}
    wall = {"name": "wall", "shape": "box", "size": [1, 1, 1]}
    player = swinging(
        *spans, string, wire, wall, {"shape": "sphere", "size": "a^2"}, view={"follow": follow}
    )
    view = player.view
    picture = player.picture()
    past = {name: np.array([value, bad]) for name, value in player.playback.now.items()}
    with np.errstate(all="ignore"):
        drawables = (
            view.drawables(dict.fromkeys(past, bad))
            + TrailPainter(player.experiment).draw(view.trails(past), past)[0]
        )
        drawables += extras.draw_ghost(view, past, GREEN, 2)
        tracks = [view.markers(past).reshape(-1, 3)] * 2
        drawables += extras.draw_fan(view, past, tracks, slice(None), view.settings)
        picture = replace(picture, drawables=drawables)
        assert np.asarray(offscreen_renderer().photograph(picture, (64, 48), finest=1)).max() > 90
        save_model(tmp_path / "a.glb", picture, player.experiment)
    assert "wall" in Model(tmp_path / "a.glb").mesh_names


def test_an_arrow_shows_what_a_controller_adds_to_an_input_and_its_label_vanishes_with_it():
    arrow = {"shape": "arrow", "from": [0, 0, 0], "to": ["2*u", 0, 0], "label": "push"}
    system = {
        "coordinates": ["a"],
        "bodies": [BAR],
        "scenery": [arrow],
        "inputs": ["u"],
        "forces": {"a": "u"},
    }
    values = {
        "g": 9.81,
        "u": 1,
        "controller": "formula",
        "control_formula": "t - 1",
        "sample_time": 0.5,
    }
    for time, middles in ((0.2, []), (1.7, [1.5])):
        labels = drawn(playing(system, values, time), Sprite)
        assert [label.at[0] for label in labels if len(label.at) == 3] == pytest.approx(middles)


def test_what_a_controller_holds_upright_has_room_to_fall():
    system = {
        "coordinates": ["a"],
        "angles": ["a"],
        "bodies": [BAR],
        "inputs": ["u"],
        "forces": {"a": "u"},
    }
    floor = floor_of(playing(system, {"g": 9.81, "a": 3, "controller": "lqr"}))
    assert -2.5 < floor.centre[2] < -2
