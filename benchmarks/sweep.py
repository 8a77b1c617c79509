"""Times every command, every method of `Lab` and every instrument, and lists the slowest first.

Usage: python benchmarks/sweep.py [--release] [--limit SECONDS] [WORD ...]

An entry is run if its name has every WORD, as in `python fit` or `command links`. Each runs twice,
and all share one cache that starts empty. So the first time includes whatever no earlier entry has
compiled. Times are by the clock, and "CPU" is that of the second time.
"""

import argparse
import math
import multiprocessing
import os
import shlex
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from measuring import unpack_release

ROOT = Path(__file__).resolve().parents[1]
SIZE = (640, 360)
PAST_LIMIT = "Past the limit"
TIMES = [row / 50 for row in range(500)]
CHIRP = {"t (s)": TIMES, "y": [0.5 * math.sin(t + t * t / 2) for t in TIMES]}  # which nothing fits


class Case(NamedTuple):
    """A file in systems/, with a coordinate, a parameter, its range, and an orbit's rough period."""

    name: str
    coordinate: str
    parameter: str
    over: str
    period: str

    @property
    def source(self):
        return ROOT / "benchmarks" / "systems" / f"{self.name}.toml"


CASES = [
    Case("ship", "x", "k", "k=1:2", "2*pi/w"),
    Case("spring", "x", "k", "k=50:60", "2.3"),
    Case("rattle", "x", "k", "k=3.5:4.5", "2*pi/w"),
    Case("linkage", "x", "k", "k=1:2", "1.6"),
    Case("links", "theta1", "l1", "l1=0.8:1.2", "5"),
]
COMMAND_CASES = [CASES[0], CASES[-1]]  # the smallest and the largest

PHONE = "'{root}/examples/phone.csv'"

# In both tables, a name with a dash is a further use of the same command or method.
COMMANDS = {
    "list": "",
    "doctor": "",
    "data": PHONE,
    "orbit-stiff": "'{root}/benchmarks/systems/relaxation.toml' --period 146.7",
    "fit-wrong-rate": f"pendulum {PHONE} --match 2=theta_dot --free l --rate 0.02",
    "fit-controller-on": f"cart-pole {PHONE} --match 2=phi_dot --free l --from 3",
    "equations": "'{case.source}'",
    "run": "'{case.source}' --time 100 -o run.csv",
    "lyapunov": "'{case.source}' --time 100",
    "section": "'{case.source}' --time 1000 -o section.png",
    "bifurcation": "'{case.source}' --over {case.over} --of {case.coordinate} --count 20 -o b.png",
    "orbit": "'{case.source}' --period {case.period}",
    "linearize": "'{case.source}'",
    "fit": "'{case.source}' {case.name}.csv --match y={case.coordinate} --free {case.parameter}",
    "map": "'{case.source}' --size 32 --time 5 -o map.png",
    "shot": "'{case.source}' --time 1 --size 640x360 -o shot.png",
    "record": "'{case.source}' --time 0.5 --size 640x360 -o film.mp4",
    "record-model": "'{case.source}' --time 0.5 -o model.glb",
    "record-page": "'{case.source}' --time 5 -o page.html",
}

METHODS = {
    "values": lambda lab, case: lab.values,
    "settings": lambda lab, case: lab.settings,
    "state_names": lambda lab, case: lab.state_names,
    "set": lambda lab, case: lab.set(**{case.parameter: 1.05 * lab.values[case.parameter]}),
    "save": lambda lab, case: lab.save("saved.toml"),
    "equations": lambda lab, case: lab.equations().accelerations,
    "run": lambda lab, case: lab.run(100),
    "run-plot": lambda lab, case: lab.run(100).plot().figure.savefig("plot.png"),
    "run-save": lambda lab, case: lab.run(100).save("run.csv"),
    "controlled_by": lambda lab, case: balanced_cart_pole().run(10),
    "stepper": lambda lab, case: repeat(partial(lab.stepper().step, 0.01)),
    "rhs": lambda lab, case: repeat(partial(lab.rhs(), 0, start_of(lab))),
    "ensemble": lambda lab, case: lab.ensemble(10, 0.1, **hundred_starts(lab, case)),
    "horizon": lambda lab, case: lab.horizon(100),
    "lyapunov": lambda lab, case: lab.lyapunov(300),
    "section": lambda lab, case: lab.section(3000),
    "section-orbits": lambda lab, case: lab.section(300, orbits=10).save("section.png"),
    "bifurcation": lambda lab, case: lab.bifurcation(case.over, case.coordinate, count=40),
    "orbit": lambda lab, case: lab.orbit(case.period),
    "orbit-over": lambda lab, case: lab.orbit(case.period, case.over),
    "linearize": lambda lab, case: lab.linearize(),
    "fit": lambda lab, case: lab.fit(f"{case.name}.csv", {"y": case.coordinate}, case.parameter),
    "fit-poor": lambda lab, case: lab.fit(CHIRP, {"y": case.coordinate}, case.parameter),
    "map": lambda lab, case: lab.map(size=32, time=5),
    "shot": lambda lab, case: lab.shot(1, SIZE),
    "burst": lambda lab, case: lab.burst("burst.png", 3, size=SIZE),
    "record": lambda lab, case: lab.record("film.mp4", 0.5, size=SIZE),
    "save_model": lambda lab, case: lab.save_model("model.glb", 1),
    "view": lambda lab, case: lab.view().close(),
}

# The window's tabs that work by themselves. Fit does what `Lab.fit` does, and `open` is the window.
INSTRUMENTS = ["open", "Lyapunov", "Section", "Bifurcation", "Modes"]


def repeat(call):
    for _ in range(1000):
        call()


def start_of(lab):
    return [lab.values[name] for name in lab.state_names]


def hundred_starts(lab, case):
    return {case.coordinate: [lab.values[case.coordinate] + step / 1000 for step in range(100)]}


def balanced_cart_pole():
    import pendula

    return pendula.load("cart-pole").controlled_by(lambda lean, phi_dot: -40 * lean - 8 * phi_dot)


@cache
def lab_of(case):
    import pendula

    return pendula.load(case.source)


def write_recording(case):
    """Ten seconds of one coordinate, with noise, and with the parameter 10% above its guess."""
    import numpy as np

    lab = lab_of(case)
    rows = lab.set(**{case.parameter: 1.1 * lab.values[case.parameter]}).run(10, 0.02)
    measured = np.random.default_rng(0).normal(rows[case.coordinate], 0.005)
    table = np.column_stack([rows["t"], measured])
    unit = "m" if case.name in ("ship", "rattle") else "rad"
    np.savetxt(f"{case.name}.csv", table, delimiter=",", header=f"t (s),y ({unit})", comments="")


def run_command(name, case, limit):
    words = shlex.split(COMMANDS[name].format(case=case, root=ROOT))
    command = [sys.executable, "-m", "pendula", name.partition("-")[0], *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=limit, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])


def call_method(name, case, limit):
    METHODS[name](lab_of(case), case)


@cache
def user():
    sys.path.append(str(ROOT / "tests"))
    from support.display import User, start_display

    start_display(Path.cwd())
    from pendula.files.sources import open_source
    from pendula.window.application import application

    app = application()
    from pendula.window.main_window import MainWindow

    return User(MainWindow(open_source("pendulum"))), app


def open_instrument(name, case, limit):
    """Until the scene plays, or until the tab has its first result."""
    person, _ = user()
    dock = person.window.dock
    if name == "open":
        dock.hide()
        person.open(str(case.source))
        return
    dock.show()
    tabs = dock.tabs
    pane = tabs.panes[name]
    earlier = pane.worker
    pane.restart()
    tabs.setCurrentWidget(pane)
    person.until(lambda: pane.worker is not earlier and (pane.worker.updates or pane.worker.fault))


def entries():
    """By name: the function that does it, what it is to do, and the system."""
    table = {}
    for name, words in COMMANDS.items():
        if "{case" not in words:
            table[f"command {name}"] = (run_command, name, None)
    for case in COMMAND_CASES:
        for name, words in COMMANDS.items():
            if "{case" in words:
                table[f"command {name} {case.name}"] = (run_command, name, case)
    for case in CASES:
        for name in METHODS:
            if name != "controlled_by" or case is CASES[0]:
                table[f"python {name} {case.name}"] = (call_method, name, case)
    for case in COMMAND_CASES:
        for name in INSTRUMENTS:
            table[f"window {name.lower()} {case.name}"] = (open_instrument, name, case)
    return table


def untimed():
    """The commands and the public members of `Lab` that have no entry."""
    from pendula import Lab, cli

    commands = cli.COMMANDS.keys() - COMMANDS.keys() - set(INSTRUMENTS)
    members = {name for name in dir(Lab) if not name.startswith("_")}
    return sorted(commands | (members - METHODS.keys()))


def begin_worker(folder, app):
    os.chdir(folder)
    os.environ |= {"PENDULA_CACHE": f"{folder}/cache", "PENDULA_STATE": f"{folder}/state"}
    os.environ |= {"PYTHONPATH": app, "MPLBACKEND": "agg"}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile its source
    sys.path.insert(0, app)
    warnings.simplefilter("ignore")


def timed(work, name, case, limit):
    """The seconds by the clock and of CPU, and any refusal, since that is an answer too."""
    begun = time.perf_counter()
    cpu_before = sum(os.times()[:4])
    refusal = ""
    try:
        work(name, case, limit)
    except subprocess.TimeoutExpired:
        refusal = PAST_LIMIT
    except Exception as error:
        refusal = f"{type(error).__name__}: {error}".removeprefix("RuntimeError: pendula: ")
    return time.perf_counter() - begun, sum(os.times()[:4]) - cpu_before, refusal


class Worker:
    """A process that has one version of Pendula. It is replaced if an entry outlasts the limit."""

    def __init__(self, folder, app, limit):
        folder.mkdir()
        self.new_pool = partial(
            multiprocessing.get_context("spawn").Pool, 1, begin_worker, (folder, app)
        )
        self.pool = self.new_pool()
        self.limit = limit
        self.section = None

    def restart(self):
        self.pool.terminate()
        self.pool = self.new_pool()

    def twice(self, work, name, case):
        if self.section not in (None, work):
            self.restart()  # since the window needs its display before Qt has started
        self.section = work
        if work is open_instrument and name != "open":
            self.pool.apply(timed, (work, "open", case, self.limit))
        elif name == "fit":
            self.pool.apply(write_recording, (case,))
        elif work is call_method:
            self.pool.apply(timed, (work, "values", case, self.limit))
        first = self.once(work, name, case)
        if first[0] >= self.limit:
            return first[0], *first
        return first[0], *self.once(work, name, case)

    def once(self, work, name, case):
        pending = self.pool.apply_async(timed, (work, name, case, self.limit))
        try:
            return pending.get(self.limit + 1)
        except multiprocessing.TimeoutError:
            self.restart()
            return self.limit, math.nan, PAST_LIMIT


def line_of(name, ours, release=None):
    first, second, cpu, refusal = ours
    line = f"{name:<32}{first:8.2f}{second:8.2f}{cpu:8.2f}"
    if release:
        line += f"{release[0]:9.2f}{release[1]:8.2f}{second / release[1]:8.2f}"
        if release[3] and not refusal:
            refusal = f"Release: {release[3]}"
    return f"{line}  {refusal[:60]}".rstrip()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="only entries whose names have all of these")
    parser.add_argument("--release", action="store_true", help="run the release in turn")
    parser.add_argument("--limit", type=float, default=30, help="seconds, for each entry")
    options = parser.parse_args()
    if missing := untimed():
        sys.exit(f"These have no entry: {', '.join(missing)}.")
    chosen = {
        name: entry
        for name, entry in entries().items()
        if all(word in name for word in options.words)
    }
    if not chosen:
        sys.exit(f"No entry has those words. The entries are: {', '.join(entries())}.")

    results = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary)
        workers = [Worker(folder / "ours", str(ROOT / "app"), options.limit)]
        if options.release:
            workers.append(Worker(folder / "old", unpack_release(folder / "code"), options.limit))
        for name, entry in chosen.items():
            results[name] = [worker.twice(*entry) for worker in workers]
            print(line_of(name, *results[name]), file=sys.stderr, flush=True)
        for worker in workers:
            worker.pool.terminate()

    heading = f"\n{'Slowest first':<32}{'first':>8}{'second':>8}{'CPU':>8}"
    if options.release:
        heading += f"{'release':>9}{'second':>8}{'ratio':>8}"
    print(heading)
    for name in sorted(results, key=lambda name: -results[name][0][1]):
        print(line_of(name, *results[name]))


if __name__ == "__main__":
    main()
