"""The check that a prism is convex, if it collides with anything but a plane."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from pendula.algebra.graph import stacked
from pendula.errors import InputError, quoted, within
from pendula.model.pieces import Piece
from pendula.model.spec import SystemSpec

LEAST_TURN = 1e-4  # rad, at a corner. Rounding could not tell flatter edges apart.


def check_convex(spec: SystemSpec, values: Mapping[str, float]) -> None:
    """Raise InputError if a prism in `spec` must be convex, and is not with these `values`."""
    for prism, other in _colliding_prisms(spec).items():
        assert prism.shape is not None
        corners = np.array([complex(*stacked(corner, values)) for corner in prism.shape.outline])
        sides = np.diff(corners)
        turns = np.angle(sides * np.roll(sides, 1).conjugate())
        turns *= np.sign(turns.sum())
        worst = turns.argmin()
        if turns[worst] >= LEAST_TURN:
            continue
        if turns[worst] < -LEAST_TURN and sides.all():
            fault = "is in a hollow. Make it of several convex prisms."
        else:
            fault = "does not stick out. Leave it out."
        with within(prism.title):
            raise InputError(
                f"the prism {quoted(prism.name)} must be convex to collide with {quoted(other)}, "
                f"but its corner {worst + 1} {fault}",
                key="outline",
            )


@lru_cache(maxsize=32)
def _colliding_prisms(spec: SystemSpec) -> dict[Piece, str]:
    """Give each prism that collides with a solid, with the name of one such solid."""
    pieces = {piece.name: piece for piece in (*spec.pieces, *spec.scenery)}
    kinds = {name: piece.shape.kind for name, piece in pieces.items() if piece.shape}
    prisms = {}
    for sides in dict.fromkeys(contact.sides for contact in spec.contacts.values()):
        for name, other in zip(sides, reversed(sides), strict=True):
            if kinds[name] == "prism" and kinds[other] != "plane":
                prisms[pieces[name]] = other
    return prisms
