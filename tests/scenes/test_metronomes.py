"""The gallery's metronomes, against momentum, van der Pol's amplitude and their common mode."""

import math

import numpy as np
import pytest

import pendula
from support.motion import period

WANDS = [f"a{i}" for i in range(1, 6)]


def test_they_fall_into_step_while_the_centre_of_mass_stays_still():
    path = pendula.load("metronomes").run(30)
    angles = np.array([path[name] for name in WANDS])
    assert np.ptp(angles[:, :100], axis=0).max() > 1
    assert np.ptp(angles[:, -100:], axis=0).max() < 0.15
    assert path["unison"][-1] > 0.99
    assert np.ptp(1.3 * path["x"] + 0.2 * 0.035 * np.sin(angles).sum(axis=0)) < 1e-9


def test_small_swings_in_step_have_the_escapements_amplitude_and_the_common_frequency():
    starts = dict.fromkeys(WANDS, 0.01) | {f"{name}_dot": 0 for name in WANDS}
    path = pendula.load("metronomes", A=0.01, spread=0, b=1e-4, **starts).run(10)
    inertia = 0.0012 + 0.2 * 0.035**2 - 5 * (0.2 * 0.035) ** 2 / 1.3
    assert period(path, "a1") == pytest.approx(
        math.tau * math.sqrt(inertia / (0.2 * 9.81 * 0.035)), rel=1e-4
    )
    assert path["a1"][-200:].max() == pytest.approx(0.01, rel=2e-3)
