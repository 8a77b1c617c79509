"""Light, shadows, trails and fans.

The pictures in data/pictures were looked at when they were made. To make them again, run this file, and look.
"""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter

from pendula.errors import InputError
from pendula.files.sources import open_source
from pendula.players.start import player_at
from pendula.render import programs
from pendula.render.offscreen import OffscreenRenderer, offscreen_renderer
from pendula.render.painter import KEY_LIGHT, Painter, Picture
from pendula.render.quality import FULL, SOFTWARE
from pendula.views.camera import Camera, Framing, Lens
from pendula.views.drawing.drawables import Bundle, Floor, Solid, Sprite, Stroke, Terrain
from pendula.views.drawing.geometry import circle_points, placement_matrix
from pendula.views.drawing.meshes import ball_mesh, box_mesh, tube_mesh
from pendula.views.overlays.trails import ColourKey
from pendula.views.theme import AMBER, THEMES, WHITE

FOLDER, SIZE = Path(__file__).parents[1] / "data" / "pictures", (240, 180)
REFERENCES = {  # the source, the time, and what is set in [view]
    "trail": ("double-pendulum", 6, {}),
    "light": ("double-pendulum", 6, {"theme": "light"}),
    "ribbons": ("double-pendulum:fan", 6.5, {"fan": 300}),
    "glass": ("spherical-pendulum", 6, {}),
    "metal": ("newtons-cradle", 0.45, {}),
    "terrain": ("landscape", 2, {"potential": True}),
    "explained": (
        "chain:simple",
        1.1,
        dict.fromkeys(("angles", "names", "free_body", "potential"), True),
    ),
}
ALLOWED = 8  # of 255, in any blurred pixel. Drivers differ at edges.


def playing(source, time=0, values=None, **view):
    return player_at(open_source(source).changed(values, view=view), time)


def taken(name, renderer=None):
    source, time, view = REFERENCES[name]
    return (renderer or offscreen_renderer()).photograph(
        playing(source, time, **view).picture(), SIZE
    )


def departure(image, name):
    one, other = (
        each.filter(ImageFilter.GaussianBlur(2))
        for each in (image, Image.open(FOLDER / f"{name}.png"))
    )
    return np.abs(np.asarray(one, int) - np.asarray(other, int)).max()


def found(player, kind):
    return [each for each in player.picture().drawables if isinstance(each, kind)]


@pytest.mark.parametrize("name", REFERENCES)
def test_a_picture_is_like_its_reference(name):
    assert departure(taken(name), name) <= ALLOWED


@pytest.mark.parametrize(
    ("name", "sound", "broken"),
    [
        ("metal", "max(paint.a, 0.0)", "0.0"),  # metal as paint
        ("metal", "1.0 - hidden / float(TAPS)", "1.0"),  # no shadows on solids
        ("light", "u_darkness * fade", "0.0 * fade"),  # nor on the floor
        ("metal", "normalize(u_normals * a_normal)", "normalize(u_normals * a_normal.yxz)"),
        ("glass", "(1.0 + 3.0 * grazing)", "1.0"),
        ("trail", "0.5 * v_colour.a * glow", "0.0 * glow"),
        ("terrain", "diffuse(normal, 1.0)", "vec3(0.8)"),
    ],
)
def test_broken_shading_would_not_be(name, sound, broken, monkeypatch):
    source = programs._shader_source
    monkeypatch.setattr(
        programs, "_shader_source", lambda file: source(file).replace(sound, broken)
    )
    assert (
        departure(taken(name, OffscreenRenderer(offscreen_renderer().canvas)), name) > 1.5 * ALLOWED
    )


@pytest.mark.parametrize("quality", [FULL, SOFTWARE])
@pytest.mark.parametrize("has_table", [False, True])
def test_a_ring_casts_a_ring_of_shadow_along_the_light(quality, has_table):
    level, camera = 0.5 * has_table, Camera(0, 35)
    hoop = Solid(tube_mesh(circle_points((0, 0, 2), 0.8, (0, 1)), 0.15, AMBER))
    table = Solid(box_mesh((0.5, 0.5, 0.4), (4, 4, 0.2), WHITE), shadow="still")
    framing = Framing(
        np.array([(-2.0, -2, 0), (2.5, 2.5, 2.2), (-2, 2.5, 0), (2.5, -2, 0)]), camera
    )
    picture = Picture(
        [Floor((0, 0, 0), 9), hoop, *[table] * has_table], framing, camera, THEMES["light"]
    )
    renderer = OffscreenRenderer(offscreen_renderer().canvas)
    renderer._painter = Painter(quality)
    image = renderer.photograph(picture, (480, 360), finest=1).convert("L")

    light = KEY_LIGHT @ Camera(0, 0).axes
    centre = np.array([0, 0, 2]) - light * (2 - level) / light[2]
    shares = Lens(camera, framing, 4 / 3).project(
        centre + np.array([(0, 0, 0), (0.8, 0, 0), (0, -0.8, 0)])
    )
    hole, *under = (image.getpixel((round(480 * x), round(360 * (1 - y)))) for x, y in shares)
    assert max(under) < 0.85 * hole


def test_a_scene_is_lit_alike_at_any_scale():
    def seen(scale):
        solids = [
            Floor((0, 0, 0), 4 * scale),
            Solid(ball_mesh((0, 0, 1), 1, AMBER), placement_matrix(scale=scale)),
        ]
        framing = Framing(scale * np.array([(-2.0, -2, 0), (2, 2, 2)]), Camera(0, 30))
        return np.asarray(
            offscreen_renderer().photograph(
                Picture(solids, framing, framing.home, THEMES["dark"]), SIZE
            )
        )

    assert max(np.abs(seen(scale).astype(int) - seen(1)).mean() for scale in (1e-12, 1e20)) < 0.1


def test_a_trail_is_as_strong_on_white():
    def strength(theme):
        picture = playing("double-pendulum", 6, theme=theme).picture()
        picture = replace(
            picture, drawables=[each for each in picture.drawables if isinstance(each, Stroke)]
        )
        image = np.asarray(offscreen_renderer().photograph(picture, SIZE).convert("L"), float)
        return np.abs(image - image[0, 0]).sum()

    assert strength("light") > 0.95 * strength("dark")


def test_a_trail_is_coloured_by_a_column_as_its_key_says():
    player = playing("chain:simple", 2, {"theta1": 1.0}, trail_colour="theta1", trail_width=7)
    (trail,), (key,) = (
        found(player, Stroke),
        [e.art for e in found(player, Sprite) if isinstance(e.art, ColourKey)],
    )
    angles = np.degrees(np.arctan2(trail.points[:, 0], -trail.points[:, 2]))
    assert (key.title, key.low <= -57.2, 57.2 <= key.high <= 100, trail.width) == (
        "θ₁ (°)",
        True,
        True,
        7,
    )
    assert trail.colours[:, :3] == pytest.approx(key.colours(angles), abs=0.02)


def test_a_column_that_the_system_lacks_is_named_and_changes_nothing():
    player = playing("chain:simple", 1)
    with pytest.raises(
        InputError, match=r"trail_colour: Unknown column 'thetta1'\. Did you mean 'theta1'"
    ):
        player.adopt(player.experiment.changed(view={"trail_colour": "thetta1"}))
    assert found(player, Stroke)


@pytest.mark.parametrize("source", ["double-pendulum", "cart-pole", "newtons-cradle"])
def test_the_floor_and_the_stand_can_be_hidden(source):
    whole, bare = playing(source), playing(source, floor=False, stand=False)
    assert (len(found(whole, Floor)), len(found(bare, Floor))) == (1, 0)
    assert {each.shadow for each in found(whole, Solid)} - {
        each.shadow for each in found(bare, Solid)
    } == {"still"}


@pytest.mark.parametrize(("style", "seconds"), [("ribbons", 0.28), ("exposure", 2.0)])
def test_a_ribbon_is_the_path_that_its_copy_took_even_after_a_rewind(style, seconds):
    player = playing("chain:simple", 5, {"theta1": 1e-3}, fan=3, offset=1e-3, fan_style=style)
    player.jump_to(3)
    (ribbons,) = (each for each in found(player, Bundle) if not each.is_rods)
    times = np.linspace(3 - seconds, 3, len(ribbons.points))
    swings = np.outer(np.cos(math.sqrt(9.81) * times), [0.5e-3, 1e-3, 1.5e-3])
    assert np.array(ribbons.points)[..., 0] == pytest.approx(swings, abs=1e-8)


@pytest.mark.parametrize("time", [0, 1.3, 2.6, 4])
def test_a_steep_landscape_is_scaled_down_and_its_ball_can_be_seen(time):
    player = playing("landscape", time, {"surface": "(x^2 + y^2 - 1)^2"}, trail=0)
    (terrain,), picture = found(player, Terrain), player.picture()
    width, _, height = np.ptp(terrain.solid.mesh.vertices, axis=0)
    picture = replace(
        picture,
        drawables=[each for each in picture.drawables if getattr(each, "tint", WHITE) == WHITE],
    )
    x, y = Lens(picture.camera, picture.framing, 4 / 3).project(
        player.view.bodies(player.playback.now)[0]
    )
    assert height < 0.5 * width
    assert (
        min(
            offscreen_renderer()
            .photograph(picture, SIZE)
            .getpixel((int(240 * x), int(180 * (1 - y))))
        )
        > 130
    )


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for each in REFERENCES:
        taken(each).save(FOLDER / f"{each}.png", optimize=True)
