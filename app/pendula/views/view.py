"""What a scene's view.py provides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.algebra.graph import stacked
from pendula.algebra.translate import translate
from pendula.codegen.cache import disk_cached
from pendula.dynamics.equations import Equations
from pendula.errors import unknown, within
from pendula.experiment.settings import ViewSettings
from pendula.views.annotations import Arc, Name
from pendula.views.camera import Framing
from pendula.views.drawables import Art, Drawable, Solid
from pendula.views.meshes import Array, placed, unit_ball
from pendula.views.picking import FINGERTIP
from pendula.views.theme import THEMES, Colour

_IN_FULL = {
    "colorwheel": "colorcet:cyclic_bgrmb_35_70_c75_n256",
    "rainbow": "colorcet:CET_R2",  # even in its steps, unlike the usual one
}

Row = Mapping[str, float]
Rows = Mapping[str, Array]


class Trail(NamedTuple):
    """A point for each row of the past. One that is not finite breaks it."""

    points: Array
    colour: Colour | None = None  # or by the speed of the body
    body: int | None = 0
    width: float = 1.0  # as a share of the usual


class Support(NamedTuple):
    """Something that holds a body by a force along one line."""

    name: str  # of that force
    body: int
    towards: Array  # the way in which a positive force acts, of (rows, 3)
    other: int | None = None  # a body that it pulls the other way
    is_stiff: bool = False  # a rod, which a torque in a joint makes push sideways too


class View:
    """Made afresh whenever a value changes. `drawables` and `framing` then depend on the moment alone."""

    framing: Framing
    radii: Array  # of the system's bodies, as they are drawn
    closeness = 0.6  # the share of the scene that a following camera sees
    is_followed = False  # by its floor, as a traveller is, so the camera must follow too
    is_bulky = False  # its bodies have shapes that would hide a fan's dots
    has_masses = True  # or `bodies` only stand for the state, and have no velocities to draw and cannot be shoved
    world = np.eye(4)  # from the system's own places to where they are drawn
    colour_key: Art | None = None
    has_sure_supports = True  # no other force has a part along them
    name_of_rest = "other forces"  # than weights and supports
    is_own_potential = False  # which `bounded` then shows

    def __init__(
        self, values: Mapping[str, Any], equations: Equations, settings: ViewSettings
    ) -> None:
        self.values, self.equations, self.settings, self.theme = (
            values,
            equations,
            settings,
            THEMES[settings.theme],
        )
        self._ridden: dict[str, Framing] = {}
        self.build()

    def build(self) -> None:
        """Make the meshes, and set `framing` and `radii`."""
        raise NotImplementedError

    def drawables(self, now: Row) -> list[Drawable]:
        raise NotImplementedError

    def trails(self, past: Rows) -> list[Trail]:
        """`past` has the same columns as `now`, oldest first. This comes after `drawables`."""
        return [Trail(self.tip(past), body=len(self.radii) - 1)]

    def arcs(self, now: Row) -> list[Arc]:
        return []

    def names(self, now: Row) -> list[Name]:
        return []

    def weights(self, rows: Row | Rows) -> Array | None:
        """An array of (..., bodies), or None if they are not known."""
        masses = [translate(body.mass) for body in self.equations.system.bodies]
        return stacked(masses, self.values, np.shape(rows["t"])) * float(self.values["g"])

    def supports(self, rows: Rows) -> list[Support]:
        """Each after any that holds its `other`."""
        return []

    def bounded(self, drawables: list[Drawable], now: Row) -> list[Drawable]:
        """With the boundary that the energy allows."""
        raise NotImplementedError

    def bodies(self, rows: Row | Rows) -> Array:
        """Where each of the system's bodies is drawn: an array of (bodies, ..., 3)."""
        raise NotImplementedError

    def skeleton(self, rows: Row | Rows) -> Array:
        """The points of a line that stands for the mechanism, in the same form."""
        return self.bodies(rows)

    def links(self, now: Row) -> Array:
        """As much of that line as `shapes` leaves out."""
        return self.skeleton(now)

    def tip(self, rows: Row | Rows) -> Array:
        """The one point that stands for a copy of the mechanism."""
        return np.asarray(self.bodies(rows)[-1])

    def markers(self, rows: Rows) -> Array:
        """The points that get a dot in each copy of a fan, the tip first: an array of (points, rows, 3)."""
        return self.tip(rows)[None]

    def shapes(self, now: Row, body: int | None = None) -> list[Solid]:
        """Solids that stand for all the bodies, or for one."""
        bodies = list(zip(self.bodies(now), self.radii, strict=True))
        if body is not None:
            return [Solid(unit_ball(), placed(bodies[body][0], scale=bodies[body][1]))]
        return [
            Solid(unit_ball(), placed(at, scale=0.8 * min(radius, self.radii[-1])))
            for at, radius in bodies
        ]

    def pick(self, now: Row, eye: Array, ray: Array) -> int | None:
        """The body that this ray points at."""
        offsets = self.bodies(now) - eye
        depths = offsets @ ray
        # In radii, of the body or of a fingertip, whichever is larger.
        misses = np.linalg.norm(np.cross(offsets, ray), axis=1) / np.maximum(
            1.3 * self.radii, FINGERTIP * depths
        )
        misses = np.where(depths > 0, misses, np.inf)
        return int(misses.argmin()) if misses.min() < 1 else None

    def framed(self, now: Row) -> Framing:
        """For a camera that is left to itself."""
        return self.followed(now) if self.is_followed else self.framing

    def followed(self, now: Row) -> Framing:
        """For a camera that keeps up with the bodies."""
        return replace(
            self.framing, bounds=self._closer, carrier=placed(self.bodies(now).mean(axis=0))
        )

    @property
    def _closer(self) -> Array:
        bounds = self.framing.bounds
        return np.asarray(self.closeness * (bounds - (bounds.min(axis=0) + bounds.max(axis=0)) / 2))

    @property
    def mounts(self) -> dict[str, str]:
        """What a camera can ride on: the titles, by what `ride` may be set to."""
        return {str(number): f"Body {number}" for number in range(1, len(self.radii) + 1)}

    def listed_mount(self, mount: str) -> str:
        """As `mounts` has it, where a body can be given in two ways."""
        return mount

    def check_mount(self, mount: str) -> None:
        if mount and self.listed_mount(mount) not in self.mounts:
            with within("ride"):
                raise unknown("body", mount, self.mounts)

    def ridden(self, mount: str, now: Row) -> Framing:
        """For a camera that rides on a body."""
        if mount not in self._ridden:
            self._ridden[mount] = self.riding_framing(mount)
        return replace(self._ridden[mount], carrier=self.mount_pose(mount, now))

    def mount_pose(self, mount: str, rows: Row | Rows) -> Array:
        """The matrix of the frame that a camera rides in."""
        return placed(self.bodies(rows)[int(mount) - 1])

    def riding_framing(self, mount: str) -> Framing:
        """In that frame."""
        return replace(self.framing, bounds=self._closer / self.closeness)

    def grip(self, now: Row, body: int, eye: Array, ray: Array) -> Callable[[Row | Rows], Array]:
        """Where the point of a body that this ray takes hold of is, in any rows."""
        return lambda rows: self.bodies(rows)[body]

    def moved_by(self, body: int) -> Sequence[str]:
        """The coordinates that dragging a body may change, if not all."""
        return ()


@cache
def palette_table(palette: str) -> Array:
    """256 colours, lowest first. cmap takes a fifth of a second to start, so they are kept on disk."""

    def make() -> list[Any]:
        from cmap import Colormap

        return [np.asarray(Colormap(_IN_FULL.get(palette, palette))(np.linspace(0, 1, 256)))[:, :3]]

    return np.asarray(disk_cached(f"palette {palette}", make)[0])


def shades(palette: str, shares: ArrayLike) -> Array:
    return np.asarray(
        palette_table(palette)[(255 * np.clip(np.nan_to_num(shares), 0, 1)).astype(int)]
    )


def ring(centre: ArrayLike, radius: float, axes: tuple[int, int], count: int = 48) -> Array:
    """Points round a circle in the plane of two axes, the first one repeated at the end."""
    turns, points = np.linspace(0, 2 * np.pi, count + 1), np.zeros((count + 1, 3))
    points[:, axes[0]], points[:, axes[1]] = np.cos(turns), np.sin(turns)
    return np.asarray(radius * points + np.asarray(centre))
