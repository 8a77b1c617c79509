"""Transforms and bounds for arrays of points.

A point is the last axis of an array: x, y and z in metres, with z up. A transform is a 4 by 4
matrix that acts on columns. A box is an array of (2, 3): its lowest corner, then its highest.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

MAX_COORDINATE = 1e30  # anything larger cannot be drawn, since OpenGL computes in f32
SIGNED_AXES = np.vstack([np.eye(3), -np.eye(3)])  # +x, +y, +z, -x, -y and -z

_MAX_OUTLINE_SAMPLE = 12_000  # points of a motion that are searched for its outline
# That are searched at once. For more, BLAS wakes its threads, which takes longer than the product.
_POINTS_PER_BLOCK = 500
_NEXT_AXES = np.array([1, 2, 0])
_LAST_AXES = np.array([2, 0, 1])


def normalised(vectors: ArrayLike) -> Array:
    """Scale `vectors` to length 1 along their last axis. A zero vector stays zero."""
    vectors = np.asarray(vectors, np.float64)
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / (lengths + 1e-300))


def cross(first: Array, second: Array) -> Array:
    """Give the cross products of `first` and `second`, in a fraction of NumPy's time for a few."""
    forwards = first.take(_NEXT_AXES, -1) * second.take(_LAST_AXES, -1)
    return np.asarray(forwards - first.take(_LAST_AXES, -1) * second.take(_NEXT_AXES, -1))


def smoothstep(fraction: float) -> float:
    """Ease a `fraction` from 0 to 1, so that it leaves and arrives at rest."""
    return fraction * fraction * (3 - 2 * fraction)


def placement_matrix(
    position: ArrayLike = (0, 0, 0), swing: float = 0.0, scale: ArrayLike = 1.0
) -> Array:
    """Make the transform that scales, then swings as a pendulum does, then translates.

    Args:
        position: Where the origin goes.
        swing: The rotation about the y axis, in radians. A positive one takes -z towards +x.
        scale: One factor, or one for each axis.
    """
    cos = np.cos(swing)
    sin = np.sin(swing)
    matrix = np.eye(4)
    matrix[:3, :3] = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]]) * np.asarray(scale)
    matrix[:3, 3] = position
    return matrix


def aiming_matrix(origin: ArrayLike, direction: ArrayLike, scale: ArrayLike = 1.0) -> Array:
    """Make the transform that scales, then points the z axis in a direction, then translates.

    Args:
        origin: Where the origin goes.
        direction: Where the z axis points, of any length. A zero vector leaves it pointing up.
        scale: One factor, or one for each axis.
    """
    z_axis = np.array([0.0, 0.0, 1.0])
    if np.any(direction):
        z_axis = normalised(direction)
    x, y, z = z_axis.tolist()
    # The cross products are written out, since NumPy's take far longer than all the rest.
    if abs(y) < 0.9:  # cross with the world's y axis
        x_axis: tuple[float, ...] = (z, 0, -x)
        y_axis = (-x * y, 1 - y * y, -y * z)
    else:  # that one is nearly parallel, so cross with the world's x axis
        x_axis = (0, -z, y)
        y_axis = (1 - x * x, -x * y, -x * z)
    matrix = placement_matrix(origin)
    matrix[:3, :3] = np.array([*normalised((x_axis, y_axis)), z_axis]).T * np.asarray(scale)
    return matrix


def aiming_matrices(origins: Array, directions: Array) -> Array:
    """Do as `aiming_matrix` does for many `origins` and `directions`, of (count, 3), at once."""
    z_axes = np.where(directions.any(axis=1, keepdims=True), normalised(directions), (0, 0, 1))
    crossed_with = np.where(np.abs(z_axes[:, 1:2]) < 0.9, (0, 1, 0), (1, 0, 0))
    x_axes = normalised(cross(crossed_with, z_axes))
    matrices = np.tile(np.eye(4), (len(origins), 1, 1))
    matrices[:, :3] = np.stack([x_axes, cross(z_axes, x_axes), z_axes, origins], axis=-1)
    return matrices


def transform_points(matrix: Array, points: Array) -> Array:
    """Apply a `matrix` of (..., 4, 4) to `points` of (..., count, 3)."""
    linear_part = matrix[..., :3, :3].swapaxes(-1, -2)
    return np.asarray(points @ linear_part + matrix[..., None, :3, 3])


def transform_point(matrix: Array, point: Array) -> Array:
    """Apply a `matrix` of (..., 4, 4) to one `point`, giving an array of (..., 3)."""
    return transform_points(matrix, point[None])[..., 0, :]


def rigid_inverse(pose: Array) -> Array:
    """Invert a `pose` of (..., 4, 4) that only rotates and translates."""
    rotation_back = pose[..., :3, :3].swapaxes(-1, -2)
    inverse = pose.copy()
    inverse[..., :3, :3] = rotation_back
    inverse[..., :3, 3:] = -rotation_back @ pose[..., :3, 3:]
    return inverse


def circle_points(
    centre: ArrayLike, radius: float, axes: tuple[int, int], count: int = 48
) -> Array:
    """Give `count` + 1 points round a circle, the last one the same as the first.

    Args:
        centre: The circle's centre.
        radius: Its radius.
        axes: The two axes of its plane, such as (0, 2) for x and z.
        count: How many chords it has.
    """
    angles = np.linspace(0, 2 * np.pi, count + 1)
    points = np.zeros((count + 1, 3))
    points[:, axes[0]] = np.cos(angles)
    points[:, axes[1]] = np.sin(angles)
    return np.asarray(radius * points + np.asarray(centre))


def drawable_points(points: Array) -> Array:
    """Flatten `points` to (count, 3), without any that is NaN or huge.

    If none is left, the origin stands in, so that the result is never empty.
    """
    points = points.reshape(-1, 3)
    are_all_drawable = np.abs(points).max(initial=0) < MAX_COORDINATE
    if not are_all_drawable:
        points = points[(np.abs(points) < MAX_COORDINATE).all(axis=1)]
    if len(points) == 0:
        return np.zeros((1, 3))
    return points


def bounding_box(points: Array) -> Array:
    """Find the lowest and highest corners of the box round those `points` that can be drawn."""
    columns = drawable_points(points).T.copy()  # contiguous rows are much quicker to search
    return np.array([columns.min(axis=1), columns.max(axis=1)])


def box_size(box: Array) -> float:
    """Give the longest side of a `box`, or 1 if it is a single point."""
    return float(np.ptp(box, axis=0).max()) or 1.0


def padded_points(points: Array, margin: float) -> Array:
    """Replace each of the `points` by six, a `margin` away from it along each axis."""
    return np.asarray((points[:, None] + margin * SIGNED_AXES).reshape(-1, 3))


def _search_directions() -> Array:
    """Make the directions for `outermost_points`: a circle round each axis, and a few at random."""
    angles = np.arange(24) * np.pi / 12
    circle = np.array([(np.cos(angle), np.sin(angle), 0) for angle in angles])
    # The tiny tilt breaks the tie between the points of a flat face.
    circles = [np.roll(circle, shift, axis=1) + 1e-6 for shift in range(3)]
    return np.vstack([*circles, np.random.default_rng(0).normal(size=(48, 3))])


_SEARCH_DIRECTIONS = _search_directions()


def outermost_points(points: Array) -> Array:
    """Choose a few of the `points`, of (count, 3), whose convex hull is nearly that of all."""
    blocks = np.array_split(points, 1 + len(points) // _POINTS_PER_BLOCK)
    chosen = []
    for block in blocks:
        furthest_in_each_direction = (_SEARCH_DIRECTIONS @ block.T).argmax(axis=1)
        chosen.append(block[np.unique(furthest_in_each_direction)])
    if len(blocks) == 1:
        return np.asarray(chosen[0])
    return outermost_points(np.vstack(chosen))


def extreme_points(points: Array) -> Array:
    """Choose six of the `points`, of (count, 3): the lowest and the highest along each axis."""
    return np.asarray(points[[*points.argmin(axis=0), *points.argmax(axis=0)]])


def swept_outline(motion: Array) -> Array:
    """Choose a few points that outline a `motion` of (rows, points, 3), and have its exact box."""
    points = drawable_points(motion)
    extremes = extreme_points(points)
    row_stride = 1 + len(points) // _MAX_OUTLINE_SAMPLE
    sample = drawable_points(motion[::row_stride])
    return outermost_points(np.vstack([extremes, sample]))
