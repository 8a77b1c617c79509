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

from pendula.errors import InputError
from pendula.mechanics.calculus import gradient, jacobian, solve
from pendula.mechanics.equations import derive
from pendula.mechanics.graph import ZERO, Node, evaluate, node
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


def equilibrium(system: System, point: dict[str, float]) -> dict[str, float]:
    """The state of rest nearest a point from `at_rest`, in the same form."""
    from scipy.optimize import least_squares

    equations = derive(system)
    names = [each.name for each in equations.q]
    slopes = [entry for row in jacobian(equations.force, equations.q) for entry in row]

    def found(outputs: Sequence[Node], place: Array) -> Array:
        return np.nan_to_num(
            _averaged(outputs, point | dict(zip(names, place, strict=True))), posinf=1e100, neginf=-1e100
        )

    start, is_angle = np.array([point[name] for name in names]), np.isin(names, equations.angles)
    scale = np.abs([found(equations.force, start + 0.3), found(slopes, start)[: len(names)]]).max() or 1.0
    # Newton's method may leap past the nearest one, so it starts from several places.
    guesses = [start, np.where(is_angle, np.pi * np.round(start / np.pi), start), 0 * start]
    guesses += [
        start + spread * step for spread in (0.3, 1.0) for step in np.random.default_rng(0).normal(size=(3, len(names)))
    ]
    best, nearest = None, np.inf
    for guess in guesses:
        with np.errstate(all="ignore"):
            place = least_squares(
                lambda q: found(equations.force, q) / scale, guess,
                lambda q: found(slopes, q).reshape(len(names), -1) / scale,
                xtol=1e-15, ftol=1e-15, gtol=None, max_nfev=60,
            ).x  # fmt: skip
        forces = _averaged(equations.force, point | dict(zip(names, place, strict=True)))
        if np.abs(forces).max() < 1e-10 * scale and np.linalg.norm(place - start) < nearest - 1e-6:
            best, nearest = place, float(np.linalg.norm(place - start))
        if nearest < 1e-6:
            break
    if best is None:
        raise InputError("No equilibrium was found near the start. Start nearer one, or remove any constant force.")
    return point | dict(zip(names, np.where(np.abs(best) < 1e-13, 0, best).tolist(), strict=True))


@lru_cache(maxsize=8)
def small_angle(system: System) -> System:
    """The system to second order about a rest, whose place is in parameters from `rest_parameters`."""
    about = [Symbol(f"#rest{i}") for i in range(len(system.coordinates))]
    return replace(system, about=about, switches=(), barriers={})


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
    if singular and all(singular):
        raise InputError(
            "The mass matrix is singular: some motion of the coordinates has no kinetic energy. "
            "Remove a coordinate that the others determine, or add a mass."
        )
    if at_start and np.isfinite(masses[0]).all() and singular[0]:
        raise InputError("The mass matrix is singular at the start, as polar coordinates are at a pole. Move it.")
