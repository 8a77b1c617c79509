"""The view of a typed system that has bodies to show."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from pendula.algebra.graph import ZERO, stacked, substitute, variable
from pendula.model.formulas import names_of
from pendula.model.pieces import Piece
from pendula.model.shapes import SOLIDS
from pendula.model.spec import SystemSpec
from pendula.views.annotations import Name, beside
from pendula.views.arrows import arrow_reach
from pendula.views.camera import Framing
from pendula.views.drawables import Drawable, Floor, Solid
from pendula.views.meshes import NOTHING, Array, outermost, placed
from pendula.views.picking import first_hit
from pendula.views.pieces.annotated import links_of, named_lengths
from pendula.views.pieces.choice import only_carries
from pendula.views.pieces.departure import Departure, departure, is_paid_out
from pendula.views.pieces.model import changing_names
from pendula.views.pieces.moment import carried, pose_formulas, undone
from pendula.views.pieces.parts import Ball, Block, Part, Span
from pendula.views.pieces.skeleton import Bone, body_bone, lines, span_bones
from pendula.views.pieces.staging import (
    box_of,
    ground_level,
    home_camera,
    padded,
    size_of,
    sound,
    swept,
)
from pendula.views.pieces.stand import stand
from pendula.views.pieces.survey import first_rows, glimpse, surveyed
from pendula.views.typed_view import UserView
from pendula.views.view import Row, Rows, Support, Trail

MARGINS = (24, 24, 24, 24)
FAR = 8  # times its own size


def shown_bodies(spec: SystemSpec) -> list[Piece]:
    """Those with mass. If a formula gives the whole motion, then the pieces that are there to show it, if any."""
    solids = [
        piece for piece in spec.scenery if piece.shape and piece.shape.kind in SOLIDS and spec.rates
    ]
    drawn = [piece for piece in (*spec.pieces, *solids) if not only_carries(piece)]
    return spec.bodies or [
        piece for piece in drawn if not names_of(pose_formulas(piece)).isdisjoint(spec.variables)
    ]


class MechanismView(UserView):
    def build(self) -> None:
        spec, self._bodies = self.spec, shown_bodies(self.spec)
        self.has_masses, self.is_bulky = bool(spec.bodies), self._is_shaped
        self.survey = surveyed(self.experiment, self.bodies)
        self._departure = leaving = self._find_departure() if self._is_shaped else None
        self._staged = first_rows(self.survey.whole, leaving.rows) if leaving else self.survey.rows
        self._size = self._mechanism_size()
        masses = np.abs(
            stacked([body.mass for body in self._bodies], self.inputs(self.survey.start))
        )
        largest = 0.038 * self._size / max(1, len(masses) / 3) ** 0.5
        balls = largest * np.maximum(0.45, np.cbrt(np.nan_to_num(masses / (masses.max() or 1))))
        self.make_model(dict(zip(self._bodies, balls.tolist(), strict=True)), 0.2 * largest)
        self.radii = np.array([*map(self._radius, self._bodies, balls)])
        self._name_forces()

        self._sweep = self._swept_in(self.survey.rows)
        self._still = np.vstack([np.zeros((0, 3)), *(points for _, points in self.model.still)])
        settings = self.experiment.view
        self.is_followed = self._is_shaped and bool(
            settings.follow or settings.ride or self._goes_far()
        )
        staged = self._swept_in(self._staged) if leaving and not self.is_followed else self._sweep
        self._ground = self._ground_under(staged if self.survey.escapes else self._sweep)
        points = np.vstack([swept(staged), self._still])
        self._home = home_camera(
            staged, box_of(points), any(p.shape.kind == "surface" for p in self.model.parts)
        )
        self._frame(points)

    def _swept_in(self, rows: Rows) -> Array:
        """The outlines of all that moves: an array of (rows, points, 3)."""
        outlines = self.model.outlines(self.model.over(rows))
        return np.concatenate(outlines or [self.bodies(rows).swapaxes(0, 1)], axis=1)

    def _ground_under(self, sweep: Array) -> float:
        spec, still = self.spec, self._still
        feet = [
            points
            for part, points in self.model.still
            if isinstance(part, Block | Span) or part.piece.is_marker
        ]
        may_sink = (
            bool(spec.constraints or spec.contacts or self.survey.escapes) and self._is_shaped
        )
        if (
            self.survey.escapes
            and len(still)
            and box_of(still)[0, 2] < box_of(sweep[0])[0, 2] - 0.1 * self._size
        ):
            sweep = sweep[
                :1
            ]  # no floor is under all of a fall, so the apparatus may as well stand on it
        if spec.inputs and spec.angles and not (feet or spec.constraints or spec.contacts):
            sweep = np.concatenate(
                [sweep, self._swept_in(self._toppled())]
            )  # what is held up needs room to fall
        return ground_level(
            sweep, np.vstack([still[:0], *feet]), still, self._size, bool(spec.contacts), may_sink
        )

    def _toppled(self) -> Rows:
        """The start, with each angle taken once round, and then all of them together."""
        angles, circle = self.spec.angles, np.linspace(0, 2 * np.pi, 24, endpoint=False)
        turns = np.kron(np.column_stack([np.eye(len(angles)), np.ones(len(angles))]), circle)
        rows = {name: np.full(turns.shape[1], each) for name, each in self.survey.start.items()}
        return rows | {name: rows[name] + each for name, each in zip(angles, turns, strict=True)}

    def _find_departure(self) -> Departure | None:
        paths, parts = (
            self.bodies(self.survey.whole),
            self.bare_outlines(first_rows(self.survey.whole, 1)),
        )
        apparatus = box_of(np.vstack([paths[:, 0], *(points[0] for points in parts.values())]))
        is_tethered = any(isinstance(part, Span) and part.shape.kind != "arrow" for part in parts)
        if not np.ptp(apparatus, axis=0).any() or not (
            self.survey.escapes or (is_tethered and is_paid_out(paths, apparatus))
        ):
            return None
        widths = {
            part.piece: np.ptp(box_of(points), axis=0).max() for part, points in parts.items()
        }
        return departure(paths, apparatus, np.array([widths.get(body, 0) for body in self._bodies]))

    @cached_property
    def _is_shaped(self) -> bool:
        return bool(self.spec.scenery) or any(piece.shape for piece in self.spec.pieces)

    def _mechanism_size(self) -> float:
        """That of the whole motion, unless shapes give it a size of its own that is far smaller."""
        rows = glimpse(self._staged)
        outlines = np.concatenate(
            [*self.bare_outlines(rows).values(), self.bodies(rows).swapaxes(0, 1)], axis=1
        )
        whole, at_once = (
            size_of(box_of(outlines)),
            float(np.nan_to_num(np.ptp(outlines, axis=1)).max()),
        )
        if (
            self.spec.inputs and self.spec.angles and not self._is_shaped
        ):  # what is held still shows no size
            whole = max(whole, 0.5 * size_of(box_of(self.bodies(self._toppled()))))
        is_built = any(piece.shape for piece in self.all_pieces if self._moves(piece))
        return min(whole, 1.5 * at_once or whole) if is_built else whole

    def _goes_far(self) -> bool:
        """Across the floor, and away from any scenery that stands still. An orbit is better seen whole."""
        if self._departure and (len(self._still) or self._rises_far):
            return False  # there is an apparatus or a flight to be seen first
        at_once = max(
            float(np.nan_to_num(np.ptp(self._sweep, axis=1)).max()),
            float(np.ptp(box_of(self._still))),
        )
        travel = np.ptp(box_of(self._middle(self.survey.rows)), axis=0)
        is_leaving = (
            self.survey.escapes and not len(self._still) and travel[:2].max() > 0.2 * at_once
        )
        rolls = not names_of(self.spec.constraints.values()).isdisjoint(self.spec.rates)
        return bool(
            is_leaving or ((rolls or self.survey.escapes) and travel[:2].max() > FAR * at_once)
        )

    def _moves(self, piece: Piece) -> bool:
        return not names_of(pose_formulas(piece)).isdisjoint(changing_names(self.spec))

    def _radius(self, body: Piece, ball: float) -> float:
        """Of a shape, half its least width."""
        part = next(
            (part for part in self.model.parts if part.piece is body and isinstance(part, Block)),
            None,
        )
        if part is None:
            return ball
        start = self.model.start
        return (
            float(
                np.ptp(box_of(carried(undone(start.pose(body)), part.points(start))), axis=0).min()
            )
            / 2
        )

    def _frame(self, points: Array) -> None:
        """Set the framing, the floor and any stand, for these points."""
        self._seen = low, high = box_of(points)
        self._reach = size = size_of(self._seen)
        self._outline = outermost(sound(points))
        self._foot = np.array([*(low + high)[:2] / 2, self._ground])
        travel = self._pivot_travel
        self._stand = (
            NOTHING
            if travel is None
            else stand(travel, high[1], self._ground, size, self.theme.frame)
        )
        is_grounded = low[2] < self._ground + 0.02 * size  # the shadow is then part of the picture
        lowest = self._outline[self._outline[:, 2] < self._ground + 0.6 * size]
        shadows = self._foot + (lowest - self._foot) * (1, 1, 0) * (1 if is_grounded else 0.4)
        below = [] if self._departure and low[2] > self._ground + size else [self._foot, shadows]
        bounds = np.vstack([padded(self._outline, 0.025 * size), *below, self._stand.vertices[::9]])
        self.framing = self._with_arrows(bounds, self._staged, np.eye(4))

    def _with_arrows(self, bounds: Array, rows: Rows, carriers: Array) -> Framing:
        """With room for any arrows in these rows. The bounds are in the frame of the `carriers`."""
        size = size_of(box_of(bounds))
        heads = carried(undone(carriers), arrow_reach(self, rows, self.experiment.view, size))
        bounds = np.vstack([bounds, swept(heads)]) if np.isfinite(heads).any() else bounds
        return Framing(bounds, self._home, MARGINS, backs_off=True, subject=size)

    @cached_property
    def _pivot_travel(self) -> Array | None:
        """The two ends of the travel of whatever the first link hangs from, if it needs a stand."""
        pieces = self.spec.pieces
        first = next((i for i, piece in enumerate(pieces) if piece.link != "none"), None)
        if first is None or self._is_shaped or (first and pieces[first - 1] in self._bodies):
            return None
        return (
            box_of(self.centre_of(pieces[first - 1], self.survey.rows))
            if first
            else np.zeros((2, 3))
        )

    def bodies(self, rows: Row | Rows) -> Array:
        return np.array([self.centre_of(body, rows) for body in self._bodies])

    def tip(self, rows: Row | Rows) -> Array:
        return self.traced(([*self._trailed, *self._bodies[-1:]])[0], rows)

    def markers(self, rows: Rows) -> Array:
        return np.array(
            [
                self.traced(piece, rows)
                for piece in dict.fromkeys([*self._trailed, *self._bodies[::-1]])
            ]
        )

    @cached_property
    def _trailed(self) -> list[Piece]:
        asked = [piece for piece in self.all_pieces if piece.trail]
        return asked[::-1] or [body for body in self._bodies[-1:] if body.trail is None]

    def skeleton(self, rows: Row | Rows) -> Array:
        return lines(self._bones, self.inputs(rows))

    def links(self, now: Row) -> Array:
        return lines(span_bones(self.model.loose), self.inputs(now))

    @cached_property
    def _bones(self) -> list[Bone]:
        bones = span_bones(self.model.loose)
        for assembly in self.model.assemblies:
            if body := assembly.carrier:
                bones += span_bones(assembly.parts)
                bones += (
                    [body_bone(body, assembly.outline)]
                    if body.shape and body in self._bodies
                    else []
                )
        return bones

    def shapes(self, now: Row, body: int | None = None) -> list[Solid]:
        """Of one body, or of all that the motion moves."""
        movers = [
            each.carrier for each in self.model.assemblies if each.carrier and not each.is_base
        ]
        pieces = dict.fromkeys([*self._bodies, *movers]) if body is None else [self._bodies[body]]
        solids = [
            solid for piece in pieces for solid in self.model.solids_of(piece, self.model.at(now))
        ]
        return solids or super().shapes(now, body)

    def _hit(self, now: Row, eye: Array, ray: Array) -> tuple[int, Array] | None:
        moment = self.model.at(now)
        held = [
            (i, solid)
            for i, body in enumerate(self._bodies)
            for solid in self.model.solids_of(body, moment)
        ]
        hit = first_hit([solid for _, solid in held], eye, ray)
        return hit and (held[hit[0]][0], hit[1])

    def pick(self, now: Row, eye: Array, ray: Array) -> int | None:
        hit = self._hit(now, eye, ray) if self._is_shaped else None
        return hit[0] if hit else super().pick(now, eye, ray)

    def grip(self, now: Row, body: int, eye: Array, ray: Array) -> Callable[[Row | Rows], Array]:
        piece, hit = self._bodies[body], self._hit(now, eye, ray)
        carries = [
            part for each in self.model.assemblies if each.carrier is piece for part in each.parts
        ]
        if (
            not hit
            or hit[0] != body
            or (not piece.shape and all(isinstance(part, Ball) for part in carries))
        ):
            return super().grip(now, body, eye, ray)
        held = carried(undone(self.pose_of(piece, now)), hit[1][None])
        return lambda rows: carried(self.pose_of(piece, rows), held)[..., 0, :]

    def framed(self, now: Row) -> Framing:
        if self._departure and not self.is_followed:
            return self._departure.framing(
                self.framing, self.centre_of(self._bodies[self._departure.body], now)
            )
        return super().framed(now)

    def followed(self, now: Row) -> Framing:
        if not self._is_shaped:
            return super().followed(now)
        return replace(self._close_framing, carrier=placed(self._middle(now)))

    def _middle(self, rows: Row | Rows) -> Array:
        """Where a following camera looks. It keeps its height, unless the bodies rise or fall far with no floor."""
        return np.asarray(self.bodies(rows).mean(axis=0) * (1, 1, self._rises_far))

    @cached_property
    def _rises_far(self) -> bool:
        heights = sound(self.bodies(self.survey.rows).mean(axis=0))[:, 2]
        return bool(np.ptp(heights) > self._size and not self.spec.contacts)

    @cached_property
    def _close_framing(self) -> Framing:
        carriers = np.tile(np.eye(4), (len(self._sweep), 1, 1))
        carriers[:, :3, 3] = self._middle(self.survey.rows)
        return self._framing_in(carriers)

    def _framing_in(self, carriers: Array) -> Framing:
        """In a moving frame, which has a matrix for each row of the survey."""
        outline = swept(carried(undone(carriers), self._sweep))
        bounds = padded(outline, 0.12 * max(size_of(box_of(outline)), self._size))
        return self._with_arrows(bounds, self.survey.rows, carriers)

    @cached_property
    def _mounts(self) -> dict[str, Piece]:
        numbers = {str(number): piece for number, piece in enumerate(self.spec.pieces, 1)}
        return numbers | {piece.name: piece for piece in self.all_pieces if piece.name}

    @property
    def mounts(self) -> dict[str, str]:
        listed = {self.listed_mount(mount): piece for mount, piece in self._mounts.items()}
        return {
            mount: piece.label or piece.name or f"Body {mount}" for mount, piece in listed.items()
        }

    def listed_mount(self, mount: str) -> str:
        return (self._mounts[mount].name if mount in self._mounts else "") or mount

    def mount_pose(self, mount: str, rows: Row | Rows) -> Array:
        """Upright where every angle is zero, even if the piece's own z is not, as a wheel's is not."""
        piece, spec = self._mounts[mount], self.spec
        unturned = dict.fromkeys(["t", *spec.variables], 0.0) | dict.fromkeys(
            spec.quaternions[::4], 1.0
        )
        back = np.eye(4)
        back[:3, :3] = self.pose_of(piece, unturned)[:3, :3].T
        return self.pose_of(piece, rows) @ (back if np.isfinite(back).all() else np.eye(4))

    def riding_framing(self, mount: str) -> Framing:
        return self._framing_in(self.mount_pose(mount, self.survey.rows))

    def drawables(self, now: Row) -> list[Drawable]:
        floor = self._floor(now)
        return [
            floor,
            Solid(self._stand, name="stand", shadow="still", is_stand=True),
            *self.pieces(now),
        ]

    def _floor(self, now: Row) -> Floor:
        """Under the camera if that moves. If not, the framing first grows to hold whatever has left it."""
        (low, high), room = self._seen, 0.02 * self._reach
        if self.is_followed:
            return Floor([*self._middle(now)[:2], self._ground], 1.7 * self._close_framing.size)
        if self._departure:
            back, front = self._departure.shifts(
                self.centre_of(self._bodies[self._departure.body], now)
            )
            centre, wider = (
                self._foot + (back + front) * (0.5, 0.5, 0),
                np.abs(front - back)[:2] / 2,
            )
            return Floor(centre.tolist(), 1.25 * self._reach + wider.max())
        points = np.vstack([self.bodies(now), *self.model.outlines(self.model.at(now))])
        if ((points < low - room) | (points > high + room)).any():
            self._frame(np.vstack([self._outline, self._seen.mean(axis=0), points]))
        return Floor(self._foot.tolist(), 1.25 * self._reach)

    def trails(self, past: Rows) -> list[Trail]:
        """One body's is coloured by its speed, and several by whose they are."""
        match self._trailed:
            case [body] if body in self.spec.bodies and not body.trail:
                return [Trail(self.centre_of(body, past), body=self.spec.bodies.index(body))]
        return self.own_trails(self._trailed, past)

    def names(self, now: Row) -> list[Name]:
        declared, moment, (right, up, back) = (
            self.experiment.declared,
            self.model.at(now),
            self._home.axes,
        )
        found = [
            beside(declared[name].label, part.points(moment), back) for name, part in self._lengths
        ]
        for body, centre, radius in zip(self._bodies, self.bodies(now), self.radii, strict=True):
            formulas = [body.mass, *(body.shape.size if body.shape else ())]
            labels = [
                declared[each.name].label
                for each in dict.fromkeys(formulas)
                if each.name in declared
            ]
            found += (
                [Name(", ".join(labels), centre, radius * (0.6 * up - 0.8 * right))]
                if labels
                else []
            )
        return found

    @cached_property
    def _lengths(self) -> list[tuple[str, Part]]:
        return [
            *named_lengths(
                self.model.parts, self.inputs, glimpse(self.survey.rows), self.experiment.declared
            )
        ]

    def supports(self, rows: Rows) -> list[Support]:
        known, centres = self.inputs(rows), self.bodies(rows)
        return [
            Support(
                "force along the link" if self._is_pushed else "tension",
                body,
                stacked(start, known, np.shape(rows["t"])) - centres[body],
                other,
            )
            for body, start, other in links_of(self.model.parts, self._bodies)
        ]

    @cached_property
    def _is_pushed(self) -> bool:
        """Whether a force of the user's acts. The coordinates cannot tell its part along a link from tension."""
        spec = self.spec
        idle = {
            variable(name): ZERO
            for name in spec.parameters
            if not self.values.get(name) and name not in spec.inputs
        }
        applied = substitute(
            dict(enumerate([spec.potential, spec.dissipation, *spec.forces.values()])), idle
        )
        return any(each is not ZERO for each in applied.values())

    def _name_forces(self) -> None:
        """Only as far as the system's form makes it certain."""
        spec, kinds = self.spec, {part.shape.kind for part in self.model.parts}
        is_held = spec.constraints or spec.contacts or spec.potential is not ZERO
        self.has_sure_supports = (
            len(spec.bodies) == 1 and not is_held and not spec.bodies[0].has_inertia
        )
        if all(each is ZERO for each in (spec.potential, spec.dissipation, *spec.forces.values())):
            slides = spec.contacts or (len(spec.bodies) == 1 and kinds & {"curve", "surface"})
            is_hinged = spec.angles or spec.attitudes  # and a hinge may push in any direction
            is_normal = (
                slides
                and not is_hinged
                and names_of(spec.constraints.values()).isdisjoint(spec.rates)
            )
            is_linked = links_of(self.model.parts, self._bodies) or "string" in kinds
            is_one = len(spec.bodies) == 1 and len(spec.contacts) + len(spec.constraints) <= 1
            normal = "normal force" if is_one else "sum of normal forces"
            self.name_of_rest = normal if is_normal and not is_linked else "constraint force"
