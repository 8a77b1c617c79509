"""Small motions about an equilibrium."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, Node, stacked, variable, walk
from pendula.dynamics.constraints.projection import lenient
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import tangent_of
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.statics.equilibrium import units_of
from pendula.errors import InputError
from pendula.model.caching import cached_by_values
from pendula.model.system import System

Array = NDArray[np.float64]

UNEQUAL = 1e-11  # the least ratio of two masses at which constraints are solved to seven digits


class Plant(NamedTuple):
    """d(state)/dt = a · state + b · input, for small changes of the state."""

    a: Array
    b: Array

    def as_code(self, language: str) -> str:
        """For "Python" or "MATLAB"."""
        lines = ["import numpy as np", ""] if language == "Python" else []
        for name, matrix in zip("AB", self, strict=True):
            rows = [", ".join(map(repr, row)) for row in matrix.tolist()]
            if language == "Python":
                lines += [f"{name} = np.array([", *(f"    [{row}]," for row in rows), "])"]
            else:
                lines += [f"{name} = [", *(f"    {row};" for row in rows), "];"]
        return "\n".join(lines) + "\n"


@lru_cache(maxsize=8)
def _changes(system: System) -> list[Node]:
    slopes = derive(system).slopes
    return differential(slopes.values(), {each: tangent_of(each) for each in slopes})


def jacobians(system: System, point: Mapping[str, Any], count: int) -> Array:
    """Of the slopes, at that many states."""
    variables = derive(system).variables
    directions = {
        tangent_of(each).name: row
        for each, row in zip(variables, np.eye(len(variables)), strict=True)
    }
    columns = {name: np.reshape(each, (-1, 1)) for name, each in point.items() if np.ndim(each)}
    return stacked(
        _changes(system), {**point, **columns, **directions}, (count, len(variables))
    ).swapaxes(1, 2)


@lru_cache(maxsize=8)
def _responses(system: System, pushed: tuple[int | str, ...]) -> list[Node]:
    equations = derive(system)
    columns = (
        equations.response(each)
        if isinstance(each, int)
        else differential(equations.slopes.values(), {variable(each): ONE})
        for each in pushed
    )
    return [entry for row in zip(*columns, strict=True) for entry in row]


def linearise(
    system: System, point: Mapping[str, Any], pushed: tuple[int | str, ...] = (0,)
) -> Plant:
    """In all the variables. An input is the system's own, by name, or a force along the speed with that index.

    Times in point["t"] are averaged over. A contact is open unless the point closes it.
    """
    a, b = plants(system, point, pushed)
    return Plant(a.mean(axis=0) + 0.0, b.mean(axis=0) + 0.0)


def plants(system: System, point: Mapping[str, Any], pushed: tuple[int | str, ...]) -> Plant:
    """The same for each of the times, along a first axis."""
    point = {mode.name: 0.0 for mode in derive(system).contact_modes} | dict(point)
    times = np.size(point.get("t", 0))
    b = stacked(_responses(system, pushed), point, (times,)).reshape(times, -1, len(pushed))
    return Plant(jacobians(system, point, times), b)


def eigen(a: Array, blur: float) -> tuple[Array, Array]:
    """Poles and their shapes, for a matrix in sizes near 1 that is known to within `blur`.

    Each symmetry gives a pole at zero, and an error splits a chain of k such poles by its kth root, which would pass
    for a slow growth. So they are taken out first, as one null space after another.
    """
    a, axes, zeros = a.copy(), np.eye(len(a)), 0
    least = blur * np.abs(a).max(initial=1)
    while zeros < len(a):
        _, strengths, directions = np.linalg.svd(a[zeros:, zeros:])
        if not (count := int((strengths < least).sum())):
            break
        turn = np.eye(len(a))
        turn[zeros:, zeros:] = directions[::-1].T
        a, axes = turn.T @ a @ turn, axes @ turn
        a[zeros:, zeros : zeros + count] = 0
        zeros += count
    poles, shapes = np.linalg.eig(a)
    return poles, axes @ shapes


def _singular_masses(
    system: System, parameters: Mapping[str, float], point: Mapping[str, Any], count: int
) -> Array:
    """At that many states, 1 if the mass matrix is singular, 0 if it is not, and NaN if it is not finite."""
    equations = derive(system)
    assert isinstance(equations, LagrangeEquations)
    size, own = (
        len(equations.v),
        units_of(system, parameters, [each.name for each in equations.freedoms]),
    )
    masses = stacked([entry for row in equations.mobility.mass for entry in row], point, (count,))
    masses = (
        masses.reshape(count, size, size) * np.outer(own, own) / own.max() ** 2
    )  # units may differ widely
    found = np.full(count, np.nan)
    for i in np.flatnonzero(np.isfinite(masses).all(axis=(1, 2))):
        scale = np.sqrt(np.abs(masses[i]).max(axis=1) + 1e-300)
        strengths = np.linalg.svd(masses[i] / scale / scale[:, None], compute_uv=False)
        found[i] = strengths[-1] <= 1e-13 * strengths[0]
    return found


def is_massless(system: System, parameters: Mapping[str, float], point: Mapping[str, Any]) -> bool:
    """Whether some motion has no inertia at this state, as when Euler's angles lock."""
    return system.is_lagrangian and bool(_singular_masses(system, parameters, point, 1)[0] == 1)


@cached_by_values
def check_mass(system: System, parameters: Mapping[str, float], *, at_start: bool = True) -> None:
    """Refuse a mass matrix that is singular everywhere near the start or, with `at_start`, at it."""
    equations, random = derive(system), np.random.default_rng(0)
    if not isinstance(equations, LagrangeEquations):
        return
    names = [each.name for each in equations.variables]
    units = dict(zip(names, units_of(system, parameters, names), strict=True))
    spreads = np.array([0, 1e-2, 1e-2, 0.3, 0.3, 1])
    point = {**parameters, "t": spreads} | {
        name: parameters[name] + units[name] * spreads * random.normal(size=6) for name in names
    }
    found = _singular_masses(system, parameters, point, 6)
    singular = found[np.isfinite(found)].tolist()
    named = {each.name for row in equations.mass for each in walk(row)} - set(names)
    if (
        singular
        and all(singular)
        and (zeros := [name for name in sorted(named) if parameters.get(name) == 0])
    ):
        raise InputError("with a value of 0 the mass matrix is singular.", key=zeros[0])
    if singular and all(singular):
        raise InputError(
            "The mass matrix is singular: some motion of the coordinates has no kinetic energy. "
            "Remove a coordinate that the others determine, or add a mass."
        )
    if at_start and found[0] == 1:
        raise InputError(
            "The mass matrix is singular at the start, as polar coordinates are at a pole. Move it, or use "
            'coordinates that hold there, such as rotation = "free".'
        )
    start = lenient({**parameters, "t": 0.0})
    if (
        system.constraints
        and (stacked([equations.evenness, equations.independence], start) < UNEQUAL).all()
    ):
        raise InputError(
            "The constraints rest on a mass that is over 10¹¹ times lighter than others, and cannot be solved "
            "accurately. Type mass = 0 for the light one."
        )
