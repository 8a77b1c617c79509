"""A slide's camera, and its framing for any shape of screen.

The page cannot know the reader's screen. So each framing is fitted here to many shapes, and
`assets/page/lens.js` interpolates between those.
"""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from pendula.export.pages.packing import FINE_STEP, Item, Packer
from pendula.export.pages.surfaces import packed_poses
from pendula.export.sampling.tracks import Track
from pendula.render.painter import Picture
from pendula.views.camera import Camera, Framing, Lens
from pendula.views.drawing.geometry import Array

ASPECTS = (1 / 4, 4)  # the least and the most that are fitted
MOST_SHAPES = 257  # for one framing
LEAST_SHAPES = 9  # where a changing value makes a new framing for every sample
MAX_FITS = 4000  # in all, unless that leaves a framing with too few
MAX_SIDES = 12  # from which a moving camera's distance is found

# On a screen narrower than this a map takes the whole width, and its key goes under it.
UPRIGHT_ASPECT = 0.7
UPRIGHT_MAP_MARGINS = (120, 640, 36, 20)  # left, bottom, right and top, in points

# Of the azimuth and elevation in degrees, the zoom's logarithm, and the pan.
_CAMERA_STEPS = [1e-3, 1e-3, FINE_STEP, FINE_STEP, FINE_STEP, FINE_STEP]


class Cameras:
    """Is given the picture of each sample in turn, and notes from where it is seen.

    Args:
        has_map_key: Whether the pictures are of a map with its key.
    """

    def __init__(self, has_map_key: bool) -> None:
        self._has_map_key = has_map_key
        self._cameras: list[Camera] = []
        self._carriers: list[Array] = []
        self._choices: list[tuple[int, int, float]] = []  # a framing, an earlier one, the glide
        self._numbers: dict[Hashable, int] = {}
        self._framings: list[Framing] = []

    def add(self, picture: Picture) -> None:
        """Note the camera and the framing of the next sample's `picture`."""
        framing = picture.framing
        self._cameras.append(picture.camera)
        carrier = framing.carrier
        is_carried = carrier is not None and np.isfinite(carrier).all()
        self._carriers.append(np.asarray(carrier) if is_carried else np.eye(4))
        earlier, glide_left = framing.gliding_from or (framing, 0.0)
        self._choices.append((self._number_of(framing), self._number_of(earlier), glide_left))

    def _number_of(self, framing: Framing) -> int:
        identity = (framing.bounds.tobytes(), framing.home, framing.margins)
        if identity not in self._numbers:
            self._numbers[identity] = len(self._framings)
            self._framings.append(replace(framing, gliding_from=None, carrier=None))
        return self._numbers[identity]

    def packed(self, packer: Packer) -> Item:
        """Store it all with a `packer`, and give the slide's entries."""
        samples = np.arange(len(self._cameras), dtype=np.float64)
        rows = np.array(
            [
                (camera.azimuth, camera.elevation, np.log(max(camera.zoom, 1e-3)), *camera.pan)
                for camera in self._cameras
            ]
        )
        rows[:, 0] = np.unwrap(rows[:, 0], period=360)
        no_weights = np.zeros((len(samples), 0))
        carriers = Track.of_matrices(samples, np.array(self._carriers), no_weights)
        shapes = int(np.clip(MAX_FITS // len(self._framings), LEAST_SHAPES, MOST_SHAPES))
        fit_steps = [packer.length_step] * 5 + [FINE_STEP] * 2
        tables = [self._fits(framing, shapes) for framing in self._framings]
        return {
            "cameras": packer.track(samples, rows, _CAMERA_STEPS),
            "carriers": packed_poses(carriers, packer),
            "framings": packer.array(self._choices, [1, 1, FINE_STEP]),
            "fits": [packer.array(table, fit_steps) for table in tables],
        }

    def _fits(self, framing: Framing, shapes: int) -> list[list[float]]:
        """Give the centre, the radius, the eye's distance at zoom 1 and the shift, by shape."""
        # A framing that backs off does so far enough for every side from which the slide shows it.
        stride = math.ceil(len(self._cameras) / MAX_SIDES)
        cameras = self._cameras[::stride] if framing.backs_off else self._cameras[:1]
        sides = {Camera(camera.azimuth, camera.elevation) for camera in cameras}
        rows = []
        for aspect in np.geomspace(*ASPECTS, shapes).tolist():
            fitted = framing
            if self._has_map_key and aspect < UPRIGHT_ASPECT:
                fitted = replace(framing, margins=UPRIGHT_MAP_MARGINS)
            fit = fitted.fit(aspect)
            distance = max(Lens(side, fitted, aspect).distance for side in sides)
            rows.append([*fit.centre, fit.radius, distance, *fit.shift])
        return rows
