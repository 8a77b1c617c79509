"""Putting a mechanism together: the nearest state that keeps its constraints.

Nearness is weighed by inertia, so units do not matter, and coordinates of equal mass move as the crow flies.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import gradient, gradient_backwards, jacobian
from pendula.algebra.graph import Node, stacked, total
from pendula.algebra.magnitude import TYPICAL, magnitude
from pendula.algebra.newton import newton
from pendula.errors import InputError, listed, quoted, within
from pendula.mechanics.kinematics import kinematics_of
from pendula.mechanics.reactions import reaches
from pendula.mechanics.system import System

Array = NDArray[np.float64]
Point = Mapping[str, Any]

# Both are shares of the size of a formula's terms.
MET = 1e-12
UNSEEN = 1e-6  # a start that was typed to six digits is mended without a word
WIDEST_TURN = 0.4  # radians in a step, so that a linkage keeps the way it is folded
GUESSES = 60


class Assembled(NamedTuple):
    values: dict[str, float]  # those that changed
    notices: list[str]


class _Ties:
    """Named formulas that some unknowns are to bring to zero."""

    def __init__(self, formulas: Mapping[str, Node], unknowns: Sequence[Node], coordinates: Sequence[Node]) -> None:
        self.names, self._formulas, self._coordinates = list(formulas), list(formulas.values()), coordinates
        self.unknowns, self._unknowns = [each.name for each in unknowns], unknowns
        self._sizes = [*map(magnitude, self._formulas)]

    @cached_property
    def _rows(self) -> list[Node]:
        slopes = jacobian(self._formulas, self._unknowns)
        parts = zip(self._formulas, slopes, reaches(slopes, self._coordinates), strict=True)
        return [each for formula, row, squares in parts for each in (formula, *row, *squares)]

    def misses(self, point: Point) -> Array:
        """As shares of their sizes."""
        sizes = stacked(self._sizes, _lenient({TYPICAL + name: np.abs(each) for name, each in point.items()}))
        return np.asarray(stacked(self._formulas, _lenient(point)) / (sizes + 1e-300))

    def broken(self, point: Point, share: float) -> list[str]:
        return [name for name, miss in zip(self.names, self.misses(point), strict=True) if not abs(miss) <= share]

    @np.errstate(all="ignore")
    def solved(self, point: Point, strides: Array, turning: Collection[str]) -> tuple[dict[str, float], list[str]]:
        """The nearest point, and those that it still breaks. Moving any unknown by its stride counts the same."""
        home, count = np.array([point[name] for name in self.unknowns]), len(self.unknowns)
        turns = np.isin(self.unknowns, list(turning))
        length = float(np.max(np.where(turns, 1, np.abs(home)) / strides, where=strides > 0, initial=0)) or 1.0
        strides = strides * length

        def rows_at(moves: Array) -> Array:
            there = _lenient({**point, **dict(zip(self.unknowns, (home + moves * strides).T, strict=True))})
            found = stacked(self._rows, there, (len(moves),)).reshape(len(moves), len(self.names), -1)
            reach = np.sqrt(found[..., 1 + count :] @ strides**2)[..., None]
            return np.asarray(found[..., : 1 + count] * [1, *strides] / np.where(reach > 0, reach, 1))

        def nearest(*tries: Array) -> tuple[Array, Array]:
            moves = np.vstack(tries)
            misses, distances = np.abs(rows_at(moves)[..., 0]), np.linalg.norm(moves, axis=1)
            is_broken = ~(misses <= MET * (1 + distances[:, None]))
            is_met = ~is_broken.any(axis=1)
            ranks = np.where(is_met, distances, np.inf) if is_met.any() else np.nan_to_num(misses, nan=np.inf).sum(1)
            best = np.argmax(ranks <= ranks.min() * (1 + 1e-9))
            return moves[best], is_broken[best]

        longest, start = np.where(turns, WIDEST_TURN / strides, np.inf), np.zeros((1, count))
        move, is_broken = nearest(newton(rows_at, start, 60, longest)[0])
        if is_broken.any():  # as from a circle's centre, where there is no slope to follow
            random = np.random.default_rng(0)
            spreads = np.where(turns, longest * 3, 10 ** random.uniform(-2, 1, (GUESSES, 1))) * (strides > 0)
            guesses = np.nan_to_num(spreads) * random.normal(size=(GUESSES, count))
            move, is_broken = nearest(move, newton(rows_at, guesses, 40, longest)[0])
        if not is_broken.any():  # Newton's method alone ends beside the nearest, and not on it
            slid, still_broken = nearest(newton(rows_at, move[None], 120, longest, home=start)[0])
            move = slid if not still_broken.any() and slid @ slid <= move @ move * (1 + 1e-9) else move
        move[np.abs(move) < 1e-16] = 0
        found = dict(zip(self.unknowns, (home + move * strides).tolist(), strict=True))
        return {**point, **found}, [name for name, broken in zip(self.names, is_broken, strict=True) if broken]


class Assembly:
    def __init__(self, system: System) -> None:
        self._system, self._kinematics = system, (kinematics := kinematics_of(system))
        self._quaternions = [[each.name for each in attitude.quaternion] for attitude in system.attitudes]
        self._norms = {f"#{i}": each - 1 for i, each in enumerate(kinematics.norms)}
        self._places = _Ties(kinematics.holonomic | self._norms, kinematics.q, kinematics.q)
        self._speeds = _Ties(kinematics.slips, kinematics.v, kinematics.q)
        self._gaps = _Ties(kinematics.gaps, kinematics.q, kinematics.q)

    @cached_property
    def _inertias(self) -> list[Node]:
        """Of each coordinate, and then of each speed."""
        kinematics, count = self._kinematics, len(self._system.coordinates)
        momenta = gradient_backwards(kinematics.lagrangian, kinematics.v)
        own = [gradient(momentum, [speed])[0] for momentum, speed in zip(momenta, kinematics.v, strict=True)]
        turning = [4 / 3 * total(own[i : i + 3]) for i in range(count, len(own), 3) for _ in range(4)]
        return [*own[:count], *turning, *own]

    def strides(self, point: Point) -> dict[str, float]:
        """For each variable, a move that counts as much as any other's."""
        inertias = np.abs(np.nan_to_num(stacked(self._inertias, _lenient(point)), posinf=0, neginf=0))
        least = inertias[inertias > 1e-20 * inertias.max()].min(initial=np.inf) if inertias.any() else 1.0
        names = [*self._places.unknowns, *self._speeds.unknowns]
        return dict(zip(names, (np.maximum(inertias, least) ** -0.5).tolist(), strict=True))

    def start(self, values: Point) -> Assembled:
        """What is `dependent` moves without a notice. Raises InputError if there is no such start."""
        point = self.nearest(values, self._system.dependent)
        for name, gap in zip(self._gaps.names, self._gaps.misses(point), strict=True):
            if gap < -UNSEEN:
                depth = stacked([self._kinematics.gaps[name]], _lenient(point))[0]
                with within("contacts"), within(name):
                    raise InputError(f"the start is inside this contact, where its gap is {depth:.6g}. Move it out.")
        changed = {name: each for name, each in point.items() if each != values[name]}
        given = {**values, **{name: point[name] for name in self._system.dependent}}
        broken = self._places.broken(given, UNSEEN) or self._speeds.broken(given, UNSEEN)
        moved = [f"{name} = {each:.6g}" for name, each in changed.items() if f"{each:.6g}" != f"{given[name]:.6g}"]
        if not (broken and moved):
            return Assembled(changed, [])
        named = [quoted(name) for name in broken if name not in self._norms]
        fault = f"breaks {listed(named)}" if named else "has a quaternion that is not of length 1"
        return Assembled(changed, [f"The start {fault}, so it moved to the nearest that holds: {listed(moved)}."])

    def nearest(self, values: Point, first: Collection[str] = (), *, pushes_out: bool = False) -> dict[str, float]:
        """Only the variables in `first` move, if that is enough. With `pushes_out`, no contact is left overlapping."""
        point = dict(values)
        for names in self._quaternions:
            if not (length := float(np.linalg.norm([point[name] for name in names]))):
                raise InputError("a quaternion cannot be all zero. Unturned is 1, 0, 0, 0.", key=names[0])
            point |= {name: point[name] / length for name in names if abs(length - 1) > 1e-15}
        point = self._met(self._places, point, first)
        kinematics, touching = self._kinematics, dict[str, Node]()
        while pushes_out and (inside := [*np.compress(self._gaps.misses(point) < -MET, self._gaps.names)]):
            if touching.keys() >= set(inside):
                break
            touching |= {name: kinematics.gaps[name] for name in inside}
            ties = _Ties(kinematics.holonomic | self._norms | touching, kinematics.q, kinematics.q)
            point = self._met(ties, point, ())
        return self._met(self._speeds, point, first)

    def _met(self, ties: _Ties, point: dict[str, float], first: Collection[str]) -> dict[str, float]:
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
            raise InputError(f"it cannot be met{others}, anywhere near the start with these values.", key=named[0])


def _lenient(point: Point) -> Point:
    """With the time and memory at zero unless they are given, and creases sharp."""
    return defaultdict(float, point)


assembly_of = lru_cache(maxsize=32)(Assembly)


def assembled_start(system: System, values: Mapping[str, float]) -> Assembled:
    return _start(system, tuple(values.items()))


@lru_cache(maxsize=64)
def _start(system: System, values: tuple[tuple[str, float], ...]) -> Assembled:
    return assembly_of(system).start(dict(values))
