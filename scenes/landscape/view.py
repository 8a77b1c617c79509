"""A round piece of the surface, large enough for all that the particle's energy allows, or else following it."""

import numpy as np
from scipy import ndimage

from pendula.algebra.graph import evaluate
from pendula.render.camera import Camera, Framing
from pendula.render.drawables import Drawable, Floor, Solid, Sprite, Stroke, Terrain, arrow, round_step, trail
from pendula.render.meshes import Array, ball, grid, placed, unit
from pendula.render.text import Label
from pendula.render.theme import AMBER, CORAL, SKY, WHITE
from pendula.render.view import Row, Rows, View, shades

RINGS, SPOKES = 44, 140
INNER = 0.86  # the share of the radius within which the particle stays


class SceneView(View):
    """Drawn about the piece's centre, so that a particle that slides far away loses no precision."""

    def build(self) -> None:
        self.home, self.radius = self.extent()
        self.size = 0.036 * self.radius
        self.radii = np.array([self.size])
        self.ball = ball((0, 0, 0), self.size, WHITE)
        self.shape(self.home)

    def surface(self, x: Array, y: Array) -> list[Array]:
        """The height and its two slopes."""
        wanted = [self.equations.columns["z"], self.equations.drawn["slope_x"], self.equations.drawn["slope_y"]]
        return [np.broadcast_to(each, x.shape) for each in evaluate(wanted, {**self.values, "x": x, "y": y})]

    def extent(self) -> tuple[Array, float]:
        values = self.values
        start = np.array([values["x"], values["y"]])
        (energy,) = evaluate([self.equations.energy], values)
        scale = max(float(np.hypot(*start)), 0.5)
        for reach in (2.5 * scale, 6 * scale):
            x, y = np.meshgrid(*(middle + np.linspace(-reach, reach, 121) for middle in start))
            allowed = values["m"] * values["g"] * self.surface(x, y)[0] <= energy
            allowed[59:62, 59:62] = True
            regions, _ = ndimage.label(allowed)
            region = regions == regions[60, 60]
            if region.sum() == region[1:-1, 1:-1].sum():  # it does not reach the edge
                points = np.column_stack([x[region], y[region]])
                centre = (points.min(axis=0) + points.max(axis=0)) / 2
                return centre, max(float(np.hypot(*(points - centre).T).max() + reach / 60) / INNER, 0.5 * scale)
        return np.zeros(2), max(1.3 * scale, 2.5)

    def shape(self, centre: Array) -> None:
        radii, turns = np.meshgrid(np.linspace(0, self.radius, RINGS + 1), np.linspace(0, 2 * np.pi, SPOKES + 1))
        x, y = radii * np.cos(turns), radii * np.sin(turns)
        z, slope_x, slope_y = self.surface(centre[0] + x, centre[1] + y)
        heights = z[np.isfinite(z)] if np.isfinite(z).any() else np.zeros(1)
        low, high = np.percentile(heights, (8, 92))
        spare = max(high - low, 0.3 * self.radius)  # a bottomless well is cut off
        low, high = max(heights.min(), low - spare), min(heights.max(), high + spare)
        self.centre, self.origin = centre, np.array([*centre, low])
        points = np.stack([x, y, np.clip(z, low, high) - low], axis=-1)
        normals = unit(np.clip(np.stack([-slope_x, -slope_y, np.ones_like(z)], axis=-1), -1e9, 1e9))
        colours = shades("viridis", 0.12 + 0.8 * points[..., 2] / (high - low or 1))
        self.mesh, self.rim = grid(points, normals, colours), points[:, -1]
        self.contours, self.ground = round_step(high - low, 16), -0.1 * self.radius
        outline = self.mesh.vertices[::7]
        self.framing = Framing(
            np.vstack([outline, outline + (0, 0, 0.12 * self.radius)]), Camera(24, 44), (24, 56, 24, 10)
        )

    def resting(self, rows: Row | Rows, lift: float) -> tuple[Array, Array]:
        """The particle's place, lifted off the surface, and the surface's normal."""
        normal = unit(
            np.stack([np.negative(rows["slope_x"]), np.negative(rows["slope_y"]), np.ones_like(rows["x"])], axis=-1)
        )
        return np.stack([rows["x"], rows["y"], rows["z"]], axis=-1) - self.origin + lift * normal, normal

    def bodies(self, rows: Row | Rows) -> Array:
        return self.resting(rows, self.size)[0][None]

    def drawables(self, now: Row, past: Rows) -> list[Drawable]:
        away = np.array([now["x"], now["y"]]) - self.home
        centre = self.home + unit(away) * max(0, float(np.hypot(*away)) - INNER * self.radius)
        if (centre != self.centre).any():
            self.shape(centre)
        place, normal = self.resting(now, self.size)
        track = self.resting(past, 0.3 * self.size)[0]
        track[np.hypot(track[:, 0], track[:, 1]) > self.radius] = np.nan

        # Arrows grow in proportion while short, and level off before they leave the picture.
        gravity, longest = abs(self.values["g"]) or 1.0, 0.42 * self.radius
        velocity = np.array([now["x_dot"], now["y_dot"], now["z_dot"]]) / np.sqrt(gravity * self.radius)
        force = now["normal_force"] / (self.values["m"] * gravity)
        force_colour = SKY if force >= 0 else CORAL
        return [
            Floor((0, 0, self.ground), 2.1 * self.radius, [((0, 0, 0), (0, 0, 0), 0.8 * self.radius)]),
            Terrain(self.mesh, self.contours, (*place, self.size)),
            Stroke(self.rim, (*self.theme.text, 0.55), 1.6),
            Solid(self.ball, placed(place)),
            *trail(track, (1.0, 0.93, 0.8)),
            *arrow(place, longest * velocity / np.hypot(1, np.linalg.norm(velocity)), 0.24 * self.size, AMBER),
            *arrow(place, longest * normal * abs(force) / np.hypot(2, force), 0.24 * self.size, force_colour),
            Sprite(Label("→ velocity", AMBER), (0.02, 0.055), (0, 0)),
            Sprite(Label("→ normal force" + ("" if force >= 0 else " (negative)"), force_colour), (0.02, 0.02), (0, 0)),
        ]
