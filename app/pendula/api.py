"""Pendula from Python."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.algebra.from_sympy import as_formulas
from pendula.analysis.bifurcation import Bifurcation
from pendula.analysis.lyapunov import spectrum_after
from pendula.analysis.modes import Linearisation
from pendula.analysis.section import crossings, read_section
from pendula.errors import InputError, notice
from pendula.files.output import check_text
from pendula.files.sources import open_source, save_experiment
from pendula.maps.compute import PhaseMap, compute
from pendula.maps.plan import MapPlan, notice_if_slow
from pendula.maps.sweep import Workers
from pendula.mechanics.values import Values
from pendula.simulation.document import dump, parse
from pendula.simulation.experiment import Experiment
from pendula.simulation.faults import Diverged
from pendula.simulation.revision import controlled, revised
from pendula.simulation.run import Columns, Run

__all__ = ["Diverged", "Lab", "PhaseMap", "Trajectory", "build", "load"]

Quantity = float | str  # 0.5, "-pi/2", "120deg"


def load(source: str | os.PathLike[str], /, **values: object) -> Lab:
    """A scene's name, "scene:preset", or a file that holds an experiment, with some values changed."""
    return Lab(opened(source, values))


def build(coordinates: Sequence[Any], values: Mapping[Any, object], *, title: str = "", **system: Any) -> Lab:
    """A system of your own. `system` has the keys of a [system] table, with SymPy expressions or text as formulas.

    A coordinate is a symbol, whose rate is the symbol NAME_dot, or a function of t, whose rate is its derivative.
    """
    table = as_formulas({"coordinates": coordinates} | {key: each for key, each in system.items() if each is not None})
    experiment = Experiment.typed(table, as_formulas(values), title)
    notice(*experiment.notices)
    return Lab(experiment)


def opened(source: str | os.PathLike[str], values: Values, **tables: Values) -> Experiment:
    experiment = revised(open_source(source), values, **tables)
    notice(*experiment.notices)
    return experiment


class Trajectory(Mapping[str, NDArray[np.float64]]):
    """NumPy columns by name, in the order of the CSV."""

    energy_drift: float
    """The largest energy error, in J."""
    end: Lab
    """The experiment at the last row. Running it goes on bit for bit."""

    def __init__(self, run: Run, blocks: list[Mapping[str, NDArray[np.float64]]]) -> None:
        self._columns = {name: np.concatenate([[], *(block[name] for block in blocks)]) for name in run.columns}
        self.energy_drift = run.drift
        self.end = Lab(replace(run.experiment, snapshot=run.snapshot()))

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<Trajectory of {len(self['t']):,} rows: {', '.join(self)}>"


class Lab:
    """An experiment, ready to run. It never changes. `load` makes one."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment

    def __repr__(self) -> str:
        return f"<Lab of {self._experiment.title or self._experiment.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        controller = self._experiment.controller
        return _unpickled, (dump(self._experiment), controller.source if controller else None)

    @property
    def values(self) -> Mapping[str, Any]:
        """The parameters and the start, in SI units and radians."""
        return self._experiment.values

    def set(self, /, **values: object) -> Lab:
        """A copy with some values changed."""
        experiment = revised(self._experiment, values)
        notice(*(each for each in experiment.notices if each not in self._experiment.notices))
        return Lab(experiment)

    def controlled_by(self, path: str | os.PathLike[str] | Callable[..., float]) -> Lab:
        """A copy driven by a function, or by that called `control` in a Python file, which this runs."""
        if not (callable(path) or isinstance(path, str | os.PathLike)):
            raise InputError("A controller is a function, or the path of a Python file.")
        return Lab(controlled(self._experiment, path if callable(path) else Path(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an experiment file."""
        check_text(Path(path), "an experiment", ".toml")
        save_experiment(Path(path), self._experiment)

    def run(
        self,
        time: Quantity,
        every: Quantity = 0.01,
        *,
        integrator: str | None = None,
        dt: Quantity | None = None,
        tolerance: Quantity | None = None,
        until: str | None = None,
    ) -> Trajectory:
        """Rows at 0, every, 2·every, ..., time, or up to the moment when the condition `until` comes true.

        Raises Diverged, whose `trajectory` has the rows so far.
        """
        run = Run(revised(self._experiment, run={"integrator": integrator, "dt": dt, "tolerance": tolerance}))
        return _collected(run, run.table(time, every, until))

    def map(
        self,
        *,
        size: int | str | tuple[int, int] | None = None,
        time: Quantity | None = None,
        dt: Quantity | None = None,
        x: str | tuple[str, Quantity, Quantity] | None = None,
        y: str | tuple[str, Quantity, Quantity] | None = None,
        measure: str | None = None,
        backend: str = "auto",
        precision: str | None = None,
        threads: int | None = None,
        verify: bool | None = None,
        tolerance: Quantity | None = None,
    ) -> PhaseMap:
        """A phase map. An axis is "theta1=-pi:pi" or ("theta1", -3.14, 3.14); a size is N or (W, H)."""
        settings = {
            "size": size,
            "time": time,
            "dt": dt,
            "tolerance": tolerance,
            "x": x,
            "y": y,
            "measure": measure,
            "verify": verify,
            "precision": precision,
        }
        experiment = revised(self._experiment, map=settings)
        notice_if_slow(experiment)
        return compute(MapPlan(experiment, backend, experiment.map.precision), Workers.of(threads))

    def view(self, time: Quantity | None = None) -> Any:
        """A `vispy.scene.SceneCanvas` of that moment. Its `view` is the ViewBox that holds the system."""
        from pendula.players.start import player_at  # here, since most programs draw nothing
        from pendula.render.canvas import canvas_of

        with closing(player_at(self._experiment, time)) as player:
            return canvas_of(player.picture())

    def lyapunov(self, time: Quantity) -> dict[str, NDArray[np.float64]]:
        """The "exponents", largest first, and their "uncertainty"."""
        return dict(zip(("exponents", "uncertainty"), spectrum_after(self._experiment, time), strict=True))

    def section(self, time: Quantity, at: str | None = None) -> Trajectory:
        """The rows at which a column rises through a value, as in "theta1=0", or every period, as in "t=2*pi/w"."""
        experiment = revised(self._experiment, view={"section": at})
        run = Run(experiment)
        section = read_section(experiment)
        found = _collected(run, crossings(run, section, time))
        notice(*run.doubts())
        if not len(found["t"]):
            notice(section.missed_by(run.time))
        return found

    def bifurcation(
        self,
        over: str | tuple[str, Quantity, Quantity] | None = None,
        of: str | None = None,
        *,
        at: str | None = None,
        time: Quantity | None = None,
        count: int | None = None,
    ) -> dict[str, NDArray[np.float64]]:
        """Two columns with a row for each point: the parameter, and the column `of` on the section."""
        diagram = Bifurcation(revised(self._experiment, view={"section": at}), over, of, time, count)
        columns = list(diagram.columns())
        notice(*diagram.doubts(columns))
        return diagram.table(columns)

    def linearize(
        self,
        q: ArrayLike | None = None,
        r: ArrayLike | None = None,
        *,
        input: str | Sequence[str] | None = None,
        steady: bool = False,
    ) -> dict[str, Any]:
        """What `pendula linearize --json` prints. With `steady` it is about the start as it is, not a rest."""
        found = Linearisation(self._experiment, input, steady)
        notice(*found.notices, *found.advice)
        return found.summary(q, r)


def _unpickled(text: str, controller: Path | Callable[..., float] | None) -> Lab:
    return Lab(parse(text)).controlled_by(controller) if controller else Lab(parse(text))


def _collected(run: Run, blocks: Iterator[Columns]) -> Trajectory:
    kept: list[Columns] = []
    try:
        for block in blocks:
            kept.append({name: block[name].copy() for name in run.columns})
    except Diverged as error:
        error.trajectory = Trajectory(run, kept)
        raise
    return Trajectory(run, kept)
