"""The plane of a plot's two axes: where a state lies in it, and which start lies at a point of it."""

from dataclasses import replace
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import Node, stacked, variable
from pendula.algebra.newton import newton
from pendula.dynamics.derivation import derive
from pendula.dynamics.rows import KINETIC, MOMENTUM, POTENTIAL, key
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.model.system import System
from pendula.plots.plot import Ends, Quantity
from pendula.simulation.run import Array

Box = tuple[Ends, Ends]  # across, and up


@lru_cache(maxsize=32)
def _formulas(system: System) -> dict[str, Node]:
    """By column."""
    equations = derive(system)
    energies = {KINETIC: equations.kinetic, POTENTIAL: equations.energy - equations.kinetic}
    return (
        equations.columns
        | energies
        | {key(MOMENTUM, i): each for i, each in enumerate(equations.momenta)}
    )


@lru_cache(maxsize=32)
def _start_names(system: System) -> dict[str, str]:
    """By column, the start value that sets it: itself, or a momentum's rate."""
    equations = derive(system)
    momenta = equations.partners.values() if system.is_lagrangian and not system.chart else ()
    return {name: name for name in equations.shown} | {
        key(MOMENTUM, i): name for i, name in enumerate(momenta)
    }


@lru_cache(maxsize=32)
def _with_slopes(system: System, columns: tuple[str, ...]) -> list[Node]:
    unknowns = [variable(_start_names(system)[each]) for each in columns]
    formulas = [_formulas(system)[each] for each in columns]
    return [entry for each in formulas for entry in (each, *gradient(each, unknowns))]


class Plane:
    """Its points have angles in degrees, and within ±180 if a whole turn changes nothing."""

    def __init__(self, experiment: Experiment, x: Quantity, y: Quantity) -> None:
        self.experiment, self.columns = experiment, (x.column, y.column)
        self.factors = np.array([180 / np.pi if each.unit == "°" else 1.0 for each in (x, y)])
        self.wraps = (self.factors != 1) & experiment.scene.is_periodic
        self.names = [_start_names(experiment.system).get(each, "") for each in self.columns]

    @property
    def formulas(self) -> list[Node]:
        return [_formulas(self.experiment.system)[each] for each in self.columns]

    @property
    def has_starts(self) -> bool:
        """Whether a point of it sets two of the start's values."""
        return all(self.names) and self.names[0] != self.names[1]

    @property
    def is_whole(self) -> bool:
        """Whether a point of it is a whole state, as it is for one coordinate."""
        system = self.experiment.system
        return (
            self.has_starts
            and len(derive(system).variables) == 2
            and not (system.chart or system.is_tied)
        )

    def points(self, xs: Array, ys: Array) -> Array:
        """A row for each pair of values of the two columns."""
        return np.column_stack([self._along(0, xs), self._along(1, ys)])

    def _along(self, axis: int, values: Array) -> Array:
        shown: Array = values * self.factors[axis]
        return shown - 360 * np.round(shown / 360) if self.wraps[axis] else shown

    def path(self, xs: Array, ys: Array) -> tuple[Array, Array]:
        """With a break wherever an angle wraps."""
        x, y = self._along(0, xs), self._along(1, ys)
        turns = [np.round(each / (2 * np.pi)) for each in compress((xs, ys), self.wraps)]
        if not turns:
            return x, y
        gaps = np.flatnonzero(np.diff(turns).any(axis=0)) + 1
        return np.insert(x, gaps, np.nan), np.insert(y, gaps, np.nan)

    def states(self, points: Array, time: float = 0.0) -> dict[str, Any]:
        """The parameters and the start, with an entry for each point in the two values that it sets. NaN for none."""
        experiment, wanted = self.experiment, points / self.factors
        known = {
            **experiment.parameters,
            **{each.name: 0.0 for each in derive(experiment.system).memory},
            "t": time,
        }

        def rows_at(guesses: Array) -> Array:
            state = known | dict(zip(self.names, guesses.T, strict=True))
            rows = stacked(
                _with_slopes(experiment.system, self.columns), state, (len(points),)
            ).reshape(-1, 2, 3)
            rows[..., 0] -= wanted
            return np.asarray(rows / np.abs(rows[..., 1:]).max(axis=-1, keepdims=True))

        found = wanted
        if tuple(self.names) != self.columns:  # a momentum, from its rate
            found = np.where(np.equal(self.names, self.columns), wanted, 0)
            for turns in (1, 10):  # the first is enough if the energy is quadratic in the rates
                with np.errstate(all="ignore"):
                    found, _ = newton(rows_at, found, turns)
                    is_met = np.abs(rows_at(found)[..., 0]) <= 1e-8 * np.abs(found).max()
                if is_met.all():
                    break
            found = np.where(is_met.all(axis=1, keepdims=True), found, np.nan)
        return known | dict(zip(self.names, found.T, strict=True))

    def start_at(self, x: float, y: float) -> Experiment:
        """The rest of the start stays as it is, as far as any constraints allow. Raises InputError."""
        state = self.states(np.array([[x, y]]))
        start = {name: float(state[name][0]) for name in self.names}
        if not np.isfinite([*start.values()]).all():
            raise InputError("No motion has that momentum there.")
        asked = replace(self.experiment, snapshot=None).changed(start)
        return asked.changed(asked.start)  # as assembled, so that there is nothing to tell
