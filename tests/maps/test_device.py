"""The wgpu back end: its traffic, the size of its batches, f64, and a device that fails."""

import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

import pendula
from pendula.codegen.gpu import GpuLost, _open_first_that_works, find_gpu
from pendula.errors import Cancelled, InputError
from pendula.maps.backend import BATCH_SECONDS, BatchPacer
from pendula.maps.compute import compute
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers
from support.processes import start_python
from support.scalar_maps import arms, flip_map, needs_adapter, needs_f64, plan_of, said
from support.traffic import counted_traffic

LAB = pendula.load("phase-map")
SMALL = {"size": 48, "time": 2}  # a smaller one is not worth a trial of f32
DEEP = {"size": 8, "time": 1, "x": ("theta1", 2, 2 + 1e-9), "measure": "value:theta2"}


@pytest.fixture
def pretend(monkeypatch):
    """Give a function that changes what the maps are told about the adapter."""

    def set_traits(**traits):
        gpu = find_gpu()._replace(**traits)
        monkeypatch.setattr("pendula.maps.backend_choice.find_gpu", lambda: gpu)
        monkeypatch.setattr("pendula.maps.backend_choice.may_have_card", lambda: True)

    return set_traits


@pytest.mark.parametrize(
    ("per_pixel", "alone"), [(1e-11, 1e-6), (1e-8, 1e-6), (5e-8, 5e-6), (1e-6, 1e-4)]
)
def test_batches_fit_their_time_on_a_device_of_any_speed_and_when_it_slows(per_pixel, alone):
    pacer = BatchPacer(lines=500)
    pixels = 30_000
    times = []
    for batch in range(60):
        slowness = 1 if batch < 30 else 3
        steps = pacer.steps(pixels)
        left = pixels - pixels // 10
        times.append(1e-4 + slowness * steps * max(alone, per_pixel * (pixels + left) / 2))
        pacer.learn(steps, pixels, left, times[-1])
        pixels = left
    assert max(times) < 1  # half of what Windows allows
    for settled in (times[10:30], times[35:]):
        assert BATCH_SECONDS / 4 < np.median(settled) <= max(settled) < 2 * BATCH_SECONDS


@needs_adapter
def test_one_number_a_pixel_comes_back_and_buffers_are_used_again():
    plan = plan_of(size=1024, time=0.005, x="theta1=-3:3.1", backend="gpu")
    compute(plan)
    with counted_traffic() as traffic:
        compute(plan)
    assert 4 <= traffic["bytes back"] / 1024**2 < 4.01
    assert traffic["bytes out"] / 1024**2 < 0.05
    assert traffic["waits"] == math.ceil(1024**2 / plan.backend.max_tile_pixels)
    assert traffic["new buffers"] <= 8  # one tile's, if two happen to overlap


@pytest.mark.skipif(
    not (find_gpu() and find_gpu().is_software), reason="There is no software adapter."
)
@pytest.mark.parametrize(
    "settings", [{"dt": 0.01}, {"time": 0}, {"time": 0.005, "measure": "lyapunov"}]
)
def test_a_cards_passes_give_the_same_bits_as_a_software_adapters(pretend, settings):
    maps = []
    for is_software in (True, False):
        pretend(is_software=is_software)
        maps.append(LAB.set(theta1_dot=9).map(size=(61, 47), backend="gpu", **settings))
    assert maps[0].stats["steps"] == maps[1].stats["steps"]
    np.testing.assert_array_equal(*maps)


@needs_adapter
def test_a_long_tile_can_be_cancelled_on_the_way():
    fractions = []

    def cancel(fraction):
        fractions.append(fraction)
        raise Cancelled

    with pytest.raises(Cancelled):
        compute(
            plan_of(size=64, time=80_000, measure="value:theta2", backend="gpu", precision="f32"),
            Workers(1),
            cancel,
        )
    assert 0 < max(fractions) < 0.1


@needs_adapter
@pytest.mark.parametrize("fault", ["lost", "skips a pass", "cuts loops short"])
def test_when_the_device_fails_only_the_gpu_backend_fails(monkeypatch, pretend, recwarn, fault):
    import wgpu

    pretend(is_software=False)
    assert LAB.map(**SMALL).stats["backend"] == "gpu"
    native = wgpu.backends.wgpu_native

    def lost(*_):
        raise RuntimeError("Parent device is lost")

    if fault == "lost":
        monkeypatch.setattr(native.GPUQueue, "submit", lost)
    elif fault == "skips a pass":
        monkeypatch.setattr(native.GPUComputePassEncoder, "dispatch_workgroups", lambda *_: None)
    else:
        make = native.GPUDevice.create_shader_module
        monkeypatch.setattr(
            native.GPUDevice,
            "create_shader_module",
            lambda device, code: make(
                device, code=code.replace("x.f1 < goal", "x.f1 < goal - 1.0")
            ),
        )
        pretend(is_software=False, name="faulty")  # which needs a shader of its own

    result = LAB.map(verify=True, **SMALL)
    expected = flip_map(result, arms(), SMALL["time"])
    np.testing.assert_allclose(
        np.where(result.values == np.inf, np.nan, result), expected, atol=1e-4
    )
    assert result.stats["backend"] == "cpu"
    # Verify does not try that device again.
    assert said(recwarn).count("Numba computes the map instead") == 1
    with pytest.raises(GpuLost):
        LAB.map(backend="gpu", **SMALL)


@needs_adapter
@pytest.mark.own_adapter
def test_a_program_may_use_wgpu_before_pendula_does():
    program = "import wgpu, pendula; wgpu.gpu.request_adapter_sync()\n"
    program += "print(pendula.load('double-pendulum').map(size=2, backend='gpu').stats['backend'])"
    assert start_python("-c", program).communicate()[0].split() == ["gpu"]


@needs_adapter
def test_an_adapter_without_f64_refuses_a_map_that_needs_it(pretend):
    pretend(offers_f64=False, is_software=False, name="Plain card")
    with pytest.raises(InputError, match="Plain card has no f64"):
        LAB.map(backend="gpu", precision="f64", **SMALL)
    with pytest.raises(InputError, match="Plain card has no f64, and f32 cannot hold this map"):
        LAB.map(backend="gpu", **DEEP)
    assert LAB.map(backend="gpu", size=8, time=2).stats["precision"] == "f32"
    assert [LAB.map(**DEEP).stats[key] for key in ("backend", "precision")] == ["cpu", "f64"]


@needs_f64
def test_a_deep_zoom_stays_on_wgpu_when_that_is_asked_for():
    result = LAB.map(backend="gpu", **DEEP)
    assert [result.stats[key] for key in ("backend", "precision")] == ["gpu", "f64"]
    assert len(np.unique(result.values)) == 64


@needs_f64
@pytest.mark.parametrize(("cores", "winner"), [(1e-6, "gpu"), (1e6, "cpu")])
def test_deep_zoom_and_verify_go_to_whichever_measures_faster(pretend, monkeypatch, cores, winner):
    pretend(is_software=False, name="Racer")
    monkeypatch.setattr("pendula.maps.gpu.max_tile_pixels", lambda *_, **__: 4096)
    monkeypatch.setattr("pendula.maps.backend_choice.cores", lambda: cores)
    assert LAB.map(**DEEP).stats["backend"] == winner
    expected = LAB.map(backend="cpu", verify=True, **SMALL).trusted
    LAB.map(verify=True, **SMALL)
    with counted_traffic() as traffic:  # now that the race is over
        np.testing.assert_array_equal(LAB.map(verify=True, **SMALL).trusted, expected)
    assert (traffic["bytes back"] > 48**2 / 2 * (4 + 8)) == (winner == "gpu")


@needs_adapter
def test_a_batch_of_very_many_steps_fits_a_cards_passes(pretend):
    """x' = -k x for 2,000 s, with 400,000 steps in one batch."""
    pretend(is_software=False)
    lab = pendula.build(["x"], {"k": 0.01}, derivatives={"x": "-k*x"})
    settings = {
        "size": 4,
        "time": 2000,
        "x": "x=1:2",
        "y": "k=0.001:0.002",
        "measure": "value:x",
        "precision": "f32",
    }
    plan = MapPlan(lab.set(map=settings)._experiment, "gpu", "f32")
    tile = plan.backend.tile(plan.inputs_for(plan.steps), range(16))
    tile.advance(0, plan.steps, is_last=True)
    assert tile.result()[0] == pytest.approx(
        (plan.x * np.exp(-2000 * plan.y[:, None])).ravel(), rel=5e-3
    )


@needs_adapter
@pytest.mark.own_adapter
@pytest.mark.parametrize("has_second", [True, False])
def test_an_adapter_that_fails_is_named_and_the_next_is_tried(cli, monkeypatch, has_second):
    import wgpu

    def refuse(**_):
        raise RuntimeError("The driver\n  is too old")

    info = {"device": "Old card", "backend_type": "D3D12", "adapter_type": "DiscreteGPU"}
    broken = SimpleNamespace(info=info, features=set(), request_device_sync=refuse)
    adapters = [broken, *(wgpu.gpu.enumerate_adapters_sync() if has_second else [])]
    monkeypatch.setattr(wgpu.gpu, "request_adapter_sync", lambda **_: broken)
    monkeypatch.setattr(wgpu.gpu, "enumerate_adapters_sync", lambda: adapters)
    monkeypatch.setattr(
        "pendula.codegen.gpu._search_at_low_priority", cache(_open_first_that_works)
    )
    assert cli("doctor").stdout.count("Could not use Old card on D3D12: The driver is too old") == 1
    if has_second:
        assert LAB.map(backend="gpu", **SMALL).stats["backend"] == "gpu"
    else:
        with pytest.raises(GpuLost, match="The driver is too old"):
            LAB.map(backend="gpu", **SMALL)
