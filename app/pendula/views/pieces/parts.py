"""Each kind of piece as it is drawn at a moment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from pendula.algebra.graph import ZERO, Node, stacked
from pendula.model.pieces import Piece
from pendula.model.shapes import Shape
from pendula.views.drawables import Solid, arrow
from pendula.views.meshes import Array, Mesh, aimed, outermost, placed, tube, unit_ball, unit_rod
from pendula.views.pieces import strands
from pendula.views.pieces.moment import Moment, carried, pose_formulas
from pendula.views.pieces.solids import solid_mesh
from pendula.views.theme import WHITE, Colour, finish_of

# Radii that were left out, in the scene's gauge.
_GAUGES = {"rod": 1.0, "spring": 3.4, "string": 0.36, "arrow": 1.0, "curve": 0.75, "surface": 0.0}
_AXES = np.vstack([np.eye(3), -np.eye(3)])


class Part:
    """`form` holds the formulas that decide its mesh, and `formulas` all that a `Moment` must know for it."""

    form: Sequence[Node] = ()
    is_marked = False

    def __init__(self, piece: Piece, shape: Shape, colour: Colour, gauge: float) -> None:
        self.piece, self.shape, self.colour, self.gauge = piece, shape, colour, gauge

    @property
    def formulas(self) -> list[Node]:
        return [*pose_formulas(self.piece), *self.form]

    def points(self, moment: Moment) -> Array:
        """Some points in the world that outline it: an array of (..., points, 3)."""
        raise NotImplementedError

    def solids(self, moment: Moment) -> list[Solid]:
        """At a single moment."""
        name = self.piece.name or self.piece.label or self.piece.title
        opacity, finish = self.piece.opacity, finish_of(self.colour)
        return [
            replace(each, opacity=opacity, finish=finish, name=name)
            for each in self._solids(moment)
        ]

    def _solids(self, moment: Moment) -> list[Solid]:
        raise NotImplementedError

    def _radius(self, moment: Moment) -> float:
        return (
            float(moment.of(self.shape.size)[0])
            if self.shape.size
            else _GAUGES[self.shape.kind] * self.gauge
        )


class Ball(Part):
    """A body without a shape. Its gauge is its radius."""

    @property
    def _scale(self) -> Array:
        return np.asarray(
            self.gauge * np.array((3.75, 3.75, 0.83) if self.piece.is_marker else (1, 1, 1))
        )

    def points(self, moment: Moment) -> Array:
        return carried(moment.pose(self.piece), self._scale * _AXES)

    def _solids(self, moment: Moment) -> list[Solid]:
        return [
            Solid(unit_ball(), placed(moment.of(self.piece.centre), scale=self._scale), self.colour)
        ]


class Block(Part):
    """Any of the solid shapes."""

    def __init__(self, piece: Piece, shape: Shape, colour: Colour, gauge: float) -> None:
        super().__init__(piece, shape, colour, gauge)
        self.form = shape.formulas
        # Marks only where the outline would hide the turning: a bar that swings in a plane stays plain.
        x, y, z = (each is not ZERO for each in piece.frame.spin)
        is_angular = shape.kind in ("box", "prism")
        is_hidden = x + y + z > 1 if is_angular else z or (shape.kind == "sphere" and (x or y))
        self.is_marked = is_hidden if piece.marks is None else piece.marks

    def _mesh(self, numbers: Array) -> Mesh:
        size, outline = (tuple(each.tolist()) for each in np.split(numbers, [len(self.shape.size)]))
        return solid_mesh(self.shape.kind, size, outline, self.colour, self.is_marked)

    def points(self, moment: Moment) -> Array:
        numbers = np.atleast_2d(moment.of(self.form))
        largest = numbers[np.nan_to_num(np.abs(numbers).sum(axis=1)).argmax()]
        return carried(moment.pose(self.piece), _outline(self._mesh(largest)))

    def _solids(self, moment: Moment) -> list[Solid]:
        return [Solid(self._mesh(moment.of(self.form)), moment.pose(self.piece))]


@lru_cache(maxsize=512)
def _outline(mesh: Mesh) -> Array:
    return outermost(mesh.vertices) if len(mesh.vertices) else np.zeros((1, 3))


class Swept(Part):
    """A curve or a surface."""

    def __init__(self, piece: Piece, shape: Shape, colour: Colour, gauge: float) -> None:
        super().__init__(piece, shape, colour, gauge)
        self._limits = [each for ends in shape.over.values() for each in ends]
        self.form, self._steps = shape.formulas, 0

    @property
    def formulas(self) -> list[Node]:
        return [*pose_formulas(self.piece), *self.shape.size, *self._limits]

    def _path(self, moment: Moment, steps: int) -> Array:
        """In its own axes: an array of (..., points, 3), with a surface's rows one after another."""
        shares = np.meshgrid(*[np.linspace(0, 1, steps + 1)] * len(self.shape.over), indexing="ij")
        inputs: dict[str, Any] = dict(moment.inputs)
        if moment.shape:
            inputs = {name: np.asarray(each)[..., None] for name, each in inputs.items()}
        for (name, ends), share in zip(self.shape.over.items(), shares, strict=True):
            first, last = np.split(moment.of(ends), 2, axis=-1)
            inputs[name] = first + share.ravel() * (last - first)
        return stacked(self.shape.path, inputs, (*moment.shape, shares[0].size))

    def points(self, moment: Moment) -> Array:
        steps = 60 if self.shape.kind == "curve" else 8 if moment.shape else 24
        return carried(moment.pose(self.piece), self._path(moment, steps))

    def _solids(self, moment: Moment) -> list[Solid]:
        if self.shape.kind == "surface":
            steps = strands.SQUARES * strands.STEPS
            mesh = strands.surface(
                self._path(moment, steps).reshape(steps + 1, steps + 1, 3), self.colour
            )
        else:
            self._steps = self._steps or strands.wire_steps(self._path(moment, 1000))
            mesh = tube(self._path(moment, self._steps), self._radius(moment), self.colour, 8)
        return [Solid(mesh, moment.pose(self.piece))]


class Span(Part):
    """A rod, spring, string or arrow."""

    def __init__(self, piece: Piece, shape: Shape, colour: Colour, gauge: float) -> None:
        super().__init__(piece, shape, colour, gauge)
        self.form, self._ends, self._turns = (
            [*shape.size, *shape.length],
            [*shape.ends[0], *shape.ends[1]],
            0,
        )

    @property
    def formulas(self) -> list[Node]:
        return [*super().formulas, *self._ends]

    def points(self, moment: Moment) -> Array:
        return moment.of(self._ends).reshape(*moment.shape, 2, 3)

    def _solids(self, moment: Moment) -> list[Solid]:
        (start, end), radius, kind = self.points(moment), self._radius(moment), self.shape.kind
        length = float(np.linalg.norm(end - start))
        if (
            self.shape.length
            and (whole := float(moment.of(self.shape.length)[0])) > 1.0002 * length
        ):
            return [
                Solid(
                    tube(strands.slack_path(start, end, whole), radius, WHITE, 6), tint=self.colour
                )
            ]
        if not (0 < length < np.inf and radius > 0):
            return []
        if kind == "arrow":
            return arrow(start, end - start, radius, self.colour)
        if kind == "spring":
            self._turns = self._turns or int(np.clip(length / radius / 1.3, 7, 20))
            return [
                Solid(
                    strands.spring(length, radius, self._turns),
                    aimed(start, end - start),
                    self.colour,
                )
            ]
        return [Solid(unit_rod(), aimed(start, end - start, (radius, radius, length)), self.colour)]
