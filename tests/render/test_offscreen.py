"""The short cuts of a saved picture: each must give what the long way would."""

from dataclasses import replace

import numpy as np
import pytest

from pendula.render import offscreen, painter
from pendula.render.offscreen import OffscreenRenderer, offscreen_renderer
from pendula.render.painter import Picture
from pendula.views.camera import Camera, Framing
from pendula.views.drawing.drawables import Bundle, DotCloud, Floor, Solid, Sprite, Stroke
from pendula.views.drawing.geometry import circle_points, placement_matrix
from pendula.views.drawing.meshes import ball_mesh, box_mesh
from pendula.views.text import Label
from pendula.views.theme import AMBER, THEMES, WHITE

CAMERA = Camera(10, 35)
FRAMING = Framing(np.array([(-2.0, -2, 0), (2, 2, 2), (-2, 2, 0), (2, -2, 0)]), CAMERA)
BALL = ball_mesh((0, 0, 0), 0.4, AMBER)
SCENERY = [
    Floor((0, 0, 0), 5),
    Solid(box_mesh((0.5, 0.5, 0.4), (2.5, 2.5, 0.2), WHITE), shadow="still"),
    Stroke(circle_points((0, 0, 1), 1.7, (0, 1)), (*AMBER, 0.8), glows=True),
    Sprite(Label("θ = 30°", AMBER), (0.2, 0.9)),
]


def scene(*ball_places):
    balls = [Solid(BALL, placement_matrix(place)) for place in ball_places]
    return Picture([*SCENERY, *balls], FRAMING, CAMERA, THEMES["light"])


def differences(one, other):
    return np.abs(np.asarray(one, int) - np.asarray(other, int))


@pytest.mark.parametrize("oversampling", [2, 3])
@pytest.mark.parametrize("transparent", [False, True])
def test_a_pixel_is_the_mean_of_its_samples(oversampling, transparent):
    picture = scene((0, 0, 1.5))
    without_shadows = [
        replace(each, shadow="none") if isinstance(each, Solid) else each
        for each in picture.drawables
    ]
    # Shadows and glows are soft, and are drawn with fewer samples.
    sharp = [
        replace(each, glows=False) if isinstance(each, Stroke) else each for each in without_shadows
    ]
    picture = replace(picture, drawables=sharp)
    photograph = offscreen_renderer().photograph
    samples = photograph(picture, (161 * oversampling, 99 * oversampling), transparent, finest=1)
    pixels = photograph(picture, (161, 99), transparent, finest=oversampling)
    means = samples.convert("RGBA").convert("RGBa").reduce(oversampling)
    assert differences(pixels.convert("RGBA").convert("RGBa"), means).max() <= 3


def test_the_floor_and_the_shadows_are_as_if_every_sample_were_shaded_in_full():
    photograph = offscreen_renderer().photograph
    picture = scene((0, 0, 1.5))
    in_full = photograph(picture, (1440, 1440), finest=1).reduce(2)
    errors = differences(photograph(picture, (720, 720), finest=2), in_full)
    assert errors.mean() < 0.3
    assert errors.max() < 20


def test_tiles_that_do_not_divide_the_picture_leave_no_seam(monkeypatch):
    picture = scene((0, 0, 1.5))
    whole = offscreen_renderer().photograph(picture, (203, 151))
    monkeypatch.setattr(offscreen, "_MAX_TILE_SAMPLES", 240)
    fractions = []
    tiled = offscreen_renderer().photograph(picture, (203, 151), progress=fractions.append)
    assert len(fractions) == 6
    assert (differences(tiled, whole) > 3).mean() < 1e-3


LOOP = circle_points((0, 0, 1), 0.5, (0, 2))


@pytest.mark.parametrize(
    "drawables",
    [
        [],
        SCENERY[1:],
        [Stroke(np.vstack([LOOP, [(np.nan, 0, 0)], LOOP + 1]), (*AMBER, 1), 30, glows=True)],
        [Stroke(np.array([(1.0, 0, 1), (0.5, -50, 1)]), (*AMBER, 1))],  # passes behind the eye
        [Solid(box_mesh((0, -40, 0), (1, 84, 1), AMBER))],
        [DotCloud(LOOP, np.tile((*AMBER, 1), (len(LOOP), 1)), 25)],
        [Bundle([LOOP, 1.5 * LOOP], np.tile(AMBER, (len(LOOP), 1)), 30, 9, is_light=True)],
    ],
)
def test_reducing_only_where_things_are_cuts_nothing_off(monkeypatch, drawables):
    picture = replace(scene(), drawables=drawables)
    monkeypatch.setattr(offscreen, "_MAX_TILE_SAMPLES", 360)
    in_part = offscreen_renderer().photograph(picture, (203, 151))
    everywhere = painter.covering_triangles(painter.WHOLE_PICTURE[None])
    monkeypatch.setattr(painter, "covering_triangles", lambda boxes: everywhere)
    assert differences(in_part, offscreen_renderer().photograph(picture, (203, 151))).max() <= 1


def test_a_shadow_that_moves_or_goes_leaves_nothing_behind():
    canvas = offscreen_renderer().canvas
    renderer = OffscreenRenderer(canvas)
    for places in ([(-1, -1, 1.5)], [(1, 1, 1.2)], [(1, 1, 1.2), (90, 0, 1)], [], [(0, -1.5, 1)]):
        following = renderer.photograph(scene(*places), (240, 180))
        afresh = OffscreenRenderer(canvas).photograph(scene(*places), (240, 180))
        assert differences(following, afresh).max() == 0


def test_a_series_makes_its_buffers_once_and_frees_them_even_if_it_is_cancelled(monkeypatch):
    class Counted(offscreen._TileBuffers):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            events.append("made")

        def delete(self):
            super().delete()
            events.append("freed")

    def cancelled_film():
        with renderer.series():
            for _ in range(3):
                renderer.photograph(scene(), (32, 32))
            raise KeyboardInterrupt

    events = []
    renderer = offscreen_renderer()
    monkeypatch.setattr(offscreen, "_TileBuffers", Counted)
    with pytest.raises(KeyboardInterrupt):
        cancelled_film()
    assert events == ["made", "freed"]
