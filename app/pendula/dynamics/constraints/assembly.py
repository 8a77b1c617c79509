"""Putting a mechanism together: the nearest state that keeps its constraints.

Nearness is weighed by inertia, so units do not matter, and coordinates of equal mass move as the crow flies.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import gradient, reverse_mode_gradient
from pendula.algebra.graph import Node, stacked, total
from pendula.dynamics.constraints.projection import MET, Array, Point, Ties, lenient
from pendula.dynamics.kinematics import kinematics_of
from pendula.errors import InputError, listed, quoted, within
from pendula.model.caching import cached_by_values
from pendula.model.system import System

UNSEEN = 1e-6  # of the size of a formula's terms: a start that was typed to six digits is mended without a word
HELD = 1e-4  # of its stride, for a value that moves only if nothing else will do


class Assembled(NamedTuple):
    values: dict[str, float]  # those that changed
    notices: list[str]


class Assembly:
    def __init__(self, system: System) -> None:
        self._system, self._kinematics = system, (kinematics := kinematics_of(system))
        self._quaternions = [
            [each.name for each in attitude.quaternion] for attitude in system.attitudes
        ]
        self._norms = {f"#{i}": each - 1 for i, each in enumerate(kinematics.norms)}
        self._places = Ties(kinematics.holonomic | self._norms, kinematics.q, kinematics.q)
        self._speeds = Ties(kinematics.slips, kinematics.v, kinematics.q)
        self._gaps = Ties(kinematics.gaps, kinematics.q, kinematics.q)
        self.formulas = [
            *kinematics.holonomic.values(),
            *self._norms.values(),
            *kinematics.slips.values(),
        ]  # all zero
        self._room = Ties(
            kinematics.holonomic | self._norms | kinematics.gaps, kinematics.q, kinematics.q
        )
        self._states = Ties(
            {str(i): x for i, x in enumerate(self.formulas)},
            kinematics.q + kinematics.v,
            kinematics.q,
        )

    @cached_property
    def _inertias(self) -> list[Node]:
        """Of each coordinate, and then of each speed."""
        kinematics, count = self._kinematics, len(self._system.coordinates)
        momenta = reverse_mode_gradient(kinematics.lagrangian, kinematics.v)
        own = [
            gradient(momentum, [speed])[0]
            for momentum, speed in zip(momenta, kinematics.v, strict=True)
        ]
        turning = [
            4 / 3 * total(own[i : i + 3]) for i in range(count, len(own), 3) for _ in range(4)
        ]
        return [*own[:count], *turning, *own]

    def strides(self, point: Point) -> dict[str, float]:
        """For each variable, a move that counts as much as any other's."""
        inertias = np.abs(
            np.nan_to_num(stacked(self._inertias, lenient(point)), posinf=0, neginf=0)
        )
        least = (
            inertias[inertias > 1e-20 * inertias.max()].min(initial=np.inf)
            if inertias.any()
            else 1.0
        )
        names = [*self._places.unknowns, *self._speeds.unknowns]
        return dict(zip(names, (np.maximum(inertias, least) ** -0.5).tolist(), strict=True))

    def start(self, values: Point) -> Assembled:
        """What is `dependent` moves without a notice. Raises InputError if there is no such start."""
        point = self.nearest(values, self._system.dependent)
        if inside := [*np.compress(self._gaps.misses(point) < -UNSEEN, self._gaps.names)]:
            point = self._lifted(point, inside[0])
        changed = {name: each for name, each in point.items() if each != values[name]}
        return Assembled(changed, self._mending(values, point) + self._singularity(point))

    def _lifted(self, point: dict[str, float], contact: str) -> dict[str, float]:
        """Out of the contacts, if that moves only what is `dependent`."""
        advice = "Move it out."
        with suppress(InputError):
            lifted = self.nearest(point, self._system.dependent, pushes_out=True)
            moved = self._moved(point, lifted)
            if moved.keys() <= set(self._system.dependent):
                return lifted
            advice = f"The nearest outside has {listed([f'{name} = {each:.9g}' for name, each in moved.items()])}."
        depth = stacked([self._kinematics.gaps[contact]], lenient(point))[0]
        with within("contacts"), within(self._system.contacts[contact].corner or contact):
            raise InputError(
                f"the start is inside this contact, where its gap is {depth:.6g}. {advice}"
            )

    def _moved(self, before: Point, after: Point) -> dict[str, float]:
        shifts = {
            name: abs(after[name] - before[name]) / stride
            for name, stride in self.strides(after).items()
        }
        return {
            name: after[name] for name, each in shifts.items() if each > 1e-9 * max(shifts.values())
        }

    def _singularity(self, point: Point) -> list[str]:
        if not self._kinematics.holonomic:
            return []
        strides = np.array([*map(self.strides(point).get, self._places.unknowns)])
        if not self._places.is_singular(
            point, self._places.lengthened(point, strides, self._system.turning)
        ):
            return []
        return [
            "The start is a singular position of the constraints, as when a linkage lies flat. "
            "The path from there may be one of several, and less exact. Start a little to one side."
        ]

    def _mending(self, values: Point, point: Point) -> list[str]:
        given = {**values, **{name: point[name] for name in self._system.dependent}}
        broken = self._places.broken(given, UNSEEN) or self._speeds.broken(given, UNSEEN)
        moved = (
            [f"{name} = {each:.6g}" for name, each in self._moved(given, point).items()]
            if broken
            else []
        )
        if not moved:
            return []
        named = [quoted(name) for name in broken if name not in self._norms]
        fault = f"breaks {listed(named)}" if named else "has a quaternion that is not of length 1"
        return [f"The start {fault}, so it moved to the nearest that holds: {listed(moved)}."]

    def nearest(
        self, values: Point, first: Collection[str] = (), *, pushes_out: bool = False
    ) -> dict[str, float]:
        """Only the variables in `first` move, if that is enough. With `pushes_out`, no contact is left overlapping."""
        point = dict(values)
        for names in self._quaternions:
            if not (length := float(np.linalg.norm([point[name] for name in names]))):
                raise InputError(
                    "a quaternion cannot be all zero. Unturned is 1, 0, 0, 0.", key=names[0]
                )
            point |= {name: point[name] / length for name in names if abs(length - 1) > 1e-15}
        point = self._met(self._places, point, first)
        kinematics, touching = self._kinematics, dict[str, Node]()
        while pushes_out and (
            inside := [*np.compress(self._gaps.misses(point) < -MET, self._gaps.names)]
        ):
            if touching.keys() >= set(inside):
                break
            touching |= {name: kinematics.gaps[name] for name in inside}
            ties = Ties(kinematics.holonomic | self._norms | touching, kinematics.q, kinematics.q)
            point = self._met(ties, point, first)
        return self._met(self._speeds, point, first)

    def changes(self, point: Point) -> Array:
        """Orthonormal rows, counted in `strides`: the small changes of the variables that keep the constraints."""
        return self._states.ways(point, np.array([*self.strides(point).values()]))

    def motions(self, point: Point, units: Array) -> Array:
        """Rows of small changes of the coordinates, in which it can move. `units` has one for each speed."""
        kinematics = self._kinematics
        directions = stacked(
            [each for row in kinematics.directions for each in row], lenient(point)
        )
        at_rest = {**point, **dict.fromkeys(self._speeds.unknowns, 0.0)}
        return np.asarray(
            self._speeds.ways(at_rest, units) * units @ directions.reshape(len(kinematics.q), -1).T
        )

    def speeds(self, point: Point, rates: Array) -> Array:
        """Those that give the coordinates these rates."""
        directions = stacked(
            [each for row in self._kinematics.directions for each in row], lenient(point)
        )
        return np.asarray(np.linalg.lstsq(directions.reshape(len(rates), -1), rates)[0])

    def placed(self, point: Point, places: Array) -> Array:
        """Rows of coordinates, moved a little to keep the constraints and contacts. NaN where they cannot be."""
        strides = np.array([*map(self.strides(point).get, self._room.unknowns)])
        return self._room.mended(point, places, strides, self._gaps.names)

    def freest(self, point: Point, names: Sequence[str]) -> str:
        """The first of these coordinates that the constraints leave about as free as any."""
        shares = dict(
            zip(self._states.unknowns, np.linalg.norm(self.changes(point), axis=0), strict=True)
        )
        return next(
            name for name in names if shares[name] >= 0.3 * max(map(shares.__getitem__, names))
        )

    def beside(self, point: Point, name: str, offsets: Array) -> dict[str, Array]:
        """States that have one coordinate offset, with the rest following it. NaN where there is none."""
        strides, state = self.strides(point), dict[str, Array]()
        strides[name] *= HELD
        for ties in (self._room, self._speeds):
            rows = np.column_stack(
                [point[each] + offsets * (each == name) for each in ties.unknowns]
            )
            own = np.array([*map(strides.get, ties.unknowns)])
            found = ties.mended({**point, **state}, rows, own, self._gaps.names)
            state |= zip(ties.unknowns, found.T, strict=True)
        return state

    def _met(self, ties: Ties, point: dict[str, float], first: Collection[str]) -> dict[str, float]:
        if not ties.broken(point, 1e-15):
            return point
        strides = np.array([*map(self.strides(point).__getitem__, ties.unknowns)])
        is_first = np.isin(ties.unknowns, list(first))
        for shares in (is_first, np.where(is_first, 1, 0.01)) if is_first.any() else (1,):
            found, broken = ties.solved(point, strides * shares, self._system.turning)
            if not broken:
                return found
        named = [name for name in broken if name not in self._norms] or ties.names[:1]
        others = f", together with {listed([*map(quoted, named[1:])])}" if named[1:] else ""
        with within("constraints" if named[0] in self._system.constraints else "contacts"):
            raise InputError(
                f"it cannot be met{others}, anywhere near the start with these values.",
                key=named[0],
            )


assembly_of = lru_cache(maxsize=32)(Assembly)


@cached_by_values
def assembled_start(system: System, values: Mapping[str, float]) -> Assembled:
    return assembly_of(system).start(values)
