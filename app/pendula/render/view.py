"""What a scene's view.py provides."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from cmap import Colormap
from numpy.typing import ArrayLike

from pendula.mechanics.equations import Equations
from pendula.render.camera import Framing
from pendula.render.drawables import Drawable
from pendula.render.meshes import Array
from pendula.render.theme import Theme

_IN_FULL = {"rainbow": "colorcet:CET_R2"}  # even in its steps, unlike the usual one

Row = Mapping[str, float]
Rows = Mapping[str, Array]


class View:
    """Made afresh whenever a value changes. `drawables` and `framing` then depend on the moment alone."""

    framing: Framing
    radii: Array  # of the system's bodies, as they are drawn
    closeness = 0.6  # the share of the scene that a following camera sees

    def __init__(self, values: Mapping[str, Any], equations: Equations, theme: Theme) -> None:
        self.values, self.equations, self.theme = values, equations, theme
        self.build()

    def build(self) -> None:
        """Make the meshes, and set `framing` and `radii`."""
        raise NotImplementedError

    def drawables(self, now: Row, past: Rows) -> list[Drawable]:
        """`past` is the trail: the same columns as `now`, oldest first, ending with it."""
        raise NotImplementedError

    def bodies(self, rows: Row | Rows) -> Array:
        """Where each of the system's bodies is drawn: an array of (bodies, ..., 3)."""
        raise NotImplementedError

    def skeleton(self, rows: Row | Rows) -> Array:
        """The points of a line that stands for the mechanism, in the same form."""
        return self.bodies(rows)

    def grip(self, now: Row, body: int, eye: Array, ray: Array) -> Callable[[Row | Rows], Array]:
        """Where the point of a body that this ray takes hold of is, in any rows."""
        return lambda rows: self.bodies(rows)[body]

    def moved_by(self, body: int) -> Sequence[str]:
        """The coordinates that dragging a body may change, if not all."""
        return ()


@cache
def palette_table(palette: str) -> Array:
    """256 colours, lowest first."""
    return np.asarray(Colormap(_IN_FULL.get(palette, palette))(np.linspace(0, 1, 256)))[:, :3]


def shades(palette: str, shares: ArrayLike) -> Array:
    return np.asarray(palette_table(palette)[(255 * np.clip(np.nan_to_num(shares), 0, 1)).astype(int)])


def ring(centre: ArrayLike, radius: float, axes: tuple[int, int], count: int = 48) -> Array:
    """Points round a circle in the plane of two axes, the first one repeated at the end."""
    turns, points = np.linspace(0, 2 * np.pi, count + 1), np.zeros((count + 1, 3))
    points[:, axes[0]], points[:, axes[1]] = np.cos(turns), np.sin(turns)
    return np.asarray(radius * points + np.asarray(centre))
