"""The map as a plane in the 3D view, with its axes, flat or in relief.

A *place* on the map is two fractions from 0 to 1, across and up. In the world the map lies at
z = 0, centred on the origin, and its longer side is 2 long.
"""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFilter

from pendula.views.camera import Camera, Framing, Lens
from pendula.views.drawing.drawables import Drawable, Floor, Sprite, Stroke, line_segments
from pendula.views.drawing.geometry import Array, normalised
from pendula.views.drawing.meshes import Mesh, grid_mesh
from pendula.views.text import AxisRuler, Label
from pendula.views.theme import Theme

RELIEF_HEIGHT = 0.3  # of the palette's top
RELIEF_SIDE = 128  # vertices

_MAX_ASPECT = 4  # a longer map is squeezed to this shape
_PICK_STEPS = 64  # heights at which a ray is tested against the relief
_OUTLINE_LIFT = 0.004  # above the map, which would else hide part of the line


class MapPlane:
    """The surface that a map is drawn on.

    Args:
        size: The map's width and height, in pixels.
        flat: Whether it is seen from straight above, instead of at a slant.

    Attributes:
        half_size: Half its width and half its depth, in the world.
        heights: The relief, as a grid of (rows, columns). Its owner sets it from `relief_heights`.
        framing: What the camera shows, with margins for the axes and the colour bar.
    """

    def __init__(self, size: tuple[int, int], flat: bool) -> None:
        aspect = float(np.clip(size[0] / size[1], 1 / _MAX_ASPECT, _MAX_ASPECT))
        self.half_size = np.array([min(aspect, 1), min(1 / aspect, 1)])
        self.heights: Array = np.zeros((2, 2))
        corners = self.point([(0, 0), (1, 0), (1, 1), (0, 1)])
        if flat:
            self.framing = Framing(corners, Camera(0, 90), margins=(84, 62, 150, 44))
        else:
            top_of_pendulum_at_back = (0, self.half_size[1], 0.36)
            bounds = np.vstack([corners, top_of_pendulum_at_back])
            self.framing = Framing(bounds, Camera(0, 54), margins=(84, 78, 162, 14))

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
        row_spacing = 2 * self.half_size[1] / (rows - 1)
        column_spacing = 2 * self.half_size[0] / (columns - 1)
        dz_dy, dz_dx = np.gradient(self.heights, row_spacing, column_spacing)
        normals = normalised(np.stack([-dz_dx, -dz_dy, np.ones_like(dz_dy)], axis=-1))
        # The shader reads a vertex's place in the image from its red and green, and ignores blue.
        colours = np.dstack([low + places * (high - low), dz_dy])
        return grid_mesh(self.point(places), normals, colours)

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

    def axes(self, x: AxisRuler, y: AxisRuler, theme: Theme) -> list[Drawable]:
        """Draw the map's border, its two axes, and a floor if it is seen at a slant.

        Args:
            x: The axis along the front edge.
            y: The axis along the left edge.
            theme: The picture's theme.
        """
        drawables: list[Drawable] = [self.outline((0, 0), (1, 1), (*theme.text, 0.5), 1.2)]
        if self.framing.home.elevation < 90:
            drawables.append(Floor((0, 0, -0.03), 2.5))
        lines = []
        for axis, ruler in enumerate((x, y)):
            axis_lines, labels = self._axis(axis, ruler, theme)
            lines += axis_lines
            drawables += labels
        return [*drawables, line_segments(lines, (*theme.text, 0.8), 1.2)]

    def _axis(
        self, axis: int, ruler: AxisRuler, theme: Theme
    ) -> tuple[list[tuple[Array, Array]], list[Sprite]]:
        """Give the ends of the lines of axis 0 (x) or 1 (y), and its labels.

        The lines are the axis itself and the `ruler`'s ticks. x lies along the map's front edge,
        and y along its left edge.
        """
        other_axis = 1 - axis
        half_length = np.eye(3)[axis] * self.half_size[axis]
        outwards = -np.eye(3)[other_axis]
        middle = outwards * self.half_size[other_axis]
        if axis == 0:
            anchor = (0.5, 1.0)
            title_distance = 0.115
            is_title_upright = True
        else:
            anchor = (1.0, 0.5)
            title_distance = 0.2
            is_title_upright = len(ruler.title) < 8
            middle[2] = self.heights.max()  # clear of the relief, which perspective leans outwards

        lines = [(middle - half_length, middle + half_length)]
        labels = []
        for fraction, text in ruler.ticks:
            foot = middle + (2 * fraction - 1) * half_length
            lines.append((foot, foot + 0.025 * outwards))
            labels.append(Sprite(Label(text, theme.text, 13), foot + 0.04 * outwards, anchor))
        title = Label(ruler.title, theme.text, 15, upright=is_title_upright)
        labels.append(Sprite(title, middle + title_distance * outwards, anchor))
        return lines, labels


def relief_heights(fractions: Array) -> Array:
    """Make a smooth grid of heights from each pixel's `fractions` of the way along the palette.

    A pixel whose event has not yet happened counts as the top.
    """
    grey = Image.fromarray((255 * np.nan_to_num(fractions, nan=1)).astype(np.uint8))
    resized = grey.resize((RELIEF_SIDE, RELIEF_SIDE), Image.Resampling.BILINEAR)
    smooth = resized.filter(ImageFilter.GaussianBlur(0.7))
    return RELIEF_HEIGHT / 255 * np.asarray(smooth, np.float64)
