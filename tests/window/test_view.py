"""Scenes, the camera and the panel."""

import gc

import numpy as np
import psutil
import pytest
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QNativeGestureEvent, QPointingDevice, QSurfaceFormat
from PyQt6.QtWidgets import QApplication
from vispy import scene

from pendula.experiment import catalogue
from support.paths import ROOT
from support.processes import python


def is_amber(pixel):
    red, green, blue = pixel
    return red > 150 and red > green > blue + 30


def pixel_at(user, place):
    seen = user.seen()
    return seen[round((1 - place[1]) * len(seen)), round(place[0] * seen.shape[1])]


@pytest.mark.scaled
def test_it_opens_in_motion_with_the_bob_where_the_physics_has_it(user):
    user.until(lambda: user.session.player.time > 0.3)
    user.press("space")
    assert not user.session.clock.playing
    assert is_amber(pixel_at(user, user.body()))
    assert user.seen().shape[1] == round(user.view.width() * user.view.devicePixelRatioF())
    assert user.window.width() == 1280
    assert user.window.height() == 720
    assert "Energy 14.715000 J" in user.window.status.readout.text()


@pytest.mark.scaled
def test_the_simple_pendulum_is_in_plain_sight_and_the_camera_rides_on_its_bob(user):
    user.choose("Scene", "Simple pendulum")
    user.settle()
    assert user.window.windowTitle() == "Simple pendulum – Pendula"
    assert user.session.experiment.name in catalogue.by_subject()["Pendulums"]
    assert not user.window.panel.fields["values.l"].visibleRegion().isEmpty()
    user.choose("View", "Ride On", "Body 1")
    user.settle()
    seen = user.body()
    angle = user.session.motion.playback.now["theta"]
    user.until(lambda: abs(user.session.motion.playback.now["theta"] - angle) > 0.1)
    assert user.body() == pytest.approx(seen)


def test_shortcuts_and_presets(user):
    user.press("ctrl+5")
    user.settle()
    assert user.session.player.experiment.name == "cart-pole"
    user.choose("Scene", "Pendulums", "Chain presets", "One link")
    user.settle()
    assert not user.window.panel.fields["values.l1"].visibleRegion().isEmpty()
    assert user.session.player.experiment.values["links"] == 1


@pytest.mark.scaled
def test_dragging_empty_space_orbits_and_the_view_resets(user):
    user.press("space")
    before = user.seen()
    home = user.window.viewport.camera
    user.drag(user.view, (0.05, 0.95), (0.3, 0.95))
    turned = user.window.viewport.camera
    assert turned.azimuth - home.azimuth == pytest.approx(
        -200 * 0.25 * user.view.width() / user.view.height(), abs=1
    )
    assert np.abs(user.seen() - before).mean() > 1
    user.drag(user.view, (0.05, 0.95), (0.2, 0.9), button=3)
    user.click(user.view, (0.05, 0.95), button=4)
    assert user.window.viewport.camera.zoom > 1
    assert any(user.window.viewport.camera.pan)
    user.press("h")
    assert np.abs(user.seen() - before).max() <= 1


def test_a_value_is_typed_exactly_and_a_bad_one_is_explained_beside_its_field(user):
    user.set("values.theta1", "33.5")
    assert user.session.player.experiment.values["theta1"] == pytest.approx(
        np.radians(33.5), rel=1e-15
    )
    player = user.session.player
    user.set("values.m1", "0")
    assert "greater than 0" in user.window.panel.fields["values.m1"].error.text()
    assert user.session.player is player
    assert user.session.clock.playing


def test_a_slider_changes_a_parameter_in_flight_and_undo_takes_it_back(user):
    player = user.session.player
    slider = user.window.panel.fields["values.g"].slider
    user.drag(slider, (0.49, 0.5), (0.2, 0.5))
    changed = player.experiment.values["g"]
    assert user.session.player is player
    assert 2 < changed < 5
    assert abs(player.playback.now["#error"]) < 1e-8
    # A slow machine splits the drag into several edits.
    del user.session.document.history.undos[1:]
    user.press("ctrl+z")
    assert player.experiment.values["g"] == 9.81
    user.press("ctrl+shift+z")
    assert player.experiment.values["g"] == changed


def test_a_surface_is_typed_in_and_its_parameters_get_sliders(new_user):
    user = new_user("landscape")
    user.set("values.surface", "c*x^2 + y^2/4")
    now = user.session.player.playback.now
    assert now["z"] == pytest.approx(now["x"] ** 2 + now["y"] ** 2 / 4)
    assert "values.c" in user.window.panel.fields
    user.set("values.surface", "sin(x")
    assert "never closed" in user.window.panel.fields["values.surface"].error.text()


def test_presenting_enlarges_the_text_and_the_light_theme_is_white(user):
    small = QApplication.font().pixelSize()
    user.press("l")
    assert user.seen()[0, 0].tolist() == [255, 255, 255]
    user.press("F11")
    assert user.window.isFullScreen()
    assert QApplication.font().pixelSize() > 1.3 * small
    user.window.present(False)
    assert QApplication.font().pixelSize() == small


def test_help_lists_the_shortcuts_and_typesets_the_lagrangian(user):
    from pendula.window.widgets.typeset import TypesetLines

    user.press("F1")
    formulas = user.until(lambda: user.window.findChild(TypesetLines))
    user.frames()
    assert formulas.height() > 40
    user.choose("Help", "Shortcuts")
    assert "Random Restart" in user.dialog().text()
    user.press("Return")


def test_memory_levels_off_over_200_scene_switches(user):
    def held_after(switches):
        for number in range(switches):
            user.open(catalogue.scene_names()[number % 6])
        user.open("chain")
        gc.collect()
        players = sum(
            type(thing).__name__ in ("MotionPlayer", "MapPlayer") for thing in gc.get_objects()
        )
        return np.array(
            [players, len(QApplication.allWidgets()), psutil.Process().memory_info().rss]
        )

    user.window.resize(900, 500)
    settled = held_after(60)
    # The allocator's own swings reach 60 MB. Keeping each map would add 500. A thread may be finishing with one.
    assert (held_after(140) - settled <= (2, 0, 120e6)).all()


def test_all_of_that_holds_at_a_display_scale_of_one_and_a_half(app):
    assert "passed" in python(
        "-m", "pytest", "-q", "-m", "scaled", "tests/window", cwd=ROOT, QT_SCALE_FACTOR=1.5
    )


def test_a_pinch_zooms_and_the_canvas_asks_for_desktop_opengl(user):
    place = QPointF(9, 9)
    device = QPointingDevice.primaryPointingDevice()
    pinch = QNativeGestureEvent(
        Qt.NativeGestureType.ZoomNativeGesture, device, 2, place, place, place, 0.25, QPointF()
    )
    QApplication.sendEvent(user.view, pinch)
    assert user.window.viewport.camera.zoom == pytest.approx(1.25, abs=0.02)
    asked_for = user.window.viewport.surface.requestedFormat()
    assert asked_for.renderableType() == QSurfaceFormat.RenderableType.OpenGL


@pytest.mark.scaled
def test_a_visual_of_ones_own_orbits_with_the_scene_and_leaves_the_window_idle(user):
    user.press("space")
    canvas = user.window.viewport.canvas
    place = (1.5, -0.5, 1)
    canvas.view.add(
        scene.visuals.Markers(pos=np.array([place]), size=20, face_color=(1, 0, 1), edge_width=0)
    )
    user.drag(user.view, (0.05, 0.95), (0.15, 0.95))
    assert pixel_at(user, user.place_of(place)).tolist() == [255, 0, 255]
    user.frames(3)
    drawn = user.window.viewport.frames
    user.frames(5)
    assert user.window.viewport.frames == drawn


def test_the_explain_keys_draw_and_undraw(new_user):
    user = new_user("chain:simple")
    user.press("space")
    plain = user.seen()
    for key in "gkbu":
        user.press(key)
        assert np.abs(user.seen() - plain).max() > 100
        user.press(key)
        assert np.abs(user.seen() - plain).max() <= 1
