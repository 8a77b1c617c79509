"""A quick run ahead, which shows how far the pieces go."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.dynamics.flow import flow_of
from pendula.dynamics.rows import row_of
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import trial_run
from pendula.views.meshes import Array
from pendula.views.view import Row, Rows

TIME, STEPS, ROWS = 30.0, 3000, 900


def first_rows(rows: Rows, count: int) -> Rows:
    return {name: column[:count] for name, column in rows.items()}


def glimpse(rows: Rows) -> Rows:
    """Enough of the rows to judge sizes by."""
    return {name: column[:: 1 + len(column) // 70] for name, column in rows.items()}


class Survey(NamedTuple):
    whole: Rows
    escapes: bool  # it runs away for ever, and is framed as it goes

    @property
    def rows(self) -> Rows:
        """Of what escapes, only the beginning."""
        return (
            first_rows(self.whole, 1 + len(self.whole["t"]) // 15) if self.escapes else self.whole
        )

    @property
    def start(self) -> Row:
        return {name: float(column[0]) for name, column in self.rows.items()}


def surveyed(experiment: Experiment, places: Callable[[Rows], Array]) -> Survey:
    """`places` gives an array of (points, rows, 3)."""
    times = np.linspace(0, TIME * max(experiment.tempo, experiment.run.speed), ROWS)
    with suppress(InputError):  # a value changed in flight may have made the start impossible
        rows = trial_run(experiment, 1e-8).sample(times, STEPS)
        paths = places(rows)
        spread = np.abs(np.nan_to_num(paths - paths[:, :1])).max(axis=(0, 2))
        return Survey(rows, bool(spread[-1] > 1.9 * spread[: len(spread) // 2 + 1].max()))
    names = row_of(flow_of(experiment.system))
    return Survey({name: np.full(1, experiment.numbers.get(name, 0.0)) for name in names}, False)
