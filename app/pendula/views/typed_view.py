"""What the two views of a typed system share: its pieces, with their labels and trails."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from pendula.algebra.graph import stacked
from pendula.dynamics.derivation import derive
from pendula.dynamics.rows import POINT, vector
from pendula.experiment.experiment import Experiment
from pendula.model.pieces import Piece
from pendula.views.annotations import Arc
from pendula.views.drawables import Drawable, Sprite
from pendula.views.meshes import Array
from pendula.views.pieces.annotated import arc_of
from pendula.views.pieces.choice import colour_of, parts_of
from pendula.views.pieces.model import Model, inputs_of
from pendula.views.pieces.moment import Moment, carried, numbered, pose_formulas
from pendula.views.pieces.parts import Part
from pendula.views.pieces.staging import box_of
from pendula.views.pieces.survey import Survey
from pendula.views.text import Label
from pendula.views.view import Row, Rows, Trail, View


class UserView(View):
    """`build` sets the survey, and calls `make_model`."""

    survey: Survey

    def __init__(self, experiment: Experiment) -> None:
        assert experiment.scene.spec
        self.experiment, self.spec = experiment, experiment.scene.spec
        self.all_pieces, self.inputs = (
            [*self.spec.pieces, *self.spec.scenery],
            inputs_of(experiment, self.spec),
        )
        super().__init__(experiment.values, derive(experiment.system), experiment.view)

    def bare_outlines(self, rows: Rows) -> dict[Part, Array]:
        """Before any size is guessed: an array of (rows, points, 3) for each part."""
        parts = list(parts_of(self.spec, {}, 0, self.theme))
        moment = Moment(
            numbered(each for part in parts for each in part.formulas), self.inputs(rows)
        )
        return {part: part.points(moment) for part in parts}

    def make_model(self, radii: Mapping[Piece, float], gauge: float) -> None:
        self._painted = list(radii)
        parts = list(parts_of(self.spec, radii, gauge, self.theme))
        self.model = Model(self.spec, parts, self._painted, self.inputs, self.survey.start)

    def pose_of(self, piece: Piece, rows: Row | Rows) -> Array:
        return Moment(numbered(pose_formulas(piece)), self.inputs(rows)).pose(piece)

    def centre_of(self, piece: Piece, rows: Row | Rows) -> Array:
        """That of a rod, or of anything else that spans two points, is taken to be its far end."""
        if piece in self.spec.pieces:
            return np.moveaxis(vector(rows, POINT, self.spec.pieces.index(piece)), 0, -1)
        place = piece.shape.ends[1] if piece.shape and piece.shape.ends else piece.centre
        return stacked(place, self.inputs(rows), np.shape(rows["t"]))

    def traced(self, piece: Piece, rows: Row | Rows) -> Array:
        """Its centre, or its furthest point if it only turns."""
        if (tip := self._tips.get(piece)) is None:
            return self.centre_of(piece, rows)
        return carried(self.pose_of(piece, rows), tip[None])[..., 0, :]

    @cached_property
    def _tips(self) -> dict[Piece, Array]:
        tips = {}
        for assembly in self.model.assemblies:
            if (piece := assembly.carrier) and piece.frame.turns:
                tip = assembly.outline[np.linalg.norm(assembly.outline, axis=1).argmax()]
                if np.ptp(
                    self.centre_of(piece, self.survey.rows), axis=0
                ).max() < 1e-6 * np.linalg.norm(tip):
                    tips[piece] = tip
        return tips

    def pieces(self, now: Row) -> list[Drawable]:
        moment = self.model.at(now)
        drawables = list[Drawable](self.model.solids(moment))
        for piece in self.all_pieces:
            if piece.label and (place := self._label_place(piece, moment)) is not None:
                drawables.append(
                    Sprite(Label(piece.label, self.theme.text, 16), place, (0.5, -0.25))
                )
        return drawables

    def _label_place(self, piece: Piece, moment: Moment) -> Array | None:
        """Above its shape, or beside the middle of what spans two points. An arrow that has vanished has none."""
        part = next((part for part in self.model.parts if part.piece is piece), None)
        if part is None:
            return moment.of(piece.centre)
        if part.shape.kind == "arrow" and not part.solids(moment):
            return None
        low, high = box_of(part.points(moment))
        return (low + high) / 2 if part.shape.ends else np.array([*(low + high)[:2] / 2, high[2]])

    def own_trails(self, pieces: Sequence[Piece], past: Rows) -> list[Trail]:
        """Each in its piece's colour."""
        bodies = {body: i for i, body in enumerate(self.spec.bodies)}
        return [
            Trail(
                self.traced(piece, past),
                colour_of(piece, self._painted, self.theme),
                bodies.get(piece),
            )
            for piece in pieces
        ]

    def arcs(self, now: Row) -> list[Arc]:
        size, declared = self.framing.size, self.experiment.declared
        found = [
            arc_of(declared[name].label, name, self.all_pieces, self.inputs, now, size)
            for name in self.spec.angles
        ]
        return [each for each in found if each]

    def weights(self, rows: Row | Rows) -> Array | None:
        if (
            self.spec.form != "bodies" or not self.spec.bodies
        ):  # they are only drawn, and a formula gives the motion
            return None
        masses = stacked(
            [body.mass for body in self.spec.bodies], self.inputs(rows), np.shape(rows["t"])
        )
        return masses * (self.experiment.parameters.get("g", 0.0) if self.spec.gravity else 0.0)
