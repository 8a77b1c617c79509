"""The motion behind a pixel, and the map that follows its settings."""

import math
import threading
import time

import numpy as np
import pytest

from pendula.codegen.gpu import GpuLost
from pendula.maps.compute import compute
from pendula.maps.live import FIRST_DRAFT_SIDE, LiveMap
from pendula.maps.pixel import pixel_path
from pendula.maps.plan import MapPlan
from support.scalar_maps import DT, both_backends, every_engine, needs_adapter, plan_of


def path(plan, row, column, stride, name):
    return np.concatenate(
        [block[name] for block in pixel_path(plan, row, column, stride, plan.steps)]
    )


@every_engine
@pytest.mark.parametrize(
    ("measure", "name", "happened"),
    [
        ("flip", "theta2", lambda angle: np.abs(angle) > math.pi),
        ("when:z2 > 1.5", "z2", lambda z: z > 1.5),
    ],
)
def test_a_pixels_path_flips_in_the_very_step_of_its_time(engine, measure, name, happened):
    plan = plan_of(size=64, time=30, dt=0.02, measure=measure, **engine)
    times = compute(plan).values
    # By the latest flip, chaos has made a single wrong bit visible.
    row, column = np.unravel_index(np.argmax(np.where(np.isfinite(times), times, 0)), times.shape)
    assert times[row, column] > 20
    first_step_after = np.argmax(happened(path(plan, row, column, 1, name)))
    assert first_step_after == math.ceil(times[row, column] / plan.dt)


@every_engine
def test_a_pixels_path_ends_on_its_value(engine):
    plan = plan_of(size=6, time=20, measure="value:theta2", **engine)
    assert path(plan, 5, 0, 400, "theta2")[-1] == compute(plan).values[5, 0]


class Recorded(LiveMap):
    """Keeps every frame, which a watcher could miss."""

    def __setattr__(self, name, value):
        super().__setattr__(name, value)
        if name == "latest" and value:
            self.__dict__.setdefault("frames", []).append(value)


@pytest.fixture
def start():
    maps = []

    def start_map(plan, steps):
        maps.append(Recorded(plan, steps))
        return maps[-1]

    yield start_map
    for live in maps:
        live.stop()


def wait(condition):
    deadline = time.perf_counter() + 60
    while not condition():
        assert time.perf_counter() < deadline
        time.sleep(0.005)


def finished(live):
    wait(lambda: live.caught_up or live.fault)
    assert live.fault is None
    return live.picture


@both_backends
def test_a_live_map_is_coarse_then_sharp_and_ends_as_the_computed_one(start, engine):
    plan = plan_of(size=(256, 32), time=3, **engine)
    live = start(plan, 300)
    assert np.nanmax(np.where(np.isinf(finished(live).values), 0, live.picture.values)) <= 300 * DT
    assert (live.frames[0].values.shape, live.frames[0].sharp) == ((16, FIRST_DRAFT_SIDE), False)
    live.want(plan.steps, verify=True)
    frame = finished(live)
    computed = compute(plan_of(size=(256, 32), time=3, verify=True, **engine))
    assert frame.values.tobytes() == computed.values.tobytes()
    np.testing.assert_array_equal(frame.trusted(), computed.trusted)


@pytest.mark.own_adapter
def test_a_draft_comes_before_the_trial_and_the_sharp_map_heeds_the_trial(start, monkeypatch):
    may_try = threading.Event()

    def refuse_f32(trial, ways, best):
        assert may_try.wait(60)
        return best

    monkeypatch.setattr("pendula.maps.accuracy.AccuracyTrial.cheapest", refuse_f32)
    plan = plan_of(size=(256, 16), time=1, measure="value:theta2")
    live = start(plan, plan.steps)
    wait(lambda: live.picture)
    assert not live.picture.sharp
    may_try.set()
    exact = compute(plan.changed(precision="f64"))
    assert finished(live).values.tobytes() == exact.values.tobytes()


@pytest.mark.own_adapter
@pytest.mark.parametrize("dt", [DT, None])
def test_a_map_of_values_goes_back_and_forth_in_time(start, monkeypatch, dt):
    plan = plan_of(size=(256, 16), time=2, dt=dt, measure="value:theta2")
    live = start(plan, plan.steps)
    finished(live)
    jobs = []
    make_job = MapPlan.job
    monkeypatch.setattr(MapPlan, "job", lambda *given: jobs.append(1) or make_job(*given))
    for steps, goes_on in ((120, False), (140, dt is not None), (300, False)):
        jobs.clear()
        live.want(steps, verify=False)
        found = finished(live).values
        assert bool(jobs) != goes_on
        shorter = plan.changed(precision=plan.precision, time=steps * plan.dt)
        np.testing.assert_allclose(found, compute(shorter), atol=1e-2 if dt is None else 0)


@both_backends
def test_a_live_map_keeps_giving_pictures_while_its_settings_keep_changing(start, engine):
    def plan(number):
        return plan_of(values={"m2": 1 + number / 1000}, size=(240, 160), **engine)

    live = start(plan(0), 2000)
    number = 0
    finished(live)
    while len({frame.plan for frame in live.frames}) < 5:
        number += 1
        assert number < 5000
        live.follow(plan(number), 2000)
        time.sleep(0.002)
    assert {frame.steps for frame in live.frames} == {2000}
    assert finished(live).values.tobytes() == compute(plan(number)).values.tobytes()


def test_work_that_would_take_for_ever_shows_progress_and_gives_way_to_new_settings(start):
    live = start(plan_of(size=2048, measure="value:theta2"), 10**7)
    wait(lambda: live.activity and live.activity[0] == "Computing" and live.activity[1] > 0)
    live.follow(plan_of(size=8, measure="value:theta2"), 10)
    assert finished(live).values.shape == (8, 8)


def test_a_draft_that_proves_far_too_large_gives_way_to_a_smaller(start):
    stops_at_once = plan_of(size=1024, time=100, measure="when:t > 0")
    live = start(stops_at_once, 20_000)
    finished(live)
    plan = plan_of(size=1024, time=100)
    live.follow(plan, 20_000)
    wait(lambda: live.picture)
    assert next(frame for frame in live.frames if frame.plan is plan).values.size < 512**2


def test_stop_cancels_work_that_would_take_for_ever(start):
    before = set(threading.enumerate())
    live = start(plan_of(measure="value:theta2"), 10**7)
    wait(lambda: live.activity and live.activity[0] == "Computing")
    live.stop()
    wait(lambda: set(threading.enumerate()) <= before)
    assert (live.picture, live.fault, live.activity) == (None, None, None)


@needs_adapter
def test_a_live_map_goes_on_with_numba_when_the_device_is_lost(start, monkeypatch):
    live = start(plan_of(size=32, backend="gpu", precision="f64"), 100)
    finished(live)

    def lost(*_, **__):
        raise GpuLost("The device is lost.")

    monkeypatch.setattr("pendula.maps.gpu.GpuTile.advance", lost)
    live.want(400, verify=False)
    assert finished(live).values.tobytes() == compute(plan_of(size=32, time=2)).values.tobytes()
    assert live.engine.startswith("numba")
    assert "The device is lost" in live.plan.notices[-1]
    live.follow(plan_of(values={"m2": 2}, size=32, backend="gpu"), 400)
    assert (
        finished(live).values.tobytes()
        == compute(plan_of(values={"m2": 2}, size=32, time=2)).values.tobytes()
    )
