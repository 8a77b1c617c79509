"""The map as a plane in the 3D view, with its axes, flat or in relief."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFilter

from pendula.views.camera import Camera, Framing, Lens
from pendula.views.drawables import Drawable, Floor, Sprite, Stroke, segments
from pendula.views.map_colours import Ruler
from pendula.views.meshes import Array, Mesh, grid, unit
from pendula.views.text import Label
from pendula.views.theme import Theme

RELIEF = 0.3  # the height of the palette's top
RELIEF_SIDE = 128  # vertices


class MapPlane:
    """A place on the map is two shares from 0 to 1, across and up."""

    def __init__(self, size: tuple[int, int], flat: bool) -> None:
        ratio = float(np.clip(size[0] / size[1], 0.25, 4))
        self.half = np.array([min(ratio, 1), min(1 / ratio, 1)])
        self.heights: Array = np.zeros((2, 2))
        corners = self.point([(0, 0), (1, 0), (1, 1), (0, 1)])
        if flat:
            self.framing = Framing(corners, Camera(0, 90), (84, 62, 150, 44))
        else:  # with room for a pendulum that stands at the back
            self.framing = Framing(
                np.vstack([corners, (0, self.half[1], 0.36)]), Camera(0, 54), (84, 78, 162, 14)
            )

    def point(self, places: ArrayLike, lift: float = 0.0) -> Array:
        places = np.asarray(places, np.float64)
        last = np.array(self.heights.shape[::-1]) - 1
        column, row = np.moveaxis(np.round(np.clip(places, 0, 1) * last).astype(int), -1, 0)
        return np.concatenate(
            [(2 * places - 1) * self.half, (self.heights[row, column] + lift)[..., None]], axis=-1
        )

    def pick(self, lens: Lens, pointer: ArrayLike) -> Array | None:
        """The place under the pointer, which may be beyond the plane's edge. None above the horizon."""
        ray = lens.ray(pointer)
        if ray[2] * lens.eye[2] >= 0:
            return None
        levels = np.linspace(self.heights.max(), 0, 64)
        places = (
            (lens.eye + ray * (levels[:, None] - lens.eye[2]) / ray[2])[:, :2] / self.half + 1
        ) / 2
        inside = ((places >= 0) & (places <= 1)).all(axis=1)
        hits = np.flatnonzero(inside & (self.point(places)[:, 2] >= levels))
        return np.asarray(places[hits[0] if len(hits) else -1])

    def mesh(self, low: Array, high: Array) -> Mesh:
        """Showing the part of an image between two places in it."""
        rows, columns = self.heights.shape
        places = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), axis=-1)
        up, across = np.gradient(
            self.heights, 2 * self.half[1] / (rows - 1), 2 * self.half[0] / (columns - 1)
        )
        normals = unit(np.stack([-across, -up, np.ones_like(up)], axis=-1))
        return grid(self.point(places), normals, np.dstack([low + places * (high - low), up]))

    def outline(
        self, low: ArrayLike, high: ArrayLike, colour: tuple[float, ...], width: float
    ) -> Stroke:
        (left, bottom), (right, top) = np.asarray(low), np.asarray(high)
        corners = np.array(
            [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
        )
        sides = np.linspace(corners[:-1], corners[1:], len(self.heights), axis=1)
        points = np.concatenate([self.point(sides, 0.004), np.full((4, 1, 3), np.nan)], axis=1)
        return Stroke(points.reshape(-1, 3), colour, width)

    def axes(self, x: Ruler, y: Ruler, theme: Theme) -> list[Drawable]:
        drawables: list[Drawable] = [self.outline((0, 0), (1, 1), (*theme.text, 0.5), 1.2)]
        if self.framing.home.elevation < 90:
            drawables.append(Floor((0, 0, -0.03), 2.5))
        ticks = []
        for axis, (title, marks) in enumerate((x, y)):
            along, out = np.eye(3)[axis] * self.half[axis], -np.eye(3)[1 - axis]
            edge, anchor = out * self.half[1 - axis], (1.0, 0.5) if axis else (0.5, 1.0)
            edge[2] = (
                axis * self.heights.max()
            )  # clear of the relief, which leans outwards in perspective
            ticks.append((edge - along, edge + along))
            for share, text in marks:
                foot = edge + (2 * share - 1) * along
                ticks.append((foot, foot + 0.025 * out))
                drawables.append(Sprite(Label(text, theme.text, 13), foot + 0.04 * out, anchor))
            label = Label(title, theme.text, 15, upright=not axis or len(title) < 8)
            drawables.append(Sprite(label, edge + (0.2 if axis else 0.115) * out, anchor))
        return [*drawables, segments(ticks, (*theme.text, 0.8), 1.2)]


def relief(shares: Array) -> Array:
    """Heights from palette shares, in which what has not happened yet counts as the top."""
    levels = Image.fromarray((255 * np.nan_to_num(shares, nan=1)).astype(np.uint8))
    smooth = levels.resize((RELIEF_SIDE, RELIEF_SIDE), Image.Resampling.BILINEAR).filter(
        ImageFilter.GaussianBlur(0.7)
    )
    return RELIEF / 255 * np.asarray(smooth, np.float64)
