"""Maps of systems with events, and of runs that end at a condition."""

import numpy as np
import pytest

from pendula.errors import PendulaWarning
from support.scalar_maps import needs_adapter
from support.triggered import ball, ball_height, parachute, parachute_speed, rotor, standard_map

ENGINES = [
    {"backend": "cpu"},
    pytest.param({"backend": "gpu", "precision": "f32"}, marks=needs_adapter),
]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_ball_is_right_until_it_fires_without_end(engine):
    result = ball().map(size=12, time=4, x="e=0:0.95", y="z=0.5:2", measure="value:z", **engine)
    e, drop = np.meshgrid(result.x, result.y)
    is_trapped = np.sqrt(drop) * (1 + e) / (1 - e) < 4
    assert (result.values[is_trapped] == -np.inf).all()
    expected = [
        ball_height(4, *pixel) for pixel in zip(e[~is_trapped], drop[~is_trapped], strict=True)
    ]
    assert result.values[~is_trapped] == pytest.approx(
        expected, abs=1e-4 if "precision" in engine else 1e-9
    )


def test_no_kick_is_stepped_over_whatever_step_is_asked_for():
    with pytest.warns(PendulaWarning, match="dt has no effect"):
        result = rotor().map(
            size=8, time=4.5, dt=2, x="theta=-3:3", y="K=0:2", measure="value:p", backend="cpu"
        )
    theta, strength = np.meshgrid(result.x, result.y)
    assert result.values == pytest.approx(standard_map(theta, 0.3, strength, 5)[1], abs=1e-8)


def test_a_parameter_that_is_set_may_start_at_zero_or_be_an_axis():
    result = parachute().map(
        size=8, time=2, x="m=1:4", y="z=0.5:2", measure="value:z_dot", backend="cpu"
    )
    m, drop = np.meshgrid(result.x, result.y)
    assert result.values == pytest.approx(-parachute_speed(2, drop, m), abs=1e-9)


def test_a_pixel_ends_where_its_run_would():
    lab = ball()
    lab = lab.set(run={"until": "n == 2"})
    result = lab.map(size=8, time=2.5, x="e=0.2:0.9", y="z=0.5:2", measure="value:t", backend="cpu")
    e, drop = np.meshgrid(result.x, result.y)
    assert result.values == pytest.approx(np.minimum(np.sqrt(drop) * (1 + 2 * e), 2.5), abs=1e-9)


def test_a_condition_counts_even_if_an_event_undoes_it_but_not_after_the_end():
    lab = ball()
    lab = lab.set(run={"until": "t > 1.2"})
    result = lab.map(
        size=8, time=3, x="e=0.2:0.9", y="z=0.5:2", measure="when:z < 0", backend="cpu"
    )
    landing = np.sqrt(np.meshgrid(result.x, result.y)[1])
    assert result.values == pytest.approx(np.where(landing < 1.2, landing, np.nan), nan_ok=True)
