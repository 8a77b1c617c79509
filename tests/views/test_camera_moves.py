"""Zooming towards a point, stopping at the floor, and the way between two cameras."""

from itertools import product

import numpy as np
import pytest

from pendula.views.camera import MAX_ZOOM, Camera, Framing, Lens
from pendula.views.camera_moves import CameraRoom, camera_between

ASPECT = 1.6
FLOOR = -1.0
CUBE = np.array(list(product((-1.0, 1.0), repeat=3)))
HOME = Camera(25, 20)
QUARTER_TURN_AND_SHIFT = np.array([[1.0, 0, 0, 5], [0, 0, -1, 2], [0, 1, 0, 3], [0, 0, 0, 1]])
FRAMINGS = {
    "plain": Framing(CUBE, HOME),
    "off centre": Framing(CUBE, HOME, margins=(84, 78, 162, 14), backs_off=True),
    "riding": Framing(CUBE, HOME, carrier=QUARTER_TURN_AND_SHIFT),
}
ROOM = CameraRoom(FRAMINGS["off centre"], ASPECT, FLOOR)


def eye(camera):
    return Lens(camera, ROOM.framing, ASPECT).eye


@pytest.mark.parametrize("factor", [0.4, 1.12, 1e6])
@pytest.mark.parametrize("name", FRAMINGS)
def test_the_point_under_the_pointer_stays_put_and_comes_as_much_nearer_as_the_zoom(name, factor):
    framing = FRAMINGS[name]
    before = Camera(-70, 35, 1.5, (0.1, -0.2, 0.3))
    point = framing.world_bounds[5]
    old = Lens(before, framing, ASPECT)
    after = CameraRoom(framing, ASPECT).zoomed(before, factor, old.project(point), point)
    new = Lens(after, framing, ASPECT)
    assert after.zoom == pytest.approx(min(1.5 * factor, MAX_ZOOM))
    assert new.project(point) == pytest.approx(old.project(point), abs=1e-9)
    nearness = np.linalg.norm(old.eye - point) / np.linalg.norm(new.eye - point)
    assert nearness == pytest.approx(after.zoom / 1.5)


def test_a_zoom_onto_the_floor_keeps_its_point_and_never_reaches_it():
    point = (1.0, -2.0, FLOOR)  # in front of the scene
    place = Lens(HOME, ROOM.framing, ASPECT).project(point)
    camera = HOME
    for _ in range(40):
        camera = ROOM.zoomed(camera, 1.12, place)
    assert camera.zoom == MAX_ZOOM
    assert Lens(camera, ROOM.framing, ASPECT).project(point) == pytest.approx(place, abs=1e-6)
    assert eye(camera)[2] - FLOOR == pytest.approx((eye(HOME)[2] - FLOOR) / MAX_ZOOM)


def test_no_run_of_moves_takes_the_eye_under_the_floor_though_many_take_it_near():
    random = np.random.default_rng(0)
    camera = HOME
    heights = []
    for _ in range(100):
        camera = ROOM.orbited(camera, *random.normal(0.05, 0.2, 2))
        heights.append(eye(camera)[2])
        camera = ROOM.panned(camera, *random.normal(0.05, 0.2, 2))
        heights.append(eye(camera)[2])
        camera = ROOM.zoomed(camera, np.exp(random.normal(0, 0.5)), random.uniform(0, 1, 2))
        heights.append(eye(camera)[2])
    assert FLOOR < min(heights) < FLOOR + 0.2


def test_at_the_floor_an_orbit_slides_round_and_from_under_it_all_is_free():
    stopped = ROOM.orbited(HOME, 0.1, 0.4)
    assert stopped.azimuth == pytest.approx(25 - 20)
    assert FLOOR < eye(stopped)[2] < FLOOR + 0.5
    assert ROOM.orbited(Camera(0, -40), 0, 0.1).elevation == pytest.approx(-60)
    assert CameraRoom(ROOM.framing, ASPECT).orbited(HOME, 0, 0.4).elevation == pytest.approx(-60)


def test_a_view_that_grazes_the_floor_does_not_jump_when_it_is_orbited():
    room = CameraRoom(FRAMINGS["plain"], ASPECT, floor=-0.01)
    assert room.orbited(Camera(0, 0), 0.1, 0).elevation == pytest.approx(0, abs=0.01)


def test_a_glide_turns_the_short_way_and_undoes_a_zoom_about_its_own_point():
    halfway = camera_between(Camera(160, 10, 1), Camera(-140, 30, 16), 0.5)
    assert (halfway.azimuth, halfway.elevation, halfway.zoom) == pytest.approx((-170, 20, 4))
    place = Lens(HOME, ROOM.framing, ASPECT).project(CUBE[7])
    near = ROOM.zoomed(HOME, 20, place, CUBE[7])
    on_the_way = Lens(camera_between(near, HOME, 0.3), ROOM.framing, ASPECT)
    assert on_the_way.project(CUBE[7]) == pytest.approx(place)


def test_an_orbit_can_be_kept_out_of_the_margins():
    framing = Framing(CUBE, Camera(0, 0), (10, 10, 144, 10), backs_off=True, keeps_margins=True)
    for azimuth in (20, 45, 130):
        places = Lens(Camera(azimuth, 30), framing, 1).project(CUBE)
        assert places[:, 0].max() <= 1 - 144 / 720 + 1e-9
        assert places.min() >= 10 / 720 - 1e-9
