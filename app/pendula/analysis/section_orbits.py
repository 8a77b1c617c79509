"""A whole section: the experiment's own orbit, and the others that its [section] lists or asks for."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from pendula.analysis.orbits import listed_orbits, spread_orbits, starts_of
from pendula.analysis.section import crossings, read_section, section_axes, section_points
from pendula.errors import InputError, unknown
from pendula.experiment.experiment import Experiment
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array, Columns, Run, check_steps


class SectionOrbits:
    """An orbit that diverges only ends early. `first.fault` says whether the experiment's own did."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._section, settings = (
            experiment,
            read_section(experiment),
            experiment.section,
        )
        if settings.time is None:
            raise InputError("Give --time T, since the experiment has no section of its own.")
        across, up = section_axes(experiment, self._section)
        self._axes, self._end = (settings.x or across, settings.y or up), settings.time
        self._starts = listed_orbits(experiment)
        self._count = len(self._starts) if settings.starts else settings.orbits
        check_steps(experiment, self._end - experiment.start_time, self._count)
        self.first = self._present = Run(self._starts[0])
        for name in set(self._axes) - set(self.first.columns):
            raise unknown("column", name, self.first.columns)
        self._own = crossings(self.first, self._section, self._end)
        self.names = [*self.first.columns, *(["orbit"] if self._count > 1 else [])]
        self.points: list[Array] = []  # of each finished orbit, on the two axes

    @property
    def share(self) -> float:
        """Of the work, that is done."""
        return min((len(self.points) + self._present.time / (self._end or 1)) / self._count, 1)

    def rows(self) -> Iterator[Columns]:
        yield from self._orbit(self._own)
        if self._count > len(self._starts):
            self._starts += spread_orbits(
                self._experiment, self._section, self._axes, self.points[0], self._count - 1
            )
        for start in self._starts[1:]:
            self._present = Run(start)
            yield from self._orbit(crossings(self._present, self._section, self._end))

    def _orbit(self, blocks: Iterator[Columns]) -> Iterator[Columns]:
        points = [np.empty((0, 2))]
        with suppress(Diverged):
            for rows in blocks:
                points.append(section_points(self._experiment, self._axes, rows))
                yield (
                    {**rows, "orbit": np.full(len(rows["t"]), len(self.points))}
                    if self._count > 1
                    else rows
                )
        self.points.append(np.vstack(points))

    def misses(self) -> list[str]:
        return [] if len(self.points[0]) else [self._section.missed_by(self._end)]

    def stored(self) -> Experiment:
        """The experiment that gives these orbits again. Its own is not listed, as it may go on from a snapshot."""
        listed = starts_of(each for each in self._starts if each is not self._experiment)
        settings = {"x": self._axes[0], "y": self._axes[1], "starts": listed}
        return self._experiment.changed(view={"instrument": "section"}, section=settings)
