"""Which changes a run in progress can take by new constants alone, with no new set-up.

A parameter that is only in the forces always can. One in the energy, such as a mass, can while it
stays near the value for which the run was set up. The run then keeps its scales, which set only
thresholds with wide margins. None of this refuses anything: what is doubtful is left to a new
set-up, which says why.
"""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from pendula.algebra.translate import translate
from pendula.dynamics.points import Point
from pendula.dynamics.statics.mass_matrix import is_solvable_at
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.integrators.trajectory import trajectory_kernel
from pendula.model.formulas import names_of
from pendula.model.system import System
from pendula.model.values import Values
from pendula.simulation.run import clock_timing

NEAR_FACTOR = 4  # by which a parameter in the energy may grow or shrink, and still be near


class _Parameters(NamedTuple):
    """The names of a system's parameters that are in no constraint, contact, clock or start.

    Attributes:
        in_forces: Those that are only in forces and control laws.
        in_energy: The others.
    """

    in_forces: set[str]
    in_energy: set[str]


@lru_cache(maxsize=32)
def _parameters_of(system: System) -> _Parameters:
    """Sort out the parameters of a `system` that may change with no new set-up."""
    if system.external:  # a Python controller is told the experiment's values
        return _Parameters(set(), set())
    kernel = trajectory_kernel(system)
    equations = kernel.equations
    structural = [
        *equations.start.values(),
        *clock_timing(system),
        *map(translate, system.constraints.values()),
    ]
    for contact in system.contacts.values():
        structural += [translate(contact.gap), translate(contact.restitution)]
        # A new coefficient must be checked, and a surface's new speed may start a slip.
        structural += [*contact.slip, *(contact.friction or ())]
    names = names_of(kernel.program.constant_formulas) - names_of(structural)
    in_energy = names & names_of([equations.energy, *equations.continuous])
    if equations.crease_sizes:  # their rounding follows the scales, and is part of the motion
        return _Parameters(names - in_energy, set())
    return _Parameters(names - in_energy, in_energy)


def changes_structure(experiment: Experiment, name: str, value: object) -> bool:
    """Say whether a new `value` for `name` makes the `experiment` build another system."""
    structure = experiment.scene.structure
    return structure({**experiment.values, name: value}) != structure(experiment.values)


def is_quick(experiment: Experiment, name: str, value: float) -> bool:
    """Say whether a parameter is only in the forces, and needs only new constants for any value.

    Args:
        experiment: What the run was set up for.
        name: The parameter's.
        value: The first new value that it is given.
    """
    system = experiment.system
    if name not in _parameters_of(system).in_forces or changes_structure(experiment, name, value):
        return False
    if _moves_parameters(experiment, [name]):
        return False
    if name in system.inputs:  # a controller keeps its gain, whatever the inputs are
        return True
    return _computes_the_same(experiment, {name: value})


def are_near(experiment: Experiment, changes: Values, earlier: Values, point: Point) -> bool:
    """Say whether some changes are all to parameters in the energy, and need only new constants.

    Args:
        experiment: What the run was set up for.
        changes: The new values, by name.
        earlier: The parameters that have been changed since that set-up, other than inputs.
        point: The present state, with all the parameters as they would be after the changes.
    """
    if experiment.run.small_angle:  # the rest about which it is expanded may move
        return False
    if _moves_parameters(experiment, changes):
        return False
    system = experiment.system
    in_energy = _parameters_of(system).in_energy
    for name, value in changes.items():
        if name not in in_energy or not isinstance(value, float):
            return False
        first = experiment.values[name]
        if not first or not 1 / NEAR_FACTOR <= value / first <= NEAR_FACTOR:
            return False
        if changes_structure(experiment, name, value):
            return False
    if not _computes_the_same(experiment, {**earlier, **changes}):
        return False
    return not experiment.is_typed or is_solvable_at(system, experiment.parameters, point)


def _moves_parameters(experiment: Experiment, names: Collection[str]) -> bool:
    """Say whether any parameter follows the values of these `names`."""
    return not experiment.followers.moved_by(names).keys() <= experiment.start.keys()


def _computes_the_same(experiment: Experiment, changes: Mapping[str, object]) -> bool:
    """Say whether the scene allows the changes, and what it computes, such as a gain, stays put."""
    computed = experiment.scene.computed
    try:
        return computed({**experiment.values, **changes}) == computed(experiment.values)
    except InputError:
        return False
