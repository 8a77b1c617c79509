"""Formulas that must be zero, and Newton's method to make them so."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import jacobian
from pendula.algebra.graph import Node, stacked
from pendula.algebra.magnitude import TYPICAL, magnitude
from pendula.algebra.newton import least_change, newton
from pendula.dynamics.constraints.reactions import reaches

Array = NDArray[np.float64]
Point = Mapping[str, Any]

MET = 1e-12  # of the size of a formula's terms
WIDEST_TURN = 0.4  # radians in a step, so that a linkage keeps the way it is folded
GUESSES = 60
FAINTEST = 1e-7  # of a constraint's slope. Any less adds nothing to the others: it is redundant.


class Ties:
    """Named formulas that some unknowns are to bring to zero."""

    def __init__(
        self, formulas: Mapping[str, Node], unknowns: Sequence[Node], coordinates: Sequence[Node]
    ) -> None:
        self.names, self._formulas, self._coordinates = (
            list(formulas),
            list(formulas.values()),
            coordinates,
        )
        self.unknowns, self._unknowns = [each.name for each in unknowns], unknowns
        self._sizes = [*map(magnitude, self._formulas)]

    @cached_property
    def _rows(self) -> list[Node]:
        slopes = jacobian(self._formulas, self._unknowns)
        parts = zip(self._formulas, slopes, reaches(slopes, self._coordinates), strict=True)
        return [each for formula, row, squares in parts for each in (formula, *row, *squares)]

    def misses(self, point: Point) -> Array:
        """As shares of their sizes."""
        sizes = stacked(
            self._sizes, lenient({TYPICAL + name: np.abs(each) for name, each in point.items()})
        )
        return np.asarray(stacked(self._formulas, lenient(point)) / (sizes + 1e-300))

    def broken(self, point: Point, share: float) -> list[str]:
        return [
            name
            for name, miss in zip(self.names, self.misses(point), strict=True)
            if not abs(miss) <= share
        ]

    def rows_at(self, point: Point, places: Array, strides: Array) -> Array:
        """For each row of unknowns, each formula's miss and slopes, counted in strides."""
        there, count = (
            lenient({**point, **dict(zip(self.unknowns, places.T, strict=True))}),
            len(self.unknowns),
        )
        found = stacked(self._rows, there, (len(places),)).reshape(
            len(places), len(self.names), 1 + 2 * count
        )
        reach = np.sqrt(found[..., 1 + count :] @ strides**2)[..., None]
        return np.asarray(found[..., : 1 + count] * [1, *strides] / np.where(reach > 0, reach, 1))

    def ways(self, point: Point, strides: Array) -> Array:
        """Orthonormal rows, counted in strides: the changes of the unknowns that break nothing at first."""
        (rows,) = self.rows_at(point, np.array([[point[name] for name in self.unknowns]]), strides)
        _, strengths, directions = np.linalg.svd(np.nan_to_num(rows[:, 1:]))
        return np.asarray(directions[np.count_nonzero(strengths > FAINTEST) :])

    @np.errstate(all="ignore")
    def is_singular(self, point: Point, strides: Array) -> bool:
        """Redundant formulas stay so along the ways that are open. At a singular position they part at once."""
        ways = self.ways(point, strides)
        if (rank := len(strides) - len(ways)) >= len(self.names):
            return False
        step = np.random.default_rng(0).normal(size=len(ways)) @ ways * strides
        rows = self.rows_at(
            point, [point[name] for name in self.unknowns] + np.outer([1e-7, 1e-6], step), strides
        )
        near, far = np.linalg.svd(np.nan_to_num(rows[..., 1:]), compute_uv=False)[:, rank:].max(
            axis=1, initial=0
        )
        return bool(near > 1e-10 and far < 30 * near)

    def lengthened(self, point: Point, strides: Array, turning: Collection[str]) -> Array:
        """Strides in the same proportions, that are as long as the mechanism is large."""
        sizes = np.array([1 if name in turning else abs(point[name]) for name in self.unknowns])
        return strides * (float(np.max(sizes / strides, where=strides > 0, initial=0)) or 1.0)

    @np.errstate(all="ignore")
    def mended(
        self, point: Point, places: Array, strides: Array, one_sided: Collection[str] = ()
    ) -> Array:
        """Rows of unknowns near the point, made to hold, or NaN. What is `one_sided` may stay above zero."""
        is_tie = ~np.isin(self.names, list(one_sided))
        if (
            not is_tie.all()
        ):  # first by the slopes at the point, or a ball could be taken right through another
            home = np.array([[point[name] for name in self.unknowns]])
            there = self.rows_at(point, home, strides) * ~is_tie[:, None]

            def straight(places: Array) -> Array:
                rows = there.repeat(len(places), axis=0)
                rows[..., 0] += (places - home) / strides @ there[0, :, 1:].T
                return rows

            places = _cleared(straight, places, strides, is_tie)
        return _cleared(
            lambda places: self.rows_at(point, places, strides), places, strides, is_tie
        )

    @np.errstate(all="ignore")
    def solved(
        self, point: Point, strides: Array, turning: Collection[str]
    ) -> tuple[dict[str, float], list[str]]:
        """The nearest point, and those that it still breaks. Moving any unknown by its stride counts the same."""
        home, count = np.array([point[name] for name in self.unknowns]), len(self.unknowns)
        turns = np.isin(self.unknowns, list(turning))
        strides = self.lengthened(point, strides, turning)

        def rows_at(moves: Array) -> Array:
            return self.rows_at(point, home + moves * strides, strides)

        def nearest(*tries: Array) -> tuple[Array, Array]:
            moves = np.vstack(tries)
            misses, distances = np.abs(rows_at(moves)[..., 0]), np.linalg.norm(moves, axis=1)
            is_broken = ~(misses <= MET * (1 + distances[:, None]))
            is_met = ~is_broken.any(axis=1)
            ranks = (
                np.where(is_met, distances, np.inf)
                if is_met.any()
                else np.nan_to_num(misses, nan=np.inf).sum(1)
            )
            best = np.argmax(ranks <= ranks.min() * (1 + 1e-9))
            return moves[best], is_broken[best]

        longest, start = np.where(turns, WIDEST_TURN / strides, np.inf), np.zeros((1, count))
        move, is_broken = nearest(newton(rows_at, start, 60, longest)[0])
        if is_broken.any():  # as from a circle's centre, where there is no slope to follow
            random = np.random.default_rng(0)
            spreads = np.where(turns, longest * 3, 10 ** random.uniform(-2, 1, (GUESSES, 1))) * (
                strides > 0
            )
            guesses = np.nan_to_num(spreads) * random.normal(size=(GUESSES, count))
            move, is_broken = nearest(move, newton(rows_at, guesses, 40, longest)[0])
        if not is_broken.any():  # Newton's method alone ends beside the nearest, and not on it
            slid, still_broken = nearest(newton(rows_at, move[None], 120, longest, home=start)[0])
            move = (
                slid if not still_broken.any() and slid @ slid <= move @ move * (1 + 1e-9) else move
            )
        move[np.abs(move) < 1e-16] = 0
        found = dict(zip(self.unknowns, (home + move * strides).tolist(), strict=True))
        return {**point, **found}, [
            name for name, broken in zip(self.names, is_broken, strict=True) if broken
        ]


def _cleared(
    rows_at: Callable[[Array], Array], places: Array, strides: Array, is_tie: NDArray[np.bool]
) -> Array:
    """A formula that is no tie joins them once it is below zero."""
    acts = np.tile(is_tie, (len(places), 1))
    for _ in range(40):
        rows = rows_at(places)
        room = (
            MET * np.abs(rows[..., 1:] * (places / strides)[:, None]).sum(axis=-1, initial=0)
            + 1e-3 * MET
        )
        acts |= rows[..., 0] < -room
        is_met = (~acts | (np.abs(rows[..., 0]) <= room)).all(axis=1)
        if is_met.all():
            break
        places = places + least_change(rows * acts[..., None], 1e-10) * strides
    return np.where(is_met[:, None], places, np.nan)


def lenient(point: Point) -> Point:
    """With the time and memory at zero unless they are given, and creases sharp."""
    return defaultdict(float, point)
