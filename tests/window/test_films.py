"""Keyframes, their preview, and Record What I Do, by the real mouse and keys."""

from contextlib import closing

import av
import numpy as np
import pytest
from PyQt6.QtWidgets import QApplication

from pendula.files.sources import open_source
from pendula.players.base import ignore_progress
from pendula.players.films import take as takes
from pendula.players.films.take_player import TakePlayer
from pendula.players.start import offscreen_player
from pendula.views.drawing.drawables import Sheet


def mark(user, time):
    """The film's timeline, and the place on it of a time."""
    track = user.window.keyframe_strip.track
    return track, (track.x_of(time) / track.width(), 0.3)


def times(user):
    return [keyframe.time for keyframe in user.session.experiment.keyframes]


def pause_at(user, clock):
    user.session.clock.set_playing(False)
    user.session.player.seek(max(clock, user.session.player.time), ignore_progress)
    user.session.player.jump_to(clock)


def two_keyframes(user):
    """From the front at t = 1, and from the side at t = 3 under the Moon's gravity."""
    viewport = user.window.viewport
    pause_at(user, 1)
    user.push("◆")
    first_camera = viewport.camera
    pause_at(user, 3)
    viewport.look(first_camera.orbited(-0.45, 0))
    user.session.edit("values", "g", 1.62)
    user.xdotool("click", 1)  # the button has not moved
    return first_camera


def test_keyframes_are_added_visited_moved_deleted_and_undone(user):
    window = user.window
    assert window.keyframe_strip.isHidden()
    first_camera = two_keyframes(user)
    user.press("ctrl+k")
    assert times(user) == [0, 2, 5]

    user.click(*mark(user, 0))
    assert user.session.player.time == 1
    assert user.session.experiment.values["g"] == 9.81
    assert window.viewport.camera == first_camera
    user.drag(user.view, (0.1, 0.8), (0.1, 0.7))
    user.push("Update")
    elevation = user.session.experiment.keyframes[0].camera[1]
    assert elevation == pytest.approx(first_camera.elevation + 20, abs=1)

    track, start = mark(user, 2)
    user.drag(track, start, mark(user, 4)[1], rest=0)
    assert times(user) == [0, 4, 5]
    user.click(*mark(user, 4))
    user.settle()
    assert user.session.player.time == 3
    user.press("Delete")
    assert times(user) == [0, 5]
    user.press("ctrl+z")
    assert times(user) == [0, 4, 5]
    user.choose("Film", "Delete All")
    assert window.keyframe_strip.isHidden()


def test_keyframes_are_in_the_text_and_the_file_and_are_not_dropped_unasked(user, pick, reply):
    two_keyframes(user)
    keyframes = user.session.experiment.keyframes
    assert user.session.document.text.count("[[keyframes]]") == 2
    asked = reply("Save")
    path = pick("a.toml")
    user.open("pendulum")
    assert "keyframes have not been saved" in asked[0]
    assert user.window.keyframe_strip.isHidden()
    user.open(str(path))
    assert user.session.experiment.keyframes == keyframes
    assert user.window.keyframe_strip.isVisible()

    film = pick("a.mp4")
    user.push("Film")
    dialog = user.dialog()
    assert dialog.length.entry.text() == "2"
    dialog.loop.setChecked(True)
    assert float(dialog.length.entry.text()) > 2
    dialog.loop.setChecked(False)
    dialog.clean.setChecked(True)
    dialog.blur.setChecked(True)
    dialog.rate.entry.setText("1")
    dialog.pixels.entry.setText("64x36")
    dialog.save.click()
    with av.open(str(film)) as container:
        assert len(list(container.decode())) == 2
    stored = open_source(film)
    assert stored.keyframes == keyframes
    assert stored.view.clean
    assert stored.film.blur > 1


def test_visiting_a_keyframe_of_a_file_neither_changes_its_film_nor_leaves_it_unsaved(
    new_user, tmp_path
):
    source = tmp_path / "a.toml"
    source.write_text('scene = "double-pendulum"\n[[keyframes]]\ntime = 8\nvalues.g = 2', "utf-8")
    user = new_user(source)
    user.click(*mark(user, 8))
    user.settle()
    experiment = user.session.experiment
    assert (user.session.player.time, experiment.values["g"]) == (8, 2)
    assert [keyframe.values for keyframe in experiment.keyframes] == [{"g": 9.81}, {"g": 2}]
    assert user.window.director.selected == 1
    assert not user.session.document.has_unsaved_keyframes


def test_a_preview_plays_the_keyframes_and_leaves_the_session_as_it_was(user):
    first_camera = two_keyframes(user)
    session = user.session
    director = user.window.director
    viewport = user.window.viewport
    before = (session.player, session.as_shown(), len(session.document.history.undos))
    azimuths = {}

    def note():
        azimuths[director.preview.time] = viewport.stand_in().camera.azimuth

    director.previewed.connect(note)
    user.push("Preview")
    user.until(lambda: azimuths and not director.preview)
    assert (min(azimuths), max(azimuths)) == (0, 2)
    for time, azimuth in azimuths.items():
        eased = (time / 2) ** 2 * (3 - time)
        assert azimuth == pytest.approx(first_camera.azimuth + 90 * eased, abs=1e-3)

    session.edit("film", "loop", True)
    before = (session.player, session.as_shown(), before[2] + 1)
    for stop in (lambda: user.press("space"), lambda: user.click(user.view, user.body())):
        user.click(*mark(user, 1))
        user.until(lambda: viewport.stand_in)
        stop()
        assert not (director.preview or viewport.stand_in or session.clock.is_held)
    assert (session.player, session.as_shown(), len(session.document.history.undos)) == before


def small_map(new_user, tmp_path):
    source = tmp_path / "map.toml"
    source.write_text('scene = "phase-map"\n[map]\nsize = 24\ntime = 2', "utf-8")
    user = new_user(source)
    user.until(lambda: user.session.player.painted)
    return user


def test_a_dive_into_a_finished_map(new_user, tmp_path):
    user = small_map(new_user, tmp_path)
    whole = user.session.experiment.map.x
    user.push("◆")
    user.click(user.view, button=4)
    user.push("◆")
    near = user.session.experiment.map.x
    assert [keyframe.x for keyframe in user.session.experiment.keyframes] == [whole, near]
    assert near.high - near.low == pytest.approx((whole.high - whole.low) / 1.5)

    user.click(*mark(user, 2.5))
    user.until(lambda: user.window.viewport.stand_in or not user.window.director.preview)
    user.until(lambda: not user.window.director.preview)
    assert not user.window.notice.isVisible()
    assert user.session.experiment.map.x == near
    user.click(*mark(user, 0))
    user.frames()
    assert user.session.experiment.map.x == whole
    assert user.session.player.is_at_end
    assert user.window.director.selected == 0


def test_a_preview_that_zooms_out_shows_only_maps_that_fill_the_region(new_user, tmp_path):
    user = small_map(new_user, tmp_path)
    near = {"time": 0, "x": "theta1=2:2.1", "y": "theta2=2:2.1"}
    far = {"time": 0.5, "x": "theta1=-3:3", "y": "theta2=-3:3"}
    user.session.apply(user.session.experiment.with_keyframes([near, far]))
    director = user.window.director
    places = []  # in its map, of each frame's vertices

    def note():
        drawables = user.window.viewport.stand_in().drawables
        places.extend(each.mesh.colours[:, :2] for each in drawables if isinstance(each, Sheet))

    director.previewed.connect(note)
    user.push("Preview")
    user.until(lambda: places and not director.preview)
    assert len(places) > 1
    assert np.abs(np.array(places) - 0.5).max() <= 0.5


def test_a_pixel_opens_with_the_maps_latest_keyframes_and_palette(new_user, tmp_path):
    user = small_map(new_user, tmp_path)
    window = user.window
    user.press("ctrl+k", "ctrl+k")
    user.session.edit("map", "palette", "mako")
    keyframes = user.session.experiment.keyframes
    user.click(user.view)
    user.until(lambda: user.session.player.preview)
    user.click(user.view)
    user.until(lambda: user.session.motion)
    assert user.session.document.has_unsaved_keyframes
    assert window.keyframe_strip.isHidden()
    user.press("ctrl+k")
    assert "are of the map" in window.notice.text.text()

    user.press("m")
    user.until(window.keyframe_strip.isVisible)
    assert times(user) == [0, 3]
    assert user.session.experiment.keyframes == keyframes
    assert user.session.experiment.map.palette == "mako"


def test_a_motions_keyframes_wait_while_its_map_is_on_show(user):
    window = user.window
    user.session.edit("map", "size", 16)
    two_keyframes(user)
    keyframes = user.session.experiment.keyframes
    user.press("m")
    user.until(window.keyframe_strip.isHidden)
    user.press("ctrl+k", "ctrl+p")
    assert "are of the motion" in window.notice.text.text()
    assert not window.director.preview
    window.film()
    assert user.dialog().subject.findData("keyframes") < 0
    user.dialog().reject()

    window.toggle_map()
    user.until(window.keyframe_strip.isVisible)
    assert user.session.experiment.keyframes == keyframes


def test_a_take_is_not_dropped_unasked_until_it_has_been_filmed(user, pick, reply):
    window = user.window
    director = window.director
    director.toggle_recorder()
    user.frames()
    asked = reply("Cancel")
    assert not window.close()
    assert "no film of what you recorded" in asked[0]
    assert director.recorder

    reply("Save")
    assert not window.close()
    take = director.take
    assert user.dialog().subject.currentData() == "take"
    user.push("Record what I do", user.dialog())  # which asks, and so comes back to the dialog
    dialog = user.dialog()
    assert director.take is take
    assert not director.recorder

    pick("a.mp4")
    dialog.pixels.entry.setText("64x36")
    dialog.rate.entry.setText("10")
    dialog.save.click()
    asked = reply("Discard")
    director.toggle_recorder()
    assert director.recorder
    assert not asked
    assert window.close()
    assert len(asked) == 1


def replayed(user):
    return closing(TakePlayer(user.window.director.take, offscreen_player, {}))


def bobs(motion, grip):
    return motion.view.bodies(grip.pose or motion.playback.now)


def test_the_film_of_what_i_did_has_the_chaos_that_i_saw(user, pick):
    session = user.session
    window = user.window
    session.edit("run", "speed", 10)
    user.press("ctrl+shift+r")
    assert window.recorder_sign.isVisible()
    seen = {}

    def note():
        if window.director.recorder:
            time = window.director.recorder.take.length
            seen[time] = (bobs(session.motion, session.motion.grip), window.viewport.camera)

    session.clock.ticked.connect(note)
    user.drag(user.view, (0.1, 0.8), (0.3, 0.7), rest=0)
    user.drag(window.panel.fields["values.g"].slider, (0.4, 0.5), (0.7, 0.5), rest=0)
    user.press("space")
    user.until(lambda: not window.viewport.is_gliding)
    user.drag(user.view, user.body(), (0.5, 0.9), button=3, rest=0)
    assert len(session.motion.playback.changes) > 1
    user.press("space")
    start = session.player.time
    user.until(lambda: session.player.time > start + 15)
    user.press("space")
    old_player = session.player
    user.drag(user.view, user.body(), (0.55, 0.8))
    user.until(lambda: session.player is not old_player)
    user.press("space")
    user.until(lambda: session.player.time > 3)
    user.push("Stop")
    assert window.recorder_sign.isHidden()

    with replayed(user) as replay:
        for time, (places, camera) in seen.items():
            replay.seek(time, ignore_progress)
            grip = replay.player.replayed_grip or replay.player.grip
            assert np.abs(bobs(replay.player, grip) - places).max() < 1e-7
            assert replay.picture().camera.axes == pytest.approx(camera.axes)

    path = pick("a.mp4")
    dialog = user.dialog()
    dialog.rate.entry.setText("1")
    dialog.pixels.entry.setText("64x36")
    dialog.caption.entry.setText("By hand")
    dialog.save.click()
    with av.open(str(path)) as film:
        assert len(list(film.decode())) == round(window.director.take.length)
    assert open_source(path).view.caption == "By hand"


def test_a_map_is_recorded_while_it_is_dragged_and_a_full_take_stops(
    new_user, tmp_path, monkeypatch
):
    user = small_map(new_user, tmp_path)
    first = user.session.experiment.map.x
    user.choose("Film", "Record")
    user.drag(user.view, (0.4, 0.5), (0.55, 0.5), button=3, rest=0.1)
    last = user.session.experiment.map.x
    user.frames()
    monkeypatch.setattr(takes, "MAX_LENGTH", 0)
    user.dialog().reject()
    assert "stopped at its limit" in user.window.notice.text.text()

    moments = user.window.director.take.moments
    on_the_way = [each for each in moments if last.low < each.experiment.map.x.low < first.low]
    with replayed(user) as replay:
        ranges = []
        for moment in (moments[0], on_the_way[-1], moments[-1]):
            replay.seek(moment.time, ignore_progress)
            painted = replay.player.painted
            assert painted.frame.plan.spans[0] == moment.experiment.map.x
            ranges.append((painted.colouring.low, painted.colouring.high))
    assert ranges[0] == ranges[1]
    assert moments[-1].experiment.map.x == last

    user.until(lambda: not QApplication.activeModalWidget())
    user.window.film()  # Cancel has not lost the take
    assert user.dialog().subject.findData("take") >= 0
