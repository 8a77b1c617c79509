"""Random throws and piles: energy never rises, nothing sinks, and every run ends."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.piles import SPACING, Pile

RADII = [0.14, 0.12, 0.11, 0.13, 0.14]
DISCS = Pile("xz", [("sphere", [radius]) for radius in RADII], per_row=2)
EDGES = [0.2, 0.14, 0.08]
BRICK = Pile("xyz", [("box", EDGES)], per_row=1)


def checked_run(pile, seed):
    run = pile.lab(seed).run(2.5, every=0.005)
    energy = run["energy"]
    assert run["t"][-1] == 2.5
    assert (energy - np.minimum.accumulate(energy)).max() < 1e-10 * energy[0]
    assert run.energy_drift < 1e-9 * energy[0]  # what is lost is in the account
    return run


@pytest.mark.parametrize("seed", [*range(10), 44])  # in 8 and 44 a disc jams in a corner
def test_discs_thrown_into_a_box(seed):
    run = checked_run(DISCS, seed)
    centres = [np.array([run[f"{name}_x"], run[f"{name}_z"]]) for name in DISCS.names]
    for i, (x, z) in enumerate(centres):
        gaps = [z - RADII[i], x - RADII[i], 2 * SPACING - x - RADII[i]]
        gaps += [np.hypot(*(centres[i] - centres[j])) - RADII[i] - RADII[j] for j in range(i)]
        assert np.min(gaps) > -1e-9 * RADII[i]


@pytest.mark.parametrize("seed", range(20))
def test_a_brick_thrown_on_the_ground(seed):
    run = checked_run(BRICK, seed)
    attitudes = Rotation.from_quat(np.column_stack([run[f"b0_q{part}"] for part in "xyzw"]))
    lowest = run["b0_z"] - np.abs(attitudes.as_matrix()[:, 2]) @ EDGES / 2
    assert -1e-9 * min(EDGES) < lowest.min() < 1e-3
