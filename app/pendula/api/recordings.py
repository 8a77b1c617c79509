"""A recording's columns, in Python."""

from pendula.api.checks import PathLike, check_texts, path_of
from pendula.api.tables import FixedTable
from pendula.errors import InputError, notice
from pendula.files.output import TABLE, writing
from pendula.files.tables import write_recording
from pendula.progress import progress_bar
from pendula.recordings.reading import read_recording
from pendula.recordings.recording import Array, Recording


class Measurements(FixedTable):
    """NumPy columns by name, as written, with NaN for gaps. `Lab.fit` takes it, and knows its units."""

    def __init__(self, recording: Recording) -> None:
        super().__init__({each.name: each.values for each in recording.columns})
        self._recording = recording

    def __repr__(self) -> str:
        headings = ", ".join(each.heading for each in self._recording.columns)
        return f"<Measurements of {self._recording.rows:,} rows: {headings}>"

    def __missing__(self, name: object) -> Array:  # type: ignore[override]
        """Any key that `fit` would take."""
        try:
            return self._recording.column(str(name)).values
        except InputError as error:
            raise KeyError(str(error)) from None

    @property
    def units(self) -> dict[str, str]:
        """By name, as written."""
        return {each.name: each.unit for each in self._recording.columns}

    @property
    def runs(self) -> list[str]:
        """The tracks, sheets or trials to choose from, if there are several."""
        return list(self._recording.runs)

    def save(self, path: PathLike) -> None:
        """Write the CSV of `pendula data`."""
        with writing(path_of(path), TABLE, self._recording.path) as file:
            write_recording(file, self._recording)


def read_data(path: PathLike, *, encoding: str | None = None) -> Measurements:
    """A recording's columns, from text, a workbook, phyphox's zip or Tracker's .trk.

    `encoding` names the code page of text that is not Unicode, such as "cp1251".
    """
    check_texts(encoding=encoding)
    with progress_bar("Reading") as progress:
        recording = read_recording(path_of(path), progress, encoding or "")
    notice(*recording.notices)
    return Measurements(recording)
