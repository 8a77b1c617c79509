"""Reference frames built on one another: where each is, how it is turned and how fast it turns.

A frame that is turned by the rotation matrix R about the unit axis u, at the rate θ′, has

    axes = (its parent's axes) R,    spin = Rᵀ (its parent's spin) + u θ′.

R is given by Rodrigues's formula, or by a unit quaternion. Everything is a formula on the graph.

Two things keep a long chain's formulas short. Rotations about one axis are added as angles, as one
would by hand. And a frame's velocity is carried in its own axes, where it needs only the last R.
Contacts compare the motions of two frames, so each is carried in the world's axes too.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pendula.algebra.calculus import Matrix, cross, matrix_times_vector, transposed
from pendula.algebra.formula_lists import added, scaled, subtracted
from pendula.algebra.graph import ONE, ZERO, Node, apply, dot

Vector = Sequence[Node]

ORIGIN = (ZERO, ZERO, ZERO)
AXES = {"x": [ONE, ZERO, ZERO], "y": [ZERO, ONE, ZERO], "z": [ZERO, ZERO, ONE]}
IDENTITY = list(AXES.values())
_ROUNDING_ERROR = 1e-15  # a constant sine or cosine below this is taken to be 0


class _Turn(NamedTuple):
    """A rotation by an `angle` about a `unit_axis`, from some `axes`."""

    axes: Matrix
    unit_axis: Vector
    angle: Node

    def followed_by(self, unit_axis: Vector, angle: Node) -> _Turn | None:
        """Join a further rotation, by an `angle` about a `unit_axis`, if it is on the same line."""
        # A number is kept apart, so that a quarter turn still folds away.
        if "number" in (angle.op, self.angle.op):
            return None
        if unit_axis == self.unit_axis:
            return self._replace(angle=self.angle + angle)
        if unit_axis == [-component for component in self.unit_axis]:
            return self._replace(angle=self.angle - angle)
        return None


class ReferenceFrame(NamedTuple):
    """A body's own origin and axes. The defaults are the world's.

    Attributes:
        origin: Its position in the world.
        axes: The rotation matrix that takes a vector from its axes to the world's.
        spin: Its angular velocity, in its own axes.
        velocity: That of its origin, in its own axes.
        last_turn: The rotation that gave its axes, if that was about one axis.
        world_spin: Its angular velocity, in the world's axes.
        world_velocity: That of its origin, in the world's axes.
    """

    origin: Vector = ORIGIN
    axes: Matrix = IDENTITY
    spin: Vector = ORIGIN
    velocity: Vector = ORIGIN
    last_turn: _Turn | None = None
    world_spin: Vector = ORIGIN
    world_velocity: Vector = ORIGIN

    @property
    def is_rotating(self) -> bool:
        """Whether its angular velocity can be other than zero."""
        return any(component is not ZERO for component in self.spin)

    def to_world(self, point: Vector) -> list[Node]:
        """Return the position in the world of a `point` that is given in this frame."""
        return added(self.origin, matrix_times_vector(self.axes, point))

    def velocity_at(self, arm: Vector) -> list[Node]:
        """Return the velocity of its point at `arm` from its origin, both in the world's axes."""
        return added(self.world_velocity, cross(self.world_spin, arm))

    def moved(self, offset: Vector, rate: Vector) -> ReferenceFrame:
        """Return this frame, moved by an `offset` in it, whose time derivative there is `rate`."""
        carried = self.velocity_at(matrix_times_vector(self.axes, offset))
        return self._replace(
            origin=self.to_world(offset),
            velocity=added(self.velocity, cross(self.spin, offset), rate),
            world_velocity=added(carried, matrix_times_vector(self.axes, rate)),
        )

    def turned(self, axis: Vector, angle: Node, rate: Node) -> ReferenceFrame:
        """Return this frame, turned about an axis through its origin.

        Args:
            axis: A direction of any length, in this frame.
            angle: In radians, by the right-hand rule.
            rate: The time derivative of the angle.
        """
        unit_axis = unit_vector(axis)
        rotation = _axis_angle_matrix(unit_axis, angle)
        inherited_spin = matrix_times_vector(transposed(rotation), self.spin)
        spin = [w + u * rate for w, u in zip(inherited_spin, unit_axis, strict=True)]
        turning = scaled(matrix_times_vector(self.axes, unit_axis), rate)
        frame = self._rotated(rotation, spin)._replace(world_spin=added(self.world_spin, turning))
        joined = self.last_turn and self.last_turn.followed_by(unit_axis, angle)
        if not joined:
            return frame._replace(last_turn=_Turn(self.axes, unit_axis, angle))
        whole_rotation = _axis_angle_matrix(joined.unit_axis, joined.angle)
        return frame._replace(axes=_product(joined.axes, whole_rotation), last_turn=joined)

    def turned_freely(self, quaternion: Vector, spin: Vector) -> tuple[ReferenceFrame, list[Node]]:
        """Return this frame turned by a quaternion, and the time derivative of that quaternion.

        Args:
            quaternion: A unit quaternion (w, x, y, z), for the attitude relative to this frame.
            spin: The new frame's angular velocity relative to the world, in its own axes.
        """
        w, *vector = quaternion
        rotation = _quaternion_matrix(w, vector)
        inherited_spin = matrix_times_vector(transposed(rotation), self.spin)
        relative_spin = subtracted(spin, inherited_spin)
        # q′ = ½ q ⊗ (0, relative spin)
        product = [-dot(vector, relative_spin)]
        for omega, crossed in zip(relative_spin, cross(vector, relative_spin), strict=True):
            product.append(w * omega + crossed)
        frame = self._rotated(rotation, spin)
        frame = frame._replace(world_spin=matrix_times_vector(frame.axes, spin))
        return frame, [0.5 * part for part in product]

    def _rotated(self, rotation: Matrix, spin: Vector) -> ReferenceFrame:
        """Return the frame with the same origin, the axes `self.axes` · `rotation`, and `spin`."""
        velocity = matrix_times_vector(transposed(rotation), self.velocity)
        axes = _product(self.axes, rotation)
        return self._replace(axes=axes, spin=spin, velocity=velocity, last_turn=None)


def _product(left: Matrix, right: Matrix) -> Matrix:
    columns = transposed(right)
    return [matrix_times_vector(columns, row) for row in left]


def unit_vector(direction: Vector) -> list[Node]:
    """Return the vector of length 1 along a `direction`."""
    length = dot(direction, direction) ** 0.5
    return [component / length for component in direction]


def _cross_matrix(a: Vector) -> Matrix:
    """Return the matrix that takes b to a × b."""
    return transposed([cross(a, axis) for axis in IDENTITY])


def _axis_angle_matrix(unit_axis: Vector, angle: Node) -> Matrix:
    """Use Rodrigues's formula, arranged so that it folds to the usual matrix about x, y or z."""
    cos = _zero_if_negligible(apply("cos", angle))
    sin = _zero_if_negligible(apply("sin", angle))
    skew = _cross_matrix(unit_axis)

    def entry(i: int, j: int) -> Node:
        along_axis = unit_axis[i] * unit_axis[j]
        return along_axis + cos * (IDENTITY[i][j] - along_axis) + sin * skew[i][j]

    return [[entry(i, j) for j in range(3)] for i in range(3)]


def _quaternion_matrix(w: Node, vector: Vector) -> Matrix:
    """Return the rotation matrix of the unit quaternion (w, vector)."""
    skew = _cross_matrix(vector)
    diagonal = w * w - dot(vector, vector)

    def entry(i: int, j: int) -> Node:
        return 2 * (vector[i] * vector[j] + w * skew[i][j]) + diagonal * IDENTITY[i][j]

    return [[entry(i, j) for j in range(3)] for i in range(3)]


def _zero_if_negligible(value: Node) -> Node:
    """Make cos 90° exactly 0, so that a quarter turn adds no terms."""
    if value.op == "number" and abs(value.value) < _ROUNDING_ERROR:
        return ZERO
    return value
