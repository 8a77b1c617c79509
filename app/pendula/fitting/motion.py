"""How far the state must move to give the recording, against which the gaps between stretches are measured."""

import numpy as np

from pendula.analysis.shooting import Shot
from pendula.fitting.model import UNFELT, Model
from pendula.simulation.run import Array

ROWS = 40
NUDGE = 1e-6


class Motion:
    """It follows the free values. Or a measurement's scale would run off, to shrink the motion and its gaps with it."""

    def __init__(self, model: Model, trial: Shot, values: Array, scales: Array) -> None:
        states, shape = trial.states[:: max(1, len(trial.states) // ROWS)], trial.slopes.shape[1:]
        self._model, self._at_once = (
            model,
            Shot(states, np.broadcast_to(np.eye(*shape), (len(states), *shape))),
        )
        self._nudges, self._first = NUDGE * np.diag(scales), self._measured(values)
        self._is_felt = np.array(
            [self._measured(values + each) != self._first for each in self._nudges], bool
        )

    def _measured(self, values: Array) -> float:
        model, before = self._model, self._model.values
        model.set(values)
        effects = np.linalg.norm(
            model.effects(self._at_once)[:, : model.size] * model.shooting.sizes, axis=1
        )
        model.set(before)
        return float(1 / effects[effects > UNFELT].min(initial=np.inf) or 1.0)

    def __call__(self, values: Array) -> float:
        """As a share of the unknowns' sizes."""
        return self._measured(values) if self._is_felt.any() else self._first

    def slopes(self, values: Array) -> Array:
        """Of its logarithm."""
        found, here = np.zeros(len(values)), self(values)
        for index in np.flatnonzero(self._is_felt):
            found[index] = (
                np.log(self(values + self._nudges[index]) / here) / self._nudges[index, index]
            )
        return found
