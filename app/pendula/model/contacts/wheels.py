"""The check that a slip which was written for a ball or a wheel puts the contact on that body.

A slip with the wrong sign, or without its radius, still gives a motion that looks plausible.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pendula.algebra.calculus import cross, gradient
from pendula.algebra.formula_lists import subtracted
from pendula.algebra.graph import Node, dot, stacked, variable
from pendula.algebra.identities import is_always_zero
from pendula.errors import InputError, quoted
from pendula.model.contacts.columns import size_of
from pendula.model.pieces import Piece
from pendula.model.system import Site

_ROUND_SHAPES = ("sphere", "cylinder")
_ROUNDING = 1e-9  # of the radius
_FURTHEST = 1.5  # radii. The shape may not be quite to scale, and a flange may reach beyond it.
_EXAMPLE = 'A wheel with moves = "xz" on a floor has "wheel_x_dot + r*wheel_angle_dot".'


class Wheel(NamedTuple):
    """A round body that a written gap pushes towards its centre.

    Attributes:
        title: Its name for messages.
        radius: That of its shape.
        reach: How far from its centre the slip puts the contact, against the normal force.
        has_fixed_reach: Whether that is the same in every state, and so is known before the start.
    """

    title: str
    radius: Node
    reach: Node
    has_fixed_reach: bool

    def check(self, values: Mapping[str, float]) -> None:
        """Refuse a slip that puts the contact where it cannot be, with these `values`."""
        radius, reach = stacked([self.radius, self.reach], values)
        if reach < -_ROUNDING * radius:
            raise InputError(
                f"it is the speed of the side of {self.title} that faces away from the surface, so "
                f"a sign is wrong, here or in the gap. {_EXAMPLE}",
                key="slip",
            )
        if self.has_fixed_reach and reach > _FURTHEST * radius:
            raise InputError(
                f"it is the speed of a point {reach:.6g} from the centre of {self.title}, whose "
                f"radius is {radius:.6g}. {_EXAMPLE}",
                key="slip",
            )


def wheel_at(
    site: Site, body: Piece, bodies: Sequence[Piece], configuration: Sequence[str]
) -> Wheel | None:
    """Describe a body as a wheel, if it is solid and round, and is pushed towards its centre.

    Args:
        site: Where a written gap and its slip act.
        body: What they push.
        bodies: All the system's. One that rides on this body might be what touches.
        configuration: The names of the coordinates.
    """
    if body.shape is None or body.shape.kind not in _ROUND_SHAPES:
        return None
    if body.name and any(other.parent == body.name and other.shape for other in bodies):
        return None
    arm = subtracted(body.centre, site.place)
    if not all(map(is_always_zero, cross(arm, site.normal))):
        return None
    reach = dot(arm, site.normal) / size_of(site.normal)
    slopes = gradient(reach, [variable(name) for name in configuration])
    title = quoted(body.name) if body.name else body.title
    return Wheel(title, body.shape.size[0], reach, all(map(is_always_zero, slopes)))
