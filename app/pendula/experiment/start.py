"""An experiment's start: as given, as moved to keep the constraints, and as chosen anew."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from pendula.dynamics.constraints.assembly import AssembledStart, assembled_start, assembler_of
from pendula.dynamics.derivation import derive
from pendula.errors import InputError
from pendula.model.values import Number, Values

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment

MAX_RANDOM_TRIES = 10


def given_numbers(experiment: Experiment) -> dict[str, float]:
    """Give the values of an `experiment` that are numbers, with the start as it was given."""
    return {
        name: value for name, value in experiment.values.items() if isinstance(value, int | float)
    }


def assembled_start_of(experiment: Experiment) -> AssembledStart:
    """Find the nearest start of an `experiment` that keeps its constraints and contacts.

    Returns:
        The start's new values, and notices of how it moved. Both are empty if nothing can move it.
    """
    if not experiment.scene.needs_assembly:
        return AssembledStart({}, [])
    given = given_numbers(experiment) | {"t": experiment.epoch}
    return assembled_start(experiment.plant, given)


def with_start_at_row(experiment: Experiment, row: Values) -> Experiment:
    """Make a copy of an `experiment` that starts at the time and state of a run's `row`."""
    # An LQR's target would otherwise follow the new start. `epoch` is the start's time.
    branch = replace(experiment.with_target_kept(), snapshot=None, epoch=row["t"])
    return branch.changed({name: row[name] for name in experiment.start})


def with_random_start(experiment: Experiment, random: Random) -> Experiment:
    """Make a copy with each independent coordinate anywhere on its slider.

    A draw may be past a short rail, under a floor, or out of a linkage's reach. If several in a
    row are, only the angles of the last one are used.

    Args:
        experiment: The experiment to copy.
        random: The source of the random numbers.
    """
    # An LQR's target would otherwise follow the new start.
    with_target = experiment.with_target_kept()
    coordinates: dict[str, float] = {}
    for _ in range(MAX_RANDOM_TRIES):
        coordinates |= _random_coordinates(experiment, random)
        if experiment.scene.needs_assembly and experiment.plant.contacts:
            coordinates = _pushed_apart(experiment, coordinates)
        with suppress(InputError):
            # Give the start as it is assembled, so that there is no notice of a move.
            assembled = with_target.changed(coordinates).start
            return with_target.changed(assembled)
    angles = {
        name: value
        for name, value in coordinates.items()
        if experiment.declared[name].unit == "rad"
    }
    return with_target.changed(angles)


def _random_coordinates(experiment: Experiment, random: Random) -> dict[str, float]:
    """Draw each independent coordinate that has a slider, uniformly from that slider's range."""
    system = experiment.system
    coordinates = {}
    for name in derive(system).coordinate_names:
        declared = experiment.declared[name]
        if isinstance(declared, Number) and declared.slider and name not in system.dependent:
            coordinates[name] = random.uniform(*declared.slider)
    return coordinates


def _pushed_apart(experiment: Experiment, wanted: dict[str, float]) -> dict[str, float]:
    """Move from the start towards the wanted pose. Bodies push each other, and keep their order.

    `wanted` has coordinates by name, and one that it lacks is wanted as at the start. The result
    has every coordinate, and is NaN if no such pose was found.
    """
    names = derive(experiment.system).coordinate_names
    start = experiment.start
    targets = np.array([[wanted.get(name, start[name]) for name in names]])
    reached = assembler_of(experiment.system).projected_poses(experiment.numbers, targets)[0]
    return dict(zip(names, reached, strict=True))
