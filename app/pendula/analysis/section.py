"""Poincaré sections: what they are, and where one run crosses them.

A section is the set of moments at which a column c rises through a level, c(x) = c0. The stepper
locates each such moment as it does an event. For a condition, c is its margin and c0 is 0. A
stroboscopic section is instead the times t = n T, where T is usually the period of a drive.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.algebra.conditions import condition_in, margin
from pendula.algebra.graph import Node, apply, evaluate, substituted, variable
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import drive_period
from pendula.dynamics.equations import INTERNAL
from pendula.errors import InputError, quoted, unknown, within
from pendula.experiment.experiment import Experiment
from pendula.model.formulas import names_of, read_node
from pendula.model.values import read_number
from pendula.simulation.run import STEPS_AT_ONCE, Array, Columns, Run
from pendula.simulation.times import MAX_ROWS, end_time

# The section's level in the watched guard. It is a variable, so that a new level compiles nothing.
LEVEL = variable("#level")
CROSSINGS_PER_BLOCK = 100


class Section(NamedTuple):
    """A Poincaré section.

    Attributes:
        name: The column or named part that crosses, a condition, or "t" for a stroboscopic section.
        value: The level that it rises through, or for "t" the period in seconds.
        is_angle: Whether the column also crosses at every whole rotation from that level.
        is_condition: Whether it is where the condition `name` comes true.
    """

    name: str
    value: float
    is_angle: bool = False
    is_condition: bool = False

    @property
    def is_stroboscopic(self) -> bool:
        """Whether it takes the state once in every period."""
        return self.name == "t"

    def crossing_formula(self, experiment: Experiment) -> Node:
        """Give what rises through the level, in the state of this `experiment`."""
        equations = derive(experiment.system)
        if self.is_condition:
            return margin(equations.read(self.name, experiment.parameters, is_condition=True))
        return (equations.parts | equations.columns)[self.name]

    def no_crossing_notice(self, time: float) -> str:
        """Say that a run has not crossed by this `time`."""
        return f"The path does not cross the section {self} by t = {time:g} s."

    def __str__(self) -> str:
        if self.is_condition:
            return self.name
        return f"{self.name}={self.value:.12g}"


def read_section(experiment: Experiment) -> Section:
    """Read the section that an `experiment` writes, or else choose a natural one.

    It is a condition, or NAME=VALUE. The value may be a formula in the parameters.
    """
    text = experiment.view.section
    if not text:
        return _default_section(experiment)
    equations = derive(experiment.system)
    named = equations.parts | equations.columns
    level = re.fullmatch(r"([^<>=!]*)=([^=].*)?", text, re.DOTALL)
    with within("section"):
        if level is None:
            return _condition_section(experiment, text, named)
        name, formula = (part.strip() for part in level.groups(""))
        if name not in named:
            raise unknown("column", name, equations.columns)
        if condition_in(named[name]):
            raise InputError(f"{quoted(name)} is a condition, so write its name alone.")
        value = read_constant(experiment, formula)
        if name == "t" and not 0 < value < math.inf:
            raise InputError(f"{quoted(formula)} must be a period above 0.")
        if not math.isfinite(value):
            raise InputError(f"{quoted(formula)} must be finite.")
    return Section(name, value, name in equations.angles)


def _condition_section(experiment: Experiment, text: str, named: Mapping[str, Node]) -> Section:
    """Read the `text` of a section that is a condition. `named` has the columns and the parts."""
    is_named_condition = text in named and condition_in(named[text])
    if re.fullmatch(r"\w+", text) and not is_named_condition:
        raise InputError(
            f"{quoted(text)} is not a section. Write NAME=VALUE, t=PERIOD, or a condition."
        )
    section = Section(text, 0.0, is_condition=True)
    section.crossing_formula(experiment)  # which refuses what is no condition
    return section


def _default_section(experiment: Experiment) -> Section:
    """Choose once in a period of any drive, or else where the first coordinate rises through 0."""
    period = drive_period(experiment.system, experiment.parameters)
    if period:
        return Section("t", period)
    equations = derive(experiment.system)
    name = equations.independent[0]
    return Section(name, 0.0, name in equations.angles)


def read_constant(experiment: Experiment, formula: str) -> float:
    """Evaluate a `formula` that is a number, or holds only the parameters of the `experiment`.

    Examples are "pi/2", "2*pi/omega", or a part of `define` that is such. Any other name
    raises `InputError`.
    """
    try:
        return read_number(formula)
    except InputError:
        # It is no plain number, so list the names that it may use. `parameters` also holds the
        # start values, which are coordinates and rates and so not constant, and Pendula's own
        # hidden values, whose names begin with INTERNAL.
        names = [
            name
            for name in experiment.parameters
            if name not in experiment.start and not name.startswith(INTERNAL)
        ]
        parts = derive(experiment.system).parts
        constants = {
            variable(name): parts[name]
            for name in re.findall(r"\w+", formula)
            if name in parts and names_of([parts[name]]).issubset(names)
        }
        names += [constant.name for constant in constants]
        node = substituted(read_node(formula, tuple(names)), constants)
        return float(evaluate([node], experiment.parameters)[0])


def section_axes(experiment: Experiment, section: Section) -> tuple[str, str]:
    """Choose the two columns of an `experiment` on which to plot a `section`.

    They are a coordinate that the section leaves free and its rate or momentum. Failing that,
    a system with coordinates of first order has two other variables.
    """
    equations = derive(experiment.system)
    # Each is the name of an independent coordinate, and that of its rate or momentum.
    pairs = [pair for pair in equations.partners.items() if pair[0] in equations.independent]
    free_pairs = [pair for pair in pairs if section.name not in pair]
    if free_pairs:
        return free_pairs[-1]
    has_first_order = len(equations.freedoms) < len(equations.independent)
    if pairs and not has_first_order:
        return pairs[-1]
    names = [name for name in equations.shown if name != section.name]
    if section.name in equations.columns:  # these are for a system of only one or two variables
        names.append(section.name)
    names.append("t")
    return names[0], names[1]


def crossings(run: Run, section: Section, time: object) -> Iterator[Columns]:
    """Advance a run, and give its rows at the section in blocks.

    Args:
        run: It goes on from its present state.
        section: Where to take rows.
        time: When to stop, in seconds, as the user gave it. It is checked at once.

    Returns:
        Blocks of rows, some of which may be empty. Iterating raises `Diverged` if the run stops.
    """
    end = end_time(run.time, time)
    if not section.is_stroboscopic:
        return _rising_crossings(run, section, end)
    if (end - run.time) / section.value > MAX_ROWS:
        raise InputError(
            "That is more than the limit of 100 million rows. Lengthen the period or lower `time`."
        )
    return _stroboscopic_crossings(run, section.value, end)


def _stroboscopic_crossings(run: Run, period: float, end: float) -> Iterator[Columns]:
    """Yield blocks of the rows at each multiple of `period` after the present, up to `end`."""
    rounding = 1e-9
    first = math.floor(run.time / period + rounding) + 1
    stop = math.floor(end / period + rounding) + 1
    for block_start in range(first, stop, CROSSINGS_PER_BLOCK):
        block_stop = min(block_start + CROSSINGS_PER_BLOCK, stop)
        times = period * np.arange(block_start, block_stop, dtype=np.float64)
        while len(times):
            rows = run.sample(times, STEPS_AT_ONCE)  # so that a long period can be cancelled too
            yield rows
            if run.fault:
                raise run.fault
            times = times[len(rows["t"]) :]


def _rising_crossings(run: Run, section: Section, end: float) -> Iterator[Columns]:
    """Yield blocks of the rows at which the section's column rises through its level.

    It goes on until the time `end`, in seconds. A block may be empty. If the run fails, its fault
    is raised after the last rows.
    """
    # LEVEL is a variable that gets its value below, so that a new level compiles nothing.
    height = section.crossing_formula(run.experiment) - LEVEL
    if section.is_angle:
        height = apply("atan2", apply("sin", height), apply("cos", height))  # wrapped to ±π
    has_crossed = (height > 0) | apply("equal", height, 0)
    # A guard is a number that the stepper watches, and stops at. `margin` is above zero where the
    # condition holds. False makes it fire only as it rises smoothly through zero, so the jump of a
    # wrapped angle does not count.
    guard = run.watched_guard(margin(has_crossed), False, **{LEVEL.name: section.value})
    due: list[float] = []  # the time of a crossing whose row is still to be taken
    while due or run.time < end:
        blocks = []
        for _ in range(CROSSINGS_PER_BLOCK):
            # One call takes the last crossing's row and seeks the next, since each call has to take
            # the step that holds that crossing again.
            rows = run.sample([*due, end], STEPS_AT_ONCE, guard)
            if len(rows["t"]) > len(due):
                rows = {name: column[:-1] for name, column in rows.items()}  # without the end's
            blocks.append(rows)
            due = due[len(rows["t"]) :]
            if not run.has_guard_fired:
                break
            due.append(run.time)
        yield join_blocks(blocks)
        if run.fault:
            raise run.fault


def join_blocks(blocks: Sequence[Columns]) -> Columns:
    """Join `blocks` of rows end to end. The first says which columns there are."""
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def is_wrapped(experiment: Experiment, name: str) -> bool:
    """Say whether the column `name` is an angle in which the `experiment` is periodic."""
    return name in derive(experiment.system).angles and experiment.scene.is_periodic


def plotted_column(experiment: Experiment, rows: Columns, name: str) -> Array:
    """Take the column `name` from `rows` of an `experiment`, with an angle wrapped to ±π."""
    if is_wrapped(experiment, name):
        return wrapped_to_pi(rows[name])
    return rows[name]


def section_points(experiment: Experiment, axes: tuple[str, str], rows: Columns) -> Array:
    """Give `rows` of an `experiment` as points on the two `axes`, of shape (rows, 2)."""
    return np.column_stack([plotted_column(experiment, rows, name) for name in axes])
