"""Where the floor lies, and from where a mechanism is first seen."""

import numpy as np

from pendula.views.camera import Camera
from pendula.views.meshes import Array, outermost

EXACT, CLEARANCE = 0.002, 0.08  # as shares of the scene's size
MOST_POINTS = 12_000  # that are searched for an outline


def sound(points: Array) -> Array:
    """Those that can be drawn, or else the origin."""
    points = points.reshape(-1, 3)
    points = (
        points
        if np.abs(points).max(initial=0) < 1e30
        else points[(np.abs(points) < 1e30).all(axis=1)]
    )
    return points if len(points) else np.zeros((1, 3))


def box_of(points: Array) -> Array:
    """Its lowest and highest corners."""
    columns = sound(points).T.copy()
    return np.array([columns.min(axis=1), columns.max(axis=1)])


def size_of(box: Array) -> float:
    return float(np.ptp(box, axis=0).max()) or 1.0


def swept(moving: Array) -> Array:
    """A few points that outline an array of (rows, points, 3), and have the same box."""
    points = sound(moving)
    extremes = points[[*points.argmin(axis=0), *points.argmax(axis=0)]]
    return outermost(np.vstack([extremes, sound(moving[:: 1 + len(points) // MOST_POINTS])]))


def padded(points: Array, room: float) -> Array:
    return np.asarray((points[:, None] + room * np.vstack([np.eye(3), -np.eye(3)])).reshape(-1, 3))


def home_camera(moving: Array, box: Array, has_surface: bool) -> Camera:
    """It faces a motion in a plane, and looks down into a bowl. `moving` is an array of (rows, points, 3)."""
    travel, (_, depth, height) = (
        np.nan_to_num(np.ptp(moving, axis=0)).max(axis=0),
        np.ptp(box, axis=0) / size_of(box),
    )
    _, keeps_depth, keeps_height = travel <= 0.05 * travel.max()
    if keeps_depth and depth < 0.7:
        return Camera(20, 11)
    if has_surface and height < 0.7:
        return Camera(28, 48)
    return Camera(12, 55) if keeps_height and height < 0.3 else Camera(28, 24 if height < 1 else 18)


def ground_level(
    moving: Array, feet: Array, still: Array, size: float, has_contacts: bool, may_sink: bool
) -> float:
    """Under the `feet` that stand on it, at z = 0 for what rolls or bounces there, and else well below everything.

    `moving` is an array of (rows, points, 3). What `may_sink`, like a falling bicycle, is judged at its start.
    """
    lows = np.nan_to_num(np.fmin.reduce(moving[..., 2], axis=1), nan=np.inf)
    base, near = float(np.fmin.reduce(feet[:, 2], initial=np.inf)), EXACT * size
    lowest = min(float(lows.min()), float(np.fmin.reduce(still[:, 2], initial=np.inf)))
    if not np.isfinite(lowest):
        return 0.0
    if base <= lowest + near:
        return base
    if (
        -near < lowest < (0.25 if has_contacts else CLEARANCE) * size
    ):  # rows seldom catch the very moment of a bounce
        return 0.0
    if may_sink and abs(lows[0]) < near:
        return min(base, 0.0)
    is_sliding = lows.max() < lowest + 5 * near and np.ptp(box_of(moving)[:, 2]) < 0.5 * size
    is_point_on_floor = has_contacts and -0.04 * size < lowest < 0
    return lowest - (0 if is_sliding or is_point_on_floor else CLEARANCE * size)
