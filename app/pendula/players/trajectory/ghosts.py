"""Other runs beside the one on show: a twin, other methods and charts, the small-angle model."""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.derivation import derive
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.integrators.methods import COLLOCATION, METHODS
from pendula.model.values import Choice
from pendula.simulation.playback import Playback
from pendula.simulation.run import Array, Run, Shove
from pendula.views.theme import AMBER, CORAL, GREEN, LIME, PINK, PURPLE, SKY, Colour

Variation = Callable[[Experiment], Experiment]  # from the main run's experiment to a ghost's

# The two adaptive methods would lie on top of each other, so only one of them is ever shown.
_COMPARED = [name for name in METHODS if name != COLLOCATION]
METHOD_COLOURS = dict(zip(_COMPARED, cycle((PINK, GREEN, PURPLE, SKY)), strict=False))


class Ghost:
    """A variation of an experiment, which runs from the main run's present state and time.

    Args:
        label: Its name in legends.
        colour: Of its bodies, trail and curves.
        variation: Makes its experiment from the main run's, now and after each change.
        main: The main run.

    Attributes:
        label: Its name in legends.
        colour: Its colour.
        playback: Its run, with that run's past.
    """

    def __init__(self, label: str, colour: Colour, variation: Variation, main: Run) -> None:
        self.label = label
        self.colour = colour
        self._variation = variation
        self.playback = Playback(Run(variation(from_the_present(main))))

    def copy(self) -> "Ghost":
        """Make a ghost with the same past, which plays apart from this one."""
        other = copy.copy(self)
        other.playback = self.playback.copy()
        return other

    def carry_on(self, experiment: Experiment, impulse: Shove | None = None) -> None:
        """Go on under the main run's changed `experiment`, after any `impulse` that it got."""
        if self.playback.run.fault:
            return
        # The new values may have no meaning where the ghost has got to. It then keeps the old.
        with suppress(InputError):
            self.playback.carry_on(self._variation(experiment), impulse)


def ghosts_of(main: Run) -> Iterator[Ghost]:
    """Make the ghosts that the view's settings ask for, beside the `main` run."""
    experiment = main.experiment
    view = experiment.view
    if view.twin:
        yield Ghost("twin", CORAL, partial(_twin, offset=view.offset), main)
    if view.methods:
        for method, colour in METHOD_COLOURS.items():
            are_both_adaptive = METHODS[method].is_adaptive and experiment.run.method.is_adaptive
            if method != experiment.run.integrator and not are_both_adaptive:
                yield Ghost(method, colour, _changing(integrator=method), main)
    chart_name = experiment.scene.chart_choice
    charts = experiment.declared.get(chart_name)
    if view.charts and isinstance(charts, Choice):
        for chart in charts.options:
            if chart != experiment.values[chart_name]:
                yield Ghost(chart, AMBER, _changing({chart_name: chart}), main)
    if view.small_angle:
        yield Ghost("small angles", LIME, _changing(small_angle=True), main)


def _changing(values: dict[str, Any] | None = None, **run_settings: object) -> Variation:
    """Make the variation that changes these values, and these of the run's settings."""
    return lambda experiment: experiment.changed(values, run=run_settings)


def _twin(experiment: Experiment, offset: float) -> Experiment:
    """Offset the start. If constraints forbid that, take the other side, or else no offset."""
    starts = offset_starts(experiment, np.array([offset, -offset, 0]))
    is_possible = np.isfinite([*starts.values()]).all(axis=0)
    first_possible = is_possible.argmax()
    start = {name: float(values[first_possible]) for name, values in starts.items()}
    # An LQR controller keeps the main run's target, and not the one nearest the new start.
    return experiment.with_target_kept().with_numbers(start)


def from_the_present(run: Run) -> Experiment:
    """Give the experiment whose start is the present state and time of `run`."""
    if run.time == 0:
        return replace(run.experiment, snapshot=None)
    return run.experiment.starting_from(run.now())


def start_point(experiment: Experiment) -> dict[str, float]:
    """Give the parameters, the state and the time "t" at the start of `experiment`, by name."""
    return {**experiment.parameters, "t": experiment.epoch}


def offset_coordinate(experiment: Experiment) -> str:
    """Name the coordinate of `experiment` in which twins and fans differ.

    It is the first independent one, which is an angle if there is any. Under constraints or
    contacts, it is the first that they leave about as free as any.
    """
    system = experiment.system
    names = derive(system).independent
    if system.is_constrained or system.contacts:
        return assembler_of(system).freest_coordinate(start_point(experiment), names)
    return names[0]


def offset_starts(experiment: Experiment, offsets: Array) -> dict[str, Array]:
    """Make starts that differ from the experiment's in one coordinate, and in what must follow it.

    Args:
        experiment: Gives the start.
        offsets: What to add to that coordinate, of shape (starts,).

    Returns:
        The values that differ, by name, each of shape (starts,). NaN where there is no such start.
    """
    system = experiment.system
    name = offset_coordinate(experiment)
    starts = experiment.carried({name: experiment.start[name] + offsets})
    if system.is_constrained or system.contacts:
        starts |= assembler_of(system).offset_states(start_point(experiment), starts)
    return starts
