"""Where a typed system's pieces are, by evaluating their formulas in one row or in many.

A piece's *pose* is the transform from its own axes, about its centre, to the world.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pendula.algebra.graph import Node, evaluate, stacked
from pendula.dynamics.derivation import derive
from pendula.dynamics.rows import POINT, key
from pendula.dynamics.typed_scene import state_point
from pendula.experiment.experiment import Experiment
from pendula.experiment.start import given_numbers
from pendula.model.formulas import names_of
from pendula.model.frames import ReferenceFrame, Vector
from pendula.model.pieces import Piece
from pendula.model.shapes import SOLIDS
from pendula.model.spec import SystemSpec
from pendula.views.drawing.geometry import Array
from pendula.views.typed.guessed_joints import guessed_joints
from pendula.views.view import Row, Rows

_MAX_UNCROWDED = 16  # bodies


def pose_formulas(piece: Piece) -> list[Node]:
    """List the twelve formulas of a `piece`'s pose: the top three rows of its matrix, in order."""
    formulas = []
    for rotation_row, coordinate in zip(piece.frame.axes, piece.centre, strict=True):
        formulas += [*rotation_row, coordinate]
    return formulas


def index_formulas(formulas: Iterable[Node]) -> dict[Node, int]:
    """Number the distinct `formulas` from 0, for `FormulaValues`."""
    return {formula: index for index, formula in enumerate(dict.fromkeys(formulas))}


class FormulaValues:
    """The values of many formulas, evaluated together since they have most terms in common.

    The inputs are of one row, or of many. With many, every result has them along its first axis.

    Args:
        indices: The formulas, from `index_formulas`.
        inputs: The value of every name that they use, from `PiecePoses.inputs`.

    Attributes:
        inputs: As they were given.
        shape: () for one row, and else (rows,).
    """

    def __init__(self, indices: Mapping[Node, int], inputs: Mapping[str, Any]) -> None:
        self.inputs = inputs
        self.shape = np.shape(inputs["t"])
        self._indices = indices
        self._values = stacked(indices, inputs, self.shape)

    def of(self, formulas: Iterable[Node]) -> Array:
        """Give the values of some of the `formulas`, along the last axis."""
        return self._values[..., [self._indices[formula] for formula in formulas]]

    def pose(self, piece: Piece) -> Array:
        """Give a `piece`'s pose, as an array of (..., 4, 4)."""
        return self.poses([piece])[..., 0, :, :]

    def poses(self, pieces: Sequence[Piece]) -> Array:
        """Give the poses of some `pieces`, as an array of (..., pieces, 4, 4)."""
        formulas = [formula for piece in pieces for formula in pose_formulas(piece)]
        matrices = np.zeros((*self.shape, len(pieces), 4, 4))
        matrices[..., :3, :] = self.of(formulas).reshape(*self.shape, len(pieces), 3, 4)
        matrices[..., 3, 3] = 1
        return matrices


def changing_names(spec: SystemSpec) -> set[str]:
    """Give the names in a system's `spec` whose values change as it runs."""
    return {"t", *spec.variables, *spec.rates, *spec.inputs, *spec.changing_parameters}


def is_only_a_frame(piece: Piece) -> bool:
    """Say whether a `piece` is not drawn, and is just a frame to place others in."""
    has_looks = piece.shape or piece.colour != "auto" or piece.link != "none"
    if piece.is_massive or has_looks:
        return False
    is_rotated = piece.frame.axes != ReferenceFrame().axes
    return bool(piece.name or piece.joints) or is_rotated


def is_plane(piece: Piece) -> bool:
    """Say whether a `piece` is an endless plane."""
    return piece.shape is not None and piece.shape.kind == "plane"


def shown_bodies(spec: SystemSpec) -> list[Piece]:
    """List the pieces of a system's `spec` that are shown as its bodies, and can be dragged.

    Those are the ones with mass. If there are none, since a formula gives the whole motion, they
    are the pieces that move to show it, if any: massless bodies and solids, or else any scenery.
    """
    if spec.bodies:
        return spec.bodies
    candidates = list(spec.pieces)
    # Only a system that is given as plain first-order equations has no rates.
    if spec.rates:
        candidates += [
            piece for piece in spec.scenery if piece.shape and piece.shape.kind in SOLIDS
        ]
    drawn = [piece for piece in candidates if not is_only_a_frame(piece)]
    variables = set(spec.variables)
    moving = [piece for piece in drawn if names_of(pose_formulas(piece)) & variables]
    return moving or _scenery_that_is_a_mechanism(spec)


def _scenery_that_is_a_mechanism(spec: SystemSpec) -> list[Piece]:
    """List the scenery that moves with the state, unless it adorns the space of that state.

    It does if any of it is attached to the point that stands for the state, as an arrow may be.
    """
    variables = set(spec.variables)
    moving = []
    for piece in spec.scenery:
        if piece.shape is None:
            continue
        if state_point(spec) in map(list, [piece.centre, *piece.shape.ends]):
            return []
        if names_of([*pose_formulas(piece), *piece.shape.formulas]) & variables:
            moving.append(piece)
    solids = [piece for piece in moving if piece.shape and piece.shape.kind in SOLIDS]
    return solids or moving


def _point_of(piece: Piece, spec: SystemSpec) -> Vector:
    """Give a piece's centre. For one that spans two points, give the last end that moves."""
    if not piece.shape or not piece.shape.ends:
        return piece.centre
    start, end = piece.shape.ends
    changing = changing_names(spec)
    if names_of(start) & changing and not names_of(end) & changing:
        return start
    return end


def _has_own_apparatus(spec: SystemSpec) -> bool:
    """Say whether a system's `spec` has anything drawn that no coordinate moves."""
    variables = set(spec.variables)
    for piece in (*spec.pieces, *spec.scenery):
        if piece.shape or piece.is_marker:
            formulas = pose_formulas(piece) + (piece.shape.formulas if piece.shape else [])
            if names_of(formulas).isdisjoint(variables):
                return True
    return False


class PiecePoses:
    """Finds the poses and centres of the pieces of an experiment's typed system.

    Attributes:
        spec: The system as it was written.
        all_pieces: Those of its [[bodies]], and then its scenery.
        bodies: The pieces that are shown as bodies. See `shown_bodies`.
        planes: The pieces that are endless planes. planes.py draws them, and they have no parts.
        has_shapes: Whether the user gave any shapes or scenery. If not, more has to be guessed.
        connections: Its springs and its strings.
        loose_bodies: Those that have the key `moves`.
        joints: The joints that are drawn for each piece: its own, or any that were guessed.
        floats: Whether it has weight, but neither parts nor scenery that could hold it up.
        is_built: Whether it has any joints, connections or loose bodies.
        has_apparatus: Whether it is built or has shapes, and so has a size of its own.
        is_crowded: Whether there are so many bodies that each is small, and can have few faces.
    """

    def __init__(self, experiment: Experiment) -> None:
        assert experiment.scene.spec
        self.spec = spec = experiment.scene.spec
        self.all_pieces = [*spec.pieces, *spec.scenery]
        self.bodies = shown_bodies(spec)
        self.planes = [piece for piece in self.all_pieces if is_plane(piece)]
        self.has_shapes = bool(spec.scenery) or any(piece.shape for piece in spec.pieces)
        self.connections = spec.connections
        entries = zip(spec.entries, spec.pieces, strict=False)
        self.loose_bodies = [piece for entry, piece in entries if entry.freedom.places]
        self.is_crowded = len(self.bodies) > _MAX_UNCROWDED
        self._experiment = experiment
        self._by_name = {piece.name: piece for piece in self.all_pieces if piece.name}
        self._body_indices = {body: index for index, body in enumerate(spec.bodies)}
        self._changing_values = [*spec.inputs, *spec.changing_parameters]
        # The run has computed these centres already.
        self._centre_keys = {
            piece: [key(POINT, index, axis) for axis in "xyz"]
            for index, piece in enumerate(spec.pieces)
        }
        # A Hamiltonian system's rows hold momenta, so its rates must be computed from them.
        self._missing_rates: dict[str, Node] = {}
        if spec.momenta:
            derivatives = derive(experiment.system).rhs.values()
            self._missing_rates = dict(zip(spec.rates, derivatives, strict=False))

        self.joints = {piece: list(piece.joints) for piece in self.all_pieces}
        has_parts = bool(spec.joints or self.connections or self.loose_bodies)
        # With gravity, all that it does not make fall must be held.
        self.floats = "g" in spec.parameters and not has_parts and not _has_own_apparatus(spec)
        if self.floats:
            self.joints |= {piece: [joint] for piece, joint in guessed_joints(self).items()}
        self.is_built = has_parts or any(self.joints.values())
        self.has_apparatus = self.has_shapes or self.is_built

    def body_index(self, piece: Piece | None) -> int | None:
        """Give the index of the body that a `piece` is, or is fixed to. None if there is none."""
        while piece and not piece.is_massive and not piece.joints:
            piece = self._by_name.get(piece.parent)
        return self._body_indices.get(piece) if piece else None

    def inputs(self, rows: Row | Rows) -> dict[str, Any]:
        """Give the value in these `rows` of every name that a piece's formulas may use."""
        inputs: dict[str, Any] = dict(self._experiment.parameters)
        for name in ("t", *self.spec.variables):
            inputs[name] = rows[name]
        for name in self._changing_values:
            if name in rows:  # where it includes what a controller adds, or an event has set
                inputs[name] = rows[name]
        rates = evaluate(self._missing_rates.values(), inputs)
        return inputs | dict(zip(self._missing_rates, rates, strict=True))

    def trial_rows(self, count: int, spread: float) -> Rows:
        """Make random rows near the start, which show what is the same in every state.

        Args:
            count: How many.
            spread: How far all that can change is from its start, at most, as a fraction of that.
        """
        random = np.random.default_rng(0)
        given = given_numbers(self._experiment)
        rows = {}
        for name in ("t", *self.spec.variables, *self._changing_values):
            start = given.get(name, 0.0)
            scale = 1 if name in self.spec.angles else abs(start) or 1
            rows[name] = start + spread * scale * random.uniform(0.2, 1, count)
        quaternions = self.spec.quaternions
        for first in range(0, len(quaternions), 4):  # each must have length 1 to be a rotation
            names = quaternions[first : first + 4]
            length = np.linalg.norm([rows[name] for name in names], axis=0)
            for name in names:
                rows[name] = rows[name] / length
        return rows

    def pose_of(self, piece: Piece, rows: Row | Rows) -> Array:
        """Give a `piece`'s pose in these `rows`, as an array of (..., 4, 4)."""
        return FormulaValues(index_formulas(pose_formulas(piece)), self.inputs(rows)).pose(piece)

    def centre_of(self, piece: Piece, rows: Row | Rows) -> Array:
        """Give a `piece`'s centre in these `rows`, as an array of (..., 3).

        That of a rod, or of anything else that spans two points, is taken to be its moving end.
        """
        if piece in self._centre_keys:
            return np.stack([rows[name] for name in self._centre_keys[piece]], axis=-1)
        return stacked(_point_of(piece, self.spec), self.inputs(rows), np.shape(rows["t"]))

    def body_centres(self, rows: Row | Rows) -> Array:
        """Give each shown body's centre in these `rows`, as an array of (bodies, ..., 3)."""
        if not all(body in self._centre_keys for body in self.bodies):
            return np.array([self.centre_of(body, rows) for body in self.bodies])
        centres = [[rows[name] for name in self._centre_keys[body]] for body in self.bodies]
        return np.moveaxis(np.array(centres), 1, -1)
