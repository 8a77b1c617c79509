"""Friction and contacts, beside MuJoCo. Usage: python benchmarks/contacts.py [SECTION ...]"""

import math
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np
from scipy.optimize import brentq

import pendula
from measuring import least_times, report, run_sections
from support.piles import Pile
from support.rough import ACROSS, BALL, INCLINE, LADDER, ROCKING, lab

G = 9.81
FOURTH_IMPACT = 2.04846821196


class Problem(NamedTuple):
    """`ours` and `theirs` give the answer from our last row, and from MuJoCo's state."""

    lab: pendula.Lab
    seconds: float
    right: list[float]
    ours: Callable
    theirs: Callable


def velocity_across(seconds):
    """With tan α = μ, the speed is 1 / (1 + cos φ) at the angle φ from straight down the slope."""
    pull = G * math.sin(math.atan(0.3))

    def lateness(log_tangent):  # of φ / 2
        return ((1 - math.exp(2 * log_tangent)) / 2 - log_tangent) / (2 * pull) - seconds

    tangent = math.exp(brentq(lateness, -100, 0, xtol=1e-15))
    return [tangent, (1 - tangent**2) / 2]


def fourth_impact(block):
    for side in (1, -1, 1, -1):
        run = block.run(3, until=f"{side}*block_angle < 1e-13")
        block = run.end.run(run["t"][-1] + 0.1).end
    return [run["t"][-1]]


def problems():
    spinning = lab(BALL, ball_x_dot=2, ball_wx=30, ball_wy=-20, ball_wz=5)
    return {
        "incline": Problem(
            lab(INCLINE, alpha=math.radians(30)),
            2,
            [-2.40296419467],
            lambda run: [run["s"][-1]],
            lambda data: data.qpos[:1],
        ),
        "across": Problem(
            lab(ACROSS),
            5,
            velocity_across(5),
            lambda run: [run["x_dot"][-1], run["y_dot"][-1]],
            lambda data: data.qvel[:2],
        ),
        "bowled": Problem(
            lab(BALL),
            2,
            [7.66294285298],
            lambda run: [run["ball_x"][-1]],
            lambda data: data.qpos[:1],
        ),
        "spinning": Problem(
            spinning,
            2,
            [2.13035428239, -1.40223428821],
            lambda run: [run["ball_x"][-1], run["ball_y"][-1]],
            lambda data: data.qpos[:2],
        ),
        "ladder": Problem(
            lab(LADDER),
            0.5,
            [0.847963739935],
            lambda run: [run["theta"][-1]],
            lambda data: data.qpos[2:],
        ),
        "rocking": Problem(
            lab(ROCKING), 2.1, [FOURTH_IMPACT], lambda run: fourth_impact(lab(ROCKING)), None
        ),
    }


def textbook():
    """Errors and CPU time, beside MuJoCo with careful settings."""
    if not find_spec("mujoco"):
        report("MuJoCo", "not installed", 'pip install -e ".[benchmark]"')
        return
    from peers.mujoco_contacts import Simulation

    for name, problem in problems().items():
        peer = Simulation(name)
        works = {
            "ours": lambda problem=problem: problem.lab.run(problem.seconds, every=problem.seconds),
            "theirs": lambda problem=problem, peer=peer: peer.run(problem.seconds),
        }
        ours = problem.ours(works["ours"]())
        theirs = problem.theirs(works["theirs"]()) if problem.theirs else [peer.time_of_turn(4)]
        our_error, their_error = (math.dist(found, problem.right) for found in (ours, theirs))
        times = least_times(works, rounds=5)
        errors = f"{our_error:.0e} against {their_error:.0e}: {their_error / our_error:.0e} times"
        report(f"{name}: error", errors, "at least 1e4 times less")
        share = times["ours"] / times["theirs"]
        spent = f"{1e3 * times['ours']:.2f} ms against {1e3 * times['theirs']:.1f}: {share:.2f}"
        report(f"{name}: time", spent, "at most 0.5")


def pace_of(moment, seconds):
    """The CPU time of the whole run, and that of its busiest second, after a run that compiles."""
    moment.run(1e-3)
    spent = []
    for second in range(1, seconds + 1):
        begun = time.process_time()
        moment = moment.run(second, every=1 / 60).end
        spent.append(time.process_time() - begun)
    return sum(spent), max(spent)


def piles():
    """CPU time for 5 s of motion, and for its busiest second."""
    whole, busiest = pace_of(pendula.load("dominoes"), 5)
    report("the gallery's dominoes", f"{whole:.2f} s, {busiest:.2f} s", "at most 5 and 1")
    discs = Pile("xz", [("sphere", [radius]) for radius in np.linspace(0.09, 0.14, 10).tolist()])
    paces = [pace_of(discs.lab(seed), 5) for seed in range(12)]
    for label, summary in (("median", np.median), ("worst", np.max)):
        whole, busiest = summary(paces, axis=0)
        figure = f"{whole:.2f} s, {busiest:.2f} s"
        report(f"ten discs thrown into a box, {label} of 12", figure, "at most 5 and 1")


if __name__ == "__main__":
    run_sections(textbook, piles)
