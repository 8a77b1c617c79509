"""Dragging a body: the coordinates that put it under the pointer, and the rates of a flick."""

import time
from contextlib import suppress

import numpy as np

from pendula.algebra.angles import principal
from pendula.algebra.graph import evaluate, stacked, substitute
from pendula.algebra.newton import least_change
from pendula.errors import InputError
from pendula.mechanics.equilibrium import units_of
from pendula.players.base import Pointer
from pendula.render.meshes import Array
from pendula.render.view import Row, View
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Run

FLICK = 0.1  # s before letting go, over which the hand's speed is taken
FASTEST = 30.0  # of any rate that a flick gives, in everyday units
_NUDGE = 1e-6
_STRIDES = np.array([0, 1, 0.5, 0.2, 0.05])


class Pose:
    """`row` is the state as it is being held. Letting go gives the experiment that starts from there."""

    def __init__(self, experiment: Experiment, view: View, row: Row, body: int, pointer: Pointer) -> None:
        self._experiment, self._view, self._body = experiment, view, body
        self.row, self.held = row, True
        equations = view.equations
        self._names = equations.coordinate_names
        self._free = np.eye(len(self._names))[[self._names.index(name) for name in view.moved_by(body) or self._names]]
        self._columns = substitute(equations.columns | equations.drawn, equations.start)
        self._columns.pop("energy", None)
        self._units = units_of(experiment.exact_system, experiment.parameters, [each.name for each in equations.q])
        self._free *= self._units
        self._at_rest = {**experiment.parameters, **dict.fromkeys(equations.shown, 0.0), "t": 0.0}
        self._place = np.array([row[name] for name in self._names])
        self._grip = pointer.place - pointer.lens.project(view.bodies(row)[body])
        self._path: list[tuple[float, Array]] = []

        self._low, self._high = np.full((2, len(self._names)), [[-np.inf], [np.inf]])

    def _misses(self, places: Array, pointer: Pointer) -> Array:
        """For each row of coordinates, how far the body is from the pointer in the picture."""
        found = evaluate(self._columns.values(), {**self._at_rest, **dict(zip(self._names, places.T, strict=True))})
        rows = {name: np.broadcast_to(each, len(places)) for name, each in zip(self._columns, found, strict=True)}
        seen = pointer.lens.project(self._view.bodies(rows)[self._body])
        return np.asarray(np.nan_to_num(seen + self._grip - pointer.place, nan=9) * (pointer.lens.aspect, 1))

    def move(self, pointer: Pointer) -> None:
        """Gauss-Newton steps, which change the coordinates as little as they can."""
        place = self._place
        bend = 0.2 * (-1) ** np.arange(len(self._free)) @ self._free  # a straight arm has no slope along itself
        for _ in range(20):
            miss, *nudged = self._misses(np.vstack([place, place + _NUDGE * self._free]), pointer)
            step = least_change(np.vstack([miss, (np.array(nudged) - miss) / _NUDGE]).T, faintest=0.01) @ self._free
            step /= max(1, 2 * np.abs(step / self._units).max())
            tries = np.clip(place + np.vstack([_STRIDES[:, None] * step, bend, -bend]), self._low, self._high)
            best = np.linalg.norm(self._misses(tries, pointer), axis=1).argmin()
            place = tries[best]
            if best == 0 or np.linalg.norm(miss) < 1e-5:
                break
        with suppress(InputError):  # beyond a formula's domain, the last good pose stays
            self.row, self._place = Run(self._starting(place, 0 * place)).now(), place
            self._path = [*self._path[-50:], (time.monotonic(), place)]

    def _starting(self, place: Array, rates: Array) -> Experiment:
        angles = np.isin(self._names, self._view.equations.angles) & self._experiment.scene.is_periodic
        place = np.where(angles, principal(place), place)
        equations = self._view.equations
        if not equations.system.is_lagrangian:  # a Hamiltonian's flick is in momenta
            rates = rates[: len(equations.inertias)] * stacked(
                equations.inertias, self._at_rest | dict(zip(self._names, place, strict=True))
            )
        return self._experiment.changed(dict(zip(equations.shown, [*place, *np.nan_to_num(rates)], strict=True)))

    def release(self) -> Experiment | None:
        self.held = False
        if not self._path:
            return None
        recent = [each for each in self._path if each[0] > time.monotonic() - FLICK]
        rates = np.zeros(len(self._names))
        if len(recent) > 1:
            (begun, first), (ended, last) = recent[0], recent[-1]
            rates = (last - first) / max(ended - begun, 0.01) / self._experiment.run.speed
        return self._starting(
            self._place, rates / max(1, np.abs(rates / self._units).max() * self._experiment.tempo / FASTEST)
        )
