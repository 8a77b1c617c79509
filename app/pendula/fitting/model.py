"""The model as a fit sees it: the residuals along a stretch, and their exact slopes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pendula.analysis.shooting import Knot, Observer, Shooting, Shot
from pendula.dynamics.drive import period_power
from pendula.errors import InputError
from pendula.fitting import signals
from pendula.fitting.limits import Limits, limits_of
from pendula.fitting.measurement import Channel, Measurement
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

MOST_FREE = 40
FARTHEST = 1e20  # times the largest measurement. Not far beyond that, the sums of squares overflow.
UNFELT = 1e-9  # an effect that is only rounding


class Samples(NamedTuple):
    """The channels side by side, with NaN where one has no point."""

    times: Array
    values: Array

    @staticmethod
    def of(channels: Sequence[Channel], chosen: Sequence[signals.Mask]) -> "Samples":
        pairs = list(zip(channels, chosen, strict=True))
        times = np.unique(np.concatenate([each.times[kept] for each, kept in pairs]))
        values = np.full((len(times), len(channels)), np.nan)
        for column, (each, kept) in zip(values.T, pairs, strict=True):
            column[np.searchsorted(times, each.times[kept])] = each.values[kept]
        return Samples(times, values)

    def between(self, early: float, late: float) -> "Samples":
        """`late` itself is left out."""
        rows = slice(*np.searchsorted(self.times, [early, late]))
        return Samples(self.times[rows], self.values[rows])

    def columns(self, table: Array) -> list[Array]:
        """Each channel's own rows of a table of the same shape."""
        return [
            column[np.isfinite(values)]
            for column, values in zip(table.T, self.values.T, strict=True)
        ]


class Path(NamedTuple):
    """A guess at the motion: a knot where each stretch begins, and the free values."""

    knots: list[Knot]
    values: Array


class Model:
    """Its free `names` are the system's parameters, and then the measurement's own."""

    def __init__(
        self, measurement: Measurement, tolerance: float, on_work: Callable[[], None]
    ) -> None:
        """`on_work` is called before each stretch is run, and may raise to cancel."""
        experiment, self.channels, self._on_work = (
            measurement.experiment,
            measurement.channels,
            on_work,
        )
        free = [name for name in dict.fromkeys(experiment.fit.free) if name not in experiment.start]
        if len(free) > MOST_FREE:
            raise InputError(f"there are {len(free)}, and the limit is {MOST_FREE}.", key="free")
        parameters = [name for name in free if name not in measurement.own]
        self.own, self.own_values = (
            [name for name in free if name in measurement.own],
            dict(measurement.values),
        )
        self.names = parameters + self.own
        limits = [limits_of(experiment, name) for name in parameters] + [Limits()] * len(self.own)
        self.is_own = np.arange(len(self.names)) >= len(parameters)
        self.is_set = np.array(
            [name in experiment.fit.values for name in self.names], bool
        )  # by the user
        self.lows, self.highs = np.array([each[:2] for each in limits]).reshape(-1, 2).T
        self.may_vanish = np.array([not each.is_positive for each in limits], bool)
        self.given = np.array(
            [{**experiment.values, **self.own_values}[name] for name in self.names], float
        )
        usual = [experiment.declared[name].default for name in parameters]
        self.is_changed = np.append(
            self.given[: len(parameters)] != usual, np.zeros(len(self.own), bool)
        )
        powers = [
            period_power(experiment.system, experiment.parameters, name) for name in self.names
        ]
        self.drive_powers = np.nan_to_num(powers)  # with which the drive's period follows each
        self.values = self.given  # as last set
        self.shooting = shooting = Shooting(experiment, parameters, tolerance)
        shooting.wraps &= not any(each.counts_turns for each in self.channels)
        self.size, self.spreads = (
            len(shooting.unknowns),
            np.array([each.spread for each in self.channels]),
        )
        self._largest = np.array([np.abs(each.values).max() for each in self.channels])
        self._observer = Observer(shooting, [each.node for each in self.channels], self.own)

    def set(self, values: Array) -> None:
        self.values, named = values, dict(zip(self.names, values.tolist(), strict=True))
        self.own_values |= {name: named[name] for name in self.own}
        try:
            self.shooting.vary(named)
        except InputError as error:  # as when LQR has no design for them
            raise Diverged(0, str(error)) from None

    def shoot(self, knot: Knot, times: Array) -> Shot:
        self._on_work()
        return self.shooting.shoot(knot, times)

    def observe(self, shot: Shot) -> tuple[Array, Array]:
        """The formulas, and their slopes along the knot's unknowns and the free values."""
        found, slopes = self._observer(shot, self.own_values)
        if (np.abs(found) > FARTHEST * self._largest).any():
            raise Diverged(
                shot.states[0, 0],
                "a matched formula is larger than its column by many powers of ten",
            )
        return found, slopes

    def effects(self, shot: Shot) -> Array:
        """For each channel, the root mean square of those slopes, as a share of its spread."""
        return np.asarray(
            np.sqrt(np.mean(np.nan_to_num(self.observe(shot)[1]) ** 2, axis=0))
            / self.spreads[:, None]
        )

    def misfit(self, shot: Shot, values: Array) -> tuple[Array, Array]:
        """The residuals and their slopes, both 0 where a channel has no point. Raises Diverged."""
        found, slopes = self.observe(shot)
        is_known = np.isfinite(values)
        columns = [
            each.residuals(found[:, i], values[:, i]) for i, each in enumerate(self.channels)
        ]
        residuals, slopes = (
            np.where(is_known, np.column_stack(columns), 0),
            np.where(is_known[..., None], -slopes, 0),
        )
        if not (np.isfinite(residuals).all() and np.isfinite(slopes).all()):
            raise Diverged(shot.states[0, 0], "a matched formula left its domain")
        return residuals, slopes

    def moved(self, knot: Knot, change: Array) -> Knot:
        """By shares of the unknowns' sizes."""
        shooting = self.shooting
        return shooting.knot(knot, knot.state[shooting.places] + change * shooting.sizes)

    def transition(self, shot: Shot) -> Array:
        """How the end of a stretch follows its knot, in shares of the unknowns' sizes."""
        sizes = self.shooting.sizes
        return np.asarray(shot.slopes[-1, :, : self.size] * sizes / sizes[:, None])

    def is_fixed(self, knot: Knot) -> signals.Mask:
        """Of each unknown. A controller's memory at the start is not for an experiment to set."""
        return np.asarray(
            knot.is_start & (np.arange(self.size) >= len(self.shooting.flow.variables))
        )
