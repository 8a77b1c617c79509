"""States of rest, and the system to second order about one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sympy import Symbol

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import stacked
from pendula.algebra.newton import newton
from pendula.errors import InputError
from pendula.mechanics.derivation import derive
from pendula.mechanics.scales import scales_of
from pendula.mechanics.survey import survey_of
from pendula.mechanics.system import System

Array = NDArray[np.float64]


def at_rest(system: System, parameters: Mapping[str, float]) -> dict[str, float]:
    """The parameters with the start's coordinates, no rates, and memory as it is before the first tick."""
    equations, start = derive(system), survey_of(system).started({**parameters, "t": 0.0})
    still = {each.name: 0.0 for each in equations.variables if each not in equations.resting}
    return {name: float(value) for name, value in start.items()} | still


def units_of(system: System, parameters: Mapping[str, float], names: list[str]) -> Array:
    """A round unit for each of these variables, in which it is neither huge nor tiny."""
    units = scales_of(system, parameters).units
    return np.array([units[name] for name in names])


def equilibrium(system: System, parameters: Mapping[str, float], point: dict[str, Any]) -> dict[str, Any]:
    """The state of rest nearest a point from `at_rest`, in the same form. Times in point["t"] are averaged over."""
    equations = derive(system)
    unknowns = equations.resting
    names, size = [each.name for each in unknowns], len(unknowns)
    wanted = [entry for miss in equations.balance for entry in (miss, *gradient(miss, unknowns))]
    units = units_of(system, parameters, names)
    start, is_angle = np.array([point[name] for name in names]) / units, np.isin(names, equations.angles)
    # Forces become energies, and slopes become rates, so that all the rows are in one unit.
    weights = np.outer(units if system.is_lagrangian else 1 / units, [1, *units])

    def balance(places: Array) -> Array:
        there = point | dict(zip(names, (places * units).T[..., None], strict=True))
        means = stacked(wanted, there, (len(places), np.size(point["t"]))).mean(axis=1)
        return np.asarray(means.reshape(len(places), size, size + 1) * weights / scale)

    def nearest(guesses: Array, stride: float) -> Array | None:
        places, lengths = newton(balance, guesses, 75, stride, home=start)
        distances = np.linalg.norm(places - start, axis=1)
        at_rest = (np.abs(balance(places)[..., 0]).max(axis=1) < 1e-10) & (lengths < 1e-6 * (1 + distances))
        distances = np.where(at_rest, distances, np.inf)
        return places[np.argmax(distances <= distances.min() + 1e-9)] if at_rest.any() else None

    with np.errstate(all="ignore"):
        scale = 1.0
        scale = np.abs(np.nan_to_num(balance(np.array([start, start + 0.3])), posinf=0, neginf=0)).max() or 1.0
        reach = max(1.0, float(np.abs(start).max()))
        plain = np.array([start, np.where(is_angle, np.pi * np.round(start / np.pi), start), 0 * start])
        best = nearest(plain, reach)
        # Newton's method may leap past the nearest, so the ball that could hold a nearer one is searched.
        radius = 10 * reach if best is None else float(np.linalg.norm(best - start))
        if radius > 1e-4:
            random = np.random.default_rng(0)
            spreads = radius * random.uniform(size=min(400, 1600 // size))
            guesses = start + spreads[:, None] * random.normal(size=(len(spreads), size)) / size**0.5
            best = nearest(np.vstack([plain if best is None else best, guesses]), radius / 8)
    if best is None:
        raise InputError("No equilibrium was found near the start. Start nearer one, or remove any constant force.")
    return point | dict(zip(names, (np.where(np.abs(best) < 1e-13, 0, best) * units).tolist(), strict=True))


def is_on_a_corner(system: System, point: Mapping[str, Any], units: Array) -> bool:
    """Whether a force jumps at this state of rest: it is then about as large very near it as a little further off."""
    equations, now = derive(system), {**point, "t": 0.0}
    offsets = np.outer(units * np.random.default_rng(0).uniform(0.5, 1, len(units)), [0, 1e-10, 1e-8, -1e-10, -1e-8])
    moved = {each.name: point[each.name] + offset for each, offset in zip(equations.variables, offsets, strict=True)}
    slopes = stacked(equations.free_slopes.values(), now | moved, (5,))
    changes = np.abs(slopes[1:] - slopes[0])
    return bool((changes[::2] > 0.5 * changes[1::2]).any())


@lru_cache(maxsize=8)
def small_angle(system: System) -> System:
    """The system to second order about a rest, whose place is in parameters from `rest_parameters`."""
    if not system.is_lagrangian:
        raise InputError("it needs a Lagrangian to expand, and this system has none.", key="small_angle")
    if system.is_tied:
        raise InputError("it cannot expand constraints or free bodies. Use `linearize`.", key="small_angle")
    place = [Symbol(f"#rest{i}") for i in range(len(system.coordinates))]
    return replace(system, expansion_point=place, resets=(), barriers={})


def rest_parameters(system: System, parameters: Mapping[str, float]) -> dict[str, float]:
    """The bottom of the well that the start is in; under a controller, the equilibrium nearest the start."""
    from scipy.optimize import minimize

    equations, point = derive(system), at_rest(system, parameters)
    names = [each.name for each in equations.q]
    wanted, units = [equations.energy, *gradient(equations.energy, equations.q)], units_of(system, parameters, names)
    energy_unit = scales_of(system, parameters).energy * 1e6 or 1.0

    def potential(place: Array) -> tuple[float, Array]:
        found = np.nan_to_num(stacked(wanted, point | dict(zip(names, place * units, strict=True)))) / energy_unit
        return found[0], found[1:] * units

    place = np.array([point[name] for name in names]) / units
    if not system.sampled:
        place = minimize(potential, place, jac=True, method="L-BFGS-B", bounds=[(q - 3.2, q + 3.2) for q in place]).x
    with suppress(InputError):  # a slope has no rest, and the start is as good a place as any
        point = equilibrium(system, parameters, point | dict(zip(names, place * units, strict=True)))
    return {f"#rest{i}": point[name] for i, name in enumerate(names)}
