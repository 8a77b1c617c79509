"""Other runs beside the one on show: a twin, other methods and charts, and the shadow that finds the horizon."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from pendula.dynamics.constraints.assembly import HELD, assembly_of
from pendula.dynamics.constraints.projection import Ties
from pendula.dynamics.derivation import derive
from pendula.dynamics.kinematics import kinematics_of
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.integrators.methods import METHODS
from pendula.model.values import Choice
from pendula.simulation.playback import Playback
from pendula.simulation.run import Array, Run, Shove
from pendula.views.theme import AMBER, CORAL, GREEN, LIME, PINK, PURPLE, SKY, Colour

Variant = Callable[[Experiment], Experiment]

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
METHOD_COLOURS = dict(zip(METHODS, cycle((PINK, GREEN, PURPLE, SKY)), strict=False))


class Ghost:
    """A variant of an experiment, from the same state at the same time."""

    def __init__(self, label: str, colour: Colour, variant: Variant, main: Run) -> None:
        self.label, self.colour, self.variant = label, colour, variant
        self.playback = Playback(Run(variant(from_the_present(main))))

    def carry_on(self, experiment: Experiment, shove: Shove | None = None) -> None:
        if not self.playback.run.fault:
            try:
                self.playback.carry_on(self.variant(experiment), shove)
            except (
                InputError
            ):  # where it has wandered, the new values have no meaning: it keeps the old ones
                return


def from_the_present(run: Run) -> Experiment:
    return (
        run.experiment.starting_from(run.now())
        if run.time
        else replace(run.experiment, snapshot=None)
    )


def neighbours(experiment: Experiment, offsets: Array) -> dict[str, Array]:
    """Starts that differ in one coordinate, the first angle if there is one, and in what must follow it."""
    system = experiment.system
    names = derive(system).independent
    if not (system.is_tied or system.contacts):
        return {names[0]: experiment.start[names[0]] + offsets}
    assembly, point = assembly_of(system), {**experiment.parameters, "t": experiment.epoch}
    return assembly.beside(point, assembly.freest(point, names), offsets)


def patch(experiment: Experiment, count: int) -> dict[str, Array]:
    """Starts that fill an ellipse evenly, in that coordinate and its rate or momentum. They are in order across it."""
    system, view, equations = experiment.system, experiment.view, derive(experiment.system)
    order = np.arange(count) + 0.5
    seeds = np.sort(
        0.5 * np.sqrt(order / count) * np.exp(1j * GOLDEN_ANGLE * order)
    )  # as in a sunflower
    starts, point = (
        neighbours(experiment, view.offset * seeds.real),
        {**experiment.parameters, "t": experiment.epoch},
    )
    names = equations.independent
    name = (
        assembly_of(system).freest(point, names) if system.is_tied or system.contacts else names[0]
    )
    partner = equations.partners.get(name) or next(
        iter(names[1:]), None
    )  # in plain equations, the next variable
    if partner is None:
        raise InputError(
            f"this system has nothing but {name} to spread. Set it to 0.", key="rate_offset"
        )
    starts[partner] = starts.get(partner, point[partner]) + view.rate_offset * seeds.imag
    if system.is_tied:  # the other rates follow
        kinematics = kinematics_of(system)
        speeds = Ties(kinematics.slips, kinematics.v, kinematics.q)
        strides = np.array([HELD if each == partner else 1.0 for each in speeds.unknowns])
        rates = np.column_stack([starts[each] for each in speeds.unknowns])
        starts |= zip(
            speeds.unknowns, speeds.mended(point | starts, rates, strides, ()).T, strict=True
        )
    return starts


def _twin(experiment: Experiment, offset: float) -> Experiment:
    """On the other side, if there is no room on this one."""
    starts = neighbours(experiment, np.array([offset, -offset, 0]))
    side = np.isfinite([*starts.values()]).all(axis=0).argmax()
    return experiment.with_target_kept().changed(
        {name: float(each[side]) for name, each in starts.items()}
    )


def _changing(values: dict[str, Any] | None = None, **run: object) -> Variant:
    return lambda experiment: experiment.changed(values, run=run)


def ghosts_of(main: Run) -> Iterator[Ghost]:
    experiment = main.experiment
    view = experiment.view
    if view.twin:
        yield Ghost("twin", CORAL, lambda each: _twin(each, view.offset), main)
    for method, colour in METHOD_COLOURS.items() if view.methods else ():
        if method != experiment.run.integrator:
            yield Ghost(method, colour, _changing(integrator=method), main)
    charts = experiment.declared.get(experiment.scene.chart_choice)
    for chart in charts.options if view.charts and isinstance(charts, Choice) else ():
        if chart != experiment.values[experiment.scene.chart_choice]:
            yield Ghost(chart, AMBER, _changing({experiment.scene.chart_choice: chart}), main)
    if view.small_angle:
        yield Ghost("small angles", LIME, _changing(small_angle=True), main)
