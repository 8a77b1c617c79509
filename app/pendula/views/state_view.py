"""The view of a typed system without bodies: a point in the space of its coordinates, among any scenery."""

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.dynamics.rows import POINT, vector
from pendula.dynamics.typed_scene import space_axes
from pendula.views.camera import Camera, Framing
from pendula.views.drawables import Drawable, Floor, Solid, Sprite, segments
from pendula.views.map_colours import value_ruler
from pendula.views.meshes import Array, placed, unit_ball
from pendula.views.pieces.staging import box_of, padded, size_of
from pendula.views.pieces.survey import glimpse, surveyed
from pendula.views.text import Label
from pendula.views.theme import AMBER
from pendula.views.typed_view import UserView
from pendula.views.view import Row, Rows, Trail

MOST_UNEVEN = 20  # the ratio of two axes' spans, up to which they share a scale


class StateView(UserView):
    def build(self) -> None:
        self._axes, self._stretch = space_axes(self.spec), np.ones(3)
        self._wrapped = [
            name in self.spec.angles and self.experiment.scene.is_periodic for name in self._axes
        ]
        self.survey = surveyed(self.experiment, self.bodies)
        if not self.spec.scenery:  # which would be stretched out of shape
            self._stretch = self._evening()
            self.world = placed(scale=self._stretch)
        path = self.bodies(self.survey.rows)[0]
        outlines = self.bare_outlines(glimpse(self.survey.rows)).values()
        self._frame(np.vstack([path, *(each.reshape(-1, 3) for each in outlines)]))
        self.radii = np.array([0.018 * self._size])
        self.make_model({}, 0.2 * self.radii[0])

    def _evening(self) -> Array:
        """Axes in different units, such as a phase plane's, are stretched to one size if they are far from it."""
        spans = np.ptp(np.nan_to_num(self.bodies(self.survey.rows)[0]), axis=0)
        moves = (
            spans > 1e-6 * np.array([*map(self.experiment.scales.units.get, self._axes), 1, 1])[:3]
        )
        if not moves.any() or spans[moves].max() < MOST_UNEVEN * spans[moves].min():
            return np.ones(3)
        return np.where(moves, spans[moves][0] / np.where(moves, spans, 1), 1)

    def _frame(self, points: Array) -> None:
        self._seen = low, high = box_of(points)
        self._size = size = size_of(self._seen)
        self._foot = np.array([*(low + high)[:2] / 2, low[2] - 0.015 * size])
        corners = np.array(np.meshgrid(*zip(low, high, strict=True))).reshape(3, -1).T
        title = (
            self._foot[0],
            low[1] - 0.1 * size,
            low[2],
        )  # the first axis's stands well in front of its ruler
        camera = Camera(12, 55) if high[2] - low[2] < 0.05 * size else Camera(28, 24)
        bounds = np.vstack([padded(np.vstack([corners, title]), 0.05 * size), self._foot])
        self.framing = Framing(bounds, camera, (60, 50, 30, 24))

    def bodies(self, rows: Row | Rows) -> Array:
        place = vector(rows, POINT, len(self.spec.pieces))
        for axis in np.flatnonzero(self._wrapped):
            place[axis] = wrapped_to_pi(place[axis])
        return np.asarray(np.moveaxis(place, 0, -1)[None] * self._stretch)

    def drawables(self, now: Row) -> list[Drawable]:
        (place,), (low, high) = self.bodies(now), self._seen
        if ((place < low - 0.04 * self._size) | (place > high + 0.04 * self._size)).any():
            self._frame(np.vstack([self._seen, place]))
        return [
            Floor(self._foot.tolist(), 1.25 * self._size),
            *self.pieces(now),
            Solid(unit_ball(), placed(place, scale=self.radii[0]), AMBER, name="state"),
            *self._rulers(),
        ]

    def trails(self, past: Rows) -> list[Trail]:
        (track,) = self.bodies(past)
        for axis in np.flatnonzero(self._wrapped):
            track[1:][np.abs(np.diff(track[:, axis])) > np.pi * self._stretch[axis]] = np.nan
        is_phase_plane = len(self.spec.coordinates) < len(
            self._axes
        )  # where a speed would have no one unit
        return [
            Trail(track, AMBER if is_phase_plane else None),
            *self.own_trails([piece for piece in self.all_pieces if piece.trail], past),
        ]

    def _rulers(self) -> list[Drawable]:
        (low, high), drawables, lines = self._seen, list[Drawable](), []
        for axis, name in enumerate(self._axes):
            if high[axis] - low[axis] > 0.02 * self._size:
                title, ticks = value_ruler(
                    self.experiment.declared[name], *(self._seen / self._stretch)[:, axis]
                )
                along, out = (
                    np.eye(3)[axis] * (high - low),
                    -0.02 * self._size * np.eye(3)[int(axis == 0)],
                )
                corner = low + 2 * out
                anchor = (1.0, 0.5) if axis else (0.5, 1.0)
                lines.append((corner, corner + along))
                for share, text in ticks:
                    foot = corner + share * along
                    lines.append((foot, foot + 0.6 * out))
                    drawables.append(Sprite(Label(text, self.theme.text, 13), foot + out, anchor))
                drawables.append(
                    Sprite(Label(title, self.theme.text, 16), corner + along / 2 + 5 * out, anchor)
                )
        return [*drawables, segments(lines, (*self.theme.text, 0.8), 1.2)] if lines else []
