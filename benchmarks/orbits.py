"""Periodic orbits. Usage: python benchmarks/orbits.py [SECTION ...]

Times are CPU time, without compiling, the least of two runs.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pendula
from measuring import least_times, report, run_sections
from support.oscillators import DOUBLINGS, TAYLOR


def timed(lab, *arguments):
    with warnings.catch_warnings(action="ignore", category=pendula.PendulaWarning):
        work = partial(lab.orbit, *arguments)
        return work(), f"{least_times({'orbit': work}, 2)['orbit']:.2f} s"


def single():
    """One orbit, from the gallery's start"""
    for name, guess, period in (
        ("figure-eight", 6.3, 6.32591398),
        ("lorenz", 1.56, 1.558652210716),
    ):
        found, time = timed(pendula.load(name), guess)
        report(name, f"period {found['period']:.12f}, {time}", f"{period}")


def doublings():
    """The driven pendulum in Taylor's form, from rest at -90°, over gamma=1.06:1.083"""
    for index, expected in enumerate(DOUBLINGS):
        found, time = timed(TAYLOR, 2**index, "gamma=1.06:1.083")
        report(
            f"period {2**index}", f"{found['bifurcations'][-1]['value']:.8f}, {time}", f"{expected}"
        )


if __name__ == "__main__":
    run_sections(single, doublings)
