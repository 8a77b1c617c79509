"""Trying formulas at random values, to learn what holds for all of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import Node, stacked, walk
from pendula.model.formulas import names_of
from pendula.model.names import SystemNames

TOLERANCE = 1e-9
# Of the variables at each sample. The later ones are for a formula that has no value at the first.
_SIZES = np.array([1, 1, 1, 0.1, 0.1, 0.01, 0.01, 1e-3, 1e-5, 10, 10, 100, 1e4, -1, -1, -10])
_SAMPLE_COUNT = 3
_CHOICES = ("where", "abs", "sign", "floor")  # the samples may all miss one of their branches


class Sampler:
    """Evaluates formulas of a `system` at fixed random values of its variables and parameters."""

    def __init__(self, system: SystemNames) -> None:
        self._variables = set(system.variables)
        self._quaternions = [entry.quaternion_names for entry in system.entries if entry.is_free]

    def matrices(self, matrix: Sequence[Sequence[Node]]) -> NDArray[np.float64]:
        """Evaluate a `matrix` at a few samples where it is finite. The samples come first."""
        entries = [entry for row in matrix for entry in row]
        random = np.random.default_rng(0)
        inputs = {}
        for name in sorted(names_of(entries).union(*self._quaternions)):
            if name in self._variables:
                inputs[name] = _SIZES * random.uniform(0.1, 0.6, len(_SIZES))
            else:
                inputs[name] = random.uniform(0.7, 1.4, len(_SIZES))
        for names in self._quaternions:
            length = np.linalg.norm([inputs[name] for name in names], axis=0)
            inputs |= {name: inputs[name] / length for name in names}
        values = stacked(entries, inputs, _SIZES.shape)
        finite = values[np.isfinite(values).all(axis=1)][:_SAMPLE_COUNT]
        return finite.reshape(len(finite), len(matrix), len(matrix[0]))

    def rank(self, matrix: Sequence[Sequence[Node]]) -> int:
        """Find the rank that a `matrix` has nearly everywhere."""
        ranks = [0]
        for sample in self.matrices(matrix) if matrix else []:
            ranks.append(int(np.linalg.matrix_rank(sample, TOLERANCE * np.abs(sample).max())))
        return max(ranks)

    def is_always(self, formula: Node, number: float) -> bool:
        """Say whether a `formula` without units is surely always this `number`."""
        if any(part.op in _CHOICES for part in walk([formula])):
            return False
        samples = self.matrices([[formula]])
        return len(samples) > 0 and bool(np.abs(samples - number).max() < TOLERANCE**1.5)
