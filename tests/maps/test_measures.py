"""What a pixel holds, for every measure, and where it lies in the array."""

import math
import re
import textwrap

import numpy as np
import pytest
from scipy.special import ellipk

import pendula
from pendula.maps import measures
from support.scalar_maps import G, arms, by_pixel, energy, f64_and_wgpu, flip_map, state_after

LAB = pendula.load("phase-map")
REGION = {"size": (4, 3), "x": "theta1=0.5:2.5", "y": "theta2=-1:2"}


def rounding(engine):
    return 1e-9 if engine["precision"] == "f64" else 1e-4


@f64_and_wgpu
def test_pixels_are_centres_and_row_0_is_the_lowest(engine):
    result = LAB.map(time=0, measure="value:theta1 + 100*theta2", **REGION, **engine)
    assert (result.values.shape, result.values.dtype) == ((3, 4), np.float64)
    assert (result.x.tolist(), result.y.tolist()) == ([0.75, 1.25, 1.75, 2.25], [-0.5, 0.5, 1.5])
    np.testing.assert_array_equal(result, result.x + 100 * result.y[:, None])


@f64_and_wgpu
def test_flips_of_a_named_angle_and_of_any(engine):
    # A rotation away from the origin, where a flip is at 3π or -3π.
    settings = {"size": 16, "time": 3, "x": "theta1=pi:3*pi", "y": "theta2=-3*pi:-pi", **engine}
    upper, either = (
        LAB.map(measure=measure, **settings) for measure in ("flip:theta1", "flip:any")
    )
    first, second = (flip_map(upper, arms(), 3, angle=angle) for angle in (0, 1))
    for result, expected in ((upper, first), (either, np.fmin(first, second))):
        assert np.isfinite(expected).any()
        np.testing.assert_allclose(
            np.where(result.values == np.inf, np.nan, result), expected, atol=1e-3
        )


@f64_and_wgpu
def test_when_a_pendulum_reaches_the_bottom_is_its_quarter_period(engine):
    lab = pendula.load("chain", links=1)
    result = lab.map(
        size=(6, 5), time=1, x="theta1=0.1:3", y="l1=0.2:3", measure="when:theta1 < 0", **engine
    )
    quarter = np.sqrt(result.y[:, None] / G) * ellipk(np.sin(result.x / 2) ** 2)
    assert (quarter > 1).any()
    np.testing.assert_allclose(
        result, np.where(quarter > 1, np.nan, quarter), rtol=10 * rounding(engine)
    )


@f64_and_wgpu
def test_a_value_is_taken_at_the_very_time(engine):
    result = LAB.map(time=1.002, measure="value:x2 + t*theta1_dot", **REGION, **engine)

    def expected(x, y):
        q1, q2, w1, _ = state_after((x, y, 0, 0), arms(), 201, 1.002 / 201)
        return math.sin(q1) + math.sin(q2) + 1.002 * w1

    np.testing.assert_allclose(result, by_pixel(result, expected), atol=rounding(engine))


@f64_and_wgpu
def test_lyapunov_is_the_growth_of_a_small_difference(engine):
    result = LAB.map(time=6, measure="lyapunov", **REGION, **engine)
    direction = np.array([1, 1 / 2, 1 / 3, 1 / 4]) ** 0.5
    # Lengths are weighed by the root of the inertia, and rates by the usual start's own time.
    own_time = pendula.load(
        "phase-map", theta1=0.5 + 0.69 * 2, theta2=-1 + 0.83 * 3
    )._experiment.scales.time
    weights = np.sqrt([2, 1, 2 * own_time**2, own_time**2])
    nudge = 1e-8 * direction / np.linalg.norm(direction) / weights

    def expected(x, y):
        ahead, behind = (
            state_after(np.array([x, y, 0, 0]) + side * nudge, arms(), 1200) for side in (1, -1)
        )
        return math.log(np.linalg.norm(weights * (ahead - behind)) / 2e-8) / 6

    reference = by_pixel(result, expected)
    assert reference.max() * 6 > math.log(2**10)  # so the tangent was rescaled on the way
    np.testing.assert_allclose(
        result, reference, atol=1e-4 if engine["precision"] == "f64" else 0.02
    )


@f64_and_wgpu
def test_energy_error_is_that_of_rk4(engine):
    result = LAB.map(time=2, dt=0.04, measure="energy-error", **REGION, **engine)

    def expected(x, y):
        return abs(
            energy(state_after((x, y, 0, 0), arms(), 50, 0.04), arms())
            - energy((x, y, 0, 0), arms())
        )

    np.testing.assert_allclose(result, by_pixel(result, expected), atol=rounding(engine))
    assert result.values.max() > 0.01


def test_energy_error_is_in_f64_and_leaves_out_the_work_of_friction():
    result = LAB.set(friction1=0.5).map(time=2, dt=0.001, measure="energy-error", **REGION)
    assert result.stats["precision"] == "f64"
    assert result.values.max() < 1e-6


@f64_and_wgpu
@pytest.mark.parametrize("measure", ["value:theta2", "when:t > 100"])
def test_a_pixel_that_blows_up_is_marked_diverged(engine, measure):
    result = LAB.map(size=8, dt=0.5, time=50, measure=measure, **engine)
    with np.errstate(all="ignore"):
        blown = by_pixel(
            result,
            lambda x, y: not np.abs(state_after((x, y, 0, 0), arms(), 100, 0.5)).max() < 1e15,
        )
    assert 0 < blown.sum() < blown.size
    np.testing.assert_array_equal(result.values == -np.inf, blown)
    assert result.stats["diverged"] == blown.sum()


@pytest.mark.parametrize(
    "axes", [{"x": "x=0.5:1", "y": "x_dot=0:3"}, {"x": "k=1:400", "y": "m=0.1:10"}]
)
def test_a_harmonic_oscillator_has_no_exponent(axes):
    lab = pendula.build(["x"], {"k": 100, "m": 1, "x": 1}, lagrangian="m*x_dot^2/2 - k*x^2/2")
    assert np.abs(lab.map(size=3, measure="lyapunov", **axes).values).max() < 1e-6


@f64_and_wgpu
def test_the_new_measure_in_the_modules_docstring_works_as_it_stands(engine, monkeypatch):
    monkeypatch.setattr(measures, "MEASURES", dict(measures.MEASURES))
    example = re.search(r"(?ms)^    @measure_kind.*?(?=^\S)", measures.__doc__)[0]
    exec(textwrap.dedent(example), dict(vars(measures)))

    lab = pendula.build(["x"], {"x": 1}, lagrangian="(x_dot^2 - x^2)/2")
    axes = {"x": "x=-1:1", "y": "x_dot=-1:1"}
    result = lab.map(size=4, time=7, dt=0.01, measure="peak:x", **axes, **engine)
    np.testing.assert_allclose(result, np.hypot(result.x, result.y[:, None]), atol=1e-4)
    with pytest.raises(pendula.InputError, match="energy-error, peak:FORMULA"):
        lab.map(measure="peek:x")
