"""Poincaré sections: the moments at which a column rises through a value, or once in each period of a drive."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pendula.algebra.angles import principal
from pendula.algebra.formula import read_formula, read_number
from pendula.algebra.graph import evaluate
from pendula.algebra.translate import translate
from pendula.errors import InputError, quoted, unknown, within
from pendula.mechanics.drive import drive_period
from pendula.mechanics.equations import derive
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import MOST_ROWS, ROWS_AT_ONCE, Array, Columns, Run, end_time


class Section(NamedTuple):
    name: str
    value: float  # for t, the period
    is_angle: bool = False

    @property
    def is_stroboscopic(self) -> bool:
        return self.name == "t"

    def __str__(self) -> str:
        return f"{self.name}={self.value:.12g}"


def read_section(experiment: Experiment) -> Section:
    """The experiment's NAME=VALUE, where the value may name parameters, or else a natural one."""
    equations, text = derive(experiment.system), experiment.view.section
    if not text:
        if period := drive_period(experiment.system, experiment.parameters):
            return Section("t", period)
        return Section([*equations.angles, *equations.shown][0], 0.0, bool(equations.angles))
    name, equals, formula = (part.strip() for part in text.partition("="))
    with within("section"):
        if not equals:
            raise InputError(f"{quoted(text)} is not a section. Write NAME=VALUE, or t=PERIOD.")
        if name not in equations.columns:
            raise unknown("column", name, equations.columns)
        try:
            value = read_number(formula)
        except InputError:
            names = [each for each in experiment.parameters if each not in experiment.start and each[0] != "#"]
            value = float(evaluate([translate(read_formula(formula, names))], experiment.parameters)[0])
        if not math.isfinite(value) or (name == "t" and value <= 0):
            raise InputError(f"{quoted(formula)} must be {'a period above 0' if name == 't' else 'finite'}.")
    return Section(name, value, name in equations.angles)


def section_axes(experiment: Experiment, section: Section) -> tuple[str, str]:
    """A coordinate that the section leaves free, and its rate."""
    places = [name for name in derive(experiment.system).shown if not name.endswith("_dot")]
    free = [name for name in places if section.name not in (name, f"{name}_dot")] or places
    return free[-1], f"{free[-1]}_dot"


def crossings(run: Run, section: Section, time: object) -> Iterator[Columns]:
    """Blocks of rows of the run's own path, up to a time. Raises Diverged."""
    end = end_time(run.time, time)
    if section.is_stroboscopic and (end - run.time) / section.value > MOST_ROWS:
        raise InputError("That is more than the limit of 100 million rows. Lengthen the period or lower `time`.")
    return _flashes(run, section.value, end) if section.is_stroboscopic else _risings(run, section, end)


def _flashes(run: Run, period: float, end: float) -> Iterator[Columns]:
    first, last = (math.floor(each / period + 1e-9) for each in (run.time, end))
    for block in range(first + 1, last + 1, 100):
        yield run.sample(period * np.arange(block, min(block + 100, last + 1), dtype=np.float64))
        if run.fault:
            raise run.fault


def _risings(run: Run, section: Section, end: float) -> Iterator[Columns]:
    settings = run.experiment.run
    is_adaptive = settings.integrator == "dop853"
    spacing = 1e-9 if is_adaptive else settings.dt  # rows must be no further apart than the steps
    while run.time < end:
        moment = run.snapshot()
        grid = run.sample(np.unique(np.minimum(run.time + spacing * np.arange(ROWS_AT_ONCE), end)))
        reached, fault = run.snapshot(), run.fault
        if is_adaptive:
            step, used = max(1e-12 * (1 + run.time), float(np.percentile(grid["##step"], 10))), spacing
            spacing = min(step, 100 * spacing)
            if step < used / 2:
                run.restore(moment)
                continue

        def look(times: Array) -> Columns:
            run.restore(moment)  # noqa: B023
            return run.sample(times)

        yield _located(look, grid["t"], grid[section.name], section)
        run.restore(reached)
        if fault:
            raise fault


def _located(look: Callable[[Array], Columns], times: Array, values: Array, section: Section) -> Columns:
    from scipy.optimize.elementwise import find_root

    # A path that only grazes the section may cross and return between two rows, so its turning points are added.
    with np.errstate(all="ignore"):
        slopes, middles = np.diff(values) / np.diff(times), (times[1:] + times[:-1]) / 2
        turns = np.flatnonzero(slopes[:-1] * slopes[1:] < 0)
        peaks = middles[turns] + np.diff(middles)[turns] * slopes[turns] / (slopes[turns] - slopes[turns + 1])
        peaks = np.sort(peaks[np.isfinite(peaks)])
        times, order = np.unique([*times, *peaks], return_index=True)
        heights = np.append(values, look(peaks)[section.name])[order] - section.value
        levels = np.floor(heights / math.tau) if section.is_angle else 0 - (heights < 0)
        rising = np.flatnonzero(np.diff(levels) > 0)
        if not len(rising):
            return look(times[:0])
        wanted = section.value + math.tau * levels[rising + 1]
        roots = find_root(
            lambda t, level: look(t)[section.name] - level, (times[rising], times[rising + 1]), args=(wanted,)
        )
    return look(roots.x[np.abs(roots.f_x) < 1e-6 * (1 + np.abs(wanted))])  # the rest are jumps, as at an impact


def wrapped(experiment: Experiment, rows: Columns, name: str) -> Array:
    """A column as it is plotted: an angle within ±π."""
    is_angle = name in derive(experiment.system).angles and experiment.scene.is_periodic
    return principal(rows[name]) if is_angle else rows[name]
