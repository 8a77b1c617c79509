"""A map's clock. At any threshold, all that is shown must be that of the map which ends there."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import pendula
from pendula.experiment.experiment import Snapshot
from pendula.export.map_figure import save_live_map
from pendula.files.sources import open_source
from pendula.maps.plan import MapPlan
from pendula.players.base import Pointer, ignore_progress
from pendula.players.maps.player import prepare_map
from pendula.players.start import player_at
from pendula.views.camera import Lens
from pendula.views.drawing.drawables import Sheet, Sprite
from pendula.views.maps.colours import MapColouring
from pendula.views.maps.relief import RELIEF_HEIGHT

SIDE = 24


def flips(**settings):
    return open_source("phase-map").changed(map={"size": SIDE, "time": 4, **settings})


def computed(**settings):
    return pendula.load("phase-map").map(**{"size": SIDE, "backend": "cpu", **settings})


def sheet_of(player):
    return next(item for item in player.drawables() if isinstance(item, Sheet))


def colouring_of(player):
    arts = [item.art for item in player.drawables() if isinstance(item, Sprite)]
    return next(art for art in arts if isinstance(art, MapColouring))


def reading(player, row, column):
    lens = Lens(player.camera, player.framing, 1.0)
    point = player.plane.point(((column + 0.5) / SIDE, (row + 0.5) / SIDE))
    return player.hover(Pointer(lens, lens.project(point)))


@pytest.fixture
def jobs(monkeypatch):
    """The plan of each tile that is begun."""
    begun = []
    make_job = MapPlan.job
    monkeypatch.setattr(
        MapPlan, "job", lambda plan, pixels: begun.append(plan) or make_job(plan, pixels)
    )
    return begun


@pytest.mark.parametrize("measure", ["flip", "value:theta2"])
@pytest.mark.parametrize(("snapshot", "expected"), [(None, 4), (0, 0), (1.5, 1.5), (6, 6)])
def test_a_map_opens_finished_unless_it_has_a_time_of_its_own(measure, snapshot, expected):
    experiment = flips(measure=measure)
    if snapshot is not None:
        experiment = replace(experiment, snapshot=Snapshot(snapshot, {}))
    with closing(player_at(experiment, None)) as player:
        assert (player.time, player.is_at_end) == (expected, expected >= 4)
        true = computed(time=expected, measure=measure).values
        colouring = colouring_of(player)._replace(threshold=np.inf)
        np.testing.assert_array_equal(sheet_of(player).image(), colouring.paint(true))


def test_times_are_scrubbed_with_no_computing_and_no_new_texture(jobs):
    earlier = {time: computed(time=time).values for time in (2.5, 0, 1.3, 4)}
    with closing(player_at(flips(), None)) as player:
        levels = sheet_of(player).levels
        colouring = colouring_of(player)
        jobs.clear()
        for time, true in earlier.items():
            player.seek(time, ignore_progress)
            assert sheet_of(player).levels is levels
            np.testing.assert_array_equal(sheet_of(player).image(), colouring.paint(true))
        assert jobs == []


def test_the_pointer_the_relief_and_the_colour_bar_keep_to_the_threshold():
    times = computed(time=4).values
    row, column = np.argwhere((times > 2) & (times < 3))[0]
    with closing(player_at(flips().changed(view={"flat": True}), 3)) as player:
        assert reading(player, row, column).endswith(f"{times[row, column]:.5g} s")
        player.jump_to(2)
        assert reading(player, row, column).endswith("not yet")

        colouring = colouring_of(player)
        bar = np.asarray(colouring.render(1))[20:350, 38, :3]
        is_to_come = (bar == colouring.paint(np.array([[np.nan]]))[0, 0]).all(axis=1)
        fraction = np.log(colouring.high / 2) / np.log(colouring.high / colouring.low)
        assert is_to_come.mean() == pytest.approx(fraction, abs=0.01)

        # What has not happened is the sea, and at the start nothing has.
        player.adopt(player.experiment.changed(view={"relief": True}))
        assert sheet_of(player).mesh.vertices[:, 2].max() > RELIEF_HEIGHT / 2
        player.jump_to(0)
        assert not sheet_of(player).mesh.vertices[:, 2].any()


def test_a_pixel_is_veiled_only_once_its_two_times_have_parted():
    rough = {"dt": 0.05, "verify": True}
    with closing(player_at(flips(time=10, **rough), None)) as player:
        late = sheet_of(player).doubt > 0
        player.jump_to(5)
        early = sheet_of(player).doubt > 0
        assert 0 < early.sum() < late.sum()
        assert f"{1 - early.mean():.1%} trusted" in player.readout()
        # A map that ends here also doubts two close times that lie on either side of its end.
        doubted = ~computed(time=5, **rough).trusted
        assert doubted[early].all()
        assert (doubted & ~early).mean() < 0.01


def test_edits_leave_a_finished_map_finished_and_a_scrubbed_one_where_it_is():
    with closing(player_at(flips(), None)) as player:
        player.adopt(player.experiment.changed(map={"time": 6}))
        assert player.time == 6
        player.jump_to(2)
        player.adopt(player.experiment.changed({"m2": 2}, map={"x": "theta1=1:3"}))
        assert player.time == 2
        player.adopt(player.experiment.changed(map={"measure": "value:theta2"}))
        assert player.time == 6


@pytest.mark.parametrize("dt", [0.005, None])
def test_a_map_of_values_plays_from_its_start_to_its_end(dt):
    with closing(player_at(flips(measure="value:theta2", dt=dt), 0)) as player:
        player.advance(0.25)
        player.seek(player._clock, ignore_progress)
        assert player.time == 0.25
        player.seek(3.9, ignore_progress)
        player.advance(0.25)
        assert player.is_at_end


def test_a_figure_of_a_scrubbed_map_is_the_one_that_ends_there(tmp_path, jobs):
    with closing(player_at(flips(), 2)) as player:
        jobs.clear()
        save_live_map(tmp_path / "a.png", player.saved(), player.live.picture, ignore_progress)
    assert jobs == []
    pendula.load(tmp_path / "a.png").map().save(tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


@pytest.mark.parametrize("length", [3, 6])
def test_a_film_of_times_computes_one_map_and_no_draft(tmp_path, jobs, length):
    lab = pendula.load("phase-map", map={"size": 200, "time": 4})
    lab.record(tmp_path / "a.gif", time=length, fps=2, size=64)
    # A plan that is too short for the film is given up at once.
    end = max(4, length - 0.5)
    guide, samples = sorted({plan for plan in jobs if plan.end_time == end}, key=lambda p: len(p.x))
    assert len(samples.x) == 2 * len(guide.x)
    assert {(len(plan.x), plan.end_time) for plan in jobs} <= {
        (len(guide.x), 4),
        (len(guide.x), end),
        (len(samples.x), end),
    }


def test_a_prepared_map_has_nothing_left_to_compile(monkeypatch, jobs):
    experiment = flips(size=200, time=0.5)
    prepare_map(experiment, "cpu")
    assert jobs == []
    monkeypatch.setattr("pendula.maps.cpu.addresses", pytest.fail)
    with closing(player_at(experiment, None)) as player:
        assert player.live.picture.sharp
