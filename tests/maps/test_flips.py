"""Flip times against a scalar RK4, and the shortcuts that must not change them."""

import math
from functools import cache

import numpy as np
import pytest

import pendula
from pendula.maps.compute import compute
from pendula.maps.sweep import Workers
from pendula.maps.tiles import write_tile
from support import scalar_maps as scalar
from support.scalar_maps import (
    agreement,
    arms,
    both_backends,
    every_engine,
    flip_map,
    needs_adapter,
    needs_f64,
    plan_of,
)

LAB = pendula.load("phase-map")
RODS = {"com1": 0.5, "com2": 0.5, "inertia1": 1 / 12, "inertia2": 1 / 12}


@cache
def unit_flips():
    axis = (np.arange(96) + 0.5) * math.tau / 96 - math.pi
    return np.array(
        [[scalar.flip_time((x, y, 0.0, 0.0), arms(), 2000, 0.005, 1) for x in axis] for y in axis]
    )


@every_engine
def test_flips_agree_with_a_scalar_map(engine):
    values = LAB.map(size=96, **engine).values
    assert agreement(values, unit_flips()) >= (0.999 if engine["precision"] == "f64" else 0.985)
    assert np.mean(np.isfinite(values) == np.isfinite(unit_flips())) > 0.99


@needs_f64
def test_flips_in_f64_agree_on_both_back_ends():
    numba, wgpu = (
        LAB.map(size=256, precision="f64", backend=name).values for name in ("cpu", "gpu")
    )
    assert np.isclose(wgpu, numba, rtol=0, atol=1e-6, equal_nan=True).mean() >= 0.999
    assert agreement(wgpu, numba) >= 0.999


@both_backends
def test_rounding_never_bars_a_start_that_has_the_energy(engine):
    # The upper bob's energy is so large that f32 loses the lower one's beside it.
    result = LAB.set(m1=1e7, theta2=0).map(
        size=64, time=0, x="theta1=-1e-3:2e-3", y="theta2_dot=0:9", **engine
    )
    spare = 1e7 * 9.81 * (1 - np.cos(result.x)) + result.y[:, None] ** 2 / 2 - 2 * 9.81
    assert (spare > 0).any()
    assert not (result.values[spare > 0] == np.inf).any()


@both_backends
@pytest.mark.parametrize(("values", "weight", "bound"), [({}, 2, 1), (RODS, 3, 2)])
def test_cannot_flip_is_the_textbook_region(engine, values, weight, bound):
    result = LAB.set(**values).map(size=64, time=0.1, **engine)
    assert np.array_equal(
        result.values == np.inf, weight * np.cos(result.x) + np.cos(result.y)[:, None] > bound
    )


@every_engine
@pytest.mark.parametrize(
    ("values", "rates", "dt"),
    [
        pytest.param({"m1": 3, "m2": 0.4, "l2": 0.7}, (0.0, 0.0), 0.005, id="light bob"),
        pytest.param({"m1": 0.5, "m2": 2}, (0.0, 0.0), 0.005, id="heavy bob"),
        pytest.param(
            {**RODS, "friction1": 0.05, "friction2": 0.02}, (0.0, 0.0), 0.005, id="friction"
        ),
        pytest.param({}, (3.0, -2.0), 0.005, id="spinning"),
        pytest.param({}, (30.0, -5.0), 0.005, id="too fast for quick steps"),
        pytest.param({"l1": 0.05, "l2": 0.05}, (0.0, 0.0), 0.005, id="short rods"),
        pytest.param({}, (0.0, 0.0), 0.04, id="large steps"),
        pytest.param({"g": 0}, (1.0, 2.0), 0.005, id="no gravity"),
        pytest.param({"g": -9.81}, (0.0, 0.0), 0.005, id="gravity upwards"),
    ],
)
def test_shortcuts_switch_off_where_they_do_not_apply(engine, values, rates, dt):
    scale = math.sqrt(values.get("l1", 1))
    lab = LAB.set(**values, theta1_dot=rates[0], theta2_dot=rates[1])
    result = lab.map(size=40, time=6 * scale, dt=dt, **engine)
    reference = flip_map(result, arms(**values), 6 * scale, dt, rates)
    assert agreement(result.values, reference, dt, before=5 * scale) >= 0.995
    assert not np.isfinite(reference[result.values == np.inf]).any()


def test_no_pixel_marked_cannot_flip_flips_for_random_pendulums_and_steps():
    random = np.random.default_rng(0)
    marked = 0
    for _ in range(60):
        values = dict(zip(("m1", "m2", "l1", "l2"), 10 ** random.uniform(-1, 0.7, 4), strict=True))
        dt = 10 ** random.uniform(-2.3, -0.7)
        result = LAB.set(**values).map(size=16, time=1000 * dt, dt=dt, backend="cpu")
        for row, column in np.argwhere(result.values == np.inf):
            start = (result.x[column], result.y[row], 0.0, 0.0)
            marked = marked + 1
            assert math.isnan(scalar.flip_time(start, arms(**values), 1000, dt, 1))
    assert marked > 500


def test_nor_does_one_of_a_whipping_arm_in_a_long_map():
    lab = LAB.set(m2=10)
    marked, stepped = (
        lab.map(size=96, time=60, dt=0.015, measure=measure).values
        for measure in ("flip", "when:abs(theta2) > pi")
    )
    assert np.isfinite(stepped).any()
    assert not np.isfinite(stepped[marked == np.inf]).any()


@both_backends
@pytest.mark.parametrize("size", [(33, 31), (24, 18)])
@pytest.mark.parametrize(("measure", "sign"), [("flip", 1), ("value:theta2", -1)])
def test_the_mirror_changes_no_bit(engine, size, measure, sign):
    mirrored, plain = (plan_of(size=size, measure=measure, **engine) for _ in range(2))
    plain.mirror = None
    assert mirrored.mirror == (True, True, sign)
    half = compute(mirrored)
    whole = compute(plain)
    np.testing.assert_array_equal(half.values, whole.values)
    assert half.stats["steps"] < 0.55 * whole.stats["steps"]


@pytest.mark.parametrize("size", [(1, 1), (1, 6), (7, 1), (33, 31), (24, 19), (300, 7)])
@pytest.mark.parametrize(
    ("x", "y", "mirror"),
    [("theta1=-1:1", "m2=1:2", (True, False)), ("m2=1:2", "theta1=-1:1", (False, True))],
)
def test_a_mirror_of_one_axis_fills_every_pixel_from_any_tiles(size, x, y, mirror, monkeypatch):
    plan = plan_of(
        values={"theta2": 0},
        size=size,
        time=0,
        x=x,
        y=y,
        measure="value:theta1*m2",
        precision="f64",
    )
    monkeypatch.setattr(plan.backend, "max_tile_pixels", 41)
    assert plan.mirror == (*mirror, -1)
    np.testing.assert_array_equal(compute(plan), np.outer(plan.y, plan.x))


@pytest.mark.parametrize(
    ("scene", "values", "settings"),
    [
        ("double-pendulum", {"theta1_dot": 0.1}, {}),
        ("double-pendulum", {}, {"x": "theta1=-3:3.1"}),
        ("double-pendulum", {}, {"measure": "when:theta2 > 1"}),
        ("double-pendulum", {}, {"measure": "value:theta1 + z2"}),
        ("double-pendulum", {}, {"y": "g=-1:1"}),
        ("chain", {}, {}),  # the middle link starts to one side
        ("cart-pole", {}, {"x": "phi=-1:1"}),
    ],
)
def test_no_mirror_without_symmetry(scene, values, settings):
    assert plan_of(scene, values, **settings).mirror is None


@every_engine
def test_a_pixel_depends_on_its_start_alone(engine):
    # At this step many pixels outgrow quick steps on the way.
    plan = plan_of(size=(37, 29), x="theta1=1:3", dt=0.01, **engine)
    whole = compute(plan, Workers(1)).values
    assert compute(plan, Workers(3)).values.tobytes() == whole.tobytes()
    pieces = np.zeros_like(whole)
    for pixels in (range(1), range(1, 50), range(50, 37 * 29)):
        job = plan.job(pixels)
        for target in (1, 1, 24, 25, 331, 1000):
            write_tile(plan, job.advance(target), pieces)
    assert pieces.tobytes() == whole.tobytes()


@needs_adapter
def test_wgpu_fills_a_map_larger_than_one_buffer():
    result = LAB.map(size=2049, time=0.01, x="theta1=-3:3.1", measure="value:theta2", backend="gpu")
    # No arm moves further than this in two steps.
    assert np.abs(result.values - result.y[:, None]).max() < 2e-3
    for row, column in [(0, 0), (2048, 2048), (1500, 7), (31, 2047)]:
        expected = scalar.state_after((result.x[column], result.y[row], 0, 0), arms(), 2)[1]
        assert result.values[row, column] == pytest.approx(expected, abs=2e-6)
    assert result.stats["steps"] == 2 * 2049**2


@needs_adapter
def test_wgpu_takes_all_of_100_000_steps():
    settings = {"x": "theta1=0.1:0.2", "y": "theta2=0.1:0.2", "measure": "value:theta2"}
    result = LAB.map(size=2, time=500, backend="gpu", precision="f32", **settings)
    assert result.stats["steps"] == 4 * 100_000
    expected = scalar.state_after((result.x[1], result.y[0], 0, 0), arms(), 100_000)[1]
    assert result.values[0, 1] == pytest.approx(expected, abs=1e-3)
