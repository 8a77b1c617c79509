"""First guesses. A trial run of the model is made to look like the recording, in its pace, offsets and scales."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.analysis.shooting import Knot, Shot
from pendula.fitting import signals
from pendula.fitting.model import UNFELT, Model, Samples
from pendula.fitting.motion import Motion
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

TRIAL_ROWS = 400
QUANTILES = np.linspace(0.05, 0.95, 10)
FAR_LARGER = 3.0
FAR_OFF = 2.0  # of a column's spread
OUT_OF_STEP = 1.6  # a ratio of paces that no difference of amplitude explains


class Guess(NamedTuple):
    start: Knot
    values: Array
    scales: Array  # a large change in each value
    motion: Motion


class Guesses:
    """`samples` are the first few swings, and `pace` is theirs."""

    def __init__(self, model: Model, samples: Samples, pace: float) -> None:
        self._model, self._samples, self._pace = model, samples, pace

    def first(self, most: int, given: Array) -> Iterator[Guess]:
        """The given values, and then ever wilder ones. Raises Diverged if none can be run."""
        fault, has_any = None, False
        for start, values, is_kept in islice(self._beginnings(given), most):
            try:
                guess = self._completed(start, values, is_kept)
            except Diverged as error:
                fault = fault or error
            else:
                has_any = True
                yield guess
        if fault and not has_any:
            raise fault

    def _beginnings(self, given: Array) -> Iterator[tuple[Knot, Array, signals.Mask]]:
        model, random, nothing = (
            self._model,
            np.random.default_rng(0),
            np.zeros_like(self._model.is_set),
        )
        start = model.shooting.start
        with suppress(Diverged):
            start, given = self._centred(start, given)
        start, values = self._enlarged(start, given), given
        yield start, values, model.is_set
        with suppress(Diverged):
            values = self._in_step(start, values)
        if values is not given:
            yield start, values, model.is_set
        for attempt in count(1):
            base = values if attempt % 3 == 2 else given
            spread = min(0.35, 0.15 * attempt) * (model.drive_powers == 0)
            changed = base * np.exp(random.normal(0, spread))
            signs = (
                -1
                if attempt == 2
                else random.choice([-1, 1], len(values))
                if attempt % 2 == 0
                else 1
            )
            unknowns = start.state[model.shooting.places]
            kick = random.normal(0, 0.5, model.size) * model.shooting.sizes * (attempt > 1)
            moved = np.where(
                model.is_fixed(start), unknowns, unknowns * (0.3 if attempt % 3 == 1 else 1) + kick
            )
            values_now = np.where(
                model.is_own, signs * base, np.clip(changed, model.lows, model.highs)
            )
            yield model.shooting.knot(start, moved), values_now, nothing

    def _centred(self, start: Knot, values: Array) -> tuple[Knot, Array]:
        """Moved to where the recording is, if that is far off and the values can move the whole motion there."""
        model = self._model
        if model.is_own.any() or not len(
            values
        ):  # the measurement's own offsets are found by quantiles
            return start, values
        found, slopes = model.observe(self._trial(start, values, self._samples.times[-1]))
        middles = [
            each.mean() if len(each) else np.nan
            for each in self._samples.columns(self._samples.values)
        ]
        gaps = np.nan_to_num((middles - found.mean(axis=0)) / model.spreads)
        if np.abs(gaps).max() < FAR_OFF:
            return start, values

        rows = np.nan_to_num(slopes / model.spreads[:, None]).reshape(-1, slopes.shape[-1])
        wanted = np.tile(gaps, len(found))
        change = np.linalg.lstsq(rows, wanted)[0]
        if np.abs(rows @ change - wanted).max() > 1e-3 * np.abs(gaps).max():
            return start, values
        moved = model.moved(start, change[: model.size] / model.shooting.sizes)
        return moved, np.clip(values + change[model.size :], model.lows, model.highs)

    def _enlarged(self, start: Knot, values: Array) -> Knot:
        """With the unknowns' sizes, if the recording is far larger, as in pixels. Angles have a size of their own."""
        shooting, system = self._model.shooting, self._model.shooting.experiment.system
        if not (system.turning or system.chart):
            with suppress(Diverged):
                guess = self._completed(start, values, self._model.is_set)
                if (motion := guess.motion(guess.values)) > FAR_LARGER:
                    shooting.sizes *= motion
                    return (
                        start
                        if system.is_tied
                        else shooting.knot(start, start.state[shooting.places] * motion)
                    )
        return start

    def _trial(self, start: Knot, values: Array, length: float) -> Shot:
        """A start at rest is nudged, and a run that cannot go on is cut short."""
        model = self._model
        model.set(values)
        times = np.linspace(0, length, TRIAL_ROWS)
        try:
            shot = model.shoot(start, times)
        except Diverged as error:
            shot = model.shoot(start, times * min(0.5 * error.time / length, 0.5))
        if (
            np.ptp(shot.states[:, model.shooting.places] / model.shooting.sizes, axis=0).max()
            < 1e-6
        ):
            return model.shoot(model.moved(start, np.where(model.is_fixed(start), 0, 0.3)), times)
        return shot

    def _in_step(self, start: Knot, values: Array) -> Array:
        """With the least change to its positive parameters that gives the model the recording's pace."""
        model = self._model

        def lag(values: Array) -> float:
            pace = model.shooting.experiment.scales.time
            for _ in range(2):  # the first tells how long a trial should be
                shot = self._trial(start, values, 30 * pace)
                pairs = zip(np.nan_to_num(model.observe(shot)[0]).T, model.channels, strict=True)
                pace = min(
                    signals.pace(shot.states[:, 0], each, channel.turn) for each, channel in pairs
                )
            return float(np.log(pace / self._pace))

        places = np.flatnonzero(
            ~model.is_own & (values > 0) & (model.highs == np.inf) & (model.drive_powers == 0)
        )
        if not len(places) or abs(behind := lag(values)) < np.log(OUT_OF_STEP):
            return values
        doubling = 1 + np.eye(len(values))[places]
        slopes = np.array([lag(values * each) - lag(values / each) for each in doubling]) / np.log(
            4
        )
        slopes[np.abs(slopes) < 0.15] = 0
        changed = values.copy()
        changed[places] *= np.exp(-behind * slopes / max(slopes @ slopes, 0.1))
        return changed if abs(lag(changed)) < abs(behind) else values

    def _completed(self, start: Knot, values: Array, is_kept: signals.Mask) -> Guess:
        model = self._model
        shot = self._trial(start, values, self._samples.times[-1])
        values = self._fitted_own(shot, values, ~is_kept & model.is_own)
        model.set(values)
        # Over a few swings at most, since in chaos every slope grows.
        early = shot.at(slice(max(8, int(np.searchsorted(shot.states[:, 0], 4 * self._pace)))))
        effects = model.effects(early)
        felt = effects[:, model.size :].max(axis=0)
        is_felt = felt * np.where(values, np.abs(values), 1) > UNFELT
        telling = np.divide(1, felt, np.ones_like(felt), where=is_felt)
        is_sized = (values != 0) & ~model.is_own
        scales = np.where(
            is_sized,
            np.maximum(np.abs(values), 0.01 * telling * (model.may_vanish & is_felt)),
            telling,
        )
        values = np.where(values == model.lows, values + 1e-3 * scales, values)
        return Guess(start, values, scales, Motion(model, shot, values, scales))

    def _fitted_own(self, shot: Shot, values: Array, is_wanted: signals.Mask) -> Array:
        model, columns = self._model, self._samples.columns(self._samples.values)
        if not is_wanted.any():
            return values
        is_seen = np.array([len(each) > 0 for each in columns])

        def placed(own: Array) -> Array:
            whole = values.copy()
            whole[is_wanted] = own
            return whole

        def formulas(own: Array) -> Array:
            model.set(placed(own))
            return np.asarray(np.nan_to_num(model.observe(shot)[0][:, is_seen]).T)

        seen = [each for each in columns if len(each)]
        return placed(matched_quantiles(formulas, values[is_wanted], seen, model.spreads[is_seen]))


def matched_quantiles(
    formulas: Callable[[Array], Array], guess: Array, columns: Sequence[Array], spreads: ArrayLike
) -> Array:
    """The values with which each row of `formulas` takes its column's values as often as that does, in any order."""
    from scipy.optimize import least_squares

    wanted = np.array([np.quantile(each, QUANTILES) for each in columns]).T

    def misses(values: Array) -> Array:
        return np.asarray(
            (np.quantile(formulas(values), QUANTILES, axis=1) - wanted) / spreads
        ).ravel()

    return np.asarray(least_squares(misses, guess, x_scale="jac", gtol=None, max_nfev=30).x)
