"""The vertices of a bundle, which is very many lines: a fan's rods, or what trails behind it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.render.programs import line_strip_vertices
from pendula.render.quality import Quality
from pendula.views.drawing.drawables import Bundle
from pendula.views.drawing.geometry import Array
from pendula.views.overlays.trails import subdivided

_MAX_OPACITY = 0.85
_MAX_LIGHT = 1.5  # of one line, so that a few keep their colours
_MAX_LINGERING = 4  # times the usual strength, where a line stands still


def bundle_vertices(bundle: Bundle, quality: Quality, is_large: bool) -> Any:
    """Make the triangle strip of an even sample of a `bundle`'s lines, and of their points.

    There are as many as the `quality` allows. The fewer are drawn, the stronger each is. If the
    picture `is_large`, their corners would show, and so they are smoothed.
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
    colours: NDArray[Any] = np.empty((*lines.shape[:2], 4), np.float32)
    colours[..., :3] = bundle.colours[::stride, None]
    colours[..., 3] = strengths
    if bundle.is_light and not bundle.is_rods:
        colours[..., 3] *= _lingering(lines)
    if is_large and quality.smooths_ribbons and not bundle.is_rods:
        with np.errstate(all="ignore"):
            lines = subdivided(lines.swapaxes(0, 1)).swapaxes(0, 1)
        colours = subdivided(colours.swapaxes(0, 1)).swapaxes(0, 1).clip(min=0)
        widths = subdivided(widths)
    return line_strip_vertices(lines, colours, widths)


def bundle_strengths(bundle: Bundle, line_count: int, taper: Array) -> tuple[Array, Array]:
    """Give the strength and the share of the width at each point along a bundle's lines.

    Args:
        bundle: The bundle.
        line_count: How many of its lines are drawn.
        taper: Its taper at the points that are drawn.
    """
    if bundle.is_light:
        strength = min(bundle.weight / line_count, _MAX_LIGHT)
    else:
        strength = min(bundle.weight / line_count**0.5, _MAX_OPACITY)
    return strength * taper, 0.4 + 0.6 * taper


def _lingering(lines: Array) -> Array:
    """Weigh the points of `lines`, of (lines, points, 3), by how slowly each is passed.

    A moving light leaves more of itself where it is slow, as in a photograph. The points are evenly
    spaced in time, and one that is passed at the mean speed gets 1.
    """
    if lines.shape[1] < 3:
        return np.ones(lines.shape[:2])
    with np.errstate(all="ignore"):
        # The newest point is the present, which falls between the even times.
        steps = np.linalg.norm(np.diff(lines[:, :-1], axis=1), axis=2)
        known = steps[np.isfinite(steps)]
        speeds = np.nan_to_num(steps * len(known) / known.sum(), nan=1)
    speeds = np.pad(speeds, ((0, 0), (1, 1)), mode="edge")
    return np.asarray(_MAX_LINGERING / (1 + (_MAX_LINGERING - 1) * speeds))
