"""Whether a motion is steady: whether its linear model stays the same along it, in axes that may turn with it.

The motion is guessed in closed form and then checked against the equations, far ahead. So an unstable motion, which
no integrator could follow, is judged as surely as a stable one.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, stacked
from pendula.algebra.newton import newton
from pendula.algebra.translate import translate
from pendula.dynamics.constraints.projection import Array, Point
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import TIME
from pendula.dynamics.statics.freedom import Freedom
from pendula.dynamics.statics.linear import jacobians

AHEAD = np.array([0, 0.37, 1.3, 4.1, 17, 110, 730, 5300])  # own times, at which a guess is checked
TYPED = 2e-5  # the error that six digits in the start may leave in a slope, as a share of its terms
FAINTEST = 1e-11  # of a variable's size
FITTED = 1e-8  # the same, along a symmetry that was fitted
ALIKE = 1e-4  # two linear models that differ by less are the same


class Steadiness(NamedTuple):
    is_steady: bool
    turning: Array  # in the axes in which it is steady, the Jacobian is less by this
    blur: float = 0.0  # how far out `turning` may be, as a share, if it had to be fitted
    changing: tuple[
        str, ...
    ] = ()  # if it is not steady, the variables that change and that others depend on
    meets: tuple[str, ...] = ()  # the contacts that it runs into


class _Guess(NamedTuple):
    """The motion has d(change)/dt = rates + turning · change + bend · t, where change = state - start."""

    rates: Array
    turning: Array
    bend: Array
    blur: float = 0.0


def steadiness(freedom: Freedom) -> Steadiness:
    return _Motion(freedom).judged()


def steadied(freedom: Freedom, held: Collection[str]) -> Array:
    """The state nearest this one in which the variables `held` do not change, if Newton's method finds any."""
    return _Motion(freedom).steadied(held)


class _Motion:
    """All is counted in the variables' sizes and the system's own time."""

    def __init__(self, freedom: Freedom) -> None:
        self._freedom, self._equations, self._sizes = freedom, derive(freedom.system), freedom.sizes
        self._slopes = list(self._equations.slopes.values())
        self._drifts = differential(self._slopes, {TIME: ONE})
        self._start = freedom.state / self._sizes

    def _point(self, changes: Array, times: Array | float = 0.0) -> Point:
        return self._freedom.at((self._start + changes) * self._sizes) | {
            "t": times * self._freedom.time
        }

    def _local(self, changes: Array, times: Array | float = 0.0) -> tuple[Array, Array, Array]:
        """At each of some states: the slopes, their change with time alone, and their Jacobian."""
        point, time = self._point(changes, times), self._freedom.time
        slopes, drifts = np.split(
            stacked([*self._slopes, *self._drifts], point, (len(changes),)), 2, axis=1
        )
        jacobian = (
            jacobians(self._freedom.system, point, len(changes))
            * self._sizes
            / self._sizes[:, None]
        )
        return slopes * time / self._sizes, drifts * time**2 / self._sizes, jacobian * time

    @np.errstate(all="ignore")
    def judged(self) -> Steadiness:
        (slopes,), (drifts,), (jacobian,) = map(np.nan_to_num, self._local(0 * self._start[None]))
        doubt = TYPED * np.abs(jacobian) @ np.abs(self._start) + FAINTEST
        rates, spinning = np.where(np.abs(slopes) > doubt, slopes, 0), self._spinning(slopes)
        bend = (jacobian - spinning) @ rates + drifts
        plain = _Guess(rates, spinning, np.where(np.abs(bend) > doubt, bend, 0))

        for guess in self._guesses(plain, slopes):
            if (path := self._path(guess, jacobian)) is not None:
                return Steadiness(
                    True, self._unscaled(guess.turning), guess.blur, meets=self._contacts_met(path)
                )
        is_changing = (rates != 0) & (np.abs(jacobian).max(axis=0) > FAINTEST)
        changing = [
            name
            for name in np.compress(is_changing, [*self._equations.shown])
            if name in self._freedom.names
        ]
        return Steadiness(False, self._unscaled(spinning), changing=tuple(changing))

    @np.errstate(all="ignore")
    def steadied(self, held: Collection[str]) -> Array:
        freedom, is_held = self._freedom, np.isin([*self._equations.shown], list(held))

        def rows_at(changes: Array) -> Array:
            slopes, _, jacobian = self._local(changes)
            ties = freedom.ties.rows_at(
                freedom.point, (self._start + changes) * self._sizes, self._sizes
            )
            return np.concatenate([np.dstack([slopes, jacobian])[:, is_held], ties], axis=1)

        home = 0 * self._start[None]
        (change,), _ = newton(rows_at, home, 24, 0.3, home)
        state = self._start + change * (np.abs(change) > 1e-12)
        return np.where(np.abs(state) > 1e-12, state, 0) * self._sizes

    def _unscaled(self, turning: Array) -> Array:
        return np.asarray(turning * self._sizes[:, None] / self._sizes / self._freedom.time)

    def _spinning(self, slopes: Array) -> Array:
        """Each quaternion turns about an axis that is fixed in its parent, and carries its small turns with it."""
        turning = np.zeros((len(slopes), len(slopes)))
        for attitude in self._freedom.system.attitudes:
            parts = [*map(self._equations.variables.index, attitude.quaternion)]
            turning[np.ix_(parts, parts)] = _product(slopes[parts]) @ _product(self._start[parts]).T
        return turning

    def _guesses(self, plain: _Guess, slopes: Array) -> Iterator[_Guess]:
        """The user's own axes, and then those of a symmetry, in which a free body keeps its own if it can."""
        yield plain
        variables, attitudes = self._equations.variables, self._freedom.system.attitudes
        is_place = np.arange(len(variables)) < len(self._equations.q)
        is_spin = np.array(
            [any(each in attitude.spin for attitude in attitudes) for each in variables]
        )
        mixes = np.equal.outer(is_place, is_place)
        for entries in (mixes & np.outer(~is_spin, ~is_spin), mixes) if attitudes else (mixes,):
            guess = self._symmetry(slopes, entries)
            rates = np.linalg.eigvals(guess.turning)
            if (
                np.abs(rates.real).max() < ALIKE * np.abs(rates).max()
            ):  # axes that stretch would hide a growth
                yield guess

    def _symmetry(self, wanted: Array, entries: NDArray[np.bool]) -> _Guess:
        """The least linear field that commutes with the flow, keeps the constraints, and is the flow at the start.

        With a field s(x) and the flow f, that is Df · s + ∂f/∂t = Ds · f, which is fitted at some states nearby.
        Only these entries of Ds may differ from zero.
        """
        from scipy.linalg import lstsq

        freedom, size, (rows, columns) = self._freedom, len(wanted), np.nonzero(entries)
        nudges = 0.05 * np.random.default_rng(0).normal(
            size=(6 + len(self._equations.q) * 3 // 2, size)
        )
        states = freedom.kept((self._start + nudges) * self._sizes)
        changes = states / self._sizes - self._start
        slopes, drifts, jacobian = self._local(changes)
        ties = freedom.ties.rows_at(freedom.point, states, self._sizes)[..., 1:]
        both = np.concatenate([jacobian, ties], axis=1)
        on_turning = both[..., rows] * changes[:, None, columns]
        on_turning[:, rows, np.arange(len(rows))] -= slopes[:, columns]
        sides = np.concatenate([-drifts[..., None], ties @ slopes[..., None]], axis=1)
        equations = np.concatenate([both, on_turning, sides], axis=2)
        equations /= 1 + np.abs(equations).max(axis=(1, 2), keepdims=True)
        # The start may be a little off, and the symmetry is exact, so the start counts for less.
        at_start = 1e-4 * np.column_stack([np.eye(size, size + len(rows)), wanted])
        equations = np.vstack([*equations[np.isfinite(equations).all(axis=(1, 2))], at_start])
        found = lstsq(equations[:, :-1], equations[:, -1], 1e-11, lapack_driver="gelsy")[0]
        turning = np.zeros((size, size))
        turning[rows, columns] = found[size:]
        return _Guess(
            found[:size], turning, 0 * wanted, max(1e-10, 10 * np.abs(found[:size] - wanted).max())
        )

    def _path(self, guess: _Guess, at_start: Array) -> Array | None:
        """The changes of the state ahead, if the guess solves the equations and has the same linear model all along."""
        from scipy.linalg import expm

        size, freedom = len(self._start), self._freedom
        generator = np.zeros((size + 2, size + 2))  # of the change, 1 and t
        generator[:size], generator[-1, -2] = (
            np.column_stack([guess.turning, guess.rates, guess.bend]),
            1,
        )
        carried = expm(AHEAD[:, None, None] * generator)
        changes, rates = carried[:, :size, size], (generator @ carried)[:, :size, size]
        slopes, _, jacobian = self._local(changes, AHEAD)
        terms = (np.abs(jacobian) @ np.abs(self._start + changes)[..., None]).max(axis=0)[:, 0]
        if not (
            np.abs(slopes - rates) <= TYPED * terms + (FITTED if guess.blur else FAINTEST)
        ).all():
            return None
        ways = np.linalg.qr(freedom.basis / self._sizes[:, None])[0]
        model, turned = ways.T @ (at_start - guess.turning) @ ways, carried[:, :size, :size] @ ways
        misses = (jacobian - guess.turning) @ turned - turned @ model
        return (
            changes
            if np.abs(misses).max(initial=0) <= ALIKE * np.abs(model).max(initial=1)
            else None
        )

    def _contacts_met(self, path: Array) -> tuple[str, ...]:
        freedom = self._freedom
        gaps = {name: translate(each.gap) for name, each in freedom.system.contacts.items()}
        is_met = (stacked(gaps.values(), self._point(path, AHEAD), AHEAD.shape) < 0).any(axis=0)
        return tuple(
            name
            for name in np.compress(is_met, [*gaps])
            if name not in freedom.resting + freedom.grazing
        )


def _product(quaternion: Array) -> Array:
    """The matrix that multiplies by it from the left."""
    w, x, y, z = quaternion
    return np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])
