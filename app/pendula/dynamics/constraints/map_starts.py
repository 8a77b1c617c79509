"""The starts of a map: two values are kept as given, and the rest move so that the constraints still hold.

The mechanism is led from the experiment's own start to each pixel's, so it stays folded the same way. All of this is
on the graph, with no branch, so that either back end can do it for every pixel and NumPy can for a few.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import differential, jacobian
from pendula.algebra.graph import (
    ONE,
    ROUNDING,
    TINY,
    ZERO,
    Node,
    apply,
    dependents,
    dot,
    evaluate,
    largest,
    stacked,
    substitute,
    substituted,
    total,
    variable,
    walk,
    where,
)
from pendula.algebra.magnitude import size_of_terms
from pendula.algebra.translate import translate
from pendula.dynamics.constraints.assembly import UNSEEN, assembly_of
from pendula.dynamics.constraints.reactions import SOFTNESS, Reactions, reaches
from pendula.dynamics.kinematics import TIME, kinematics_of
from pendula.dynamics.step_limit import WIDEST_TURN, haste
from pendula.errors import InputError, listed, quoted
from pendula.model.system import System

Array = NDArray[np.float64]
Point = Mapping[str, Any]

OUTCOME, SHARE, STRAYED = variable("#outcome"), variable("#share of the way"), variable("#strayed")
UNDER_WAY, ARRIVED, LOST = range(3)
MOST_TURNS = 1000  # of Newton's method. An angle gets round about ten times in these.
MOST_STRAYED = 24  # turns in a row that end far from the constraints
LONGEST_STRIDE, WIDEST_ANGLE = 1 / 16, 0.2  # in a turn: a share of the way, and radians
NEAR, MET = 1e-3, ROUNDING**0.75  # shares of a constraint's size
NUDGE = 0.02  # of a coordinate's size: far enough to be clear of a dead point
FAINT = 1e-7  # a slope below this share of its constraint's greatest counts as none


def _origin(each: Node) -> Node:
    """Where the way begins."""
    return variable(f"#origin {each.name}")


def _stride(each: Node) -> Node:
    """A move that counts as much as any other's, or 0 for what stays."""
    return variable(f"#stride {each.name}")


class _Ties:
    """Named formulas that are to be zero, and the `movers` that may bring that about."""

    def __init__(
        self,
        formulas: Mapping[str, Node],
        unknowns: Sequence[Node],
        axes: Sequence[Node],
        system: System,
    ):
        self.names, self.formulas, self._turning = (
            list(formulas),
            list(formulas.values()),
            system.turning,
        )
        self.used = set(walk(self.formulas))
        self.movers = [each for each in unknowns if each in self.used and each not in axes]
        self.kept = [each for each in axes if each in self.used]
        self._rows = jacobian(self.formulas, [*self.movers, *self.kept])
        self._squares = reaches(self._rows, kinematics_of(system).q)

    @property
    def can_fold(self) -> bool:
        """Formulas that are linear in the movers have no second solution to stray to."""
        return not set(
            walk(each for row in self._rows for each in row[: len(self.movers)])
        ).isdisjoint(self.movers)

    def change(self, misses: Sequence[Node]) -> list[Node]:
        """The least in the movers that would clear these."""
        count, weights = len(self.movers), [_stride(each) ** 2 for each in self.movers]
        reactions = Reactions(
            [row[:count] for row in self._rows],
            [dot(row[:count], weights) for row in self._squares],
            SOFTNESS,
            lambda row: [each * weight for each, weight in zip(row, weights, strict=True)],
        )
        return reactions.added([ZERO] * count, reactions.cancelling(misses))

    def miss(self, sizes: Sequence[Node]) -> Node:
        """Of them all, as a share of what their terms, and the movers at these sizes, could give."""
        lengths = total(
            size
            for each, size in zip(self.movers, sizes, strict=True)
            if each.name not in self._turning
        )
        extents = [
            1 + size if each.name in self._turning else lengths
            for each, size in zip(self.movers, sizes, strict=True)
        ]
        return total(
            abs(formula)
            / (size_of_terms(formula) + dot(map(abs, row[: len(extents)]), extents) + TINY)
            for formula, row in zip(self.formulas, self._rows, strict=True)
        )

    def left_over(self, point: Point, strides: Point, moving: Sequence[Node]) -> Array:
        """For each formula, and each of the movers and axes: the part of its slope that `moving` cannot make good."""
        columns, shape = [*self.movers, *self.kept], (len(self.formulas), -1)
        rows, squares = (
            np.nan_to_num(
                stacked([each for row in matrix for each in row], point), posinf=0, neginf=0
            ).reshape(shape)
            for matrix in (self._rows, self._squares)
        )
        own = np.array([strides.get(each.name, 0.0) for each in columns])
        reach = np.sqrt(squares @ own**2)[:, None]
        rows = rows / np.where(reach > 0, reach, 1)
        rows *= np.where(
            own > 0, own, 1 / (np.abs(rows).max(axis=0) + 1e-300)
        )  # a parameter has no stride
        bases, strengths, _ = np.linalg.svd(
            rows * [each in moving for each in columns], full_matrices=False
        )
        bases = bases[:, strengths > FAINT]
        left = rows - bases @ (bases.T @ rows)
        return np.where(np.abs(left) > 10 * FAINT, left, 0)

    def binding(self, point: Point, strides: Point, axes: Collection[Node]) -> InputError | None:
        """The refusal, if those axes cannot be given any values near this point."""
        left = self.left_over(point, strides, self.movers)[:, len(self.movers) :] * [
            each in axes for each in self.kept
        ]
        if not left.any():
            return None
        bound = [each.name for each, column in zip(self.kept, left.T, strict=True) if column.any()]
        names = [
            quoted(name)
            for name, row in zip(self.names, left, strict=True)
            if row.any() and name[0] != "#"
        ]
        cause = (
            f"the constraint{'s' * (len(names) > 1)} {listed(names)}"
            if names
            else "a quaternion's length of 1"
        )
        if len(bound) > np.linalg.matrix_rank(left, 10 * FAINT):
            return InputError(
                f"{listed(bound)} cannot both be axes: they are tied to each other by {cause}."
            )
        return InputError(f"{bound[0]} cannot be an axis: it is decided by {cause}.")

    def strides(self, point: Point, strides: Point, dependent: Collection[str]) -> dict[str, float]:
        """If some are `dependent`, only they move, with as few others as it takes."""
        moving = [each for each in self.movers if each.name in dependent] or self.movers
        while others := [each for each in self.movers if each not in moving]:
            needs = dict(
                zip(
                    self.movers,
                    np.abs(self.left_over(point, strides, moving)).sum(axis=0),
                    strict=False,
                )
            )
            if not any(map(needs.get, others)):
                break
            moving.append(max(others, key=needs.__getitem__))
        longest = max((strides[each.name] for each in moving), default=1.0)
        return {
            _stride(each).name: strides[each.name] / longest * (each in moving)
            for each in self.movers
        }


class Starts:
    """For a place on two axes. `fields` begin at zero, and take `turn` after turn while OUTCOME is UNDER_WAY.

    `moved` then has the variables that are not as in the experiment, if the start `exists`. There are no fields if no
    coordinate need move. All these name the numbers that `constants` gives.
    """

    def __init__(self, system: System, axes: tuple[str, str]) -> None:
        self._system, self.axes, kinematics = system, [*map(variable, axes)], kinematics_of(system)
        at_first = {TIME: ZERO} | {
            translate(name): translate(each) for name, each in system.memory.items()
        }
        norms = {f"#{i}": each - 1 for i, each in enumerate(kinematics.norms)}
        self._places = _Ties(
            substitute(kinematics.holonomic | norms, at_first), kinematics.q, self.axes, system
        )
        self._speeds = _Ties(
            substitute(kinematics.slips, at_first), kinematics.v, self.axes, system
        )
        self._rates = [each for each in self.axes if each in kinematics.v]
        self._constants = lru_cache(maxsize=16)(self._found_constants)

        self.turn: dict[Node, Node] = {}
        self.moved: dict[Node, Node] = {}
        self.exists = ONE
        if self._places.kept:
            self._lead()
        if not self._speeds.used.isdisjoint([*self.axes, *self.moved]):
            self._match_speeds()
        self.fields, gaps = list(self.turn), substitute(kinematics.gaps, at_first).values()
        varying = dependents(gaps, [*self.axes, *self.moved])
        for gap in filter(varying.__contains__, gaps):
            self.exists &= substituted(
                ~(gap < -(UNSEEN + 4 * ROUNDING) * size_of_terms(gap)), self.moved
            )

    def _lead(self) -> None:
        """A turn goes on along the way as far as is safe, and corrects what the last one missed."""
        ties = self._places
        shifts = {each: variable(f"#shift {each.name}") for each in ties.movers}
        self.moved = {each: _origin(each) + shift for each, shift in shifts.items()}
        ways = {each: variable(f"#way {each.name}") for each in ties.kept}

        miss = ties.miss([abs(_origin(each)) + abs(shift) for each, shift in shifts.items()])
        is_near = apply("within", miss, NEAR)
        # It has no jumps, or there would be seams in the picture where more than one start would do.
        onward = -largest([where(is_near, LONGEST_STRIDE * (miss / NEAR - 1), 0), SHARE - 1])
        drifts = differential(ties.formulas, ways)
        changes = ties.change(
            [each + drift * onward for each, drift in zip(ties.formulas, drifts, strict=True)]
        )
        moves = {each: variable(f"#move {each.name}") for each in (*shifts, *ways)}
        taken = [*changes, *(way * onward for way in ways.values())]
        pace = substituted(
            haste(ties.formulas, moves), dict(zip(moves.values(), taken, strict=True))
        )
        share = 1 / largest([pace * (WIDEST_TURN / WIDEST_ANGLE), ONE]) if ties.can_fold else ONE

        has_arrived = ~(SHARE < 1) & apply("within", miss, MET)
        turn = {
            OUTCOME: where(has_arrived, ARRIVED, where(STRAYED < MOST_STRAYED, UNDER_WAY, LOST)),
            SHARE: SHARE + share * onward,
            STRAYED: where(is_near, 0, STRAYED + 1),
        } | {
            shift: shift + share * change
            for shift, change in zip(shifts.values(), changes, strict=True)
        }
        here = {each: each - (1 - SHARE) * (each - _origin(each)) for each in ways}
        here |= self.moved | {way: each - _origin(each) for each, way in ways.items()}
        is_due = apply("equal", OUTCOME, UNDER_WAY)
        self.turn = {name: where(is_due, new, name) for name, new in substitute(turn, here).items()}
        self.exists = apply("equal", OUTCOME, ARRIVED)

    def _match_speeds(self) -> None:
        """The constraints are linear in the speeds. Further rounds only take out the solve's softness."""
        ties = self._speeds
        speeds = {each: each for each in ties.movers}
        for _ in range(3):
            changes = ties.change([substituted(each, speeds) for each in ties.formulas])
            speeds = {
                name: each + change
                for (name, each), change in zip(speeds.items(), changes, strict=True)
            }
        sizes = [variable(f"#size of {each.name}") for each in speeds]
        there = speeds | {
            size: abs(old) + abs(new)
            for size, (old, new) in zip(sizes, speeds.items(), strict=True)
        }
        self.exists &= substituted(
            apply("within", substituted(ties.miss(sizes), there), ROUNDING**0.5), self.moved
        )
        self.moved |= substitute(speeds, self.moved)

    def constants(self, start: Point) -> dict[str, float]:
        """From an assembled start, with the parameters. Refuses axes that the constraints do not leave free."""
        return self._constants(tuple(start.items())) if self._system.is_tied else {}

    def _found_constants(self, items: tuple[tuple[str, float], ...]) -> dict[str, float]:
        start, places, speeds, dependent = (
            dict(items),
            self._places,
            self._speeds,
            self._system.dependent,
        )
        strides, found = assembly_of(self._system).strides(start), dict[str, float]()
        if places.kept:
            origin = self._clear_of_dead_points(start, strides)
            found |= {
                _origin(each).name: origin[each.name] for each in (*places.movers, *places.kept)
            }
            found |= places.strides(origin, strides, dependent)
        if not speeds.used.isdisjoint([*self.axes, *self.moved]):
            point = self._nearby(start | found)
            if refusal := speeds.binding(point, strides, self._rates):
                raise refusal
            found |= speeds.strides(point, strides, dependent)
        return found

    def _nearby(self, start: Point) -> Point:
        """The coordinates of some pixel. At the start itself, as at the bottom of a swing, other speeds may be free."""
        middle = np.array([[start.get(each.name, 0.0)] for each in self.axes])
        nudges = NUDGE * np.array([[1, -1, 1, -1, 0], [0.7, -0.7, -0.7, 0.7, 0]])
        point = self._led(start, *(middle + np.where(middle, np.abs(middle), 1) * nudges))
        places = {each.name: self.moved.get(each, each) for each in self._places.movers}
        point |= zip(places, evaluate(places.values(), point), strict=True)
        index = np.argmax(point.get(OUTCOME.name, ARRIVED) == ARRIVED)
        return {name: each[index] if np.ndim(each) else each for name, each in point.items()}

    def _clear_of_dead_points(self, start: Point, strides: Point) -> Point:
        """From the end of an axis's travel, as of a piston's, there is no slope to say which way to go."""
        ties, turning = self._places, self._system.turning
        tied = [each.name for each in (*ties.movers, *ties.kept) if each.name in strides]
        length = max((abs(start[name]) for name in tied if name not in turning), default=0.0) or 1.0

        def nudged(names: Sequence[str]) -> Point:
            sizes = {
                name: NUDGE / (i + 1) ** 0.5 * (1 if name in turning else length)
                for i, name in enumerate(names)
            }
            with suppress(InputError):
                return assembly_of(self._system).nearest(
                    {**start, **{k: start[k] + each for k, each in sizes.items()}}
                )
            return start

        if not ties.binding(start, strides, self.axes):
            return start
        if refusal := ties.binding(anywhere := nudged(tied), strides, self.axes):
            raise refusal
        singly = (nudged([name]) for name in tied)
        return next(
            (each for each in singly if not ties.binding(each, strides, self.axes)), anywhere
        )

    def _led(self, values: Point, x: Array, y: Array) -> dict[str, Any]:
        names = [each.name for each in self.fields]
        point = {**values, self.axes[0].name: x, self.axes[1].name: y} | dict.fromkeys(
            names, np.zeros_like(x)
        )
        for _ in range(MOST_TURNS):
            if not np.any(point.get(OUTCOME.name, ARRIVED) == UNDER_WAY):
                break
            point |= zip(names, evaluate(self.turn.values(), point), strict=True)
        return point

    def at(self, start: Point, x: Array, y: Array) -> tuple[dict[str, Array], NDArray[np.bool_]]:
        """At some places on the axes: the values that are not as in `start`, and whether each is a start at all."""
        point = self._led({**start, **self.constants(start)}, x, y)
        *moved, exists = stacked([*self.moved.values(), self.exists], point, x.shape).T
        noise = 1e-15 * np.abs([x, y, *moved]).max(axis=0)
        moved = [np.where(np.abs(each) < noise, 0.0, each) for each in moved]
        names = [each.name for each in (*self.axes, *self.moved)]
        return dict(zip(names, [x, y, *moved], strict=True)), exists > 0


starts_of = lru_cache(maxsize=32)(Starts)
