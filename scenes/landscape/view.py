"""A round piece of the surface, large enough for all that the particle's energy allows, or else following it."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from pendula.algebra.graph import evaluate
from pendula.views.annotations import Name
from pendula.views.camera import Camera, Framing
from pendula.views.drawables import (
    Drawable,
    Floor,
    Solid,
    Sprite,
    Stroke,
    Terrain,
    arrow,
    round_step,
)
from pendula.views.meshes import Array, ball, grid, placed, unit
from pendula.views.text import Label
from pendula.views.theme import AMBER, CORAL, SKY, WHITE
from pendula.views.trails import ColourKey
from pendula.views.view import Row, Rows, Support, Trail, View

RINGS, SPOKES = 44, 140
INNER = 0.86  # the share of the radius within which the particle stays
TALLEST = 0.9  # the relief, in radii, beyond which heights are scaled down


class SceneView(View):
    """Drawn about the piece's centre, so that a particle that slides far away loses no precision."""

    is_own_potential = True

    def build(self) -> None:
        self.home, self.radius = self.extent()
        self.size = 0.036 * self.radius
        self.radii = np.array([self.size])
        self.ball = ball((0, 0, 0), self.size, WHITE)
        self.shape(self.home)

    def surface(self, x: Array, y: Array) -> list[Array]:
        """The height and its two slopes."""
        wanted = [
            self.equations.columns["z"],
            self.equations.drawn["slope_x"],
            self.equations.drawn["slope_y"],
        ]
        return [
            np.broadcast_to(each, x.shape)
            for each in evaluate(wanted, {**self.values, "x": x, "y": y})
        ]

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
                return centre, max(
                    float(np.hypot(*(points - centre).T).max() + reach / 60) / INNER, 0.5 * scale
                )
        return np.zeros(2), max(1.3 * scale, 2.5)

    def shape(self, centre: Array) -> None:
        radii, turns = np.meshgrid(
            np.linspace(0, self.radius, RINGS + 1), np.linspace(0, 2 * np.pi, SPOKES + 1)
        )
        x, y = radii * np.cos(turns), radii * np.sin(turns)
        z, slope_x, slope_y = self.surface(centre[0] + x, centre[1] + y)
        heights = z[np.isfinite(z)] if np.isfinite(z).any() else np.zeros(1)
        low, high = np.percentile(heights, (8, 92))
        spare = max(high - low, 0.3 * self.radius)  # a bottomless well is cut off
        low, high = max(heights.min(), low - spare), min(heights.max(), high + spare)
        self.lift = min(
            1, float(f"{TALLEST * self.radius / (high - low or 1e-300):.2g}")
        )  # of drawn heights to true
        self.centre, self.world = (
            centre,
            placed(-np.array([*centre, low * self.lift]), scale=(1, 1, self.lift)),
        )
        points = np.stack([x, y, self.lift * (np.clip(z, low, high) - low)], axis=-1)
        slopes = self.lift * ((low <= z) & (z <= high)) * np.nan_to_num([slope_x, slope_y])
        normals = unit(np.clip(np.stack([*-slopes, np.ones_like(z)], axis=-1), -1e9, 1e9))
        self.colour_key = ColourKey("Height (m)", "viridis", low, high, self.theme)
        self.mesh, self.rim = grid(points, normals, self.colour_key.colours(z)), points[:, -1]
        self.contours, self.ground = self.lift * round_step(high - low, 16), -0.1 * self.radius
        outline = self.mesh.vertices[::7]
        self.framing = Framing(
            np.vstack([outline, outline + (0, 0, 0.12 * self.radius)]),
            Camera(24, 44),
            (24, 56, 24, 10),
        )

    def normals(self, rows: Row | Rows, lift: float) -> Array:
        slopes = [-lift * np.asarray(rows[name]) for name in ("slope_x", "slope_y")]
        return unit(np.stack([*slopes, np.ones_like(rows["x"])], axis=-1))

    def resting(self, rows: Row | Rows, radius: float) -> Array:
        """The centre of a ball that rests on the surface as it is drawn."""
        place = (
            np.stack([rows["x"], rows["y"], np.multiply(rows["z"], self.lift)], axis=-1)
            + self.world[:3, 3]
        )
        return np.asarray(place + radius * self.normals(rows, self.lift))

    def bodies(self, rows: Row | Rows) -> Array:
        return self.resting(rows, self.size)[None]

    def trails(self, past: Rows) -> list[Trail]:
        track = self.resting(past, 0.3 * self.size)
        track[np.hypot(track[:, 0], track[:, 1]) > self.radius] = np.nan
        return [Trail(track, CORAL if self.theme.is_light else (1.0, 0.93, 0.8))]

    def names(self, now: Row) -> list[Name]:
        return [Name("m", self.bodies(now)[0], self.size * self.framing.home.axes[0])]

    def supports(self, rows: Rows) -> list[Support]:
        return [Support("normal force", 0, self.normals(rows, 1))]

    def bounded(self, drawables: list[Drawable], now: Row) -> list[Drawable]:
        if (weight := self.values["m"] * self.values["g"]) <= 0:  # then no height is out of reach
            return drawables
        bound = self.lift * now["energy"] / weight + self.world[2, 3]
        return [
            replace(each, bound=bound) if isinstance(each, Terrain) else each for each in drawables
        ]

    def drawables(self, now: Row) -> list[Drawable]:
        away = np.array([now["x"], now["y"]]) - self.home
        centre = self.home + unit(away) * max(0, float(np.hypot(*away)) - INNER * self.radius)
        if (centre != self.centre).any():
            self.shape(centre)
        place = self.resting(now, self.size)
        ball = Solid(self.ball, placed(place), shadow="none")
        drawables: list[Drawable] = [
            Floor((0, 0, self.ground), 2.1 * self.radius),
            Terrain(Solid(self.mesh, shadow="still"), self.contours, (*place, self.size)),
            Stroke(self.rim, (*self.theme.text, 0.55), 1.6),
            ball,
            replace(ball, opacity=0.3, depth="front"),  # so that it shows from behind a hill
        ]
        if self.lift < 1:
            drawables.append(
                Sprite(
                    Label(f"Heights are drawn × {self.lift:g}", self.theme.text),
                    (0.5, 0.02),
                    (0.5, 0),
                )
            )
        return drawables if self.settings.free_body else drawables + self.arrows(now, place)

    def arrows(self, now: Row, place: Array) -> list[Drawable]:
        """They grow in proportion while short, and level off before they leave the picture."""
        gravity, longest = abs(self.values["g"]) or 1.0, 0.42 * self.radius
        velocity = np.array([now["x_dot"], now["y_dot"], self.lift * now["z_dot"]]) / np.sqrt(
            gravity * self.radius
        )
        force, normal = (
            now["normal_force"] / (self.values["m"] * gravity),
            self.normals(now, self.lift),
        )
        colour, words = (
            (SKY, "→ normal force") if force >= 0 else (CORAL, "→ normal force (negative)")
        )
        return [
            *arrow(
                place,
                longest * velocity / np.hypot(1, np.linalg.norm(velocity)),
                0.24 * self.size,
                AMBER,
            ),
            *arrow(
                place, longest * normal * abs(force) / np.hypot(2, force), 0.24 * self.size, colour
            ),
            Sprite(Label("→ velocity", self.theme.ink(AMBER)), (0.02, 0.02), (0, -1.3)),
            Sprite(Label(words, self.theme.ink(colour)), (0.02, 0.02), (0, 0)),
        ]
