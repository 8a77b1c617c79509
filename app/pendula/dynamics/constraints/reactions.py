"""The forces of constraints and of closed contacts.

With G the Jacobian of some constraints, a motion a and the multipliers λ obey

    M a = f + Gᵀλ,    G a + bias = 0

The motion may be an acceleration, a change of velocity or a small displacement. Eliminating it
leaves (G M⁻¹ Gᵀ) λ = -(G M⁻¹ f + bias). That is solved by an LDLᵀ factorisation on the graph, with
no pivoting or branch, so that shaders can do it.

G M⁻¹ Gᵀ is singular where constraints are redundant. So each is given a little softness on the
diagonal, which further rounds take out again (iterated Tikhonov regularisation). Redundant
constraints then share their load.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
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
from pendula.algebra.formula_lists import added, flattened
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
    total,
    walk,
    where,
)
from pendula.algebra.hessian import Hessian, WrittenHessian
from pendula.algebra.translate import translate
from pendula.dynamics.kinematics import TIME, Kinematics

Vector = Sequence[Node]

# Of a constraint's own compliance. With less, rounding shows at a singular position.
SOFTNESS = ROUNDING**0.5 / 4
ROUNDS = 3
MIN_MASS_RATIO = 1e4 * ROUNDING  # which keeps the softness above rounding
SINGULAR = 1e-11  # the least singular value of a mass matrix that is scaled to a unit diagonal
TRIAL_COUNT = 8  # sets of random values at which a mass matrix is tried
GOLDEN_FRACTION = 0.618  # its multiples, mod 1, are all unlike each other


def squared_entry_sizes(jacobian_rows: Matrix, coordinates: Vector) -> Matrix:
    """Give a squared size for each entry of a Jacobian, which does not vanish at special angles.

    It is the entry's square, plus the square of how far it changes as its sines and cosines do. The
    entries alone give no scale, since a whole row may be zero when a linkage lies level.

    Args:
        jacobian_rows: A row for each constraint.
        coordinates: Only the sines and cosines that depend on these count.
    """
    entries = flattened(jacobian_rows)
    moving = dependents(entries, coordinates)
    waves = [part for part in walk(entries) if part.op in ("sin", "cos") and part in moving]
    # Each changes by another amount between 0.5 and 1, so that none cancel.
    nudges = {wave: node(1 - 0.5 * (GOLDEN_FRACTION * i % 1)) for i, wave in enumerate(waves)}
    changes = dict(zip(entries, differential(entries, nudges), strict=True))
    return [[entry * entry + changes[entry] ** 2 for entry in row] for row in jacobian_rows]


class ConstrainedMotion(NamedTuple):
    """A solution of M a = f + Gᵀλ and G a + bias = 0.

    Attributes:
        motion: a, with an entry for each speed.
        multipliers: λ, of any constraints and then of any contacts.
    """

    motion: list[Node]
    multipliers: list[Node]


class Reactions:
    """The solver for the multipliers of one group of constraints.

    Args:
        rows: The Jacobian G, with a row for each constraint.
        compliances: For each constraint, about the size of its diagonal entry in G M⁻¹ Gᵀ.
        softness: The fraction of its compliance that is added to that entry.
        respond: Gives the motion M⁻¹ f under a force f, without these constraints.

    Attributes:
        rows: As given.
        compliances: As given.
        coupling: G M⁻¹ Gᵀ, which is how each multiplier changes each constraint's residual.
    """

    def __init__(
        self, rows: Matrix, compliances: Vector, softness: Node, respond: Callable[[Vector], Vector]
    ) -> None:
        self.rows = rows
        self.compliances = compliances
        self._responses = [respond(row) for row in rows]
        lower_half = [
            matrix_times_vector(rows[: i + 1], response)
            for i, response in enumerate(self._responses)
        ]
        indices = range(len(rows))
        self.coupling = [[lower_half[max(i, j)][min(i, j)] for j in indices] for i in indices]
        self._softening = [softness * compliance + TINY for compliance in compliances]
        self._softened = _with_diagonal_added(lower_half, self._softening)

    def cancelling(
        self, residuals: Vector, is_active: Vector | None = None, rounds: int = ROUNDS
    ) -> list[Node]:
        """Find the multipliers that bring the constraints' residuals to zero.

        Args:
            residuals: One for each constraint.
            is_active: A condition for each constraint. Where it is false, the multiplier is 0.
            rounds: How many solves to make. Each after the first takes out more of the softness.
        """
        solve = symmetric_solver(self._softened, is_active)
        multipliers = [ZERO] * len(residuals)
        for _ in range(rounds):
            # The matrix has a softening added to its diagonal, in case constraints are redundant.
            # Adding softening · (last answer) to the right side takes its effect out again.
            terms = zip(self._softening, multipliers, residuals, strict=True)
            multipliers = solve([soft * last - residual for soft, last, residual in terms])
        return multipliers

    def applied_to(self, motion: Vector, multipliers: Vector) -> list[Node]:
        """Give a `motion` with the response to these `multipliers` added: a + M⁻¹ Gᵀ λ."""
        return [
            own + dot((response[i] for response in self._responses), multipliers)
            for i, own in enumerate(motion)
        ]

    def constrain(
        self, motion: Vector, biases: Vector, is_active: Vector | None = None
    ) -> ConstrainedMotion:
        """Correct a motion so that G · motion + bias = 0.

        Args:
            motion: The motion without these constraints.
            biases: One for each constraint.
            is_active: A condition for each constraint. Where it is false, that one is left out.
        """
        multipliers = [ZERO] * len(biases)
        # The last round starts again from the motion itself, and so takes out the rounding too.
        for rounds in (ROUNDS - 1, 1):
            residuals = added(matrix_times_vector(self.rows, motion), biases)
            corrections = self.cancelling(residuals, is_active, rounds)
            motion = self.applied_to(motion, corrections)
            multipliers = added(multipliers, corrections)
        return ConstrainedMotion(list(motion), multipliers)


class Mobility:
    """How a system gives way to a force, under its constraints and closed contacts.

    Args:
        kinematics: The system's speeds, constraints and gaps.
        mass: Its mass matrix M.

    Attributes:
        mass: M, or M + Gᵀ w G if M alone is singular. Constrained motion is the same under both.
        mass_ratio: The lightest mass over the heaviest.
        independence: How independent the constraints are. It nears 0 at a singular position.
        constraints: The solver for the constraints.
    """

    def __init__(self, kinematics: Kinematics, mass: Hessian) -> None:
        self._kinematics = kinematics
        rows = jacobian(list(kinematics.slips.values()), kinematics.v)
        self._constraint_count = len(rows)
        squared_sizes = squared_entry_sizes(rows, kinematics.q)

        self._weights: list[Node] = []
        self.mass = mass
        if rows and _is_always_singular(mass):
            self._weights = _augmenting_weights(mass.diagonal, squared_sizes)
            self.mass = WrittenHessian(_augmented(mass.entries, self._weights, rows))

        self._inverse_inertias = [1 / inertia for inertia in self.mass.diagonal]
        compliances = matrix_times_vector(squared_sizes, self._inverse_inertias)
        self.mass_ratio = _mass_ratio(kinematics, mass.diagonal)
        self._softness = SOFTNESS * self.mass_ratio**0.5
        self.independence = _independence(rows, self._inverse_inertias, compliances, self._softness)
        self.constraints = Reactions(rows, compliances, self._softness, self.mass.solve)

    @cached_property
    def rows(self) -> Matrix:
        """The Jacobian of the constraints, and then of the gaps."""
        kinematics = self._kinematics
        gap_rates = kinematics.rates(kinematics.gaps.values())
        return [*self.constraints.rows, *jacobian(gap_rates, kinematics.v)]

    @cached_property
    def contacts(self) -> Reactions:
        """The solver for contacts without friction, within the motions that constraints allow."""
        count = self._constraint_count
        squared_sizes = squared_entry_sizes(self.rows, self._kinematics.q)[count:]
        compliances = matrix_times_vector(squared_sizes, self._inverse_inertias)
        return Reactions(self.rows[count:], compliances, self._softness, self.respond)

    def respond(self, force: Vector) -> list[Node]:
        """Give the motion under a `force` on each speed, with the constraints but no contacts."""
        return self.without_contacts(force, [ZERO] * self._constraint_count).motion

    def without_contacts(self, force: Vector, biases: Vector) -> ConstrainedMotion:
        """Solve M a = `force` + Gᵀλ and G a + `biases` = 0, for the constraints alone."""
        motion, multipliers = self.constraints.constrain(self.mass.solve(force), biases)
        for i, weight in enumerate(self._weights):  # from the augmented M back to the true one
            multipliers[i] += weight * biases[i]
        return ConstrainedMotion(motion, multipliers)

    def respond_freely(self, force: Vector) -> list[Node] | None:
        """Give the motion under a `force` without the constraints, or None if M is singular."""
        # There are weights only if M was singular, and had to be augmented.
        if self._weights:
            return None
        return self.mass.solve(force)

    def solve(self, force: Vector, biases: Vector, is_closed: Vector) -> ConstrainedMotion:
        """Solve M a = f + Gᵀλ and G a + bias = 0, with the constraints and the closed contacts.

        Args:
            force: f, with an entry for each speed.
            biases: One for each constraint, and then one for each contact.
            is_closed: For each contact, the condition that it is closed.
        """
        count = self._constraint_count
        motion, multipliers = self.without_contacts(force, biases[:count])
        motion, normal_forces = self.contacts.constrain(motion, biases[count:], is_closed)
        if multipliers and normal_forces:  # the constraints bear part of the contacts' forces
            contact_force = matrix_times_vector(transposed(self.contacts.rows), normal_forces)
            borne = self.without_contacts(contact_force, [ZERO] * count)
            multipliers = added(multipliers, borne.multipliers)
        return ConstrainedMotion(motion, multipliers + normal_forces)

    def forces(self, multipliers: Vector) -> list[Node]:
        """Give the generalised forces Gᵀλ, for the `multipliers` of constraints and contacts."""
        speeds = range(len(self.mass.diagonal))
        return [dot((row[i] for row in self.rows), multipliers) for i in speeds]


def _with_diagonal_added(lower_half: Matrix, amounts: Vector) -> Matrix:
    """Add to the diagonal of a triangular matrix, each of whose rows ends at the diagonal."""
    return [[*row[:-1], row[-1] + amount] for row, amount in zip(lower_half, amounts, strict=True)]


def _independence(
    rows: Matrix, inverse_inertias: Vector, compliances: Vector, softness: Node
) -> Node:
    """Give det(G M⁻¹ Gᵀ) over the compliances, which falls steeply near a singular position.

    The diagonal of M is enough to show that, so the rest of M is left out.

    Args:
        rows: The constraints' Jacobian G.
        inverse_inertias: One over each entry of the diagonal of the mass matrix M.
        compliances: For each constraint, about the size of its diagonal entry in G M⁻¹ Gᵀ.
        softness: The fraction of its compliance that is added to that entry.
    """
    lower_half = []
    for i, row in enumerate(rows):
        response = [entry * inverse for entry, inverse in zip(row, inverse_inertias, strict=True)]
        lower_half.append(matrix_times_vector(rows[: i + 1], response))
    softening = [softness * compliance for compliance in compliances]
    _, inverse_pivots = ldl_factors(_with_diagonal_added(lower_half, softening))
    pairs = zip(inverse_pivots, compliances, strict=True)
    return 1 / product(inverse_pivot * compliance for inverse_pivot, compliance in pairs)


def _mass_ratio(kinematics: Kinematics, inertias: Vector) -> Node:
    """Give the lightest mass over the heaviest, among those that are constant and not zero.

    Two rods that meet at a light joint are that near to being redundant. `inertias` is the mass
    matrix's diagonal, and `kinematics` has the system.
    """
    system = kinematics.system
    if system.lagrangian is None:
        masses = [translate(body.mass) for body in system.bodies]
    else:
        masses = [
            inertia
            for inertia, q in zip(inertias, kinematics.freedoms, strict=True)
            if q.name not in system.unitless_coordinates
        ]
    state = [*kinematics.q, *kinematics.v, *map(translate, system.memory), TIME]
    varying = dependents(masses, state)
    constant_masses = [mass for mass in dict.fromkeys(masses) if mass not in varying] or [ONE]
    heaviest = largest(constant_masses)
    greatest_ratio = largest(where(mass > 0, heaviest / mass, 1) for mass in constant_masses)
    # The constraints' softness follows this ratio, and must stay above rounding.
    return 1 / greatest_ratio + MIN_MASS_RATIO


def _is_always_singular(mass: Hessian) -> bool:
    """Say whether a mass matrix is singular whatever the values, as tried with random ones."""
    random = np.random.default_rng(0)
    names = [part.name for part in walk(mass.column) if part.name]
    values = {name: random.uniform(0.3, 0.9, TRIAL_COUNT) for name in names}
    matrices = mass.at(values, TRIAL_COUNT)
    matrices = matrices[np.isfinite(matrices).all(axis=(1, 2))]
    scales = np.sqrt(np.abs(matrices.diagonal(axis1=1, axis2=2))) + 1e-100
    scaled = matrices / scales[:, None] / scales[..., None]
    singular_values = np.linalg.svd(scaled, compute_uv=False)
    return bool((singular_values[:, -1] < SINGULAR).all())


def _augmenting_weights(inertias: Vector, squared_sizes: Matrix) -> list[Node]:
    """Give a weight w for each constraint, such that M + Gᵀ w G is invertible and well scaled.

    M is the singular mass matrix, whose diagonal is `inertias`. `squared_sizes` has a squared size
    for each entry of the constraints' Jacobian G. A weight is about the mass that its constraint
    moves.
    """
    weights = []
    for row in squared_sizes:
        compliance = total(
            size / inertia
            for size, inertia in zip(row, inertias, strict=True)
            if inertia is not ZERO
        )
        if compliance is ZERO:  # the constraint moves only what has no mass
            weights.append(total(inertias) / total(row))
        else:
            weights.append(1 / compliance)
    return weights


def _augmented(mass: Matrix, weights: Vector, rows: Matrix) -> Matrix:
    """Give M + Gᵀ w G."""
    for weight, row in zip(weights, rows, strict=True):
        mass = [
            [mass[i][j] + weight * (left * right) for j, right in enumerate(row)]
            for i, left in enumerate(row)
        ]
    return mass
