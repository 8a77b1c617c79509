"""Keyframes that are made from what is on show: their times, their values and their order."""

import math

import pytest

from pendula.files.sources import open_source
from pendula.players.base import ignore_progress
from pendula.players.films.keying import Keying, with_keyframe_moved, without_keyframe
from pendula.players.films.player import FilmPlayer
from pendula.players.films.storyboard import Storyboard
from pendula.players.maps.player import MapPlayer
from pendula.players.trajectory.player import MotionPlayer
from pendula.views.camera import Camera


class Presser:
    """Presses the button as the window does."""

    def __init__(self, player):
        self.player = player
        self.earlier = player.experiment

    def edit(self, values=None, **tables):
        assert self.player.adopt(self.player.experiment.changed(values, **tables))

    def press(self, clock=None, azimuth=None):
        camera = self.player.camera if azimuth is None else Camera(azimuth, 10)
        if clock is not None and clock <= self.player.time:
            self.player.jump_to(clock)
        elif clock is not None:
            self.player.seek(clock, ignore_progress)
        self.earlier, _ = Keying(self.player, camera, self.earlier).added()
        assert self.player.adopt(self.earlier)
        return self.earlier


def column(experiment, name):
    return [getattr(keyframe, name) for keyframe in experiment.keyframes]


@pytest.fixture
def presser():
    return Presser(MotionPlayer(open_source("double-pendulum")))


def test_the_film_takes_as_long_as_playing_did_and_stands_still_where_time_did(presser):
    presser.edit(run={"speed": 0.5})
    presser.press(2, azimuth=0)
    presser.press(4, azimuth=0)
    experiment = presser.press(4, azimuth=90)
    assert column(experiment, "time") == [0, 4, 7]
    storyboard = Storyboard(experiment)
    assert [storyboard.clock_at(time) for time in (0, 1, 4, 5, 7)] == pytest.approx(
        [2, 2.5, 4, 4, 4]
    )
    assert storyboard.camera_at(5.5, Camera(0, 0)).azimuth == pytest.approx(45)


def test_a_moved_keyframe_keeps_the_pose_that_was_framed(presser):
    presser.press(1)
    presser.press(12)
    seen = presser.player.playback.now["theta2"]
    experiment = with_keyframe_moved(presser.press(14), 1, 2.5)
    film = FilmPlayer(Storyboard(experiment))
    film.seek(2.5, ignore_progress)
    assert film.player.playback.now["theta2"] == seen


def test_keyframes_of_earlier_times_go_in_their_places(presser):
    for clock in (4, 8, 5, 1, 4, 7.99):
        experiment = presser.press(clock)
    assert column(experiment, "clock") == [1, 4, 4, 5, 7.99, 8]
    assert column(experiment, "time") == [0, 3, 6, 7, 9.99, 13]


def test_a_value_moves_only_once_it_is_changed_between_two_keyframes(presser):
    presser.edit({"m1": 2})
    presser.press(0)
    presser.press(1)
    presser.edit({"g": 1.6})
    presser.press(2)
    experiment = presser.press(3)
    assert column(experiment, "values") == [{"g": 9.81}, {"g": 9.81}, {"g": 1.6}, {"g": 1.6}]


def test_the_camera_goes_the_short_way_and_can_go_right_round(presser):
    for azimuth in (0, 120, -120, 0):
        experiment = presser.press(azimuth=azimuth)
    assert [camera[0] for camera in column(experiment, "camera")] == [0, 120, 240, 360]


def test_marks_stay_in_order_and_the_film_always_begins_at_one(presser):
    for clock in (1, 3, 6):
        experiment = presser.press(clock)
    assert column(with_keyframe_moved(experiment, 1, 99), "time") == [0, 4.9, 5]
    assert column(with_keyframe_moved(experiment, 0, 1), "time") == [0, 2, 5]
    assert column(without_keyframe(experiment, 0), "time") == [0, 3]
    longer = with_keyframe_moved(experiment.changed(film={"time": 5}), 2, 9)
    assert Storyboard(longer).length == 9


def test_keyframes_from_a_file_keep_their_film_when_one_is_added():
    written = [{"time": 2, "values": {"g": 5}}, {"time": 2, "camera": [40, 10, 1]}]
    experiment = open_source("double-pendulum").changed(view={"camera": [0, 10, 1]})
    presser = Presser(MotionPlayer(experiment.with_keyframes(written)))
    presser.edit({"g": 1, "m2": 3})
    storyboard = Storyboard(presser.press(6, azimuth=80))
    assert storyboard.length == 6
    assert [storyboard.values_at(time) for time in (0, 2, 6)] == [
        {"g": 9.81, "m2": 1},
        {"g": 5, "m2": 1},
        {"g": 1, "m2": 3},
    ]
    assert storyboard.camera_at(0, Camera(80, 10)).azimuth == 0


def test_a_finished_map_stays_finished_unless_it_is_scrubbed():
    player = MapPlayer(open_source("phase-map").changed(map={"size": 8, "time": 2}), "cpu")
    presser = Presser(player)
    presser.press()
    presser.edit(map={"x": ["theta1", 0, math.pi / 50]})
    storyboard = Storyboard(presser.press())
    assert storyboard.holds_time
    assert column(presser.earlier, "camera") == [None, None]
    halfway = storyboard.region_at(1.5)["x"]
    assert halfway.high - halfway.low == pytest.approx(2 * math.pi / 10)

    experiment = presser.press(0.5)
    player.close()
    assert column(experiment, "clock") == pytest.approx([0.5, 2, 2], abs=player.time_step)
    assert column(experiment, "time") == pytest.approx([0, 1.5, 4.5], abs=0.02)
