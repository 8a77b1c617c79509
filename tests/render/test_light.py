"""Added light: it never clips, keeps its hue, and is not lost to rounding."""

from itertools import pairwise

import numpy as np
import pytest

from pendula.render.bundles import bundle_vertices
from pendula.render.canvas import canvas_of
from pendula.render.offscreen import offscreen_renderer
from pendula.render.painter import Picture
from pendula.render.quality import FULL
from pendula.views.camera import Camera, Framing
from pendula.views.drawing.drawables import Bundle, Solid, Stroke
from pendula.views.drawing.meshes import box_mesh
from pendula.views.theme import THEMES, WHITE

CAMERA = Camera(0, 0)
FRAMING = Framing(np.array([(-1.0, 0, -1), (1, 0, 1)]), CAMERA)
ENDS = np.array([(-1.0, 0, 0), (1, 0, 0)])
ORANGE = (1.0, 0.5, 0.1)
SIDE = 48


def beam(strength, lines=100, colour=ORANGE):
    """Make wide lines of light through the middle, all in one place."""
    points = [np.tile(end, (lines, 1)) for end in ENDS]
    return Bundle(points, np.tile(colour, (lines, 1)), 120, strength, is_light=True)


def pixels(drawables, theme="dark", how="picture", side=SIDE):
    picture = Picture(drawables, FRAMING, CAMERA, THEMES[theme])
    if how == "window":
        with pytest.MonkeyPatch.context() as patch:
            for name in ("DISPLAY", "WAYLAND_DISPLAY"):  # the window's tests may have left one
                patch.delenv(name, raising=False)
            return canvas_of(picture).render(size=(side, side))[..., :3].astype(int)
    image = offscreen_renderer().photograph(picture, (side, side), how == "transparent")
    return np.asarray(image, int)


def middle(*arguments):
    return pixels(*arguments)[SIDE // 2, SIDE // 2]


@pytest.mark.parametrize("how", ["picture", "transparent"])
@pytest.mark.parametrize("theme", THEMES)
def test_more_light_always_shows_and_keeps_its_hue(theme, how):
    colours = [middle([beam(strength)], theme, how) for strength in (0.3, 1, 3, 10, 30, 100)]
    assert all(np.abs(more - less).max() > 8 for less, more in pairwise(colours))
    assert all(red > green + 5 > blue + 10 for red, green, blue, *_ in colours)


@pytest.mark.parametrize("theme", THEMES)
def test_lines_too_faint_for_a_byte_add_up_to_one_strong_one(theme):
    one = middle([beam(0.5, lines=1)], theme)
    assert np.abs(one - middle([], theme)).max() > 50
    assert middle([beam(0.5, lines=5000)], theme) == pytest.approx(one, abs=1)


def test_an_exposure_is_brighter_where_its_light_went_slowly():
    steps = np.repeat([0.025, 0.25], [40, 5])  # slowly to the middle, and then ten times as fast
    points = [np.array([(x, 0, 0)]) for x in np.cumsum(steps) - 1]
    exposure = Bundle(points, np.array([ORANGE]), 120, 0.5, is_light=True)
    slow, fast = pixels([exposure], how="transparent")[SIDE // 2, [12, 36], 3]
    assert slow > 2 * fast > 40


def test_in_a_large_picture_a_ribbon_follows_the_curve_between_its_points():
    angles = np.linspace(0, 3, 11)
    arc = np.column_stack([np.cos(angles), np.zeros(11), np.sin(angles)])
    ribbon = Bundle([*arc[:, None]], np.array([ORANGE]), 2, 1)
    points = bundle_vertices(ribbon, FULL, is_large=True)["a_position"]
    in_gap = (np.cos(1.35), 0, np.sin(1.35))  # which a chord would miss by 0.011
    assert np.linalg.norm(points - in_gap, axis=1).min() < 5e-4


def test_the_order_of_lights_does_not_matter():
    beams = [beam(5), beam(5, colour=(0, 0.3, 1))]
    assert middle(beams) == pytest.approx(middle(beams[::-1]), abs=1)


def test_a_window_has_the_light_of_a_picture():
    drawables = [beam(20)]
    assert middle(drawables, "dark", "window") == pytest.approx(middle(drawables), abs=2)


@pytest.mark.parametrize("theme", THEMES)
def test_transparent_light_over_the_sky_is_the_picture(theme):
    *colour, opacity = middle([beam(1)], theme, "transparent")
    share = opacity / 255
    assert share == pytest.approx(0.5, abs=0.01)  # which is what a strength of 1 means
    over_sky = share * np.array(colour) + (1 - share) * 255 * np.array(THEMES[theme].sky)
    assert over_sky == pytest.approx(middle([beam(1)], theme), abs=2)


@pytest.mark.parametrize("light", [beam(3), Stroke(ENDS, (*ORANGE, 1), 40, glows=True)])
def test_a_solid_hides_the_light_behind_it(light):
    wall = Solid(box_mesh((0, -0.5, 0), (0.8, 0.1, 0.8), WHITE))
    assert (middle([wall, light]) == middle([wall])).all()
    assert (pixels([wall, light]) != pixels([wall])).any()


def test_the_glow_of_a_path_that_is_gone_over_again_and_again_is_no_flat_band():
    trail = Stroke(np.tile([*ENDS, (np.nan, 0, 0)], (40, 1)), (*ORANGE, 1), 40, glows=True)
    across = pixels([trail], side=180)[:, 90].sum(axis=1)
    halo = across[97:114]  # from outside the line, which is 10 pixels wide
    assert (np.diff(halo) < -3).all()
