"""Lines that stand for a mechanism, where there are too many copies of it to draw them solid."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from pendula.algebra.graph import stacked
from pendula.mechanics.frames import ORIGIN, Vector
from pendula.mechanics.pieces import Piece
from pendula.render.meshes import Array
from pendula.render.pieces.parts import Part, Span

Bone = Sequence[Vector]  # its two ends

_TURNS = np.arange(17) * np.pi / 8 + 0.01


def span_bones(parts: Iterable[Part]) -> list[Bone]:
    return [part.shape.ends for part in parts if isinstance(part, Span) and part.shape.kind != "arrow"]


def body_bones(body: Piece, outline: Array) -> list[Bone]:
    """Round the rim of what is flat, such as a wheel, and else along its length. `outline` is in its own axes."""
    (least, middle, _), (_, across, along) = np.sort(sides := np.ptp(outline, axis=0)), np.argsort(sides, kind="stable")
    if least < 0.35 * middle:
        points = outline[(outline[:, [across, along]] @ [np.cos(_TURNS), np.sin(_TURNS)]).argmax(axis=0)]
    else:
        axis = 2 if body.shape and body.shape.kind in ("lathe", "cone", "cylinder") else along
        points = np.outer([outline[:, axis].min(), outline[:, axis].max()], np.eye(3)[axis])
    frame = body.frame._replace(origin=body.centre)
    return [(start, end) for start, end in pairwise(map(frame.place, points.tolist())) if start != end]


def lines(bones: Sequence[Bone], inputs: Mapping[str, Any]) -> Array:
    """An array of (points, ..., 3), with NaN between one bone and the next."""
    shape = np.shape(inputs["t"])
    formulas = [each for bone in bones or [(ORIGIN, ORIGIN)] for end in bone for each in end]
    ends = stacked(formulas, inputs, shape).reshape(*shape, -1, 2, 3)
    broken = np.concatenate([ends, np.full((*ends.shape[:-2], 1, 3), np.nan)], axis=-2)
    return np.moveaxis(broken.reshape(*shape, -1, 3), -2, 0)
