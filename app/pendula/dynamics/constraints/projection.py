"""The residuals of constraints, and the projection of a point onto them.

    minimise |(x - x₀) / scales|    such that    c(x) = 0

Each unknown has a scale: a move that counts as much as any other unknown's. A scale of 0 holds an
unknown still. The method is Gauss-Newton with steps of least length, from `algebra.newton`. Each
row is divided by the size of its gradient, so a residual is about a distance, counted in scales.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import Matrix, jacobian
from pendula.algebra.graph import Node, stacked, substitute, variable, walk
from pendula.algebra.magnitude import TYPICAL, is_typical, magnitude
from pendula.algebra.newton import newton
from pendula.dynamics.constraints.reactions import squared_entry_sizes
from pendula.dynamics.points import (
    TINY_DIVISOR,
    Array,
    Mask,
    Point,
    finite_or_zero,
    names_in,
    with_zero_defaults,
)

TOLERANCE = 1e-12  # of the size of a formula's terms
ROUNDING_RESIDUAL = 1e-16  # of the scales. No further step could improve on it.
REDUNDANT = 1e-7  # a singular value of the scaled Jacobian below this counts as zero
MAX_ANGLE_STEP = 0.4  # radians in one iteration, so that a linkage keeps the way it is folded
RANDOM_GUESSES = 60
SAME_DISTANCE = 1 + 1e-9  # two distances within this factor are equal but for rounding


class ConstraintResiduals:
    """Named formulas that some unknowns are to bring to zero.

    Args:
        formulas: The residual of each constraint, by name.
        unknowns: The variables that may change.
        coordinates: The system's coordinates, whose sines and cosines set the size of each row.

    Attributes:
        names: The constraints' names.
        formulas: Their residuals, in that order.
        unknowns: The unknowns' names. Every array of scales or values is in this order.
    """

    def __init__(
        self, formulas: Mapping[str, Node], unknowns: Sequence[Node], coordinates: Sequence[Node]
    ) -> None:
        self.names = list(formulas)
        self.formulas = list(formulas.values())
        self.unknowns = names_in(unknowns)
        self._variables = unknowns
        self._coordinates = coordinates

    @cached_property
    def jacobian(self) -> Matrix:
        """The derivative of each residual in each unknown."""
        return jacobian(self.formulas, self._variables)

    @cached_property
    def squared_sizes(self) -> Matrix:
        """For each entry of the Jacobian, a squared size that does not vanish at special angles."""
        return squared_entry_sizes(self.jacobian, self._coordinates)

    @cached_property
    def _row_formulas(self) -> list[Node]:
        """For each constraint in turn: its residual, its gradient and that one's squared sizes."""
        formulas = []
        for i, residual in enumerate(self.formulas):
            formulas += [residual, *self.jacobian[i], *self.squared_sizes[i]]
        return formulas

    @cached_property
    def _residuals_and_sizes(self) -> list[Node]:
        """The residuals, and then about what each would come to if none of its terms cancelled."""
        sizes = {index: magnitude(formula) for index, formula in enumerate(self.formulas)}
        # Each input's typical size is taken to be its own.
        typical_sizes = [part for part in walk(sizes.values()) if is_typical(part)]
        own_sizes = {size: abs(variable(size.name.removeprefix(TYPICAL))) for size in typical_sizes}
        return [*self.formulas, *substitute(sizes, own_sizes).values()]

    def values_in(self, point: Point) -> Array:
        """Pick the unknowns' values out of a `point`, or out of any other mapping by name."""
        return np.array([point[name] for name in self.unknowns])

    def are_among(self, names: Collection[str]) -> Mask:
        """Say of each unknown whether it is one of those with these `names`."""
        return np.array([name in names for name in self.unknowns], bool)

    def relative_residuals(self, point: Point) -> Array:
        """Give the residuals at a `point`, as fractions of the sizes of their terms."""
        found = stacked(self._residuals_and_sizes, with_zero_defaults(point))
        residuals, sizes = found.reshape(2, -1)
        return np.asarray(residuals / (sizes + TINY_DIVISOR))

    def broken(self, point: Point, tolerance: float) -> list[str]:
        """Name those whose relative residual at a `point` is over the `tolerance`, or is NaN."""
        pairs = zip(self.names, self.relative_residuals(point), strict=True)
        return [name for name, residual in pairs if not abs(residual) <= tolerance]

    def rows_at(self, point: Point, values: Array, scales: Array) -> Array:
        """Give the augmented rows [residual | gradient] for Newton's method, counted in scales.

        Args:
            point: The values of all that is not an unknown.
            values: A batch of values of the unknowns, of shape (batch, unknowns).
            scales: One for each unknown.

        Returns:
            An array of shape (batch, constraints, 1 + unknowns).
        """
        width = 1 + len(self.unknowns)
        there = defaultdict(float, point)
        there.update(zip(self.unknowns, values.T, strict=True))
        found = stacked(self._row_formulas, there, (len(values),))
        found = found.reshape(len(values), len(self.names), width + len(self.unknowns))
        # Each row is divided by the size of its gradient, so its residual is about a distance.
        row_sizes = np.sqrt(found[..., width:] @ scales**2)[..., None]
        found[..., 1:width] *= scales
        return np.asarray(found[..., :width] / np.where(row_sizes > 0, row_sizes, 1))

    def null_space(self, point: Point, scales: Array) -> Array:
        """Find the small changes of the unknowns that keep the constraints, to first order.

        Args:
            point: A point that keeps them.
            scales: One for each unknown.

        Returns:
            Orthonormal rows, counted in scales.
        """
        (rows,) = self.rows_at(point, self.values_in(point)[None], scales)
        _, singular_values, directions = np.linalg.svd(finite_or_zero(rows[:, 1:]))
        rank = np.count_nonzero(singular_values > REDUNDANT)
        return np.asarray(directions[rank:])

    @np.errstate(all="ignore")
    def is_singular(self, point: Point, scales: Array) -> bool:
        """Say whether the Jacobian loses rank just here, as when a linkage lies flat.

        A small step is taken in the null space. At a singular position the vanished singular values
        grow in proportion to it. Those of redundant constraints grow only with its square.

        Args:
            point: A point that keeps the constraints.
            scales: One for each unknown.
        """
        free_directions = self.null_space(point, scales)
        rank = len(scales) - len(free_directions)
        if rank >= len(self.names):
            return False
        mixture = np.random.default_rng(0).normal(size=len(free_directions))
        steps = np.outer([1e-7, 1e-6], mixture @ free_directions * scales)
        rows = self.rows_at(point, self.values_in(point) + steps, scales)
        singular_values = np.linalg.svd(np.nan_to_num(rows[..., 1:]), compute_uv=False)
        near, far = singular_values[:, rank:].max(axis=1, initial=0)
        return bool(near > 1e-10 and far < 30 * near)  # it is 10 times if linear, 100 if square

    def fitted_scales(self, point: Point, scales: Array, turning: Collection[str]) -> Array:
        """Give scales in the same proportions, which are as long as the mechanism is large.

        Args:
            point: The mechanism's state.
            scales: One for each unknown.
            turning: The names of angles and quaternions' components, whose size counts as 1.
        """
        sizes = np.array([1 if name in turning else abs(point[name]) for name in self.unknowns])
        factor = float(np.max(sizes / scales, where=scales > 0, initial=0))
        return scales * (factor or 1.0)

    @np.errstate(all="ignore")
    def projected(
        self, point: Point, values: Array, scales: Array, one_sided: Collection[str] = ()
    ) -> Array:
        """Project a batch of values onto the constraints, from close by.

        Args:
            point: A point near them that keeps the constraints, with all other values.
            values: Values of the unknowns, of shape (batch, unknowns).
            scales: One for each unknown.
            one_sided: The names of formulas that may stay above zero, such as contacts' gaps.

        Returns:
            The projected values, of the same shape. A row that could not be projected is NaN.
        """
        is_equality = ~np.isin(self.names, list(one_sided))
        if not is_equality.all():
            values = self._outside_tangent_planes(point, values, scales, is_equality)

        def rows_at(trial: Array) -> Array:
            return self.rows_at(point, trial, scales)

        return _project_with_active_set(rows_at, values, scales, is_equality)

    def _outside_tangent_planes(
        self, point: Point, values: Array, scales: Array, is_equality: Mask
    ) -> Array:
        """Move some values to the open side of each one-sided formula, linearised at the point.

        By the true gaps alone, a ball could be taken right through another.

        Args:
            point: Where to linearise, with all other values.
            values: Values of the unknowns, of shape (batch, unknowns).
            scales: For each unknown, a move that counts as much as any other's.
            is_equality: For each formula, whether it must be zero. Those are ignored here.

        Returns:
            The values, moved so that no linearised gap is below zero.
        """
        # There is a row for each, since a parameter that follows the start differs between them.
        origin = np.tile(self.values_in(point), (len(values), 1))
        at_origin = self.rows_at(point, origin, scales) * ~is_equality[:, None]

        def linearised_rows(trial: Array) -> Array:
            rows = at_origin.copy()
            rows[..., 0] += np.einsum("bcu,bu->bc", at_origin[..., 1:], (trial - origin) / scales)
            return rows

        return _project_with_active_set(linearised_rows, values, scales, is_equality)

    @np.errstate(all="ignore")
    def nearest(
        self, point: Point, scales: Array, turning: Collection[str]
    ) -> tuple[dict[str, float], list[str]]:
        """Search for the nearest point that keeps the constraints, even from far away.

        Args:
            point: Where to search from, with all other values.
            scales: One for each unknown.
            turning: The names of angles and quaternions' components, which move in short steps.

        Returns:
            The best point that was found, and the names of the constraints that it still breaks.
        """
        origin = self.values_in(point)
        scales = self.fitted_scales(point, scales, turning)
        is_turning = self.are_among(turning)
        max_step = np.where(is_turning, MAX_ANGLE_STEP / scales, np.inf)
        no_move = np.zeros((1, len(origin)))

        def rows_at(moves: Array) -> Array:
            return self.rows_at(point, origin + moves * scales, scales)

        best = _best_move_from(rows_at, no_move, 60, max_step)
        if best.is_broken.any():  # as from a circle's centre, where there is no gradient to follow
            guesses = _random_moves(is_turning, max_step, scales)
            moves, _ = newton(rows_at, guesses, 40, max_step)
            moves = np.vstack([best.move, moves])
            best = _best_move(moves, rows_at(moves))

        move = best.move
        # Newton's method alone ends beside the nearest, not on it, unless nothing is left free.
        if not best.is_broken.any() and _has_freedom(best.rows, scales):
            # `home` makes it slide along the constraints, towards no move at all.
            moves, _ = newton(rows_at, move[None], 120, max_step, home=no_move)
            slid = _best_move(moves, rows_at(moves))
            if not slid.is_broken.any() and slid.move @ slid.move <= move @ move * SAME_DISTANCE:
                move = slid.move
        move = np.where(np.abs(move) < 1e-16, 0, move)
        values = dict(zip(self.unknowns, (origin + move * scales).tolist(), strict=True))
        broken = [name for i, name in enumerate(self.names) if best.is_broken[i]]
        return {**point, **values}, broken


class _Candidate(NamedTuple):
    """A move of the unknowns, counted in scales, and the constraints after it.

    Attributes:
        move: Of shape (unknowns,).
        rows: Each constraint's [residual | gradient].
        is_broken: Whether each is broken.
    """

    move: Array
    rows: Array
    is_broken: Mask


def _best_move_from(
    rows_at: Callable[[Array], Array], guesses: Array, iterations: int, max_step: Array
) -> _Candidate:
    """Take Newton's steps until the residuals are lost in rounding, and choose the best result.

    Args:
        rows_at: Gives the rows [residual | gradient] after a batch of moves.
        guesses: The moves to begin from, of shape (moves, unknowns), counted in scales.
        iterations: The most to take.
        max_step: The longest step of each unknown.
    """
    rows = np.empty(0)

    def kept_rows_at(moves: Array) -> Array:
        nonlocal rows
        rows = rows_at(moves)
        return rows

    def is_solved() -> bool:
        return bool(np.abs(rows[..., 0]).max() <= ROUNDING_RESIDUAL)

    moves, _ = newton(kept_rows_at, guesses, iterations, max_step, is_done=is_solved)
    return _best_move(moves, rows if is_solved() else rows_at(moves))


def _has_freedom(rows: Array, scales: Array) -> bool:
    """Say whether constraints with these `rows` may leave free some unknowns that have `scales`."""
    movable = np.count_nonzero(scales)
    if movable > len(rows):
        return True
    singular_values = np.linalg.svd(finite_or_zero(rows[:, 1:]), compute_uv=False)
    return bool(np.count_nonzero(singular_values > REDUNDANT) < movable)


def _best_move(moves: Array, rows: Array) -> _Candidate:
    """Choose the shortest move that keeps the constraints, or else the one that comes closest.

    `moves` has the shape (moves, unknowns), counted in the unknowns' scales. `rows` has the
    constraints' [residual | gradient] after each move.
    """
    residuals = np.abs(rows[..., 0])
    distances = np.linalg.norm(moves, axis=1)
    is_broken = ~(residuals <= TOLERANCE * (1 + distances[:, None]))
    keeps_all = ~is_broken.any(axis=1)
    if keeps_all.any():
        costs = np.where(keeps_all, distances, np.inf)
    else:
        costs = np.nan_to_num(residuals, nan=np.inf).sum(axis=1)
    first_of_best = np.argmax(costs <= costs.min() * SAME_DISTANCE)
    return _Candidate(moves[first_of_best], rows[first_of_best], is_broken[first_of_best])


def _random_moves(is_turning: Mask, max_step: Array, scales: Array) -> Array:
    """Make guesses: of about three steps for an angle, and of 0.01 to 10 scales for the rest.

    Each argument has an entry for each unknown: whether it is an angle, its longest Newton step,
    and its scale, which is 0 if it is held. The result is counted in scales, and has the shape
    (guesses, unknowns).
    """
    random = np.random.default_rng(0)
    distances = 10 ** random.uniform(-2, 1, (RANDOM_GUESSES, 1))
    spreads = np.where(is_turning, max_step * 3, distances) * (scales > 0)
    return np.asarray(np.nan_to_num(spreads) * random.normal(size=(RANDOM_GUESSES, len(scales))))


def _project_with_active_set(
    rows_at: Callable[[Array], Array], values: Array, scales: Array, is_equality: Mask
) -> Array:
    """Bring residuals to zero, or give NaN. A one-sided formula counts once it has been negative.

    Args:
        rows_at: Gives the rows [residual | gradient] at a batch of values, counted in scales.
        values: Where to begin, of shape (batch, unknowns).
        scales: One for each unknown.
        is_equality: For each formula, whether it must be zero, and not merely at or above zero.
    """
    is_active = np.tile(is_equality, (len(values), 1))
    is_solved = np.zeros(len(values), bool)

    def active_rows(trial: Array) -> Array:
        """Give the rows that count, and update `is_active` and `is_solved`."""
        rows = rows_at(trial)
        residuals = rows[..., 0]
        term_sizes = np.abs(rows[..., 1:] * (trial / scales)[:, None]).sum(axis=-1, initial=0)
        tolerances = TOLERANCE * term_sizes + 1e-3 * TOLERANCE
        is_active[residuals < -tolerances] = True
        is_solved[:] = (~is_active | (np.abs(residuals) <= tolerances)).all(axis=1)
        # Leaving out the rows that count nowhere saves most of the work among many contacts.
        return np.asarray((rows * is_active[..., None])[:, is_active.any(axis=0)])

    values, _ = newton(active_rows, values, 40, scales=scales, rcond=1e-10, is_done=is_solved.all)
    return np.where(is_solved[:, None], values, np.nan)
