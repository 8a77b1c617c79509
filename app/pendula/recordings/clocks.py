"""Which column is time, and where one trial ends and the next begins."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pendula.recordings.columns import Array, Column, Indices
from pendula.recordings.headings import says_time
from pendula.recordings.units import is_time_unit

TICKS = 1e11  # a date that is larger is not in seconds


class Trial(NamedTuple):
    label: str  # as --run takes it
    run: str  # of its columns
    number: int  # among those that lie one below another, from 0


def clock_of(columns: Sequence[Column], measured: Column) -> Column:
    """The column that says that it is time, else the first, in the same run or shared by all runs."""
    own = [each for each in columns if each.run == measured.run]
    near = [
        each
        for each in columns
        if each.run in (measured.run, "") and np.isfinite(each.values).any()
    ] or own
    named = [
        each
        for each in near
        if says_time(each.own_name) and (is_time_unit(each.unit) or not each.unit)
    ]
    # A bare T may be a temperature, and a unit alone may be a period's.
    surely = [each for each in named if each.unit or each.own_name != "T"]
    for likely in (surely, [each for each in near if is_time_unit(each.unit)], named):
        if rising := [each for each in likely if stretches(each.values)]:
            return _nearest(rising, columns, measured)
    return (surely or near)[0]


def _nearest(clocks: list[Column], columns: Sequence[Column], measured: Column) -> Column:
    """With t1, x1, t2, x2 it is the one to the left. Of neighbours, it is the surer and the finer."""
    groups = [[*group] for is_clock, group in groupby(columns, clocks.__contains__) if is_clock]
    left = [group for group in groups if columns.index(group[0]) <= columns.index(measured)]
    if len(group := left[-1] if left else groups[0]) == 1:
        return group[0]
    return max(
        group,
        key=lambda each: (
            bool(each.unit),
            np.nanmax(each.values) < TICKS,
            len(np.unique(each.values)),
        ),
    )


def stretches(times: Array) -> list[Indices]:
    """Each trial's rows in the order of time, without lone rows that are out of order. Empty if it is no clock."""
    rows = np.flatnonzero(np.isfinite(times))
    steps = np.diff(times[rows])
    if not steps.any():
        return [rows] if len(rows) == 1 else []
    if (steps <= 0).all():  # the newest is on top
        return [rows[::-1]]
    falls = np.flatnonzero(steps < 0)
    if (np.diff(falls) == 1).sum() > len(rows) // 200 or 2 * len(falls) > np.count_nonzero(
        steps > 0
    ):
        return []
    around = np.concatenate([[-np.inf], times[rows], [np.inf]])
    is_spike, is_dip = around[falls] < around[falls + 2], around[falls + 1] < around[falls + 3]
    rows = np.delete(rows, np.where(is_dip, falls + 1, falls)[is_spike | is_dip])
    return np.split(rows, np.flatnonzero(np.diff(times[rows]) < 0) + 1)


def trials_in(columns: Sequence[Column], clock: Column | None = None) -> list[Trial]:
    last_of = {each.run: each for each in columns}
    trials = []
    for run in [each for each in last_of if each] or [""]:
        its_clock = clock if clock and clock.run in (run, "") else clock_of(columns, last_of[run])
        if (count := len(stretches(its_clock.values))) > 1:
            trials += [Trial(f"{run} {number + 1}".strip(), run, number) for number in range(count)]
        else:
            trials.append(Trial(run, run, 0))
    return trials
