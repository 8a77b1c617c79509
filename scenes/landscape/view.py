"""A round patch of the surface, with the particle on it as a ball.

The patch is large enough for all that the particle's energy allows. If that has no bound, the patch
grows to hold the particle, so that a saddle or a hill stays in sight. But where the surface goes on
alike, as a plane or an egg crate does, the patch follows the particle instead. It is drawn about
its own centre and at one size, so that a particle that slides far away loses no precision.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pendula.algebra.graph import evaluate
from pendula.views.camera import Camera, Framing
from pendula.views.drawing.drawables import (
    Drawable,
    Floor,
    Solid,
    Sprite,
    Stroke,
    Terrain,
    arrow_solids,
)
from pendula.views.drawing.geometry import Array, normalised, placement_matrix
from pendula.views.drawing.meshes import ball_mesh, grid_mesh
from pendula.views.overlays.trails import ColourKey
from pendula.views.text import Label, round_step
from pendula.views.theme import AMBER, CORAL, SKY, WHITE
from pendula.views.view import NameTag, Row, Rows, Support, Trail, View

# The patch's mesh.
_RINGS = 44
_SPOKES = 140

# As fractions of the patch's radius.
_INNER_RADIUS = 0.86  # within which the particle stays
_MAX_RELIEF = 0.9  # a taller surface has its heights scaled down

_FAR = 4  # radii of the patch, at which the surface is compared with the patch's own
_ALIKE = 1.5  # two reliefs are alike if neither is more than so many times the other
_SEARCH_STEPS = 60  # each way from the start, of the grid on which the reachable region is found
_PALE_TRAIL = (1.0, 0.93, 0.8)


class _Patch(NamedTuple):
    """A circle in x and y."""

    centre: Array
    radius: float


class SceneView(View):
    """The landscape."""

    is_own_potential = True

    def build(self) -> None:
        """Choose the patch, and make its mesh."""
        self._first_centre, self._radius = self._first_patch()
        self._ball_radius = 0.036 * self._radius
        self.radii = np.array([self._ball_radius])
        self._ball_mesh = ball_mesh((0, 0, 0), self._ball_radius, WHITE)
        self._follows = self._goes_on_alike()
        self._move_patch(_Patch(self._first_centre, self._radius))

    def _height_and_gradient(self, x: Array, y: Array) -> list[Array]:
        """Evaluate z, ∂z/∂x and ∂z/∂y on a grid, by the system's own formulas."""
        drawn = self.equations.drawn
        formulas = [self.equations.columns["z"], drawn["slope_x"], drawn["slope_y"]]
        results = evaluate(formulas, {**self.values, "x": x, "y": y})
        return [np.broadcast_to(result, x.shape) for result in results]

    def _first_patch(self) -> _Patch:
        """Find the circle to draw the surface in: round all that the particle can reach.

        A near search is tried, and then a wider one. If the particle can leave both, the circle is
        round the origin.
        """
        if self.film_rows:
            start = np.array([self.film_rows["x"][0], self.film_rows["y"][0]])
        else:
            start = np.array([self.values["x"], self.values["y"]])
        scale = max(float(np.hypot(*start)), 0.5)
        for search_reach in (2.5 * scale, 6 * scale):
            points = self._reachable_points(start, search_reach)
            if points is not None:
                centre = (points.min(axis=0) + points.max(axis=0)) / 2
                grid_step = search_reach / _SEARCH_STEPS
                reach = float(np.hypot(*(points - centre).T).max() + grid_step)
                return _Patch(centre, max(reach / _INNER_RADIUS, 0.5 * scale))
        return _Patch(np.zeros(2), max(1.3 * scale, 2.5))

    def _reachable_points(self, start: Array, search_reach: float) -> Array | None:
        """Flood a grid from the start, as high as the energy allows, or take a film's own paths.

        `start` is (x, y), and the grid runs `search_reach` each way from it.

        Returns:
            The flooded points, of (points, 2), or None if they reach the grid's edge.
        """
        if self.film_rows:
            paths = np.column_stack([self.film_rows["x"], self.film_rows["y"]])
            return paths if (np.abs(paths - start) < search_reach).all() else None
        offsets = np.linspace(-search_reach, search_reach, 2 * _SEARCH_STEPS + 1)
        x, y = np.meshgrid(start[0] + offsets, start[1] + offsets)
        z, _, _ = self._height_and_gradient(x, y)
        (energy,) = evaluate([self.equations.energy], self.values)
        is_allowed = self.values["m"] * self.values["g"] * z <= energy
        # A start from rest is on the very boundary, so its neighbours are let in too.
        round_start = slice(_SEARCH_STEPS - 1, _SEARCH_STEPS + 2)
        is_allowed[round_start, round_start] = True

        regions, _ = ndimage.label(is_allowed)
        is_flooded = regions == regions[_SEARCH_STEPS, _SEARCH_STEPS]
        if is_flooded.sum() > is_flooded[1:-1, 1:-1].sum():
            return None
        return np.column_stack([x[is_flooded], y[is_flooded]])

    def _goes_on_alike(self) -> bool:
        """Say whether the far surface is like the first patch's somewhere, and nowhere plunges."""
        angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
        shifts = _FAR * np.append(0, np.exp(1j * angles))  # as x + iy, with the first patch first
        disc = np.outer(np.linspace(0, 1, 12), np.exp(2j * np.pi * np.arange(24) / 24)).ravel()
        points = complex(*self._first_centre) + self._radius * np.add.outer(shifts, disc)
        z, _, _ = self._height_and_gradient(points.real, points.imag)
        with np.errstate(all="ignore"):
            lows = np.fmin.reduce(z, axis=1)
            highs = np.fmax.reduce(z, axis=1)
            reliefs = highs - lows
            is_steeper = reliefs > _ALIKE * reliefs[0]
            is_alike = ~is_steeper & (_ALIKE * reliefs >= reliefs[0])
            plunges = is_steeper & (highs < lows[0])
        return bool(is_alike[1:].any() and not plunges.any())

    def _move_patch(self, patch: _Patch) -> None:
        """Make the mesh of a `patch` of the surface, with its colours and framing.

        This also sets `world`, the transform that takes its centre and its lowest height to the
        origin, shrinks it to the first patch's size, and scales down the heights of a tall surface.
        """
        radii, angles = np.meshgrid(
            np.linspace(0, self._radius, _RINGS + 1), np.linspace(0, 2 * np.pi, _SPOKES + 1)
        )
        x = radii * np.cos(angles)
        y = radii * np.sin(angles)
        centre_x, centre_y = patch.centre
        shrink = self._radius / patch.radius
        z, dz_dx, dz_dy = self._height_and_gradient(centre_x + x / shrink, centre_y + y / shrink)
        low, high = self._shown_heights(z, patch.radius)
        z_scale = min(1, _MAX_RELIEF * patch.radius / ((high - low) or 1e-300))

        self._patch = patch
        self._z_scale = z_scale
        self._scales = shrink * np.array([1, 1, z_scale])
        self.world = placement_matrix(-self._scales * (centre_x, centre_y, low), scale=self._scales)
        self.colour_key = ColourKey("Height (m)", "viridis", low, high, self.theme)

        # Where the surface is cut off, it is level.
        points = np.stack([x, y, self._scales[2] * (np.clip(z, low, high) - low)], axis=-1)
        is_shown = (low <= z) & (z <= high)
        gradient_x, gradient_y = z_scale * is_shown * np.nan_to_num([dz_dx, dz_dy])
        upwards = np.stack([-gradient_x, -gradient_y, np.ones_like(z)], axis=-1)
        normals = normalised(np.clip(upwards, -1e9, 1e9))
        self._mesh = grid_mesh(points, normals, self.colour_key.colours(z))
        self._rim = points[:, -1]
        self._contour_step = self._scales[2] * round_step(high - low, 16)

        outline = self._mesh.vertices[::7]
        with_headroom = np.vstack([outline, outline + (0, 0, 0.12 * self._radius)])
        self.framing = Framing(with_headroom, Camera(24, 44), margins=(24, 56, 24, 10))

    def _shown_heights(self, z: Array, radius: float) -> tuple[float, float]:
        """Choose the lowest and highest `z` to show in a patch of some `radius`.

        A bottomless well or a spike is cut off.
        """
        heights = z[np.isfinite(z)]
        if len(heights) == 0:
            heights = np.zeros(1)
        usual_low, usual_high = np.percentile(heights, (8, 92))
        spare = max(usual_high - usual_low, 0.3 * radius)
        return max(heights.min(), usual_low - spare), min(heights.max(), usual_high + spare)

    def _normals(self, rows: Row | Rows, z_scale: float) -> Array:
        """Give the surface's upward normal at the particle, with heights scaled by `z_scale`."""
        x = -z_scale * np.asarray(rows["slope_x"])
        y = -z_scale * np.asarray(rows["slope_y"])
        return normalised(np.stack([x, y, np.ones_like(rows["x"])], axis=-1))

    def _resting_centre(self, rows: Row | Rows, radius: float) -> Array:
        """Give the centre of a ball of this radius, on the drawn surface at the particle."""
        scaled = self._scales * np.stack([rows["x"], rows["y"], rows["z"]], axis=-1)
        # The last column of `world` is the shift from true positions to drawn ones.
        contact = scaled + self.world[:3, 3]
        return np.asarray(contact + radius * self._normals(rows, self._z_scale))

    def bodies(self, rows: Row | Rows) -> Array:
        """Give the ball's centre in these `rows`."""
        return self._resting_centre(rows, self._ball_radius)[None]

    def drawables(self, now: Row) -> list[Drawable]:
        """Give the patch, the ball and its arrows in the row `now`. The patch moves if it must."""
        self._hold_particle(now)
        position = self._resting_centre(now, self._ball_radius)
        ball = Solid(self._ball_mesh, placement_matrix(position), name="ball", shadow="none")
        ground = Solid(self._mesh, name="ground", shadow="still")
        drawables: list[Drawable] = [
            Floor((0, 0, -0.1 * self._radius), 2.1 * self._radius),
            Terrain(ground, self._contour_step, ball=(*position, self._ball_radius)),
            Stroke(self._rim, (*self.theme.text, 0.55), 1.6),
            ball,
            replace(ball, opacity=0.3, depth="front"),  # so that it shows from behind a hill
        ]
        if self._z_scale < 1:
            label = Label(f"Heights are drawn × {self._z_scale:.2g}", self.theme.text)
            drawables.append(Sprite(label, at=(0.5, 0.02), anchor=(0.5, 0)))
        if not self.settings.free_body:  # which has arrows of its own
            drawables += self._arrows(now, position)
        return drawables

    def _hold_particle(self, now: Row) -> None:
        """Move or grow the first patch, just enough to hold the particle."""
        offset = np.array([now["x"], now["y"]]) - self._first_centre
        overshoot = max(0, float(np.hypot(*offset)) - _INNER_RADIUS * self._radius)
        patch = _Patch(self._first_centre, self._radius + overshoot / _INNER_RADIUS)
        if self._follows:
            patch = _Patch(self._first_centre + normalised(offset) * overshoot, self._radius)
        if patch.radius != self._patch.radius or (patch.centre != self._patch.centre).any():
            self._move_patch(patch)

    def _arrows(self, now: Row, position: Array) -> list[Drawable]:
        """Draw the velocity and the normal force, with their legend.

        They grow in proportion while they are short, and level off before they leave the picture.

        Both start at `position`, the ball's centre as it is drawn.
        """
        gravity = abs(self.values["g"]) or 1.0
        max_length = 0.42 * self._radius
        shaft_radius = 0.24 * self._ball_radius

        velocity = np.array([now["x_dot"], now["y_dot"], self._z_scale * now["z_dot"]])
        velocity /= np.sqrt(gravity * self._patch.radius)  # a usual speed on such a surface
        velocity_arrow = max_length * velocity / np.hypot(1, np.linalg.norm(velocity))

        force = now["normal_force"] / (self.values["m"] * gravity)  # in weights
        normal = self._normals(now, self._z_scale)
        force_arrow = max_length * normal * abs(force) / np.hypot(2, force)
        if force >= 0:
            force_colour = SKY
            force_text = "→ normal force"
        else:
            force_colour = CORAL
            force_text = "→ normal force (negative)"
        return [
            *arrow_solids(position, velocity_arrow, shaft_radius, AMBER),
            *arrow_solids(position, force_arrow, shaft_radius, force_colour),
            Sprite(Label("→ velocity", self.theme.ink(AMBER)), at=(0.02, 0.02), anchor=(0, -1.3)),
            Sprite(Label(force_text, self.theme.ink(force_colour)), at=(0.02, 0.02), anchor=(0, 0)),
        ]

    def trails(self, past: Rows) -> list[Trail]:
        """Give the particle's path through the `past`, just above the patch."""
        track = self._resting_centre(past, 0.3 * self._ball_radius)
        track[np.hypot(track[:, 0], track[:, 1]) > self._radius] = np.nan
        return [Trail(track, CORAL if self.theme.is_light else _PALE_TRAIL)]

    def names(self, now: Row) -> list[NameTag]:
        """Name the mass, on the right of the ball in the row `now`."""
        right, _, _ = self.framing.home.axes
        return [NameTag("m", self.bodies(now)[0], self._ball_radius * right)]

    def supports(self, rows: Rows) -> list[Support]:
        """Give the surface's push in these `rows`, along its true normal and not the drawn one."""
        return [Support("normal force", 0, self._normals(rows, z_scale=1))]

    def with_energy_boundary(self, drawables: list[Drawable], now: Row) -> list[Drawable]:
        """Mark on the terrain, among the `drawables`, the height that the energy `now` allows."""
        weight = self.values["m"] * self.values["g"]
        if weight <= 0:  # then no height is out of reach
            return drawables
        # The height E / mg, scaled and shifted as the surface is drawn.
        bound = self._scales[2] * now["energy"] / weight + self.world[2, 3]
        marked: list[Drawable] = []
        for drawable in drawables:
            if isinstance(drawable, Terrain):
                drawable = replace(drawable, bound=bound)
            marked.append(drawable)
        return marked
