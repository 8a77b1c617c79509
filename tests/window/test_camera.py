"""The camera under the real mouse: zooms, flicks, glides, the floor and the Home button."""

from types import SimpleNamespace

import numpy as np
import pytest
from PyQt6.QtCore import QPointF
from PyQt6.QtWidgets import QApplication

from pendula.views.camera import Camera
from pendula.window.panes import viewport as viewport_module
from pendula.window.panes.camera_gestures import CameraDrag
from support.display import pixels_of

SKY = (0.06, 0.9)  # a place with nothing to grab


@pytest.fixture
def clock(monkeypatch):
    """The time that glides go by, which passes only when a test sets `now`."""
    clock = SimpleNamespace(now=0.0)
    clock.perf_counter = lambda: clock.now
    monkeypatch.setattr(viewport_module, "time", clock)
    return clock


@pytest.fixture
def paused(user):
    user.press("space")
    return user


def camera_after(user, clock, seconds):
    clock.now += seconds
    user.frames()
    return user.window.viewport.camera


def eye_height(user):
    return user.window.viewport.pointer(QPointF()).lens.eye[2]


def home_button(user):
    return (1 - 25 / user.view.width(), 1 - 25 / user.view.height())


def flick(user):
    """One command, so that the button comes up while the pointer is still moving."""
    x, y = user.screen(user.view, SKY)
    moves = [word for step in range(1, 5) for word in ("mousemove", x + 40 * step, y)]
    user.xdotool("mousemove", x, y, "mousedown", 1, "sleep", 0.01, *moves, "mouseup", 1)


@pytest.mark.scaled
def test_the_wheel_zooms_towards_the_bob_under_the_pointer(paused):
    user = paused
    user.window.viewport.look(Camera(60, 25))
    before = user.body()
    user.hover(user.view, before)
    user.xdotool("click", "--repeat", 10, "--delay", 1, 4)
    assert user.window.viewport.camera.zoom == pytest.approx(1.12**10)
    assert user.body() == pytest.approx(before, abs=0.005)  # the pointer is on a whole pixel


def test_a_flick_coasts_by_the_clock_to_an_idle_stop_and_a_press_catches_it(paused, clock):
    user = paused
    viewport = user.window.viewport
    flick(user)
    released = viewport.camera
    assert camera_after(user, clock, 0) == released  # however many frames pass
    assert camera_after(user, clock, 0.05).azimuth < released.azimuth
    stopped = camera_after(user, clock, 1)
    user.frames(3)
    drawn = viewport.frames
    assert camera_after(user, clock, 1) == stopped
    assert viewport.frames == drawn

    flick(user)
    caught = camera_after(user, clock, 0.1)
    user.click(user.view, SKY)
    assert camera_after(user, clock, 1) == caught
    assert user.session.document.history.undos == []

    # Half a height a second is 100°/s. It leaves at that speed, and then only slows.
    viewport.look(Camera(0, 20))
    drag = CameraDrag(viewport, True, QPointF(0, 0), 1000)
    drag.move(QPointF(user.view.height() / 20, 0), 1100)
    drag.release(1101)
    azimuths = [camera_after(user, clock, step).azimuth for step in (0, 0.001, 0.3, 0.3, 0.3)]
    assert azimuths[1] - azimuths[0] == pytest.approx(-0.1, rel=0.01)
    assert np.all(np.diff(azimuths[1:], 2) > 0)

    user.drag(user.view, SKY, (0.3, 0.9))  # with a rest at its end
    assert not viewport.is_gliding


def test_a_set_view_is_glided_to_unless_another_scene_opens(paused, clock):
    user = paused
    user.window.viewport.look(Camera(30, 20, 4))
    user.press("s")
    halfway = camera_after(user, clock, viewport_module.GLIDE_SECONDS / 2)
    assert (halfway.azimuth, halfway.elevation, halfway.zoom) == pytest.approx((60, 10, 2))
    assert camera_after(user, clock, 1) == Camera(90, 0)
    user.press("t")
    user.open("chain")
    assert camera_after(user, clock, 1) == user.session.player.framing.home


def test_the_camera_stops_at_the_floor_unless_it_is_asked_to_pass(paused):
    user = paused
    viewport = user.window.viewport

    def look_up(button=1):
        user.drag(user.view, (0.06, 0.1), (0.06, 0.95), button, rest=0.1)

    floor = viewport.floor_height
    assert -3 < floor < -2  # just under two links of a metre
    for button in (1, 3):
        look_up(button)
        assert floor < eye_height(user) < floor + 0.5
    assert "View > Bottom" in user.window.status.currentMessage()

    user.choose("View", "Bottom")
    user.seen()
    assert eye_height(user) < floor
    for name, value in (("floor", False), ("camera", (0, -60, 1))):
        user.session.apply(user.session.experiment.changed(view={"floor": True, name: value}))
        viewport.look(None)
        user.draw()
        look_up()
        assert viewport.camera.elevation == -90


@pytest.mark.scaled
def test_the_home_button_glides_home_and_is_in_no_saved_picture(paused):
    user = paused
    viewport = user.window.viewport
    user.hover(user.view, SKY)
    corner = (slice(0, 40), slice(-40, None))
    unlit = user.seen()[corner]
    assert np.ptp(unlit, axis=(0, 1)).min() > 80
    user.press("ctrl+shift+c")
    copied = pixels_of(QApplication.clipboard().image())[..., :3]
    assert np.ptp(copied[corner], axis=(0, 1)).max() < 5

    viewport.look(Camera(100, 50, 3, (0.2, 0, 0)))
    user.hover(user.view, home_button(user))
    user.frames()
    assert user.seen()[corner].max() > unlit.max()
    user.click(user.view, home_button(user))
    user.seen()
    assert viewport.camera == user.session.player.framing.home

    user.window.present(True)
    user.frames(4)
    assert np.ptp(user.seen()[corner], axis=(0, 1)).max() < 5
    viewport.look(Camera(10, 10))
    assert np.ptp(user.seen()[corner], axis=(0, 1)).min() > 80
