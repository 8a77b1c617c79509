"""The equations along a fitted path, as a function of the parameters.

Other parameters that give the same right-hand side there give the same motion, as a rigid pendulum's two pivots do.
Looking for them needs no runs, so it can set out from many places at once.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pendula.algebra.graph import stacked
from pendula.fitting.model import Model, Path
from pendula.model.formulas import names_of
from pendula.simulation.run import Array

STATES, STARTS, STEPS = 16, 24, 25
REACH = np.log(20)  # of the starts, from the fitted values
ALIKE = 0.02  # a miss of the right-hand side, as a share of its size, that is worth a fit
PULL = 1e-4  # towards the fitted values, which is all that moves a value along a valley
NUDGE = 1e-6
MOST_TWINS = 3


class Field:
    def __init__(self, model: Model, path: Path, end: float) -> None:
        shooting, (first, *later) = model.shooting, path.knots
        model.set(path.values)
        times = np.random.default_rng(0).uniform(
            first.time, later[0].time if later else end, STATES
        )
        states = model.shoot(first, np.sort(times)).states
        self._model, self._values = model, path.values
        self._formulas = [*(shooting.flow.slopes[each] for each in shooting.flow.variables)]
        self._formulas += shooting.flow.observed(
            dict(enumerate(each.node for each in model.channels))
        ).values()
        own = dict(zip(model.names, path.values.tolist(), strict=True))
        self._point = {
            **shooting.values,
            **model.own_values,
            **own,
            **dict(zip(shooting.names, states.T, strict=True)),
        }
        self._fitted = stacked(self._formulas, self._point, (STATES,))
        self._sizes = np.sqrt(np.mean(self._fitted**2, axis=0) * STATES) + 1e-300

    def _misses(self, names: Sequence[str], values: Array) -> Array:
        """For values of these names, which lie along the last axis."""
        changed = {name: values[..., index, None] for index, name in enumerate(names)}
        found = stacked(self._formulas, self._point | changed, (*values.shape[:-1], STATES))
        misses = np.clip(np.nan_to_num((found - self._fitted) / self._sizes, nan=1e3), -1e3, 1e3)
        return np.asarray(misses.reshape(*values.shape[:-1], -1))

    def assumed(self, given: Mapping[str, float]) -> dict[str, float]:
        """Those of these parameters that were not fitted, and on which the motion depends."""
        names = [
            name
            for name in given
            if name in names_of(self._formulas) and name not in self._model.names
        ]
        if not names:
            return {}
        values = np.array([given[name] for name in names])
        misses = self._misses(names, values * (1 + 0.01 * np.eye(len(names))))
        return {
            name: given[name]
            for name, miss in zip(names, misses, strict=True)
            if np.abs(miss).max() > 1e-10
        }

    @np.errstate(all="ignore")
    def twins(self) -> list[Array]:
        """Values in other valleys, by Levenberg and Marquardt's method on their logarithms."""
        model, random = self._model, np.random.default_rng(0)
        places = np.flatnonzero(~model.is_own & (self._values != 0))
        if not (count := len(places)):
            return []
        names, own = [model.names[index] for index in places], self._values[places]
        signs = np.where(
            (model.lows[places] < 0) & (random.random((STARTS, 1, count)) < 0.25), -1, 1
        )

        def misses(logs: Array) -> Array:
            return np.concatenate(
                [self._misses(names, signs * own * np.exp(logs)), PULL * logs], axis=-1
            )

        logs, damping = (
            random.uniform(-REACH, REACH, (STARTS, 1, count)),
            np.full((STARTS, 1, 1), 1e-2),
        )
        for _ in range(STEPS):
            nearby = misses(logs + NUDGE * np.eye(count + 1, count, -1))
            here, slopes = nearby[:, :1], (nearby[:, 1:] - nearby[:, :1]) / NUDGE
            squares = slopes @ slopes.swapaxes(1, 2)
            damped = squares + (
                damping + 1e-12 * np.abs(squares).max((1, 2), keepdims=True)
            ) * np.eye(count)
            step = np.clip(
                np.linalg.solve(damped, slopes @ here.swapaxes(1, 2)).swapaxes(1, 2), -1, 1
            )
            is_better = _length(misses(logs - step)) < _length(here)
            logs, damping = (
                np.where(is_better, logs - step, logs),
                damping * np.where(is_better, 0.1, 10),
            )

        found = (signs * own * np.exp(logs))[:, 0]
        lengths = _length(self._misses(names, found))[:, 0]
        is_possible = ((found >= model.lows[places]) & (found <= model.highs[places])).all(axis=1)
        kept = [own]
        for index in np.argsort(lengths):
            is_alike = is_possible[index] and lengths[index] < ALIKE
            if is_alike and all(
                self._is_parted(names, found[index], other, lengths[index]) for other in kept
            ):
                kept.append(found[index])
        twins = np.tile(self._values, (len(kept) - 1, 1))
        twins[:, places] = np.reshape(kept[1:], (-1, count))
        return list(twins[:MOST_TWINS])

    def _is_parted(self, names: Sequence[str], values: Array, others: Array, miss: float) -> bool:
        """Whether a ridge lies between them."""
        between = np.where(
            values * others > 0, np.sign(values) * np.sqrt(np.abs(values * others)), 0
        )
        return bool(_length(self._misses(names, between[None]))[0, 0] > 3 * miss + 10 * PULL)


def _length(misses: Array) -> Array:
    return np.asarray(np.linalg.norm(misses, axis=-1, keepdims=True))
