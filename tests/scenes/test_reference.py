"""Against paths that were computed from Newton's laws in Cartesian form, and against a real pendulum."""

import json

import numpy as np
import pytest

import pendula
from support.motion import read_csv, wrapped
from support.paths import DATA, ROOT

CASES = json.loads((DATA / "trajectories.json").read_text("utf-8"))
MEASURED = ROOT.parent / "shared" / "measured"

# From Kaheman and others, "The Experimental Multi-Arm Pendulum on a Cart" (2022), arXiv:2205.06231.
# The lower arm's length only scales its centre of mass.
APPARATUS = {
    "m1": 0.09384397479834065,
    "m2": 0.1375959704994116,
    "l1": 0.1727192038175189,
    "l2": 0.1167790184456557,
    "com1": 0.1085652146103958 / 0.1727192038175189,
    "inertia1": 4.375294297569100e-4,
    "inertia2": 1.268829392577409e-3,
    "friction1": 2.371427826935807e-4,
    "friction2": 1.000000193305576e-5,
    "g": 9.808580233621502,
}


def reference_error(case):
    path = pendula.load(case["scene"], **case["values"]).run(case["t"][-1], case["t"][1])
    assert path["t"].tolist() == case["t"]
    misses = {name: path[name] - expected for name, expected in case["expected"].items()}
    return np.abs(
        [
            wrapped(miss) if name.startswith(("theta", "phi")) else miss
            for name, miss in misses.items()
        ]
    ).max()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["scene"])
def test_default_settings_follow_the_reference(case):
    assert reference_error(case) < 1e-6


def measured_error(file, rates, time):
    swing = read_csv((MEASURED / file).read_text("utf-8"))
    start = {
        "theta1": swing["theta1"][0],
        "theta2": swing["theta2"][0],
        "theta1_dot": rates[0],
        "theta2_dot": rates[1],
    }
    path = pendula.load("double-pendulum", **APPARATUS, **start).run(time, 0.005)
    return np.abs(
        [path[name] - swing[name][: len(path["t"])] for name in ("theta1", "theta2")]
    ).max()


@pytest.mark.skipif(not MEASURED.is_dir(), reason="the recording is not part of the repository")
@pytest.mark.parametrize(
    ("file", "rates", "time", "bound"),
    [
        ("swing_67deg.csv", (-6.34581, 3.30376), 2, 0.009),
        ("swing_67deg.csv", (-6.34581, 3.30376), 5, 0.03),
        ("swing_18deg.csv", (1.07645, 1.89469), 2, 0.02),
    ],
)
def test_a_real_double_pendulum_is_tracked(file, rates, time, bound):
    assert measured_error(file, rates, time) < bound
