"""Dragging a body with the pointer: to pose or throw it, or to give it an impulse.

Posing is inverse kinematics. It minimises |r(q)|, where r is the offset in the picture from the
pointer to the point that is held, by the Gauss-Newton method with a line search: each iteration
takes the least change of the coordinates q that would make r zero.

This is not `algebra.newton.newton`, which takes every step and seeks a root. The pointer is often
out of reach, where there is no root, and such steps would swing to and fro. So each iteration here
compares several trial poses, each moved back onto the constraints, and never takes a worse one.
"""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.graph import stacked
from pendula.algebra.newton import least_change
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.statics.equilibrium import units_of
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.players.base import Pointer
from pendula.simulation.placing import at_rest, placed, posed_columns
from pendula.simulation.run import Run
from pendula.views.drawing.geometry import Array
from pendula.views.view import Row, View

# Changes of the coordinates are in units of each one's typical size, and offsets in the picture
# are fractions of its height.
MAX_ITERATIONS = 20
CLOSE_ENOUGH = 1e-5  # an offset
UNREACHABLE = 9  # the offset that stands for a pose that cannot be had
DIFFERENCE_STEP = 1e-6  # for the Jacobian
SINGULAR_CUTOFF = 0.01  # of the Jacobian's largest singular value. Weaker directions are not used.
NO_EFFECT = 1e-4  # on the held point, as a fraction of the greatest that a coordinate has
MAX_STEP = 0.5
STEP_FRACTIONS = np.array([0, 1, 0.5, 0.2, 0.05])  # that the line search tries
BEND = 0.2  # by which a straight arm is folded

FLICK_TIME = 0.1  # s before letting go, over which the hand's speed is taken
MIN_FLICK_TIME = 0.01  # s
MAX_FLICK_RATE = 30.0  # typical sizes in an everyday second
MAX_PATH_LENGTH = 50  # earlier poses that are kept for the flick

IMPULSE_STRENGTH = 2.0  # m/s for each metre of arrow, on a body that is free


class _TimedPose(NamedTuple):
    """The coordinates that the hand gave at a time of the computer's clock, in s."""

    clock: float
    coordinates: Array


class PoseDrag:
    """Holds a body under the pointer. Letting go gives the experiment that starts from there.

    Args:
        experiment: What is playing.
        view: Its view.
        row: The state when the body was grabbed.
        body: The body's index in the view.
        pointer: Where it was grabbed.

    Attributes:
        row: The state as it is being held, at rest.
        is_held: Whether the button is still down.
    """

    def __init__(
        self, experiment: Experiment, view: View, row: Row, body: int, pointer: Pointer
    ) -> None:
        self.row = row
        self.is_held = True
        # Otherwise an LQR controller would aim for the equilibrium nearest each new pose.
        self._experiment = experiment.with_target_kept()
        self._view = view
        self._body = body
        self._path: list[_TimedPose] = []

        equations = view.equations
        system = equations.system
        self._assembly = assembler_of(system) if system.is_constrained or system.contacts else None
        self._names = equations.coordinate_names
        self._columns = posed_columns(equations)
        variable_names = [coordinate.name for coordinate in equations.q]
        self._sizes = units_of(experiment.exact_system, experiment.parameters, variable_names)
        self._rest_state = at_rest(experiment)

        ray = pointer.lens.ray(pointer.place)
        self._held_point = view.grip(row, body, pointer.lens.eye, ray)
        self._grip_offset = pointer.place - pointer.lens.project(self._held_point(row))

        grabbed = np.array([row[name] for name in self._names])
        (self._pose,) = self._projected(grabbed[None], near=grabbed)
        if np.isnan(self._pose).any():  # a constraint that moves was far from here at t = 0
            self._pose = np.array([experiment.start[name] for name in self._names])

    def move(self, pointer: Pointer) -> None:
        """Bring the held point as near to `pointer` as it can go."""
        pose = self._pose
        for _ in range(MAX_ITERATIONS):
            pose, is_finished = self._improved(pose, pointer)
            if is_finished:
                break
        with suppress(InputError):  # beyond a formula's domain, the last good pose stays
            self.row = Run(placed(self._experiment, pose, 0 * pose)).now()
            self._pose = pose
            self._path = self._path[-MAX_PATH_LENGTH:]
            self._path.append(_TimedPose(time.perf_counter(), pose))

    def release(self) -> Experiment | None:
        """Give the experiment that starts from the pose, with the rates of any flick."""
        self.is_held = False
        if not self._path:  # it was never moved
            return None
        return placed(self._experiment, self._pose, self._flick_rates())

    def _improved(self, pose: Array, pointer: Pointer) -> tuple[Array, bool]:
        """Make one Gauss-Newton iteration, to bring the held point nearer to `pointer`.

        A `pose` is an array of the coordinates. Return the next, and whether it is the last: that
        is so if no trial pose is better, or if the point was close enough already.
        """
        directions = self._free_directions(pose)
        nudged_poses = pose + DIFFERENCE_STEP * directions
        residuals = self._residuals(np.vstack([pose, nudged_poses]), pointer)
        residual = residuals[0]
        derivatives = (residuals[1:] - residual) / DIFFERENCE_STEP  # a row for each direction
        amounts = least_change(np.vstack([residual, derivatives]).T, SINGULAR_CUTOFF)
        step = amounts @ directions
        # No coordinate may change by more than MAX_STEP of its typical size.
        step /= max(1, np.abs(step / self._sizes).max() / MAX_STEP)

        # No small change shortens a straight arm, so also try folding it into a zigzag, each way.
        zigzag = (-1) ** np.arange(len(directions))
        bend = BEND * zigzag @ directions
        changes = np.vstack([STEP_FRACTIONS[:, None] * step, bend, -bend])
        firm = []
        if self._view.equations.system.needs_contact_solver:  # loose bodies give way to the hand
            effects = np.linalg.norm(derivatives.T @ (directions / self._sizes), axis=0)
            firm = list(compress(self._names, effects > NO_EFFECT * effects.max()))
        trials = self._projected(pose + changes, pose, firm)
        distances = np.linalg.norm(self._residuals(trials, pointer), axis=1)
        best = distances[: len(STEP_FRACTIONS)].argmin()
        if best == 0:  # no part of the step helps. A bend moves every joint, so it comes last.
            best = distances.argmin()
        # Among many contacts iterations are costly, so one whose gain is unseen is the last.
        is_slight = bool(firm) and distances[0] - distances[best] < CLOSE_ENOUGH
        return trials[best], bool(best == 0 or is_slight or np.linalg.norm(residual) < CLOSE_ENOUGH)

    def _state_at(self, poses: Array) -> dict[str, Any]:
        """Give the state at rest, by name, for one pose or for rows of them."""
        return self._rest_state | dict(zip(self._names, poses.T, strict=True))

    def _free_directions(self, pose: Array) -> Array:
        """List, as rows, the changes of the coordinates that the hand may make, of typical size.

        Under constraints, they are those that the constraints allow at this `pose`. Otherwise each
        is one coordinate, of those that the view lets the held body change.
        """
        equations = self._view.equations
        if self._assembly and equations.system.is_constrained:
            size_of = dict(zip(equations.q, self._sizes, strict=True))
            # One for each speed: that of the coordinate which the speed moves most.
            sizes = np.array([size_of.get(freedom) for freedom in equations.freedoms])
            return self._assembly.allowed_directions(self._state_at(pose), sizes)
        moved_names = self._view.dragged_coordinates(self._body)
        if not moved_names:
            moved_names = self._names
        moved = [self._names.index(name) for name in moved_names]
        return np.asarray(np.diag(self._sizes)[moved])

    def _projected(self, poses: Array, near: Array, firm: Collection[str] = ()) -> Array:
        """Move rows of coordinates onto the constraints and out of contacts, or else make NaN.

        They are `near` a pose that is allowed. The coordinates named in `firm` hardly move.
        """
        if not self._assembly:
            return poses
        return self._assembly.projected_poses(self._state_at(near), poses, firm)

    def _residuals(self, poses: Array, pointer: Pointer) -> Array:
        """For each row of coordinates, give the x and y from the pointer to the held point.

        They are in heights of the picture, less the offset at which the body was grabbed. A pose
        that is NaN, or is behind the camera, counts as very far off.
        """
        values = stacked(self._columns.values(), self._state_at(poses), (len(poses),))
        rows = dict(zip(self._columns, values.T, strict=True))
        in_picture = pointer.lens.project(self._held_point(rows))
        offsets = np.nan_to_num(in_picture + self._grip_offset - pointer.place, nan=UNREACHABLE)
        return np.asarray(offsets * (pointer.lens.aspect, 1))

    def _flick_rates(self) -> Array:
        """Give the coordinates' rates in the hand's last moments, in simulated time.

        They are zero if the hand had stopped, and are scaled down together if any is too fast.
        """
        since = time.perf_counter() - FLICK_TIME
        recent = [pose for pose in self._path if pose.clock > since]
        if len(recent) < 2:
            return np.zeros(len(self._names))
        first = recent[0]
        last = recent[-1]
        duration = max(last.clock - first.clock, MIN_FLICK_TIME)
        # The run's speed is the simulated seconds that pass in a real one.
        rates = (last.coordinates - first.coordinates) / duration / self._experiment.run.speed
        # The tempo is the simulated seconds that suit one second on the screen.
        fastest = np.abs(rates / self._sizes).max() * self._experiment.tempo
        return np.asarray(rates / max(1, fastest / MAX_FLICK_RATE))


class ImpulseDrag:
    """Draws an arrow out from a body in flight. Letting go gives the body that impulse.

    Args:
        body: The body's index in the view.
        position: Where it is, in m.
        pointer: Where it was grabbed.
        apply_impulse: Is given the body, and the change of velocity that it would get if it were
            free, in m per everyday second.

    Attributes:
        body: The body's index.
        arrow: The arrow from the body, in m.
    """

    def __init__(
        self,
        body: int,
        position: Array,
        pointer: Pointer,
        apply_impulse: Callable[[int, list[float]], None],
    ) -> None:
        self.body = body
        self.arrow = np.zeros(3)
        self._apply_impulse = apply_impulse
        self._distance_from_eye = float(np.linalg.norm(position - pointer.lens.eye))
        self._first_ray = pointer.lens.ray(pointer.place)

    def move(self, pointer: Pointer) -> None:
        """Make the arrow reach to `pointer`, at the body's distance from the eye."""
        ray = pointer.lens.ray(pointer.place)
        self.arrow = self._distance_from_eye * (ray - self._first_ray)

    def release(self) -> None:
        """Apply the impulse, if an arrow was drawn."""
        if self.arrow.any():
            self._apply_impulse(self.body, (IMPULSE_STRENGTH * self.arrow).tolist())
