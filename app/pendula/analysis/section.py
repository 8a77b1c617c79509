"""Poincaré sections: the moments at which a column rises through a value, or once in each period of a drive."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.algebra.conditions import margin
from pendula.algebra.formula import read_formula, read_number
from pendula.algebra.graph import apply, evaluate, variable
from pendula.algebra.translate import translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import drive_period
from pendula.errors import InputError, quoted, unknown, within
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import STEPS_AT_ONCE, Array, Columns, Run
from pendula.simulation.times import MAX_ROWS, end_time

LEVEL = variable("#level")
CROSSINGS_AT_ONCE = 100


class Section(NamedTuple):
    name: str
    value: float  # for t, the period
    is_angle: bool = False

    @property
    def is_stroboscopic(self) -> bool:
        return self.name == "t"

    def missed_by(self, time: float) -> str:
        return f"The path does not cross the section {self} by t = {time:g} s."

    def __str__(self) -> str:
        return f"{self.name}={self.value:.12g}"


def read_section(experiment: Experiment) -> Section:
    """The experiment's NAME=VALUE, where the value may name parameters, or else a natural one."""
    equations, text = derive(experiment.system), experiment.view.section
    if not text:
        if period := drive_period(experiment.system, experiment.parameters):
            return Section("t", period)
        return Section(name := equations.independent[0], 0.0, name in equations.angles)
    name, equals, formula = (part.strip() for part in text.partition("="))
    with within("section"):
        if not equals:
            raise InputError(f"{quoted(text)} is not a section. Write NAME=VALUE, or t=PERIOD.")
        if name not in equations.columns:
            raise unknown("column", name, equations.columns)
        value = read_constant(experiment, formula)
        if not math.isfinite(value) or (name == "t" and value <= 0):
            raise InputError(
                f"{quoted(formula)} must be {'a period above 0' if name == 't' else 'finite'}."
            )
    return Section(name, value, name in equations.angles)


def read_constant(experiment: Experiment, formula: str) -> float:
    """A number, or a formula in the parameters."""
    try:
        return read_number(formula)
    except InputError:
        names = [
            each
            for each in experiment.parameters
            if each not in experiment.start and each[0] != "#"
        ]
        return float(evaluate([translate(read_formula(formula, names))], experiment.parameters)[0])


def section_axes(experiment: Experiment, section: Section) -> tuple[str, str]:
    """A coordinate that the section leaves free, with its rate or momentum, or else with another coordinate."""
    equations = derive(experiment.system)
    if pairs := [pair for pair in equations.partners.items() if pair[0] in equations.independent]:
        return ([pair for pair in pairs if section.name not in pair] or pairs)[-1]
    across, up, *_ = *(name for name in equations.shown if name != section.name), section.name, "t"
    return across, up


def crossings(run: Run, section: Section, time: object) -> Iterator[Columns]:
    """Blocks of rows of the run's own path, up to a time. Raises Diverged."""
    end = end_time(run.time, time)
    if section.is_stroboscopic and (end - run.time) / section.value > MAX_ROWS:
        raise InputError(
            "That is more than the limit of 100 million rows. Lengthen the period or lower `time`."
        )
    return (
        _flashes(run, section.value, end)
        if section.is_stroboscopic
        else _risings(run, section, end)
    )


def _flashes(run: Run, period: float, end: float) -> Iterator[Columns]:
    first, last = (math.floor(each / period + 1e-9) for each in (run.time, end))
    for block in range(first + 1, last + 1, CROSSINGS_AT_ONCE):
        yield run.sample(
            period * np.arange(block, min(block + CROSSINGS_AT_ONCE, last + 1), dtype=np.float64)
        )
        if run.fault:
            raise run.fault


def _risings(run: Run, section: Section, end: float) -> Iterator[Columns]:
    height = run.kernel.equations.columns[section.name] - LEVEL
    if section.is_angle:
        height = apply("atan2", apply("sin", height), apply("cos", height))  # whole turns count too
    lookout = run.lookout(
        margin((height > 0) | apply("equal", height, 0)), False, **{LEVEL.name: section.value}
    )
    while run.time < end:
        found = [run.sample([])]
        while len(found) <= CROSSINGS_AT_ONCE:
            run.sample([end], STEPS_AT_ONCE, lookout)
            if not run.has_found:
                break
            found.append(run.sample([run.time]))
        yield {name: np.concatenate([rows[name] for rows in found]) for name in found[0]}
        if run.fault:
            raise run.fault


def wrapped(experiment: Experiment, rows: Columns, name: str) -> Array:
    """A column as it is plotted: an angle within ±π."""
    is_angle = name in derive(experiment.system).angles and experiment.scene.is_periodic
    return wrapped_to_pi(rows[name]) if is_angle else rows[name]


def section_points(experiment: Experiment, axes: tuple[str, str], rows: Columns) -> Array:
    return np.column_stack([wrapped(experiment, rows, name) for name in axes])
