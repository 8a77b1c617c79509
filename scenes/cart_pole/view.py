"""A wheeled cart on a raised rail, with the pole in front where it can swing right round."""

from dataclasses import replace

import numpy as np

from pendula.views.annotations import Arc, Name, beside
from pendula.views.camera import Camera, Framing
from pendula.views.drawables import (
    Drawable,
    Floor,
    Solid,
    Sprite,
    arrow,
    curl,
    round_step,
    segments,
)
from pendula.views.meshes import Array, Mesh, ball, block, cylinder, joined, placed, unit
from pendula.views.text import Label, figure
from pendula.views.theme import AMBER, CORAL, GREEN, PURPLE, RUBBER, STEEL, TEAL
from pendula.views.view import Row, Rows, Support, Trail, View, ring


class SceneView(View):
    closeness = 0.7

    def build(self) -> None:
        values = self.values
        rail, l = values["rail"], values["l"]
        # Sizes in units of u, which follows the cart's mass and keeps it visible on a long rail.
        u = self.u = max(0.1, 0.02 * rail) * float(np.clip(values["m1"], 0.2, 8)) ** (1 / 3)
        self.bob = u * float(np.clip(1.45 * (values["m2"] / values["m1"]) ** (1 / 3), 0.3, 1.4))
        self.front, self.track = -1.4 * u - self.bob, -1.45 * u
        self.radii = np.array([1.7 * u, self.bob])
        self.ground = min(-l - self.bob - u, -5 * u)
        self.end = rail + 2.2 * u  # where the cart's side is when it stops

        self.rail = self.rail_mesh()
        self.cart = joined(
            block((0, 0, -0.1 * u), (4.4 * u, 1.9 * u, 1.35 * u), TEAL),
            cylinder((0, 0, 0), (0, -1.25 * u, 0), 0.48 * u, self.theme.frame),
            cylinder((0, 0, 0), (0, self.front, 0), 0.16 * u, STEEL),
        )
        self.axle = joined(*(part for side in (-1, 1) for part in self.wheel(side * u)))
        self.pole = joined(
            cylinder((0, -0.2 * u, 0), (0, 0.2 * u, 0), 0.36 * u, STEEL),
            cylinder((0, 0, 0), (0, 0, -l), 0.14 * u, STEEL),
            ball((0, 0, -l), self.bob, AMBER),
        )

        step, face = round_step(rail, 3), (0, -1.32 * u, self.track - 0.06 * u)
        marks = np.arange(-(rail // (step / 5)), rail // (step / 5) + 1)
        ticks = [
            [np.add(face, (k * step / 5, 0, -u * drop)) for drop in (0, 0.25 if k % 5 else 0.5)]
            for k in marks
        ]
        self.scale: list[Drawable] = [segments(ticks, (*self.theme.text, 0.9), 1.2)]
        for x in marks[marks % 5 == 0] * step / 5:
            label = Label(f"{figure(x, step)} m", self.theme.text, 13)
            self.scale.append(Sprite(label, np.add(face, (x, 0, -0.8 * u)), (0.5, 1)))

        self.room = (
            rail if rail < 2.5 * (l + 2 * u) else l + 2 * u
        )  # a longer rail would leave the cart tiny
        sweeps = [
            ring((side * self.room, self.front, 0), l + self.bob, (0, 2), 16) for side in (-1, 1)
        ]
        feet = [
            (side * (self.room + 3.2 * u), depth * 3 * u, self.ground)
            for side in (-1, 1)
            for depth in (-1, 1)
        ]
        self.framing = Framing(np.vstack([*sweeps, feet]), Camera(18, 14), (14, 20, 14, 20))

    def wheel(self, y: float) -> list[Mesh]:
        u, out = self.u, np.sign(y) * self.u
        return [
            cylinder((0, y - 0.05 * out, 0), (0, y + 0.25 * out, 0), 0.7 * u, RUBBER),
            cylinder((0, y, 0), (0, y + 0.29 * out, 0), 0.46 * u, STEEL),
            block(
                (0, y + 0.27 * out, 0), (0.8 * u, 0.1 * u, 0.16 * u), RUBBER
            ),  # shows that it rolls
        ]

    def rail_mesh(self) -> Mesh:
        u, end, track, ground, frame = self.u, self.end, self.track, self.ground, self.theme.frame
        parts = [block((0, 0, track - 0.33 * u), (2 * end + 2 * u, 2.6 * u, 0.66 * u), frame)]
        for side in (-1, 1):
            leg = side * (end - 0.8 * u)
            parts += [
                block(
                    (side * (end + 0.7 * u), 0, track + 0.9 * u), (0.6 * u, 2.2 * u, 2 * u), frame
                ),
                cylinder(
                    (side * end, 0, -0.2 * u), (side * (end + 0.5 * u), 0, -0.2 * u), 0.5 * u, CORAL
                ),
                block(
                    (leg, 0, (track + ground) / 2 - 0.1 * u),
                    (0.8 * u, 1.2 * u, track - ground - 0.2 * u),
                    frame,
                ),
                block((leg, 0, ground + 0.2 * u), (1.8 * u, 5 * u, 0.4 * u), frame),
            ]
        return joined(*parts)

    def bodies(self, rows: Row | Rows) -> Array:
        x, phi, l = np.asarray(rows["x"]), rows["phi"], self.values["l"]
        cart = np.stack([x, 0 * x, 0 * x], axis=-1)
        return np.stack(
            [cart, np.stack([x + l * np.sin(phi), 0 * x + self.front, -l * np.cos(phi)], axis=-1)]
        )

    def skeleton(self, rows: Row | Rows) -> Array:
        points = self.bodies(rows)
        points[..., 1] = self.front
        return points

    def moved_by(self, body: int) -> list[str]:
        return ["phi" if body else "x"]

    def inputs(self, now: Row) -> list[Drawable]:
        """The force pushes on the cart's side; the torque curls round the pivot."""
        u, x = self.u, now["x"]
        push = 6 * u * np.tanh(now["push"] / 4)
        drawables = list[Drawable](
            arrow((x - np.sign(push) * 2.3 * u - push, 0, 0), (push, 0, 0), 0.17 * u, GREEN)
        )
        sweep = 4.5 * np.tanh(now["twist"] / (self.values["m2"] * self.values["l"] * 3))
        return [
            *drawables,
            *curl((x, self.front, 0), 1.5 * u, now["phi"], sweep, PURPLE),
            Sprite(Label("→ force", self.theme.ink(GREEN)), (0.02, 0.02), (0, -1.3)),
            Sprite(Label("↺ torque", PURPLE), (0.02, 0.02), (0, 0)),
        ]

    def framed(self, now: Row) -> Framing:
        """On a long rail, the camera stays put while the cart is near the middle, and then goes along with it."""
        if self.room == self.values["rail"]:
            return self.framing
        return replace(
            self.framing,
            carrier=placed((now["x"] - self.room * np.tanh(now["x"] / self.room), 0, 0)),
        )

    def trails(self, past: Rows) -> list[Trail]:
        return [Trail(self.tip(past), AMBER, 1)]

    def arcs(self, now: Row) -> list[Arc]:
        l = self.values["l"]
        return [Arc("φ", now["phi"], (now["x"], self.front, 0), (0, 0, -l), (l, 0, 0))]

    def names(self, now: Row) -> list[Name]:
        (cart, _), (pivot, bob) = self.bodies(now), self.skeleton(now)
        length = beside("l", [pivot, bob], (0, -1, 0))
        above = Name("m₁", cart - (1.6 * self.u, 0, 0), np.array([0, 0, 0.6 * self.u]))
        return [length, above, Name("m₂", bob, self.bob * unit(length.away))]

    def supports(self, rows: Rows) -> list[Support]:
        pivot, bob = self.skeleton(rows)
        return [
            Support("normal force", 0, 0 * bob + (0, 0, 1)),
            Support("tension", 1, pivot - bob, 0),
        ]

    def drawables(self, now: Row) -> list[Drawable]:
        u, x = self.u, now["x"]
        axles = [
            placed((x + side * u, 0, self.track + 0.7 * u), -x / (0.7 * u))
            for side in (-1.35, 1.35)
        ]
        return [
            Floor((0, 0, self.ground), 1.5 * (self.end + self.values["l"])),
            Solid(self.rail, shadow="still", is_stand=True),
            Solid(self.cart, placed((x, 0, 0))),
            *(Solid(self.axle, each, shadow="none") for each in axles),
            Solid(self.pole, placed((x, self.front, 0), now["phi"])),
            *self.scale,
            *self.inputs(now),
        ]
