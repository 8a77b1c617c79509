"""The values that an instrument varies, with their followers and those ones' exact derivatives."""

from collections.abc import Mapping, Sequence

import numpy as np

from pendula.algebra.calculus import jacobian
from pendula.algebra.formula_lists import flattened
from pendula.algebra.graph import stacked, variable
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import Array


class CarriedValues:
    """The chosen values of an experiment and their followers, at the place last moved to.

    Args:
        experiment: Has the formulas, and the values that stay as they are.
        chosen: The names of the values that are varied.

    Attributes:
        numbers: The present number of each chosen value and each follower, by name.
        starts: The names of those of them that are start values.
        parameters: The names of the others.
    """

    def __init__(self, experiment: Experiment, chosen: Sequence[str]) -> None:
        self._experiment = experiment
        formulas = {name: variable(name) for name in chosen}
        formulas |= experiment.followers.moved_by(chosen)
        unmoved = experiment.values.keys() - formulas.keys()
        self._followers = experiment.followers.without({*chosen, *unmoved})
        self._rows = {name: row for row, name in enumerate(formulas)}
        self._partials = flattened(jacobian([*formulas.values()], [*map(variable, chosen)]))
        start = experiment.start
        self.starts = [name for name in formulas if name in start]
        self.parameters = [name for name in formulas if name not in start]
        self.move_to({name: experiment.values[name] for name in chosen})

    def move_to(self, chosen: Mapping[str, float]) -> None:
        """Give the `chosen` values these numbers, or raise InputError if one cannot follow."""
        experiment = self._experiment
        values = self._followers.followed({**experiment.values, **chosen}, experiment.declared)
        self.numbers = {name: values[name] for name in self._rows}
        self._jacobian = stacked(self._partials, values).reshape(len(self._rows), len(chosen))

    def jacobian_of(self, names: Sequence[str]) -> Array:
        """Differentiate the values of these `names` by the chosen ones, with a row for each."""
        return np.asarray(self._jacobian[[self._rows[name] for name in names]])
