"""The derived equations, against closed forms."""

import numpy as np
import pytest

from pendula.algebra.graph import evaluate
from pendula.dynamics.derivation import derive
from pendula.dynamics.statics.linear import linearise
from pendula.experiment.experiment import Experiment
from support import closed_forms


def at_random(scene, signed, positive, **values):
    """A scene's equations, and many values for them."""
    experiment = Experiment.of(scene, values)
    random = np.random.default_rng(1)
    point = {name: random.uniform(-4, 4, 200) for name in (*experiment.start, *signed)}
    point |= {name: random.uniform(0.2, 3, 200) for name in positive}
    return derive(experiment.system), {**experiment.parameters, **point}


@pytest.mark.parametrize(("scene", "values"), [("double-pendulum", {}), ("chain", {"links": 2})])
def test_two_point_masses(scene, values):
    equations, point = at_random(scene, ["g"], ["m1", "m2", "l1", "l2"], **values)
    np.testing.assert_allclose(
        evaluate([equations.rhs[rate] for rate in equations.v], point),
        closed_forms.double_pendulum(**point),
        1e-9,
    )


def test_cart_pole_with_unequal_masses():
    equations, point = at_random("cart-pole", ["g", "force", "torque"], ["m1", "m2", "l"])
    found = evaluate(
        [equations.free_rhs[rate] for rate in equations.v], point | {"control": 0, "gust": 0}
    )
    np.testing.assert_allclose(found, closed_forms.cart_pole(**point), 1e-9)


def test_landscape_and_its_normal_force():
    equations, point = at_random("landscape", ["g", "a", "b"], ["m"])
    found = evaluate(
        [*[equations.rhs[rate] for rate in equations.v], equations.columns["normal_force"]],
        point,
    )
    np.testing.assert_allclose(found, closed_forms.landscape(**point), 1e-9)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, [0.765367, 1.847759]),
        ({"com1": 0.5, "com2": 0.5, "inertia1": 1 / 12, "inertia2": 1 / 12}, [0.855695, 2.295166]),
    ],
    ids=["point masses", "uniform rods"],
)
def test_small_swing_frequencies(values, expected):
    hanging = Experiment.of("double-pendulum", values | {"theta1": 0, "theta2": 0})
    poles = np.linalg.eigvals(linearise(hanging.system, hanging.parameters)[0])
    assert np.sort(poles.imag)[2:] / np.sqrt(9.81) == pytest.approx(expected, abs=1e-6)


def test_the_upright_pole_is_unstable():
    upright = Experiment.of("cart-pole", {"phi": "pi"})
    a, _ = linearise(upright.system, {**upright.parameters, "control": 0, "gust": 0})
    assert np.linalg.eigvals(a).real.max() == pytest.approx(4.646, abs=5e-4)
