"""Orbits that belong with another: one lap of it, and those that split off it."""

from contextlib import suppress

import numpy as np

from pendula.analysis.periodic.closing import FAILURES, SAME, Orbit, orbit_from
from pendula.analysis.periodic.floquet import direction_of
from pendula.analysis.periodic.knots import at_zero, blank, knotted
from pendula.analysis.shooting import Knot

ASIDE = (
    0.002,
    0.008,
    0.03,
    0.1,
    0.3,
)  # of an orbit's extent: how far from it one that has split off is looked for


def one_lap(orbit: Orbit) -> Orbit | None:
    return orbit if orbit.laps == 1 else orbit_from(orbit.circuit, orbit.reknotted(laps=orbit.laps))


def split_off(orbit: Orbit, side: int) -> Orbit | None:
    """The orbit beside it, along its real multiplier nearest to `side`, 1 or -1. For -1 that has twice the period."""
    circuit, shooting = orbit.circuit, orbit.circuit.shooting
    real = [
        each.real
        for each in orbit.multipliers
        if not each.imag and each != 1 and 0.5 < side * each.real < 10
    ]
    if not real:
        return None
    critical = min(real, key=lambda each: abs(each - side))
    direction = direction_of(orbit.transitions, critical) * shooting.sizes
    knot = Knot(orbit.trial.shots[0].states[0])
    for share in ASIDE:
        with suppress(*FAILURES):
            like = blank(circuit, orbit.period * (1 if side > 0 else 2), orbit.value)
            aside = shooting.knot(
                knot, knot.state[shooting.places] + share * (orbit.extent or 3) * direction
            )
            if aside.time:  # a path begins where the period does
                aside = at_zero(circuit.path_from(aside, orbit.cycle)(np.array([orbit.period]))[0])
            found = orbit_from(circuit, knotted(circuit, circuit.path_from(aside, like), like))
            if (
                found
                and found.laps == 1
                and not is_same(found, orbit)
                and _is_beside(found, orbit, critical)
            ):
                return found
    return None


def _is_beside(found: Orbit, parent: Orbit, critical: float) -> bool:
    """Newton's method may have strayed to a stranger. Just after the split, the two are about as near to neutral."""
    distance = found.circuit.shooting.apart(found.states, parent.states[0]).min()
    is_neutral = (np.abs(found.multipliers - 1) < 0.8).sum() > found.circuit.is_free(found.cycle)
    return bool(
        (parent.is_rest or distance < 0.3 * parent.extent)
        and (is_neutral or abs(abs(critical) - 1) > 0.06)
    )


def is_same(one: Orbit, other: Orbit) -> bool:
    """By their periods and multipliers, which do not depend on where they start. Mirror images are the same."""
    first, second = one.multipliers, other.multipliers
    is_alike = len(first) == len(second) and np.allclose(first, second, rtol=SAME, atol=SAME)
    return is_alike and abs(one.period - other.period) < SAME * one.period
