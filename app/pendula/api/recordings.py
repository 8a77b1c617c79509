"""Measured data: reading a recording, and fitting a system to one."""

from collections.abc import Callable, Mapping, Set
from typing import Any

from pendula.api.arguments import PathLike, check_texts, names_of, path_of, wrong_type
from pendula.api.tables import FixedTable
from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.files.output import TABLE, writing
from pendula.files.tables import write_recording
from pendula.fitting.fit import Fit, fit
from pendula.progress import progress_bar
from pendula.recordings.columns import Array
from pendula.recordings.reading import read_and_report
from pendula.recordings.recording import Recording


class Measurements(FixedTable):
    """A recording's columns by name, from `read_data`.

    The numbers are as they were written, with NaN for gaps. `Lab.fit` takes it and knows its units.
    """

    def __init__(self, recording: Recording) -> None:
        super().__init__({column.name: column.values for column in recording.columns})
        self._recording = recording

    def __repr__(self) -> str:
        headings = ", ".join(column.heading for column in self._recording.columns)
        return f"<Measurements of {self._recording.rows:,} rows: {headings}>"

    def __missing__(self, name: object) -> Array:  # type: ignore[override]
        """Find a column by any name that `fit` would take, such as its number."""
        try:
            return self._recording.column(str(name)).values
        except InputError as error:
            raise KeyError(str(error)) from None

    @property
    def units(self) -> dict[str, str]:
        """Each column's unit, as it was written."""
        return {column.name: column.unit for column in self._recording.columns}

    @property
    def runs(self) -> list[str]:
        """The tracks, sheets or trials to choose from, if there are several."""
        return list(self._recording.runs)

    def save(self, path: PathLike) -> None:
        """Write the columns as plain CSV, with their units.

        Args:
            path: The .csv to write.
        """
        with writing(path_of(path), TABLE, self._recording.path) as file:
            write_recording(file, self._recording)


def read_data(path: PathLike, *, encoding: str | None = None) -> Measurements:
    """Read a recording's columns.

    Args:
        path: Text such as CSV, a workbook, MATLAB's .mat, phyphox's zip or Tracker's .trk.
        encoding: The code page of text that is not Unicode, such as "cp1251".

    Returns:
        NumPy columns by name, with `units`, `runs`, `to_pandas()` and `save(path)`.
    """
    check_texts(encoding=encoding)
    return Measurements(read_and_report(path_of(path), encoding))


def run_fit(experiment: Experiment, read: Callable[[], Recording]) -> Fit:
    """Fit an experiment to a recording, with a progress bar and notices.

    Args:
        experiment: The system, with the fit's settings.
        read: Reads the recording, which may take a while too.
    """
    with progress_bar("Fitting") as progress:
        recording = read()
        notice(*recording.notices)
        result = fit(experiment, recording, progress)
    notice(*result.notices)
    return result


def match_setting(match: Any) -> list[str] | None:
    """Turn Python's argument `match` into the setting, a list of "COLUMN=FORMULA"."""
    if match is None:
        return None
    if isinstance(match, Mapping):
        check_texts(**{f"match {column}": formula for column, formula in match.items()})
        return [f"{column}={formula or ''}" for column, formula in match.items()]
    if not isinstance(match, str | list | tuple):
        raise wrong_type("match", match, "a dictionary of formulas by column")
    return names_of("match", match)


def free_setting(free: Any) -> str | None:
    """Turn Python's argument `free` into the setting, which has commas between the names."""
    if free is None:
        return None
    if isinstance(free, Set | Mapping):
        free = list(free)
    return ",".join(names_of("free", free))
