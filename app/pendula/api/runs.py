"""Runs, sections and linear models, as Python and the commands both ask for them.

Rows come as streams, which Python collects and the commands write.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.api.arguments import read_times
from pendula.errors import notice
from pendula.experiment.experiment import Experiment
from pendula.progress import watching
from pendula.simulation.run import Array, Columns, Run
from pendula.simulation.times import ROWS_AT_ONCE, end_time, row_times

if TYPE_CHECKING:  # a plain run does not wait for these to be imported
    from pendula.analysis.modes.linearisation import Linearisation
    from pendula.analysis.section_orbits import SectionOrbits

ROW_SPACING = 0.01  # s, by default


class RowTimes(NamedTuple):
    """The times of a run's rows, in blocks, and the last of them."""

    blocks: Iterator[Array]
    end: float


def even_times(experiment: Experiment, time: object, every: object) -> RowTimes:
    """Space a run's rows evenly. Too many are refused here, before anything is compiled.

    Args:
        experiment: What is to be run.
        time: The time of the last row.
        every: The time between rows, or None for the default.
    """
    start = experiment.start_time
    if every is None:
        every = ROW_SPACING
    return RowTimes(row_times(start, time, every), end_time(start, time))


def listed_times(experiment: Experiment, times: ArrayLike) -> RowTimes:
    """Put a run's rows at the times that a user lists.

    Args:
        experiment: What is to be run.
        times: Ascending times, in s.
    """
    checked = read_times(times, experiment.start_time)
    blocks = np.split(checked, range(ROWS_AT_ONCE, len(checked), ROWS_AT_ONCE))
    return RowTimes(iter(blocks), float(checked[-1]))


@contextmanager
def running(
    experiment: Experiment, times: RowTimes, hide_progress: bool = False
) -> Iterator[tuple[Run, Iterator[Columns]]]:
    """Start a run, and show its progress while its rows are read.

    Args:
        experiment: What to run.
        times: When the rows fall.
        hide_progress: True if the rows themselves are going to the terminal.

    Yields:
        The run, and its blocks of rows. Reading those advances it, and may raise `Diverged`.
    """
    run = None
    start = experiment.start_time

    def fraction_done() -> float:
        if run is None or times.end == start:
            return 0.0
        return (run.time - start) / (times.end - start)

    with watching("Running", fraction_done, hide_progress):
        run = Run(experiment, is_final=True)
        yield run, run.rows_at(times.blocks, times.end)


@contextmanager
def sectioning(experiment: Experiment, hide_progress: bool = False) -> Iterator[SectionOrbits]:
    """Start a Poincaré section, and show its progress while its rows are read.

    Afterwards this gives the section's notices, and raises the first orbit's fault if it had one.

    Args:
        experiment: What to run, with the section's settings.
        hide_progress: True if the rows themselves are going to the terminal.
    """
    from pendula.analysis.section_orbits import SectionOrbits

    section = None

    def fraction_done() -> float:
        return section.fraction_done if section else 0.0

    with watching("Running", fraction_done, hide_progress):
        section = SectionOrbits(experiment)
        yield section
    notice(*section.first.doubts())
    if section.first.fault:
        raise section.first.fault
    notice(*section.notices())


def linearised(experiment: Experiment, inputs: list[str] | None, steady: bool) -> Linearisation:
    """Linearise an experiment, and give the notices about that.

    Args:
        experiment: What to linearise.
        inputs: What B has columns for, or None for the usual ones.
        steady: Whether it is about the start as it is, and not about an equilibrium.
    """
    from pendula.analysis.modes.linearisation import Linearisation

    linearisation = Linearisation(experiment, inputs, steady)
    notice(*linearisation.notices, *linearisation.advice)
    return linearisation
