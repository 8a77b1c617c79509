"""The forces of constraints and of closed contacts, by a solve with no pivoting or branch, so that shaders can do it.

With G the rows of some constraints, a motion a and multipliers λ obey M a = f + Gᵀλ and G a + miss = 0. The matrix
G M⁻¹ Gᵀ is singular where constraints are redundant, so each is given a little softness, which further rounds take out
again. Redundant constraints then share their load.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import (
    Matrix,
    differential,
    jacobian,
    ldl_factors,
    matrix_times_vector,
    symmetric_solver,
    transposed,
)
from pendula.algebra.graph import (
    ONE,
    ROUNDING,
    TINY,
    ZERO,
    Node,
    dependents,
    dot,
    largest,
    node,
    product,
    stacked,
    total,
    walk,
    where,
)
from pendula.algebra.translate import translate
from pendula.dynamics.kinematics import TIME, Kinematics

Vector = Sequence[Node]

SOFTNESS = (
    ROUNDING**0.5 / 4
)  # of a constraint's own compliance. With less, rounding tells at a singular position.
ROUNDS = 3
LEAST_EVENNESS = 1e4 * ROUNDING  # which keeps the softness above rounding


def reaches(rows: Matrix, coordinates: Vector) -> Matrix:
    """The square of each entry, and of how far it changes as angles turn. A level linkage's row may be all zero."""
    entries = [each for row in rows for each in row]
    moving = dependents(entries, coordinates)
    waves = [each for each in walk(entries) if each.op in ("sin", "cos") and each in moving]
    nudges = {
        wave: node(1 - 0.5 * (0.618 * i % 1)) for i, wave in enumerate(waves)
    }  # unlike, so that none cancel
    changes = iter(differential(entries, nudges))
    return [[each * each + next(changes) ** 2 for each in row] for row in rows]


class Reactions:
    """Some constraints, on a system whose motion under a force alone is `respond(force)`."""

    def __init__(
        self, rows: Matrix, compliances: Vector, softness: Node, respond: Callable[[Vector], Vector]
    ) -> None:
        self.rows, self.compliances, self._responses = (
            rows,
            compliances,
            [respond(row) for row in rows],
        )
        lower = [
            matrix_times_vector(rows[: i + 1], response)
            for i, response in enumerate(self._responses)
        ]
        self.coupling = [
            [lower[max(i, j)][min(i, j)] for j in range(len(rows))] for i in range(len(rows))
        ]
        self._give = [softness * each + TINY for each in compliances]
        self._softened = [
            [*row[:-1], row[-1] + give] for row, give in zip(lower, self._give, strict=True)
        ]

    def cancelling(
        self, misses: Vector, acting: Vector | None = None, rounds: int = ROUNDS
    ) -> list[Node]:
        """The multipliers that bring these to zero. Where `acting` is false, they are 0."""
        solver, found = symmetric_solver(self._softened, acting), [ZERO] * len(misses)
        for _ in range(rounds):
            found = solver(
                [
                    give * each - miss
                    for give, each, miss in zip(self._give, found, misses, strict=True)
                ]
            )
        return found

    def added(self, motion: Vector, multipliers: Vector) -> list[Node]:
        return [
            each + dot((row[i] for row in self._responses), multipliers)
            for i, each in enumerate(motion)
        ]

    def held(
        self, motion: Vector, misses: Vector, acting: Vector | None = None
    ) -> tuple[list[Node], list[Node]]:
        """The motion once rows · motion + misses is zero, and the multipliers."""
        found = [ZERO] * len(misses)
        for rounds in (
            ROUNDS - 1,
            1,
        ):  # the last starts from the motion itself, and so takes out the rounding too
            left = [
                a + b for a, b in zip(matrix_times_vector(self.rows, motion), misses, strict=True)
            ]
            more = self.cancelling(left, acting, rounds)
            motion, found = (
                self.added(motion, more),
                [a + b for a, b in zip(found, more, strict=True)],
            )
        return list(motion), found


class Solution(NamedTuple):
    motion: list[Node]
    multipliers: list[Node]  # of the constraints, then of the contacts


class Mobility:
    """How a system gives way to a force, under its constraints and closed contacts."""

    def __init__(self, kinematics: Kinematics, mass: Matrix) -> None:
        slips, gaps = kinematics.slips.values(), kinematics.gaps.values()
        self._rows = jacobian([*slips, *kinematics.rates(gaps)], kinematics.v)
        self._count, squares = len(slips), reaches(self._rows, kinematics.q)
        self._stiffening = (
            _stiffening(mass, squares[: self._count]) if slips and _is_singular(mass) else []
        )
        self.mass = mass
        for stiffness, row in zip(self._stiffening, self._rows, strict=False):
            self.mass = [
                [self.mass[i][j] + stiffness * (a * b) for j, b in enumerate(row)]
                for i, a in enumerate(row)
            ]
        self._free = symmetric_solver(self.mass)
        lightness = [1 / row[j] for j, row in enumerate(self.mass)]
        compliances, self.evenness = (
            matrix_times_vector(squares, lightness),
            _evenness(kinematics, mass),
        )
        softness = SOFTNESS * self.evenness**0.5
        self.independence = _independence(
            self._rows[: self._count], lightness, compliances, softness
        )
        self.constraints = Reactions(
            self._rows[: self._count], compliances[: self._count], softness, self._free
        )
        self.contacts = Reactions(
            self._rows[self._count :], compliances[self._count :], softness, self.respond
        )

    def respond(self, force: Vector) -> list[Node]:
        """With the contacts open."""
        return self.constraints.held(self._free(force), [ZERO] * self._count)[0]

    def solve(self, force: Vector, misses: Vector, closed: Vector) -> Solution:
        """`misses` has one for each constraint and then each contact."""
        own, others = misses[: self._count], misses[self._count :]
        motion, held = self.constraints.held(self._free(force), own)
        motion, pressed = self.contacts.held(motion, others, closed)
        if held and pressed:  # the constraints take a share of the contacts' forces
            loads = self._free(matrix_times_vector(transposed(self.contacts.rows), pressed))
            held = [
                a + b
                for a, b in zip(
                    held, self.constraints.held(loads, [ZERO] * len(held))[1], strict=True
                )
            ]
        for i, stiffness in enumerate(self._stiffening):
            held[i] += stiffness * own[i]
        return Solution(motion, held + pressed)

    def forces(self, multipliers: Vector) -> list[Node]:
        """The generalised forces of the constraints and contacts."""
        return [dot((row[i] for row in self._rows), multipliers) for i in range(len(self.mass))]

    def unhindered(self, force: Vector) -> list[Node] | None:
        """The motion that a force would give without the constraints, unless some motion then has no inertia."""
        return None if self._stiffening else self._free(force)


def _independence(rows: Matrix, lightness: Vector, compliances: Vector, softness: Node) -> Node:
    """A determinant that falls steeply towards a singular position. The mass matrix's diagonal is enough to show it."""
    lower = [
        matrix_times_vector(rows[: i + 1], [a * b for a, b in zip(row, lightness, strict=True)])
        for i, row in enumerate(rows)
    ]
    softened = [
        [*row[:-1], row[-1] + softness * each]
        for row, each in zip(lower, compliances, strict=False)
    ]
    return 1 / product(a * b for a, b in zip(ldl_factors(softened)[1], compliances, strict=False))


def _evenness(kinematics: Kinematics, mass: Matrix) -> Node:
    """The lightest mass over the heaviest. Two rods that meet at a light knot are that near to being redundant."""
    system = kinematics.system
    masses = [translate(body.mass) for body in system.bodies]
    if system.lagrangian is not None:
        masses = [
            mass[i][i]
            for i, each in enumerate(kinematics.freedoms)
            if each.name not in system.turning
        ]
    varying = dependents(
        masses, [*kinematics.q, *kinematics.v, *map(translate, system.memory), TIME]
    )
    masses = [each for each in dict.fromkeys(masses) if each not in varying] or [ONE]
    unevenness = largest(where(each > 0, largest(masses) / each, 1) for each in masses)
    return 1 / unevenness + LEAST_EVENNESS


def _is_singular(mass: Matrix) -> bool:
    """Whatever the values."""
    entries, random = [each for row in mass for each in row], np.random.default_rng(0)
    values = {each.name: random.uniform(0.3, 0.9, 8) for each in walk(entries) if each.name}
    tried = stacked(entries, values, (8,)).reshape(8, len(mass), -1)
    tried = tried[np.isfinite(tried).all(axis=(1, 2))]
    scales = np.sqrt(np.abs(tried.diagonal(axis1=1, axis2=2))) + 1e-100
    strengths = np.linalg.svd(tried / scales[:, None] / scales[..., None], compute_uv=False)
    return bool((strengths[:, -1] < 1e-11).all())


def _stiffening(mass: Matrix, squares: Matrix) -> list[Node]:
    """Inertia against each constraint, which changes no motion that keeps it, and makes the mass matrix regular."""
    inertias = [row[i] for i, row in enumerate(mass)]
    found = []
    for row in squares:
        compliance = total(
            each / inertia
            for each, inertia in zip(row, inertias, strict=True)
            if inertia is not ZERO
        )
        found.append(total(inertias) / total(row) if compliance is ZERO else 1 / compliance)
    return found
