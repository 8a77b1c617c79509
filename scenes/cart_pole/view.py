"""A wheeled cart on a raised rail, with the pole in front where it can swing right round.

The parts are sized in multiples of one length, `u`, which is about the cart's half width.
"""

from dataclasses import replace

import numpy as np

from pendula.views.camera import Camera, Framing
from pendula.views.drawing.drawables import (
    Drawable,
    Floor,
    Solid,
    Sprite,
    arrow_solids,
    axis_lines,
    torque_arrow,
)
from pendula.views.drawing.geometry import Array, circle_points, normalised, placement_matrix
from pendula.views.drawing.meshes import Mesh, ball_mesh, box_mesh, cylinder_mesh, join_meshes
from pendula.views.text import Label, format_number, round_step
from pendula.views.theme import AMBER, CORAL, GREEN, PURPLE, RUBBER, STEEL, TEAL
from pendula.views.view import Arc, NameTag, Row, Rows, Support, Trail, View, length_tag

# The indices of the bodies.
_CART = 0
_BOB = 1

# In multiples of u.
_WHEEL_RADIUS = 0.7
_AXLE_OFFSETS = (-1.35, 1.35)  # along the rail, from the cart's centre

_TICKS_PER_LABEL = 5


class SceneView(View):
    """The cart-pole."""

    follow_fraction = 0.7

    def build(self) -> None:
        """Size the parts by the masses and the rail, and frame as much of the rail as fits."""
        cart_mass = self.values["m1"]
        bob_mass = self.values["m2"]
        self._rail = self.values["rail"]  # its half length
        self._length = self.values["l"]
        # The cart's volume follows its mass, and it is enlarged to stay visible on a long rail.
        u = max(0.1, 0.02 * self._rail) * float(np.clip(cart_mass, 0.2, 8)) ** (1 / 3)
        self._u = u
        self._bob_radius = u * float(np.clip(1.45 * (bob_mass / cart_mass) ** (1 / 3), 0.3, 1.4))
        self.radii = np.array([1.7 * u, self._bob_radius])

        self._pole_y = -1.4 * u - self._bob_radius
        self._rail_top = -1.45 * u
        self._ground = min(-self._length - self._bob_radius - u, -5 * u)
        self._stop_x = self._rail + 2.2 * u  # where the cart's side is when it stops

        self._rail_mesh = self._make_rail()
        self._cart_mesh = self._make_cart()
        self._axle_mesh = join_meshes(*self._make_wheel(side=-1), *self._make_wheel(side=1))
        self._pole_mesh = self._make_pole()
        self._metre_scale = self._make_metre_scale()

        # On a longer rail the cart would be tiny, so only the middle is framed.
        pole_reach = self._length + 2 * u
        self._is_rail_framed = self._rail < 2.5 * pole_reach
        self._framed_travel = self._rail if self._is_rail_framed else pole_reach
        self.framing = self._make_framing()

    def _make_cart(self) -> Mesh:
        """Make the cart's body, and the pin that the pole turns on. u is about its half width."""
        u = self._u
        body = box_mesh((0, 0, -0.1 * u), (4.4 * u, 1.9 * u, 1.35 * u), TEAL)
        bearing = cylinder_mesh((0, 0, 0), (0, -1.25 * u, 0), 0.48 * u, self.theme.frame)
        pin = cylinder_mesh((0, 0, 0), (0, self._pole_y, 0), 0.16 * u, STEEL)
        return join_meshes(body, bearing, pin)

    def _make_wheel(self, side: int) -> list[Mesh]:
        """Make the wheel at one end of an axle: -1 for the front, or 1 for the back."""
        u = self._u
        out = np.array([0, side * u, 0])
        tyre = cylinder_mesh(0.95 * out, 1.25 * out, _WHEEL_RADIUS * u, RUBBER)
        hub = cylinder_mesh(out, 1.29 * out, 0.46 * u, STEEL)
        spoke = box_mesh(1.27 * out, (0.8 * u, 0.1 * u, 0.16 * u), RUBBER)  # shows that it rolls
        return [tyre, hub, spoke]

    def _make_pole(self) -> Mesh:
        """Make the pole, hanging straight down from the origin."""
        u = self._u
        end = (0, 0, -self._length)
        hub = cylinder_mesh((0, -0.2 * u, 0), (0, 0.2 * u, 0), 0.36 * u, STEEL)
        rod = cylinder_mesh((0, 0, 0), end, 0.14 * u, STEEL)
        return join_meshes(hub, rod, ball_mesh(end, self._bob_radius, AMBER))

    def _make_rail(self) -> Mesh:
        """Make the rail, with a stop and a leg at each end."""
        u = self._u
        top = self._rail_top
        ground = self._ground
        colour = self.theme.frame
        beam = box_mesh(
            (0, 0, top - 0.33 * u), (2 * self._stop_x + 2 * u, 2.6 * u, 0.66 * u), colour
        )
        parts = [beam]
        for side in (-1, 1):
            stop_x = side * self._stop_x
            wall_centre = (stop_x + side * 0.7 * u, 0, top + 0.9 * u)
            wall = box_mesh(wall_centre, (0.6 * u, 2.2 * u, 2 * u), colour)
            bumper_back = (stop_x + side * 0.5 * u, 0, -0.2 * u)
            bumper = cylinder_mesh((stop_x, 0, -0.2 * u), bumper_back, 0.5 * u, CORAL)
            leg_x = stop_x - side * 0.8 * u
            leg_centre = (leg_x, 0, (top + ground) / 2 - 0.1 * u)
            leg = box_mesh(leg_centre, (0.8 * u, 1.2 * u, top - ground - 0.2 * u), colour)
            foot = box_mesh((leg_x, 0, ground + 0.2 * u), (1.8 * u, 5 * u, 0.4 * u), colour)
            parts += [wall, bumper, leg, foot]
        return join_meshes(*parts)

    def _make_metre_scale(self) -> list[Drawable]:
        """Make the ticks and numbers along the front of the rail."""
        u = self._u
        label_step = round_step(self._rail, 3)
        last_tick = int(self._rail // (label_step / _TICKS_PER_LABEL))
        ticks = []
        labels: list[Drawable] = []
        for index in range(-last_tick, last_tick + 1):
            x = index * label_step / _TICKS_PER_LABEL
            top = np.array([x, -1.32 * u, self._rail_top - 0.06 * u])
            is_labelled = index % _TICKS_PER_LABEL == 0
            length = 0.5 * u if is_labelled else 0.25 * u
            ticks.append((top, top - (0, 0, length)))
            if is_labelled:
                label = Label(f"{format_number(x, label_step)} m", self.theme.text, 13)
                labels.append(Sprite(label, top - (0, 0, 0.8 * u), anchor=(0.5, 1)))
        return [axis_lines(ticks, self.theme.text), *labels]

    def _make_framing(self) -> Framing:
        """Frame the pole's whole circle at both ends of the framed travel, and the floor there.

        The framed travel is how far each way from the middle the cart stays in a still picture.
        """
        u = self._u
        circles = []
        floor_corners = []
        for side in (-1, 1):
            pivot = (side * self._framed_travel, self._pole_y, 0)
            circles.append(circle_points(pivot, self._length + self._bob_radius, (0, 2), 16))
            x = side * (self._framed_travel + 3.2 * u)
            floor_corners += [(x, -3 * u, self._ground), (x, 3 * u, self._ground)]
        bounds = np.vstack([*circles, floor_corners])
        return Framing(bounds, Camera(18, 14), margins=(14, 20, 14, 20))

    def bodies(self, rows: Row | Rows) -> Array:
        """Give the cart and the bob in these `rows`. The bob is drawn in front of the rail."""
        positions = self.system_positions(rows)
        positions[_BOB, ..., 1] = self._pole_y
        return positions

    def skeleton(self, rows: Row | Rows) -> Array:
        """Give the pole's pivot and the bob in these `rows`."""
        positions = self.system_positions(rows)
        positions[..., 1] = self._pole_y
        return positions

    def drawables(self, now: Row) -> list[Drawable]:
        """Give the rail, the cart, the pole and the inputs' arrows in the row `now`."""
        u = self._u
        x = now["x"]
        axle_height = self._rail_top + _WHEEL_RADIUS * u
        wheel_angle = -x / (_WHEEL_RADIUS * u)
        axles = []
        for offset in _AXLE_OFFSETS:
            matrix = placement_matrix((x + offset * u, 0, axle_height), swing=wheel_angle)
            axles.append(Solid(self._axle_mesh, matrix, name="axle", shadow="none"))
        pole_pose = placement_matrix((x, self._pole_y, 0), swing=now["phi"])
        return [
            Floor((0, 0, self._ground), 1.5 * (self._stop_x + self._length)),
            Solid(self._rail_mesh, name="rail", shadow="still", is_stand=True),
            Solid(self._cart_mesh, placement_matrix((x, 0, 0)), name="cart"),
            *axles,
            Solid(self._pole_mesh, pole_pose, name="pole"),
            *self._metre_scale,
            *self._input_arrows(now),
        ]

    def _input_arrows(self, now: Row) -> list[Drawable]:
        """Draw the force against the cart's side, and the torque round the pivot.

        Both arrows grow in proportion while they are short, and then level off.
        """
        u = self._u
        x = now["x"]
        # "push" is the whole force on the cart, and "twist" the whole torque on the pole.
        force_length = 6 * u * np.tanh(now["push"] / 4)  # negative towards -x
        tip_x = x - np.sign(force_length) * 2.3 * u
        sweep = 4.5 * np.tanh(now["twist"] / (self.values["m2"] * self._length * 3))
        return [
            *arrow_solids((tip_x - force_length, 0, 0), (force_length, 0, 0), 0.17 * u, GREEN),
            *torque_arrow((x, self._pole_y, 0), 1.5 * u, now["phi"], sweep, PURPLE),
            Sprite(Label("→ force", self.theme.ink(GREEN)), at=(0.02, 0.02), anchor=(0, -1.3)),
            Sprite(Label("↺ torque", PURPLE), at=(0.02, 0.02), anchor=(0, 0)),
        ]

    def default_framing(self, now: Row) -> Framing:
        """Give the framing in the row `now`.

        On a long rail the camera stays put while the cart is near the middle, and then follows.
        """
        if self._is_rail_framed:
            return self.framing
        offset_in_picture = self._framed_travel * np.tanh(now["x"] / self._framed_travel)
        return replace(self.framing, carrier=placement_matrix((now["x"] - offset_in_picture, 0, 0)))

    def dragged_coordinates(self, body: int) -> list[str]:
        """Name the one coordinate that dragging this `body` changes."""
        return ["phi"] if body == _BOB else ["x"]

    def trails(self, past: Rows) -> list[Trail]:
        """Give the bob's path through the `past`."""
        return [Trail(self.tip(past), AMBER, _BOB)]

    def arcs(self, now: Row) -> list[Arc]:
        """Give the pole's angle from hanging down, in the row `now`."""
        pivot = (now["x"], self._pole_y, 0)
        return [Arc("φ", now["phi"], pivot, (0, 0, -self._length), (self._length, 0, 0))]

    def names(self, now: Row) -> list[NameTag]:
        """Name the pole's length and the two masses, in the row `now`."""
        pivot, bob = self.skeleton(now)
        length = length_tag("l", [pivot, bob], towards_eye=(0, -1, 0))
        left_of_cart = np.array([now["x"] - 1.6 * self._u, 0, 0])
        cart_mass = NameTag("m₁", left_of_cart, np.array([0, 0, 0.6 * self._u]))
        bob_mass = NameTag("m₂", bob, self._bob_radius * normalised(length.away))
        return [length, cart_mass, bob_mass]

    def supports(self, rows: Rows) -> list[Support]:
        """Give the rail's push on the cart and the pole's pull on the bob, in these `rows`."""
        pivot, bob = self.skeleton(rows)
        up = np.broadcast_to([0.0, 0.0, 1.0], bob.shape)
        return [Support("normal force", _CART, up), Support("tension", _BOB, pivot - bob, _CART)]
