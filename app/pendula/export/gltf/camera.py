"""The track of a model's camera.

Pendula's lens shifts its picture to centre the scene, and glTF's cannot. So this camera is turned
towards the middle of the picture instead.
"""

import math

import numpy as np

from pendula.export.sampling.tracks import Reach, Track, thinned
from pendula.files.glb import Entry
from pendula.render.painter import Picture
from pendula.views.camera import FOCAL_LENGTH, Lens
from pendula.views.drawing.geometry import Array, normalised, placement_matrix

_TOLERANCE = 2e-4  # of the distance to the scene
_NEAR = 0.01  # of the least distance to the scene
_FAR = 100  # times the greatest


class CameraTracker:
    """Is given one picture after another, each `aspect` times as wide as it is high."""

    def __init__(self, aspect: float) -> None:
        self._aspect = aspect
        self._times: list[float] = []
        self._poses: list[Array] = []
        self._distances: list[float] = []

    def add(self, time: float, picture: Picture) -> None:
        """Note the camera of the `picture` at the next `time`, in s of film."""
        lens = Lens(picture.camera, picture.framing, self._aspect)
        # Turned to have y up, a pose whose y axis looks forwards is that of a glTF camera.
        forwards = lens.ray((0.5, 0.5))
        right = normalised(np.cross(forwards, lens.ray((0.5, 1))))
        pose = placement_matrix(lens.eye)
        pose[:3, :3] = np.column_stack([right, forwards, np.cross(right, forwards)])
        self._times.append(time)
        self._poses.append(pose)
        self._distances.append(float(np.linalg.norm(lens.eye - picture.framing.centre)))

    def lens(self) -> Entry:
        """Give its field of view and its clipping planes."""
        return {
            "aspectRatio": self._aspect,
            "yfov": 2 * math.atan(1 / FOCAL_LENGTH),
            "znear": _NEAR * min(self._distances),
            "zfar": _FAR * max(self._distances),
        }

    def track(self) -> Track:
        """Give the keys that it needs."""
        track = Track.of_matrices(np.array(self._times), np.array(self._poses))
        track = track._replace(scales=np.ones_like(track.scales))
        distance = min(self._distances)
        eye_and_view = np.array([(0, 0, 0, 1), (0, distance, 0, 1), (0, distance, distance, 1)])
        return thinned(track, Reach(eye_and_view), _TOLERANCE * distance)
