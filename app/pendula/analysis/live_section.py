"""A section whose orbits all grow together, and to which more can be added meanwhile."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from pendula.analysis.energy import keeps_energy, start_energy
from pendula.analysis.orbits import listed_orbits, spread_orbits
from pendula.analysis.section import Section, crossings, section_points
from pendula.dynamics.derivation import derive
from pendula.dynamics.rows import POTENTIAL
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array, Columns, Run

USUAL_POINTS, MOST_POINTS = 2500, 20_000  # of one orbit


def usual_time(experiment: Experiment, section: Section) -> float:
    """A round time in which an orbit crosses a thousand times or more."""
    return float(
        f"{USUAL_POINTS * (section.value if section.is_stroboscopic else 4 * experiment.scales.time):.1g}"
    )


class LiveSection:
    """One thread does its `work`. Another may read `orbits` and `points`, and `add` to them."""

    def __init__(
        self, experiment: Experiment, section: Section, axes: tuple[str, str], end: float
    ) -> None:
        self.experiment, self.section, self.axes, self._end = experiment, section, axes, end
        self.orbits, self.points = listed_orbits(experiment), list[Array]()
        self.energies: tuple[float, float] | None = (
            None  # a range that is worth trying, if the energy can be chosen
        )
        self._wanted = deque[int]()  # numbers of orbits that are still to be found
        self._later = (
            0 if experiment.section.starts else experiment.section.orbits - 1
        )  # once the first has ended

    @property
    def count(self) -> int:
        """Of its orbits, with those still to be found."""
        return len(self.orbits) + sum(self._wanted.copy()) + self._later

    @property
    def is_searching(self) -> bool:
        return self.count > len(self.orbits)

    def add(self, orbit: Experiment | int) -> None:
        """Or a number of them, where there are none yet."""
        if isinstance(orbit, int):
            self._wanted.append(orbit)
        else:
            self.orbits.append(orbit)

    def work(self) -> Iterator[bool]:
        """Yields whether there is news, for ever."""
        running: dict[int, Iterator[Columns]] = {}
        while True:
            for index in range(len(self.points), len(self.orbits)):
                running[index] = crossings(Run(self.orbits[index]), self.section, self._end)
                self.points.append(np.empty((0, 2)))
            for index in list(running):
                if not self._extend(index, running[index]):
                    del running[index]
                yield True
            if self._later and 0 not in running:
                self._spread(self._later)
                self._later = 0
                yield True
            elif self._wanted:
                self._spread(self._wanted[0])
                self._wanted.popleft()
                yield True
            elif not running:
                yield False

    def _extend(self, index: int, blocks: Iterator[Columns]) -> bool:
        """Returns whether the orbit goes on."""
        try:
            rows = next(blocks)
        except (StopIteration, Diverged):
            return False
        if len(rows["t"]) and not any(map(len, self.points)):
            self.energies = self._energies(rows)
        self.points[index] = np.vstack(
            [self.points[index], section_points(self.experiment, self.axes, rows)]
        )
        return len(self.points[index]) < MOST_POINTS

    def _spread(self, count: int) -> None:
        with suppress(InputError):  # these axes cannot give a start
            self.orbits += spread_orbits(
                self.experiment, self.section, self.axes, np.vstack(self.points), count
            )

    def _energies(self, rows: Columns) -> tuple[float, float] | None:
        """From the least potential energy at these crossings, to somewhat more than the start has."""
        experiment, equations = self.experiment, derive(self.experiment.system)
        is_free = experiment.start.keys() > set(self.axes) and not self.section.is_stroboscopic
        if not (is_free and keeps_energy(experiment)):
            return None
        energy, lowest = start_energy(experiment), float(rows[POTENTIAL].min())
        depth = abs(energy - lowest)
        if not np.abs(rows["energy"] - energy).max() < 1e-2 * depth:  # impacts lose some
            return None
        is_bound = set(equations.coordinate_names) <= set(
            equations.angles
        )  # else more energy may let it escape
        return energy - 0.98 * depth, energy + (2 if is_bound else 1 / 3) * depth
