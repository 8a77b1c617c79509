"""All of a typed system's parts, as solids in the world and as a skeleton of lines.

In software a draw call costs more than its triangles, so parts that move as one are merged into a
`RigidGroup` with one mesh. Which ones those are is found by trial, in a few random states near the
start: a smooth formula that is constant in all of them is constant everywhere. The *loose* parts
that are left, such as strings, are made afresh for each frame. Springs, and the groups too if there
are many, are placed together by a `Crowd`.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, product

import numpy as np

from pendula.algebra.graph import Node, dependents, node, stacked, variable, walk
from pendula.model.formulas import names_of
from pendula.model.frames import ORIGIN, Vector
from pendula.model.pieces import Piece
from pendula.views.drawing.drawables import Solid, merge_solids
from pendula.views.drawing.geometry import (
    Array,
    bounding_box,
    drawable_points,
    extreme_points,
    outermost_points,
    rigid_inverse,
    swept_outline,
    transform_points,
)
from pendula.views.typed.crowd import Crowd
from pendula.views.typed.parts import FittingPart, Part, SpanningPart, SpringPart
from pendula.views.typed.poses import (
    FormulaValues,
    PiecePoses,
    changing_names,
    index_formulas,
    pose_formulas,
)
from pendula.views.typed.shapes import SOLID_STYLES
from pendula.views.view import Row, Rows

Bone = Sequence[Vector]  # one line of the skeleton: the formulas of its points in the world

# A part smaller than this fraction of its group, such as a pin or a bob, needs no marks.
_MINOR_PART = 0.35
_UNSMOOTH_OPERATIONS = ("less", "equal", "sign", "floor", "abs")
_MAX_SEPARATE_GROUPS = 8  # that move. More are drawn as a crowd.
_TRIAL_COUNT = 4  # of random states
_TRIAL_SPREAD = 0.01
_FLAT_BODY = 0.35  # a body whose thickness is below this fraction of its width is flat
_RIM_ANGLES = np.arange(25) * np.pi / 12 + 0.01  # off the axes, where a box's corners would tie


class RigidGroup:
    """Parts that are fixed in one frame, merged into as few meshes as can be.

    Args:
        carrier: The piece whose frame that is, or None for the world.
        parts: The parts.
        start: The values of their formulas in any one row.
        is_base: Whether it stands still or is only shaken, so that shadows fall on it.

    Attributes:
        outline: A few points that outline it, in the carrier's axes.
        bare_outline: The same, without any pins, stops or rails.
        own_solids: Its solids in those axes, one for each opacity.
    """

    def __init__(
        self, carrier: Piece | None, parts: Sequence[Part], start: FormulaValues, is_base: bool
    ) -> None:
        self.carrier = carrier
        self.parts = parts
        self.is_base = is_base
        to_own_axes = rigid_inverse(self.pose(start))
        outlines = [
            drawable_points(transform_points(to_own_axes, part.points(start))) for part in parts
        ]
        self.outline = outermost_points(np.vstack(outlines))

        own = [
            points
            for part, points in zip(parts, outlines, strict=True)
            if not isinstance(part, FittingPart)
        ]
        self.bare_outline = outermost_points(np.vstack(own or outlines))

        group_size = np.ptp(self.outline, axis=0).max()
        members = []
        for part, outline in zip(parts, outlines, strict=True):
            is_minor = np.ptp(outline, axis=0).max() < _MINOR_PART * group_size
            if is_minor and part.piece.marks is None:
                part.is_marked = False
            for solid in part.solids(start):
                members.append(replace(solid, matrix=to_own_axes @ solid.matrix))
        name = (carrier.name or carrier.label or carrier.title) if carrier else "scenery"
        self.own_solids = [
            replace(
                solid, name=name, shadow="still" if is_base else "moving", is_stand=carrier is None
            )
            for solid in merge_solids(members)
        ]

    @cached_property
    def box_corners(self) -> Array:
        """The corners of the box round its bare outline, in the carrier's axes, of (8, 3)."""
        return np.array(list(product(*bounding_box(self.bare_outline).T)))

    def pose(self, values: FormulaValues) -> Array:
        """Give the transform from its own axes to the world, for these `values`."""
        if self.carrier is None:
            return np.eye(4)
        return values.pose(self.carrier)

    def solids(self, values: FormulaValues) -> list[Solid]:
        """Give its solids in the world, for the `values` of one row."""
        pose = self.pose(values)
        return [replace(solid, matrix=pose) for solid in self.own_solids]


class Rig:
    """A typed system's parts, ready to be drawn in any row.

    Args:
        poses: The system's pieces.
        parts: The parts that stand for them.
        start: The first row of the motion.

    Attributes:
        start_values: The values of all their formulas in that row.
        groups: The parts that are rigid, in groups that move as one.
        loose_parts: The others, which change shape.
    """

    def __init__(self, poses: PiecePoses, parts: Sequence[Part], start: Row) -> None:
        self.poses = poses
        self.parts = parts
        formulas: list[Node] = []
        for piece in poses.all_pieces:
            formulas += pose_formulas(piece)
        for part in parts:
            formulas += part.formulas
        self._formula_indices = index_formulas(formulas)

        self.start_values = self.values_in(start)
        self._last_row = dict(start)
        self._last_values = self.start_values
        trial_values = self.values_in(poses.trial_rows(_TRIAL_COUNT, _TRIAL_SPREAD))
        self.groups, self.loose_parts = self._grouped(trial_values)
        self._crowd = self._crowd_of_parts()
        in_crowd = {*self._crowd.groups, *self._crowd.parts} if self._crowd else set()
        self._separate_groups = [group for group in self.groups if group not in in_crowd]
        self._separate_parts = [part for part in self.loose_parts if part not in in_crowd]

    def _crowd_of_parts(self) -> Crowd | None:
        """Gather the opaque springs, and the opaque moving groups if there are many."""
        groups = [
            group
            for group in self.groups
            if not group.is_base and [solid.opacity for solid in group.own_solids] == [1]
        ]
        if len(groups) <= _MAX_SEPARATE_GROUPS:
            groups = []
        changing = changing_names(self.poses.spec)
        springs = [
            part
            for part in self.loose_parts
            if isinstance(part, SpringPart)
            and part.piece.opacity == 1
            and names_of(part.mesh_formulas).isdisjoint(changing)
            and part.solids(self.start_values)
        ]
        if not groups and not springs:
            return None
        return Crowd(groups, springs, self.start_values)

    def _grouped(self, trial_values: FormulaValues) -> tuple[list[RigidGroup], list[Part]]:
        """Sort the parts into rigid groups, those of the bodies first, and loose parts.

        A group's parts are all fixed in the frame of one piece, its carrier, or in the world for
        None. A loose part changes shape, or has no finite values at the start. `trial_values` has
        the formulas' values in a few random states, which show what moves as one.
        """
        changing = changing_names(self.poses.spec)
        parts_by_carrier: dict[Piece | None, list[Part]] = {None: []}
        parts_by_carrier |= {body: [] for body in self.poses.bodies}
        # A frame without mass may carry the arms and pins of its joints.
        parts_by_carrier |= {
            piece: [] for piece in self.poses.spec.pieces if self.poses.joints[piece]
        }
        of_meshes = [formula for part in self.parts for formula in part.mesh_formulas]
        moving = dependents([*self._formula_indices, *of_meshes], map(variable, changing))
        finder = _CarrierFinder([piece for piece in parts_by_carrier if piece], trial_values)
        loose_parts = []
        for part in self.parts:
            changes_shape = not moving.isdisjoint(part.mesh_formulas)
            if changes_shape or not np.isfinite(self.start_values.of(part.formulas)).all():
                loose_parts.append(part)
            elif moving.isdisjoint(part.formulas):
                parts_by_carrier[None].append(part)
            elif carrier := finder.carrier_of(part):
                parts_by_carrier[carrier].append(part)
            elif isinstance(part, SpanningPart):
                loose_parts.append(part)
            else:  # it begins a group of its own, which later parts may join
                parts_by_carrier.setdefault(part.piece, []).append(part)
                finder.add(part.piece)

        groups = []
        for carrier, parts in parts_by_carrier.items():
            if parts:
                is_base = _is_base(carrier, changing)
                groups.append(RigidGroup(carrier, parts, self.start_values, is_base))
        return groups, loose_parts

    def values_in(self, rows: Row | Rows) -> FormulaValues:
        """Evaluate all the formulas in these `rows`."""
        return FormulaValues(self._formula_indices, self.poses.inputs(rows))

    def values_now(self, now: Row) -> FormulaValues:
        """Evaluate them in the row `now`, only once for drawing, framing and hovering."""
        if now != self._last_row:
            self._last_values = self.values_in(now)
            self._last_row = dict(now)
        return self._last_values

    def solids(self, now: Row) -> list[Solid]:
        """Give all the solids in the row `now`: the groups', any crowd, and the rest merged."""
        values = self.values_now(now)
        solids = []
        for group in self._separate_groups:
            solids += group.solids(values)
        if self._crowd:
            solids.append(self._crowd.solid(values))
        loose = []
        for part in self._separate_parts:
            loose += part.solids(values)
        return solids + merge_solids(loose)

    def solids_of(self, piece: Piece, now: Row) -> list[Solid]:
        """Give a `piece`'s own solids in the row `now`, with those that are fixed to it."""
        values = self.values_now(now)
        solids = []
        for group in self.groups:
            if group.carrier is piece:
                solids += group.solids(values)
        for part in self.loose_parts:
            if part.piece is piece:
                solids += part.solids(values)
        return solids

    def moving_outlines(self, values: FormulaValues) -> list[Array]:
        """Outline all that moves, for these `values`, in arrays of (..., points, 3)."""
        carriers, outlines = self._rigid_outlines
        loose = [part.points(values) for part in self.loose_parts]
        if not carriers:
            return loose
        rigid = transform_points(values.poses(carriers), outlines)
        return [rigid.reshape(*values.shape, -1, 3), *loose]

    @cached_property
    def _rigid_outlines(self) -> tuple[list[Piece], Array]:
        """The carriers of the groups that move, and their outlines, of (groups, points, 3)."""
        outlines = {group.carrier: group.outline for group in self.groups if group.carrier}
        if self.poses.is_crowded:  # each is small, so its ends along its own axes will do
            outlines = {piece: extreme_points(points) for piece, points in outlines.items()}
        count = max(map(len, outlines.values()), default=0)
        # A short outline is repeated, so that all are of one length.
        padded = [np.resize(points, (count, 3)) for points in outlines.values()]
        return list(outlines), np.array(padded)

    def motion_outline(self, rows: Rows) -> Array:
        """Outline all that moves in these `rows`, in one array of (rows, points, 3)."""
        outlines = self.moving_outlines(self.values_in(rows))
        if not outlines:
            return self.poses.body_centres(rows).swapaxes(0, 1)
        return np.concatenate(outlines, axis=1)

    def swept_by_others(self, piece: Piece, rows: Rows) -> Array:
        """Outline all the groups that move in these `rows`, but for that of one `piece`."""
        values = self.values_in(rows)
        others = [group for group in self.groups if group.carrier not in (None, piece)]
        outlines = [transform_points(group.pose(values), group.outline) for group in others]
        return np.vstack([np.zeros((0, 3)), *map(swept_outline, outlines)])

    @cached_property
    def still_points(self) -> Array:
        """The outline of all that never moves, of (points, 3). It may be empty."""
        return np.vstack([np.zeros((0, 3)), *self.still_outlines.values()])

    @cached_property
    def still_outlines(self) -> dict[Part, Array]:
        """The outline of each part that never moves, of (points, 3)."""
        for group in self.groups:
            if group.carrier is None:
                return {part: part.points(self.start_values) for part in group.parts}
        return {}

    def skeleton(self, rows: Row | Rows) -> Array:
        """Give lines for the moving links and shaped bodies in these `rows`, of (points, ..., 3).

        They stand for the mechanism where there are too many copies of it to draw them solid.
        """
        return self._lines(self._bones, rows)

    def loose_link_lines(self, now: Row) -> Array:
        """Give lines for the links that are in no group, in the row `now`, of (points, 3)."""
        return self._lines(_link_bones(self.loose_parts), now)

    @cached_property
    def _bones(self) -> list[Bone]:
        """The skeleton's lines, as formulas of their points: moving links, and shaped bodies."""
        bones = _link_bones(self.loose_parts)
        for group in self.groups:
            if group.carrier is None:
                continue
            bones += _link_bones(group.parts)
            shape = group.carrier.shape
            if shape and shape.kind in SOLID_STYLES and group.carrier in self.poses.bodies:
                bones.append(_body_bone(group.carrier, group.bare_outline))
        return bones

    def _lines(self, bones: Sequence[Bone], rows: Row | Rows) -> Array:
        """Evaluate bones as one line of (points, ..., 3), with a point of NaN after each bone.

        A bone is one line of the skeleton, as the formulas of its points in the world.
        """
        if not bones:
            bones = [[ORIGIN]]
        formulas: list[Node] = []
        for bone in bones:
            for point in bone:
                formulas += point
        shape = np.shape(rows["t"])
        numbers = stacked(formulas, self.poses.inputs(rows), shape)
        points = np.moveaxis(numbers.reshape(*shape, -1, 3), -2, 0)
        bone_ends = np.cumsum([len(bone) for bone in bones])
        return np.insert(points, bone_ends, np.nan, axis=0)


class _CarrierFinder:
    """Finds in whose frame a part is fixed.

    Args:
        candidates: The pieces that may carry parts.
        trial_values: The formulas' values in a few random states, by which that is judged.
    """

    def __init__(self, candidates: Sequence[Piece], trial_values: FormulaValues) -> None:
        self._candidates = list(candidates)
        self._trial_values = trial_values
        self._to_own_axes = rigid_inverse(trial_values.poses(candidates))

    def add(self, piece: Piece) -> None:
        """Make one more `piece` a candidate."""
        self._candidates.append(piece)
        to_own_axes = rigid_inverse(self._trial_values.poses([piece]))
        self._to_own_axes = np.concatenate([self._to_own_axes, to_own_axes], axis=1)

    def carrier_of(self, part: Part) -> Piece | None:
        """Find the first candidate in whose frame a `part` is fixed, if there is one."""
        points = part.points(self._trial_values)
        in_their_axes = transform_points(self._to_own_axes, points[:, None])
        travels = np.abs(in_their_axes - in_their_axes[0]).max(axis=(0, 2, 3))
        for index in np.flatnonzero(travels <= 1e-10 * np.abs(points).max()):
            if _is_smooth_relative_to(part, self._candidates[index]):
                return self._candidates[index]
        return None


def _is_smooth_relative_to(part: Part, carrier: Piece) -> bool:
    """Say whether a part's formulas have no jump or kink of their own, which trials could miss."""
    of_carrier = pose_formulas(carrier)
    terms = walk(part.formulas, stop=set(of_carrier))
    if not any(term.op in _UNSMOOTH_OPERATIONS for term in terms):
        return True
    own_terms = set(terms) - set(walk(of_carrier))
    return not any(term.op in _UNSMOOTH_OPERATIONS for term in own_terms)


def _is_base(carrier: Piece | None, changing: Collection[str]) -> bool:
    """Say whether a frame stands still, or is only shaken in time as a table may be.

    The frame is the `carrier`'s, or the world's for None. `changing` names all that changes as the
    system runs, including the time "t".
    """
    if carrier is None:
        return True
    rotates = any(not names_of(row).isdisjoint(changing) for row in carrier.frame.axes)
    follows_state = not names_of(carrier.centre).isdisjoint(set(changing) - {"t"})
    return not (rotates or follows_state)


def _link_bones(parts: Iterable[Part]) -> list[Bone]:
    return [part.bone for part in parts if part.is_link]


def _body_bone(body: Piece, outline: Array) -> Bone:
    """Make the line that stands for a body with a shape, from its outline in its own axes."""
    frame = body.frame._replace(origin=body.centre)
    points = _body_line(body, outline).tolist()
    without_repeats = [point for point, _ in groupby(points)]
    return [frame.to_world([node(number) for number in point]) for point in without_repeats]


def _body_line(body: Piece, outline: Array) -> Array:
    """Choose points round the rim of a flat body, such as a wheel, and else along its length.

    `outline` is a few of its outermost points, of (points, 3). That and the result are in its own
    axes. A sphere that does not turn gives only its centre.
    """
    assert body.shape
    style = SOLID_STYLES[body.shape.kind]
    if style.symmetry == "spherical" and not body.frame.is_rotating:
        return np.zeros((1, 3))
    sides = np.ptp(outline, axis=0)
    thinnest, middle, longest = np.argsort(sides, kind="stable")
    if sides[thinnest] < _FLAT_BODY * sides[middle]:
        # For each of many directions in the body's plane, take the point that reaches furthest.
        reaches = outline[:, [middle, longest]] @ [np.cos(_RIM_ANGLES), np.sin(_RIM_ANGLES)]
        return np.asarray(outline[reaches.argmax(axis=0)])
    axis = body.shape.axis if style.is_line_along_z else longest
    return np.outer([outline[:, axis].min(), outline[:, axis].max()], np.eye(3)[axis])
