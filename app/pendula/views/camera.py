"""An orbiting camera that frames a scene's bounds in a picture of any shape."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from pendula.views.meshes import Array, unit

FOCAL = 3.6  # the cotangent of half the vertical field of view


@dataclass(frozen=True)
class Camera:
    azimuth: float  # degrees; at 0 it looks along +y
    elevation: float
    zoom: float = 1.0
    pan: tuple[float, ...] = (0.0, 0.0, 0.0)  # in radii of the bounds

    @cached_property
    def axes(self) -> Array:
        """Rows: right, up, and back towards the eye."""
        turn, tilt = math.radians(self.azimuth), math.radians(self.elevation)
        right = np.array([math.cos(turn), math.sin(turn), 0])
        back = np.array(
            [math.sin(turn) * math.cos(tilt), -math.cos(turn) * math.cos(tilt), math.sin(tilt)]
        )
        return np.array([right, np.cross(back, right), back])

    def orbited(self, across: float, up: float) -> Camera:
        """After a drag, in heights of the picture."""
        azimuth = (self.azimuth - 200 * across + 180) % 360 - 180
        return replace(
            self, azimuth=azimuth, elevation=min(90, max(-90, self.elevation - 200 * up))
        )

    def panned(self, across: float, up: float) -> Camera:
        shift = (across * self.axes[0] + up * self.axes[1]) * 2 / self.zoom
        return replace(self, pan=tuple((np.array(self.pan) - shift).tolist()))

    def zoomed(self, factor: float) -> Camera:
        return replace(self, zoom=min(50, max(0.2, self.zoom * factor)))


@dataclass(frozen=True, eq=False)
class Framing:
    """Seen from `home`, the bounds fill the picture, less the margins (left, bottom, right, top) in points."""

    bounds: Array
    home: Camera
    margins: tuple[float, float, float, float] = (28, 28, 28, 28)
    was: tuple[Framing, float] | None = (
        None  # a framing that this is gliding from, and the share of the way left
    )
    carrier: Array | None = (
        None  # the matrix of a moving frame, in which the bounds and the camera are
    )
    backs_off: bool = (
        False  # from another side than `home`, the eye draws back if the bounds would not fit
    )
    subject: float = 0.0  # the size of what is framed, if the bounds hold more than that

    @property
    def size(self) -> float:
        return self.subject or float(np.ptp(self.bounds, axis=0).max())

    @cached_property
    def in_world(self) -> Array:
        """The bounds, wherever they have been carried."""
        if self.carrier is None or not np.isfinite(self.carrier).all():
            return self.bounds
        return np.asarray(self.bounds @ self.carrier[:3, :3].T + self.carrier[:3, 3])

    @cached_property
    def centre(self) -> Array:
        return np.asarray((self.in_world.min(axis=0) + self.in_world.max(axis=0)) / 2)

    def fit(self, aspect: float) -> Array:
        """The centre, the shift of the picture, the radius of the bounds, and the eye's distance."""
        return _fit(np.asarray(self.bounds, np.float64).tobytes(), self.home, self.margins, aspect)


@lru_cache(maxsize=8)  # by the bounds' bytes, since a carried framing is a new one in every frame
def _fit(packed: bytes, home: Camera, margins: tuple[float, ...], aspect: float) -> Array:
    bounds = np.frombuffer(packed).reshape(-1, 3)
    centre = (bounds.min(axis=0) + bounds.max(axis=0)) / 2
    points = (bounds - centre) @ home.axes.T
    radius = float(np.linalg.norm(points, axis=1).max()) or 1.0
    focal = np.array([FOCAL / aspect, FOCAL])
    left, bottom, right, top = (
        np.array(margins) / 360 / np.tile([max(aspect, 1), max(1 / aspect, 1)], 2)
    )
    room = np.array([2 - left - right, 2 - bottom - top])

    near, far = 1.5 * radius, 2 * radius * (1 + float(focal.max()))
    for _ in range(16):
        distance = (near + far) / 2
        seen = points[:, :2] * focal / (distance - points[:, 2:])
        near, far = (near, distance) if (np.ptp(seen, axis=0) < room).all() else (distance, far)
    shift = np.array([left - right, bottom - top]) / 2 - (seen.min(axis=0) + seen.max(axis=0)) / 2
    return np.array([*centre, *shift, radius, distance])


class Projection:
    """From the world to clip space."""

    def __init__(self, matrix: Array, eye: Array) -> None:
        self.matrix, self.eye = matrix, eye

    @staticmethod
    def of(matrix: Array, framing: Framing) -> Projection:
        """Of any camera. One without perspective has its eye far off."""
        *eye, weight = np.linalg.solve(matrix, (0, 0, -1, 0))
        is_parallel = not matrix[3, :3].any()
        return Projection(
            matrix,
            framing.centre + 1e3 * framing.size * unit(eye)
            if is_parallel
            else np.divide(eye, weight),
        )

    def project(self, points: ArrayLike) -> Array:
        """Shares of the picture, from its lower left. NaN for what is behind the camera."""
        clip = np.asarray(points, np.float64) @ self.matrix[:, :3].T + self.matrix[:, 3]
        return np.asarray(
            0.5 + 0.5 * clip[..., :2] / np.where(clip[..., 3:] > 0, clip[..., 3:], np.nan)
        )

    def ray(self, place: ArrayLike) -> Array:
        """The direction from the eye through a place in the picture."""
        point = np.linalg.solve(self.matrix, [*(2 * np.asarray(place) - 1), 0, 1])
        return unit(point[:3] / point[3] - self.eye)


class Lens(Projection):
    """That of a camera, a framing and a picture's shape."""

    def __init__(self, camera: Camera, framing: Framing, aspect: float) -> None:
        self.aspect = aspect
        focal = np.array([FOCAL / aspect, FOCAL])
        fit = framing.fit(aspect)
        if framing.was:
            fit = fit + framing.was[1] * (framing.was[0].fit(aspect) - fit)
        centre, shift, (radius, distance) = fit[:3], fit[3:5], fit[5:]

        if framing.backs_off:
            points = (framing.bounds - centre) @ camera.axes.T
            least = (
                points[:, 2:] + np.abs(points[:, :2]) * focal / (1 - np.sign(points[:, :2]) * shift)
            ).max()
            distance += max(0, least - distance) * (1 - framing.was[1] if framing.was else 1)
        distance /= max(camera.zoom, 1e-3)
        eye = centre + radius * np.array(camera.pan) + distance * camera.axes[2]
        view = np.eye(4)
        view[:3, :3], view[:3, 3] = camera.axes, -camera.axes @ eye
        near, far = 0.15 * distance, distance + 12 * radius  # tight, for a depth buffer of 16 bits
        depth = [0, 0, (near + far) / (near - far), 2 * near * far / (near - far)]
        matrix = (
            np.array(
                [[focal[0], 0, -shift[0], 0], [0, focal[1], -shift[1], 0], depth, [0, 0, -1, 0]]
            )
            @ view
        )
        if (carrier := framing.carrier) is not None and np.isfinite(carrier).all():
            matrix, eye = matrix @ np.linalg.inv(carrier), carrier[:3, :3] @ eye + carrier[:3, 3]
        super().__init__(matrix, eye)
