"""The sphere resting on its plane of projection, which is z = 0 here."""

import numpy as np

from pendula.views.annotations import Arc, Name, beside
from pendula.views.camera import Camera, Framing
from pendula.views.drawables import Drawable, Floor, Solid, Stroke
from pendula.views.meshes import Array, aimed, ball, cylinder, joined, placed, unit
from pendula.views.theme import CORAL, GREEN, PURPLE, STEEL
from pendula.views.view import Row, Rows, Support, Trail, View, ring

FARTHEST_FRAMED = (
    4.2  # radii. A marker that goes further is let out of the picture, or the sphere would be tiny.
)


class SceneView(View):
    def build(self) -> None:
        r = self.r = self.values["r"]
        self.pivot, self.pole = np.array([0, 0, r]), np.array([0, 0, 2 * r])
        self.world = placed(self.pivot)
        self.radii = np.array([0.105 * r])
        self.glass = ball(self.pivot, r, PURPLE, detail=4)
        self.fixed = joined(
            ball(self.pivot, 0.055 * r, STEEL, 2), ball(self.pole, 0.04 * r, CORAL, 2)
        )
        self.arm = joined(
            cylinder((0, 0, 0), (0, 0, r), 0.02 * r, STEEL), ball((0, 0, r), 0.105 * r, GREEN)
        )
        self.marker = cylinder((0, 0, 0), (0, 0, 0.13 * r), 0.085 * r, PURPLE)

        gap = np.full((1, 3), np.nan)
        circles = [ring(self.pivot, r, axes, 96) for axes in ((0, 1), (0, 2), (1, 2))]
        circles.append(ring((0, 0, 0), 2 * r, (0, 1), 128))  # the equator's image
        self.guides = np.vstack([part for circle in circles for part in (circle, gap)])

        reach = self.marker_reach()
        framed = r * (max(reach, 2) + 0.1 if reach < FARTHEST_FRAMED else 2.6)
        self.edge = 2.2 * max(framed, r * min(reach, FARTHEST_FRAMED))
        bounds = np.vstack(
            [ring((0, 0, 0), framed, (0, 1)), self.glass.vertices[::20], [1.04 * self.pole]]
        )
        self.framing = Framing(bounds, Camera(25, 27))

    def marker_reach(self) -> float:
        """How far out the marker can go, in radii: the largest 2|q| that energy and angular momentum allow."""
        q1, q2, v1, v2, g = (self.values[name] for name in ("q1", "q2", "q1_dot", "q2_dot", "g"))
        with np.errstate(all="ignore"):
            start = np.float64(q1) ** 2 + np.float64(q2) ** 2
            s = np.append(np.linspace(1e-4, FARTHEST_FRAMED**2 / 4, 400), start)
            stretch = 4 / (1 + start) ** 2
            energy = stretch * np.hypot(v1, v2) ** 2 / 2 - 2 * g / self.r / (1 + start)
            least = (stretch * (q1 * v2 - q2 * v1) * (1 + s)) ** 2 / (8 * s) - 2 * g / self.r / (
                1 + s
            )
            return float(2 * np.sqrt(s[least <= energy].max(initial=start)))

    def bob(self, rows: Row | Rows) -> Array:
        return np.stack([rows["x"], rows["y"], np.add(rows["z"], self.r)], axis=-1)

    def bodies(self, rows: Row | Rows) -> Array:
        return self.bob(rows)[None]

    def skeleton(self, rows: Row | Rows) -> Array:
        return np.stack(np.broadcast_arrays(self.pivot, self.bob(rows)))

    def landing(self, rows: Row | Rows) -> Array:
        """Where the line from the pole through the bob meets the plane."""
        return np.asarray(
            2 * self.r * np.stack([rows["q1"], rows["q2"], np.zeros_like(rows["q1"])], axis=-1)
        )

    def trails(self, past: Rows) -> list[Trail]:
        track = self.landing(past)
        track[~(np.hypot(track[:, 0], track[:, 1]) < 0.8 * self.edge)] = np.nan
        return [Trail(track, PURPLE, None, 0.8), Trail(self.bob(past), GREEN)]

    def arcs(self, now: Row) -> list[Arc]:
        out = self.r * unit([now["x"], now["y"], 0])
        return [
            Arc(
                "θ",
                np.arctan2(np.hypot(now["x"], now["y"]), -now["z"]),
                self.pivot,
                (0, 0, -self.r),
                out,
            )
        ]

    def names(self, now: Row) -> list[Name]:
        length = beside("r", [self.pivot, bob := self.bob(now)], self.framing.home.axes[2])
        return [length, Name("m", bob, self.radii[0] * unit(length.away))]

    def supports(self, rows: Rows) -> list[Support]:
        return [Support("tension", 0, self.pivot - self.bob(rows))]

    def drawables(self, now: Row) -> list[Drawable]:
        bob, landing = self.bob(now), self.landing(now)
        drawables: list[Drawable] = [
            Floor((0, 0, 0), self.edge),
            Solid(self.fixed, shadow="none"),
            Solid(self.arm, aimed(self.pivot, bob - self.pivot)),
            Stroke(self.guides, (*self.theme.ink(PURPLE), 0.5), 1.4),
            Solid(self.glass, opacity=0.15),
        ]
        distance = np.hypot(*landing[:2])
        if distance <= self.edge:
            drawables.append(Solid(self.marker, placed(landing)))
        elif np.isfinite(distance):  # near the top: the line ends above the floor's edge
            landing = self.pole + (landing - self.pole) * self.edge / distance
        return [*drawables, Stroke(np.array([self.pole, landing]), (*CORAL, 0.8), 2.6)]
