"""The starts of a map: two values are as on the axes, and the rest move to keep the constraints.

The mechanism is led from the experiment's own start to each pixel's, so that it stays folded the
same way. With x the coordinates that may move, and a the axes' values, it follows

    c(x, a(s)) = 0,    a(s) = origin + s · (pixel - origin),    for the progress s from 0 to 1

by predictor-corrector continuation. Then the speeds are projected onto their constraints.

This is not `algebra.newton`, because shaders must run it. One iteration is written on the graph,
with no branch. Each back end repeats it for every pixel, and NumPy does so for a few.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.calculus import Matrix, differential
from pendula.algebra.formula_lists import added, flattened, substituted_list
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
from pendula.cache.kept import kept
from pendula.dynamics.constraints.assembly import TYPING_ERROR, assembler_of, users_constraints
from pendula.dynamics.constraints.projection import REDUNDANT, ConstraintResiduals
from pendula.dynamics.constraints.reactions import SOFTNESS, Reactions
from pendula.dynamics.kinematics import TIME, kinematics_of
from pendula.dynamics.points import TINY_DIVISOR, Array, Mask, Point, names_in
from pendula.dynamics.step_limit import MAX_PHASE_STEP, inverse_step_limit
from pendula.errors import InputError, listed, quoted
from pendula.model.caching import cached_by_values
from pendula.model.system import System

# What each pixel keeps between iterations, besides a SHIFT for each coordinate that moves
OUTCOME = variable("#outcome")  # one of the next three
UNDER_WAY, ARRIVED, LOST = range(3)
PROGRESS = variable("#share of the way")  # s, from 0 to 1
STRAYED = variable("#strayed")  # the iterations in a row that ended far from the constraints

# Each goes before a variable's name.
SHIFT = "#shift "  # how far it has moved from its origin
ORIGIN = "#origin "  # a constant: its value where the path begins
SCALE = "#stride "  # a constant: a move that counts as much as any other's, or 0 if it stays
TRAVEL = "#way "  # a placeholder: an axis's whole distance from the origin to the pixel
MOVE = "#move "  # a placeholder: its change in one iteration
SIZE = "#size of "  # a placeholder: a speed's size

MAX_START_ITERATIONS = 1000  # an angle can go round about ten times in these
MAX_STRAYED = 24
MAX_PROGRESS_STEP = 1 / 16
MAX_ANGLE_STEP = 0.2  # radians in one iteration
SPEED_ROUNDS = 3

# Relative residuals
NEAR = 1e-3  # within this, the progress goes on
POSITION_TOLERANCE = ROUNDING**0.75
SPEED_TOLERANCE = ROUNDING**0.5

NUDGE = 0.02  # of a coordinate's size: far enough to be clear of a dead point
CANCELLED = 1e-13  # of the size of its terms, below which a derivative is only rounding
NEGLIGIBLE = 10 * REDUNDANT  # in the scaled Jacobian


def _origin(x: Node) -> Node:
    """Give the constant for the value of x where the path begins."""
    return variable(ORIGIN + x.name)


def _scale(x: Node) -> Node:
    """Give the constant for the scale of x, which is 0 if x is to stay."""
    return variable(SCALE + x.name)


class _AxisConstraints(ConstraintResiduals):
    """Constraints whose variables are divided into a map's axes, and those that may move.

    The Jacobian has a column for each of the `movable`, and then one for each of the `axes`.

    Args:
        formulas: The residual of each constraint, by name.
        candidates: The coordinates, or the speeds.
        axes: The map's axes.
        system: The system.

    Attributes:
        inputs: Every node that the formulas use.
        movable: The candidates that the formulas use, and that are no axes.
        axes: The axes that the formulas use.
    """

    def __init__(
        self,
        formulas: Mapping[str, Node],
        candidates: Sequence[Node],
        axes: Sequence[Node],
        system: System,
    ) -> None:
        self.inputs = set(walk(formulas.values()))
        self.movable = [x for x in candidates if x in self.inputs and x not in axes]
        self.axes = [axis for axis in axes if axis in self.inputs]
        self._turning = system.unitless_coordinates
        super().__init__(formulas, self.movable + self.axes, kinematics_of(system).q)

    def _movable_columns(self, matrix: Matrix) -> Matrix:
        """Drop the axes' columns from a matrix that is shaped like the Jacobian."""
        return [row[: len(self.movable)] for row in matrix]

    @property
    def is_nonlinear(self) -> bool:
        """Whether they are nonlinear in what moves, and so may have a second solution."""
        derivatives = flattened(self._movable_columns(self.jacobian))
        return not set(walk(derivatives)).isdisjoint(self.movable)

    def newton_step(self, residuals: Sequence[Node]) -> list[Node]:
        """Give the least change of the movable variables that clears these linearised residuals.

        `residuals` has one for each constraint. Each variable's change is counted in its scale, and
        one with a scale of 0 stays. With J the Jacobian and W = diag(scale²), the change is
        −W Jᵀ (J W Jᵀ)⁻¹ residuals. `Reactions` solves that, with W in the place of 1/mass.
        """
        weights = [_scale(x) ** 2 for x in self.movable]

        def respond(row: Sequence[Node]) -> list[Node]:
            return [entry * weight for entry, weight in zip(row, weights, strict=True)]

        # About the diagonal of J W Jᵀ, but not vanishing at special angles. SOFTNESS times this is
        # added to that diagonal, in case the constraints are redundant.
        compliances = [dot(row, weights) for row in self._movable_columns(self.squared_sizes)]
        reactions = Reactions(self._movable_columns(self.jacobian), compliances, SOFTNESS, respond)
        return reactions.applied_to([ZERO] * len(weights), reactions.cancelling(residuals))

    def total_error(self, sizes: Sequence[Node]) -> Node:
        """Sum the residuals, each as a fraction of what its terms and the variables could give.

        Args:
            sizes: The size of each movable variable.
        """
        pairs = list(zip(self.movable, sizes, strict=True))
        # An angle could change by a radian more than its size, and a length by all lengths
        # together.
        length = total(size for x, size in pairs if x.name not in self._turning)
        extents = [1 + size if x.name in self._turning else length for x, size in pairs]
        errors = []
        for residual, row in zip(self.formulas, self._movable_columns(self.jacobian), strict=True):
            possible = size_of_terms(residual) + dot(map(abs, row), extents) + TINY
            errors.append(abs(residual) / possible)
        return total(errors)

    def _scaled_jacobian(self, point: Point, scales: Point) -> Array:
        """Evaluate the Jacobian, with its rows and columns scaled to about 1.

        `point` has the values by name, and `scales` a comparable move for each variable. The result
        has the shape (constraints, movable variables + axes).
        """

        def evaluated(matrix: Matrix) -> Array:
            entries = np.nan_to_num(stacked(flattened(matrix), point), posinf=0, neginf=0)
            return entries.reshape(len(self.formulas), -1)

        column_scales = np.array([scales.get(name, 0.0) for name in self.unknowns])
        row_sizes = np.sqrt(evaluated(self.squared_sizes) @ column_scales**2)[:, None]
        jacobian = evaluated(self.jacobian)
        # Values that follow an axis may keep a constraint by themselves, and leave only rounding.
        term_sizes = evaluated([list(map(size_of_terms, row)) for row in self.jacobian])
        jacobian[np.abs(jacobian) < CANCELLED * term_sizes] = 0
        matrix = jacobian / np.where(row_sizes > 0, row_sizes, 1)
        # An axis that is a parameter has no scale, so its largest entry becomes 1.
        normalising = 1 / (np.abs(matrix).max(axis=0) + TINY_DIVISOR)
        return np.asarray(matrix * np.where(column_scales > 0, column_scales, normalising))

    def _uncompensated(self, point: Point, scales: Point, moving: Sequence[Node]) -> Array:
        """Give the part of each column of the Jacobian that those `moving` cannot cancel.

        `moving` are some of the variables. The Jacobian is taken at `point`, with its columns
        counted in `scales`. A column of zeros means that they can make up for that one's change.
        """
        matrix = self._scaled_jacobian(point, scales)
        is_moving = np.isin(self.unknowns, names_in(moving))
        basis, singular_values, _ = np.linalg.svd(matrix * is_moving, full_matrices=False)
        basis = basis[:, singular_values > REDUNDANT]
        remainder = matrix - basis @ (basis.T @ matrix)
        return np.where(np.abs(remainder) > NEGLIGIBLE, remainder, 0)

    def refusal(self, point: Point, scales: Point, axes: Collection[Node]) -> InputError | None:
        """Make the error to raise, if the constraints do not leave these axes free at a point.

        An axis is free if the movable variables can make up for any change in it.

        Args:
            point: The values by name.
            scales: By variable, a move that counts as much as any other's.
            axes: Those of the map's axes that are to be checked.

        Returns:
            The error, or None if they are free. It has a `name` if that axis is free beside none.
        """
        columns = self._uncompensated(point, scales, self.movable)[:, len(self.movable) :]
        columns = columns * [axis in axes for axis in self.axes]
        if not columns.any():
            return None
        bound_axes = [axis.name for i, axis in enumerate(self.axes) if columns[:, i].any()]
        binding = [name for i, name in enumerate(self.names) if columns[i].any()]
        names = [quoted(name) for name in users_constraints(binding)]
        if not names:
            cause = "a quaternion's length of 1"
        elif len(names) == 1:
            cause = f"the constraint {names[0]}"
        else:
            cause = f"the constraints {listed(names)}"
        if len(bound_axes) > np.linalg.matrix_rank(columns, NEGLIGIBLE):
            return InputError(
                f"{listed(bound_axes)} cannot both be axes: they are tied to each other by {cause}."
            )
        decided = bound_axes[0]
        return InputError(f"{decided} cannot be an axis: it is decided by {cause}.", name=decided)

    def scale_constants(
        self, point: Point, scales: Point, dependent: Collection[str]
    ) -> dict[str, float]:
        """Give the SCALE of each movable variable, of which the longest is 1.

        A scale is a move that counts as much as any other's, and 0 holds a variable still. If some
        are `dependent`, only those move, with as few others as it takes at this `point`.
        """
        moving = [x for x in self.movable if x.name in dependent] or list(self.movable)
        while len(moving) < len(self.movable):
            # Add the variable that does most of what the moving ones cannot.
            amounts = np.abs(self._uncompensated(point, scales, moving)).sum(axis=0)
            needs = {x: amounts[i] for i, x in enumerate(self.movable) if x not in moving}
            if not any(needs.values()):
                break
            moving.append(max(needs, key=needs.__getitem__))
        longest = max((scales[x.name] for x in moving), default=1.0)
        constants = {_scale(x).name: 0.0 for x in self.movable}
        return constants | {_scale(x).name: scales[x.name] / longest for x in moving}


class AxisFollowers(NamedTuple):
    """The values that follow a map's axes, as x_dot = "v0*cos(alpha)" does.

    Attributes:
        formulas: The variable for each, with its formula in the axes and in constants.
        are_allowed: The condition that all of them are finite, and within their limits.
    """

    formulas: tuple[tuple[Node, Node], ...] = ()
    are_allowed: Node = ONE


NO_FOLLOWERS = AxisFollowers()


class _Start(NamedTuple):
    """The variables that are `moved` for a pixel, and the condition that its start `exists`."""

    moved: dict[Node, Node]
    exists: Node


class MapStarts:
    """The formulas that give the start for a place on a map's two axes.

    The `fields` begin at zero, and are iterated while OUTCOME is UNDER_WAY. Then `moved` and
    `exists` can be read. All these formulas use the numbers that `constants` gives.

    Args:
        system: The system.
        axes: The names of the two values on the axes.
        followers: What follows those. The constraints may no more move these than the axes, unless
            they are `dependent`.

    Attributes:
        axes: The variables for those values.
        followed: The formula of each value that follows them, by its variable.
        fields: What a pixel keeps between iterations. Empty if no coordinate need move.
        iteration: The value of each field after one more iteration.
    """

    def __init__(
        self, system: System, axes: tuple[str, str], followers: AxisFollowers = NO_FOLLOWERS
    ) -> None:
        self._system = system
        self.axes = [variable(name) for name in axes]
        kinematics = kinematics_of(system)
        at_start = {translate(name): translate(first) for name, first in system.memory.items()}
        at_start[TIME] = ZERO
        on_positions = substitute(kinematics.position_constraints, at_start)
        on_speeds = substitute(kinematics.slips, at_start)
        constrained = set(walk([*on_positions.values(), *on_speeds.values()]))
        self.followed = {
            x: formula
            for x, formula in followers.formulas
            if not (x.name in system.dependent and x in constrained)
        }
        self._are_allowed = followers.are_allowed
        on_positions = substitute(on_positions, self.followed)
        on_speeds = substitute(on_speeds, self.followed)
        self._positions = _AxisConstraints(on_positions, kinematics.q, self.axes, system)
        self._velocities = _AxisConstraints(on_speeds, kinematics.v, self.axes, system)
        self._speed_axes = [axis for axis in self.axes if axis in kinematics.v]
        gaps = substituted_list(kinematics.gaps.values(), at_start)
        self._gaps = substituted_list(gaps, self.followed)

        self.iteration: dict[Node, Node] = {}
        self._placed = _Start({}, ONE)  # with only the coordinates on their constraints
        if self._positions.axes:
            self._add_continuation()
        self.fields = list(self.iteration)

    @property
    def moved(self) -> dict[Node, Node]:
        """The variables that are not as in the experiment, with their values."""
        return self._start.moved

    @property
    def exists(self) -> Node:
        """The condition that the constraints are kept, and no contact overlaps."""
        return self._start.exists

    @cached_property
    def _start(self) -> _Start:
        """A pixel's whole start. Most of the work is here, and axes that are refused need none."""
        start = self._placed
        if self._speeds_must_follow:
            start = self._with_speeds_projected(start)
        moved, exists = self._without_overlaps(start)
        return _Start(moved | self.followed, exists & self._are_allowed)

    @property
    def _speeds_must_follow(self) -> bool:
        """Whether a constraint on the speeds depends on anything that differs between pixels."""
        return not self._velocities.inputs.isdisjoint([*self.axes, *self._placed.moved])

    # The formulas

    def _add_continuation(self) -> None:
        """Write one predictor-corrector step, from the experiment's start towards the pixel's.

        The axes go in a straight line, as PROGRESS runs from 0 to 1. The other coordinates shift
        from their origins to keep the constraints. STRAYED counts the iterations in a row that
        ended far from them. This sets `iteration` and `_placed`.
        """
        constraints = self._positions
        shifts = {x: variable(SHIFT + x.name) for x in constraints.movable}
        travels = {axis: variable(TRAVEL + axis.name) for axis in constraints.axes}
        moved = {x: _origin(x) + shift for x, shift in shifts.items()}

        # Predict. The advance shrinks smoothly as the error grows. A jump in it would leave seams
        # in the picture, where more than one start would do.
        sizes = [abs(_origin(x)) + abs(shift) for x, shift in shifts.items()]
        error = constraints.total_error(sizes)
        is_near = apply("within", error, NEAR)
        allowed = MAX_PROGRESS_STEP * (1 - error / NEAR)
        remaining = 1 - PROGRESS
        advance = -largest([where(is_near, -allowed, 0), -remaining])  # the smaller of the two
        drifts = [rate * advance for rate in differential(constraints.formulas, travels)]

        # Correct, both for that advance and for the error that the last iteration left.
        changes = constraints.newton_step(added(constraints.formulas, drifts))
        moves = dict(zip(shifts, changes, strict=True))
        moves |= {axis: travel * advance for axis, travel in travels.items()}
        fraction = self._safe_fraction(moves)

        has_arrived = ~(PROGRESS < 1) & apply("within", error, POSITION_TOLERANCE)
        updates = {
            OUTCOME: where(has_arrived, ARRIVED, where(STRAYED < MAX_STRAYED, UNDER_WAY, LOST)),
            PROGRESS: PROGRESS + fraction * advance,
            STRAYED: where(is_near, 0, STRAYED + 1),
        }
        updates |= {shift: shift + fraction * moves[x] for x, shift in shifts.items()}

        # So far, the formulas are in the variables. Now they are put at the present place.
        here = dict(moved)
        for axis, travel in travels.items():
            here[travel] = axis - _origin(axis)
            here[axis] = axis - remaining * here[travel]
        is_under_way = apply("equal", OUTCOME, UNDER_WAY)
        for field, new in substitute(updates, here).items():
            self.iteration[field] = where(is_under_way, new, field)
        self._placed = _Start(moved, apply("equal", OUTCOME, ARRIVED))

    def _safe_fraction(self, moves: Mapping[Node, Node]) -> Node:
        """Give how much of these moves can be taken without a leap to another solution.

        `moves` has each variable's proposed change. Linear constraints allow all of it. Otherwise
        the fraction turns no sine's or cosine's argument by more than MAX_ANGLE_STEP.
        """
        if not self._positions.is_nonlinear:
            return ONE
        placeholders = {x: variable(MOVE + x.name) for x in moves}
        inverse_limit = substituted(
            inverse_step_limit(self._positions.formulas, placeholders),
            {placeholders[x]: move for x, move in moves.items()},
        )
        return 1 / largest([inverse_limit * (MAX_PHASE_STEP / MAX_ANGLE_STEP), ONE])

    def _with_speeds_projected(self, placed: _Start) -> _Start:
        """Move the speeds onto their constraints, once the coordinates are `placed`."""
        constraints = self._velocities
        speeds = {v: v for v in constraints.movable}
        # The constraints are linear in the speeds. Later rounds only take out the solve's softness.
        for _ in range(SPEED_ROUNDS):
            changes = constraints.newton_step(substituted_list(constraints.formulas, speeds))
            speeds = dict(zip(speeds, added(speeds.values(), changes), strict=True))
        # Placeholders keep the sizes apart while the new speeds are put in for the old ones.
        placeholders = {v: variable(SIZE + v.name) for v in speeds}
        sizes = {placeholders[v]: abs(v) + abs(new) for v, new in speeds.items()}
        error = substituted(constraints.total_error(list(sizes)), speeds | sizes)
        is_kept = substituted(apply("within", error, SPEED_TOLERANCE), placed.moved)
        return _Start(placed.moved | substitute(speeds, placed.moved), placed.exists & is_kept)

    def _without_overlaps(self, start: _Start) -> _Start:
        """Rule out the pixels at whose `start` a contact's gap is below zero."""
        moved, exists = start
        varying = dependents(self._gaps, [*self.axes, *moved])
        for gap in self._gaps:
            if gap in varying:
                overlaps = gap < -(TYPING_ERROR + 4 * ROUNDING) * size_of_terms(gap)
                exists &= substituted(~overlaps, moved)
        return _Start(moved, exists)

    # Their constants

    def constants(self, start: Point) -> dict[str, float]:
        """Give the origins and scales that the formulas use, by name.

        Args:
            start: The experiment's assembled start, with its parameters.

        Raises:
            InputError: If the constraints do not leave the axes free.
        """
        if not self._system.is_constrained:
            return {}
        return self._find_constants(start)

    @cached_by_values
    def _find_constants(self, start: Point) -> dict[str, float]:
        """Find the origins and scales for a `start`.

        An origin is a variable's value where the path to each pixel begins. A scale is a move that
        counts as much as any other's. It raises InputError if the axes are not free.
        """
        dependent = self._system.dependent
        scales = assembler_of(self._system).scales(start)
        constants: dict[str, float] = {}
        if self._positions.axes:
            origin = self._clear_of_dead_points(start, scales)
            constants |= {ORIGIN + name: origin[name] for name in self._positions.unknowns}
            constants |= self._positions.scale_constants(origin, scales, dependent)
        if self._speeds_must_follow:
            pixel = self._nearby_pixel({**start, **constants})
            refusal = self._velocities.refusal(pixel, scales, self._speed_axes)
            if refusal:
                raise refusal
            constants |= self._velocities.scale_constants(pixel, scales, dependent)
        return constants

    def _clear_of_dead_points(self, start: Point, scales: Point) -> Point:
        """Give the start, or a state near it, from which the axes can move either way.

        At the end of an axis's travel, as of a piston's, no gradient says which way to go.
        `scales` has, by variable, a move that counts as much as any other's.

        Raises:
            InputError: If the axes cannot move at other states either.
        """
        constraints = self._positions
        if not constraints.refusal(start, scales, self.axes):
            return start
        turning = self._system.unitless_coordinates
        names = [name for name in constraints.unknowns if name in scales]
        length = max((abs(start[name]) for name in names if name not in turning), default=0.0)
        sizes = {name: 1.0 if name in turning else (length or 1.0) for name in names}

        # If nudging all coordinates frees the axes, prefer a state in which only one is nudged.
        all_nudged = self._nudged(start, sizes)
        refusal = constraints.refusal(all_nudged, scales, self.axes)
        if refusal:
            raise refusal
        for name, size in sizes.items():
            one_nudged = self._nudged(start, {name: size})
            if not constraints.refusal(one_nudged, scales, self.axes):
                return one_nudged
        return all_nudged

    def _nudged(self, start: Point, sizes: Mapping[str, float]) -> Point:
        """Move each coordinate in `sizes` by a small part of its size, and keep the constraints.

        The parts differ, so that they do not cancel. If the constraints cannot be restored, the
        start is given back as it is.
        """
        nudged = dict(start)
        for count, (name, size) in enumerate(sizes.items(), 1):
            nudged[name] = start[name] + NUDGE / count**0.5 * size
        try:
            return assembler_of(self._system).nearest(nudged)
        except InputError:
            return start

    def _nearby_pixel(self, start: Point) -> Point:
        """Give the values at some pixel near the start, with its coordinates assembled.

        At the start itself, as at the bottom of a swing, other speeds may be free than elsewhere.
        """
        # Try four pixels round the start, and then the start itself.
        centre = np.array([[start.get(axis.name, 0.0)] for axis in self.axes])
        nudges = NUDGE * np.array([[1, -1, 1, -1, 0], [0.7, -0.7, -0.7, 0.7, 0]])
        magnitudes = np.where(centre != 0, np.abs(centre), 1)
        x, y = centre + magnitudes * nudges
        pixels = self._iterated(start, x, y)
        movable = self._positions.movable
        coordinates = evaluate([self._placed.moved.get(q, q) for q in movable], pixels)
        pixels |= zip(names_in(movable), coordinates, strict=True)
        has_arrived = pixels.get(OUTCOME.name, ARRIVED) == ARRIVED
        first = np.argmax(has_arrived)
        return {name: value[first] if np.ndim(value) else value for name, value in pixels.items()}

    # With NumPy

    def _iterated(self, values: Point, x: Array, y: Array) -> dict[str, Any]:
        """Give the values with the axes at x and y, and the fields as they are at the end.

        The fields are what each pixel keeps between iterations, on its way from the experiment's
        start to its own. `x` and `y` have a number for each pixel.
        """
        names = names_in(self.fields)
        point = {**values, self.axes[0].name: x, self.axes[1].name: y}
        point |= dict.fromkeys(names, np.zeros_like(x))
        for _ in range(MAX_START_ITERATIONS):
            if not np.any(point.get(OUTCOME.name, ARRIVED) == UNDER_WAY):
                break
            point |= zip(names, evaluate(self.iteration.values(), point), strict=True)
        return point

    def at(self, start: Point, x: Array, y: Array) -> tuple[dict[str, Array], Mask]:
        """Compute the starts at a few places on the axes.

        Args:
            start: The experiment's assembled start, with its parameters.
            x: The first axis's value at each place.
            y: The second axis's value at each place.

        Returns:
            By name, the values that are not as in `start`, and whether each place has a start.
        """
        point = self._iterated({**start, **self.constants(start)}, x, y)
        *moved, exists = stacked([*self.moved.values(), self.exists], point, x.shape).T
        starts = dict(zip([*self.axes, *self.moved], [x, y, *moved], strict=True))
        unfollowed = [values for name, values in starts.items() if name not in self.followed]
        rounding = 1e-15 * np.abs(unfollowed).max(axis=0)
        for name in self.moved.keys() - self.followed.keys():
            starts[name] = np.where(np.abs(starts[name]) < rounding, 0.0, starts[name])
        return dict(zip(names_in(starts), starts.values(), strict=True)), exists > 0


map_starts_of = kept(MapStarts)
