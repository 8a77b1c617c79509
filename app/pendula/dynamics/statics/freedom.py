"""The degrees of freedom at one state: the small changes that constraints and contacts allow.

    C δx = 0    becomes    δx = basis · y

C is the Jacobian of the constraints and of the contacts that bear a load or are stuck. Pivoted QR
chooses the variables that C is solved for, and the others are y. This is coordinate partitioning,
so y is in the user's own coordinates and rates. A free body has three small rotations about its own
axes in place of its quaternion.
"""

from collections.abc import Mapping

import numpy as np

from pendula.algebra.formula_lists import flattened
from pendula.algebra.graph import stacked, walk
from pendula.dynamics.derivation import derive
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.points import Array, Mask, Point, names_in, unused_name
from pendula.dynamics.scales import scales_of
from pendula.dynamics.statics.footing import ON_SPEEDS, STUCK_SLIP, Footing
from pendula.errors import InputError
from pendula.model.system import System

# Fractions of the variables' sizes
NOISE = 1e-13
HELD = 1e-7  # as a variable's scale, it leaves that one where it is
REDUNDANT = 1e-6  # a singular value of the scaled Jacobian below this counts as zero

# Weights in choosing the variables to solve the constraints for
DEPENDENT_WEIGHT = 1e4  # for what the user called `dependent`
PARTNER_WEIGHT = 100.0  # for a rate whose coordinate was chosen, or what only rolls along


class Freedom:
    """The independent variables of a system at one state.

    Args:
        system: The system.
        parameters: Its values, with the start, from which the scales are found.
        point: The state, with the parameters.

    Attributes:
        time: The system's own time.
        variables: The names of all the variables.
        sizes: For each of those, a change that is a large one.
        state: Their values, put exactly on the constraints.
        point: The point with that state, the contacts' memory and t = 0.
        resting: The contacts that bear a load, and so count as constraints.
        grazing: The contacts that touch but bear no load.
        stuck: The contacts that friction holds, and so count as rolling constraints.
        constraints: The residuals of the constraints, and of the resting and the stuck contacts.
        names: The names of the independent variables y, with the coordinates first.
        coordinate_count: How many of those are coordinates.
        basis: From a small change of y to that of the state, of shape (variables, names).
        left_inverse: Its left inverse, from a small change of the state to that of y.
    """

    def __init__(self, system: System, parameters: Mapping[str, float], point: Point) -> None:
        equations = derive(system)
        self.system = system
        self.time = scales_of(system, parameters).time
        self.variables = names_in(equations.variables)
        self.sizes = sizes_of(system, parameters, point)

        footing = Footing(system, parameters, point, self.sizes)
        footing.refuse_limit()
        self.point = footing.point
        self.state = np.array([self.point[name] for name in self.variables])
        self.resting = footing.resting
        self.grazing = footing.grazing
        self.stuck = footing.stuck
        self.constraints = footing.constraints

        self.names = list(equations.shown)
        self.coordinate_count = len(equations.q)
        self.basis = np.eye(len(self.state))
        self.left_inverse = self.basis
        if isinstance(equations, LagrangeEquations) and self.constraints.names:
            (projected,) = self.projected(self.state[None])
            if np.isfinite(projected).all():
                self.state = projected
            self.point = self.point_at(self.state)
            self._reduce(equations)

    def point_at(self, states: Array) -> dict[str, Array | float]:
        """Give the point with other `states`, whose variables lie along the last axis."""
        return self.point | dict(zip(self.variables, states.T, strict=True))

    def for_independent(self, sizes: Array) -> Array:
        """Turn `sizes` or units for all the variables into one for each independent variable."""
        return np.asarray(np.abs(self.left_inverse * sizes).max(axis=1))

    def projected(self, states: Array) -> Array:
        """Move each row of `states` a little to keep the constraints, or make it NaN."""
        return self.constraints.projected(self.point, states, self.sizes)

    def displaced(self, changes: Array) -> Array:
        """Give the state after each row of `changes` in y. The dependent variables follow.

        Returns:
            An array of shape (changes, variables), with a row of NaN where they cannot follow.
        """
        linear = self.state + changes @ self.basis.T
        # y is the independent variables. A tiny scale keeps them still while the others move.
        is_independent = np.isin(list(derive(self.system).shown), self.names)
        scales = self.sizes * np.where(is_independent, HELD, 1)
        states = self.constraints.projected(self.point, linear, scales)
        noise = NOISE * self.sizes
        states = np.where(np.abs(states - linear) < noise, linear, states)
        return np.where(np.abs(states) < noise, 0, states)

    def _reduce(self, equations: LagrangeEquations) -> None:
        """Choose the independent variables, and set `names`, `basis` and `left_inverse`.

        The variables are first replaced by local ones: a shift along each speed, and then the
        speeds. That takes out the quaternions. The constraints are then solved for some of those.
        """
        count = len(equations.v)
        local_names = self._local_names()
        shifted = [equations.q.index(q) for q in equations.freedoms]
        local_sizes = np.concatenate([self.sizes[shifted], self.sizes[-count:]])
        # From the local variables to all of them, with each counted in its size.
        from_local = self._local_directions(equations) * local_sizes / self.sizes[:, None]

        rows = self.constraints.rows_at(self.point, self.state[None], self.sizes)
        (jacobian,) = rows[..., 1:] @ from_local
        if not np.isfinite(jacobian).all():
            raise InputError(
                "A constraint has no slope at this state. Write it without a root, or move the "
                "start."
            )
        is_on_speeds = np.char.startswith(self.constraints.names, ON_SPEEDS)
        if not self.state[-count:].any():
            # From rest, a small motion can take the coordinates only where sticking lets it.
            slips = jacobian[np.char.startswith(self.constraints.names, STUCK_SLIP), count:]
            jacobian = np.vstack([jacobian, np.hstack([slips, 0 * slips])])
            is_on_speeds = np.append(is_on_speeds, np.zeros(len(slips), bool))
        is_dependent = self._choose_dependent(jacobian, is_on_speeds, local_names)
        is_free = ~is_dependent
        # Each column moves one free variable by 1, and the dependent ones as the constraints ask.
        null_space = np.eye(2 * count)[:, is_free]
        following = np.linalg.lstsq(jacobian[:, is_dependent], jacobian[:, is_free])[0]
        null_space[is_dependent] = -following
        to_local = np.linalg.solve(from_local.T @ from_local, from_local.T)

        self.names = np.array(local_names)[is_free].tolist()
        self.coordinate_count = int(is_free[:count].sum())
        self.basis = self.sizes[:, None] * (from_local @ null_space) / local_sizes[is_free]
        self.left_inverse = (local_sizes[:, None] * to_local / self.sizes)[is_free]
        if self.constraints.is_singular(self.point, self.sizes):
            raise InputError(
                "The constraints are singular at this state, as a linkage's are when it lies flat, "
                "so it has no linear model. Start elsewhere."
            )

    def _local_names(self) -> list[str]:
        """Name the shift along each speed, and then the speeds. That along top_wx is top_rx."""
        equations = derive(self.system)
        shown = list(equations.shown)
        ordinary_count = len(self.system.coordinates)
        speeds = shown[len(equations.q) :]
        rotations = [f"{spin[:-2]}r{spin[-1]}" for spin in speeds[ordinary_count:]]
        return shown[:ordinary_count] + [unused_name(name, shown) for name in rotations] + speeds

    def _local_directions(self, equations: LagrangeEquations) -> Array:
        """Give the change of all the variables for a unit change of each local one, as columns."""
        from scipy.linalg import block_diag

        count = len(equations.v)
        speed_matrix = stacked(flattened(equations.kinematics.speed_matrix), self.point)
        return np.asarray(block_diag(speed_matrix.reshape(-1, count), np.eye(count)))

    def _choose_dependent(
        self, jacobian: Array, is_on_speeds: Mask, local_names: list[str]
    ) -> Mask:
        """Choose the local variables to solve the constraints for: shifts, and then speeds.

        `local_names` has a small shift along each speed, and then the speeds. `jacobian` has a
        column for each, and a row for each constraint, of which `is_on_speeds` says its kind. Those
        that the user called dependent are preferred, and so is a speed whose shift was chosen.
        """
        count = len(local_names) // 2
        weights = np.where(np.isin(local_names, self.system.dependent), DEPENDENT_WEIGHT, 1)
        if self.stuck:
            # A slip on the way to the rest may have left these anywhere, and they do not matter.
            equations = derive(self.system)
            unfelt = set(equations.q).difference(walk(equations.rhs.values()))
            weights = np.where(np.isin(local_names, names_in(unfelt)), PARTNER_WEIGHT, 1) * weights
        shifts = _pivot_columns(jacobian[~is_on_speeds, :count], weights[:count])
        speed_weights = weights[count:] * np.where(shifts, PARTNER_WEIGHT, 1)
        speeds = _pivot_columns(jacobian[is_on_speeds, count:], speed_weights)
        return np.concatenate([shifts, speeds])


def sizes_of(system: System, parameters: Mapping[str, float], point: Point) -> Array:
    """Give, for each variable, a change that is a large one.

    That is a radian for an angle, and the longest length for any length. For a speed or a momentum
    it is what gives such a change in the system's own time.

    Args:
        system: The system.
        parameters: Its values, with the start, from which the scales are found.
        point: The state, with the parameters.
    """
    equations = derive(system)
    scales = scales_of(system, parameters)
    names = names_in(equations.variables)
    sizes = {name: scales.units[name] for name in names}
    lengths = [q.name for q in equations.q if q.name not in system.unitless_coordinates]
    longest = max((max(sizes[name], abs(point[name])) for name in lengths), default=1)
    sizes |= dict.fromkeys(lengths, longest)

    partners = names[len(equations.q) :]
    inertias = np.ones(len(partners))
    if system.momenta:
        found = np.abs(stacked(equations.inertias, {**point, "t": 0.0}))
        inertias = np.where((found > 0) & (found < np.inf), found, 1)
    for q, partner, inertia in zip(equations.freedoms, partners, inertias, strict=False):
        sizes[partner] = inertia * sizes[q.name] / scales.time
    return np.array(list(sizes.values()))


def _pivot_columns(matrix: Array, weights: Array) -> Mask:
    """Choose as many columns as a matrix has rank, by pivoted QR.

    Columns with greater weights are taken first. Of two that are equal, the later one is.
    """
    from scipy.linalg import qr

    is_chosen = np.zeros(len(weights), bool)
    _, singular_values, directions = np.linalg.svd(matrix)
    rank = np.count_nonzero(singular_values > REDUNDANT)
    if rank:
        tie_breaks = np.linspace(1, 1.01, len(weights))
        _, order = qr(directions[:rank] * weights * tie_breaks, mode="r", pivoting=True)
        is_chosen[order[:rank]] = True
    return is_chosen
