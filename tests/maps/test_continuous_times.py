"""A map's times are located within a step, so that they vary smoothly and show no bands."""

import math

import numpy as np
import pytest

import pendula
from support.scalar_maps import arms, both_backends, by_pixel, every_engine, time_of_event

LAB = pendula.load("phase-map")
# All of these flip within two steps of each other.
SMOOTH = {"size": (6, 2), "x": "theta1=2.4:2.42", "y": "theta2=1:1.01", "time": 2}


def solver_times(result, guard):
    return by_pixel(result, lambda x, y: time_of_event((x, y, 0, 0), arms(), guard, 2))


@every_engine
@pytest.mark.parametrize("dt", [0.005, "none"])
def test_a_flip_is_located_within_its_step(engine, dt):
    result = LAB.map(dt=dt, **SMOOTH, **engine)
    expected = solver_times(result, lambda t, q1, q2, w1, w2: abs(q2) - math.pi)
    allowed = 2e-7 if engine["precision"] == "f64" else 2e-5
    np.testing.assert_allclose(result.values, expected, rtol=0, atol=allowed)


@pytest.mark.parametrize(
    ("condition", "guard"),
    [
        # In each, the side that does not decide is the nearer to zero a step before.
        ("theta2 > 1e-3*t + 4 or 1e5*theta1 <= 1e5", lambda t, q1, q2, w1, w2: 1 - q1),
        ("1e-6*t > 0 and theta1_dot <= -2 - t", lambda t, q1, q2, w1, w2: -2 - t - w1),
    ],
)
def test_so_is_a_condition_of_several_parts(condition, guard):
    result = LAB.map(measure=f"when:{condition}", backend="cpu", **SMOOTH)
    np.testing.assert_allclose(result.values, solver_times(result, guard), rtol=0, atol=1e-6)


def test_a_condition_that_holds_from_the_start_has_a_time_of_zero():
    result = LAB.map(measure="when:theta1 > 2", backend="cpu", **SMOOTH)
    assert (result.values == 0).all()


@both_backends
@pytest.mark.parametrize("dt", [0.01, "none"])
def test_a_time_to_recover_is_located_between_the_controllers_samples(engine, dt):
    # The controller minds only the speed. That falls linearly between samples, each time by the
    # same ratio, so a start that is faster by that ratio recovers just one sample later.
    sample = 0.05
    values = {"controller": "lqr", "lqr_q": [0, 1], "sample_time": sample}
    lab = pendula.build(
        coordinates=["x"], lagrangian="x_dot^2/2", inputs=["u"], forces={"x": "u"}, values=values
    )
    result = lab.map(size=(1, 40), x="x=0:1", y="x_dot=1:1.2", time=8, dt=dt, **engine)
    later = result.values[:, 0] - result.values[0, 0]
    gain = 1  # from the Riccati equation of v' = u, with unit weights
    expected = -sample * np.log(result.y / result.y[0]) / math.log(1 - gain * sample)
    np.testing.assert_allclose(later, expected, atol=sample / 50)
