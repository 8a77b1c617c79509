"""Exploring the map with the mouse."""

import math
from dataclasses import replace

import av
import numpy as np
import pytest

import pendula
from pendula.codegen.gpu import find_gpu
from pendula.experiment.document import dump
from pendula.experiment.experiment import Snapshot
from support.little_mechanisms import ROD


@pytest.fixture
def user(new_user):
    user = new_user("phase-map")
    user.session.apply(user.session.experiment.changed(map={"size": 96, "time": 4}))
    finish(user)
    return user


def finish(user):
    user.settle()
    user.session.player.seek(user.session.experiment.map.time, lambda _: user.wait(0.005))


def on_map(user, across, up):
    return user.place_of(user.session.player.plane.point((across, up)))


def region(user):
    return [end / math.pi for key in "xy" for end in user.session.experiment.map.axes[key][1:]]


def test_it_names_its_engine_and_numba_draws_the_same(user):
    user.session.set_map_backend("gpu")
    finish(user)
    assert ("wgpu" if find_gpu() else "numba") in user.session.player.readout()
    first = user.session.player.live.picture.values
    user.session.set_map_backend("cpu")
    finish(user)
    assert "numba" in user.session.player.readout()
    assert (
        np.isclose(
            first, user.session.player.live.picture.values, atol=0.011, equal_nan=True
        ).mean()
        > 0.99
    )


def test_it_opens_finished_and_is_scrubbed_stepped_and_replayed_with_no_computing(user):
    session = user.session
    session.loader.load(replace(session.experiment, snapshot=None), keep_camera=False)
    user.settle()
    player = session.player
    user.until(lambda: player.painted and player.painted.frame.sharp)
    frame = player.live.picture
    assert (player.time, session.clock.is_running) == (4, False)
    finished = user.seen()

    timeline = user.window.transport.timeline
    user.drag(timeline, (0.9, 0.4), (timeline.x_of(1) / timeline.width(), 0.4), rest=0)
    user.frames()
    assert (player.time, session.clock.is_running) == (pytest.approx(1, abs=0.03), False)
    assert np.abs(user.seen() - finished).mean() > 1
    for key, expected in (("period", 1.1), ("comma", 1), ("comma", 0.9), ("r", 0)):
        user.press(key)
        user.until(lambda expected=expected: player.time == pytest.approx(expected))
    session.clock.play_until(9)
    user.until(lambda: player.time == 4)

    session.edit("run", "speed", 4)
    user.push("Play")
    user.until(lambda: 0 < player.time < 4)
    user.until(lambda: not session.clock.is_running)
    np.testing.assert_array_equal(user.seen(), finished)
    assert (session.player, player.live.picture, player.time) == (player, frame, 4)
    user.press("m")
    user.until(lambda: session.motion and session.motion.time > 0)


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
    preview = user.session.player.preview
    user.until(lambda: preview.time > 0.1)
    assert preview.pixel == (70, 85)
    user.click(user.view, place)
    user.settle()
    opened = user.session.player.experiment
    assert opened.name == "double-pendulum"
    assert opened.run.integrator == "rk4"
    assert opened.values["theta1"] == pytest.approx((85.5 / 48 - 1) * math.pi)


def test_a_mechanisms_pixel_opens_assembled_or_says_that_it_cannot_start(new_user, tmp_path):
    table = '[map]\nx = "x=-2:2"\ny = "x_dot=-4:4"\nsize = 40\ntime = 1\n[view]\nshow = "map"\n'
    (tmp_path / "rod.toml").write_text(ROD + table, "utf-8")
    user = new_user(str(tmp_path / "rod.toml"))
    finish(user)
    user.hover(user.view, on_map(user, 0.9, 0.5))
    user.until(lambda: "cannot start" in user.window.status.currentMessage())
    assert "Cannot start" in dict(user.session.player.painted.colouring.keys)
    user.click(user.view, on_map(user, 0.9, 0.5))
    assert user.session.player.preview is None
    place = on_map(user, 14.5 / 40, 0.7)
    user.click(user.view, place)
    user.until(lambda: user.session.player.preview.time > 0.1)
    user.click(user.view, place)
    user.until(lambda: user.session.motion)
    start = user.session.experiment.start
    assert (start["x"], start["z"]) == pytest.approx((-0.55, -math.sqrt(1 - 0.55**2)))


def test_colours_relief_and_verify_need_no_new_map(user):
    live = user.session.player.live
    pictures = [user.seen()]
    for table, name, value in (
        ("map", "palette", "viridis"),
        ("map", "scale", "linear"),
        ("map", "shading", 1),
        ("view", "relief", True),
    ):
        user.session.edit(table, name, value)
        finish(user)
        pictures.append(user.seen())
        assert np.abs(pictures[-1] - pictures[-2]).mean() > 0.2
    user.click(user.window.panel.fields["map.verify"].box, (0.03, 0.5))
    user.until(lambda: "trusted" in user.window.status.readout.text())
    assert user.session.player.live is live


def test_a_palette_is_chosen_by_its_swatch_or_typed(user):
    field = user.window.panel.fields["map.palette"]
    field.combo.showPopup()
    index = field.combo.findText("viridis")
    swatch = field.combo.itemIcon(index).pixmap(100, 20).toImage()
    assert swatch.pixelColor(0, 0).getRgb()[:3] == pytest.approx((68, 1, 84), abs=4)
    field.combo.hidePopup()
    field.combo.textActivated.emit("viridis")
    assert user.session.experiment.map.palette == "viridis"
    user.set("map.palette", "red, blue")
    user.until(lambda: user.session.experiment.map.palette == ("#ff0000", "#0000ff"))
    assert not field.combo.itemIcon(field.combo.currentIndex()).isNull()
    user.set("map.palette", "nonesuch")
    user.until(lambda: "Unknown palette" in field.error.text())


def test_a_deep_zoom_says_when_it_moves_to_f64_and_when_that_ends(user):
    user.session.edit("map", "x", "theta1=2:2.000001")
    user.until(lambda: user.session.player.live.engine.endswith("f64"))
    user.session.edit("map", "x", f"theta1=2:{2 + 1e-14!r}")
    assert "end of f64" in " ".join(user.session.player.live.plan.notices)


def test_the_top_view_is_from_straight_above_wherever_the_camera_was(user):
    user.drag(user.view, (0.02, 0.97), (0.2, 0.9))
    user.session.edit("view", "flat", True)
    assert user.window.viewport.camera.azimuth == 0
    assert user.window.viewport.camera.elevation == 90


def test_a_dragged_slider_shows_the_map_at_its_full_time_and_it_sharpens_on_release(new_user):
    user = new_user("phase-map")
    user.session.apply(user.session.experiment.changed(map={"size": 200, "time": 60}))
    player = user.session.player
    user.push("Parameters")
    slider = user.window.panel.fields["values.m2"].slider
    user.window.panel.ensureWidgetVisible(slider)
    user.frames()
    handle = (0.05 + 0.9 * slider.value() / slider.maximum(), 0.5)
    user.xdotool("mousemove", *user.screen(slider, handle), "mousedown", 1)
    for across in (0.4, 0.6, 0.8):
        before = user.session.experiment.values["m2"]
        user.hover(slider, (across, 0.5))
        user.until(lambda before=before: user.session.experiment.values["m2"] != before)
        now = user.session.experiment.values["m2"]
        user.until(lambda now=now: player.painted and player.painted.frame.plan.values["m2"] == now)
        assert player.painted.frame.steps == 12_000
        user.wait(0.8)  # longer than separate edits may be apart
    user.xdotool("mouseup", 1)
    user.until(lambda: player.painted.frame.sharp)
    engine = {"backend": player.live.plan.backend.name, "precision": player.live.plan.precision}
    expected = pendula.load("phase-map", m2=now).map(size=200, time=60, **engine)
    np.testing.assert_array_equal(player.painted.frame.values, expected)
    user.window.documents.undo()
    assert user.session.experiment.values["m2"] == 1


def test_a_long_map_from_a_file_shows_progress_and_can_be_cancelled(user, tmp_path):
    file = tmp_path / "long.toml"
    text = dump(
        replace(
            user.session.experiment.changed(map={"size": 2048, "time": 1000}),
            snapshot=Snapshot(1000, {}),
        )
    )
    file.write_text(text, "utf-8")
    user.window.documents.open(file)
    user.settle()
    status = user.window.status
    player = user.session.player
    user.until(
        lambda: (
            player.painted
            and status.cancel.isVisible()
            and player.activity()
            and player.activity()[1] > 0
        )
    )
    user.push("Cancel")
    user.until(lambda: not status.cancel.isVisible())
    user.session.clock.set_playing(True)
    user.until(status.cancel.isVisible)
    user.push("Cancel")
    user.session.apply(user.session.experiment.changed(map={"size": 16, "time": 1}))
    finish(user)
    assert player.live.picture.values.shape == (16, 16)


def test_a_finished_map_is_kept_while_a_pixel_is_open(user):
    values = user.session.player.live.picture.values
    place = on_map(user, 0.9, 0.7)
    user.click(user.view, place)
    user.until(lambda: user.session.player.preview)
    user.click(user.view, place)
    user.until(lambda: user.session.motion)
    user.press("m")
    user.until(lambda: not user.session.motion)
    assert user.session.player.live.picture.values is values
    assert user.session.player.time == 4

    user.press("m")
    user.until(lambda: user.session.motion)
    user.session.edit("values", "m2", 2)
    user.press("m")
    user.until(lambda: not user.session.motion)
    finish(user)
    assert not np.array_equal(user.session.player.live.picture.values, values, equal_nan=True)


def test_a_map_has_a_note_in_place_of_plots(new_user):
    user = new_user()
    user.session.edit("map", "size", 16)
    user.press("p")
    plots = user.window.dock.tabs.panes["Plots"]
    for is_map in (True, False):
        user.press("m")
        user.until(lambda is_map=is_map: plots.note.isVisible() == is_map)
        assert [pane.isVisible() for pane in plots.slots] == [not is_map] * 2


def test_the_film_dialog_films_a_changing_value(user, pick):
    path = pick("a.mp4")
    user.push("Film")
    dialog = user.dialog()
    dialog.length.entry.setText("0.1")
    dialog.pixels.entry.setText("320x180")
    user.click(dialog.changes, (0.02, 0.5))
    for end, text, answer in (
        (1, "oops", None),
        (1, "20", "g=0.0:20.0"),
        (0, "20", None),
        (1, "5", "g=20.0:5.0"),
    ):
        dialog.over.ends[end].setFocus()  # the rows move as a complaint comes and goes
        user.press("ctrl+a")
        user.type(text)
        assert dialog.over.answer() == answer
    dialog.save.click()
    with av.open(str(path)) as film:
        first, _, last = (frame.to_ndarray(format="rgb24").astype(int) for frame in film.decode())
    assert np.abs(first - last).mean() > 0.5


def test_any_scene_has_a_map(new_user):
    user = new_user("cart-pole")
    user.session.edit("map", "size", 48)
    user.press("m")
    finish(user)
    assert 0.1 < np.isfinite(user.session.player.live.picture.values).mean() < 0.9


def test_with_friction_numba_is_the_only_engine_and_the_panel_says_why(new_user):
    user = new_user("falling-ladder")
    settings = {"size": 4, "time": 0.1, "y": "mu=0:0.5", "measure": "value:theta"}
    user.session.apply(user.session.experiment.changed(map=settings))
    user.session.set_map_backend("gpu")
    user.press("m")
    finish(user)
    panel = user.window.panel
    assert "only numba" in user.session.player.readout()
    assert panel.engine.field.combo.currentText() == "numba"
    assert not panel.engine.field.isEnabled()
    assert not panel.engine.reason.isHidden()
    assert panel.fields["map.dt"].isHidden()
