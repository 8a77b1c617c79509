"""Results that are columns by name.

They are dictionaries, since pandas takes any other mapping for a list of names.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from pendula.analysis.bifurcation import Bifurcation
from pendula.analysis.section import section_points
from pendula.api.arguments import Amount, PathLike, check_texts, install_advice, names_of, path_of
from pendula.api.holder import ExperimentHolder
from pendula.api.plotting import Plottable, axes_for, labels_of
from pendula.dynamics.derivation import derive
from pendula.errors import InputError, PendulaError, unknown
from pendula.experiment.experiment import Experiment
from pendula.experiment.paper import notice_no_figure
from pendula.experiment.revision import revised
from pendula.files.output import FIGURE, TABLE, check_output, writing
from pendula.files.tables import write_table
from pendula.simulation.run import Array, Columns
from pendula.simulation.times import ROWS_AT_ONCE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PLOTTED_RUNS = 200
MIN_ROWS_FOR_SPACING = 2000


class ResultTable(dict[str, Array], Plottable):
    """NumPy columns by name, which can be saved and handed to pandas."""

    _source: ExperimentHolder  # what it was made from

    def __missing__(self, name: object) -> NoReturn:
        raise KeyError(str(unknown("column", str(name), self)))

    @property
    def _experiment(self) -> Experiment:
        return self._source._experiment

    def to_pandas(self) -> Any:
        """Make a pandas DataFrame, with the same columns as the CSV."""
        try:
            import pandas
        except ModuleNotFoundError:
            advice = install_advice("pandas")
            raise PendulaError(f"A DataFrame cannot be made yet. {advice}") from None
        return pandas.DataFrame(self._flat())

    def save(self, path: PathLike) -> None:
        """Write the columns as CSV, as the command does.

        Args:
            path: The .csv to write.
        """
        columns = self._flat()
        with writing(path_of(path), TABLE, self._experiment) as file:
            write_table(file, list(columns), _in_blocks(columns))

    def _flat(self) -> Columns:
        """Give the columns as one-dimensional arrays."""
        return self


def _in_blocks(columns: Columns) -> Iterator[Columns]:
    """Cut the columns into blocks of rows, so that little of the text is in memory at once."""
    rows = max(len(column) for column in columns.values())
    for first in range(0, rows, ROWS_AT_ONCE):
        yield {name: column[first : first + ROWS_AT_ONCE] for name, column in columns.items()}


class FigureTable(ResultTable):
    """A table that can be saved as a figure too."""

    def save(
        self, path: PathLike, *, width: str | None = None, font_size: Amount | None = None
    ) -> None:
        """Write the columns as CSV, or a figure that `load` opens again.

        A run's figure has the experiment's plots. That of a section or a diagram has its points.

        Args:
            path: A .csv, or a .png, .svg or .pdf.
            width: A figure's width on paper, such as "86mm".
            font_size: Its type, in points.
        """
        file = path_of(path)
        experiment = revised(self._experiment, figure={"width": width, "font_size": font_size})
        if check_output(file, [TABLE, FIGURE], experiment) is TABLE:
            notice_no_figure(width=width, font_size=font_size)
            super().save(file)
        else:
            self._save_figure(file, experiment)

    def _save_figure(self, path: Path, experiment: Experiment) -> None:
        raise NotImplementedError


class FixedTable(ResultTable):
    """A table whose columns cannot be added to or replaced."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(
            f"A {type(self).__name__} cannot be changed. Change a copy, from dict() or to_pandas()."
        )

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would otherwise set the items one by one, which is refused.
        return _filled, (type(self), dict(self)), vars(self)


def _filled(kind: type[FixedTable], columns: Columns) -> FixedTable:
    """Make a table of this kind that has its columns, but not yet its attributes."""
    table = dict.__new__(kind)
    dict.update(table, columns)
    return table


class Motion(FixedTable):
    """Columns that are plotted as lines."""

    def plot(
        self, y: str | list[str] | None = None, x: str | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """Plot columns against another, in SI units and radians.

        Args:
            y: A column's name, or a list of them. By default, the coordinates.
            x: The column across. By default, the time.
            ax: Matplotlib's axes to draw on. By default, those of a new figure.

        Returns:
            The axes.
        """
        from pendula.plots.user_axes import draw_lines

        if y is None:
            y = list(derive(self._experiment.system).coordinate_names)
        if x is None:
            x = "t"
        names = _checked_columns(self, y, x)
        columns = self._plotted()
        labels = labels_of(self._experiment, columns)
        lines = [(labels[name], columns[name]) for name in names]
        axes = axes_for(ax)
        draw_lines(axes, (labels[x], columns[x]), lines)
        return axes

    def _plotted(self) -> Columns:
        """Give as much of the columns as is worth drawing."""
        return self


class RunRows(Motion, FigureTable):
    """The rows of one run. Its experiment is that from which the run began."""

    def _save_figure(self, path: Path, experiment: Experiment) -> None:
        from pendula.export.run_figure import RunFigure

        times = self["t"]
        if not len(times):
            raise InputError("This run has no rows to draw.")
        end = float(times[-1])
        every = None
        # A curve through few rows would have corners, so it gets points of its own.
        if len(times) > MIN_ROWS_FOR_SPACING:
            every = (end - experiment.start_time) / (len(times) - 1)
        last_row = {name: column[-1] for name, column in self.items()}
        RunFigure(experiment, end, every).save(path, end, last_row)


class SectionPoints(RunRows):
    """The rows of a Poincaré section. Its experiment has the section's axes and starts."""

    def plot(
        self, y: str | list[str] | None = None, x: str | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """Plot the crossings as dots, with a colour for each orbit, and angles within ±π.

        Args:
            y: The column up the plot. By default, the section's own.
            x: The column across it. By default, the section's own.
            ax: Matplotlib's axes to draw on. By default, those of a new figure.

        Returns:
            The axes.
        """
        from pendula.plots.user_axes import draw_dots

        if y is None:
            y = self._experiment.section.y
        if x is None:
            x = self._experiment.section.x
        names = _checked_columns(self, y, x)
        if len(names) > 1:
            raise InputError("a section's colours are its orbits, so it plots one column.", key="y")
        labels = labels_of(self._experiment, self)
        axes = axes_for(ax)
        draw_dots(axes, labels[x], labels[names[0]], self._points_by_orbit(x, names[0]))
        return axes

    def _save_figure(self, path: Path, experiment: Experiment) -> None:
        from pendula.export.figures import save_section

        orbits = self._points_by_orbit(experiment.section.x, experiment.section.y)
        save_section(path, experiment, orbits)

    def _points_by_orbit(self, x: str, y: str) -> list[Array]:
        """Give an array of (points, 2) for each orbit, from the columns named `x` and `y`."""
        points = section_points(self._experiment, (x, y), self)
        if self._experiment.section.orbits == 1:
            return [points]
        count = int(self["orbit"].max(initial=0)) + 1
        return [points[self["orbit"] == number] for number in range(count)]


class Ensemble(Motion):
    """Many runs, from `Lab.ensemble`: NumPy columns by name, each of shape (runs, rows).

    `plot` draws a faint line for each run, or for 200 of them. `save` and `to_pandas` give one run
    after another, numbered in a first column, "run".

    Attributes:
        diverged: For each run, the time at which it stopped, or NaN if it did not. Its values are
            NaN from then on.
    """

    def __init__(self, columns: Columns, diverged: Array, source: ExperimentHolder) -> None:
        super().__init__(columns)
        self.diverged = diverged
        self._source = source

    def __repr__(self) -> str:
        runs, rows = self["t"].shape
        stopped = np.count_nonzero(~np.isnan(self.diverged))
        faults = f", {stopped:,} diverged" if stopped else ""
        return f"<Ensemble of {runs:,} runs of {rows:,} rows{faults}: {', '.join(self)}>"

    def _plotted(self) -> Columns:
        """Give every nth run, so that there are at most MAX_PLOTTED_RUNS."""
        stride = math.ceil(len(self.diverged) / MAX_PLOTTED_RUNS)
        return {name: column[::stride] for name, column in self.items()}

    def _flat(self) -> Columns:
        """Give the runs end to end, after a first column, "run", that numbers them."""
        runs, rows = self["t"].shape
        numbers: Any = np.repeat(np.arange(runs), rows)
        return {"run": numbers} | {name: column.ravel() for name, column in self.items()}


class Diagram(FigureTable):
    """A bifurcation diagram, from `Lab.bifurcation`: NumPy columns, with a row for each point.

    The first column is the parameter, and the second what was observed. A sweep up and down adds
    "direction", which is 1 or -1. If some runs have not settled, "settled" is 0 for their points.
    """

    def __init__(self, columns: Mapping[str, Array], source: ExperimentHolder) -> None:
        super().__init__(columns)
        self._source = source

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Plot the diagram's dots.

        Args:
            ax: Matplotlib's axes to draw on. By default, those of a new figure.

        Returns:
            The axes.
        """
        from pendula.plots.user_axes import draw_dots

        diagram = Bifurcation(self._experiment)
        labels = labels_of(diagram.experiment, (diagram.span.name, diagram.of))
        points = np.column_stack([self[name] for name in diagram.names])
        # The groups are drawn differently: the sweeps up and down, and runs that have not settled.
        rows_by_group = diagram.groups(self)
        groups = [points[rows] for rows in rows_by_group.values()]
        key = list(rows_by_group) if len(groups) > 1 else []
        axes = axes_for(ax)
        draw_dots(axes, labels[diagram.span.name], labels[diagram.of], groups, key)
        return axes

    def _save_figure(self, path: Path, experiment: Experiment) -> None:
        from pendula.export.figures import save_bifurcation

        save_bifurcation(path, Bifurcation(experiment), self)


def _checked_columns(columns: Columns, y: object, x: str) -> list[str]:
    """Check that the arguments of `plot` name columns, and give `y` as a list."""
    check_texts(x=x)
    names = names_of("y", y)
    if not names:
        raise InputError("name a column to plot.", key="y")
    for name in [*names, x]:
        if name not in columns:
            raise unknown("column", name, columns)
    return names
