"""The experiments of an ensemble, which differ in some of their numbers."""

from collections.abc import Hashable, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import variable, walk
from pendula.errors import InputError, notice, unknown, within
from pendula.kernels.trajectory import trajectory_kernel
from pendula.mechanics.assembly import assembled_start
from pendula.mechanics.values import Number, Numbers, Values
from pendula.simulation.experiment import Experiment
from pendula.simulation.revision import revised

Array = NDArray[np.float64]

MOST_RUNS = 10_000_000


class Variants:
    """`arrays` has a number for each run. All share the system, gain and target of `experiment`."""

    def __init__(self, experiment: Experiment, given: Mapping[str, object]) -> None:
        """A single value is changed as ever, so it does bring a new gain."""
        many = {name: each for name, each in given.items() if _is_array(experiment, name, each)}
        experiment = revised(experiment, {name: each for name, each in given.items() if name not in many})
        self.arrays = {name: _read(experiment, name, each) for name, each in many.items()}
        lengths = {name: len(each) for name, each in self.arrays.items()}
        if len(set(lengths.values())) > 1:
            each = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
            raise InputError(f"The arrays must be of one length, but {each}.")
        self.count = max(lengths.values(), default=1)
        self.parameters = [name for name in self.arrays if name not in experiment.start]
        if self.arrays and experiment.snapshot:
            if experiment.start_time:
                notice("The changes do not fit the saved moment, so this starts from t = 0.")
            experiment = replace(experiment, snapshot=None)
        self.experiment = _sharing(experiment, self._structure(experiment))
        self._check_computed(experiment)

    def __getitem__(self, run: int) -> Experiment:
        """Raises InputError if its values clash, or it has no start."""
        return self.experiment.changed(self.at(run)) if self.arrays else self.experiment

    def at(self, runs: int | NDArray[np.int64]) -> dict[str, Any]:
        return {name: each[runs] for name, each in self.arrays.items()}

    def moves(self, variant: Experiment) -> list[str]:
        """How its start was moved to keep the constraints, if it was."""
        if not (self.arrays and variant.system.is_tied):
            return []
        given = {name: each for name, each in variant.values.items() if isinstance(each, int | float)}
        return assembled_start(variant.exact_system, given | {"t": variant.epoch}).notices

    def _structure(self, experiment: Experiment) -> tuple[Hashable, ...]:
        """The one that serves every run. Delays need the longest delay line."""
        structure, values = experiment.scene.structure, dict(experiment.values)
        for name in self.parameters:
            declared, ends = experiment.declared[name], (self.arrays[name].min(), self.arrays[name].max())
            is_whole = isinstance(declared, Number) and declared.whole
            if is_whole and any(structure(values | {name: int(each)}) != structure(values) for each in ends):
                raise InputError(f"{name} cannot be an array: it changes the system. Make an ensemble for each value.")
        found = set()
        for run in range(self.count if self.parameters else 1):
            values.update((name, self.arrays[name].item(run)) for name in self.parameters)
            try:
                found.add(structure(values))
            except InputError as error:
                raise InputError(f"Run {run}: {error}", name=error.name) from None
        return max(found)

    def _check_computed(self, experiment: Experiment) -> None:
        """What a scene computes in Python, such as a gain, does not change from run to run."""
        own = experiment.scene.computed(experiment.values)
        for name, array in self.arrays.items() if own else ():
            if not any(_differs(experiment, own, name, float(each)) for each in (array.min(), array.max())):
                continue
            constants = trajectory_kernel(self.experiment.system).program.constant_formulas
            if name in self.parameters and variable(name) not in walk(constants):
                raise InputError(f"{name} cannot be an array: every run has the same controller.")
            notice(f"Every run has the controller made for {name} = {experiment.values[name]:g}.")


def _differs(experiment: Experiment, own: Mapping[str, float], name: str, value: float) -> bool:
    with suppress(InputError):
        there = experiment.scene.computed({**experiment.values, name: value})
        return not np.allclose([there[key] for key in own], [*own.values()], rtol=1e-9, atol=1e-12)
    return name not in experiment.start  # no controller could be made there


def _sharing(experiment: Experiment, structure: tuple[Hashable, ...]) -> Experiment:
    """One whose changed copies keep its system, and what its scene computed."""
    scene, own = experiment.scene, experiment.scene.computed(experiment.values)

    def computed(values: Values) -> Mapping[str, float]:
        scene.computed({**values, "controller": "none"} if own else values)  # this refuses values that clash
        return own

    return replace(experiment, scene=replace(scene, structure=lambda values: structure, computed=computed))


def _is_array(experiment: Experiment, name: str, given: object) -> bool:
    is_list = isinstance(given, Sized) and not isinstance(given, str) and getattr(given, "ndim", 1) > 0
    return is_list and not isinstance(experiment.declared.get(name), Numbers)


def _read(experiment: Experiment, name: str, given: Any) -> Array:
    declared = experiment.declared.get(name)
    if declared is None:
        raise unknown("value", name, experiment.declared)
    if not isinstance(declared, Number):
        raise InputError(f"{name} cannot be an array: it is not a number. Make an ensemble for each value.")
    with within(name):
        if isinstance(given, bytes) or not (isinstance(given, Sequence) or hasattr(given, "__array__")):
            raise InputError(f"it must be a number, a list or an array, not a {type(given).__name__}.")
        if not 0 < len(given) <= MOST_RUNS:
            raise InputError(f"it has {len(given):,} numbers. The least is 1, and the limit is {MOST_RUNS:,}.")
        if getattr(given, "ndim", 1) > 1:
            raise InputError(f"it has the shape {tuple(given.shape)}, and must have one dimension. Use ravel().")
    items = np.fromiter(given, object) if isinstance(given, Sequence) or np.ma.is_masked(given) else np.asarray(given)
    if items.dtype.kind in "fiu" or {*map(type, items)} <= {float, np.float64}:
        numbers = items.astype(np.float64)
        is_fine = np.isfinite(numbers) & (numbers > declared.above) & (numbers >= declared.least)
        is_fine &= (numbers <= declared.most) & (numbers == np.floor(numbers) if declared.whole else True)
    else:
        numbers, is_fine = np.empty(len(items)), np.zeros(len(items), bool)
    for index in np.flatnonzero(~is_fine):  # the declaration has the words for what is wrong, and reads "120deg"
        numbers[index] = replace(declared, name=f"{name}[{index}]").read(items.item(index))
    return numbers
