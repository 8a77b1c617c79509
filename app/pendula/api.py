"""Pendula from Python."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.files.output import check_output
from pendula.files.sources import open_source, save_experiment
from pendula.maps.compute import PhaseMap, compute
from pendula.maps.plan import MapPlan
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Diverged, Run

__all__ = ["Diverged", "Lab", "PhaseMap", "Trajectory", "load"]

Quantity = float | str  # 0.5, "-pi/2", "120deg"


def load(source: str | os.PathLike[str], /, **values: object) -> Lab:
    """A scene's name, "scene:preset", or a file that holds an experiment, with some values changed."""
    return Lab(open_source(source).changed(values))


def given(**settings: object) -> dict[str, object]:
    """The settings that override an experiment's."""
    return {name: value for name, value in settings.items() if value is not None}


class Trajectory(Mapping[str, NDArray[np.float64]]):
    """NumPy columns by name, in the order of the CSV."""

    energy_drift: float
    """The largest energy error, in J."""
    end: Lab
    """The experiment at the last row. Running it goes on bit for bit."""

    def __init__(self, run: Run, blocks: list[Mapping[str, NDArray[np.float64]]]) -> None:
        self._columns = {name: np.concatenate([block[name] for block in blocks]) for name in run.columns}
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

    @property
    def values(self) -> Mapping[str, Any]:
        """The parameters and the start, in SI units and radians."""
        return self._experiment.values

    def set(self, /, **values: object) -> Lab:
        """A copy with some values changed."""
        return Lab(self._experiment.changed(values))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an experiment file."""
        check_output(Path(path))
        save_experiment(Path(path), self._experiment)

    def run(
        self,
        time: Quantity,
        every: Quantity = 0.01,
        *,
        integrator: str | None = None,
        dt: Quantity | None = None,
        tolerance: Quantity | None = None,
    ) -> Trajectory:
        """Rows at 0, every, 2·every, ..., time. Raises Diverged, whose `trajectory` has the rows so far."""
        run = Run(self._experiment.changed(run=given(integrator=integrator, dt=dt, tolerance=tolerance)))
        blocks: list[Mapping[str, NDArray[np.float64]]] = []
        try:
            for block in run.table(time, every):
                blocks.append({name: block[name].copy() for name in run.columns})
        except Diverged as error:
            error.trajectory = Trajectory(run, blocks)
            raise
        return Trajectory(run, blocks)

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
        precision: str = "auto",
        threads: int | None = None,
        verify: bool | None = None,
    ) -> PhaseMap:
        """A phase map. An axis is "theta1=-pi:pi" or ("theta1", -3.14, 3.14); a size is N or (W, H)."""
        settings = given(size=size, time=time, dt=dt, x=x, y=y, measure=measure, verify=verify)
        return compute(MapPlan(self._experiment.changed(map=settings), backend, precision), threads)
