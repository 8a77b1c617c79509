"""The map as a plane in the 3D view, with its axes, flat or in relief.

A *place* on the map is two fractions from 0 to 1, across and up. In the world the map lies at
z = 0, centred on the origin, and its longer side is 2 long, unless a picture has widened it.
"""

from __future__ import annotations

import math
from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pendula.experiment.experiment import Experiment
from pendula.views.camera import FOCAL_LENGTH, Camera, Framing, Lens
from pendula.views.drawing.drawables import (
    PICTURE_POINTS,
    Drawable,
    Floor,
    Sprite,
    Stroke,
    axis_lines,
)
from pendula.views.drawing.geometry import Array
from pendula.views.drawing.meshes import Mesh
from pendula.views.maps.relief import RELIEF_HEIGHT, relief_mesh
from pendula.views.text import AxisRuler, Label, font
from pendula.views.theme import Theme

Margins = tuple[float, float, float, float]  # left, bottom, right and top, in points

_MAX_ASPECT = 4  # a longer map is squeezed to this shape
_PICK_STEPS = 64  # heights at which a ray is tested against the relief
_OUTLINE_LIFT = 0.004  # above the map, which would else hide part of the line
_SLANT = 54  # degrees of elevation
_ORBIT_POINTS = 48  # round the circle that the corners follow

# They hold a number such as −1.25e−05, and do not change with it, or a zoom's frames would jump.
_FLAT_MARGINS = (106, 56, 148, 14)
_SLANTED_MARGINS = (96, 56, 140, 30)
_CLEAN_MARGINS = (20, 20, 20, 20)
_NO_MARGINS = (0, 0, 0, 0)

_TICK_LENGTH = 0.018  # of half the shorter side
_LABEL_GAP = 3  # points
_LINE_HEIGHT = 1.2  # of a label, in sizes of its font
_SLANTED_CLEARANCE = 8  # points


class MapPlane:
    """The surface that a map is drawn on.

    Args:
        size: The map's width and height, in pixels.
        flat: Whether it is seen from straight above, instead of at a slant.
        clean: Whether it has no axes or colour bar to leave room for.
        has_relief: Whether it needs room to rise.

    Attributes:
        half_size: Half its width and half its depth, in the world.
        heights: The relief, as a grid of (rows, columns). Its owner sets it from `relief_heights`.
        framing: What the camera shows, with margins for the axes and the colour bar.
    """

    def __init__(
        self, size: tuple[int, int], flat: bool, clean: bool = False, has_relief: bool = False
    ) -> None:
        aspect = float(np.clip(size[0] / size[1], 1 / _MAX_ASPECT, _MAX_ASPECT))
        self.half_size = np.array([min(aspect, 1), min(1 / aspect, 1)])
        self.heights: Array = np.zeros((2, 2))
        self._top = RELIEF_HEIGHT if has_relief else 0.0
        home = Camera(0, 90 if flat else _SLANT)
        margins = _FLAT_MARGINS if flat else _SLANTED_MARGINS
        if clean:
            margins = _NO_MARGINS if flat else _CLEAN_MARGINS
        bounds = self._bounds(self._corners())
        self.framing = Framing(bounds, home, margins, backs_off=True, keeps_margins=True)

    @staticmethod
    def of(experiment: Experiment) -> MapPlane:
        """Make the plane of an `experiment`'s map, in the shape of the map's own size."""
        view = experiment.view
        return MapPlane(experiment.map.size, view.is_from_above, view.clean, view.relief)

    def resized(
        self, half_size: Array, margins: Margins | None = None, is_orbited: bool = False
    ) -> MapPlane:
        """Make a copy in another shape.

        Args:
            half_size: Half its width and half its depth.
            margins: Those of its framing, if they are to change.
            is_orbited: Whether to frame it alike from every side, so that an orbit keeps its
                distance.
        """
        plane = copy(self)
        plane.half_size = half_size
        outline = plane._corners()
        margins = margins or self.framing.margins
        if is_orbited:
            angles = np.linspace(0, math.tau, _ORBIT_POINTS, endpoint=False)
            outline = np.hypot(*half_size) * np.column_stack([np.cos(angles), np.sin(angles)])
            left, bottom, right, _ = margins
            margins = (left, bottom, right, bottom)  # the labels come round to the top
        plane.framing = replace(self.framing, bounds=self._bounds(outline), margins=margins)
        return plane

    def _corners(self) -> Array:
        return np.asarray(self.half_size * [(-1, -1), (1, -1), (1, 1), (-1, 1)])

    def _bounds(self, outline: Array) -> Array:
        """Give the points that must be seen: an `outline` of (points, 2), at its foot and top."""
        heights = np.repeat([0, self._top], len(outline))
        return np.column_stack([np.tile(outline, (2, 1)), heights])

    @property
    def aspect(self) -> float:
        """Its width over its depth."""
        return float(self.half_size[0] / self.half_size[1])

    def is_like(self, other: MapPlane) -> bool:
        """Say whether an `other` plane has the same shape and framing."""
        own = self.framing
        others = other.framing
        is_same_view = own.home == others.home and own.margins == others.margins
        return is_same_view and np.array_equal(own.bounds, others.bounds)

    def camera_that_fills(self, size: tuple[int, int]) -> Camera:
        """Give the camera above it at which it just meets its margins, in a picture of this `size`.

        A framing's own fit is only close, and cannot come near enough to a very wide plane.
        """
        width, height = size
        _, bottom, _, top = self.framing.margins
        share_of_height = 1 - (bottom + top) * min(size) / PICTURE_POINTS / height
        distance = FOCAL_LENGTH * self.half_size[1] / share_of_height
        return Camera(0, 90, zoom=float(self.framing.fit(width / height).distance / distance))

    def point(self, places: ArrayLike, lift: float = 0.0) -> Array:
        """Give the world's points for `places` of (..., 2), a height `lift` above the relief."""
        places = np.asarray(places, np.float64)
        last_column_and_row = np.array(self.heights.shape[::-1]) - 1
        nearest_vertex = np.round(np.clip(places, 0, 1) * last_column_and_row).astype(int)
        z = self.heights[nearest_vertex[..., 1], nearest_vertex[..., 0]] + lift
        x_and_y = (2 * places - 1) * self.half_size
        return np.concatenate([x_and_y, z[..., None]], axis=-1)

    def pick(self, lens: Lens, pointer: ArrayLike) -> Array | None:
        """Find the place under the pointer, which may be beyond the map's edge.

        Args:
            lens: The picture's projection.
            pointer: Two fractions of the picture, from its lower left.

        Returns:
            The place, or None if the pointer is above the horizon.
        """
        ray = lens.ray(pointer)
        leads_away_from_plane = ray[2] * lens.eye[2] >= 0
        if leads_away_from_plane:
            return None
        # Follow the ray down from the relief's top, to where it is first under the surface.
        heights = np.linspace(self.heights.max(), 0, _PICK_STEPS)
        along_ray = lens.eye + ray * (heights[:, None] - lens.eye[2]) / ray[2]
        places = (along_ray[:, :2] / self.half_size + 1) / 2
        is_on_map = ((places >= 0) & (places <= 1)).all(axis=1)
        hits = np.flatnonzero(is_on_map & (self.point(places)[:, 2] >= heights))
        if len(hits) == 0:
            return np.asarray(places[-1])
        return np.asarray(places[hits[0]])

    def mesh(self, low: Array, high: Array) -> Mesh:
        """Make a `Sheet`'s mesh, showing the part of its image from the place `low` to `high`."""
        rows, columns = self.heights.shape
        places = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), axis=-1)
        return relief_mesh(self.point(places), low + places * (high - low))

    def outline(
        self, low: ArrayLike, high: ArrayLike, colour: tuple[float, ...], width: float
    ) -> Stroke:
        """Draw a rectangle that lies on the relief.

        Args:
            low: The place of its lower left corner.
            high: The place of its upper right corner.
            colour: Red, green, blue and opacity.
            width: The line's width, in points.
        """
        left, bottom = np.asarray(low)
        right, top = np.asarray(high)
        corners = np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
        next_corners = np.roll(corners, -1, axis=0)
        sides = np.linspace(corners, next_corners, len(self.heights), axis=1)
        breaks = np.full((4, 1, 3), np.nan)
        points = np.concatenate([self.point(sides, _OUTLINE_LIFT), breaks], axis=1)
        return Stroke(points.reshape(-1, 3), colour, width)

    def axes(self, x: AxisRuler, y: AxisRuler, theme: Theme, azimuth: float) -> list[Drawable]:
        """Draw the map's border, its two axes, and a floor if it is seen at a slant.

        Args:
            x: The axis along the front edge.
            y: The axis along the left edge.
            theme: The picture's theme.
            azimuth: That of the camera, in degrees. Labels keep to the outer side of their ticks.
        """
        drawables: list[Drawable] = [self.outline((0, 0), (1, 1), (*theme.text, 0.5), 1.2)]
        if self.framing.home.elevation < 90:
            drawables.append(Floor((0, 0, -0.03), 1.5 + float(self.half_size.max())))
        lines = []
        for axis, ruler in enumerate((x, y)):
            axis_ends, labels = self._axis(axis, ruler, theme, azimuth)
            lines += axis_ends
            drawables += labels
        return [*drawables, axis_lines(lines, theme.text)]

    def _axis(
        self, axis: int, ruler: AxisRuler, theme: Theme, azimuth: float
    ) -> tuple[list[tuple[Array, Array]], list[Sprite]]:
        """Give the ends of the lines of axis 0 (x) or 1 (y), and its labels.

        The lines are the axis itself and the `ruler`'s ticks. x lies along the map's front edge,
        and y along its left edge. The labels are set off from the ticks by their own sizes, and not
        by lengths in the world, so that they stay in the margins of a map of any shape.
        """
        other_axis = 1 - axis
        half_length = np.eye(3)[axis] * self.half_size[axis]
        outwards = -np.eye(3)[other_axis]
        middle = outwards * self.half_size[other_axis]
        if axis == 1:
            middle[2] = self.heights.max()  # clear of the relief, which perspective leans outwards
        tick = _TICK_LENGTH * self.half_size.min() * outwards
        away = Camera(azimuth, 90).axes[:2] @ outwards  # on the screen

        lines = [(middle - half_length, middle + half_length)]
        labels = []
        clearance = np.zeros(2)  # that the numbers take, in points
        for fraction, text in ruler.ticks:
            foot = middle + (2 * fraction - 1) * half_length
            lines.append((foot, foot + tick))
            number = Label(text, theme.text, 13)
            sprite = _label_beyond(number, foot + tick, away, _LABEL_GAP)
            labels.append(replace(sprite, if_crowded="hide"))
            clearance = np.maximum(clearance, _size_in_points(number))
        is_upright = abs(away[1]) >= abs(away[0])
        title = Label(ruler.title, theme.text, 15, upright=bool(is_upright))
        if self.framing.home.elevation < 90:  # a slanting edge brings other numbers nearer
            clearance[0] += _SLANTED_CLEARANCE
        gap = 2 * _LABEL_GAP + float(clearance @ np.abs(away))
        labels.append(replace(_label_beyond(title, middle + tick, away, gap), if_crowded="move"))
        return lines, labels


def _size_in_points(label: Label) -> Array:
    """Give about the width and the height of a `label`."""
    size = np.array([font(label.points).getlength(label.text) + 1, _LINE_HEIGHT * label.points])
    return size if label.upright else size[::-1]


def _label_beyond(label: Label, point: Array, away: Array, gap: float) -> Sprite:
    """Put a `label` a `gap` of points from a `point`, along the screen's unit vector `away`."""
    anchor = 0.5 - 0.5 * away / np.abs(away).max() - gap * away / _size_in_points(label)
    return Sprite(label, point, (anchor[0], anchor[1]))
