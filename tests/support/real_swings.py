"""The real double pendulum of Kaheman and others, whose recordings may lie beside the project."""

import numpy as np

from support.paths import MEASURED

PUBLISHED = {
    "m1": 0.0938440, "m2": 0.1375960, "l1": 0.1727192, "com1": 0.1085652 / 0.1727192, "l2": 0.1167790, "com2": 1,
    "inertia1": 4.375294e-4, "inertia2": 1.268829e-3, "friction1": 2.371428e-4, "friction2": 1e-5, "g": 9.808580,
}  # fmt: skip
FREE = ["inertia1", "inertia2", "l1", "friction1", "friction2"]
MATCH = ["theta1 (rad)=theta1", "theta2 (rad)=theta2"]

# Of swing_18deg.csv: its first row, and its authors' rates.
UNSEEN_START = {
    "theta1": 0.016893,
    "theta2": 0.038269,
    "theta1_dot": 1.07645,
    "theta2_dot": 1.89469,
}


def guesses(number):
    """With each free value 30% off. The number's bits say which are too low."""
    return PUBLISHED | {
        name: PUBLISHED[name] * (0.7 if number >> i & 1 else 1.3) for i, name in enumerate(FREE)
    }


def misses(lab, file):
    """Each arm's RMS in degrees, over 10 s of one unbroken run."""
    t, *angles = np.loadtxt(MEASURED / file, delimiter=",", skiprows=1, max_rows=2001).T
    path = lab.run(times=t)
    return np.degrees(
        np.sqrt(np.mean((np.array([path["theta1"], path["theta2"]]) - angles) ** 2, axis=1))
    )
