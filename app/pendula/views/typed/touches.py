"""Where a typed system's closed contacts are, and their forces.

A row holds only each point's mode, multiplier and friction. Their places and directions are
evaluated here, and only for the points that are closed.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.formula_lists import substituted_list
from pendula.algebra.graph import ONE, ZERO, Node, stacked
from pendula.dynamics.rows import FRICTION, NORMAL, STATE, key, site_of, state_key
from pendula.model.contact_modes import SLIDING
from pendula.model.formulas import names_of
from pendula.model.pieces import Piece
from pendula.model.system import Contact, System, contact_mode, kept_feature
from pendula.views.drawing.geometry import Array, normalised
from pendula.views.typed.poses import PiecePoses, pose_formulas
from pendula.views.view import Row, Touch

_VECTORS = 5  # of a site: its place, its normal and three tangents


class _Point(NamedTuple):
    """One point of contact.

    Attributes:
        face: Is the same for the points that one contact has between two shapes.
        name: That of the contact, as it was written.
        contact: The point's record.
        mode_key: The key of its mode in a row.
        force_keys: Those of its multiplier and of its friction.
        formulas: Its site's vectors, and then its static and kinetic coefficients.
    """

    face: tuple[str, ...]
    name: str
    contact: Contact
    mode_key: str
    force_keys: list[str]
    formulas: list[Node]


class Touches:
    """Finds the closed contacts of the `system` with these `poses`, if it needs the solver."""

    def __init__(self, poses: PiecePoses, system: System) -> None:
        self._poses = poses
        self._by_name = {piece.name: piece for piece in poses.all_pieces if piece.name}
        self._points = []
        for index, (name, contact) in enumerate(system.contacts.items()):
            site = site_of(system, name)
            if site or contact.friction:
                self._points.append(_point(index, name, contact._replace(site=site)))
        self._bodies = {point.face: self._bodies_of(point.contact) for point in self._points}
        self._last_row: Row = {}
        self._last_touches: list[Touch] = []

    def _bodies_of(self, contact: Contact) -> tuple[int | None, int | None]:
        """Give the indices of the bodies on the two sides of a `contact`, or None for scenery."""
        if contact.sides:
            first, second = (self._poses.body_index(self._by_name[side]) for side in contact.sides)
            return first, second
        if not contact.site:
            return None, None
        # A point is on the first body that moves with all the coordinates which move the point.
        moved_by = names_of(contact.site.place) & set(self._poses.spec.variables)

        def carries_it(body: Piece) -> bool:
            return moved_by <= names_of(pose_formulas(body))

        carrier = next(filter(carries_it, self._poses.spec.bodies), None)
        return self._poses.body_index(carrier), None

    def at(self, now: Row) -> list[Touch]:
        """List the closed contacts in the row `now`, with the points of each face as one."""
        if now != self._last_row:
            self._last_touches = self._found_at(now)
            self._last_row = dict(now)
        return self._last_touches

    def _found_at(self, now: Row) -> list[Touch]:
        closed = [point for point in self._points if now[point.mode_key] >= SLIDING]
        if not closed:
            return []
        inputs: dict[str, Any] = {
            name.removeprefix(STATE): value for name, value in now.items() if name.startswith(STATE)
        }
        formulas = [formula for point in closed for formula in point.formulas]
        numbers = stacked(formulas, self._poses.inputs(now) | inputs).reshape(len(closed), -1)
        sites = numbers[:, : 3 * _VECTORS].reshape(-1, _VECTORS, 3)
        forces = np.zeros((len(closed), _VECTORS - 1))
        faces = defaultdict(list)
        for index, point in enumerate(closed):
            forces[index, : len(point.force_keys)] = [now[name] for name in point.force_keys]
            faces[point.face, now[point.mode_key] > SLIDING].append(index)

        touches = []
        for (_, is_stuck), indices in faces.items():
            coefficients = numbers[indices, -2 if is_stuck else -1]
            first = closed[indices[0]]
            touch = self._merged(first, is_stuck, sites[indices], forces[indices], coefficients)
            if np.isfinite([touch.normal_force, touch.friction]).all():
                touches.append(touch)
        return touches

    def _merged(
        self, first: _Point, is_stuck: bool, sites: Array, forces: Array, coefficients: Array
    ) -> Touch:
        """Add up the points of one face, at their centre of pressure.

        Args:
            first: The first of them.
            is_stuck: Whether they are stuck.
            sites: Their places, normals and tangents, of (points, 5, 3).
            forces: Their multipliers and their friction, of (points, 4).
            coefficients: Their present coefficients of friction.
        """
        site = first.contact.site
        multipliers = np.maximum(forces[:, 0], 0)
        weights = multipliers + 1e-9 * (multipliers.max() or 1)
        body, other = self._bodies[first.face]
        sign = 1
        if body is None and other is not None:  # the forces on scenery are of no interest
            sign = -1
            body = other
            other = None
        friction = np.einsum("pk,pki->i", forces[:, 1:], sites[:, 2:])
        return Touch(
            name=first.name,
            body=body,
            other=other,
            place=weights @ sites[:, 0] / weights.sum() if site else None,
            normal=sign * normalised(sites[0, 1]),
            normal_force=sign * multipliers @ sites[:, 1],
            friction=sign * friction,
            has_direction=bool(site and site.tangents),
            limit=float(coefficients @ multipliers),
            is_stuck=is_stuck if first.contact.friction else None,
        )


def _point(index: int, name: str, contact: Contact) -> _Point:
    """Gather what is needed of the `contact` with this `index` and `name`."""
    # Where the directions are not known, any that are at right angles give the forces' sizes.
    axes = [[ONE if row == column else ZERO for column in range(3)] for row in range(3)]
    place, normal, tangents = contact.site or ([ZERO] * 3, axes[2], ())
    vectors = [place, normal, *(tangents or axes), *axes][:_VECTORS]
    formulas = [formula for vector in vectors for formula in vector]
    formulas += contact.friction[:2] if contact.friction else (ZERO, ZERO)
    if contact.feature:
        formulas = substituted_list(formulas, {contact.feature.nearest: kept_feature(name)})
    force_keys = [key(NORMAL, index)]
    if contact.friction:
        force_keys += [key(FRICTION, index, axis) for axis in "xyz"[: len(contact.slip)]]
    written = contact.corner or name
    face = (written, *contact.sides) if contact.sides else (name,)
    return _Point(face, written, contact, state_key(contact_mode(name)), force_keys, formulas)
