"""Two pieces that may touch: how they move, and the contact at a given point.

The slip at a point is the velocity of the first piece's material there, less that of the second's:

    (v₁ + ω₁ × arm₁) - (v₂ + ω₂ × arm₂)

Each arm runs from a piece's origin, so that nothing is lost to rounding far from the world's.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from pendula.algebra.calculus import cross, matrix_times_vector, transposed
from pendula.algebra.formula_lists import added, scaled, subtracted
from pendula.algebra.graph import TINY, ZERO, Node, apply, dot
from pendula.algebra.identities import is_always_zero
from pendula.model.frames import IDENTITY, ReferenceFrame, Vector
from pendula.model.shapes import Shape
from pendula.model.system import Contact, Feature, Site


class Solid(NamedTuple):
    """One side of a pair: a piece's `name`, its `shape`, and the `frame` at its centre."""

    name: str
    shape: Shape
    frame: ReferenceFrame

    def axis(self, index: int) -> list[Node]:
        """Return the world's components of its shape's own x, y or z, by that `index`."""
        return transposed(self.frame.axes)[self.shape.axis_order.index(index)]

    def in_own_axes(self, vector: Vector) -> list[Node]:
        """Return the components of a `vector` of the world along its shape's own x, y and z."""
        return [dot(self.axis(index), vector) for index in range(3)]

    def in_world_axes(self, vector: Vector) -> list[Node]:
        """Return the world's components of a `vector` that is given in its shape's own axes."""
        in_frame = [vector[index] for index in self.shape.axis_order]
        return matrix_times_vector(self.frame.axes, in_frame)


class Pair:
    """Two solids that may touch. Every normal points from the `second` into the `first`."""

    def __init__(self, first: Solid, second: Solid) -> None:
        self.first = first
        self.second = second

    @cached_property
    def offset(self) -> list[Node]:
        """The first's origin less the second's, in the world's axes."""
        return subtracted(self.first.frame.origin, self.second.frame.origin)

    @cached_property
    def planar_axes(self) -> list[int]:
        """The world's axes along which neither moves, and about which alone either turns.

        Both then move in planes at right angles to each of these. That follows from the form of
        their formulas, and so holds whatever the values are. Sliders may leave more than one.
        """
        frames = (self.first.frame, self.second.frame)
        return [axis for axis in range(3) if all(_is_planar(frame, axis) for frame in frames)]

    @property
    def is_turning(self) -> bool:
        """Whether either can turn."""
        return self.first.frame.is_rotating or self.second.frame.is_rotating

    def planar_axis_along(self, direction: Vector) -> int | None:
        """Return the one of `planar_axes` that a `direction` always lies along, if there is one."""
        axes = [index for index, component in enumerate(direction) if component is not ZERO]
        is_planar = len(axes) == 1 and axes[0] in self.planar_axes
        return axes[0] if is_planar else None

    def can_close(self, contact: Contact) -> bool:
        """Say whether the two can move along the normal of their `contact`."""
        assert contact.site is not None
        arm = subtracted(contact.site.place, self.first.frame.origin)
        return not is_always_zero(dot(contact.site.normal, self.velocity_at(arm)))

    def velocity_at(self, arm: Vector) -> list[Node]:
        """Return the first's velocity relative to the second, at `arm` from the first's origin."""
        of_second = self.second.frame.velocity_at(added(arm, self.offset))
        return subtracted(self.first.frame.velocity_at(arm), of_second)

    def contact(
        self,
        arm: Vector,
        normal: Vector,
        gap: Node,
        feature: Feature | None = None,
        tangents: Sequence[Vector] = (),
    ) -> Contact:
        """Make the contact at one point, with the fewest components of slip. It may have none.

        Args:
            arm: From the first's origin to the point, in the world's axes.
            normal: A unit vector in the world's axes, from the second into the first.
            gap: The distance between the shapes there.
            feature: Which piece of the gap holds, if it is smooth only piece by piece.
            tangents: Two unit vectors at right angles to the normal and to each other, if there are
                such that turn smoothly.
        """
        velocity = self.velocity_at(arm)
        tangents = self._planar_tangent(normal, tangents) or tangents
        if tangents:
            tangents = [tangent for tangent in tangents if dot(tangent, velocity) is not ZERO]
            slip = [dot(tangent, velocity) for tangent in tangents]
        else:
            tangents = IDENTITY
            slip = subtracted(velocity, scaled(normal, dot(normal, velocity)))
        site = Site(added(self.first.frame.origin, arm), normal, tangents)
        sides = (self.first.name, self.second.name)
        return Contact(gap, slip=slip, feature=feature, site=site, sides=sides)

    def _planar_tangent(self, normal: Vector, tangents: Sequence[Vector]) -> list[Vector]:
        """List the one direction of slip, if the `normal` lies in a plane of the motion.

        That is one of the given `tangents`, if one of them lies in that plane too.
        """
        for axis in self.planar_axes:
            if normal[axis] is ZERO:
                in_plane = [tangent for tangent in tangents if tangent[axis] is ZERO]
                return in_plane or [cross(IDENTITY[axis], normal)]
        return []


def _is_planar(frame: ReferenceFrame, axis: int) -> bool:
    """Say whether a `frame` keeps its distance along this `axis`, and turns about no other."""
    other_spins = [spin for index, spin in enumerate(frame.world_spin) if index != axis]
    return all(rate is ZERO for rate in (frame.world_velocity[axis], *other_spins))


def length_of(vector: Vector) -> Node:
    """Return the length of a `vector`. It is never quite zero, so it is smooth, and can divide."""
    return apply("sqrt", dot(vector, vector) + TINY)


def seen_from_second(contact: Contact) -> Contact:
    """Return the same `contact` with its sides swapped, so that its forces are on the other."""
    assert contact.site is not None
    place, normal, tangents = contact.site
    site = Site(place, scaled(normal, -1), [scaled(tangent, -1) for tangent in tangents])
    return contact._replace(site=site, sides=contact.sides[::-1])
