"""Maps with a tolerance, Verify, and the notices about fixed steps.

The truth is SciPy's, or a closed form.
"""

import math
import warnings

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import pendula
from support.hard_cases import KEPLER, first_flip, kepler_x
from support.paths import SYSTEMS
from support.scalar_maps import F64, GPU, GPU64, by_pixel, every_engine

STIFF = {"size": 6, "x": "r=0.9:1.1", "y": "theta=0.1:0.5", "measure": "value:r", "time": 1}


@every_engine
def test_flips_are_located_within_the_tolerance(engine):
    tolerance = 1e-5 if engine["precision"] == "f32" else 1e-11
    result = pendula.load("double-pendulum").map(size=8, time=3, tolerance=tolerance, **engine)
    true = by_pixel(result, first_flip)
    assert 10 < np.isfinite(true).sum() < 54
    assert np.nan_to_num(result.values, nan=np.inf, posinf=np.inf) == pytest.approx(
        true, abs=3e3 * tolerance
    )


@pytest.mark.parametrize("engine", [F64, GPU64])
def test_close_encounters(engine):
    result = pendula.load(SYSTEMS / "kepler.toml").map(
        **KEPLER, measure="value:x", tolerance=1e-13, **engine
    )
    assert np.quantile(np.abs(result.values - by_pixel(result, kepler_x)), 0.95) < 1e-5
    assert np.abs(result.values).max() < 1.2


@pytest.mark.parametrize("engine", [F64, GPU64, GPU])
def test_pixels_stick_and_feel_brief_pulses(engine):
    forces = {"x": "-sign(x_dot) + 1000*k*(abs(t - 9) < 0.0005)"}
    lab = pendula.build(["x"], {"k": 1}, lagrangian="x_dot^2/2", forces=forces)
    is_f32 = engine["precision"] == "f32"
    axes = {"x": "x_dot=-4:4", "y": "k=1:3", "measure": "value:x"}
    result = lab.map(size=4, time=20, tolerance=1e-5 if is_f32 else 1e-10, **axes, **engine)
    true = by_pixel(result, lambda v, k: v * abs(v) / 2 + (k - 0.001) * k / 2)
    assert result.values == pytest.approx(true, abs=0.1 if is_f32 else 1e-5)


def test_a_brief_condition_is_seen():
    lab = pendula.build(["x"], {"x": -5}, lagrangian="x_dot^2/2")
    result = lab.map(
        size=4, x="x=-9:-1", y="x_dot=1:5", measure="when:abs(x) < 1e-4", tolerance=1e-9
    )
    assert result.values == pytest.approx(by_pixel(result, lambda x, v: (-x - 1e-4) / v), abs=1e-7)


@pytest.mark.parametrize(
    ("scene", "values", "x", "y"),
    [
        ("cart-pole", {"rail": 0.4, "delay": 0.02}, "phi=2:3", "x_dot=0:2"),
        ("spherical-pendulum", {}, "q1=0.5:3", "q2_dot=1:4"),
    ],
)
def test_controllers_stops_and_charts_agree_with_single_runs(scene, values, x, y):
    lab = pendula.load(scene, **values)
    result = lab.map(size=2, time=2, x=x, y=y, measure="value:x", tolerance=1e-11)

    def by_run(across, up):
        return lab.set(**{result.x_name: across, result.y_name: up}).run(2, 2)["x"][-1]

    assert result.values == pytest.approx(by_pixel(result, by_run), abs=1e-6)


def test_fixed_steps_stick_too_and_say_that_they_blur_a_jump():
    with pytest.warns(pendula.PendulaWarning, match="blur this system's impacts and jumps"):
        result = pendula.load(SYSTEMS / "dry-friction.toml").map(
            size=4, x="x=-1:1", y="x_dot=1:5", measure="value:x", dt=0.005
        )
    assert result.values == pytest.approx(
        by_pixel(result, lambda x, v: math.hypot(x + 10, v) - 10), abs=1e-3
    )


@pytest.mark.parametrize("steps", [{"tolerance": 1e-9}, {"dt": 0.002}])
def test_a_jump_enters_a_map_of_exponents(steps):
    lab = pendula.load(SYSTEMS / "kink.toml")
    result = lab.map(
        size=4,
        x="x=0.9:1.1",
        y="x_dot=-0.1:0.1",
        time=400,
        measure="lyapunov",
        precision="f64",
        **steps,
    )
    assert np.quantile(result.values, 0.75) == pytest.approx(0.06, abs=0.025)


def test_verify_trusts_what_is_right_and_nothing_else():
    lab = pendula.load(SYSTEMS / "kepler.toml")
    result = lab.map(**KEPLER, measure="value:x", dt=0.005, verify=True)
    errors = np.abs(result.values - by_pixel(result, kepler_x))
    assert errors.max() > 100
    assert errors[result.trusted].max() < 0.02
    assert result.trusted[errors < 0.01].mean() > 0.97
    escapes = lab.map(**KEPLER, measure="when:x^2 + y^2 > 4", dt=0.005, verify=True)
    assert np.isfinite(escapes.values).any()
    assert (escapes.trusted == np.isnan(escapes.values)).mean() > 0.97
    assert not escapes.trusted[np.isfinite(escapes.values)].any()


def test_verify_trusts_a_map_that_is_the_same_everywhere():
    lab = pendula.build(
        ["x"], {"x": 1}, lagrangian="x_dot^2/2 - (x - 1)^2/2", dissipation="x_dot^2"
    )
    assert lab.map(size=4, time=40, dt=0.05, verify=True).trusted.all()


def test_a_step_that_damps_a_stiff_spring_away_gets_a_notice_and_no_trust():
    def derivatives(t, state):
        r, theta, u, w = state
        return (
            u,
            w,
            r * w * w + 9.81 * math.cos(theta) - 2.5e5 * (r - 1),
            -(9.81 * math.sin(theta) + 2 * u * w) / r,
        )

    lab = pendula.load("elastic-pendulum", k=2.5e5)
    with pytest.warns(pendula.PendulaWarning, match="0.005 s is too long"):
        fixed = lab.map(**STIFF, dt=0.005, verify=True)
    adaptive = lab.map(**STIFF, tolerance=1e-10)
    true = solve_ivp(
        derivatives, (0, 1), [adaptive.x[0], adaptive.y[0], 0, 0], "DOP853", rtol=1e-11, atol=1e-11
    ).y[0, -1]
    assert adaptive.values[0, 0] == pytest.approx(true, abs=1e-6)
    assert not fixed.trusted[np.abs(fixed.values - adaptive.values) > 0.002].any()


def test_a_fixed_step_that_misses_a_pulse_gets_a_notice():
    with pytest.warns(pendula.PendulaWarning, match="too long"):
        pendula.load(SYSTEMS / "kicks.toml").map(size=2, dt=0.005)


def test_tiny_masses_and_huge_amplitudes_give_the_unit_map():
    unit = pendula.load("double-pendulum").map(size=16, time=3, precision="f64").values
    with warnings.catch_warnings(action="ignore"):
        assert pendula.load("double-pendulum", m1=1e-20, m2=1e-20).map(
            size=16, time=3
        ).values == pytest.approx(unit, nan_ok=True)
        result = pendula.load(SYSTEMS / "tiny.toml").map(
            size=2, time=1, x="x=1e16:3e16", y="x_dot=-1:1"
        )
    assert result.values[0] == pytest.approx(result.x * math.cos(10), rel=1e-5)
