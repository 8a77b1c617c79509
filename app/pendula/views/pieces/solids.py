"""The meshes of the solid shapes, about their centroids, with marks that show how they turn."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from pendula.views.meshes import NOTHING, Array, Mesh, block, grid, joined, placed, revolved, unit
from pendula.views.pieces.outlines import anticlockwise, rounded, triangles
from pendula.views.theme import Colour

EDGE = 0.012  # the radius of an edge, as a share of the solid's size


@lru_cache(maxsize=512)
def solid_mesh(
    kind: str, size: tuple[float, ...], outline: tuple[float, ...], colour: Colour, is_marked: bool
) -> Mesh:
    """`outline` holds the corners one after another. A size that has shrunk to nothing gives no faces."""
    corners, mark = np.reshape(outline, (-1, 2)), _contrast(colour) if is_marked else colour
    if not (np.isfinite([*size, *outline]).all() and min(size, default=1) > 0):
        return NOTHING
    match kind, size:
        case "sphere", [r]:
            return _sphere(r, colour, mark)
        case "box", _:
            return _box(np.array(size), colour, mark)
        case "cylinder", [r, h]:
            corners = np.array([(0, -h / 2), (r, -h / 2), (r, h / 2), (0, h / 2)])
        case "cone", [r, h]:
            corners = np.array([(0, -h / 4), (r, -h / 4), (0, 3 * h / 4)])
        case "torus", [ring, r]:
            normals = _arc(-np.pi, np.pi, 12 if r < 0.2 * ring else 20)
            return _sectors(revolved(r * normals + (ring, 0), normals), colour, mark)
    if len(corners := anticlockwise(corners)) < 3:
        return NOTHING
    return (
        _prism(corners, size[0], colour, mark)
        if kind == "prism"
        else _sectors(_lathe(corners), colour, mark)
    )


def _contrast(colour: Colour) -> Colour:
    """Grey on what is nearly white or nearly black, and else nearly white."""
    lightness = np.dot(colour, (0.3, 0.6, 0.1))
    kept, added = (0.45, 0) if lightness > 0.78 else (1, 0.24) if lightness < 0.35 else (0.1, 0.86)
    red, green, blue = (kept * part + added for part in colour)
    return red, green, blue


def _arc(first: float, last: float, steps: int) -> Array:
    turns = np.linspace(first, last, steps + 1)
    return np.column_stack([np.cos(turns), np.sin(turns)])


def _sectors(quarter: Mesh, colour: Colour, mark: Colour) -> Mesh:
    """Four of them round the z axis, in two colours by turns."""
    turn = placed()
    turn[:2, :2] = (0, -1), (1, 0)
    return joined(
        *(
            quarter.painted((colour, mark)[k % 2]).moved(np.linalg.matrix_power(turn, k))
            for k in range(4)
        )
    )


def _sphere(radius: float, colour: Colour, mark: Colour) -> Mesh:
    """Chequered, so that a turn about any axis shows."""
    lower, upper = (
        revolved(radius * arc, arc, 8) for arc in (_arc(-np.pi / 2, 0, 7), _arc(0, np.pi / 2, 7))
    )
    return joined(_sectors(lower, mark, colour), _sectors(upper, colour, mark))


def _box(sides: Array, colour: Colour, mark: Colour) -> Mesh:
    """One broad face and one end are marked, which tells all its attitudes apart."""
    mesh = block((0, 0, 0), sides, colour, min(0.16 * sides.min(), 2 * EDGE * np.median(sides)))
    thinnest, _, longest = np.argsort(sides, kind="stable")
    is_marked = (mesh.normals[:, [thinnest, longest]] > 0.9).any(axis=1, keepdims=True)
    return replace(mesh, colours=np.where(is_marked, mark, colour))


def _lathe(corners: Array) -> Mesh:
    """A quarter of it. Corners on the axis stay sharp, or a flat end would have a dimple."""
    width, height = np.ptp(corners, axis=0)
    radius = min(EDGE * max(2 * width, height), 0.15 * min(width, height))
    profile = rounded(corners, radius * (corners[:, 0] > 1e-9 * width))
    points, normals = (np.vstack([each, each[:1]]) for each in (profile.points, profile.normals))
    return revolved(points, normals, 5 if width < 0.05 * height else 12)


def _prism(corners: Array, height: float, colour: Colour, mark: Colour) -> Mesh:
    """Its upper face is marked."""
    rim = rounded(corners, min(EDGE * np.ptp(corners, axis=0).max(), 0.2 * height))
    up, around = np.array([0.0, 0.0, 1.0]), np.arange(len(rim.core) + 1) % len(rim.core)
    core, out = (np.pad(each[around], ((0, 0), (0, 1))) for each in (rim.core, rim.normals))
    radius = rim.radius[around, None]
    normals = unit(np.stack([0 * out - up, out, out, 0 * out + up]))
    points = (
        core
        + np.array([-1, -1, 1, 1])[:, None, None] * (height / 2 - radius) * up
        + radius * normals
    )
    faces = np.searchsorted(rim.corner, triangles(corners))
    return joined(
        grid(points, normals, normals).painted(colour),
        Mesh(points[0], normals[0], normals[0], faces[:, ::-1]).painted(colour),
        Mesh(points[-1], normals[-1], normals[-1], faces).painted(mark),
    )
