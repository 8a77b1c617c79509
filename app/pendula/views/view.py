"""The `View`: what a scene provides so that it can be drawn, framed, explained and dragged.

A *row* is one moment of a run: a number for each column's name. *Rows* are many moments, or many
copies of the system, with an array for each name. Where a method takes either, "..." in the shape
of its result is nothing for a row, and the number of rows for rows.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.algebra.graph import Node, stacked
from pendula.algebra.translate import translate
from pendula.dynamics.equations import Equations
from pendula.dynamics.rows import REACTION, REACTION_AT, reaction_count, vector
from pendula.errors import unknown, within
from pendula.experiment.settings import ViewSettings
from pendula.views.camera import Framing
from pendula.views.drawing.drawables import Art, Drawable, Solid
from pendula.views.drawing.geometry import Array, placement_matrix
from pendula.views.drawing.meshes import unit_ball
from pendula.views.theme import THEMES, Colour

Row = Mapping[str, float]
Rows = Mapping[str, Array]

FINGERTIP = 0.012  # how far a click may miss a body, in radians as seen from the eye


class Trail(NamedTuple):
    """The path that a point has lately taken.

    Attributes:
        points: One for each row of the past, oldest first. One that is not finite breaks it.
        colour: Its colour, or None to colour it by the body's speed.
        body: The index of the body whose path it is, if any.
        width: Its width, as a multiple of the usual one.
    """

    points: Array
    colour: Colour | None = None
    body: int | None = 0
    width: float = 1.0


class Support(NamedTuple):
    """Something that holds a body by a force along one line, for a free-body diagram.

    Attributes:
        name: The name of that force, such as "tension".
        body: The index of the body that it holds.
        towards: The direction of a positive force, of (rows, 3) and of any length.
        other: The index of a body that it pulls the other way, if any.
        is_stiff: Whether it is a rod, which a torque in a joint makes push sideways too.
    """

    name: str
    body: int
    towards: Array
    other: int | None = None
    is_stiff: bool = False


class PlacedForce(NamedTuple):
    """A force that is known, with the point at which it acts.

    Attributes:
        name: What the legend calls it, such as "hinge force".
        body: The index of the body that it acts on, if that is known.
        places: Where it acts in each row, of (3, rows).
        vectors: The force, in N, of the same shape.
        is_counted: False for the second of a pair, so that the legend lists their size once.
    """

    name: str
    body: int | None
    places: Array
    vectors: Array
    is_counted: bool = True


class Touch(NamedTuple):
    """A closed contact at one moment, with all its points on one face taken together.

    Attributes:
        name: The contact's name.
        body: The index of the body that its forces act on, if that is known.
        other: That of a body on which the opposite forces act, if there is one.
        place: Its centre of pressure. If that is None, only the forces' sizes mean anything.
        normal: The unit vector along the normal force.
        normal_force: That force, in N.
        friction: The force of friction, in N.
        has_direction: False if only the size of that is known.
        limit: The most that the friction can be while it stays stuck, or keeps sliding.
        is_stuck: Whether it is stuck. None if it has no friction.
    """

    name: str
    body: int | None
    other: int | None
    place: Array | None
    normal: Array
    normal_force: Array
    friction: Array
    has_direction: bool
    limit: float
    is_stuck: bool | None


def run_reactions(rows: Rows) -> list[PlacedForce]:
    """List the forces of constraints, contacts and joints that a run's `rows` hold."""
    return [
        PlacedForce(
            "constraint force", None, vector(rows, REACTION_AT, i), vector(rows, REACTION, i)
        )
        for i in range(reaction_count(rows))
    ]


class Arc(NamedTuple):
    """An angle, to be marked as on a blackboard.

    Attributes:
        label: Its symbol.
        angle: Its value, in radians.
        centre: The point that the arm turns about.
        zero: The vector from the centre to where the arm's end is at an angle of zero.
        quarter: The same at a quarter turn.
    """

    label: str
    angle: float
    centre: ArrayLike
    zero: ArrayLike
    quarter: ArrayLike


class NameTag(NamedTuple):
    """The symbol of a length or a mass, to be written beside its part.

    Attributes:
        text: The symbol.
        at: A point on the part.
        away: The vector from there to where the text begins, clear of the part.
    """

    text: str
    at: Array
    away: Array


def length_tag(text: str, ends: ArrayLike, towards_eye: ArrayLike) -> NameTag:
    """Make the tag of a length, just beside its middle.

    Args:
        text: Its symbol.
        ends: Its two ends, of (2, 3).
        towards_eye: The direction of the eye. The opposite one puts the tag on the other side.
    """
    start, end = np.asarray(ends, np.float64)
    sideways = np.cross(np.asarray(towards_eye, np.float64), end - start)
    return NameTag(text, (start + end) / 2, 1e-3 * sideways)


class View:
    """How one scene looks. A subclass must give `build`, `drawables` and `bodies`.

    A view is made afresh whenever a value changes, so what it draws depends on the row alone.

    Args:
        values: The scene's parameters and starting values, by name.
        equations: The system's equations.
        settings: The experiment's [view] table.
        film_rows: In a film that changes the values, some of the motions that it will show. The
            framing must then not depend on the start or its energy, or the picture would shake.

    Attributes:
        framing: What the camera shows. `build` sets it.
        radii: The radius of each body, as it is drawn. `build` sets it.
        follow_fraction: How much of the scene a following camera sees.
        is_followed: Whether the floor travels with the bodies, so that the camera must too.
        is_bulky: Whether the bodies have shapes that would hide a fan's dots.
        has_masses: False if `bodies` only stand for the state. They then have no velocities to
            draw, and cannot be shoved.
        world: The transform from the system's own positions to where they are drawn.
        colour_key: The key to any colours of the scene itself.
        has_sure_supports: Whether no other force can have a part along the `supports`.
        remaining_force_name: What to call the force on a body besides its weight and supports.
        is_own_potential: Whether the scene is a picture of its own potential. If so, the energy
            is shown on the scene itself, and no separate graph of the potential is drawn.
    """

    framing: Framing
    radii: Array
    follow_fraction = 0.6
    is_followed = False
    is_bulky = False
    has_masses = True
    world = np.eye(4)
    colour_key: Art | None = None
    has_sure_supports = True
    remaining_force_name = "other forces"
    is_own_potential = False

    def __init__(
        self,
        values: Mapping[str, Any],
        equations: Equations,
        settings: ViewSettings,
        film_rows: Rows | None = None,
    ) -> None:
        self.values = values
        self.equations = equations
        self.settings = settings
        self.film_rows = film_rows
        self.theme = THEMES[settings.theme]
        self._riding_framings: dict[str, Framing] = {}
        self.build()

    # What is drawn

    def build(self) -> None:
        """Make the meshes, and set `framing` and `radii`."""
        raise NotImplementedError

    def drawables(self, now: Row) -> list[Drawable]:
        """Give the scene as it is in the row `now`."""
        raise NotImplementedError

    def bodies(self, rows: Row | Rows) -> Array:
        """Give where each body is drawn in these `rows`, as an array of (bodies, ..., 3)."""
        raise NotImplementedError

    def system_positions(self, rows: Row | Rows) -> Array:
        """Give where the system itself says that each body is, as an array of (bodies, ..., 3).

        A view starts from these or from the run's columns, so as not to restate the kinematics.

        Args:
            rows: They must hold the coordinates in which the system states its positions.
        """
        shape = np.shape(rows[self.equations.coordinate_names[0]])
        numbers = stacked(self._position_formulas, {**self.values, **rows}, shape)
        return numbers.reshape(*shape, -1, 3).swapaxes(0, -2)

    @cached_property
    def _position_formulas(self) -> list[Node]:
        formulas = []
        for body in self.equations.system.bodies:
            formulas += [translate(formula) for formula in body.position]
        return formulas

    def trails(self, past: Rows) -> list[Trail]:
        """Give the trails of the rows of the `past`, oldest first. Call it after `drawables`."""
        return [Trail(self.tip(past), body=len(self.radii) - 1)]

    # Copies of the mechanism: ghosts and fans

    def skeleton(self, rows: Row | Rows) -> Array:
        """Give a line that stands for the mechanism in these `rows`, of (points, ..., 3)."""
        return self.bodies(rows)

    def ghost_line(self, now: Row) -> Array:
        """Give as much of the skeleton, in the row `now`, as `body_solids` leaves out."""
        return self.skeleton(now)

    def tip(self, rows: Row | Rows) -> Array:
        """Give the one point that stands for the mechanism in these `rows`, of (..., 3)."""
        return np.asarray(self.bodies(rows)[-1])

    def markers(self, rows: Rows) -> Array:
        """Give the points that get a dot in each of a fan's `rows`, of (points, rows, 3).

        The tip comes first.
        """
        return self.tip(rows)[None]

    def body_solids(self, now: Row, body: int | None = None) -> list[Solid]:
        """Give solids that stand for the bodies in a ghost, or for one body in its halo.

        Args:
            now: The row.
            body: The index of one body, or None for all.
        """
        centres = self.bodies(now)
        if body is not None:
            return [Solid(unit_ball(), placement_matrix(centres[body], scale=self.radii[body]))]
        solids = []
        for centre, radius in zip(centres, self.radii, strict=True):
            ghost_radius = 0.8 * min(radius, self.radii[-1])
            solids.append(Solid(unit_ball(), placement_matrix(centre, scale=ghost_radius)))
        return solids

    # What the explaining overlays need

    def arcs(self, now: Row) -> list[Arc]:
        """Give the angles to mark in the row `now`."""
        return []

    def names(self, now: Row) -> list[NameTag]:
        """Give the lengths and masses to name in the row `now`."""
        return []

    def weights(self, rows: Row | Rows) -> Array | None:
        """Give each body's weight in these `rows`, in N, of (..., bodies). None if not known."""
        masses = [translate(body.mass) for body in self.equations.system.bodies]
        return stacked(masses, self.values, np.shape(rows["t"])) * float(self.values["g"])

    def supports(self, rows: Rows) -> list[Support]:
        """Give what holds the bodies in these `rows`, each after any that holds its `other`."""
        return []

    def known_forces(self, rows: Rows) -> list[PlacedForce]:
        """Give the forces on the bodies in these `rows` that need not be found from the motion."""
        return []

    def reactions(self, rows: Rows) -> list[PlacedForce]:
        """Give the forces of all that holds or ties the bodies, in these `rows`."""
        return run_reactions(rows)

    def touches(self, now: Row) -> list[Touch]:
        """Give the closed contacts in the row `now`, if the system needs the contact solver."""
        return []

    @property
    def usual_force(self) -> float | None:
        """The force in N that sets the arrows' scale for good, or None if the recent ones do."""
        return None

    def with_energy_boundary(self, drawables: list[Drawable], now: Row) -> list[Drawable]:
        """Add the boundary that the energy allows, in a view that `is_own_potential`.

        Args:
            drawables: The scene, as the method of that name gave it.
            now: The row.
        """
        raise NotImplementedError

    # Dragging

    def pick(self, now: Row, eye: Array, ray: Array) -> int | None:
        """Give the index of the body that a ray points at, or None.

        Args:
            now: The row.
            eye: Where the ray starts.
            ray: Its direction, a unit vector.
        """
        offsets = self.bodies(now) - eye
        depths = offsets @ ray
        distances_from_ray = np.linalg.norm(np.cross(offsets, ray), axis=1)
        reaches = np.maximum(1.3 * self.radii, FINGERTIP * depths)
        relative_distances = np.where(depths > 0, distances_from_ray / reaches, np.inf)
        if relative_distances.min() < 1:
            return int(relative_distances.argmin())
        return None

    def grip(self, now: Row, body: int, eye: Array, ray: Array) -> Callable[[Row | Rows], Array]:
        """Take hold of a body where a ray meets it. By default that is at its centre.

        Args:
            now: The row.
            body: The body's index.
            eye: Where the ray starts.
            ray: Its direction, a unit vector.

        Returns:
            A function that gives where the held point is in any rows, of (..., 3).
        """
        return lambda rows: self.bodies(rows)[body]

    def dragged_coordinates(self, body: int) -> Sequence[str]:
        """Name the coordinates that dragging this `body` may change. An empty list means all."""
        return ()

    # Framing, following and riding

    def default_framing(self, now: Row) -> Framing:
        """Give the framing in the row `now`, for a camera that is left to itself."""
        if self.is_followed:
            return self.following_framing(now)
        return self.framing

    def following_framing(self, now: Row) -> Framing:
        """Give the framing in the row `now`, for a camera that keeps up with the bodies."""
        bounds = self.follow_fraction * self._centred_bounds()
        carrier = placement_matrix(self.bodies(now).mean(axis=0))
        return replace(self.framing, bounds=bounds, carrier=carrier)

    def _centred_bounds(self) -> Array:
        """Give the framing's bounds, moved so that the middle of their box is the origin."""
        bounds = self.framing.bounds
        return np.asarray(bounds - (bounds.min(axis=0) + bounds.max(axis=0)) / 2)

    @property
    def mounts(self) -> dict[str, str]:
        """The title of each thing that a camera can ride on, by the value of `ride` for it."""
        return {str(number): f"Body {number}" for number in range(1, len(self.radii) + 1)}

    def listed_mount(self, mount: str) -> str:
        """Give a `mount` as `mounts` lists it, where a body has both a number and a name."""
        return mount

    def check_mount(self, mount: str) -> None:
        """Raise InputError unless `mount` is empty or names something to ride on."""
        if mount and self.listed_mount(mount) not in self.mounts:
            with within("ride"):
                raise unknown("body", mount, self.mounts)

    def framing_on_mount(self, mount: str, now: Row) -> Framing:
        """Give the framing in the row `now`, for a camera that rides on a `mount`."""
        if mount not in self._riding_framings:
            self._riding_framings[mount] = self.riding_framing(mount)
        return replace(self._riding_framings[mount], carrier=self.mount_pose(mount, now))

    def mount_pose(self, mount: str, now: Row) -> Array:
        """Give the transform, in the row `now`, from a `mount`'s moving frame to the world."""
        return placement_matrix(self.bodies(now)[int(mount) - 1])

    def riding_framing(self, mount: str) -> Framing:
        """Give the framing in a `mount`'s moving frame, which is the same at every moment."""
        return replace(self.framing, bounds=self._centred_bounds())
