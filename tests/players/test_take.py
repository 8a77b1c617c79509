"""A take replays what a live player showed, whatever was done to it meanwhile."""

import random
from dataclasses import replace

import numpy as np
import pytest

from pendula.files.sources import open_source
from pendula.players.base import ignore_progress
from pendula.players.films import take as takes
from pendula.players.films.take import Take
from pendula.players.films.take_player import TakePlayer
from pendula.players.start import offscreen_player
from pendula.players.trajectory.player import MotionPlayer
from pendula.simulation import playback
from pendula.views.camera import Camera

CAMERA = Camera(10, 20)


def state_of(player):
    """The rows of all the runs and of the fan, and the trail."""
    runs = [player.playback.now, *(ghost.playback.now for ghost in player.ghosts)]
    fan = {name: row.tolist() for name, row in player.fan.rows().items()} if player.fan else {}
    trail = player.playback.past(50)
    return runs, fan, {name: rows[:-1].tolist() for name, rows in trail.items()}


class Live:
    """Stands for the window: it plays in frames of uneven length, and keeps what each showed."""

    def __init__(self, player):
        self.player = player
        self.take = Take()
        self.time = 0.0
        self.seen = {}
        self._random = random.Random(1)
        self.note()

    def note(self, camera=CAMERA):
        self.take.note(self.time, self.player, camera, None)
        self.seen[self.time] = (self.player.experiment.values, state_of(self.player))

    def play(self, frames, is_paused=False):
        for _ in range(frames):
            elapsed = self._random.uniform(0.02, 0.2)
            self.time += elapsed
            if not is_paused:
                self.player.advance(elapsed * self.player.experiment.run.speed)
            self.note()

    def edit(self, values=None, **tables):
        assert self.player.adopt(self.player.experiment.changed(values, **tables))

    def jump_to(self, clock):
        self.player.jump_to(clock)
        self.play(1, is_paused=True)

    def replay(self):
        self.take.finish()
        return TakePlayer(self.take, offscreen_player, {})


def assert_replays(live, tolerance=1e-9):
    replay = live.replay()
    for time, (values, (runs, fan, trail)) in live.seen.items():
        replay.seek(time, ignore_progress)
        assert replay.player.experiment.values == values
        replayed_runs, replayed_fan, replayed_trail = state_of(replay.player)
        for replayed, run in zip(replayed_runs, runs, strict=True):
            for name in replay.player.view.equations.coordinate_names:
                assert replayed[name] == pytest.approx(run[name], abs=tolerance)
        for name in replay.player.view.equations.coordinate_names:
            assert replayed_fan.get(name, []) == pytest.approx(fan.get(name, []), abs=tolerance)
            assert replayed_trail[name] == pytest.approx(trail[name], abs=tolerance)


def chaotic(**view):
    return MotionPlayer(open_source("double-pendulum").changed(view=view))


def test_chaos_is_replayed_through_sliders_shoves_and_a_future_that_was_forgotten():
    player = chaotic(twin=True)
    player.seek(20, ignore_progress)
    assert player.adopt(player.experiment.changed({"g": 12}))  # which no experiment remembers
    player.seek(25, ignore_progress)
    live = Live(player)
    live.edit(run={"speed": 5})
    live.play(30)
    for gravity in (11, 10, 9):
        live.edit({"g": gravity})
        live.play(2)
    player._apply_impulse(1, [1, 0, 0.5])
    live.play(30)
    live.jump_to(30)
    live.jump_to(18)
    live.play(10)
    live.edit({"m2": 2})
    live.play(60)
    player.jump_to(19)  # what the window does afterwards must not matter
    live.take.finish()
    live.edit({"m2": 3})
    assert_replays(live)


def test_each_value_that_was_tried_in_a_pause_is_shown():
    live = Live(chaotic())
    live.play(5)
    for length in (1.2, 1.4, 0.7):
        live.edit({"l1": length})
        live.play(2, is_paused=True)
    live.play(5)
    assert_replays(live)


def test_a_fan_and_a_new_player_are_replayed():
    player = chaotic(fan=5)
    player.seek(3, ignore_progress)
    live = Live(player)
    live.play(5)
    live.edit({"g": 5})
    live.play(20)
    live.jump_to(3.2)
    live.edit({"g": 15})
    live.play(5)
    live.player = MotionPlayer(player.experiment.changed({"theta1": 2}))
    live.play(5)
    assert_replays(live)


def test_a_controller_that_would_answer_otherwise_is_not_asked_again():
    noise = random.Random(2)
    live = Live(MotionPlayer(open_source("cart-pole").controlled_by(lambda: noise.gauss(0, 5))))
    live.play(6)
    live.edit({"g": 5})
    live.play(6)
    assert_replays(live)


def test_a_take_outlasts_what_the_timeline_can_rewind(monkeypatch):
    for module in (takes, playback):
        monkeypatch.setattr(module, "REWIND_TIME", 4)
    live = Live(MotionPlayer(open_source("pendulum").changed(view={"trail_every": 0.01})))
    live.play(2)
    live.edit({"g": 5})
    live.play(100)
    assert live.player.playback.earliest > 5
    assert_replays(live)


def test_steady_play_keeps_only_its_ends_and_the_camera_turns_the_short_way():
    live = Live(chaotic())
    live.play(100)
    live.play(100, is_paused=True)
    assert len(live.take.moments) == 3
    for azimuth in (170, -170):
        live.time += 1
        live.note(replace(CAMERA, azimuth=azimuth))
    between = live.take.moment_at(live.time - 0.25)
    assert between.camera.azimuth == pytest.approx(-175)


def test_no_frame_falls_inside_a_jump():
    live = Live(chaotic())
    live.play(40)
    before = live.take.moments[-1]
    live.jump_to(1)
    times = np.linspace(before.time, live.time, 9)
    assert {live.take.moment_at(time).clock for time in times} == {before.clock, 1}


def test_a_take_is_full_at_its_limits(monkeypatch):
    monkeypatch.setattr(takes, "MAX_COPIES", 2)
    live = Live(chaotic())
    for angle in (1, 2, 3):  # as a start's slider is dragged. These runs need no copy.
        live.player = MotionPlayer(live.player.experiment.changed({"theta1": angle}))
        live.play(1)
    for _ in range(2):
        assert not live.take.is_full
        live.play(30)
        live.jump_to(1)
        live.edit({"g": live.time})
    assert live.take.is_full

    live = Live(chaotic())
    live.time = 5 * 60
    live.note()
    assert live.take.is_full
