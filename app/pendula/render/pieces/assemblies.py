"""Parts that move as one are merged into one mesh, so that a frame takes few draws and makes few meshes."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from pendula.algebra.graph import walk
from pendula.mechanics.formulas import names_of
from pendula.mechanics.pieces import Piece
from pendula.render.drawables import merged
from pendula.render.meshes import Array
from pendula.render.pieces.moment import Moment, carried, pose_formulas, undone
from pendula.render.pieces.parts import Part, Span

_JUMPS = ("less", "equal", "sign", "floor", "abs")


class Assembly:
    """Parts that are fixed in the frame of their `carrier`, or in the world if that is None."""

    def __init__(self, carrier: Piece | None, parts: Sequence[Part], start: Moment) -> None:
        self.carrier, self.parts = carrier, parts
        back = undone(self.pose(start))
        solids = [replace(each, matrix=back @ each.matrix) for part in parts for each in part.solids(start)]
        opacities = sorted({each.opacity for each in solids})
        self.solids = [merged([each for each in solids if each.opacity == opacity]) for opacity in opacities]
        self.outlines = [carried(back, part.points(start)) for part in parts]

    def pose(self, moment: Moment) -> Array:
        return moment.pose(self.carrier) if self.carrier else np.eye(4)


def assembled(
    parts: Sequence[Part], bodies: Sequence[Piece], moving: Collection[str], start: Moment, nearby: Moment
) -> tuple[list[Assembly], list[Part]]:
    """The assemblies, and the parts that are left because they change shape.

    `nearby` holds a few states at random. A smooth formula that is the same in all of them is the same everywhere.
    """
    held: dict[Piece | None, list[Part]] = {None: [], **{body: [] for body in bodies}}
    loose = []
    for part in parts:
        points = part.points(nearby)
        if not names_of(part.form).isdisjoint(moving) or not np.isfinite(start.of(part.formulas)).all():
            loose.append(part)
        elif names_of(part.formulas).isdisjoint(moving):
            held[None].append(part)
        elif carrier := next((each for each in held if each and _is_fixed(part, points, each, nearby)), None):
            held[carrier].append(part)
        elif isinstance(part, Span):
            loose.append(part)
        else:
            held.setdefault(part.piece, []).append(part)
    return [Assembly(carrier, each, start) for carrier, each in held.items() if each], loose


def _is_fixed(part: Part, points: Array, carrier: Piece, nearby: Moment) -> bool:
    local = carried(undone(nearby.pose(carrier)), points)
    if not np.ptp(local, axis=0).max() <= 1e-10 * np.abs(points).max():
        return False
    shared = set(walk(pose_formulas(carrier)))
    return not any(each.op in _JUMPS and each not in shared for each in walk(part.formulas))
