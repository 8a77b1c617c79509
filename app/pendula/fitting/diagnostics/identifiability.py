"""Identifiability: what a recording can and cannot tell about the values.

Locally, the covariance shows directions in which the values can move with no effect. What stays
constant along all of them is determined, such as m2/m1 or x0 + x1.

Globally, other values p' give the same motion if they give the same right-hand side f and the same
formulas h along the fitted path:

    f(x, p') = f(x, p),    h(x, p') = h(x, p)

A rigid pendulum's two pivots do that. Solving this needs no integration, so the Levenberg-Marquardt
method can set out from many places at once.
"""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import stacked
from pendula.experiment.experiment import Experiment
from pendula.fitting.measured.signals import Mask
from pendula.fitting.optimisation.model import Estimate, FitModel
from pendula.model.formulas import names_of
from pendula.simulation.run import Array

# For combinations.
MAX_RELATIVE_UNCERTAINTY = 0.3  # of one that is worth naming
MAX_POWER = 5  # a higher power shows that a sum would be nearer the truth
TIDY_TOLERANCE = 0.01  # a power or factor this near a multiple of a half is taken to be that

# For equivalent values.
STATE_COUNT = 16  # on the fitted path, at which the equations are compared
START_COUNT = 24
START_FACTOR = 20  # the starts lie within this factor of the fitted values
ITERATIONS = 25
DIFFERENCE_STEP = 1e-6
PULL = 1e-4  # towards the fitted values, so that an undetermined value does not wander off
MAX_MISMATCH = 0.02  # of the equations' size: values that match this well are worth a fit
MAX_EQUIVALENTS = 3


class Combination(NamedTuple):
    """A product or sum of undetermined values that the recording does determine.

    Attributes:
        formula: Such as "g/l". If its numbers are untidy, it holds only near the fitted values.
        value: Its fitted value.
        uncertainty: One standard deviation.
    """

    formula: str
    value: float
    uncertainty: float


def determined_combinations(
    names: Sequence[str], values: Array, root: Array, reference_sizes: Array
) -> list[Combination]:
    """Find what is determined, among values that are not determined one by one.

    Args:
        names: The undetermined values' names.
        values: Their fitted values.
        root: Their covariance is this times its transpose.
        reference_sizes: For each, an uncertainty so large that it says nothing.
    """
    from scipy.linalg import qr

    if len(names) < 2:
        return []
    sizes = np.where(reference_sizes > 0, reference_sizes, 1.0)
    axes, axis_deviations, _ = np.linalg.svd(root / sizes[:, None], full_matrices=False)
    # The directions in which the values can move with next to no effect on the fit.
    flat_axes = axes[:, axis_deviations > MAX_RELATIVE_UNCERTAINTY]

    # Choose one base value for each flat axis, and prefer the earliest names.
    preference = np.geomspace(10, 1, len(names))
    _, pivots = qr(flat_axes.T * preference, mode="r", pivoting=True)
    bases = pivots[: flat_axes.shape[1]]

    combinations = []
    for index in sorted(set(range(len(names))) - set(bases)):
        # Add so much of each base to this value that no flat axis changes the sum.
        weights = np.eye(len(names))[index]
        weights[bases] = -np.linalg.solve(flat_axes[bases].T, flat_axes[index])
        factors = weights / sizes * sizes[index]
        deviation = float(np.linalg.norm(factors @ root))
        partners = [base for base in sorted(bases) if abs(weights[base]) > TIDY_TOLERANCE / 10]
        if not partners or deviation > MAX_RELATIVE_UNCERTAINTY * sizes[index]:
            continue
        terms = [index, *partners]
        term_names = [names[term] for term in terms]
        combinations.append(
            _as_combination(term_names, values[terms], sizes[terms], factors[terms], deviation)
        )
    return combinations


def _as_combination(
    names: Sequence[str], values: Array, sizes: Array, factors: Array, deviation: float
) -> Combination:
    """Write a determined sum, whose first factor is 1, as a product of powers if that suits better.

    Near the fitted values, the two forms say the same.

    Args:
        names: The names of the values in the sum.
        values: Their fitted values.
        sizes: A large change in each. A product needs every value to be clearly above 0.
        factors: Each value's factor in the sum.
        deviation: The sum's standard deviation.
    """
    if (values > 1e-3 * sizes).all():
        powers = factors * values / values[0]
        sum_is_tidier = _is_tidy(factors) and not _is_tidy(powers)
        if np.abs(powers).max() < MAX_POWER and not sum_is_tidier:
            powers = _tidied(powers)
            product = float(np.prod(values**powers))
            uncertainty = product * deviation / float(values[0])
            return Combination(_product_text(names, powers), product, uncertainty)
    factors = _tidied(factors)
    return Combination(_sum_text(names, factors), float(factors @ values), deviation)


def _is_tidy(numbers: Array) -> bool:
    """Say whether every number is close to a multiple of a half, other than 0."""
    halves = np.round(2 * numbers) / 2
    return bool((np.abs(numbers - halves) < TIDY_TOLERANCE).all() and halves.all())


def _tidied(numbers: Array) -> Array:
    """Round the numbers to halves if they are all close to one, and otherwise to three digits."""
    if _is_tidy(numbers):
        return np.round(2 * numbers) / 2
    return np.array([float(f"{number:.3g}") for number in numbers])


def _product_text(names: Sequence[str], powers: Array) -> str:
    """Write a product of powers, as in "a*b^2/c"."""
    above = []
    below = []
    for name, power in zip(names, powers, strict=True):
        text = name if abs(power) == 1 else f"{name}^{abs(power):g}"
        if power > 0:
            above.append(text)
        elif power < 0:
            below.append(text)
    return "/".join(["*".join(above), *below])


def _sum_text(names: Sequence[str], factors: Array) -> str:
    """Write a sum of multiples, as in "a - 2*b"."""
    terms = []
    for name, factor in zip(names, factors, strict=True):
        sign = "-" if factor < 0 else "+"
        text = name if abs(factor) == 1 else f"{abs(factor):g}*{name}"
        terms.append(f"{sign} {text}")
    return " ".join(terms).removeprefix("+ ")


class FittedEquations:
    """The right-hand side and the matched formulas at states of a fitted path, for any parameters.

    Args:
        model: The model.
        estimate: The fit. The states are taken from its first segment.
        end: The time of the last point, in seconds.
    """

    def __init__(self, model: FitModel, estimate: Estimate, end: float) -> None:
        self._model = model
        self._values = estimate.values
        shooting = model.shooting
        flow = shooting.flow
        first, *later = estimate.nodes
        if later:
            end = later[0].time
        times = np.sort(np.random.default_rng(0).uniform(first.time, end, STATE_COUNT))
        model.set_values(estimate.values)
        states = model.shoot(first, times).states

        matched = [channel.node for channel in model.channels]
        self._formulas = [flow.rhs[variable] for variable in flow.variables]
        self._formulas += flow.with_true_multipliers(dict(enumerate(matched))).values()
        self._point = {**shooting.values, **model.own_values, **shooting.named(states)}
        self._fitted_values = {**shooting.experiment.values, **shooting.carried.numbers}
        self._fitted = stacked(self._formulas, self._point, (STATE_COUNT,))
        self._sizes = np.sqrt(np.mean(self._fitted**2, axis=0) * STATE_COUNT) + 1e-300

    def _mismatch(self, names: Sequence[str], values: Array) -> Array:
        """Give the relative change of every formula at every state, when the names take `values`.

        The last axis of `values` lists the names, and that of the result lists the changes.
        """
        batch = values.shape[:-1]
        changed = {name: values[..., index, None] for index, name in enumerate(names)}
        experiment = self._model.shooting.experiment
        changed = experiment.followers.carried(self._fitted_values, changed)
        for name in experiment.start:  # which would hide the states
            changed.pop(name, None)
        results = stacked(self._formulas, self._point | changed, (*batch, STATE_COUNT))
        changes = np.nan_to_num((results - self._fitted) / self._sizes, nan=1e3)
        return np.asarray(np.clip(changes, -1e3, 1e3).reshape(*batch, -1))

    def assumed_values(self, experiment: Experiment) -> dict[str, float]:
        """Give the parameters of the `experiment` that the fit rests on, but did not vary.

        They are those that alter the equations or the matched formulas when changed by 1%, and
        those that the free values' followers also follow.
        """
        in_formulas = names_of(self._formulas)
        # `axis_names` are all the values that vary smoothly, with the start and the free ones.
        moved = experiment.followers.moved_by(self._model.names)
        parameters = set(experiment.axis_names) - {*experiment.start, *self._model.names, *moved}
        given = experiment.numbers
        names = [name for name in given if name in parameters and name in in_formulas]
        assumed = parameters & names_of(moved.values())
        if names:
            values = np.array([given[name] for name in names])
            one_at_a_time = values * (1 + 0.01 * np.eye(len(names)))
            has_effect = np.abs(self._mismatch(names, one_at_a_time)).max(axis=1) > 1e-10
            assumed.update(compress(names, has_effect))
        return {name: given[name] for name in given if name in assumed}

    @np.errstate(all="ignore")
    def equivalent_values(self) -> list[Array]:
        """Find other free values, in separate minima, that give nearly the same equations."""
        model = self._model
        # Leave out the measurement's own values, such as an offset, and zeros, which have no log.
        indices = np.flatnonzero(~model.is_own & (self._values != 0))
        if not len(indices):
            return []
        names = [model.names[index] for index in indices]
        fitted = self._values[indices]
        lows = model.lows[indices]
        candidates = self._solve_from_random_starts(names, fitted, may_be_negative=lows < 0)
        mismatches = np.linalg.norm(self._mismatch(names, candidates), axis=-1)
        is_within = (candidates >= lows) & (candidates <= model.highs[indices])

        distinct = [fitted]
        for row in np.argsort(mismatches):
            candidate = candidates[row]
            if not (is_within[row].all() and mismatches[row] < MAX_MISMATCH):
                continue
            if all(self._has_ridge(names, candidate, other, mismatches[row]) for other in distinct):
                distinct.append(candidate)

        equivalents = []
        for candidate in distinct[1 : 1 + MAX_EQUIVALENTS]:
            values = self._values.copy()
            values[indices] = candidate
            equivalents.append(values)
        return equivalents

    def _solve_from_random_starts(
        self, names: Sequence[str], fitted: Array, may_be_negative: Mask
    ) -> Array:
        """Minimise the mismatch over the values' logarithms. Give values for each start.

        The mismatch is how much the equations differ from the fitted ones along the fitted path.

        Args:
            names: The parameters to vary.
            fitted: Their fitted values, about which the starts are scattered.
            may_be_negative: For each, whether some starts may have the other sign.
        """
        random = np.random.default_rng(0)
        shape = (START_COUNT, 1, len(names))
        signs = np.where(may_be_negative & (random.random(shape) < 0.25), -1, 1)

        def values_at(logs: Array) -> Array:
            return np.asarray(signs * fitted * np.exp(logs))

        def residuals(logs: Array) -> Array:
            return np.concatenate([self._mismatch(names, values_at(logs)), PULL * logs], axis=-1)

        starts = random.uniform(-np.log(START_FACTOR), np.log(START_FACTOR), shape)
        return values_at(_levenberg_marquardt(residuals, starts))[:, 0]

    def _has_ridge(self, names: Sequence[str], one: Array, other: Array, mismatch: float) -> bool:
        """Say whether the equations match far worse between two sets of values than `mismatch`.

        If so, they are separate minima. `one` and `other` are values of the parameters `names`, and
        `mismatch` is how far the equations at `one` are from the fitted ones.
        """
        geometric_means = np.sign(one) * np.sqrt(np.abs(one * other))
        between = np.where(one * other > 0, geometric_means, 0)
        height = np.linalg.norm(self._mismatch(names, between[None]))
        return bool(height > 3 * mismatch + 10 * PULL)


def _levenberg_marquardt(residuals: Callable[[Array], Array], points: Array) -> Array:
    """Minimise a sum of squares from many starts at once.

    SciPy's solver takes one start at a time, and `algebra.newton` has no damping.

    Args:
        residuals: From shape (starts, n, unknowns) to shape (starts, n, residuals), for any n.
        points: The starts, of shape (starts, 1, unknowns).
    """
    count = points.shape[-1]
    offsets = DIFFERENCE_STEP * np.eye(count + 1, count, -1)  # none, and then each unknown in turn
    damping = np.full((len(points), 1, 1), 1e-2)
    for _ in range(ITERATIONS):
        nearby = residuals(points + offsets)
        present = nearby[:, :1]
        transposed_jacobian = (nearby[:, 1:] - present) / DIFFERENCE_STEP
        normal_matrix = transposed_jacobian @ transposed_jacobian.swapaxes(1, 2)
        gradient = transposed_jacobian @ present.swapaxes(1, 2)
        rounding = 1e-12 * np.abs(normal_matrix).max((1, 2), keepdims=True)
        damped = normal_matrix + (damping + rounding) * np.eye(count)
        steps = np.linalg.solve(damped, gradient).swapaxes(1, 2)
        tried = points - np.clip(steps, -1, 1)

        tried_norms = np.linalg.norm(residuals(tried), axis=-1, keepdims=True)
        is_better = tried_norms < np.linalg.norm(present, axis=-1, keepdims=True)
        points = np.where(is_better, tried, points)
        damping = damping * np.where(is_better, 0.1, 10)
    return points
