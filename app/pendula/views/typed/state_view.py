"""The view of a typed system without bodies: a point in the space of its coordinates.

Up to three of the state's variables are drawn along x, y and z, with rulers, among any scenery.
"""

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.dynamics.rows import POINT, vector
from pendula.dynamics.typed_scene import space_axes
from pendula.views.camera import Camera, Framing
from pendula.views.drawing.drawables import Drawable, Floor, Solid, Sprite, axis_lines
from pendula.views.drawing.geometry import (
    Array,
    bounding_box,
    box_size,
    padded_points,
    placement_matrix,
)
from pendula.views.drawing.meshes import unit_ball
from pendula.views.lookahead import look_ahead, sparse_rows
from pendula.views.text import Label, value_ruler
from pendula.views.theme import AMBER
from pendula.views.typed.part_list import parts_of, unsized_outlines
from pendula.views.typed.rig import Rig
from pendula.views.typed.typed_view import TypedView
from pendula.views.view import Row, Rows, Trail

_LEFT_MARGIN = 60  # points, at least
_POINTS_PER_LETTER = 10  # of a ruler's title
_MAX_SPAN_RATIO = 20  # of two axes, up to which they are drawn to one scale


class StateView(TypedView):
    """Draws the state of an experiment's typed system as one ball, which is its only body."""

    def build(self) -> None:
        """Run ahead, choose the axes' scales, and frame the path and the scenery."""
        self._axis_names = space_axes(self.spec)
        self._wrapping_axes: list[int] = []
        if self.experiment.scene.is_periodic:
            names = enumerate(self._axis_names)
            self._wrapping_axes = [axis for axis, name in names if name in self.spec.angles]
        self._axis_scales: Array = np.ones(3)
        self.lookahead = self._given_lookahead or look_ahead(self.experiment, self.bodies)
        if not self.spec.scenery:  # which would be stretched out of shape
            self._axis_scales = self._scales_for_even_axes()
            self.world = placement_matrix(scale=self._axis_scales)

        (path,) = self.bodies(self.lookahead.rows)
        outlines = unsized_outlines(self.poses, sparse_rows(self.lookahead.rows), self.theme)
        self._frame(np.vstack([path, *(points.reshape(-1, 3) for points in outlines.values())]))
        ball_radius = 0.018 * self._size
        self.radii = np.array([ball_radius])
        parts = parts_of(self.poses, {}, 0.2 * ball_radius, self.theme)
        self.rig = Rig(self.poses, parts, self.lookahead.start)

    def _scales_for_even_axes(self) -> Array:
        """Give factors for x, y and z that make the path's spans equal, if they are far from it.

        A phase plane's may be, since its axes have different units. Otherwise the factors are 1, as
        is that of an axis along which nothing moves.
        """
        (path,) = self.bodies(self.lookahead.rows)
        spans = np.ptp(np.nan_to_num(path), axis=0)
        typical_sizes = np.ones(3)
        for axis, name in enumerate(self._axis_names[:3]):
            typical_sizes[axis] = self.experiment.scales.units[name]
        moves = spans > 1e-6 * typical_sizes
        moving_spans = spans[moves]
        scales = np.ones(3)
        if moves.any() and moving_spans.max() >= _MAX_SPAN_RATIO * moving_spans.min():
            scales[moves] = moving_spans[0] / moving_spans
        return scales

    def _frame(self, points: Array) -> None:
        """Set the framing and the floor's centre, to suit the box round these points."""
        self._box = bounding_box(points)
        self._size = size = box_size(self._box)
        low, high = self._box
        middle = (low + high) / 2
        self._floor_centre = np.array([middle[0], middle[1], low[2] - 0.015 * size])

        corners = np.array(np.meshgrid(*self._box.T)).reshape(3, -1).T
        first_title = (middle[0], low[1] - 0.1 * size, low[2])  # well in front of its ruler
        padded = padded_points(np.vstack([corners, first_title]), 0.05 * size)
        is_flat = high[2] - low[2] < 0.05 * size
        camera = Camera(12, 55) if is_flat else Camera(28, 24)
        bounds = np.vstack([padded, self._floor_centre])
        self.framing = Framing(bounds, camera, margins=(self._left_margin(), 50, 30, 24))

    def _left_margin(self) -> float:
        """Give the room that the titles of the rulers on the left need, in points."""
        names = self._axis_names[1:3]
        titles = [value_ruler(self.experiment.declared[name], 0, 1)[0] for name in names]
        return max([_LEFT_MARGIN, *(_POINTS_PER_LETTER * len(title) for title in titles)])

    def bodies(self, rows: Row | Rows) -> Array:
        """Give the ball's position in these `rows`, of (1, ..., 3)."""
        # The run gives the state as one more point, after those of the pieces.
        state = vector(rows, POINT, len(self.spec.pieces))
        for axis in self._wrapping_axes:
            state[axis] = wrapped_to_pi(state[axis])
        return np.asarray(np.moveaxis(state, 0, -1)[None] * self._axis_scales)

    def drawables(self, now: Row) -> list[Drawable]:
        """Give the floor, scenery, ball and rulers in the row `now`. The framing may grow."""
        (position,) = self.bodies(now)
        low, high = self._box
        tolerance = 0.04 * self._size
        if ((position < low - tolerance) | (position > high + tolerance)).any():
            self._frame(np.vstack([self._box, position]))
        ball_matrix = placement_matrix(position, scale=self.radii[0])
        return [
            Floor(self._floor_centre.tolist(), 1.25 * self._size),
            *self.labelled_pieces(now),
            Solid(unit_ball(), ball_matrix, AMBER, name="state"),
            *self._rulers(),
        ]

    def trails(self, past: Rows) -> list[Trail]:
        """Give the ball's trail through the `past`, broken where an angle wraps, and any others."""
        (track,) = self.bodies(past)
        for axis in self._wrapping_axes:
            has_wrapped = np.abs(np.diff(track[:, axis])) > np.pi * self._axis_scales[axis]
            track[1:][has_wrapped] = np.nan
        # In a phase plane a speed would have no one unit, so it cannot give the colours.
        is_phase_plane = len(self.spec.coordinates) < len(self._axis_names)
        colour = AMBER if is_phase_plane else None
        trailed = [piece for piece in self.poses.all_pieces if piece.trail]
        return [Trail(track, colour), *self.coloured_trails(trailed, past)]

    def _rulers(self) -> list[Drawable]:
        """Draw a ruler beside the box, along each axis on which it has some length."""
        low, high = self._box
        ink = self.theme.text
        labels: list[Drawable] = []
        lines = []
        for axis, name in enumerate(self._axis_names):
            if high[axis] - low[axis] <= 0.02 * self._size:
                continue
            along = np.eye(3)[axis] * (high - low)
            if axis == 0:  # in front of the box
                outwards = np.array([0, -0.02 * self._size, 0])
                anchor = (0.5, 1.0)
            else:  # on its left
                outwards = np.array([-0.02 * self._size, 0, 0])
                anchor = (1.0, 0.5)
            start = low + 2 * outwards
            lines.append((start, start + along))

            least, most = self._box[:, axis] / self._axis_scales[axis]
            title, ticks = value_ruler(self.experiment.declared[name], least, most)
            for fraction, text in ticks:
                foot = start + fraction * along
                lines.append((foot, foot + 0.6 * outwards))
                labels.append(
                    Sprite(Label(text, ink, 13), foot + outwards, anchor, if_crowded="hide")
                )
            beside = start + along / 2 + 5 * outwards
            labels.append(Sprite(Label(title, ink, 16), beside, anchor, if_crowded="move"))
        if not lines:
            return []
        return [*labels, axis_lines(lines, ink)]
