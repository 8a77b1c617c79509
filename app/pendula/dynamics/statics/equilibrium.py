"""States of rest, and the system to second order about one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from sympy import Symbol

from pendula.algebra.calculus import gradient, jacobian
from pendula.algebra.graph import ZERO, Node, stacked, substitute, total, variable
from pendula.algebra.magnitude import magnitude
from pendula.algebra.newton import least_change, newton
from pendula.dynamics.constraints.projection import Array, Ties
from pendula.dynamics.constraints.reactions import reaches
from pendula.dynamics.derivation import derive
from pendula.dynamics.kinematics import kinematics_of
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.probe import finite, survey_of
from pendula.dynamics.scales import scales_of
from pendula.errors import InputError
from pendula.model.system import System

MOST_TRIED = 12  # rests, for one that the mechanism can reach
_STEPS = 0.25 / 2 ** np.arange(14)


def at_rest(system: System, parameters: Mapping[str, float]) -> dict[str, float]:
    """The parameters with the start's coordinates, no rates, and memory as it is before the first tick."""
    equations, start = derive(system), survey_of(system).started({**parameters, "t": 0.0})
    still = {each.name: 0.0 for each in equations.variables if each not in equations.resting}
    return {name: float(value) for name, value in start.items()} | still


def units_of(system: System, parameters: Mapping[str, float], names: list[str]) -> Array:
    """A round unit for each of these variables, in which it is neither huge nor tiny."""
    units = scales_of(system, parameters).units
    return np.array([units[name] for name in names])


class _Room:
    """The places that a mechanism's constraints and contacts allow. Rolling rules out none."""

    def __init__(self, system: System, point: Mapping[str, Any], units: Array) -> None:
        kinematics = kinematics_of(system)
        formulas = kinematics.holonomic | {
            f"#{i}": each - 1 for i, each in enumerate(kinematics.norms)
        }
        self._count, self._gaps = len(formulas), list(kinematics.gaps)
        self._ties, self._point = (
            Ties(formulas | kinematics.gaps, kinematics.q, kinematics.q),
            {**point, "t": 0.0},
        )
        self.start = np.array([point[name] for name in self._ties.unknowns])
        is_turn = np.isin(self._ties.unknowns, system.turning)
        self._sizes = np.where(
            is_turn, 1, np.maximum(units, np.abs(self.start[~is_turn]).max(initial=0))
        )

    def slid(self, cost: Callable[[Array], Array]) -> Array:
        """From the start, down a cost, by steps too short to fold a linkage another way or to pass a contact.

        `cost` gives its value and then its gradient, for each row of places.
        """
        place, sizes = self.start, self._sizes
        for _ in range(100):
            (rows,) = self._ties.rows_at(self._point, place[None], sizes)[:, : self._count]
            (here,) = cost(place[None])
            rows[:, 0] = rows[:, 1:] @ (slope := here[1:] * sizes)
            slope += least_change(rows, 1e-8)
            tries = place - np.outer(_STEPS, sizes * slope / (np.linalg.norm(slope) or 1))
            tries = self._ties.mended(self._point, tries, sizes, self._gaps)
            is_near = np.linalg.norm((tries - place) / sizes, axis=1) < 1.5 * _STEPS
            costs = np.where(is_near, np.nan_to_num(cost(tries)[:, 0], nan=np.inf), np.inf)
            if not costs.min() < here[0]:
                break
            place = tries[costs.argmin()]
        return place

    def leads_to(self, goal: Array) -> bool:
        def distances(places: Array) -> Array:
            offsets = (places - goal) / self._sizes
            return np.column_stack([np.linalg.norm(offsets, axis=1), offsets / self._sizes])

        return bool(distances(self.slid(distances)[None])[0, 0] < 10 * _STEPS[-1])


class Statics:
    """The equations of rest. Their unknowns are the places, any `inputs`, and the constraints' and contacts' loads."""

    def __init__(
        self, system: System, point: Mapping[str, Any], units: Array, inputs: Sequence[str] = ()
    ) -> None:
        equations, self._point = derive(system), point
        unknowns = [*equations.resting, *map(variable, inputs)]
        self.units = np.concatenate([units, [abs(point[name]) or 1 for name in inputs]])
        self._names, self._gap_count = [each.name for each in unknowns], len(system.contacts)
        forces, loads, ties, self._weights = (
            equations.balance,
            list[Node](),
            list[Node](),
            1 / units,
        )
        self._reaches = np.zeros(0)
        if isinstance(equations, LagrangeEquations):
            kinematics, mobility = equations.kinematics, equations.mobility
            loads = [variable(f"#load {name}") for name in equations.multipliers]
            forces = [*map(total, zip(forces, mobility.forces(loads), strict=True))]
            forces = [*substitute(dict(enumerate(forces)), kinematics.at_rest).values()]
            slips = [
                each
                for each in substitute(kinematics.slips, kinematics.at_rest).values()
                if each is not ZERO
            ]
            norms = [each - 1 for each in kinematics.norms]
            ties = [*kinematics.holonomic.values(), *norms, *slips, *kinematics.gaps.values()]
            # Forces become energies, as slopes become rates, so that all the rows are in one unit.
            self._weights = units[[*map(equations.q.index, equations.freedoms)]]
            rows = reaches([*mobility.constraints.rows, *mobility.contacts.rows], equations.q)
            squares = stacked([each for row in rows for each in row], {**point, "t": 0.0})
            self._reaches = finite(
                np.sqrt(squares.reshape(len(rows), len(forces)) @ self._weights**2)
            )
        self._ties = Ties({str(i): each for i, each in enumerate(ties)}, unknowns, equations.q)
        self._loads = [each.name for each in loads]
        slopes = jacobian(forces, [*unknowns, *loads])
        self._wanted = [
            entry for force, row in zip(forces, slopes, strict=True) for entry in (force, *row)
        ]

        self._scale, start = 1.0, np.array([point[name] for name in self._names]) / self.units
        unloaded = np.abs(
            finite(self._balance(self._with_loads(np.array([start, start + 0.3]), 0)))
        ).max(axis=(0, 1))
        self._scale, effects = (
            unloaded[: 1 + len(units)].max() or 1.0,
            unloaded[1 + len(units) : 1 + len(start)],
        )
        self.units[len(units) :] *= np.where(
            effects > 0, self._scale / np.where(effects > 0, effects, 1), 1
        )

    def _with_loads(self, places: Array, loads: Array | float) -> Array:
        return np.hstack([places, np.broadcast_to(loads, (len(places), len(self._loads)))])

    def _balance(self, unknowns: Array) -> Array:
        units = np.concatenate(
            [self.units, self._scale / np.where(self._reaches > 0, self._reaches, 1)]
        )
        there = {
            **self._point,
            **dict(zip(self._names + self._loads, (unknowns * units).T[..., None], strict=True)),
        }
        means = stacked(self._wanted, there, (len(unknowns), np.size(there["t"]))).mean(axis=1)
        weights = np.outer(self._weights, [1, *units])
        return np.asarray(means.reshape(len(unknowns), *weights.shape) * weights / self._scale)

    def _rows_at(self, unknowns: Array) -> Array:
        places = unknowns[:, : len(self._names)] * self.units
        ties = self._ties.rows_at({**self._point, "t": 0.0}, places, self.units)
        ties = np.pad(ties, [(0, 0), (0, 0), (0, len(self._loads))])
        for i in range(-self._gap_count, 0):
            # Fischer and Burmeister's function, which is zero if one of the two is, and the other is not negative.
            gap, load = ties[:, i, 0].copy(), unknowns[:, i]
            both = np.hypot(gap, load) + 1e-300
            ties[:, i] *= (1 - gap / both)[:, None]
            ties[:, i, 0], ties[:, i, i] = gap + load - both, 1 - load / both
        return np.concatenate([self._balance(unknowns), ties], axis=1)

    def solved(self, guesses: Array, stride: float | Array, home: Array) -> Array:
        """The rests that these lead to, all in units."""
        size, count = len(self._names), len(self._loads)
        loads = least_change(
            np.delete(self._balance(self._with_loads(guesses, 0)), np.s_[1 : 1 + size], axis=2)
        )
        loads[:, count - self._gap_count :].clip(0, out=loads[:, count - self._gap_count :])
        strides, home = (
            np.append(np.broadcast_to(stride, size), [np.inf] * count),
            self._with_loads(home[None], np.nan),
        )
        found, lengths = newton(self._rows_at, self._with_loads(guesses, loads), 75, strides, home)
        is_still = lengths < 1e-6 * (1 + np.linalg.norm(np.nan_to_num(found - home), axis=1))
        return np.asarray(
            found[is_still & (np.abs(self._rows_at(found)[..., 0]).max(axis=1) < 1e-10), :size]
        )


@np.errstate(all="ignore")
def equilibrium(
    system: System, parameters: Mapping[str, float], point: dict[str, Any]
) -> dict[str, Any]:
    """The state of rest nearest a point from `at_rest`, in the same form. Times in point["t"] are averaged over."""
    equations = derive(system)
    names, size = [each.name for each in equations.resting], len(equations.resting)
    units = units_of(system, parameters, names)
    start, is_angle = (
        np.array([point[name] for name in names]) / units,
        np.isin(names, equations.angles),
    )
    statics, room = (
        Statics(system, point, units),
        _Room(system, point, units) if system.constraints else None,
    )

    def nearest(rests: Array) -> Array | None:
        """A linkage's rest does not count if it would have to be taken apart to get there."""
        if system.is_tied:  # of two that are as near, as to a level pendulum, the lower
            there = point | {"t": 0.0} | dict(zip(names, (rests * units).T, strict=True))
            rests = rests[stacked([equations.energy], there, (len(rests),))[:, 0].argsort()]
        for _ in range(MOST_TRIED):
            if not len(distances := np.linalg.norm(rests - start, axis=1)):
                break
            best = rests[np.argmax(distances <= distances.min() + 1e-9)]
            if room is None or room.leads_to(best * units):
                return np.asarray(best)
            rests = rests[np.linalg.norm(rests - best, axis=1) > 1e-6]
        return None

    reach = max(1.0, float(np.abs(start).max()))
    plain = np.array([start, np.where(is_angle, np.pi * np.round(start / np.pi), start), 0 * start])
    best = nearest(statics.solved(plain, reach, start))
    # Newton's method may leap past the nearest, so the ball that could hold a nearer one is searched.
    radius = 10 * reach if best is None else float(np.linalg.norm(best - start))
    if radius > 1e-4:
        random = np.random.default_rng(0)
        spreads = radius * random.uniform(size=min(400, 1600 // (size + len(system.constraints))))
        guesses = start + spreads[:, None] * random.normal(size=(len(spreads), size)) / size**0.5
        best = nearest(
            statics.solved(np.vstack([plain if best is None else best, guesses]), radius / 8, start)
        )
    if best is None:
        raise InputError(
            "No equilibrium was found near the start. Start nearer one, or remove any constant force. "
            "For a steady motion, use the option steady."
        )
    return point | dict(
        zip(names, (np.where(np.abs(best) < 1e-13, 0, best) * units).tolist(), strict=True)
    )


@np.errstate(all="ignore")
def lowest_place(system: System, parameters: Mapping[str, float]) -> dict[str, float]:
    """Near the bottom of the well that the start is in, with the constraints and contacts kept."""
    equations, point = derive(system), at_rest(system, parameters)
    names, wanted = (
        [each.name for each in equations.q],
        [equations.energy, *gradient(equations.energy, equations.q)],
    )

    def energies(places: Array) -> Array:
        return stacked(wanted, point | dict(zip(names, places.T, strict=True)), (len(places),))

    return dict(
        zip(
            names,
            _Room(system, point, units_of(system, parameters, names)).slid(energies),
            strict=True,
        )
    )


def is_touched(
    system: System, parameters: Mapping[str, float], point: Mapping[str, Any], contact: str
) -> bool:
    """At any of the times in point["t"]."""
    gap = kinematics_of(system).gaps[contact]
    (size,) = stacked([magnitude(gap)], scales_of(system, parameters).typical)
    return bool(stacked([gap], point, np.shape(point["t"])).min() <= 1e-9 * size)


def is_on_a_corner(
    system: System, parameters: Mapping[str, float], point: Mapping[str, Any]
) -> bool:
    """Whether a force jumps at this state: it is then about as large very near it as a little further off."""
    equations, now = derive(system), {**point, "t": 0.0}
    units = units_of(system, parameters, [each.name for each in equations.variables])
    offsets = np.outer(
        units * np.random.default_rng(0).uniform(0.5, 1, len(units)),
        [0, 1e-10, 1e-8, -1e-10, -1e-8],
    )
    moved = {
        each.name: point[each.name] + offset
        for each, offset in zip(equations.variables, offsets, strict=True)
    }
    forces = stacked(equations.balance, now | moved, (5,))
    changes = np.abs(forces[1:] - forces[0])
    is_jump = (changes[::2] > 0.5 * changes[1::2]).any(axis=0)
    terms = [
        magnitude(each) for each, jumps in zip(equations.balance, is_jump, strict=True) if jumps
    ]
    rounding = 1e-12 * finite(stacked(terms, scales_of(system, parameters).typical))
    return bool((changes[::2, is_jump] > rounding).any())


@lru_cache(maxsize=8)
def small_angle(system: System) -> System:
    """The system to second order about a rest, whose place is in parameters from `rest_parameters`."""
    if not system.is_lagrangian:
        raise InputError(
            "it needs a Lagrangian to expand, and this system has none.", key="small_angle"
        )
    if system.is_tied:
        raise InputError(
            "it cannot expand constraints or free bodies. Use `linearize`.", key="small_angle"
        )
    place = [Symbol(f"#rest{i}") for i in range(len(system.coordinates))]
    return replace(system, expansion_point=place, resets=(), barriers={})


def rest_parameters(system: System, parameters: Mapping[str, float]) -> dict[str, float]:
    """The bottom of the well that the start is in; under a controller, the equilibrium nearest the start."""
    from scipy.optimize import minimize

    equations, point = derive(system), at_rest(system, parameters)
    names = [each.name for each in equations.q]
    wanted, units = (
        [equations.energy, *gradient(equations.energy, equations.q)],
        units_of(system, parameters, names),
    )
    energy_unit = scales_of(system, parameters).energy * 1e6 or 1.0

    def potential(place: Array) -> tuple[float, Array]:
        found = (
            np.nan_to_num(stacked(wanted, point | dict(zip(names, place * units, strict=True))))
            / energy_unit
        )
        return found[0], found[1:] * units

    place = np.array([point[name] for name in names]) / units
    if not system.sampled:
        place = minimize(
            potential,
            place,
            jac=True,
            method="L-BFGS-B",
            bounds=[(q - 3.2, q + 3.2) for q in place],
        ).x
    with suppress(InputError):  # a slope has no rest, and the start is as good a place as any
        point = equilibrium(
            system, parameters, point | dict(zip(names, place * units, strict=True))
        )
    return {f"#rest{i}": point[name] for i, name in enumerate(names)}
