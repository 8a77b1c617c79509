"""What any scene can have added to it: ghosts, a fan of copies, arrows, a halo and a legend."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pendula.mechanics.rows import FORCE, REACTION, REACTION_AT, VELOCITY, reaction_count, vector
from pendula.render.drawables import Dots, Drawable, Solid, Sprite, Stroke, arrow, trail
from pendula.render.meshes import Array, Mesh, unit
from pendula.render.text import Label
from pendula.render.theme import AMBER, WHITE, Colour
from pendula.render.view import Row, Rows, View, shades
from pendula.simulation.settings import ViewSettings

MOST_RODS = 2500  # in a fan; more would be one sheet of colour anyway
MOST_DOTS = 3000  # in a fan, besides those at its tips
USUAL_ARROW, LONGEST_ARROW = 0.2, 0.26  # as shares of the scene


@lru_cache(maxsize=128)
def _blank(mesh: Mesh) -> Mesh:
    return mesh.painted(WHITE)


@lru_cache(maxsize=128)
def _swollen(mesh: Mesh) -> Mesh:
    """White, and thicker by a share of its thickness, which its volume and area give."""
    a, b, c = (mesh.vertices[mesh.faces] - mesh.vertices[:1]).swapaxes(0, 1)
    sides = np.cross(b - a, c - a)
    thickness = abs((sides * a).sum()) / (np.linalg.norm(sides, axis=1).sum() or 1)  # for a ball, its radius
    return replace(mesh, vertices=mesh.vertices + 0.3 * thickness * mesh.normals).painted(WHITE)


def ghost(view: View, past: Rows, colour: Colour) -> list[Drawable]:
    """It is hidden while it is in the bodies' place."""
    now = {name: float(column[-1]) for name, column in past.items()}
    solids = [Solid(_blank(s.mesh), s.matrix, colour, 0.6 * s.opacity, depth="behind") for s in view.shapes(now)]
    return [Stroke(view.links(now), (*colour, 0.85), 3), *solids, *trail(view.tip(past), colour)]


def fan(view: View, copies: Rows) -> list[Drawable]:
    skeletons, markers = np.moveaxis(view.skeleton(copies), 1, 0), view.markers(copies)
    count, joints, _ = skeletons.shape
    colours = np.column_stack([shades("rainbow", np.linspace(0, 1, count)), np.ones(count)])
    some = slice(None, None, -(-count * joints // MOST_RODS))
    points = np.pad(skeletons[some], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    faint = colours[some] * (1, 1, 1, min(0.8, 0.12 + 12 / len(points)))
    few = slice(None, None, 1 + count * (len(markers) - 1) // MOST_DOTS)
    places = np.vstack([*markers[1:, few], markers[0]])
    paints = np.vstack([*[colours[few]] * (len(markers) - 1), colours])
    bold = float(np.interp(count, (50, 300), (1.6, 1)))  # a few copies do not add up to a band of colour
    return [
        Stroke(points.reshape(-1, 3), np.repeat(faint, joints + 1, axis=0), 1.2 * bold),
        Dots(places, paints, 5.5 * bold, "front" if view.is_bulky else "true"),
    ]


def body_arrows(view: View, past: Rows, kind: str, colour: Colour, size: float) -> list[Solid]:
    """From each body's skin."""
    now = {name: float(column[-1]) for name, column in past.items()}
    vectors = np.array([vector(past, kind, i) for i in range(len(view.radii))])
    return _arrows(view.bodies(now) + 0.9 * view.radii[:, None] * unit(vectors[..., -1]), vectors, colour, size)


def reaction_arrows(past: Rows, colour: Colour, size: float) -> list[Solid]:
    """From where each force acts, which is often inside a solid."""
    if not (indices := range(reaction_count(past))):
        return []
    starts = np.array([vector(past, REACTION_AT, i)[:, -1] for i in indices])
    arrows = _arrows(starts, np.array([vector(past, REACTION, i) for i in indices]), colour, size)
    return [replace(each, depth="front") for each in arrows]


def _arrows(starts: Array, vectors: Array, colour: Colour, size: float) -> list[Solid]:
    """All to one scale, in which nine in ten of the recent past are no longer than usual."""
    lengths = np.nan_to_num(np.linalg.norm(vectors, axis=1).max(axis=0))
    scale = size / (max(np.percentile(lengths, 90) / USUAL_ARROW, lengths[-1] / LONGEST_ARROW) or 1)
    pairs = zip(starts, vectors[..., -1], strict=True)
    return [solid for start, vector in pairs for solid in arrow(start, scale * vector, 0.0045 * size, colour)]


def arrow_reach(view: View, rows: Rows, settings: ViewSettings, size: float) -> Array:
    """Where the heads of the arrows that are switched on would be at their longest: an array of (rows, heads, 3)."""
    arrows = []
    for kind, is_on in ((VELOCITY, settings.velocity_arrows), (FORCE, settings.force_arrows)):
        if is_on and view.has_masses:
            arrows += [(at, vector(rows, kind, i).T, view.radii[i]) for i, at in enumerate(view.bodies(rows))]
    for i in range(reaction_count(rows) if settings.constraint_arrows else 0):
        arrows.append((vector(rows, REACTION_AT, i).T, vector(rows, REACTION, i).T, 0))
    heads = [at + (skin + LONGEST_ARROW * size) * unit(along) for at, along, skin in arrows]
    return np.reshape(heads, (len(heads), len(rows["t"]), 3)).swapaxes(0, 1)


def halo(view: View, now: Row, body: int) -> list[Solid]:
    return [Solid(_swollen(each.mesh), each.matrix, (1.0, 1.0, 0.8), 0.3) for each in view.shapes(now, body)]


def legend(entries: Sequence[tuple[str, Colour]]) -> list[Drawable]:
    return [
        Sprite(Label(f"● {text}", colour), (0.02, 0.98 - 0.035 * line), (0, 1))
        for line, (text, colour) in enumerate(entries)
    ]


def notices(texts: Sequence[str], under: int = 0) -> list[Drawable]:
    """`under` so many lines of a legend."""
    lines = [line for text in texts for line in textwrap.wrap(text, 80)]
    return [
        Sprite(Label(line, AMBER, 13), (0.015, 0.985 - 0.035 * under - 0.03 * i), (0, 1))
        for i, line in enumerate(lines)
    ]
