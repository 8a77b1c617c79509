"""An experiment's start: as given, as moved to keep the constraints, and as chosen anew."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from pendula.dynamics.constraints.assembly import AssembledStart, assembled_start, assembler_of
from pendula.dynamics.derivation import derive
from pendula.dynamics.flow import flow_of
from pendula.dynamics.rows import state_key
from pendula.errors import InputError
from pendula.model.formulas import names_of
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
    given = {**given_numbers(experiment), **experiment.memory, "t": experiment.epoch}
    return assembled_start(experiment.plant, given)


def start_setters(experiment: Experiment) -> set[str]:
    """Name the parameters of an `experiment` that only set its start, such as a launch speed."""
    followers = experiment.followers
    start = experiment.start.keys()
    leaders = followers.leaders_of(start) - start
    if not leaders:
        return leaders
    flow = flow_of(experiment.system)
    in_motion = names_of([*flow.rhs.values(), *flow.settled.values(), *flow.guards]) - start
    in_motion |= followers.leaders_of(in_motion)
    return leaders.intersection(experiment.axis_names) - in_motion


def with_start_at_row(experiment: Experiment, row: Values) -> Experiment:
    """Make a copy of an `experiment` that starts at the time and state of a run's `row`."""
    # An LQR's target would otherwise follow the new start. `epoch` is the start's time.
    memory = {part.name: row[state_key(part)] for part in experiment.system.trigger_memory}
    branch = replace(experiment.with_target_kept(), snapshot=None, epoch=row["t"], memory=memory)
    return branch.with_numbers({name: row[name] for name in experiment.start})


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
    drawn: dict[str, float] = {}
    for _ in range(MAX_RANDOM_TRIES):
        drawn = _random_values(experiment, random)
        wanted = experiment.carried(drawn)
        if experiment.scene.needs_assembly and experiment.plant.contacts:
            wanted |= _pushed_apart(experiment, wanted)
        with suppress(InputError):
            moved = with_target.with_numbers(wanted)
            # Give the start as it is assembled, so that there is no notice of a move.
            return moved.with_numbers(moved.start)
    angles = {
        name: value for name, value in drawn.items() if experiment.declared[name].unit == "rad"
    }
    return with_target.changed(angles)


def _random_values(experiment: Experiment, random: Random) -> dict[str, float]:
    """Draw each independent coordinate that has a slider, uniformly from that slider's range.

    One that is a formula stays so, if it follows another coordinate or a value that only sets the
    start, such as an amplitude. That is then drawn in its place.
    """
    system = experiment.system
    followers = experiment.followers
    names = [name for name in derive(system).coordinate_names if name not in system.dependent]
    names += sorted(followers.leaders_of(names) & start_setters(experiment) - followers.keys())
    carried = followers.moved_by([name for name in names if name not in followers])

    drawn = {}
    for name in names:
        declared = experiment.declared[name]
        if isinstance(declared, Number) and declared.slider and name not in carried:
            drawn[name] = random.uniform(*declared.slider)
    return drawn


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
