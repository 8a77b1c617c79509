"""Precision, back ends, verifying and refusals."""

import tracemalloc

import numpy as np
import pytest

import pendula
from pendula.codegen.gpu import Gpu, GpuLost, may_have_card
from pendula.errors import Cancelled, InputError
from pendula.maps.compute import compute
from pendula.maps.sweep import Workers
from support.processes import python
from support.scalar_maps import arms, by_pixel, flip_map, plan_of, said, state_after

LAB = pendula.load("phase-map")
SMALL = {"size": 48, "time": 2}


def assert_right(result):
    expected = flip_map(result, arms(), SMALL["time"])
    np.testing.assert_allclose(
        np.where(result.values == np.inf, np.nan, result), expected, atol=1e-4
    )


def test_without_an_adapter_only_the_gpu_backend_fails(monkeypatch, recwarn):
    monkeypatch.setattr("pendula.maps.backend_choice.find_gpu", lambda: None)
    monkeypatch.setattr("pendula.maps.backend_choice.may_have_card", lambda: True)
    result = LAB.map(**SMALL)
    assert_right(result)
    assert result.stats["backend"] == "cpu"
    assert "no wgpu adapter" in said(recwarn)
    with pytest.raises(GpuLost, match="no wgpu adapter"):
        LAB.map(backend="gpu", **SMALL)


@pytest.mark.own_adapter
def test_auto_looks_for_no_adapter_where_there_can_be_no_card(monkeypatch, recwarn):
    monkeypatch.setattr("pendula.maps.backend_choice.find_gpu", pytest.fail)
    monkeypatch.setattr("pendula.maps.backend_choice.may_have_card", lambda: False)
    assert (LAB.map(**SMALL).stats["backend"], said(recwarn)) == ("cpu", "")


@pytest.mark.own_adapter
@pytest.mark.parametrize(
    ("platform", "device", "expected"),
    [
        ("linux", "null", False),
        ("linux", "nvme0", False),
        ("linux", "dri", True),
        ("linux", "nvidia0", True),
        ("linux", "dxg", True),
        ("win32", "null", True),
        ("darwin", "null", True),
    ],
)
def test_only_linux_tells_that_it_has_no_card(monkeypatch, tmp_path, platform, device, expected):
    (tmp_path / device).touch()
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", platform)
        found = may_have_card(tmp_path)
    assert found == expected


def test_auto_takes_numba_over_a_software_adapter(monkeypatch):
    monkeypatch.setattr("pendula.maps.backend_choice.may_have_card", lambda: True)
    monkeypatch.setattr(
        "pendula.maps.backend_choice.find_gpu", lambda: Gpu(None, "software", is_software=True)
    )
    assert LAB.map(**SMALL).stats["backend"] == "cpu"


@pytest.mark.parametrize(
    ("width", "precision", "words"),
    [(1, "f32", ""), (1e-6, "f64", ""), (1e-13, "f64", "end of f64")],
)
def test_zooming_in_moves_to_f64_and_says_where_that_ends(width, precision, words):
    plan = plan_of(size=800, x=("theta1", 2, 2 + width))
    assert plan.precision == precision
    assert [words in notice for notice in plan.notices] == ([True] if words else [])


def test_a_deep_zoom_tells_neighbours_apart():
    result = LAB.map(
        size=(50, 1), time=0.1, x=("theta1", 2, 2 + 1e-10), y="theta2=1:2", measure="value:theta2"
    )
    assert len(np.unique(result.values)) == 50


@pytest.mark.parametrize("factor", [1e-50, 1e50])
def test_a_value_beyond_f32_is_computed_in_f64(factor):
    result = LAB.map(size=(4, 1), time=0, measure=f"value:{factor}*theta1")
    np.testing.assert_allclose(result.values[0], factor * result.x, 1e-15)


def test_f32_that_was_asked_for_is_kept_with_a_notice():
    plan = plan_of(precision="f32", x=("theta1", 2, 2 + 1e-6))
    assert plan.precision == "f32"
    assert "Use f64" in plan.notices[0]


def test_verify_trusts_the_flips_that_survive_half_the_step():
    result = LAB.map(size=24, dt=0.02, precision="f64", verify=True)
    first = flip_map(result, arms(), 10, 0.02)
    again = flip_map(result, arms(), 10, 0.01)
    expected = np.isnan(first) & np.isnan(again) | (
        np.abs(first - again) <= np.maximum(0.01 * again, 0.0400001)
    )
    assert 0.5 < expected.mean() < 0.98
    np.testing.assert_array_equal(result.trusted, expected)
    assert result.stats["trusted"] == expected.mean()


def test_verify_compares_angles_modulo_a_turn():
    result = LAB.map(size=10, time=6, dt=0.02, precision="f64", measure="value:theta2", verify=True)
    again = by_pixel(result, lambda x, y: state_after((x, y, 0, 0), arms(), 600, 0.01)[1])
    expected = np.abs(result.values - again) <= 0.02 * np.pi
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(result.trusted, expected)


@pytest.mark.parametrize(
    ("scene", "settings", "words"),
    [
        ("double-pendulum", {"x": "thetta1=0:1"}, "Did you mean 'theta1'"),
        ("double-pendulum", {"x": "theta2=0:1"}, "axes must differ"),
        ("double-pendulum", {"x": "m1=-1:1"}, "m1"),
        ("double-pendulum", {"measure": "lyapunof"}, "Did you mean 'lyapunov'"),
        ("double-pendulum", {"measure": "flip:x"}, "Unknown angle"),
        ("double-pendulum", {"measure": "value:theta3"}, "theta3"),
        ("phase-map", {"precision": "f32", "time": 1e6}, "16,777,216"),
        ("double-pendulum", {"size": 65_537}, "65,536"),
        ("double-pendulum", {"threads": 0}, "threads"),
        ("chain", {"x": "links=1:3"}, "links cannot be an axis"),
        ("landscape", {"measure": "flip"}, "no angle"),
        ("cart-pole", {"x": "lqr_r=0.1:2"}, "lqr_r cannot be an axis"),
    ],
)
def test_refusals_name_the_cause(scene, settings, words):
    with pytest.raises(InputError, match=words):
        pendula.load(scene).map(**settings)


def test_a_map_over_the_plant_says_that_the_gain_is_fixed():
    assert "l = 0.5" in plan_of("cart-pole", x="l=0.2:1").notices[0]
    assert not plan_of("cart-pole", x="force_limit=1:20").notices


def test_progress_reaches_one_and_can_cancel():
    fractions = []
    compute(plan_of(size=64, verify=True), Workers(2), fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)

    def cancel(fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        compute(plan_of(size=64), Workers(2), cancel)


def test_working_memory_does_not_grow_with_the_map():
    def beyond_the_result(size):
        tracemalloc.start()
        result = LAB.map(size=size, time=0.005, backend="cpu", threads=1)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak - result.values.nbytes

    LAB.map(size=1, backend="cpu")  # compiles
    assert beyond_the_result(2048) < 2 * beyond_the_result(512)


@pytest.mark.own_adapter
def test_a_second_process_writes_no_kernel_and_imports_no_compiler():
    settings = {"size": 48, "time": 2, "backend": "cpu", "measure": "flip:any"}
    script = f"""
import sys, pendula
from pendula.maps.kernel import MapKernel
written = []
write = MapKernel._stages
MapKernel._stages = lambda *given: written.append(1) or write(*given)
values = pendula.load("phase-map").map(**{settings}).values
print(values.tobytes().hex(), len(written), "numba" in sys.modules, "wgpu" in sys.modules)
"""
    values = LAB.map(**settings).values
    assert python("-c", script).split() == [values.tobytes().hex(), "0", "False", "False"]
