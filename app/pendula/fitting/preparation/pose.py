"""The pose that a recording shows: its matched formulas, solved for the coordinates.

At each time, the Gauss-Newton method finds the coordinates q that minimise

    sum of w² (h(q) - y)²  +  sum of W² g(q)²

for the matched formulas h, their measurements y and any constraints g, which count far more.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.algebra.calculus import jacobian
from pendula.algebra.graph import Node, dependents, evaluate, stacked, substituted, variable
from pendula.algebra.newton import least_change
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.derivation import derive
from pendula.dynamics.kinematics import kinematics_of
from pendula.dynamics.statics.equilibrium import units_of
from pendula.fitting.measured.channels import Channel
from pendula.fitting.measured.measurement import Measurement
from pendula.model.values import Values
from pendula.simulation.placing import at_rest, posed_columns
from pendula.simulation.run import Array, Columns

CONSTRAINT_WEIGHT = 1e3  # against a measurement's 1
MAX_ROTATION = 0.5  # radians in one step, so that a linkage stays folded the same way
MAX_ITERATIONS = 40
RANDOM_POSES = 12  # at which the formulas' gradients are measured

# In each coordinate's own unit.
STEP_TOLERANCE = 1e-3
CONSTRAINT_TOLERANCE = 0.02

# Times the usual interval between rows. Nothing is known of the motion in a longer pause.
MAX_PAUSE = 8


def values_at(channel: Channel, times: Array) -> Array:
    """Interpolate a `channel` at these `times`. Outside its rows, and in a pause, it gives NaN."""
    after = np.searchsorted(channel.times, times).clip(1, len(channel.times) - 1)
    before = after - 1
    intervals = channel.times[after] - channel.times[before]
    fractions = (times - channel.times[before]) / np.where(intervals > 0, intervals, np.inf)
    values = (1 - fractions) * channel.values[before] + fractions * channel.values[after]

    usual_interval = np.median(np.diff(channel.times[:200]))
    from_middle = np.abs(fractions - 0.5)
    is_between_rows = (from_middle <= 0.5) & (intervals <= MAX_PAUSE * usual_interval)
    is_on_row = np.abs(from_middle - 0.5) < 1e-6
    return np.where(is_between_rows | is_on_row, values, np.nan)


class Poses:
    """Solves a measurement for poses. Where several agree with it, it gives the nearest to a guess.

    Args:
        measurement: The channels.
        rates: The names of rates or momenta that are part of a pose too, as in a phase plane.

    Attributes:
        names: What a pose consists of: the coordinates, and then those rates.
        channels: The channels that depend on nothing but the pose.
        is_determined: Whether they determine it.
    """

    def __init__(self, measurement: Measurement, rates: Sequence[str] = ()) -> None:
        experiment = measurement.experiment
        system = experiment.system
        equations = derive(system)
        self.experiment = experiment
        self.names = [*equations.coordinate_names, *rates]
        self._known = at_rest(experiment) | measurement.values
        self._drawn = posed_columns(equations)

        self.channels, formulas = self._pose_formulas(measurement.channels)
        if system.is_constrained:
            kinematics = kinematics_of(system)
            formulas += kinematics.holonomic.values()
            # A free body's quaternion must keep the length 1.
            formulas += [norm - 1 for norm in kinematics.norms]
        self._gradients = jacobian(formulas, [variable(name) for name in self.names])
        # Each formula is followed by its gradient. The channels' come first, then the constraints.
        self._outputs: list[Node] = []
        for formula, gradient in zip(formulas, self._gradients, strict=True):
            self._outputs += [formula, *gradient]

        stepped = [*(coordinate.name for coordinate in equations.q), *rates]
        self._units = units_of(experiment.exact_system, experiment.parameters, stepped)
        self._is_angle = np.isin(self.names, [*equations.angles, *system.unitless_coordinates])
        self._wrapped_rows = [
            row
            for row, channel in enumerate(self.channels)
            if channel.is_angle and (channel.is_wrapped or experiment.scene.is_periodic)
        ]
        self.is_determined = False
        if self.channels:
            jacobians = self._random_jacobians()
            self._weights = self._equal_weights(jacobians)
            ranks = np.linalg.matrix_rank(jacobians * self._weights[:, None], 1e-6)
            self.is_determined = bool(ranks.max() == len(self.names))
            self._weights[len(self.channels) :] *= CONSTRAINT_WEIGHT

    def _pose_formulas(self, channels: Sequence[Channel]) -> tuple[list[Channel], list[Node]]:
        """Keep the channels that depend only on the pose, and give their formulas in its names."""
        equations = derive(self.experiment.system)
        formulas = [substituted(channel.node, equations.start) for channel in channels]
        other_variables = [variable(name) for name in equations.shown if name not in self.names]
        need_more = dependents(formulas, other_variables)
        need_more |= dependents(formulas, equations.contact_modes)
        kept = [index for index, formula in enumerate(formulas) if formula not in need_more]
        return [channels[index] for index in kept], [formulas[index] for index in kept]

    @property
    def start(self) -> Array:
        """The pose at the experiment's start."""
        return np.array([self.experiment.start[name] for name in self.names])

    def _random_jacobians(self) -> Array:
        """Give the formulas' gradients at some random poses, of shape (poses, formulas, names)."""
        system = self.experiment.system
        offsets = np.random.default_rng(0).uniform(-0.5, 0.5, (RANDOM_POSES, len(self.names)))
        poses = self.start + self._units * offsets
        if system.is_constrained:
            count = len(derive(system).q)
            poses[:, :count] = assembler_of(system).projected_poses(self._known, poses[:, :count])
            poses = np.vstack([self.start, poses[np.isfinite(poses).all(axis=1)]])
        gradients = self._rows_at(np.zeros(len(poses)), poses)[..., 1:]
        return np.asarray(np.nan_to_num(gradients, posinf=0, neginf=0))

    def _equal_weights(self, jacobians: Array) -> Array:
        """Weight each formula so that its gradient usually has the length 1.

        `jacobians` have the shape (poses, formulas, names), with the channels' formulas first.
        """
        lengths = np.sqrt((jacobians**2).sum(axis=2).mean(axis=0))
        # The x and y of one point must count alike, or the angle that they give would be bent.
        for unit in {channel.unit for channel in self.channels}:
            rows = np.flatnonzero([channel.unit == unit for channel in self.channels])
            lengths[rows] = lengths[rows].max()
        return 1 / np.where(lengths > 0, lengths, np.inf)

    def _point_at(self, times: Array, poses: Array) -> Values:
        return self._known | {"t": times} | dict(zip(self.names, poses.T, strict=True))

    def _rows_at(self, times: Array, poses: Array) -> Array:
        """For each pose and formula, give the value and then the gradient, in the poses' units."""
        outputs = stacked(self._outputs, self._point_at(times, poses), (len(times),))
        rows = outputs.reshape(len(times), -1, 1 + len(self.names))
        return np.asarray(rows * [1, *self._units])

    @np.errstate(all="ignore")
    def solve(self, times: Array, guesses: Array) -> tuple[Array, Array]:
        """Find the pose at each time. Call this only if `is_determined`.

        Args:
            times: In seconds, on the model's clock.
            guesses: A pose for each time, of shape (times, names).

        Returns:
            The poses, and how far each is from what was measured, in the coordinates' units. A
            pose is NaN where the recording has nothing, or where none keeps the constraints.
        """
        count = len(self.channels)
        measured = np.column_stack([values_at(channel, times) for channel in self.channels])
        is_measured = np.isfinite(measured.sum(axis=1, keepdims=True))
        poses = guesses
        step_fractions = np.ones(len(times))
        last_steps = np.zeros_like(guesses)
        # Noisy data may have no exact pose, and `algebra.newton`'s full steps would then bounce.
        for _ in range(MAX_ITERATIONS):
            # A value and its gradient for each formula: `count` channels, and then the constraints.
            rows = self._rows_at(times, poses)
            rows[:, :count, 0] -= measured
            rows[:, self._wrapped_rows, 0] = wrapped_to_pi(rows[:, self._wrapped_rows, 0])
            rows *= self._weights[:, None]
            steps = least_change(rows, 1e-9) * is_measured
            # A step that turns back on the last one halves that pose's steps from now on.
            has_overshot = (steps * last_steps).sum(axis=1) < 0
            step_fractions[has_overshot] /= 2
            last_steps = steps * (step_fractions / self._excess_rotation(steps))[:, None]
            poses = poses + last_steps * self._units
            if np.abs(last_steps).max() < STEP_TOLERANCE:
                break

        residuals = rows[..., 0]
        is_kept = np.abs(residuals[:, count:]) < CONSTRAINT_TOLERANCE * CONSTRAINT_WEIGHT
        is_known = is_measured & is_kept.all(axis=1, keepdims=True)
        return np.where(is_known, poses, np.nan), np.linalg.norm(residuals[:, :count], axis=1)

    def _excess_rotation(self, steps: Array) -> Array:
        """Give the factor, 1 or more, by which each step turns an angle further than is safe."""
        if self._is_linear:
            return np.ones(len(steps))
        rotations = np.abs(steps * self._units)[:, self._is_angle].max(axis=1, initial=0)
        return np.asarray(np.maximum(1, rotations / MAX_ROTATION))

    @cached_property
    def _is_linear(self) -> bool:
        """Whether the gradients are the same in every pose."""
        entries = [entry for gradient in self._gradients for entry in gradient]
        return dependents(entries, map(variable, self.names)).isdisjoint(entries)

    def rows(self, times: Array, poses: Array) -> Columns:
        """Give the columns that a view needs to draw these `poses`, at these `times`."""
        columns = evaluate(self._drawn.values(), self._point_at(times, poses))
        return {
            name: np.broadcast_to(column, len(times))
            for name, column in zip(self._drawn, columns, strict=True)
        }
