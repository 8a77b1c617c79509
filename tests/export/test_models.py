"""Models, as a reader that knows only glTF finds them."""

import math

import numpy as np
import pytest
import trimesh

import pendula
from pendula.errors import Cancelled, PendulaWarning
from pendula.export import model as model_export
from pendula.export.sampling import morphs, refinement
from pendula.files.sources import open_source
from support.gltf import HAS_VALIDATOR, Model, complaints

TIMES = np.sort(np.random.default_rng(1).uniform(0, 1, 2000))
STILLS = ["double-pendulum:fan", "spherical-pendulum", "landscape", "cart-pole", "phase-map"]


@pytest.fixture
def recorded(tmp_path):
    def record(lab, length=1, **options):
        lab.record(tmp_path / "a.glb", length, **options)
        if HAS_VALIDATOR:
            assert complaints(tmp_path / "a.glb") == [[]]
        return Model(tmp_path / "a.glb")

    return record


def slider(*scenery, **values):
    """A ball called "ball" at x = sin(t), in a scene about 2 m wide, with more scenery."""
    ball = {"name": "ball", "position": ["x", 0, 0], "shape": "sphere", "size": ["r"]}
    values = {"x_dot": 1, "r": 0.1} | values
    return pendula.build(["x"], values, potential="x^2/2", bodies=[ball], scenery=list(scenery))


# Still models


@pytest.fixture(scope="module")
def stills(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stills")
    paths = {source: folder / f"{number}.glb" for number, source in enumerate(STILLS)}
    for source, path in paths.items():
        pendula.load(source, map={"size": 32}).save_model(path, 0.3)
    return paths


@pytest.mark.skipif(not HAS_VALIDATOR, reason="Khronos' validator is not installed")
def test_the_validator_passes_still_models_and_finds_a_spoilt_one(stills, tmp_path):
    spoilt = tmp_path / "spoilt.glb"
    spoilt.write_bytes(stills["cart-pole"].read_bytes().replace(b'"VEC3"', b'"VEC4"', 1))
    *sound, faults = complaints(*stills.values(), spoilt)
    assert sound == [[]] * len(stills)
    assert faults


@pytest.mark.parametrize("source", STILLS)
def test_every_kind_of_prop_makes_a_model(stills, source):
    parts = list(trimesh.load(stills[source]).geometry.values())
    assert all(np.isfinite(part.vertices).all() for part in parts)
    assert any(part.visual.material.baseColorTexture for part in parts) == (source == "phase-map")
    assert "animations" not in Model(stills[source]).json


def test_a_model_has_the_bob_in_its_place_with_y_up(cli, tmp_path):
    path = tmp_path / "a.glb"
    assert cli("shot", "elastic-pendulum", "--set", "theta=30deg", "-o", path).code == 0
    pose, _ = trimesh.load(path).graph["body 1"]
    assert pose[:3, 3] == pytest.approx([1.85 / 2, -1.85 * math.sqrt(0.75), 0], abs=1e-5)


def test_a_map_lies_the_right_way_round_on_its_plane(tmp_path):
    settings = {"x": "x=0:1", "y": "x_dot=0:1", "measure": "value:x + 3*x_dot", "time": 1e-3}
    settings |= {"size": 16, "palette": ["black", "white"]}
    slider().set(view={"show": "map"}, map=settings).save_model(tmp_path / "a.glb")
    sheet = trimesh.load(tmp_path / "a.glb").geometry["map"]
    texture = sheet.visual.material.baseColorTexture
    greys = trimesh.visual.uv_to_color(sheet.visual.uv.clip(0.05, 0.95), texture)[:, 0]
    x, _, minus_y = sheet.vertices.T
    assert np.corrcoef(greys, x - 3 * minus_y)[0, 1] > 0.99


def test_metal_paint_and_glass_are_materials_and_names_stay_text(tmp_path):
    box = {"shape": "box", "size": [0.1, 0.1, 0.1], "position": [0, 0, 1]}
    text = '"}] <b>é'
    looks = [
        {"name": "bar", "colour": "steel"},
        {"name": "pane", "colour": "sky", "opacity": 0.25},
        {"label": text, "colour": "white"},
    ]
    slider(*(box | look for look in looks)).save_model(tmp_path / "a.glb")
    model = Model(tmp_path / "a.glb")
    (bar,), (pane,), (paint,) = (model.materials(name) for name in ("bar", "pane", text))
    assert bar["pbrMetallicRoughness"]["metallicFactor"] > 0.8
    assert (pane["alphaMode"], pane["pbrMetallicRoughness"]["baseColorFactor"][3]) == (
        "BLEND",
        0.25,
    )
    assert paint["pbrMetallicRoughness"]["metallicFactor"] == 0
    # sRGB's FA is 0.956 in linear light.
    assert paint["pbrMetallicRoughness"]["baseColorFactor"] == pytest.approx(
        [0.956] * 3 + [1], 1e-3
    )


# Poses, at keys and between them


def test_the_bobs_are_where_a_run_puts_them(cli, tmp_path):
    assert cli("record", "double-pendulum", "--time", 2, "-o", tmp_path / "a.glb").code == 0
    model = Model(tmp_path / "a.glb")
    key_times, _ = model.keys["arm 2", "rotation"]
    times = np.union1d(key_times, 2 * TIMES)
    run = pendula.load("double-pendulum").run(times=times)
    for arm in "12":
        x, _, z = model.places(f"arm {arm}", times, point=(0, 0, -1)).T
        assert np.hypot(x - run[f"x{arm}"], z - run[f"z{arm}"]).max() < 1e-4 * 4  # it is 4 m wide


def test_a_ball_bounces_at_the_table_and_not_short_of_it(recorded):
    model = recorded(pendula.load("bouncing-ball", z=1, e=0.5, x_dot=0), 0.85)
    impact = math.sqrt(2 / 9.81)
    times = np.union1d(0.85 * TIMES, [impact])
    since = times - impact
    rising = 0.5 * 9.81 * impact * since - 9.81 * since**2 / 2
    heights = np.where(since < 0, 1 - 9.81 * times**2 / 2, rising)
    assert model.places("body 1", times)[:, 2] == pytest.approx(heights + 0.08, abs=2.4e-4)
    assert len(model.keys["body 1", "translation"][0]) < 300


def test_a_spin_at_the_rate_of_sampling_does_not_alias(recorded):
    spin = 2 * math.pi * refinement.FIRST_RATE
    rotor = {"name": "rotor", "shape": "box", "size": [1, 0.1, 0.1], "rotation": [["z", "w*t"]]}
    model = recorded(slider(rotor, w=spin), 0.1)
    x, y, _ = model.places("rotor", 0.1 * TIMES, point=(0.5, 0, 0)).T
    assert x + 1j * y == pytest.approx(0.5 * np.exp(1j * spin * 0.1 * TIMES), abs=2e-4)
    _, quaternions = model.keys["rotor", "rotation"]
    assert (quaternions[1:] * quaternions[:-1]).sum(axis=1).min() > 0.99


def test_a_spring_stretches_to_its_bob_and_its_wire_stays_as_thick(recorded):
    spring = {"name": "coil", "shape": "spring", "from": [-0.5, 0, 0], "to": "ball", "size": 0.1}
    model = recorded(slider(spring))
    times = TIMES[::50]
    x = model.vertices("coil", times)[..., 0]
    assert x.min(axis=1) == pytest.approx(-0.5, abs=2e-4)
    assert x.max(axis=1) == pytest.approx(np.sin(times), abs=2e-4)
    # A ring round the wire has seven vertices, and the wire's radius is 0.016.
    ring = model.vertices("coil", times)[:, 350:356]
    radii = np.linalg.norm(ring - ring.mean(axis=1, keepdims=True), axis=2)
    assert radii == pytest.approx(0.016, abs=2e-4)


def wave(path):
    curve = {"name": "wave", "shape": "curve", "over": {"u": [-1, 1]}, "size": 0.002}
    return slider(curve | {"path": ["u", 0, path]})


def test_a_curve_bends_with_its_formula(recorded):
    model = recorded(wave("0.2*sin(3*u - 5*t)"))
    times = TIMES[::50]
    x, _, z = np.moveaxis(model.vertices("wave", times), 2, 0)
    assert z == pytest.approx(0.2 * np.sin(3 * x - 5 * times[:, None]), abs=0.003)


def test_a_twisting_coil_needs_few_morphs_and_keys(recorded):
    model = recorded(pendula.load("wilberforce"), 0.5)
    times, weights = next(keys for (_, path), keys in model.keys.items() if path == "weights")
    assert len(times) < 200
    assert weights.shape[1] <= 12
    assert 0 <= weights.min() < weights.max() <= 1  # Blender clamps any other


def test_a_shape_that_bends_in_too_many_ways_is_refused(recorded, monkeypatch):
    monkeypatch.setattr(morphs, "MAX_MORPHS", 1)
    lab = wave("0.2*sin(3*u - 5*t)")
    with pytest.raises(pendula.InputError, match="shape of “wave”"):
        recorded(lab)
    monkeypatch.setattr(model_export, "VISIBLE_SHAPE_ERROR", np.inf)
    model = recorded(lab)
    assert len(model.nodes["wave"]["weights"]) <= 2  # one for each way


def test_an_arrow_vanishes_while_it_has_no_length(recorded):
    arrow = {"name": "push", "shape": "arrow", "from": [0, 0, 1], "to": ["abs(t - 0.5)", 0, 1]}
    model = recorded(slider(arrow | {"size": 0.05}))
    sizes = np.ptp(model.vertices("push", [0.425, 0.475, 0.525, 0.575])[..., 0], axis=1)
    assert (sizes > 0).tolist() == [True, False, False, True]


# The film's settings


def test_a_model_follows_the_speed_and_the_keyframed_values(recorded):
    keyframes = [{"time": 0, "speed": 0.5}, {"time": 0.5, "values": {"r": 0.2}, "ease": "jump"}]
    model = recorded(slider(), keyframes=keyframes)
    assert model.places("ball", TIMES)[:, 0] == pytest.approx(np.sin(TIMES / 2), abs=2e-4)
    widths = np.ptp(model.vertices("ball", [0.499, 0.501])[..., 1], axis=1)
    assert widths == pytest.approx([0.2, 0.4], rel=0.01)


def test_the_camera_orbits_and_looks_at_the_scene(recorded):
    model = recorded(slider().set(view={"camera": [0, 20, 1]}), orbit=90, size="400x200")
    poses = model.poses("camera", [0, 0.5, 1])
    backwards = poses[:, :3, 2]  # a glTF camera looks along its own -z
    azimuths = np.degrees(np.arctan2(backwards[:, 0], -backwards[:, 1]))
    assert np.diff(azimuths) == pytest.approx([45, 45], abs=0.05)
    assert (poses[:, 2, 1] > 0.8).all()  # it is upright
    lens = model.json["cameras"][0]["perspective"]
    to_origin = -poses[:, :3, 3] / np.linalg.norm(poses[:, :3, 3], axis=1, keepdims=True)
    assert (-(to_origin * backwards).sum(axis=1) > math.cos(lens["yfov"] / 2)).all()
    assert lens["aspectRatio"] == 2


def test_a_trail_grows_behind_its_body_and_keeps_its_length(recorded):
    model = recorded(slider().set(view={"trail": 30, "trail_every": 0.01}))
    tubes = [name for name, parent in model.parents.items() if parent == "trails"]
    for time in (0.5, 0.83):
        meshes = [model.vertices(name, [time])[0] for name in tubes]
        x = np.concatenate([mesh[:, 0] for mesh in meshes if np.ptp(mesh, axis=0).any()])
        assert x.max() == pytest.approx(math.sin(time), abs=0.002)
        assert math.sin(time - 0.38) < x.min() < math.sin(time - 0.29)


def test_a_fan_is_balls_that_move(recorded):
    model = recorded(slider().set(view={"fan": 11, "offset": 0.2}))
    dots = [name for name, parent in model.parents.items() if parent == "fan"]
    x = np.sort([model.places(name, [0.7])[0, 0] for name in dots])
    assert x == pytest.approx(math.sin(0.7) + np.linspace(-0.1, 0.1, 11) * math.cos(0.7), abs=1e-3)


# Opening one again


def test_a_model_opens_as_its_experiment(recorded, tmp_path):
    keyframes = [{"time": 0.2, "camera": (10, 20, 2)}]
    lab = pendula.load("double-pendulum", m2=3)
    recorded(lab, 0.2, keyframes=keyframes)
    again = pendula.load(tmp_path / "a.glb")
    assert (again.values["m2"], again.settings["film"]["time"]) == (3, 0.2)
    assert (again.keyframes, again.settings["view"]["trail"]) == (keyframes, 2000)
    lab.save_model(tmp_path / "a.glb", 0.5)
    assert open_source(tmp_path / "a.glb").snapshot.time == 0.5


def test_a_foreign_or_damaged_model_is_refused(stills, tmp_path):
    foreign = trimesh.creation.box().export(file_type="glb")
    whole = stills["cart-pole"].read_bytes()
    for data, words in (
        (foreign, "no experiment"),
        (whole[:14], "damaged"),
        (whole[:99], "damaged"),
    ):
        (tmp_path / "a.glb").write_bytes(data)
        with pytest.raises(pendula.InputError, match=words):
            pendula.load(tmp_path / "a.glb")


# Limits


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("phase-map --time 1", "cannot animate a map"),
        ("pendulum --time 1 --over g=1:2", "cannot animate a map"),
        ("pendulum --time 601", "600 s"),
        ("pendulum --time 1e-9", "1/60 s"),
        ("pendulum", "length"),
    ],
)
def test_what_a_model_cannot_hold_is_refused(cli, tmp_path, command, words):
    outcome = cli("record", *command.split(), "-o", tmp_path / "a.glb")
    assert (outcome.code, words in outcome.stderr) == (2, True)
    assert not (tmp_path / "a.glb").exists()


def test_a_caption_is_left_out_with_a_notice(recorded):
    with pytest.warns(PendulaWarning, match="no plots or caption"):
        recorded(slider(), 0.1, caption="hello")


def test_too_many_poses_are_refused_and_so_are_too_many_keys(recorded, monkeypatch):
    lab = pendula.load("double-pendulum")
    monkeypatch.setattr(refinement, "MAX_MOMENTS", 70)
    with pytest.raises(pendula.InputError, match="more keys"):
        recorded(lab)
    monkeypatch.setattr(model_export, "MAX_POSES", 360)
    with pytest.raises(pendula.InputError, match="3 pieces lasts 2 s at most"):
        recorded(lab, 3)


def test_a_cancelled_model_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.glb"
    path.write_text("old")
    told = []

    def cancel_late(fraction):
        told.append(fraction)
        if fraction > 0.5:
            raise Cancelled

    experiment = open_source("double-pendulum").changed(film={"time": 1})
    with pytest.raises(Cancelled):
        model_export.AnimatedModel(experiment, path).save(cancel_late)
    assert path.read_text() == "old"
    assert told == sorted(told)
