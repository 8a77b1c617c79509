"""A map as a landscape: its heights, and the light and shadows on them.

Where a fractal is chaotic, neighbouring pixels have any heights, and would stand up as a bed of
nails. So the ground follows the mean of the pixels round about, at several scales at once. The
pixels themselves are left to the colours and the shading.

The light is worked out here for each vertex, so the shader has only to apply it.
"""

import math

import numpy as np
from PIL import Image

from pendula.maps.angle_pairs import unpacked_turns
from pendula.maps.measures import times_until
from pendula.views.drawing.geometry import Array, normalised
from pendula.views.drawing.meshes import Mesh, grid_mesh
from pendula.views.maps.colours import MapColouring

RELIEF_HEIGHT = 0.3  # of the highest ground, where the map's longer side is 2

# Vertices along the map's longer side.
_MIN_SIDE = 48
_MAX_SIDE = 640
_PIXELS_PER_VERTEX = 5

_SHORE = 0.12  # the height of the lowest land above the sea, as a fraction of the highest
# Each blur's standard deviation, as a fraction of the map's longer side, with its share.
_BLURS = {0.0025: 0.2, 0.008: 0.35, 0.025: 0.45}

_TO_SUN = normalised((-1, 1, 1))  # along the grid's diagonal, behind and to the left
_AMBIENT = 0.48  # of the light on level ground
_SUN_SPREAD = (0.85, 1.0, 1.2)  # the slopes of its rays, in that of its centre
_SHADOW_FADE = 0.03  # the depth under a ray at which its shadow is full
_HOLLOW_BLUR = 0.015
_HOLLOW_SHADE = 5.0  # per unit of depth below the ground round about
_HIGHLIGHT = 0.6  # of the light beyond that on level ground
_WALL_LIGHT = 0.2


def relief_heights(values: Array, colouring: MapColouring, size: tuple[int, int]) -> Array:
    """Make the grid of a map's heights, of (rows, columns).

    Args:
        values: The map, or a draft of it.
        colouring: Has its range and its threshold.
        size: The map's own width and height, in pixels. A larger one gets a finer grid.
    """
    side = float(np.clip(max(size) / _PIXELS_PER_VERTEX, _MIN_SIDE, _MAX_SIDE))
    columns, rows = (max(2, round(side * length / max(size))) for length in size)
    stride = max(1, int(max(values.shape) / side / 2))
    elevations = _elevations(values[::stride, ::stride], colouring)
    image = Image.fromarray(elevations.astype(np.float32))
    means = np.asarray(image.resize((columns, rows), Image.Resampling.BILINEAR), np.float64)
    heights = np.zeros_like(means)
    for blur, share in _BLURS.items():
        heights += share * _blurred(means, blur)
    return RELIEF_HEIGHT * heights


@np.errstate(invalid="ignore")
def _elevations(values: Array, colouring: MapColouring) -> Array:
    """Give how high each pixel is, from 0 to 1. What is not a number is the sea."""
    values = times_until(values, colouring.threshold)
    if colouring.is_pair:
        first, second = unpacked_turns(values)
        heights = (2 - np.cos(math.tau * first) - np.cos(math.tau * second)) / 4
    elif colouring.cyclic:
        heights = (1 - np.cos(values)) / 2
    elif colouring.is_time:
        heights = 1 - colouring.fractions(values)
    else:
        heights = colouring.fractions(values)
    return np.where(np.isfinite(values), _SHORE + (1 - _SHORE) * heights, 0)


def _blurred(grid: Array, blur: float) -> Array:
    """Blur a grid by a Gaussian, whose standard deviation is a fraction of its longer side."""
    deviation = blur * max(grid.shape)
    margin = math.ceil(4 * deviation)
    padded = np.pad(grid, margin, mode="edge")
    squared_frequencies = np.add.outer(
        np.fft.fftfreq(padded.shape[0]) ** 2, np.fft.rfftfreq(padded.shape[1]) ** 2
    )
    gains = np.exp(-2 * (math.pi * deviation) ** 2 * squared_frequencies)
    blurred = np.fft.irfft2(gains * np.fft.rfft2(padded), padded.shape)
    return np.maximum(blurred[margin:-margin, margin:-margin], 0)


def relief_mesh(points: Array, places: Array) -> Mesh:
    """Make a `Sheet`'s mesh. Unless it is flat, it has walls down to z = 0 all round.

    Args:
        points: The ground, as an even grid of (rows, columns, 3).
        places: Where each of those is in the map's image, of (rows, columns, 2).
    """
    heights = points[..., 2]
    column_spacing, row_spacing = points[1, 1, :2] - points[0, 0, :2]
    dz_dy, dz_dx = np.gradient(heights, row_spacing, column_spacing)
    normals = normalised(np.stack([-dz_dx, -dz_dy, np.ones_like(dz_dy)], axis=-1))
    # A vertex's red and green are its place in the image, and its blue is its light.
    if not heights.any():
        return grid_mesh(points, normals, np.dstack([places, np.ones_like(heights)]))
    light = _light_on(heights, normals, math.hypot(row_spacing, column_spacing))

    # The walls have two rings of vertices of their own, for their tops and their feet.
    rings = ((2, 2), (2, 2), (0, 0))
    points = np.pad(points, rings, mode="edge")
    points[[0, -1], :, 2] = 0
    points[:, [0, -1], 2] = 0
    light = np.pad(light, 2, constant_values=_WALL_LIGHT)
    colours = np.dstack([np.pad(places, rings, mode="edge"), light])
    return grid_mesh(points, np.pad(normals, rings, mode="edge"), colours)


def _light_on(heights: Array, normals: Array, diagonal: float) -> Array:
    """Give the light at each vertex, which is 1 on open level ground.

    `diagonal` is the length of a cell's diagonal, in the units of the `heights`.
    """
    facing = np.maximum(normals @ _TO_SUN, 0) / _TO_SUN[2]
    depth = np.maximum(_blurred(heights, _HOLLOW_BLUR) - heights, 0)
    sky = _AMBIENT * (0.5 + 0.5 * normals[..., 2]) * np.exp(-_HOLLOW_SHADE * depth / RELIEF_HEIGHT)
    light = sky + (1 - _AMBIENT) * facing * _sunlit(heights, diagonal)
    return np.asarray(np.where(light > 1, 1 + _HIGHLIGHT * (light - 1), light))


def _sunlit(heights: Array, diagonal: float) -> Array:
    """Give how much of the sun each vertex sees over the ground between them, from 0 to 1."""
    # A ray sinks by this much in crossing a cell. The sun is wide, so there are several.
    drops = diagonal * _TO_SUN[2] / math.hypot(*_TO_SUN[:2]) * np.array(_SUN_SPREAD)[:, None]
    ceilings = np.zeros((len(heights), len(drops), heights.shape[1]))  # of each ray's shadows
    for row in reversed(range(len(heights) - 1)):
        ceilings[row, :, 1:] = np.maximum(ceilings[row + 1], heights[row + 1])[:, :-1] - drops
    depths = ceilings - heights[:, None]
    return np.asarray(1 - np.clip(depths / _SHADOW_FADE, 0, 1).mean(axis=1))
