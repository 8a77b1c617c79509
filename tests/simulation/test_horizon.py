"""`horizon_s` against paths from data/make_chaotic_paths.py."""

import json

import numpy as np
import pytest

from pendula.experiment.experiment import Experiment
from pendula.simulation.horizon import Horizon
from support.motion import read_csv
from support.paths import DATA

TRUE_PATHS = json.loads((DATA / "chaotic_paths.json").read_text("utf-8"))


@pytest.fixture
def run(cli, tmp_path):
    def run(degrees, *flags):
        start = [f"--set=theta{i}={angle}deg" for i, angle in enumerate(degrees, 1)]
        outcome = cli(
            "run", "double-pendulum", *start, *flags, "--stats", "-o", tmp_path / "path.csv"
        )
        assert outcome.code == 0
        return read_csv((tmp_path / "path.csv").read_text("utf-8")), json.loads(outcome.stdout)[
            "horizon_s"
        ]

    return run


@pytest.mark.parametrize(
    "method", ["--integrator=dop853", "--tolerance=1e-8", "--integrator=rk4", "--integrator=gauss"]
)
@pytest.mark.parametrize("true", TRUE_PATHS, ids=lambda path: str(path["degrees"]))
def test_the_horizon_is_safe_and_not_timid(run, true, method):
    path, horizon = run(true["degrees"], "--time", 40, "--every", true["every"], method)
    wrong = np.abs([path[name] - true[name] for name in ("theta1", "theta2")]).max(axis=0) > 0.1
    assert wrong.any()
    last_right = path["t"][np.argmax(wrong) - 1]
    assert last_right / 2 <= horizon <= last_right


@pytest.mark.parametrize("integrator", ["dop853", "rk4", "gauss"])
def test_a_regular_orbit_has_no_horizon(run, integrator):
    assert run((20, 20), "--time", 100, "--every", 10, "--integrator", integrator)[1] is None


def test_a_delayed_controller_that_balances_has_no_horizon():
    horizon = Horizon(Experiment.of("cart-pole", {"phi": 2.9, "sample_time": 0.04, "delay": 0.04}))
    horizon.follow(10)
    assert horizon.time is None
