"""Fits. Usage: python benchmarks/fits.py [SECTION ...]"""

import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pendula
from measuring import last_line, report, run_sections
from support import made_up, real_swings
from support.paths import MEASURED

RECORDS = 100


def swing():
    """A real double pendulum's first 10 s, by the whole command, from guesses 30% off"""
    if not MEASURED.exists():
        return report("skipped", f"there is no {MEASURED}")
    command = [
        "-m",
        "pendula",
        "fit",
        "double-pendulum",
        MEASURED / "swing_67deg.csv",
        "--to",
        10,
        "--json",
    ]
    command += [f"--match={each}" for each in real_swings.MATCH] + [
        f"--free={each}" for each in real_swings.FREE
    ]
    command += [f"--set={name}={value}" for name, value in real_swings.guesses(0).items()]
    with tempfile.TemporaryDirectory() as cache:
        for label in ("with an empty cache", "again"):
            begun = time.perf_counter()
            found = last_line(*command, PENDULA_CACHE=cache)
            report(f"time, {label}", f"{time.perf_counter() - begun:.1f} s", "10 s")
    lab = pendula.load(
        "double-pendulum", **real_swings.PUBLISHED | found["values"] | found["start"]
    )
    unseen = lab.set(**real_swings.UNSEEN_START)
    for file, each, target in (
        ("swing_67deg.csv", lab, "0.5°"),
        ("swing_18deg.csv", unseen, "0.85°"),
    ):
        misses = real_swings.misses(each, file)
        report(
            f"RMS on {file}",
            f"{np.sqrt(np.mean(misses**2)):.3f}°, by arm {misses.round(3)}",
            target,
        )


def _timed(kind, seed):
    warnings.simplefilter("ignore", pendula.PendulaWarning)
    begun = time.process_time()
    return made_up.scores(kind, 1000 + seed), time.process_time() - begun


def coverage():
    """Made-up records from guesses 30% off. One converges if every value is within five deviations of the truth"""
    with ProcessPoolExecutor() as pool:
        for kind in made_up.KINDS:
            scores, times = zip(*pool.map(_timed, [kind] * RECORDS, range(RECORDS)), strict=True)
            good = np.array(
                [each for each in scores if each is not None and np.abs(each).max() < 5]
            )
            refused = sum(each is None for each in scores)
            figures = f"{len(good)} of {RECORDS} ({refused} refused), {np.mean(np.abs(good) < 2):.1%} within two"
            report(kind.__doc__, f"{figures}, median {np.median(times):.1f} s", "95, 88% to 99%")


if __name__ == "__main__":
    warnings.simplefilter("ignore", pendula.PendulaWarning)
    run_sections(swing, coverage)
