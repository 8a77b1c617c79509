"""Putting a mechanism together: the nearest state that keeps its constraints.

    minimise Σ mᵢ (xᵢ - x₀ᵢ)²    such that    c(x) = 0

The coordinates are projected first, and then the speeds. Each mᵢ is that variable's inertia, from
the mass matrix's diagonal. So units do not matter, and coordinates of equal mass move in a straight
line. `projection` has the method.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import compress
from typing import NamedTuple, NoReturn

import numpy as np

from pendula.algebra.calculus import gradient, reverse_mode_gradient
from pendula.algebra.formula_lists import flattened
from pendula.algebra.graph import Node, stacked, total, variable
from pendula.dynamics.constraints.projection import TOLERANCE, ConstraintResiduals
from pendula.dynamics.constraints.separation import nearly_clear, touching_after_move, upward_signs
from pendula.dynamics.kinematics import UNIT_QUATERNION, kinematics_of
from pendula.dynamics.points import Array, Point, finite_or_zero, names_in, with_zero_defaults
from pendula.errors import InputError, listed, quoted, within
from pendula.model.caching import cached_by_values
from pendula.model.formulas import names_of
from pendula.model.system import System

# Fractions of the size of a formula's terms
TYPING_ERROR = 1e-6  # a start that was typed to six digits is corrected without a notice
TYPED_OVERLAP = 5e-6  # so is one that far inside a contact: six digits may be so far out
EXACT = 1e-15  # a state this close is left as it is

# Factors on a variable's scale
HELD = 1e-4  # for one that moves only if nothing else will do
RELUCTANT = 0.01  # for the others, when the preferred variables cannot do it alone

ABOUT_AS_FREE = 0.3  # of the freedom of the freest coordinate


class AssembledStart(NamedTuple):
    """A start that keeps the constraints.

    Attributes:
        values: The start values that had to change.
        notices: What to tell the user about that.
    """

    values: dict[str, float]
    notices: list[str]


class Assembler:
    """Moves states of a Lagrangian `system` onto its constraints, and out of its contacts.

    Attributes:
        formulas: All that must be zero: the constraints on the coordinates, then on the speeds.
    """

    def __init__(self, system: System) -> None:
        self._system = system
        kinematics = self._kinematics = kinematics_of(system)
        q = kinematics.q
        on_positions = kinematics.position_constraints
        self.formulas = [*on_positions.values(), *kinematics.slips.values()]
        self._positions = ConstraintResiduals(on_positions, q, q)
        self._velocities = ConstraintResiduals(kinematics.slips, kinematics.v, q)
        self._gaps = ConstraintResiduals(kinematics.gaps, q, q)
        self._positions_and_gaps = ConstraintResiduals(on_positions | kinematics.gaps, q, q)
        self._residuals_of = lru_cache(maxsize=256)(self._gathered)
        numbered = {str(i): formula for i, formula in enumerate(self.formulas)}
        self._whole_state = ConstraintResiduals(numbered, q + kinematics.v, q)

    @cached_property
    def _inertias(self) -> list[Node]:
        """The inertia of each coordinate, and then of each speed."""
        speeds = self._kinematics.v
        momenta = reverse_mode_gradient(self._kinematics.lagrangian, speeds)
        of_speeds = [gradient(p, [v])[0] for p, v in zip(momenta, speeds, strict=True)]
        ordinary_count = len(self._system.coordinates)
        of_coordinates = of_speeds[:ordinary_count]
        for i in range(ordinary_count, len(speeds), 3):
            # A quaternion changes by half the angle, so it has four times the body's mean moment.
            of_coordinates += [4 / 3 * total(of_speeds[i : i + 3])] * 4
        return of_coordinates + of_speeds

    def scales(self, point: Point) -> dict[str, float]:
        """Give each variable's scale at a `point`: a move that counts as much as any other's.

        It is 1/√inertia. A variable without inertia counts as the lightest that has some.
        """
        inertias = stacked(self._inertias, with_zero_defaults(point))
        inertias = np.abs(finite_or_zero(inertias))
        lightest = 1.0
        if inertias.any():
            lightest = inertias[inertias > 1e-20 * inertias.max()].min(initial=np.inf)
        scales = np.maximum(inertias, lightest) ** -0.5
        return dict(zip(self._whole_state.unknowns, scales.tolist(), strict=True))

    # The nearest state

    def nearest(
        self, values: Point, preferred: Collection[str] = (), *, pushes_out: bool = False
    ) -> dict[str, float]:
        """Find the nearest state that keeps the constraints.

        Args:
            values: The variables and parameters.
            preferred: Only the variables with these names move, if that is enough.
            pushes_out: Whether to move the state out of any contact that overlaps, too.

        Returns:
            All the values, with the variables moved.

        Raises:
            InputError: If there is no such state nearby.
        """
        point = self._with_unit_quaternions(values)
        point = self._projected(self._positions, point, preferred)
        if pushes_out:
            point = self._pushed_out(point, preferred)
        return self._projected(self._velocities, point, preferred)

    def _with_unit_quaternions(self, values: Point) -> dict[str, float]:
        """Give the values with each quaternion divided by its length."""
        point = dict(values)
        for attitude in self._system.attitudes:
            names = names_in(attitude.quaternion)
            length = float(np.linalg.norm([point[name] for name in names]))
            if length == 0:
                raise InputError(
                    "a quaternion cannot be all zero. Unturned is 1, 0, 0, 0.", key=names[0]
                )
            if abs(length - 1) > EXACT:
                point |= {name: point[name] / length for name in names}
        return point

    def _overlapping(self, point: Point, tolerance: float) -> list[str]:
        """Name the contacts whose gap is below zero by more than this fraction of its terms."""
        gaps = stacked(self._gaps.formulas, with_zero_defaults(point))
        # The size of a gap's terms is a long formula, so it is made only where it matters.
        negative = [name for name, gap in zip(self._gaps.names, gaps, strict=True) if gap < 0]
        return [name for name in negative if self._relative_gap(name, point) < -tolerance]

    def _relative_gap(self, name: str, point: Point) -> float:
        return float(self._residuals_of((name,)).relative_residuals(point)[0])

    def _gathered(self, names: tuple[str, ...]) -> ConstraintResiduals:
        """Gather these constraints and gaps, by their `names`."""
        kinematics = self._kinematics
        known = kinematics.position_constraints | kinematics.gaps
        formulas = {name: known[name] for name in names}
        return ConstraintResiduals(formulas, kinematics.q, kinematics.q)

    def _pushed_out(self, point: dict[str, float], preferred: Collection[str]) -> dict[str, float]:
        """Treat overlapping contacts as constraints, until no further one overlaps.

        Only the coordinates named in `preferred` move, if that is enough.
        """
        held = tuple(self._positions.names)
        for _ in range(2 * len(self._gaps.names) + 1):
            added = [name for name in self._overlapping(point, TOLERANCE) if name not in held]
            if not added:
                return point
            held = self._to_hold(self._residuals_of((*held, *added)), point, preferred)
            point = self._projected(self._residuals_of(held), point, preferred)
        self._refuse_unmet(added)

    def _to_hold(
        self, residuals: ConstraintResiduals, point: Point, preferred: Collection[str]
    ) -> tuple[str, ...]:
        """Leave out of some constraints and gaps the gaps that open when the rest are closed."""
        is_equality = ~np.isin(residuals.names, self._gaps.names)
        for scales in self._scales_to_try(residuals, point, preferred):
            (rows,) = residuals.rows_at(point, residuals.values_in(point)[None], scales)
            is_held = touching_after_move(rows, is_equality)
            if is_held is not None:
                return tuple(compress(residuals.names, is_held))
        return tuple(residuals.names)

    def _scales_to_try(
        self, residuals: ConstraintResiduals, point: Point, preferred: Collection[str]
    ) -> list[Array]:
        """List scales with which only the `preferred` variables move, and then those for all."""
        scales = residuals.values_in(self.scales(point))
        is_preferred = residuals.are_among(preferred)
        if not is_preferred.any():
            return [scales]
        return [scales * is_preferred, scales * np.where(is_preferred, 1, RELUCTANT)]

    def _projected(
        self, residuals: ConstraintResiduals, point: dict[str, float], preferred: Collection[str]
    ) -> dict[str, float]:
        """Give the nearest point that keeps one group of constraints, or raise InputError.

        Only the variables named in `preferred` move, if that is enough. Failing that, the others
        move too, but far less readily.
        """
        if not residuals.broken(point, EXACT):
            return point
        for scales in self._scales_to_try(residuals, point, preferred):
            nearest, broken = residuals.nearest(point, scales, self._system.unitless_coordinates)
            if not broken:
                return nearest
        self._refuse_unmet(users_constraints(broken) or residuals.names[:1])

    def _refuse_unmet(self, names: Sequence[str]) -> NoReturn:
        """Raise InputError for the constraints and contacts with these `names`."""
        first, *others = names
        together = ""
        if others:
            together = f", together with {listed([quoted(name) for name in others])}"
        fault = f"it cannot be met{together}, anywhere near the start with these values."
        if first in self._system.contacts:
            self._system.contacts[first].refuse(first, fault)
        with within("constraints"):
            raise InputError(fault, key=first)

    # An experiment's start

    def start(self, values: Point) -> AssembledStart:
        """Assemble the start in these `values`. What is `dependent` moves without a notice.

        Raises:
            InputError: If the constraints cannot be met, or the start is inside a contact.
        """
        point = self.nearest(values, self._system.dependent)
        notices = self._correction_notices(values, point)
        if self._overlapping(point, TYPED_OVERLAP):
            point, lifting_notices = self._lifted(point)
            notices += lifting_notices
        elif self._overlapping(point, TOLERANCE):
            # Left to the run, lifting it out would count as a jump of the energy.
            with suppress(InputError):
                point = self.nearest(point, self._system.dependent, pushes_out=True)
        changed = {name: value for name, value in point.items() if value != values[name]}
        return AssembledStart(changed, notices + self._singularity_notices(point))

    def _lifted(self, point: dict[str, float]) -> AssembledStart:
        """Move a `point` out of the contacts that overlap there, or refuse it.

        It moves if only `dependent` values need to. If each of those contacts `moves_start`, any
        values may move, and there is a notice. The result has all the values.
        """
        contacts = self._system.contacts
        self._check_shapes_can_part(point)
        overlapping = self._overlapping(point, TYPED_OVERLAP)
        refusing = [name for name in overlapping if not contacts[name].moves_start]
        name = (refusing or overlapping)[0]
        fault = self._overlap_fault(name, point)
        advice = "Move it out." if refusing else "No start nearby mends that."
        with suppress(InputError):
            lifted = self.nearest(self._raised(point), self._system.dependent, pushes_out=True)
            moved = self._moved_values(point, lifted)
            if moved.keys() <= set(self._system.dependent):
                return AssembledStart(lifted, [])
            nearest = listed([f"{name} = {value:.9g}" for name, value in moved.items()])
            if not refusing:
                place = ": ".join(contacts[name].written_at)
                return AssembledStart(lifted, [f"{place}: {fault} The start moved to {nearest}."])
            advice = f"The nearest outside has {nearest}."
        contacts[name].refuse(name, f"{fault} {advice}")

    def _overlap_fault(self, name: str, point: Point) -> str:
        """Say how far a `point` is inside the contact `name`."""
        (gap,) = stacked([self._kinematics.gaps[name]], with_zero_defaults(point))
        return self._system.contacts[name].overlap.format(gap=gap, depth=-gap)

    def _check_shapes_can_part(self, point: Point) -> None:
        """Refuse a `point` at which two shapes overlap, if no `dependent` value moves either."""
        contacts = self._system.contacts
        gaps = self._kinematics.gaps
        fixed = [
            name
            for name in self._overlapping(point, TYPED_OVERLAP)
            if contacts[name].sides and names_of([gaps[name]]).isdisjoint(self._system.dependent)
        ]
        if not fixed:
            return
        values = stacked([gaps[name] for name in fixed], with_zero_defaults(point))
        deepest = fixed[values.argmin()]
        advice = "Move them apart."
        if heights := upward_signs(self._system, sorted(names_of([gaps[deepest]])), point):
            highest = list(heights)[-1]
            advice += f' To rest one on the other, add dependent = ["{highest}"] to [system].'
        contacts[deepest].refuse(deepest, f"{self._overlap_fault(deepest, point)} {advice}")

    def _raised(self, point: dict[str, float]) -> dict[str, float]:
        """Raise the `dependent` heights of a `point` until its shapes only just overlap."""
        gaps = [contact.gap for contact in self._system.contacts.values() if contact.sides]
        if not gaps:
            return point
        tied = names_of(self._kinematics.holonomic.values())
        untied = [name for name in self._system.dependent if name not in tied]
        return nearly_clear(gaps, upward_signs(self._system, untied, point), point)

    def _moved_values(self, before: Point, after: Point) -> dict[str, float]:
        """Give the new values of the variables that moved by more than rounding."""
        distances = {
            name: abs(after[name] - before[name]) / scale
            for name, scale in self.scales(after).items()
        }
        rounding = 1e-9 * max(distances.values())
        return {name: after[name] for name, distance in distances.items() if distance > rounding}

    def _correction_notices(self, typed: Point, assembled: Point) -> list[str]:
        """Say where the start moved to, if it was further off than typing explains.

        `typed` is the start as given, and `assembled` as moved onto the constraints. The values
        that the user called dependent are meant to move, so they do not count.
        """
        given = {**typed, **{name: assembled[name] for name in self._system.dependent}}
        if given == assembled:
            return []
        broken = self._positions.broken(given, TYPING_ERROR)
        if not broken:
            broken = self._velocities.broken(given, TYPING_ERROR)
        if not broken:
            return []
        moved = self._moved_values(given, assembled)
        if not moved:
            return []
        names = [quoted(name) for name in users_constraints(broken)]
        fault = f"breaks {listed(names)}" if names else "has a quaternion that is not of length 1"
        assignments = listed([f"{name} = {value:.6g}" for name, value in moved.items()])
        return [f"The start {fault}, so it moved to the nearest that holds: {assignments}."]

    def _singularity_notices(self, point: Point) -> list[str]:
        """Warn of a start at a singular position."""
        if not self._kinematics.holonomic:
            return []
        scales = self._positions.values_in(self.scales(point))
        scales = self._positions.fitted_scales(point, scales, self._system.unitless_coordinates)
        if not self._positions.is_singular(point, scales):
            return []
        return [
            "The start is a singular position of the constraints, as when a linkage lies flat. "
            "The path from there may be one of several, and less exact. Start a little to one side."
        ]

    # Near a state that keeps the constraints

    def allowed_changes(self, point: Point) -> Array:
        """Find the small changes of all the variables that keep the constraints at a `point`.

        Returns:
            Orthonormal rows, in which each variable is counted in its scale.
        """
        scales = self._whole_state.values_in(self.scales(point))
        return self._whole_state.null_space(point, scales)

    def allowed_directions(self, point: Point, units: Array) -> Array:
        """Find the directions in which the coordinates can move, even under rolling.

        Args:
            point: The state and parameters.
            units: A scale for each speed.

        Returns:
            An array of shape (directions, coordinates).
        """
        at_rest = {**point, **dict.fromkeys(self._velocities.unknowns, 0.0)}
        allowed_speeds = self._velocities.null_space(at_rest, units) * units
        return np.asarray(allowed_speeds @ self._speed_matrix(point).T)

    def speeds(self, point: Point, rates: Array) -> Array:
        """Find the speeds that most nearly give the coordinates these `rates` at a `point`."""
        return np.asarray(np.linalg.lstsq(self._speed_matrix(point), rates)[0])

    def _speed_matrix(self, point: Point) -> Array:
        """Evaluate N in dq/dt = N v."""
        entries = stacked(flattened(self._kinematics.speed_matrix), with_zero_defaults(point))
        return entries.reshape(len(self._kinematics.q), -1)

    def projected_poses(
        self, point: Point, coordinates: Array, firm: Collection[str] = ()
    ) -> Array:
        """Move some poses a little, so that they keep the constraints and stay out of contacts.

        Args:
            point: A state near them that does so, with the parameters.
            coordinates: The poses, of shape (poses, coordinates).
            firm: The names of coordinates that move far less readily than the others.

        Returns:
            An array of the same shape, with NaN for a pose that could not be placed.
        """
        scales = self._positions_and_gaps.values_in(self.scales(point))
        scales = scales * np.where(self._positions_and_gaps.are_among(firm), RELUCTANT, 1)
        return self._positions_and_gaps.projected(point, coordinates, scales, self._gaps.names)

    def freest_coordinate(self, point: Point, names: Sequence[str]) -> str:
        """Choose the first coordinate that the constraints leave about as free as any.

        Args:
            point: The state and parameters.
            names: The coordinates to choose from.
        """
        lengths = np.linalg.norm(self.allowed_changes(point), axis=0)
        freedom = dict(zip(self._whole_state.unknowns, lengths, strict=True))
        enough = ABOUT_AS_FREE * max(freedom[name] for name in names)
        return next(name for name in names if freedom[name] >= enough)

    def offset_states(self, point: Point, changes: Mapping[str, Array]) -> dict[str, Array]:
        """Find states in which some values are changed, and the other variables adapt to them.

        Args:
            point: The state to begin from, with the parameters.
            changes: By name, a value's number in each state.

        Returns:
            By variable, its value in each state. It is NaN where there is no such state.
        """
        scales = self.scales(point)
        # With a tiny scale, a changed variable moves only if nothing else will do.
        for name in changes.keys() & scales.keys():
            scales[name] *= HELD
        changed = {**point, **changes}
        shape = np.shape(next(iter(changes.values())))
        # The gaps are linearised where the variables were, which is one state for all.
        unmoved = changed | {name: point[name] for name in changes.keys() & scales.keys()}
        states: dict[str, Array] = {}
        for residuals in (self._positions_and_gaps, self._velocities):
            wanted = stacked(map(variable, residuals.unknowns), changed, shape)
            found = residuals.projected(
                {**unmoved, **states}, wanted, residuals.values_in(scales), self._gaps.names
            )
            states |= zip(residuals.unknowns, found.T, strict=True)
        return states


def users_constraints(names: Sequence[str]) -> list[str]:
    """Keep those of these `names` that the user wrote, and drop the quaternions' constraints."""
    return [name for name in names if not name.startswith(UNIT_QUATERNION)]


assembler_of = lru_cache(maxsize=32)(Assembler)


@cached_by_values
def assembled_start(system: System, values: Mapping[str, float]) -> AssembledStart:
    """Assemble the start of a `system` with these `values`. The result is cached and shared."""
    return assembler_of(system).start(values)
