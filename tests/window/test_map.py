"""Exploring the map with the mouse."""

import math

import numpy as np
import pytest

from pendula.kernels.gpu import find_gpu


@pytest.fixture
def user(new_user):
    user = new_user("phase-map")
    user.session.apply(user.session.experiment.changed(map={"size": 96, "time": 4}))
    finish(user)
    return user


def finish(user):
    user.settle()
    user.session.show.seek(user.session.experiment.map["time"], lambda share: user.wait(0.005))


def on_map(user, across, up):
    return user.place_of(user.session.show.plane.point((across, up)))


def region(user):
    return [end / math.pi for key in "xy" for end in user.session.experiment.map[key][1:]]


def test_it_names_its_engine_and_numba_draws_the_same(user):
    assert ("wgpu" if find_gpu() else "numba") in user.session.show.readout()
    first = user.session.show.live.frame.values
    user.session.set_map_backend("cpu")
    finish(user)
    assert "numba" in user.session.show.readout()
    assert np.isclose(first, user.session.show.live.frame.values, atol=0.011, equal_nan=True).mean() > 0.99


@pytest.mark.scaled
def test_box_wheel_pan_and_back(user):
    user.xdotool("keydown", "shift")
    user.drag(user.view, on_map(user, 0.5, 0.25), on_map(user, 1 - 0.25, 0.5))
    user.xdotool("keyup", "shift")
    assert region(user) == pytest.approx([0, 0.5, -0.5, 0], abs=0.02)
    user.click(user.view, on_map(user, 0.5, 0.5), button=4)
    assert np.diff(region(user))[0] == pytest.approx(0.5 / 1.5, abs=0.02)
    zoomed = region(user)
    user.drag(user.view, on_map(user, 0.75, 0.5), on_map(user, 0.25, 0.5), button=3)
    assert region(user)[0] == pytest.approx((zoomed[0] + zoomed[1]) / 2, abs=0.01)
    user.push("Back")
    assert region(user) == zoomed
    user.push("Whole")
    assert region(user) == [-1, 1, -1, 1]


@pytest.mark.scaled
def test_a_pixel_tells_its_result_swings_and_opens(user):
    user.hover(user.view, on_map(user, 0.5, 0.5))
    user.until(lambda: "cannot flip" in user.window.status.currentMessage())
    place = on_map(user, 85.5 / 96, 70.5 / 96)
    user.click(user.view, place)
    specimen = user.session.show.specimen
    user.until(lambda: specimen.time > 0.1)
    assert specimen.pixel == (70, 85)
    user.click(user.view, place)
    user.settle()
    opened = user.session.show.experiment
    assert (opened.name, opened.run["integrator"]) == ("double-pendulum", "rk4")
    assert opened.values["theta1"] == pytest.approx((85.5 / 48 - 1) * math.pi)


def test_colours_relief_and_verify_need_no_new_map(user):
    live, pictures = user.session.show.live, [user.seen()]
    for table, name, value in (("map", "palette", "viridis"), ("map", "scale", "linear"), ("view", "relief", True)):
        user.session.edit(table, name, value)
        finish(user)
        pictures.append(user.seen())
        assert np.abs(pictures[-1] - pictures[-2]).mean() > 0.2
    user.click(user.window.panel.fields["map.verify"].box, (0.03, 0.5))
    user.until(lambda: "trusted" in user.window.status.readout.text())
    assert user.session.show.live is live


def test_a_deep_zoom_says_when_it_moves_to_f64_and_when_that_ends(user):
    for width, words in ((1e-6, "in f64"), (1e-14, "end of f64")):
        user.session.edit("map", "x", f"theta1=2:{2 + width!r}")
        assert words in " ".join(user.session.show.live.plan.notices)


def test_the_top_view_is_from_straight_above_wherever_the_camera_was(user):
    user.drag(user.view, (0.02, 0.97), (0.2, 0.9))
    user.session.edit("view", "flat", True)
    assert (user.window.viewport.camera.azimuth, user.window.viewport.camera.elevation) == (0, 90)


def test_any_scene_has_a_map(new_user):
    user = new_user("cart-pole")
    user.session.edit("map", "size", 48)
    user.press("m")
    finish(user)
    assert 0.1 < np.isfinite(user.session.show.live.frame.values).mean() < 0.9
