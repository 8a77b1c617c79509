"""What a diagram on a blackboard has: an arc for each angle, and symbols for lengths and masses."""

import math
from collections.abc import Sequence

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.views.camera import Framing
from pendula.views.drawing.drawables import Drawable, Sprite, Stroke, line_segments
from pendula.views.drawing.geometry import Array, normalised
from pendula.views.text import Label
from pendula.views.theme import LIME, Theme
from pendula.views.view import Arc, NameTag

_MAX_ARCS_WITH_VALUES = 4  # with more, each has only its symbol
_MIN_ANGLE_FOR_LABEL = math.radians(100)  # a smaller angle has no room for its label
_ARC_POINTS = 41
_DASH_COUNT = 7


def draw_arcs(arcs: Sequence[Arc], framing: Framing, theme: Theme, wraps: bool) -> list[Drawable]:
    """Draw each angle as an arc from a dashed line of zero, with its label.

    Args:
        arcs: The angles. One that is not finite is left out.
        framing: The scene's, which gives the arcs their size and the labels their side.
        theme: The picture's theme.
        wraps: Whether whole turns are dropped, to leave an angle between -180° and 180°.
    """
    size = framing.size
    ink = theme.ink(LIME)
    drawables: list[Drawable] = []
    guide_lines: list[Array] = []
    for arc in arcs:
        if not math.isfinite(arc.angle):
            continue
        angle = arc.angle
        if wraps:
            angle = float(wrapped_to_pi(np.array(angle)))
        centre = np.asarray(arc.centre, np.float64)
        axes = normalised(np.array([arc.zero, arc.quarter]))
        arm_length = float(np.linalg.norm(arc.zero))
        radius = float(np.clip(0.4 * arm_length, 0.06 * size, 0.14 * size))

        angles = np.linspace(0, np.clip(angle, -math.tau, math.tau), _ARC_POINTS)
        directions = np.column_stack([np.cos(angles), np.sin(angles)]) @ axes
        drawables.append(Stroke(centre + radius * directions, (*ink, 1), 2.6, depth="front"))
        guide_lines += _guide_lines(centre, radius, axes[0], directions[-1])

        text = arc.label
        if len(arcs) <= _MAX_ARCS_WITH_VALUES:
            text = f"{arc.label} = {math.degrees(angle):z.0f}°".replace("-", "−")
        if abs(angle) < _MIN_ANGLE_FOR_LABEL:  # it goes on the other side of the line of zero
            away = -math.copysign(0.01 * size, angle) * axes[1]
            tag = NameTag(text, centre + 1.2 * radius * axes[0], away)
        else:  # it goes just outside the arc's middle
            tag = NameTag(text, centre, radius * directions[_ARC_POINTS // 2])
        drawables.append(_sprite_at_tag(Label(text, ink, 19, outline=theme.sky), tag, framing))
    if not guide_lines:
        return []
    return [line_segments(guide_lines, (*ink, 0.8), 1.5, "front"), *drawables]


def _guide_lines(centre: Array, radius: float, zero: Array, end: Array) -> list[Array]:
    """Give the ends of the dashes in the direction `zero`, and of a tick across the arc's `end`.

    Both are unit vectors from the `centre` of an arc of this `radius`. Each line is of (2, 3).
    """
    dash_ends = np.linspace(0, 1.7 * radius, 2 * _DASH_COUNT)[:, None] * zero + centre
    tick = centre + radius * np.outer((0.85, 1.15), end)
    return [*dash_ends.reshape(-1, 2, 3), tick]


def draw_names(tags: Sequence[NameTag], framing: Framing, theme: Theme) -> list[Drawable]:
    """Write the symbols of lengths and masses beside their parts.

    Args:
        tags: The symbols, and where each goes.
        framing: The scene's, whose first camera decides which side of a label faces its part.
        theme: The picture's theme.
    """
    drawables: list[Drawable] = []
    for tag in tags:
        label = Label(tag.text, theme.text, 22, outline=theme.sky)
        drawables.append(_sprite_at_tag(label, tag, framing))
    return drawables


def _sprite_at_tag(label: Label, tag: NameTag, framing: Framing) -> Sprite:
    """Put a label just beyond the end of `tag.away`, as the scene's first camera sees it.

    `tag.at` is a point on the part that is named, and `tag.away` leads from there to clear of it. A
    sprite's anchor is the place in it, as fractions of its sides, that goes at its position.
    """
    away_on_screen = normalised(framing.home.axes[:2] @ tag.away)
    anchor_x, anchor_y = 0.5 - 0.6 * away_on_screen  # on the label's side that faces the part
    gap = 0.01 * framing.size * normalised(tag.away)
    return Sprite(label, tag.at + tag.away + gap, (anchor_x, anchor_y), if_crowded="move")
