"""The potential energy over one or two coordinates, and the period of a motion in one."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.algebra.graph import Node, stacked, substituted, walk
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import TIME
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import Array

AGREEMENT = 2e-5  # between two quadratures, for a period to be given


class Period(NamedTuple):
    time: float
    is_turn: bool  # it goes over the top, and round and round


class Potential:
    """The energy at rest. In a turning frame that is the effective potential. Raises InputError if there is none."""

    def __init__(self, experiment: Experiment) -> None:
        equations, system = derive(experiment.system), experiment.system
        self.names, self._partners = equations.coordinate_names, list(equations.partners.values())
        if not equations.has_energy:
            raise InputError("This system has no energy, and so no potential to draw.")
        if system.is_tied or len(self.names) > 2:
            raise InputError(
                "The potential is drawn for one or two coordinates, without constraints or free bodies."
            )
        repeats = experiment.scene.is_periodic and not experiment.run.small_angle
        self.wraps = [repeats and name in equations.angles for name in self.names]

        def shown(formula: Node) -> Node:
            return substituted(formula, equations.start)

        self._energy, self._kinetic = shown(equations.energy), shown(equations.kinetic)
        self._rate = shown(equations.slopes[equations.q[0]])
        self._known: dict[str, Any] = {
            **experiment.parameters,
            **dict.fromkeys(self._partners, 0.0),
            "t": 0.0,
        }
        self.is_timeless = TIME not in walk([self._energy])
        # Time may cancel, as it does on a turning hoop. So that is tried in motion.
        times = experiment.scales.time * np.array([0, 0.37, 4.1, 110])
        units = experiment.scales.units
        moving = self._known | {
            name: each + 0.37 * units.get(name, 1) for name, each in experiment.start.items()
        }
        energies = stacked([self._energy], moving | {"t": times}, times.shape)
        self.is_steady = bool(np.ptp(energies) <= 1e-12 * np.abs(energies).max())
        self._has_period = len(self.names) == 1 and self.is_steady and not system.contacts

    def _value(
        self, formula: Node, places: Sequence[ArrayLike], others: Mapping[str, Any]
    ) -> Array:
        inputs = {**self._known, **dict(zip(self.names, places, strict=True)), **others}
        return stacked([formula], inputs, np.shape(places[0]))[..., 0]

    def at(self, *places: ArrayLike, time: float | None = None) -> Array:
        return self._value(self._energy, places, {} if time is None else {"t": time})

    def period(
        self, place: float, energy: float, span: tuple[float, float], time: float = 0.0
    ) -> Period | None:
        """Of the motion through this place without friction or drive, if that turns back within the span."""
        if not self._has_period:
            return None
        self._known["t"] = time
        low, high = (place - math.tau, place + math.tau) if self.wraps[0] else span
        ends = [self._turning_point(place, end, energy) for end in (low, high)]
        is_turn = self.wraps[0] and math.isnan(ends[0])
        coarse, fine = (
            self._time(None if is_turn else ends, energy, count) for count in (200, 601)
        )
        return Period(fine, is_turn) if abs(fine - coarse) < AGREEMENT * fine else None

    def _turning_point(self, place: float, end: float, energy: float) -> float:
        """The first on the way to `end`, by ever finer grids."""
        for turn in range(6):
            grid = np.linspace(place, end, 1001)
            barred = np.flatnonzero(~(self.at(grid[1:]) <= energy))
            if not len(barred):
                return end if turn else math.nan
            place, end = grid[barred[0]], grid[barred[0] + 1]
        return place

    def _time(self, ends: Sequence[float] | None, energy: float, count: int) -> float:
        """∮ dq / q̇. Between turning points q is taken as a cosine, which leaves a smooth and periodic integrand."""
        phases = (np.arange(count) + 0.5) * math.pi / count
        if ends is None:
            places, slopes = 2 * phases, np.ones(count)
        else:
            half = (ends[1] - ends[0]) / 2
            places, slopes = ends[0] + half * (1 - np.cos(phases)), half * np.sin(phases)
        (partner,) = self._partners
        with np.errstate(all="ignore"):
            spare = energy - self.at(places)
            partners = np.sqrt(spare / self._value(self._kinetic, [places], {partner: 1.0}))
            for sign in (
                1,
                -1,
            ):  # that holds only if the kinetic energy is a square, unlike a relativistic one
                reached = self._value(self._energy, [places], {partner: sign * partners})
                if not np.abs(reached - energy).max() < 1e-6 * spare.max():
                    return math.nan
            return float(
                math.tau
                * np.mean(slopes / np.abs(self._value(self._rate, [places], {partner: partners})))
            )
