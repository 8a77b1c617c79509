"""Bifurcations between two neighbouring orbits of a branch: where a multiplier crosses the unit circle."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pendula.analysis.periodic.closing import Orbit, closed
from pendula.analysis.periodic.floquet import NEUTRAL, growing
from pendula.simulation.run import Array

FOLD, DOUBLING, BRANCH, TORUS = "fold", "period-doubling", "branch", "torus"
JUMP = "jump"  # no bifurcation of a smooth system: the multiplier leaps the circle, as when a contact is grazed

LOCATED = 1e-9  # of a large change
CLEAR = 0.05  # how far a multiplier may be beyond the circle for the orbit that has split off to be still close
WATCHED = 0.35  # a multiplier this near to ±1 could pass it and come back within a step


class Crossing(NamedTuple):
    kind: str
    value: float
    period: float
    beyond: Orbit  # a little to the side where the multiplier is outside
    ends_stability: bool


def earned(value: float, span: float, share: float = LOCATED) -> float:
    """Without the digits that are finer than it is known, so that 0 is not given as 3e-12."""
    return round(value, -math.ceil(math.log10(share * span))) + 0.0


def _outside(orbit: Orbit, margin: float = NEUTRAL) -> tuple[int, int]:
    """It changes at a crossing, and not where two multipliers meet."""
    found = growing(orbit.multipliers, margin)
    return len(found), int(np.count_nonzero(found.real < 0)) % 2


class Step(NamedTuple):
    """Along a branch, between two orbits with the same knots. `normal` is its direction."""

    first: Orbit
    last: Orbit
    normal: Array
    length: float
    turns_back: bool  # in the parameter

    def orbit_between(self, one: Orbit, other: Orbit, share: float = 0.5) -> Orbit | None:
        circuit = one.circuit
        guess = circuit.moved(one.cycle, share * circuit.between(one.cycle, other.cycle))
        trial = closed(circuit, guess._replace(reach=self.first.cycle.reach), self.normal, 12)
        return trial and Orbit(circuit, trial)

    def crossings(self) -> Iterator[Crossing]:
        """In order."""
        first, last = self.first, self.last
        if _outside(first) != _outside(last):
            yield from self._bisected(first, last)
        elif inside := self._inside_tongue(-1) or self._inside_tongue(1):
            yield from (*self._bisected(first, inside), *self._bisected(inside, last))

    def _bisected(self, one: Orbit, other: Orbit) -> Iterator[Crossing]:
        # Without friction multipliers lie on the circle, and rounding would take them in and out.
        others = np.concatenate([each.multipliers[each.multipliers != 1] for each in (one, other)])
        margin = NEUTRAL if (np.abs(np.abs(others) - 1) <= NEUTRAL).any() else 0.0
        length, beyond, was_stable = self.length, None, one.is_stable
        if _outside(one, margin) == _outside(other, margin):
            return
        while True:
            low, high = sorted((one, other), key=lambda each: _outside(each, margin))
            critical = growing(high.multipliers, margin)[-1]
            beyond = beyond or (high if abs(critical) < 1 + CLEAR else None)
            if length < LOCATED or not (middle := self.orbit_between(one, other)):
                break
            before, here, after = (_outside(each, margin) for each in (one, middle, other))
            if before != here != after and length > 1e-5:
                yield from (*self._bisected(one, middle), *self._bisected(middle, other))
                return
            one, other, length = (
                (middle, other, length / 2) if here == before else (one, middle, length / 2)
            )
        if abs(critical) > 1 + (1e-2 if length < LOCATED else CLEAR):
            kind = JUMP
        elif abs(critical.imag) > 1e-4:
            kind = TORUS
        else:
            kind = DOUBLING if critical.real < 0 else FOLD if self.turns_back else BRANCH
        yield Crossing(kind, (low.value + high.value) / 2, low.period, beyond or high, was_stable)

    def _inside_tongue(self, side: int) -> Orbit | None:
        """An orbit on the way whose multiplier has gone past `side`, as in a narrow zone of parametric resonance."""
        from scipy.optimize import minimize_scalar

        ends, seen = (self.first, self.last), list[Orbit]()
        nearest = [
            min(each.multipliers[each.multipliers != 1], key=lambda x: abs(x - side), default=0)
            for each in ends
        ]
        if not all(abs(each - side) < WATCHED and each.imag for each in nearest):
            return None

        def test(orbit: Orbit) -> float:
            """Smooth, and zero where a multiplier is `side`."""
            return float(np.prod(orbit.multipliers[orbit.multipliers != 1] - side).real)

        def at(share: float) -> float:
            if orbit := self.orbit_between(*ends, share):
                seen.append(orbit)
            return test(orbit) / test(self.first) if orbit else 1.0

        middle, end = at(0.5), test(self.last) / test(self.first)
        parabola = np.polyval(np.polyfit([0, 0.5, 1], [1, middle, end], 2), np.linspace(0, 1, 101))
        if 0 < parabola.argmin() < 100 and parabola.min() < 0.1 * max(1, end):
            minimize_scalar(at, bounds=(0, 1), options={"xatol": 1e-4})
        return next((each for each in seen if _outside(each) != _outside(self.first)), None)
