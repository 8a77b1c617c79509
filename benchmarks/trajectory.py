"""One trajectory beside heyoka and SciPy. Usage: python benchmarks/trajectory.py [SECTION ...]

The unit double pendulum runs for 100 s from rest at (2.0, 2.5). Each method gets the loosest setting at which its
relative energy error, looked at once a second, stays under 1e-10, and is then timed running straight to the end.
Times are CPU time without compiling, the least of many runs.
"""

import importlib.util
import math
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pendula
from measuring import last_line, least_times, report, run_sections

G, END, ALLOWED = 9.81, 100.0, 1e-10
NAMES, START = ("theta1", "theta2", "theta1_dot", "theta2_dot"), (2.0, 2.5, 0.0, 0.0)
TOLERANCES = [10 ** (-k / 2) for k in range(18, 28)]


def derivatives(state, sin=math.sin, cos=math.cos):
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
        return solve_ivp(
            lambda t, y: derivatives(y),
            (0, END),
            START,
            "DOP853",
            times,
            rtol=tolerance,
            atol=tolerance,
        ).y

    return run


def with_heyoka(tolerance):
    import heyoka as hy

    state = hy.make_vars(*NAMES)
    taylor = hy.taylor_adaptive(
        list(zip(state, derivatives(state, hy.sin, hy.cos), strict=True)), START, tol=tolerance
    )

    def run(every):
        taylor.time, taylor.state[:] = 0.0, START
        return taylor.propagate_grid(np.arange(0, END + every / 2, every))[-1].T

    return run


def loosest(make, name, settings):
    for setting in settings:
        run = make(**{name: setting})
        error = np.abs(energy(*run(1.0)) / energy(*START) - 1).max()
        if error < ALLOWED:
            break
    return run, f"{name} {setting:.2g}, error {error:.1e}"


def methods():
    """Each method to the end, and dop853 with a row every 0.01 s"""
    tried = (
        {"heyoka": (with_heyoka, "tolerance", TOLERANCES)}
        if importlib.util.find_spec("heyoka")
        else {}
    )
    tried |= {
        "dop853": (partial(with_pendula, "dop853"), "tolerance", TOLERANCES),
        "gauss": (
            partial(with_pendula, "gauss"),
            "dt",
            [1 / n for n in (40, 50, 64, 80, 100, 128, 200)],
        ),
        "rk4": (
            partial(with_pendula, "rk4"),
            "dt",
            [1 / n for n in (2500, 4000, 5000, 8000, 10_000)],
        ),
        "SciPy's DOP853": (with_scipy, "tolerance", TOLERANCES),
    }
    found = {label: loosest(*method) for label, method in tried.items()}
    works = {label: partial(run, END) for label, (run, _) in found.items()}
    seconds = least_times(works | {"rows": partial(found["dop853"][0], 0.01)})
    for label, (_, setting) in found.items():
        ratio = f", {seconds[label] / seconds['heyoka']:.2f}x heyoka" if "heyoka" in seconds else ""
        report(
            f"{label}, {setting}",
            f"{1e3 * seconds[label]:.2f} ms{ratio}",
            "at most 1.5x" if label == "dop853" else "",
        )
    rows = seconds["rows"]
    report(
        "dop853 with rows",
        f"{1e3 * rows:.2f} ms, {rows / seconds['dop853']:.2f}x without",
        "at most 2x",
    )


SPECTRUM = """
import time, pendula
lab = pendula.load("chain")
lab.lyapunov(1)
begun = time.process_time()
lab.lyapunov(1000)
print(time.process_time() - begun)
"""
COMMAND = """
import contextlib, io, sys, time
from pendula.cli import main
with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())), contextlib.suppress(SystemExit):
    main(sys.argv[1:])
print(time.process_time())
"""


def commands():
    """CPU time in a new process, the least of three"""
    with tempfile.TemporaryDirectory() as folder:

        def measure(what, *command, is_cold=False):
            caches = [tempfile.mkdtemp(dir=folder) if is_cold else folder for _ in range(3)]
            times = [last_line("-P", "-c", *command, PENDULA_CACHE=cache) for cache in caches]
            report(what, f"{min(times):.2f} s")

        measure("Lyapunov spectrum of three links, 1,000 s", SPECTRUM)
        for source in ("double-pendulum", "cart-pole", "double-spherical-pendulum"):
            run = COMMAND, "run", source, "--time", 1
            measure(f"run {source}, an empty cache", *run, is_cold=True)
            measure(f"run {source}, a warm cache", *run)


if __name__ == "__main__":
    run_sections(methods, commands)
