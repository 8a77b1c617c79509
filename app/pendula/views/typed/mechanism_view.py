"""The view of a typed system that has bodies to show.

This class only puts the others together, as a `View`. The `Rig` draws the pieces, and
`MechanismStaging` frames them. picking.py finds the body under the pointer, and diagram.py the
names and forces.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pendula.algebra.graph import Node, dependents, largest, node, stacked, variable
from pendula.model.pieces import Piece
from pendula.views.camera import Framing
from pendula.views.drawing.drawables import Drawable, Solid
from pendula.views.drawing.geometry import Array, bounding_box, rigid_inverse, transform_points
from pendula.views.lookahead import look_ahead, sparse_rows
from pendula.views.overlays.arrows import furthest_arrow_tips
from pendula.views.typed.blueprint import Blueprint
from pendula.views.typed.connecting import connection_parts
from pendula.views.typed.departure import find_departure
from pendula.views.typed.diagram import MechanismForces, MechanismNames
from pendula.views.typed.fittings import fittings_of, with_guessed_shapes
from pendula.views.typed.fixtures import Fixtures, fixtures_of
from pendula.views.typed.forces import PartForces
from pendula.views.typed.part_list import parts_of
from pendula.views.typed.parts import SolidPart
from pendula.views.typed.picking import first_body_hit, grip_on_surface
from pendula.views.typed.poses import PiecePoses
from pendula.views.typed.rig import Rig
from pendula.views.typed.staging import CameraMounts, MechanismStaging, mechanism_size, opening_rows
from pendula.views.typed.typed_view import TypedView
from pendula.views.view import NameTag, PlacedForce, Row, Rows, Support, Trail

_HEAVIEST_BALL = 0.038  # its radius among up to three bodies, as a fraction of the mechanism's size
_MAX_BODIES_THAT_MAY_TOUCH = 4
# Among more, its radius is at most these fractions of the usual distance between neighbours.
_BALL_AMONG_BALLS = 0.42
_BALL_AMONG_SPRINGS = 0.25
# As fractions of that radius.
_LIGHTEST_BALL = 0.45
_GAUGE = 0.2
_MAX_DEFAULT_TRAILS = 4


class MechanismView(TypedView):
    """Draws the bodies and scenery of an experiment's typed system, on a floor."""

    def build(self) -> None:
        """Run ahead, size and make the parts, and then frame them."""
        self.has_masses = bool(self.spec.bodies)
        self.is_bulky = self.poses.has_shapes
        self.lookahead = self._given_lookahead or look_ahead(self.experiment, self.bodies)
        departure = find_departure(self.poses, self.lookahead, self.theme)
        size = mechanism_size(self.poses, self.lookahead, departure, self.theme)

        heaviest_radius = _heaviest_radius(self.poses, self.lookahead.start, size)
        ball_radii = self._ball_radii(heaviest_radius)
        gauge = _GAUGE * heaviest_radius
        parts = parts_of(self.poses, ball_radii, gauge, self.theme)
        fixtures = Fixtures([], [], gauge)
        if self.poses.is_built or (self.poses.floats and self.poses.has_shapes):
            rows = opening_rows(self.lookahead, departure)
            blueprint = Blueprint(self.poses, parts, rows, gauge, self.theme)
            blueprint.parts = with_guessed_shapes(blueprint)
            parts = [*blueprint.parts, *fittings_of(blueprint), *connection_parts(blueprint)]
            fixtures = fixtures_of(blueprint)
            parts += fixtures.cranks()
        self.rig = Rig(self.poses, parts, self.lookahead.start)
        start_radii = stacked(ball_radii.values(), self.rig.start_values.inputs).tolist()
        self.radii = np.array(list(map(self._drawn_radius, ball_radii, start_radii)))
        self._trailed = _trailed_pieces(self.poses)

        sample = sparse_rows(self.lookahead.rows)
        self._names = MechanismNames(self.rig, self.experiment.declared, sample)
        self._forces = MechanismForces(self.rig, self.values)
        self.has_sure_supports = self._forces.has_sure_supports
        name = self._forces.remaining_force_name()
        if name and not self._touches:  # whose forces have their own names
            self.remaining_force_name = name

        def arrow_tips(rows: Rows, scene_size: float) -> Array:
            return furthest_arrow_tips(self, rows, self.settings, scene_size)

        self._mounts = CameraMounts(self.poses)
        self._staging = MechanismStaging(
            self.rig, fixtures, self.lookahead, departure, size, self.settings, arrow_tips
        )
        self.is_followed = self._staging.is_followed
        self.framing = self._staging.framing

    def _ball_radii(self, heaviest_radius: float) -> dict[Piece, Node]:
        """Give each body a ball whose volume is proportional to its mass, down to a least size.

        The ball keeps its first size, unless an event changes the mass.
        """
        formulas = [body.mass for body in self.poses.bodies]
        rows = sparse_rows(self.lookahead.rows)
        masses = np.abs(np.nan_to_num(stacked(formulas, self.poses.inputs(rows), rows["t"].shape)))
        set_by_events = dependents(formulas, map(variable, self.spec.changing_parameters))
        does_change = np.array([formula in set_by_events for formula in formulas])
        heaviest = float(np.where(does_change, masses, masses[0]).max()) or 1
        radii = {}
        for body, first_mass in zip(self.poses.bodies, masses[0].tolist(), strict=True):
            mass = abs(body.mass) if body.mass in set_by_events else node(first_mass)
            radii[body] = heaviest_radius * largest(
                [node(_LIGHTEST_BALL), (mass / heaviest) ** (1 / 3)]
            )
        return radii

    def _drawn_radius(self, body: Piece, ball_radius: float) -> float:
        """Give half the least width of a body's shape, or the radius of its ball if it has none."""
        start = self.rig.start_values
        for part in self.rig.parts:
            if part.piece is body and isinstance(part, SolidPart):
                in_own_axes = transform_points(rigid_inverse(start.pose(body)), part.points(start))
                return float(np.ptp(bounding_box(in_own_axes), axis=0).min()) / 2
        return ball_radius

    # What is drawn

    def drawables(self, now: Row) -> list[Drawable]:
        """Give the floor, any stand, and the pieces in the row `now`."""
        floor_and_stand = self._staging.floor_and_stand(now)
        self.framing = self._staging.framing  # which may just have grown
        return floor_and_stand + self.labelled_pieces(now)

    def bodies(self, rows: Row | Rows) -> Array:
        """Give each shown body's centre in these `rows`, of (bodies, ..., 3)."""
        return self.poses.body_centres(rows)

    def trails(self, past: Rows) -> list[Trail]:
        """Give trails through the `past`: the default one by speed, others in their own colours."""
        match self._trailed:
            case [body] if body in self.spec.bodies and not body.trail:
                return [Trail(self.poses.centre_of(body, past), body=self.spec.bodies.index(body))]
        return self.coloured_trails(self._trailed, past)

    # Copies of the mechanism: ghosts and fans

    def skeleton(self, rows: Row | Rows) -> Array:
        """Give lines along the links and the shaped bodies in these `rows`."""
        return self.rig.skeleton(rows)

    def ghost_line(self, now: Row) -> Array:
        """Give lines for the links that no body carries, in the row `now`."""
        return self.rig.loose_link_lines(now)

    def tip(self, rows: Row | Rows) -> Array:
        """Give the point of the last piece with a trail in these `rows`, or of the last body."""
        piece = self._trailed[0] if self._trailed else self.poses.bodies[-1]
        return self.traced_point(piece, rows)

    def markers(self, rows: Rows) -> Array:
        """Give a point in these `rows` for each piece with a trail, and for each other body."""
        pieces = dict.fromkeys([*self._trailed, *reversed(self.poses.bodies)])
        return np.array([self.traced_point(piece, rows) for piece in pieces])

    def body_solids(self, now: Row, body: int | None = None) -> list[Solid]:
        """Give the solids in the row `now` of one `body`, or of all that the motion moves.

        With None, those are the bodies and any other piece that carries moving parts. If there are
        no such solids, plain balls stand in.
        """
        if body is None:
            moving = [group for group in self.rig.groups if not group.is_base]
            carriers = [group.carrier for group in moving if group.carrier]
            pieces = list(dict.fromkeys([*self.poses.bodies, *carriers]))
        else:
            pieces = [self.poses.bodies[body]]
        solids = []
        for piece in pieces:
            solids += self.rig.solids_of(piece, now)
        if not solids:
            return super().body_solids(now, body)
        return solids

    # What the explaining overlays need

    def names(self, now: Row) -> list[NameTag]:
        """Give the symbols of the lengths and masses in the row `now`."""
        return self._names.tags(now, self.radii, self.framing.home)

    def supports(self, rows: Rows) -> list[Support]:
        """Give the links that hold the bodies in these `rows`."""
        return self._forces.supports(rows)

    def known_forces(self, rows: Rows) -> list[PlacedForce]:
        """Give the forces of joints, springs and strings on the bodies, in these `rows`."""
        # A lone bob is drawn with its rod's tension, as in a book.
        if self.has_sure_supports and not self.spec.connections and self.supports(rows):
            return []
        return self._part_forces.on_bodies(rows)

    def reactions(self, rows: Rows) -> list[PlacedForce]:
        """Give the forces of joints, springs, strings and other constraints, in these `rows`."""
        if not self._part_forces.has_any:
            return super().reactions(rows)
        return self._part_forces.reactions(rows)

    @cached_property
    def _part_forces(self) -> PartForces:
        return PartForces(self.poses)

    # Dragging

    def pick(self, now: Row, eye: Array, ray: Array) -> int | None:
        """Give the body whose shape a `ray` from the `eye` meets `now`, or whose centre is near."""
        if self.poses.has_apparatus:
            hit = first_body_hit(self.rig, now, eye, ray)
            if hit:
                return hit.body
        return super().pick(now, eye, ray)

    def grip(self, now: Row, body: int, eye: Array, ray: Array) -> Callable[[Row | Rows], Array]:
        """Hold a `body` where a `ray` from the `eye` meets its shape `now`, or by its centre."""
        on_surface = grip_on_surface(self.rig, now, body, eye, ray)
        if on_surface is None:
            return super().grip(now, body, eye, ray)
        return on_surface

    # Framing, following and riding

    def default_framing(self, now: Row) -> Framing:
        """Give the framing in the row `now`, for a camera that is left to itself."""
        return self._staging.default_framing(now)

    def following_framing(self, now: Row) -> Framing:
        """Give the framing in the row `now`, for a camera that keeps up with the bodies."""
        if self.poses.has_apparatus:
            return self._staging.following_framing(now)
        return super().following_framing(now)

    @property
    def mounts(self) -> dict[str, str]:
        """The title of each body and named piece, by its name or else its number."""
        return self._mounts.titles()

    def listed_mount(self, mount: str) -> str:
        """Give the name for a `mount` that is the number of a named body."""
        return self._mounts.listed(mount)

    def mount_pose(self, mount: str, now: Row) -> Array:
        """Give the frame that turns with a `mount`, in the row `now`."""
        return self._mounts.pose(mount, now)

    def riding_framing(self, mount: str) -> Framing:
        """Frame the whole motion as it is seen from a `mount`."""
        return self._staging.framing_in(self._mounts.pose(mount, self.lookahead.rows))


def _heaviest_radius(poses: PiecePoses, start: Row, size: float) -> float:
    """Choose the radius of the heaviest body's ball, by which all guessed sizes go.

    Args:
        poses: The system's pieces.
        start: The first row.
        size: The mechanism's size, in m.
    """
    count = len(poses.bodies)
    # With more than three bodies the balls shrink, as one over the root of their count.
    radius = _HEAVIEST_BALL * size / max(1, count / 3) ** 0.5
    if count <= _MAX_BODIES_THAT_MAY_TOUCH:
        return float(radius)
    centres = poses.body_centres(start)
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    spacing = np.median(np.where(distances > 0, distances, np.inf).min(axis=1))
    kinds = {piece.shape.kind if piece.shape else piece.link for piece in poses.all_pieces}
    has_springs = poses.spec.springs or "spring" in kinds
    fraction = _BALL_AMONG_SPRINGS if has_springs else _BALL_AMONG_BALLS
    return float(np.fmin(radius, fraction * spacing))


def _trailed_pieces(poses: PiecePoses) -> list[Piece]:
    """List the pieces in `poses` that ask for a trail, last first.

    By default the last body has one, or each of a few that all fly free.
    """
    asking = [piece for piece in reversed(poses.all_pieces) if piece.trail]
    if asking:
        return asking
    bodies = poses.bodies
    all_fly = bodies == poses.loose_bodies and not poses.connections
    trailed = bodies if all_fly and len(bodies) <= _MAX_DEFAULT_TRAILS else bodies[-1:]
    return [body for body in reversed(trailed) if body.trail is None]
