"""Small made-up recordings of a pendulum, as files."""

from functools import cache

import numpy as np
from scipy.integrate import solve_ivp

from pendula.files.sources import open_source
from pendula.fitting.preparation.alignment import attach_recording
from pendula.recordings.latest import recording_at

LENGTH, DAMPING = 0.6, 0.1


@cache
def swing():
    """Times, angles and rates."""
    t = np.arange(240) / 40

    def slopes(t, y):
        return [y[1], -9.81 / LENGTH * np.sin(y[0]) - DAMPING * y[1]]

    return t, *solve_ivp(slopes, (0, 6), [0.5, -1.0], "DOP853", t, rtol=1e-10, atol=1e-10).y


def written(path, heading, *columns):
    np.savetxt(
        path, np.column_stack(columns), "%.6f", ",", header=heading, comments="", encoding="utf-8"
    )
    return path


def angle_file(path, name="Angle (deg)"):
    t, angle, _ = swing()
    noise = np.random.default_rng(0).normal(0, 0.1, len(t))
    return written(path, f"Time (s),{name}", t + 3, np.degrees(angle) + noise)


def with_recording(source, path):
    return attach_recording(
        open_source(source) if isinstance(source, str) else source, recording_at(path)
    )
