"""The meshes of what is drawn along a path: wires, springs, slack strings and surfaces."""

from dataclasses import replace

import numpy as np

from pendula.views.meshes import Array, Mesh, grid, joined, tube, unit
from pendula.views.theme import WHITE, Colour

SQUARES, STEPS = 12, 4  # along each side of a surface, and along each side of a square
_SAGS = np.linspace(0, 1, 33) ** 2  # as shares of a string's length


def wire_steps(points: Array) -> int:
    """How many even steps a path needs to look smooth, from a fine sample of it."""
    bends = np.linalg.norm(np.diff(unit(np.diff(points, axis=0)), axis=0), axis=1)
    return 12 * int(
        np.clip(np.nansum(bends) / 1.6, 8, 120)
    )  # twelves, so that a polygon's corners are among them


def spring(length: float, radius: float, turns: int) -> Mesh:
    """From the origin along z. The coils spread as it stretches, and the wire keeps its gauge."""
    along = np.linspace(0, 1, 14 * turns + 1)
    lead, angles = min(1.2 * radius, 0.15 * length), 2 * np.pi * turns * along
    out = radius * np.minimum(1, np.minimum(along, 1 - along) * 2.5 * turns)
    coils = np.column_stack(
        [out * np.cos(angles), out * np.sin(angles), lead + along * (length - 2 * lead)]
    )
    leads = [
        tube(np.array([(0, 0, z), (0, 0, z + lead)]), 0.16 * radius, WHITE, 6)
        for z in (0, length - lead)
    ]
    return joined(tube(coils, 0.16 * radius, WHITE, 6), *leads)


def slack_path(start: Array, end: Array, length: float) -> Array:
    """A parabola of that length. It leans a little, so that it shows between two ends that are one above the other."""
    share = np.linspace(0, 1, 41)[:, None]
    chord, dip = (
        start + share * (end - start),
        4 * share * (1 - share) * length * np.array([0.12, 0, -1]),
    )
    lengths = np.linalg.norm(np.diff(chord + _SAGS[:, None, None] * dip, axis=1), axis=2).sum(
        axis=1
    )
    return np.asarray(chord + np.interp(length, np.maximum.accumulate(lengths), _SAGS) * dip)


def surface(points: Array, colour: Colour) -> Mesh:
    """Two-sided, and faintly chequered to show how it bends. `points` has SQUARES * STEPS + 1 rows and columns."""
    # From a little way inside, since the normal is lost where an edge shrinks to a point, as at a pole.
    along, across = (np.gradient(points, axis=axis) for axis in (0, 1))
    normals = np.cross(across, along)
    normals[[0, -1]] += 1e-3 * normals[[1, -2]]
    normals[:, [0, -1]] += 1e-3 * normals[:, [1, -2]]
    square, step = np.divmod(np.arange(SQUARES * (STEPS + 1)), STEPS + 1)
    index = np.ix_(
        *[STEPS * square + step] * 2
    )  # each square has its own border, so colours do not blend
    shades = 1 - 0.1 * ((square[:, None] + square) % 2)
    front = grid(points[index], unit(normals)[index], shades[..., None] * colour).trimmed()
    return joined(front, replace(front, normals=-front.normals, faces=front.faces[:, ::-1]))
