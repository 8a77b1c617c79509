"""States of rest.

    f(q) + Gᵀλ = 0,    c(q) = 0,    gap ≥ 0,    λ ≥ 0 for a contact,    gap · λ = 0

These are solved for q and λ by Newton's method, from some hundreds of guesses at once. A contact's
three conditions become one equation, by the Fischer-Burmeister function. Under a periodic drive, f
is averaged over time. In a Hamiltonian or first-order system, f is the whole right-hand side.

Friction adds forces that are unknown but limited: see `grip`. Where it holds the start, that is the
rest.

A "point" here has the parameters and the state, by name. Its "t" may be an array of times to
average over.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from pendula.algebra.calculus import jacobian
from pendula.algebra.formula_lists import added, flattened, substituted_list
from pendula.algebra.graph import ZERO, Node, stacked, variable
from pendula.algebra.newton import least_change, newton
from pendula.dynamics.constraints.projection import ConstraintResiduals
from pendula.dynamics.constraints.reactions import squared_entry_sizes
from pendula.dynamics.contact_memory import solved_points
from pendula.dynamics.derivation import derive
from pendula.dynamics.kinematics import kinematics_of
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.points import TINY_DIVISOR, Array, Point, finite_or_zero, names_in
from pendula.dynamics.probe import probe_of
from pendula.dynamics.scales import scales_of
from pendula.dynamics.statics.footing import Footing
from pendula.dynamics.statics.freedom import sizes_of
from pendula.dynamics.statics.grip import grip_of
from pendula.errors import InputError
from pendula.model.cost import MAX_WRITTEN_SPEEDS
from pendula.model.system import System
from pendula.threads import one_blas_thread

LOAD = "#load "  # before a constraint's or contact's name, for its multiplier as an unknown

NEWTON_ITERATIONS = 75
TOLERANCE = 1e-10  # of the scaled residuals
MAX_GUESSES = 400
MAX_GUESSED_NUMBERS = 1600  # guesses · (unknowns + constraints), so large systems take no longer
MAX_RESTS_TRIED = 12  # in looking for one that the mechanism can reach

MAX_DESCENT_STEPS = 100
_DESCENT_LENGTHS = 0.25 / 2 ** np.arange(14)  # tried at each step, in the coordinates' sizes


def at_rest(system: System, parameters: Mapping[str, float]) -> dict[str, float]:
    """Give all values by name at the start, with no speeds, and before any controller has acted.

    Args:
        system: The system.
        parameters: Its values, with the start.
    """
    equations = derive(system)
    start = probe_of(system).start_point({**parameters, "t": 0.0})
    speeds = {x.name: 0.0 for x in equations.variables if x not in equations.rest_variables}
    return {name: float(value) for name, value in start.items()} | speeds


def units_of(system: System, parameters: Mapping[str, float], names: list[str]) -> Array:
    """Give a round unit for each of some variables, in which it is neither huge nor tiny.

    Args:
        system: The system.
        parameters: Its values, with the start.
        names: The variables.
    """
    units = scales_of(system, parameters).units
    return np.array([units[name] for name in names])


class Descent:
    """Projected gradient descent, over the coordinates that constraints and contacts allow.

    This is not Newton's method, since the path matters: its steps are too short to fold a linkage
    another way or to pass through a contact. Rolling rules out no coordinates.

    Args:
        system: A Lagrangian system.
        point: Where to begin, with the parameters.
        units: A unit for each coordinate.
    """

    def __init__(self, system: System, point: Point, units: Array) -> None:
        kinematics = kinematics_of(system)
        formulas = kinematics.position_constraints | kinematics.gaps
        self._residuals = ConstraintResiduals(formulas, kinematics.q, kinematics.q)
        self._equality_count = len(kinematics.position_constraints)
        self._contact_names = list(kinematics.gaps)
        self._point = {**point, "t": 0.0}
        self._start = self._residuals.values_in(point)
        is_turning = np.isin(self._residuals.unknowns, system.unitless_coordinates)
        longest = np.abs(self._start[~is_turning]).max(initial=0)
        self._sizes = np.where(is_turning, 1, np.maximum(units, longest))

    def minimum(self, cost: Callable[[Array], Array]) -> Array:
        """Go downhill until no step helps, and give the coordinates there.

        Args:
            cost: For each row of coordinates, gives a row with the cost and then its gradient.
        """
        coordinates = self._start
        for _ in range(MAX_DESCENT_STEPS):
            (here,) = cost(coordinates[None])
            uphill = self._allowed_direction(coordinates, here[1:])
            trials = coordinates - np.outer(_DESCENT_LENGTHS, uphill)
            trials = self._residuals.projected(
                self._point, trials, self._sizes, self._contact_names
            )
            # A trial that the projection threw far away may be on another branch.
            distances = np.linalg.norm((trials - coordinates) / self._sizes, axis=1)
            costs = np.nan_to_num(cost(trials)[:, 0], nan=np.inf)
            costs = np.where(distances < 1.5 * _DESCENT_LENGTHS, costs, np.inf)
            if not costs.min() < here[0]:
                break
            coordinates = trials[costs.argmin()]
        return coordinates

    def _allowed_direction(self, coordinates: Array, gradient: Array) -> Array:
        """Project a gradient onto the constraints' null space, and give it a length of one size.

        `gradient` is a cost's, at `coordinates`. Lengths are counted in `_sizes`, a large change of
        each coordinate. Contacts are left out.
        """
        (rows,) = self._residuals.rows_at(self._point, coordinates[None], self._sizes)
        rows = rows[: self._equality_count]
        direction = gradient * self._sizes
        # With J · direction as the residuals, the least change takes out the part that breaks them.
        rows[:, 0] = rows[:, 1:] @ direction
        direction += least_change(rows, 1e-8)
        return np.asarray(self._sizes * direction / (np.linalg.norm(direction) or 1))

    def reaches(self, goal: Array) -> bool:
        """Say whether heading for the coordinates `goal` gets there, with nothing taken apart."""

        def distance_and_gradient(coordinates: Array) -> Array:
            offsets = (coordinates - goal) / self._sizes
            # Only the gradient's direction matters, so it is not divided by the distance.
            return np.column_stack([np.linalg.norm(offsets, axis=1), offsets / self._sizes])

        end = self.minimum(distance_and_gradient)
        distance_left = np.linalg.norm((end - goal) / self._sizes)
        return bool(distance_left < 10 * _DESCENT_LENGTHS[-1])


class Statics:
    """The equations of rest, scaled so that their unknowns and residuals are all near 1.

    The unknowns are the `rest_variables`, any inputs, any leans of static friction, and then the
    multipliers of the constraints and contacts. Callers see only the first two kinds.

    Args:
        system: The system.
        point: The parameters, a state near the rest, and the times to average over.
        units: A unit for each of the equations' `rest_variables`.
        inputs: The names of the inputs that are unknowns too.

    Attributes:
        units: The unit of each variable and input. A caller may change them, to weigh the unknowns.
    """

    def __init__(
        self, system: System, point: Point, units: Array, inputs: Sequence[str] = ()
    ) -> None:
        equations = derive(system)
        unknowns = [*equations.rest_variables, *map(variable, inputs)]
        self._point = point
        self._names = names_in(unknowns)
        self._contact_count = len(system.contacts)
        self.units = np.concatenate([units, [abs(point[name]) or 1 for name in inputs]])

        # The row weights put every row in one unit: forces become energies, and derivatives rates.
        if isinstance(equations, LagrangeEquations):
            multipliers = [variable(LOAD + name) for name in equations.multipliers]
            forces = added(equations.net_forces, equations.mobility.forces(multipliers))
            leans, friction = grip_of(
                equations, dict(zip(equations.multipliers, multipliers, strict=True))
            )
            forces = added(forces, friction)
            forces = substituted_list(forces, equations.kinematics.at_rest)
            constraints = _constraints_at_rest(equations)
            self._row_weights = units[[equations.q.index(q) for q in equations.freedoms]]
            self._multiplier_effects = _multiplier_effects(equations, point, self._row_weights)
        else:
            multipliers = []
            leans = []
            forces = equations.net_forces
            constraints = []
            self._row_weights = 1 / units
            self._multiplier_effects = np.zeros(0)

        numbered = {str(i): formula for i, formula in enumerate(constraints)}
        self._constraints = ConstraintResiduals(numbered, unknowns, equations.q)
        self._lean_count = len(leans)
        self._multiplier_names = names_in([*leans, *multipliers])
        gradients = jacobian(forces, [*unknowns, *leans, *multipliers])
        self._force_formulas = flattened(
            [force, *row] for force, row in zip(forces, gradients, strict=True)
        )
        self._force_unit = 1.0
        self._choose_units(len(units))

    def _choose_units(self, variable_count: int) -> None:
        """Set the unit of the forces, and give each input the unit that has about that effect.

        The first `variable_count` unknowns are variables, and the rest are inputs. The forces are
        tried at the start and a little off it, since they may vanish at one place.
        """
        start = self._constraints.values_in(self._point) / self.units
        trials = self._with_multipliers(np.array([start, start + 0.3]), 0)
        column_sizes = np.abs(finite_or_zero(self._force_rows(trials))).max(axis=(0, 1))
        self._force_unit = column_sizes[: 1 + variable_count].max() or 1.0
        for index in range(variable_count, len(start)):
            effect = column_sizes[1 + index]
            if effect > 0:
                self.units[index] *= self._force_unit / effect

    def _with_multipliers(self, values: Array, multipliers: Array | float) -> Array:
        """Append columns for the multipliers to a batch of variables and inputs."""
        shape = (len(values), len(self._multiplier_names))
        return np.hstack([values, np.broadcast_to(multipliers, shape)])

    def _force_rows(self, unknowns: Array) -> Array:
        """Give the rows [residual | gradient] of f + Gᵀλ = 0, averaged over the times.

        `unknowns` has a row for each guess: the variables, inputs and multipliers, each counted in
        its unit. The result has the shape (guesses, forces, 1 + unknowns), in the force's unit.
        """
        effects = np.where(self._multiplier_effects > 0, self._multiplier_effects, 1)
        units = np.concatenate([self.units, np.ones(self._lean_count), self._force_unit / effects])
        values = (unknowns * units).T[..., None]  # the last axis is for the times
        names = self._names + self._multiplier_names
        there = {**self._point, **dict(zip(names, values, strict=True))}
        shape = (len(unknowns), np.size(there["t"]))
        means = stacked(self._force_formulas, there, shape).mean(axis=1)
        weights = np.outer(self._row_weights, [1, *units])
        return np.asarray(means.reshape(len(unknowns), *weights.shape) * weights / self._force_unit)

    def _constraint_rows(self, unknowns: Array) -> Array:
        """Give the rows [residual | gradient] of the constraints, and then of the contacts.

        `unknowns` has a row for each guess: the variables, inputs and multipliers λ, each counted
        in its unit. The result has the shape (guesses, rows, 1 + unknowns).
        """
        values = unknowns[:, : len(self._names)] * self.units
        rows = self._constraints.rows_at({**self._point, "t": 0.0}, values, self.units)
        rows = np.pad(rows, [(0, 0), (0, 0), (0, len(self._multiplier_names))])
        # The contacts are the last rows, and their multipliers the last columns. Each residual is
        # gap + λ - √(gap² + λ²), which is zero if one of the two is and the other is not negative.
        for i in range(-self._contact_count, 0):
            gap = rows[:, i, 0].copy()
            force = unknowns[:, i]
            length = np.hypot(gap, force) + TINY_DIVISOR
            rows[:, i] *= (1 - gap / length)[:, None]
            rows[:, i, 0] = gap + force - length
            rows[:, i, i] = 1 - force / length
        return rows

    def _rows_at(self, unknowns: Array) -> Array:
        """Give the rows [residual | gradient] of all the equations of rest."""
        return np.concatenate([self._force_rows(unknowns), self._constraint_rows(unknowns)], axis=1)

    def _guessed_multipliers(self, guesses: Array) -> Array:
        """Give the multipliers that best balance the forces at each guess. No contact pulls."""
        rows = self._force_rows(self._with_multipliers(guesses, 0))
        in_multipliers_alone = np.delete(rows, np.s_[1 : 1 + len(self._names)], axis=2)
        multipliers = least_change(in_multipliers_alone)
        first_contact = len(self._multiplier_names) - self._contact_count
        multipliers[:, first_contact:] = multipliers[:, first_contact:].clip(0)
        return multipliers

    def solve(self, guesses: Array, max_step: float | Array, home: Array) -> Array:
        """Find the rests that some guesses lead to. Everything is counted in `units`.

        Args:
            guesses: Values of the variables and inputs, of shape (guesses, unknowns).
            max_step: The longest step of Newton's method: one number, or one for each unknown.
            home: Of a family of rests, one near this is found. NaN leaves that unknown free.

        Returns:
            A row for each guess that converged.
        """
        size = len(self._names)
        unlimited = np.full(len(self._multiplier_names), np.inf)
        max_steps = np.append(np.broadcast_to(max_step, size), unlimited)
        home = self._with_multipliers(home[None], np.nan)
        home[:, size : size + self._lean_count] = 0  # with as much friction to spare as may be
        guesses = self._with_multipliers(guesses, self._guessed_multipliers(guesses))
        found, last_steps = newton(self._rows_at, guesses, NEWTON_ITERATIONS, max_steps, home)

        # Both tests are needed, since a force may fade away while its guess runs off to infinity.
        distances = np.linalg.norm(np.nan_to_num(found - home), axis=1)
        has_stopped = last_steps < 1e-6 * (1 + distances)
        is_root = np.abs(self._rows_at(found)[..., 0]).max(axis=1) < TOLERANCE
        return np.asarray(found[has_stopped & is_root, :size])


def _constraints_at_rest(equations: LagrangeEquations) -> list[Node]:
    """List what must be zero at rest, and then the gaps. A moving constraint may need a speed."""
    kinematics = equations.kinematics
    slips = substituted_list(kinematics.slips.values(), kinematics.at_rest)
    return [
        *kinematics.position_constraints.values(),
        *(slip for slip in slips if slip is not ZERO),
        *kinematics.gaps.values(),
    ]


def _multiplier_effects(equations: LagrangeEquations, point: Point, row_weights: Array) -> Array:
    """Give about how much a unit of each multiplier adds to the weighted forces.

    The multipliers are those of the constraints and then of the contacts, at `point`. `row_weights`
    has a factor for the force on each speed.
    """
    rows = equations.mobility.rows
    squares = stacked(flattened(squared_entry_sizes(rows, equations.q)), {**point, "t": 0.0})
    return finite_or_zero(np.sqrt(squares.reshape(len(rows), len(row_weights)) @ row_weights**2))


class _RestSearch:
    """The search for the rest nearest a point. All its arrays are counted in `units`."""

    def __init__(self, system: System, parameters: Mapping[str, float], point: Point) -> None:
        self._system = system
        self._equations = derive(system)
        self._point = point
        self.names = names_in(self._equations.rest_variables)
        self.units = units_of(system, parameters, self.names)
        self._start = np.array([point[name] for name in self.names]) / self.units
        self._statics = Statics(system, point, self.units)
        self._descent = Descent(system, point, self.units) if system.constraints else None

    def nearest(self) -> Array | None:
        """Find the nearest rest, from a few likely guesses and then from many random ones."""
        start = self._start
        is_angle = np.isin(self.names, self._equations.angles)
        up_or_down = np.where(is_angle, np.pi * np.round(start / np.pi), start)
        likely = np.array([start, up_or_down, 0 * start])
        reach = max(1.0, float(np.abs(start).max()))
        best = self._nearest_reachable(self._statics.solve(likely, reach, start))

        # Newton's method may leap past the nearest, so search wherever a nearer one could be.
        radius = 10 * reach
        if best is not None:
            radius = float(np.linalg.norm(best - start))
            likely = best[None]
        if not radius > 1e-4:
            return best
        guesses = np.vstack([likely, self._random_guesses(radius)])
        return self._nearest_reachable(self._statics.solve(guesses, radius / 8, start))

    def _random_guesses(self, radius: float) -> Array:
        """Scatter guesses within about this distance of the start."""
        size = len(self._start)
        numbers = (
            size + len(self._system.constraints) + len(solved_points(self._equations)) ** 2 // 4
        )
        count = min(MAX_GUESSES, MAX_GUESSED_NUMBERS // numbers)
        random = np.random.default_rng(0)
        distances = radius * random.uniform(size=count)
        offsets = distances[:, None] * random.normal(size=(count, size)) / size**0.5
        return np.asarray(self._start + offsets)

    def _nearest_reachable(self, rests: Array) -> Array | None:
        """Choose the nearest of these rests that a linkage can get to without being taken apart.

        `rests` has a row of scaled coordinates for each. The result is None if none of the nearest
        few can be reached.
        """
        if (
            self._system.is_constrained
        ):  # of two that are as near, as to a level pendulum, the lower wins
            rests = rests[self._energies(rests).argsort()]
        for _ in range(MAX_RESTS_TRIED):
            if not len(rests):
                break
            distances = np.linalg.norm(rests - self._start, axis=1)
            nearest: Array = rests[np.argmax(distances <= distances.min() + 1e-9)]
            if self._descent is None or self._descent.reaches(nearest * self.units):
                return nearest
            is_another = np.linalg.norm(rests - nearest, axis=1) > 1e-6
            rests = rests[is_another]
        return None

    def _energies(self, rests: Array) -> Array:
        """Give the energy at each of these rests, at t = 0."""
        values = dict(zip(self.names, (rests * self.units).T, strict=True))
        there = {**self._point, "t": 0.0, **values}
        return stacked([self._equations.energy], there, (len(rests),))[:, 0]


@np.errstate(all="ignore")
def equilibrium(
    system: System, parameters: Mapping[str, float], point: dict[str, Any]
) -> dict[str, Any]:
    """Find the state of rest that is nearest to a point.

    Args:
        system: The system.
        parameters: Its values, with the start, from which the units are found.
        point: As from `at_rest`. If its "t" is an array, the forces are averaged over those times.

    Returns:
        The point, with the equations' `rest_variables` changed.

    Raises:
        InputError: If no rest is found.
    """
    cause = "Start nearer one, or remove any constant force."
    if solved_points(derive(system)):
        footing = Footing(system, parameters, point, sizes_of(system, parameters, point))
        if footing.is_balanced:
            return point | {x.name: footing.point[x.name] for x in derive(system).rest_variables}
        if footing.at_limit:
            cause = f"The friction {footing.in_words(footing.at_limit)} is too weak to hold it."
    search = _RestSearch(system, parameters, point)
    # Limiting BLAS takes longer than a small search does, and that uses one thread anyway.
    with one_blas_thread() if len(search.names) > MAX_WRITTEN_SPEEDS else nullcontext():
        rest = search.nearest()
    if rest is None:
        raise InputError(
            f"No equilibrium was found near the start. {cause} "
            "For a steady motion, use the option steady."
        )
    values = np.where(np.abs(rest) < 1e-13, 0, rest) * search.units
    return point | dict(zip(search.names, values.tolist(), strict=True))
