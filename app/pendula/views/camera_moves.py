"""Moves of a camera that depend on the scene: zooming towards a point, and stopping at the floor.

A zoom by the factor f towards the point P takes the eye E to P + (E - P) / f, and the point that it
orbits likewise. The eye so moves along its line to P, and all that is on that line stays put in the
picture. How deep P lies decides only what the eye closes in on.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pendula.views.camera import Camera, Framing, Lens
from pendula.views.drawing.geometry import Array

CLEARANCE = 0.04  # the eye's least height over the floor, as a fraction of its distance

_BISECTIONS = 14  # of the elevation, to about a hundredth of a degree


def camera_between(first: Camera, last: Camera, fraction: float) -> Camera:
    """Give the camera that is a `fraction` of the way from the `first` to the `last`.

    It turns the shorter way round, and zooms evenly in magnification. The pan keeps step with the
    eye's distance, so that a zoom towards a point is undone along the same line.
    """
    turn = math.remainder(last.azimuth - first.azimuth, 360)
    distance_ratio = max(first.zoom, 1e-3) / max(last.zoom, 1e-3)
    panned = fraction
    if not math.isclose(distance_ratio, 1):
        panned = (distance_ratio**fraction - 1) / (distance_ratio - 1)
    pan = first.pan + panned * np.subtract(last.pan, first.pan)
    return Camera(
        math.remainder(first.azimuth + fraction * turn, 360),
        first.elevation + fraction * (last.elevation - first.elevation),
        max(first.zoom, 1e-3) / distance_ratio**fraction,
        tuple(pan.tolist()),
    )


@dataclass(frozen=True)
class CameraRoom:
    """The scene that a camera moves in.

    Attributes:
        framing: What must be seen.
        aspect: The picture's width over its height.
        floor: The height of a floor that stops the eye from above, or -inf if there is none.
    """

    framing: Framing
    aspect: float
    floor: float = -math.inf

    def is_under_floor(self, camera: Camera) -> bool:
        """Say whether the eye of a `camera` is under the floor."""
        return self._eye_height(camera) < self.floor

    def orbited(self, camera: Camera, across: float, up: float) -> Camera:
        """Orbit a `camera` by a drag `across` and `up`. At the floor it slides round."""
        wanted = camera.orbited(across, up)
        lowest = self._lowest_height(camera, wanted)
        if self._eye_height(wanted) >= lowest:
            return wanted
        too_low = wanted.elevation
        high_enough = 90.0
        for _ in range(_BISECTIONS):
            elevation = (too_low + high_enough) / 2
            if self._eye_height(replace(wanted, elevation=elevation)) < lowest:
                too_low = elevation
            else:
                high_enough = elevation
        return replace(wanted, elevation=high_enough)

    def panned(self, camera: Camera, across: float, up: float) -> Camera:
        """Pan a `camera` by a drag `across` and `up`. At the floor it slides along."""
        return self._lifted(camera, camera.panned(across, up))

    def zoomed(
        self, camera: Camera, factor: float, place: ArrayLike, subject: Array | None = None
    ) -> Camera:
        """Zoom a camera so that whatever is at one place of the picture stays there.

        Args:
            camera: The camera before.
            factor: How many times nearer the eye comes, within the limits of a zoom.
            place: Two fractions of the picture, from its lower left.
            subject: A point of the world that is as deep as what is seen there, if that is known.
                Otherwise it is taken to be as deep as the point that the eye orbits.
        """
        lens = self._lens(camera)
        ray = lens.ray(place)
        forwards = -self._turn_to_world @ camera.axes[2]
        depth = lens.distance if subject is None else (subject - lens.eye) @ forwards
        reach = depth / (ray @ forwards)
        # If the floor hides that point, the eye closes in on the floor, and so never reaches it.
        if lens.eye[2] > self.floor > lens.eye[2] + reach * ray[2]:
            reach = (self.floor - lens.eye[2]) / ray[2]

        nearer = camera.zoomed(factor)
        nearer_lens = self._lens(nearer)
        wanted_eye = lens.eye + (1 - nearer_lens.distance / lens.distance) * reach * ray
        return self._lifted(camera, self._shifted(nearer, wanted_eye - nearer_lens.eye))

    def _lens(self, camera: Camera) -> Lens:
        return Lens(camera, self.framing, self.aspect)

    def _eye_height(self, camera: Camera) -> float:
        return float(self._lens(camera).eye[2])

    @property
    def _turn_to_world(self) -> Array:
        """The rotation from the frame that the camera is in, which may ride on a body."""
        carrier = self.framing.carrier
        if carrier is None or not np.isfinite(carrier).all():
            return np.eye(3)
        return carrier[:3, :3]

    def _lowest_height(self, before: Camera, after: Camera) -> float:
        """Give the least height for the eye, in a move from the camera `before` to that `after`.

        An eye that was under the floor is free. One that was within the clearance, as in a view
        from the front, may stay as low as it was.
        """
        if self.is_under_floor(before) or self.floor == -math.inf:
            return -math.inf
        lens = self._lens(before)
        clearance = min(CLEARANCE, (lens.eye[2] - self.floor) / lens.distance)
        return float(self.floor + clearance * self._lens(after).distance)

    def _lifted(self, before: Camera, wanted: Camera) -> Camera:
        """Give the `wanted` camera, raised as far as the floor needs after the one `before`."""
        shortfall = self._lowest_height(before, wanted) - self._eye_height(wanted)
        if shortfall <= 0:
            return wanted
        return self._shifted(wanted, np.array([0, 0, shortfall]))

    def _shifted(self, camera: Camera, shift: Array) -> Camera:
        """Pan a `camera` so that its eye moves by a `shift` in the world."""
        in_radii = self._turn_to_world.T @ shift / self.framing.fit(self.aspect).radius
        return replace(camera, pan=tuple((camera.pan + in_radii).tolist()))
