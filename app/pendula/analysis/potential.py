"""The potential energy over one or two coordinates, and the period of a motion in one.

    period = ∮ dq / q̇,    where the energy E fixes q̇ at each q

Between two turning points, q is taken as a cosine of a phase. That leaves a smooth and periodic
integrand, for which the midpoint rule converges quickly (Gauss-Chebyshev quadrature).
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.algebra.graph import Node, stacked, substituted, walk
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import TRIAL_TIMES
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.points import Array
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment

# A period is given only if quadratures with these numbers of points agree to that fraction.
COARSE_POINTS = 200
FINE_POINTS = 601
AGREEMENT = 2e-5

# The search for a turning point. Each grid covers one cell of the last.
GRID_POINTS = 1001
GRID_COUNT = 6


class Period(NamedTuple):
    """The period of a motion in one coordinate.

    Attributes:
        time: In seconds.
        is_rotation: Whether it goes round and round over the top, and does not swing to and fro.
    """

    time: float
    is_rotation: bool


class Potential:
    """The energy at rest of an `experiment`. In a turning frame that is the effective potential.

    Attributes:
        names: The names of its one or two coordinates.
        wraps: For each of those, whether a whole turn changes nothing.
        is_timeless: Whether time is absent from the energy's formula.
        is_steady: Whether the energy does not change with time. Time may cancel in the formula.

    Raises:
        InputError: If the system has no potential that can be drawn.
    """

    def __init__(self, experiment: Experiment) -> None:
        system = experiment.system
        equations = derive(system)
        self.names = equations.coordinate_names
        if not equations.has_energy:
            raise InputError("This system has no energy, and so no potential to draw.")
        if system.is_constrained or len(self.names) > 2:
            raise InputError(
                "The potential is drawn for one or two coordinates, without constraints or free "
                "bodies."
            )
        repeats = experiment.scene.is_periodic and not experiment.run.small_angle
        self.wraps = [repeats and name in equations.angles for name in self.names]

        # These are in the variables that users see, whatever chart the system is integrated in.
        self._energy = substituted(equations.energy, equations.start)
        self._kinetic = substituted(equations.kinetic, equations.start)
        self._first_rate = substituted(equations.rhs[equations.q[0]], equations.start)

        self._partners = list(equations.partners.values())  # the rates or momenta
        no_motion = dict.fromkeys(self._partners, 0.0)
        self._at_rest: dict[str, Any] = {**experiment.parameters, **no_motion, "t": 0.0}
        self.is_timeless = TIME not in walk([self._energy])
        self.is_steady = self._is_constant_in_time(experiment)
        self._has_period = len(self.names) == 1 and self.is_steady and not system.has_impacts

    def _is_constant_in_time(self, experiment: Experiment) -> bool:
        """Try the energy at a few times, at a state in motion. On a turning hoop, time cancels."""
        scales = experiment.scales
        # An arbitrary offset keeps clear of special states, such as a rest.
        moving = {
            name: value + 0.37 * scales.units.get(name, 1)
            for name, value in experiment.start.items()
        }
        point = {**self._at_rest, **moving, "t": scales.time * TRIAL_TIMES}
        energies = stacked([self._energy], point, TRIAL_TIMES.shape)
        return bool(np.ptp(energies) <= 1e-12 * np.abs(energies).max())

    def _evaluate(
        self, formula: Node, coordinates: Sequence[ArrayLike], others: Mapping[str, Any]
    ) -> Array:
        """Evaluate a formula at these coordinates. It is at rest, unless `others` say otherwise."""
        point = {**self._at_rest, **dict(zip(self.names, coordinates, strict=True)), **others}
        return stacked([formula], point, np.shape(coordinates[0]))[..., 0]

    def at(self, *coordinates: ArrayLike, time: float | None = None) -> Array:
        """Give the potential energy.

        Args:
            *coordinates: An array of values for each coordinate, all of one shape.
            time: In seconds. By default it is the time last given to `period`, or else 0.
        """
        others = {} if time is None else {"t": time}
        return self._evaluate(self._energy, coordinates, others)

    def period(
        self, place: float, energy: float, span: tuple[float, float], time: float = 0.0
    ) -> Period | None:
        """Find the period of a motion in the one coordinate, without friction or drive.

        Args:
            place: A value of the coordinate that the motion passes through.
            energy: The motion's total energy.
            span: The range in which it must turn back. It is ignored for an angle that wraps.
            time: The time at which to take the potential, in seconds.

        Returns:
            The period, or None if there is none or it cannot be found accurately.
        """
        if not self._has_period:
            return None
        self._at_rest["t"] = time
        if self.wraps[0]:
            span = (place - math.tau, place + math.tau)
        low, high = (self._turning_point(place, limit, energy) for limit in span)
        is_rotation = self.wraps[0] and math.isnan(low)
        ends = None if is_rotation else (low, high)
        coarse = self._integrated_period(ends, energy, COARSE_POINTS)
        fine = self._integrated_period(ends, energy, FINE_POINTS)
        if abs(fine - coarse) < AGREEMENT * fine:
            return Period(fine, is_rotation)
        return None

    def _turning_point(self, start: float, limit: float, energy: float) -> float:
        """Find where the potential first rises above the energy, from `start` to `limit`, or NaN.

        This uses ever finer grids, since a root finder might stop at a later crossing.
        """
        for refinement in range(GRID_COUNT):
            grid = np.linspace(start, limit, GRID_POINTS)
            barred_cells = np.flatnonzero(~(self.at(grid[1:]) <= energy))
            if not len(barred_cells):
                return math.nan if refinement == 0 else limit
            start = grid[barred_cells[0]]
            limit = grid[barred_cells[0] + 1]
        return start

    @np.errstate(all="ignore")
    def _integrated_period(
        self, ends: tuple[float, float] | None, energy: float, count: int
    ) -> float:
        """Integrate ∮ dq / q̇ with `count` points, between two `ends` or else round a whole turn.

        `ends` are the turning points at this total `energy`. Between them, q is taken as a cosine
        of a phase. That removes the singularities, so the midpoint rule converges quickly. It gives
        NaN unless the kinetic energy is quadratic in the rate.
        """
        phases = (np.arange(count) + 0.5) * math.pi / count
        if ends is None:
            places = 2 * phases
            weights = np.ones(count)
        else:
            half_width = (ends[1] - ends[0]) / 2
            places = ends[0] + half_width * (1 - np.cos(phases))
            weights = half_width * np.sin(phases)

        # The name of the coordinate's rate or momentum.
        (partner,) = self._partners
        kinetic = energy - self.at(places)
        speeds = np.sqrt(kinetic / self._evaluate(self._kinetic, [places], {partner: 1.0}))
        # That holds only if the kinetic energy is a square, which a relativistic one is not.
        for either_way in (speeds, -speeds):
            reached = self._evaluate(self._energy, [places], {partner: either_way})
            if not np.abs(reached - energy).max() < 1e-6 * kinetic.max():
                return math.nan
        rates = self._evaluate(self._first_rate, [places], {partner: speeds})
        return float(math.tau * np.mean(weights / np.abs(rates)))
