"""The pose that a recording shows: its matched formulas, solved for the coordinates."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.algebra.calculus import jacobian
from pendula.algebra.graph import dependents, evaluate, stacked, substituted, variable
from pendula.algebra.newton import least_change
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.derivation import derive
from pendula.dynamics.kinematics import kinematics_of
from pendula.dynamics.statics.equilibrium import units_of
from pendula.fitting.measurement import Channel, Measurement
from pendula.model.values import Values
from pendula.simulation.placing import at_rest, posed_columns
from pendula.simulation.run import Array, Columns

STIFFNESS = 1e3  # of a constraint, against a measurement
WIDEST_TURN = 0.5  # radians in a step, so that a linkage keeps the way it is folded
MOST_STEPS, CLOSE = 40, 1e-3  # the last in each coordinate's own unit
BROKEN = 0.02  # the same, for a constraint
GAP = 8  # times the usual time between rows. Nothing is known of the motion in a longer one.


def values_at(channel: Channel, times: Array) -> Array:
    """Between its rows. NaN before the first, after the last, and in a gap."""
    after = np.searchsorted(channel.times, times).clip(1, len(channel.times) - 1)
    span, usual = (
        channel.times[after] - channel.times[after - 1],
        np.median(np.diff(channel.times[:200])),
    )
    share = (times - channel.times[after - 1]) / np.where(span > 0, span, np.inf)
    values = (1 - share) * channel.values[after - 1] + share * channel.values[after]
    is_between = (np.abs(share - 0.5) <= 0.5) & (span <= GAP * usual)
    return np.where(is_between | (np.abs(np.abs(share - 0.5) - 0.5) < 1e-6), values, np.nan)


class Poses:
    """Where several poses agree with the recording, as for an elbow, it gives the one nearest a guess.

    A pose is the coordinates, and then any `rates` or momenta that are to be part of it, as in a phase plane.
    """

    def __init__(self, measurement: Measurement, rates: Sequence[str] = ()) -> None:
        self.experiment, channels = (experiment := measurement.experiment), measurement.channels
        equations = derive(system := experiment.system)
        self.names = names = [*equations.coordinate_names, *rates]
        self._known, self._drawn = (
            at_rest(experiment) | measurement.values,
            posed_columns(equations),
        )
        read = [substituted(each.node, equations.start) for each in channels]
        moving = dependents(read, [variable(name) for name in equations.shown if name not in names])
        moving |= dependents(read, equations.contact_modes)
        still = [
            (each, formula)
            for each, formula in zip(channels, read, strict=True)
            if formula not in moving
        ]
        self.channels, formulas = [each for each, _ in still], [formula for _, formula in still]
        if system.is_tied:
            kinematics = kinematics_of(system)
            formulas += [*kinematics.holonomic.values(), *(each - 1 for each in kinematics.norms)]
        slopes = jacobian(formulas, [*map(variable, names)])
        self._rows = [
            each for formula, row in zip(formulas, slopes, strict=True) for each in (formula, *row)
        ]
        stepped = [*(each.name for each in equations.q), *rates]
        self._units = units_of(experiment.exact_system, experiment.parameters, stepped)
        self._turns = np.isin(names, [*equations.angles, *system.turning])
        is_periodic = experiment.scene.is_periodic
        self._wraps = np.flatnonzero(
            [each.is_angle and (each.is_wrapped or is_periodic) for each in self.channels]
        )
        self.is_fixed = bool(self.channels) and self._weigh()

    @property
    def start(self) -> Array:
        return np.array([self.experiment.start[name] for name in self.names])

    def _weigh(self) -> bool:
        """By each formula's slope in some poses at random. Returns whether they leave no coordinate free."""
        places = self.start + self._units * np.random.default_rng(0).uniform(
            -0.5, 0.5, (12, len(self.names))
        )
        if self.experiment.system.is_tied:
            coordinates = places[:, : len(derive(self.experiment.system).q)]
            coordinates[:] = assembler_of(self.experiment.system).placed(self._known, coordinates)
            places = np.vstack([self.start, places[np.isfinite(places).all(axis=1)]])
        slopes = np.nan_to_num(
            self._rows_at(np.zeros(len(places)), places)[..., 1:], posinf=0, neginf=0
        )
        reaches = np.sqrt((slopes**2).sum(axis=2).mean(axis=0))
        for unit in {
            each.unit for each in self.channels
        }:  # a track's x and y count alike, or its angle would be bent
            alike = np.flatnonzero([each.unit == unit for each in self.channels])
            reaches[alike] = reaches[alike].max()
        self._weights = 1 / np.where(reaches > 0, reaches, np.inf)
        ranks = np.linalg.matrix_rank(slopes * self._weights[:, None], 1e-6)
        self._weights[len(self.channels) :] *= STIFFNESS
        return bool(ranks.max() == len(self.names))

    def _at(self, times: Array, places: Array) -> Values:
        return self._known | {"t": times} | dict(zip(self.names, places.T, strict=True))

    def _rows_at(self, times: Array, places: Array) -> Array:
        """For each pose, each formula's value and slopes."""
        rows = stacked(self._rows, self._at(times, places), (len(times),))
        return np.asarray(rows.reshape(len(times), -1, 1 + len(self.names)) * [1, *self._units])

    @np.errstate(all="ignore")
    def solved(self, times: Array, guesses: Array) -> tuple[Array, Array]:
        """A row of coordinates for each time, and how far that pose is from what was measured, in their units.

        The coordinates are NaN where the recording has nothing, or no pose keeps the constraints.
        """
        measured = np.column_stack([values_at(each, times) for each in self.channels])
        places, count = guesses, len(self.channels)
        is_known = np.isfinite(measured.sum(axis=1, keepdims=True))
        boldness, last = np.ones(len(times)), np.zeros_like(guesses)
        for _ in range(MOST_STEPS):
            rows = self._rows_at(times, places)
            rows[:, :count, 0] -= measured
            rows[:, self._wraps, 0] = wrapped_to_pi(rows[:, self._wraps, 0])
            rows *= self._weights[:, None]
            steps = least_change(rows, 1e-9) * is_known
            boldness = np.where(
                (steps * last).sum(axis=1) < 0, boldness / 2, boldness
            )  # it overshot
            turn = (
                np.abs(steps * self._units)[:, self._turns].max(axis=1, initial=0)
                if self._is_bent
                else 0
            )
            last = steps * (boldness / np.maximum(1, turn / WIDEST_TURN))[:, None]
            places = places + last * self._units
            if np.abs(last).max() < CLOSE:
                break
        is_known &= (np.abs(rows[:, count:, 0]) < BROKEN * STIFFNESS).all(axis=1, keepdims=True)
        return np.where(is_known, places, np.nan), np.linalg.norm(rows[:, :count, 0], axis=1)

    @cached_property
    def _is_bent(self) -> bool:
        """Whether the slopes change with the pose."""
        slopes = [each for index, each in enumerate(self._rows) if index % (1 + len(self.names))]
        return not dependents(slopes, map(variable, self.names)).isdisjoint(slopes)

    def rows(self, times: Array, places: Array) -> Columns:
        """What a view needs to draw those poses."""
        found = evaluate(self._drawn.values(), self._at(times, places))
        return {
            name: np.broadcast_to(each, len(times))
            for name, each in zip(self._drawn, found, strict=True)
        }
