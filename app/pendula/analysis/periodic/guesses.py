"""Guesses at an orbit, from the motion that a start leads to."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from pendula.analysis.periodic.circuit import Circuit, Cycle, Path
from pendula.analysis.periodic.closing import FAILURES
from pendula.analysis.periodic.knots import at_zero, blank, knotted
from pendula.simulation.right_hand_side import right_hand_side
from pendula.simulation.run import Array

LEEWAY, WIDE_LEEWAY = (
    1.75,
    4,
)  # factors by which a guess at the period may be wrong, at first and once it has settled
SETTLING, LONGEST_SETTLING = 150, 10_000  # periods, and the system's own times
RETURNS = 4  # the closest in that run, which are tried
LOOKS = 48  # in a period, when looking for them
OTHERS = 8  # starts, if that run leads to no stable orbit
MOST_STEPS_BACK = 2000


def closest(distances: Callable[[Array], Array], time: float, width: float) -> float:
    """The time within about `width` of this one at which they are least."""
    for _ in range(6):
        before, here, after = distances(time + width * np.array([-1.0, 0, 1])) ** 2
        bend = before - 2 * here + after
        time += width * float(np.clip((before - after) / (2 * bend), -1, 1) if bend > 0 else 0)
        width /= 10
    return time


class Guesses:
    """From the circuit's start, at about the period of `like`. Each kind raises Diverged if the motion does."""

    def __init__(self, circuit: Circuit, like: Cycle) -> None:
        self._circuit, self._like, self._is_free = circuit, like, circuit.is_free(like)
        self._start, self._apart = circuit.shooting.start, circuit.shooting.apart
        self._path = circuit.path_from(self._start, like)
        self.reach, self.is_still = 1.0, False  # of the motion in its first period
        with suppress(*FAILURES):
            reach = circuit.extent(self._path(np.linspace(0, like.period, LOOKS)))
            self.reach, self.is_still = min(reach, 10) or 1.0, not reach

    def first(self) -> Iterator[Cycle]:
        return self._along(self._path, self._like)

    def _along(self, path: Path, like: Cycle, leeway: float = LEEWAY) -> Iterator[Cycle]:
        """A path's first period. If that may be any, it ends where the path comes back closest, or else as guessed."""
        for period in [*(self._returns(path, leeway) if self._is_free else ()), like.period]:
            yield knotted(self._circuit, path, blank(self._circuit, period, like.value))

    def _returns(self, path: Path, leeway: float) -> Iterator[float]:
        period = self._like.period
        count = int(4 * leeway * max(LOOKS, period / self._circuit.experiment.scales.time))
        states = path(times := np.linspace(0, leeway * period, count))
        distances = self._apart(states, states[0])
        low = 1 + np.flatnonzero(
            (distances[1:-1] < distances[:-2]) & (distances[1:-1] <= distances[2:])
        )
        low = low[times[low] > period / leeway]
        costs = distances[low] / np.maximum.accumulate(distances)[low] + 0.5 * np.abs(
            np.log(times[low] / period)
        )
        for time in times[low[np.argsort(costs)[:2]]].tolist():
            yield closest(lambda some: self._apart(path(some), states[0]), time, float(times[1]))

    def unstable(self) -> Iterator[Cycle]:
        """For an orbit that the motion leaves at once: the start held still, and the motion before the start."""
        circuit, system = self._circuit, self._circuit.experiment.system
        if not self._is_free:
            yield knotted(
                circuit, lambda times: np.tile(self._start.state, (len(times), 1)), self._like
            )
        is_plain = not (circuit.shooting.flow.memory or system.is_tied or system.chart)
        if is_plain and not circuit.keeps_energy and (path := self._path_before()):
            yield from self._along(path, self._like)

    def _path_before(self) -> Path | None:
        """Backwards in time, which the stepper cannot go, an orbit that repels attracts."""
        from scipy.integrate import DOP853, OdeSolution

        shooting, end = self._circuit.shooting, 3 * self._like.period
        start, sizes = self._start.state[shooting.places], shooting.sizes * self.reach
        solver = DOP853(
            right_hand_side(self._circuit.experiment), end, start, 0, rtol=1e-8, atol=1e-8 * sizes
        )
        times, pieces = [end], list[object]()
        while solver.status == "running":
            has_failed = solver.step() or not (np.abs(solver.y - start) < 100 * sizes).all()
            if has_failed or len(pieces) > MOST_STEPS_BACK:
                return None
            times.append(solver.t)
            pieces.append(solver.dense_output())
        solution = OdeSolution(times, pieces)
        return lambda some: np.array(
            [shooting.knot(self._start, each).state for each in solution(some).T]
        )

    @cached_property
    def _record(self) -> Array:
        """A long run, in which a transient dies. It has a row for each period of a drive, or else many a period."""
        circuit, period = self._circuit, self._like.period
        spacing = circuit.timing.step(period, self._like.value) or period / LOOKS
        periods = min(
            SETTLING // (3 if circuit.keeps_energy else 1),
            LONGEST_SETTLING * circuit.experiment.scales.time // period,
        )
        return self._path(
            spacing * np.arange(round(max(periods, 6) * period / spacing) + 1, dtype=np.float64)
        )

    @property
    def comes_to_rest(self) -> bool:
        return self._is_free and self._circuit.extent(self._record[-LOOKS:]) < 1e-3 * self.reach

    def elsewhere(self, like: Cycle) -> Iterator[Cycle]:
        """Under a drive: from where other starts settle. They are states of its own motion, at another phase."""
        circuit, drive = self._circuit, self._circuit.timing.drive(like.value)
        wait = drive * max(
            min(
                SETTLING // 3, LONGEST_SETTLING * circuit.experiment.scales.time // (OTHERS * drive)
            ),
            2,
        )
        for state in self._path(drive * (0.3 + 1.38 * np.arange(OTHERS, dtype=np.float64))):
            with suppress(*FAILURES):
                (settled,) = circuit.path_from(at_zero(state), like)(np.array([wait]))
                yield from self._along(circuit.path_from(at_zero(settled), like), like)

    def later(self, like: Cycle) -> Iterator[Cycle]:
        """With that cycle's period: from the end of the long run, and then where it came closest to repeating."""
        record = self._record

        def along(index: int, leeway: float = LEEWAY) -> Iterator[Cycle]:
            return self._along(self._circuit.path_from(at_zero(record[index]), like), like, leeway)

        if not self._is_free or self._circuit.extent(record[-LOOKS:]) > 1e-6 * self.reach:
            yield from along(-1, WIDE_LEEWAY)
        lag = round(like.period / record[1, 0])
        lags = range(int(0.85 * lag), int(1.15 * lag) + 1) if self._is_free else [lag]
        count = len(record) - lags[-1]

        def after(rows: int) -> Array:
            return self._apart(record[rows : rows + count], record[:count])

        misses = np.min([*map(after, lags)], axis=0)
        if self._is_free:  # or a motion that has died away would seem to repeat best
            swings = np.maximum(after(lag // 3), after(lag // 7))
            misses = np.where(swings > 1e-3 * self.reach, misses / (swings + 1e-300), np.inf)
        for _ in range(RETURNS):
            if misses[index := int(misses.argmin())] < np.inf:
                yield next(along(index))
                misses[max(index - count // 10, 0) : index + count // 10 + 1] = np.inf
