"""The degrees of freedom at one state: the small changes that its constraints and resting contacts allow.

They are counted in the user's own coordinates and rates. A free body has three small turns about its own axes in place
of its quaternion.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import stacked
from pendula.dynamics.constraints.projection import Array, Point, Ties
from pendula.dynamics.derivation import derive
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.scales import scales_of
from pendula.errors import InputError
from pendula.model.system import System

# These are shares of the variables' sizes.
TOUCHING = 1e-6  # as in a start that was typed to six digits
PRESSING = 1e-10
NOISE = 1e-13
HELD = 1e-7  # as a stride, it leaves a variable where it is
REDUNDANT = 1e-6  # a constraint that adds less than this to the others adds nothing


class Freedom:
    """A small change y in the variables called `names` changes the whole state by basis · y. `reading` undoes that."""

    def __init__(self, system: System, parameters: Mapping[str, float], point: Point) -> None:
        self.system, equations = system, derive(system)
        self.time, self.sizes = (
            scales_of(system, parameters).time,
            sizes_of(system, parameters, point),
        )
        self.variables = [each.name for each in equations.variables]
        self.point = {**point, "t": 0.0} | {mode.name: 0.0 for mode in equations.contact_modes}
        self.state = np.array([point[name] for name in self.variables])
        self.names, self.place_count = list(equations.shown), len(equations.q)
        self.basis = self.reading = np.eye(len(self.state))
        self.resting: list[str] = []  # the contacts that bear a load, and count as constraints
        self.grazing: list[str] = []  # those that touch and bear none

        if isinstance(equations, LagrangeEquations) and system.contacts:
            self._close_contacts(equations)
        self.ties = _ties(system, tuple(self.resting))
        if isinstance(equations, LagrangeEquations) and self.ties.names:
            (mended,) = self.kept(self.state[None])
            self.state = mended if np.isfinite(mended).all() else self.state
            self.point = self.at(self.state)
            self._reduce(equations)

    def at(self, states: Array) -> dict[str, Array | float]:
        """The point with other values of the variables, which lie along the last axis."""
        return self.point | dict(zip(self.variables, states.T, strict=True))

    def kept(self, states: Array) -> Array:
        """Rows of variables, moved a little to keep the constraints and resting contacts. NaN where they cannot be."""
        return self.ties.mended(self.point, states, self.sizes)

    def moved(self, changes: Array) -> Array:
        """The states after rows of changes in `names`, with the dependent variables following. NaN if they cannot."""
        states, is_free = (
            self.state + changes @ self.basis.T,
            np.isin([*derive(self.system).shown], self.names),
        )
        found = self.ties.mended(self.point, states, self.sizes * np.where(is_free, HELD, 1))
        found = np.where(np.abs(found - states) < NOISE * self.sizes, states, found)
        return np.where(np.abs(found) < NOISE * self.sizes, 0, found)

    def _close_contacts(self, equations: LagrangeEquations) -> None:
        names, contacts = np.array(list(self.system.contacts)), equations.mobility.contacts
        misses = _ties(self.system, tuple(self.system.contacts)).rows_at(
            self.point, self.state[None], self.sizes
        )
        is_touching = (np.abs(misses[0, -2 * len(names) :, 0].reshape(2, -1)) < TOUCHING).all(
            axis=0
        )
        is_closed, modes = np.array(is_touching), [mode.name for mode in equations.contact_modes]
        pushes = [
            equations.multipliers[name] * each
            for name, each in zip(names, contacts.compliances, strict=True)
        ]
        rows = stacked([each for row in contacts.rows for each in row], self.point).reshape(
            len(names), -1
        )
        usual = np.abs(rows) @ self.sizes[len(equations.q) :] / self.time + 1e-300
        while is_closed.any():
            loads = np.where(
                is_closed,
                stacked(pushes, self.point | dict(zip(modes, is_closed, strict=True))),
                np.inf,
            )
            if (loads / usual).min() > PRESSING:
                break
            is_closed[(loads / usual).argmin()] = False
        self.point |= zip(modes, is_closed.astype(float), strict=True)
        self.resting, self.grazing = (
            names[is_closed].tolist(),
            names[is_touching & ~is_closed].tolist(),
        )

    def _reduce(self, equations: LagrangeEquations) -> None:
        """First to a shift along each speed, and that speed. Then the constraints are solved for some of those."""
        from scipy.linalg import block_diag

        count, speeds, kinematics = (
            len(equations.v),
            self.names[self.place_count :],
            equations.kinematics,
        )
        shifts = self.names[: len(self.system.coordinates)]
        shifts += [_unused(f"{name[:-2]}r{name[-1]}", self.names) for name in speeds[len(shifts) :]]
        places = [self.variables.index(each.name) for each in equations.freedoms]
        sizes = np.concatenate([self.sizes[places], self.sizes[-count:]])
        directions = stacked(
            [each for row in kinematics.directions for each in row], self.point
        ).reshape(-1, count)
        spread = block_diag(directions, np.eye(count)) * sizes / self.sizes[:, None]

        (rows,) = self.ties.rows_at(self.point, self.state[None], self.sizes)[..., 1:] @ spread
        if not np.isfinite(rows).all():
            raise InputError(
                "A constraint has no slope at this state. Write it without a root, or move the start."
            )
        is_of_speeds = np.char.startswith(self.ties.names, "rate")
        is_wanted = np.isin([*shifts, *speeds], self.system.dependent)
        fixed = _dependent(rows[~is_of_speeds, :count], 1e4 ** is_wanted[:count])
        # A rate goes with its coordinate where it can.
        driven = _dependent(rows[is_of_speeds, count:], 1e4 ** is_wanted[count:] * 100.0**fixed)
        is_dependent = np.concatenate([fixed, driven])
        basis = np.eye(2 * count)[:, ~is_dependent]
        basis[is_dependent] = -np.linalg.lstsq(rows[:, is_dependent], rows[:, ~is_dependent])[0]

        self.names = np.array([*shifts, *speeds])[~is_dependent].tolist()
        self.place_count = int((~fixed).sum())
        self.basis = self.sizes[:, None] * (spread @ basis) / sizes[~is_dependent]
        self.reading = (sizes[:, None] * np.linalg.solve(spread.T @ spread, spread.T) / self.sizes)[
            ~is_dependent
        ]
        if self.ties.is_singular(self.point, self.sizes):
            raise InputError(
                "The constraints are singular at this state, as a linkage's are when it lies flat, so it has no "
                "linear model. Start elsewhere."
            )


def sizes_of(system: System, parameters: Mapping[str, float], point: Point) -> Array:
    """For each variable, a change that is a large one: a radian, the longest length, or either in the own time."""
    equations, scales = derive(system), scales_of(system, parameters)
    sizes = {each.name: scales.units[each.name] for each in equations.variables}
    lengths = [each.name for each in equations.q if each.name not in system.turning]
    sizes |= dict.fromkeys(
        lengths, max((max(sizes[name], abs(point[name])) for name in lengths), default=1)
    )
    inertias = (
        np.abs(stacked(equations.inertias, {**point, "t": 0.0}))
        if system.momenta
        else [1] * len(sizes)
    )
    for place, motion, inertia in zip(
        equations.freedoms, list(sizes)[len(equations.q) :], inertias, strict=False
    ):
        sizes[motion] = (inertia if 0 < inertia < np.inf else 1) * sizes[place.name] / scales.time
    return np.array([*sizes.values()])


@lru_cache(maxsize=32)
def _ties(system: System, closed: tuple[str, ...]) -> Ties:
    """The closed contacts come last: their gaps, and then the rates of those."""
    equations = derive(system)
    if not isinstance(equations, LagrangeEquations):
        return Ties({}, equations.variables, equations.q)
    kinematics = equations.kinematics
    gaps = [kinematics.gaps[name] for name in closed]
    groups = (
        ("place", [*kinematics.holonomic.values(), *(each - 1 for each in kinematics.norms)]),
        ("rate", kinematics.slips.values()),
        ("place of contact", gaps),
        ("rate of contact", kinematics.rates(gaps)),
    )
    formulas = {f"{kind} {i}": each for kind, group in groups for i, each in enumerate(group)}
    return Ties(formulas, equations.variables, equations.q)


def _dependent(rows: Array, weights: NDArray[Any]) -> NDArray[np.bool]:
    """Which columns to solve these rows for, by pivoted QR. The weightier are taken first, and of equals the later."""
    from scipy.linalg import qr

    is_chosen = np.zeros(len(weights), bool)
    _, strengths, directions = np.linalg.svd(rows)
    if rank := np.count_nonzero(strengths > REDUNDANT):
        order = qr(
            directions[:rank] * weights * np.linspace(1, 1.01, len(weights)),
            mode="r",
            pivoting=True,
        )[1]
        is_chosen[order[:rank]] = True
    return is_chosen


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
