"""How sure a fit says it is, and what it says the data cannot fix."""

import math

import numpy as np
import pytest
from numpy import cos

from pendula import PendulaWarning
from pendula.fitting.fit import rounded_to_uncertainty
from support import made_up
from support.fits import LAB, NOISY, START, THETA, B, L, assert_true, fitted, forced_spring
from support.made_up import G, noisy, swing


def test_the_truth_is_within_two_deviations_about_as_often_as_it_should_be():
    """The benchmark does the same for a hundred of every kind."""
    kinds = {made_up.angle: 12, made_up.gyroscope: 10, made_up.chaotic_angles: 4}
    scores = np.concatenate(
        [made_up.scores(kind, 100 + seed) for kind, count in kinds.items() for seed in range(count)]
    )
    assert 0.88 <= np.mean(np.abs(scores) < 2) <= 0.99
    assert 0.75 < scores.std() < 1.3


def test_the_uncertainty_of_white_noise_is_that_of_plain_least_squares():
    def path(l, b, *start):
        return swing(l, b, start, 12, 40)[1][0]

    truth = np.array([L, B, *START])
    jacobian = np.column_stack(
        [(path(*truth + step) - path(*truth - step)) / 2e-5 for step in 1e-5 * np.eye(4)]
    )
    expected = 0.01 * np.sqrt(np.linalg.inv(jacobian.T @ jacobian).diagonal()[:2])
    assert [*fitted()["uncertainty"].values()] == pytest.approx(expected, rel=0.2)


def test_correlated_noise_widens_the_uncertainty_by_its_power_at_the_swing():
    memory = 0.9
    phase_step = math.sqrt(G / L) / 40
    gain = math.sqrt((1 - memory**2) / (1 - 2 * memory * cos(phase_step) + memory**2))
    with pytest.warns(PendulaWarning, match="correlated"):
        found = fitted(noisy(np.random.default_rng(1), THETA, 0.01, memory))
    assert found["uncertainty"]["l"] / fitted()["uncertainty"]["l"] == pytest.approx(gain, rel=0.35)


def test_two_frictions_at_zero_are_each_known_to_be_small():
    t, (theta, _) = swing(L, -1e-3, START, 12, 40)
    found = fitted(noisy(np.random.default_rng(17), theta, 0.01), free="l,b,c", t=t)
    assert (found["values"]["b"], found["values"]["c"]) == (0, 0)
    assert max(found["uncertainty"].values()) < 1e-3


def test_a_scale_that_only_a_slight_nonlinearity_shows_is_undetermined():
    t, (theta, _) = swing(L, 0, [0.1, 0], 20, 50)
    found = fitted(
        noisy(np.random.default_rng(18), theta, 1e-3), "s*theta", "l,s", t=t, lab=LAB.set(b=0)
    )
    assert found["undetermined"] == ["s"]


def test_what_the_data_cannot_fix_is_named_with_what_they_can():
    with pytest.warns(PendulaWarning, match="cannot fix l, g and m, but only g/l"):
        found = fitted(free="l,g,m,b")
    (ratio,) = found["combinations"]
    assert found["undetermined"] == ["l", "g", "m"]
    assert found["uncertainty"]["g"] == math.inf
    assert ratio["formula"] == "g/l"
    assert abs(ratio["value"] - G / L) < 4 * ratio["uncertainty"] < 0.02
    assert_true(found, b=B)


@pytest.mark.parametrize("seed", range(3))
def test_a_steady_response_fixes_no_damping_whatever_transient_the_noise_suggests(seed):
    t = np.arange(3000) / 50
    x = noisy(np.random.default_rng(seed), (1.3 / (13 - 9 + 1.2j) * np.exp(3j * t)).real, 0.004)
    found = fitted(x, "x", "k,b,F", "x", t, forced_spring())
    assert (found["undetermined"], len(found["combinations"])) == (["k", "b", "F"], 2)
    k, b, force = found["values"].values()
    assert force / (k - 9 + 3j * b) == pytest.approx(1.3 / (4 + 1.2j), rel=2e-3)


def test_two_offsets_are_fixed_only_as_their_sum():
    found = fitted(NOISY + 0.3, "theta + p + q", "l,b,p,q")
    (total,) = found["combinations"]
    assert (found["undetermined"], total["formula"]) == (["p", "q"], "q + p")
    assert total["value"] == pytest.approx(0.3, abs=0.003)


def test_angles_fix_only_the_ratio_of_the_masses():
    record = made_up.chaotic_angles(np.random.default_rng(8))
    found = record.lab.fit(record.data, record.match, "m1,m2,l1,l2")
    (ratio,) = found["combinations"]
    assert (found["undetermined"], ratio["formula"]) == (["m1", "m2"], "m2/m1")
    assert ratio["value"] == pytest.approx(record.truth["m2"], rel=0.005)


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [
        ((1.23456, 0.0123), ("1.235", "0.012")),
        ((1.23456, 0.0996), ("1.23", "0.10")),
        ((12345.6, 234), ("12350", "230")),
        ((-1e-7, 0.02), ("0.000", "0.020")),
        ((1.2345e-12, 2e-15), ("1.2345e-12", "2.0e-15")),
    ],
)
def test_a_value_has_the_digits_of_its_uncertainty(numbers, texts):
    assert rounded_to_uncertainty(*numbers) == texts
