"""Frames on frames: where each is, how it is turned, and how fast it turns. All on the graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pendula.algebra.calculus import Matrix, cross, times, transposed
from pendula.algebra.graph import ZERO, Node, apply, dot, node

Vector = Sequence[Node]

ORIGIN = (ZERO, ZERO, ZERO)
AXES = {name: [node(name == other) for other in "xyz"] for name in "xyz"}


class Frame(NamedTuple):
    origin: Vector = ORIGIN  # in the world
    axes: Matrix = list(AXES.values())  # noqa: RUF012  (it takes a vector from this frame's axes to the world's)
    spin: Vector = ORIGIN  # its angular velocity, in its own axes

    @property
    def turns(self) -> bool:
        return any(each is not ZERO for each in self.spin)

    def place(self, point: Vector) -> list[Node]:
        """Where a point of this frame is in the world."""
        return [a + b for a, b in zip(self.origin, times(self.axes, point), strict=True)]

    def turned(self, axis: Vector, angle: Node, rate: Node) -> Frame:
        """About one of its own directions."""
        unit = [each / dot(axis, axis) ** 0.5 for each in axis]
        turn = _about(unit, *(_exact(apply(wave, angle)) for wave in ("cos", "sin")))
        carried = times(transposed(turn), self.spin)
        return self._with(turn, [a + b * rate for a, b in zip(carried, unit, strict=True)])

    def freed(self, quaternion: Vector, spin: Vector) -> tuple[Frame, list[Node]]:
        """The frame that a unit quaternion turns this one to, and the rates of that quaternion."""
        (w, *axis), size = quaternion, range(3)
        skew, rest = _skew(axis), w * w - dot(axis, axis)
        turn = [
            [2 * (axis[i] * axis[j] + w * skew[i][j]) + rest * (i == j) for j in size] for i in size
        ]
        relative = [a - b for a, b in zip(spin, times(transposed(turn), self.spin), strict=True)]
        rates = [
            -dot(axis, relative),
            *(w * a + b for a, b in zip(relative, cross(axis, relative), strict=True)),
        ]
        return self._with(turn, spin), [0.5 * each for each in rates]

    def _with(self, turn: Matrix, spin: Vector) -> Frame:
        return Frame(self.origin, [times(transposed(turn), row) for row in self.axes], spin)


def _skew(axis: Vector) -> Matrix:
    """The matrix of a cross product."""
    return transposed([cross(axis, each) for each in AXES.values()])


def _about(unit: Vector, cos: Node, sin: Node) -> Matrix:
    """Rodrigues's formula, arranged so that it folds to the usual matrix for x, y or z."""
    skew, size = _skew(unit), range(3)
    return [
        [unit[i] * unit[j] + cos * ((i == j) - unit[i] * unit[j]) + sin * skew[i][j] for j in size]
        for i in size
    ]


def _exact(wave: Node) -> Node:
    """cos 90° as 0, so that a quarter turn adds no terms."""
    return ZERO if wave.op == "number" and abs(wave.value) < 1e-15 else wave
