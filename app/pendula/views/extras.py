"""What any scene can have added to it: ghosts, a fan of copies, a halo and a legend."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pendula.views.drawables import Art, Bundle, Dots, Drawable, Solid, Sprite, Stroke
from pendula.views.meshes import Array, Mesh
from pendula.views.text import Label
from pendula.views.theme import AMBER, WHITE, Colour, Theme
from pendula.views.trails import stroke
from pendula.views.view import Row, Rows, View, shades

MOST_DOTS = 3000  # in a fan, besides those at its tips
FAN_PALETTE = "rainbow"


@lru_cache(maxsize=128)
def _blank(mesh: Mesh) -> Mesh:
    return mesh.painted(WHITE)


@lru_cache(maxsize=128)
def _swollen(mesh: Mesh) -> Mesh:
    """White, and thicker by a share of its thickness, which its volume and area give."""
    a, b, c = (mesh.vertices[mesh.faces] - mesh.vertices[:1]).swapaxes(0, 1)
    sides = np.cross(b - a, c - a)
    thickness = abs((sides * a).sum()) / (
        np.linalg.norm(sides, axis=1).sum() or 1
    )  # for a ball, its radius
    return replace(mesh, vertices=mesh.vertices + 0.3 * thickness * mesh.normals).painted(WHITE)


def ghost(
    view: View, past: Rows, colour: Colour, width: float, is_shell: bool = False
) -> list[Drawable]:
    """It is hidden while it is in the bodies' place, unless it is a shell, which then shows round them."""
    now = {name: float(column[-1]) for name, column in past.items()}
    cast = _swollen if is_shell else _blank
    solids = [
        Solid(
            cast(each.mesh), each.matrix, colour, 0.6 * each.opacity, shadow="none", depth="behind"
        )
        for each in view.shapes(now)
    ]
    ink = view.theme.ink(colour)
    return [Stroke(view.links(now), (*ink, 0.85), 3), *solids, *stroke(view.tip(past), ink, width)]


def fan(
    view: View, copies: Rows, tracks: Sequence[Array], some: slice, is_exposure: bool
) -> list[Drawable]:
    """`tracks` are those of `some` of the copies."""
    markers = view.markers(copies)
    count = markers.shape[1]
    colours = view.theme.inked(shades(FAN_PALETTE, np.linspace(0, 1, count)))
    few = slice(None, None, 1 + count * (len(markers) - 1) // MOST_DOTS)
    places = np.vstack([*markers[1:, few], markers[0]])
    paints = np.pad(
        np.vstack([*[colours[few]] * (len(markers) - 1), colours]),
        ((0, 0), (0, 1)),
        constant_values=1,
    )
    bold = float(
        np.interp(count, (50, 300), (2, 1))
    )  # a few copies do not add up to a band of colour
    youth, tails = np.linspace(0, 1, len(tracks)), np.tile(colours[some], (len(markers), 1))
    if is_exposure:
        ribbons = Bundle(
            tracks, tails, 1.6 * bold, 4.5, youth**0.7, cover=1 if view.theme.is_light else 0.35
        )
    else:
        ribbons = Bundle(tracks, tails, 3 * bold, 20, youth**1.3)
    return [
        Bundle(
            [*view.skeleton(copies)], colours, 1.2 * bold, 1.0 if is_exposure else 1.6, is_rods=True
        ),
        ribbons,
        Dots(
            places,
            paints,
            (5.5 if view.is_bulky else 3 if count <= 2000 else 2) * bold,
            "front" if view.is_bulky else "true",
        ),
    ]


def halo(view: View, now: Row, body: int) -> list[Solid]:
    return [
        Solid(_swollen(each.mesh), each.matrix, (1.0, 1.0, 0.8), 0.3)
        for each in view.shapes(now, body)
    ]


def legend(entries: Sequence[tuple[str, Colour]], theme: Theme) -> list[Drawable]:
    """Its lines are spaced by their own height, whatever that is."""
    return [
        Sprite(
            Label(f"● {text}", theme.ink(colour), 15, outline=theme.sky),
            (0.02, 0.98),
            (0, 1 + 1.3 * line),
        )
        for line, (text, colour) in enumerate(entries)
    ]


def keys(scales: Sequence[Art]) -> list[Drawable]:
    return [Sprite(each, (0.98, 0.015), (1, -1.1 * line)) for line, each in enumerate(scales)]


def notices(texts: Sequence[str], theme: Theme, under: int = 0) -> list[Drawable]:
    """`under` so many lines of a legend."""
    lines = [line for text in texts for line in textwrap.wrap(text, 80)]
    labels = [Label(line, theme.ink(AMBER), 13, outline=theme.sky) for line in lines]
    return [
        Sprite(label, (0.015, 0.985), (0, 1 + 1.55 * under + 1.3 * i), is_advice=True)
        for i, label in enumerate(labels)
    ]
