"""Which part of each endless plane is drawn, and as what. plane_looks.py draws it.

Level ground is the view's own floor. Of any other plane a rectangle is drawn, its *window*: the
`size` that it was given, or else one under all that moves over it, up to where other planes cut it
off. Such a window grows to stay under the bodies, and goes along with one that slides far away.
"""

from collections.abc import Callable, Sequence

import numpy as np

from pendula.algebra.graph import stacked
from pendula.model.formulas import names_of
from pendula.model.pieces import Piece
from pendula.views.drawing.drawables import Drawable
from pendula.views.drawing.geometry import (
    MAX_COORDINATE,
    Array,
    bounding_box,
    box_size,
    drawable_points,
    normalised,
    rigid_inverse,
    transform_points,
)
from pendula.views.lookahead import Lookahead, runs_away, sparse_rows
from pendula.views.text import round_step
from pendula.views.theme import TYRE, Theme
from pendula.views.typed import plane_looks
from pendula.views.typed.parts import colour_of
from pendula.views.typed.plane_looks import Patch
from pendula.views.typed.poses import FormulaValues, PiecePoses, changing_names, pose_formulas
from pendula.views.typed.rig import Rig, RigidGroup
from pendula.views.view import Row, Rows

Look = Callable[[Patch], list[Drawable]]

_LEVEL = 1 - 1e-12  # the least z of the normal of a level plane
_STEEPEST_RAMP = 0.17  # and of a ramp. A plane that is steeper than 80° is a wall.
_LINES_ALONG = 12  # a window's longer side, at most
_LONGEST_RUN_OUT = 40  # of a ramp down to the ground, in sizes of the bodies

# A window's margin is the sum of these fractions of the motion's extent and of a body's size.
_MARGIN_OF_MOTION = 0.08
_MARGIN_OF_BODY = 0.45


def landmarks(poses: PiecePoses, start: Row) -> Array:
    """Give the points of the planes that belong in the first picture, of (points, 3).

    They are the corners of a plane with a size, the points of any other that are nearest to the
    bodies, and the foot of a ramp on the ground.

    Args:
        poses: The system's pieces.
        start: The first row.
    """
    centres = poses.body_centres(start)
    frames = {plane: poses.pose_of(plane, start) for plane in poses.planes}
    grounds = [frame[2, 3] for frame in frames.values() if frame[2, 2] > _LEVEL]
    points = [np.zeros((0, 3))]
    for plane, frame in frames.items():
        if _has_size(plane):
            x, y = _given_size(plane, poses.inputs(start)) / 2
            corners = np.array([(x, y, 0), (x, -y, 0), (-x, y, 0), (-x, -y, 0)])
            points.append(transform_points(frame, corners))
            continue
        nearest = _onto(frame, centres)
        points.append(nearest)
        if grounds and _STEEPEST_RAMP < frame[2, 2] < _LEVEL:
            uphill = _uphill(frame)
            points.append(nearest - (nearest[:, 2:] - max(grounds)) / uphill[2] * uphill)
    return np.vstack(points)


def _has_size(plane: Piece) -> bool:
    return bool(plane.shape and plane.shape.size)


def _given_size(plane: Piece, inputs: Row) -> Array:
    assert plane.shape
    return np.abs(stacked(plane.shape.size, inputs))


def _onto(frame: Array, points: Array) -> Array:
    """Project `points` of (..., 3) onto the xy plane of a `frame`."""
    normal = frame[:3, 2]
    return np.asarray(points - ((points - frame[:3, 3]) @ normal)[..., None] * normal)


def _uphill(frame: Array) -> Array:
    """Give the steepest way up the xy plane of a `frame`, or its own x if it is level."""
    normal = frame[:3, 2]
    if abs(normal[2]) > _LEVEL:
        return frame[:3, 0]
    return normalised((0, 0, 1) - normal[2] * normal)


class _DrawnPlane:
    """One plane that is not the floor.

    Args:
        piece: The plane.
        rig: The system's parts.
        lookahead: A quick run of it.
        theme: The picture's theme.

    Attributes:
        look: How it is drawn.
        window: For the opening of the motion, once `fit` has set it, as in a `Patch`.
    """

    window: Array

    def __init__(self, piece: Piece, rig: Rig, lookahead: Lookahead, theme: Theme) -> None:
        self.piece = piece
        self._rig = rig
        self._groups = _groups_on(piece, rig)
        self._body_size = max((box_size(bounding_box(g.outline)) for g in self._groups), default=1)
        poses = rig.poses.pose_of(piece, lookahead.all_rows)
        self._first_pose = poses[0]
        self.look = self._look_for(poses)
        self._turn = self._turn_for(poses)
        self._colour = colour_of(piece, rig.poses.bodies, theme)
        if self.look is plane_looks.belt and piece.colour == "auto":
            self._colour = TYRE
        last = rig.values_in({name: column[-1:] for name, column in lookahead.all_rows.items()})
        last_height = self._in_own_axes(self._outline_of_bodies(last), last)[..., 2].min()
        self._stays_under_bodies = bool(last_height < 2 * self._body_size)

    def _look_for(self, poses: Array) -> Look:
        """Choose its look from its `poses` all through the motion, of (rows, 4, 4)."""
        axis_travels = np.nan_to_num(np.ptp(poses[:, :3, :3], axis=0)).max(axis=0)
        x_turns, _, normal_turns = axis_travels > 1e-9
        slides = (poses[:, :3, 3] - poses[0, :3, 3]) @ poses[0, :3, :2]
        if x_turns and not normal_turns:
            return plane_looks.turntable
        if names_of(pose_formulas(self.piece)) & set(self._rig.poses.spec.variables):
            return plane_looks.board
        is_carried_off = np.abs(slides).max() > 1e-6 * self._body_size and runs_away(slides[None])
        if is_carried_off and not normal_turns:
            return plane_looks.belt
        if poses[0, 2, 2] < _STEEPEST_RAMP:
            return plane_looks.wall
        return plane_looks.ramp

    def _turn_for(self, poses: Array) -> Array:
        """Give the rotation about its normal that takes its x along a belt, or else uphill."""
        first = poses[0]
        along = _uphill(first) @ first[:3, :2]
        if self.look is plane_looks.belt:
            along = (poses[-1, :3, 3] - first[:3, 3]) @ first[:3, :2]
        if _has_size(self.piece):
            along = np.eye(2)[np.abs(along).argmax()]
        cos, sin = normalised(along)
        turn = np.eye(4)
        turn[:2, :2] = [(cos, -sin), (sin, cos)]
        return turn

    def frame(self, values: FormulaValues) -> Array:
        """Give the frame of its window for these `values`, which stays behind as a belt slides."""
        frame: Array = values.pose(self.piece) @ self._turn
        if self.look is plane_looks.belt:
            normal = self._first_pose[:3, 2]
            rise = (frame[..., :3, 3] - self._first_pose[:3, 3]) @ normal
            frame[..., :3, 3] = self._first_pose[:3, 3] + rise[..., None] * normal
        return frame

    def _outline_of_bodies(self, values: FormulaValues) -> Array:
        """Outline what moves over it, for these `values`, as an array of (..., points, 3)."""
        if not self._groups:
            return self.frame(values)[..., None, :3, 3]
        outlines = [transform_points(g.pose(values), g.box_corners) for g in self._groups]
        return np.concatenate(outlines, axis=-2)

    def _in_own_axes(self, points: Array, values: FormulaValues) -> Array:
        return transform_points(rigid_inverse(self.frame(values)), points)

    def _window_round(self, points: Array) -> Array:
        """Give the window that just holds some `points`, which are in its own axes."""
        if self.look is plane_looks.turntable:
            radius = np.linalg.norm(drawable_points(points)[:, :2], axis=1).max()
            return np.array([(-radius, -radius), (radius, radius)])
        return bounding_box(points)[:, :2]

    def fit(self, motion: FormulaValues, others: Sequence[Array]) -> None:
        """Choose its window and its sizes.

        Args:
            motion: The formulas' values in the rows of the motion's opening.
            others: The first poses of the other planes, which it should meet if they are near.
        """
        outline = self._outline_of_bodies(motion)
        outlines = [outline]
        if self.look in (plane_looks.ramp, plane_looks.wall):
            outlines += [_onto(other, outline) for other in others]
        window = self._window_round(self._in_own_axes(np.concatenate(outlines, axis=1), motion))
        extents = np.ptp(window, axis=0)
        self._margins = _MARGIN_OF_MOTION * extents + _MARGIN_OF_BODY * self._body_size
        if self.look is plane_looks.wall:  # which need be little higher than a ladder or a ball
            self._margins[0] = 0.2 * self._body_size + _MARGIN_OF_MOTION * extents[0]
            self._margins[1] = 0.3 * max(self._body_size, extents[0])
        elif self.look is plane_looks.belt:
            self._margins[0] += self._body_size
        else:  # no narrower than a plank
            self._margins = np.maximum(self._margins, (0.22 * extents.max() - extents) / 2)
        self.window = window + [-self._margins, self._margins]
        if _has_size(self.piece):
            self.window = self._given_window(self._rig.start_values)
        length = float(np.ptp(self.window, axis=0).max()) or 1
        self._pitch = round_step(length, _LINES_ALONG)
        self.thickness = min(0.025 * length, 0.4 * self._body_size)
        if self.look is plane_looks.belt:
            self.thickness = min(0.14 * length, self._body_size)

    def _given_window(self, values: FormulaValues) -> Array:
        half = _given_size(self.piece, values.inputs) / 2 @ np.abs(self._turn[:2, :2])
        return np.array([-half, half])

    def reach_down_to(self, floor: float) -> None:
        """Lengthen a ramp or a wall that was given no size, to the `floor` at this height."""
        frame = self._first_pose @ self._turn
        rise = frame[2, 0]  # along its x
        if _has_size(self.piece) or self.look not in (plane_looks.ramp, plane_looks.wall):
            return
        if rise > 1e-6:
            furthest = self.window[0, 0] - _LONGEST_RUN_OUT * self._body_size
            foot = (floor - frame[2, 3]) / rise
            self.window[0, 0] = np.clip(foot, furthest, self.window[1, 0])

    def patch(
        self, values: FormulaValues, others: Sequence[Array], floor: float, shifts: Array
    ) -> Patch:
        """Give what is drawn of it in one row.

        Args:
            values: The formulas' values in that row.
            others: The poses of the other planes.
            floor: The floor's height.
            shifts: How far the back and the front of the picture have moved, of (2, 3).
        """
        frame = self.frame(values)
        if _has_size(self.piece):
            window = self._given_window(values)
        else:
            window = self._window_now(values, shifts @ frame[:3, :2])
            if self.look in (plane_looks.ramp, plane_looks.wall):
                window = _cut_off(window, frame, others)
        slide = (values.pose(self.piece)[:3, 3] - frame[:3, 3]) @ frame[:3, :2]
        return Patch(
            name=self.piece.name or self.piece.title,
            frame=frame,
            window=window,
            slide=slide,
            pitch=self._pitch,
            thickness=self.thickness,
            floor=floor,
            colour=self._colour,
            opacity=self.piece.opacity,
        )

    def _window_now(self, values: FormulaValues, shifts: Array) -> Array:
        """Move its window by the picture's `shifts`, of (2, 2), and make it hold the bodies."""
        windows = [self.window]
        if self._stays_under_bodies and self.look is not plane_looks.turntable:
            back, front = shifts
            lengths = np.ptp(self.window, axis=0)
            lagging = back - np.clip(back, -lengths, lengths)  # so that trails stay over it
            windows = [self.window + lagging, self.window + front]
        bodies = self._in_own_axes(self._outline_of_bodies(values), values)
        is_near = bodies[:, 2] < 2 * self._body_size
        if is_near.any():
            margins = np.array([-self._margins, self._margins])
            windows.append(self._window_round(bodies[is_near]) + margins / 2)
        corners = np.vstack(windows)
        return np.array([corners.min(axis=0), corners.max(axis=0)])


def _groups_on(plane: Piece, rig: Rig) -> list[RigidGroup]:
    """List the groups of a `rig` that a `plane` has contacts with, or else all that move."""
    contacts = rig.poses.spec.contacts.values()
    names = {side for contact in contacts if plane.name in contact.sides for side in contact.sides}
    moving = [group for group in rig.groups if group.carrier]
    touching = [g for g in moving if any(part.piece.name in names for part in g.parts)]
    return touching or moving


def _cut_off(window: Array, frame: Array, others: Sequence[Array]) -> Array:
    """Trim the ends of a `window` in a `frame` that lie wholly inside any of some `others`."""
    window = window.copy()
    for other in others:
        # The height over the other plane is slopes · (x, y) + offset.
        slopes = other[:3, 2] @ frame[:3, :2]
        offset = other[:3, 2] @ (frame[:3, 3] - other[:3, 3])
        for axis in np.flatnonzero(np.abs(slopes) > 1e-6):
            across = 1 - axis
            crossing = -(offset + (slopes[across] * window[:, across]).max()) / slopes[axis]
            end = 0 if slopes[axis] > 0 else 1
            window[end, axis] = np.clip(crossing, *window[:, axis])
    return window


class Planes:
    """All of a system's planes. It may have none.

    Args:
        rig: The system's parts.
        lookahead: A quick run of it.
        opening: The rows that the first framing must hold.
        theme: The picture's theme.

    Attributes:
        ground: The height of the plane that is the floor, if one is.
    """

    def __init__(self, rig: Rig, lookahead: Lookahead, opening: Rows, theme: Theme) -> None:
        self._rig = rig
        self._opening = opening
        start = rig.start_values
        planes = [plane for plane in rig.poses.planes if _is_in_reach(start.pose(plane))]
        changing = changing_names(rig.poses.spec)
        self._level_heights = {
            plane: float(start.pose(plane)[2, 3])
            for plane in planes
            if start.pose(plane)[2, 2] > _LEVEL
            and names_of(pose_formulas(plane)).isdisjoint(changing)
        }
        seen = [plane for plane in planes if plane.opacity > 0]
        grounds = [plane for plane in seen if plane in self._level_heights and _is_plain(plane)]
        self.ground = max(map(self._level_heights.__getitem__, grounds), default=None)
        # A plane with a size ends in the picture, so it cuts no other off.
        self._endless = [plane for plane in seen if not _has_size(plane)]
        self._drawn = [
            _DrawnPlane(plane, rig, lookahead, theme) for plane in seen if plane not in grounds
        ]
        if self._drawn:
            motion = rig.values_in(sparse_rows(opening))
            for plane in self._drawn:
                plane.fit(motion, self._others(plane, start))

    def _others(self, plane: _DrawnPlane, values: FormulaValues) -> list[Array]:
        return [values.pose(other) for other in self._endless if other is not plane.piece]

    @property
    def normals(self) -> Array:
        """Those at the start of the planes that are drawn, of (planes, 3)."""
        start = self._rig.start_values
        return np.reshape([start.pose(plane.piece)[:3, 2] for plane in self._drawn], (-1, 3))

    @property
    def has_endless_slope(self) -> bool:
        """Whether a body may slide down one of them for ever."""
        slopes = (self.normals[:, 2] > _STEEPEST_RAMP) & (self.normals[:, 2] < _LEVEL)
        return bool(slopes.any() and not self._level_heights)

    def underside(self) -> float:
        """Give the height of the lowest point of the planes that bear bodies, or else infinity."""
        heights = list(self._level_heights.values())
        for plane in self._drawn:
            if plane.look is not plane_looks.wall:
                heights.append(self._swept_corners(plane)[:, 2].min() - plane.thickness)
        return float(min(heights, default=np.inf))

    def stand_on(self, floor: float) -> Array:
        """Bring the planes down to a `floor` at this height, and outline them, of (points, 3)."""
        outlines = [np.zeros((0, 3))]
        for plane in self._drawn:
            if self.ground is not None or plane.look is plane_looks.wall:
                plane.reach_down_to(floor)
            corners = self._swept_corners(plane)
            outlines.append(corners)
            if plane.look in (plane_looks.ramp, plane_looks.belt):
                outlines.append(np.minimum(corners, (np.inf, np.inf, floor)))
        return np.vstack(outlines)

    def _swept_corners(self, plane: _DrawnPlane) -> Array:
        """Outline a `plane`'s window all through the opening, as an array of (points, 3)."""
        start = self._rig.start_values
        patch = plane.patch(start, self._others(plane, start), 0, np.zeros((2, 3)))
        corners = transform_points(rigid_inverse(patch.frame), patch.corners())
        if plane.look is plane_looks.belt:  # with its rollers
            corners[:, 0] += np.array([-1, 1, 1, -1]) * plane.thickness / 2
        elif plane.look is plane_looks.turntable:
            angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
            circle = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
            corners = np.abs(patch.window).min() * circle
        frames = plane.frame(self._rig.values_in(sparse_rows(self._opening)))
        return np.unique(drawable_points(transform_points(frames, corners)), axis=0)

    def drawables(self, now: Row, floor: float, shifts: Array) -> tuple[list[Drawable], float]:
        """Draw the planes in one row.

        Args:
            now: The row.
            floor: The floor's height at the start.
            shifts: How far the back and the front of the picture have moved, of (2, 3).

        Returns:
            The drawables, and the floor's height, which sinks with the foot of an endless slope.
        """
        if not self._drawn:
            return [], floor
        values = self._rig.values_now(now)
        patches = {}
        for plane in self._drawn:
            if _is_in_reach(values.pose(plane.piece)):
                patch = plane.patch(values, self._others(plane, values), floor, shifts)
                if _is_in_reach(patch.window) and np.ptp(patch.window, axis=0).all():
                    patches[plane] = patch
        for plane, patch in patches.items():
            if plane.look is plane_looks.ramp and self.ground is None:
                floor = min(floor, float(patch.corners()[:, 2].min()) - plane.thickness)
        drawables = []
        for plane, patch in patches.items():
            drawables += plane.look(patch._replace(floor=floor))
        return drawables, floor


def _is_plain(plane: Piece) -> bool:
    """Say whether a `plane` was given no looks of its own."""
    return plane.colour == "auto" and not _has_size(plane)


def _is_in_reach(numbers: Array) -> bool:
    return bool(np.abs(numbers).max() < MAX_COORDINATE)
