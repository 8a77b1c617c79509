"""The values of the pieces' formulas in some rows, worked out together since they share most of their parts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pendula.algebra.graph import Node, stacked
from pendula.model.pieces import Piece
from pendula.views.meshes import Array


class Moment:
    """One row, or many. With many, every result has them along its first axis."""

    def __init__(self, formulas: Mapping[Node, int], inputs: Mapping[str, Any]) -> None:
        """`formulas` are numbered from 0."""
        self.inputs, self.shape = inputs, np.shape(inputs["t"])
        self._numbers, self._values = formulas, stacked(formulas, inputs, self.shape)

    def of(self, formulas: Iterable[Node]) -> Array:
        return self._values[..., [self._numbers[each] for each in formulas]]

    def pose(self, piece: Piece) -> Array:
        """The matrix that takes a point from the piece's axes, about its centre, to the world."""
        matrix = np.zeros((*self.shape, 4, 4))
        matrix[..., :3, :], matrix[..., 3, 3] = (
            self.of(pose_formulas(piece)).reshape(*self.shape, 3, 4),
            1,
        )
        return matrix


def pose_formulas(piece: Piece) -> Sequence[Node]:
    return [
        each
        for row, place in zip(piece.frame.axes, piece.centre, strict=True)
        for each in (*row, place)
    ]


def numbered(formulas: Iterable[Node]) -> dict[Node, int]:
    return {each: number for number, each in enumerate(dict.fromkeys(formulas))}


def carried(matrix: Array, points: Array) -> Array:
    """Points of (..., count, 3), by matrices of (..., 4, 4)."""
    return np.asarray(points @ matrix[..., :3, :3].swapaxes(-1, -2) + matrix[..., None, :3, 3])


def undone(pose: Array) -> Array:
    """The inverse of a turn and a shift."""
    inverse = pose.copy()
    inverse[..., :3, :3] = turn = pose[..., :3, :3].swapaxes(-1, -2)
    inverse[..., :3, 3:] = -turn @ pose[..., :3, 3:]
    return inverse
