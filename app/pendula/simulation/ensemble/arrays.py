"""Reading an ensemble's arrays, which have a number for each run."""

from collections.abc import Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError, notice, unknown, within
from pendula.experiment.experiment import Experiment
from pendula.experiment.revision import STARTS_AGAIN, revised
from pendula.model.values import Number

Array = NDArray[np.float64]

MOST_RUNS = 10_000_000


def read_arrays(
    experiment: Experiment, given: Mapping[str, object]
) -> tuple[Experiment, dict[str, Array]]:
    """The experiment with the single values changed, and the arrays, which are all of one length."""
    many = {name: each for name, each in given.items() if _is_array(each)}
    experiment = revised(
        experiment, {name: each for name, each in given.items() if name not in many}
    )
    arrays = {name: _read(experiment, name, each) for name, each in many.items()}
    if len({*map(len, arrays.values())}) > 1:
        lengths = ", ".join(f"{name} has {len(each):,}" for name, each in arrays.items())
        raise InputError(f"The arrays must be of one length, but {lengths}.")
    if arrays and experiment.snapshot:
        if experiment.start_time:
            notice(STARTS_AGAIN)
        experiment = replace(experiment, snapshot=None)
    return experiment, arrays


def run_count(arrays: Mapping[str, Array]) -> int:
    return max(map(len, arrays.values()), default=1)


def _is_array(given: object) -> bool:
    return isinstance(given, Sized) and not isinstance(given, str) and getattr(given, "ndim", 1) > 0


def _read(experiment: Experiment, name: str, given: Any) -> Array:
    declared = experiment.declared.get(name)
    if declared is None:
        raise unknown("value", name, experiment.declared)
    if not isinstance(declared, Number):
        raise InputError(
            f"{name} cannot be an array: it is not a plain number. Make an ensemble for each value."
        )
    with within(name):
        if isinstance(given, bytes) or not (
            isinstance(given, Sequence) or hasattr(given, "__array__")
        ):
            raise InputError(
                f"it must be a number, a list or an array, not a {type(given).__name__}."
            )
        if isinstance(given, range):  # it may be too long even to count
            given = given[: MOST_RUNS + 1]
        if not 0 < len(given) <= MOST_RUNS:
            raise InputError(f"it must have from 1 to {MOST_RUNS:,} numbers.")
        if getattr(given, "ndim", 1) > 1:
            raise InputError(
                f"it has the shape {tuple(given.shape)}, and must have one dimension. Use ravel()."
            )
    items = (
        np.fromiter(given, object)
        if isinstance(given, Sequence) or np.ma.is_masked(given)
        else np.asarray(given)
    )
    numbers = np.full(len(items), np.nan)
    if items.dtype.kind in "fiu" or {*map(type, items)} <= {int, float, np.float64, np.int64}:
        with suppress(OverflowError):
            numbers = items.astype(np.float64)
    is_fine = np.isfinite(numbers) & (numbers > declared.above) & (numbers >= declared.least)
    is_fine &= (numbers <= declared.most) & (
        numbers == np.floor(numbers) if declared.whole else True
    )
    for index in np.flatnonzero(
        ~is_fine
    ):  # the declaration has the words for what is wrong, and reads "120deg"
        numbers[index] = replace(declared, name=f"{name}[{index}]").read(items.item(index))
    return numbers
