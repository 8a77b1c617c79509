"""The model as a fit sees it: residuals along a segment, and their exact derivatives.

For a matched formula h, the residual y - h(x, p) has the derivative -(dh/dx S + dh/dp), where S is
the segment's sensitivity. The last axis of such derivatives lists the unknowns of the segment's
node, and then the free values.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pendula.analysis.multiple_shooting import Observer, Segment, Shooting, ShootingNode
from pendula.errors import InputError
from pendula.fitting.measured.channels import Channel
from pendula.fitting.measured.measurement import Measurement
from pendula.fitting.measured.signals import Mask
from pendula.fitting.optimisation.coefficients import coefficient_range, keep_order, ordered_pairs
from pendula.fitting.optimisation.limits import ValueLimits, drive_power, limits_of
from pendula.fitting.optimisation.tied_starts import TiedStarts, leading_starts
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

MAX_FREE = 40
# Times the largest measurement. Not far beyond this, the sums of squares would overflow.
MAX_PREDICTION = 1e20
MIN_EFFECT = 1e-9  # of a column's spread: a smaller effect is only rounding error


class Samples(NamedTuple):
    """The points of all the channels in one table.

    Attributes:
        times: Every time at which some channel has a point, in seconds.
        values: Of shape (times, channels), with NaN where a channel has no point.
    """

    times: Array
    values: Array

    @staticmethod
    def from_channels(channels: Sequence[Channel], masks: Sequence[Mask]) -> "Samples":
        """Gather the points of the `channels` that are marked in their `masks`."""
        chosen = [
            channel.part(np.flatnonzero(mask))
            for channel, mask in zip(channels, masks, strict=True)
        ]
        times = np.unique(np.concatenate([channel.times for channel in chosen]))
        values = np.full((len(times), len(chosen)), np.nan)
        for column, channel in enumerate(chosen):
            values[np.searchsorted(times, channel.times), column] = channel.values
        return Samples(times, values)

    def between(self, start: float, end: float) -> "Samples":
        """Take the rows from the time `start` up to, but without, the time `end`."""
        rows = slice(*np.searchsorted(self.times, [start, end]))
        return Samples(self.times[rows], self.values[rows])

    def by_channel(self, table: Array) -> list[Array]:
        """Split a `table` shaped like `values` into each channel's entries at its own points."""
        return [
            column[np.isfinite(values)]
            for column, values in zip(table.T, self.values.T, strict=True)
        ]


class Estimate(NamedTuple):
    """Everything that a fit varies.

    Attributes:
        nodes: The shooting node of each segment, in order of time.
        values: The free values, in the order of `FitModel.names`.
    """

    nodes: list[ShootingNode]
    values: Array


class FitModel:
    """A measurement's formulas along the model's motion, as functions of the free values.

    Args:
        measurement: The channels, and the experiment that says which names are free.
        tolerance: The integrator's relative tolerance.
        on_segment: Is called before each segment is integrated, and may raise to cancel.

    Attributes:
        names: The free names: the system's parameters, and then the measurement's own names. The
            first also has any start values that others follow. The next ten attributes have an
            entry for each.
        given: The user's guesses.
        values: The values as they were last set.
        lows: The lower limits.
        highs: The upper limits.
        may_be_zero: Whether a value may reach 0.
        is_own: Whether it is the measurement's own.
        is_friction: Whether it is a coefficient of friction.
        is_preset: Whether it is an own value for which the user gave a guess.
        is_changed: Whether it is a parameter that the user changed from the scene's default.
        drive_powers: The drive's period is proportional to each value to this power.
        own_values: All the measurement's own values, free or not.
        tied_starts: The start values that follow free ones.
        node_size: The number of unknowns in a shooting node.
        spreads: Each channel's spread.
        origin: The recording's time at the model's t = 0.
    """

    def __init__(
        self, measurement: Measurement, tolerance: float, on_segment: Callable[[], None]
    ) -> None:
        experiment = measurement.experiment
        self.channels = measurement.channels
        self.origin = measurement.origin
        self._on_segment = on_segment

        # The start is always fitted, as the first shooting node, so its names are left out here.
        free = [name for name in dict.fromkeys(experiment.fit.free) if name not in experiment.start]
        if len(free) > MAX_FREE:
            raise InputError(f"there are {len(free)}, and the limit is {MAX_FREE}.", key="free")
        parameters = [name for name in free if name not in measurement.own_names]
        parameters += leading_starts(experiment, parameters)
        self.own_names = [name for name in free if name in measurement.own_names]
        self.own_values = dict(measurement.values)
        self.names = parameters + self.own_names
        self.is_own = self._mask(self.own_names)
        self.is_friction = self._mask([x for x in parameters if coefficient_range(experiment, x)])
        self._ordered_pairs = ordered_pairs(experiment, parameters)
        self.is_preset = self._mask(list(experiment.fit.values))

        limits = [limits_of(experiment, name) for name in parameters]
        limits += [ValueLimits()] * len(self.own_names)
        self.lows = np.array([limit.low for limit in limits], float)
        self.highs = np.array([limit.high for limit in limits], float)
        self.may_be_zero = np.array([not limit.is_positive for limit in limits], bool)

        guesses = {**experiment.values, **self.own_values}
        self.given = np.array([guesses[name] for name in self.names], float)
        self.values = self.given
        self.is_changed = self._mask(
            [name for name in parameters if guesses[name] != experiment.declared[name].default]
        )
        self.drive_powers = np.nan_to_num([drive_power(experiment, name) for name in self.names])

        self.shooting = Shooting(experiment, parameters, tolerance)
        if any(channel.counts_rotations for channel in self.channels):
            # The recording shows whole rotations, so a gap of one between segments must count.
            self.shooting.wraps[:] = False
        self.tied_starts = TiedStarts(self.shooting)
        self.node_size = len(self.shooting.unknowns)
        self.spreads = np.array([channel.spread for channel in self.channels])
        self._largest = np.array([np.abs(channel.values).max() for channel in self.channels])
        formulas = [channel.node for channel in self.channels]
        self._observe = Observer(self.shooting, formulas, self.own_names)

    def _mask(self, names: Sequence[str]) -> Mask:
        """Mark the free names that are among these."""
        return np.array([name in names for name in self.names], bool)

    def names_where(self, mask: Mask) -> list[str]:
        """List the free names that a `mask` marks."""
        return [name for name, is_marked in zip(self.names, mask, strict=True) if is_marked]

    def named(self, values: Array) -> dict[str, float]:
        """Pair the free names with these `values`."""
        return dict(zip(self.names, values.tolist(), strict=True))

    def in_order(self, values: Array) -> Array:
        """Give the free `values` as they act: no static coefficient is below its kinetic one."""
        return keep_order(values, self._ordered_pairs)

    def held_by_static(self, values: Array) -> list[str]:
        """Name the kinetic coefficients among the free `values` that a fixed static one stops."""
        return self.names_where(self.is_friction & (values >= 0.999 * self.highs))

    def set_values(self, values: Array) -> None:
        """Use these free `values` from now on. It raises `Diverged` if they are not possible."""
        self.values = values
        named = self.named(self.in_order(values))
        self.own_values |= {name: named[name] for name in self.own_names}
        try:
            self.shooting.set_parameters(named)
        except InputError as error:  # as when LQR has no design for them
            raise Diverged(0, str(error)) from None

    def shoot(self, node: ShootingNode, times: Array) -> Segment:
        """Integrate from a `node` through ascending `times`. It may raise `Diverged`."""
        self._on_segment()
        return self.shooting.shoot(node, times)

    def shoot_all(self, nodes: Sequence[ShootingNode], times: Sequence[Array]) -> list[Segment]:
        """Integrate from each of the `nodes` through its own `times`. It may raise `Diverged`."""
        for _ in nodes:
            self._on_segment()
        return self.shooting.shoot_all(nodes, times)

    def predict(self, segment: Segment) -> tuple[Array, Array]:
        """Evaluate the matched formulas along a `segment`.

        Returns:
            Values of shape (times, channels), and their derivatives.

        Raises:
            Diverged: If they are absurdly large.
        """
        predictions, derivatives = self._observe(segment, self.own_values)
        if (np.abs(predictions) > MAX_PREDICTION * self._largest).any():
            reason = "a matched formula is larger than its column by many powers of ten"
            raise Diverged(segment.states[0, 0], reason)
        return predictions, derivatives

    def effects(self, segment: Segment) -> Array:
        """Say how strongly each unknown and free value moves each channel, along a `segment`.

        Returns:
            The root mean square of each derivative over the channel's spread, of shape (channels,
            node unknowns + free values).
        """
        _, derivatives = self.predict(segment)
        rms = np.sqrt(np.mean(np.nan_to_num(derivatives) ** 2, axis=0))
        return np.asarray(rms / self.spreads[:, None])

    def value_effects(self, segment: Segment) -> Array:
        """Give each free value's strongest effect on any channel, along a `segment`."""
        return np.asarray(self.effects(segment)[:, self.node_size :].max(axis=0))

    def residuals(self, segment: Segment, measured: Array) -> tuple[Array, Array]:
        """Compare a segment with measurements.

        Args:
            segment: It has a row for each row of measurements.
            measured: Of shape (times, channels), with NaN where a channel has no point.

        Returns:
            The residuals and their derivatives. Both are 0 where there is no point.

        Raises:
            Diverged: If any is not finite.
        """
        predictions, derivatives = self.predict(segment)
        is_measured = np.isfinite(measured)
        columns = [
            channel.residuals(predictions[:, index], measured[:, index])
            for index, channel in enumerate(self.channels)
        ]
        residuals = np.where(is_measured, np.column_stack(columns), 0)
        derivatives = np.where(is_measured[..., None], -derivatives, 0)
        if not (np.isfinite(residuals).all() and np.isfinite(derivatives).all()):
            raise Diverged(segment.states[0, 0], "a matched formula left its domain")
        return residuals, derivatives

    def moved(self, node: ShootingNode, change: Array) -> ShootingNode:
        """Move a `node` by a `change` in fractions of the unknowns' sizes."""
        shooting = self.shooting
        return shooting.node_with(node, shooting.unknowns_at(node) + change * shooting.sizes)

    def transition(self, segment: Segment) -> Array:
        """Give the state transition matrix of a `segment`, in fractions of the unknowns' sizes."""
        sizes = self.shooting.sizes
        return np.asarray(segment.sensitivities[-1, :, : self.node_size] * sizes / sizes[:, None])

    def is_frozen(self, node: ShootingNode) -> Mask:
        """Mark what a fit may not move in a `node`: a controller's memory at the start."""
        is_memory = np.arange(self.node_size) >= len(self.shooting.flow.variables)
        return np.asarray(is_memory & node.is_start)


class MotionSize:
    """How far the state must move to explain the recording, in fractions of the unknowns' sizes.

    Gaps between segments are measured against this. It changes with the free values. Otherwise a
    free scale could grow without limit, to shrink the motion and its gaps with it.

    Args:
        model: The model.
        trial: A run whose states are typical of the motion.
        values: The free values of that run.
        value_sizes: A large change in each.
    """

    ROWS = 40  # of the trial, that are looked at
    DIFFERENCE_STEP = 1e-6  # of a value's size

    def __init__(self, model: FitModel, trial: Segment, values: Array, value_sizes: Array) -> None:
        self._model = model
        # With the identity for sensitivities, derivatives are by the state at the same moment.
        states = trial.states[:: max(1, len(trial.states) // self.ROWS)]
        shape = trial.sensitivities.shape[1:]
        self._moments = Segment(states, np.broadcast_to(np.eye(*shape), (len(states), *shape)))
        self._steps = self.DIFFERENCE_STEP * np.diag(value_sizes)
        self._first_size = self._measure(values)
        self._depends_on = np.array(
            [self._measure(values + step) != self._first_size for step in self._steps], bool
        )

    def _measure(self, values: Array) -> float:
        """Give the move that changes the least sensitive channel by its spread.

        It is a move of the state, in fractions of the unknowns' sizes, with these free `values`. A
        channel that the state does not affect is passed over.
        """
        model = self._model
        previous = model.values
        model.set_values(values)
        by_state = model.effects(self._moments)[:, : model.node_size] * model.shooting.sizes
        model.set_values(previous)
        effects = np.linalg.norm(by_state, axis=1)
        weakest = effects[effects > MIN_EFFECT].min(initial=np.inf)
        return float(1 / weakest) if weakest < np.inf else 1.0

    def at(self, values: Array) -> float:
        """Give the size for these free `values`."""
        return self._measure(values) if self._depends_on.any() else self._first_size

    def log_gradient(self, values: Array) -> Array:
        """Differentiate the size's logarithm by the free values, at these `values`."""
        size = self.at(values)
        gradient = np.zeros(len(values))
        for index in np.flatnonzero(self._depends_on):
            step = self._steps[index]
            gradient[index] = np.log(self.at(values + step) / size) / step[index]
        return gradient
