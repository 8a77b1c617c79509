"""Initial guesses for a fit.

A trial run of the model is made to look like the recording, without regard to phase. Its mean and
its size are matched first, and then its time scale. The measurement's own offsets and scales come
from matching the quantiles of the two. Later guesses are random changes of those.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.analysis.multiple_shooting import Segment, ShootingNode
from pendula.fitting.measured import signals
from pendula.fitting.measured.signals import Mask
from pendula.fitting.optimisation.model import MIN_EFFECT, FitModel, MotionSize, Samples
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

TRIAL_ROWS = 400
QUANTILES = np.linspace(0.05, 0.95, 10)
PUSH = 0.3  # of the unknowns' sizes, for a start that is at rest
SLIPPERY = 0.1  # of the friction that was guessed

# How far a trial must be from the recording for it to be corrected.
FAR_OFF_CENTRE = 2.0  # in a column's spread
FAR_LARGER = 3.0  # a ratio of sizes
OUT_OF_STEP = 1.6  # a ratio of time scales that no difference of amplitude explains


class InitialGuess(NamedTuple):
    """Where a search begins.

    Attributes:
        start: The first shooting node.
        values: The free values.
        value_sizes: A large change in each.
        motion_size: What the gaps between segments are measured against.
    """

    start: ShootingNode
    values: Array
    value_sizes: Array
    motion_size: MotionSize


class InitialGuesses:
    """A source of guesses.

    Args:
        model: The model.
        samples: The first few swings of the recording.
        time_scale: The recording's, in seconds.
    """

    def __init__(self, model: FitModel, samples: Samples, time_scale: float) -> None:
        self._model = model
        self._samples = samples
        self._time_scale = time_scale
        self._columns = samples.by_channel(samples.values)

    def generate(self, limit: int, given: Array) -> Iterator[InitialGuess]:
        """Yield at most `limit` guesses: the `given` values, and then ever more different ones.

        Raises:
            Diverged: If none of them can be run.
        """
        failures = []
        has_yielded = False
        for start, values, is_kept in islice(self._candidates(given), limit):
            try:
                guess = self._complete(start, values, is_kept)
            except Diverged as error:
                failures.append(error)
            else:
                has_yielded = True
                yield guess
        if failures and not has_yielded:
            raise failures[0]

    def without_sticking(self, given: Array) -> Iterator[InitialGuess]:
        """Yield a guess from the `given` values, and then some that stick and rest less.

        What is stuck says nothing of its friction, and a start that rests nothing of its height. So
        these have less friction, then a push too, and then a lift. Any that cannot run is left out.
        """
        model = self._model
        start = model.shooting.start
        slippery = np.where(model.is_friction, np.maximum(SLIPPERY * given, model.lows), given)
        push = np.where(model.is_frozen(start), 0, PUSH)
        is_speed = np.arange(model.node_size) >= len(model.shooting.flow.equations.q)
        candidates = (
            [(start, given), (start, slippery)] if model.is_friction.any() else [(start, given)]
        )
        candidates += [(model.moved(start, move), slippery) for move in (push * is_speed, push)]
        for node, values in candidates:
            with suppress(Diverged):
                yield self._complete(node, values, model.is_preset)

    def _candidates(self, given: Array) -> Iterator[tuple[ShootingNode, Array, Mask]]:
        """Yield, for ever, a start, free values, and which own values not to estimate afresh.

        Own values are the measurement's, such as a sensor's offset. The first guess is the `given`
        values, with the motion's mean and size matched to the recording. The next has its time
        scale matched too, and the rest are random.
        """
        model = self._model
        start = model.shooting.start
        with suppress(Diverged):
            start, given = self._match_mean(start, given)
        with suppress(Diverged):
            start = self._match_size(start, given)
        yield start, given, model.is_preset

        in_step = given
        with suppress(Diverged):
            in_step = self._match_time_scale(start, given)
        if in_step is not given:
            yield start, in_step, model.is_preset

        random = np.random.default_rng(0)
        for attempt in count(1):
            base = in_step if attempt % 3 == 2 else given
            values = self._random_values(base, attempt, random)
            yield self._random_start(start, attempt, random), values, np.zeros(len(values), bool)

    def _random_values(self, values: Array, attempt: int, random: np.random.Generator) -> Array:
        """Scale the parameters at random, and on even attempts change the own values' signs.

        Own values are the measurement's, such as a sensor's scale. `attempt` counts from 1, and
        later ones scatter more widely.
        """
        model = self._model
        # A drive's frequency stays, since it has guesses of its own.
        log_deviations = np.where(model.drive_powers == 0, min(0.35, 0.15 * attempt), 0.0)
        scaled = values * np.exp(random.normal(0, log_deviations))
        signs = np.ones(len(values))
        if attempt == 2:
            signs = -signs
        elif attempt % 2 == 0:
            signs = random.choice([-1, 1], len(values))
        return np.where(model.is_own, signs * values, np.clip(scaled, model.lows, model.highs))

    def _random_start(
        self, start: ShootingNode, attempt: int, random: np.random.Generator
    ) -> ShootingNode:
        """Vary the start: shrink it on attempts 1, 4, 7..., and from 2 on move it at random."""
        model = self._model
        unknowns = model.shooting.unknowns_at(start)
        kick = random.normal(0, 0.5, model.node_size) * model.shooting.sizes
        moved = 0.3 * unknowns if attempt % 3 == 1 else unknowns
        if attempt > 1:
            moved = moved + kick
        return model.shooting.node_with(start, np.where(model.is_frozen(start), unknowns, moved))

    def _match_mean(self, start: ShootingNode, values: Array) -> tuple[ShootingNode, Array]:
        """Shift the whole motion to where the recording is, if that is far off and it can be.

        It gives the start and the free `values`, which are both unchanged otherwise.
        """
        model = self._model
        if model.is_own.any() or not len(values):  # own offsets are found by quantiles instead
            return start, values
        trial = trial_run(model, start, values, self._samples.times[-1])
        predictions, derivatives = model.predict(trial)
        means = [column.mean() if len(column) else np.nan for column in self._columns]
        offsets = np.nan_to_num((means - predictions.mean(axis=0)) / model.spreads)
        if np.abs(offsets).max() < FAR_OFF_CENTRE:
            return start, values

        # Seek one change of the start and values that moves every row by those same offsets.
        scaled = np.nan_to_num(derivatives / model.spreads[:, None])
        jacobian = scaled.reshape(-1, derivatives.shape[-1])
        wanted = np.tile(offsets, len(predictions))
        change = np.linalg.lstsq(jacobian, wanted)[0]
        if np.abs(jacobian @ change - wanted).max() > 1e-3 * np.abs(offsets).max():
            return start, values
        moved = model.moved(start, change[: model.node_size] / model.shooting.sizes)
        return moved, np.clip(values + change[model.node_size :], model.lows, model.highs)

    def _match_size(self, start: ShootingNode, values: Array) -> ShootingNode:
        """Enlarge the start and the unknowns' sizes, if the recording is far larger."""
        shooting = self._model.shooting
        system = shooting.experiment.system
        if system.unitless_coordinates or system.chart:  # angles have a size of their own
            return start
        guess = self._complete(start, values, self._model.is_preset)
        # How far the state must move to explain the recording, in the unknowns' present sizes.
        factor = guess.motion_size.at(guess.values)
        if not factor > FAR_LARGER:
            return start
        shooting.enlarge(factor)
        if system.is_constrained:  # a larger start would break the constraints
            return start
        return shooting.node_with(start, shooting.unknowns_at(start) * factor)

    def _log_slowness(self, start: ShootingNode, values: Array) -> float:
        """Give the logarithm of the model's time scale over the recording's."""
        model = self._model
        time_scale = model.shooting.experiment.scales.time
        for _ in range(2):  # the first trial tells how long the second should be
            trial = trial_run(model, start, values, 30 * time_scale)
            predictions, _ = model.predict(trial)
            time_scale = min(
                signals.time_scale(trial.states[:, 0], column, channel.full_turn)
                for column, channel in zip(
                    np.nan_to_num(predictions).T, model.channels, strict=True
                )
            )
        return float(np.log(time_scale / self._time_scale))

    def _match_time_scale(self, start: ShootingNode, values: Array) -> Array:
        """Change the positive parameters as little as gives the model the recording's time scale.

        It returns the same array if no change is needed, or none helps.
        """
        model = self._model
        is_scalable = (values > 0) & (model.highs == np.inf) & (model.drive_powers == 0)
        indices = np.flatnonzero(is_scalable & ~model.is_own)
        if not len(indices):
            return values
        slowness = self._log_slowness(start, values)
        if abs(slowness) < np.log(OUT_OF_STEP):
            return values

        # The time scale goes as some power of each parameter, which doubling and halving shows.
        differences = []
        for factors in 1 + np.eye(len(values))[indices]:
            doubled = self._log_slowness(start, values * factors)
            halved = self._log_slowness(start, values / factors)
            differences.append(doubled - halved)
        powers = np.array(differences) / np.log(4)
        powers[np.abs(powers) < 0.15] = 0
        changed = values.copy()
        changed[indices] *= np.exp(-slowness * powers / max(powers @ powers, 0.1))
        is_better = abs(self._log_slowness(start, changed)) < abs(slowness)
        return changed if is_better else values

    def _complete(self, start: ShootingNode, values: Array, is_kept: Mask) -> InitialGuess:
        """Make a whole guess from a start and free values, by a trial run.

        The measurement's own values, such as a sensor's offset, are estimated afresh unless
        `is_kept` marks them. Every value also gets a size: a change in it that counts as large.
        """
        model = self._model
        trial = trial_run(model, start, values, self._samples.times[-1])
        values = self._estimate_own_values(trial, values, model.is_own & ~is_kept)
        model.set_values(values)
        sizes = self._value_sizes(trial, values)
        values = np.where(values == model.lows, values + 1e-3 * sizes, values)  # off the limit
        return InitialGuess(start, values, sizes, MotionSize(model, trial, values, sizes))

    def _value_sizes(self, trial: Segment, values: Array) -> Array:
        """Give a large change in each value: the value itself, or else one that shows plainly."""
        model = self._model
        # Only the first swing counts, since in chaos every derivative grows.
        rows = max(8, int(np.searchsorted(trial.states[:, 0], 4 * self._time_scale)))
        # A unit change of each value moves some channel by this many of its spreads.
        effects = model.value_effects(trial.part(slice(rows)))
        has_effect = effects * np.where(values, np.abs(values), 1) > MIN_EFFECT
        visible_changes = np.divide(1, effects, np.ones_like(effects), where=has_effect)
        # A friction may have been guessed far too small.
        least_sizes = np.where(model.may_be_zero & has_effect, 0.01 * visible_changes, 0)
        tells_its_size = (values != 0) & ~model.is_own
        return np.where(tells_its_size, np.maximum(np.abs(values), least_sizes), visible_changes)

    def _estimate_own_values(self, trial: Segment, values: Array, is_wanted: Mask) -> Array:
        """Choose the wanted values so that the trial has the recording's quantiles."""
        if not is_wanted.any():
            return values
        model = self._model
        has_points = np.array([len(column) > 0 for column in self._columns])

        def with_wanted(wanted: Array) -> Array:
            all_values = values.copy()
            all_values[is_wanted] = wanted
            return all_values

        def predict(wanted: Array) -> Array:
            model.set_values(with_wanted(wanted))
            predictions, _ = model.predict(trial)
            return np.asarray(np.nan_to_num(predictions[:, has_points]).T)

        columns = [column for column in self._columns if len(column)]
        spreads = model.spreads[has_points]
        return with_wanted(match_quantiles(predict, values[is_wanted], columns, spreads))


def trial_run(model: FitModel, start: ShootingNode, values: Array, duration: float) -> Segment:
    """Run a model. A run that diverges is cut short, and a start at rest is pushed.

    Args:
        model: The model.
        start: Where the run begins.
        values: The free values.
        duration: In seconds.
    """
    shooting = model.shooting
    model.set_values(values)
    times = np.linspace(0, duration, TRIAL_ROWS)
    try:
        trial = model.shoot(start, times)
    except Diverged as error:
        trial = model.shoot(start, times * min(0.5 * error.time / duration, 0.5))
    ranges = np.ptp(trial.states[:, shooting.unknown_indices] / shooting.sizes, axis=0)
    if ranges.max() < 1e-6:
        pushed = model.moved(start, np.where(model.is_frozen(start), 0, PUSH))
        return model.shoot(pushed, times)
    return trial


def match_quantiles(
    predict: Callable[[Array], Array], guess: Array, columns: Sequence[Array], spreads: ArrayLike
) -> Array:
    """Find the values with which predictions are distributed like measurements, in any order.

    Args:
        predict: From values to predictions, of shape (channels, any number of times).
        guess: The values to begin from.
        columns: Each channel's measurements.
        spreads: Each channel's spread.
    """
    from scipy.optimize import least_squares

    measured = np.array([np.quantile(column, QUANTILES) for column in columns]).T

    def residuals(values: Array) -> Array:
        predicted = np.quantile(predict(values), QUANTILES, axis=1)
        return np.asarray((predicted - measured) / spreads).ravel()

    return np.asarray(least_squares(residuals, guess, x_scale="jac", gtol=None, max_nfev=30).x)
