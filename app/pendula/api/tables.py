"""Results that are columns by name. They are dictionaries, since pandas takes any other mapping for a list of names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from pendula.analysis.bifurcation import Bifurcation
from pendula.analysis.section import section_points
from pendula.api.checks import PathLike, advice, check_texts, names_of, path_of
from pendula.api.plots import Plotted, axes_for, labels_of
from pendula.dynamics.derivation import derive
from pendula.errors import InputError, PendulaError, unknown
from pendula.files.output import FIGURE, TABLE, Work, check_output, writing
from pendula.files.tables import write_table
from pendula.simulation.run import ROWS_AT_ONCE, Array, Columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pendula.api.lab import Lab

MOST_PLOTTED = 200  # runs


class Table(dict[str, Array], Plotted):
    _source: Lab

    def __missing__(self, name: object) -> NoReturn:
        raise KeyError(str(unknown("column", str(name), self)))

    def to_pandas(self) -> Any:
        """A DataFrame with the CSV's columns."""
        try:
            import pandas
        except ModuleNotFoundError:
            raise PendulaError(f"A DataFrame cannot be made yet. {advice('pandas')}") from None
        return pandas.DataFrame(self._flat())

    def save(self, path: PathLike) -> None:
        """Write the command's CSV."""
        columns = self._flat()
        rows = [
            slice(i, i + ROWS_AT_ONCE)
            for i in range(0, max(map(len, columns.values())), ROWS_AT_ONCE)
        ]
        with writing(path_of(path), TABLE, self._work) as file:
            write_table(
                file,
                list(columns),
                ({name: each[some] for name, each in columns.items()} for some in rows),
            )

    @property
    def _work(self) -> Work:
        """What it was made from."""
        return self._source._experiment

    def _flat(self) -> Columns:
        return self


class FixedTable(Table):
    """One whose columns cannot be added to or replaced."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(
            f"A {type(self).__name__} cannot be changed. Change a copy, from dict() or to_pandas()."
        )

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict.__new__, (type(self),), {"_columns": dict(self), **vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        dict.update(self, state["_columns"])
        vars(self).update({name: each for name, each in state.items() if name != "_columns"})


class Trajectory(FixedTable):
    """NumPy columns by name, in the order of the CSV."""

    energy_drift: float
    """The largest energy error, in J."""
    end: Lab
    """The experiment at the last row. Running it goes on bit for bit."""

    def __init__(self, columns: Columns, energy_drift: float, end: Lab) -> None:
        super().__init__(columns)
        self.energy_drift, self.end = energy_drift, end

    def __repr__(self) -> str:
        return f"<Trajectory of {len(self['t']):,} rows: {', '.join(self)}>"

    def plot(
        self, y: str | list[str] | None = None, x: str | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """Columns against another, by default the coordinates against time. Returns Matplotlib's axes."""
        return _plot_lines(self.end, self, y, x, ax)

    @property
    def _work(self) -> Work:
        return self.end._experiment


class Crossings(Trajectory):
    """A section's rows. `source` holds its axes and its orbits' starts."""

    def __init__(self, path: Trajectory, source: Lab) -> None:
        super().__init__(path, path.energy_drift, path.end)
        self._source = source

    def plot(
        self, y: str | list[str] | None = None, x: str | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """Dots on the section's own axes, or on these, with angles within ±π. Returns Matplotlib's axes."""
        from pendula.plots.user_axes import draw_dots

        experiment = self._source._experiment
        (up, *others), x = _chosen(
            self, experiment.section.y if y is None else y, experiment.section.x if x is None else x
        )
        if others:
            raise InputError("a section's colours are its orbits, so it plots one column.", key="y")
        labels = labels_of(experiment, self)
        draw_dots(axes := axes_for(ax), labels[x], labels[up], self._orbits((x, up)))
        return axes

    def save(self, path: PathLike) -> None:
        """Write the command's CSV, or its figure as .png, .svg or .pdf."""
        from pendula.export.figures import save_section

        file = path_of(path)
        if check_output(file, [TABLE, FIGURE], self._work) is TABLE:
            return super().save(file)
        experiment = self._source._experiment
        save_section(file, experiment, self._orbits((experiment.section.x, experiment.section.y)))

    def _orbits(self, axes: tuple[str, str]) -> list[Array]:
        experiment = self._source._experiment
        points = section_points(experiment, axes, self)
        if experiment.section.orbits == 1:
            return [points]
        return [
            points[self["orbit"] == number]
            for number in range(int(self["orbit"].max(initial=0)) + 1)
        ]


class Ensemble(FixedTable):
    """NumPy columns by name, each of shape (runs, rows)."""

    diverged: Array
    """For each run, the time at which it stopped, or NaN if it did not. Its values are NaN from then on."""

    def __init__(self, columns: Columns, diverged: Array, source: Lab) -> None:
        super().__init__(columns)
        self.diverged, self._source = diverged, source

    def __repr__(self) -> str:
        (runs, rows), stopped = self["t"].shape, np.count_nonzero(~np.isnan(self.diverged))
        faults = f", {stopped:,} diverged" if stopped else ""
        return f"<Ensemble of {runs:,} runs of {rows:,} rows{faults}: {', '.join(self)}>"

    def plot(
        self, y: str | list[str] | None = None, x: str | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """As for a Trajectory, with a faint line for each run, or for 200 of them. Returns Matplotlib's axes."""
        some = slice(None, None, -(-len(self.diverged) // MOST_PLOTTED))
        return _plot_lines(
            self._source, {name: column[some] for name, column in self.items()}, y, x, ax
        )

    def _flat(self) -> Columns:
        """One run after another, with a first column that numbers them."""
        runs, rows = self["t"].shape
        numbers: Any = np.repeat(np.arange(runs), rows)
        return {"run": numbers} | {name: column.ravel() for name, column in self.items()}


class Diagram(Table):
    """A bifurcation diagram: the parameter and one column, with a row for each point. A sweep adds its direction."""

    def __init__(self, columns: Mapping[str, Array], source: Lab) -> None:
        super().__init__(columns)
        self._source = source

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Its dots. Returns Matplotlib's axes."""
        from pendula.plots.user_axes import draw_dots

        diagram = Bifurcation(self._source._experiment)
        labels = labels_of(diagram.experiment, (names := (diagram.span.name, diagram.of)))
        points = np.column_stack([self[name] for name in diagram.names])
        rows = diagram.groups(self)
        groups, key = [points[each] for each in rows.values()], [*rows] if len(rows) > 1 else []
        draw_dots(axes := axes_for(ax), labels[names[0]], labels[names[1]], groups, key)
        return axes

    def save(self, path: PathLike) -> None:
        """Write the command's CSV, or its figure as .png, .svg or .pdf."""
        from pendula.export.figures import save_bifurcation

        file = path_of(path)
        if check_output(file, [TABLE, FIGURE], self._work) is TABLE:
            return super().save(file)
        save_bifurcation(file, Bifurcation(self._source._experiment), self)


def _chosen(columns: Columns, y: object, x: object) -> tuple[list[str], str]:
    check_texts(x=x)
    if not (names := names_of("y", y)):
        raise InputError("name a column to plot.", key="y")
    for name in {*names, str(x)} - columns.keys():
        raise unknown("column", name, columns)
    return names, str(x)


def _plot_lines(source: Lab, columns: Columns, y: object, x: object, ax: Axes | None) -> Axes:
    from pendula.plots.user_axes import draw_lines

    experiment = source._experiment
    up = derive(experiment.system).coordinate_names if y is None else y
    (names, across), labels = (
        _chosen(columns, up, "t" if x is None else x),
        labels_of(experiment, columns),
    )
    draw_lines(
        axes := axes_for(ax),
        (labels[across], columns[across]),
        [(labels[name], columns[name]) for name in names],
    )
    return axes
