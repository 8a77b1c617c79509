"""A recording's columns as measurements in time, in SI units and radians."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pendula.errors import InputError, listed, notice, quoted
from pendula.recordings.clocks import TICKS, Trial, clock_of, stretches, trials_in
from pendula.recordings.columns import Array, Column, Indices
from pendula.recordings.headings import folded, name_and_unit, says_count, says_time, suffix_of
from pendula.recordings.recording import Recording
from pendula.recordings.units import in_si, is_time_unit, is_unit

NO_TIME = "Name the time with --time-column, or give the rows a second with --rate."
MOST_REPEATS = 0.1  # the share of rows that may have the time of the row before, and another value


class Series(NamedTuple):
    name: str
    unit: str  # SI or radians, or as written if it is not known
    written_unit: str
    factor: float  # values = written * factor
    times: Array  # seconds on the recording's own clock, strictly rising
    values: Array  # without the gaps, and not unwrapped
    first_time: float  # of the run's first row, before any cut
    bare_clock: str = (
        ""  # the name of the column of times, if that has no unit and was taken to be in seconds
    )
    may_be_centre: bool = False  # of mass, though its name's _cm was taken for centimetres


def series(
    recording: Recording,
    keys: Sequence[str],
    *,
    time_column: str = "",
    rate: float | None = None,
    begin: float | None = None,
    end: float | None = None,
    run: str = "",
) -> list[Series]:
    """A key may state a unit that the file lacks, as in "theta (deg)". With a `rate`, `time_column` counts frames."""
    if rate is not None and not 0 < rate < math.inf:
        raise InputError(f"--rate must be above 0, not {rate:g}.")
    begin, end = -math.inf if begin is None else begin, math.inf if end is None else end
    if not begin < end:
        raise InputError(f"--from must be before --to, but they are {begin:g} and {end:g} s.")
    trials = trials_in(recording.columns)
    given_clock = None
    if time_column:
        given_clock = recording.column(
            time_column, next((each.run for each in _called(trials, run)), "")
        )
        trials = trials_in(recording.columns, given_clock)
    chosen = _trial(trials, run) if run else None

    found = []
    for key in keys:
        column = _measured(recording, key, chosen.run if chosen else "")
        clock = given_clock or clock_of(recording.columns, column)
        if column.run and clock.run not in (column.run, ""):
            raise InputError(
                f"{quoted(clock.name)} is not the time of {quoted(column.name)}. Choose one run with --run."
            )
        if rate and not time_column:
            # A first column that says nothing may be an angle that wraps, so it parts runs only if asked.
            is_used = (
                _is_time(clock)
                or _is_count(clock, column)
                or (chosen and chosen.label != chosen.run)
            )
            rows, times = _counted(
                clock, column, _rows(clock, column, chosen, trials) if is_used else None, rate
            )
        else:
            rows, times = _timed(
                clock, column, _rows(clock, column, chosen, trials), time_column, rate
            )
        is_bare = not (rate or _unit(clock, time_column))
        cut = _cut(column, key, times, column.values[rows], begin, end)
        found.append(cut._replace(bare_clock=clock.name if is_bare else ""))
    return found


def _called(trials: list[Trial], run: str) -> list[Trial]:
    """By its label; else by its place, or by the number that its label ends in."""
    return [each for each in trials if folded(each.label) == folded(run)][:1] or [
        each
        for place, each in enumerate(trials, 1)
        if run.strip() in (str(place), *re.findall(r"\d+$", each.label))
    ]


def _trial(trials: list[Trial], run: str) -> Trial:
    if len(found := _called(trials, run)) == 1:
        return found[0]
    if found:
        raise InputError(
            f"--run {run} could be any of {_some(found)}. Give the whole label.", name=run
        )
    choices = (
        f"Choose from {_some(trials)}."
        if len(trials) > 1
        else "The recording has only one: leave out --run."
    )
    raise InputError(f"There is no run {quoted(run)}. {choices}", name=run)


def _some(trials: list[Trial]) -> str:
    labels = [quoted(each.label) for each in trials]
    return listed(labels if len(labels) < 13 else [*labels[:3], f"so on to {labels[-1]}"])


def _measured(recording: Recording, key: str, run: str) -> Column:
    column = recording.column(key, run)
    if run and column.run not in (run, "") and name_and_unit(key)[0].isdecimal():
        raise InputError(
            f"Column {key} is in the run {quoted(column.run)}, not in {quoted(run)}. "
            f"Give its name, {quoted(column.own_name)}, or its number as `pendula data` shows it."
        )
    if not np.isfinite(column.values).any():
        raise InputError(f"The column {quoted(column.name)} has no numbers.", name=key)
    return column


def _rows(
    clock: Column, measured: Column, chosen: Trial | None, trials: list[Trial]
) -> Indices | None:
    """Those of the chosen trial, or None if the clock is none."""
    parts = stretches(clock.values)
    if len(parts) < 2:
        return parts[0] if parts else None
    among = [each for each in trials if each.run == measured.run] or trials
    if chosen is None or chosen not in among or chosen.number >= len(parts):
        raise InputError(
            f"The recording holds {len(parts):,} runs, since {quoted(clock.name)} goes back at row "
            f"{parts[1][0] + 1:,}. Choose one with --run: {_some(among)}."
        )
    return parts[chosen.number]


def _counted(
    clock: Column, measured: Column, rows: Indices | None, rate: float
) -> tuple[Indices, Array]:
    """Rows at an even rate. Where frames are numbered, those that were dropped still take their time."""
    if rows is not None and _is_count(clock, measured):
        if _counts_rows(frames := clock.values[rows]):
            return rows, (frames - frames[0]) / rate
        notice(
            f"--rate counts rows. If it counts what {quoted(clock.name)} does, name that with --time-column too."
        )
    if rows is not None and len(stretches(clock.values)) > 1:
        rows = np.arange(rows[0], rows[-1] + 1)
    else:
        rows = np.arange(len(clock.values))[:: -1 if rows is not None and rows[0] > rows[-1] else 1]
    return rows, np.arange(len(rows)) / rate


def _is_time(clock: Column) -> bool:
    return says_time(clock.own_name) or is_time_unit(clock.unit)


def _is_count(clock: Column, measured: Column) -> bool:
    if _is_time(clock) or clock is measured:
        return False
    return says_count(clock.own_name) or _counts_rows(clock.values[np.isfinite(clock.values)])


def _counts_rows(values: Array) -> bool:
    steps = np.diff(values)
    return _are_whole(values) and len(steps) > 0 and bool(steps.min() > 0 and np.median(steps) == 1)


def _are_whole(values: Array) -> bool:
    return bool((values == np.round(values)).all())


def _timed(
    clock: Column, measured: Column, rows: Indices | None, key: str, rate: float | None
) -> tuple[Indices, Array]:
    """`key` is what the user called the clock, if they named it."""
    name, unit = quoted(clock.name), _unit(clock, key)
    says_so = bool(key) or _is_time(clock)
    subject = (
        f"The column {name}"
        if says_so
        else f"No column says that it is time, and the first, {name},"
    )
    if clock is measured and not key:
        raise InputError(f"{subject} is the measured column itself. {NO_TIME}")
    if rows is None or (rows[0] > rows[-1] and not says_so):
        raise InputError(f"{subject} does not rise. {NO_TIME}")
    if not key and _is_count(clock, measured):
        raise InputError(f"{subject} counts frames or rows. {NO_TIME}")
    times = clock.values[rows]
    if not rate and not is_time_unit(unit):
        _check_seconds(clock, times, unit, subject, key)
    is_lost = np.isfinite(measured.values)
    is_lost[np.concatenate(stretches(clock.values))] = False
    if lost := np.count_nonzero(is_lost):
        first = f"row {is_lost.argmax() + 1:,}" + (f" and {lost - 1:,} more" if lost > 1 else "")
        notice(f"The time {name} is missing or out of order in {first}, which is left out.")
    return rows, times / rate if rate else times * in_si(unit).factor


def _check_seconds(clock: Column, times: Array, unit: str, subject: str, key: str) -> None:
    """Time without a unit is in seconds, unless it looks like frames or a computer's ticks."""
    state = f"State its unit, as in --time-column {quoted(f'{clock.name} (ms)')} or (s), or give --rate."
    if unit:
        raise InputError(
            f"{subject} is in {quoted(unit)}, which is not a unit of time. {NO_TIME if is_unit(unit) else state}"
        )
    if len(times) > 1 and (_are_whole(times) or times[0] > TICKS):
        if not key and not _counts_rows(times):
            raise InputError(
                f"{subject} has no unit, and its numbers could be seconds or milliseconds. {state}"
            )
        notice(f"{quoted(clock.name)} has no unit, and is taken to be in seconds.")


def _unit(column: Column, key: str) -> str:
    """The key's unit fills in for one that the file lacks, or that was only inferred from the name."""
    name, stated = name_and_unit(key)
    if not stated or folded(key) in (folded(column.name), folded(column.own_name)):
        return column.unit
    if not is_unit(column.unit) or suffix_of(column.own_name)[1] == column.unit:
        if stated != column.unit and not is_unit(stated):
            raise InputError(
                f"{quoted(stated)} is not a unit that Pendula knows. Scale {quoted(name)} in the formula."
            )
        return stated
    if in_si(stated) != in_si(column.unit):
        raise InputError(
            f"The file gives {quoted(column.name)} in {column.unit}, not in {stated}. Leave the unit out."
        )
    return column.unit


def _cut(
    column: Column, key: str, times: Array, written: Array, begin: float, end: float
) -> Series:
    unit = in_si(written_unit := _unit(column, key))
    if may_be_centre := written_unit == "cm" and column.own_name.endswith("_cm") and "(" not in key:
        notice(
            f"{quoted(column.name)} is taken to be in centimetres. If it is not, call it '{column.name} (m)'."
        )
    slack = 4 * np.spacing(np.abs(times))  # 700 ms is not quite 0.7 s
    kept = np.isfinite(written) & (times + slack >= begin) & (times - slack <= end)
    if not kept.any():
        raise InputError(
            f"{quoted(column.name)} has no numbers between --from and --to. "
            f"The recording's own clock goes from {times[0]:.12g} to {times[-1]:.12g} s."
        )
    moments, values = _once_each(column, times[kept], written[kept])
    found = Series(
        column.name,
        unit.symbol,
        written_unit,
        unit.factor,
        moments,
        values * unit.factor,
        float(times[0]),
    )
    return found._replace(may_be_centre=may_be_centre)


def _once_each(column: Column, times: Array, values: Array) -> tuple[Array, Array]:
    is_repeat = np.diff(times) == 0
    if not is_repeat.any():
        return times, values
    first = f"{times[is_repeat.argmax()]:.12g} s"
    if np.count_nonzero(is_repeat & (np.diff(values) != 0)) > max(1, MOST_REPEATS * len(times)):
        raise InputError(
            f"{quoted(column.name)} often has several values at one time, as at {first}. "
            "If the clock is too coarse, give --rate. If they are of different things, give each a column."
        )
    notice(
        f"{quoted(column.name)} has several rows at one time, as at {first}. Their mean is used."
    )
    moments, starts, counts = np.unique(times, return_index=True, return_counts=True)
    return moments, np.add.reduceat(values, starts) / counts
