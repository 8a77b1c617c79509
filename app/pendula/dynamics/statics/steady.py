"""Whether a motion is steady: whether its linear model stays the same, in axes that may turn.

A steady motion, or relative equilibrium, runs along a symmetry of the equations. With z the change
of the state since the start, it is guessed in the closed form

    dz/dt = rates + turning · z + acceleration · t

and then checked against the equations, far ahead. So an unstable motion, which no integrator could
follow, is judged as surely as a stable one. In the turning axes, the linear model is Df - turning.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, stacked
from pendula.algebra.newton import newton
from pendula.algebra.translate import translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.points import Array, Mask, Point
from pendula.dynamics.statics.freedom import Freedom
from pendula.dynamics.statics.linear import jacobians

CHECK_TIMES = np.array([0, 0.37, 1.3, 4.1, 17, 110, 730, 5300])  # in the system's own time
TYPED_RATE_ERROR = 2e-5  # of a derivative's terms: what six digits in the start may leave in it
NEGLIGIBLE_RATE = 1e-11  # of a variable's size, in the own time
NEGLIGIBLE_FITTED_RATE = 1e-8  # the same, along a symmetry that was fitted
SAME_MODEL = 1e-4  # two linear models that differ by a smaller fraction are the same
FIT_RADIUS = 0.05  # of the variables' sizes: the spread of the states that a symmetry is fitted at
START_WEIGHT = 1e-4  # in that fit. The start may be a little off, while the symmetry is exact.


class Steadiness(NamedTuple):
    """The verdict on a motion.

    Attributes:
        is_steady: Whether its linear model stays the same.
        turning: The matrix to subtract from the Jacobian, for the axes in which it does.
        error: How far out `turning` may be, as a fraction. It is 0 unless that had to be fitted.
        changing: If it is not steady, the variables that change and that others depend on.
        contacts_met: The contacts that a steady motion will run into.
    """

    is_steady: bool
    turning: Array
    error: float = 0.0
    changing: tuple[str, ...] = ()
    contacts_met: tuple[str, ...] = ()


def steadiness(freedom: Freedom) -> Steadiness:
    """Judge whether the motion from the state of this `freedom` is steady."""
    return _ScaledMotion(freedom).judge()


def nearest_steady_state(freedom: Freedom, held: Collection[str]) -> Array:
    """Look for a state nearby in which some variables do not change, by Newton's method.

    Args:
        freedom: Has the state to begin from.
        held: The names of the variables whose derivatives are to be zero.

    Returns:
        The variables where the method ended. The caller must check that it is steady.
    """
    return _ScaledMotion(freedom).nearest_steady_state(held)


class _ClosedForm(NamedTuple):
    """A guess at the motion: dz/dt = rates + turning · z + acceleration · t."""

    rates: Array
    turning: Array
    acceleration: Array
    error: float = 0.0  # as in `Steadiness`


class _Derivatives(NamedTuple):
    """The right-hand side f, ∂f/∂t and Df, at some states that lie along the first axis."""

    rhs: Array
    time_derivative: Array
    jacobian: Array


class _ScaledMotion:
    """The motion from one state, counted in the variables' sizes and the system's own time."""

    def __init__(self, freedom: Freedom) -> None:
        self._freedom = freedom
        self._equations = derive(freedom.system)
        self._sizes = freedom.sizes
        self._start = freedom.state / self._sizes
        rhs = list(self._equations.rhs.values())
        self._formulas = rhs + differential(rhs, {TIME: ONE})

    def _states(self, changes: Array) -> Array:
        """Give the variables in their own units, after these scaled changes."""
        return np.asarray((self._start + changes) * self._sizes)

    def _point(self, changes: Array, times: Array | float) -> Point:
        """Give all the values by name, after these scaled changes and at these scaled times."""
        return self._freedom.point_at(self._states(changes)) | {"t": times * self._freedom.time}

    def _derivatives(self, changes: Array, times: Array | float = 0.0) -> _Derivatives:
        """Evaluate the equations after each row of changes, at these times.

        `changes` are from the start, of shape (states, variables). They and the results are counted
        in the variables' sizes, and `times` in the system's own time scale.
        """
        point = self._point(changes, times)
        own_time = self._freedom.time
        rhs, time_derivative = np.split(stacked(self._formulas, point, (len(changes),)), 2, axis=1)
        jacobian = jacobians(self._freedom.system, point, len(changes))
        return _Derivatives(
            rhs=rhs * own_time / self._sizes,
            time_derivative=time_derivative * own_time**2 / self._sizes,
            jacobian=jacobian * self._sizes / self._sizes[:, None] * own_time,
        )

    def _unscaled(self, turning: Array) -> Array:
        """Put a scaled matrix of rates back into the variables' own units, per second."""
        return np.asarray(turning * self._sizes[:, None] / self._sizes / self._freedom.time)

    @np.errstate(all="ignore")
    def judge(self) -> Steadiness:
        """Try each closed form in turn. The motion is steady if one of them holds.

        A closed form is a guess dz/dt = rates + turning · z + acceleration · t, where z is the
        change of the state. If none holds, the verdict names the variables that are to blame.
        """
        at_start = self._derivatives(0 * self._start[None])
        rhs, time_derivative, jacobian = (np.nan_to_num(batch[0]) for batch in at_start)
        plain = self._in_own_axes(rhs, time_derivative, jacobian)
        for guess in self._guesses(plain, rhs):
            path = self._checked_path(guess, jacobian)
            if path is not None:
                turning = self._unscaled(guess.turning)
                return Steadiness(True, turning, guess.error, contacts_met=self._contacts_met(path))

        matters = np.abs(jacobian).max(axis=0) > NEGLIGIBLE_RATE
        names = np.compress((plain.rates != 0) & matters, list(self._equations.shown))
        changing = tuple(name for name in names if name in self._freedom.names)
        return Steadiness(False, self._unscaled(plain.turning), changing=changing)

    def _in_own_axes(self, rhs: Array, time_derivative: Array, jacobian: Array) -> _ClosedForm:
        """Guess that only quaternions turn, and that all else keeps its present acceleration.

        The arguments are f, ∂f/∂t and Df at the start, scaled. A rate or acceleration counts as
        zero if typing the start to six digits could explain it.
        """
        noise = TYPED_RATE_ERROR * np.abs(jacobian) @ np.abs(self._start) + NEGLIGIBLE_RATE
        rates = np.where(np.abs(rhs) > noise, rhs, 0)
        # Each quaternion turns about an axis that is fixed in its parent, and carries its small
        # rotations with it.
        turning = np.zeros((len(rhs), len(rhs)))
        for attitude in self._freedom.system.attitudes:
            indices = [self._equations.variables.index(q) for q in attitude.quaternion]
            spin = _left_product(rhs[indices]) @ _left_product(self._start[indices]).T
            turning[np.ix_(indices, indices)] = spin
        acceleration = (jacobian - turning) @ rates + time_derivative
        return _ClosedForm(rates, turning, np.where(np.abs(acceleration) > noise, acceleration, 0))

    def _guesses(self, plain: _ClosedForm, rhs: Array) -> Iterator[_ClosedForm]:
        """Yield the guess in the user's own axes, and then those along a fitted symmetry.

        `plain` is the first of those, and `rhs` is the scaled right-hand side at the start. A
        pattern marks the entries of the matrix `turning` that a fit may use.
        """
        yield plain
        variables = self._equations.variables
        is_coordinate = np.arange(len(variables)) < len(self._equations.q)
        # Turning mixes coordinates with coordinates, and speeds with speeds.
        same_kind = np.equal.outer(is_coordinate, is_coordinate)
        patterns = [same_kind]
        spins = {speed for attitude in self._freedom.system.attitudes for speed in attitude.spin}
        if spins:  # a free body's angular velocity keeps its own axes, if it can
            is_other = np.array([x not in spins for x in variables])
            patterns.insert(0, same_kind & np.outer(is_other, is_other))
        for pattern in patterns:
            guess = self._fitted_symmetry(rhs, pattern)
            eigenvalues = np.linalg.eigvals(guess.turning)
            # Axes that stretch would hide a growth.
            if np.abs(eigenvalues.real).max() < SAME_MODEL * np.abs(eigenvalues).max():
                yield guess

    def _fitted_symmetry(self, rhs: Array, pattern: Mask) -> _ClosedForm:
        """Fit the least field s = rates + turning · z that is a symmetry, and is f at the start.

        Here z is the scaled change of the state, and f the right-hand side.

        Args:
            rhs: f at the start.
            pattern: The entries of `turning` that may differ from zero.
        """
        from scipy.linalg import lstsq

        size = len(rhs)
        unknown_count = size + int(pattern.sum())
        at_start = START_WEIGHT * np.column_stack([np.eye(size, unknown_count), rhs])
        equations = np.vstack([*self._symmetry_equations(pattern), at_start])
        solution = lstsq(equations[:, :-1], equations[:, -1], 1e-11, lapack_driver="gelsy")[0]
        rates = solution[:size]
        turning = np.zeros((size, size))
        turning[pattern] = solution[size:]
        error = max(1e-10, 10 * np.abs(rates - rhs).max())
        return _ClosedForm(rates, turning, 0 * rhs, error)

    def _symmetry_equations(self, pattern: Mask) -> Array:
        """Write the linear equations for a symmetry s, at some random states near the start.

        It must commute with the flow, Df · s - Ds · f = -∂f/∂t, and keep the constraints as the
        flow does, C · s = C · f. Here s = rates + turning · z for a change z of the state, f is the
        right-hand side, and C the constraints' Jacobian. `pattern` marks the entries of `turning`
        that may differ from zero.

        Returns:
            An array of shape (states, equations, unknowns + 1). The unknowns are the rates and then
            the pattern's entries of `turning`. The last column is the right side.
        """
        freedom = self._freedom
        state_count = 6 + len(self._equations.q) * 3 // 2
        nudges = FIT_RADIUS * np.random.default_rng(0).normal(size=(state_count, len(self._start)))
        states = freedom.projected(self._states(nudges))
        changes = states / self._sizes - self._start
        rhs, time_derivative, jacobian = self._derivatives(changes)
        constraints = freedom.constraints.rows_at(freedom.point, states, self._sizes)[..., 1:]

        rows, columns = np.nonzero(pattern)
        on_rates = np.concatenate([jacobian, constraints], axis=1)
        on_turning = on_rates[..., rows] * changes[:, None, columns]
        on_turning[:, rows, np.arange(len(rows))] -= rhs[:, columns]  # the term -Ds · f
        right = np.concatenate([-time_derivative[..., None], constraints @ rhs[..., None]], axis=1)
        equations = np.concatenate([on_rates, on_turning, right], axis=2)
        equations /= 1 + np.abs(equations).max(axis=(1, 2), keepdims=True)
        return np.asarray(equations[np.isfinite(equations).all(axis=(1, 2))])

    def _checked_path(self, guess: _ClosedForm, jacobian_at_start: Array) -> Array | None:
        """Give the changes z at CHECK_TIMES, or None if the guess is not a steady motion.

        The guess is dz/dt = rates + turning · z + acceleration · t, where z is the scaled change of
        the state. It must solve the equations, and have the same linear model all along.
        """
        from scipy.linalg import expm

        # The closed form is linear in (z, 1, t), so a matrix exponential solves it.
        size = len(self._start)
        generator = np.zeros((size + 2, size + 2))
        generator[:size] = np.column_stack([guess.turning, guess.rates, guess.acceleration])
        generator[-1, -2] = 1
        propagators = expm(CHECK_TIMES[:, None, None] * generator)
        changes = propagators[:, :size, size]
        rates = (generator @ propagators)[:, :size, size]

        rhs, _, jacobian = self._derivatives(changes, CHECK_TIMES)
        term_sizes = (np.abs(jacobian) @ np.abs(self._start + changes)[..., None]).max(axis=0)[:, 0]
        negligible = NEGLIGIBLE_FITTED_RATE if guess.error else NEGLIGIBLE_RATE
        if not (np.abs(rhs - rates) <= TYPED_RATE_ERROR * term_sizes + negligible).all():
            return None

        # Compare the models only in the directions that the constraints allow, as those turn.
        axes = np.linalg.qr(self._freedom.basis / self._sizes[:, None])[0]
        model = axes.T @ (jacobian_at_start - guess.turning) @ axes
        turned_axes = propagators[:, :size, :size] @ axes
        residuals = (jacobian - guess.turning) @ turned_axes - turned_axes @ model
        if not np.abs(residuals).max(initial=0) <= SAME_MODEL * np.abs(model).max(initial=1):
            return None
        return np.asarray(changes)

    def _contacts_met(self, path: Array) -> tuple[str, ...]:
        """Name the contacts that do not touch now, but overlap somewhere along this path.

        `path` has the scaled change of the state at each of CHECK_TIMES.
        """
        freedom = self._freedom
        gaps = {name: translate(contact.gap) for name, contact in freedom.system.contacts.items()}
        values = stacked(gaps.values(), self._point(path, CHECK_TIMES), CHECK_TIMES.shape)
        overlapping = np.compress((values < 0).any(axis=0), list(gaps))
        return tuple(name for name in overlapping if name not in freedom.resting + freedom.grazing)

    @np.errstate(all="ignore")
    def nearest_steady_state(self, held: Collection[str]) -> Array:
        """Solve for derivatives of zero in the `held` variables, with the constraints kept."""
        freedom = self._freedom
        is_held = np.isin(list(self._equations.shown), list(held))

        def rows_at(changes: Array) -> Array:
            rhs, _, jacobian = self._derivatives(changes)
            held_rows = np.dstack([rhs, jacobian])[:, is_held]
            states = self._states(changes)
            constraint_rows = freedom.constraints.rows_at(freedom.point, states, self._sizes)
            return np.concatenate([held_rows, constraint_rows], axis=1)

        no_change = 0 * self._start[None]
        (change,), _ = newton(rows_at, no_change, iterations=24, max_step=0.3, home=no_change)
        rounding = 1e-12
        state = self._start + change * (np.abs(change) > rounding)
        return np.where(np.abs(state) > rounding, state, 0) * self._sizes


def _left_product(quaternion: Array) -> Array:
    """Give the matrix that multiplies by this quaternion from the left."""
    w, x, y, z = quaternion
    return np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])
