"""What any scene can have added to it: ghosts, a fan of copies, arrows, a halo and a legend."""

import textwrap
from collections.abc import Sequence

import numpy as np

from pendula.mechanics.rows import vector
from pendula.render.drawables import Dots, Drawable, Solid, Sprite, Stroke, arrow, trail
from pendula.render.meshes import placed, unit, unit_ball
from pendula.render.text import Label
from pendula.render.theme import AMBER, Colour
from pendula.render.view import Row, Rows, View, shades

MOST_RODS = 2500  # in a fan; more would be one sheet of colour anyway


def ghost(view: View, past: Rows, colour: Colour) -> list[Drawable]:
    now = {name: float(column[-1]) for name, column in past.items()}
    bobs = zip(view.bodies(now), view.radii, strict=True)
    return [
        Stroke(view.skeleton(now), (*colour, 0.85), 3),
        *(
            Solid(unit_ball(), placed(centre, scale=0.8 * min(radius, view.radii[-1])), colour, 0.7)
            for centre, radius in bobs
        ),
        *trail(view.bodies(past)[-1], colour),
    ]


def fan(view: View, copies: Rows) -> list[Drawable]:
    skeletons, tips = np.moveaxis(view.skeleton(copies), 1, 0), view.bodies(copies)[-1]
    count, joints, _ = skeletons.shape
    colours = np.column_stack([shades("rainbow", np.linspace(0, 1, count)), np.ones(count)])
    some = slice(None, None, -(-count * joints // MOST_RODS))
    points = np.pad(skeletons[some], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    faint = colours[some] * (1, 1, 1, min(0.8, 0.12 + 12 / len(points)))
    return [Stroke(points.reshape(-1, 3), np.repeat(faint, joints + 1, axis=0), 1.2), Dots(tips, colours, 5.5)]


def arrows(view: View, past: Rows, kind: str, colour: Colour) -> list[Drawable]:
    """From each body's skin, all to one scale, in which nine in ten of the recent past fit a quarter of the scene."""
    now, size = {name: float(column[-1]) for name, column in past.items()}, np.ptp(view.framing.bounds, axis=0).max()
    vectors = np.array([vector(past, kind, i) for i in range(len(view.radii))])
    lengths = np.linalg.norm(vectors, axis=1).max(axis=0)
    scale = 0.25 * size / (max(np.percentile(lengths, 90), lengths[-1] / 1.5) or 1)
    starts = view.bodies(now) + 0.9 * view.radii[:, None] * unit(vectors[..., -1])
    pairs = zip(starts, vectors[..., -1], strict=True)
    return [drawable for start, vector in pairs for drawable in arrow(start, scale * vector, 0.0045 * size, colour)]


def halo(view: View, now: Row, body: int) -> Drawable:
    return Solid(unit_ball(), placed(view.bodies(now)[body], scale=1.45 * view.radii[body]), (1.0, 1.0, 0.8), 0.3)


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
