"""Measurements of a mechanism at its start, by which its fittings and supports are fitted to it.

Whether a shape reaches a point p is judged by the greatest n·(p − v), over its vertices v and their
normals n. For a convex shape that is about the distance to it, and is negative inside. A hollow,
such as the middle of a ring, counts as outside.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from pendula.algebra.graph import Node, dependents, variable
from pendula.model.frames import Vector
from pendula.model.pieces import Piece
from pendula.model.spec import SystemSpec
from pendula.views.drawing.geometry import Array, bounding_box, normalised, rigid_inverse
from pendula.views.drawing.meshes import EMPTY_MESH, Mesh, join_meshes
from pendula.views.lookahead import sparse_rows
from pendula.views.theme import Theme
from pendula.views.typed.parts import FittingPart, Part, SweptPart, stand_in
from pendula.views.typed.poses import (
    FormulaValues,
    PiecePoses,
    changing_names,
    index_formulas,
    pose_formulas,
)
from pendula.views.view import Rows


class Blueprint:
    """A system's pieces and their parts, as numbers.

    Args:
        poses: The system's pieces.
        parts: The parts that stand for them.
        rows: The motion that the apparatus must suit, from its start.
        gauge: The radius of a plain rod, in m.
        theme: The picture's theme.

    Attributes:
        joints: Those of each piece.
        start: The values in the first row of the formulas of parts, joints, springs and strings.
        motion: The same in a sample of the rows.
    """

    def __init__(
        self, poses: PiecePoses, parts: Sequence[Part], rows: Rows, gauge: float, theme: Theme
    ) -> None:
        self.poses = poses
        self.joints = poses.joints
        self.parts = list(parts)
        self.rows = rows
        self.gauge = gauge
        self.theme = theme
        indices = index_formulas(_formulas_of(poses, parts))
        first_row = {name: float(column[0]) for name, column in rows.items()}
        self.start = FormulaValues(indices, poses.inputs(first_row))
        self.motion = FormulaValues(indices, poses.inputs(sparse_rows(rows)))
        spec = poses.spec
        self._changing = dependents(indices, map(variable, changing_names(spec)))
        self._moving = dependents(indices, map(variable, spec.variables))
        self._by_name = {piece.name: piece for piece in poses.all_pieces if piece.name}
        self._meshes: dict[Part, Mesh] = {}

    def is_still(self, formulas: Sequence[Node]) -> bool:
        """Say whether these `formulas` keep their values all through a run."""
        return self._changing.isdisjoint(formulas)

    def is_of_world(self, formulas: Sequence[Node]) -> bool:
        """Say whether no coordinate is in these `formulas`. They are then still, or only driven."""
        return self._moving.isdisjoint(formulas)

    def parent_of(self, piece: Piece) -> Piece | None:
        """Give the parent of a `piece`, or None for the world."""
        return self._by_name.get(piece.parent)

    def children_of(self, piece: Piece) -> list[Piece]:
        """List the bodies that have this `piece` as their parent."""
        return [other for other in self.poses.spec.pieces if piece.name == other.parent != ""]

    def own_part(self, piece: Piece) -> Part | None:
        """Give the part that stands for a `piece` itself, if it is drawn."""
        return next((part for part in self.parts if part.piece is piece), None)

    def meshes_of(self, piece: Piece) -> list[Mesh]:
        """Give the meshes in the world of a `piece` and of the scenery that rides on it."""
        return [
            self._mesh_of(part)
            for part in self.parts
            if part.piece is piece
            or (piece.name == part.piece.parent != "" and part.piece in self.poses.spec.scenery)
        ]

    def _mesh_of(self, part: Part) -> Mesh:
        if part not in self._meshes:
            baked = [solid.baked() for solid in part.solids(self.start)]
            self._meshes[part] = join_meshes(EMPTY_MESH, *baked)
        return self._meshes[part]

    def meshes_at(self, piece: Piece | None, point: Array, margin: float = 0) -> list[Mesh]:
        """List those of a piece's meshes that reach a point.

        Args:
            piece: The piece, or None for the world, which has none.
            point: The point, in the world.
            margin: By how much more than a rod's radius they may miss it, in m.
        """
        if piece is None:
            return []
        meshes = self.meshes_of(piece)
        return [mesh for mesh in meshes if clearance(mesh, point) < margin + self.gauge]

    def lines_from(self, piece: Piece) -> Iterator[Array]:
        """Yield the direction in each row of each link, spring and string from a `piece`."""
        spans = [part.shape.ends for part in self.parts if part.is_link]
        for connection in self.poses.connections:
            spans += pairwise(connection.places)
        held = [list(piece.centre)]
        for connection in self.poses.connections:
            held += [list(anchor.place) for anchor in connection.anchors if anchor.piece is piece]
        for ends in spans:
            for near, far in (ends, ends[::-1]):
                if list(near) in held:
                    yield normalised(self.motion.of(far) - self.motion.of(near))

    def is_held_by_scenery(self, point: Array, margin: float = 0) -> bool:
        """Say whether the user's still pieces come near a `point`, within a further `margin`."""
        near = margin + 3 * self.gauge
        for plane in self.poses.planes:
            height = rigid_inverse(self.start.pose(plane))[2] @ (*point, 1)
            if abs(height) < 1.5 * self.gauge:
                return True
        for part, (low, high) in self._still_boxes.items():
            if not ((low - near < point) & (point < high + near)).all():
                continue
            if not isinstance(part, SweptPart):
                return True
            # The box of a hoop or a bowl is mostly empty.
            distances = np.linalg.norm(self._mesh_of(part).vertices - point, axis=1)
            if distances.min(initial=np.inf) < 2 * near:
                return True
        return False

    @cached_property
    def _still_boxes(self) -> dict[Part, Array]:
        """The box round each part that no coordinate moves."""
        still = [part for part in self.parts if self.is_of_world(part.formulas)]
        return {part: bounding_box(self._mesh_of(part).vertices) for part in still}

    def fitting(self, piece: Piece, role: str, mesh: Mesh) -> FittingPart:
        """Fix a mesh to a piece.

        Args:
            piece: The piece.
            role: What the mesh is to it, such as "pin".
            mesh: The mesh, in the world at the start.
        """
        to_own_axes = rigid_inverse(self.start.pose(piece))
        return FittingPart(stand_in(piece, role), mesh.transformed(to_own_axes))


def clearance(mesh: Mesh, point: Array) -> float:
    """Give about how far a `point` is outside a `mesh`. It is negative inside."""
    if len(mesh.vertices) == 0:
        return np.inf
    return float(((point - mesh.vertices) * mesh.normals).sum(axis=1).max())


def just_inside(mesh: Mesh, point: Array, depth: float) -> Array | None:
    """Go from a `point` squarely into a `mesh`, to a `depth`. None if no face is square to it."""
    if len(mesh.vertices) == 0:
        return None
    heights = ((point - mesh.vertices) * mesh.normals).sum(axis=1)
    inside = point - (heights.max() + depth) * mesh.normals[heights.argmax()]
    return inside if clearance(mesh, inside) < 0 else None


def reach_of(meshes: Sequence[Mesh], point: Array, direction: Array) -> float:
    """Give how far some `meshes` extend from a `point` in a unit `direction`, or else 0."""
    reaches = [((mesh.vertices - point) @ direction).max(initial=0) for mesh in meshes]
    return float(max(reaches, default=0))


def named_points(spec: SystemSpec, body: Piece) -> list[Vector]:
    """List the positions in the world of the `points` of a `body`, in the system of this `spec`."""
    entry = spec.entries[spec.pieces.index(body)]
    positions = [[spec.parts.get(f"{name}_{axis}") for axis in "xyz"] for name in entry.points]
    return [[x, y, z] for x, y, z in positions if x and y and z]


def _formulas_of(poses: PiecePoses, parts: Sequence[Part]) -> Iterator[Node]:
    """Yield the formulas of some `parts`, and of all the pieces and connections in `poses`."""
    for part in parts:
        yield from part.formulas
    for piece in poses.all_pieces:
        yield from (*pose_formulas(piece), *piece.frame.origin, piece.mass, *piece.inertia_entries)
        for joint in poses.joints[piece]:
            yield from (*joint.origin, *joint.axis, *joint.limits)
            for row in joint.base.axes:
                yield from row
    for body in poses.spec.pieces:
        for point in named_points(poses.spec, body):
            yield from point
    for connection in poses.connections:
        yield from (connection.length, connection.span, *connection.size)
        for place in connection.places:
            yield from place
    for spring in poses.spec.springs:
        yield from (spring.damping, spring.potential)
