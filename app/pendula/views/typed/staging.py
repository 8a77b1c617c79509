"""How a typed mechanism is shown: its size, its framing, and a camera that follows or rides on it.

All of it is judged from a quick run ahead. There are three cases. Most mechanisms stay in one
place, and are framed whole. One that travels across the floor is followed. One whose body leaves
the apparatus is framed as departure.py describes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from pendula.experiment.settings import ViewSettings
from pendula.model.formulas import names_of
from pendula.views.camera import Camera, Framing
from pendula.views.drawing.drawables import Drawable, Floor, Solid
from pendula.views.drawing.geometry import (
    Array,
    bounding_box,
    box_size,
    drawable_points,
    outermost_points,
    padded_points,
    placement_matrix,
    rigid_inverse,
    swept_outline,
    transform_points,
)
from pendula.views.drawing.meshes import EMPTY_MESH, Mesh, cylinder_mesh, join_meshes
from pendula.views.lookahead import Lookahead, first_rows, sparse_rows
from pendula.views.theme import STEEL, THEMES, Theme
from pendula.views.typed.departure import Departure
from pendula.views.typed.fixtures import Fixtures
from pendula.views.typed.floor import floor_height, floor_under_planes, pivot_travel, toppled_rows
from pendula.views.typed.part_list import unsized_outlines
from pendula.views.typed.planes import Planes
from pendula.views.typed.poses import PiecePoses, changing_names, pose_formulas
from pendula.views.typed.rig import Rig
from pendula.views.typed.stands import UNIT, StandBuilder, post_mesh
from pendula.views.view import Row, Rows

# From rows and the scene's size to the tips of any arrows, as an array of (rows, arrows, 3).
ArrowTips = Callable[[Rows, float], Array]

_MARGINS = (24, 24, 24, 24)  # points
_ROWS_FOR_STANDS = 150  # of the motion, that stands are kept clear of
_FAR_TRAVEL = 8  # a mechanism that rolls so many times its own size is followed
_FLOOR_RADIUS = 1.25  # times the size of what is framed


def opening_rows(lookahead: Lookahead, departure: Departure | None) -> Rows:
    """Give the rows that the first framing must hold.

    They are those of the `lookahead`, but only until any `departure` of a body from the apparatus.
    """
    if departure:
        return first_rows(lookahead.all_rows, departure.row_count)
    return lookahead.rows


def _size_at_one_time(motion: Array) -> float:
    """Give the longest side that an outline of (rows, points, 3) has in any one row."""
    by_axis = motion.swapaxes(1, 2).copy()  # contiguous rows are much quicker to search
    return float(np.nan_to_num(np.ptp(by_axis, axis=2)).max())


def mechanism_size(
    poses: PiecePoses, lookahead: Lookahead, departure: Departure | None, theme: Theme
) -> float:
    """Find the size by which balls and rods are drawn, in m.

    It is that of the whole motion, unless moving shapes give it a far smaller size of its own.

    Args:
        poses: The system's pieces.
        lookahead: A quick run of it.
        departure: The body that leaves the apparatus, if any does.
        theme: The picture's theme.
    """
    spec = poses.spec
    rows = sparse_rows(opening_rows(lookahead, departure))
    centres = poses.body_centres(rows).swapaxes(0, 1)
    motion = np.concatenate([*unsized_outlines(poses, rows, theme).values(), centres], axis=1)
    size = box_size(bounding_box(motion))
    if spec.inputs and spec.angles and not poses.has_shapes:
        # What a controller holds still shows no size by its motion.
        toppled = poses.body_centres(toppled_rows(spec, lookahead.start))
        size = max(size, 0.5 * box_size(bounding_box(toppled)))

    changing = changing_names(spec)
    shaped = [piece for piece in poses.all_pieces if piece.shape]
    has_moving_shape = any(names_of(pose_formulas(piece)) & changing for piece in shaped)
    own_size = _size_at_one_time(motion)
    if has_moving_shape and own_size > 0:
        return min(size, 1.5 * own_size)
    return size


class MechanismStaging:
    """The framing, floor and stand of a typed mechanism.

    Args:
        rig: Its parts.
        fixtures: Where it is fixed to the world.
        lookahead: A quick run of it.
        departure: The body that leaves the apparatus, if any does.
        size: What `mechanism_size` gave.
        settings: The experiment's [view] table.
        arrow_tips: Tells where the arrows that are switched on can reach.

    Attributes:
        framing: The framing for a camera that stays put. It grows if the motion outruns it.
        is_followed: Whether the floor travels with the bodies, so that the camera must too.
    """

    framing: Framing

    def __init__(
        self,
        rig: Rig,
        fixtures: Fixtures,
        lookahead: Lookahead,
        departure: Departure | None,
        size: float,
        settings: ViewSettings,
        arrow_tips: ArrowTips,
    ) -> None:
        self._rig = rig
        self._poses = rig.poses
        self._rails = fixtures.rails
        self._still_points = np.vstack([rig.still_points, fixtures.outline])
        self._lookahead = lookahead
        self._departure = departure
        self._size = size
        self._theme = THEMES[settings.theme]
        self._arrow_tips = arrow_tips
        self._opening_rows = opening_rows(lookahead, departure)
        self._planes = Planes(rig, lookahead, self._opening_rows, self._theme)
        motion = rig.motion_outline(lookahead.rows)  # megabytes, so it is not kept

        is_asked_to_move = bool(settings.follow or settings.ride)
        has_apparatus = self._poses.has_apparatus
        self.is_followed = has_apparatus and (is_asked_to_move or self._travels_far(motion))
        framed_motion = motion
        if departure and not self.is_followed:
            framed_motion = rig.motion_outline(self._opening_rows)
        motion_over_floor = framed_motion if lookahead.escapes else motion
        on_planes = floor_under_planes(rig, fixtures, self._planes, lookahead, motion)
        self._floor_height = floor_height(rig, fixtures, lookahead, motion_over_floor, size)
        if on_planes is not None:
            self._floor_height = on_planes
        self._pivot_travel = pivot_travel(rig, lookahead.rows)
        self._supports = EMPTY_MESH
        if len(fixtures.outline):
            swept = drawable_points(framed_motion[:: 1 + len(framed_motion) // _ROWS_FOR_STANDS])
            builder = StandBuilder(fixtures, swept, self._floor_height, self._theme.frame)
            self._supports = builder.mesh()

        points = np.vstack([swept_outline(framed_motion), self._still_points])
        if departure and departure.flight:  # the machine swings on after its throw
            thrown = self._poses.bodies[departure.body]
            points = np.vstack([points, rig.swept_by_others(thrown, sparse_rows(lookahead.rows))])
        has_surface = any(part.shape.kind == "surface" for part in rig.parts)
        self._home = _home_camera(framed_motion, bounding_box(points), has_surface)
        self._home = _facing_planes(self._home, self._planes.normals)
        self._frame(np.vstack([points, self._planes.stand_on(self._floor_height)]))

    # A camera that stays put

    def _frame(self, points: Array) -> None:
        """Set the framing, the floor's centre and any stand, to suit these points."""
        self._box = bounding_box(points)
        self._box_size = box_size(self._box)
        self._outline = outermost_points(drawable_points(points))
        middle = self._box.mean(axis=0)
        self._floor_centre = np.array([middle[0], middle[1], self._floor_height])

        self._stand = self._supports
        # That is where the first link's pivot moves, if the pivot needs a stand.
        if self._pivot_travel is not None:
            self._stand = join_meshes(self._supports, self._stand_of_links(self._pivot_travel))
        mechanism = padded_points(self._outline, 0.025 * self._box_size)
        bounds = np.vstack([mechanism, self._floor_points()])
        if len(self._stand.vertices):
            bounds = np.vstack([bounds, outermost_points(self._stand.vertices[::3])])
        self.framing = self._framing_with_arrows(bounds, self._opening_rows, np.eye(4))

    def _stand_of_links(self, travel: Array) -> Mesh:
        """Make a post behind the framed box, for a pivot with the two ends of this `travel`."""
        unit = UNIT * self._box_size
        pivot = travel.mean(axis=0)
        step = np.array([0, unit, 0])
        back = np.array([0, self._box[1, 1] - pivot[1], 0]) + 14 * step
        post = post_mesh(travel, back, self._floor_height, unit, self._theme.frame)
        if np.ptp(travel, axis=0).max() > unit:
            return post
        hub = cylinder_mesh(pivot - 1.6 * step, pivot + 1.6 * step, 2.4 * unit, STEEL)
        return join_meshes(post, hub)

    def _floor_points(self) -> Array:
        """Give points of the floor that belong in the picture: its centre, and under low parts.

        There are none if a body will leave an apparatus that is far above the floor.
        """
        lowest = self._box[0, 2]
        # The box is the one round all that is framed.
        if self._departure and lowest > self._floor_height + self._box_size:
            return np.zeros((0, 3))
        is_on_floor = lowest < self._floor_height + 0.02 * self._box_size
        shadow_shown = 1 if is_on_floor else 0.4  # on the floor, the shadow is part of the picture
        low_points = self._outline[self._outline[:, 2] < self._floor_height + 0.6 * self._box_size]
        offsets = (low_points - self._floor_centre) * (1, 1, 0)
        return np.vstack([self._floor_centre, self._floor_centre + offsets * shadow_shown])

    def _framing_with_arrows(self, bounds: Array, rows: Rows, carriers: Array) -> Framing:
        """Frame some bounds, with room for any arrows in these rows.

        The bounds are in the frame of the `carriers`: one transform, or one for each row.
        """
        size = box_size(bounding_box(bounds))
        tips = transform_points(rigid_inverse(carriers), self._arrow_tips(rows, size))
        if np.isfinite(tips).any():
            bounds = np.vstack([bounds, swept_outline(tips)])
        return Framing(bounds, self._home, _MARGINS, backs_off=True, subject=size)

    def _grow_to_hold(self, now: Row) -> None:
        """Frame afresh if anything has gone beyond the framed box, further than the run foresaw."""
        moving = self._rig.moving_outlines(self._rig.values_now(now))
        points = np.vstack([self._poses.body_centres(now), *moving])
        low, high = self._box
        tolerance = 0.02 * self._box_size
        if ((points < low - tolerance) | (points > high + tolerance)).any():
            self._frame(np.vstack([self._outline, self._box.mean(axis=0), points]))

    # Each frame

    def floor_and_stand(self, now: Row) -> list[Drawable]:
        """Give the floor, planes and stand in the row `now`. This may make `framing` grow."""
        floor = self._floor(now)
        shifts = np.zeros((2, 3))
        if self._departure:
            shifts[:] = self._departure.shifts(self._departing_centre(now))
        planes, height = self._planes.drawables(now, self._floor_height, shifts)
        floor = replace(floor, centre=[*floor.centre[:2], height])
        stand = Solid(self._stand, name="stand", shadow="still", is_stand=True)
        rails = [solid for rail in self._rails for solid in rail.extensions(now)]
        return [floor, stand, *rails, *planes]

    def _floor(self, now: Row) -> Floor:
        """Give the floor, which stays under the camera if that moves.

        It travels with bodies that are followed, and stretches after one that leaves the apparatus.
        Otherwise the framing first grows, if the motion in the row `now` has outrun it.
        """
        if self.is_followed:
            x, y, _ = self._followed_point(now)
            return Floor([x, y, self._floor_height], 1.7 * self._framing_when_followed.size)
        if self._departure:
            back, front = self._departure.shifts(self._departing_centre(now))
            centre = self._floor_centre + (back + front) * (0.5, 0.5, 0)
            widening = 0.8 * np.abs(front - back)[:2].max()
            return Floor(centre.tolist(), _FLOOR_RADIUS * self._box_size + widening)
        self._grow_to_hold(now)
        return Floor(self._floor_centre.tolist(), _FLOOR_RADIUS * self._box_size)

    def default_framing(self, now: Row) -> Framing:
        """Give the framing in the row `now`, for a camera that is left to itself."""
        if self.is_followed:
            return self.following_framing(now)
        if self._departure:
            return self._departure.framing(self.framing, self._departing_centre(now), now["t"])
        return self.framing

    def _departing_centre(self, now: Row) -> Array:
        assert self._departure
        return self._poses.centre_of(self._poses.bodies[self._departure.body], now)

    # A camera that moves

    def _travels_far(self, motion: Array) -> bool:
        """Say whether the mechanism goes so far across the floor that the camera must follow it.

        It must roll or run away for good, and leave any scenery behind. An orbit is seen whole.
        `motion` outlines all that moves, of (rows, points, 3).
        """
        still = self._still_points
        escapes = self._lookahead.escapes
        if len(self._planes.normals):
            return False  # a ramp, a belt or a wall is to be seen, and any departure is from there
        if self._departure and (len(still) or self._rises_far):
            return False  # there is an apparatus or a flight to be seen first
        own_size = max(_size_at_one_time(motion), float(np.ptp(bounding_box(still))))
        path = self._followed_point(self._lookahead.rows)
        travel = np.ptp(bounding_box(path), axis=0)[:2].max()
        if escapes and len(still) == 0 and travel > 0.2 * own_size:
            return True
        spec = self._poses.spec
        # A constraint on the rates is taken to be one of rolling.
        rolls = not names_of(spec.constraints.values()).isdisjoint(spec.rates)
        return bool((rolls or escapes) and travel > _FAR_TRAVEL * own_size)

    @cached_property
    def _rises_far(self) -> bool:
        """Whether the bodies rise or fall by more than their size, with no floor to bounce on."""
        path = self._poses.body_centres(self._lookahead.rows).mean(axis=0)
        rise = np.ptp(drawable_points(path)[:, 2])
        has_no_floor = self._planes.has_endless_slope or not self._poses.spec.contacts
        return bool(rise > self._size and has_no_floor)

    def _followed_point(self, rows: Row | Rows) -> Array:
        """Give the point that a following camera moves with. It keeps its height if it can."""
        middle = self._poses.body_centres(rows).mean(axis=0)
        if self._rises_far:
            return np.asarray(middle)
        return np.asarray(middle * (1, 1, 0))

    def following_framing(self, now: Row) -> Framing:
        """Give the framing in the row `now`, for a camera that keeps up with the bodies."""
        return replace(
            self._framing_when_followed, carrier=placement_matrix(self._followed_point(now))
        )

    @cached_property
    def _framing_when_followed(self) -> Framing:
        carriers = np.tile(np.eye(4), (len(self._lookahead.rows["t"]), 1, 1))
        carriers[:, :3, 3] = self._followed_point(self._lookahead.rows)
        return self.framing_in(carriers)

    def framing_in(self, carriers: Array) -> Framing:
        """Frame the motion in a moving frame. `carriers` has its pose for each lookahead row."""
        motion = self._rig.motion_outline(self._lookahead.rows)
        outline = swept_outline(transform_points(rigid_inverse(carriers), motion))
        margin = 0.12 * max(box_size(bounding_box(outline)), self._size)
        if self._poses.planes:  # a lone ball needs enough ground round it to be seen to roll
            margin = max(margin, 1.3 * _size_at_one_time(motion[:1]))
        bounds = padded_points(outline, margin)
        return self._framing_with_arrows(bounds, self._lookahead.rows, carriers)


def _home_camera(motion: Array, box: Array, has_surface: bool) -> Camera:
    """Choose from where a mechanism is first seen.

    Args:
        motion: The outline of all that moves, of (rows, points, 3).
        box: The box round the whole scene.
        has_surface: Whether it has a surface among its scenery.
    """
    travel = np.nan_to_num(np.ptp(motion, axis=0)).max(axis=0)
    _, keeps_its_y, keeps_its_z = travel <= 0.05 * travel.max()
    _, depth, height = np.ptp(box, axis=0) / box_size(box)
    if keeps_its_y and height < 0.2 * depth:  # look down on a table
        return Camera(12, 55)
    if keeps_its_y and depth < 0.7:  # face a motion in an upright plane
        return Camera(20, 11)
    if has_surface and height < 0.7:  # look down into a bowl
        return Camera(28, 48)
    if keeps_its_z and height < 0.3:  # look down on a level motion
        return Camera(12, 55)
    is_tall = height >= 1
    return Camera(28, 18 if is_tall else 24)


def _facing_planes(home: Camera, normals: Array) -> Camera:
    """Raise a `home` camera to see the planes with these `normals`, from their better side."""
    if len(normals) == 0:
        return home
    cameras = [Camera(side * home.azimuth, max(home.elevation, 17)) for side in (1, -1)]
    return max(cameras, key=lambda camera: round((normals @ camera.axes[2]).min(), 6))


class CameraMounts:
    """The pieces that a camera can ride on. A *mount* is a body's number, or any piece's name.

    Args:
        poses: The system's pieces.
    """

    def __init__(self, poses: PiecePoses) -> None:
        self._poses = poses
        by_number = {str(number): piece for number, piece in enumerate(poses.spec.pieces, 1)}
        by_name = {piece.name: piece for piece in poses.all_pieces if piece.name}
        self._pieces = by_number | by_name

    def listed(self, mount: str) -> str:
        """Give the name of a `mount`'s piece if it has one, and else the mount as it is."""
        piece = self._pieces.get(mount)
        if piece and piece.name:
            return piece.name
        return mount

    def titles(self) -> dict[str, str]:
        """Give each piece's title for a menu, once, by its listed mount."""
        titles = {}
        for mount, piece in self._pieces.items():
            titles[self.listed(mount)] = piece.label or piece.name or f"Body {mount}"
        return titles

    def pose(self, mount: str, rows: Row | Rows) -> Array:
        """Give the frame that a camera rides in on a `mount` in these `rows`, of (..., 4, 4).

        It is upright where every angle is zero, even for a piece such as a wheel, whose z is level.
        """
        piece = self._pieces[mount]
        spec = self._poses.spec
        unturned = dict.fromkeys(["t", *spec.variables], 0.0)
        # Each quaternion's first number is its scalar part, which is 1 for no rotation.
        unturned |= dict.fromkeys(spec.quaternions[::4], 1.0)
        to_upright = np.eye(4)
        rotation = self._poses.pose_of(piece, unturned)[:3, :3]
        if np.isfinite(rotation).all():
            to_upright[:3, :3] = rotation.T
        return self._poses.pose_of(piece, rows) @ to_upright
