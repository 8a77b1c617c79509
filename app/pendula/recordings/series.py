"""A recording's columns as measurements in time, in SI units and radians.

For each column, `series` finds its clock and the rows of the chosen trial. It takes their times
from the clock or from a given rate, cuts them to the chosen interval, and converts the units.
Where the time could be read in two ways, it asks.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pendula.errors import InputError, Message, Setting, listed, notice, quoted
from pendula.recordings.clocks import (
    MAX_DATE_IN_SECONDS,
    RecordedTrial,
    clock_of,
    rows_by_trial,
    trials_in,
)
from pendula.recordings.columns import Array, Column, Indices
from pendula.recordings.headings import (
    folded,
    name_and_unit,
    says_count,
    says_time,
    split_unit_suffix,
)
from pendula.recordings.recording import Recording
from pendula.recordings.units import in_si, is_time_unit, is_unit

# The fraction of rows that may have the time of the row before, and another value.
MAX_REPEATED_TIMES = 0.1
MAX_LISTED_TRIALS = 12

_TIME_COLUMN = Setting("time_column")
_RATE = Setting("rate")
_RUN = Setting("run")
_BEGIN = Setting("begin")
_END = Setting("end")
_NAME_THE_TIME = Message(
    "Name the time with ", _TIME_COLUMN, ", or give the rows a second with ", _RATE, "."
)


class MeasuredSeries(NamedTuple):
    """One measured quantity in time.

    Attributes:
        name: Its column's.
        unit: SI or radians, or as written if it is not known.
        written_unit: As the file or the user gave it.
        factor: What the written numbers were multiplied by, to give `values`.
        times: Seconds on the recording's own clock, strictly rising.
        values: One for each time. There are no gaps, and angles are not unwrapped.
        first_time: Of the trial's first row, before any cut.
        bare_clock: The name of the column of times, if it has no unit and was taken for seconds.
        may_be_centre: Whether the _cm that ends its name, which was taken for centimetres, could
            mean a centre of mass.
    """

    name: str
    unit: str
    written_unit: str
    factor: float
    times: Array
    values: Array
    first_time: float
    bare_clock: str = ""
    may_be_centre: bool = False


class _TrialChoice(NamedTuple):
    """All of a recording's `trials`, and the one that the user has `chosen`, if any."""

    trials: list[RecordedTrial]
    chosen: RecordedTrial | None


def series(
    recording: Recording,
    keys: Sequence[str],
    *,
    time_column: str = "",
    rate: float | None = None,
    begin: float | None = None,
    end: float | None = None,
    run: str = "",
) -> list[MeasuredSeries]:
    """Give some of a recording's columns as series in time.

    Args:
        recording: The measured data.
        keys: The columns' names or numbers. One may state a unit that the file lacks, as in
            "theta (deg)".
        time_column: The key of the times. By default they are found. With a `rate`, it
            counts frames.
        rate: Rows or frames a second, in place of any times.
        begin: The first time to use, in seconds on the recording's clock.
        end: The last.
        run: The label or number of a trial, if the recording has several.
    """
    if rate is not None and not 0 < rate < math.inf:
        raise InputError(Message(_RATE, f" must be above 0, not {rate:g}."))
    interval = _checked_interval(begin, end)
    named_clock = _named_clock(recording, time_column, run) if time_column else None
    trials = trials_in(recording.columns, named_clock)
    choice = _TrialChoice(trials, _one_trial(trials, run) if run else None)

    results = []
    for key in keys:
        column = _measured_column(recording, key, choice.chosen.run if choice.chosen else "")
        clock = named_clock if named_clock else clock_of(recording.columns, column)
        _check_same_run(clock, column)
        if rate and not time_column:
            rows, times = _times_from_rate(clock, column, choice, rate)
        else:
            rows, times = _times_from_clock(clock, column, choice, time_column, rate)
        is_clock_bare = not (rate or _unit_of(clock, time_column))
        result = _cut_and_converted(column, key, rows, times, interval)
        results.append(result._replace(bare_clock=clock.name if is_clock_bare else ""))
    return results


def _checked_interval(begin: float | None, end: float | None) -> tuple[float, float]:
    """Give the first and last time to use, with infinity for an end that was not given."""
    if begin is None:
        begin = -math.inf
    if end is None:
        end = math.inf
    if not begin < end:
        raise InputError(
            Message(_BEGIN, " must be before ", _END, f", but they are {begin:g} and {end:g} s.")
        )
    return begin, end


# Choosing the trial and the columns


def _named_clock(recording: Recording, time_column: str, run: str) -> Column:
    """Find the column that the user named as time, preferring that of the run that they chose.

    `time_column` is its name or number, and `run` the label or number of a trial, or "".
    """
    called = _trials_called(trials_in(recording.columns), run)
    return recording.column(time_column, called[0].run if called else "")


def _trials_called(trials: list[RecordedTrial], name: str) -> list[RecordedTrial]:
    """Find the trial with this label. Failing that, find those with this place or last number."""
    for trial in trials:
        if folded(trial.label) == folded(name):
            return [trial]
    numbered = []
    for place, trial in enumerate(trials, 1):
        numbers = [str(place), *re.findall(r"\d+$", trial.label)]
        if name.strip() in numbers:
            numbered.append(trial)
    return numbered


def _one_trial(trials: list[RecordedTrial], name: str) -> RecordedTrial:
    """Find the one trial that the user means, or raise InputError."""
    called = _trials_called(trials, name)
    if len(called) == 1:
        return called[0]
    if called:
        advice = f" could be any of {_labels_of(called)}. Give the whole label."
        raise InputError(Message(Setting("run", name), advice), name=name)
    if len(trials) > 1:
        advice = f"Choose from {_labels_of(trials)}."
    else:
        advice = Message("The recording has only one: leave out ", _RUN, ".")
    raise InputError(Message(f"There is no run {quoted(name)}. ", advice), name=name)


def _labels_of(trials: list[RecordedTrial]) -> str:
    """List the trials' labels for a message: only the first few and the last, if they are many."""
    labels = [quoted(trial.label) for trial in trials]
    if len(labels) > MAX_LISTED_TRIALS:
        labels = [*labels[:3], f"so on to {labels[-1]}"]
    return listed(labels)


def _measured_column(recording: Recording, key: str, run: str) -> Column:
    """Find a column that has numbers. One that is given by number must be in the chosen run."""
    column = recording.column(key, run)
    name, _ = name_and_unit(key)
    if run and column.run not in (run, "") and name.isdecimal():
        raise InputError(
            f"Column {key} is in the run {quoted(column.run)}, not in {quoted(run)}. "
            f"Give its name, {quoted(column.own_name)}, or its number as `pendula data` shows it."
        )
    if not column.has_numbers:
        raise InputError(f"The column {quoted(column.name)} has no numbers.", name=key)
    return column


def _check_same_run(clock: Column, measured: Column) -> None:
    """Refuse a `clock` that belongs to another run than the `measured` column does."""
    if measured.run and clock.run not in (measured.run, ""):
        fault = f"{quoted(clock.name)} is not the time of {quoted(measured.name)}."
        raise InputError(Message(fault, " Choose one run with ", _RUN, "."))


def _rows_of_trial(clock: Column, measured: Column, choice: _TrialChoice) -> Indices | None:
    """Give the chosen trial's rows in the order of time, or None if the column is no clock.

    Trials lie one below another where the `clock` goes back. If there are several, raises
    InputError unless `choice` has one of those in the `measured` column's run.
    """
    by_trial = rows_by_trial(clock.values)
    if not by_trial:
        return None
    if len(by_trial) == 1:
        return by_trial[0]

    options = [trial for trial in choice.trials if trial.run == measured.run]
    if not options:
        options = choice.trials
    chosen = choice.chosen
    if chosen is None or chosen not in options or chosen.number >= len(by_trial):
        second_start = by_trial[1][0] + 1
        raise InputError(
            Message(
                f"The recording holds {len(by_trial):,} runs, since {quoted(clock.name)} "
                f"goes back at row {second_start:,}. Choose one with ",
                _RUN,
                f": {_labels_of(options)}.",
            )
        )
    return by_trial[chosen.number]


# Times from a rate


def _times_from_rate(
    clock: Column, measured: Column, choice: _TrialChoice, rate: float
) -> tuple[Indices, Array]:
    """Give the rows to use, and their times in seconds at so many rows a second.

    Where frames are numbered, those that were dropped still take their time.

    `clock` is the column that looks most like time, which may only count frames. It serves to part
    the trials, of which `choice` has the user's.
    """
    is_count = _is_count(clock, measured)
    # A first column that says nothing may be an angle that wraps, so it parts trials only if asked.
    # A trial's label differs from its run just if it is one of several, one below another.
    is_asked = choice.chosen is not None and choice.chosen.label != choice.chosen.run
    trial_rows = None
    if _is_time(clock) or is_count or is_asked:
        trial_rows = _rows_of_trial(clock, measured, choice)

    if trial_rows is not None and is_count:
        frames = clock.values[trial_rows]
        if _counts_rows(frames):
            return trial_rows, (frames - frames[0]) / rate
        notice(
            Message(
                _RATE,
                f" counts rows. If it counts what {quoted(clock.name)} does, name that with ",
                _TIME_COLUMN,
                " too.",
            )
        )
    rows = _unbroken_rows(clock, trial_rows)
    return rows, np.arange(len(rows)) / rate


def _unbroken_rows(clock: Column, trial_rows: Indices | None) -> Indices:
    """Give every row of a trial in the order of time, even where its clock has a gap or a fault.

    `trial_rows` are those of its rows that have a good time, in that order. With None, the whole
    column is one trial.
    """
    all_rows = np.arange(len(clock.values))
    if trial_rows is None:
        return all_rows
    if len(rows_by_trial(clock.values)) > 1:
        return np.arange(trial_rows[0], trial_rows[-1] + 1)
    if trial_rows[0] > trial_rows[-1]:  # the newest is on top
        return all_rows[::-1]
    return all_rows


def _is_time(clock: Column) -> bool:
    """Say whether a column's name or unit says that it is time."""
    return says_time(clock.own_name) or is_time_unit(clock.unit)


def _is_count(clock: Column, measured: Column) -> bool:
    """Say whether the supposed clock counts frames or rows, by its name or its numbers."""
    if _is_time(clock) or clock is measured:
        return False
    return says_count(clock.own_name) or _counts_rows(clock.values[np.isfinite(clock.values)])


def _counts_rows(values: Array) -> bool:
    """Say whether these are whole numbers that always rise, and usually by one."""
    if len(values) < 2 or not _are_whole(values):
        return False
    steps = np.diff(values)
    return bool(steps.min() > 0 and np.median(steps) == 1)


def _are_whole(values: Array) -> bool:
    return bool((values == np.round(values)).all())


# Times from a clock


def _times_from_clock(
    clock: Column, measured: Column, choice: _TrialChoice, time_column: str, rate: float | None
) -> tuple[Indices, Array]:
    """Give the rows to use, and their times in seconds. With a rate, the clock counts frames.

    `time_column` is what the user called the clock, or "" if it was found.
    """
    rows = _rows_of_trial(clock, measured, choice)
    unit = _unit_of(clock, time_column)
    is_named = bool(time_column)
    if clock is measured and not is_named:
        raise _clock_fault(clock, is_named, "is the measured column itself")
    may_fall = is_named or _is_time(clock)  # as when the newest is on top
    if rows is None or (rows[0] > rows[-1] and not may_fall):
        raise _clock_fault(clock, is_named, "does not rise")
    if not is_named and _is_count(clock, measured):
        raise _clock_fault(clock, is_named, "counts frames or rows")

    readings = clock.values[rows]
    if not rate and not is_time_unit(unit):
        _check_may_be_seconds(clock, readings, unit, is_named)
    _notice_untimed_rows(clock, measured)
    if rate:
        return rows, readings / rate
    return rows, readings * in_si(unit).factor


def _clock_fault(
    clock: Column, is_named: bool, fault: str, advice: Message = _NAME_THE_TIME
) -> InputError:
    """Make the error for a clock that cannot be used. `is_named` if the user chose it."""
    if is_named or _is_time(clock):
        subject = f"The column {quoted(clock.name)}"
    else:
        subject = f"No column says that it is time, and the first, {quoted(clock.name)},"
    return InputError(Message(f"{subject} {fault}. ", advice))


def _check_may_be_seconds(clock: Column, readings: Array, unit: str, is_named: bool) -> None:
    """Refuse a clock with no unit of time, if it has another, or looks like a computer's ticks.

    `readings` are its numbers, and `unit` is as written, or "". Whole or huge numbers could be
    milliseconds. They pass, with a notice, if the user chose the clock (`is_named`) or they rise by
    ones.
    """
    state_unit = Message(
        "State its unit, as in ",
        Setting("time_column", f"{clock.name} (ms)"),
        " or (s), or give ",
        _RATE,
        ".",
    )
    if unit:
        fault = f"is in {quoted(unit)}, which is not a unit of time"
        raise _clock_fault(clock, is_named, fault, _NAME_THE_TIME if is_unit(unit) else state_unit)
    if len(readings) > 1 and (_are_whole(readings) or readings[0] > MAX_DATE_IN_SECONDS):
        if not is_named and not _counts_rows(readings):
            fault = "has no unit, and its numbers could be seconds or milliseconds"
            raise _clock_fault(clock, is_named, fault, state_unit)
        notice(f"{quoted(clock.name)} has no unit, and is taken to be in seconds.")


def _notice_untimed_rows(clock: Column, measured: Column) -> None:
    """Give notice of measurements that are in no trial, as their time is missing or wrong."""
    is_lost = np.isfinite(measured.values)
    is_lost[np.concatenate(rows_by_trial(clock.values))] = False
    count = np.count_nonzero(is_lost)
    if not count:
        return
    where = f"row {is_lost.argmax() + 1:,}"
    if count > 1:
        where += f" and {count - 1:,} more"
    notice(
        f"The time {quoted(clock.name)} is missing or out of order in {where}, which is left out."
    )


# Values


def _unit_of(column: Column, key: str) -> str:
    """Give a column's unit. One stated in the key fills in for one that is missing or a guess.

    `key` is what the user called the column, such as "theta (deg)". A unit that was taken from the
    end of the column's name is a guess. Raises InputError if the stated unit is unknown, or
    contradicts the file's.
    """
    name, stated = name_and_unit(key)
    is_just_its_name = folded(key) in (folded(column.name), folded(column.own_name))
    if not stated or is_just_its_name:
        return column.unit
    _, unit_in_name = split_unit_suffix(column.own_name)
    if not is_unit(column.unit) or column.unit == unit_in_name:
        if stated != column.unit and not is_unit(stated):
            raise InputError(
                f"{quoted(stated)} is not a unit that Pendula knows. "
                f"Scale {quoted(name)} in the formula."
            )
        return stated
    if in_si(stated) != in_si(column.unit):
        raise InputError(
            f"The file gives {quoted(column.name)} in {column.unit}, not in {stated}. "
            "Leave the unit out."
        )
    return column.unit


def _cut_and_converted(
    column: Column, key: str, rows: Indices, times: Array, interval: tuple[float, float]
) -> MeasuredSeries:
    """Make the series of those rows that have a number, and whose times are within the interval.

    `key` is what the user called the column, and may state a unit. `times` has a time in seconds
    for each of `rows`. The values are converted to SI.
    """
    written_unit = _unit_of(column, key)
    # A name such as x_cm could mean the centre of mass, unless the user has stated a unit.
    may_be_centre = written_unit == "cm" and column.own_name.endswith("_cm") and "(" not in key
    if may_be_centre:
        notice(
            f"{quoted(column.name)} is taken to be in centimetres. "
            f"If it is not, call it '{column.name} (m)'."
        )

    begin, end = interval
    written = column.values[rows]
    slack = 4 * np.spacing(np.abs(times))  # 700 ms is not quite 0.7 s
    is_kept = np.isfinite(written) & (times + slack >= begin) & (times - slack <= end)
    if not is_kept.any():
        raise InputError(
            Message(
                f"{quoted(column.name)} has no numbers between ",
                _BEGIN,
                " and ",
                _END,
                f". The recording's own clock goes from {times[0]:.12g} to {times[-1]:.12g} s.",
            )
        )
    distinct_times, values = _one_value_a_time(column, times[is_kept], written[is_kept])

    unit = in_si(written_unit)
    return MeasuredSeries(
        name=column.name,
        unit=unit.symbol,
        written_unit=written_unit,
        factor=unit.factor,
        times=distinct_times,
        values=values * unit.factor,
        first_time=float(times[0]),
        may_be_centre=may_be_centre,
    )


def _one_value_a_time(column: Column, times: Array, values: Array) -> tuple[Array, Array]:
    """Average the rows that share a time. If many do, with different values, that is refused."""
    is_repeat = np.diff(times) == 0
    if not is_repeat.any():
        return times, values
    name = quoted(column.name)
    first = f"{times[is_repeat.argmax()]:.12g} s"
    conflicts = np.count_nonzero(is_repeat & (np.diff(values) != 0))
    if conflicts > max(1, MAX_REPEATED_TIMES * len(times)):
        raise InputError(
            Message(
                f"{name} often has several values at one time, as at {first}. "
                "If the clock is too coarse, give ",
                _RATE,
                ". If they are of different things, give each a column.",
            )
        )
    notice(f"{name} has several rows at one time, as at {first}. Their mean is used.")
    distinct_times, starts, counts = np.unique(times, return_index=True, return_counts=True)
    return distinct_times, np.add.reduceat(values, starts) / counts
