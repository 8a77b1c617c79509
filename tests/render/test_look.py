"""Light, shadows, trails and fans.

The pictures in data/pictures were looked at when they were made. To make them again, run this
file, and look at them.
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

FOLDER = Path(__file__).parents[1] / "data" / "pictures"
SIZE = (240, 180)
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
    renderer = renderer or offscreen_renderer()
    return renderer.photograph(playing(source, time, **view).picture(), SIZE)


def blurred(image):
    return np.asarray(image.filter(ImageFilter.GaussianBlur(2)), int)


def difference_from_reference(image, name):
    return np.abs(blurred(image) - blurred(Image.open(FOLDER / f"{name}.png"))).max()


def found(player, kind):
    return [drawable for drawable in player.picture().drawables if isinstance(drawable, kind)]


@pytest.mark.parametrize("name", REFERENCES)
def test_a_picture_is_like_its_reference(name):
    assert difference_from_reference(taken(name), name) <= ALLOWED


@pytest.mark.parametrize(
    ("name", "correct", "broken"),
    [
        ("metal", "max(paint.a, 0.0)", "0.0"),  # metal as paint
        ("metal", "1.0 - hidden / float(TAPS)", "1.0"),  # no shadows on solids
        ("light", "u_darkness * fade", "0.0 * fade"),  # nor on the floor
        ("metal", "normalize(u_normals * a_normal)", "normalize(u_normals * a_normal.yxz)"),
        ("glass", "(1.0 + 3.0 * grazing)", "1.0"),
        ("trail", "0.6 * v_colour.a * glow", "0.0 * glow"),
        ("terrain", "diffuse(normal, 1.0)", "vec3(0.8)"),
    ],
)
def test_broken_shading_would_differ_from_the_reference(name, correct, broken, monkeypatch):
    source = programs.shader_source
    monkeypatch.setattr(
        programs, "shader_source", lambda file: source(file).replace(correct, broken)
    )
    with_new_shaders = OffscreenRenderer(offscreen_renderer().canvas)
    assert difference_from_reference(taken(name, with_new_shaders), name) > 1.5 * ALLOWED


@pytest.mark.parametrize("quality", [FULL, SOFTWARE])
@pytest.mark.parametrize("has_table", [False, True])
def test_a_ring_casts_a_ring_of_shadow_along_the_light(quality, has_table):
    camera = Camera(0, 35)
    hoop = Solid(tube_mesh(circle_points((0, 0, 2), 0.8, (0, 1)), 0.15, AMBER))
    drawables = [Floor((0, 0, 0), 9), hoop]
    level = 0
    if has_table:
        drawables.append(Solid(box_mesh((0.5, 0.5, 0.4), (4, 4, 0.2), WHITE), shadow="still"))
        level = 0.5
    framing = Framing(
        np.array([(-2.0, -2, 0), (2.5, 2.5, 2.2), (-2, 2.5, 0), (2.5, -2, 0)]), camera
    )
    picture = Picture(drawables, framing, camera, THEMES["light"])
    renderer = OffscreenRenderer(offscreen_renderer().canvas)
    renderer._painter = Painter(quality)
    image = renderer.photograph(picture, (480, 360), finest=1).convert("L")

    light = KEY_LIGHT @ Camera(0, 0).axes
    centre = np.array([0, 0, 2]) - light * (2 - level) / light[2]
    places = Lens(camera, framing, 4 / 3).project(
        centre + np.array([(0, 0, 0), (0.8, 0, 0), (0, -0.8, 0)])
    )
    hole, *under = (image.getpixel((round(480 * x), round(360 * (1 - y)))) for x, y in places)
    assert max(under) < 0.85 * hole


def test_a_scene_is_lit_alike_at_any_scale():
    def seen(scale):
        solids = [
            Floor((0, 0, 0), 4 * scale),
            Solid(ball_mesh((0, 0, 1), 1, AMBER), placement_matrix(scale=scale)),
        ]
        framing = Framing(scale * np.array([(-2.0, -2, 0), (2, 2, 2)]), Camera(0, 30))
        picture = Picture(solids, framing, framing.home, THEMES["dark"])
        return np.asarray(offscreen_renderer().photograph(picture, SIZE))

    assert max(np.abs(seen(scale).astype(int) - seen(1)).mean() for scale in (1e-12, 1e20)) < 0.1


def test_a_trail_is_as_strong_on_white():
    def strength(theme):
        player = playing("double-pendulum", 6, theme=theme)
        picture = replace(player.picture(), drawables=found(player, Stroke))
        image = np.asarray(offscreen_renderer().photograph(picture, SIZE).convert("L"), float)
        return np.abs(image - image[0, 0]).sum()

    assert strength("light") > 0.95 * strength("dark")


def test_a_trail_is_coloured_by_a_column_as_its_key_says():
    player = playing("chain:simple", 2, {"theta1": 1.0}, trail_colour="theta1", trail_width=7)
    (trail,) = found(player, Stroke)
    (key,) = [sprite.art for sprite in found(player, Sprite) if isinstance(sprite.art, ColourKey)]
    angles = np.degrees(np.arctan2(trail.points[:, 0], -trail.points[:, 2]))
    assert key.title == "θ₁ (°)"
    assert key.low <= -57.2
    assert 57.2 <= key.high <= 100
    assert trail.width == 7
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
    whole = playing(source)
    bare = playing(source, floor=False, stand=False)
    assert (len(found(whole, Floor)), len(found(bare, Floor))) == (1, 0)
    whole_shadows = {solid.shadow for solid in found(whole, Solid)}
    bare_shadows = {solid.shadow for solid in found(bare, Solid)}
    assert whole_shadows - bare_shadows == {"still"}


@pytest.mark.parametrize(("style", "seconds"), [("ribbons", 0.28), ("exposure", 2.0)])
def test_a_ribbon_is_the_path_that_its_copy_took_even_after_a_rewind(style, seconds):
    player = playing("chain:simple", 5, {"theta1": 1e-3}, fan=3, offset=1e-3, fan_style=style)
    player.jump_to(3)
    (ribbons,) = (bundle for bundle in found(player, Bundle) if not bundle.is_rods)
    times = np.linspace(3 - seconds, 3, len(ribbons.points))
    swings = np.outer(np.cos(math.sqrt(9.81) * times), [0.5e-3, 1e-3, 1.5e-3])
    assert np.array(ribbons.points)[..., 0] == pytest.approx(swings, abs=1e-8)


def test_a_fan_and_its_key_take_a_palette_in_play():
    player = playing("chain:simple", 1, fan=3)
    assert player.adopt(player.experiment.changed(view={"fan_palette": "red blue"}))
    (key,) = [sprite.art for sprite in found(player, Sprite) if "Offset" in sprite.art[0]]
    expected = pytest.approx(np.array([(1, 0, 0), (0.5, 0, 0.5), (0, 0, 1)]), abs=0.01)
    assert [bundle.colours for bundle in found(player, Bundle)] == [expected] * 2
    assert key.colours([-0.0005, 0, 0.0005]) == expected


@pytest.mark.parametrize("time", [0, 1.3, 2.6, 4])
def test_a_steep_landscape_is_scaled_down_and_its_ball_can_be_seen(time):
    player = playing("landscape", time, {"surface": "(x^2 + y^2 - 1)^2"}, trail=0)
    (terrain,) = found(player, Terrain)
    picture = player.picture()
    width, _, height = np.ptp(terrain.solid.mesh.vertices, axis=0)
    without_arrows = [
        drawable for drawable in picture.drawables if getattr(drawable, "tint", WHITE) == WHITE
    ]
    picture = replace(picture, drawables=without_arrows)
    x, y = Lens(picture.camera, picture.framing, 4 / 3).project(
        player.view.bodies(player.playback.now)[0]
    )
    assert height < 0.5 * width
    image = offscreen_renderer().photograph(picture, SIZE)
    assert min(image.getpixel((int(240 * x), int(180 * (1 - y))))) > 130


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for reference in REFERENCES:
        taken(reference).save(FOLDER / f"{reference}.png", optimize=True)
