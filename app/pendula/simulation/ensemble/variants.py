"""The experiments of an ensemble, from arrays that have a number for each run."""

from collections.abc import Hashable, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError, Message, notice, unknown, within
from pendula.experiment.experiment import Experiment
from pendula.experiment.revision import STARTS_AGAIN, revised
from pendula.experiment.start import assembled_start_of, start_setters
from pendula.model.values import Number, Values

Array = NDArray[np.float64]
Runs = NDArray[np.int64]  # indices of some of an ensemble's runs

MAX_RUNS = 10_000_000
MANY_DESIGNS = 200  # of a controller, which take several seconds

_PLAIN_NUMBER_TYPES = {int, float, np.float64, np.int64}


class Variants:
    """An ensemble's runs. `variants[index]` is the experiment of one.

    Args:
        experiment: Has all the values that the runs share.
        arrays: For each value that varies, a number for each run, as `read_arrays` gives them.

    Attributes:
        experiment: As given, but held to one system for all runs, and to one controller's design
            if they can share it.
        arrays: As given, and also for each value that follows those.
        count: The number of runs.
        parameters: The names of the varied values that set more than the start.
        share_design: Whether all runs have the same controller's design, such as its gain.
    """

    def __init__(self, experiment: Experiment, arrays: Mapping[str, Array]) -> None:
        self._given = arrays
        self.arrays = experiment.carried(arrays)
        self.count = run_count(arrays)
        of_start = {*experiment.start, *start_setters(experiment)}
        self.parameters = [name for name in self.arrays if name not in of_start]

        structure = self._common_structure(experiment)
        scene = replace(experiment.scene, structure=lambda values: structure)
        self.experiment = replace(experiment, scene=scene)

        design = self._common_design()
        self.share_design = design is not None
        if design:
            self.experiment = _with_fixed_design(self.experiment, design)
        if not self.share_design and self.count >= MANY_DESIGNS:
            self._notice_many_designs()

    def __getitem__(self, run: int) -> Experiment:
        """Give one run's experiment. Raises InputError if its values clash, or it has no start."""
        if not self.arrays:
            return self.experiment
        return self.experiment.changed({name: array[run] for name, array in self._given.items()})

    def are_allowed(self, runs: Runs) -> NDArray[np.bool_]:
        """Say for each of the `runs` whether the values that follow others keep their limits."""
        is_allowed = np.ones(len(runs), bool)
        for name in self.arrays.keys() - self._given.keys():
            declared = self.experiment.declared[name]
            assert isinstance(declared, Number)
            is_allowed &= _are_allowed(self.arrays[name][runs], declared)
        return is_allowed

    def varied_in(self, runs: int | Runs) -> dict[str, Any]:
        """Give the varied values by name: numbers for one run, or arrays for several `runs`."""
        return {name: array[runs] for name, array in self.arrays.items()}

    def unchecked_values(self, run: int) -> Values:
        """Give all the values of one `run`. This is far quicker than making its experiment."""
        varied = {name: array.item(run) for name, array in self.arrays.items()}
        return {**self.experiment.values, **varied}

    def start_notices(self, variant: Experiment) -> list[str]:
        """Say how the start of one run's `variant` was moved to keep the constraints, if it was."""
        if self.arrays and variant.system.is_constrained:
            return assembled_start_of(variant).notices
        return []

    def _common_structure(self, experiment: Experiment) -> tuple[Hashable, ...]:
        """Find the scene's structure that serves every run: that with the longest delay line.

        A structure is the values that change the equations' form. Runs may differ only in how many
        past commands a controller's delay keeps, so the greatest serves all.
        """
        for name in self.parameters:
            self._check_keeps_structure(experiment, name)
        values = dict(experiment.values)
        structures = set()
        for run in range(self.count if self.parameters else 1):
            values.update((name, self.arrays[name].item(run)) for name in self.parameters)
            try:
                structures.add(experiment.scene.structure(values))
            except InputError as error:
                raise InputError(Message(f"Run {run}: ", str(error)), name=error.name) from None
        return max(structures)

    def _check_keeps_structure(self, experiment: Experiment, name: str) -> None:
        """Refuse an array of whole numbers, such as `links`, whose extremes make other systems."""
        declared = experiment.declared[name]
        if not (isinstance(declared, Number) and declared.whole):
            return
        structure = experiment.scene.structure
        for extreme in (self.arrays[name].min(), self.arrays[name].max()):
            changed = structure({**experiment.values, name: int(extreme)})
            if name in experiment.scene.counts or changed != structure(experiment.values):
                raise InputError(
                    f"{name} cannot be an array: it changes the system. "
                    "Make an ensemble for each value."
                )

    def _common_design(self) -> Mapping[str, float] | None:
        """Give the controller's numbers, such as its gain, or None if they differ among the runs.

        They are empty if there is no controller, or nothing varies.
        """
        loop = self.experiment.loop
        if not (self.arrays and loop):
            return {}
        if loop.shares_design(self.experiment.values, self.arrays):
            return loop.computed(self.experiment.values)
        return None

    def _notice_many_designs(self) -> None:
        message = "Each run has a controller designed for its own values, which takes a while."
        if not self.parameters and "lqr_target" in self.experiment.values:
            message += " To steer all to one place, give lqr_target every coordinate."
        notice(message)


def _with_fixed_design(experiment: Experiment, design: Mapping[str, float]) -> Experiment:
    """Make an experiment whose changed copies all have this design, and compute no other.

    `design` is the controller's computed numbers by name, such as its gain.
    """
    scene = experiment.scene

    def computed(values: Values) -> Mapping[str, float]:
        scene.computed({**values, "controller": "none"})  # this refuses values that clash
        return design

    return replace(experiment, scene=replace(scene, computed=computed))


# Reading the user's arrays


def read_arrays(
    experiment: Experiment, given: Mapping[str, object]
) -> tuple[Experiment, dict[str, Array]]:
    """Read the values that a user gave to an ensemble.

    Args:
        experiment: Declares the values.
        given: By name, one value for all runs, or an array with one for each.

    Returns:
        The experiment with the single values changed, and the arrays, which are of one length.
    """
    varied = {name: value for name, value in given.items() if _is_array(value)}
    single = {name: value for name, value in given.items() if name not in varied}
    experiment = revised(experiment, single)
    arrays = {name: _read_array(experiment, name, value) for name, value in varied.items()}
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(array):,}" for name, array in arrays.items())
        raise InputError(f"The arrays must be of one length, but {lengths}.")
    if arrays and experiment.snapshot:
        if experiment.start_time:
            notice(STARTS_AGAIN)
        experiment = replace(experiment, snapshot=None)
    return experiment, arrays


def run_count(arrays: Mapping[str, Array]) -> int:
    """Count the runs that these `arrays` make. With no arrays there is one."""
    return max(map(len, arrays.values()), default=1)


def _is_array(given: object) -> bool:
    """Say whether it has several items. Text and NumPy's arrays of no dimension are one value."""
    return isinstance(given, Sized) and not isinstance(given, str) and getattr(given, "ndim", 1) > 0


def _read_array(experiment: Experiment, name: str, given: Any) -> Array:
    """Read one value's numbers, each of which must be allowed by the value's declaration."""
    declared = experiment.declared.get(name)
    if declared is None:
        raise unknown("value", name, experiment.declared)
    if not isinstance(declared, Number):
        raise InputError(
            f"{name} cannot be an array: it is not a plain number. Make an ensemble for each value."
        )
    with within(name):
        items = _items_of(given)

    numbers = np.full(len(items), np.nan)
    if items.dtype.kind in "fiu" or {*map(type, items)} <= _PLAIN_NUMBER_TYPES:
        with suppress(OverflowError):
            numbers = items.astype(np.float64)
    # The rest go one by one: the declaration reads "120deg", and has the words for what is wrong.
    for index in np.flatnonzero(~_are_allowed(numbers, declared)):
        numbers[index] = replace(declared, name=f"{name}[{index}]").read(items.item(index))
    return numbers


def _items_of(given: Any) -> NDArray[Any]:
    """Give a list's or an array's items as they are, once its length and shape are checked."""
    is_sequence = isinstance(given, Sequence)
    # Bytes count as a sequence, but are not meant as numbers.
    if isinstance(given, bytes) or not (is_sequence or hasattr(given, "__array__")):
        raise InputError(f"it must be a number, a list or an array, not a {type(given).__name__}.")
    if isinstance(given, range):  # it may be too long even to count
        given = given[: MAX_RUNS + 1]
    if not 0 < len(given) <= MAX_RUNS:
        raise InputError(f"it must have from 1 to {MAX_RUNS:,} numbers.")
    if getattr(given, "ndim", 1) > 1:
        raise InputError(
            f"it has the shape {tuple(given.shape)}, and must have one dimension. Use ravel()."
        )
    # As objects, texts and masked items stay as they are, to be read or refused one by one.
    if is_sequence or np.ma.is_masked(given):
        return np.fromiter(given, object)
    return np.asarray(given)


def _are_allowed(numbers: Array, declared: Number) -> NDArray[np.bool_]:
    """Say which numbers are finite and within the declaration's limits."""
    is_allowed = np.isfinite(numbers) & (numbers > declared.above)
    is_allowed &= (numbers >= declared.least) & (numbers <= declared.most)
    if declared.whole:
        is_allowed &= numbers == np.floor(numbers)
    return is_allowed
