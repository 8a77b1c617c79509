"""A recording's columns as measurements in time, in SI units and radians."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pendula.recordings.headings import name_and_unit, says_time
from pendula.recordings.recording import Array, Recording
from pendula.recordings.units import in_si


class Series(NamedTuple):
    name: str
    unit: str  # SI or radians, or as written if it is not known
    written_unit: str
    factor: float  # values = written * factor
    times: Array  # seconds on the recording's own clock, rising
    values: Array  # without the gaps, and not unwrapped
    first_time: float  # of the run's first row, before any cut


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
    clock = next((each for each in recording.columns if says_time(each.name)), recording.columns[0])
    clock = recording.column(time_column) if time_column else clock
    times = np.arange(recording.rows) / rate if rate else clock.values * in_si(clock.unit).factor
    inside = (times >= (-np.inf if begin is None else begin)) & (times <= (np.inf if end is None else end))
    found = []
    for key in keys:
        column = recording.column(key)
        unit = in_si(written := column.unit or name_and_unit(key)[1])
        kept = inside & np.isfinite(column.values)
        values = column.values[kept] * unit.factor
        found.append(Series(column.name, unit.symbol, written, unit.factor, times[kept], values, float(times[0])))
    return found
