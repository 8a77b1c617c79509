"""What a diagram on a blackboard has: an arc for each angle, and the names of the lengths and masses."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.algebra.angles import wrapped_to_pi
from pendula.views.camera import Framing
from pendula.views.drawables import Drawable, Sprite, Stroke, segments
from pendula.views.meshes import Array, unit
from pendula.views.text import Label
from pendula.views.theme import LIME, Theme

MOST_VALUED = 4  # arcs that are given their values
NARROW = math.radians(
    100
)  # a smaller angle has no room for its label, which goes across the line of zero


class Arc(NamedTuple):
    label: str
    angle: float
    centre: ArrayLike
    zero: ArrayLike  # from the centre to where the arm is at an angle of zero
    quarter: ArrayLike  # and at a quarter turn


class Name(NamedTuple):
    text: str
    at: Array
    away: Array  # the way in which it stands clear of its part, and how far


def beside(text: str, ends: ArrayLike, towards_eye: ArrayLike) -> Name:
    """The name of a length."""
    start, end = np.asarray(ends, np.float64)
    return Name(
        text, (start + end) / 2, 1e-3 * np.cross(np.asarray(towards_eye, np.float64), end - start)
    )


def arcs(found: Sequence[Arc], framing: Framing, theme: Theme, wraps: bool) -> list[Drawable]:
    size = framing.size
    drawables, ink, guides = list[Drawable](), theme.ink(LIME), list[Array]()
    for label, angle, *places in found:
        centre, zero, quarter = np.array(places, np.float64)
        if not math.isfinite(angle):
            continue
        angle = float(wrapped_to_pi(np.array(angle))) if wraps else angle
        length = float(np.linalg.norm(zero))
        radius, axes = float(np.clip(0.4 * length, 0.06 * size, 0.14 * size)), unit([zero, quarter])
        turns = np.linspace(0, np.clip(angle, -math.tau, math.tau), 41)
        spokes = np.column_stack([np.cos(turns), np.sin(turns)]) @ axes
        drawables.append(Stroke(centre + radius * spokes, (*ink, 1), 2.6, depth="front"))
        dashes = np.linspace(0, 1.7 * radius, 14)[:, None] * axes[0] + centre
        guides += [*dashes.reshape(-1, 2, 3), centre + radius * np.outer((0.85, 1.15), spokes[-1])]
        text = (
            f"{label} = {math.degrees(angle):z.0f}°".replace("-", "−")
            if len(found) <= MOST_VALUED
            else label
        )
        at, away = centre, radius * spokes[20]
        if abs(angle) < NARROW:
            at, away = centre + 1.2 * radius * axes[0], -math.copysign(0.01 * size, angle) * axes[1]
        drawables.append(_clear_of(Label(text, ink, 19, outline=theme.sky), at, away, framing))
    return [segments(guides, (*ink, 0.8), 1.5, "front"), *drawables] if guides else []


def names(found: Sequence[Name], framing: Framing, theme: Theme) -> list[Drawable]:
    return [
        _clear_of(Label(text, theme.text, 22, outline=theme.sky), at, away, framing)
        for text, at, away in found
    ]


def _clear_of(label: Label, at: Array, away: Array, framing: Framing) -> Sprite:
    """Just beyond the end of `away`, as the scene's first camera sees it."""
    across, up = 0.5 - 0.6 * unit(framing.home.axes[:2] @ away)
    return Sprite(label, at + away + 0.01 * framing.size * unit(away), (across, up))
