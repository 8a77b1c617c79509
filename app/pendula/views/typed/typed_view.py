"""What the two views of a typed system share: its pieces, with their labels, trails and arcs."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pendula.algebra.graph import ZERO, stacked, variable
from pendula.dynamics.derivation import derive
from pendula.experiment.experiment import Experiment
from pendula.model.pieces import Piece
from pendula.views.drawing.drawables import Drawable, Sprite
from pendula.views.drawing.geometry import Array, bounding_box, transform_point
from pendula.views.lookahead import Lookahead, sparse_rows
from pendula.views.text import Label
from pendula.views.typed.diagram import find_arc, hinge_arc
from pendula.views.typed.parts import ArrowPart, colour_of
from pendula.views.typed.poses import FormulaValues, PiecePoses
from pendula.views.typed.rig import Rig
from pendula.views.typed.touches import Touches
from pendula.views.view import Arc, Row, Rows, Touch, Trail, View

_MAX_ARCS = 8  # of more angles than this, only an even sample is marked
_ROWS_FOR_FORCES = 12  # of the run ahead, which set the scale of their arrows


class TypedView(View):
    """The view of an experiment's typed system. A subclass's `build` sets `lookahead` and `rig`.

    Attributes:
        experiment: The experiment.
        poses: Its system's pieces.
        spec: Its system, as it was written.
        lookahead: A quick run of it, unless another was given to be framed.
        rig: The parts that are drawn.
    """

    lookahead: Lookahead
    rig: Rig

    def __init__(self, experiment: Experiment, lookahead: Lookahead | None = None) -> None:
        self._given_lookahead = lookahead
        self.experiment = experiment
        self.poses = PiecePoses(experiment)
        self.spec = self.poses.spec
        system = experiment.system
        self._touches = Touches(self.poses, system) if system.needs_contact_solver else None
        super().__init__(experiment.values, derive(system), experiment.view)

    def labelled_pieces(self, now: Row) -> list[Drawable]:
        """Draw all the pieces in the row `now`, with their labels."""
        drawables: list[Drawable] = [*self.rig.solids(now)]
        for piece in self._labelled:
            position = self._label_position(piece, self.rig.values_now(now))
            if position is not None:
                label = Label(piece.label, self.theme.text, 16)
                drawables.append(Sprite(label, position, anchor=(0.5, -0.25), if_crowded="move"))
        return drawables

    @cached_property
    def _labelled(self) -> list[Piece]:
        """The pieces that have labels, with those that stand for springs and strings."""
        pieces = dict.fromkeys([*self.poses.all_pieces, *(part.piece for part in self.rig.parts)])
        return [piece for piece in pieces if piece.label]

    def _label_position(self, piece: Piece, values: FormulaValues) -> Array | None:
        """Find a piece's top, or the middle of what spans two points. None if it has vanished.

        `values` has the formulas' values in the present row. A piece that is not drawn gives its
        centre.
        """
        part = next((part for part in self.rig.parts if part.piece is piece), None)
        if part is None:
            return values.of(piece.centre)
        if isinstance(part, ArrowPart) and not part.solids(values):
            return None
        low, high = bounding_box(part.points(values))
        position: Array = (low + high) / 2
        if not part.shape.ends:
            position[2] = high[2]
        return position

    def traced_point(self, piece: Piece, rows: Row | Rows) -> Array:
        """Give the point that leaves a `piece`'s trail in these `rows`, of (..., 3).

        That is its centre, or its furthest point if it only turns about its centre.
        """
        tip = self._tips_of_spinners.get(piece)
        if tip is None:
            return self.poses.centre_of(piece, rows)
        return transform_point(self.poses.pose_of(piece, rows), tip)

    @cached_property
    def _tips_of_spinners(self) -> dict[Piece, Array]:
        """The furthest point, in its own axes, of each piece that turns about a fixed centre."""
        tips = {}
        # Not the run ahead: a ball may rest all through that, and then be struck.
        trials = self.rig.values_in(self.poses.trial_rows(count=4, spread=0.01))
        for group in self.rig.groups:
            # The piece in whose frame the group's parts are fixed, or None for the world.
            piece = group.carrier
            if piece is None or not piece.frame.is_rotating:
                continue
            tip = group.outline[np.linalg.norm(group.outline, axis=1).argmax()]
            travel = np.ptp(trials.of(piece.centre), axis=0).max()
            if travel < 1e-9 * np.linalg.norm(tip):
                tips[piece] = tip
        return tips

    def coloured_trails(self, pieces: Sequence[Piece], past: Rows) -> list[Trail]:
        """Give the trails of some `pieces` through the `past`, each in its piece's colour."""
        body_indices = {body: index for index, body in enumerate(self.spec.bodies)}
        trails = []
        for piece in pieces:
            colour = colour_of(piece, self.poses.bodies, self.theme)
            trails.append(Trail(self.traced_point(piece, past), colour, body_indices.get(piece)))
        return trails

    def arcs(self, now: Row) -> list[Arc]:
        """Give an arc, in the row `now`, for each angle that takes something round a circle."""
        size = self.framing.size
        angles = self.spec.angles
        arcs = []
        for name in angles[:: math.ceil(len(angles) / _MAX_ARCS) or 1]:
            label = self.experiment.declared[name].label
            arc = hinge_arc(label, name, self.poses, now, size)
            arc = arc or find_arc(label, name, self.poses, now, size)
            if arc:
                arcs.append(arc)
        return arcs

    def touches(self, now: Row) -> list[Touch]:
        """Give the closed contacts in the row `now`, if the system needs the contact solver."""
        return self._touches.at(now) if self._touches else []

    @cached_property
    def usual_force(self) -> float | None:
        """With such contacts, the largest force at most moments of the run ahead, in N."""
        if not self._touches:
            return None
        rows = sparse_rows(self.lookahead.rows, _ROWS_FOR_FORCES)
        sizes = [np.zeros(len(rows["t"]))]
        sizes += [np.linalg.norm(force.vectors, axis=0) for force in self.reactions(rows)]
        weights = self.weights(rows)
        if weights is not None:
            sizes += [*np.abs(weights).T]
        largest = np.nan_to_num(sizes).max(axis=0)
        for index in range(len(largest)):
            for touch in self.touches({name: column[index] for name, column in rows.items()}):
                largest[index] = max(largest[index], np.linalg.norm(touch.normal_force))
        return float(np.percentile(largest, 75) or largest.max() or 1)

    def weights(self, rows: Row | Rows) -> Array | None:
        """Give the weights in these `rows`, or None if the masses do not give the motion."""
        if self.spec.form != "bodies" or not self.spec.bodies:
            return None
        has_gravity = self.spec.gravity and "g" in self.experiment.parameters
        gravity = variable("g") if has_gravity else ZERO
        formulas = [body.mass * gravity for body in self.spec.bodies]
        return stacked(formulas, self.poses.inputs(rows), np.shape(rows["t"]))
