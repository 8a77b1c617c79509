"""The two ways in which a branch with no drive ends on an equilibrium: its orbits shrink to it, or run into it."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pendula.analysis.periodic.circuit import Cycle
from pendula.analysis.periodic.closing import FAILURES, FAINTEST, Orbit
from pendula.analysis.periodic.crossing import BRANCH, LOCATED, Crossing
from pendula.analysis.periodic.knots import blank, knotted

TURNS = 12  # of Newton's method, and of the secant's
LINEAR = 1e-3  # an orbit is a rest's small swing if their exponents agree to this share
LONGER = 1.25  # a factor in the period, over which the parameter is watched
LINGERS = (
    0.05  # of its extent: how far an orbit that all but stops would go in a period, at its slowest
)


def runs_into_rest(orbits: Sequence[Orbit], share: float) -> bool:
    """Whether the last one all but stops, and its period has lately grown within that share of the parameter's way."""
    last, values = orbits[-1], np.array([each.value for each in orbits])
    shorter = [i for i, each in enumerate(orbits) if LONGER * each.period < last.period]
    if not shorter or np.ptp(values[shorter[-1] :]) > share * np.ptp(values):
        return False
    moves = last.circuit.shooting.apart(last.states[1:], last.states[:-1])
    return bool(moves.min() * len(moves) < LINGERS * last.extent)


def hopf_point(orbit: Orbit) -> Crossing | None:
    """If the orbit is a small swing about a rest: the value near by at which such swings neither grow nor fade."""
    from scipy.optimize import newton

    circuit = orbit.circuit
    if circuit.keeps_energy:  # they never do either
        return None
    # A rest closes after any time. After a quarter of a lap, the swing's multipliers are far from 1 and each other.
    sample, time = circuit.timing.clock.get("sample_time"), orbit.period / 4
    like = blank(circuit, sample * math.ceil(time / sample) if sample else time, orbit.value)
    rest = knotted(circuit, lambda times: np.tile(orbit.states[0], (len(times), 1)), like, 1)
    with suppress(*FAILURES, RuntimeError):
        if abs(_exponent(orbit, rest) * orbit.period / math.tau - 1j) < LINEAR:
            size = circuit.span + abs(orbit.value)
            value = newton(
                lambda value: _exponent(orbit, rest._replace(value=value)).real,
                orbit.value,
                x1=orbit.value + 1e-7 * size,
                tol=LOCATED * size,
                maxiter=TURNS,
            )
            period = math.tau / _exponent(orbit, rest._replace(value=value)).imag
            return Crossing(BRANCH, float(value), period, orbit, False)
    return None


def _exponent(orbit: Orbit, rest: Cycle) -> complex:
    """Of the swing most like the orbit, about the rest near a cycle of one knot."""
    circuit, sizes = orbit.circuit, orbit.circuit.shooting.sizes
    for _ in range(TURNS):
        (gap,) = (trial := circuit.tried(rest)).gaps
        step = np.linalg.lstsq(
            (gap.by_shot + gap.by_knot)[:, : circuit.size] * sizes, -gap.miss, FAINTEST
        )[0]
        if trial.error < 1e-12:
            exponents = (
                np.log(np.linalg.eigvals(circuit.transitions(trial)[0]) + 1e-300j) / rest.period
            )
            return complex(exponents[np.abs(exponents - 1j * math.tau / orbit.period).argmin()])
        rest = circuit.moved(rest, np.append(step * sizes, [0, 0]))
    raise np.linalg.LinAlgError("There is no rest near by.")
