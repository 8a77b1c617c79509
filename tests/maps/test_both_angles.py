"""A map of where two angles are at its end."""

import math

import numpy as np
import pytest

import pendula
from pendula.errors import InputError
from support.scalar_maps import arms, both_backends, by_pixel, plan_of, state_after

LAB = pendula.load("phase-map")
TENTH_OF_A_DEGREE = math.radians(0.1)


@both_backends
def test_a_pixel_and_its_mirror_image_hold_both_angles(engine):
    settings = {"size": (6, 4), "time": 2.5, "measure": "angles"}
    assert plan_of(**settings, **engine).mirror == (True, True, -1)
    result = LAB.map(**settings, **engine)
    expected = by_pixel(result, lambda x, y: state_after((x, y, 0, 0), arms(), 500)[:2])
    assert np.abs(expected).max() > math.pi
    gaps = np.angle(np.exp(1j * (result.angles() - expected)))
    assert np.abs(gaps).max() < TENTH_OF_A_DEGREE
    assert np.abs(result.angles()).max() <= math.pi


def test_its_plot_has_a_square_key_with_the_pixels_own_colours():
    result = LAB.map(size=4, time=0, measure="angles:theta2,theta1", backend="cpu")
    axes = result.plot()
    (key,) = axes.child_axes
    assert (key.get_xlabel(), key.get_ylabel()) == ("θ₂ at 0 s (rad)", "θ₁ (rad)")
    # At time 0 the angles are the axes, which here are in the other order.
    square = key.images[0].get_array()
    centres = ((np.arange(4) + 0.5) / 4 * len(square)).astype(int)
    expected = square[centres][:, centres].transpose(1, 0, 2).astype(int)
    np.testing.assert_allclose(axes.images[0].get_array(), expected, atol=3)
    with pytest.raises(InputError, match="two angles"):
        LAB.map(size=2, time=0).angles()


@pytest.mark.filterwarnings("ignore:.*too long")
def test_verify_minds_the_second_angle_too():
    region = {"size": 8, "time": 2, "dt": 0.1, "backend": "cpu"}
    result = LAB.set(m1=5).map(measure="angles", verify=True, **region)

    def gaps(x, y):
        rough = state_after((x, y, 0, 0), arms(m1=5), 20, 0.1)
        fine = state_after((x, y, 0, 0), arms(m1=5), 400)
        return np.abs(np.angle(np.exp(1j * (rough - fine)[:2]))) / math.tau

    first, second = np.moveaxis(by_pixel(result, gaps), -1, 0)
    only_second_is_wrong = (first < 0.008) & (second > 0.012)
    assert only_second_is_wrong.any()
    assert not result.trusted[only_second_is_wrong].any()
    assert result.trusted[np.maximum(first, second) < 0.008].all()


@pytest.mark.parametrize(
    ("scene", "measure", "message"),
    [
        ("pendulum", "angles", "fewer than two angles"),
        ("phase-map", "angles:theta1", "two different angles"),
        ("phase-map", "angles:theta1,theta1", "two different angles"),
        ("phase-map", "angles:theta1,m2", "Unknown angle 'm2'"),
    ],
)
def test_what_is_not_two_angles_is_refused(scene, measure, message):
    with pytest.raises(InputError, match=message):
        pendula.load(scene).map(size=2, measure=measure)
