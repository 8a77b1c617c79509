"""The gallery's systems of many equal parts."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import pendula
from pendula.players.live_plots.curves import live_plot, plot_choices
from pendula.players.start import start_player


@pytest.mark.parametrize("amplitude", [0.05, 1.0])
def test_a_pendulum_wave_forms_two_rows_and_then_one(amplitude):
    run = pendula.load("pendulum-wave").set(A=amplitude).run(30, every=15)
    angles = np.array([run[f"theta{i}"] for i in range(1, 13)])
    assert angles[:, 1] == pytest.approx(amplitude * (-1) ** np.arange(12), abs=1e-6)
    assert angles[:, 2] == pytest.approx(amplitude, abs=1e-6)


def test_a_chain_has_the_modes_of_a_beaded_string():
    frequencies = pendula.load("fput").set(N=5, k=4, A=0).linearize()["frequencies"]
    expected = 2 * np.sqrt(4) * np.sin(np.pi * np.arange(1, 6) / 12)
    assert frequencies == pytest.approx(expected)


def test_a_chain_gives_its_energy_back_to_the_first_mode():
    count = 16
    shape = np.sin(np.pi * np.arange(1, count + 1) / (count + 1))

    def rates(_, state):
        stretch = np.diff(np.pad(state[:count], 1))
        return np.append(state[count:], 1000 * np.diff(stretch + stretch**2))

    start = np.append(shape, np.zeros(count))
    expected = solve_ivp(rates, (0, 2), start, "DOP853", rtol=1e-11, atol=1e-11).y[:count, -1]
    run = pendula.load("fput").run(31, every=0.25)
    assert [run[f"x{i}"][8] for i in range(1, count + 1)] == pytest.approx(expected, abs=1e-7)
    share = run["E1"] / run["energy"]
    assert share[0] == pytest.approx(1)
    assert share[run["t"] < 25].min() < 0.1
    assert share[run["t"] > 25].max() > 0.98


def test_a_range_of_columns_is_one_plot():
    player = start_player(pendula.load("fput")._experiment, "auto")
    assert plot_choices(player) == [("E[1..4]", "t")]
    curves = live_plot(player, "E[1..4]", "t").curves
    energy = 1000 * 17 * np.sin(np.pi / 34) ** 2
    assert [curve.y[0] for curve in curves] == pytest.approx([energy, 0, 0, 0], abs=1e-9)
    player.close()
