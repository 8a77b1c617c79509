"""Dragging a body: the coordinates that put it under the pointer, and the rates of a flick."""

import time
from contextlib import suppress
from typing import Any

import numpy as np

from pendula.algebra.graph import evaluate
from pendula.algebra.newton import least_change
from pendula.dynamics.constraints.assembly import assembly_of
from pendula.dynamics.statics.equilibrium import units_of
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.players.base import Pointer
from pendula.simulation.placing import at_rest, placed, posed_columns
from pendula.simulation.run import Run
from pendula.views.meshes import Array
from pendula.views.view import Row, View

FLICK = 0.1  # s before letting go, over which the hand's speed is taken
FASTEST = 30.0  # of any rate that a flick gives, in everyday units
_NUDGE = 1e-6
_STRIDES = np.array([0, 1, 0.5, 0.2, 0.05])


class Pose:
    """`row` is the state as it is being held. Letting go gives the experiment that starts from there."""

    def __init__(
        self, experiment: Experiment, view: View, row: Row, body: int, pointer: Pointer
    ) -> None:
        self._experiment, self._view, self._body = experiment.with_target_kept(), view, body
        self.row, self.held = row, True
        equations, system = view.equations, view.equations.system
        self._assembly = assembly_of(system) if system.is_tied or system.contacts else None
        self._names = equations.coordinate_names
        self._columns = posed_columns(equations)
        self._units = units_of(
            experiment.exact_system, experiment.parameters, [each.name for each in equations.q]
        )
        self._at_rest = at_rest(experiment)
        self._held_point = view.grip(row, body, pointer.lens.eye, pointer.lens.ray(pointer.place))
        self._grip = pointer.place - pointer.lens.project(self._held_point(row))
        self._path: list[tuple[float, Array]] = []
        (self._place,) = self._allowed(
            place := np.array([row[name] for name in self._names]), place[None]
        )
        if np.isnan(self._place).any():  # a constraint that moves was far from here at t = 0
            self._place = np.array([experiment.start[name] for name in self._names])

    def _at(self, place: Array) -> dict[str, Any]:
        return self._at_rest | dict(zip(self._names, place.T, strict=True))

    def _ways(self, place: Array) -> Array:
        """Rows of changes of the coordinates, each of about one unit, that the hand may make."""
        if self._assembly and self._view.equations.system.is_tied:
            units = dict(zip(self._view.equations.q, self._units, strict=True))
            return self._assembly.motions(
                self._at(place), np.array([*map(units.get, self._view.equations.freedoms)])
            )
        moved = [self._names.index(name) for name in self._view.moved_by(self._body) or self._names]
        return np.asarray(np.diag(self._units)[moved])

    def _allowed(self, origin: Array, places: Array) -> Array:
        return self._assembly.placed(self._at(origin), places) if self._assembly else places

    def _misses(self, places: Array, pointer: Pointer) -> Array:
        """For each row of coordinates, how far the body is from the pointer in the picture."""
        found = evaluate(self._columns.values(), self._at(places))
        rows = {
            name: np.broadcast_to(each, len(places))
            for name, each in zip(self._columns, found, strict=True)
        }
        seen = pointer.lens.project(self._held_point(rows))
        return np.asarray(
            np.nan_to_num(seen + self._grip - pointer.place, nan=9) * (pointer.lens.aspect, 1)
        )

    def move(self, pointer: Pointer) -> None:
        """Gauss-Newton steps, which change the coordinates as little as they can."""
        place = self._place
        for _ in range(20):
            ways = self._ways(place)
            bend = (
                0.2 * (-1) ** np.arange(len(ways)) @ ways
            )  # a straight arm has no slope along itself
            miss, *nudged = self._misses(np.vstack([place, place + _NUDGE * ways]), pointer)
            slopes = (np.reshape(nudged, (-1, 2)) - miss) / _NUDGE
            step = least_change(np.vstack([miss, slopes]).T, faintest=0.01) @ ways
            step /= max(1, 2 * np.abs(step / self._units).max())
            tries = self._allowed(place, place + np.vstack([_STRIDES[:, None] * step, bend, -bend]))
            distances = np.linalg.norm(self._misses(tries, pointer), axis=1)
            best = (
                distances[: len(_STRIDES)].argmin() or distances.argmin()
            )  # a bend moves all, so it comes last
            place = tries[best]
            if best == 0 or np.linalg.norm(miss) < 1e-5:
                break
        with suppress(InputError):  # beyond a formula's domain, the last good pose stays
            self.row, self._place = Run(placed(self._experiment, place, 0 * place)).now(), place
            self._path = [*self._path[-50:], (time.perf_counter(), place)]

    def release(self) -> Experiment | None:
        self.held = False
        if not self._path:
            return None
        recent = [each for each in self._path if each[0] > time.perf_counter() - FLICK]
        rates = np.zeros(len(self._names))
        if len(recent) > 1:
            (begun, first), (ended, last) = recent[0], recent[-1]
            rates = (last - first) / max(ended - begun, 0.01) / self._experiment.run.speed
        rates /= max(1, np.abs(rates / self._units).max() * self._experiment.tempo / FASTEST)
        return placed(self._experiment, self._place, rates)
