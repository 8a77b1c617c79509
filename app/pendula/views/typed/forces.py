"""The forces of a typed system's joints, springs and strings, each where it acts."""

from collections.abc import Iterator

import numpy as np

from pendula.algebra.graph import Node, dependents, variable
from pendula.dynamics.rows import REACTION, REACTION_AT, reaction_count, vector
from pendula.model.springs import Spring
from pendula.views.typed.poses import FormulaValues, PiecePoses, index_formulas
from pendula.views.view import PlacedForce, Rows, run_reactions

_LEFT_OVER = 1e-9  # of a reaction, once the tension in it is taken out. Less is rounding error.


class PartForces:
    """Finds the forces of the parts of the system in `poses`.

    Attributes:
        has_any: Whether it has a spring, a string, or a joint whose force is known.
    """

    def __init__(self, poses: PiecePoses) -> None:
        self._poses = poses
        self._by_name = {piece.name: piece for piece in poses.all_pieces if piece.name}
        self._bearers = list(poses.spec.joint_loads.bearers.values())
        self.has_any = bool(self._bearers or poses.connections)
        formulas: list[Node] = [spring.tension for spring in poses.spec.springs]
        for connection in poses.connections:
            for point in (*connection.places, *connection.pulls):
                formulas += point
        self._indices = index_formulas(formulas)
        self._moving = dependents(formulas, map(variable, poses.spec.variables))

    def on_bodies(self, rows: Rows) -> list[PlacedForce]:
        """List every force in these `rows` that a joint, a spring or a string puts on a body."""
        forces = list(self._of_connections(rows))
        for piece, force in zip(self._bearers, self._of_joints(rows), strict=True):
            parent = self._poses.body_index(self._by_name.get(piece.parent))
            # It is counted on the parent if the piece has no mass.
            is_counted = force.body is None
            forces.append(force)
            forces.append(
                force._replace(body=parent, vectors=-force.vectors, is_counted=is_counted)
            )
        return [force for force in forces if force.body is not None]

    def reactions(self, rows: Rows) -> list[PlacedForce]:
        """List the forces in these `rows` of joints, springs, strings and other constraints."""
        pulls = list(self._of_connections(rows))
        others = []
        for reaction in run_reactions(rows)[: reaction_count(rows) - len(self._bearers)]:
            vectors = reaction.vectors
            for pull in pulls:  # the run has added up all the constraints' forces at each place
                if pull.name == "tension" and np.allclose(pull.places, reaction.places, 1e-9, 0):
                    vectors = vectors - pull.vectors
            if (np.abs(vectors) > _LEFT_OVER * np.abs(reaction.vectors).max()).any():
                others.append(reaction._replace(name="other forces", vectors=vectors))
        return [*self._of_joints(rows), *pulls, *others]

    def _of_joints(self, rows: Rows) -> Iterator[PlacedForce]:
        """Yield the force in these `rows` on each jointed piece, if the run knows it."""
        # They are the last of the run's reactions.
        first = reaction_count(rows) - len(self._bearers)
        for index, piece in enumerate(self._bearers, first):
            name = "hinge force" if piece.joints[0].kind == "hinge" else "rail force"
            places = vector(rows, REACTION_AT, index)
            yield PlacedForce(
                name, self._poses.body_index(piece), places, vector(rows, REACTION, index)
            )

    def _of_connections(self, rows: Rows) -> Iterator[PlacedForce]:
        """Yield the pull in these `rows` at each moving point of each spring and string."""
        if not self._poses.connections:
            return
        values = FormulaValues(self._indices, self._poses.inputs(rows))
        for connection in self._poses.connections:
            if isinstance(connection, Spring):
                name = "spring force"
                tensions = values.of([connection.tension])[:, 0]
            else:
                name = "tension"
                tensions = rows.get(f"lambda_{connection.name}", 0 * rows["t"])
            points = zip(connection.anchors, connection.pulls, strict=True)
            held = [(anchor, pull) for anchor, pull in points if self._moving & set(anchor.place)]
            # Its size is listed once, at an end, since a pulley feels more.
            ends = (connection.anchors[-1], connection.anchors[0])
            counted = next((end for end in ends if any(end is anchor for anchor, _ in held)), None)
            for anchor, pull in held:
                body = self._poses.body_index(anchor.piece)
                vectors = tensions * values.of(pull).T
                yield PlacedForce(name, body, values.of(anchor.place).T, vectors, anchor is counted)
