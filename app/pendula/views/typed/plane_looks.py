"""How a piece of an endless plane is drawn: as a ramp, a wall, a board, a belt or a turntable.

planes.py chooses the piece and its look. Each look is a function of a `Patch`.
"""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pendula.views.drawing.drawables import Drawable, Solid, Stroke, line_segments
from pendula.views.drawing.geometry import Array, normalised, placement_matrix, transform_points
from pendula.views.drawing.meshes import Mesh, join_meshes
from pendula.views.theme import MATT, STEEL, Colour, lightness_of
from pendula.views.typed.shapes import SOLID_STYLES, SolidRecipe, solid_mesh

_GLASS = 0.22  # the opacity of a wall from behind
_LIFT = 0.015  # of the lines above their plane, as a fraction of their pitch
_DISC_HEIGHT = 0.08  # of a turntable's mesh, whose radius is 1
_MAX_LINES = 64  # along one side
_LINE_BATCH = 8  # their number changes by so many at once, since a page stores each number apart
# Takes a prism's x, y and z to x, z and -y, so that it lies on its side.
_ON_ITS_SIDE = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


class Patch(NamedTuple):
    """A rectangle of a plane, at one moment.

    Attributes:
        name: What an exported model calls it.
        frame: The transform to the world from axes whose xy plane it lies in.
        window: Its lowest and highest x and y in those axes, of (2, 2).
        slide: How far the plane has slid along that x and y.
        pitch: The distance between the lines on it.
        thickness: That of what is drawn, where it does not reach the floor.
        floor: The floor's height.
        colour: Its colour.
        opacity: From 0 to 1.
    """

    name: str
    frame: Array
    window: Array
    slide: Array
    pitch: float
    thickness: float
    floor: float
    colour: Colour
    opacity: float

    def corners(self, height: float = 0) -> Array:
        """Give its corners in the world, at a `height` over it, anticlockwise from its front."""
        (left, near), (right, far) = self.window
        in_plane = [(left, near), (right, near), (right, far), (left, far)]
        return transform_points(self.frame, np.column_stack([in_plane, np.full(4, height)]))


def ramp(patch: Patch) -> list[Drawable]:
    """Draw a `patch` as the top of a block that stands on the floor."""
    top = patch.corners()
    bottom = top.copy()
    bottom[:, 2] = np.minimum(top[:, 2], patch.floor)
    return [_solid(patch, _block(top.tobytes(), bottom.tobytes())), _grid(patch), _border(patch)]


def board(patch: Patch) -> list[Drawable]:
    """Draw a `patch` as a board, for a plane that a body carries."""
    mesh = _block(patch.corners().tobytes(), patch.corners(-patch.thickness).tobytes())
    return [_solid(patch, mesh), _grid(patch), _border(patch)]


def wall(patch: Patch) -> list[Drawable]:
    """Draw a `patch` as a wall. It is glass from behind, where it would hide the bodies."""
    inside = patch.corners(-_LIFT * patch.pitch)
    slab = _block(inside.tobytes(), patch.corners(-patch.thickness).tobytes())
    glass = Solid(slab, tint=patch.colour, opacity=_GLASS * patch.opacity, name=patch.name)
    face = _face(patch.corners().tobytes())  # which is not drawn from behind
    return [_solid(patch, face), glass, _grid(patch), _border(patch)]


def belt(patch: Patch) -> list[Drawable]:
    """Draw a `patch` that slides along its x as a belt, with a roller at each end."""
    length, width = np.ptp(patch.window, axis=0).tolist()
    radius = patch.thickness / 2
    angles = np.linspace(-np.pi / 2, np.pi / 2, 11)
    end = radius * np.column_stack([np.cos(angles), np.sin(angles)]) + (length / 2, 0)
    outline = tuple(np.vstack([end, -end]).ravel().round(12).tolist())
    band = solid_mesh("prism", (round(width, 12),), outline, patch.colour, False)
    middle = patch.frame @ placement_matrix((*patch.window.mean(axis=0), -radius))
    drawables: list[Drawable] = [
        Solid(band, middle @ _ON_ITS_SIDE, opacity=patch.opacity, name=patch.name, shadow="still")
    ]
    roller = solid_mesh("cylinder", (0.8 * radius, round(width + radius / 2, 12)), (), STEEL, True)
    for place in (-length / 2, length / 2):
        turned = middle @ placement_matrix((place, 0, 0), swing=-patch.slide[0] / radius)
        drawables.append(Solid(roller, turned @ _ON_ITS_SIDE, name="roller", shadow="none"))
    return [*drawables, _painted(patch, _lines_across(patch, 0), 0.55, 3)]


def turntable(patch: Patch) -> list[Drawable]:
    """Draw the circle in a `patch` as a disc, in two shades by quarters."""
    radius = float(np.ptp(patch.window, axis=0).min()) / 2
    scale = (radius, radius, patch.thickness / _DISC_HEIGHT)
    matrix = patch.frame @ placement_matrix((0, 0, -patch.thickness / 2), scale=scale)
    mesh = _disc(patch.colour)
    return [Solid(mesh, matrix, opacity=patch.opacity, name=patch.name, shadow="still")]


@lru_cache(maxsize=8)
def _disc(colour: Colour) -> Mesh:
    red, green, blue = np.average([colour, _line_colour(colour)], 0, (3, 1)).tolist()
    recipe = SolidRecipe((1, _DISC_HEIGHT), np.zeros((0, 2)), colour, (red, green, blue), False)
    return SOLID_STYLES["cylinder"].mesh(recipe)


def _solid(patch: Patch, mesh: Mesh) -> Solid:
    """Colour a mesh. Its shadow is a still one even if it moves, since others must fall on it."""
    return Solid(mesh, tint=patch.colour, opacity=patch.opacity, name=patch.name, shadow="still")


@lru_cache(maxsize=32)  # so that what stays still is uploaded once
def _block(top_bytes: bytes, bottom_bytes: bytes) -> Mesh:
    """Make a solid between two quadrilaterals, each of (4, 3) and anticlockwise from the top."""
    top = np.frombuffer(top_bytes).reshape(4, 3)
    bottom = np.frombuffer(bottom_bytes).reshape(4, 3)
    sides = [np.array([top[i], top[i - 1], bottom[i - 1], bottom[i]]) for i in range(4)]
    return join_meshes(*map(_quadrilateral, [top, bottom[::-1], *sides]))


@lru_cache(maxsize=32)
def _face(corner_bytes: bytes) -> Mesh:
    return _quadrilateral(np.frombuffer(corner_bytes).reshape(4, 3))


def _quadrilateral(corners: Array) -> Mesh:
    """Make a flat white face of four `corners`, which are anticlockwise from its front."""
    normal = normalised(np.cross(corners[2] - corners[0], corners[3] - corners[1]))
    if not normal.any():  # as at the toe of a ramp
        normal = np.array([0.0, 0, 1])
    faces = np.array([(0, 1, 2), (0, 2, 3)])
    return Mesh(corners, np.tile(normal, (4, 1)), np.ones((4, 3)), faces, MATT)


def _line_colour(colour: Colour) -> Colour:
    """Give white for lines on a dark `colour`, and black on a pale one."""
    return (0, 0, 0) if lightness_of(np.array(colour)) > 0.66 else (1, 1, 1)


def _painted(patch: Patch, ends: Array, strength: float, width: float) -> Stroke:
    """Paint lines with these `ends` on a `patch`, at a `strength` up to 1, `width` points wide."""
    colour = (*_line_colour(patch.colour), strength * patch.opacity)
    return replace(line_segments(ends, colour, width, depth="true"), is_paint=True)


def _grid(patch: Patch) -> Stroke:
    ends = np.vstack([_lines_across(patch, 0), _lines_across(patch, 1)])
    return _painted(patch, ends, 0.14, 1.2)


def _border(patch: Patch) -> Stroke:
    corners = patch.corners(0.2 * _LIFT * patch.pitch)  # any higher, and a gap shows under it
    ends = np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)
    return _painted(patch, ends, 0.3, 1.4)


def _lines_across(patch: Patch, axis: int) -> Array:
    """Give the ends in the world, of (lines, 2, 3), of the lines that cross one `axis` of a patch.

    They are fixed in the plane. Each keeps its index while it is in the patch, and is NaN outside,
    so that a page can move it smoothly.
    """
    low, high = patch.window[:, axis] - patch.slide[axis]
    pitch = patch.pitch * 2 ** math.ceil(math.log2(max(1, (high - low) / patch.pitch / _MAX_LINES)))
    count = _LINE_BATCH * math.ceil(((high - low) / pitch + 2) / _LINE_BATCH)
    first = np.ceil(low / pitch)
    places = pitch * (first + (np.arange(count) - first) % count)
    ends = np.full((count, 2, 3), _LIFT * patch.pitch)
    ends[..., axis] = np.where(places < high, places + patch.slide[axis], np.nan)[:, None]
    ends[..., 1 - axis] = patch.window[:, 1 - axis]
    return transform_points(patch.frame, ends)
