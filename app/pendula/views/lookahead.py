"""A quick run ahead of the real one, which shows how much room the motion needs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.dynamics.flow import flow_of
from pendula.dynamics.rows import row_of
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import trial_run
from pendula.views.drawing.geometry import Array
from pendula.views.view import Row, Rows

_DURATION = 30.0  # in seconds, as they are watched
_ROW_COUNT = 900
_MAX_STEPS = 3000
_FEW_ROWS = 30
_MAX_STIFF_STEPS = 300_000  # of a system with one coordinate, if those give only a few rows
_TOLERANCE = 1e-8
# A motion escapes if it ends this many times as far out as it came in the first half. At a steady
# speed, that would be 2.
_ESCAPE_RATIO = 1.9
_FRAMED_PART_OF_ESCAPE = 15  # one part in so many
_SPARSE_ROW_COUNT = 70


def first_rows(rows: Rows, count: int) -> Rows:
    """Give the first `count` of the `rows`."""
    return {name: column[:count] for name, column in rows.items()}


def sparse_rows(rows: Rows, count: int = _SPARSE_ROW_COUNT) -> Rows:
    """Give an even sample of the `rows`, up to a `count` that is enough to judge sizes by."""
    return {name: column[:: 1 + len(column) // count] for name, column in rows.items()}


class Lookahead(NamedTuple):
    """The rows of a quick run.

    Attributes:
        all_rows: The whole run.
        escapes: Whether the motion runs away for ever, so that it must be framed as it goes.
    """

    all_rows: Rows
    escapes: bool

    @property
    def rows(self) -> Rows:
        """The rows to frame: all of them, or only the beginning of a motion that escapes."""
        if not self.escapes:
            return self.all_rows
        return first_rows(self.all_rows, 1 + len(self.all_rows["t"]) // _FRAMED_PART_OF_ESCAPE)

    @property
    def start(self) -> Row:
        """The first row."""
        return {name: float(column[0]) for name, column in self.all_rows.items()}


def look_ahead(experiment: Experiment, positions: Callable[[Rows], Array]) -> Lookahead:
    """Run an experiment roughly, for about half a minute of watching, or to its `until`.

    Args:
        experiment: What to run. If it cannot start, the result is one row of its values.
        positions: Gives the points that tell whether it escapes, as an array of (points, rows, 3).
    """
    # The tempo and the speed are both simulated seconds for each second on the screen: the one that
    # suits the system, and the one that is set.
    times = np.linspace(0, _DURATION * max(experiment.tempo, experiment.run.speed), _ROW_COUNT)
    with suppress(InputError):  # a value changed in flight may have made the start impossible
        run = trial_run(experiment, _TOLERANCE)
        steps = _MAX_STEPS
        rows = run.play(times, steps)
        system = experiment.system
        # Dry friction that is rounded off is stiff at rest, so that the steps may run out before
        # anything has moved. Those of a small system are cheap.
        if len(rows["t"]) < _FEW_ROWS and system.forces and not (run.has_ended or run.fault):
            steps = max(_MAX_STEPS, _MAX_STIFF_STEPS // len(system.coordinates) ** 2)
            run = trial_run(experiment, _TOLERANCE)
            rows = run.play(times, steps)
        if run.has_ended:  # so all of it is framed, and it may be over in a few of those rows
            times = np.linspace(0, run.time, _ROW_COUNT)
            rows = trial_run(experiment, _TOLERANCE).sample(times, steps)
            return Lookahead(rows, escapes=False)
        return Lookahead(rows, runs_away(positions(rows)))
    names = row_of(flow_of(experiment.system))
    only_row = {name: np.full(1, experiment.numbers.get(name, 0.0)) for name in names}
    return Lookahead(only_row, escapes=False)


def joined(lookaheads: Sequence[Lookahead]) -> Lookahead:
    """Put some `lookaheads` end to end. If one escapes or has other columns, give the first."""
    first = lookaheads[0]
    names = first.all_rows.keys()
    if any(run.escapes or run.all_rows.keys() != names for run in lookaheads):
        return first
    rows = {name: np.concatenate([run.all_rows[name] for run in lookaheads]) for name in names}
    return Lookahead(rows, escapes=False)


def runs_away(paths: Array) -> bool:
    """Say whether `paths` of (points, rows, axes) are still moving steadily away at their end.

    That is so if they end almost twice as far from their start as they came in the first half.
    """
    distances = np.abs(np.nan_to_num(paths - paths[:, :1])).max(axis=(0, 2))
    furthest_in_first_half = distances[: len(distances) // 2 + 1].max()
    return bool(distances[-1] > _ESCAPE_RATIO * furthest_in_first_half)
