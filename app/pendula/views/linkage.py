"""Arms in a vertical plane, hung from a stand and stacked in depth so that they can pass each other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import evaluate
from pendula.model.values import subscript
from pendula.views.annotations import Arc, Name, beside
from pendula.views.camera import Camera, Framing
from pendula.views.drawables import Drawable, Floor, Solid, Sprite, curl
from pendula.views.meshes import Array, Mesh, ball, block, cylinder, joined, placed, unit
from pendula.views.text import Label
from pendula.views.theme import PURPLE, STEEL, Colour
from pendula.views.view import Row, Rows, Support, Trail, View, ring


class Arm(NamedTuple):
    angle: str  # its column
    length: float
    mass: float
    colour: Colour
    centre: float = 1.0  # of mass, as a share of the length
    rigid: bool = False


class Linkage(View):
    """A scene's view need only list its arms."""

    def arms(self) -> Sequence[Arm]:
        raise NotImplementedError

    def build(self) -> None:
        self._arms = arms = self.arms()
        self.reach = reach = sum(arm.length for arm in arms)
        self._gauge = gauge = reach * 0.013 / max(1, len(arms) / 2) ** 0.5  # a rod's radius
        heaviest = max(arm.mass for arm in arms)
        self._bobs = [gauge * max(2.4, 5.4 * (arm.mass / heaviest) ** (1 / 3)) for arm in arms]
        self.radii = np.array(self._bobs)
        self._depths = -np.cumsum([0, *(bob + 2 * gauge for bob in self._bobs[:-1])])
        self._meshes = [self._arm(i) for i in range(len(arms))]
        self._motors = self.equations.system.inputs
        self._is_driven = self.values["controller"] != "none" or any(
            self.values[name] for name in self._motors
        )
        self._ground, self._back = -1.17 * reach, 0.16 * reach
        self._stand = self._stand_mesh()
        sweep = ring((0, self._depths[-1], 0), reach + self._bobs[-1], (0, 2))
        sweep[:, 2] = np.minimum(sweep[:, 2], self._highest() + 1.5 * max(self._bobs))
        foot = ring((0, self._back, self._ground), 0.3 * reach, (0, 1))
        self.framing = Framing(np.vstack([sweep, foot]), Camera(20, 11), (20, 22, 20, 16))

    def _highest(self) -> float:
        """A height that no arm's end can pass with the energy at the start. A key's push leaves the camera be."""
        arms, g = self._arms, self.values["g"]
        settings = self.settings
        is_spread = (settings.fan or settings.twin) and (
            abs(settings.offset) > 0.05 or settings.rate_offset
        )
        if g <= 0 or is_spread or self._is_driven or min(arm.centre for arm in arms) <= 0:
            return self.reach
        # Raising an arm's end by 1 m costs this much, so the cheapest arms go up first.
        prices = [
            g * (arm.mass * arm.centre + sum(below.mass for below in arms[i + 1 :]))
            for i, arm in enumerate(arms)
        ]
        (energy,) = evaluate([self.equations.energy], self.values)
        spare = float(energy) + sum(
            price * arm.length for price, arm in zip(prices, arms, strict=True)
        )
        heights = [0.12 * self.reach]
        for count in range(1, len(arms) + 1):
            left, height = spare, -sum(arm.length for arm in arms[:count])
            for price, arm in sorted(zip(prices[:count], arms, strict=False)):
                rise = min(2 * arm.length, left / price)
                left, height = left - rise * price, height + rise
            heights.append(height)
        return max(heights)

    def _arm(self, i: int) -> Mesh:
        """Hanging straight down from the origin."""
        arm, gauge, bob = self._arms[i], self._gauge, self._bobs[i]
        end, weight = np.array([0, 0, -arm.length]), np.array([0, 0, -arm.length * arm.centre])
        depth = np.array([0, gauge, 0])
        parts = [
            cylinder(-1.3 * depth, 1.3 * depth, 2.3 * gauge, STEEL),
            ball(-1.0 * depth, 1.1 * gauge, self.theme.frame, 2),
        ]
        if arm.rigid:
            parts.append(block(end / 2, (3.6 * gauge, 1.8 * gauge, arm.length), arm.colour))
            parts.append(
                cylinder(weight - 1.4 * depth, weight + 1.4 * depth, 0.55 * bob, arm.colour)
            )
        else:
            parts += [
                cylinder((0, 0, 0), end * max(1, arm.centre), gauge, STEEL),
                ball(weight, bob, arm.colour),
            ]
        if arm.rigid or arm.centre != 1:
            parts.append(cylinder(end - 1.3 * depth, end + 1.3 * depth, 2.3 * gauge, STEEL))
        if i + 1 < len(self._arms):
            parts.append(
                cylinder(
                    end, end + (0, self._depths[i + 1] - self._depths[i], 0), 0.8 * gauge, STEEL
                )
            )
        return joined(*parts)

    def _stand_mesh(self) -> Mesh:
        reach, back, ground, frame = self.reach, self._back, self._ground, self.theme.frame
        size = 0.013 * reach
        return joined(
            cylinder((0, back, ground), (0, back, ground + 2.2 * size), 0.24 * reach, frame),
            cylinder((0, back, ground), (0, back, ground + 7 * size), 4.2 * size, frame),
            cylinder((0, back, ground), (0, back, 0), 1.9 * size, frame),
            cylinder((0, back - 4 * size, 0), (0, back + 4 * size, 0), 3.8 * size, frame),
            cylinder((0, back - 5 * size, 0), (0, back + 5 * size, 0), 2.4 * size, STEEL),
            cylinder((0, back, 0), (0, 0, 0), self._gauge, STEEL),
        )

    def skeleton(self, rows: Row | Rows) -> Array:
        """The pivot and each arm's end, in that arm's plane: an array of (arms + 1, ..., 3)."""
        angles = np.array([rows[arm.angle] for arm in self._arms])
        steps = np.stack([np.sin(angles), np.zeros_like(angles), -np.cos(angles)], axis=-1)
        steps = (steps.T * [arm.length for arm in self._arms]).T
        steps.T[1] += np.diff(self._depths, prepend=0)
        return np.concatenate([np.zeros_like(steps[:1]), np.cumsum(steps, axis=0)])

    def bodies(self, rows: Row | Rows) -> Array:
        joints = self.skeleton(rows)
        centres = joints[:-1] + (np.diff(joints, axis=0).T * [arm.centre for arm in self._arms]).T
        centres[..., 1] = joints[1:, ..., 1]
        return np.asarray(centres)

    def drawables(self, now: Row) -> list[Drawable]:
        arms = [
            Solid(mesh, placed((joint[0], depth, joint[2]), now[arm.angle]))
            for arm, mesh, joint, depth in zip(
                self._arms, self._meshes, self.skeleton(now), self._depths, strict=False
            )
        ]
        floor = Floor((0.15 * self.reach, 0.3 * self.reach, self._ground), 2.1 * self.reach)
        return [
            floor,
            Solid(self._stand, shadow="still", is_stand=True),
            *arms,
            *self._torques(now),
        ]

    def _torques(self, now: Row) -> Iterator[Drawable]:
        """Each curls round its joint, by most of a turn when it could hold the arm below it level."""
        if not (self._is_driven or self.values["hand"]):
            return
        arms, pull = self._arms, abs(self.values["g"]) or 1
        for i, (name, (_, arm, joint, _)) in enumerate(
            zip(self._motors, self._ends(now), strict=True)
        ):
            sweep = 4.5 * np.tanh(
                3 * now[name] / (pull * arm.length * sum(each.mass for each in arms[i:]))
            )
            yield from curl(joint, max(self._bobs) + 4 * self._gauge, now[arm.angle], sweep, PURPLE)
        yield Sprite(Label("↺ torque", PURPLE), (0.02, 0.02), (0, 0))

    def trails(self, past: Rows) -> list[Trail]:
        return [Trail(self.skeleton(past)[-1], body=len(self._arms) - 1)]

    def _ends(self, now: Row) -> Iterator[tuple[str, Arm, Array, Array]]:
        """Each arm's subscript, and its two ends in its own plane."""
        joints = self.skeleton(now)
        for i, arm in enumerate(self._arms):
            yield (
                subscript(i + 1),
                arm,
                np.array([joints[i, 0], joints[i + 1, 1], joints[i, 2]]),
                joints[i + 1],
            )

    def arcs(self, now: Row) -> list[Arc]:
        return [
            Arc(f"θ{n}", now[arm.angle], start, (0, 0, -arm.length), (arm.length, 0, 0))
            for n, arm, start, _ in self._ends(now)
        ]

    def names(self, now: Row) -> list[Name]:
        found = []
        for (n, arm, start, end), centre, bob in zip(
            self._ends(now), self.bodies(now), self._bobs, strict=True
        ):
            length = beside(f"l{n}", [start, end], (0, -np.copysign(1, np.sin(now[arm.angle])), 0))
            found += [
                length,
                Name(f"m{n}", centre, bob * unit(length.away)),
            ]  # on the other side from its arc
        return found

    def supports(self, rows: Rows) -> list[Support]:
        """An arm whose mass is spread along it has no one tension."""
        if any(arm.rigid or arm.centre != 1 for arm in self._arms):
            return []
        steps = np.diff(self.skeleton(rows), axis=0) * (1, 0, 1)
        return [
            Support("tension", i, -step, i - 1 if i else None, is_stiff=True)
            for i, step in enumerate(steps)
        ]
