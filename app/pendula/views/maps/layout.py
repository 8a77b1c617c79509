"""How a map lies in a picture of a given size: its region, its pixels and its plane.

From its own camera, a map grows sideways or upwards until it fills the room that it has. From any
other it keeps its shape, since whoever moved the camera has composed the picture round that.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Extent, NamedRange
from pendula.views.camera import Camera, Lens
from pendula.views.drawing.drawables import PICTURE_POINTS
from pendula.views.drawing.geometry import Array
from pendula.views.maps.plane import MapPlane
from pendula.views.maps.region import reshaped_region, true_aspect

# The camera stays put, goes round the map, or moves in any other way.
CameraPath = Literal["fixed", "orbit", "free"]

MAX_PIXELS_SIDE = 8192
MAX_ZOOM_MET = 2  # a camera that is nearer still enlarges the pixels, which would be too many
_MAX_SLANTED_ASPECT = 2.4  # a camera cannot come near enough to fill its frame with a wider one
_FITTING_ROUNDS = 3


class MapLayout(NamedTuple):
    """A map, fitted to a picture.

    Attributes:
        region: The axes "x" and "y" that are shown.
        size: The pixels that the map needs.
        plane: Where it lies in the scene.
        is_aligned: Whether it is seen from above, with each of its pixels on one of the picture's.
    """

    region: dict[str, NamedRange]
    size: Extent
    plane: MapPlane
    is_aligned: bool


def map_layout(
    experiment: Experiment, size: tuple[int, int], camera_path: CameraPath = "fixed"
) -> MapLayout:
    """Fit a map to a picture.

    Args:
        experiment: Has the map, its camera, and says whether the frame is clean.
        size: The picture's width and height, in pixels.
        camera_path: How the camera moves, in a film.
    """
    view = experiment.view
    own = MapPlane.of(experiment)
    home = own.framing.home
    azimuth, elevation, zoom = view.camera or (home.azimuth, home.elevation, home.zoom)
    camera = Camera(azimuth, elevation, zoom, view.pan)
    is_at_home = camera_path == "fixed" and camera == home
    is_bare = view.clean and not view.relief
    if is_bare or (is_at_home and view.flat and not view.relief):
        return _aligned_layout(experiment, own, size)

    widening = _widening_that_fills(own, size) if is_at_home else 1.0
    plane = own.resized(_widened(own, widening), is_orbited=camera_path == "orbit")
    region = reshaped_region(experiment, widening)
    return MapLayout(region, _pixels_needed(plane, size, camera.zoom), plane, is_aligned=False)


def _margins_in_pixels(plane: MapPlane, size: tuple[int, int]) -> Array:
    """Give the left, bottom, right and top margins of a `plane`, in a picture of this `size`."""
    return np.multiply(plane.framing.margins, min(size) / PICTURE_POINTS)


def _aligned_layout(experiment: Experiment, own: MapPlane, size: tuple[int, int]) -> MapLayout:
    """Fill all the room inside the margins of the map's `own` plane, to whole pixels."""
    margins = np.round(_margins_in_pixels(own, size))
    room = size - margins[:2] - margins[2:]
    # Axes show how a map is stretched, so with them it keeps the scales that the window gives it.
    own_aspect = true_aspect(experiment) if experiment.view.clean else own.aspect
    widening = float(room[0] / room[1] / own_aspect)
    left, bottom, right, top = (margins * PICTURE_POINTS / min(size)).tolist()
    plane = own.resized(room / room.min() * own.half_size.min(), (left, bottom, right, top))
    pixels = Extent(int(room[0]), int(room[1]))
    return MapLayout(reshaped_region(experiment, widening), pixels, plane, is_aligned=True)


def _in_pixels(points: Array, plane: MapPlane, size: tuple[int, int]) -> Array:
    """Find where `points` of (count, 3) are in a picture, from the `plane`'s own camera."""
    lens = Lens(plane.framing.home, plane.framing, size[0] / size[1])
    return np.asarray(lens.project(points) * size)


def _widened(plane: MapPlane, widening: float) -> Array:
    """Give a plane's half size, made so many times as wide for its depth by growing one side."""
    return np.asarray(plane.half_size * (max(widening, 1), max(1 / widening, 1)))


def _widening_that_fills(plane: MapPlane, size: tuple[int, int]) -> float:
    """Find how many times as wide for its depth a `plane` must be, to use all its room."""
    margins = _margins_in_pixels(plane, size)
    room = size - margins[:2] - margins[2:]
    most = max(1, _MAX_SLANTED_ASPECT / plane.aspect)
    least = min(1, 1 / _MAX_SLANTED_ASPECT / plane.aspect)
    widening = 1.0
    for _ in range(_FITTING_ROUNDS):  # perspective keeps one round from being exact
        tried = plane.resized(_widened(plane, widening))
        used_across, used_up = np.ptp(_in_pixels(tried.framing.bounds, tried, size), axis=0) / room
        widening = float(np.clip(widening * used_up / used_across, least, most))
    return widening


def _pixels_needed(plane: MapPlane, size: tuple[int, int], zoom: float) -> Extent:
    """Count the pixels with which a `plane` is as fine as the picture, even at its near edge."""
    left, right = _in_pixels(plane.point([(0, 0), (1, 0)]), plane, size)[:, 0]
    # In half octaves, so that a camera that closes in does not need a new map for every frame.
    magnification = 2 ** (math.ceil(2 * math.log2(np.clip(zoom, 1, MAX_ZOOM_MET))) / 2)
    pixels = magnification * (right - left) * np.array([1, 1 / plane.aspect])
    pixels *= min(1, MAX_PIXELS_SIDE / pixels.max())
    return Extent(*(max(1, round(side)) for side in pixels.tolist()))
