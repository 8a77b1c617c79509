"""Lines that stand for a mechanism, where there are too many copies of it to draw them solid."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from pendula.algebra.graph import node, stacked
from pendula.model.frames import ORIGIN, Vector
from pendula.model.pieces import Piece
from pendula.views.meshes import Array
from pendula.views.pieces.parts import Part, Span

Bone = Sequence[Vector]  # the points of a line

_TURNS = np.arange(25) * np.pi / 12 + 0.01


def span_bones(parts: Iterable[Part]) -> list[Bone]:
    return [
        part.shape.ends for part in parts if isinstance(part, Span) and part.shape.kind != "arrow"
    ]


def body_bone(body: Piece, outline: Array) -> Bone:
    """Round the rim of what is flat, such as a wheel, and else along its length. `outline` is in its own axes."""
    (least, middle, _), (_, across, along) = (
        np.sort(sides := np.ptp(outline, axis=0)),
        np.argsort(sides, kind="stable"),
    )
    if body.shape and body.shape.kind == "sphere" and not body.frame.turns:
        points = np.zeros((1, 3))
    elif least < 0.35 * middle:
        points = outline[
            (outline[:, [across, along]] @ [np.cos(_TURNS), np.sin(_TURNS)]).argmax(axis=0)
        ]
    else:
        axis = 2 if body.shape and body.shape.kind in ("lathe", "cone", "cylinder") else along
        points = np.outer([outline[:, axis].min(), outline[:, axis].max()], np.eye(3)[axis])
    frame = body.frame._replace(origin=body.centre)
    return [frame.place([*map(node, point)]) for point, _ in groupby(points.tolist())]


def lines(bones: Sequence[Bone], inputs: Mapping[str, Any]) -> Array:
    """An array of (points, ..., 3), with NaN between one bone and the next."""
    shape, bones = np.shape(inputs["t"]), bones or [[ORIGIN]]
    points = stacked([each for bone in bones for point in bone for each in point], inputs, shape)
    breaks = np.cumsum([len(bone) for bone in bones])
    return np.insert(np.moveaxis(points.reshape(*shape, -1, 3), -2, 0), breaks, np.nan, axis=0)
