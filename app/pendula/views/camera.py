"""The orbiting camera.

How it works. Three things decide what a picture shows, and each has its own owner:

- A `Framing` is what must be seen: a cloud of points round the whole motion, and the direction,
  `home`, from which it is first seen. The scene's view makes it.
- A `Camera` is how the user has moved from there: two angles, a zoom and a pan. It holds no lengths
  in metres, so one camera suits a scene of any size. The experiment stores it.
- The picture's aspect ratio.

A `Lens` combines them into one matrix from the world to OpenGL's clip space. First the framing is
*fitted*: a bisection finds how near the eye can come, looking from `home`, while every point stays
inside the margins. The picture is then shifted sideways to centre the points, as a shift lens does,
so the eye still orbits the middle of their box. The camera turns the eye about that middle, divides
its distance by the zoom, and pans it. The field of view never changes.

A framing with a `carrier` is in a moving frame, which is how the camera follows or rides on a body.

A camera is a value of plain numbers, and a lens is made afresh for each frame. So a moving camera
is just a function from time to a `Camera`, which belongs here beside `orbited` and `zoomed`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.views.drawing.drawables import PICTURE_POINTS
from pendula.views.drawing.geometry import Array, normalised

FOCAL_LENGTH = 3.6  # the cotangent of half the vertical field of view
DEGREES_PER_DRAG = 200  # of orbit, for a drag as long as the picture is high
MIN_ZOOM = 0.2
MAX_ZOOM = 50

_FIT_BISECTIONS = 16


@dataclass(frozen=True)
class Camera:
    """Where the eye is, relative to a framing.

    Attributes:
        azimuth: Degrees anticlockwise about z. At 0 it looks along +y.
        elevation: Degrees above the horizontal.
        zoom: How many times nearer the eye is than where the framing just fits.
        pan: The eye's shift along x, y and z, in radii of the framing's bounds.
    """

    azimuth: float
    elevation: float
    zoom: float = 1.0
    pan: tuple[float, ...] = (0.0, 0.0, 0.0)

    @cached_property
    def axes(self) -> Array:
        """Its three unit vectors as rows: right, up, and back towards the eye."""
        azimuth = math.radians(self.azimuth)
        elevation = math.radians(self.elevation)
        right = np.array([math.cos(azimuth), math.sin(azimuth), 0])
        back = np.array(
            [
                math.sin(azimuth) * math.cos(elevation),
                -math.cos(azimuth) * math.cos(elevation),
                math.sin(elevation),
            ]
        )
        up = np.array(
            [
                -math.sin(azimuth) * math.sin(elevation),
                math.cos(azimuth) * math.sin(elevation),
                math.cos(elevation),
            ]
        )
        return np.array([right, up, back])

    def orbited(self, across: float, up: float) -> Camera:
        """Give the camera after a drag `across` and `up`, in heights of the picture, orbits it."""
        azimuth = (self.azimuth - DEGREES_PER_DRAG * across + 180) % 360 - 180
        elevation = min(90, max(-90, self.elevation - DEGREES_PER_DRAG * up))
        return replace(self, azimuth=azimuth, elevation=elevation)

    def panned(self, across: float, up: float) -> Camera:
        """Give the camera after a drag `across` and `up`, in heights of the picture, pans it."""
        radii_per_height = 2 / self.zoom
        shift = (across * self.axes[0] + up * self.axes[1]) * radii_per_height
        pan = np.array(self.pan) - shift
        return replace(self, pan=tuple(pan.tolist()))

    def zoomed(self, factor: float) -> Camera:
        """Give the camera with its zoom multiplied by a `factor`, within the limits."""
        return replace(self, zoom=min(MAX_ZOOM, max(MIN_ZOOM, self.zoom * factor)))


class FramingFit(NamedTuple):
    """Where the eye must be for a framing to fill a picture of one shape.

    Attributes:
        centre: The middle of the bounds' box, which the eye looks at and orbits.
        shift: How far the picture is moved right and up, in clip space, where it spans -1 to 1.
        radius: The distance from the centre to the furthest of the bounds.
        distance: The distance from the centre to the eye.
    """

    centre: Array
    shift: Array
    radius: float
    distance: float

    def blended(self, other: FramingFit, fraction: float) -> FramingFit:
        """Give the fit that is a `fraction` of the way from this one to an `other`."""
        return FramingFit(
            self.centre + fraction * (other.centre - self.centre),
            self.shift + fraction * (other.shift - self.shift),
            self.radius + fraction * (other.radius - self.radius),
            self.distance + fraction * (other.distance - self.distance),
        )


@dataclass(frozen=True, eq=False)
class Framing:
    """What must be seen, and from where it is first seen.

    Attributes:
        bounds: Points of (count, 3). Seen from `home`, they fill the picture less its margins.
        home: The scene's own camera.
        margins: Left, bottom, right and top, in points.
        gliding_from: An earlier framing, and the fraction of the way from it that is left.
        carrier: The transform of a moving frame, in which the bounds and the camera are.
        backs_off: Whether the eye draws back when the bounds would not fit from another side.
        keeps_margins: Whether it then keeps them out of the margins too, as when those hold a key.
        subject: The size of what is framed, if the bounds hold more than that, and else 0.
    """

    bounds: Array
    home: Camera
    margins: tuple[float, float, float, float] = (28, 28, 28, 28)
    gliding_from: tuple[Framing, float] | None = None
    carrier: Array | None = None
    backs_off: bool = False
    keeps_margins: bool = False
    subject: float = 0.0

    @property
    def size(self) -> float:
        """The longest side of what is framed, by which arrows and arcs are sized."""
        if self.subject:
            return self.subject
        return float(np.ptp(self.bounds, axis=0).max())

    @cached_property
    def world_bounds(self) -> Array:
        """The bounds in the world, wherever the carrier has taken them."""
        if self.carrier is None or not np.isfinite(self.carrier).all():
            return self.bounds
        return np.asarray(self.bounds @ self.carrier[:3, :3].T + self.carrier[:3, 3])

    @cached_property
    def centre(self) -> Array:
        """The middle of the bounds' box, in the world."""
        return np.asarray((self.world_bounds.min(axis=0) + self.world_bounds.max(axis=0)) / 2)

    def fit(self, aspect: float) -> FramingFit:
        """Fit the bounds into a picture whose width is `aspect` times its height."""
        # Cached by the bounds' bytes, since a carried framing is a new object in every frame.
        bounds = np.asarray(self.bounds, np.float64).tobytes()
        return _fit(bounds, self.home, self.margins, aspect)


def _focal_lengths(aspect: float) -> Array:
    """Give the factors from x/depth and y/depth to clip space."""
    return np.array([FOCAL_LENGTH / aspect, FOCAL_LENGTH])


def _in_clip_space(margins: tuple[float, ...], aspect: float) -> Array:
    """Convert four margins from points to clip space, where the picture is 2 wide and 2 high."""
    sides = [max(aspect, 1), max(1 / aspect, 1)]  # as multiples of the shorter one
    return np.asarray(np.array(margins) / (PICTURE_POINTS / 2) / np.tile(sides, 2))


@lru_cache(maxsize=8)
def _fit(
    bounds_bytes: bytes, home: Camera, margins: tuple[float, ...], aspect: float
) -> FramingFit:
    """Find by bisection how near the eye can come while the bounds stay inside the margins.

    Args:
        bounds_bytes: The points that must be seen, of (count, 3), as bytes so that they can be
            cached.
        home: The camera from whose side they are seen.
        margins: Left, bottom, right and top, in points.
        aspect: The picture's width over its height.
    """
    bounds = np.frombuffer(bounds_bytes).reshape(-1, 3)
    centre = (bounds.min(axis=0) + bounds.max(axis=0)) / 2
    points = (bounds - centre) @ home.axes.T  # right, up and back
    radius = float(np.linalg.norm(points, axis=1).max()) or 1.0
    focal_lengths = _focal_lengths(aspect)

    left, bottom, right, top = _in_clip_space(margins, aspect)
    room = np.array([2 - left - right, 2 - bottom - top])

    too_near = 1.5 * radius
    far_enough = 2 * radius * (1 + float(focal_lengths.max()))
    for _ in range(_FIT_BISECTIONS):
        distance = (too_near + far_enough) / 2
        projected = points[:, :2] * focal_lengths / (distance - points[:, 2:])
        if (np.ptp(projected, axis=0) < room).all():
            far_enough = distance
        else:
            too_near = distance

    middle_of_room = np.array([left - right, bottom - top]) / 2
    middle_of_points = (projected.min(axis=0) + projected.max(axis=0)) / 2
    return FramingFit(centre, middle_of_room - middle_of_points, radius, distance)


class Projection:
    """The mapping between the world and the picture.

    Attributes:
        matrix: The 4 by 4 matrix from the world to clip space.
        eye: Where the eye is in the world.
    """

    def __init__(self, matrix: Array, eye: Array) -> None:
        self.matrix = matrix
        self.eye = eye

    @staticmethod
    def from_matrix(matrix: Array, framing: Framing) -> Projection:
        """Make the projection of any camera, such as one of vispy's own, by finding its eye.

        Args:
            matrix: From the world to clip space.
            framing: The scene's. A camera without perspective is given an eye far away from it.
        """
        # The eye is the one point whose x, y and w in clip space are all zero.
        *eye, weight = np.linalg.solve(matrix, (0, 0, -1, 0))  # in homogeneous coordinates
        has_perspective = matrix[3, :3].any()
        if has_perspective:
            return Projection(matrix, np.divide(eye, weight))
        return Projection(matrix, framing.centre + 1e3 * framing.size * normalised(eye))

    def project(self, points: ArrayLike) -> Array:
        """Find where `points` of (..., 3) are, as two fractions of the picture from its lower left.

        A point behind the camera gives NaN.
        """
        clip = np.asarray(points, np.float64) @ self.matrix[:, :3].T + self.matrix[:, 3]
        depths = np.where(clip[..., 3:] > 0, clip[..., 3:], np.nan)
        return np.asarray(0.5 + 0.5 * clip[..., :2] / depths)

    def ray(self, place: ArrayLike) -> Array:
        """Give the unit vector from the eye through a `place`: two fractions of the picture."""
        clip_x, clip_y = 2 * np.asarray(place) - 1
        point = np.linalg.solve(self.matrix, [clip_x, clip_y, 0, 1])
        return normalised(point[:3] / point[3] - self.eye)


class Lens(Projection):
    """The projection of Pendula's own camera.

    Args:
        camera: How the user has moved the eye.
        framing: What must be seen.
        aspect: The picture's width over its height. It is kept as an attribute.

    Attributes:
        distance: From the eye to the point that it orbits.
    """

    def __init__(self, camera: Camera, framing: Framing, aspect: float) -> None:
        self.aspect = aspect
        fit = framing.fit(aspect)
        glide_left = 0.0
        if framing.gliding_from:
            earlier, glide_left = framing.gliding_from
            fit = fit.blended(earlier.fit(aspect), glide_left)

        distance = fit.distance
        if framing.backs_off:
            needed = _distance_to_see_all(framing, camera, fit, aspect)
            distance += max(0, needed - distance) * (1 - glide_left)
        distance /= max(camera.zoom, 1e-3)
        self.distance = distance

        eye = fit.centre + fit.radius * np.array(camera.pan) + distance * camera.axes[2]
        world_to_eye = np.eye(4)
        world_to_eye[:3, :3] = camera.axes
        world_to_eye[:3, 3] = -camera.axes @ eye
        matrix = _perspective_matrix(fit, distance, aspect) @ world_to_eye

        carrier = framing.carrier
        if carrier is not None and np.isfinite(carrier).all():
            # So far the eye is in a moving frame, whose pose in the world is the carrier.
            matrix = matrix @ np.linalg.inv(carrier)
            eye = carrier[:3, :3] @ eye + carrier[:3, 3]
        super().__init__(matrix, eye)


def _distance_to_see_all(framing: Framing, camera: Camera, fit: FramingFit, aspect: float) -> float:
    """Find the least distance at which a framing's bounds are in the picture, from a camera's side.

    The distance is from `fit.centre`. The picture is `aspect` times as wide as it is high, and is
    moved off centre by `fit.shift`.
    """
    points = (framing.bounds - fit.centre) @ camera.axes.T
    sideways = points[:, :2]
    towards_eye = points[:, 2:]
    room_to_edge = 1 - np.sign(sideways) * fit.shift
    if framing.keeps_margins:
        left, bottom, right, top = _in_clip_space(framing.margins, aspect)
        room_to_edge -= np.where(sideways > 0, (right, top), (left, bottom))
    distances = towards_eye + np.abs(sideways) * _focal_lengths(aspect) / room_to_edge
    return float(distances.max())


def _perspective_matrix(fit: FramingFit, distance: float, aspect: float) -> Array:
    """Make the matrix from the eye's axes to clip space, for an eye this far from the centre.

    `fit` gives the scene's radius, and the shift that moves the picture off centre. `aspect` is the
    picture's width over its height.
    """
    focal_x, focal_y = _focal_lengths(aspect)
    # The clipping planes are close together, for a depth buffer of only 16 bits.
    near = 0.15 * distance
    far = distance + 12 * fit.radius
    return np.array(
        [
            [focal_x, 0, -fit.shift[0], 0],
            [0, focal_y, -fit.shift[1], 0],
            [0, 0, (near + far) / (near - far), 2 * near * far / (near - far)],
            [0, 0, -1, 0],
        ]
    )
