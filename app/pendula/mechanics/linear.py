"""Small motions about an equilibrium, and the linear-quadratic regulator."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sympy import Symbol

from pendula.algebra.calculus import gradient, jacobian, solve
from pendula.algebra.graph import ZERO, Node, evaluate, node, walk
from pendula.errors import InputError
from pendula.mechanics.equations import derive
from pendula.mechanics.system import System

Array = NDArray[np.float64]

log = logging.getLogger(__name__)


class Plant(NamedTuple):
    """d(state)/dt = a · state + b · input, where the state is coordinates, then rates."""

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


class Design(NamedTuple):
    """input = -gain · state."""

    plant: Plant
    gain: Array

    @property
    def poles(self) -> list[complex]:
        """Of the closed loop, without its sampling, delay and limit."""
        return sorted(map(complex, np.linalg.eigvals(self.plant.a - self.plant.b * self.gain)), key=abs)


def _averaged(outputs: Sequence[Node], point: Mapping[str, Any]) -> Array:
    """Over the times in point["t"], if there are several."""
    return np.array([np.mean(each) if np.ndim(each) else each for each in evaluate(outputs, point)], np.float64)


@lru_cache(maxsize=8)
def _slopes(system: System, pushed: int) -> list[Node]:
    equations = derive(system)
    a = jacobian([*equations.v, *equations.free_accelerations], [*equations.q, *equations.v])
    b = solve(equations.mass, [node(i == pushed) for i in range(len(equations.q))])
    return [entry for row, last in zip(a, [ZERO] * len(b) + b, strict=True) for entry in (*row, last)]


def linearise(system: System, point: Mapping[str, Any], pushed: int = 0) -> Plant:
    """The input is a generalised force on the coordinate with the index `pushed`."""
    both = _averaged(_slopes(system, pushed), point).reshape(2 * len(system.coordinates), -1) + 0.0
    return Plant(both[:, :-1], both[:, -1:])


def at_rest(system: System, parameters: Mapping[str, float]) -> dict[str, float]:
    """The parameters with the start's coordinates, no rates, and memory as it is before the first tick."""
    equations = derive(system)
    point = {**parameters, "t": 0.0}
    start = dict(zip((each.name for each in equations.start), evaluate(equations.start.values(), point), strict=True))
    return point | {name: float(value) for name, value in start.items()} | {each.name: 0.0 for each in equations.v}


def equilibrium(system: System, point: dict[str, Any]) -> dict[str, Any]:
    """The state of rest nearest a point from `at_rest`, in the same form."""
    equations = derive(system)
    names, size = [each.name for each in equations.q], len(equations.q)
    wanted = [entry for force in equations.force for entry in (force, *gradient(force, equations.q))]
    start, is_angle = np.array([point[name] for name in names]), np.isin(names, equations.angles)

    def balance(places: Array) -> Array:
        """For each row of coordinates: a row for each force, with that force and then its slopes."""
        found = evaluate(wanted, point | dict(zip(names, places.T[..., None], strict=True)))
        means = [np.broadcast_to(each, (len(places), np.size(point["t"]))).mean(axis=1) for each in found]
        return np.array(means).T.reshape(len(places), size, size + 1)

    def nearest(places: Array, stride: Array) -> Array | None:
        """By Newton's method from all at once. Where any place is as good, as along a rail, it keeps the start's."""
        for turn in range(70):
            rows = balance(places)
            usable = np.clip(np.nan_to_num(rows), -1e100, 1e100)
            inverse = np.linalg.pinv(usable[..., 1:], 1e-13)
            home = (start - places)[..., None] * (turn < 25)
            steps = (home - inverse @ (usable[..., :1] + usable[..., 1:] @ home))[..., 0]
            lengths = np.linalg.norm(steps, axis=1)
            places = places + steps / np.maximum(1, lengths / stride)[:, None]
            if (lengths < 1e-15).all():
                break
        distances = np.linalg.norm(places - start, axis=1)
        at_rest = (np.abs(balance(places)[..., 0]).max(axis=1) < 1e-10 * scale) & (lengths < 1e-6 * (1 + distances))
        distances = np.where(at_rest, distances, np.inf)
        return places[np.argmax(distances <= distances.min() + 1e-9)] if at_rest.any() else None

    with np.errstate(all="ignore"):
        scale = np.abs(np.nan_to_num(balance(np.array([start, start + 0.3])), posinf=0, neginf=0)).max() or 1.0
        reach = max(1.0, float(np.abs(start).max()))
        plain = np.array([start, np.where(is_angle, np.pi * np.round(start / np.pi), start), 0 * start])
        best = nearest(plain, np.full(3, reach))
        # Newton's method may leap past the nearest, so the ball that could hold a nearer one is searched.
        radius = 10 * reach if best is None else float(np.linalg.norm(best - start))
        if radius > 1e-4:
            random = np.random.default_rng(0)
            spreads = radius * random.uniform(size=min(400, 1600 // size))
            guesses = start + spreads[:, None] * random.normal(size=(len(spreads), size)) / size**0.5
            best = nearest(np.vstack([plain if best is None else best, guesses]), np.array(radius / 8))
    if best is None:
        raise InputError("No equilibrium was found near the start. Start nearer one, or remove any constant force.")
    return point | dict(zip(names, np.where(np.abs(best) < 1e-13, 0, best).tolist(), strict=True))


@lru_cache(maxsize=8)
def small_angle(system: System) -> System:
    """The system to second order about a rest, whose place is in parameters from `rest_parameters`."""
    about = [Symbol(f"#rest{i}") for i in range(len(system.coordinates))]
    return replace(system, expansion_point=about, switches=(), barriers={})


def rest_parameters(system: System, parameters: Mapping[str, float]) -> dict[str, float]:
    """The bottom of the well that the start is in; under a controller, the equilibrium nearest the start."""
    from scipy.optimize import minimize

    equations, point = derive(system), at_rest(system, parameters)
    names = [each.name for each in equations.q]
    wanted = [equations.energy, *gradient(equations.energy, equations.q)]

    def potential(place: Array) -> tuple[float, Array]:
        energy, *slopes = np.nan_to_num(evaluate(wanted, point | dict(zip(names, place, strict=True))))
        return energy, np.array(slopes)

    place = np.array([point[name] for name in names])
    if not system.sampled:
        place = minimize(potential, place, jac=True, method="L-BFGS-B", bounds=[(q - 3.2, q + 3.2) for q in place]).x
    with suppress(InputError):  # a slope has no rest, and the start is as good a place as any
        point = equilibrium(system, point | dict(zip(names, place, strict=True)))
    return {f"#rest{i}": point[name] for i, name in enumerate(names)}


def lqr_gain(plant: Plant, q: Sequence[float], r: float) -> Array:
    """The gain for one input, u = -gain · state, from the continuous Riccati equation."""
    from scipy.linalg import solve_continuous_are

    a, b = plant
    for discount in (0, 0.01):  # the second forgives a mode that cannot be moved, as when g = 0
        try:
            with np.errstate(all="ignore"):
                cost = solve_continuous_are(a - discount * np.eye(len(a)), b, np.diag(q), [[r]])
        except ValueError:
            continue
        if discount:
            log.warning("No gain can steady every mode with these values; LQR steadies those it can.")
        return np.asarray(b.T @ cost / r).ravel()
    raise InputError("LQR finds no gain for these values. Change lqr_q or lqr_r, or set controller=none.")


def check_mass(system: System, parameters: Mapping[str, float], at_start: bool = True) -> None:
    """Refuse a mass matrix that is singular everywhere near the start or, with `at_start`, at it."""
    equations, random = derive(system), np.random.default_rng(0)
    size, names = len(equations.q), [each.name for each in (*equations.q, *equations.v)]
    spreads = np.array([0, 1e-2, 1e-2, 0.3, 0.3, 1])
    point = {**parameters, "t": spreads} | {name: parameters[name] + spreads * random.normal(size=6) for name in names}
    entries = evaluate([entry for row in equations.mass for entry in row], point)
    masses = np.array([np.broadcast_to(each, 6) for each in entries]).T.reshape(6, size, size)
    singular = []
    for mass in masses[np.isfinite(masses).all(axis=(1, 2))]:
        scale = np.sqrt(np.abs(mass).max(axis=1) + 1e-300)  # coordinates may be in very different units
        strengths = np.linalg.svd(mass / scale / scale[:, None], compute_uv=False)
        singular.append(strengths[-1] <= 1e-13 * strengths[0])
    named = {each.name for row in equations.mass for each in walk(row)} - set(names)
    if singular and all(singular) and (zeros := [name for name in sorted(named) if parameters.get(name) == 0]):
        raise InputError(f"{zeros[0]}: with a value of 0 the mass matrix is singular.")
    if singular and all(singular):
        raise InputError(
            "The mass matrix is singular: some motion of the coordinates has no kinetic energy. "
            "Remove a coordinate that the others determine, or add a mass."
        )
    if at_start and np.isfinite(masses[0]).all() and singular[0]:
        raise InputError("The mass matrix is singular at the start, as polar coordinates are at a pole. Move it.")
