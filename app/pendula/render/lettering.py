"""Keeps labels from printing over each other, wherever the camera is.

A *box* here is an array of (2, 2): the lower left and upper right corners, in pixels.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pendula.views.camera import Projection
from pendula.views.drawing.drawables import Sprite
from pendula.views.drawing.geometry import Array

_ORDER = ("stay", "move", "hide")  # in which sprites get their places

# In heights of the label. From further off it would seem to name something else.
_MAX_MOVE = 1.5
_MAX_MOVE_OFF_POINTS = 0.8
_CLEARANCE = 0.2  # round a point that a label avoids


def uncrowded(
    sprites: Sequence[Sprite], boxes: Sequence[Array], projection: Projection, size: Array
) -> dict[Sprite, Array]:
    """Give the box of each sprite that there is room for, after any that may move has done so.

    Args:
        sprites: The sprites. Of two alike, the earlier has the better claim to its place.
        boxes: Where each would be by itself.
        projection: From the world to the picture.
        size: The picture's width and height, in pixels.
    """
    wanted = dict(zip(sprites, boxes, strict=True))
    if all(sprite.if_crowded == "stay" for sprite in sprites):
        return wanted
    placed: dict[Sprite, Array] = {}
    taken = np.empty((len(wanted), 2, 2))
    for sprite in sorted(wanted, key=lambda sprite: _ORDER.index(sprite.if_crowded)):
        box: Array | None = wanted[sprite]
        others = taken[: len(placed)]
        if sprite.if_crowded == "move":
            box = _moved(wanted[sprite], others, size * projection.project(sprite.avoids))
        elif sprite.if_crowded == "hide" and _overlaps(wanted[sprite], others).any():
            box = None
        if box is not None:
            taken[len(placed)] = box
            placed[sprite] = box
    return placed


def _overlaps(boxes: Array, others: Array) -> NDArray[np.bool_]:
    """Say whether `boxes`, of (..., 2, 2), overlap each of the `others`, along one more axis."""
    lows = boxes[..., None, 0, :]
    highs = boxes[..., None, 1, :]
    return np.asarray(((lows < others[:, 1]) & (others[:, 0] < highs)).all(axis=-1))


def _moved(box: Array, others: Array, points: Array) -> Array | None:
    """Move a `box` clear of the `others`, and if it can be, of some `points` of (count, 2) too."""
    height = box[1, 1] - box[0, 1]
    clearance = np.ceil(_CLEARANCE * height)
    round_points = np.round(points)[:, None] + [[-clearance], [clearance]]
    clear_of_all = _nearest_clear(box, np.concatenate([others, round_points]), _MAX_MOVE_OFF_POINTS)
    if clear_of_all is None:
        return _nearest_clear(box, others, _MAX_MOVE)
    return clear_of_all


def _nearest_clear(box: Array, obstacles: Array, max_move: float) -> Array | None:
    """Shift a `box` by the least that clears some `obstacles`. None if over `max_move` heights."""
    if not _overlaps(box, obstacles).any():
        return box
    reach = max_move * (box[1, 1] - box[0, 1])
    near = obstacles[_overlaps(box + [[-reach], [reach]], obstacles)]
    # In the nearest clear place, it has either not moved along an axis, or is flush with a side.
    flush = np.vstack([np.zeros(2), near[:, 1] - box[0], near[:, 0] - box[1]])
    across, up = (np.unique(shifts[np.abs(shifts) <= reach]) for shifts in flush.T)
    shifts = np.dstack(np.meshgrid(across, up)).reshape(-1, 2)
    clear = shifts[~_overlaps(box + shifts[:, None], near).any(axis=1)]
    if len(clear) == 0:
        return None
    return np.asarray(box + clear[np.linalg.norm(clear, axis=1).argmin()])
