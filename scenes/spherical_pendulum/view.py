"""The sphere, resting on its plane of projection, which is the floor at z = 0.

A line from the sphere's top through the bob meets the floor at 2r·(q₁, q₂), where a marker stands.
Either the bob or that marker can be dragged.
"""

from collections.abc import Callable

import numpy as np

from pendula.views.camera import Camera, Framing
from pendula.views.drawing.drawables import Drawable, Floor, Solid, Sprite, Stroke
from pendula.views.drawing.geometry import (
    Array,
    aiming_matrix,
    circle_points,
    normalised,
    placement_matrix,
)
from pendula.views.drawing.meshes import ball_mesh, cylinder_mesh, join_meshes
from pendula.views.text import Label
from pendula.views.theme import CORAL, GREEN, PURPLE, STEEL, Colour, rgb
from pendula.views.view import FINGERTIP, Arc, NameTag, Row, Rows, Support, Trail, View, length_tag

# In radii. A marker that goes further is let out of the picture, or the sphere would be tiny.
_MAX_FRAMED_REACH = 4.2
_MARKER_HEIGHT = 0.13  # in radii
_LILAC = rgb(0xC9ABFF)  # the marker's purple is too dark to read


class SceneView(View):
    """The spherical pendulum, in a glass sphere."""

    def build(self) -> None:
        """Make the parts, and frame the sphere and as much of the floor as the marker can reach."""
        self._radius = r = self.values["r"]
        self._pivot = np.array([0, 0, r])
        self._top = np.array([0, 0, 2 * r])
        self.world = placement_matrix(self._pivot)
        bob_radius = 0.105 * r
        self.radii = np.array([bob_radius])

        self._glass = ball_mesh(self._pivot, r, PURPLE, detail=4)
        pivot = ball_mesh(self._pivot, 0.055 * r, STEEL, detail=2)
        top = ball_mesh(self._top, 0.04 * r, CORAL, detail=2)
        self._pivot_and_top = join_meshes(pivot, top)
        rod = cylinder_mesh((0, 0, 0), (0, 0, r), 0.02 * r, STEEL)
        self._arm = join_meshes(rod, ball_mesh((0, 0, r), bob_radius, GREEN))
        self._marker = cylinder_mesh((0, 0, 0), (0, 0, _MARKER_HEIGHT * r), 0.085 * r, PURPLE)
        self._guides = self._guide_circles()

        # These are in radii. The marker is the bob's projection on the floor. If it can go very
        # far, only the middle of the floor is framed.
        reach = _MAX_FRAMED_REACH if self.film_rows else self._marker_reach()
        framed_reach = max(reach, 2) + 0.1 if reach < _MAX_FRAMED_REACH else 2.6
        self._floor_radius = 2.2 * r * max(framed_reach, min(reach, _MAX_FRAMED_REACH))
        framed_floor = circle_points((0, 0, 0), r * framed_reach, (0, 1))
        bounds = np.vstack([framed_floor, self._glass.vertices[::20], 1.04 * self._top])
        self.framing = Framing(bounds, Camera(25, 27))

    def _guide_circles(self) -> Array:
        """Make one broken line of three great circles, and the equator's image on the floor."""
        planes = ((0, 1), (0, 2), (1, 2))
        circles = [circle_points(self._pivot, self._radius, axes, 96) for axes in planes]
        circles.append(circle_points((0, 0, 0), 2 * self._radius, (0, 1), 128))
        gap = np.full((1, 3), np.nan)
        return np.vstack([np.vstack([circle, gap]) for circle in circles])

    def _marker_reach(self) -> float:
        """Find the largest 2|q| that the energy and the angular momentum allow, in radii.

        With s = |q|², and per m·r², the energy is 2|q'|²/(1 + s)² - 2g/(r(1 + s)). At a given s it
        is least when all the motion goes round the axis.

        That is how far from the axis the bob's projection on the floor can get. The search ends at
        _MAX_FRAMED_REACH, or at the start if that is further out.
        """
        q1, q2, q1_dot, q2_dot = (self.values[name] for name in ("q1", "q2", "q1_dot", "q2_dot"))
        gravity = self.values["g"] / self._radius
        with np.errstate(all="ignore"):
            start_s = np.float64(q1) ** 2 + np.float64(q2) ** 2
            metric = 4 / (1 + start_s) ** 2
            energy = metric * np.hypot(q1_dot, q2_dot) ** 2 / 2 - 2 * gravity / (1 + start_s)
            angular_momentum = metric * (q1 * q2_dot - q2 * q1_dot)

            s = np.append(np.linspace(1e-4, _MAX_FRAMED_REACH**2 / 4, 400), start_s)
            least_energy = (angular_momentum * (1 + s)) ** 2 / (8 * s) - 2 * gravity / (1 + s)
            return float(2 * np.sqrt(s[least_energy <= energy].max(initial=start_s)))

    def _bob(self, rows: Row | Rows) -> Array:
        """Give the bob's position, of (..., 3), from the run's columns."""
        return np.stack([rows["x"], rows["y"], np.add(rows["z"], self._radius)], axis=-1)

    def _projected_bob(self, rows: Row | Rows) -> Array:
        """Give where the line from the top through the bob meets the floor, of (..., 3)."""
        q = np.stack([rows["q1"], rows["q2"], np.zeros_like(rows["q1"])], axis=-1)
        return np.asarray(2 * self._radius * q)

    def bodies(self, rows: Row | Rows) -> Array:
        """Give the bob in these `rows`."""
        return self._bob(rows)[None]

    def skeleton(self, rows: Row | Rows) -> Array:
        """Give the pivot and the bob in these `rows`."""
        return np.stack(np.broadcast_arrays(self._pivot, self._bob(rows)))

    def drawables(self, now: Row) -> list[Drawable]:
        """Give the sphere, the arm, the marker, the line to it and the labels, in the row `now`."""
        drawables: list[Drawable] = [
            Floor((0, 0, 0), self._floor_radius),
            Solid(self._pivot_and_top, name="pivot", shadow="none"),
            Solid(self._arm, aiming_matrix(self._pivot, self._bob(now) - self._pivot), name="arm"),
            Stroke(self._guides, (*self.theme.ink(PURPLE), 0.5), 1.4),
            Solid(self._glass, opacity=0.15, name="sphere"),
            self._label("north pole", CORAL, self._top, anchor=(-0.12, -0.1)),
        ]
        line_end = self._projected_bob(now)
        distance = np.hypot(line_end[0], line_end[1])
        if self._has_marker(now):
            drawables.append(Solid(self._marker, placement_matrix(line_end), name="marker"))
            drawables.append(self._label("bob's projection", _LILAC, line_end, anchor=(0.5, 1.5)))
        elif np.isfinite(distance):  # the bob is near the top, so end above the floor's edge
            line_end = self._top + (line_end - self._top) * self._floor_radius / distance
        drawables.append(Stroke(np.array([self._top, line_end]), (*CORAL, 0.8), 2.6))
        return drawables

    def _label(self, text: str, colour: Colour, at: Array, anchor: tuple[float, float]) -> Sprite:
        return Sprite(Label(text, self.theme.ink(colour), 15, outline=self.theme.sky), at, anchor)

    def body_solids(self, now: Row, body: int | None = None) -> list[Solid]:
        """Give the bob in the row `now`. The halo of that one `body` is round its marker too."""
        solids = super().body_solids(now, body)
        if body is not None and self._has_marker(now):
            solids.append(Solid(self._marker, placement_matrix(self._projected_bob(now))))
        return solids

    def _has_marker(self, now: Row) -> bool:
        """Say whether the marker is on the floor, and so is drawn."""
        return bool(np.linalg.norm(self._projected_bob(now)) <= self._floor_radius)

    def pick(self, now: Row, eye: Array, ray: Array) -> int | None:
        """Give 0 if the `ray` from the `eye` points at the bob or its marker, in the row `now`."""
        if self._points_at_marker(now, eye, ray):
            return 0
        return super().pick(now, eye, ray)

    def grip(self, now: Row, body: int, eye: Array, ray: Array) -> Callable[[Row | Rows], Array]:
        """Hold the marker if the `ray` from the `eye` points at it `now`, and else the `body`."""
        if self._points_at_marker(now, eye, ray):
            return self._projected_bob
        return super().grip(now, body, eye, ray)

    def _points_at_marker(self, now: Row, eye: Array, ray: Array) -> bool:
        """Say whether a ray points at the marker. Near the bottom the bob covers it, and wins."""
        if not self._has_marker(now) or super().pick(now, eye, ray) is not None:
            return False
        height = _MARKER_HEIGHT * self._radius
        offset = self._projected_bob(now) + (0, 0, height / 2) - eye
        depth = offset @ ray
        miss = np.linalg.norm(np.cross(offset, ray))
        return bool(depth > 0 and miss < max(height, FINGERTIP * depth))

    def trails(self, past: Rows) -> list[Trail]:
        """Give the marker's path through the `past` while it is on the floor, and the bob's."""
        track = self._projected_bob(past)
        is_on_floor = np.hypot(track[:, 0], track[:, 1]) < 0.8 * self._floor_radius
        track[~is_on_floor] = np.nan
        return [Trail(track, PURPLE, body=None, width=0.8), Trail(self._bob(past), GREEN)]

    def arcs(self, now: Row) -> list[Arc]:
        """Give the arm's angle from hanging down, in the row `now`."""
        angle = np.arctan2(np.hypot(now["x"], now["y"]), -now["z"])
        level = self._radius * normalised([now["x"], now["y"], 0])
        return [Arc("θ", angle, self._pivot, (0, 0, -self._radius), level)]

    def names(self, now: Row) -> list[NameTag]:
        """Name the arm's length and the bob's mass, in the row `now`."""
        bob = self._bob(now)
        length = length_tag("r", [self._pivot, bob], towards_eye=self.framing.home.axes[2])
        return [length, NameTag("m", bob, self.radii[0] * normalised(length.away))]

    def supports(self, rows: Rows) -> list[Support]:
        """Give the arm's pull on the bob, in these `rows`."""
        return [Support("tension", 0, self._pivot - self._bob(rows))]
