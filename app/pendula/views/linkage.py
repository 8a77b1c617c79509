"""The view of a planar pendulum of any number of arms, hung from a stand.

The arms swing in the xz plane. Each is drawn a little nearer to the viewer than the one above it,
so that they can pass each other. An angle is absolute, from hanging down towards +x.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import evaluate
from pendula.model.values import subscript
from pendula.views.camera import Camera, Framing
from pendula.views.drawing.drawables import Drawable, Floor, Solid, Sprite, torque_arrow
from pendula.views.drawing.geometry import Array, circle_points, normalised, placement_matrix
from pendula.views.drawing.meshes import Mesh, ball_mesh, box_mesh, cylinder_mesh, join_meshes
from pendula.views.text import Label
from pendula.views.theme import PURPLE, STEEL, Colour
from pendula.views.view import Arc, NameTag, Row, Rows, Support, Trail, View, length_tag

_MAX_TORQUE_SWEEP = 4.5  # radians, of a torque's arrow


class Arm(NamedTuple):
    """One arm of a linkage.

    Attributes:
        angle: The name of its angle's column.
        length: Its length, in m.
        mass: Its mass, in kg.
        colour: The colour of its bob.
        centre: How far along it the centre of mass is, as a fraction of the length.
        is_rigid: Whether it has inertia of its own. It is then drawn as a bar.
    """

    angle: str
    length: float
    mass: float
    colour: Colour
    centre: float = 1.0
    is_rigid: bool = False

    @property
    def is_point_mass_at_end(self) -> bool:
        """Whether all its mass is at its lower end."""
        return not self.is_rigid and self.centre == 1


class Linkage(View):
    """The view of a planar pendulum. A subclass need only give `arms` and `arm_ends`."""

    def arms(self) -> Sequence[Arm]:
        """List the arms, from the pivot down."""
        raise NotImplementedError

    def arm_ends(self, rows: Row | Rows) -> Array:
        """Give each arm's lower end in these `rows`, at y = 0, as an array of (arms, ..., 3)."""
        raise NotImplementedError

    def build(self) -> None:
        """Size the parts by the total length and the masses, and frame all that can be reached."""
        self._arms = self.arms()
        self._reach = sum(arm.length for arm in self._arms)
        self._rod_radius = self._reach * 0.013 / max(1, len(self._arms) / 2) ** 0.5
        self.radii = self._bob_radii()
        # Each arm swings in a plane of its own, in front of the bob above, so that they can pass.
        gaps = self.radii[:-1] + 2 * self._rod_radius
        self._arm_y = -np.cumsum([0, *gaps])  # of each arm's own plane
        self._ground = -1.17 * self._reach
        self._post_y = 0.16 * self._reach

        self._torque_names = self.equations.system.inputs
        has_torque = any(self.values[name] for name in self._torque_names)
        self._is_driven = self.values["controller"] != "none" or has_torque

        self._arm_meshes = [self._arm_mesh(index) for index in range(len(self._arms))]
        self._stand = self._stand_mesh()
        self.framing = self._framing_of_reach()

    def _bob_radii(self) -> Array:
        """Make each bob's volume proportional to its mass, down to a least size."""
        heaviest = max(arm.mass for arm in self._arms)
        in_rod_radii = [max(2.4, 5.4 * (arm.mass / heaviest) ** (1 / 3)) for arm in self._arms]
        return np.asarray(self._rod_radius * np.array(in_rod_radii))

    def _framing_of_reach(self) -> Framing:
        """Frame the stand's foot, and the circle that the last bob can reach as far as it rises."""
        sweep = circle_points((0, self._arm_y[-1], 0), self._reach + self.radii[-1], (0, 2))
        top = self._height_limit() + 1.5 * self.radii.max()
        sweep[:, 2] = np.minimum(sweep[:, 2], top)
        foot = circle_points((0, self._post_y, self._ground), 0.3 * self._reach, (0, 1))
        return Framing(np.vstack([sweep, foot]), Camera(20, 11), margins=(20, 22, 20, 16))

    def _height_limit(self) -> float:
        """Find a height that no arm's end can pass with the energy at the start.

        A push from the arrow keys is not counted, so that it does not move the camera.
        """
        if not self._is_bounded_by_start_energy():
            return self._reach
        # The energy that it takes to raise each arm's end by 1 m, with all that hangs from it.
        costs = []
        for index, arm in enumerate(self._arms):
            mass_below = sum(below.mass for below in self._arms[index + 1 :])
            costs.append(self.values["g"] * (arm.mass * arm.centre + mass_below))
        lengths = [arm.length for arm in self._arms]
        (energy,) = evaluate([self.equations.energy], self.values)
        energy_at_rest = -sum(cost * length for cost, length in zip(costs, lengths, strict=True))
        spare_energy = float(energy) - energy_at_rest

        heights = [0.12 * self._reach]  # the top of the stand
        for count in range(1, len(self._arms) + 1):
            heights.append(_highest_end(costs[:count], lengths[:count], spare_energy))
        return max(heights)

    def _is_bounded_by_start_energy(self) -> bool:
        """Say whether all that is drawn keeps to the start's energy, and needs some to rise.

        A torque can add energy. So can a film's keyframes, and the offset in the start of a twin or
        of a fan's copies.

        Rising costs energy only if gravity pulls down and each mass is below its arm's joint.
        """
        settings = self.settings
        has_copies = settings.fan or settings.twin
        copies_differ = abs(settings.offset) > 0.05 or settings.rate_offset
        if self._is_driven or self.film_rows or (has_copies and copies_differ):
            return False
        return self.values["g"] > 0 and all(arm.centre > 0 for arm in self._arms)

    def _arm_mesh(self, index: int) -> Mesh:
        """Make one arm, hanging straight down from the origin."""
        arm = self._arms[index]
        rod_radius = self._rod_radius
        bob_radius = self.radii[index]
        end = np.array([0, 0, -arm.length])
        centre = np.array([0, 0, -arm.length * arm.centre])
        # Along y, away from the viewer. The joints' axles lie along it.
        back = np.array([0, rod_radius, 0])

        hub = cylinder_mesh(-1.3 * back, 1.3 * back, 2.3 * rod_radius, STEEL)
        hub_cap = ball_mesh(-back, 1.1 * rod_radius, self.theme.frame, detail=2)
        parts = [hub, hub_cap]
        if arm.is_rigid:
            bar = box_mesh(end / 2, (3.6 * rod_radius, 1.8 * rod_radius, arm.length), arm.colour)
            disc_radius = 0.55 * bob_radius
            disc = cylinder_mesh(centre - 1.4 * back, centre + 1.4 * back, disc_radius, arm.colour)
            parts += [bar, disc]
        else:
            rod = cylinder_mesh((0, 0, 0), end * max(1, arm.centre), rod_radius, STEEL)
            parts += [rod, ball_mesh(centre, bob_radius, arm.colour)]
        if not arm.is_point_mass_at_end:
            end_hub = cylinder_mesh(end - 1.3 * back, end + 1.3 * back, 2.3 * rod_radius, STEEL)
            parts.append(end_hub)
        if index + 1 < len(self._arms):
            to_next_arm = (0, self._arm_y[index + 1] - self._arm_y[index], 0)
            pin = cylinder_mesh(end, end + to_next_arm, 0.8 * rod_radius, STEEL)
            parts.append(pin)
        return join_meshes(*parts)

    def _stand_mesh(self) -> Mesh:
        """Make a post behind the arms, with an axle out to the pivot."""
        colour = self.theme.frame
        size = 0.013 * self._reach
        foot = np.array([0, self._post_y, self._ground])
        top = np.array([0, self._post_y, 0])
        up = np.array([0, 0, size])
        back = np.array([0, size, 0])
        base = cylinder_mesh(foot, foot + 2.2 * up, 0.24 * self._reach, colour)
        collar = cylinder_mesh(foot, foot + 7 * up, 4.2 * size, colour)
        post = cylinder_mesh(foot, top, 1.9 * size, colour)
        housing = cylinder_mesh(top - 4 * back, top + 4 * back, 3.8 * size, colour)
        bearing = cylinder_mesh(top - 5 * back, top + 5 * back, 2.4 * size, STEEL)
        axle = cylinder_mesh(top, (0, 0, 0), self._rod_radius, STEEL)
        return join_meshes(base, collar, post, housing, bearing, axle)

    def _in_own_planes(self, points: Array) -> Array:
        """Copy points of (arms, ..., 3), moving each arm's along y into that arm's plane."""
        moved = points.copy()
        y_with_arms_last = moved[..., 1].T
        y_with_arms_last[...] = self._arm_y
        return moved

    def skeleton(self, rows: Row | Rows) -> Array:
        """Give the pivot and each arm's end in these `rows`, of (arms + 1, ..., 3)."""
        ends = self._in_own_planes(self.arm_ends(rows))
        pivot = np.zeros_like(ends[:1])
        return np.concatenate([pivot, ends])

    def bodies(self, rows: Row | Rows) -> Array:
        """Give each arm's centre of mass in these `rows`, of (arms, ..., 3)."""
        if all(arm.centre == 1 for arm in self._arms):
            return self._in_own_planes(self.arm_ends(rows))  # the same, and quicker to find
        return self._in_own_planes(self.system_positions(rows))

    def _tops_and_ends(self, now: Row) -> tuple[Array, Array]:
        """Give every arm's upper and lower ends, each in that arm's plane."""
        joints = self.skeleton(now)
        return self._in_own_planes(joints[:-1]), joints[1:]

    def drawables(self, now: Row) -> list[Drawable]:
        """Give the floor, the stand, the arms and any torques in the row `now`."""
        reach = self._reach
        drawables: list[Drawable] = [
            Floor((0.15 * reach, 0.3 * reach, self._ground), 2.1 * reach),
            Solid(self._stand, name="stand", shadow="still", is_stand=True),
        ]
        tops, _ = self._tops_and_ends(now)
        for index, arm in enumerate(self._arms):
            pose = placement_matrix(tops[index], swing=now[arm.angle])
            drawables.append(Solid(self._arm_meshes[index], pose, name=f"arm {index + 1}"))
        # "hand" is the push from the arrow keys.
        if self._is_driven or self.values["hand"]:
            drawables += self._torque_arrows(now, tops)
        return drawables

    def _torque_arrows(self, now: Row, joints: Array) -> list[Drawable]:
        """Curl an arrow round each joint, by most of a turn if it could hold its arm level.

        `joints` has each arm's upper end, of (arms, 3), and the row `now` has the torques.
        """
        gravity = abs(self.values["g"]) or 1
        radius = self.radii.max() + 4 * self._rod_radius
        arrows: list[Drawable] = []
        for index, arm in enumerate(self._arms):
            mass_held = sum(held.mass for held in self._arms[index:])
            holding_torque = gravity * arm.length * mass_held
            torque = now[self._torque_names[index]]
            sweep = _MAX_TORQUE_SWEEP * np.tanh(3 * torque / holding_torque)
            arrows += torque_arrow(joints[index], radius, now[arm.angle], sweep, PURPLE)
        legend = Sprite(Label("↺ torque", PURPLE), at=(0.02, 0.02), anchor=(0, 0))
        return [*arrows, legend]

    def trails(self, past: Rows) -> list[Trail]:
        """Give the path of the last arm's end through the `past`."""
        return [Trail(self.skeleton(past)[-1], body=len(self._arms) - 1)]

    def arcs(self, now: Row) -> list[Arc]:
        """Give each arm's angle from hanging down, in the row `now`."""
        tops, _ = self._tops_and_ends(now)
        arcs = []
        for index, arm in enumerate(self._arms):
            down = (0, 0, -arm.length)
            level = (arm.length, 0, 0)
            arcs.append(Arc(f"θ{subscript(index + 1)}", now[arm.angle], tops[index], down, level))
        return arcs

    def names(self, now: Row) -> list[NameTag]:
        """Name each arm's length and mass in the row `now`, on the side away from its arc."""
        tops, ends = self._tops_and_ends(now)
        tags = []
        for index, centre in enumerate(self.bodies(now)):
            number = subscript(index + 1)
            side = np.copysign(1, ends[index, 0] - tops[index, 0])
            length = length_tag(f"l{number}", [tops[index], ends[index]], (0, -side, 0))
            mass = NameTag(f"m{number}", centre, self.radii[index] * normalised(length.away))
            tags += [length, mass]
        return tags

    def supports(self, rows: Rows) -> list[Support]:
        """Give each rod's tension in these `rows`, if every mass is a point at its arm's end."""
        if not all(arm.is_point_mass_at_end for arm in self._arms):
            return []
        down_each_arm = np.diff(self.skeleton(rows), axis=0) * (1, 0, 1)
        supports = []
        for index, down in enumerate(down_each_arm):
            body_above = index - 1 if index > 0 else None
            supports.append(Support("tension", index, -down, body_above, is_stiff=True))
        return supports


def _highest_end(costs: Sequence[float], lengths: Sequence[float], energy: float) -> float:
    """Find how high the end of a chain of arms can rise, by raising the cheapest arms first.

    Args:
        costs: The energy that it takes to raise each arm's end by 1 m.
        lengths: Each arm's length.
        energy: What there is to spend, above that of hanging at rest.
    """
    height = -sum(lengths)
    for cost, length in sorted(zip(costs, lengths, strict=True)):
        rise = min(2 * length, energy / cost)
        energy -= rise * cost
        height += rise
    return height
