"""Checks that M a = f can be solved: that every motion has some inertia.

The mass matrix is scaled to the variables' units, and then by its own rows. It counts as singular
if its least singular value is lost in the rounding of its greatest.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from pendula.algebra.graph import stacked, walk
from pendula.dynamics.derivation import derive
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.points import TINY_DIVISOR, Array, Point, names_in, with_zero_defaults
from pendula.dynamics.statics.equilibrium import units_of
from pendula.errors import InputError
from pendula.model.caching import cached_by_values
from pendula.model.system import System

SINGULAR = 1e-13  # the least singular value over the greatest
MIN_SOLVABLE_RATIO = 1e-11  # of two masses, at which constraints are still solved to seven digits
# How far from the start each trial state is, in units. The first is the start itself.
_TRIAL_DISTANCES = np.array([0, 1e-2, 1e-2, 0.3, 0.3, 1])


def is_massless(system: System, parameters: Mapping[str, float], point: Point) -> bool:
    """Say whether some motion has no inertia at a state, as when Euler's angles lock.

    Args:
        system: The system.
        parameters: Its values, with the start, from which the units are found.
        point: The state, with the parameters.
    """
    equations = derive(system)
    if not isinstance(equations, LagrangeEquations):
        return False
    return _singular_at(equations, parameters, point, 1).get(0, False)


def is_solvable_at(system: System, parameters: Mapping[str, float], point: Point) -> bool:
    """Say whether the accelerations can be solved for accurately at one state.

    Args:
        system: The system.
        parameters: Its values, with the start, from which the units are found.
        point: The state, with the parameters.
    """
    equations = derive(system)
    if not isinstance(equations, LagrangeEquations):
        return True
    is_singular = _singular_at(equations, parameters, point, 1).get(0, True)
    return not is_singular and not _rests_on_a_light_mass(equations, point)


@cached_by_values
def check_mass(system: System, parameters: Mapping[str, float], *, at_start: bool = True) -> None:
    """Refuse a system whose accelerations cannot be solved for.

    Args:
        system: The system. Only a Lagrangian one is checked.
        parameters: Its values, with the start.
        at_start: Whether to refuse a mass matrix that is singular just at the start. One that is
            singular everywhere near it is always refused.
    """
    equations = derive(system)
    if not isinstance(equations, LagrangeEquations):
        return
    trials = _trial_states(equations, parameters)
    is_singular = _singular_at(equations, parameters, trials, len(_TRIAL_DISTANCES))
    if is_singular and all(is_singular.values()):
        raise _always_singular(equations, parameters)
    if at_start and is_singular.get(0):
        raise InputError(
            "The mass matrix is singular at the start, as polar coordinates are at a pole. Move "
            'it, or use coordinates that hold there, such as rotation = "free".'
        )
    if _rests_on_a_light_mass(equations, {**parameters, "t": 0.0}):
        raise InputError(
            "The constraints rest on a mass that is over 10¹¹ times lighter than others, and "
            "cannot be solved accurately. Type mass = 0 for the light one."
        )


def _rests_on_a_light_mass(equations: LagrangeEquations, point: Point) -> bool:
    """Say whether some mass is so light that the constraints are all but redundant at a point."""
    if not equations.system.constraints:
        return False
    formulas = [equations.mass_ratio, equations.independence]
    return bool((stacked(formulas, with_zero_defaults(point)) < MIN_SOLVABLE_RATIO).all())


def _trial_states(equations: LagrangeEquations, parameters: Mapping[str, float]) -> Point:
    """Give the parameters with the start, and a few random states and times near it."""
    names = names_in(equations.variables)
    trials = {**parameters, "t": _TRIAL_DISTANCES}
    units = units_of(equations.system, parameters, names)
    offsets = np.outer(units, _TRIAL_DISTANCES) * _normal_draws(len(names))
    starts = np.array([[parameters[name]] for name in names])
    return trials | dict(zip(names, starts + offsets, strict=True))


@cache
def _normal_draws(count: int) -> Array:
    """Give the same random numbers each time: a row of them for each of `count` variables."""
    return np.random.default_rng(0).normal(size=(count, len(_TRIAL_DISTANCES)))


def _singular_at(
    equations: LagrangeEquations, parameters: Mapping[str, float], point: Point, count: int
) -> dict[int, bool]:
    """Say, by index, whether the mass matrix is singular at each of `count` states.

    `point` has the values by name, each a number or an array of `count`. `parameters` gives the
    coordinates' units. A state at which the matrix is not finite is left out.
    """
    units = units_of(equations.system, parameters, names_in(equations.freedoms))
    matrices = equations.mobility.mass.at(point, count) * np.outer(units, units) / units.max() ** 2
    is_finite = np.isfinite(matrices).all(axis=(1, 2))
    matrices = matrices[is_finite]
    scales = np.sqrt(np.abs(matrices).max(axis=2, keepdims=True) + TINY_DIVISOR)
    singular_values = np.linalg.svd(matrices / scales.mT / scales, compute_uv=False)
    is_singular = singular_values[:, -1] <= SINGULAR * singular_values[:, 0]
    return dict(zip(np.flatnonzero(is_finite).tolist(), is_singular.tolist(), strict=True))


def _always_singular(equations: LagrangeEquations, parameters: Mapping[str, float]) -> InputError:
    """Make the error for a mass matrix that is always singular. It blames a 0 in it, if any."""
    used = set(names_in(walk(equations.mass.column))) - set(names_in(equations.variables))
    for name in sorted(used):
        if parameters.get(name) == 0:
            return InputError("with a value of 0 the mass matrix is singular.", key=name)
    return InputError(
        "The mass matrix is singular: some motion of the coordinates has no kinetic energy. "
        "Remove a coordinate that the others determine, or add a mass."
    )
