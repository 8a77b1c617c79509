"""Which pairs of shapes can collide, and the function that gives the points of each."""

from collections.abc import Callable

from pendula.errors import InputError, quoted
from pendula.model.collisions import balls, planes, polygon_pairs, rims, rounds
from pendula.model.collisions.pair import Pair, Solid, seen_from_second
from pendula.model.pieces import Piece
from pendula.model.system import Contact

# Each pair is here in one order only. A function raises InputError, with just the reason, if its
# shapes collide only when they move in some way that these do not.
COLLISIONS: dict[tuple[str, str], Callable[[Pair], list[Contact]]] = {
    ("sphere", "plane"): planes.sphere_on_plane,
    ("ellipsoid", "plane"): planes.ellipsoid_on_plane,
    ("capsule", "plane"): planes.capsule_on_plane,
    ("box", "plane"): planes.box_on_plane,
    ("prism", "plane"): planes.prism_on_plane,
    ("cylinder", "plane"): rims.cylinder_on_plane,
    ("cone", "plane"): rims.cone_on_plane,
    ("lathe", "plane"): rims.lathe_on_plane,
    ("torus", "plane"): rims.torus_on_plane,
    ("sphere", "sphere"): rounds.sphere_on_sphere,
    ("sphere", "capsule"): rounds.sphere_on_capsule,
    ("capsule", "capsule"): rounds.capsule_on_capsule,
    ("cylinder", "cylinder"): rounds.disc_on_disc,
    ("sphere", "cylinder"): rounds.sphere_on_disc,
    ("cylinder", "capsule"): rounds.disc_on_capsule,
    ("sphere", "box"): balls.sphere_on_prism,
    ("sphere", "prism"): balls.sphere_on_prism,
    ("cylinder", "box"): balls.disc_on_prism,
    ("cylinder", "prism"): balls.disc_on_prism,
    ("capsule", "box"): balls.capsule_on_box,
    ("box", "box"): polygon_pairs.polygon_on_polygon,
    ("box", "prism"): polygon_pairs.polygon_on_polygon,
    ("prism", "prism"): polygon_pairs.polygon_on_polygon,
}


def touch_points(first: Piece, second: Piece) -> list[Contact]:
    """List the points at which two pieces can touch, with neither friction nor restitution yet.

    There are none if the pieces cannot move towards each other. A point that cannot slide has no
    components of slip.

    Args:
        first: A piece with a shape. The forces at each site are those on this one.
        second: Another.

    Raises:
        InputError: If their shapes cannot collide.
    """
    one = _solid_of(first)
    other = _solid_of(second)
    kinds = (one.shape.kind, other.shape.kind)
    refusal = f"the {kinds[0]} {quoted(one.name)} and the {kinds[1]} {quoted(other.name)}"
    refusal += " cannot collide"
    try:
        if kinds in COLLISIONS:
            return _points_of(Pair(one, other))
        if kinds[::-1] in COLLISIONS:
            return list(map(seen_from_second, _points_of(Pair(other, one))))
    except InputError as error:
        raise InputError(f"{refusal}: {error}") from None
    partners = " ".join(map(_partners_of, dict.fromkeys(kinds)))
    raise InputError(f"{refusal}. {partners} For any other pair, write a gap.")


def _points_of(pair: Pair) -> list[Contact]:
    """List the points of a `pair` in the table's order, less those that can bear no force."""
    find_points = COLLISIONS[pair.first.shape.kind, pair.second.shape.kind]
    return list(filter(pair.can_close, find_points(pair)))


def _solid_of(piece: Piece) -> Solid:
    if piece.shape is None:
        raise InputError(
            f"{quoted(piece.name)} has no shape, so it cannot collide. "
            'Give it one, as in shape = "sphere" and size = 0.1.'
        )
    return Solid(piece.name, piece.shape, piece.shape_frame)


def _partners_of(kind: str) -> str:
    """Say in a sentence which shapes one of this `kind` can collide with."""
    partners = [pair[1 - pair.index(kind)] for pair in COLLISIONS if kind in pair]
    subject = f"An {kind}" if kind[0] in "aeiou" else f"A {kind}"
    if not partners:
        return f"{subject} collides with nothing."
    return f"{subject} collides with: {', '.join(partners)}."
