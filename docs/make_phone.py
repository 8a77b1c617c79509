"""Writes examples/phone.csv, a made-up recording in phyphox's form, from SciPy's motion."""

from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

LENGTH = 0.742  # m
DAMPING = 0.02
DRAG = 0.012
GRAVITY = 9.81
RELEASE = 0.6  # rad
HELD = 2.4  # s for which a hand holds the phone
END = 25  # s
RATE = 50  # rows a second
BIASES = (0.014, -0.006, 0.003)  # rad/s
NOISE = 0.012  # rad/s
HEADER = (
    '"Time (s)","Gyroscope x (rad/s)","Gyroscope y (rad/s)","Gyroscope z (rad/s)",'
    '"Absolute (rad/s)"'
)


def derivatives(t, state):
    angle, rate = state
    return rate, -GRAVITY / LENGTH * np.sin(angle) - (DAMPING + DRAG * abs(rate)) * rate


if __name__ == "__main__":
    random = np.random.default_rng(1)
    times = np.arange(END * RATE) / RATE + random.uniform(0, 2e-4, END * RATE)
    swing = solve_ivp(
        derivatives, (HELD, END), (RELEASE, 0), "DOP853", dense_output=True, rtol=1e-11, atol=1e-11
    )
    rates = BIASES + random.normal(0, NOISE, (len(times), 3))
    rates[:, 0] += np.where(
        times < HELD, 0.05 * np.sin(9 * times), swing.sol(np.maximum(times, HELD))[1]
    )
    table = np.column_stack([times - times[0], rates, np.linalg.norm(rates, axis=1)])
    np.savetxt(
        Path(__file__).parents[1] / "examples" / "phone.csv",
        table,
        "%.5E",
        ",",
        header=HEADER,
        comments="",
    )
