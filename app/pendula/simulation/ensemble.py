"""Many runs of one experiment, which differ in their starts or parameters."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError
from pendula.mechanics.derivation import derive
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Run, row_times
from pendula.simulation.variants import Variants

Array = NDArray[np.float64]


class Ensemble(Mapping[str, Array]):
    """NumPy columns by name, each with a row for each run and a column for each time."""

    diverged: Array
    """For each run, the time at which it stopped, or NaN if it did not. Its values are NaN from then on."""

    def __init__(self, columns: Mapping[str, Array], diverged: Array) -> None:
        self._columns, self.diverged = dict(columns), diverged

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        (runs, rows), stopped = self["t"].shape, np.count_nonzero(~np.isnan(self.diverged))
        remark = f", {stopped:,} diverged" if stopped else ""
        return f"<Ensemble of {runs:,} runs of {rows:,} rows{remark}: {', '.join(self)}>"


def ensemble(
    experiment: Experiment, time: object, every: object, arrays: Mapping[str, object], progress: Callable[[float], None]
) -> Ensemble:
    """A run for each number of the arrays. `progress` is told the share that is done, in the calling thread."""
    variants = Variants(experiment, arrays)
    times = np.concatenate([*row_times(variants.experiment.start_time, time, every)])
    columns = {name: np.full((variants.count, len(times)), np.nan) for name in derive(experiment.system).columns}
    diverged = np.full(variants.count, np.nan)
    for index in range(variants.count):
        try:
            run = Run(variants[index])
        except InputError:
            diverged[index] = times[0]
            continue
        rows = run.sample(times)
        for name, column in columns.items():
            column[index, : len(rows[name])] = rows[name]
        diverged[index] = run.fault.time if run.fault else np.nan
        progress((index + 1) / variants.count)
    return Ensemble(columns | {"t": np.broadcast_to(times, columns["t"].shape)}, diverged)
