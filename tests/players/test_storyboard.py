"""What a film shows at each moment: its tracks, its clock, and the motion under its keyframes."""

import math
from contextlib import closing

import numpy as np
import pytest

import pendula
from pendula.errors import InputError
from pendula.players.base import ignore_progress
from pendula.players.films.player import FilmPlayer
from pendula.players.films.storyboard import Storyboard
from pendula.players.live_plots.curves import live_plot
from pendula.views.camera import Camera

OWN = Camera(10, 20, 1.5)


def storyboard(*keyframes, scene="double-pendulum", **tables):
    return Storyboard(pendula.load(scene, keyframes=keyframes, **tables)._experiment)


def azimuths(board, times):
    return np.array([board.camera_at(time, OWN).azimuth for time in times])


def spans(board, times):
    return np.array([board.region_at(time)["x"][1:] for time in times])


def about(centre, width, name="theta1"):
    return (name, centre - width / 2, centre + width / 2)


def test_a_move_between_two_keyframes_is_the_smoothstep():
    board = storyboard({"time": 1, "camera": [10, 0, 1]}, {"time": 3, "camera": [730, 0, 1]})
    fraction = np.linspace(0, 1, 9)
    expected = 10 + 720 * (3 * fraction**2 - 2 * fraction**3)
    np.testing.assert_allclose(azimuths(board, 1 + 2 * fraction), expected)
    assert (board.length, azimuths(board, [50])[0]) == (3, 730)


def test_a_move_begins_at_the_experiments_own_view():
    board = storyboard({"time": 2, "camera": [30, 40, 6]})
    assert board.camera_at(0, OWN) == pytest.approx(OWN)
    halfway = board.camera_at(1, OWN)
    assert (halfway.azimuth, halfway.elevation, halfway.zoom) == pytest.approx((20, 30, 3))


def test_a_move_passes_through_a_keyframe_and_never_overshoots():
    keys = [(0, 0), (1, 1), (1.1, 50), (4, 51), (5, -20)]
    board = storyboard(*({"time": time, "camera": [angle, 0, 1]} for time, angle in keys))
    rising = azimuths(board, np.linspace(0, 4, 401))
    assert (np.diff(rising) > 0).all()
    assert azimuths(board, np.linspace(0, 5, 501)).max() == 51
    before, at, after = azimuths(board, [1 - 1e-7, 1, 1 + 1e-7])
    assert (at - before) == pytest.approx(after - at, rel=1e-2)
    assert (after - before) / 2e-7 > 1  # the mean slope of the slower side


def test_a_move_may_be_even_or_a_jump():
    board = storyboard(
        {"time": 2, "values": {"g": 3.81}, "ease": "even"},
        {"time": 3, "values": {"g": 1}, "ease": "jump"},
    )
    gravity = [board.values_at(time)["g"] for time in (0.5, 2, 2.99, 3)]
    assert gravity == pytest.approx([8.31, 3.81, 3.81, 1])


def test_a_deep_zoom_is_even_about_a_steady_point_through_its_keyframes():
    point = 2.125
    keys = [{"time": time, "x": about(point + 0.2 * 1e-3**time, 1e-3**time)} for time in range(5)]
    low, high = spans(storyboard(*keys, scene="phase-map"), np.linspace(0, 4, 41)).T
    np.testing.assert_allclose((point - low) / (high - low), 0.3, atol=2e-3)
    np.testing.assert_allclose(np.diff(np.log10(high - low))[10:30], -0.3, atol=1e-4)


def test_a_zoom_that_changes_its_aim_does_not_jerk():
    keys = [(0, 0, 6), (1, 2, 0.1), (2, 2.001, 1e-3)]
    keys = [{"time": time, "x": about(centre, width)} for time, centre, width in keys]
    centres = spans(storyboard(*keys, scene="phase-map"), [1 - 1e-7, 1, 1 + 1e-7]).mean(axis=1)
    before, after = np.diff(centres)
    assert before == pytest.approx(after, rel=1e-2)
    assert before > 0


def test_a_camera_closes_in_on_a_steady_point():
    board = storyboard(
        {"time": 0, "camera": [0, 0, 1], "pan": [0, 0, 0]},
        {"time": 1, "camera": [0, 0, 10], "pan": [0.45, 0, 0]},
    )
    for time in np.linspace(0, 1, 11):
        camera = board.camera_at(time, OWN)
        assert (0.5 - camera.pan[0]) * camera.zoom == pytest.approx(0.5)


def test_the_clock_is_the_integral_of_the_speed():
    board = storyboard({"time": 0, "speed": 2}, {"time": 1, "speed": 0}, film={"time": 5})
    for time in (0.25, 0.5, 1):
        assert board.clock_at(time) == pytest.approx(2 * (time - time**3 + time**4 / 2))
    assert board.clock_at(4) == board.clock_at(1)


def test_a_keyframe_may_set_the_clock():
    board = storyboard({"time": 0, "clock": 5}, {"time": 2, "clock": 1}, run={"speed": 3})
    assert [board.clock_at(time) for time in (0, 0.5, 2, 3)] == pytest.approx([5, 4, 1, 4])


@pytest.mark.parametrize(("time", "length"), [(None, 4), (2, 2), (7, 7)])
def test_a_loop_ends_where_it_began(time, length):
    last = {"time": 2, "camera": [300, 5, 2], "pan": [1, 0, 0], "values": {"g": 1}}
    film = {"loop": True, "time": time, "orbit": 90}
    board = storyboard(last | {"x": about(1, 0.01)}, scene="phase-map", film=film)
    assert (board.length, bool(board.notices)) == (length, time == 2)
    end = board.camera_at(length, OWN)
    assert (end.azimuth, end.elevation, end.zoom, *end.pan) == pytest.approx(
        (370, 20, 1.5, 0, 0, 0)
    )
    assert board.experiment_at(length) == board.experiment_at(0)
    assert min(board.values_at(t)["g"] for t in np.linspace(0, length, 29)) == pytest.approx(1)


def test_a_loop_round_the_scene_does_not_stop_where_it_joins():
    keys = [{"time": time, "camera": [120 * time, 10, 1]} for time in range(3)]
    board = storyboard(*keys, film={"loop": True})
    times = np.linspace(0, 3, 13)
    np.testing.assert_allclose(azimuths(board, times), 120 * times, atol=1e-9)


def test_a_loop_that_is_already_closed_is_not_lengthened():
    keys = [{"time": time, "camera": [angle, 10, 1]} for time, angle in ((0, 0), (3, 360))]
    assert storyboard(*keys, film={"loop": True}).length == 3


@pytest.mark.parametrize(
    ("scene", "second", "film", "words"),
    [
        ("double-pendulum", {"x": "theta1=0:1"}, {}, "of one motion"),
        ("chain", {"values": {"links": 5}}, {}, "coordinates"),
        ("phase-map", {"x": "m1=1:2"}, {}, "is theta1, not m1"),
        ("phase-map", {"values": {"theta2": 1}}, {}, "Move it with y"),
        ("phase-map", {"y": "theta2=0:1"}, {"zoom": True}, "moves the region too"),
        ("phase-map", {"values": {"g": 1}}, {"over": "g=1:2"}, "changes g too"),
    ],
)
def test_a_keyframe_that_does_not_suit_the_film_is_refused(scene, second, film, words):
    with pytest.raises(InputError, match=f"^keyframe 2: .*{words}"):
        storyboard({"time": 0}, {"time": 1} | second, scene=scene, film=film)


# The motion


def falling(*keyframes):
    """x'' = a, from rest at 0."""
    lab = pendula.build(["x"], {"x": 0, "a": 0}, lagrangian="x_dot^2/2 + a*x")
    experiment = lab.set(keyframes=keyframes, run={"speed": 1.5})._experiment
    return closing(FilmPlayer(Storyboard(experiment)))


def state_after(film, times):
    for time in times:
        film.seek(time, ignore_progress)
    now = film.player.playback.now
    return now["t"], now["x"], now["x_dot"]


def test_a_parameter_changes_in_flight_whatever_the_frame_rate():
    # With a = 4t, x is 2t³/3.
    with falling({"time": 0.5, "values": {"a": 3}, "ease": "even"}) as film:
        at_once = state_after(film, [0.5])
        assert at_once == pytest.approx((0.75, 2 * 0.75**3 / 3, 2 * 0.75**2), rel=1e-3)
        assert state_after(film, np.linspace(0, 0.5, 8)) == at_once


def test_a_film_keeps_only_its_latest_changes():
    with falling({"time": 2, "values": {"a": 3}}) as film:
        state_after(film, [2])
        assert len(film.player.playback.changes) <= 60 / 1.5 + 1


def test_a_coordinate_is_held_while_it_moves_and_then_let_go():
    keys = [
        {"time": 0, "values": {"a": 2}},
        {"time": 1, "values": {"x": 0}},
        {"time": 2, "values": {"x": 4}},
        {"time": 4, "values": {"x_dot": -1}, "ease": "jump"},
    ]
    with falling(*keys) as film:
        assert state_after(film, [0.5]) == pytest.approx((0.75, 0.75**2, 1.5))
        assert state_after(film, [1.5]) == pytest.approx((0, 2, 0))
        assert state_after(film, [3]) == pytest.approx((1.5, 4 + 1.5**2, 3))
        assert state_after(film, [6]) == pytest.approx((3, 4 - 3 + 3**2, 5))


def test_a_clock_may_run_backwards():
    keys = [{"time": 0, "clock": 3, "values": {"a": 2}}, {"time": 1, "clock": 1}]
    with falling(*keys) as film:
        assert state_after(film, [0, 0.5]) == pytest.approx((2, 4, 4))


def test_a_controller_may_be_switched_on_the_way():
    keys = [{"time": 0.2, "values": {"controller": "none"}}]
    with closing(FilmPlayer(storyboard(*keys, scene="cart-pole:pid"))) as film:
        film.seek(0.19, ignore_progress)
        before = film.player.playback.now
        film.seek(0.21, ignore_progress)
        after = film.player.playback.now
    assert (after["t"], after["control"]) == (pytest.approx(0.21), 0)
    assert before["control"] != 0
    assert math.isclose(after["x"], before["x"] + 0.02 * before["x_dot"], abs_tol=5e-3)


def test_a_chaotic_scene_stands_still_while_its_values_change():
    board = storyboard({"time": 0.2, "values": {"g": 9}}, scene="double-spherical-pendulum")
    with closing(FilmPlayer(board)) as film:
        lowest = []
        for time in (0, 0.05, 0.1, 0.15):
            film.seek(time, ignore_progress)
            lowest.append(film.picture().framing.bounds[:, 2].min())
        assert np.ptp(lowest) < 1e-9
        assert not live_plot(film.player, "energy", "t").marks


def pictures_of(board):
    with closing(FilmPlayer(board)) as film:
        for time in np.linspace(0, board.length, 9):
            film.seek(time, ignore_progress)
            yield film.picture()


@pytest.mark.parametrize(
    ("scene", "values"),
    [
        ("double-pendulum", {"theta1": 0.3, "theta2": 0.3}),
        ("double-pendulum", {"controller": "formula", "control_formula": "0; 0"}),
        ("spherical-pendulum", {"q1": 1.4}),
        ("landscape", {"x": 0.2}),
    ],
)
def test_a_built_in_scene_keeps_its_framing_while_its_values_change(scene, values):
    board = storyboard({"time": 0.2, "values": values}, {"time": 0.3}, scene=scene)
    first, *later = (picture.framing.bounds for picture in pictures_of(board))
    for bounds in later:
        np.testing.assert_array_equal(bounds, first)


def test_a_pendulum_that_keyframes_send_over_the_top_stays_in_the_picture():
    # A quarter of a period on, it is at its fastest. Without gravity it then goes right round.
    keyframes = {"time": 0.7, "values": {"g": 1e-3}, "ease": "jump"}, {"time": 3}
    board = storyboard(*keyframes, theta1=1.2, theta2=1.2)
    tops = [picture.framing.bounds[:, 2].max() for picture in pictures_of(board)]
    assert min(tops) > 2  # both arms' lengths
