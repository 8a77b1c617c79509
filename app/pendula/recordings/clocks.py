"""Which column is the clock, and where one trial ends and the next begins.

A file may hold several trials side by side, each in the columns of its own run. It may also hold
them one below another, in which case the clock goes back between them.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pendula.recordings.columns import Array, Column, Indices
from pendula.recordings.headings import says_time
from pendula.recordings.units import is_time_unit

MAX_DATE_IN_SECONDS = 1e11  # a timestamp that is larger counts some finer tick
_ROWS_PER_DOUBLE_FALL = 200  # a column that more often falls twice running is no clock


class RecordedTrial(NamedTuple):
    """One trial in a recording, which the user knows as a run.

    Attributes:
        label: What the user calls it, to choose it.
        run: That of its columns.
        number: Its place among the trials that lie one below another in those columns, from 0.
    """

    label: str
    run: str
    number: int


def clock_of(columns: Sequence[Column], measured: Column) -> Column:
    """Find the times of a column: those that say that they are time, or else the first column.

    Args:
        columns: All of a recording's. Only those in the same run, or shared by all runs, count.
        measured: The column whose times are wanted.
    """
    candidates = [
        column for column in columns if column.run in (measured.run, "") and column.has_numbers
    ]
    if not candidates:
        candidates = [column for column in columns if column.run == measured.run]
    by_name = [column for column in candidates if _is_named_as_time(column)]
    # A bare T may be a temperature, and a unit alone may be a period's.
    by_sure_name = [column for column in by_name if column.unit or column.own_name != "T"]
    by_unit = [column for column in candidates if is_time_unit(column.unit)]

    for likely in (by_sure_name, by_unit, by_name):
        rising = [column for column in likely if rows_by_trial(column.values)]
        if rising:
            return _nearest_clock(rising, columns, measured)
    if by_sure_name:
        return by_sure_name[0]
    return candidates[0]


def _is_named_as_time(column: Column) -> bool:
    """Say whether its name says time, and its unit, if any, agrees."""
    return says_time(column.own_name) and (is_time_unit(column.unit) or not column.unit)


def _nearest_clock(clocks: list[Column], columns: Sequence[Column], measured: Column) -> Column:
    """Choose among clocks. With t1, x1, t2, x2 it is the one to the left of the measured column.

    `clocks` are the candidates among all the `columns`. Of several side by side, the best is taken.
    """
    groups = [
        list(neighbours)
        for are_clocks, neighbours in groupby(columns, key=lambda column: column in clocks)
        if are_clocks
    ]
    to_the_left = [group for group in groups if columns.index(group[0]) <= columns.index(measured)]
    nearest = to_the_left[-1] if to_the_left else groups[0]
    if len(nearest) == 1:
        return nearest[0]
    return max(nearest, key=_clock_quality)


def _clock_quality(clock: Column) -> tuple[bool, bool, int]:
    """Rank neighbouring clocks: by having a unit, by not counting ticks, and then by fineness."""
    is_in_seconds = bool(np.nanmax(clock.values) < MAX_DATE_IN_SECONDS)
    return bool(clock.unit), is_in_seconds, len(np.unique(clock.values))


def rows_by_trial(times: Array) -> list[Indices]:
    """Split a clock's `times` wherever they go back.

    Returns:
        Each trial's rows in the order of time, without gaps or lone rows that are out of order.
        The list is empty if the column is no clock.
    """
    rows = np.flatnonzero(np.isfinite(times))
    if len(rows) == 1:
        return [rows]
    steps = np.diff(times[rows])
    if not steps.any():
        return []
    if (steps <= 0).all():  # the newest is on top
        return [rows[::-1]]

    falls = np.flatnonzero(steps < 0)
    double_falls = np.count_nonzero(np.diff(falls) == 1)
    rises = np.count_nonzero(steps > 0)
    # A clock falls only between trials or at a stray row. A signal falls often, or for long.
    if double_falls > len(rows) // _ROWS_PER_DOUBLE_FALL or 2 * len(falls) > rises:
        return []
    rows = np.delete(rows, _lone_outliers(times[rows], falls))
    trial_starts = np.flatnonzero(np.diff(times[rows]) < 0) + 1
    return np.split(rows, trial_starts)


def _lone_outliers(times: Array, falls: Indices) -> Indices:
    """Find the times without which a fall would be a rise. `falls` indexes the time before each."""
    padded = np.concatenate([[-np.inf], times, [np.inf]])
    before = padded[falls]
    high = padded[falls + 1]
    low = padded[falls + 2]
    after = padded[falls + 3]
    is_spike = before < low  # so `high` alone is out of order
    is_dip = high < after  # so `low` alone is
    outliers: Indices = np.where(is_dip, falls + 1, falls)[is_spike | is_dip]
    return outliers


def trials_in(columns: Sequence[Column], clock: Column | None = None) -> list[RecordedTrial]:
    """List a recording's trials.

    Args:
        columns: All of the recording's.
        clock: The column that the user named as time, if any. It serves the runs that have it.
    """
    last_column_of = {column.run: column for column in columns}
    runs = [run for run in last_column_of if run]
    if not runs:
        runs = [""]
    trials = []
    for run in runs:
        if clock and clock.run in (run, ""):
            times = clock.values
        else:
            times = clock_of(columns, last_column_of[run]).values
        count = len(rows_by_trial(times))
        if count > 1:
            for number in range(count):
                trials.append(RecordedTrial(f"{run} {number + 1}".strip(), run, number))
        else:
            trials.append(RecordedTrial(run, run, 0))
    return trials
