"""Which body a gap that is written in coordinates pushes, and with what force and torque.

A body's velocity and spin are J v, where v are the speeds. A force F and a torque τ on it give the
generalised force Jᵀ (F, τ). So the formula whose derivatives by the speeds are `a` stands for

    (F, τ) = (J Jᵀ)⁻¹ J a,

if `a` is a combination of the rows of J. F is then certain if the body can move along two or three
of the world's axes without turning. Otherwise a joint could bear a part of it.

Those conditions are tried at random values, so that they do not depend on the user's.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import Matrix, gradient, jacobian, matrix_times_vector, solve
from pendula.algebra.graph import ZERO, Node, dot, variable
from pendula.model.contacts.samples import TOLERANCE, Sampler
from pendula.model.formulas import FormulaScope, names_of
from pendula.model.frames import ORIGIN, Vector
from pendula.model.names import SystemNames
from pendula.model.pieces import Piece


class Wrench(NamedTuple):
    """A `force` at a body's centre, and a `torque` if that is known, in the world's axes."""

    force: Vector
    torque: Vector | None


class BodyMotion:
    """How some of the speeds move one body.

    Args:
        piece: The body.
        twist: The velocity of its centre in the world's axes, and then its spin in its own.
        speeds: Those speeds.
        sampler: Tries formulas at random values.

    Attributes:
        piece: The body.
        velocity: That of its centre.
    """

    def __init__(
        self, piece: Piece, twist: Vector, speeds: Sequence[Node], sampler: Sampler
    ) -> None:
        self.piece = piece
        self.velocity = twist[:3]
        self._speeds = speeds
        self._sampler = sampler
        rows = enumerate(jacobian(twist, speeds))
        self._rows = {index: row for index, row in rows if set(row) != {ZERO}}
        self._sliding = [index for index in self._rows if index < 3]
        self._turning = [index for index in self._rows if index >= 3]

    def bears(self, rate: Node) -> bool:
        """Say whether a force and a torque on the body can stand for a formula with this `rate`."""
        rows = list(self._rows.values())
        return self._sampler.rank([*rows, gradient(rate, self._speeds)]) == self._sampler.rank(rows)

    @property
    def moves_freely(self) -> bool:
        """Whether it moves along two or three of the world's axes, each without any other move."""
        ranks = len(self._sliding) + self._rank_of(self._turning)
        return len(self._sliding) >= 2 and self._rank_of(list(self._rows)) == ranks

    def wrench(self, rate: Node) -> Wrench:
        """Find what a formula with this `rate` does to a body that bears it, and moves freely."""
        independent = list(self._sliding)
        for index in self._turning:
            if self._rank_of([*independent, index]) > len(independent):
                independent.append(index)
        rows = self._matrix_of(independent)
        products = [[dot(left, right) for right in rows] for left in rows]
        right_side = matrix_times_vector(rows, gradient(rate, self._speeds))
        found = dict(zip(independent, solve(products, right_side), strict=True))
        components = [found.get(index, ZERO) for index in range(6)]
        if len(independent) < len(self._rows):
            return Wrench(components[:3], None)
        return Wrench(components[:3], matrix_times_vector(self.piece.frame.axes, components[3:]))

    def least_force(self, rate: Node) -> float:
        """Find the least size that the force of this `rate` can have, at the worst random state."""
        sizes = [0.0]
        matrix = [*self._matrix_of(self._turning), *self._matrix_of(self._sliding)]
        for sample in self._sampler.matrices([*matrix, gradient(rate, self._speeds)]):
            turning, rest = np.split(sample, [len(self._turning)])
            rest = rest - rest @ np.linalg.pinv(turning, TOLERANCE) @ turning
            rest[np.abs(rest) < TOLERANCE * np.abs(sample).max()] = 0
            force = rest[-1] @ np.linalg.pinv(rest[:-1], TOLERANCE)
            sizes.append(float(np.linalg.norm(force)))
        return max(sizes)

    def _matrix_of(self, indices: Sequence[int]) -> Matrix:
        return [self._rows[index] for index in indices]

    def _rank_of(self, indices: Sequence[int]) -> int:
        return self._sampler.rank(self._matrix_of(indices))


class Candidate(NamedTuple):
    """The `motion` of a body that a gap may push, and whether it pushes that one `alone`."""

    motion: BodyMotion
    alone: bool


class BodyFinder:
    """Finds the bodies that a gap in coordinates may push.

    Args:
        system: The system's names.
        scope: Gives time derivatives.
        bodies: The bodies that have mass.
        sampler: Tries formulas at random values.
    """

    def __init__(
        self, system: SystemNames, scope: FormulaScope, bodies: Sequence[Piece], sampler: Sampler
    ) -> None:
        self._velocities = system.velocities
        self._sampler = sampler
        self._twists = {
            body: [*scope.time_derivatives(body.centre), *body.frame.spin] for body in bodies
        }
        self._speeds = {body: self._speeds_in(twist) for body, twist in self._twists.items()}

    def candidates(self, rate: Node, as_points: bool) -> Iterator[Candidate]:
        """Yield each body that bears the force of a gap, with the likeliest first.

        Args:
            rate: The gap's time derivative.
            as_points: Whether a body with neither shape nor inertia is touched at its mass, even
                if its frame turns.
        """
        pushed = self._speeds_in([rate])
        # Of a chain, the gap pushes the first body that has all its speeds.
        holding = [body for body, speeds in self._speeds.items() if pushed <= speeds]
        fewest = min((len(self._speeds[body]) for body in holding), default=0)
        trials = [(body, True) for body in holding if len(self._speeds[body]) == fewest]
        trials += [(body, False) for body in reversed(self._speeds)]
        for body, alone in trials:
            names = self._speeds[body] if alone else self._own_speeds(body)
            if pushed.isdisjoint(names):
                continue
            twist = self._twists[body]
            if as_points and not is_extended(body):
                twist = [*twist[:3], *ORIGIN]
            speeds = [variable(name) for name in self._velocities if name in names]
            motion = BodyMotion(body, twist, speeds, self._sampler)
            if motion.bears(rate):
                yield Candidate(motion, alone)

    def _speeds_in(self, formulas: Sequence[Node]) -> set[str]:
        return names_of(formulas).intersection(self._velocities)

    def _own_speeds(self, body: Piece) -> set[str]:
        """Name the speeds that move a `body` and what it carries, but no other body."""
        speeds = self._speeds[body]
        return speeds.difference(*(other for other in self._speeds.values() if not speeds <= other))


def is_extended(piece: Piece) -> bool:
    """Say whether a `piece` has a shape or an inertia, and so is more than a point."""
    return piece.shape is not None or piece.has_inertia
