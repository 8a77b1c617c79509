"""Systems made of parts. Usage: python benchmarks/parts.py [SECTION ...]"""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pendula
from measuring import last_line, least_times, report, run_sections
from pendula.window.application import application
from support.display import start_display
from window import Install

LARGE = {"hanging-chain": 50, "fput": 64}


def chain(count):
    """A plane chain from joints, and its Lagrangian in the same angles, as one would write it."""
    values = {"g": 9.81, "l": 1, "m": 1, "a1": 0.6}
    link = {
        "each": f"i = 1..{count}",
        "name": "link[i]",
        "parent": "link[i-1]",
        "position": [0, 0, "if(i > 1, -l, 0)"],
        "hinge": "a[i]",
        "centre": [0, 0, "-l"],
        "mass": "m",
    }
    define = {
        f"A[i = 1..{count}]": "sum(a[j], j = 1..i)",
        f"x[i = 1..{count}]": "sum(l*sin(A[j]), j = 1..i)",
        f"z[i = 1..{count}]": "-sum(l*cos(A[j]), j = 1..i)",
    }
    lagrangian = f"sum(m*(x[i]_dot^2 + z[i]_dot^2)/2 - m*g*z[i], i = 1..{count})"
    written = pendula.build([f"a[1..{count}]"], values, define=define, lagrangian=lagrangian)
    return pendula.build([], values, bodies=[link]), written


def cart():
    values = {"g": 9.81, "l": 1, "m": 1, "M": 3, "a1": 1, "a2": -0.3}
    bob = {
        "each": "i = 1..2",
        "parent": "cart",
        "position": ["i - 1.5", 0, 0],
        "hinge": "a[i]",
        "centre": [0, 0, "-l"],
        "mass": "m",
    }
    lagrangian = (
        "(M + 2*m)*x_dot^2/2 + sum(m*l^2*a[i]_dot^2/2 + m*l*x_dot*a[i]_dot*cos(a[i])"
        " + m*g*l*cos(a[i]), i = 1..2)"
    )
    jointed = pendula.build([], values, bodies=[{"name": "cart", "slider": "x", "mass": "M"}, bob])
    return jointed, pendula.build(["x", "a1", "a2"], values, lagrangian=lagrangian)


def furuta():
    values = {"g": 9.81, "l": 1, "r": 0.7, "m": 1, "M": 2, "b": 2}
    arm = {"name": "arm", "hinge": "a", "axis": "z", "centre": ["r", 0, 0], "mass": "M"}
    bob = {
        "parent": "arm",
        "position": ["r", 0, 0],
        "hinge": "b",
        "axis": "x",
        "centre": [0, 0, "-l"],
        "mass": "m",
    }
    lagrangian = (
        "((M + m)*r^2 + m*l^2*sin(b)^2)*a_dot^2/2 + m*l^2*b_dot^2/2 + m*r*l*cos(b)*a_dot*b_dot"
        " + m*g*l*cos(b)"
    )
    written = pendula.build(["a", "b"], values, lagrangian=lagrangian)
    return pendula.build([], values, bodies=[arm, bob]), written


def joints():
    """100 s from joints, over the same from a Lagrangian written by hand: in CPU time, the least of many"""
    cases = {"two pendulums on a cart": cart, "Furuta's pendulum": furuta}
    cases |= {f"a chain of {count}": partial(chain, count) for count in (1, 2, 3, 4, 6, 16)}
    for label, build in cases.items():
        labs = build()
        ends = [lab.run(1)["energy"][-1] for lab in labs]
        assert abs(ends[0] - ends[1]) < 1e-9 * abs(ends[1]), "they are not one system"
        for rows, every in (("no rows", 100), ("a row every 0.01 s", 0.01)):
            works = {index: partial(lab.run, 100, every) for index, lab in enumerate(labs)}
            jointed, written = least_times(works, rounds=4).values()
            figure = f"{1e3 * jointed:.1f} ms / {1e3 * written:.1f} ms = {jointed / written:.2f}"
            report(f"{label}, {rows}", figure, "at most 1.2")


FIRST_ROW = """
import sys, pendula
pendula.load(sys.argv[1]).run(1e-6)
print(0)
"""


def large():
    """In the window at 1280x720, in a new install: from Open to the first frame, and then in play"""
    install = Install(is_release=False)
    with tempfile.TemporaryDirectory() as folder:
        start_display(folder)
        os.environ["PENDULA_STATE"] = folder
        app = application()  # noqa: F841  (it keeps the display open)
        for name, count in LARGE.items():
            path = Path(folder, f"{name}.toml")
            path.write_text(f'scene = "{name}"\n[values]\nN = {count}\n')
            opening, rate, speed = install.probe("play", path)
            report(f"{name} of {count}, the first time", f"{opening:.1f} s", "at most 10 s")
            figure = f"{rate:.0f} frames/s, at {speed:.0%} of its speed"
            report("  in play", figure, "at least 25, at 100%")
            report("  the second time", f"{install.probe('play', path)[0]:.1f} s")
            begun = time.perf_counter()
            last_line("-P", "-c", FIRST_ROW, path, PENDULA_CACHE=str(Path(folder, name)))
            report(
                "  Python's first row, with an empty cache", f"{time.perf_counter() - begun:.1f} s"
            )


if __name__ == "__main__":
    run_sections(joints, large)
