"""The vertices of a bundle, which is very many lines: a fan's rods, or what trails behind it."""

import math
from typing import Any

import numpy as np

from pendula.render.programs import line_strip_vertices
from pendula.render.quality import Quality
from pendula.views.drawing.drawables import Bundle
from pendula.views.drawing.geometry import Array

_MAX_OPACITY = 0.85


def bundle_vertices(bundle: Bundle, quality: Quality) -> Any:
    """Make the triangle strip of an even sample of a `bundle`'s lines, and of their points.

    There are as many as the `quality` allows. The fewer are drawn, the stronger each is.
    """
    line_count = len(bundle.colours)
    point_indices = list(range(len(bundle.points)))
    if bundle.is_rods:
        max_lines = quality.rods
    else:
        max_lines = line_count
        # Counted from the newest point, which must be among them.
        point_indices = point_indices[:: -quality.ribbon_stride][::-1]
    max_lines = min(max_lines, max(1, quality.ribbon_points // len(point_indices)))
    stride = math.ceil(line_count / max_lines)
    lines = np.stack([bundle.points[index][::stride] for index in point_indices], axis=1)

    taper = np.broadcast_to(bundle.taper, len(bundle.points))[point_indices]
    strengths, widths = bundle_strengths(bundle, len(lines), taper)
    colours = np.empty((*lines.shape[:2], 4), np.float32)
    colours[..., :3] = bundle.colours[::stride, None]
    colours[..., 3] = strengths
    return line_strip_vertices(lines, colours, widths)


def bundle_strengths(bundle: Bundle, line_count: int, taper: Array) -> tuple[Array, Array]:
    """Give the strength and the share of the width at each point along a bundle's lines.

    Args:
        bundle: The bundle.
        line_count: How many of its lines are drawn.
        taper: Its taper at the points that are drawn.
    """
    if bundle.is_light:
        strength = bundle.weight / line_count
    else:
        strength = min(bundle.weight / line_count**0.5, _MAX_OPACITY)
    return strength * taper, 0.4 + 0.6 * taper
