"""One trajectory beside heyoka and SciPy. Usage: python tests/benchmarks/trajectory.py

The unit double pendulum runs for 100 s from rest at (2.0, 2.5). Each method gets the loosest setting at which its
relative energy error, looked at once a second, stays under 1e-10, and is then timed running straight to the end.
Times are CPU time without compiling, the least of several runs.
"""

import importlib.util
import math
import time
from functools import partial

import numpy as np
from scipy.integrate import solve_ivp

import pendula

G, END, ALLOWED = 9.81, 100.0, 1e-10
NAMES, START = ("theta1", "theta2", "theta1_dot", "theta2_dot"), (2.0, 2.5, 0.0, 0.0)
TOLERANCES = [10 ** (-k / 2) for k in range(18, 28)]


def slopes(state, sin=math.sin, cos=math.cos):
    a, b, u, v = state
    d = 3 - cos(2 * (a - b))
    upper = -3 * G * sin(a) - G * sin(a - 2 * b) - 2 * sin(a - b) * (v * v + u * u * cos(a - b))
    lower = 2 * sin(a - b) * (2 * u * u + 2 * G * cos(a) + v * v * cos(a - b))
    return [u, v, upper / d, lower / d]


def energy(a, b, u, v):
    return u * u + v * v / 2 + u * v * np.cos(a - b) - G * (2 * np.cos(a) + np.cos(b))


def with_pendula(integrator, **setting):
    lab = pendula.load("double-pendulum", **dict(zip(NAMES, START, strict=True)))

    def run(every):
        table = lab.run(END, every, integrator=integrator, **setting)
        return [table[name] for name in NAMES]

    return run


def with_scipy(tolerance):
    def run(every):
        times = np.arange(0, END + every / 2, every)
        return solve_ivp(lambda t, y: slopes(y), (0, END), START, "DOP853", times, rtol=tolerance, atol=tolerance).y

    return run


def with_heyoka(tolerance):
    import heyoka as hy

    state = hy.make_vars(*NAMES)
    taylor = hy.taylor_adaptive(list(zip(state, slopes(state, hy.sin, hy.cos), strict=True)), START, tol=tolerance)

    def run(every):
        taylor.time, taylor.state[:] = 0.0, START
        return taylor.propagate_grid(np.arange(0, END + every / 2, every))[-1].T

    return run


def timed(make, name, settings):
    for setting in settings:
        run = make(**{name: setting})
        error = np.abs(energy(*run(1.0)) / energy(*START) - 1).max()
        if error < ALLOWED:
            break
    times = []
    while len(times) < 3 or sum(times) < 0.5:
        begun = time.process_time()
        run(END)
        times.append(time.process_time() - begun)
    return min(times), f"{name} {setting:.2g}, error {error:.1e}"


if __name__ == "__main__":
    methods = {"heyoka": (with_heyoka, "tolerance", TOLERANCES)} if importlib.util.find_spec("heyoka") else {}
    methods |= {
        "Pendula dop853": (partial(with_pendula, "dop853"), "tolerance", TOLERANCES),
        "Pendula gauss": (partial(with_pendula, "gauss"), "dt", [1 / n for n in (40, 50, 64, 80, 100, 128, 200)]),
        "Pendula rk4": (partial(with_pendula, "rk4"), "dt", [1 / n for n in (2500, 4000, 5000, 8000, 10_000)]),
        "SciPy DOP853": (with_scipy, "tolerance", TOLERANCES),
    }
    seconds = {}
    for label, method in methods.items():
        seconds[label], setting = timed(*method)
        ratio = f"{seconds[label] / seconds['heyoka']:6.1f}x heyoka" if "heyoka" in seconds else ""
        print(f"{label:<16} {1e3 * seconds[label]:8.2f} ms {ratio}   {setting}", flush=True)
