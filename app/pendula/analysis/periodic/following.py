"""An orbit over a range of a parameter: where to begin, its branch, and the stable orbits that take over from it."""

import math
from contextlib import suppress
from functools import cache

from pendula.analysis.energy import keeps_energy
from pendula.analysis.periodic.branch import Branch
from pendula.analysis.periodic.circuit import Circuit
from pendula.analysis.periodic.closing import Orbit
from pendula.analysis.periodic.crossing import BRANCH, DOUBLING, Crossing
from pendula.analysis.periodic.relatives import one_lap, split_off
from pendula.analysis.periodic.search import Search
from pendula.analysis.periodic.timing import Timing
from pendula.errors import InputError, PendulaError, listed, quoted, unknown
from pendula.experiment.experiment import Experiment
from pendula.progress import Progress

STARTS = (
    0.0,
    0.5,
    1.0,
    0.25,
    0.75,
)  # shares of the range, which are tried in turn after the experiment's own value
MOST_SUCCESSORS = 4
OWN_SHARE = 0.5  # of the progress. The successors have the rest.
LONGEST_SUCCESSOR = 200  # in the system's own time


class Following:
    """The parameter `name` goes from `first` to `last`. `orbit` is where the work began."""

    def __init__(
        self,
        experiment: Experiment,
        period: float,
        name: str,
        first: float,
        last: float,
        progress: Progress,
    ) -> None:
        if name not in experiment.axis_names:
            raise unknown("parameter", name, experiment.axis_names)
        self.name, self.first, self.last, self._progress, self._share = (
            name,
            first,
            last,
            progress,
            0.0,
        )
        self._at = cache(lambda value: experiment.changed({name: value}))
        for end in (first, last):
            self._at(end)  # this refuses one that is not possible
        usual = self._at(first + (last - first) / math.e)  # no special value, such as 0
        self._timing = Timing(usual, name)
        self._keeps_energy = keeps_energy(usual) and not (
            self._timing.is_driven or self._timing.clock
        )
        if name in experiment.start and not self._keeps_energy:
            raise InputError(
                f"{quoted(name)} is a start value, which moves an orbit only if energy is kept. Choose a parameter.",
                key="over",
            )
        self._own, self._period, self._drives = experiment.values[name], period, 0
        if self._timing.is_driven:
            # The period may be meant at any of these. The experiment's own comes first only if it is in the range.
            values = sorted(
                filter(self._has_drive, (self._own, first, last)),
                key=lambda each: not self._is_inside(each),
            )
            self._drives = self._timing.drives_in(period, *values or [first])
        self.orbit = self._begun()

        back, on = (self._branch(self.orbit, *ends) for ends in ((first, last), (last, first)))
        onward = list(on.crossings())
        backward = [] if on.is_loop else list(back.crossings())
        self.crossings = [*backward[::-1], *onward]
        self.orbits = [*back.orbits[:0:-1], *on.orbits]
        self.stops = [each.stop for each in (back, on) if each.stop]
        lost = next((each for each in onward if each.ends_stability), None)
        self.successors: list[Crossing] = []  # where each of them loses its stability in turn
        for count in range(MOST_SUCCESSORS):
            if not lost or lost.period > LONGEST_SUCCESSOR * usual.scales.time / 2:
                break
            self._share = OWN_SHARE + (1 - OWN_SHARE) * count / MOST_SUCCESSORS
            orbit = _successor(lost)
            if lost := self._loss(orbit) if orbit and orbit.is_stable else None:
                self.successors.append(lost)

    def _has_drive(self, value: float) -> bool:
        with suppress(InputError):
            return bool(self._timing.drive(value))
        return False

    def _branch(self, orbit: Orbit, end: float, behind: float) -> Branch:
        def report(value: float) -> None:
            self._share = max(
                self._share,
                OWN_SHARE * min(abs((value - orbit.value) / (self.last - self.first)), 1),
            )

        return Branch(orbit, end, behind, report)

    def _loss(self, orbit: Orbit) -> Crossing | None:
        """Where a stable orbit first ceases to be so."""
        return next(self._branch(orbit, self.last, self.first).crossings(), None)

    def _search(self, value: float) -> Search:
        span = abs(self.last - self.first)
        circuit = Circuit(
            self._at(value),
            self._timing,
            self._keeps_energy,
            lambda: self._progress(self._share),
            self.name,
            span,
        )
        return Search(
            circuit, self._drives * self._timing.drive(value) if self._drives else self._period
        )

    def _begun(self) -> Orbit:
        """An orbit that the start is on is the one that is meant. Failing that, a stable one is, and then any."""
        outside, searches = None, list[Search]()
        with suppress(InputError):
            outside = None if self._is_inside(self._own) else self._search(self._own)
        if outside and (orbit := self._carried(outside.near())):
            return orbit
        for value in self._starts():
            searches.append(search := self._search(value))
            if orbit := search.near():
                return orbit
            if (
                (orbit := search.best())
                and orbit.laps == 1
                and (orbit.is_stable or self._keeps_energy)
            ):
                return orbit
            for each in search.found:
                if each.laps > 1 and each.is_stable and (orbit := self._doubled(each)):
                    return orbit
        if found := sorted(
            filter(None, (each.choice() for each in searches)), key=lambda each: each.laps > 1
        ):
            return found[0]
        if outside and (orbit := self._carried(outside.best())):
            return orbit
        values = listed([f"{each.circuit.value:z.6g}" for each in searches])
        raise PendulaError(f"At {self.name} = {values}: {searches[0].failure()}")

    def _is_inside(self, value: float) -> bool:
        return min(self.first, self.last) <= value <= max(self.first, self.last)

    def _starts(self) -> list[float]:
        """Not where friction vanishes: there is a whole family of orbits there, which no branch leaves."""
        others = [self.first * (1 - share) + self.last * share for share in STARTS]
        values = filter(self._is_inside, dict.fromkeys([self._own, *others]))
        is_any = self._keeps_energy or self._timing.is_driven
        return [each for each in values if is_any or not keeps_energy(self._at(each))] or [
            self.first
        ]

    def _carried(self, orbit: Orbit | None) -> Orbit | None:
        """Into the range."""
        if not orbit:
            return None
        end = min(self.first, self.last, key=lambda each: abs(each - orbit.value))
        span, orbit.circuit.span = orbit.circuit.span, abs(end - orbit.value)
        branch = Branch(orbit, end, 2 * orbit.value - end, lambda value: None, locates=False)
        list(branch.crossings())
        orbit.circuit.span = span
        return None if branch.stop else branch.orbits[-1]

    def _doubled(self, repeated: Orbit) -> Orbit | None:
        """The orbit of the whole period, which a stable shorter one gives way to further along the range."""
        laps = repeated.laps
        orbit = one_lap(repeated) if laps & (laps - 1) == 0 else None
        for _ in range(laps.bit_length() + 1):
            if not (orbit and (lost := self._loss(orbit)) and (orbit := _successor(lost))):
                return None
            if (laps := laps // (2 if lost.kind == DOUBLING else 1)) == 1:
                return orbit
        return None


def _successor(lost: Crossing) -> Orbit | None:
    return (
        split_off(lost.beyond, -1 if lost.kind == DOUBLING else 1)
        if lost.kind in (DOUBLING, BRANCH)
        else None
    )
